//! Machine IR: the one form that code has from instruction selection to output.
//!
//! Selection makes it in SSA form over virtual registers, allocation rewrites those to physical ones in place, and
//! the late passes see the same structures. An instruction is an `isa` opcode or a [`Pseudo`].
//!
//! - The explicit operands of an `isa` opcode come first, in assembly order. Operands flagged
//!   [`RegFlags::IMPLICIT`] follow and are never printed. What the tables say an opcode always touches (`exec`,
//!   `scc`, `m0`) is not listed; [`Inst::reads`] and [`Inst::writes`] include it.
//! - An instruction that reads its destination (a returning buffer atomic, `v_fmac`) has that input as an implicit
//!   operand flagged [`RegFlags::TIED`], which must get the register of operand 0.
//! - In SSA form each virtual register is written once and whole; any run of its dwords may be read.
//! - Physical registers appear in SSA form only in copies at the edges of the function and of calls, and as `scc`,
//!   `m0`, `vcc` and `exec`, which are written shortly before their reader and in its block.
//! - In SSA form a block ends in explicit branches to all its successors.

mod budget;
mod function;
mod inst;
mod memory;
mod print;
mod query;
mod reg;
mod verify;

pub use budget::Budget;
pub use function::{Block, BlockData, Frame, Function, InlineAsm, Slot, SlotData, Stage};
pub use inst::{Inst, InstFlags, Op, Operand, Pseudo, Relocation, Symbol};
pub use memory::{Access, AccessId};
pub use query::{UNNAMED_READS, UNNAMED_WRITES};
pub use reg::{Bank, Class, Reg, RegFlags, VReg};
pub use verify::verify;
