//! Integer division, for which there is no instruction.
//!
//! A constant divisor becomes a multiplication (Granlund and Montgomery, "Division by Invariant Integers using
//! Multiplication"). Otherwise a floating-point reciprocal is refined by Newton's method in integers (Rodeheffer,
//! "Software Integer Division"). A quotient and a remainder of the same operands share their instructions.

use smallvec::SmallVec;

use super::wide::MAX_BITS;
use crate::ir::IntPredicate::*;
use crate::ir::{Flags, FloatPredicate, Intrinsic, Op, Type};
use crate::opt::{Expr, Node};

/// Below this many bits, a product with a reciprocal that is 1 ulp off never reaches the next integer.
const FLOAT_BITS: u32 = 22;

/// A division or remainder whose width is a power of two, from 32.
pub fn lower<'a>(expr: Expr<'a, '_>, x: Node<'a>, y: Node<'a>) -> Node<'a> {
    let (ty, wants_quotient) = (expr.ty, matches!(expr.op, Op::UDiv | Op::SDiv));
    let unsigned_width = x.unsigned_width().max(y.unsigned_width());
    let signed = matches!(expr.op, Op::SDiv | Op::SRem) && unsigned_width == ty.bits();
    let unsigned_op = if wants_quotient { Op::UDiv } else { Op::URem };
    let from_quotient = |quotient: Node<'a>| if wants_quotient { quotient } else { x - quotient * y };
    let power = y.of(Op::Shl).filter(|[one, _]| one.constant() == Some(1)).map(|[_, power]| power);
    let power = power.or_else(|| y.constant().filter(|y| y.is_power_of_two()).map(|y| x.like(y.trailing_zeros())));
    match (signed, y.constant(), power) {
        _ if y.is_undef() || y.constant() == Some(0) => expr.b.undef(ty),
        (false, _, Some(power)) if wants_quotient => x >> power,
        (false, _, Some(_)) => x & (y - 1),
        (false, ..) if ty == Type::I64 && unsigned_width <= 32 => x.lo().binary(unsigned_op, y.lo()).zext(ty),
        (false, None, _) if ty == Type::I64 && x.unsigned_width() <= 32 => {
            let too_large = if wants_quotient { expr.b.i32(0) } else { x.lo() };
            y.hi().icmp(Eq, 0).select(x.lo().binary(unsigned_op, y.lo()), too_large).zext(ty)
        }
        // One bit is spare for the quotient of the least number by -1.
        (true, ..) if ty == Type::I64 && x.signed_width() < 32 && y.signed_width() <= 32 => {
            x.lo().binary(expr.op, y.lo()).sext(ty)
        }
        (false, Some(divisor), _) => from_quotient(unsigned_by_constant(x, divisor)),
        (true, Some(_), _) => from_quotient(signed_by_constant(x, y.signed_constant().unwrap_or(1), expr.flags)),
        (false, ..) if ty == Type::I32 && unsigned_width <= FLOAT_BITS => from_quotient(in_floats(x, y, false)),
        (true, ..) if ty == Type::I32 && x.signed_width().max(y.signed_width()) <= FLOAT_BITS => {
            from_quotient(in_floats(x, y, true))
        }
        (true, ..) => {
            let sign = if wants_quotient { x.sign() ^ y.sign() } else { x.sign() };
            (x.unary(Op::Abs).binary(unsigned_op, y.unary(Op::Abs)) ^ sign) - sign
        }
        _ if ty.bits() > MAX_BITS => expr.b.unsupported(ty, format_args!("a division of type '{ty}'")),
        _ if ty.bits() > 64 => bit_by_bit(x, y)[usize::from(!wants_quotient)],
        _ => by_reciprocal(x, y)[usize::from(!wants_quotient)],
    }
}

/// The least shift `s`, with its multiplier `m = ceil(2^(width + s) / divisor)`, that is exact below `2^bits`.
fn magic(divisor: u64, width: u32, bits: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let candidate = |shift: u32| {
        let below = u128::MAX >> (128 - width - shift);
        let excess = divisor - 1 - below % divisor;
        (excess <= 1 << (width + shift - bits)).then_some((below / divisor + 1, shift))
    };
    (0..=width).find_map(candidate).expect("the divisor's own width is a large enough shift")
}

fn unsigned_by_constant(x: Node<'_>, divisor: u64) -> Node<'_> {
    let (width, bits) = (x.width(), x.unsigned_width());
    if bits < 64 && divisor >> bits != 0 {
        return x.like(0);
    }
    if divisor >> (width - 1) != 0 {
        return x.icmp(Uge, divisor).zext(x.ty());
    }
    match magic(divisor, width, bits) {
        (multiplier, shift) if multiplier >> width == 0 => x.binary(Op::MulHiU, multiplier as u64) >> shift,
        _ if divisor.is_multiple_of(2) => {
            unsigned_by_constant(x >> divisor.trailing_zeros(), divisor >> divisor.trailing_zeros())
        }
        (multiplier, shift) => {
            let part = x.binary(Op::MulHiU, multiplier as u64);
            (((x - part) >> 1) + part) >> (shift - 1)
        }
    }
}

fn signed_by_constant(x: Node<'_>, divisor: i64, flags: Flags) -> Node<'_> {
    let (width, magnitude) = (x.width(), divisor.unsigned_abs());
    let quotient = match magnitude.trailing_zeros() {
        _ if magnitude == 1 => x,
        power if magnitude.is_power_of_two() && flags.contains(Flags::EXACT) => x.ashr(power),
        power if magnitude.is_power_of_two() => {
            (x + (if power == 1 { x } else { x.sign() } >> (width - power))).ashr(power)
        }
        _ => {
            let (multiplier, shift) = magic(magnitude, width, width - 1);
            let high = x.binary(Op::MulHiS, multiplier as u64);
            let high = if multiplier >> (width - 1) != 0 { high + x } else { high };
            high.ashr(shift) + (high >> (width - 1))
        }
    };
    if divisor < 0 { -quotient } else { quotient }
}

/// The quotient of small numbers: the truncated floating-point one, or one further from zero.
fn in_floats<'a>(x: Node<'a>, y: Node<'a>, signed: bool) -> Node<'a> {
    let [to_float, to_int] = if signed { [Op::SiToFp, Op::FpToSi] } else { [Op::UiToFp, Op::FpToUi] };
    let [a, b] = [x, y].map(|operand| operand.convert(to_float, Type::F32));
    let quotient = (a * b.apply(Intrinsic::RcpIflag)).unary(Op::FTrunc);
    let is_short = (-quotient).fma(b, a).fabs().fcmp(FloatPredicate::Oge, b.fabs());
    let step = if signed { is_short.select((x ^ y).sign() | 1, 0) } else { is_short.zext(Type::I32) };
    quotient.convert(to_int, Type::I32) + step
}

/// A little less than `2^width / y`.
fn reciprocal_estimate(y: Node<'_>) -> Node<'_> {
    let (b, two_32) = (y.b, 2.0_f64.powi(32));
    let float = |dword| Node::convert(dword, Op::UiToFp, Type::F32);
    let int = |float| Node::convert(float, Op::FpToUi, Type::I32);
    if y.ty() == Type::I32 {
        return int(float(y).apply(Intrinsic::RcpIflag) * b.bits(Type::F32, 0x4f7f_fffe));
    }
    let scaled = float(y.hi()).fma(two_32, float(y.lo())).apply(Intrinsic::Rcp) * b.bits(Type::F32, 0x5f7f_fffc);
    let high = (scaled * two_32.recip()).unary(Op::FTrunc);
    int(high.fma(-two_32, scaled)).below(int(high))
}

/// The quotient and remainder of 32 or 64 bits.
fn by_reciprocal<'a>(x: Node<'a>, y: Node<'a>) -> [Node<'a>; 2] {
    let mut reciprocal = reciprocal_estimate(y);
    for _ in 0..x.ty().dwords() {
        reciprocal = reciprocal + reciprocal.binary(Op::MulHiU, -y * reciprocal);
    }
    let mut quotient = x.binary(Op::MulHiU, reciprocal);
    let mut remainder = x - quotient * y;
    for _ in 0..2 {
        let (more, less) = (quotient + 1, remainder - y);
        let is_short = remainder.icmp(Uge, y);
        (quotient, remainder) = (is_short.select(more, quotient), is_short.select(less, remainder));
    }
    [quotient, remainder]
}

/// The quotient and remainder by long division. The quotient's bits enter `x` as its own leave for the remainder.
fn bit_by_bit<'a>(x: Node<'a>, y: Node<'a>) -> [Node<'a>; 2] {
    let (b, ty) = (x.b, x.ty());
    let top = |value: Node<'a>| value.slice(ty.bits() - 32, Type::I32);
    let results = b.repeat(["divide.loop", "divide.end"], &[x, x.like(0), b.i32(ty.bits())], |state| {
        let (quotient, remainder, left) = (state[0], state[1], state[2] - 1);
        let doubled = remainder << 1 | (top(quotient) >> 31).zext(ty);
        let fits = doubled.icmp(Uge, y) | top(remainder).icmp(Slt, 0);
        (SmallVec::from([quotient << 1 | fits.zext(ty), doubled - fits.select(y, 0), left]), left.icmp(Eq, 0))
    });
    [results[0], results[1]]
}
