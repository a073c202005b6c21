//! The lane patterns of `ds_swizzle_b32`.

use std::ops::RangeInclusive;

use crate::parse::Reader;
use crate::parse::cursor::{Result, fail, require};
use crate::{Generation, Target};

const QUAD_PERM: u32 = 0x8000;
const ROTATE: u32 = 0xc000;
const FFT: u32 = 0xe000;
const ALL_LANES: u32 = 31;

/// The pattern in which a lane reads lane `(lane & and | or) ^ xor`.
fn masks(and: u32, or: u32, xor: u32) -> u32 {
    and | or << 5 | xor << 10
}

pub(crate) fn print(bits: u32, target: &Target, out: &mut String) {
    let has_rotate = target.generation() >= Generation::Gfx9;
    let (and, or, xor) = (bits & 31, bits >> 5 & 31, bits >> 10 & 31);
    let (only_flips, group) = (and == ALL_LANES && or == 0, ALL_LANES - and + 1);
    out.push_str(&match bits {
        FFT.. if has_rotate => format!("swizzle(FFT,{and})"),
        ROTATE.. if has_rotate => format!("swizzle(ROTATE,{},{or})", xor & 1),
        QUAD_PERM..0x8100 => {
            format!("swizzle(QUAD_PERM,{},{},{},{})", bits & 3, bits >> 2 & 3, bits >> 4 & 3, bits >> 6 & 3)
        }
        0x8100.. => bits.to_string(),
        _ if only_flips && xor.is_power_of_two() => format!("swizzle(SWAP,{xor})"),
        _ if only_flips && xor > 0 && (xor + 1).is_power_of_two() => format!("swizzle(REVERSE,{})", xor + 1),
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            format!("swizzle(BROADCAST,{group},{or})")
        }
        _ => {
            let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
            let letter = |bit: u32| ['0', 'p', 'i', '1'][((from_zero >> bit & 1) * 2 + (from_one >> bit & 1)) as usize];
            format!("swizzle(BITMASK_PERM,\"{}\")", (0..5).rev().map(letter).collect::<String>())
        }
    });
}

fn argument(reader: &mut Reader, range: RangeInclusive<i64>, message: &'static str) -> Result<u32> {
    reader.cursor.expect(b',', "expected a comma")?;
    reader.within(range, message)
}

fn group_size(reader: &mut Reader, range: RangeInclusive<i64>, message: &'static str) -> Result<u32> {
    reader.cursor.expect(b',', "expected a comma")?;
    let at = reader.cursor.at;
    let size = reader.within(range, message)?;
    require(size.is_power_of_two(), at, "group size must be a power of two").map(|()| size)
}

fn parse_letters(reader: &mut Reader) -> Result<u32> {
    reader.cursor.expect(b',', "expected a comma")?;
    let at = reader.cursor.at;
    let letters = reader.cursor.string()?;
    require(letters.len() == 5, at, "expected a 5-character mask")?;
    letters.iter().try_fold(0, |bits, letter| match letter {
        b'0' => Ok(bits << 1),
        b'1' => Ok(bits << 1 | masks(0, 1, 0)),
        b'p' => Ok(bits << 1 | masks(1, 0, 0)),
        b'i' => Ok(bits << 1 | masks(1, 0, 1)),
        _ => fail(at, "invalid mask"),
    })
}

pub(crate) fn parse(reader: &mut Reader) -> Result<u32> {
    if !reader.cursor.eat_name("swizzle") {
        return reader.within(0..=0xffff, "expected a 16-bit offset");
    }
    reader.cursor.expect(b'(', "expected a left parentheses")?;
    let (at, has_rotate) = (reader.cursor.at, reader.target.generation() >= Generation::Gfx9);
    let bits = match reader.cursor.name().unwrap_or_default() {
        b"QUAD_PERM" => (0..4).try_fold(QUAD_PERM, |bits, lane| {
            argument(reader, 0..=3, "expected a 2-bit lane id").map(|from| bits | from << (2 * lane))
        })?,
        b"BITMASK_PERM" => parse_letters(reader)?,
        b"BROADCAST" => {
            let size = group_size(reader, 2..=32, "group size must be in the interval [2,32]")?;
            let lane = argument(reader, 0..=i64::from(size) - 1, "lane id must be in the interval [0,group size - 1]")?;
            masks(ALL_LANES + 1 - size, lane, 0)
        }
        b"SWAP" => masks(ALL_LANES, 0, group_size(reader, 1..=16, "group size must be in the interval [1,16]")?),
        b"REVERSE" => masks(ALL_LANES, 0, group_size(reader, 2..=32, "group size must be in the interval [2,32]")? - 1),
        b"FFT" if has_rotate => FFT | argument(reader, 0..=31, "FFT swizzle must be in the interval [0,31]")?,
        b"ROTATE" if has_rotate => {
            let direction = argument(reader, 0..=1, "direction must be 0 (left) or 1 (right)")?;
            ROTATE
                | masks(
                    0,
                    argument(reader, 0..=31, "number of threads to rotate must be in the interval [0,31]")?,
                    direction,
                )
        }
        b"FFT" => return reader.cursor.fail("FFT mode swizzle not supported on this GPU"),
        b"ROTATE" => return reader.cursor.fail("Rotate mode swizzle not supported on this GPU"),
        _ => return fail(at, "expected a swizzle mode"),
    };
    reader.cursor.expect(b')', "expected a closing parentheses").map(|()| bits)
}
