//! Comparisons, conditions and selections.
//!
//! Every `i1` is a lane mask, whose bits for inactive lanes mean nothing. A scalar comparison is repeated where its
//! result is wanted in `scc`, since few instructions leave that alone; its mask is then usually dead.

use isa::{Modifiers, Opcode as O, Opcode};

use super::emit::Input;
use super::value::Dwords;
use super::{Selector, Src, imm};
use crate::ir::{FloatPredicate, IntPredicate, Op, Type, Value};

/// By [`IntPredicate`]: the scalar instruction, then the vector ones for 16, 32 and 64 bits.
const INTEGER: [[Opcode; 4]; 10] = [
    [O::S_CMP_EQ_U32, O::V_CMP_EQ_U16, O::V_CMP_EQ_U32, O::V_CMP_EQ_U64],
    [O::S_CMP_LG_U32, O::V_CMP_NE_U16, O::V_CMP_NE_U32, O::V_CMP_NE_U64],
    [O::S_CMP_GT_U32, O::V_CMP_GT_U16, O::V_CMP_GT_U32, O::V_CMP_GT_U64],
    [O::S_CMP_GE_U32, O::V_CMP_GE_U16, O::V_CMP_GE_U32, O::V_CMP_GE_U64],
    [O::S_CMP_LT_U32, O::V_CMP_LT_U16, O::V_CMP_LT_U32, O::V_CMP_LT_U64],
    [O::S_CMP_LE_U32, O::V_CMP_LE_U16, O::V_CMP_LE_U32, O::V_CMP_LE_U64],
    [O::S_CMP_GT_I32, O::V_CMP_GT_I16, O::V_CMP_GT_I32, O::V_CMP_GT_I64],
    [O::S_CMP_GE_I32, O::V_CMP_GE_I16, O::V_CMP_GE_I32, O::V_CMP_GE_I64],
    [O::S_CMP_LT_I32, O::V_CMP_LT_I16, O::V_CMP_LT_I32, O::V_CMP_LT_I64],
    [O::S_CMP_LE_I32, O::V_CMP_LE_I16, O::V_CMP_LE_I32, O::V_CMP_LE_I64],
];

/// Likewise by [`FloatPredicate`], without `false` and `true`.
const FLOAT: [[Opcode; 4]; 14] = [
    [O::S_CMP_EQ_F32, O::V_CMP_EQ_F16, O::V_CMP_EQ_F32, O::V_CMP_EQ_F64],
    [O::S_CMP_GT_F32, O::V_CMP_GT_F16, O::V_CMP_GT_F32, O::V_CMP_GT_F64],
    [O::S_CMP_GE_F32, O::V_CMP_GE_F16, O::V_CMP_GE_F32, O::V_CMP_GE_F64],
    [O::S_CMP_LT_F32, O::V_CMP_LT_F16, O::V_CMP_LT_F32, O::V_CMP_LT_F64],
    [O::S_CMP_LE_F32, O::V_CMP_LE_F16, O::V_CMP_LE_F32, O::V_CMP_LE_F64],
    [O::S_CMP_LG_F32, O::V_CMP_LG_F16, O::V_CMP_LG_F32, O::V_CMP_LG_F64],
    [O::S_CMP_O_F32, O::V_CMP_O_F16, O::V_CMP_O_F32, O::V_CMP_O_F64],
    [O::S_CMP_U_F32, O::V_CMP_U_F16, O::V_CMP_U_F32, O::V_CMP_U_F64],
    [O::S_CMP_NLG_F32, O::V_CMP_NLG_F16, O::V_CMP_NLG_F32, O::V_CMP_NLG_F64],
    [O::S_CMP_NLE_F32, O::V_CMP_NLE_F16, O::V_CMP_NLE_F32, O::V_CMP_NLE_F64],
    [O::S_CMP_NLT_F32, O::V_CMP_NLT_F16, O::V_CMP_NLT_F32, O::V_CMP_NLT_F64],
    [O::S_CMP_NGE_F32, O::V_CMP_NGE_F16, O::V_CMP_NGE_F32, O::V_CMP_NGE_F64],
    [O::S_CMP_NGT_F32, O::V_CMP_NGT_F16, O::V_CMP_NGT_F32, O::V_CMP_NGT_F64],
    [O::S_CMP_NEQ_F32, O::V_CMP_NEQ_F16, O::V_CMP_NEQ_F32, O::V_CMP_NEQ_F64],
];

impl Selector<'_> {
    /// The lane mask of an `ICmp` or `FCmp`.
    pub fn compare(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        if self.compare_in_scc(value) {
            return Some(self.mask_from_scc());
        }
        self.vector_conditions.insert(value);
        self.vector_compare(inst.op, inst.args[0], inst.args[1])
    }

    fn vector_compare(&mut self, op: Op, a: Value, b: Value) -> Option<Src> {
        let ty = self.ir.ty(a);
        let column = [16, 32, 64].iter().position(|&bits| bits == ty.bits()).filter(|_| !ty.is_vector())? + 1;
        let (mut op, mut srcs) = (op, [a, b].map(|value| self.input(value)));
        if srcs[1].src.constant().is_some() && !self.is_scalar(srcs[0].src) {
            op = map_predicate(op, IntPredicate::swapped, FloatPredicate::swapped);
            srcs.reverse();
        }
        let opcode = match op {
            Op::ICmp(predicate) => INTEGER[predicate as usize][column],
            Op::FCmp(FloatPredicate::False) => return Some(self.constant_mask(false)),
            Op::FCmp(FloatPredicate::True) => return Some(self.constant_mask(true)),
            Op::FCmp(predicate) => FLOAT[predicate as usize - 1][column],
            _ => return None,
        };
        Some(self.vector(opcode, &srcs, Modifiers::default())[0])
    }

    /// Emits a comparison on the scalar unit, if `value` is one that it can make.
    fn compare_in_scc(&mut self, value: Value) -> bool {
        let inst = self.def(value);
        let (Op::ICmp(_) | Op::FCmp(_), &[a, b]) = (inst.op, &inst.args[..]) else { return false };
        let (ty, mut srcs) = (self.ir.ty(a), self.args(value));
        let opcode = match (inst.op, ty.bits()) {
            _ if !self.all_scalar(&srcs) || ty.is_vector() => return false,
            (Op::ICmp(IntPredicate::Eq), 64) => O::S_CMP_EQ_U64,
            (Op::ICmp(IntPredicate::Ne), 64) => O::S_CMP_LG_U64,
            (Op::ICmp(predicate), 2..=32) => {
                srcs = [a, b].map(|value| self.extended(value, predicate.is_signed()));
                INTEGER[predicate as usize][0]
            }
            (Op::FCmp(FloatPredicate::False | FloatPredicate::True), _) => return false,
            (Op::FCmp(predicate), 32) => FLOAT[predicate as usize - 1][0],
            _ => return false,
        };
        if self.target.supports(opcode) {
            self.s(opcode, srcs);
            self.scc = Some(value);
        }
        self.scc == Some(value)
    }

    /// Whether a condition can be had in `scc` without going through its mask.
    pub fn try_scc(&mut self, condition: Value) -> bool {
        let inst = self.def(condition);
        // The instruction that made a carry stands for it.
        let maker = if inst.op == Op::ExtractValue(1) { inst.args[0] } else { condition };
        self.scc == Some(maker) || self.compare_in_scc(condition) || self.bit_in_scc(condition)
    }

    fn bit_in_scc(&mut self, condition: Value) -> bool {
        if self.def(condition).op == Op::Trunc {
            let [src] = self.args(condition);
            if self.is_scalar(src) {
                self.s(O::S_BITCMP1_B32, [self.dword(src, 0), imm(0)]);
                self.scc = Some(condition);
            }
        }
        self.scc == Some(condition)
    }

    /// Puts a condition that is the same in all lanes into `scc`.
    pub fn set_scc(&mut self, condition: Value) {
        if !self.try_scc(condition) {
            let mask = self.get(condition);
            self.active(mask);
            self.scc = Some(condition);
        }
    }

    /// A mask without its inactive lanes. `scc` says whether any is left.
    pub fn active(&mut self, mask: Src) -> Src {
        self.on_masks([O::S_AND_B32, O::S_AND_B64], mask, Src::Reg(self.target.exec().into()))
    }

    pub fn mask_from_scc(&mut self) -> Src {
        self.on_masks([O::S_CSELECT_B32, O::S_CSELECT_B64], self.constant_mask(true), self.constant_mask(false))
    }

    fn constant_mask(&self, set: bool) -> Src {
        Src::Imm(-i64::from(set), self.target.lane_mask_size())
    }

    /// A scalar instruction, given for wave32 and wave64, whose result is a lane mask.
    pub fn on_masks(&mut self, opcodes: [Opcode; 2], a: Src, b: Src) -> Src {
        let mask = self.s(opcodes[usize::from(self.target.lane_mask_size()) - 1], [a, b]);
        if let Src::Reg(reg) = mask
            && let Some(vreg) = reg.vreg()
        {
            self.mir.classes[vreg].lane_mask = true;
        }
        mask
    }

    /// `And`, `Or` and `Xor` of conditions.
    pub fn mask_logic(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let [plain, inverted] = match inst.op {
            Op::And => [[O::S_AND_B32, O::S_AND_B64], [O::S_ANDN2_B32, O::S_ANDN2_B64]],
            Op::Or => [[O::S_OR_B32, O::S_OR_B64], [O::S_ORN2_B32, O::S_ORN2_B64]],
            Op::Xor => [[O::S_XOR_B32, O::S_XOR_B64], [O::S_XNOR_B32, O::S_XNOR_B64]],
            _ => return None,
        };
        let (a, b) = (inst.args[0], inst.args[1]);
        let folded = |value| self.complement(value).filter(|_| self.is_foldable(value));
        let (opcodes, a, b) = match (folded(a), folded(b)) {
            (_, Some(b)) => (inverted, a, b),
            (Some(a), _) => (inverted, b, a),
            _ => (plain, a, b),
        };
        let (a, b) = (self.get(a), self.get(b));
        Some(self.on_masks(opcodes, a, b))
    }

    /// The mask of the lanes in which a dword is odd.
    pub fn low_bit_is_set(&mut self, dword: Src) -> Src {
        if self.is_scalar(dword) {
            self.s(O::S_BITCMP1_B32, [dword, imm(0)]);
            return self.mask_from_scc();
        }
        let bit = self.alu(Op::And, dword, imm(1));
        self.v(O::V_CMP_EQ_U32, [imm(1), bit])
    }

    pub fn select(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let &[condition, a, b] = &inst.args[..] else { return None };
        let [mask, if_true, if_false] = self.args(value);
        if self.ir.ty(condition) != Type::I1 {
            return None;
        }
        if inst.ty == Type::I1 {
            let kept = self.on_masks([O::S_AND_B32, O::S_AND_B64], if_true, mask);
            let others = self.on_masks([O::S_ANDN2_B32, O::S_ANDN2_B64], if_false, mask);
            return Some(self.on_masks([O::S_OR_B32, O::S_OR_B64], kept, others));
        }
        if self.chooses_on_scalar_unit(condition, if_true, if_false) {
            return Some(self.choose(condition, if_true, if_false));
        }
        // Only 32-bit floats have their sign where the modifiers look for it.
        let [a, b] =
            if inst.ty == Type::F32 { [self.input(a), self.input(b)] } else { [if_true.into(), if_false.into()] };
        let test = self.def(condition);
        // The short encoding takes a constant only as the value if false.
        if if_true.constant().is_some()
            && if_false.constant().is_none()
            && self.is_foldable(condition)
            && self.vector_conditions.contains(condition)
        {
            let inverse = map_predicate(test.op, IntPredicate::inverse, FloatPredicate::inverse);
            let mask = self.vector_compare(inverse, test.args[0], test.args[1])?;
            return Some(self.choose_by_lane(mask, b, a));
        }
        Some(self.choose_by_lane(mask, a, b))
    }

    fn chooses_on_scalar_unit(&self, condition: Value, a: Src, b: Src) -> bool {
        self.all_scalar(&[a, b])
            && !self.uniformity.is_divergent(condition)
            && !self.vector_conditions.contains(condition)
    }

    /// `a` where the condition holds, and `b` elsewhere.
    pub fn choose(&mut self, condition: Value, a: Src, b: Src) -> Src {
        if !self.chooses_on_scalar_unit(condition, a, b) {
            let mask = self.get(condition);
            return self.choose_by_lane(mask, a.into(), b.into());
        }
        self.set_scc(condition);
        self.zip_dwords(a, b, |this, a, b| this.s(O::S_CSELECT_B32, [a, b]))
    }

    fn choose_by_lane(&mut self, mask: Src, a: Input, b: Input) -> Src {
        let choose = |this: &mut Self, x, y| {
            let srcs = [Input { src: y, ..b }, Input { src: x, ..a }, mask.into()];
            this.vector(O::V_CNDMASK_B32, &srcs, Modifiers::default())[0]
        };
        if a.has_modifiers() || b.has_modifiers() {
            choose(self, a.src, b.src)
        } else {
            self.zip_dwords(a.src, b.src, choose)
        }
    }

    /// Chooses dword by dword, without an instruction where the two agree.
    fn zip_dwords(&mut self, a: Src, b: Src, mut choose: impl FnMut(&mut Self, Src, Src) -> Src) -> Src {
        let pairs = self.dwords(a).into_iter().zip(self.dwords(b));
        let dwords: Dwords = pairs.map(|(a, b)| if a == b { a } else { choose(self, a, b) }).collect();
        self.join(&dwords)
    }
}

fn map_predicate(op: Op, int: fn(IntPredicate) -> IntPredicate, float: fn(FloatPredicate) -> FloatPredicate) -> Op {
    match op {
        Op::ICmp(predicate) => Op::ICmp(int(predicate)),
        Op::FCmp(predicate) => Op::FCmp(float(predicate)),
        _ => op,
    }
}
