//! What IR's element-wise operations compute, from the language reference.
//!
//! A meaning takes its first operand's type, its result's type and the operands' bits. The caller masks the result.
//! Where IR gives poison any value will do, as the generator never lets that reach an output.

use std::cmp::Ordering;

use super::types::Scalar;

pub type Meaning = fn(Scalar, Scalar, [u128; 3]) -> u128;

/// How an operation is written, and what keeps it defined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Binary,
    /// The second operand must be less than the width.
    Shift,
    /// The divisor must not be zero, nor the quotient overflow.
    Division,
    /// An intrinsic with this many operands.
    Intrinsic(usize),
    /// An intrinsic with one operand, and a flag that makes one input poison.
    Flagged,
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub name: &'static str,
    pub syntax: Syntax,
    pub meaning: Meaning,
}

const fn op(name: &'static str, syntax: Syntax, meaning: Meaning) -> Operation {
    Operation { name, syntax, meaning }
}

use Syntax::{Binary, Division, Flagged, Intrinsic, Shift};

pub const INTEGER: &[Operation] = &[
    op("add", Binary, |_, _, [a, b, _]| a.wrapping_add(b)),
    op("sub", Binary, |_, _, [a, b, _]| a.wrapping_sub(b)),
    op("mul", Binary, |_, _, [a, b, _]| a.wrapping_mul(b)),
    op("and", Binary, |_, _, [a, b, _]| a & b),
    op("or", Binary, |_, _, [a, b, _]| a | b),
    op("xor", Binary, |_, _, [a, b, _]| a ^ b),
    op("shl", Shift, |_, _, [a, b, _]| a << b),
    op("lshr", Shift, |_, _, [a, b, _]| a >> b),
    op("ashr", Shift, |t, _, [a, b, _]| (t.signed(a) >> b) as u128),
    op("udiv", Division, |_, _, [a, b, _]| a / b),
    op("urem", Division, |_, _, [a, b, _]| a % b),
    op("sdiv", Division, |t, _, [a, b, _]| (t.signed(a) / t.signed(b)) as u128),
    op("srem", Division, |t, _, [a, b, _]| (t.signed(a) % t.signed(b)) as u128),
    op("umin", Intrinsic(2), |_, _, [a, b, _]| a.min(b)),
    op("umax", Intrinsic(2), |_, _, [a, b, _]| a.max(b)),
    op("smin", Intrinsic(2), |t, _, [a, b, _]| t.signed(a).min(t.signed(b)) as u128),
    op("smax", Intrinsic(2), |t, _, [a, b, _]| t.signed(a).max(t.signed(b)) as u128),
    op("abs", Flagged, |t, _, [a, ..]| t.signed(a).unsigned_abs()),
    op("ctlz", Flagged, |t, _, [a, ..]| (a.leading_zeros() + t.bits() - 128).into()),
    op("cttz", Flagged, |t, _, [a, ..]| a.trailing_zeros().min(t.bits()).into()),
    op("ctpop", Intrinsic(1), |_, _, [a, ..]| a.count_ones().into()),
    op("bitreverse", Intrinsic(1), |t, _, [a, ..]| a.reverse_bits() >> (128 - t.bits())),
    op("bswap", Intrinsic(1), |t, _, [a, ..]| a.swap_bytes() >> (128 - t.bits())),
    op("fshl", Intrinsic(3), |t, _, [a, b, c]| funnel(t, a, b, t.bits() - (c % u128::from(t.bits())) as u32)),
    op("fshr", Intrinsic(3), |t, _, [a, b, c]| funnel(t, a, b, (c % u128::from(t.bits())) as u32)),
    op("uadd.sat", Intrinsic(2), |t, _, [a, b, _]| a.saturating_add(b).min(t.mask())),
    op("usub.sat", Intrinsic(2), |_, _, [a, b, _]| a.saturating_sub(b)),
    op("sadd.sat", Intrinsic(2), |t, _, [a, b, _]| saturate(t, t.signed(a).saturating_add(t.signed(b)))),
    op("ssub.sat", Intrinsic(2), |t, _, [a, b, _]| saturate(t, t.signed(a).saturating_sub(t.signed(b)))),
];

/// The `with.overflow` intrinsics: the name, the plain operation, and whether it overflows.
pub const OVERFLOW: &[(&str, &str, Meaning)] = &[
    ("uadd", "add", |t, _, [a, b, _]| a.checked_add(b).is_none_or(|sum| sum > t.mask()).into()),
    ("usub", "sub", |_, _, [a, b, _]| (a < b).into()),
    ("umul", "mul", |t, _, [a, b, _]| a.checked_mul(b).is_none_or(|product| product > t.mask()).into()),
    ("sadd", "add", |t, _, [a, b, _]| overflows(t, t.signed(a).checked_add(t.signed(b)))),
    ("ssub", "sub", |t, _, [a, b, _]| overflows(t, t.signed(a).checked_sub(t.signed(b)))),
    ("smul", "mul", |t, _, [a, b, _]| overflows(t, t.signed(a).checked_mul(t.signed(b)))),
];

// Rounding twice, to double and then to the type, is exact for sums, products, quotients and roots.
pub const FLOAT: &[Operation] = &[
    op("fadd", Binary, |t, _, [a, b, _]| t.encode(t.decode(a) + t.decode(b))),
    op("fsub", Binary, |t, _, [a, b, _]| t.encode(t.decode(a) - t.decode(b))),
    op("fmul", Binary, |t, _, [a, b, _]| t.encode(t.decode(a) * t.decode(b))),
    op("fdiv", Binary, |t, _, [a, b, _]| t.encode(t.decode(a) / t.decode(b))),
    op("frem", Binary, |t, _, [a, b, _]| t.encode(t.decode(a) % t.decode(b))),
    op("fma", Intrinsic(3), |t, _, [a, b, c]| t.encode(t.format().fused(t.decode(a), t.decode(b), t.decode(c)))),
    op("sqrt", Intrinsic(1), |t, _, [a, ..]| t.encode(t.decode(a).sqrt())),
    op("fabs", Intrinsic(1), |t, _, [a, ..]| a & !t.sign_bit()),
    op("copysign", Intrinsic(2), |t, _, [a, b, _]| a & !t.sign_bit() | b & t.sign_bit()),
    op("floor", Intrinsic(1), |t, _, [a, ..]| t.encode(t.decode(a).floor())),
    op("ceil", Intrinsic(1), |t, _, [a, ..]| t.encode(t.decode(a).ceil())),
    op("trunc", Intrinsic(1), |t, _, [a, ..]| t.encode(t.decode(a).trunc())),
    op("round", Intrinsic(1), |t, _, [a, ..]| t.encode(t.decode(a).round())),
    op("rint", Intrinsic(1), |t, _, [a, ..]| t.encode(t.decode(a).round_ties_even())),
    op("roundeven", Intrinsic(1), |t, _, [a, ..]| t.encode(t.decode(a).round_ties_even())),
    op("canonicalize", Intrinsic(1), |_, _, [a, ..]| a),
    op("minnum", Intrinsic(2), |t, _, [a, b, _]| extreme(t, a, b, Ordering::Less, false)),
    op("maxnum", Intrinsic(2), |t, _, [a, b, _]| extreme(t, a, b, Ordering::Greater, false)),
    op("minimum", Intrinsic(2), |t, _, [a, b, _]| extreme(t, a, b, Ordering::Less, true)),
    op("maximum", Intrinsic(2), |t, _, [a, b, _]| extreme(t, a, b, Ordering::Greater, true)),
];

pub const CASTS: &[Operation] = &[
    op("trunc", Binary, |_, _, [a, ..]| a),
    op("zext", Binary, |_, _, [a, ..]| a),
    op("addrspacecast", Binary, |_, _, [a, ..]| a),
    op("sext", Binary, |from, _, [a, ..]| from.signed(a) as u128),
    op("fpext", Binary, |from, to, [a, ..]| to.encode(from.decode(a))),
    op("fptrunc", Binary, |from, to, [a, ..]| to.encode(from.decode(a))),
    op("fptoui", Binary, |from, to, [a, ..]| (from.decode(a) as u128).min(to.mask())),
    op("fptosi", Binary, |from, to, [a, ..]| saturate(to, from.decode(a) as i128)),
    op("uitofp", Binary, |_, to, [a, ..]| from_integer(to, a)),
    op("sitofp", Binary, |from, to, [a, ..]| {
        from_integer(to, from.signed(a).unsigned_abs()) | (to.sign_bit() * u128::from(from.signed(a) < 0))
    }),
];

/// Each integer predicate, with the outcomes that satisfy it as [`outcome`] numbers them.
pub const INTEGER_PREDICATES: &[(&str, u8)] = &[
    ("eq", 1),
    ("ne", 6),
    ("ugt", 2),
    ("uge", 3),
    ("ult", 4),
    ("ule", 5),
    ("sgt", 2),
    ("sge", 3),
    ("slt", 4),
    ("sle", 5),
];

pub const FLOAT_PREDICATES: &[(&str, u8)] = &[
    ("oeq", 1),
    ("ogt", 2),
    ("oge", 3),
    ("olt", 4),
    ("ole", 5),
    ("one", 6),
    ("ord", 7),
    ("uno", 8),
    ("ueq", 9),
    ("ugt", 10),
    ("uge", 11),
    ("ult", 12),
    ("ule", 13),
    ("une", 14),
];

/// 1 for equal, 2 for greater, 4 for less and 8 for unordered.
pub fn outcome(ty: Scalar, signed: bool, a: u128, b: u128) -> u8 {
    let order = match ty {
        Scalar::Float(_) => ty.decode(a).partial_cmp(&ty.decode(b)),
        _ if signed => Some(ty.signed(a).cmp(&ty.signed(b))),
        _ => Some(a.cmp(&b)),
    };
    order.map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize])
}

/// The operation of this name in a table.
pub fn named(table: &[Operation], name: &str) -> Operation {
    *table.iter().find(|operation| operation.name == name).expect("the generator names only listed operations")
}

/// The low half of `high:low` shifted right.
fn funnel(ty: Scalar, high: u128, low: u128, by: u32) -> u128 {
    high.unbounded_shl(ty.bits() - by) | low.unbounded_shr(by)
}

fn saturate(ty: Scalar, value: i128) -> u128 {
    let lowest = ty.signed(ty.sign_bit());
    value.clamp(lowest, !lowest) as u128
}

fn overflows(ty: Scalar, exact: Option<i128>) -> u128 {
    exact.is_none_or(|value| ty.signed(value as u128) != value).into()
}

fn extreme(ty: Scalar, a: u128, b: u128, wanted: Ordering, nan_wins: bool) -> u128 {
    let (x, y) = (ty.decode(a), ty.decode(b));
    let first = if x.is_nan() || y.is_nan() { x.is_nan() == nan_wins } else { x.total_cmp(&y) == wanted };
    if first { a } else { b }
}

fn from_integer(to: Scalar, value: u128) -> u128 {
    // For the narrow types, bits that a double cannot hold become one sticky bit, so that rounding happens once.
    let lost = if to.bits() == 64 { 0 } else { (128 - value.leading_zeros()).saturating_sub(53) };
    let sticky = u128::from(value & ((1 << lost) - 1) != 0);
    to.encode(((value >> lost | sticky) << lost) as f64)
}
