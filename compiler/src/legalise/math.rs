//! Division, square root and the elementary functions, from the hardware's approximations.
//!
//! Division and square root are correctly rounded unless flags or `!fpmath` allow less. The 32-bit approximations
//! treat denormal operands and results as zero, so where the function keeps denormals they are scaled out of the way.

use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_10, LOG2_E, LOG10_2};

use isa::{Feature, Generation};
use smallvec::SmallVec;

use super::float::{copy_sign, has_class, quick_multiply_add};
use crate::ir::FloatPredicate::{Ogt, Ole, Olt};
use crate::ir::{Flags, IntPredicate, Intrinsic, Op, Type};
use crate::opt::{Expr, Node, Stage};

/// The classes whose square root is the operand: the zeros and positive infinity.
const OWN_ROOT: u32 = 0x260;

pub fn lower<'a>(expr: Expr<'a, '_>, x: Node<'a>, y: Node<'a>) -> Option<Node<'a>> {
    let Expr { b, op, ty, .. } = expr;
    let single = |value: Node<'a>| value.to_float(Type::F32);
    let is_emulated = ty == Type::F16 && !b.cx.since(Generation::Gfx8);
    Some(match op {
        Op::FDiv => divide(expr, x, y),
        Op::Sqrt if ty == Type::F16 => x.apply(Intrinsic::Sqrt),
        // A division may yet take the root into its reciprocal.
        Op::Sqrt if ty == Type::F32 && b.stage != Stage::Late && !expr.allows(Flags::AFN) => return None,
        Op::Sqrt if ty == Type::F32 => single_root(expr, x),
        Op::Sqrt => double_root(x),
        Op::Powi => power(x, y),
        _ if !op.is_abstract() => return None,
        _ if ty == Type::F64 => b.unsupported(ty, format_args!("'llvm.{op}' of type 'double'")),
        Op::Sin | Op::Cos => {
            let turns = x * (FRAC_1_PI / 2.0);
            let turns = if b.cx.since(Generation::Gfx9) { turns } else { turns.apply(Intrinsic::Fract) };
            turns.apply(if op == Op::Sin { Intrinsic::Sin } else { Intrinsic::Cos })
        }
        Op::Exp2 if is_emulated => single(x).apply(Intrinsic::Exp2).to_float(ty),
        Op::Log | Op::Log10 if is_emulated => b.flagged(op, Type::F32, &[single(x)], Flags::AFN).to_float(ty),
        Op::Exp2 => exp2(x),
        Op::Log2 => log2(x).map(|(log, excess)| log - excess(32.0)).unwrap_or_else(|| x.apply(Intrinsic::Log)),
        Op::Exp | Op::Exp10 if ty == Type::F16 => {
            (single(x) * if op == Op::Exp { LOG2_E } else { LOG2_10 }).apply(Intrinsic::Exp2).to_float(ty)
        }
        Op::Exp => exp(expr, x, LOG2_E),
        Op::Exp10 => exp(expr, x, LOG2_10),
        Op::Log => log(expr, x, LN_2),
        Op::Log10 => log(expr, x, LOG10_2),
        Op::Pow => {
            let (exponent, log) = (single(y), single(x).unary(Op::Log2));
            b.intrinsic(Intrinsic::FMulLegacy, Type::F32, &[exponent, log]).unary(Op::Exp2).to_float(ty)
        }
        _ => return None,
    })
}

/// Whether `x` may be a denormal that counts, but that an approximation would take for zero.
fn may_be_denormal(x: Node<'_>) -> bool {
    let x = [Op::FNeg, Op::FAbs].into_iter().fold(x, |x, op| x.of(op).map_or(x, |[inner]| inner));
    let is_normal = matches!(x.op(), Op::FpExt | Op::UiToFp | Op::SiToFp | Op::Intrinsic(Intrinsic::FrexpMant));
    x.ty() == Type::F32 && x.b.cx.denormals(Type::F32).inputs && !is_normal
}

fn divide<'a>(expr: Expr<'a, '_>, x: Node<'a>, y: Node<'a>) -> Node<'a> {
    let Expr { b, ty, flags, .. } = expr;
    let times = |factor| b.flagged(Op::FMul, ty, &[x, factor], flags & Flags::FAST);
    let (is_reciprocal, flushes) = (x.float_constant().is_some_and(|x| x.abs() == 1.0), b.cx.denormals(ty).flushed());
    let signed = |value: Node<'a>| if x.float_constant() == Some(-1.0) { -value } else { value };
    if let Some(divisor) = y.float_constant() {
        let inverse = ty.float_value(ty.float_bits(divisor.recip()));
        let is_exact = divisor.to_bits() << 12 == 0;
        if inverse.is_finite() && inverse.abs() >= ty.smallest_normal() && (is_exact || expr.allows(Flags::ARCP)) {
            return times(y.like(inverse));
        }
    }
    let approximate = expr.allows(Flags::AFN);
    let inverse = |y: Node<'a>| match y.of(Op::Intrinsic(Intrinsic::Sqrt)) {
        Some([radicand]) if expr.allows(Flags::CONTRACT) && y.has_one_use() => radicand.apply(Intrinsic::Rsq),
        _ if expr.allows(Flags::AFN | Flags::ARCP) && y.op() == Op::Sqrt => y.arg(0).apply(Intrinsic::Rsq),
        _ => y.apply(Intrinsic::Rcp),
    };
    match ty {
        Type::F64 if approximate => {
            let refine = |r: Node<'a>| (-y).fma(r, 1.0).fma(r, r);
            let r = refine(refine(y.apply(Intrinsic::Rcp)));
            (-y).fma(x * r, x).fma(r, x * r)
        }
        Type::F64 => exact_quotient(x, y),
        _ if is_reciprocal && (approximate || ty == Type::F16 || flushes && flags.contains(Flags::ULP_1)) => {
            if matches!(y.op(), Op::Sqrt | Op::Intrinsic(Intrinsic::Sqrt)) {
                signed(inverse(y))
            } else {
                inverse(signed(y))
            }
        }
        _ if approximate
            || expr.allows(Flags::ARCP) && (ty == Type::F16 || flushes && flags.contains(Flags::ULP_1)) =>
        {
            times(inverse(y))
        }
        Type::F16 => half_quotient(x, y),
        _ if flags.contains(Flags::ULP_1) && (is_reciprocal || expr.allows(Flags::ARCP)) => {
            let [fraction, exponent] = b.emit_pair(Op::Frexp, [ty, Type::I32], &[y]);
            times(fraction.apply(Intrinsic::Rcp).ldexp(-exponent))
        }
        _ if flags.contains(Flags::ULP_2_5) && flushes => scaled_quotient(x, y),
        _ if flags.contains(Flags::ULP_2) => {
            let [[n, up], [d, down]] = [x, y].map(|operand| b.emit_pair(Op::Frexp, [ty, Type::I32], &[operand]));
            (n * d.apply(Intrinsic::Rcp)).ldexp(up - down)
        }
        _ => exact_quotient(x, y),
    }
}

/// A quotient within 2.5 ulp. A large divisor is scaled so that its reciprocal is not denormal.
pub fn scaled_quotient<'a>(x: Node<'a>, y: Node<'a>) -> Node<'a> {
    let scale = y.fabs().fcmp(Ogt, 2.0_f64.powi(96)).select(y.like(2.0_f64.powi(-32)), 1.0);
    scale * (x * (y * scale).apply(Intrinsic::Rcp))
}

fn half_quotient<'a>(x: Node<'a>, y: Node<'a>) -> Node<'a> {
    let [n, d] = [x, y].map(|operand| operand.to_float(Type::F32));
    let inverse = d.apply(Intrinsic::Rcp);
    let error = |quotient| quick_multiply_add(-d, quotient, n);
    let quotient = quick_multiply_add(error(n * inverse), inverse, n * inverse);
    // Only the sign and size of the last correction matter for the rounding to 16 bits.
    let nudge = ((error(quotient) * inverse).as_int() & 0xff80_0000_u32).cast(Type::F32);
    x.b.intrinsic(Intrinsic::DivFixup, Type::F16, &[(nudge + quotient).to_float(Type::F16), y, x])
}

/// The sequence that the `div_scale`, `div_fmas` and `div_fixup` instructions are made for.
fn exact_quotient<'a>(x: Node<'a>, y: Node<'a>) -> Node<'a> {
    let (b, ty) = (x.b, x.ty());
    let scale = |numerator| b.emit_pair(Op::Intrinsic(Intrinsic::DivScale), [ty, Type::I1], &[x, y, b.bool(numerator)]);
    let ([d, _], [n, mut is_scaled]) = (scale(false), scale(true));
    let switches_mode = ty == Type::F32 && !(b.cx.denormals(ty).inputs && b.cx.denormals(ty).outputs);
    let fma =
        |p, q, r| b.emit(if switches_mode { Op::Intrinsic(Intrinsic::FmaDenormal) } else { Op::Fma }, ty, &[p, q, r]);
    let (minus_d, one, minus_zero, estimate) = (-d, d.like(1.0), d.like(-0.0), d.apply(Intrinsic::Rcp));
    let refine = |r| fma(fma(minus_d, r, one), r, r);
    let inverse = if ty == Type::F64 { refine(refine(estimate)) } else { refine(estimate) };
    let mut quotient = if switches_mode { fma(n, inverse, minus_zero) } else { n * inverse };
    if ty == Type::F32 {
        quotient = fma(fma(minus_d, quotient, n), inverse, quotient);
    }
    let error = fma(minus_d, quotient, n);
    if ty == Type::F64 && !b.cx.since(Generation::Gfx7) {
        // gfx6's condition is unusable, but it holds when just one operand was scaled.
        is_scaled = x.hi().icmp(IntPredicate::Eq, n.hi()) ^ y.hi().icmp(IntPredicate::Eq, d.hi());
    }
    let result = b.intrinsic(Intrinsic::DivFmas, ty, &[error, inverse, quotient, is_scaled]);
    b.intrinsic(Intrinsic::DivFixup, ty, &[result, y, x])
}

/// The exact remainder of floats or doubles, by long division with as many bits a round as a reciprocal gives.
pub fn remainder<'a>(x: Node<'a>, y: Node<'a>) -> Node<'a> {
    let (b, ty) = (x.b, x.ty());
    let [[first, up], [divisor, down]] =
        [x, y].map(|operand| b.emit_pair(Op::Frexp, [ty, Type::I32], &[operand.fabs()]));
    let estimate = divisor.apply(Intrinsic::Rcp);
    let (inverse, bits) =
        if ty == Type::F64 { ((-divisor).fma(estimate, 1.0).fma(estimate, estimate), 40) } else { (estimate, 20) };
    // Each quotient is less than 1 off, so the rest stays smaller than the divisor, and is exact.
    let rest = b.repeat(["frem.loop", "frem.end"], &[first, (up - down).binary(Op::SMax, 0)], |state| {
        let step = state[1].umin(bits);
        let (scaled, left) = (state[0].ldexp(step), state[1] - step);
        let quotient = (scaled * inverse).unary(Op::RoundEven);
        (SmallVec::from([(-quotient).fma(divisor, scaled), left]), left.icmp(IntPredicate::Eq, 0))
    })[0];
    let magnitude = rest.fcmp(Olt, 0.0).select(rest + divisor, rest).ldexp(down);
    x.fabs().fcmp(Olt, y.fabs()).select(x, copy_sign(magnitude, x))
}

fn single_root<'a>(expr: Expr<'a, '_>, x: Node<'a>) -> Node<'a> {
    let (b, flags) = (expr.b, expr.flags);
    if expr.allows(Flags::AFN) || flags.contains(Flags::ULP_1) && !may_be_denormal(x) {
        return x.apply(Intrinsic::Sqrt);
    }
    if flags.contains(Flags::ULP_1) {
        let is_small = x.fcmp(Olt, Type::F32.smallest_normal());
        return x
            .ldexp(is_small.select(b.i32(32), 0))
            .apply(Intrinsic::Sqrt)
            .ldexp(is_small.select(b.int(Type::I32, -16), 0));
    }
    let is_small = x.fcmp(Olt, 2.0_f64.powi(-96));
    let scaled = is_small.select(x * 2.0_f64.powi(32), x);
    let root = if may_be_denormal(x) {
        // The instruction is within 1 ulp, so the answer is it or a neighbour.
        let near = scaled.apply(Intrinsic::Sqrt);
        let [below, above] = [-1, 1].map(|step| (near.as_int() + step).cast(Type::F32));
        let residual = |neighbour: Node<'a>| (-neighbour).fma(near, scaled);
        residual(above).fcmp(Ogt, 0.0).select(above, residual(below).fcmp(Ole, 0.0).select(below, near))
    } else {
        refined_root(scaled, 1)
    };
    has_class(scaled, OWN_ROOT).select(scaled, is_small.select(root * 2.0_f64.powi(-16), root))
}

/// Goldschmidt's iteration from the reciprocal root, then `steps` of Newton's.
fn refined_root(x: Node<'_>, steps: u32) -> Node<'_> {
    let estimate = x.apply(Intrinsic::Rsq);
    let (root, half_inverse) = (x * estimate, estimate * 0.5);
    let error = (-half_inverse).fma(root, 0.5);
    let (root, half_inverse) = (root.fma(error, root), half_inverse.fma(error, half_inverse));
    (0..steps).fold(root, |root, _| (-root).fma(root, x).fma(half_inverse, root))
}

fn double_root(x: Node<'_>) -> Node<'_> {
    let (b, is_small) = (x.b, x.fcmp(Olt, 2.0_f64.powi(-767)));
    let scaled = x.ldexp(is_small.select(b.i32(256), 0));
    let root = refined_root(scaled, 2).ldexp(is_small.select(b.int(Type::I32, -128), 0));
    has_class(scaled, OWN_ROOT).select(scaled, root)
}

fn power<'a>(x: Node<'a>, exponent: Node<'a>) -> Node<'a> {
    let Some(count) = exponent.signed_constant() else {
        let magnitude = x.fabs().binary(Op::Pow, exponent.convert(Op::SiToFp, x.ty()));
        return exponent.low(Type::I1).select(copy_sign(magnitude, x), magnitude);
    };
    let (mut result, mut square, mut left) = (x.like(1.0), x, count.unsigned_abs());
    while left > 0 {
        (result, square, left) = (if left % 2 == 1 { result * square } else { result }, square * square, left / 2);
    }
    if count < 0 { x.like(1.0).binary(Op::FDiv, result) } else { result }
}

fn exp2(x: Node<'_>) -> Node<'_> {
    let mode = x.b.cx.denormals(Type::F32);
    if x.ty() == Type::F16 || !mode.outputs || !mode.inputs {
        return x.apply(Intrinsic::Exp2);
    }
    let is_small = x.fcmp(Olt, -126.0);
    (x + is_small.select(x.like(64.0), 0.0)).apply(Intrinsic::Exp2).ldexp(is_small.select(x.b.int(Type::I32, -64), 0))
}

/// If `x` may be denormal: the logarithm of `x` or of 2^32 times it, and a maker of the correction for the latter.
fn log2<'a>(x: Node<'a>) -> Option<(Node<'a>, impl Fn(f64) -> Node<'a>)> {
    let is_small = may_be_denormal(x).then(|| x.fcmp(Olt, Type::F32.smallest_normal()))?;
    let log = x.ldexp(is_small.select(x.b.i32(32), 0)).apply(Intrinsic::Log);
    Some((log, move |excess| is_small.select(x.like(excess), 0.0)))
}

/// `x * constant` as a float and what that float lacks.
fn precise_product(x: Node<'_>, constant: f64) -> (Node<'_>, Node<'_>) {
    let leading = |bits: u32| f64::from_bits(constant.to_bits() >> (53 - bits) << (53 - bits));
    if x.b.cx.has(Feature::FastFmaF32) {
        let product = x * leading(24);
        return (product, x.fma(constant - leading(24), x.fma(leading(24), -product)));
    }
    // Without a quick fused product, both factors are split so that the main product is exact.
    let (head, high, low) = ((x.as_int() & 0xffff_f000_u32).cast(Type::F32), leading(12), constant - leading(12));
    let tail = x - head;
    (head * high, head * low + (tail * high + tail * low))
}

/// The power of the base whose binary logarithm is `scale`.
fn exp<'a>(expr: Expr<'a, '_>, x: Node<'a>, scale: f64) -> Node<'a> {
    if expr.allows(Flags::AFN) {
        return exp2(x * scale);
    }
    let (high, low) = precise_product(x, scale);
    let whole = high.unary(Op::RoundEven);
    let result = (high - whole + low).apply(Intrinsic::Exp2).ldexp(whole.convert(Op::FpToSi, Type::I32));
    let result = x.fcmp(Olt, -149.0 / scale).select(x.like(0.0), result);
    if expr.allows(Flags::NINF) { result } else { x.fcmp(Ogt, 128.0 / scale).select(x.like(f64::INFINITY), result) }
}

/// The logarithm that is `scale` times the binary one.
fn log<'a>(expr: Expr<'a, '_>, x: Node<'a>, scale: f64) -> Node<'a> {
    let scaled = log2(x);
    let binary = scaled.as_ref().map_or_else(|| x.apply(Intrinsic::Log), |&(log, _)| log);
    let result = if expr.ty == Type::F16 || expr.allows(Flags::AFN) {
        binary * scale
    } else {
        let (high, low) = precise_product(binary, scale);
        let is_finite = || binary.fabs().fcmp(Olt, f64::INFINITY);
        if expr.allows(Flags::NNAN | Flags::NINF) { high + low } else { is_finite().select(high + low, binary) }
    };
    scaled.map_or(result, |(_, excess)| result - excess(32.0 * scale))
}
