//! Fields that are written with names. Each kind has a module that both prints and parses it.

pub(crate) mod cache;
pub(crate) mod dpp;
pub(crate) mod export;
pub(crate) mod format;
mod hwreg;
mod sendmsg;
pub(crate) mod swizzle;
pub(crate) mod wait;

use crate::modifier::Modifier;
use crate::parse::Reader;
use crate::parse::cursor::{Result, fail, require};
use crate::text::{push_decimal, push_hex, push_signed, push_signed_hex};
use crate::{Target, ValueType};

pub(crate) const DIM_PREFIX: &str = "SQ_RSRC_IMG_";

const INDEX_MODES: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];
const SLOTS: [&str; 3] = ["p10", "p20", "p0"];
const CHANNELS: [&str; 4] = [".x", ".y", ".z", ".w"];
const LAST_ATTRIBUTE: u32 = 32;

/// The names of a modifier's values, if it has them.
#[inline]
pub(crate) fn value_names(modifier: Modifier) -> Option<&'static [&'static str]> {
    match modifier {
        Modifier::DstSel | Modifier::Src0Sel | Modifier::Src1Sel => {
            Some(&["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"])
        }
        Modifier::DstUnused => Some(&["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]),
        Modifier::Scope => Some(&["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"]),
        _ => None,
    }
}

/// Whether an operand of this type is read by [`parse`] instead of as a register or a constant.
#[inline]
pub(crate) fn has_own_syntax(ty: ValueType) -> bool {
    (ValueType::Waitcnt as u8..=ValueType::Export as u8).contains(&(ty as u8))
}

/// Appends a constant that the instruction holds in a field.
pub(crate) fn print(ty: ValueType, value: i64, target: &Target, out: &mut String) {
    let bits = u32::from(value as u16);
    match ty {
        ValueType::Branch | ValueType::Endpgm => push_signed(out, value),
        ValueType::Offset => push_signed_hex(out, value),
        ValueType::Waitcnt => wait::print_counts(bits, target, out),
        ValueType::Depctr => wait::print_dependencies(bits, target, out),
        ValueType::DelayAlu => wait::print_delay(bits, out),
        ValueType::Hwreg => hwreg::print(bits, target, out),
        ValueType::Sendmsg => sendmsg::print(bits, target, out),
        ValueType::Export => export::print(bits, target, out),
        ValueType::GprIdx if bits < 16 => {
            let modes: Vec<_> = (0..4).filter(|mode| bits >> mode & 1 != 0).map(|mode| INDEX_MODES[mode]).collect();
            out.extend(["gpr_idx(", &modes.join(","), ")"]);
        }
        ValueType::Attr => {
            out.push_str("attr");
            push_decimal(out, (bits >> 2).into());
            out.push_str(CHANNELS[bits as usize & 3]);
        }
        ValueType::Slot => match SLOTS.get(bits as usize) {
            Some(name) => out.push_str(name),
            None => out.push_str(&format!("invalid_param_{bits}")),
        },
        _ => push_hex(out, bits.into()),
    }
}

pub(crate) fn parse(ty: ValueType, reader: &mut Reader) -> Result<i64> {
    let at = reader.cursor.at;
    match ty {
        ValueType::Waitcnt | ValueType::Depctr | ValueType::DelayAlu if !reader.cursor.at_call() => {
            return reader.absolute();
        }
        ValueType::Waitcnt => wait::parse_counts(reader),
        ValueType::Depctr => wait::parse_dependencies(reader),
        ValueType::DelayAlu => wait::parse_delay(reader),
        ValueType::Hwreg => hwreg::parse(reader),
        ValueType::Sendmsg => sendmsg::parse(reader),
        ValueType::Export => export::parse(reader),
        ValueType::GprIdx => parse_index_modes(reader),
        ValueType::Attr => parse_attribute(reader.cursor.expect_name("invalid interpolation attribute")?, at),
        _ => position(&SLOTS, reader.cursor.name().unwrap_or_default())
            .map_or_else(|| fail(at, "invalid interpolation slot"), Ok),
    }
    .map(i64::from)
}

/// The index of `name` among `names`.
fn position(names: &[&str], name: &[u8]) -> Option<u32> {
    names.iter().position(|known| known.as_bytes() == name && !name.is_empty()).map(|index| index as u32)
}

/// A number without a sign, a base or leading zeros.
fn decimal(digits: &[u8]) -> Option<u32> {
    let is_plain = matches!(digits, [b'0'] | [b'1'..=b'9', ..]);
    str::from_utf8(digits).ok().filter(|_| is_plain)?.parse().ok()
}

/// Reads a 16-bit field that is written as a number.
fn parse_raw(reader: &mut Reader, expected: &'static str) -> Result<u32> {
    let at = reader.cursor.at;
    u16::try_from(reader.absolute_or(expected)?)
        .map_or_else(|_| fail(at, "invalid immediate: only 16-bit values are legal"), |bits| Ok(bits.into()))
}

fn parse_index_modes(reader: &mut Reader) -> Result<u32> {
    if !reader.cursor.eat_call("gpr_idx") {
        return reader.within(0..=15, "invalid immediate: only 4-bit values are legal");
    }
    let mut modes = 0;
    while !reader.cursor.eat(b')') {
        if modes != 0 {
            reader.cursor.expect(b',', "expected a comma or a closing parenthesis")?;
        }
        let at = reader.cursor.at;
        let Some(mode) = position(&INDEX_MODES, reader.cursor.name().unwrap_or_default()) else {
            return fail(
                at,
                if modes == 0 {
                    "expected a VGPR index mode or a closing parenthesis"
                } else {
                    "expected a VGPR index mode"
                },
            );
        };
        require(modes >> mode & 1 == 0, at, "duplicate VGPR index mode")?;
        modes |= 1 << mode;
    }
    Ok(modes)
}

fn parse_attribute(name: &[u8], at: usize) -> Result<u32> {
    let Some(rest) = name.strip_prefix(b"attr") else { return fail(at, "invalid interpolation attribute") };
    let (number, channel) = rest.split_at(rest.len().saturating_sub(2));
    match (str::from_utf8(number).ok().and_then(|number| number.parse::<u8>().ok()), position(&CHANNELS, channel)) {
        (_, None) => fail(at, "invalid or missing interpolation attribute channel"),
        (None, _) => fail(at, "invalid or missing interpolation attribute number"),
        (Some(number), _) if u32::from(number) > LAST_ATTRIBUTE => {
            fail(at, "out of bounds interpolation attribute number")
        }
        (Some(number), Some(channel)) => Ok(u32::from(number) << 2 | channel),
    }
}

/// A name for a number in some generations: the name, the number, the first generation and the last.
type Named = (&'static str, u8, u8, u8);

fn is_on(&(_, _, first, last): &Named, target: &Target) -> bool {
    (first..=last).contains(&(target.generation() as u8))
}
