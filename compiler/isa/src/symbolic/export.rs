//! The targets of an export.

use super::{Named, decimal, is_on};
use crate::Target;
use crate::parse::Reader;
use crate::parse::cursor::{Result, fail};
use crate::text::push_decimal;

/// Each run of targets, with the first index after its name and how many there are. Without indices, there are none.
const TARGETS: [(Named, u32, u32); 8] = [
    (("mrt", 0, 6, 12), 0, 8),
    (("mrtz", 8, 6, 12), 0, 0),
    (("null", 9, 6, 10), 0, 0),
    (("pos", 12, 6, 12), 0, 4),
    (("pos", 16, 10, 12), 4, 1),
    (("prim", 20, 10, 12), 0, 0),
    (("dual_src_blend", 21, 11, 12), 0, 2),
    (("param", 32, 6, 10), 0, 32),
];

/// The name and the index of a target.
pub(crate) fn name(id: u32, target: &Target) -> Option<(&'static str, Option<u32>)> {
    TARGETS.iter().filter(|(named, ..)| is_on(named, target)).find_map(|&((name, first, ..), index, count)| {
        let offset = id.checked_sub(first.into()).filter(|&offset| offset < count.max(1))?;
        Some((name, (count > 0).then_some(index + offset)))
    })
}

pub(super) fn print(id: u32, target: &Target, out: &mut String) {
    let (name, index) = name(id, target).unwrap_or(("invalid_target_", Some(id)));
    out.push_str(name);
    if let Some(index) = index {
        push_decimal(out, index.into());
    }
}

pub(super) fn parse(reader: &mut Reader) -> Result<u32> {
    let at = reader.cursor.at;
    let text = reader.cursor.expect_name("invalid operand for instruction")?;
    let id = TARGETS.iter().find_map(|&((name, first, ..), index, count)| {
        let digits = text.strip_prefix(name.as_bytes())?;
        let offset = if count == 0 { digits.is_empty().then_some(0) } else { decimal(digits)?.checked_sub(index) };
        offset.filter(|&offset| offset < count.max(1)).map(|offset| u32::from(first) + offset)
    });
    id.map_or_else(|| fail(at, "invalid exp target"), Ok)
}
