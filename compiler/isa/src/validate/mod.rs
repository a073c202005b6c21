//! What the hardware cannot do.
//!
//! There are two stages. The first asks whether the operands and modifiers fit a form at all, and the parser uses it to
//! choose one. The second holds the rules that span operands.

mod alu;
mod memory;

use std::fmt;

pub(crate) use alu::index_keys;

use crate::constant::{fits, fits_signed, is_inline_constant};
use crate::layout::Variant;
use crate::modifier::{Modifier, ModifierSet};
use crate::plan::Plan;
use crate::{
    Accepts, Feature, Flags, Form, Inst, Modifiers, Opcode, Operand, OperandInfo, Reg, Role, Target, ValueType, dual,
};

pub(crate) const BAD_OPERAND: &str = "invalid operand for instruction";
pub(crate) const TOO_FEW_OPERANDS: &str = "too few operands for instruction";
pub(crate) const NOT_ON_TARGET: &str = "instruction not supported on this GPU";

/// Why an instruction is not valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// In `llvm-mc`'s words where it has any.
    pub message: &'static str,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Whole,
    Operand(usize),
    Modifier(Modifier),
}

impl Place {
    pub fn invalid(self, message: &'static str) -> Invalid {
        Invalid { message, place: self }
    }

    /// An error here unless `is_valid`.
    fn require(self, is_valid: bool, message: &'static str) -> Result<(), Invalid> {
        if is_valid { Ok(()) } else { Err(self.invalid(message)) }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Whole => f.write_str(self.message),
            Place::Operand(position) => write!(f, "{} (operand {})", self.message, position + 1),
            Place::Modifier(modifier) => write!(f, "{} ({})", self.message, modifier.name()),
        }
    }
}

impl std::error::Error for Invalid {}

/// Checks that `target` can encode and run `inst`. A 16-bit operand may be a whole VGPR or a half, whichever the
/// target's assembly syntax has.
pub fn validate(inst: &Inst, target: &Target) -> Result<(), Invalid> {
    with_plan(inst, target, |_| ())
}

/// Validates `inst` and gives its plan to `take`.
#[inline]
pub(crate) fn with_plan<T>(inst: &Inst, target: &Target, take: impl FnOnce(&Plan) -> T) -> Result<T, Invalid> {
    let plan = Plan::of(inst, target);
    let plan = plan.as_ref().ok_or_else(|| {
        let has_opcode = target.supports(inst.opcode);
        Place::Whole.invalid(if has_opcode {
            "this variant of the instruction is not supported"
        } else {
            NOT_ON_TARGET
        })
    })?;
    check(inst, plan, target).map(|()| take(plan))
}

/// Validates an instruction whose plan is known.
pub(crate) fn check(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    if let Form::Dual(_) = inst.form {
        let halves = dual::split(inst, target).ok_or(Place::Whole.invalid(TOO_FEW_OPERANDS))?;
        check_operands(halves[0].0, halves[0].1, 0, target)?;
        check_operands(halves[1].0, halves[1].1, halves[0].1.len(), target)?;
    } else {
        check_operands(plan, &inst.operands, 0, target)?;
    }
    check_nothing_is_lost(plan, &inst.mods)?;
    check_rules(inst, plan, target)
}

fn check_operands(plan: &Plan, operands: &[Operand], first: usize, target: &Target) -> Result<(), Invalid> {
    let slots = plan.slots();
    for (position, (slot, &operand)) in slots.iter().zip(operands).enumerate() {
        check_operand(plan, slot, operand, target)
            .map_err(|message| Place::Operand(first + position).invalid(message))?;
    }
    Place::Whole.require(operands.len() >= slots.len(), TOO_FEW_OPERANDS)?;
    Place::Operand(first + slots.len()).require(operands.len() == slots.len(), BAD_OPERAND)
}

/// Checks that `operand` is of a kind and size that `slot` takes.
#[inline(always)]
pub(crate) fn check_operand(
    plan: &Plan,
    slot: &OperandInfo,
    operand: Operand,
    target: &Target,
) -> Result<(), &'static str> {
    match operand {
        Operand::Reg(reg) if !reg.is_scalar() && takes_vector(plan, slot, reg) => Ok(()),
        _ => check_other_operand(plan, slot, operand, target),
    }
}

fn check_other_operand(plan: &Plan, slot: &OperandInfo, operand: Operand, target: &Target) -> Result<(), &'static str> {
    let is_valid = match operand {
        Operand::Reg(reg) if slot.takes(Accepts::VCC_ONLY) => reg == target.vcc(),
        Operand::Reg(reg) if reg.is_scalar() => takes_scalar(plan, slot, reg) && reg.code(target).is_some(),
        Operand::Reg(_) => false,
        Operand::Half(reg, _) => slot.takes(Accepts::HALF) && reg.is_vgpr() && takes_vector(plan, slot, reg),
        Operand::Off => slot.takes(Accepts::OFF),
        Operand::Expr(_) if slot.ty == ValueType::Branch => true,
        Operand::Expr(_) => slot.takes(Accepts::LITERAL) && matches!(slot.ty, ValueType::B32 | ValueType::F32),
        Operand::Imm(value) if slot.role == Role::Literal => fits(value, 32),
        Operand::Imm(value) if !slot.ty.is_value() => fits_field(plan, slot, value),
        Operand::Imm(bits) if slot.takes(Accepts::INLINE) && is_inline_constant(bits, slot.ty, target) => true,
        Operand::Imm(bits) if slot.takes(Accepts::LITERAL) => {
            if slot.ty == ValueType::F64 {
                bits as u32 == 0
            } else {
                fits(bits, 32)
            }
        }
        Operand::Imm(_) if slot.takes(Accepts::INLINE) && plan.layout.is_wide() && !plan.layout.literal => {
            return Err("literal operands are not supported");
        }
        Operand::Imm(_) => false,
    };
    if is_valid { Ok(()) } else { Err(BAD_OPERAND) }
}

#[inline]
fn takes_vector(plan: &Plan, slot: &OperandInfo, reg: Reg) -> bool {
    // In the 32-bit encodings, the top bit of a 16-bit operand's number picks the half.
    let limit = if slot.takes(Accepts::HALF) && !plan.layout.is_wide() { 128 } else { 256 };
    slot.takes(if reg.is_vgpr() { Accepts::VGPR } else { Accepts::AGPR })
        && (reg.size == slot.dwords || slot.dwords == 0)
        && reg.index() + u16::from(reg.size) <= limit
}

fn takes_scalar(plan: &Plan, slot: &OperandInfo, reg: Reg) -> bool {
    let width = plan.layout[slot.role].width();
    match reg {
        _ if slot.takes(Accepts::ONLY_M0) => reg == Reg::M0,
        Reg::NULL => slot.takes(Accepts::SGPR | Accepts::INLINE) && !slot.takes(Accepts::NO_NULL),
        Reg::LDS_DIRECT => slot.takes_lds_direct() && width > 8,
        _ if reg.is_sizeless() => {
            let is_wide_enough = slot.dwords <= if slot.takes(Accepts::INLINE) { 2 } else { reg.size };
            slot.takes(Accepts::SGPR | Accepts::INLINE)
                && is_wide_enough
                && !slot.def
                && width >= 8
                && slot.ty.is_value()
        }
        _ if reg.is_ttmp() && !reg.size.is_power_of_two() => false,
        Reg::M0 if slot.takes(Accepts::NO_M0) => false,
        Reg::EXEC | Reg::EXEC_LO | Reg::EXEC_HI if slot.takes(Accepts::NO_EXEC) => false,
        // This code means `off`.
        Reg::EXEC_HI if slot.role == Role::Saddr => false,
        _ => {
            slot.takes(Accepts::SGPR)
                && reg.size == slot.dwords
                && reg.index().is_multiple_of(Reg::scalar_alignment(reg.size))
        }
    }
}

fn fits_field(plan: &Plan, slot: &OperandInfo, value: i64) -> bool {
    let width = plan.layout[slot.role].width();
    match slot.ty {
        // Its range is a rule of its own.
        ValueType::Offset => true,
        ValueType::U16 | ValueType::Endpgm => value >= 0 && fits(value, width),
        _ => fits(value, width),
    }
}

/// Checks that every modifier that is set has a place in the encoding.
fn check_nothing_is_lost(plan: &Plan, mods: &Modifiers) -> Result<(), Invalid> {
    let mut kept = Modifiers { op_sel_hi: mods.op_sel_hi, ..Modifiers::default() };
    kept.flags = mods.flags & (Flags::BOTH_OFFSETS | Flags::SOE);
    if plan.layout.variant == Variant::Sdwa {
        // A selector with nothing to select is harmless.
        (kept.dst_sel, kept.dst_unused, kept.src0_sel, kept.src1_sel) =
            (mods.dst_sel, mods.dst_unused, mods.src0_sel, mods.src1_sel);
    }
    for modifier in plan.active().iter() {
        kept.set(modifier, kept.get(modifier) | mods.get(modifier) & plan.value_mask(modifier));
    }
    Place::Whole.require(kept == *mods, "a modifier is set that this form of the instruction does not have")
}

/// Checks the rules that an instruction must keep once its operands fit.
pub(crate) fn check_rules(inst: &Inst, plan: &Plan, target: &Target) -> Result<(), Invalid> {
    let format = plan.info.format;
    if format.is_salu() || format.is_valu() {
        alu::check(inst, plan, target)?;
    } else {
        memory::check(inst, plan, target)?;
    }
    check_alignment(inst, target)?;
    for modifier in plan.active().difference(ModifierSet::ON_SOURCES.with(Modifier::ScalarOffset)).iter() {
        let (value, bits) = (inst.mods.get(modifier), &plan.layout[modifier]);
        let is_within = match modifier {
            Modifier::SignedOffset => fits_signed((value as i32).into(), bits.width()),
            _ => (value & plan.value_mask(modifier)) >> bits.width() == 0,
        };
        Place::Modifier(modifier).require(is_within, "value is out of range")?;
    }
    Ok(())
}

fn check_alignment(inst: &Inst, target: &Target) -> Result<(), Invalid> {
    let is_odd = |operand: &Operand| matches!(operand, Operand::Reg(reg) if !reg.is_scalar() && reg.size > 1 && reg.unit % 2 == 1);
    let is_needed = target.has(Feature::AlignedVgprTuples) && inst.opcode != Opcode::DS_READ_B96_TR_B6;
    let is_aligned = !is_needed || !inst.operands.iter().any(is_odd);
    Place::Whole.require(is_aligned, "invalid register class: vgpr tuples must be 64 bit aligned")
}
