//! Floating-point arithmetic and conversions, with negations and absolute values folded into their readers.

use isa::{Generation, Modifiers, Opcode as O, Opcode};
use smallvec::SmallVec;

use super::bits::Field;
use super::emit::Input;
use super::{Selector, Src, imm};
use crate::ir::{Intrinsic, Kind, Op, Type, Value};
use crate::mir::{Class, Inst, InstFlags, Operand};

/// The vector instructions for half, float and double, then the packed one for halves and the scalar one for floats.
#[rustfmt::skip]
fn row(op: Op) -> Option<([Opcode; 3], Option<Opcode>, Option<Opcode>)> {
    Some(match op {
        Op::FAdd => ([O::V_ADD_F16, O::V_ADD_F32, O::V_ADD_F64], Some(O::V_PK_ADD_F16), Some(O::S_ADD_F32)),
        Op::FSub => ([O::V_SUB_F16, O::V_SUB_F32, O::V_ADD_F64], Some(O::V_PK_ADD_F16), Some(O::S_SUB_F32)),
        Op::FMul => ([O::V_MUL_F16, O::V_MUL_F32, O::V_MUL_F64], Some(O::V_PK_MUL_F16), Some(O::S_MUL_F32)),
        Op::Fma => ([O::V_FMA_F16, O::V_FMA_F32, O::V_FMA_F64], Some(O::V_PK_FMA_F16), None),
        Op::FMad => ([O::V_MAD_F16, O::V_MAD_F32, O::V_FMA_F64], None, None),
        Op::MinNum => ([O::V_MIN_F16, O::V_MIN_F32, O::V_MIN_F64], Some(O::V_PK_MIN_F16), Some(O::S_MIN_F32)),
        Op::MaxNum | Op::Canonicalize =>
            ([O::V_MAX_F16, O::V_MAX_F32, O::V_MAX_F64], Some(O::V_PK_MAX_F16), Some(O::S_MAX_F32)),
        Op::Minimum => ([O::V_MINIMUM_F16, O::V_MINIMUM_F32, O::V_MINIMUM_F64], Some(O::V_PK_MINIMUM_F16), None),
        Op::Maximum => ([O::V_MAXIMUM_F16, O::V_MAXIMUM_F32, O::V_MAXIMUM_F64], Some(O::V_PK_MAXIMUM_F16), None),
        Op::Floor => ([O::V_FLOOR_F16, O::V_FLOOR_F32, O::V_FLOOR_F64], None, Some(O::S_FLOOR_F32)),
        Op::Ceil => ([O::V_CEIL_F16, O::V_CEIL_F32, O::V_CEIL_F64], None, Some(O::S_CEIL_F32)),
        Op::FTrunc => ([O::V_TRUNC_F16, O::V_TRUNC_F32, O::V_TRUNC_F64], None, Some(O::S_TRUNC_F32)),
        Op::RoundEven => ([O::V_RNDNE_F16, O::V_RNDNE_F32, O::V_RNDNE_F64], None, Some(O::S_RNDNE_F32)),
        Op::Ldexp => ([O::V_LDEXP_F16, O::V_LDEXP_F32, O::V_LDEXP_F64], None, None),
        _ => return None,
    })
}

/// A conversion, the bits of its operand and result, and its vector and scalar instruction.
#[rustfmt::skip]
const CONVERSIONS: &[(Op, u32, u32, Opcode, Option<Opcode>)] = &[
    (Op::FpExt, 16, 32, O::V_CVT_F32_F16, Some(O::S_CVT_F32_F16)),
    (Op::FpExt, 32, 64, O::V_CVT_F64_F32, None),
    (Op::FpTrunc, 32, 16, O::V_CVT_F16_F32, Some(O::S_CVT_F16_F32)),
    (Op::FpTrunc, 64, 32, O::V_CVT_F32_F64, None),
    (Op::FpToSi, 16, 16, O::V_CVT_I16_F16, None),
    (Op::FpToUi, 16, 16, O::V_CVT_U16_F16, None),
    (Op::FpToSi, 32, 32, O::V_CVT_I32_F32, Some(O::S_CVT_I32_F32)),
    (Op::FpToUi, 32, 32, O::V_CVT_U32_F32, Some(O::S_CVT_U32_F32)),
    (Op::FpToSi, 64, 32, O::V_CVT_I32_F64, None),
    (Op::FpToUi, 64, 32, O::V_CVT_U32_F64, None),
    (Op::SiToFp, 16, 16, O::V_CVT_F16_I16, None),
    (Op::UiToFp, 16, 16, O::V_CVT_F16_U16, None),
    (Op::SiToFp, 32, 32, O::V_CVT_F32_I32, Some(O::S_CVT_F32_I32)),
    (Op::UiToFp, 32, 32, O::V_CVT_F32_U32, Some(O::S_CVT_F32_U32)),
    (Op::SiToFp, 32, 64, O::V_CVT_F64_I32, None),
    (Op::UiToFp, 32, 64, O::V_CVT_F64_U32, None),
];

/// A multiply-add, then its forms that accumulate in place, add a literal, and multiply by a literal.
const MULTIPLY_ADDS: [[Opcode; 4]; 2] = [
    [O::V_FMA_F32, O::V_FMAC_F32, O::V_FMAAK_F32, O::V_FMAMK_F32],
    [O::V_MAD_F32, O::V_MAC_F32, O::V_MADAK_F32, O::V_MADMK_F32],
];

/// `hwreg(HW_REG_MODE, 4, 2)`: whether 32-bit results and operands may be denormal.
const DENORMAL_MODE_FIELD: i64 = 0x901;

/// Which of half, float and double a type's elements are.
pub fn precision(ty: Type) -> Option<usize> {
    [Kind::Half, Kind::Float, Kind::Double].iter().position(|&kind| kind == ty.kind)
}

impl Selector<'_> {
    /// An operand under the negations and absolute values that a reader can apply itself.
    pub fn input(&mut self, value: Value) -> Input {
        let (value, neg, abs) = self.peel(value, true);
        Input { neg, abs, ..self.get(value).into() }
    }

    fn peel(&self, mut value: Value, takes_abs: bool) -> (Value, bool, bool) {
        let (mut neg, mut abs) = (false, false);
        while precision(self.ir.ty(value)).is_some() {
            match self.def(value).op {
                Op::FNeg => neg ^= !abs,
                Op::FAbs if takes_abs => abs = true,
                _ => break,
            }
            value = self.def(value).args[0];
        }
        (value, neg, abs)
    }

    /// An operand of a packed instruction, which can pick each half from either half of one register.
    pub fn packed_input(&mut self, value: Value) -> Input {
        let (value, neg, _) = self.peel(value, false);
        let whole = Input { neg, neg_high: neg, high_from_high: true, ..self.get(value).into() };
        let inst = self.def(value);
        match (inst.op, whole.src) {
            (_, Src::Imm(bits, _)) if (bits >> 16) as u16 == bits as u16 => {
                let half = if inst.ty.is_int() { i64::from(bits as i16) } else { i64::from(bits as u16) };
                Input { src: imm(half), high_from_high: false, ..whole }
            }
            (Op::BuildVector, _) => match [0, 1].map(|index| self.field(inst.args[index], 16)) {
                [low, high] if low.dword == high.dword && (low.offset | high.offset) % 16 == 0 => {
                    Input { src: low.dword, from_high: low.offset == 16, high_from_high: high.offset == 16, ..whole }
                }
                _ => whole,
            },
            _ => whole,
        }
    }

    /// Likewise for two floats in a pair of registers.
    fn paired_input(&mut self, value: Value) -> Input {
        let (value, neg, _) = self.peel(value, false);
        let whole = Input { neg, neg_high: neg, high_from_high: true, ..self.get(value).into() };
        match self.halves(whole.src) {
            [Src::Imm(low, _), high] if high == imm(low) && self.is_inline(O::V_ADD_F32, low) => {
                Input { src: Src::Imm(low, 2), high_from_high: false, ..whole }
            }
            [low @ Src::Reg(_), high] if low == high => {
                Input { src: self.join(&[low, Src::Undef(1)]), high_from_high: false, ..whole }
            }
            [Src::Imm(..), Src::Imm(..)] => Input { src: Src::Reg(self.sgpr(whole.src)), ..whole },
            _ => whole,
        }
    }

    /// An operation of [`row`].
    pub fn float(&mut self, value: Value, op: Op) -> Option<Src> {
        let inst = self.def(value);
        let ((vector, packed, scalar), precision) = (row(op)?, precision(inst.ty)?);
        let mut args: SmallVec<Value, 3> = inst.args[..].into();
        if op == Op::Canonicalize {
            args.push(args[0]);
        }
        if inst.ty.is_vector() {
            let (opcode, input): (_, fn(&mut Self, Value) -> Input) = match (precision, inst.ty.lanes(), op) {
                (0, 2, _) => (packed?, Self::packed_input),
                (1, 2, Op::FAdd | Op::FSub) => (O::V_PK_ADD_F32, Self::paired_input),
                (1, 2, Op::FMul) => (O::V_PK_MUL_F32, Self::paired_input),
                (1, 2, Op::Fma) => (O::V_PK_FMA_F32, Self::paired_input),
                _ => return None,
            };
            let mut srcs: SmallVec<Input, 3> = args.iter().map(|&arg| input(self, arg)).collect();
            if op == Op::FSub {
                srcs[1].neg ^= true;
                srcs[1].neg_high ^= true;
            }
            return Some(self.vector(opcode, &srcs, Modifiers::default())[0]);
        }
        if let Some(result) = self.on_scalar_unit(scalar.filter(|_| precision == 1), &args) {
            return Some(result);
        }
        let mut srcs: SmallVec<Input, 3> = args.iter().map(|&arg| self.input(arg)).collect();
        let opcode = match op {
            Op::FSub if precision == 2 => {
                srcs[1].neg ^= true;
                vector[2]
            }
            // Before gfx9, minimum and maximum let denormals through whatever the mode.
            Op::Canonicalize if self.target.generation() < Generation::Gfx9 => {
                srcs[0] = [imm(0x3c00), imm(0x3f80_0000), Src::Imm(0x3ff << 52, 2)][precision].into();
                row(Op::FMul)?.0[precision]
            }
            Op::Fma | Op::FMad if precision == 1 => return Some(self.multiply_add(op, &args, &srcs)),
            Op::FMad if precision == 2 => return None,
            _ => vector[precision],
        };
        if op.is_commutative() && srcs[1].src.constant().is_some() && srcs.len() == 2 && precision < 2 {
            srcs.swap(0, 1);
        }
        Some(self.vector(opcode, &srcs, Modifiers::default())[0])
    }

    fn on_scalar_unit(&mut self, opcode: Option<Opcode>, args: &[Value]) -> Option<Src> {
        let opcode = opcode.filter(|&opcode| self.target.supports(opcode))?;
        let srcs: SmallVec<Src, 3> = args.iter().map(|&arg| self.get(arg)).collect();
        self.all_scalar(&srcs).then(|| self.s(opcode, srcs))
    }

    fn multiply_add(&mut self, op: Op, args: &[Value], srcs: &[Input]) -> Src {
        if let Some(result) = self.mixed_multiply_add(op, args) {
            return result;
        }
        let [general, in_place, add_literal, times_literal] = MULTIPLY_ADDS[usize::from(op == Op::FMad)];
        let [a, b, c] = [0, 1, 2].map(|index| srcs[index].src);
        let (a, b) = if self.is_scalar(b) { (b, a) } else { (a, b) };
        let is_short = !srcs.iter().any(Input::has_modifiers) && !self.is_scalar(b);
        let is_literal = |src: Src| src.constant().is_some_and(|bits| !self.is_inline(general, bits));
        if is_short && self.target.supports(in_place) && !self.is_scalar(c) && self.uses[args[2]].count == 1 {
            let accumulator = self.vgpr(c);
            let result = self.v(in_place, [a, b]);
            self.last().operands.push(Operand::tied(accumulator));
            return result;
        }
        let operands = match (a, c) {
            _ if !is_short => None,
            (_, Src::Imm(bits, _)) if is_literal(c) && !self.is_scalar(a) && self.target.supports(add_literal) => {
                Some((add_literal, [self.vgpr(a).into(), self.vgpr(b).into(), Operand::Imm(bits)]))
            }
            (Src::Imm(bits, _), _) if is_literal(a) && !self.is_scalar(c) && self.target.supports(times_literal) => {
                Some((times_literal, [self.vgpr(b).into(), Operand::Imm(bits), self.vgpr(c).into()]))
            }
            _ => None,
        };
        match operands {
            Some((opcode, operands)) => Src::Reg(self.define(Class::vector(1), opcode, &operands)),
            None => self.vector(general, srcs, Modifiers::default())[0],
        }
    }

    /// A 32-bit multiply-add that widens its 16-bit operands itself.
    fn mixed_multiply_add(&mut self, op: Op, args: &[Value]) -> Option<Src> {
        let opcode = if op == Op::Fma { O::V_FMA_MIX_F32 } else { O::V_MAD_MIX_F32 };
        let is_widened =
            |this: &Self, value| this.def(value).op == Op::FpExt && this.ir.ty(this.def(value).args[0]) == Type::F16;
        if !args.iter().any(|&arg| is_widened(self, self.peel(arg, true).0)) || !self.target.supports(opcode) {
            return None;
        }
        let input = |index: usize| {
            let (value, neg, abs) = self.peel(args[index], true);
            let plain = Input { neg, abs, ..self.get(value).into() };
            let half = is_widened(self, value).then(|| self.field(self.def(value).args[0], 16));
            match half {
                Some(Field { dword: src @ Src::Reg(_), offset: offset @ (0 | 16), .. }) => {
                    Input { src, from_high: offset == 16, high_from_high: true, ..plain }
                }
                // An inline constant would be read as a half.
                _ if plain.src.constant().is_some_and(|bits| bits != 0) => {
                    Input { src: Src::Reg(self.sgpr(plain.src)), ..plain }
                }
                _ => plain,
            }
        };
        let srcs = [0, 1, 2].map(input);
        Some(self.vector(opcode, &srcs, Modifiers::default())[0])
    }

    /// `FNeg` and `FAbs` on their own, which change only sign bits.
    pub fn sign(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let (inner, neg, abs) = match self.peel(value, true) {
            (same, ..) if same == value => (inst.args[0], inst.op == Op::FNeg, inst.op == Op::FAbs),
            peeled => peeled,
        };
        let signs: u32 = match (inst.ty.element_bits(), inst.ty.lanes()) {
            (16, 1) => 0x8000,
            (16, 2) => 0x8000_8000,
            (_, 1) => 0x8000_0000,
            _ => return None,
        };
        let src = self.get(inner);
        Some(self.with_sign(src, signs, neg, abs))
    }

    pub fn convert(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let (arg, from) = (inst.args[0], self.ir.ty(inst.args[0]));
        if [from, inst.ty].iter().any(|ty| ty.is_vector() || ty.kind == Kind::BFloat) {
            return None;
        }
        let &(.., vector, scalar) =
            CONVERSIONS.iter().find(|row| (row.0, row.1, row.2) == (inst.op, from.bits(), inst.ty.bits()))?;
        if let Some(result) = self.on_scalar_unit(scalar, &[arg]).or_else(|| self.byte_to_float(value)) {
            return Some(result);
        }
        if inst.ty == Type::F16 && self.target.generation() < Generation::Gfx9 {
            self.mark_extended(value, Op::ZExt);
        }
        let src = self.input(arg);
        Some(self.vector(vector, &[src], Modifiers::default())[0])
    }

    fn byte_to_float(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let widening =
            (inst.ty == Type::F32 && matches!(inst.op, Op::UiToFp | Op::SiToFp)).then(|| self.def(inst.args[0]))?;
        let byte = match widening.op {
            Op::ZExt if self.ir.ty(widening.args[0]) == Type::I8 => widening.args[0],
            Op::And if self.ir.constant(widening.args[1]) == Some(0xff) => widening.args[0],
            Op::LShr if self.ir.constant(widening.args[1]) == Some(24) => inst.args[0],
            _ => return None,
        };
        let field = Some(self.field(byte, 8)).filter(|field| field.offset % 8 == 0)?;
        let opcodes = [O::V_CVT_F32_UBYTE0, O::V_CVT_F32_UBYTE1, O::V_CVT_F32_UBYTE2, O::V_CVT_F32_UBYTE3];
        Some(self.v(opcodes[field.offset as usize / 8], [field.dword]))
    }

    /// The steps of a division, and the test of a number's class.
    pub fn float_intrinsic(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let args = &self.def(value).args;
        let precision = precision(self.ir.ty(args[0]))?;
        let srcs: SmallVec<Input, 4> = args.iter().map(|&arg| self.input(arg)).collect();
        let mods = Modifiers::default();
        Some(match intrinsic {
            Intrinsic::Class => {
                self.vector([O::V_CMP_CLASS_F16, O::V_CMP_CLASS_F32, O::V_CMP_CLASS_F64][precision], &srcs, mods)[0]
            }
            Intrinsic::DivScale => {
                // The hardware tells which operand to scale by its register, and has no absolute value here.
                let mut operand = |index: usize| {
                    let input = if srcs[index].abs { self.get(args[index]).into() } else { srcs[index] };
                    if input.src == Src::Undef(input.src.size()) {
                        Input { src: Src::Reg(self.vgpr(input.src)), ..input }
                    } else {
                        input
                    }
                };
                let (numerator, denominator) = (operand(0), operand(1));
                let scaled = if self.ir.constant(args[2])? != 0 { numerator } else { denominator };
                let opcode = *[O::V_DIV_SCALE_F32, O::V_DIV_SCALE_F64].get(precision.checked_sub(1)?)?;
                let results = self.vector(opcode, &[scaled, denominator, numerator], mods);
                self.fields(&results)
            }
            _ => {
                let opcode = *[O::V_DIV_FMAS_F32, O::V_DIV_FMAS_F64].get(precision.checked_sub(1)?)?;
                self.copy_to(self.target.vcc(), srcs[3].src);
                self.vector(opcode, &srcs[..3], mods)[0]
            }
        })
    }

    /// Switches 32-bit denormals on or back off, in a function that flushes them.
    pub fn keep_denormals(&mut self, keep: bool) {
        if std::mem::replace(&mut self.keeps_denormals, keep) == keep {
            return;
        }
        let bits = |ty| {
            let mode = self.ir.attributes.denormals(ty);
            i64::from(mode.inputs) | i64::from(mode.outputs) << 1
        };
        let single = if keep { 3 } else { bits(Type::F32) };
        let inst = if self.target.supports(O::S_DENORM_MODE) {
            Inst::new(O::S_DENORM_MODE, &[Operand::Imm(bits(Type::F64) << 2 | single)])
        } else {
            Inst::new(O::S_SETREG_IMM32_B32, &[Operand::Imm(DENORMAL_MODE_FIELD), Operand::Imm(single)])
        };
        self.push(Inst { flags: InstFlags::SIDE_EFFECTS, ..inst });
    }
}
