//! The wait states of gfx6 to gfx9, from "Manually Inserted Wait States" in the GCN3, Vega and CDNA3 manuals, and
//! the one that gfx10 kept.

use isa::{Feature, Generation, Opcode, Reg, Target};

use crate::late::class::Class;
use crate::late::facts::Facts;

/// The most wait states that [`distance`] gives for this earlier instruction. Without `watches_vgprs`, no later one
/// minds an ordinary write to a VGPR.
pub fn horizon(earlier: &Facts, watches_vgprs: bool, target: &Target) -> u8 {
    let is = |class| earlier.class.intersects(class);
    match target.generation() {
        Generation::Gfx10 => 3 * u8::from(is(Class::FLOAT_ATOMIC)),
        Generation::Gfx11 | Generation::Gfx12 => 0,
        _ if is(Class::VALU | Class::ASM) && earlier.writes.iter().any(|reg| reg.is_scalar()) => 5,
        Generation::Gfx6 if is(Class::SALU) => 4,
        // The callee may have written its results just before it returned.
        _ if is(Class::CALL) && watches_vgprs => 2,
        _ if is(Class::SALU | Class::SMEM | Class::COMMENT) => {
            2 * u8::from(sets_hardware_register(earlier) || earlier.writes(Reg::M0))
        }
        _ if watches_vgprs || earlier.special.is_some() => 2,
        _ => u8::from(is(Class::TRANSCENDENTAL | Class::PARTIAL | Class::ASM) && target.has(Feature::Gfx940Insts)),
    }
}

/// The wait states needed between two instructions.
pub fn distance(earlier: &Facts, later: &Facts, target: &Target) -> u8 {
    if target.generation() == Generation::Gfx10 {
        // Changing the denormal mode affects a floating-point atomic that has only just issued.
        return if later.opcode == Some(Opcode::S_DENORM_MODE) { 3 } else { 0 };
    }
    let dpp = later.class.contains(Class::DPP) && later.reads.iter().any(|&reg| reg.is_vgpr() && earlier.writes(reg));
    let by_class = match earlier.class {
        class if class.contains(Class::VALU) => after_vector_alu(earlier, later, target),
        class if class.contains(Class::SALU) => after_scalar_alu(earlier, later, target),
        class if class.contains(Class::ASM) => after_partial_write(earlier, later, target),
        _ => after_store(earlier, later, target),
    };
    by_class.max(if dpp { 2 } else { 0 })
}

/// Whether a floating-point atomic before this instruction is safe from a change of mode.
pub fn settles_atomics(facts: &Facts) -> bool {
    facts.class.contains(Class::VALU) || matches!(facts.opcode, Some(Opcode::S_WAITCNT | Opcode::S_WAITCNT_VSCNT))
}

fn sets_hardware_register(facts: &Facts) -> bool {
    matches!(facts.opcode, Some(Opcode::S_SETREG_B32 | Opcode::S_SETREG_IMM32_B32))
}

fn after_vector_alu(earlier: &Facts, later: &Facts, target: &Target) -> u8 {
    let is = |class| later.class.intersects(class);
    let (generation, is_cdna3) = (target.generation(), target.has(Feature::Gfx940Insts));
    let mut states = 0;
    let mut rule = |applies: bool, needed: u8| states = states.max(if applies { needed } else { 0 });
    let reads_lane = matches!(later.opcode, Some(Opcode::V_READLANE_B32 | Opcode::V_READFIRSTLANE_B32));
    let swaps_lanes = matches!(later.opcode, Some(Opcode::V_PERMLANE16_SWAP_B32 | Opcode::V_PERMLANE32_SWAP_B32));
    if earlier.writes.iter().any(|reg| reg.is_scalar()) {
        let is_written = |reg: &Reg| reg.is_scalar() && earlier.writes(*reg);
        let (reads_scalar, writes_exec) = (later.reads.iter().any(is_written), earlier.writes(Reg::EXEC));
        rule(is(Class::VMEM) && reads_scalar && generation >= Generation::Gfx8, 5);
        rule(is(Class::SMEM) && reads_scalar && generation == Generation::Gfx6, 4);
        rule(is(Class::DPP) && writes_exec, 5);
        rule(
            matches!(later.opcode, Some(Opcode::V_DIV_FMAS_F32 | Opcode::V_DIV_FMAS_F64)) && earlier.writes(Reg::VCC),
            4,
        );
        let selects_lane = matches!(later.opcode, Some(Opcode::V_READLANE_B32 | Opcode::V_WRITELANE_B32));
        rule(selects_lane && later.special.is_some_and(|lane| is_written(&lane)), 4);
        if is_cdna3 && is(Class::VALU) {
            let is_operand = |reg: &&Reg| !reg.overlaps(Reg::EXEC) || later.named_reads().contains(reg);
            rule(later.reads.iter().filter(is_operand).any(is_written), 2);
            rule(writes_exec && (reads_lane || selects_lane || swaps_lanes), 4);
        }
    }
    if is_cdna3 && (earlier.class.intersects(Class::TRANSCENDENTAL | Class::PARTIAL) || reads_lane || swaps_lanes) {
        let reads_result = is(Class::VALU) && later.reads_result_of(earlier);
        rule(reads_result && reads_lane, 1);
        rule(reads_result && swaps_lanes, 2);
        rule(reads_result && earlier.class.contains(Class::TRANSCENDENTAL) && !is(Class::TRANSCENDENTAL), 1);
        rule(earlier.class.contains(Class::PARTIAL), after_partial_write(earlier, later, target));
    }
    states
}

/// CDNA3 cannot forward a result that went to part of a register. Inline assembly may have made one.
fn after_partial_write(earlier: &Facts, later: &Facts, target: &Target) -> u8 {
    let touches = || earlier.writes.iter().any(|&reg| later.reads(reg) || later.writes(reg));
    u8::from(target.has(Feature::Gfx940Insts) && later.class.intersects(Class::VALU | Class::ASM) && touches())
}

fn after_scalar_alu(earlier: &Facts, later: &Facts, target: &Target) -> u8 {
    const HARDWARE_REGISTER: u16 = 0x3f;
    let generation = target.generation();
    if sets_hardware_register(earlier) && (earlier.immediate ^ later.immediate) & HARDWARE_REGISTER == 0 {
        return match later.opcode {
            Some(Opcode::S_GETREG_B32) => 2,
            _ if sets_hardware_register(later) => 1 + u8::from(generation >= Generation::Gfx8),
            _ => 0,
        };
    }
    if generation == Generation::Gfx6 {
        return if later.class.contains(Class::SMEM | Class::DESCRIPTOR) && later.reads_result_of(earlier) {
            4
        } else {
            0
        };
    }
    let reads_m0_early = match later.opcode {
        Some(Opcode::S_SENDMSG | Opcode::S_SENDMSGHALT | Opcode::S_TTRACEDATA) => generation >= Generation::Gfx8,
        _ if later.class.contains(Class::GDS) => generation >= Generation::Gfx8,
        Some(Opcode::S_MOVRELS_B32 | Opcode::S_MOVRELS_B64 | Opcode::S_MOVRELD_B32 | Opcode::S_MOVRELD_B64)
        | Some(Opcode::DS_READ_ADDTID_B32 | Opcode::DS_WRITE_ADDTID_B32) => generation == Generation::Gfx9,
        _ => later.class.intersects(Class::INTERPOLATION | Class::TO_LDS) && generation == Generation::Gfx9,
    };
    u8::from(reads_m0_early && earlier.writes(Reg::M0))
}

/// A store reads the rest of its data after it issues, if there are more than 64 bits.
fn after_store(earlier: &Facts, later: &Facts, target: &Target) -> u8 {
    let is_late = earlier.class.contains(Class::STORE) && target.generation() > Generation::Gfx6;
    let overwrites = |data| later.class.intersects(Class::VALU | Class::ASM) && later.writes(data);
    if is_late && earlier.special.is_some_and(overwrites) { 1 + u8::from(target.has(Feature::Gfx940Insts)) } else { 0 }
}
