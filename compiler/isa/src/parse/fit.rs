//! Fits what a statement says to one form of its opcode.

use super::cursor::{Result, fail, require};
use super::operand::{Argument, Value, float_bits, integer_bits, with_sign_applied};
use super::{Reader, Statement, modifiers};
use crate::layout::Variant;
use crate::modifier::{Modifier, ModifierSet};
use crate::plan::{Extent, Plan};
use crate::validate::{self, BAD_OPERAND, Place, TOO_FEW_OPERANDS};
use crate::{
    Accepts, Feature, Flags, Format, Generation, Inst, Modifiers, Operand, OperandInfo, Role, Target, Traits, ValueType,
};

/// Why a form does not fit. Of several, the one that got furthest is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Misfit {
    progress: usize,
    pub at: usize,
    pub message: &'static str,
}

fn misfit<T>(at: usize, message: &'static str) -> std::result::Result<T, Misfit> {
    Err(Misfit { progress: at, at, message })
}

const WRONG_MODE: &str = "operands are not valid for this GPU or mode";
const SYSTEM_SCOPE: u8 = 3;

/// The modifiers that are not zero when they are left out, or cannot be left out.
const WITH_DEFAULT: ModifierSet = {
    use Modifier::*;
    ModifierSet::of(&[Format, OpSelHi, DppCtrl, Dpp8, RowMask, BankMask, DstSel, DstUnused, Src0Sel, Src1Sel, Dim])
};
/// The modifiers that have an entry for each source.
const LISTS: ModifierSet = {
    use Modifier::*;
    ModifierSet::of(&[OpSel, OpSelLo, OpSelHi, NegLo, NegHi])
};

impl Statement {
    pub fn new(at: usize) -> Statement {
        let (arguments, written) = Default::default();
        Statement {
            at,
            arguments,
            mods: Modifiers::default(),
            seen: ModifierSet::NONE,
            written,
            needs_system_scope: None,
            has_float: false,
        }
    }

    /// Completes `plan`, and adds the operands and the unwritten modifiers to `inst`.
    pub fn fit(&self, inst: &mut Inst, plan: &mut Plan, target: &Target) -> std::result::Result<(), Misfit> {
        let has_saddr = !matches!(self.arguments.last(), Some(Argument { value: Value::Fixed(Operand::Off), .. }));
        plan.describe(target, &self.mods, Extent::counted(self.arguments.len(), has_saddr, plan.info));
        self.fit_operands(inst, plan, target)?;
        if !self.written.is_empty() {
            self.check_modifiers(plan, target)?;
        }
        self.complete_modifiers(&mut inst.mods, plan)?;
        if inst.mods.flags.contains(Flags::COMPR) {
            (inst.operands[2], inst.operands[4]) = (inst.operands[1], inst.operands[3]);
        }
        Ok(())
    }

    fn too_few<T>(&self) -> std::result::Result<T, Misfit> {
        Err(Misfit { progress: usize::MAX, at: self.at, message: TOO_FEW_OPERANDS })
    }

    pub fn fit_operands(&self, inst: &mut Inst, plan: &Plan, target: &Target) -> std::result::Result<(), Misfit> {
        let is_dual = matches!(plan.layout.variant, Variant::DualX | Variant::DualY);
        let omits_vcc = is_dual || self.arguments.len() < plan.slots().len() && may_omit_vcc(plan, target);
        let mut arguments = self.arguments.iter();
        for slot in plan.slots() {
            // Most operands are plain VGPRs, of which nothing else need be asked.
            if let [Argument { value: Value::Fixed(Operand::Reg(reg)), neg: false, abs: false, sext: false, .. }, ..] =
                *arguments.as_slice()
                && slot.accepts & (Accepts::VGPR | Accepts::HALF) == Accepts::VGPR
                && reg.is_vgpr()
                && reg.size == slot.dwords
            {
                inst.operands.push(reg.into());
                arguments.next();
                continue;
            }
            if omits_vcc && slot.takes(Accepts::VCC_ONLY) {
                inst.operands.push(target.vcc().into());
                continue;
            }
            let Some(argument) = arguments.next() else {
                if slot.role == Role::Offset {
                    inst.operands.push(Operand::Imm(0));
                    continue;
                }
                return self.written.first().map_or_else(|| self.too_few(), |&(_, at)| misfit(at, BAD_OPERAND));
            };
            let Some(operand) = typed(argument, slot, plan, &mut inst.mods, target) else {
                return misfit(argument.at, BAD_OPERAND);
            };
            validate::check_operand(plan, slot, operand, target).or_else(|message| misfit(argument.at, message))?;
            if slot.takes(Accepts::HALF) && operand.reg().is_some_and(|reg| reg.is_vgpr()) {
                self.check_half(argument, plan, target)?;
            }
            inst.operands.push(operand);
        }
        arguments.next().map_or(Ok(()), |extra| misfit(extra.at, BAD_OPERAND))
    }

    /// 16-bit operands are all halves, which needs `real-true16`, or all whole registers.
    fn check_half(&self, argument: &Argument, plan: &Plan, target: &Target) -> std::result::Result<(), Misfit> {
        let is_half = |argument: &Argument| matches!(argument.value, Value::Fixed(Operand::Half(..)));
        if is_half(argument) && !target.has(Feature::RealTrue16) {
            return Err(Misfit { progress: argument.at, at: self.at, message: WRONG_MODE });
        }
        let has_halves = plan.info.is(Traits::HALVES_ONLY) || self.arguments.iter().any(is_half);
        if is_half(argument) == has_halves { Ok(()) } else { misfit(argument.at, BAD_OPERAND) }
    }

    /// Checks that the form has each modifier, and that they come in its order.
    fn check_modifiers(&self, plan: &Plan, target: &Target) -> std::result::Result<(), Misfit> {
        let mut order = plan.layout.modifiers();
        let mut previous = None;
        for &(modifier, at) in &self.written {
            if !plan.admitted.has(modifier) {
                return misfit(at, modifiers::absence(modifier, plan.info.format, target));
            }
            match order.iter().position(|&known| known == modifier) {
                Some(position) => order = &order[position..],
                None if modifier.is_cache_policy() && previous.is_some_and(Modifier::is_cache_policy) => {}
                None => return misfit(at, BAD_OPERAND),
            }
            previous = Some(modifier);
        }
        Ok(())
    }

    /// Gives each modifier that is not written its default, and drops the bits of a list that has too many.
    fn complete_modifiers(&self, mods: &mut Modifiers, plan: &mut Plan) -> std::result::Result<(), Misfit> {
        let unwritten = plan.admitted.intersection(WITH_DEFAULT).difference(self.seen);
        let written = self.seen.intersection(LISTS);
        if unwritten != ModifierSet::NONE {
            self.set_defaults(unwritten, mods, plan)?;
        }
        for modifier in written.iter() {
            let value = if modifier == Modifier::OpSel { self.op_sel(plan)? } else { mods.get(modifier) };
            let has_extra_sign = value & 7 & !plan.value_mask(modifier) != 0 && plan.sources == 3;
            match modifier {
                Modifier::NegLo if has_extra_sign => return self.wrong(modifier, "invalid neg_lo operand"),
                Modifier::NegHi if has_extra_sign => return self.wrong(modifier, "invalid neg_hi operand"),
                _ => mods.set(modifier, value & plan.value_mask(modifier)),
            }
        }
        let on_sources = if mods.neg | mods.abs | mods.sext == 0 { ModifierSet::NONE } else { ModifierSet::ON_SOURCES };
        plan.activate(self.seen.union(unwritten).union(on_sources));
        Ok(())
    }

    fn set_defaults(
        &self,
        unwritten: ModifierSet,
        mods: &mut Modifiers,
        plan: &Plan,
    ) -> std::result::Result<(), Misfit> {
        let op_sel_hi = if plan.info.is(Traits::PACKED) { u8::MAX } else { 0 };
        let mut defaults = Modifiers { format: 1, op_sel_hi, ..Modifiers::default() };
        defaults.set_form_defaults(plan.layout.variant.form(), 2);
        for modifier in unwritten.iter() {
            match modifier {
                Modifier::DppCtrl | Modifier::Dpp8 => return self.too_few(),
                Modifier::Dim => return misfit(self.at, "missing dim operand"),
                _ => mods.set(modifier, defaults.get(modifier) & plan.value_mask(modifier)),
            }
        }
        Ok(())
    }

    fn wrong<T>(&self, modifier: Modifier, message: &'static str) -> std::result::Result<T, Misfit> {
        misfit(self.position(Place::Modifier(modifier)), message)
    }

    /// The list ends with the destination's bit, however many sources come before it.
    fn op_sel(&self, plan: &Plan) -> std::result::Result<u32, Misfit> {
        let written = u32::from(self.mods.op_sel);
        if plan.info.is(Traits::OP_SEL_OF_TWO) && written > 3 {
            return self.wrong(Modifier::OpSel, "invalid op_sel operand");
        }
        Ok(written & ((1 << plan.sources) - 1) | (written >> plan.op_sel_sources() & 1) << 3)
    }

    pub fn position(&self, place: Place) -> usize {
        let found = match place {
            Place::Whole => None,
            Place::Operand(position) => self.arguments.get(position).map(|argument| argument.at),
            Place::Modifier(modifier) => {
                self.written.iter().find(|(written, _)| written.name() == modifier.name()).map(|&(_, at)| at)
            }
        };
        found.unwrap_or(self.at)
    }
}

fn may_omit_vcc(plan: &Plan, target: &Target) -> bool {
    let is_plain = plan.layout.variant == Variant::Plain;
    target.generation() >= Generation::Gfx10 || is_plain && (plan.info.format == Format::Vopc || !plan.has(Role::Carry))
}

/// The operand that `argument` is in `slot`. Its `neg`, `abs` and `sext` go into `mods`.
#[inline(always)]
fn typed(
    argument: &Argument,
    slot: &OperandInfo,
    plan: &Plan,
    mods: &mut Modifiers,
    target: &Target,
) -> Option<Operand> {
    let mut value = argument.value;
    if argument.neg || argument.abs || argument.sext {
        let bit = 1 << slot.role.source()?;
        let allows = |is_written: bool, modifier| !is_written || plan.value_mask(modifier) & u32::from(bit) != 0;
        if allows(argument.neg, Modifier::Neg)
            && allows(argument.abs, Modifier::Abs)
            && allows(argument.sext, Modifier::Sext)
        {
            mods.neg |= bit * u8::from(argument.neg);
            mods.abs |= bit * u8::from(argument.abs);
            mods.sext |= bit * u8::from(argument.sext);
        } else {
            let general = plan.info.operands().iter().find(|general| general.role == slot.role)?;
            let can_fold =
                general.takes(Accepts::NEG) && slot.takes(Accepts::LITERAL) && !argument.sext && !plan.layout.is_wide();
            value = with_sign_applied(argument, slot.ty).filter(|_| can_fold)?;
        }
    }
    match value {
        Value::Fixed(operand) => Some(operand),
        Value::Int(value) => integer_bits(value, slot.ty, target).map(Operand::Imm),
        Value::Float(value) => float_bits(value, slot.ty, target).map(Operand::Imm),
    }
}

impl Reader<'_, '_> {
    /// Applies the rules to an instruction that fits.
    pub(super) fn finish(&mut self, statement: &Statement, inst: &Inst, plan: &Plan) -> Result<()> {
        validate::check_rules(inst, plan, self.target)
            .or_else(|invalid| fail(statement.position(invalid.place), invalid.message))?;
        if let Some(needs_system) = statement.needs_system_scope {
            let at = statement.position(Place::Modifier(Modifier::Th));
            require(needs_system == (inst.mods.scope == SYSTEM_SCOPE), at, "scope and th combination is not valid")?;
        }
        if statement.has_float {
            self.warn_of_lost_bits(statement, inst, plan);
        }
        Ok(())
    }

    fn warn_of_lost_bits(&mut self, statement: &Statement, inst: &Inst, plan: &Plan) {
        for ((argument, slot), operand) in statement.arguments.iter().zip(plan.slots()).zip(&inst.operands) {
            if let (Value::Float(value), ValueType::F64, Operand::Imm(bits)) = (argument.value, slot.ty, operand)
                && value.to_bits() as u32 != *bits as u32
            {
                let message =
                    "Can't encode literal as exact 64-bit floating-point operand. Low 32-bits will be set to zero";
                self.scope.warn(statement.at, message);
            }
        }
    }
}
