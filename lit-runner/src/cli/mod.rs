//! The `lit` program.

mod init;
mod options;
mod request;
mod rerun;
mod round;
mod select;
mod show;
mod watch;

use std::path::Path;

use tool::Context;

use crate::{Error, Updater};
use request::Request;
use round::Round;

/// Describes the command line, for the manual page and shell completions.
pub fn command() -> clap::Command {
    <options::Options as clap::CommandFactory>::command()
}

/// Runs `lit`. The status is 0 if no test failed, 1 if one did, 2 if the run could not be made, and 128 plus the
/// number of a signal that ended it.
///
/// Unlike the other tools it is meant to be the whole process: it catches signals, and its warnings go to the
/// process's standard error, as those of a Python configuration do.
pub fn run(cx: &mut Context<'_>) -> u8 {
    run_or_explain(cx, None)
}

/// Runs `lit` with a way to regenerate assertions for `--update-tests`.
pub fn run_with_updater(cx: &mut Context<'_>, updater: Updater) -> u8 {
    run_or_explain(cx, Some(updater))
}

fn run_or_explain(cx: &mut Context<'_>, updater: Option<Updater>) -> u8 {
    match Request::parse(cx, updater).and_then(|request| carry_out(cx, &request)) {
        Ok(status) | Err(Error::Exit(status)) => status,
        Err(Error::Message(message)) => cx.fail(2, format_args!("lit: error: {message}")),
    }
}

fn carry_out(cx: &mut Context<'_>, request: &Request) -> Result<u8, Error> {
    let options = &request.options;
    if options.init {
        let here = options.inputs.is_empty().then_some(Path::new("."));
        return options
            .inputs
            .iter()
            .map(AsRef::as_ref)
            .chain(here)
            .try_for_each(|folder| init::init(cx, folder))
            .map(|()| 0);
    }
    if options.incremental {
        writeln!(cx.stdout, "WARNING: --incremental is deprecated. Failing tests now always run first.")?;
    }
    if options.watch {
        return watch::watch(cx, request);
    }
    let mut round = Round::new(cx, request)?;
    let selection = round.discover(cx)?;
    round.run(cx, selection, |_| {})
}
