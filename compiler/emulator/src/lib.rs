//! Runs AMDGPU code objects on the CPU and checks their waits.
//!
//! Code that lacks a wait often works on a GPU, and always works in a plain emulator. This one is strict instead: it
//! finishes each instruction at once, but remembers what hardware would still be doing, and stops at the first
//! instruction that depends on that.
//!
//! An instruction is decoded when it is first reached, into a closure that executes it (`execute`) and a list of the
//! registers that it uses (`step`). The checks (`check`) read only that list. They share nothing with the compiler's
//! passes, so that one can catch the other.

mod check;
mod cli;
mod code_object;
mod dispatch;
mod execute;
mod float;
mod launch;
mod memory;
mod step;
#[cfg(test)]
mod tests;
mod values;
mod wave;

pub use cli::{LaunchFlags, command, run};
pub use code_object::{CodeObject, Kernel, Parameter};
pub use float::Format;
pub use launch::{Argument, Launch};
pub use values::{Element, TypedArgument};

/// Why a code object could not be loaded, or a kernel was stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Self {
        Self(message.to_owned())
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;
