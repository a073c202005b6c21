//! The AMDGPU instruction set: targets, tables, assembler and disassembler.
//!
//! An [`Inst`] is an [`Opcode`], a [`Form`], [`Operand`]s and [`Modifiers`]. On a [`Target`] it can be
//! [parsed](parse()), [printed](print()), [encoded](encode()), [decoded](decode()) and [validated](validate()).
//!
//! ```
//! let target = isa::Target::new("gfx1200", "")?;
//! let inst = isa::parse("buffer_load_dword v1, off, s[4:7], null offset:16", &target)?;
//! assert_eq!(inst.opcode, isa::Opcode::BUFFER_LOAD_DWORD);
//!
//! let mut bytes = Vec::new();
//! isa::encode(&inst, &target, &mut bytes)?;
//! assert_eq!(isa::decode(&bytes, &target), Some((inst.clone(), 12)));
//!
//! let mut text = String::new();
//! isa::print(&inst, &target, &mut text);
//! assert_eq!(text, "buffer_load_b32 v1, off, s[4:7], null offset:16");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Whole files are [assembled](asm::assemble) into an [`object::Object`], and [disassembled](disasm::disassemble) from
//! one.
//!
//! ```
//! let options = isa::asm::Options::new(isa::Target::new("gfx1200", "")?, "amdgcn-amd-amdhsa");
//! let object = isa::asm::assemble(b"f: s_endpgm", &options)?;
//! let text = isa::disasm::disassemble(&isa::object::Object::read(&object.to_shared()?, "")?)?;
//! assert!(text.contains("f:\n\ts_endpgm\n"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod asm;
mod constant;
mod decode;
pub mod disasm;
mod dual;
mod encode;
mod hash;
mod image;
mod inst;
mod layout;
pub mod mc;
mod modifier;
pub mod object;
mod opcode;
mod operand;
mod parse;
mod plan;
mod print;
mod reg;
mod symbolic;
mod tables;
mod target;
#[cfg(test)]
mod tests;
mod text;
mod validate;

pub use constant::{is_inline_constant, rounded_to_odd};
pub use decode::decode;
pub use encode::{Fixup, FixupKind, Stream, encode, encoded_size};
pub use inst::{Flags, Form, Inst, Modifiers, Operand, Operands};
pub use opcode::{Format, OpInfo, Opcode, Traits};
pub use operand::{Accepts, OperandInfo, Role, ValueType};
pub use parse::{ParseError, parse, parse_with};
pub use print::{ExprPrinter, print, print_with};
pub use reg::Reg;
pub use symbolic::wait::Waitcnt;
pub use target::{Feature, Generation, Setting, Target, TargetError};
pub use validate::{Invalid, validate};
