//! Numbers as text, without the cost of `fmt`.

const DIGITS: &[u8; 16] = b"0123456789abcdef";

fn push_digit(out: &mut String, digit: u64) {
    out.push(char::from(DIGITS[digit as usize & 15] & 0x7f));
}

#[inline]
pub(crate) fn push_decimal(out: &mut String, value: u64) {
    match value {
        0..10 => {}
        10..100 => push_digit(out, value / 10),
        _ => push_leading_digits(out, value / 10),
    }
    push_digit(out, value % 10);
}

fn push_leading_digits(out: &mut String, value: u64) {
    push_decimal(out, value);
}

pub(crate) fn push_signed(out: &mut String, value: i64) {
    if value < 0 {
        out.push('-');
    }
    push_decimal(out, value.unsigned_abs());
}

pub(crate) fn push_hex(out: &mut String, value: u64) {
    out.push_str("0x");
    (0..=value.max(1).ilog2() / 4).rev().for_each(|digit| push_digit(out, value >> (4 * digit)));
}

pub(crate) fn push_signed_hex(out: &mut String, value: i64) {
    if value < 0 {
        out.push('-');
    }
    push_hex(out, value.unsigned_abs());
}

/// Appends `[a,b,...]`: the first `count` groups of `width` bits of `value`.
pub(crate) fn push_list(out: &mut String, value: u32, count: u32, width: u32) {
    for index in 0..count {
        out.push(if index == 0 { '[' } else { ',' });
        push_digit(out, u64::from(value >> (index * width) & ((1 << width) - 1)));
    }
    out.push(']');
}
