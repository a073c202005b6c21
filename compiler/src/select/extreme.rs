//! Floating-point minima and maxima that are less than an instruction each, and the other output modifier.

use isa::{Flags, Form, Modifiers, Opcode as O, Opcode};

use super::float::precision;
use super::{Selector, Src};
use crate::ir::{self, FloatPredicate, Intrinsic, Op, Type, Value};
use crate::mir::Inst;

/// `outer(inner(a, b), c)`, and its instructions for halves, floats and pairs of halves.
#[rustfmt::skip]
const TRIPLES: [(Op, Op, Opcode, Opcode, Option<Opcode>); 8] = [
    (Op::MinNum, Op::MinNum, O::V_MIN3_F16, O::V_MIN3_F32, None),
    (Op::MaxNum, Op::MaxNum, O::V_MAX3_F16, O::V_MAX3_F32, None),
    (Op::MinNum, Op::MaxNum, O::V_MAXMIN_F16, O::V_MAXMIN_F32, None),
    (Op::MaxNum, Op::MinNum, O::V_MINMAX_F16, O::V_MINMAX_F32, None),
    (Op::Minimum, Op::Minimum, O::V_MINIMUM3_F16, O::V_MINIMUM3_F32, Some(O::V_PK_MINIMUM3_F16)),
    (Op::Maximum, Op::Maximum, O::V_MAXIMUM3_F16, O::V_MAXIMUM3_F32, Some(O::V_PK_MAXIMUM3_F16)),
    (Op::Minimum, Op::Maximum, O::V_MAXIMUMMINIMUM_F16, O::V_MAXIMUMMINIMUM_F32, None),
    (Op::Maximum, Op::Minimum, O::V_MINIMUMMAXIMUM_F16, O::V_MINIMUMMAXIMUM_F32, None),
];

/// How far back the instruction that takes an output modifier is looked for.
const REACH: usize = 32;

impl Selector<'_> {
    /// A constant number, or a vector of one repeated.
    fn number(&self, value: Value) -> Option<f64> {
        let (ty, bits) = (self.ir.ty(value), self.ir.constant(value)?);
        Some(match precision(ty)? {
            _ if ty.is_vector() && (ty != Type::V2F16 || bits >> 16 != bits & 0xffff) => return None,
            0 => half::f16::from_bits(bits as u16).into(),
            1 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        })
    }

    /// A floating-point operation together with one of its operands, if there is an instruction for the two.
    pub fn fuse_float(&mut self, value: Value) -> Option<Src> {
        let result = match self.def(value).op {
            Op::FMul => self.scaled(value),
            Op::FAdd | Op::FSub | Op::Fma => None,
            _ => self.bounded(value).or_else(|| self.triple(value)),
        }?;
        self.fused.insert(value);
        Some(result)
    }

    /// A value held between two constants.
    fn bounded(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let [x, low, high] = match inst.op {
            Op::MinNum => self.inner(inst.args[0], Op::MaxNum).map(|[x, low]| [x, low, inst.args[1]])?,
            Op::Intrinsic(Intrinsic::FMed3) => inst.args[..].try_into().ok()?,
            _ => return None,
        };
        let bounds = self.number(low).zip(self.number(high)).filter(|(low, high)| low <= high)?;
        // Like the maximum, the clamp turns a NaN into 0.
        if bounds.0.to_bits() == 0 && bounds.1 == 1.0 && self.ir.attributes.get("amdgpu-dx10-clamp") != Some("false") {
            let clamp =
                |inst: &mut Inst, info: &isa::OpInfo| info.takes_clamp().then(|| inst.mods.flags |= Flags::CLAMP);
            return self.modify_output(x, clamp).or_else(|| {
                let opcodes = [O::V_MAX_F16, O::V_MAX_F32, O::V_MAX_F64];
                let (opcode, x) = if inst.ty.is_vector() {
                    (O::V_PK_MAX_F16, self.packed_input(x))
                } else {
                    (opcodes[precision(inst.ty)?], self.input(x))
                };
                Some(self.vector(opcode, &[x, x], Modifiers { flags: Flags::CLAMP, ..Modifiers::default() })[0])
            });
        }
        // The median of -0 and an upper bound of +0 is +0, and their minimum is -0.
        if inst.op == Op::MinNum && bounds.1.to_bits() == 0 {
            return None;
        }
        let opcode =
            *[O::V_MED3_F16, O::V_MED3_F32].get(precision(inst.ty)?).filter(|&&opcode| self.target.supports(opcode))?;
        let srcs = [x, low, high].map(|value| self.input(value));
        (!inst.ty.is_vector() && self.fits(opcode, &srcs.map(|input| input.src)))
            .then(|| self.vector(opcode, &srcs, Modifiers::default())[0])
    }

    fn triple(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let opcode = |&(_, _, half, single, packed): &(Op, Op, Opcode, Opcode, Option<Opcode>)| {
            let opcode = [(Type::F16, Some(half)), (Type::F32, Some(single)), (Type::V2F16, packed)]
                .into_iter()
                .find(|row| row.0 == inst.ty)?
                .1;
            opcode.filter(|&opcode| self.target.supports(opcode))
        };
        let mut rows = TRIPLES.iter().filter(|row| row.0 == inst.op).filter_map(|row| Some((row.1, opcode(row)?)));
        let pair = |(inner, opcode)| {
            (0..2).find_map(|at| self.inner(inst.args[at], inner).map(|[a, b]| (opcode, [a, b, inst.args[1 - at]])))
        };
        // gfx950 has the three-operand instructions alone.
        let alone = |(_, opcode)| (opcode, [inst.args[0], inst.args[1], inst.args[1]]);
        let lacks_pair = matches!(inst.op, Op::Minimum | Op::Maximum) && !self.target.supports(O::V_MINIMUM_F32);
        let (opcode, args) = rows.clone().find_map(pair).or_else(|| rows.next().filter(|_| lacks_pair).map(alone))?;
        let srcs = args.map(|arg| if inst.ty.is_vector() { self.packed_input(arg) } else { self.input(arg) });
        Some(self.vector(opcode, &srcs, Modifiers::default())[0])
    }

    /// A doubling or halving as the output modifier, which flushes denormals, drops the sign of zero and is ignored
    /// in IEEE mode.
    fn scaled(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let ignores_zero_sign =
            inst.flags.contains(ir::Flags::NSZ) || self.ir.attributes.is_true("no-signed-zeros-fp-math");
        let factor = self.number(inst.args[1]).filter(|_| ignores_zero_sign && !inst.ty.is_vector())?;
        let omod = [2.0, 4.0, 0.5].iter().position(|&known| known == factor)? as u8 + 1;
        if self.ir.ieee_mode() || self.ir.attributes.denormals(inst.ty).outputs {
            return None;
        }
        self.modify_output(inst.args[0], |inst, info| {
            (info.takes_omod() && inst.mods.omod == 0 && !inst.mods.flags.contains(Flags::CLAMP))
                .then(|| inst.mods.omod = omod)
        })
    }

    /// Changes the instruction that computes a value for one reader alone.
    fn modify_output(
        &mut self,
        value: Value,
        modify: impl FnOnce(&mut Inst, &isa::OpInfo) -> Option<()>,
    ) -> Option<Src> {
        use Op::*;
        let is_arithmetic = matches!(
            self.def(value).op,
            FAdd | FSub
                | FMul
                | Fma
                | FMad
                | MinNum
                | MaxNum
                | Canonicalize
                | Floor
                | Ceil
                | FTrunc
                | RoundEven
                | Ldexp
                | FpExt
                | FpTrunc
                | SiToFp
                | UiToFp
                | Intrinsic(ir::Intrinsic::FMed3)
        );
        let (target, Src::Reg(reg)) = (self.target, self.get(value)) else { return None };
        let is_alone = is_arithmetic && self.is_foldable(value);
        let inst = self.insts.iter_mut().rev().take(REACH).find(|inst| is_alone && inst.defs().next() == Some(reg))?;
        let (opcode, info) = inst.opcode().and_then(|opcode| Some((opcode, target.info(opcode)?)))?;
        let is_literal = |(operand, info): (&crate::mir::Operand, &isa::OperandInfo)| {
            operand.imm().is_some_and(|bits| !isa::is_inline_constant(bits, info.ty, target))
        };
        if !target.supports_form(opcode, Form::E64)
            || !target.has(isa::Feature::Vop3Literal) && inst.operands.iter().zip(info.operands()).any(is_literal)
        {
            return None;
        }
        modify(inst, info)?;
        inst.form = if target.has_e32(opcode) { Form::E64 } else { inst.form };
        Some(Src::Reg(reg))
    }

    /// A choice between the two numbers just compared. The instructions of gfx6 and gfx7 for it give their second
    /// operand unless the first is strictly less, or for the maximum not less.
    pub fn legacy_extreme(&mut self, value: Value) -> Option<Src> {
        use FloatPredicate::*;
        let (inst, test) = (self.def(value), self.def(self.def(value).args[0]));
        let Op::FCmp(mut predicate) = test.op else { return None };
        let (mut a, mut b) = (inst.args[1], inst.args[2]);
        if inst.ty != Type::F32 || !self.target.supports(O::V_MIN_LEGACY_F32) || !self.is_foldable(inst.args[0]) {
            return None;
        }
        if test.args[..] == [b, a] {
            predicate = predicate.swapped();
        } else if test.args[..] != [a, b] {
            return None;
        }
        if matches!(predicate, Ult | Ule | Ugt | Uge) {
            (predicate, a, b) = (predicate.inverse().swapped(), b, a);
        }
        // The other two differ only in which of two zeros they give.
        let opcode = match (predicate, inst.flags.contains(ir::Flags::NSZ)) {
            (Olt, _) | (Ole, true) => O::V_MIN_LEGACY_F32,
            (Oge, _) | (Ogt, true) => O::V_MAX_LEGACY_F32,
            _ => return None,
        };
        let srcs = [a, b].map(|value| self.input(value));
        Some(self.vector(opcode, &srcs, Modifiers::default())[0])
    }
}
