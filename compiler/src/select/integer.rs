//! Integer arithmetic and logic. It runs on the scalar unit whenever all operands are there.

use isa::{Flags, Generation, Modifiers, Opcode};

use super::bits::Field;
use super::{Selector, Src, imm};
use crate::ir::{Op, Type, Value};

/// The instructions for one operation: scalar, then vector on 32 bits, 16 bits and packed halves.
struct Row(Opcode, Opcode, Option<Opcode>, Option<Opcode>);

#[rustfmt::skip]
fn row(op: Op) -> Option<Row> {
    use Opcode as O;
    let all = |scalar, vector, narrow, packed| Row(scalar, vector, Some(narrow), Some(packed));
    Some(match op {
        Op::Add | Op::PtrAdd | Op::UAddSat => all(O::S_ADD_I32, O::V_ADD_U32, O::V_ADD_U16, O::V_PK_ADD_U16),
        Op::Sub | Op::USubSat => all(O::S_SUB_I32, O::V_SUB_U32, O::V_SUB_U16, O::V_PK_SUB_U16),
        Op::SAddSat => all(O::S_ADD_I32, O::V_ADD_I32, O::V_ADD_I16, O::V_PK_ADD_I16),
        Op::SSubSat => all(O::S_SUB_I32, O::V_SUB_I32, O::V_SUB_I16, O::V_PK_SUB_I16),
        Op::Mul => all(O::S_MUL_I32, O::V_MUL_LO_U32, O::V_MUL_LO_U16, O::V_PK_MUL_LO_U16),
        Op::Shl => all(O::S_LSHL_B32, O::V_LSHLREV_B32, O::V_LSHLREV_B16, O::V_PK_LSHLREV_B16),
        Op::LShr => all(O::S_LSHR_B32, O::V_LSHRREV_B32, O::V_LSHRREV_B16, O::V_PK_LSHRREV_B16),
        Op::AShr => all(O::S_ASHR_I32, O::V_ASHRREV_I32, O::V_ASHRREV_I16, O::V_PK_ASHRREV_I16),
        Op::SMin => all(O::S_MIN_I32, O::V_MIN_I32, O::V_MIN_I16, O::V_PK_MIN_I16),
        Op::SMax => all(O::S_MAX_I32, O::V_MAX_I32, O::V_MAX_I16, O::V_PK_MAX_I16),
        Op::UMin => all(O::S_MIN_U32, O::V_MIN_U32, O::V_MIN_U16, O::V_PK_MIN_U16),
        Op::UMax => all(O::S_MAX_U32, O::V_MAX_U32, O::V_MAX_U16, O::V_PK_MAX_U16),
        Op::And => Row(O::S_AND_B32, O::V_AND_B32, None, None),
        Op::Or => Row(O::S_OR_B32, O::V_OR_B32, None, None),
        Op::Xor => Row(O::S_XOR_B32, O::V_XOR_B32, None, None),
        Op::MulHiU => Row(O::S_MUL_HI_U32, O::V_MUL_HI_U32, None, None),
        Op::MulHiS => Row(O::S_MUL_HI_I32, O::V_MUL_HI_I32, None, None),
        _ => return None,
    })
}

fn is_shift(op: Op) -> bool {
    matches!(op, Op::Shl | Op::LShr | Op::AShr)
}

/// Vector shifts take their amount first.
fn in_vector_order<T>(op: Op, a: T, b: T) -> [T; 2] {
    if is_shift(op) { [b, a] } else { [a, b] }
}

/// What `a op b` is without an instruction, if anything. Splitting wide values leaves many such cases.
fn simplified(op: Op, a: Src, b: Src) -> Option<Src> {
    Some(match (op, a.constant(), b.constant()) {
        (Op::And, Some(a), Some(b)) => imm(a & b),
        (Op::Or, Some(a), Some(b)) => imm(a | b),
        (Op::Xor, Some(a), Some(b)) => imm(a ^ b),
        (Op::Add, Some(a), Some(b)) => imm(a + b),
        (Op::Shl, Some(a), Some(b)) => imm(a << (b & 31)),
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, _, Some(0)) => a,
        (Op::And, _, Some(-1)) | (Op::And | Op::LShr | Op::AShr, Some(0), _) | (Op::Or, Some(-1), _) => a,
        (Op::Add | Op::Or | Op::Xor, Some(0), _) | (Op::And, Some(-1), _) => b,
        (Op::And, _, Some(0)) | (Op::Or, _, Some(-1)) => b,
        _ => return None,
    })
}

impl Selector<'_> {
    /// An operation of [`row`] on dwords.
    pub fn alu(&mut self, op: Op, a: Src, b: Src) -> Src {
        if let Some(result) = simplified(op, a, b) {
            return result;
        }
        let Row(scalar, vector, ..) = row(op).expect("callers pass operations of the table");
        let is_scalar = self.all_scalar(&[a, b]) && self.target.supports(scalar);
        match op {
            Op::Xor if b == imm(-1) && is_scalar => self.s(Opcode::S_NOT_B32, [a]),
            Op::Xor if b == imm(-1) => self.v(Opcode::V_NOT_B32, [a]),
            _ if is_scalar => self.s(scalar, [a, b]),
            _ if is_shift(op) && a.constant().is_some() && self.target.supports(Opcode::V_LSHL_B32) => {
                let forwards = [(Op::Shl, Opcode::V_LSHL_B32), (Op::LShr, Opcode::V_LSHR_B32)];
                self.v(forwards.into_iter().find(|row| row.0 == op).map_or(Opcode::V_ASHR_I32, |row| row.1), [a, b])
            }
            _ => {
                let srcs =
                    if op.is_commutative() && b.constant().is_some() { [b, a] } else { in_vector_order(op, a, b) };
                self.v(self.with_carry_if_needed(vector), srcs)
            }
        }
    }

    /// Before gfx9, sums and differences always write a carry.
    fn with_carry_if_needed(&self, opcode: Opcode) -> Opcode {
        match opcode {
            _ if self.target.supports(opcode) => opcode,
            Opcode::V_ADD_U32 => Opcode::V_ADD_CO_U32,
            Opcode::V_SUB_U32 => Opcode::V_SUB_CO_U32,
            _ => opcode,
        }
    }

    /// A binary operation of [`row`] on any legal type.
    pub fn binary(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let op = if inst.op == Op::PtrAdd { Op::Add } else { inst.op };
        let Row(_, vector, narrow, packed) = row(op)?;
        let saturates = matches!(op, Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat);
        let mods = Modifiers { flags: if saturates { Flags::CLAMP } else { Flags::empty() }, ..Modifiers::default() };
        if let Some(result) = (inst.ty != Type::I1).then(|| self.fuse(value)).flatten() {
            return Some(result);
        }
        let [a, b] = self.args(value);
        Some(match (inst.ty.bits(), op) {
            (1, _) => self.mask_logic(value)?,
            (64, Op::And | Op::Or | Op::Xor) => self.logic64(op, a, b),
            (64, Op::Add | Op::Sub) if !inst.ty.is_vector() => self.add64(op, a, b),
            (64, _) if is_shift(op) && !inst.ty.is_vector() => self.shift64(op, a, self.dword(b, 0)),
            (32, _) if inst.ty == Type::V2I16 && packed.is_some() => {
                let srcs = [0, 1].map(|index| self.packed_input(inst.args[index]));
                self.vector(packed?, &in_vector_order(op, srcs[0], srcs[1]), mods)[0]
            }
            (32, _) if saturates => self.vector(self.with_carry_if_needed(vector), &[a.into(), b.into()], mods)[0],
            (32, _) => self.alu(op, a, b),
            (..32, Op::And | Op::Or | Op::Xor) => self.alu(op, a, b),
            (16, _) if self.all_scalar(&[a, b]) && !saturates => self.widened(value),
            (16, _) => self.vector(narrow?, &in_vector_order(op, a.into(), b.into()), mods)[0],
            _ => return None,
        })
    }

    /// A 16-bit operation on the scalar unit, which has only 32-bit ones.
    fn widened(&mut self, value: Value) -> Src {
        let inst = self.def(value);
        let [mut a, mut b] = self.args(value);
        let signed = matches!(inst.op, Op::AShr | Op::SMin | Op::SMax);
        if !matches!(inst.op, Op::Add | Op::Sub | Op::Mul | Op::Shl) {
            a = self.extended(inst.args[0], signed);
            if !is_shift(inst.op) {
                b = self.extended(inst.args[1], signed);
            }
            self.mark_extended(value, if signed { Op::SExt } else { Op::ZExt });
        }
        self.alu(inst.op, a, b)
    }

    fn logic64(&mut self, op: Op, a: Src, b: Src) -> Src {
        let ([a0, a1], [b0, b1]) = (self.halves(a), self.halves(b));
        let splits = simplified(op, a0, b0).is_some() || simplified(op, a1, b1).is_some();
        let is_whole = |src| matches!(src, Src::Reg(_) | Src::Imm(-16..=64, _));
        if self.all_scalar(&[a, b]) && !splits && is_whole(a) && is_whole(b) {
            let opcode = match op {
                Op::And => Opcode::S_AND_B64,
                Op::Or => Opcode::S_OR_B64,
                _ => Opcode::S_XOR_B64,
            };
            return self.s(opcode, [a, b]);
        }
        let halves = [self.alu(op, a0, b0), self.alu(op, a1, b1)];
        self.join(&halves)
    }

    /// A 64-bit sum or difference.
    pub fn add64(&mut self, op: Op, a: Src, b: Src) -> Src {
        let ([a0, a1], [b0, b1]) = (self.halves(a), self.halves(b));
        if b0 == imm(0) {
            let high = self.alu(op, a1, b1);
            return self.join(&[a0, high]);
        }
        if !self.all_scalar(&[a, b]) {
            if op == Op::Add && self.target.supports(Opcode::V_LSHL_ADD_U64) {
                return self.v(Opcode::V_LSHL_ADD_U64, [a, imm(0), b]);
            }
            return self.vector_add64(op, a, b);
        }
        let [whole, low, high] = match op {
            Op::Add => [Opcode::S_ADD_NC_U64, Opcode::S_ADD_U32, Opcode::S_ADDC_U32],
            _ => [Opcode::S_SUB_NC_U64, Opcode::S_SUB_U32, Opcode::S_SUBB_U32],
        };
        if self.target.supports(whole) {
            return self.s(whole, [a, b]);
        }
        let halves = [self.s(low, [a0, b0]), self.s(high, [a1, b1])];
        self.join(&halves)
    }

    pub fn vector_add64(&mut self, op: Op, a: Src, b: Src) -> Src {
        let ([a0, a1], [b0, b1], adds) = (self.halves(a), self.halves(b), op == Op::Add);
        // A constant goes first, where the short encoding has room for it. The low half's is long from gfx10 anyway.
        let is_literal = b0.constant().is_some_and(|bits| !self.is_inline(Opcode::V_ADD_CO_U32, bits));
        let (a0, b0) = match self.target.generation() {
            _ if !adds || b0.constant().is_none() => (a0, b0),
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 if !is_literal => (a0, b0),
            Generation::Gfx9 if is_literal => (b0, Src::Reg(self.vgpr(a0))),
            _ => (b0, a0),
        };
        let (a1, b1) = if adds && b1.constant().is_some() { (b1, a1) } else { (a1, b1) };
        let [low, carry] = self.with_carry(adds, a0, b0, None);
        let [high, _] = self.with_carry(adds, a1, b1, Some(carry));
        self.join(&[low, high])
    }

    /// A vector sum or difference of dwords, and the lane mask of its carry.
    fn with_carry(&mut self, adds: bool, a: Src, b: Src, carry: Option<Src>) -> [Src; 2] {
        let opcode = match (adds, carry) {
            (true, None) => Opcode::V_ADD_CO_U32,
            (true, Some(_)) => Opcode::V_ADDC_CO_U32,
            (false, None) => Opcode::V_SUB_CO_U32,
            (false, Some(_)) => Opcode::V_SUBB_CO_U32,
        };
        let srcs = [a, b, carry.unwrap_or(a)].map(Into::into);
        self.vector(opcode, &srcs[..2 + usize::from(carry.is_some())], Modifiers::default())
    }

    /// The operations that give a result and a carry.
    pub fn carry(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let adds = matches!(inst.op, Op::UAddOverflow | Op::AddCarry);
        let ([a, b], carry) = (self.args(value), inst.args.get(2).copied());
        if self.ir.ty(inst.args[0]) != Type::I32 {
            return None;
        }
        let results = if self.all_scalar(&[a, b]) && !self.uniformity.is_divergent(value) {
            let opcodes =
                if adds { [Opcode::S_ADD_U32, Opcode::S_ADDC_U32] } else { [Opcode::S_SUB_U32, Opcode::S_SUBB_U32] };
            carry.inspect(|&carry| self.set_scc(carry));
            let result = self.s(opcodes[usize::from(carry.is_some())], [a, b]);
            self.scc = Some(value);
            [result, self.mask_from_scc()]
        } else {
            let carry = carry.map(|carry| self.get(carry));
            self.with_carry(adds, a, b, carry)
        };
        Some(self.fields(&results))
    }

    fn shift64(&mut self, op: Op, a: Src, amount: Src) -> Src {
        // The IR's mask of the amount is gone, since the instructions apply their own.
        if let Some(amount @ 32..) = amount.constant().map(|amount| amount & 63) {
            let ([low, high], amount) = (self.halves(a), imm(amount & 31));
            let halves = match op {
                Op::Shl => [imm(0), self.alu(op, low, amount)],
                Op::LShr => [self.alu(op, high, amount), imm(0)],
                _ => [self.alu(op, high, amount), self.alu(op, high, imm(31))],
            };
            return self.join(&halves);
        }
        let [scalar, forwards, reversed] = match op {
            Op::Shl => [Opcode::S_LSHL_B64, Opcode::V_LSHL_B64, Opcode::V_LSHLREV_B64],
            Op::LShr => [Opcode::S_LSHR_B64, Opcode::V_LSHR_B64, Opcode::V_LSHRREV_B64],
            _ => [Opcode::S_ASHR_I64, Opcode::V_ASHR_I64, Opcode::V_ASHRREV_I64],
        };
        match self.target.generation() {
            _ if self.all_scalar(&[a, amount]) => self.s(scalar, [a, amount]),
            Generation::Gfx6 | Generation::Gfx7 => self.v(forwards, [a, amount]),
            _ => self.v(reversed, [amount, a]),
        }
    }

    /// `Ctpop`, `BitReverse` and `FShr` of dwords.
    pub fn bitwise(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let [a] = self.args(value);
        Some(match inst.op {
            _ if inst.ty != Type::I32 => return None,
            Op::Ctpop if self.is_scalar(a) => self.s(Opcode::S_BCNT1_I32_B32, [a]),
            Op::Ctpop => self.v(Opcode::V_BCNT_U32_B32, [a, imm(0)]),
            Op::BitReverse if self.is_scalar(a) => self.s(Opcode::S_BREV_B32, [a]),
            Op::BitReverse => self.v(Opcode::V_BFREV_B32, [a]),
            _ => {
                let srcs: [Src; 3] = self.args(value);
                self.v(Opcode::V_ALIGNBIT_B32, srcs)
            }
        })
    }

    /// `Ubfe` and `Sbfe` with a constant field, which may be cheaper or run on the scalar unit.
    pub fn constant_field(&mut self, value: Value, signed: bool) -> Option<Src> {
        let [dword, offset, width] = self.args(value);
        let (offset, width) = (offset.constant()? as u32 % 32, width.constant()? as u32 % 32);
        let field = Field { dword, offset, width: width.min(32 - offset), clean: false };
        Some(if width == 0 { imm(0) } else { self.extract(field, signed) })
    }
}
