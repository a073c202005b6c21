//! Checks text against FileCheck directives.
//!
//! In a test, an unwrapped failure prints the report that FileCheck would:
//!
//! ```
//! let checks = "CHECK: load [[REG:r[0-9]+]]\nCHECK-NEXT: store [[REG]]";
//! let output = "load r7\nstore r7\n";
//! filecheck::check(checks, output).unwrap();
//! ```
//!
//! Failures are also data:
//!
//! ```
//! use filecheck::FailureKind;
//!
//! let error = filecheck::check("CHECK: one\nCHECK-NEXT: three", "one\ntwo\nthree\n").unwrap_err();
//! let failure = &error.failures[0];
//! assert_eq!(failure.kind, FailureKind::Misplaced);
//! assert_eq!(failure.check.unwrap().line, 2);
//! assert_eq!(failure.input.as_ref().unwrap().start.line, 3);
//! ```
//!
//! [`Options`] has FileCheck's flags, [`Scanner`] finds directives, [`lint`] finds those that FileCheck would ignore,
//! and [`run`] is the program.
//!
//! # Design
//!
//! `read` brings both files into canonical form. `directive` finds the directives, `pattern` and `numeric` parse them,
//! and `plan` collects the checks. `verify` decides where each may match and `matcher` whether it does, on the engine
//! in `regex`. What they find is a list of `event`s, which `report` prints and `api` hands to a Rust caller.

mod api;
mod cli;
mod cursor;
mod dag;
mod defines;
mod directive;
mod distance;
mod event;
mod lint;
mod matcher;
mod numeric;
mod options;
mod pattern;
mod plan;
mod read;
mod regex;
mod report;
mod source;
mod variables;
mod verify;

pub use api::{Error, Failure, FailureKind, check};
pub use cli::{Flags, command, run};
pub use directive::{Directive, Invalid, Kind, Scanner};
pub use lint::{Mistake, Warning, lint};
pub use options::Options;
pub use source::Position;

/// The manual's examples are tests too.
#[cfg(doctest)]
#[doc = include_str!("../../docs/filecheck.md")]
struct Manual;
