//! Numbers as text, without the cost of `fmt`.

const DIGITS: &[u8; 16] = b"0123456789abcdef";

/// The decimal digits of each number below 1024, as [`pack`] gives them.
static DECIMALS: [u32; 1024] = {
    let (mut table, mut number) = ([0; 1024], 0);
    while number < 1024 {
        let last = DIGITS[number % 10] as u32;
        table[number] = if number < 10 { last } else { table[number / 10] | last << (8 * number.ilog10()) };
        number += 1;
    }
    table
};

/// Up to eight ASCII characters as a number, the first in its lowest byte.
#[inline(always)]
pub(crate) const fn pack(text: &str) -> u64 {
    let mut bytes = [0; 8];
    bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
    u64::from_le_bytes(bytes)
}

/// Appends what [`pack`] has packed.
#[inline(always)]
pub(crate) fn push_packed(out: &mut String, packed: u64) {
    push_words(out, [packed], 8 - packed.leading_zeros() as usize / 8);
}

/// Appends the first `length` characters of packed words. A store of a fixed size is several times as fast as a copy
/// of a few bytes.
#[inline(always)]
pub(crate) fn push_words<const N: usize>(out: &mut String, words: [u64; N], length: usize) {
    // SAFETY: the mask leaves only ASCII, and only some of that is cut off again.
    let bytes = unsafe { out.as_mut_vec() };
    let end = bytes.len() + length.min(8 * N);
    bytes.extend_from_slice(words.map(|word| (word & 0x7f7f_7f7f_7f7f_7f7f).to_le_bytes()).as_flattened());
    bytes.truncate(end);
}

/// The digits of a number below 1024, packed.
#[inline]
pub(crate) fn packed_decimal(value: u16) -> u64 {
    DECIMALS[usize::from(value) % DECIMALS.len()].into()
}

/// Appends `0x12,0x34,0x56,0x78,` for the four bytes of a dword.
#[inline(always)]
pub(crate) fn push_bytes(out: &mut String, dword: [u8; 4]) {
    static PAIRS: [u16; 256] = {
        let (mut pairs, mut byte) = ([0; 256], 0);
        while byte < 256 {
            pairs[byte] = u16::from_le_bytes([DIGITS[byte >> 4], DIGITS[byte & 15]]);
            byte += 1;
        }
        pairs
    };
    let [a, b, c, d] = dword.map(|byte| u64::from(PAIRS[usize::from(byte)]));
    let words =
        [pack("0x\0\0,0x") | a << 16 | b << 56, pack("\0,0x\0\0,0") | b >> 8 | c << 32, pack("x\0\0,") | d << 8];
    push_words(out, words, 20);
}

fn push_digit(out: &mut String, digit: u64) {
    out.push(char::from(DIGITS[digit as usize & 15] & 0x7f));
}

#[inline]
pub(crate) fn push_decimal(out: &mut String, value: u64) {
    if value < 1024 { push_packed(out, packed_decimal(value as u16)) } else { push_long_decimal(out, value) }
}

fn push_long_decimal(out: &mut String, value: u64) {
    push_decimal(out, value / 10);
    push_digit(out, value % 10);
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

/// Appends `[a,b,...]`: the first `count` groups of up to three bits of `value`.
pub(crate) fn push_list(out: &mut String, value: u32, count: u32, width: u32) {
    for index in 0..count {
        let digit = pack("0") + u64::from(value >> (index * width) & ((1 << width) - 1));
        push_packed(out, if index == 0 { pack("[") } else { pack(",") } | digit << 8);
    }
    out.push(']');
}
