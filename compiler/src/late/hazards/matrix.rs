//! The wait states around MFMA and dot products, from "Dependency Resolution: Required Independent Instructions" in
//! the manuals of CDNA1 (gfx908), CDNA2 (gfx90a), CDNA3 (gfx942) and CDNA4 (gfx950).
//!
//! A matrix instruction reads its accumulator and writes its result over several passes of four cycles, and the
//! hardware checks neither.

use isa::{Feature, Opcode, Reg, Target};

use crate::late::class::Class;
use crate::late::facts::Facts;

/// The most wait states that [`distance`] gives for this earlier instruction, if more than an ordinary one has.
pub fn horizon(earlier: &Facts) -> u8 {
    match earlier.class {
        class if class.contains(Class::MFMA) => 20,
        class if class.intersects(Class::DOT | Class::ACCUMULATOR_MOVE) => 3,
        _ => 0,
    }
}

/// The wait states needed between two instructions.
pub fn distance(earlier: &Facts, later: &Facts, target: &Target) -> u8 {
    let is_concerned = (earlier.class | later.class).intersects(Class::MFMA | Class::DOT | Class::ACCUMULATOR_MOVE);
    match () {
        _ if !is_concerned || !target.has(Feature::MaiInsts) => 0,
        _ if !target.has(Feature::Gfx90aInsts) => on_cdna1(earlier, later),
        _ if earlier.class.contains(Class::MFMA) && later.class.contains(Class::MFMA) => {
            between(earlier, later, target)
        }
        _ if earlier.class.contains(Class::MFMA) => after_mfma(earlier, later, target),
        _ if later.class.contains(Class::MFMA) => before_mfma(earlier, later),
        _ => after_dot(earlier, later),
    }
}

/// Whether this instruction, between a VALU write and a memory instruction that reads it, defeats the interlock.
pub fn hides_write(between: &Facts, target: &Target) -> bool {
    match target.has(Feature::Gfx90aInsts) {
        true => between.class.contains(Class::MFMA | Class::DOUBLE) && !target.has(Feature::Gfx940Insts),
        false => between.class.contains(Class::ACCUMULATOR_MOVE),
    }
}

fn before_mfma(earlier: &Facts, later: &Facts) -> u8 {
    match () {
        _ if !earlier.class.intersects(Class::VALU | Class::ASM) => 0,
        _ if earlier.writes(Reg::EXEC) => 4,
        _ if !later.reads_result_of(earlier) => 0,
        _ => 2 + u8::from(earlier.class.contains(Class::DOT)),
    }
}

fn after_dot(earlier: &Facts, later: &Facts) -> u8 {
    let Some(&result) = earlier.writes.first().filter(|_| earlier.class.contains(Class::DOT)) else { return 0 };
    let conflicts = match earlier.opcode == later.opcode {
        true => later.factors().any(|reg| reg.overlaps(result)),
        false => later.reads(result) || later.writes(result),
    };
    if conflicts { 3 } else { 0 }
}

/// When a result can be read as anything but an accumulator.
fn result_delay(mfma: &Facts, target: &Target) -> u8 {
    let (passes, is_cdna4) = (mfma.passes, target.has(Feature::Gfx950Insts));
    match () {
        _ if mfma.class.contains(Class::DOUBLE) && passes == 4 => 6,
        _ if mfma.class.contains(Class::DOUBLE) && is_cdna4 => 19,
        _ if mfma.class.contains(Class::DOUBLE) => 11,
        _ if is_single(mfma, target) => passes + 2,
        _ => passes + 3 + u8::from(is_cdna4 && passes != 2),
    }
}

/// Whether the instruction multiplies single-precision numbers, which from CDNA3 on has a pipeline of its own.
fn is_single(mfma: &Facts, target: &Target) -> bool {
    target.has(Feature::Gfx940Insts) && mfma.class.contains(Class::SINGLE)
}

fn between(earlier: &Facts, later: &Facts, target: &Target) -> u8 {
    let (result, passes) = (earlier.writes[0], earlier.passes);
    if later.factors().any(|reg| reg.overlaps(result)) {
        return result_delay(earlier, target);
    }
    let Some(accumulator) = later.special.filter(|reg| reg.overlaps(result)) else { return 0 };
    let (is_cdna3, is_cdna4) = (target.has(Feature::Gfx940Insts), target.has(Feature::Gfx950Insts));
    let is_double = |facts: &Facts| facts.class.contains(Class::DOUBLE);
    let is_narrow = |facts| !is_double(facts) && !is_single(facts, target);
    match () {
        _ if accumulator == result && is_double(earlier) && passes == 4 && earlier.opcode == later.opcode => 4,
        _ if accumulator == result => 2 * u8::from(is_cdna3 && passes == 2),
        _ if is_narrow(later) && !is_narrow(earlier) => 0,
        _ if is_double(earlier) => passes + u8::from(passes != 4),
        _ if !is_cdna3 => passes + u8::from(is_double(later)),
        _ if is_single(earlier, target) => passes,
        _ => passes + 1 + u8::from(is_cdna4 && (is_narrow(later) || passes != 2)),
    }
}

fn after_mfma(mfma: &Facts, later: &Facts, target: &Target) -> u8 {
    let (result, is_double) = (mfma.writes[0], mfma.class.contains(Class::DOUBLE));
    // Another function may do anything with the registers.
    let leaves = later.class.intersects(Class::CALL | Class::RETURN);
    let is_memory = later.class.intersects(Class::VMEM | Class::DS | Class::EXPORT);
    let overwrites_accumulator = mfma.special.is_some_and(|reg| later.writes(reg));
    match () {
        _ if is_double && (leaves || is_memory && later.reads(result)) => 9 << u8::from(mfma.passes != 4),
        _ if leaves || later.reads(result) => result_delay(mfma, target),
        _ if later.writes(result) => result_delay(mfma, target).min(if is_double { 11 } else { u8::MAX }),
        _ if is_double && matches!(later.opcode, Some(Opcode::V_FMA_F64 | Opcode::V_FMAC_F64)) => 2,
        _ if overwrites_accumulator && !is_double && !is_single(mfma, target) => mfma.passes - 1,
        _ => 0,
    }
}

/// On CDNA1 results are always in AGPRs, which only matrix instructions and two moves can touch.
fn on_cdna1(earlier: &Facts, later: &Facts) -> u8 {
    let (reads_agpr, writes_agpr) = (Some(Opcode::V_ACCVGPR_READ_B32), Some(Opcode::V_ACCVGPR_WRITE_B32));
    let is_mfma = later.class.contains(Class::MFMA);
    if earlier.class.contains(Class::MFMA) {
        let (result, passes) = (earlier.writes[0], earlier.passes);
        return match () {
            _ if is_mfma && later.factors().any(|reg| reg.overlaps(result)) => 4,
            _ if is_mfma => 2 * u8::from(later.special.is_some_and(|reg| reg != result && reg.overlaps(result))),
            _ if later.reads(result) || later.class.intersects(Class::CALL | Class::RETURN) => passes + 2,
            _ if later.writes(result) => passes - 1,
            _ if earlier.special.is_some_and(|reg| later.writes(reg)) => passes.saturating_sub(3),
            _ => 0,
        };
    }
    match () {
        _ if earlier.opcode == writes_agpr && later.factors().any(|reg| earlier.writes(reg)) => 3,
        _ if earlier.opcode == writes_agpr => u8::from(later.reads_result_of(earlier)),
        _ if is_mfma || later.opcode == writes_agpr => before_mfma(earlier, later),
        _ if earlier.opcode == reads_agpr && later.class.intersects(Class::VMEM | Class::DS) => {
            2 * u8::from(later.reads_result_of(earlier))
        }
        _ => 0,
    }
}
