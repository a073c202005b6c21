//! Instructions and their operands.

use cranelift_entity::packed_option::PackedOption;
use isa::{Form, Modifiers, Opcode};
use smallvec::SmallVec;

use super::{AccessId, Block, Reg, RegFlags, Slot};

/// An operation that the hardware lacks and a later pass lowers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pseudo {
    /// `dst, src`: a register or an immediate of any size. Never from a vector to a scalar register.
    Copy,
    /// `dst, (value, block)...`, where a value is a register of `dst`'s bank or undefined.
    Phi,
    /// `dst, piece...`: registers of `dst`'s bank, side by side. An undefined piece is one dword.
    Tuple,
    /// `dst`: any value. Printed as the comment `; implicit-def:`.
    ImplicitDef,
    /// `dst, symbol`: a PC-relative address, with the relocation of its low half. Clobbers `scc`, an implicit operand.
    Address,
    /// Orders memory as its access says.
    Fence,
    /// `slot, byte offset, src`: stores vector registers.
    Spill,
    /// `dst, slot, byte offset`.
    Reload,
    /// `address[, symbol]`, then the arguments and results as implicit operands. Clobbers all caller-saved registers.
    Call,
    /// Leaves the function, with the results as implicit inputs. It is `s_setpc_b64 s[30:31]` in a callable function;
    /// a shader with results falls into its epilogue. Other programs end in `s_endpgm`. With the operands of a `Call`, it
    /// goes to a callee that returns in its place.
    Return,
    /// The index of an entry of [`Function::asm`](super::Function::asm), an operand for each `$N` in its template, and
    /// then what it clobbers as implicit outputs.
    InlineAsm,
    /// The number of a counter that the memory model needs to be zero.
    Wait,
    /// `mask, condition, block`: turns off the lanes that fail the condition, and goes to the block if none is left.
    If,
    /// `mask, mask of the If, block`: likewise, for the lanes that the `If` turned off.
    Else,
    /// `mask, condition, header`: turns off the lanes that meet the condition, and goes round while any is left.
    Loop,
    /// `mask`: turns on the lanes that an `If`, `Else` or `Loop` turned off.
    Join,
    /// `mask, header`: a `Loop` whose mask of finished lanes has been computed.
    Repeat,
    /// `mask, header`: goes round with the lanes of the mask that are not active now.
    Waterfall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Isa(Opcode),
    Pseudo(Pseudo),
}

impl From<Opcode> for Op {
    fn from(opcode: Opcode) -> Op {
        Op::Isa(opcode)
    }
}

impl From<Pseudo> for Op {
    fn from(pseudo: Pseudo) -> Op {
        Op::Pseudo(pseudo)
    }
}

/// Which part of a symbol's address a literal holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relocation {
    Rel32Lo,
    Rel32Hi,
    GotPcRel32Lo,
    GotPcRel32Hi,
    Abs32Lo,
    Abs32Hi,
}

/// A literal that the linker fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// An index into [`Function::symbols`](super::Function::symbols).
    pub name: u32,
    pub relocation: Relocation,
    pub addend: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg, RegFlags),
    /// A bit pattern, sign-extended from the operand's width.
    Imm(i64),
    Block(Block),
    /// The slot's offset in the lane's scratch memory.
    Slot(Slot),
    Symbol(Symbol),
    /// The word `off`.
    Off,
    /// A piece of a tuple or an input of a phi that has no value.
    Undef,
}

impl Operand {
    pub fn def(reg: impl Into<Reg>) -> Operand {
        Operand::Reg(reg.into(), RegFlags::DEF)
    }

    pub fn implicit(reg: impl Into<Reg>) -> Operand {
        Operand::Reg(reg.into(), RegFlags::IMPLICIT)
    }

    pub fn implicit_def(reg: impl Into<Reg>) -> Operand {
        Operand::Reg(reg.into(), RegFlags::IMPLICIT | RegFlags::DEF)
    }

    pub fn tied(reg: Reg) -> Operand {
        Operand::Reg(reg, RegFlags::IMPLICIT | RegFlags::TIED)
    }

    pub fn reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg, _) => Some(reg),
            _ => None,
        }
    }

    pub fn imm(self) -> Option<i64> {
        match self {
            Operand::Imm(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn flags(self) -> RegFlags {
        match self {
            Operand::Reg(_, flags) => flags,
            _ => RegFlags::empty(),
        }
    }

    pub fn is_def(self) -> bool {
        self.flags().contains(RegFlags::DEF)
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg, RegFlags::empty())
    }
}

impl From<isa::Reg> for Operand {
    fn from(reg: isa::Reg) -> Operand {
        Reg::from(reg).into()
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstFlags: u8 {
        /// Has divergent vector registers where the hardware takes only scalar ones, and needs a waterfall loop.
        const WATERFALL = 1;
        /// Does more than its operands and access say: it is never dropped, and nothing moves across it.
        const SIDE_EFFECTS = 1 << 1;
        /// Reads other lanes, so its result depends on `exec`.
        const CONVERGENT = 1 << 2;
        /// Stays directly after the instruction before it, as a PC-relative address needs.
        const GLUED = 1 << 3;
        /// A buffer access whose neighbouring offsets are not neighbours in memory.
        const SWIZZLED = 1 << 4;
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub form: Form,
    pub flags: InstFlags,
    pub operands: SmallVec<Operand, 4>,
    pub mods: Modifiers,
    pub access: PackedOption<AccessId>,
}

impl Inst {
    pub fn new(op: impl Into<Op>, operands: &[Operand]) -> Inst {
        Inst {
            op: op.into(),
            form: Form::default(),
            flags: InstFlags::empty(),
            operands: SmallVec::from(operands),
            mods: Modifiers::default(),
            access: None.into(),
        }
    }

    pub fn copy(dst: impl Into<Reg>, src: impl Into<Operand>) -> Inst {
        Inst::new(Pseudo::Copy, &[Operand::def(dst), src.into()])
    }

    pub fn with_form(self, form: Form) -> Inst {
        Inst { form, ..self }
    }

    pub fn is(&self, op: impl Into<Op>) -> bool {
        self.op == op.into()
    }

    pub fn opcode(&self) -> Option<Opcode> {
        match self.op {
            Op::Isa(opcode) => Some(opcode),
            Op::Pseudo(_) => None,
        }
    }

    /// The register operands that it writes.
    pub fn defs(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().filter(|operand| operand.is_def()).filter_map(|operand| operand.reg())
    }

    /// The register operands whose values it reads.
    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        let is_read = |operand: &&Operand| !operand.flags().intersects(RegFlags::DEF | RegFlags::UNDEF);
        self.operands.iter().filter(is_read).filter_map(|operand| operand.reg())
    }
}
