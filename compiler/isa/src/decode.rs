//! Bytes to instructions.
//!
//! The first nine bits give a short list of layouts. The first whose fixed bits match, whose opcode the target has and
//! whose fields make sense is the instruction.

use crate::constant::{self, LITERAL, sign_extend};
use crate::encode::{EXPORT_SOURCES, NO_ADDRESS_CODE, acc_control, no_saddr_code, ray_bits};
use crate::layout::{Bits, Control, Layout, Variant};
use crate::modifier::{Modifier, ModifierSet};
use crate::plan::{Extent, Plan};
use crate::{
    Accepts, Feature, Flags, Form, Format, Generation, Inst, Modifiers, Opcode, Operand, OperandInfo, Operands, Reg,
    Role, Target, Traits, dual, image, symbolic, tables, validate,
};

/// The instruction at the start of `bytes`, and its size. The constants in an instruction's own fields, branch offsets
/// among them, come zero-extended.
pub fn decode(bytes: &[u8], target: &Target) -> Option<(Inst, usize)> {
    decode_with(bytes, target, |inst, plan, size| (plan.misfits == 0).then(|| (inst.clone(), size)))?
}

/// Gives the instruction at the start of `bytes`, its plan and its size to `take`. Like `llvm-mc`, this lets an operand
/// of the wrong kind pass; the plan marks it.
#[inline]
pub(crate) fn decode_with<T>(
    bytes: &[u8],
    target: &Target,
    take: impl FnOnce(&mut Inst, &Plan, usize) -> T,
) -> Option<T> {
    let first = u32::from_le_bytes(*bytes.first_chunk()?);
    let word = u128::from_le_bytes(bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    }));
    for layout in tables::candidates(first, target).filter(|layout| word & layout.mask == layout.fixed) {
        let size = layout.bytes.into();
        let mut identified = identify(word, layout, target);
        let Some(&mut (opcode, ref mut plan)) = identified.as_mut().filter(|_| size <= bytes.len()) else { continue };
        let mut inst =
            Inst { opcode, form: layout.variant.form(), operands: Operands::new(), mods: Modifiers::default() };
        let mut decoder = Decoder { target, bytes, word, used: 0, size, literal: None, is_misfit: false };
        if decoder.instruction(&mut inst, plan).is_some() {
            return Some(take(&mut inst, plan, decoder.size));
        }
    }
    None
}

#[inline]
fn identify(word: u128, layout: &'static Layout, target: &Target) -> Option<(Opcode, Plan)> {
    let code = layout[Control::Op].get(word).checked_sub(layout.op_base.into())?;
    if matches!(layout.variant, Variant::DualX | Variant::DualY) {
        let opcode = dual::by_code(code)?;
        return Some((opcode, dual::plan(opcode, layout.variant, target)?.clone()));
    }
    let (opcode, cell) = tables::by_code(layout.format, code, target)?;
    Some((opcode, Plan::with_layout(cell, layout, target)?))
}

struct Decoder<'a> {
    target: &'a Target,
    bytes: &'a [u8],
    word: u128,
    /// The bits that have been read.
    used: u128,
    size: usize,
    literal: Option<u32>,
    /// Whether the last operand is of a kind that its slot cannot hold.
    is_misfit: bool,
}

impl Decoder<'_> {
    #[inline]
    fn read(&mut self, bits: &Bits) -> u32 {
        self.used |= bits.spread(u32::MAX);
        bits.get(self.word)
    }

    fn literal(&mut self) -> Option<u32> {
        if self.literal.is_none() {
            self.literal = Some(u32::from_le_bytes(*self.bytes.get(self.size..)?.first_chunk()?));
            self.size += 4;
        }
        self.literal
    }

    fn instruction(&mut self, inst: &mut Inst, plan: &mut Plan) -> Option<()> {
        self.operation(inst, plan)?;
        if plan.layout.variant == Variant::DualX {
            let layout = tables::layout(Format::Vop2, Variant::DualY, self.target)?;
            let (opcode, mut second) = identify(self.word, layout, self.target)?;
            inst.form = Form::Dual(opcode);
            self.operation(inst, &mut second).filter(|()| second.misfits == 0)?;
            // The two destinations differ in their lowest bit.
            let (first, second) = (inst.operands[0].reg()?, &mut inst.operands[plan.slots().len()]);
            *second = Reg::vgpr(second.reg()?.index() | !first.index() & 1, 1).into();
        }
        Some(())
    }

    fn operation(&mut self, inst: &mut Inst, plan: &mut Plan) -> Option<()> {
        let (layout, format) = (plan.layout, plan.info.format);
        // An ALU instruction's operands say which bits of its modifiers count; elsewhere the modifiers shape the operands.
        if format.is_valu() && !plan.info.is(Traits::SIZED_BY_FORMAT) {
            if plan.slots().is_empty() {
                plan.describe(self.target, &inst.mods, Extent::default());
            }
            self.modifiers(plan, &mut inst.mods)?;
        } else {
            plan.sources = 3;
            self.modifiers(plan, &mut inst.mods)?;
            if format.is_image() {
                return self.image(inst, plan);
            }
            let extent = self.extent(plan, &inst.mods)?;
            plan.describe(self.target, &inst.mods, extent);
        }
        if plan.info.is(Traits::DOT) && format == Format::Vop3 {
            // Its factors are whole registers.
            inst.mods.op_sel &= !0b11;
        } else if inst.mods.index_key != 0 && inst.mods.index_key >= validate::index_keys(inst.opcode, self.target) {
            return None;
        }
        let mut misfits = 0;
        for (position, slot) in plan.slots().iter().enumerate() {
            let operand = match slot.role {
                Role::Offset => self.scalar_offset(plan, &mut inst.mods)?,
                _ => self.operand(plan, slot, &inst.mods)?,
            };
            inst.operands.push(operand);
            misfits |= u16::from(std::mem::take(&mut self.is_misfit)) << position;
        }
        plan.misfits = misfits;
        (self.word & layout.strict & !self.used == 0).then_some(())
    }

    fn modifiers(&mut self, plan: &mut Plan, mods: &mut Modifiers) -> Option<()> {
        let mut present = ModifierSet::NONE;
        for modifier in plan.admitted.iter() {
            let bits = &plan.layout[modifier];
            let value = match bits.get(self.word) {
                0 => continue,
                value if modifier == Modifier::SignedOffset => sign_extend(value.into(), bits.width()) as u32,
                value if symbolic::value_names(modifier).is_some_and(|names| value as usize >= names.len()) => {
                    return None;
                }
                value => value & plan.value_mask(modifier),
            };
            self.used |= bits.spread(value);
            mods.set(modifier, value);
            present = present.with(modifier);
        }
        plan.activate(present.with(Modifier::ScalarOffset));
        (self.has_fixed_bits(plan, mods) && plan.has_required_flags(mods)).then_some(())
    }

    /// Checks the bits that the opcode or another field decides.
    #[inline]
    fn has_fixed_bits(&mut self, plan: &Plan, mods: &Modifiers) -> bool {
        let layout = plan.layout;
        if layout[Control::NotFi].exists()
            && (self.read(&layout[Control::NotFi]) == 1) == mods.flags.contains(Flags::FI)
        {
            return false;
        }
        let ones = match plan.info.format {
            Format::Vop3p
                if self.target.generation() >= Generation::Gfx12 && plan.info.is(Traits::WMMA | Traits::NEG_C_ONLY) =>
            {
                layout[Modifier::OpSelHi].put(u32::MAX)
            }
            Format::Mimg if plan.info.is(Traits::RAY) => ray_bits(layout),
            _ => 0,
        };
        self.word & ones == ones
    }

    fn extent(&mut self, plan: &Plan, mods: &Modifiers) -> Option<Extent> {
        let format = plan.info.format;
        if !format.is_flat() {
            return Some(Extent { is_full: plan.layout[Role::Imm].get(self.word) != 0, ..Extent::default() });
        }
        let has_saddr = self.has_saddr(plan);
        let is_valid = format != Format::Flat || !has_saddr;
        is_valid.then_some(Extent { is_full: mods.asks_for_old_value(), has_saddr, more_addresses: 0 })
    }

    fn has_saddr(&self, plan: &Plan) -> bool {
        let code = plan.layout[Role::Saddr].get(self.word);
        code != no_saddr_code(plan.info.format, self.target) && !self.has_no_address(plan)
    }

    fn has_no_address(&self, plan: &Plan) -> bool {
        let is_possible = plan.info.format == Format::Scratch && self.target.generation() == Generation::Gfx10;
        is_possible && plan.layout[Role::Saddr].get(self.word) == NO_ADDRESS_CODE
    }

    /// Whether an operand that may be `off` is so.
    fn is_off(&self, plan: &Plan, slot: &OperandInfo) -> bool {
        let layout = plan.layout;
        match slot.role {
            _ if slot.accepts == Accepts::OFF => true,
            Role::Saddr => !self.has_saddr(plan),
            Role::Vaddr if layout[Control::Sve].exists() => layout[Control::Sve].get(self.word) == 0,
            Role::Vaddr => self.has_no_address(plan),
            role if plan.info.format == Format::Exp => layout[Control::Enable].get(self.word) >> role as u32 & 1 == 0,
            _ => false,
        }
    }

    #[inline(always)]
    fn operand(&mut self, plan: &Plan, slot: &OperandInfo, mods: &Modifiers) -> Option<Operand> {
        let mut bits = &plan.layout[slot.role];
        if slot.takes(Accepts::OFF | Accepts::VCC_ONLY) {
            if slot.takes(Accepts::VCC_ONLY) {
                return Some(self.target.vcc().into());
            } else if self.is_off(plan, slot) {
                return Some(Operand::Off);
            } else if mods.flags.contains(Flags::COMPR) {
                bits = &plan.layout[EXPORT_SOURCES[slot.role as usize / 2]];
            }
        }
        let code = self.read(bits);
        if slot.role == Role::Literal {
            Some(Operand::Imm(self.literal()?.into()))
        } else if !slot.ty.is_value() {
            Some(Operand::Imm(code.into()))
        } else if code >= 256 || bits.width() <= 8 && slot.takes(Accepts::VGPR | Accepts::AGPR) {
            self.vector(plan, slot, code as u16 & 0xff, mods)
        } else if slot.role == Role::Sdst
            && plan.layout[Control::Sd].exists()
            && self.read(&plan.layout[Control::Sd]) == 0
        {
            Some(self.target.vcc().into())
        } else {
            self.scalar(slot, code)
        }
    }

    #[inline(always)]
    fn vector(&mut self, plan: &Plan, slot: &OperandInfo, index: u16, mods: &Modifiers) -> Option<Operand> {
        let reg = match slot.accepts & (Accepts::VGPR | Accepts::AGPR) {
            Accepts::VGPR => Reg::vgpr(index, slot.dwords),
            Accepts::AGPR => Reg::agpr(index, slot.dwords),
            either if either.is_empty() => {
                self.is_misfit = true;
                Reg::vgpr(index, slot.dwords)
            }
            _ if self.read(&plan.layout[acc_control(slot.role)]) == 1 => Reg::agpr(index, slot.dwords),
            _ => Reg::vgpr(index, slot.dwords),
        };
        if !slot.takes(Accepts::HALF) {
            return (index + u16::from(reg.size) <= 256).then_some(reg.into());
        }
        Some(match (self.target.has(Feature::RealTrue16), plan.layout.is_wide()) {
            (true, true) => Operand::Half(reg, u32::from(mods.op_sel) & slot.role.op_sel_bit() != 0),
            (true, false) => Operand::Half(Reg::vgpr(index & 0x7f, 1), index >= 0x80),
            (false, _) if plan.info.is(Traits::HALVES_ONLY) => return None,
            (false, is_wide) => {
                self.is_misfit = !is_wide && index >= 0x80;
                (!self.is_misfit || !slot.def).then_some(reg.into())?
            }
        })
    }

    fn scalar(&mut self, slot: &OperandInfo, code: u32) -> Option<Operand> {
        let constant = match code {
            // The dword is read even where the target allows none, so that it is not taken for an instruction.
            LITERAL => Some(constant::literal_value(self.literal()?, slot.ty)),
            _ => constant::inline_value(code, slot.ty),
        };
        if let Some(value) = constant {
            self.is_misfit = !slot.takes(Accepts::INLINE);
            return Some(Operand::Imm(value));
        }
        let reg = Reg::from_scalar_code(code, slot.dwords, self.target)?;
        self.is_misfit = match reg {
            Reg::LDS_DIRECT if slot.dwords > 1 => return None,
            _ if reg.is_sizeless() && reg != Reg::NULL && slot.dwords > 2 => return None,
            Reg::LDS_DIRECT => !slot.takes_lds_direct(),
            _ => !slot.takes(Accepts::SGPR),
        };
        Some(reg.into())
    }

    fn scalar_offset(&mut self, plan: &Plan, mods: &mut Modifiers) -> Option<Operand> {
        let layout = plan.layout;
        let field = |bits: Bits| bits.get(self.word);
        let (bits, soffset) = (field(layout[Role::Offset]), field(layout[Role::Soffset]));
        let is_signed = self.target.generation() >= Generation::Gfx9;
        let offset = if is_signed { sign_extend(bits.into(), layout[Role::Offset].width()) } else { bits.into() };
        let register = |code| Reg::from_scalar_code(code, 1, self.target);
        let (reg, has_offset) = if layout[Control::Imm].exists() {
            match (field(layout[Control::Imm]), field(layout[Control::Soe])) {
                (1, 0) => return Some(Operand::Imm(offset)),
                (_, 0) if layout.literal && bits == LITERAL => return Some(Operand::Imm(self.literal()?.into())),
                (_, 0) => (register(bits & 0x7f)?, false),
                (imm, _) => {
                    mods.flags.set(Flags::SOE, imm == 0);
                    (register(soffset)?, imm == 1)
                }
            }
        } else {
            let (reg, has_offset) = (register(soffset)?, offset != 0 || self.target.generation() >= Generation::Gfx12);
            if reg == Reg::NULL && has_offset || plan.has(Role::Soffset) {
                return Some(Operand::Imm(offset));
            }
            (reg, has_offset)
        };
        if has_offset {
            mods.flags |= Flags::BOTH_OFFSETS;
            mods.offset = offset as i32;
        }
        Some(reg.into())
    }

    fn image(&mut self, inst: &mut Inst, plan: &mut Plan) -> Option<()> {
        let layout = plan.layout;
        let extra = 4 * self.read(&layout[Control::Nsa]) as usize;
        let packed = self.read(&layout[Control::MoreAddresses]).to_le_bytes();
        let more = if extra == 0 { &packed } else { self.bytes.get(self.size..self.size + extra)? };
        self.size += extra;
        let mut sizes = image::address_sizes(inst.opcode, plan, &inst.mods, extra > 0, self.target);
        sizes.truncate(more.len() + 1);
        plan.describe(self.target, &inst.mods, Extent { more_addresses: sizes.len() - 1, ..Extent::default() });
        for (position, &(mut slot)) in plan.slots().iter().enumerate() {
            if position == 0 {
                let (first, size) = (layout[slot.role].get(self.word), image::data_size(plan, &inst.mods, self.target));
                slot.set_size(image::shown_data_size(inst.opcode, plan, first, size));
            } else if slot.role == Role::Vaddr {
                slot.set_size(sizes[position - 1]);
            }
            inst.operands.push(match position {
                2.. if slot.role == Role::Vaddr => self.vector(plan, &slot, more[position - 2].into(), &inst.mods)?,
                _ => self.operand(plan, &slot, &inst.mods)?,
            });
        }
        (self.word & layout.strict & !self.used == 0).then_some(())
    }
}
