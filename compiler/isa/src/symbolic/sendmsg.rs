//! The operand of `s_sendmsg`: a message, and before gfx11 its operation and stream.

use super::{Named, is_on, parse_raw};
use crate::parse::Reader;
use crate::parse::cursor::{Result, require};
use crate::{Generation, Target};

const MESSAGES: [Named; 22] = [
    ("MSG_INTERRUPT", 1, 6, 12),
    ("MSG_GS", GS as u8, 6, 10),
    ("MSG_HS_TESSFACTOR", 2, 11, 12),
    ("MSG_GS_DONE", GS_DONE as u8, 6, 10),
    ("MSG_DEALLOC_VGPRS", 3, 11, 12),
    ("MSG_SAVEWAVE", 4, 8, 10),
    ("MSG_STALL_WAVE_GEN", 5, 9, 11),
    ("MSG_HALT_WAVES", 6, 9, 11),
    ("MSG_ORDERED_PS_DONE", 7, 9, 10),
    ("MSG_EARLY_PRIM_DEALLOC", 8, 9, 10),
    ("MSG_GS_ALLOC_REQ", 9, 9, 12),
    ("MSG_GET_DOORBELL", 10, 9, 10),
    ("MSG_GET_DDID", 11, 10, 10),
    ("MSG_SYSMSG", SYSTEM as u8, 6, 12),
    ("MSG_RTN_GET_DOORBELL", 128, 11, 12),
    ("MSG_RTN_GET_DDID", 129, 11, 12),
    ("MSG_RTN_GET_TMA", 130, 11, 12),
    ("MSG_RTN_GET_REALTIME", 131, 11, 12),
    ("MSG_RTN_SAVE_WAVE", 132, 11, 12),
    ("MSG_RTN_GET_TBA", 133, 11, 12),
    ("MSG_RTN_GET_TBA_TO_PC", 134, 11, 12),
    ("MSG_RTN_GET_SE_AID_ID", 135, 12, 12),
];
const GS: u32 = 2;
const GS_DONE: u32 = 3;
const SYSTEM: u32 = 15;

const GS_OPERATIONS: [Named; 4] =
    [("GS_OP_NOP", 0, 6, 10), ("GS_OP_CUT", 1, 6, 10), ("GS_OP_EMIT", 2, 6, 10), ("GS_OP_EMIT_CUT", 3, 6, 10)];
const SYSTEM_OPERATIONS: [Named; 4] = [
    ("SYSMSG_OP_ECC_ERR_INTERRUPT", 1, 6, 12),
    ("SYSMSG_OP_REG_RD", 2, 6, 12),
    ("SYSMSG_OP_HOST_TRAP_ACK", 3, 6, 8),
    ("SYSMSG_OP_TTRACE_PC", 4, 6, 12),
];

fn is_old(target: &Target) -> bool {
    target.generation() < Generation::Gfx11
}

/// The operations of which a message needs one.
fn operations(message: u32, target: &Target) -> &'static [Named] {
    match message {
        GS if is_old(target) => &GS_OPERATIONS[1..],
        GS_DONE if is_old(target) => &GS_OPERATIONS,
        SYSTEM => &SYSTEM_OPERATIONS,
        _ => &[],
    }
}

fn has_streams(message: u32, operation: u32, target: &Target) -> bool {
    is_old(target) && matches!(message, GS | GS_DONE) && operation != 0
}

fn name_of(names: &[Named], number: u32, target: &Target) -> Option<&'static str> {
    names.iter().find(|named| u32::from(named.1) == number && is_on(named, target)).map(|named| named.0)
}

pub(super) fn print(bits: u32, target: &Target, out: &mut String) {
    let (message, operation, stream) =
        if is_old(target) { (bits & 15, bits >> 4 & 7, bits >> 8 & 3) } else { (bits & 0xff, 0, 0) };
    let (operations, has_streams) = (operations(message, target), has_streams(message, operation, target));
    out.push_str(&match (name_of(&MESSAGES, message, target), name_of(operations, operation, target)) {
        (Some(message), None) if operations.is_empty() && operation == 0 && stream == 0 => {
            format!("sendmsg({message})")
        }
        (Some(message), Some(operation)) if has_streams => format!("sendmsg({message}, {operation}, {stream})"),
        (Some(message), Some(operation)) if stream == 0 => format!("sendmsg({message}, {operation})"),
        _ if message | operation << 4 | stream << 8 == bits => format!("sendmsg({message}, {operation}, {stream})"),
        _ => bits.to_string(),
    });
}

/// Reads one of `names`, if one comes next.
fn parse_name(reader: &mut Reader, names: &[Named], unsupported: &'static str) -> Result<Option<u32>> {
    let (at, name) = (reader.cursor.at, reader.cursor.peek_name());
    let Some(named) = names.iter().find(|named| named.0.as_bytes() == name) else { return Ok(None) };
    reader.cursor.name();
    require(is_on(named, reader.target), at, unsupported).map(|()| Some(named.1.into()))
}

/// A message given by name must have the right operation and stream; one given by number only has to fit.
pub(super) fn parse(reader: &mut Reader) -> Result<u32> {
    if !reader.cursor.eat_call("sendmsg") {
        return parse_raw(reader, "expected a sendmsg macro or an absolute expression");
    }
    let (start, target) = (reader.cursor.at, reader.target);
    let named = parse_name(reader, &MESSAGES, "specified message id is not supported on this GPU")?;
    let message =
        named.map_or_else(|| reader.within(0..=if is_old(target) { 15 } else { 255 }, "invalid message id"), Ok)?;
    let (is_free, operations) = (named.is_none(), operations(message, target));
    let (mut operation, mut stream) = (0, 0);
    if reader.cursor.eat(b',') {
        let at = reader.cursor.at;
        require(is_free || !operations.is_empty(), at, "message does not support operations")?;
        let names = if message == SYSTEM { &SYSTEM_OPERATIONS } else { &GS_OPERATIONS };
        let named = parse_name(reader, names, "specified operation id is not supported on this GPU")?;
        operation = named.map_or_else(|| reader.within(0..=7, "invalid operation id"), Ok)?;
        require(is_free || name_of(operations, operation, target).is_some(), at, "invalid operation id")?;
        if reader.cursor.eat(b',') {
            let is_allowed = is_free || has_streams(message, operation, target);
            require(is_allowed, reader.cursor.at, "message operation does not support streams")?;
            stream = reader.within(0..=3, "invalid message stream id")?;
        }
    } else {
        require(is_free || operations.is_empty(), start, "missing message operation")?;
    }
    reader.cursor.expect(b')', "expected a closing parenthesis")?;
    Ok(message | operation << 4 | stream << 8)
}
