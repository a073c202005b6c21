//! The formats of typed buffer accesses.
//!
//! Before gfx10 the field holds a data format and a number format. From then on it numbers the pairs that exist.

use super::position;
use crate::parse::Reader;
use crate::parse::cursor::{Result, fail, require};
use crate::text::push_decimal;
use crate::{Generation, Target};

const DATA_PREFIX: &str = "BUF_DATA_FORMAT_";
const NUMBER_PREFIX: &str = "BUF_NUM_FORMAT_";
const UNIFIED_PREFIX: &str = "BUF_FMT_";
const DEFAULT_DATA: u32 = 1;

/// Each data format, and a bit for each number format that it goes with on gfx10 and from gfx11.
const DATA: [(&str, [u8; 2]); 16] = [
    ("INVALID", [0x01; 2]),
    ("8", [0x3f; 2]),
    ("16", [0xbf; 2]),
    ("8_8", [0x3f; 2]),
    ("32", [0xb0; 2]),
    ("16_16", [0xbf; 2]),
    ("10_11_11", [0xbf, 0x80]),
    ("11_11_10", [0xbf, 0x80]),
    ("10_10_10_2", [0x3f, 0x33]),
    ("2_10_10_10", [0x3f; 2]),
    ("8_8_8_8", [0x3f; 2]),
    ("32_32", [0xb0; 2]),
    ("16_16_16_16", [0xbf; 2]),
    ("32_32_32", [0xb0; 2]),
    ("32_32_32_32", [0xb0; 2]),
    ("RESERVED_15", [0; 2]),
];

fn numbers(target: &Target) -> [&'static str; 8] {
    let sixth = match target.generation() {
        Generation::Gfx6 | Generation::Gfx7 => "SNORM_OGL",
        Generation::Gfx8 | Generation::Gfx9 => "RESERVED_6",
        _ => "",
    };
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", sixth, "FLOAT"]
}

fn is_unified(target: &Target) -> bool {
    target.generation() >= Generation::Gfx10
}

/// The data and number format of each unified format, in order.
fn pairs(target: &Target) -> impl Iterator<Item = (u32, u32)> + use<> {
    let column = usize::from(target.generation() >= Generation::Gfx11);
    let all = (0..16).flat_map(|data| (0..8).map(move |number| (data, number)));
    all.filter(move |&(data, number)| DATA[data as usize].1[column] >> number & 1 != 0)
}

pub(crate) fn print(format: u32, target: &Target, out: &mut String) {
    let name = |data: u32, number: u32| (DATA[data as usize & 15].0, numbers(target)[number as usize & 7]);
    if !is_unified(target) {
        let (data, number) = name(format, format >> 4);
        return match (format & 15 != DEFAULT_DATA, format >> 4 != 0) {
            (true, true) => out.extend(["[", DATA_PREFIX, data, ",", NUMBER_PREFIX, number, "]"]),
            (true, false) => out.extend(["[", DATA_PREFIX, data, "]"]),
            (false, _) => out.extend(["[", NUMBER_PREFIX, number, "]"]),
        };
    }
    match pairs(target).nth(format as usize).map(|(data, number)| name(data, number)) {
        Some((data, _)) if format == 0 => out.extend(["[", UNIFIED_PREFIX, data, "]"]),
        Some((data, number)) => out.extend(["[", UNIFIED_PREFIX, data, "_", number, "]"]),
        None => push_decimal(out, format.into()),
    }
}

/// Reads `format:N`, `format:[NAMES]`, or `dfmt:N, nfmt:N`.
pub(crate) fn parse(reader: &mut Reader) -> Result<u32> {
    if !reader.cursor.eat_name("format") {
        return parse_fields(reader);
    }
    reader.cursor.advance(1);
    if !reader.cursor.eat(b'[') {
        return reader.within(0..=127, "out of range format");
    }
    let at = reader.cursor.at;
    let (data, number) = match reader.cursor.peek_name().strip_prefix(UNIFIED_PREFIX.as_bytes()) {
        Some(name) => {
            reader.cursor.name();
            let pair = unified_pair(name, reader.target);
            require(pair.is_none() || is_unified(reader.target), at, "unified format is not supported on this GPU")?;
            pair.map_or_else(|| fail(at, "unsupported format"), Ok)?
        }
        None => parse_names(reader)?,
    };
    reader.cursor.expect(b']', "expected a closing square bracket")?;
    if !is_unified(reader.target) {
        return Ok(data | number << 4);
    }
    pairs(reader.target)
        .position(|pair| pair == (data, number))
        .map_or_else(|| fail(at, "unsupported format"), |format| Ok(format as u32))
}

fn data_format(name: &[u8]) -> Option<u32> {
    position(&DATA.map(|(name, _)| name), name)
}

fn unified_pair(name: &[u8], target: &Target) -> Option<(u32, u32)> {
    let Some(split) = name.iter().rposition(|&byte| byte == b'_') else {
        return (name == b"INVALID").then_some((0, 0));
    };
    Some((data_format(&name[..split]).filter(|&data| data != 0)?, position(&numbers(target), &name[split + 1..])?))
}

fn parse_names(reader: &mut Reader) -> Result<(u32, u32)> {
    let (mut data, mut number) = (None, None);
    for is_second in [false, true] {
        if is_second && !reader.cursor.eat(b',') {
            break;
        }
        let at = reader.cursor.at;
        let name = reader.cursor.expect_name("expected a format string")?;
        let as_number = |name| position(&numbers(reader.target), name);
        if let Some(found) = name.strip_prefix(DATA_PREFIX.as_bytes()).and_then(data_format) {
            require(data.replace(found).is_none(), at, "duplicate data format")?;
        } else if let Some(found) = name.strip_prefix(NUMBER_PREFIX.as_bytes()).and_then(as_number) {
            require(number.replace(found).is_none(), at, "duplicate numeric format")?;
        } else {
            return fail(at, "unsupported format");
        }
    }
    Ok((data.unwrap_or(DEFAULT_DATA), number.unwrap_or_default()))
}

fn parse_fields(reader: &mut Reader) -> Result<u32> {
    require(!is_unified(reader.target), reader.cursor.at, "not a valid operand.")?;
    let (mut data, mut number) = (None, None);
    for _ in 0..2 {
        let before = reader.cursor;
        reader.cursor.eat(b',');
        if data.is_none() && reader.cursor.eat_name("dfmt") && reader.cursor.eat(b':') {
            data = Some(reader.within(0..=15, "out of range dfmt")?);
        } else if number.is_none() && reader.cursor.eat_name("nfmt") && reader.cursor.eat(b':') {
            number = Some(reader.within(0..=7, "out of range nfmt")?);
        } else {
            reader.cursor = before;
        }
    }
    Ok(data.unwrap_or(DEFAULT_DATA) | number.unwrap_or_default() << 4)
}
