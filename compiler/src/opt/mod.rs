//! Clean-ups that make code smaller.
//!
//! Almost all of them happen in a [`sweep`], which passes a function instruction by instruction through a builder.
//! The builder folds each instruction with what it knows of the operands, offers it to a lowering function, and shares
//! it with an equal one that dominates it. Whatever a fold or a lowering makes goes through the same steps, so rules
//! are written for one case at a time and compose. Instructions keep their order.

mod address;
mod bits;
mod builder;
mod cfg;
mod demand;
mod fold;
mod fold_float;
mod known;
mod node;
mod numbering;
mod origin;
mod promote;
mod sweep;

pub use bits::register_parts;
pub use builder::{Builder, Context, Expr, Stage};
pub use cfg::{simplify_cfg, skip_empty_blocks};
pub use demand::remove_dead_code;
pub use node::{Node, Nodes};
pub use origin::{annotate_accesses, infer_address_spaces};
pub use promote::promote_allocas;
pub use sweep::{Knowledge, Lowering, sweep};
