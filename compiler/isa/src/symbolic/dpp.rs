//! The lane patterns of DPP.

use std::ops::RangeInclusive;

use crate::parse::Reader;
use crate::parse::cursor::{Result, fail};
use crate::text::{push_decimal, push_list};
use crate::{Feature, Generation, Target};

const LAST_QUAD_PERM: u32 = 0xff;

#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    BeforeGfx10,
    Gfx10,
    Gfx90a,
}

/// The name, the code of the first argument, the arguments (none for `0..=0`), and the targets.
type Pattern = (&'static str, u32, RangeInclusive<u32>, Needs);

static PATTERNS: [Pattern; 14] = [
    ("row_shl", 0x101, 1..=15, Needs::Nothing),
    ("row_shr", 0x111, 1..=15, Needs::Nothing),
    ("row_ror", 0x121, 1..=15, Needs::Nothing),
    ("wave_shl", 0x130, 1..=1, Needs::BeforeGfx10),
    ("wave_rol", 0x134, 1..=1, Needs::BeforeGfx10),
    ("wave_shr", 0x138, 1..=1, Needs::BeforeGfx10),
    ("wave_ror", 0x13c, 1..=1, Needs::BeforeGfx10),
    ("row_mirror", 0x140, 0..=0, Needs::Nothing),
    ("row_half_mirror", 0x141, 0..=0, Needs::Nothing),
    ("row_bcast", 0x142, 15..=15, Needs::BeforeGfx10),
    ("row_bcast", 0x143, 31..=31, Needs::BeforeGfx10),
    ("row_share", 0x150, 0..=15, Needs::Gfx10),
    ("row_newbcast", 0x150, 0..=15, Needs::Gfx90a),
    ("row_xmask", 0x160, 0..=15, Needs::Gfx10),
];

fn patterns(target: &Target) -> impl Iterator<Item = &'static Pattern> {
    PATTERNS.iter().filter(|(.., needs)| match needs {
        Needs::Nothing => true,
        Needs::BeforeGfx10 => target.generation() < Generation::Gfx10,
        Needs::Gfx10 => target.generation() >= Generation::Gfx10,
        Needs::Gfx90a => target.has(Feature::Gfx90aInsts),
    })
}

fn pattern(control: u32, target: &Target) -> Option<&'static Pattern> {
    patterns(target)
        .find(|(_, first, arguments, _)| (*first..=first + arguments.end() - arguments.start()).contains(&control))
}

pub(crate) fn is_valid(control: u32, target: &Target) -> bool {
    control <= LAST_QUAD_PERM || pattern(control, target).is_some()
}

pub(crate) fn is_row_broadcast(control: u32) -> bool {
    control >> 4 == 0x15
}

pub(crate) fn is_control(name: &[u8]) -> bool {
    name == b"quad_perm" || PATTERNS.iter().any(|(known, ..)| known.as_bytes() == name)
}

pub(crate) fn print(control: u32, target: &Target, out: &mut String) {
    if control <= LAST_QUAD_PERM {
        out.push_str("quad_perm:");
        return push_list(out, control, 4, 2);
    }
    let Some((name, first, arguments, _)) = pattern(control, target) else {
        return out.push_str("/* Invalid dpp_ctrl value */");
    };
    out.push_str(name);
    if *arguments.end() != 0 {
        out.push(':');
        push_decimal(out, (control - first + arguments.start()).into());
    }
}

pub(crate) fn parse(reader: &mut Reader) -> Result<u32> {
    let start = reader.cursor.at;
    let name = reader.cursor.name().unwrap_or_default();
    let mut named = patterns(reader.target).filter(|(known, ..)| known.as_bytes() == name).peekable();
    if name == b"quad_perm" {
        reader.cursor.expect(b':', "expected a colon")?;
        return reader.lane_list(4, 2, "expected a 2-bit value");
    }
    let Some(&&(name, code, ref arguments, _)) = named.peek() else { return fail(start, "not a valid operand.") };
    if *arguments.end() == 0 {
        return Ok(code);
    }
    reader.cursor.expect(b':', "expected a colon")?;
    let at = reader.cursor.at;
    let argument = u32::try_from(reader.absolute()?).unwrap_or(u32::MAX);
    match named.find(|(_, _, arguments, _)| arguments.contains(&argument)) {
        Some((_, first, arguments, _)) => Ok(first + argument - arguments.start()),
        None => fail(at, format!("invalid {name} value")),
    }
}
