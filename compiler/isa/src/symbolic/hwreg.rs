//! The operand of `s_getreg` and `s_setreg`: a hardware register and a range of its bits.

use super::{Named, is_on, parse_raw};
use crate::parse::Reader;
use crate::parse::cursor::{Result, fail, require};
use crate::text::push_decimal;
use crate::{Feature, Target};

const PREFIX: &str = "HW_REG_";

/// Of two names for a number, the first is printed.
const REGISTERS: [Named; 43] = [
    ("MODE", 1, 6, 12),
    ("STATUS", 2, 6, 12),
    ("TRAPSTS", 3, 6, 11),
    ("HW_ID", 4, 6, 9),
    ("STATE_PRIV", 4, 12, 12),
    ("GPR_ALLOC", 5, 6, 12),
    ("LDS_ALLOC", 6, 6, 12),
    ("IB_STS", 7, 6, 12),
    ("PERF_SNAPSHOT_DATA", 10, 12, 12),
    ("PERF_SNAPSHOT_PC_LO", 11, 12, 12),
    ("PERF_SNAPSHOT_PC_HI", 12, 12, 12),
    ("SH_MEM_BASES", 15, 9, 11),
    ("PERF_SNAPSHOT_DATA1", 15, 12, 12),
    ("TBA_LO", 16, 9, 10),
    ("PERF_SNAPSHOT_DATA2", 16, 12, 12),
    ("TBA_HI", 17, 9, 10),
    ("EXCP_FLAG_PRIV", 17, 12, 12),
    ("TMA_LO", 18, 9, 10),
    ("PERF_SNAPSHOT_PC_LO", 18, 11, 11),
    ("EXCP_FLAG_USER", 18, 12, 12),
    ("TMA_HI", 19, 9, 10),
    ("PERF_SNAPSHOT_PC_HI", 19, 11, 11),
    ("TRAP_CTRL", 19, 12, 12),
    ("XCC_ID", 20, 9, 9),
    ("FLAT_SCR_LO", 20, 10, 11),
    ("SCRATCH_BASE_LO", 20, 12, 12),
    ("SQ_PERF_SNAPSHOT_DATA", 21, 9, 9),
    ("FLAT_SCR_HI", 21, 10, 11),
    ("SCRATCH_BASE_HI", 21, 12, 12),
    ("SQ_PERF_SNAPSHOT_DATA1", 22, 9, 9),
    ("XNACK_MASK", 22, 10, 10),
    ("SQ_PERF_SNAPSHOT_PC_LO", 23, 9, 9),
    ("HW_ID1", 23, 10, 12),
    ("HW_ID", 23, 10, 10),
    ("SQ_PERF_SNAPSHOT_PC_HI", 24, 9, 9),
    ("HW_ID2", 24, 10, 12),
    ("POPS_PACKER", 25, 10, 10),
    ("PERF_SNAPSHOT_DATA", 27, 11, 11),
    ("SHADER_CYCLES", 29, 10, 11),
    ("SHADER_CYCLES_LO", 29, 12, 12),
    ("SHADER_CYCLES_HI", 30, 12, 12),
    ("DVGPR_ALLOC_LO", 31, 12, 12),
    ("DVGPR_ALLOC_HI", 32, 12, 12),
];

fn registers(target: &Target) -> impl Iterator<Item = &'static Named> {
    REGISTERS.iter().filter(|named| is_on(named, target)).filter(|named| match named {
        (.., 9, 9) => target.has(Feature::Gfx940Insts),
        ("XNACK_MASK", ..) => !target.has(Feature::Gfx10_3Insts),
        ("SHADER_CYCLES", ..) => target.has(Feature::Gfx10_3Insts),
        _ => true,
    })
}

pub(super) fn print(bits: u32, target: &Target, out: &mut String) {
    let (id, offset, size) = (bits & 63, bits >> 6 & 31, (bits >> 11) + 1);
    out.push_str("hwreg(");
    match registers(target).find(|named| u32::from(named.1) == id) {
        Some((name, ..)) => out.extend([PREFIX, name]),
        None => push_decimal(out, id.into()),
    }
    if (offset, size) != (0, 32) {
        for number in [offset, size] {
            out.push_str(", ");
            push_decimal(out, number.into());
        }
    }
    out.push(')');
}

fn parse_id(reader: &mut Reader) -> Result<u32> {
    let at = reader.cursor.at;
    let name = reader.cursor.peek_name().strip_prefix(PREFIX.as_bytes()).unwrap_or_default();
    if let Some(named) = registers(reader.target).find(|named| named.0.as_bytes() == name) {
        reader.cursor.name();
        return Ok(named.1.into());
    }
    require(
        !REGISTERS.iter().any(|named| named.0.as_bytes() == name),
        at,
        "invalid hardware register: not supported on this GPU",
    )?;
    let id = reader.absolute_or("expected a register name or an absolute expression")?;
    require((0..64).contains(&id), at, "invalid hardware register: only 6-bit values are legal").map(|()| id as u32)
}

fn parse_offset(reader: &mut Reader) -> Result<u32> {
    reader.within(0..=31, "invalid bit offset: only 5-bit values are legal")
}

fn parse_size(reader: &mut Reader) -> Result<u32> {
    reader.within(1..=32, "invalid bitfield width: only values from 1 to 32 are legal")
}

/// Reads `hwreg(ID)`, `hwreg(ID, OFFSET, SIZE)`, `{id: N, offset: N, size: N}` or a number.
pub(super) fn parse(reader: &mut Reader) -> Result<u32> {
    let [mut id, mut offset, mut size] = [None; 3];
    if reader.cursor.eat_call("hwreg") {
        id = Some(parse_id(reader)?);
        if !reader.cursor.eat(b')') {
            reader.cursor.expect(b',', "expected a comma or a closing parenthesis")?;
            offset = Some(parse_offset(reader)?);
            reader.cursor.expect(b',', "expected a comma")?;
            size = Some(parse_size(reader)?);
            reader.cursor.expect(b')', "expected a closing parenthesis")?;
        }
    } else if reader.cursor.eat(b'{') {
        while !reader.cursor.eat(b'}') {
            if [id, offset, size] != [None; 3] {
                reader.cursor.expect(b',', "comma or closing brace expected")?;
            }
            let at = reader.cursor.at;
            let name = reader.cursor.expect_name("field name expected")?;
            reader.cursor.expect(b':', "colon expected")?;
            let earlier = match name {
                b"id" => id.replace(reader.within(0..=63, "invalid hardware register: only 6-bit values are legal")?),
                b"offset" => offset.replace(parse_offset(reader)?),
                b"size" => size.replace(parse_size(reader)?),
                _ => return fail(at, "unknown field"),
            };
            require(earlier.is_none(), at, "duplicate field")?;
        }
    } else {
        return parse_raw(reader, "expected a hwreg macro, structured immediate or an absolute expression");
    }
    Ok(id.unwrap_or_default() | offset.unwrap_or_default() << 6 | (size.unwrap_or(32) - 1) << 11)
}
