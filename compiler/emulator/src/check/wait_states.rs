//! The wait states that gfx9 needs between two instructions that share a register.
//!
//! From "Manually Inserted Wait States" in the Vega and CDNA3 manuals, and CDNA3's "Dependency Resolution: Required
//! Independent Instructions".

use isa::{Feature, Reg, Target};

use super::hazards::Event;
use crate::step::{HARDWARE_REGISTERS, Kind, Role};

/// Between a write and a read of `reg`.
pub fn before_read(target: &Target, writer: &Event, reader: &Event, reg: Reg, role: Role) -> u8 {
    let is_cdna3 = target.has(Feature::Gfx940Insts);
    match role {
        _ if reg == HARDWARE_REGISTERS => 2,
        _ if writer.is(Kind::SALU) => (reg == Reg::M0 && reader.is(Kind::RELATIVE)).into(),
        _ if !writer.is(Kind::VALU) => 0,
        Role::Execution if reader.is(Kind::DPP) => 5,
        Role::Execution if reader.is(Kind::MATRIX) || is_cdna3 && reader.is(Kind::ONE_LANE) => 4,
        Role::Execution | Role::Carry => 0,
        Role::LaneSelect | Role::Scaling => 4,
        _ if reg.is_scalar() && reader.is(Kind::VMEM) => 5,
        _ if reg.is_scalar() => 2 * u8::from(is_cdna3 && reader.is(Kind::VALU)),
        _ if writer.is(Kind::MATRIX) => after_matrix(writer, reader, reg, role),
        Role::Accumulator if writer.is(Kind::DOT) && writer.opcode == reader.opcode => 0,
        _ if writer.is(Kind::DOT) && is_cdna3 => 3,
        _ if reader.is(Kind::DPP | Kind::MATRIX) => 2,
        _ if !is_cdna3 || !reader.is(Kind::VALU) => 0,
        _ if reader.is(Kind::ONE_LANE) || writer.is(Kind::SHIFTED_RESULT) => 1,
        _ => (writer.is(Kind::TRANSCENDENTAL) && !reader.is(Kind::TRANSCENDENTAL)).into(),
    }
}

/// Between two writes of a vector register.
pub fn before_overwrite(target: &Target, first: &Event, second: &Event) -> u8 {
    match () {
        () if !second.is(Kind::VALU) || second.is(Kind::MATRIX) => 0,
        () if first.is(Kind::MATRIX) => until_written(first),
        () => 3 * u8::from(target.has(Feature::Gfx940Insts) && first.is(Kind::DOT) && first.opcode != second.opcode),
    }
}

/// Between an instruction that reads a register late, and a write of it.
pub fn after_late_read(target: &Target, reader: &Event, writer: &Event) -> u8 {
    match () {
        () if !writer.is(Kind::VALU) => 0,
        () if reader.is(Kind::STORE) => 1 + u8::from(target.has(Feature::Gfx940Insts)),
        () if reader.is(Kind::NARROW_MATRIX) && !writer.is(Kind::MATRIX) => reader.passes - 1,
        () => 0,
    }
}

/// Until a matrix instruction's result is in its registers.
fn until_written(matrix: &Event) -> u8 {
    match (matrix.is(Kind::DOUBLE_MATRIX), matrix.passes) {
        (true, 4) => 6,
        (true, _) => 11,
        (false, passes) => passes + 2 + u8::from(matrix.is(Kind::NARROW_MATRIX)),
    }
}

fn after_matrix(writer: &Event, reader: &Event, reg: Reg, role: Role) -> u8 {
    let is_small = writer.passes == 4;
    let is_chained = reg == writer.result && writer.passes == reader.passes;
    match (role, writer.is(Kind::DOUBLE_MATRIX)) {
        (_, true) if !reader.is(Kind::VALU) => [18, 9][usize::from(is_small)],
        (Role::Accumulator, true) if reader.is(Kind::NARROW_MATRIX) || is_chained && !is_small => 0,
        (Role::Accumulator, true) if reader.is(Kind::MATRIX) => [9, 4][usize::from(is_small)],
        (Role::Accumulator, false) if is_chained => 2 * u8::from(writer.passes == 2 && writer.is(Kind::NARROW_MATRIX)),
        (Role::Accumulator, false) if reader.is(Kind::MATRIX) => until_written(writer) - 2,
        _ => until_written(writer),
    }
}
