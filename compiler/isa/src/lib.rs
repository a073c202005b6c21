//! The AMDGPU instruction set: targets, tables, assembler and disassembler.

mod inst;
pub mod object;
mod opcode;
mod reg;
mod target;

pub use inst::{Flags, Form, Inst, Modifiers, Operand, Operands};
pub use opcode::Opcode;
pub use reg::Reg;
pub use target::{Feature, Generation, Setting, Target, TargetError};
