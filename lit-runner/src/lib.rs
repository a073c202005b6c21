//! Discovers and runs lit test suites.
//!
//! A run goes one way. [`Finder`] reads each suite's configuration, from `lit.toml` or through one Python child, and
//! lists its [`Test`]s. Worker threads parse each test's [`Script`], expand its substitutions and run it in the
//! internal [`shell`]. They send outcomes to one dispatcher, which prints them and hands them to the reports.
//!
//! [`run`] is the `lit` program, and [`harness`] makes a suite part of `cargo test`. The steps are public too, so that
//! another tool can run a test's commands as the runner would:
//!
//! ```no_run
//! use lit_runner::{Finder, Script, Settings, shell};
//!
//! let mut finder = Finder::new(Settings::new(&std::env::vars_os().collect(), ".".as_ref())?);
//! let test = finder.test_for_file("test/add.ll".as_ref())?;
//! let mut sh = test.shell()?;
//! for line in test.expand(&Script::read(&test.source_path())?)? {
//!     for pipeline in shell::parse(&line.text)?.pipelines {
//!         println!("line {}: {}", line.line, sh.run(&pipeline.commands, b"")?.status);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cli;
mod config;
mod discovery;
mod error;
mod files;
mod formats;
pub mod harness;
pub mod interrupt;
mod outcome;
mod platform;
#[cfg(test)]
mod properties;
mod python;
mod report;
mod schedule;
mod script;
mod settings;
pub mod shell;
mod test;
mod text;

pub use cli::{command, run, run_with_updater};
pub use config::{Config, Origin, Suite};
pub use discovery::Finder;
pub use error::{Error, ScriptError};
pub use script::{Definition, RunLine, Script, Step};
pub use settings::{Settings, Updater};
pub use test::Test;
