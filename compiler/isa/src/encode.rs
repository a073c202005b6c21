//! Instructions to bytes.

use smallvec::SmallVec;

use crate::constant::{self, LITERAL};
use crate::inst::DWORD;
use crate::layout::{Control, Layout, Variant};
use crate::modifier::Modifier;
use crate::plan::Plan;
use crate::{
    Accepts, Flags, Form, Format, Generation, Inst, Invalid, Modifiers, Opcode, Operand, OperandInfo, Reg, Role,
    Target, Traits, ValueType, dual, validate,
};

/// A place in the bytes that waits for the value of an [`Operand::Expr`]. It holds zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// Where it starts in the vector that was given to [`encode`].
    pub offset: usize,
    pub kind: FixupKind,
    /// The number in the operand.
    pub expr: u32,
}

/// What a [`Fixup`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    /// 16 bits at the start of a 4-byte instruction: the distance in dwords from the instruction's end.
    Branch,
    /// A 32-bit literal.
    Literal,
}

/// Appends the bytes of `inst`, if it is valid on `target`.
pub fn encode(inst: &Inst, target: &Target, out: &mut Vec<u8>) -> Result<Option<Fixup>, Invalid> {
    validate::with_plan(inst, target, |plan| emit(inst, plan, target, out))
}

/// Does what [`encode`] does, faster when opcodes repeat: it remembers how its recent arithmetic is laid out.
pub struct Stream<'a> {
    target: &'a Target,
    plans: [Option<(Opcode, Form, Plan)>; 32],
}

impl<'a> Stream<'a> {
    /// A stream of instructions for one target.
    pub fn new(target: &'a Target) -> Self {
        Stream { target, plans: [const { None }; _] }
    }

    /// Appends the bytes of `inst`, if it is valid.
    pub fn encode(&mut self, inst: &Inst, out: &mut Vec<u8>) -> Result<Option<Fixup>, Invalid> {
        let (target, slot) = (self.target, &mut self.plans[inst.opcode.index() % 32]);
        if slot.as_ref().is_none_or(|&(opcode, form, _)| (opcode, form) != (inst.opcode, inst.form)) {
            // The operands of the others depend on more than their form.
            let info = inst.opcode.info();
            let is_fixed = info.format.is_valu() && !info.is(Traits::SIZED_BY_FORMAT);
            let Some(plan) = is_fixed.then(|| Plan::of(inst, target)).flatten() else {
                return encode(inst, target, out);
            };
            *slot = Some((inst.opcode, inst.form, plan));
        }
        let (.., plan) = slot.as_mut().expect("the slot has just been filled");
        plan.activate(inst.mods.present());
        validate::check(inst, plan, target).map(|()| emit(inst, plan, target, out))
    }
}

/// The size of `inst` in bytes, or 0 if the target lacks its opcode or form. It need not be valid.
pub fn encoded_size(inst: &Inst, target: &Target) -> usize {
    Plan::of(inst, target).as_ref().map_or(0, |plan| Encoder::of(inst, plan, target).size(plan))
}

/// Encodes an instruction that has been validated or decoded.
pub(crate) fn emit(inst: &Inst, plan: &Plan, target: &Target, out: &mut Vec<u8>) -> Option<Fixup> {
    let encoder = Encoder::of(inst, plan, target);
    let start = out.len();
    out.extend_from_slice(&encoder.word.to_le_bytes());
    out.truncate(start + usize::from(plan.layout.bytes));
    if !encoder.addresses.is_empty() {
        out.extend_from_slice(&encoder.addresses);
        out.resize(start + encoder.size(plan), 0);
    }
    let literal_start = out.len();
    if let Some(literal) = encoder.literal.filter(|_| plan.layout.literal) {
        out.extend_from_slice(&literal.to_le_bytes());
    }
    let (kind, expr) = encoder.fixup?;
    Some(Fixup { offset: if kind == FixupKind::Branch { start } else { literal_start }, kind, expr })
}

/// What the `saddr` field of a flat, global or scratch instruction holds when there is no scalar address.
pub(crate) fn no_saddr_code(format: Format, target: &Target) -> u32 {
    Reg::NULL.code(target).unwrap_or(if format == Format::Flat { 0 } else { 0x7f })
}

/// What `saddr` holds when a gfx10 scratch access has no address at all.
pub(crate) const NO_ADDRESS_CODE: u32 = 0x7f;

struct Encoder<'a> {
    target: &'a Target,
    word: u128,
    literal: Option<u32>,
    /// The image addresses that follow the instruction.
    addresses: SmallVec<u8, 16>,
    fixup: Option<(FixupKind, u32)>,
}

impl<'a> Encoder<'a> {
    #[inline]
    fn of(inst: &Inst, plan: &Plan, target: &'a Target) -> Encoder<'a> {
        let mut encoder = Encoder { target, word: 0, literal: None, addresses: SmallVec::new(), fixup: None };
        match inst.form {
            Form::Dual(_) => {
                for (plan, operands) in dual::split(inst, target).iter().flatten() {
                    encoder.operation(plan, operands, &inst.mods);
                }
            }
            _ => encoder.operation(plan, &inst.operands, &inst.mods),
        }
        encoder
    }

    fn size(&self, plan: &Plan) -> usize {
        let literal = if self.literal.is_some() && plan.layout.literal { 4 } else { 0 };
        usize::from(plan.layout.bytes) + self.addresses.len().next_multiple_of(4) + literal
    }

    fn operation(&mut self, plan: &Plan, operands: &[Operand], mods: &Modifiers) {
        let layout = plan.layout;
        self.word |= layout.fixed | layout[Control::Op].put(u32::from(plan.cell.code + layout.op_base));
        for modifier in plan.active().iter() {
            self.word |= layout[modifier].put(plan.value(modifier, operands, mods));
        }
        if plan.info.format.is_salu() || plan.info.format.is_valu() {
            plan.slots().iter().zip(operands).for_each(|(slot, &operand)| self.operand(plan, slot, operand));
        } else {
            self.memory_operands(plan, operands, mods);
        }
        if layout.bytes > 4 {
            self.controls(plan, operands, mods);
        }
    }

    fn memory_operands(&mut self, plan: &Plan, operands: &[Operand], mods: &Modifiers) {
        let mut address = 0;
        for (slot, &operand) in plan.slots().iter().zip(operands) {
            match slot.role {
                Role::Offset => self.scalar_offset(plan, operand, mods),
                Role::Vaddr if address > 0 => self.image_address(plan, operand, address),
                _ if plan.info.format == Format::Exp => {}
                _ => self.operand(plan, slot, operand),
            }
            address += u32::from(slot.role == Role::Vaddr);
        }
    }

    #[inline(always)]
    fn operand(&mut self, plan: &Plan, slot: &OperandInfo, operand: Operand) {
        let layout = plan.layout;
        let code = match operand {
            Operand::Reg(reg) if reg.is_vgpr() => reg.unit.into(),
            Operand::Reg(reg) if slot.role == Role::Sdst && layout[Control::Sd].exists() => {
                if reg == self.target.vcc() {
                    return;
                }
                self.word |= layout[Control::Sd].put(1);
                self.register(reg)
            }
            Operand::Reg(reg) => {
                if reg.is_agpr() && slot.takes(Accepts::VGPR) {
                    self.word |= layout[acc_control(slot.role)].put(1);
                }
                self.register(reg)
            }
            Operand::Half(reg, high) => self.register(reg) | u32::from(high && !layout.is_wide()) << 7,
            Operand::Imm(value) if !slot.ty.is_value() && slot.role != Role::Literal => value as u32,
            // `llvm-mc` shows the low bits of a constant that was decoded in place of a register.
            Operand::Imm(bits) if plan.misfits != 0 && !plan.takes_constant(slot) => bits as u32,
            Operand::Imm(bits) => {
                let inline = constant::inline_code(bits, slot.ty, self.target).filter(|_| slot.role != Role::Literal);
                inline.unwrap_or_else(|| self.literal(constant::literal_dword(bits, slot.ty)))
            }
            Operand::Off => 0,
            Operand::Expr(expr) if slot.ty == ValueType::Branch => {
                self.fixup = Some((FixupKind::Branch, expr));
                0
            }
            Operand::Expr(expr) => {
                self.fixup = Some((FixupKind::Literal, expr));
                self.literal(0)
            }
        };
        self.word |= layout[slot.role].put(code);
    }

    fn register(&self, reg: Reg) -> u32 {
        reg.code(self.target).unwrap_or_default()
    }

    fn literal(&mut self, dword: u32) -> u32 {
        self.literal.get_or_insert(dword);
        LITERAL
    }

    fn image_address(&mut self, plan: &Plan, operand: Operand, address: u32) {
        let index = operand.reg().map_or(0, Reg::index);
        match plan.layout[Control::MoreAddresses] {
            bits if bits.exists() => self.word |= bits.put(u32::from(index).unbounded_shl(8 * (address - 1))),
            _ => self.addresses.push(index as u8),
        }
    }

    fn scalar_offset(&mut self, plan: &Plan, operand: Operand, mods: &Modifiers) {
        let layout = plan.layout;
        let (offset, soffset, imm) = (layout[Role::Offset], layout[Role::Soffset], layout[Control::Imm]);
        let has_both = mods.offset != 0 || mods.flags.contains(Flags::BOTH_OFFSETS);
        self.word |= match operand {
            Operand::Reg(reg) if imm.exists() && !has_both && !mods.flags.contains(Flags::SOE) => {
                offset.put(self.register(reg))
            }
            Operand::Reg(reg) => {
                let controls = layout[Control::Soe].put(1) | imm.put(has_both.into());
                controls | soffset.put(self.register(reg)) | offset.put(mods.offset as u32)
            }
            Operand::Imm(value) if layout.literal && value > 0xff => offset.put(self.literal(value as u32)),
            Operand::Imm(value) if plan.has(Role::Soffset) => offset.put(value as u32),
            Operand::Imm(value) => imm.put(1) | offset.put(value as u32) | soffset.put(self.register(Reg::NULL)),
            _ => 0,
        };
    }

    /// Sets the fields that follow from the whole instruction.
    fn controls(&mut self, plan: &Plan, operands: &[Operand], mods: &Modifiers) {
        let (layout, info) = (plan.layout, plan.info);
        if layout[Control::NotFi].exists() {
            self.word |= layout[Control::NotFi].put((!mods.flags.contains(Flags::FI)).into());
        }
        self.word |= match info.format {
            Format::Vop1 if layout.variant == Variant::Sdwa && info.is(Traits::SOURCE_SDWA) => {
                layout[Modifier::DstSel].put(DWORD.into())
            }
            Format::Mimg if info.is(Traits::RAY) => ray_bits(layout) | self.address_count(layout),
            Format::Vop3p if !info.is(Traits::MFMA) => {
                // A source without an `op_sel_hi` of its own reads its high half for the high result.
                let own = if plan.admitted.has(Modifier::OpSelHi) { plan.value_mask(Modifier::OpSelHi) } else { 0 };
                layout[Modifier::OpSelHi].put(!own)
            }
            Format::Vopc if layout.is_wide() && !plan.slots()[0].def => {
                layout[Role::Sdst].put(self.register(Reg::EXEC))
            }
            Format::Flat | Format::Global | Format::Scratch => self.flat_address(plan, operands),
            Format::Mubuf => layout[Control::One].put(1),
            Format::Mimg => self.address_count(layout),
            Format::Exp => export(plan, operands, mods),
            _ => 0,
        };
    }

    fn address_count(&self, layout: &Layout) -> u128 {
        layout[Control::Nsa].put(self.addresses.len().div_ceil(4) as u32)
    }

    fn flat_address(&self, plan: &Plan, operands: &[Operand]) -> u128 {
        let has = |role| plan.find(role, operands).is_some_and(|(_, operand)| operand != Operand::Off);
        let (layout, format) = (plan.layout, plan.info.format);
        let saddr = match (has(Role::Saddr), has(Role::Vaddr)) {
            (true, _) => 0,
            (false, false) if format == Format::Scratch && self.target.generation() == Generation::Gfx10 => {
                NO_ADDRESS_CODE
            }
            (false, _) => no_saddr_code(format, self.target),
        };
        layout[Role::Saddr].put(saddr) | layout[Control::Sve].put(has(Role::Vaddr).into())
    }
}

/// A ray has no modifiers but `a16`, yet the hardware needs these of an image access set.
pub(crate) fn ray_bits(layout: &Layout) -> u128 {
    layout[Modifier::Dmask].put(0xf) | layout[Modifier::Unorm].put(1) | layout[Modifier::R128].put(1)
}

/// The bit that makes an operand an AGPR.
pub(crate) fn acc_control(role: Role) -> Control {
    match role {
        Role::Src0 => Control::Acc0,
        Role::Src1 => Control::Acc1,
        _ => Control::Acc,
    }
}

/// The fields of an export's sources, in the order of its operands.
pub(crate) const EXPORT_SOURCES: [Role; 4] = [Role::Src0, Role::Src1, Role::Src2, Role::Src3];

/// A compressed export names each of its two registers twice.
fn export(plan: &Plan, operands: &[Operand], mods: &Modifiers) -> u128 {
    let layout = plan.layout;
    let target = operands.first().and_then(|target| target.imm()).unwrap_or_default();
    let mut word = layout[Role::Target].put(target as u32);
    for (index, operand) in operands.iter().skip(1).take(4).enumerate() {
        if let Some(reg) = operand.reg() {
            let field = EXPORT_SOURCES[if mods.flags.contains(Flags::COMPR) { index / 2 } else { index }];
            word |= layout[Control::Enable].put(1 << index) | layout[field].put(reg.index().into());
        }
    }
    word
}
