//! Compiles LLVM IR to AMDGPU assembly or code objects.

pub mod abi;
mod compile;
mod emit;
mod error;
pub mod flow;
pub mod fold;
pub mod frame;
pub mod ir;
mod late;
pub mod legalise;
pub mod llc;
pub mod mir;
mod opt;
pub mod parse;
pub mod pipeline;
pub mod regalloc;
pub mod schedule;
pub mod select;

pub use compile::{Compiled, Options, compile};
pub use emit::Output;
pub use error::{Diagnostic, Result};
