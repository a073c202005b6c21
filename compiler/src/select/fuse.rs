//! Pairs of integer operations that are one instruction.

use isa::{Modifiers, Opcode};

use super::bits::Field;
use super::value::Dwords;
use super::{Selector, Src, imm};
use crate::ir::{Flags, Intrinsic, Op, Type, Value};

/// `outer(inner(a, b), c)` on dwords is `opcode a, b, c`.
#[rustfmt::skip]
const PAIRS: &[(Op, Op, Opcode)] = &[
    (Op::Add, Op::Intrinsic(Intrinsic::MulU24), Opcode::V_MAD_U32_U24),
    (Op::Add, Op::Intrinsic(Intrinsic::MulI24), Opcode::V_MAD_I32_I24),
    (Op::Add, Op::Shl, Opcode::V_LSHL_ADD_U32),
    (Op::Add, Op::Add, Opcode::V_ADD3_U32),
    (Op::Add, Op::Xor, Opcode::V_XAD_U32),
    (Op::Shl, Op::Add, Opcode::V_ADD_LSHL_U32),
    (Op::Or, Op::Shl, Opcode::V_LSHL_OR_B32),
    (Op::Or, Op::And, Opcode::V_AND_OR_B32),
    (Op::Or, Op::Or, Opcode::V_OR3_B32),
    (Op::Xor, Op::Xor, Opcode::V_XOR3_B32),
    (Op::SMin, Op::SMin, Opcode::V_MIN3_I32),
    (Op::SMax, Op::SMax, Opcode::V_MAX3_I32),
    (Op::UMin, Op::UMin, Opcode::V_MIN3_U32),
    (Op::UMax, Op::UMax, Opcode::V_MAX3_U32),
    (Op::SMin, Op::SMax, Opcode::V_MAXMIN_I32),
    (Op::SMax, Op::SMin, Opcode::V_MINMAX_I32),
    (Op::UMin, Op::UMax, Opcode::V_MAXMIN_U32),
    (Op::UMax, Op::UMin, Opcode::V_MINMAX_U32),
];

/// Likewise on 16 bits.
const NARROW_PAIRS: &[(Op, Op, Opcode)] = &[
    (Op::Add, Op::Mul, Opcode::V_MAD_U16),
    (Op::SMin, Op::SMin, Opcode::V_MIN3_I16),
    (Op::SMax, Op::SMax, Opcode::V_MAX3_I16),
    (Op::UMin, Op::UMin, Opcode::V_MIN3_U16),
    (Op::UMax, Op::UMax, Opcode::V_MAX3_U16),
];

impl Selector<'_> {
    /// Whether `value` is of this block and has one reader, which may therefore absorb it.
    pub fn is_foldable(&self, value: Value) -> bool {
        self.uses[value].count == 1 && self.uses[value].block == self.block.into()
    }

    /// The operands of `value`, if it is a foldable `op` that has not absorbed anything itself.
    pub fn inner(&self, value: Value, op: Op) -> Option<[Value; 2]> {
        let inst = self.def(value);
        let is_op = inst.op == op || op == Op::Add && (inst.op == Op::PtrAdd || inst.flags.contains(Flags::DISJOINT));
        (is_op && self.is_foldable(value) && !self.fused.contains(value)).then(|| [inst.args[0], inst.args[1]])
    }

    /// One instruction for a binary operation and one of its operands.
    pub fn fuse(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let op = if inst.op == Op::PtrAdd { Op::Add } else { inst.op };
        if op != Op::And && !inst.args.iter().any(|&arg| self.is_foldable(arg)) {
            return None;
        }
        let orders = [[inst.args[0], inst.args[1]], [inst.args[1], inst.args[0]]];
        let fuse = |&[first, second]: &[Value; 2]| {
            let special = match (inst.ty.bits(), inst.ty.is_vector()) {
                (64, false) => self.shift_add64(op, first, second),
                (32, false) => self.bit_field(op, first, second).or_else(|| self.clamp(op, first, second)),
                _ => None,
            };
            (special.or_else(|| self.scalar_pair(op, first, second)))
                .or_else(|| self.bit_select(op, first, second))
                .or_else(|| self.vector_pair(op, first, second))
                .or_else(|| self.wide_multiply_add(op, first, second))
        };
        let result = orders[..1 + usize::from(op.is_commutative())].iter().find_map(fuse)?;
        self.fused.insert(value);
        Some(result)
    }

    fn vector_pair(&mut self, op: Op, first: Value, second: Value) -> Option<Src> {
        let ty = self.ir.ty(first);
        let rows = match ty.bits() {
            32 if ty == Type::V2I16 && op == Op::Add => &[(Op::Add, Op::Mul, Opcode::V_PK_MAD_U16)],
            32 if !ty.is_vector() => PAIRS,
            16 => NARROW_PAIRS,
            _ => return None,
        };
        rows.iter().filter(|row| row.0 == op).find_map(|&(_, inner, opcode)| {
            let [a, b] = self.inner(first, inner).filter(|_| self.target.supports(opcode))?;
            let srcs =
                [a, b, second].map(|value| if ty.is_vector() { self.packed_input(value) } else { self.input(value) });
            let places = srcs.map(|input| input.src);
            let is_vector = !self.all_scalar(&places);
            (is_vector && self.fits(opcode, &places)).then(|| self.vector(opcode, &srcs, Modifiers::default())[0])
        })
    }

    /// The 64-bit multiply-add is as quick as a 32-bit product alone.
    fn wide_multiply_add(&mut self, op: Op, first: Value, second: Value) -> Option<Src> {
        let [a, b] = self.inner(first, Op::Mul).filter(|_| op == Op::Add && self.ir.ty(first) == Type::I32)?;
        let [product, a, b, addend] = [first, a, b, second].map(|value| self.get(value));
        if self.is_scalar(product) || self.target.generation() < isa::Generation::Gfx9 {
            return None;
        }
        let addend = addend.constant().map_or_else(|| self.join(&[addend, Src::Undef(1)]), |bits| Src::Imm(bits, 2));
        let wide =
            self.fits(Opcode::V_MAD_U64_U32, &[a, b, addend]).then(|| self.v(Opcode::V_MAD_U64_U32, [a, b, addend]))?;
        Some(self.dword(wide, 0))
    }

    fn scalar_pair(&mut self, op: Op, first: Value, second: Value) -> Option<Src> {
        use Opcode as O;
        let ty = self.ir.ty(first);
        let wide = usize::from(ty.bits() > 32);
        let (opcode, args) = if op == Op::Xor && self.ir.signed_constant(second) == Some(-1) {
            let rows = [
                (Op::And, [O::S_NAND_B32, O::S_NAND_B64]),
                (Op::Or, [O::S_NOR_B32, O::S_NOR_B64]),
                (Op::Xor, [O::S_XNOR_B32, O::S_XNOR_B64]),
            ];
            rows.into_iter().find_map(|(inner, opcodes)| Some((opcodes[wide], self.inner(first, inner)?)))?
        } else {
            let [x, constant] = self.inner(first, if op == Op::Add { Op::Shl } else { Op::Xor })?;
            match (op, self.ir.signed_constant(constant)?) {
                (Op::Add, amount @ 1..=4) if ty.bits() == 32 && !ty.is_vector() => (
                    [O::S_LSHL1_ADD_U32, O::S_LSHL2_ADD_U32, O::S_LSHL3_ADD_U32, O::S_LSHL4_ADD_U32]
                        [amount as usize - 1],
                    [x, second],
                ),
                (Op::And, -1) => ([O::S_ANDN2_B32, O::S_ANDN2_B64][wide], [second, x]),
                (Op::Or, -1) => ([O::S_ORN2_B32, O::S_ORN2_B64][wide], [second, x]),
                (Op::Xor, -1) => ([O::S_XNOR_B32, O::S_XNOR_B64][wide], [second, x]),
                _ => return None,
            }
        };
        let srcs = args.map(|value| self.get(value));
        (self.all_scalar(&srcs) && self.target.supports(opcode)).then(|| self.s(opcode, srcs))
    }

    /// `x >> offset & mask` and `x << left >> right`.
    fn bit_field(&mut self, op: Op, first: Value, second: Value) -> Option<Src> {
        let constant = self.ir.constant(second)? as u32;
        let field = match op {
            Op::And if constant.checked_add(1)?.is_power_of_two() && constant != 0 => {
                Some(self.field(first, constant.count_ones())).filter(|field| field.offset != 0)?
            }
            Op::LShr | Op::AShr if constant < 32 => {
                let [x, left] = self.inner(first, Op::Shl)?;
                let offset = constant.checked_sub(self.ir.constant(left)? as u32)?;
                Field { dword: self.get(x), offset, width: 32 - constant, clean: false }
            }
            _ => return None,
        };
        Some(self.extract(field, op == Op::AShr))
    }

    /// A minimum and a maximum with constants, which pick the middle of three.
    fn clamp(&mut self, op: Op, first: Value, second: Value) -> Option<Src> {
        let (inner, opcode) = match op {
            Op::SMin => (Op::SMax, Opcode::V_MED3_I32),
            Op::SMax => (Op::SMin, Opcode::V_MED3_I32),
            Op::UMin => (Op::UMax, Opcode::V_MED3_U32),
            Op::UMax => (Op::UMin, Opcode::V_MED3_U32),
            _ => return None,
        };
        let [x, bound] = self.inner(first, inner)?;
        let bounds = if matches!(op, Op::SMin | Op::UMin) { [bound, second] } else { [second, bound] };
        let number = |value| match opcode {
            Opcode::V_MED3_I32 => self.ir.signed_constant(value),
            _ => self.ir.constant(value).map(|bits| bits as i64),
        };
        let (low, high, x) = (number(bounds[0])?, number(bounds[1])?, self.get(x));
        (low <= high && !self.is_scalar(x)).then(|| self.v(opcode, [x, imm(low), imm(high)]))
    }

    /// `mask & a | !mask & b` and `(a ^ b) & mask ^ b`.
    fn bit_select(&mut self, op: Op, first: Value, second: Value) -> Option<Src> {
        let [p, q] = self.inner(first, Op::And)?;
        let srcs = [[p, q], [q, p]].into_iter().find_map(|[mask, x]| match op {
            Op::Xor => {
                let [a, b] = self.inner(x, Op::Xor)?;
                [[a, b], [b, a]].into_iter().find(|pair| pair[1] == second).map(|[a, b]| [mask, a, b])
            }
            Op::Or => {
                let [r, s] = self.inner(second, Op::And)?;
                [[r, s], [s, r]].into_iter().find(|pair| self.are_complements(pair[0], mask)).map(|[_, b]| [mask, x, b])
            }
            _ => None,
        })?;
        let srcs = srcs.map(|value| self.get(value));
        if self.all_scalar(&srcs) {
            return None;
        }
        let dwords: Dwords =
            (0..srcs[0].size()).map(|at| self.v(Opcode::V_BFI_B32, srcs.map(|src| self.dword(src, at)))).collect();
        Some(self.join(&dwords))
    }

    fn are_complements(&self, a: Value, b: Value) -> bool {
        self.complement(a) == Some(b)
            || self.ir.signed_constant(a).is_some_and(|a| self.ir.signed_constant(b) == Some(!a))
    }

    /// `x`, if `value` is `!x`.
    pub fn complement(&self, value: Value) -> Option<Value> {
        let inst = self.def(value);
        (inst.op == Op::Xor && self.ir.signed_constant(inst.args[1]) == Some(-1)).then(|| inst.args[0])
    }

    fn shift_add64(&mut self, op: Op, first: Value, second: Value) -> Option<Src> {
        let [x, amount] = self.inner(first, Op::Shl).filter(|_| op == Op::Add && self.ir.ty(first) == Type::I64)?;
        let amount = self.ir.constant(amount).filter(|&amount| amount <= 4)?;
        let srcs = [self.get(x), imm(amount as u32), self.get(second)];
        let fuses = self.target.supports(Opcode::V_LSHL_ADD_U64) && !self.is_scalar(srcs[0]);
        fuses.then(|| self.v(Opcode::V_LSHL_ADD_U64, srcs))
    }
}
