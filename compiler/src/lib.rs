//! Compiles LLVM IR to AMDGPU assembly or code objects.

mod abi;
mod compile;
mod emit;
mod error;
mod flow;
mod fold;
mod frame;
mod ir;
mod late;
mod legalise;
pub mod llc;
mod mir;
mod opt;
mod parse;
mod pipeline;
mod regalloc;
mod schedule;
mod select;

pub use compile::{Compiled, Options, compile};
pub use emit::Output;
pub use error::{Diagnostic, Result};
