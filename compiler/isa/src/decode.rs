//! Bytes to instructions.
//!
//! The first nine bits give a short list of layouts. The first whose fixed bits match, whose opcode the target has and
//! whose fields make sense is the instruction.

use crate::constant::{self, LITERAL, sign_extend};
use crate::encode::{EXPORT_SOURCES, NO_ADDRESS_CODE, acc_control, no_saddr_code};
use crate::layout::{Bits, Control, Layout, Variant};
use crate::modifier::Modifier;
use crate::plan::{Extent, Plan};
use crate::{
    Accepts, Feature, Flags, Form, Format, Generation, Inst, Modifiers, Opcode, Operand, OperandInfo, Operands, Reg,
    Role, Target, Traits, dual, image, symbolic, tables,
};

/// The instruction at the start of `bytes`, and its size. The constants in an instruction's own fields, branch offsets
/// among them, come zero-extended.
pub fn decode(bytes: &[u8], target: &Target) -> Option<(Inst, usize)> {
    decode_with(bytes, target, |inst, _, size| (inst.clone(), size))
}

/// Gives the instruction at the start of `bytes`, its plan and its size to `take`.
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
        let Some((opcode, mut plan)) = identify(word, layout, target).filter(|_| size <= bytes.len()) else { continue };
        let mut inst =
            Inst { opcode, form: layout.variant.form(), operands: Operands::new(), mods: Modifiers::default() };
        let mut decoder = Decoder { target, bytes, word, used: 0, size, literal: None };
        if decoder.instruction(&mut inst, &mut plan).is_some() {
            return Some(take(&mut inst, &plan, decoder.size));
        }
    }
    None
}

#[inline]
fn identify(word: u128, layout: &'static Layout, target: &Target) -> Option<(Opcode, Plan)> {
    let code = layout[Control::Op].get(word).checked_sub(layout.op_base.into())?;
    if matches!(layout.variant, Variant::DualX | Variant::DualY) {
        let opcode = dual::by_code(code)?;
        return Some((opcode, dual::plan(opcode, layout.variant, &target.with(Feature::Wave32, true))?));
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
}

impl Decoder<'_> {
    #[inline]
    fn read(&mut self, bits: Bits) -> u32 {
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
            self.operation(inst, &mut second)?;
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
            plan.describe(self.target, &inst.mods, Extent::default());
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
        for slot in plan.slots() {
            let operand = match slot.role {
                Role::Offset => self.scalar_offset(plan, &mut inst.mods)?,
                _ => self.operand(plan, slot, &inst.mods)?,
            };
            inst.operands.push(operand);
        }
        (self.word & layout.strict & !self.used == 0).then_some(())
    }

    fn modifiers(&mut self, plan: &Plan, mods: &mut Modifiers) -> Option<()> {
        for (modifier, bits) in plan.modifiers() {
            let mask = plan.value_mask(modifier);
            self.used |= bits.spread(mask);
            let value = match bits.get(self.word) & mask {
                0 => continue,
                value if modifier == Modifier::SignedOffset => sign_extend(value.into(), bits.width()) as u32,
                value if symbolic::value_names(modifier).is_some_and(|names| value as usize >= names.len()) => {
                    return None;
                }
                value => value,
            };
            mods.set(modifier, value);
        }
        let not_fi = plan.layout[Control::NotFi];
        let is_marked = !not_fi.exists() || (not_fi.get(self.word) == 1) != mods.flags.contains(Flags::FI);
        (is_marked && plan.has_required_flags(mods)).then_some(())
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

    #[inline]
    fn operand(&mut self, plan: &Plan, slot: &OperandInfo, mods: &Modifiers) -> Option<Operand> {
        let mut bits = plan.layout[slot.role];
        if slot.takes(Accepts::OFF | Accepts::VCC_ONLY) {
            if slot.takes(Accepts::VCC_ONLY) {
                return Some(self.target.vcc().into());
            } else if self.is_off(plan, slot) {
                return Some(Operand::Off);
            } else if mods.flags.contains(Flags::COMPR) {
                bits = plan.layout[EXPORT_SOURCES[slot.role as usize / 2]];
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
            && self.read(plan.layout[Control::Sd]) == 0
        {
            Some(self.target.vcc().into())
        } else {
            self.scalar(slot, code)
        }
    }

    #[inline]
    fn vector(&mut self, plan: &Plan, slot: &OperandInfo, index: u16, mods: &Modifiers) -> Option<Operand> {
        let reg = match slot.accepts & (Accepts::VGPR | Accepts::AGPR) {
            Accepts::VGPR => Reg::vgpr(index, slot.dwords),
            Accepts::AGPR => Reg::agpr(index, slot.dwords),
            either if either.is_empty() => return None,
            _ if self.read(plan.layout[acc_control(slot.role)]) == 1 => Reg::agpr(index, slot.dwords),
            _ => Reg::vgpr(index, slot.dwords),
        };
        if !slot.takes(Accepts::HALF) {
            return (index + u16::from(reg.size) <= 256).then_some(reg.into());
        }
        Some(match (self.target.has(Feature::RealTrue16), plan.layout.is_wide()) {
            (true, true) => Operand::Half(reg, u32::from(mods.op_sel) & slot.role.op_sel_bit() != 0),
            (true, false) => Operand::Half(Reg::vgpr(index & 0x7f, 1), index >= 0x80),
            (false, false) if index >= 0x80 => return None,
            (false, _) => reg.into(),
        })
    }

    fn scalar(&mut self, slot: &OperandInfo, code: u32) -> Option<Operand> {
        if code == LITERAL {
            // The dword is read even where the target allows none, so that it is not taken for an instruction.
            let dword = self.literal().filter(|_| slot.takes(Accepts::INLINE))?;
            return Some(Operand::Imm(constant::literal_value(dword, slot.ty)));
        } else if let Some(value) = constant::inline_value(code, slot.ty) {
            return slot.takes(Accepts::INLINE).then_some(Operand::Imm(value));
        }
        let reg = Reg::from_scalar_code(code, slot.dwords, self.target)?;
        let is_allowed = slot.takes(Accepts::SGPR) || reg.is_sizeless();
        (is_allowed && (reg != Reg::LDS_DIRECT || slot.dwords == 1)).then_some(reg.into())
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
        let extra = 4 * self.read(layout[Control::Nsa]) as usize;
        let packed = self.read(layout[Control::MoreAddresses]).to_le_bytes();
        let more = if extra == 0 { &packed } else { self.bytes.get(self.size..self.size + extra)? };
        self.size += extra;
        let mut sizes = image::address_sizes(inst.opcode, plan, &inst.mods, extra > 0, self.target);
        sizes.truncate(more.len() + 1);
        plan.describe(self.target, &inst.mods, Extent { more_addresses: sizes.len() - 1, ..Extent::default() });
        for (position, &(mut slot)) in plan.slots().iter().enumerate() {
            if position == 0 {
                slot.set_size(image::data_size(plan, &inst.mods, self.target));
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
