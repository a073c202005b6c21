//! Where an IR value is: in a register, in a constant, or scattered over several of them.
//!
//! Taking a value apart and putting one together emit nothing. A tuple is built only when an instruction needs its
//! pieces side by side.

use isa::Opcode;
use smallvec::SmallVec;

use super::Selector;
use crate::ir::{self, Op, Value};
use crate::mir::{Bank, Class, Inst, InstFlags, Operand, Pseudo, Reg};

/// A bit pattern of whole dwords.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Src {
    /// So many dwords of anything.
    Undef(u8),
    /// One or two dwords. One is sign-extended.
    Imm(i64, u8),
    Reg(Reg),
    /// A run of [`Selector::pieces`]: single dwords, or the fields of an instruction's several results.
    Pieces {
        start: u32,
        len: u8,
    },
}

/// The dwords of a value.
pub type Dwords = SmallVec<Src, 8>;

/// A constant dword.
pub fn imm(bits: impl Into<i64>) -> Src {
    Src::Imm((bits.into() as i32).into(), 1)
}

impl Src {
    pub fn size(self) -> u8 {
        match self {
            Src::Undef(size) | Src::Imm(_, size) | Src::Pieces { len: size, .. } => size,
            Src::Reg(reg) => reg.size(),
        }
    }

    pub fn constant(self) -> Option<i64> {
        match self {
            Src::Imm(bits, _) => Some(bits),
            _ => None,
        }
    }
}

impl<'a> Selector<'a> {
    /// The definition of a value.
    pub fn def(&self, value: Value) -> &'a ir::Inst {
        &self.ir[value]
    }

    /// Where a value is.
    #[inline]
    pub fn get(&mut self, value: Value) -> Src {
        self.values[value].unwrap_or_else(|| self.unplaced(value))
    }

    /// A value that no instruction has given a place.
    fn unplaced(&mut self, value: Value) -> Src {
        let ty = self.ir.ty(value);
        let size = if ty == ir::Type::I1 { self.target.lane_mask_size() } else { ty.dwords() as u8 };
        match self.ir[value].op {
            Op::Const(bits) if ty == ir::Type::I1 => Src::Imm(-(bits as i64), size),
            Op::Const(bits) if size == 2 => Src::Imm(bits as i64, 2),
            // Small negative integers are inline constants only when sign-extended.
            Op::Const(_) if ty.is_int() => imm(self.ir.signed_constant(value).unwrap_or(0)),
            Op::Const(bits) => imm(bits as i64),
            Op::If | Op::Else | Op::Loop => Src::Reg(self.saved_lanes(value)),
            Op::Undef => Src::Undef(size),
            Op::Global(symbol) => self.global_address(symbol, ty),
            _ => unreachable!("blocks are selected in an order that puts definitions first"),
        }
    }

    /// Where each of the first `N` operands of an instruction is.
    pub fn args<const N: usize>(&mut self, value: Value) -> [Src; N] {
        std::array::from_fn(|index| self.get(self.def(value).args[index]))
    }

    pub fn dword(&self, src: Src, index: u8) -> Src {
        match src {
            Src::Undef(_) => Src::Undef(1),
            Src::Imm(bits, _) => imm(bits >> (32 * index)),
            Src::Reg(reg) => Src::Reg(reg.slice(index, 1)),
            Src::Pieces { start, .. } => self.pieces[start as usize + usize::from(index)],
        }
    }

    pub fn dwords(&self, src: Src) -> Dwords {
        (0..src.size()).map(|index| self.dword(src, index)).collect()
    }

    pub fn halves(&self, src: Src) -> [Src; 2] {
        [self.dword(src, 0), self.dword(src, 1)]
    }

    /// The `size` dwords that start `at` dwords in.
    pub fn part(&mut self, src: Src, at: u8, size: u8) -> Src {
        if size == 1 {
            return self.dword(src, at);
        }
        let dwords: Dwords = (at..at + size).map(|index| self.dword(src, index)).collect();
        self.join(&dwords)
    }

    /// Values side by side.
    pub fn join(&mut self, parts: &[Src]) -> Src {
        let mut dwords = Dwords::new();
        for &part in parts {
            (0..part.size()).for_each(|index| dwords.push(self.dword(part, index)));
        }
        let size = dwords.len() as u8;
        match dwords[..] {
            [only] => only,
            [Src::Imm(low, _), Src::Imm(high, _)] => Src::Imm(high << 32 | i64::from(low as u32), 2),
            _ if dwords.iter().all(|&dword| dword == Src::Undef(1)) => Src::Undef(size),
            _ => self.as_one_register(&dwords).unwrap_or_else(|| self.fields(&dwords)),
        }
    }

    /// The results of an instruction that has several.
    pub fn fields(&mut self, fields: &[Src]) -> Src {
        let start = self.pieces.len() as u32;
        self.pieces.extend_from_slice(fields);
        Src::Pieces { start, len: fields.len() as u8 }
    }

    /// Neighbouring dwords of one register, if they start where a tuple of their size may.
    fn as_one_register(&self, dwords: &[Src]) -> Option<Src> {
        let Src::Reg(first @ Reg::Virtual { vreg, offset, .. }) = dwords[0] else { return None };
        let size = dwords.len() as u8;
        let align = match self.mir.bank(first) {
            Bank::Scalar => size.next_power_of_two().min(4),
            _ => 1 + u8::from(self.target.has(isa::Feature::AlignedVgprTuples)),
        };
        let follows = |(&dword, offset)| dword == Src::Reg(Reg::Virtual { vreg, offset, size: 1 });
        (offset % align == 0 && dwords.iter().zip(offset..).all(follows)).then_some(Src::Reg(Reg::Virtual {
            vreg,
            offset,
            size,
        }))
    }

    /// Whether the scalar unit can read all of it.
    pub fn is_scalar(&self, src: Src) -> bool {
        match src {
            Src::Undef(_) | Src::Imm(..) => true,
            Src::Reg(reg) => self.mir.bank(reg) == Bank::Scalar,
            Src::Pieces { .. } => (0..src.size()).all(|index| self.is_scalar(self.dword(src, index))),
        }
    }

    pub fn all_scalar(&self, srcs: &[Src]) -> bool {
        srcs.iter().all(|&src| self.is_scalar(src))
    }

    pub fn vgpr(&mut self, src: Src) -> Reg {
        self.in_bank(src, Bank::Vector)
    }

    /// A value that is the same in all lanes, in scalar registers.
    pub fn sgpr(&mut self, src: Src) -> Reg {
        self.in_bank(src, Bank::Scalar)
    }

    /// A value that is the same in all lanes, where the scalar unit can read it.
    pub fn uniform(&mut self, src: Src) -> Src {
        let dwords = self.dwords(src);
        let read = |dword| if self.is_scalar(dword) { dword } else { Src::Reg(self.read_first_lane(dword)) };
        let dwords: Dwords = dwords.into_iter().map(read).collect();
        self.join(&dwords)
    }

    pub fn in_bank(&mut self, src: Src, bank: Bank) -> Reg {
        let class = Class::new(bank, src.size());
        match src {
            Src::Reg(reg) if self.mir.bank(reg) == bank => reg,
            Src::Undef(_) => self.define(class, Pseudo::ImplicitDef, &[]),
            Src::Reg(_) if bank == Bank::Scalar && class.size == 1 => self.read_first_lane(src),
            Src::Reg(reg) if bank != Bank::Scalar => self.define(class, Pseudo::Copy, &[reg.into()]),
            Src::Imm(bits, size) if size == 1 || (-16..=64).contains(&bits) => {
                self.define(class, Pseudo::Copy, &[Operand::Imm(bits)])
            }
            _ => self.tuple(src, class),
        }
    }

    fn tuple(&mut self, src: Src, class: Class) -> Reg {
        let pieces = self.dwords(src).into_iter().map(|dword| match dword {
            Src::Undef(_) => Operand::Undef,
            _ => self.in_bank(dword, class.bank).into(),
        });
        let pieces: SmallVec<Operand, 8> = pieces.collect();
        self.define(class, Pseudo::Tuple, &pieces)
    }

    pub fn read_first_lane(&mut self, dword: Src) -> Reg {
        let src = self.vgpr(dword);
        let reg = self.define(Class::scalar(1), Opcode::V_READFIRSTLANE_B32, &[src.into()]);
        self.last().flags |= InstFlags::CONVERGENT;
        reg
    }

    /// Emits an instruction whose first operand is a new register, and gives that.
    pub fn define(&mut self, class: Class, op: impl Into<crate::mir::Op>, inputs: &[Operand]) -> Reg {
        let reg = self.mir.new_reg(class);
        let mut inst = Inst::new(op, &[Operand::def(reg)]);
        inst.operands.extend(inputs);
        self.push(inst);
        reg
    }

    /// Copies a value to a physical register.
    pub fn copy_to(&mut self, dst: isa::Reg, src: Src) {
        let src = match src {
            Src::Undef(_) => return self.push(Inst::new(Pseudo::ImplicitDef, &[Operand::def(dst)])),
            Src::Imm(..) => self.in_bank(src, Bank::of(dst)),
            _ if self.is_scalar(src) || Bank::of(dst) == Bank::Scalar => self.sgpr(src),
            Src::Reg(reg) => reg,
            Src::Pieces { .. } => self.vgpr(src),
        };
        self.push(Inst::copy(dst, src));
    }

    /// Copies a value from a physical register.
    pub fn copy_from(&mut self, reg: isa::Reg) -> Src {
        Src::Reg(self.define(Class::new(Bank::of(reg), reg.size), Pseudo::Copy, &[reg.into()]))
    }

    /// Makes `m0` hold a value that is the same in all lanes.
    pub fn set_m0(&mut self, src: Src) {
        if self.m0 != Some(src) {
            let operand = src.constant().map_or_else(|| self.sgpr(src).into(), Operand::Imm);
            self.push(Inst::copy(isa::Reg::M0, operand));
            self.m0 = Some(src);
        }
    }
}
