//! Regenerates the assertions of lit tests, as LLVM's `update_*_test_checks.py` scripts would, without losing any.
//!
//! [`run`] is the `update-checks` program, and [`update_failed_test`] is the hook behind `lit --update-tests`.
//!
//! # Design
//!
//! Every kind of test goes the same way. `runs` picks the RUN lines that pipe the kind's tool into FileCheck, and
//! `execute` runs them in lit's shell. `output` cuts what they print into functions; `assertions` shares prefixes
//! between RUN lines that agree, and writes the directives; `layout` places them, as a `draft` of edits to the old
//! lines. `update` refuses a draft that loses assertions or that FileCheck rejects, and writes the others. `batch`
//! does this for many files on one pool.
//!
//! What differs is data: between kinds in `kind` and `assertions::values`, between targets in `output::targets`.
//! Where a rule looks arbitrary, it is there because LLVM's tests are written that way, and a test must not change
//! with the tool that regenerates it.

mod assertions;
mod batch;
mod checker;
mod conflict;
mod diff;
mod disk;
mod draft;
mod execute;
mod filter;
mod flags;
mod format;
mod kind;
mod layout;
mod output;
mod probe;
mod problem;
#[cfg(test)]
mod properties;
mod rehearse;
mod review;
mod runs;
mod select;
mod source;
mod update;

use std::io::ErrorKind;

use lit_runner::Test;
use tool::Context;

use flags::Flags;
pub use rehearse::rehearse;
use select::Request;
use update::Report;

/// Describes the command line, for the manual page and shell completions.
pub fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

/// Runs `update-checks`. The exit status is 1 if a file was refused or, with `--check`, is stale.
pub fn run(cx: &mut Context<'_>) -> u8 {
    // With a value, `--version` is that of the assertions.
    let outcome = if matches!(cx.args, [_, only] if only == "--version") {
        writeln!(cx.stdout, "Wavelit update-checks {}", env!("CARGO_PKG_VERSION")).map(|()| true)
    } else {
        match tool::parse_flags::<Flags>(cx) {
            Ok(flags) if flags.tests.is_empty() => {
                return cx.fail(1, "update-checks: error: name a test, a folder or a glob");
            }
            Ok(flags) => batch::run(cx, &flags),
            Err(status) => return status,
        }
    };
    match outcome.and_then(|is_well| cx.stdout.flush().map(|()| is_well)) {
        Ok(is_well) => u8::from(!is_well),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => 1,
        Err(error) => cx.fail(1, format_args!("update-checks: error: {}", tool::describe(&error))),
    }
}

/// Regenerates a test that has failed, and says what came of it. Gives `None` if the test is not a generated one.
pub fn update_failed_test(test: &Test) -> Option<String> {
    let path = Some(test.source_path()).filter(|path| select::may_be_generated(path))?;
    let request = Request { name: path.clone(), path, test: test.clone(), is_named: false };
    let Report { update, mut errors, warnings, .. } = Report::prepare(&request, &Flags::default());
    let state = match update.map(|update| update.write(&request.path)) {
        Some(Ok(())) => "regenerated",
        refusal => {
            errors.extend(refusal.and_then(Result::err));
            "did not change"
        }
    };
    let problems =
        warnings.iter().map(|warning| (warning, "WARNING")).chain(errors.iter().map(|error| (error, "error")));
    let problems: String = problems.map(|(problem, severity)| problem.render(&request.name, severity)).collect();
    Some(format!("{problems}update-checks: {state} {}", request.name.display()))
}
