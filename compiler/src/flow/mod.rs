//! Control flow, from the IR's branches to `exec` masks and the final order of blocks.
//!
//! A wave has one program counter, so where its lanes disagree at a branch it runs both sides with some lanes masked
//! off. [`Uniformity`] finds the branches where that can happen.

mod loops;
mod nest;
mod uniformity;

pub use loops::Loops;
pub use uniformity::Uniformity;
