//! An opcode in one form on one target: its layout, and the operands and modifiers that it has there.
//!
//! The tables describe an opcode's most general form. What a narrower encoding or a modifier changes is worked out here,
//! once, for the parser, the validator, the printer, the encoder and the decoder alike.

use crate::layout::{Control, Layout, Variant};
use crate::modifier::{Modifier, ModifierSet};
use crate::tables::{self, Cell};
use crate::{
    Accepts, Feature, Flags, Form, Format, Generation, Inst, Modifiers, OpInfo, Opcode, Operand, OperandInfo, Role,
    Target, Traits, ValueType, dual,
};

/// The most addresses that an image instruction names one by one.
pub(crate) const MOST_ADDRESSES: usize = 13;
const MOST_SLOTS: usize = MOST_ADDRESSES + 3;

/// What shapes the operand list besides the modifiers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    /// An operand that may be left out is there: a flat or global atomic's destination, or `s_endpgm`'s number.
    pub is_full: bool,
    /// A global or scratch access has a scalar address.
    pub has_saddr: bool,
    /// An image instruction has this many address operands after its first.
    pub more_addresses: usize,
}

impl Extent {
    pub fn of(inst: &Inst, info: &OpInfo) -> Extent {
        Extent::counted(inst.operands.len(), inst.operands.last() != Some(&Operand::Off), info)
    }

    pub fn counted(operands: usize, has_saddr: bool, info: &OpInfo) -> Extent {
        let listed = info.operands().len();
        Extent { is_full: operands >= listed, has_saddr, more_addresses: operands.saturating_sub(listed) }
    }
}

#[derive(Clone)]
pub(crate) struct Plan {
    pub info: &'static OpInfo,
    pub layout: &'static Layout,
    pub cell: Cell,
    pub admitted: ModifierSet,
    /// The admitted modifiers that may be other than zero. Most instructions have none, and all passes skip the rest.
    active: ModifierSet,
    /// A bit for each operand that was decoded although its slot cannot hold it.
    pub misfits: u16,
    /// The sources that take `neg` and `abs`, and `sext`.
    negatable: u8,
    extendable: u8,
    /// How many sources `op_sel` and its like have a bit for.
    pub sources: u8,
    slot_count: u8,
    slots: [OperandInfo; MOST_SLOTS],
}

impl Plan {
    /// A plan without operands: call [`Plan::describe`] next.
    #[inline]
    pub fn new(opcode: Opcode, form: Form, target: &Target) -> Option<Plan> {
        let cell = tables::cell(opcode, target)?;
        Plan::with_layout(cell, tables::layout(cell.info.format, Variant::of(form, cell.info.format), target)?, target)
    }

    #[inline]
    pub fn with_layout(cell: Cell, layout: &'static Layout, target: &Target) -> Option<Plan> {
        let info = cell.info;
        if !info.has_variant(layout.variant) {
            return None;
        }
        let mut admitted = layout.always.union(info.modifiers.intersection(layout.present));
        if info.format.is_valu() {
            admitted = admit_for_valu(admitted, info, layout, target);
        }
        let blank = OperandInfo::new(Role::Imm, ValueType::Int, [0, 0], Accepts::empty());
        let slots = [blank; MOST_SLOTS];
        let (active, misfits) = (ModifierSet::NONE, 0);
        Some(Plan {
            info,
            layout,
            cell,
            admitted,
            active,
            misfits,
            negatable: 0,
            extendable: 0,
            sources: 0,
            slot_count: 0,
            slots,
        })
    }

    /// The complete plan of an instruction, or of the first half of a dual one.
    #[inline]
    pub fn of(inst: &Inst, target: &Target) -> Option<Plan> {
        if let Form::Dual(second) = inst.form {
            return dual::plans(inst.opcode, second, target).map(|[first, _]| first.clone());
        }
        let mut plan = Plan::new(inst.opcode, inst.form, target)?;
        plan.describe(target, &inst.mods, Extent::of(inst, plan.info));
        plan.activate(inst.mods.present());
        Some(plan)
    }

    pub fn slots(&self) -> &[OperandInfo] {
        &self.slots[..self.slot_count.into()]
    }

    pub fn has(&self, role: Role) -> bool {
        self.info.operands().iter().any(|slot| slot.role == role)
    }

    /// The first of `operands` that has this role, and its position.
    pub fn find(&self, role: Role, operands: &[Operand]) -> Option<(usize, Operand)> {
        let at = self.slots().iter().position(|slot| slot.role == role)?;
        Some((at, *operands.get(at)?))
    }

    /// `op_sel` with the bits of the operands that name a high half.
    fn op_sel(&self, operands: &[Operand], mods: &Modifiers) -> u32 {
        let high = self.slots().iter().zip(operands).filter(|(_, operand)| matches!(operand, Operand::Half(_, true)));
        high.fold(mods.op_sel.into(), |bits, (slot, _)| bits | slot.role.op_sel_bit())
    }

    /// Says which modifiers may be other than zero. A half of a register can set `op_sel` without a word of it.
    #[inline]
    pub fn activate(&mut self, modifiers: ModifierSet) {
        self.active = self.admitted.intersection(modifiers.with(Modifier::OpSel));
    }

    pub fn active(&self) -> ModifierSet {
        self.active
    }

    /// The value that `modifier` has in the encoding.
    #[inline]
    pub fn value(&self, modifier: Modifier, operands: &[Operand], mods: &Modifiers) -> u32 {
        let value = if modifier == Modifier::OpSel { self.op_sel(operands, mods) } else { mods.get(modifier) };
        value & self.value_mask(modifier)
    }

    /// The bits of a modifier's value that mean something.
    #[inline]
    pub fn value_mask(&self, modifier: Modifier) -> u32 {
        let sources = (1 << self.sources) - 1;
        match modifier {
            Modifier::Neg => self.negatable.into(),
            // The carry takes the place of `abs`.
            Modifier::Abs if self.slots[1].role == Role::Carry => 0,
            Modifier::Abs => self.negatable.into(),
            Modifier::Sext => self.extendable.into(),
            Modifier::OpSel if self.selects_destination() && self.info.format != Format::Vopc => sources | 8,
            Modifier::NegLo | Modifier::NegHi if self.info.is(Traits::NEG_AB_ONLY) => 0b011,
            Modifier::NegLo | Modifier::NegHi if self.info.is(Traits::NEG_C_ONLY) => 0b100,
            Modifier::OpSelLo | Modifier::OpSelHi if self.info.format == Format::Scaled => 0b011,
            Modifier::OpSel | Modifier::OpSelLo | Modifier::OpSelHi | Modifier::NegLo | Modifier::NegHi => sources,
            _ => u32::MAX,
        }
    }

    /// Whether a constant in `slot` has an operand code. That of a gfx908 MFMA's addend has one that does not work.
    pub fn takes_constant(&self, slot: &OperandInfo) -> bool {
        let is_addend = self.info.is(Traits::MFMA) && !self.info.is(Traits::READS_DEST) && slot.role == Role::Src2;
        is_addend || slot.takes(Accepts::INLINE | Accepts::LITERAL)
    }

    /// Whether `mods` has the flags that the opcode does not exist without.
    pub fn has_required_flags(&self, mods: &Modifiers) -> bool {
        (!self.info.is(Traits::GDS_ONLY) || mods.flags.contains(Flags::GDS))
            && (!self.admitted.has(Modifier::LdsStore) || mods.flags.contains(Flags::LDS))
    }

    /// Whether `op_sel` ends with a bit for the destination.
    pub fn selects_destination(&self) -> bool {
        let is_dpp_comparison = self.info.format == Format::Vopc && self.layout.variant != Variant::E64;
        self.slots[0].def && !is_dpp_comparison && !self.info.is(Traits::OP_SEL_OF_TWO)
    }

    /// How many entries of `op_sel` come before the destination's. An accumulator has one that is not encoded.
    pub fn op_sel_sources(&self) -> u8 {
        if self.info.format == Format::Vop2 && self.info.is(Traits::READS_DEST) { 3 } else { self.sources }
    }

    /// Works out the operands.
    pub fn describe(&mut self, target: &Target, mods: &Modifiers, extent: Extent) {
        self.slot_count = 0;
        if self.info.format.is_valu() {
            return self.describe_valu(target, mods);
        }
        for &(mut slot) in self.info.operands() {
            slot.set_size(slot.size(target));
            if slot.ty == ValueType::Endpgm && !extent.is_full {
                continue;
            }
            if self.info.format.is_salu() || self.fit_memory_operand(&mut slot, target, mods, extent) {
                let is_image_address = slot.role == Role::Vaddr && self.info.format.is_image();
                let more = if is_image_address { extent.more_addresses.min(MOST_ADDRESSES - 1) } else { 0 };
                (0..=more).for_each(|_| self.push(slot));
            }
        }
    }

    fn push(&mut self, slot: OperandInfo) {
        self.slots[usize::from(self.slot_count)] = slot;
        self.slot_count += 1;
    }

    fn describe_valu(&mut self, target: &Target, mods: &Modifiers) {
        let (info, layout) = (self.info, self.layout);
        self.sources = 0;
        let lacking = if target.generation() < Generation::Gfx11 { Accepts::HALF } else { Accepts::empty() };
        for (position, &(mut slot)) in info.operands().iter().enumerate() {
            slot.set_size(slot.size(target));
            if slot.ty == ValueType::Mask {
                if !layout[slot.role].exists() {
                    slot.accepts = Accepts::VCC_ONLY;
                }
            } else if let Some(source) = slot.role.source() {
                self.fit_source(&mut slot, source, target, mods);
            }
            slot.accepts -= lacking;
            self.slots[position] = slot;
        }
        self.slot_count = info.operands().len() as u8;
        if info.is(Traits::OP_SEL_OF_TWO) {
            self.sources = 2;
        } else if info.is(Traits::OP_SEL_OF_THREE) {
            self.sources = 3;
        }
    }

    #[inline]
    fn fit_source(&mut self, slot: &mut OperandInfo, source: usize, target: &Target, mods: &Modifiers) {
        let (info, layout) = (self.info, self.layout);
        let needs_vgpr = matches!(layout.variant, Variant::E64Dpp | Variant::E64Dpp8)
            && match source {
                1 => info.format == Format::Vop3p || !target.has(Feature::DppSrc1Sgpr),
                _ => info.is(Traits::NEG_C_ONLY),
            };
        if slot.takes(Accepts::VGPR) && layout[slot.role].width() <= 8 || needs_vgpr {
            slot.accepts -= Accepts::SGPR | Accepts::INLINE | Accepts::LITERAL;
        }
        if !layout.literal {
            slot.accepts -= Accepts::LITERAL;
        }
        if layout.variant == Variant::Sdwa && !slot.takes(Accepts::NEG) && !info.is(Traits::SOURCE_SDWA) {
            slot.accepts |= Accepts::SEXT;
        }
        if !self.admitted.has(Modifier::Neg) {
            slot.accepts -= Accepts::NEG | Accepts::SEXT;
        }
        if info.is(Traits::SIZED_BY_FORMAT) && source < 2 {
            // The formats are fp8, bf8, fp6, bf6 and fp4.
            slot.set_size([8, 8, 6, 6, 4, 8, 8, 8][usize::from([mods.cbsz, mods.blgp][source] & 7)]);
        }
        self.negatable |= u8::from(slot.takes(Accepts::NEG)) << source;
        self.extendable |= u8::from(slot.takes(Accepts::SEXT)) << source;
        self.sources = source as u8 + 1;
    }

    /// Adjusts an operand of a memory instruction, and says whether the instruction has it at all.
    fn fit_memory_operand(&self, slot: &mut OperandInfo, target: &Target, mods: &Modifiers, extent: Extent) -> bool {
        let (format, is_atomic) = (self.info.format, self.info.is(Traits::ATOMIC));
        if slot.takes(Accepts::DATA) && self.layout[Control::Acc].exists() {
            slot.accepts |= Accepts::AGPR;
        }
        match slot.role {
            Role::Vdst if mods.flags.contains(Flags::LDS) && self.admitted.has(Modifier::Lds) => return false,
            Role::Vdst if format.is_flat() && is_atomic => return extent.is_full,
            Role::Vdst | Role::Vdata | Role::Vaddr if format.is_image() => {
                slot.set_size(0);
                if slot.def && self.info.is(Traits::PREFETCHES) {
                    slot.accepts |= Accepts::OFF;
                }
            }
            Role::Vdst if mods.flags.contains(Flags::TFE) => slot.set_size(slot.dwords + 1),
            Role::Vaddr if format.is_buffer() => {
                let parts = (mods.flags & (Flags::IDXEN | Flags::OFFEN)).bits().count_ones() as u8;
                slot.set_size(if mods.flags.contains(Flags::ADDR64) { 2 } else { parts });
                slot.accepts = if slot.dwords == 0 { Accepts::OFF } else { slot.accepts };
            }
            Role::Vaddr if format == Format::Global && extent.has_saddr => slot.set_size(1),
            Role::Vaddr if format == Format::Scratch => {
                let has_both = self.layout[Control::Sve].exists();
                if has_both || target.has(Feature::Gfx10_3Insts) && !extent.has_saddr {
                    slot.accepts |= Accepts::OFF;
                } else if extent.has_saddr {
                    slot.accepts = Accepts::OFF;
                }
            }
            Role::Saddr => slot.accepts |= Accepts::OFF,
            Role::Soffset if self.layout[Role::Soffset].width() < 8 => slot.accepts -= Accepts::INLINE,
            _ => {}
        }
        if matches!(slot.role, Role::Vdata | Role::Sdata) && is_atomic && !format.is_flat() {
            slot.def = mods.asks_for_old_value();
        }
        true
    }
}

fn admit_for_valu(mut admitted: ModifierSet, info: &OpInfo, layout: &Layout, target: &Target) -> ModifierSet {
    let has_float_result = || info.operands().first().is_some_and(|result| result.def && result.ty.is_float());
    let has_carry = || info.operands().iter().any(|operand| operand.role == Role::Carry);
    if layout.variant == Variant::Sdwa {
        if info.operands().is_empty() {
            return ModifierSet::NONE;
        } else if info.is(Traits::SOURCE_SDWA) {
            return admitted.without(Modifier::DstSel).without(Modifier::DstUnused);
        } else if !has_float_result() {
            return admitted.without(Modifier::Omod);
        }
    } else if target.generation() < Generation::Gfx8 && (!has_float_result() || has_carry()) {
        // There the carry's field takes the place of `clamp` too.
        return admitted.without(Modifier::Clamp);
    } else if target.has(Feature::RealTrue16)
        && target.generation() >= Generation::Gfx11
        && layout.present.has(Modifier::OpSel)
        && info.operands().iter().any(|operand| operand.takes(Accepts::HALF))
    {
        admitted = admitted.with(Modifier::OpSel);
    }
    admitted
}
