//! A lit suite as part of `cargo test` and `cargo nextest`, with a case for each test.
//!
//! In `Cargo.toml`:
//!
//! ```toml
//! [[test]]
//! name = "lit"
//! harness = false
//! ```
//!
//! And in `tests/lit.rs`:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     lit_runner::harness::main("tests/lit")
//! }
//! ```
//!
//! The package's own programs are on the tests' PATH, and FileCheck, `not`, `count` and `split-file` are built in.

use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use libtest_mimic::{Arguments, Completion, Trial};

use crate::config::Format;
use crate::outcome::Outcome;
use crate::settings::say;
use crate::{Error, Finder, Script, Settings, Test, files, formats, interrupt};

/// Runs the tests under `path` as the command line of a Rust test program asks.
pub fn main(path: impl AsRef<Path>) -> ExitCode {
    run(&Arguments::from_args(), path.as_ref()).unwrap_or_else(|error| {
        say(format_args!("lit: error: {error}"));
        ExitCode::from(2)
    })
}

fn run(arguments: &Arguments, path: &Path) -> Result<ExitCode, Error> {
    let mut finder = Finder::new(settings()?);
    let guard = interrupt::Guard::new(finder.settings.clone())?;
    let mut tests = finder.find(&[path.into()])?;
    if tests.is_empty() {
        return Err(Error::at(path, "holds no tests"));
    }
    tests.sort_by_cached_key(Test::full_name);
    let gate = Arc::new(Gate::default());
    let trial = |test: Test| {
        let gate = gate.clone();
        // nextest goes by the list, and would count a test that is ignored only as it runs as a pass.
        let is_ignored = arguments.list && is_unsupported(&test);
        Trial::ignorable_test(test.full_name().replace(" :: ", "::"), move || verdict(&gate.run(&test)))
            .with_ignored_flag(is_ignored)
    };
    let conclusion = libtest_mimic::run(arguments, tests.into_iter().map(trial).collect());
    guard.release();
    Ok(conclusion.exit_code())
}

fn settings() -> Result<Settings, Error> {
    let mut settings = Settings::new(&std::env::vars_os().collect(), Path::new(""))?;
    // Cargo puts a test program in `deps`, under the folder of the package's programs.
    settings.tools_folder = files::parent(&settings.tools_folder);
    settings.path.push(settings.tools_folder.clone());
    // It names those programs too, which matters where they are kept apart from the intermediate files.
    let named = settings.env.iter().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CARGO_BIN_EXE_"));
    settings.path.extend(named.map(|(_, program)| files::parent(program.as_ref())));
    settings.path.dedup();
    Ok(settings)
}

fn is_unsupported(test: &Test) -> bool {
    let is_screened = |script: Script| matches!(formats::sh::screen(test, &script), Ok(Some(_)));
    matches!(test.config.format, Format::Sh(_))
        && (test.config.unsupported || Script::read(&test.source_path()).is_ok_and(is_screened))
}

fn verdict(outcome: &Outcome) -> Result<Completion, libtest_mimic::Failed> {
    if outcome.code.is_failure || outcome.cases.iter().flatten().any(|(_, case)| case.code.is_failure) {
        return Err(format!("{}\n{}", outcome.code.name, outcome.output).into());
    }
    Ok(if outcome.code.is_skipped() { Completion::ignored_with(&outcome.output) } else { Completion::Completed })
}

/// Holds back a test while its parallelism group is full, as the threads are not ours to schedule.
#[derive(Default)]
struct Gate {
    /// A group's name for each of its running tests.
    running: Mutex<Vec<String>>,
    left: Condvar,
}

impl Gate {
    fn run(&self, test: &Test) -> Outcome {
        let Some(group) = &test.config.group else { return formats::run(test) };
        let lock = || self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = |running: &mut Vec<String>| {
            running.iter().filter(|name| **name == group.name).count() >= group.limit.max(1)
        };
        self.left.wait_while(lock(), is_full).unwrap_or_else(PoisonError::into_inner).push(group.name.clone());
        let outcome = formats::run(test);
        lock().extract_if(.., |name| *name == group.name).next();
        self.left.notify_all();
        outcome
    }
}
