//! A seeded mutator for every parser of the workspace.
//!
//! A `campaign` cuts sample files into seeds, changes them with `mutate`, and sends each [`Case`] to a `worker`
//! process, whose time, stack and memory are limited. A case that gets an answer not seen before becomes a seed
//! itself. One that ends in a fault is made small by `minimise`, and saved.
//!
//! To fuzz another parser, add a [`Target`] to [`TARGETS`].

mod campaign;
mod minimise;
mod mutate;
mod samples;
mod targets;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

pub use samples::Sample;
pub use targets::TARGETS;

/// A parser, with all that stands behind it.
pub struct Target {
    /// Its name on the command line.
    pub name: &'static str,
    /// The extension of saved inputs.
    pub extension: &'static str,
    /// Whether its input is changed as bytes at fixed places, and not as text.
    pub is_binary: bool,
    /// The flags that a case may be given. Of those with the same name before `=`, it has at most one.
    pub flags: fn() -> Vec<String>,
    /// Makes seeds of a sample, or none if it is of another kind.
    pub seeds: fn(&Sample<'_>) -> Vec<Case>,
    /// Runs a case in an empty working directory, and gives the complaint about it, which is empty if it is accepted.
    pub run: fn(&Case) -> String,
}

/// One input of a target.
#[derive(Clone, Default)]
pub struct Case {
    /// Never mutated, since a flag can name a file to write.
    pub flags: Vec<String>,
    /// What the parser reads.
    pub input: Vec<u8>,
}

/// Feeds mutated input to one of the workspace's parsers, and saves what makes it panic, hang, overflow its stack or
/// run out of memory
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz")]
struct Options {
    /// The parser
    target: String,
    /// Files and folders to take seeds from [default: the project's test folder]
    samples: Vec<PathBuf>,
    /// How long to run, by the clock
    #[arg(long, value_name = "N", default_value_t = 1.0)]
    minutes: f64,
    /// Stop sooner, after this many cases
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    /// The same seed and samples give the same cases
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The processor time after which a case counts as a hang
    #[arg(long, value_name = "SECONDS", default_value_t = 5.0)]
    patience: f64,
    /// Where findings are saved, in a folder for each target
    #[arg(long, value_name = "DIR", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/findings"))]
    #[arg(hide_default_value = true)]
    out: PathBuf,
    /// Only run the saved findings again
    #[arg(long)]
    replay: bool,
    #[arg(long, hide = true)]
    worker: bool,
}

/// The whole program. Its exit status is 1 if there are findings, and 2 if it could not run.
pub fn main(targets: &[Target]) -> ExitCode {
    match run(targets) {
        Ok(findings) => u8::from(findings > 0).into(),
        Err(error) => {
            eprintln!("error: {error:#}");
            2.into()
        }
    }
}

fn run(targets: &[Target]) -> Result<usize> {
    use clap::{CommandFactory, FromArgMatches};
    let names: Vec<_> = targets.iter().map(|target| target.name).collect();
    let command = Options::command().mut_arg("target", |target| target.value_parser(names).index(1));
    let options = Options::from_arg_matches(&command.mut_arg("samples", |samples| samples.index(2)).get_matches())?;
    let target = targets.iter().find(|target| target.name == options.target).context("no such target")?;
    match options {
        Options { worker: true, .. } => worker::serve(target, options.patience).map(|()| 0),
        Options { replay: true, .. } => campaign::replay(target, &options),
        _ => campaign::run(target, &options),
    }
}
