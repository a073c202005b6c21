//! Floating-point operations other than conversions and the elementary functions.

use isa::{Feature, Generation, Opcode};

use super::math;
use crate::ir::FloatPredicate::{self, Oge, Ogt, Olt, One, Uno};
use crate::ir::{Flags, IntPredicate, Intrinsic, Op, Type};
use crate::opt::{Context, Expr, Node, Nodes, Stage};

/// An operation whose first operand is a floating-point scalar.
pub fn lower<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, args, .. } = expr;
    let (x, y, ty) = (args[0], args[args.len().min(2) - 1], args[0].ty());
    let is_emulated = ty == Type::BF16 || ty == Type::F16 && !b.cx.since(Generation::Gfx8);
    Some(match op {
        Op::CopySign => copy_sign(x, y),
        Op::FNeg if is_emulated => (x.as_int() ^ 0x8000).cast(ty),
        Op::FAbs if is_emulated => (x.as_int() & 0x7fff).cast(ty),
        Op::IsFpClass if is_emulated && ty == Type::F16 => half_class(x.as_int(), y.constant()?),
        Op::Frexp => b.results(&fraction_and_exponent(x, is_emulated, expr.result_type(1))),
        Op::Exp | Op::Exp2 | Op::Exp10 | Op::Log | Op::Log10 if ty == Type::F16 => return math::lower(expr, x, y),
        Op::Fma if is_emulated && !expr.allows(Flags::AFN) => fma_rounded_to_odd(args).to_float(ty),
        _ if is_emulated => in_single_precision(expr),
        Op::IsFpClass => has_class(x, y.constant()? as u32 & 0x3ff),
        Op::Floor | Op::Ceil | Op::FTrunc | Op::RoundEven if ty == Type::F64 && !b.cx.since(Generation::Gfx7) => {
            round_by_hand(op, x)
        }
        Op::Round => {
            let whole = x.unary(Op::FTrunc);
            whole + copy_sign((x - whole).fabs().fcmp(Oge, 0.5).select(x.like(1.0), 0.0), x)
        }
        Op::Ldexp => x.ldexp(exponent_operand(ty, y)?),
        Op::FMad if !has_mad(b.cx, ty) => {
            b.unsupported(ty, format_args!("'llvm.amdgcn.fmad.ftz' of '{ty}' on this processor"))
        }
        Op::FRem if !expr.allows(Flags::AFN) && ty == Type::F16 => in_single_precision(expr),
        Op::FRem if !expr.allows(Flags::AFN) => math::remainder(x, y),
        Op::FRem => {
            b.flagged(Op::Fma, ty, &[-b.flagged(Op::FDiv, ty, args, expr.flags).unary(Op::FTrunc), y, x], expr.flags)
        }
        _ => return lower_pair(expr).or_else(|| math::lower(expr, x, y)),
    })
}

/// A multiply-add of 16-bit floats as a float whose last bit is set if any were lost, so that rounding it again is like
/// rounding once. A second rounding goes wrong only at a tie, and there doubles hold the error exactly.
fn fma_rounded_to_odd<'a>(args: &[Node<'a>]) -> Node<'a> {
    let [x, y, z] = [0, 1, 2].map(|index| args[index].to_float(Type::F32));
    let nearest = x.fma(y, z);
    let [x, y, z, rounded] = [x, y, z, nearest].map(|float| float.to_float(Type::F64));
    let error = x.fma(y, -rounded) + z;
    let toward_zero = nearest.as_int() + (nearest.as_int() ^ error.as_int().hi()).sign();
    error.fcmp(One, 0.0).select((toward_zero | 1).cast(Type::F32), nearest)
}

/// The rules that hold for a packed pair as for a scalar.
pub fn lower_pair<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, flags } = expr;
    let (x, y) = (args[0], args[args.len().min(2) - 1]);
    let quiet = |value: Node<'a>| value.facts().canonical || value.flags().contains(Flags::NNAN) || value.is_undef();
    let quieted = || [x, y].map(|value| if quiet(value) { value } else { value.unary(Op::Canonicalize) });
    Some(match op {
        Op::Abs => x.binary(Op::SMax, -x),
        Op::FMulAdd if fma_is_fast(b.cx, ty) && !mad_is_exact(b.cx, ty) => b.flagged(Op::Fma, ty, args, flags),
        Op::FMulAdd => b.flagged(Op::FAdd, ty, &[b.flagged(Op::FMul, ty, &[x, y], flags), args[2]], flags),
        Op::FAdd | Op::FSub => return fused(expr),
        Op::MinNum | Op::MaxNum if b.cx.ieee_mode && !expr.allows(Flags::NNAN) => b.shared(op, ty, &quieted(), flags),
        Op::MinimumNum | Op::MaximumNum => {
            b.flagged(if op == Op::MinimumNum { Op::MinNum } else { Op::MaxNum }, ty, args, flags)
        }
        Op::Minimum | Op::Maximum if b.cx.since(Generation::Gfx12) => return None,
        Op::Minimum | Op::Maximum if ty == Type::F32 && b.cx.target.supports(Opcode::V_MINIMUM3_F32) => {
            let op = Op::Intrinsic(if op == Op::Minimum { Intrinsic::Minimum3 } else { Intrinsic::Maximum3 });
            let with_pair = |pair: Node<'a>, third| {
                pair.of(op).filter(|[_, q, r]| q == r && pair.has_one_use()).map(|[p, q, _]| [p, q, third])
            };
            b.emit(op, ty, &with_pair(x, y).or_else(|| with_pair(y, x)).unwrap_or([x, y, y]))
        }
        Op::Minimum | Op::Maximum => {
            // The instructions order the two zeros, and what they give for a NaN is replaced.
            let ordered = b.flagged(if op == Op::Minimum { Op::MinNum } else { Op::MaxNum }, ty, args, Flags::NNAN);
            if expr.allows(Flags::NNAN) { ordered } else { x.fcmp(FloatPredicate::Ord, y).select(ordered, f64::NAN) }
        }
        _ => return None,
    })
}

fn has_mad(cx: &Context<'_>, ty: Type) -> bool {
    match ty {
        Type::F32 => cx.has(Feature::MadMacF32Insts),
        Type::F16 => matches!(cx.target.generation(), Generation::Gfx8 | Generation::Gfx9),
        _ => false,
    }
}

/// Whether `FMad` gives what a multiplication and an addition would.
fn mad_is_exact(cx: &Context<'_>, ty: Type) -> bool {
    has_mad(cx, ty) && cx.denormals(ty).flushed()
}

fn fma_is_fast(cx: &Context<'_>, ty: Type) -> bool {
    ty.element() != Type::F32 || cx.has(Feature::FastFmaF32)
}

/// `x * y + z`, fused or not, whichever is one quick instruction. Denormals may be lost.
pub fn quick_multiply_add<'a>(x: Node<'a>, y: Node<'a>, z: Node<'a>) -> Node<'a> {
    x.b.emit(if has_mad(x.b.cx, x.ty()) { Op::FMad } else { Op::Fma }, x.ty(), &[x, y, z])
}

/// A sum or difference with a product, as one instruction.
pub fn fused<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let (Expr { b, ty, .. }, &[x, y], Stage::Late) = (expr, expr.args, expr.b.stage) else { return None };
    let is_exact = mad_is_exact(b.cx, ty);
    // Negating a pair of floats would take two instructions.
    if ty.is_vector() && ty.bits() > 32 && expr.op == Op::FSub
        || !is_exact && !(fma_is_fast(b.cx, ty) && expr.allows(Flags::CONTRACT))
    {
        return None;
    }
    let is_product = |term: Node<'a>| {
        let term = term.of(Op::FNeg).map_or(term, |[inner]| inner);
        term.op() == Op::FMul
            && term.is_local()
            && (is_exact || (term.flags() | b.cx.fast_math).contains(Flags::CONTRACT))
    };
    let takes_first = is_product(x) && !(is_product(y) && y.facts().uses < x.facts().uses);
    let (product, negates_product, addend) = match expr.op == Op::FSub {
        subtracts if takes_first => (x, false, if subtracts { -y } else { y }),
        subtracts if is_product(y) => (y, subtracts, x),
        _ => return None,
    };
    let (product, negates) =
        product.of(Op::FNeg).map_or((product, negates_product), |[inner]| (inner, !negates_product));
    let factor = if negates { -product.arg(0) } else { product.arg(0) };
    Some(b.flagged(if is_exact { Op::FMad } else { Op::Fma }, ty, &[factor, product.arg(1), addend], expr.flags))
}

/// An operation on a 16-bit type, done on floats and rounded back.
pub fn in_single_precision<'a>(expr: Expr<'a, '_>) -> Node<'a> {
    let widened = |&arg: &Node<'a>| if arg.ty().is_float() { arg.to_float(Type::F32) } else { arg };
    let args: Nodes<'a> = expr.args.iter().map(widened).collect();
    if expr.ty.is_float() { expr.with(Type::F32, &args).to_float(expr.ty) } else { expr.with(expr.ty, &args) }
}

pub fn copy_sign<'a>(magnitude: Node<'a>, sign: Node<'a>) -> Node<'a> {
    let (b, ty) = (magnitude.b, magnitude.ty());
    if let Some(bits) = sign.constant() {
        return if bits >> (ty.bits() - 1) != 0 { -magnitude.fabs() } else { magnitude.fabs() };
    }
    let magnitude = if matches!(magnitude.op(), Op::FAbs | Op::FNeg) { magnitude.arg(0) } else { magnitude };
    let top = |value: Node<'a>| if ty == Type::F64 { value.hi() } else { value.as_int().low(Type::I32) };
    let (mask, magnitude_bits, sign_bits) = (b.i32(u32::MAX >> (33 - ty.bits().min(32))), top(magnitude), top(sign));
    let merged = match magnitude.is_divergent() || sign.is_divergent() {
        true => b.intrinsic(Intrinsic::Bfi, Type::I32, &[mask, magnitude_bits, sign_bits]),
        false => magnitude_bits & mask | sign_bits & !mask,
    };
    if ty == Type::F64 { magnitude.lo().below(merged) } else { merged }.cast(ty)
}

/// Whether `x` is of one of the classes in `mask`, whose bits run from signalling NaN to positive infinity.
pub fn has_class(x: Node<'_>, mask: u32) -> Node<'_> {
    match mask {
        0 | 0x3ff => x.b.bool(mask != 0),
        3 => x.fcmp(Uno, x),
        _ => x.b.intrinsic(Intrinsic::Class, Type::I1, &[x, x.b.i32(mask)]),
    }
}

/// [`has_class`] for the bits of a half. Each run of neighbouring classes is a range of numbers.
fn half_class(bits: Node<'_>, mask: u64) -> Node<'_> {
    /// Where the classes of one sign start, from zero to the quiet NaNs.
    const STARTS: [u32; 6] = [0, 1, 0x400, 0x7c00, 0x7c01, 0x7e00];
    let has = |bit: u32| mask >> bit & 1 != 0;
    let (positive, negative) = ([6, 7, 8, 9, 0, 1].map(has), [5, 4, 3, 2, 0, 1].map(has));
    let end: u32 = if positive == negative { 0x8000 } else { 0x1_0000 };
    let number = bits.low(Type::I32) & (end - 1);
    let starts = STARTS.into_iter().chain(STARTS.map(|start| start + 0x8000));
    let mut runs: Vec<(u32, bool)> =
        starts.zip(positive.into_iter().chain(negative)).filter(|run| run.0 < end).collect();
    runs.dedup_by_key(|run| run.1);
    let within = |(index, &(start, _)): (usize, &(u32, bool))| match runs.get(index + 1) {
        None => number.icmp(IntPredicate::Uge, start),
        Some(&(next, _)) if next == start + 1 => number.icmp(IntPredicate::Eq, start),
        Some(&(next, _)) => (number - start).icmp(IntPredicate::Ult, next - start),
    };
    // Every second run is tested, which are the fewer.
    let inner = runs.iter().enumerate().skip(1).step_by(2).map(within).fold(bits.b.bool(false), |any, test| any | test);
    inner ^ bits.b.bool(runs[0].1)
}

/// The exponent in the type that the instruction takes, if it is not already.
fn exponent_operand(ty: Type, exponent: Node<'_>) -> Option<Node<'_>> {
    let wanted = if ty == Type::F16 { Type::I16 } else { Type::I32 };
    let greatest = (wanted.mask() >> 1) as i64;
    Some(match exponent.ty() {
        given if given == wanted => return None,
        _ if exponent.signed_width() <= wanted.bits() => exponent.sext(wanted),
        _ => exponent.binary(Op::SMax, !greatest).binary(Op::SMin, greatest).low(wanted),
    })
}

fn fraction_and_exponent(x: Node<'_>, is_emulated: bool, exponent_type: Type) -> [Node<'_>; 2] {
    let (b, ty) = (x.b, x.ty());
    let x = if is_emulated { x.to_float(Type::F32) } else { x };
    let mut fraction = x.apply(Intrinsic::FrexpMant);
    let mut exponent = b.intrinsic(Intrinsic::FrexpExp, if x.ty() == Type::F16 { Type::I16 } else { Type::I32 }, &[x]);
    if !b.cx.since(Generation::Gfx7) {
        // gfx6 gets infinities wrong.
        let is_finite = x.fabs().fcmp(Olt, f64::INFINITY);
        (fraction, exponent) = (is_finite.select(fraction, x), is_finite.select(exponent, 0));
    }
    [fraction.to_float(ty), exponent.sext(exponent_type)]
}

/// Rounds a double on gfx6, which has no instructions for it.
fn round_by_hand(op: Op, x: Node<'_>) -> Node<'_> {
    let (b, large) = (x.b, 2.0_f64.powi(52));
    if op == Op::RoundEven {
        let bias = copy_sign(x.like(large), x);
        return x.fabs().fcmp(Oge, large).select(x, copy_sign(x + bias - bias, x));
    }
    if op == Op::FTrunc {
        let exponent = (x.hi() >> 20 & 0x7ff) - 1023;
        let fraction = b.bits(Type::I64, (1 << 52) - 1) >> exponent.umin(52).zext(Type::I64);
        let zero = b.i32(0).below(x.hi() & 0x8000_0000_u32);
        return exponent.icmp(IntPredicate::Slt, 0).select(zero, x.as_int() & !fraction).cast(Type::F64);
    }
    let whole = x.unary(Op::FTrunc);
    let (outward, step) = if op == Op::Floor { (Olt, -1.0) } else { (Ogt, 1.0) };
    whole + (x.fcmp(outward, 0.0) & x.fcmp(One, whole)).select(x.like(step), -0.0)
}
