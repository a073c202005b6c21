//! Running one test, in the way its format says.

mod external;
pub mod gtest;
mod lint;
mod log;
pub mod sh;
pub mod transcript;
mod update;

use crate::Test;
use crate::config::{Backing, Format};
use crate::outcome::{Code, Outcome};
use crate::test::Kind;

pub fn run(test: &Test) -> Outcome {
    match (&test.kind, &test.config.format, &test.suite.backing) {
        (Kind::File, Format::Sh(format), _) => sh::run(test, format),
        _ if test.suite.settings.lint_only => Outcome::new(Code::UNSUPPORTED, "Only ShTest tests are linted"),
        (Kind::Shard(shard), ..) => gtest::run(test, shard),
        (Kind::Python(..), _, Backing::Python(python, _)) | (_, Format::Python, Backing::Python(python, _)) => {
            python.execute(test)
        }
        _ => Outcome::new(Code::UNRESOLVED, "The configuration sets no test_format that can run this test"),
    }
}
