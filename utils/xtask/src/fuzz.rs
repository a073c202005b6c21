//! Builds and starts the fuzzer of `utils/fuzz`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

/// The development profile has assertions and overflow checks, and its dependencies are usually built already.
const BUILD: [&str; 5] =
    ["build", "--quiet", "--package=wavelit-fuzz", "--features=program", "--config=profile.dev.opt-level=1"];

pub fn run(args: &[OsString]) -> Result<ExitCode> {
    crate::cargo(&BUILD)?;
    crate::hand_over(&crate::target_folder()?.join("debug/fuzz"), args)
}
