//! Control flow, from the IR's branches to `exec` masks and the final order of blocks.
//!
//! A wave has one program counter, so where its lanes disagree at a branch it runs both sides with some lanes masked
//! off. [`Uniformity`] finds the branches where that can happen, and [`structurise`] rebuilds the flow around them
//! into nested `If`, `Else` and `Loop`, each closed by a `Join`. All other branches are taken by the whole wave.
//!
//! On the machine side [`masks`] merges the lane masks that meet at a join, [`waterfall`] makes loops for operands
//! that must be scalar, and [`exec`] turns the structure into instructions. After allocation [`layout`] orders the
//! blocks, and [`remove_skips`] drops the branches over code that is cheaper to run with no lanes.

pub mod compare;
pub mod exec;
mod irreducible;
pub mod layout;
mod loops;
pub mod masks;
mod nest;
mod repair;
mod routes;
mod structurise;
#[cfg(test)]
mod tests;
mod uniformity;
pub mod waterfall;

pub use layout::remove_skips;
pub use loops::Loops;
pub use structurise::structurise;
pub use uniformity::Uniformity;
