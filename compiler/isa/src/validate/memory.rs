//! The rules of memory instructions and exports.

use super::{BAD_OPERAND, Invalid, Place, TOO_FEW_OPERANDS};
use crate::constant::fits_signed;
use crate::modifier::Modifier;
use crate::plan::Plan;
use crate::symbolic::export;
use crate::{Accepts, Feature, Flags, Format, Generation, Inst, Operand, Role, Target, Traits, image};

pub(super) fn check(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    Place::Whole.require(plan.has_required_flags(&inst.mods), TOO_FEW_OPERANDS)?;
    let wants_too_much = plan.info.is(Traits::NO_RETURN) && inst.mods.asks_for_old_value();
    Place::Modifier(Modifier::Glc).require(!wants_too_much, "instruction must not use glc")?;
    if target.has(Feature::Gfx90aInsts) {
        check_accumulation_registers(inst, plan)?;
    }
    match plan.info.format {
        Format::Smem => check_scalar(inst, plan, target),
        Format::Ds => check_ds(inst, plan, target),
        Format::Mubuf | Format::Mtbuf => check_buffer(inst, plan, target),
        Format::Flat | Format::Global | Format::Scratch => check_flat(inst, plan, target),
        Format::Mimg | Format::Vsample => check_image(inst, plan, target),
        Format::Exp => {
            let is_known = inst.operands[0].imm().is_some_and(|id| export::name(id as u32, target).is_some());
            Place::Operand(0).require(is_known, "exp target is not supported on this GPU")
        }
        _ => Ok(()),
    }
}

fn check_accumulation_registers(inst: &Inst, plan: &Plan) -> Result<(), Invalid> {
    let data = plan.slots().iter().zip(&inst.operands).filter(|(slot, _)| slot.takes(Accepts::DATA));
    let mut kinds = data.filter_map(|(_, operand)| Some(operand.reg()?.is_agpr()));
    let is_uniform = kinds.next().is_none_or(|first| kinds.all(|kind| kind == first));
    Place::Whole.require(is_uniform, "invalid register class: data and dst should be all VGPR or AGPR")
}

fn check_scalar(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    Place::Modifier(Modifier::Th).require(!(4..7).contains(&inst.mods.th), "invalid th value for SMEM instruction")?;
    let (place, offset) = match plan.find(Role::Offset, &inst.operands) {
        Some((position, Operand::Imm(offset))) => {
            let has_second = inst.mods.offset != 0 || inst.mods.flags.contains(Flags::BOTH_OFFSETS);
            Place::Modifier(Modifier::ScalarOffset).require(!has_second, BAD_OPERAND)?;
            (Place::Operand(position), offset)
        }
        _ => (Place::Modifier(Modifier::ScalarOffset), inst.mods.offset.into()),
    };
    let (range, message) = match target.generation() {
        Generation::Gfx6 => (0..1 << 8, BAD_OPERAND),
        Generation::Gfx7 => (0..1 << 32, BAD_OPERAND),
        Generation::Gfx12 => (-1 << 23..1 << 23, "expected a 24-bit signed offset"),
        Generation::Gfx8 => (0..1 << 20, "expected a 20-bit unsigned offset"),
        _ if plan.info.is(Traits::BUFFER) => (0..1 << 20, "expected a 20-bit unsigned offset"),
        _ => (-1 << 20..1 << 20, "expected a 21-bit signed offset"),
    };
    place.require(range.contains(&offset), message)
}

fn check_ds(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    if plan.admitted.has(Modifier::Offset) {
        Place::Modifier(Modifier::Offset).require(inst.mods.offset >> 16 == 0, "expected a 16-bit unsigned offset")?;
    }
    if plan.info.is(Traits::GDS_ONLY) {
        let is_odd = inst.operands.first().and_then(|data| data.reg()).is_some_and(|reg| reg.unit % 2 == 1);
        return Place::Operand(0)
            .require(!is_odd || !target.has(Feature::AlignedVgprTuples), "vgpr must be even aligned");
    }
    let is_available = target.has(Feature::Gds) || !inst.mods.flags.contains(Flags::GDS);
    Place::Modifier(Modifier::Gds).require(is_available, "gds modifier is not supported on this GPU")
}

fn check_buffer(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    let flags = inst.mods.flags;
    let mixes_modes = flags.contains(Flags::ADDR64) && flags.intersects(Flags::IDXEN | Flags::OFFEN);
    Place::Modifier(Modifier::Addr64).require(!mixes_modes, BAD_OPERAND)?;
    Place::Modifier(Modifier::Tfe).require(!flags.contains(Flags::LDS | Flags::TFE), BAD_OPERAND)?;
    let lacks_lds = plan.info.is(Traits::WIDE_LDS) && !target.has(Feature::Gfx950Insts);
    Place::Modifier(Modifier::Lds).require(!lacks_lds || !flags.contains(Flags::LDS), BAD_OPERAND)?;
    if target.generation() >= Generation::Gfx12 {
        let fits = fits_signed(inst.mods.offset.into(), 24);
        return Place::Modifier(Modifier::SignedOffset).require(fits, "expected a 24-bit signed offset");
    }
    Place::Modifier(Modifier::Offset).require(inst.mods.offset >> 12 == 0, "expected a 12-bit unsigned offset")
}

fn check_flat(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    let is_flat = plan.info.format == Format::Flat;
    let (range, message) = match target.generation() {
        Generation::Gfx12 => (-1 << 23..1 << 23, "expected a 24-bit signed offset"),
        Generation::Gfx10 if is_flat => (0..1 << 11, "expected a 11-bit unsigned offset"),
        Generation::Gfx10 => (-1 << 11..1 << 11, "expected a 12-bit signed offset"),
        Generation::Gfx9 | Generation::Gfx11 if is_flat => (0..1 << 12, "expected a 12-bit unsigned offset"),
        Generation::Gfx9 | Generation::Gfx11 => (-1 << 12..1 << 12, "expected a 13-bit signed offset"),
        _ => (0..1, "flat offset modifier is not supported on this GPU"),
    };
    Place::Modifier(Modifier::Offset).require(range.contains(&inst.mods.offset), message)?;
    if !plan.info.is(Traits::ATOMIC) {
        return Ok(());
    }
    let (must, must_not) = match target.generation() {
        Generation::Gfx12 => {
            ("instruction must use th:TH_ATOMIC_RETURN", "instruction must not use th:TH_ATOMIC_RETURN")
        }
        _ if target.has(Feature::Gfx940Insts) => ("instruction must use sc0", "instruction must not use sc0"),
        _ => ("instruction must use glc", "instruction must not use glc"),
    };
    match plan.slots()[0].def {
        true => Place::Whole.require(inst.mods.asks_for_old_value(), must),
        false => Place::Modifier(Modifier::Glc).require(!inst.mods.asks_for_old_value(), must_not),
    }
}

fn check_image(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    let (info, mods) = (plan.info, &inst.mods);
    let is_msaa = mods.dim >= image::FIRST_MSAA_DIMENSION;
    Place::Modifier(Modifier::Dim).require(is_msaa || !info.is(Traits::MSAA), "invalid dim; must be MSAA type")?;
    let has_right_data = inst.operands[0].reg().is_none_or(|reg| reg.size == image::data_size(plan, mods, target));
    let message =
        match (target.has(Feature::Gfx90aInsts), plan.admitted.has(Modifier::D16) && !target.has(Feature::UnpackedD16))
        {
            (true, true) => "image data size does not match dmask and d16",
            (true, false) => "image data size does not match dmask",
            (false, true) => "image data size does not match dmask, d16 and tfe",
            (false, false) => "image data size does not match dmask and tfe",
        };
    Place::Whole.require(has_right_data, message)?;
    check_image_addresses(inst, plan, target)?;
    let dmask = Place::Modifier(Modifier::Dmask);
    if info.is(Traits::ATOMIC) {
        let masks = if image::sends_pair(inst.opcode) { [0x3, 0xf] } else { [0x1, 0x3] };
        dmask.require(masks.contains(&mods.dmask), "invalid atomic image dmask")?;
    }
    let is_one_channel = !info.is(Traits::GATHER) || mods.dmask.is_power_of_two();
    dmask.require(is_one_channel, "invalid image_gather dmask: only one bit must be set")
}

fn check_image_addresses(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    let written = inst.operands[image::addresses(plan)].iter().filter_map(|operand| Some(operand.reg()?.size));
    let written: image::AddressSizes = written.collect();
    // Older assemblers had no tuples of five to seven registers.
    let is_padded = |needed: u8| written[..] == [8] && (5..8).contains(&needed);
    if target.generation() < Generation::Gfx10 {
        let range = image::address_range(plan);
        let is_valid = written.len() == 1 && range.contains(&written[0]) || is_padded(*range.end());
        return Place::Operand(1).require(is_valid, BAD_OPERAND);
    }
    let needed = image::address_sizes(inst.opcode, plan, &inst.mods, written.len() > 1, target);
    let message = match plan.info.is(Traits::RAY) {
        true => "image address size does not match a16",
        false => "image address size does not match dim and a16",
    };
    Place::Whole.require(written == needed || needed.len() == 1 && is_padded(needed[0]), message)
}
