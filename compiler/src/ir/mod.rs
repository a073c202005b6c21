//! The compiler's SSA form.
//!
//! A whole kernel has about a millisecond, so the form is made of dense tables that passes sweep once. A [`Function`]
//! has one table of [`Value`]s for arguments, interned constants and instructions, and [`Block`]s that list their
//! instructions. There are no use lists. Edges are stored in the blocks, and a phi's operands are parallel to its
//! block's predecessors, so the control-flow graph is always current.
//!
//! Structs, arrays, `getelementptr` and constant expressions do not outlive the parser: it flattens aggregates into
//! their leaves and turns addresses into [`Op::PtrAdd`]. Functions share nothing but the read-only [`Module`], so they
//! compile on separate threads.

mod cfg;
mod function;
mod intrinsic;
mod memory;
mod module;
mod op;
mod print;
mod types;
mod verify;

pub use cfg::{Dominators, reverse_postorder, reverse_postorder_of};
pub use function::{Args, Block, BlockData, Function, Inst, Value, short_list};
pub use intrinsic::{Intrinsic, matrix_operands};
pub use memory::{Access, AccessFlags, AtomicOp, Buffer, BufferFormat, BufferKind, Ordering, Scope};
pub use module::{
    Attributes, Call, CallId, Callee, CallingConv, Denormals, InlineAsm, KernelArg, Linkage, Module, Param, ParamFlags,
    Relocation, Symbol, SymbolData, SymbolKind, Variable, Visibility,
};
pub use op::{Divergence, Effects, Flags, FloatPredicate, IntPredicate, Op};
pub use types::{AddressSpace, Kind, Type};
