//! Checks compiled kernels by running them in the emulator.
//!
//! There are two witnesses. A [`random`] program comes with its right results. For a [`kernel`] from elsewhere, the
//! right results are those of `llc`'s code.

mod infer;
pub mod kernel;
pub mod random;
pub mod sabotage;
pub mod tools;

/// The processors that the emulator covers.
pub const PROCESSORS: [&str; 4] = ["gfx900", "gfx942", "gfx1100", "gfx1200"];
