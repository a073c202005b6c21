//! Compiles LLVM IR to AMDGPU assembly or code objects.

pub mod abi;
mod error;
pub mod flow;
pub mod fold;
pub mod frame;
pub mod ir;
pub mod mir;
pub mod parse;
pub mod pipeline;
pub mod regalloc;
pub mod schedule;
pub mod select;

pub use error::{Diagnostic, Result};
