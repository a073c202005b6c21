//! Compiles LLVM IR to AMDGPU assembly or code objects.

mod error;
pub mod ir;

pub use error::{Diagnostic, Result};
