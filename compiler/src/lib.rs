//! Compiles LLVM IR to AMDGPU assembly or code objects.

pub mod abi;
mod error;
pub mod flow;
pub mod ir;
pub mod parse;
pub mod mir;
pub mod pipeline;
pub mod regalloc;
pub mod schedule;

pub use error::{Diagnostic, Result};
