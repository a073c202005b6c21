//! Register allocation: from machine SSA to physical registers and moves.
//!
//! Values are tuples of dwords whose parts live and die separately, so all liveness is by the dword. The passes are:
//!
//! 1. [`ssa`] turns phis, tuples and tied operands into copies.
//! 2. [`coalesce`] removes the copies whose two sides can share a register.
//! 3. The scheduler orders each block.
//! 4. [`assign`] gives registers by priority, each the one that a copy suggests or else the lowest free aligned run,
//!    and spills until all fit.
//! 5. [`copies`] forwards and drops the copies that remain, and lowers them to moves.

pub mod assign;
mod choice;
mod clauses;
pub mod coalesce;
pub mod copies;
mod hints;
mod intervals;
mod matrix;
mod reload;
mod segments;
mod spill;
mod spread;
pub mod ssa;
mod units;

pub use intervals::Intervals;
pub use units::Units;
