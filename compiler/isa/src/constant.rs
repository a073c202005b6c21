//! Inline constants and literals.

use crate::{Feature, Target, ValueType};

/// The operand code that announces a literal.
pub(crate) const LITERAL: u32 = 255;
const FIRST_FLOAT: u32 = 240;

const FLOAT_NAMES: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
const F16: [u64; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
const BF16: [u64; 9] = [0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000, 0xc000, 0x4080, 0xc080, 0x3e22];
const F32: [u64; 9] = [
    0x3f00_0000,
    0xbf00_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x4000_0000,
    0xc000_0000,
    0x4080_0000,
    0xc080_0000,
    0x3e22_f983,
];
const F64: [u64; 9] = [
    0x3fe0 << 48,
    0xbfe0 << 48,
    0x3ff0 << 48,
    0xbff0 << 48,
    0x4000 << 48,
    0xc000 << 48,
    0x4010 << 48,
    0xc010 << 48,
    0x3fc4_5f30_6dc9_c882,
];

/// The bits of the float constants in an operand of this type. 16-bit integer operands get those of `f32`.
fn floats(ty: ValueType) -> &'static [u64; 9] {
    match ty {
        ValueType::F16 | ValueType::PkF16 => &F16,
        ValueType::Bf16 | ValueType::PkBf16 => &BF16,
        ValueType::B64 | ValueType::F64 => &F64,
        _ => &F32,
    }
}

/// `bits` cut to what an operand of this type compares: as a signed number, and unsigned.
fn significant(bits: i64, ty: ValueType) -> (i64, u64) {
    match ty {
        ValueType::F16 | ValueType::Bf16 => ((bits as i16).into(), (bits as u16).into()),
        ValueType::B64 | ValueType::F64 => (bits, bits as u64),
        _ => ((bits as i32).into(), (bits as u32).into()),
    }
}

/// The operand code of an inline constant.
pub(crate) fn inline_code(bits: i64, ty: ValueType, target: &Target) -> Option<u32> {
    match significant(bits, ty) {
        (value @ 0..=64, _) => Some(128 + value as u32),
        (value @ -16..0, _) => Some((192 - value) as u32),
        (_, bits) => {
            let count = if target.has(Feature::Inv2PiInline) { 9 } else { 8 };
            floats(ty)[..count].iter().position(|&float| float == bits).map(|index| FIRST_FLOAT + index as u32)
        }
    }
}

/// Whether an operand of this type can hold `bits` without a literal. A negative `B16` must come sign-extended.
pub fn is_inline_constant(bits: i64, ty: ValueType, target: &Target) -> bool {
    inline_code(bits, ty, target).is_some()
}

/// The bits of the inline constant with this operand code.
pub(crate) fn inline_value(code: u32, ty: ValueType) -> Option<i64> {
    match code {
        128..=192 => Some(i64::from(code) - 128),
        193..=208 => Some(192 - i64::from(code)),
        FIRST_FLOAT..=248 => Some(floats(ty)[(code - FIRST_FLOAT) as usize] as i64),
        _ => None,
    }
}

/// The text of the float constant with this operand code.
pub(crate) fn float_name(code: u32, ty: ValueType) -> Option<&'static str> {
    match code {
        248 if ty.bits() == 64 => Some("0.15915494309189532"),
        _ => FLOAT_NAMES.get(code.checked_sub(FIRST_FLOAT)? as usize).copied(),
    }
}

/// The dword that stands for `bits`: the high half of a double, and otherwise the low bits.
pub(crate) fn literal_dword(bits: i64, ty: ValueType) -> u32 {
    match ty {
        ValueType::F64 => (bits >> 32) as u32,
        _ if ty.bits() == 16 && bits < 0 => bits as u32 & 0xffff,
        _ => bits as u32,
    }
}

/// The value of a literal dword.
pub(crate) fn literal_value(dword: u32, ty: ValueType) -> i64 {
    i64::from(dword) << if ty == ValueType::F64 { 32 } else { 0 }
}

/// The high dword of a double, made odd if the low one is not zero. It rounds to 16 bits as the whole double does, also
/// in the `half` crate, which ignores the low dword.
pub fn rounded_to_odd(value: f64) -> f64 {
    let bits = value.to_bits();
    f64::from_bits((bits >> 32 | u64::from(bits as u32 != 0)) << 32)
}

/// Whether `value` fits `width` bits as a signed or as an unsigned number.
pub(crate) fn fits(value: i64, width: u32) -> bool {
    width >= 64 || (-1 << (width - 1)..1 << width).contains(&value)
}

pub(crate) fn fits_signed(value: i64, width: u32) -> bool {
    sign_extend(value, width) == value
}

pub(crate) fn sign_extend(value: i64, width: u32) -> i64 {
    value << (64 - width) >> (64 - width)
}
