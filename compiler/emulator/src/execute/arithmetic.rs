//! What the arithmetic stems compute, from the pseudocode in AMD's manuals.
//!
//! Integer meanings are exact, on extended sources; their results are then cut or saturated. Floating-point meanings
//! work on doubles, which also hold any integer source or result that they have.

use std::cmp::Ordering;
use std::f64::consts::TAU;

use super::operand::Type;
use crate::Format;
use crate::float::{is_signalling, split};

/// Takes the sources' width in bits.
pub type IntegerMeaning = fn(u32, [i64; 3]) -> i64;
pub type FloatMeaning = fn(Setting, [f64; 3]) -> f64;

#[derive(Clone, Copy)]
pub struct Setting {
    /// The sources' format.
    pub format: Format,
    pub is_ieee: bool,
}

pub const TRANSCENDENTAL: [&str; 8] = ["rcp", "rcp_iflag", "rsq", "sqrt", "exp", "log", "sin", "cos"];

/// The stems that round their product, and know no denormals.
pub fn is_unfused(stem: &str) -> bool {
    stem.starts_with("mad") || stem == "mac"
}

pub fn integer(stem: &str) -> Option<IntegerMeaning> {
    Some(match stem {
        "mov" | "cvt" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => |_, [a, ..]| a,
        "add" | "add_co" | "add3" | "addc_co" => |_, [a, b, c]| a.wrapping_add(b) + c,
        "sub" | "sub_co" | "subb_co" => |_, [a, b, c]| a.wrapping_sub(b) - c,
        "subrev" | "subrev_co" | "subbrev_co" => |_, [a, b, c]| b - a - c,
        "mul" | "mul_lo" | "mad" | "mad_legacy" => |_, [a, b, c]| a.wrapping_mul(b).wrapping_add(c),
        "mul_hi" => |_, [a, b, _]| ((i128::from(a) * i128::from(b)) >> 32) as i64,
        "cndmask" => |_, [a, b, c]| if c != 0 { b } else { a },
        "not" => |_, [a, ..]| !a,
        "and" => |_, [a, b, _]| a & b,
        "or" | "or3" => |_, [a, b, c]| a | b | c,
        "xor" | "xor3" => |_, [a, b, c]| a ^ b ^ c,
        "nand" => |_, [a, b, _]| !(a & b),
        "nor" => |_, [a, b, _]| !(a | b),
        "xnor" => |_, [a, b, _]| !(a ^ b),
        "andn1" => |_, [a, b, _]| !a & b,
        "andn2" => |_, [a, b, _]| a & !b,
        "orn1" => |_, [a, b, _]| !a | b,
        "orn2" => |_, [a, b, _]| a | !b,
        "and_or" => |_, [a, b, c]| a & b | c,
        "xad" => |_, [a, b, c]| (a ^ b) + c,
        "lshl" | "lshl_or" => |n, [a, b, c]| a << count(n, b) | c,
        "lshr" => |n, [a, b, _]| (a as u64 >> count(n, b)) as i64,
        "ashr" => |n, [a, b, _]| a >> count(n, b),
        "lshlrev" => |n, [a, b, _]| b << count(n, a),
        "lshrrev" => |n, [a, b, _]| (b as u64 >> count(n, a)) as i64,
        "ashrrev" => |n, [a, b, _]| b >> count(n, a),
        // The 64-bit form shifts by at most 4, and takes a larger count for none.
        "lshl_add" => |n, [a, b, c]| {
            (a << if n == 32 { b & 31 } else { Some(b & 7).filter(|&b| b < 5).unwrap_or(0) }).wrapping_add(c)
        },
        "add_lshl" => |n, [a, b, c]| (a + b) << count(n, c),
        "alignbit" => |_, [a, b, c]| (a << 32 | b) >> (c & 31),
        "alignbyte" => |_, [a, b, c]| (a << 32 | b) >> (c % 4 * 8),
        "bfi" => |_, [a, b, c]| a & b | !a & c,
        "bfm" => |n, [a, b, _]| !(-1 << count(n, a)) << count(n, b),
        "bfrev" | "brev" => |n, [a, ..]| a.reverse_bits() >> (64 - n),
        "perm" => |_, [a, b, c]| (0..4).map(|n| permuted_byte(a << 32 | b, c >> (8 * n) & 0xff) << (8 * n)).sum(),
        "min" => |_, [a, b, _]| a.min(b),
        "max" => |_, [a, b, _]| a.max(b),
        "min3" => |_, [a, b, c]| a.min(b).min(c),
        "max3" => |_, [a, b, c]| a.max(b).max(c),
        "minmax" => |_, [a, b, c]| a.min(b).max(c),
        "maxmin" => |_, [a, b, c]| a.max(b).min(c),
        "med3" => |_, [a, b, c]| c.clamp(a.min(b), a.max(b)),
        "abs" => |_, [a, ..]| a.abs(),
        "absdiff" => |_, [a, b, _]| i64::from((a - b) as i32).abs(),
        "bcnt" | "bcnt1" => |_, [a, b, _]| i64::from(a.count_ones()) + b,
        "bcnt0" => |n, [a, ..]| (n - a.count_ones()).into(),
        "ffbl" | "ff1" => |_, [a, ..]| if a == 0 { -1 } else { a.trailing_zeros().into() },
        "ff0" => |n, [a, ..]| if a.trailing_ones() == n { -1 } else { a.trailing_ones().into() },
        "mbcnt_lo" => |_, [a, b, lane]| i64::from((a & !(-1 << lane)).count_ones()) + b,
        "mbcnt_hi" => |_, [a, b, lane]| i64::from((a << 32 & !(-1 << lane)).count_ones()) + b,
        "sext" => |_, [a, ..]| a,
        "pack_ll" => |_, [a, b, _]| a & 0xffff | b << 16,
        "pack_lh" => |_, [a, b, _]| a & 0xffff | b & !0xffff,
        "pack_hl" => |_, [a, b, _]| a >> 16 | b << 16,
        "pack_hh" => |_, [a, b, _]| a >> 16 | b & !0xffff,
        "bitreplicate" => |_, [a, ..]| (0..32).fold(0, |all, n| all | ((a >> n & 1) * 3) << (2 * n)),
        "wqm" => |_, [a, ..]| (0..16).filter(|n| a >> (4 * n) & 15 != 0).fold(0, |all, n| all | 15 << (4 * n)),
        "quadmask" => |_, [a, ..]| (0..16).filter(|n| a >> (4 * n) & 15 != 0).map(|n| 1 << n).sum(),
        _ => return None,
    })
}

/// The meanings that depend on the source type by more than its width and extension.
pub fn typed_integer(stem: &str, ty: Type) -> Option<IntegerMeaning> {
    Some(match (stem, ty) {
        ("bfe", Type::Signed(_)) => |_, [a, b, c]| bit_field(a, b & 31, c & 31, true),
        ("bfe", _) => |_, [a, b, c]| bit_field(a, b & 31, c & 31, false),
        ("ffbh" | "flbit", Type::Signed(_)) => |n, [a, ..]| first_high_bit(n, a ^ a >> 63),
        ("ffbh" | "flbit", _) => |n, [a, ..]| first_high_bit(n, a),
        ("sad", Type::Unsigned(32)) => |_, [a, b, c]| (a - b).abs() + c,
        _ => return integer(stem),
    })
}

pub fn bit_field(value: i64, start: i64, width: i64, signed: bool) -> i64 {
    match (width.min(64) as u32, signed) {
        (0, _) => 0,
        (width, true) => Type::Signed(width).extend((value >> start) as u64),
        (width, false) => Type::Unsigned(width).extend(value as u64 >> start),
    }
}

fn count(width: u32, by: i64) -> i64 {
    by & i64::from(width - 1)
}

fn first_high_bit(width: u32, value: i64) -> i64 {
    if value == 0 { -1 } else { (value.leading_zeros() + width - 64).into() }
}

fn permuted_byte(bytes: i64, selector: i64) -> i64 {
    match selector {
        0..8 => bytes >> (8 * selector) & 0xff,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    }
}

pub fn float(stem: &str) -> Option<FloatMeaning> {
    Some(match stem {
        "cvt" | "cvt_hi" => |_, [a, ..]| a,
        "cvt_flr" | "floor" => |_, [a, ..]| a.floor(),
        "cvt_rpi" => |_, [a, ..]| (a + 0.5).floor(),
        "add" => |_, [a, b, _]| a + b,
        "sub" => |_, [a, b, _]| a - b,
        "subrev" => |_, [a, b, _]| b - a,
        "mul" => |_, [a, b, _]| a * b,
        "mul_legacy" => |_, [a, b, _]| if a == 0.0 || b == 0.0 { 0.0 } else { a * b },
        "fma_legacy" | "fmac_legacy" => |s, [a, b, c]| if a == 0.0 || b == 0.0 { c } else { s.format.fused(a, b, c) },
        "fma" | "fmac" | "fmaak" | "fmamk" => |s, [a, b, c]| s.format.fused(a, b, c),
        "mad" | "mac" | "madak" | "madmk" => |s, [a, b, c]| s.format.decode(s.format.flush(s.format.encode(a * b))) + c,
        "min" => |s, [a, b, _]| min(s, a, b),
        "max" => |s, [a, b, _]| max(s, a, b),
        "min3" => |s, [a, b, c]| min(s, min(s, a, b), c),
        "max3" => |s, [a, b, c]| max(s, max(s, a, b), c),
        "minmax" => |s, [a, b, c]| max(s, min(s, a, b), c),
        "maxmin" => |s, [a, b, c]| min(s, max(s, a, b), c),
        "med3" => median,
        "minimum" => |_, [a, b, _]| minimum(a, b),
        "maximum" => |_, [a, b, _]| maximum(a, b),
        "minimum3" => |_, [a, b, c]| minimum(minimum(a, b), c),
        "maximum3" => |_, [a, b, c]| maximum(maximum(a, b), c),
        "minimummaximum" => |_, [a, b, c]| maximum(minimum(a, b), c),
        "maximumminimum" => |_, [a, b, c]| minimum(maximum(a, b), c),
        "trunc" => |_, [a, ..]| a.trunc(),
        "ceil" => |_, [a, ..]| a.ceil(),
        "rndne" => |_, [a, ..]| a.round_ties_even(),
        "fract" => |s, [a, ..]| minimum(a - a.floor(), s.format.decode(s.format.encode(1.0) - 1)),
        "ldexp" => |_, [a, b, _]| Format::scale(a, b as i32),
        "frexp_mant" => |_, [a, ..]| split(a).0,
        "frexp_exp" => |_, [a, ..]| split(a).1.into(),
        // No refinement reaches the reciprocal of a fraction of all ones, so division needs it from the start.
        "rcp" | "rcp_iflag" => {
            |s, [a, ..]| if a.to_bits().trailing_ones() >= 52 { 1.0 / a } else { estimate(s, 1.0 / a) }
        }
        "rsq" => |s, [a, ..]| estimate(s, 1.0 / a.sqrt()),
        "sqrt" => |s, [a, ..]| estimate(s, a.sqrt()),
        "exp" => |_, [a, ..]| a.exp2(),
        "log" => |_, [a, ..]| a.log2(),
        "sin" => |_, [a, ..]| (a % 1.0 * TAU).sin(),
        "cos" => |_, [a, ..]| (a % 1.0 * TAU).cos(),
        "div_fixup" => fix_quotient,
        _ => return None,
    })
}

/// The double-precision estimates have only a float's precision, so code must refine them.
fn estimate(setting: Setting, exact: f64) -> f64 {
    let is_rough = setting.format == Format::Double && exact.is_normal();
    if is_rough { f64::from_bits(exact.to_bits() >> 28 << 28) } else { exact }
}

fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_lt() { a } else { b }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

pub fn min(setting: Setting, a: f64, b: f64) -> f64 {
    let loses = |x: f64| x.is_nan() && !(setting.is_ieee && is_signalling(x));
    let quiet = |x: f64| if x.is_nan() { Format::Double.round(x) } else { x };
    quiet(match (loses(a), loses(b)) {
        (_, true) => a,
        (true, false) => b,
        _ => minimum(a, b),
    })
}

pub fn max(setting: Setting, a: f64, b: f64) -> f64 {
    -min(setting, -a, -b)
}

fn median(s: Setting, [a, b, c]: [f64; 3]) -> f64 {
    match max(s, max(s, a, b), c) {
        _ if a.is_nan() || b.is_nan() || c.is_nan() => min(s, min(s, a, b), c),
        greatest if greatest == a => max(s, b, c),
        greatest if greatest == b => max(s, a, c),
        _ => max(s, a, b),
    }
}

/// By what power of two a division's operands are scaled.
fn division_scale(format: Format) -> i32 {
    if format == Format::Double { 128 } else { 64 }
}

/// `v_div_scale`: a numerator or denominator moved away from the ends of the range, and whether the quotient moves.
pub fn scale_for_division(format: Format, [own, denominator, numerator]: [f64; 3]) -> (f64, bool) {
    let is_tiny = |value: f64| value.abs() < format.smallest_normal();
    let (by, is_double) = (division_scale(format), format == Format::Double);
    let only = |which: f64, by: i32| (if own == which { by } else { 0 }, true);
    let (by, quotient_moves) = match () {
        () if numerator == 0.0 || denominator == 0.0 => return (f64::NAN, false),
        () if format.exponent(numerator) - format.exponent(denominator) >= if is_double { 768 } else { 96 } => {
            only(denominator, by)
        }
        () if is_tiny(denominator) => (by, false),
        // The manuals scale up here, which would overflow.
        () if is_tiny(1.0 / denominator) && is_tiny(numerator / denominator) => only(denominator, -by),
        () if is_tiny(1.0 / denominator) => (-by, false),
        () if is_tiny(numerator / denominator) => only(numerator, by),
        () if format.exponent(numerator) <= if is_double { 53 } else { 23 } => (by, false),
        () => (0, false),
    };
    (Format::scale(own, by), quotient_moves)
}

/// `v_div_fmas` when the quotient `c` has moved: a fused multiply-add that moves it back, with one rounding.
pub fn unscale_quotient(format: Format, [a, b, c]: [f64; 3]) -> f64 {
    let by = if c.abs() >= 2.0 { division_scale(format) } else { -division_scale(format) };
    let sum = format.fused(a, b, c);
    let scaled = Format::scale(sum, by);
    // A denormal double has now been rounded twice. That goes wrong only from a tie that the first rounding made.
    let (lost, error) = (sum - Format::scale(scaled, -by), a.mul_add(b, c - sum));
    let was_tie = format == Format::Double && by < 0 && lost.abs() == Format::scale(1.0, -1075 - by);
    match (lost > 0.0, error > 0.0) {
        (true, true) if was_tie => scaled.next_up(),
        (false, false) if was_tie && error != 0.0 => scaled.next_down(),
        _ => scaled,
    }
}

fn fix_quotient(Setting { format, .. }: Setting, [quotient, denominator, numerator]: [f64; 3]) -> f64 {
    let plain = numerator / denominator;
    let is_special = |value: f64| value == 0.0 || !value.is_finite();
    let lowest = -format.bias() - format.fraction_bits() as i32;
    match () {
        () if is_special(numerator) || is_special(denominator) => plain,
        () if format.exponent(numerator) - format.exponent(denominator) < lowest => 0f64.copysign(plain),
        () if quotient.is_nan() => f64::INFINITY.copysign(plain),
        () => quotient.copysign(plain),
    }
}

/// The outcomes that satisfy a comparison: 1 for less, 2 for equal, 4 for greater and 8 for unordered.
pub fn predicate(name: &str) -> Option<u8> {
    const NAMES: [&str; 16] =
        ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
    let name = match name {
        "ne" => "lg",
        "t" => "tru",
        name => name,
    };
    NAMES.iter().position(|&known| known == name).map(|outcomes| outcomes as u8)
}

pub fn outcome(order: Option<Ordering>) -> u8 {
    order.map_or(8, |order| 1 << (order as i8 + 1))
}

/// The bit that `v_cmp_class` tests for a value.
pub fn class(format: Format, value: f64) -> u32 {
    let size = match value.abs() {
        _ if value.is_nan() => return u32::from(!is_signalling(value)),
        0.0 => 0,
        f64::INFINITY => 3,
        magnitude => 1 + u32::from(magnitude >= format.smallest_normal()),
    };
    if value.is_sign_negative() { 5 - size } else { 6 + size }
}
