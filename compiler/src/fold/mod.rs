//! Clean-ups of machine code: those on SSA form that follow selection, and the choice of short encodings after
//! allocation.

pub mod dead;
pub mod hoist;
pub mod merge;
pub mod number;
pub mod sdwa;
pub mod shrink;
