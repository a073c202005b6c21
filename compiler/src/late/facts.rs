//! What the late passes need to know about an instruction whose registers are final.

use isa::{Feature, Flags, Form, Format, Generation, OpInfo, Opcode, Reg, Target, Traits, ValueType};

use super::class::{Class, describe};
use crate::mir::{Inst, Operand, RegFlags, UNNAMED_READS, UNNAMED_WRITES};

/// An instruction's class and registers, apart from the instruction.
///
/// Each list has first the registers that the encoding names, then those that the opcode implies, then those that are
/// only there for the allocator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub class: Class,
    pub opcode: Option<Opcode>,
    pub reads: Vec<Reg>,
    pub writes: Vec<Reg>,
    /// Where the first two parts of each list end.
    read_ends: [u8; 2],
    write_ends: [u8; 2],
    /// The operand that has rules of its own: an accumulator, a lane number, or the data of a wide store.
    pub special: Option<Reg>,
    /// The constant of a scalar instruction.
    pub immediate: u16,
    /// The passes of an MFMA.
    pub passes: u8,
}

impl Facts {
    pub fn of(inst: &Inst, target: &Target) -> Facts {
        let mut facts = Facts::default();
        facts.read(inst, target);
        facts
    }

    /// Becomes the facts of `inst`. A pass that looks at many instructions reuses one value.
    pub fn read(&mut self, inst: &Inst, target: &Target) {
        self.reads.clear();
        self.writes.clear();
        (self.opcode, self.special, self.immediate, self.passes) = (inst.opcode(), None, 0, 0);
        let Some(opcode) = self.opcode else {
            self.class = Class::of(inst, target);
            self.add_operands(inst, |flags, _| !flags.contains(RegFlags::IMPLICIT));
            self.end_part(0);
            self.end_part(1);
            return self.add_operands(inst, |flags, _| flags.contains(RegFlags::IMPLICIT));
        };
        let info = describe(opcode, target);
        self.class = Class::of_opcode(opcode, info);
        let is_named = |flags: RegFlags| !flags.contains(RegFlags::IMPLICIT) || flags.contains(RegFlags::TIED);
        let masks = implied_masks(inst, info);
        self.add_operands(inst, |flags, at| is_named(flags) && masks.unbounded_shr(at) & 1 == 0);
        self.end_part(0);
        if masks != 0 {
            self.add_operands(inst, |_, at| masks.unbounded_shr(at) & 1 != 0);
        }
        self.add_implied(info, target);
        self.end_part(1);
        if inst.operands.last().is_some_and(|last| last.flags().contains(RegFlags::IMPLICIT)) {
            self.add_operands(inst, |flags, _| !is_named(flags));
        }
        if self.class.contains(Class::VALU) {
            self.refine_vector(inst, info, target)
        } else {
            self.refine_other(inst, info, target)
        }
    }

    #[inline]
    fn add_operands(&mut self, inst: &Inst, is_wanted: impl Fn(RegFlags, u32) -> bool) {
        for (at, operand) in inst.operands.iter().enumerate() {
            if let &Operand::Reg(crate::mir::Reg::Physical(reg), flags) = operand
                && is_wanted(flags, at as u32)
            {
                if flags.contains(RegFlags::DEF) { self.writes.push(reg) } else { self.reads.push(reg) }
            }
        }
    }

    fn end_part(&mut self, part: usize) {
        (self.read_ends[part], self.write_ends[part]) = (self.reads.len() as u8, self.writes.len() as u8);
    }

    fn add_implied(&mut self, info: &OpInfo, target: &Target) {
        let ignores_exec = matches!(self.opcode, Some(Opcode::V_READLANE_B32 | Opcode::V_WRITELANE_B32));
        if info.is(Traits::READS_EXEC) || !self.class.intersects(Class::SALU | Class::SMEM) && !ignores_exec {
            self.reads.push(target.exec());
        }
        if !info.is(UNNAMED_READS | UNNAMED_WRITES) {
            return;
        }
        let add = |list: &mut Vec<Reg>, traits, reg| {
            if info.is(traits) {
                list.push(reg);
            }
        };
        add(&mut self.reads, Traits::READS_SCC, Reg::SCC);
        add(&mut self.reads, Traits::READS_M0, Reg::M0);
        add(&mut self.reads, Traits::READS_VCC, target.vcc());
        add(&mut self.writes, Traits::WRITES_SCC, Reg::SCC);
        add(&mut self.writes, Traits::WRITES_M0, Reg::M0);
        add(&mut self.writes, Traits::WRITES_EXEC, target.exec());
    }

    fn refine_vector(&mut self, inst: &Inst, info: &OpInfo, target: &Target) {
        let reg_at = |at: usize| inst.operands.get(at)?.reg()?.physical();
        self.class |= Class::of_form(inst.form);
        if self.class.intersects(Class::MFMA | Class::WMMA | Class::DOT) {
            self.special = reg_at(if info.is(Traits::READS_DEST) { 0 } else { 3 });
        } else if matches!(self.opcode, Some(Opcode::V_READLANE_B32 | Opcode::V_WRITELANE_B32)) {
            self.special = reg_at(2);
        }
        if let Some(opcode) = self.opcode.filter(|_| self.class.contains(Class::MFMA)) {
            // Factors narrower than a byte take half the time.
            let is_halved = info.is(Traits::SIZED_BY_FORMAT) && inst.mods.cbsz > 1 && inst.mods.blgp > 1;
            self.passes = crate::schedule::matrix_passes(opcode, target) as u8 >> u8::from(is_halved);
            self.class.set(Class::DOUBLE, opcode.name().ends_with("f64"));
            self.class.set(Class::SINGLE, opcode.name().ends_with("f32") && !opcode.name().ends_with("xf32"));
        } else if target.has(Feature::Gfx940Insts) {
            const DWORD: u8 = 6;
            let is_partial = match inst.form {
                Form::Sdwa => inst.mods.dst_sel != DWORD && !self.class.contains(Class::COMPARE),
                _ if info.format == Format::Vop3p => {
                    inst.mods.op_sel_hi & 1 != 0 && !self.class.contains(Class::ACCUMULATOR_MOVE)
                }
                _ => inst.mods.op_sel & 8 != 0 || info.is(Traits::READS_DEST) && inst.mods.op_sel & 4 != 0,
            };
            self.class.set(Class::PARTIAL, is_partial);
        } else if target.generation() == Generation::Gfx11 && target.wave_size() == 64 {
            let reads_mask = info.operands().last().is_some_and(|last| last.ty == ValueType::Mask && last.read);
            self.class.set(Class::READS_MASK, reads_mask || info.is(Traits::READS_VCC));
            self.class.set(Class::LITERAL, literal(inst, target).is_some());
        }
    }

    fn refine_other(&mut self, inst: &Inst, info: &OpInfo, target: &Target) {
        if self.class.contains(Class::SALU) {
            self.immediate = inst.operands.iter().find_map(|operand| operand.imm()).unwrap_or(0) as u16;
            return;
        }
        self.class.set(Class::GDS, inst.mods.flags.contains(Flags::GDS));
        if inst.mods.flags.contains(Flags::LDS) || info.is(Traits::LDS_ONLY) {
            self.class |= Class::TO_LDS;
            self.reads.push(Reg::M0);
        }
        if self.class.intersects(Class::VMEM) && self.class.contains(Class::STORE) {
            let is_float = self.opcode.is_some_and(|opcode| info.is(Traits::ATOMIC) && opcode.name().contains("_f"));
            self.class.set(Class::FLOAT_ATOMIC, is_float);
            // A scalar offset in a register delays a buffer store enough.
            let data = match self.class.contains(Class::BUFFER) {
                true => inst.operands[0]
                    .reg()
                    .and_then(|reg| reg.physical())
                    .filter(|_| inst.operands.get(3).is_some_and(|o| o.reg().is_none())),
                false => self.named_reads().iter().copied().rfind(|reg| !reg.is_scalar()),
            };
            self.special = data.filter(|data| data.size > 2 && target.generation() < Generation::Gfx10);
        }
    }

    /// The registers that the encoding names, and a destination that is also read.
    pub fn named_reads(&self) -> &[Reg] {
        &self.reads[..self.read_ends[0].into()]
    }

    pub fn named_writes(&self) -> &[Reg] {
        &self.writes[..self.write_ends[0].into()]
    }

    /// The registers that the hardware reads.
    pub fn true_reads(&self) -> &[Reg] {
        &self.reads[..self.read_ends[1].into()]
    }

    pub fn true_writes(&self) -> &[Reg] {
        &self.writes[..self.write_ends[1].into()]
    }

    pub fn reads(&self, reg: Reg) -> bool {
        self.reads.iter().any(|read| read.overlaps(reg))
    }

    pub fn writes(&self, reg: Reg) -> bool {
        self.writes.iter().any(|written| written.overlaps(reg))
    }

    pub fn reads_result_of(&self, earlier: &Facts) -> bool {
        self.named_reads().iter().any(|&reg| earlier.writes(reg))
    }

    /// The inputs of a matrix or dot instruction other than its accumulator.
    pub fn factors(&self) -> impl Iterator<Item = Reg> {
        let accumulator = self.named_reads().iter().rposition(|&reg| Some(reg) == self.special);
        self.named_reads().iter().enumerate().filter(move |&(at, _)| Some(at) != accumulator).map(|(_, &reg)| reg)
    }
}

/// A bit for each operand that is a `vcc` which the text shows but the encoding implies.
fn implied_masks(inst: &Inst, info: &OpInfo) -> u32 {
    let masks = |info: &OpInfo| {
        info.operands().iter().rev().fold(0, |bits, slot| bits << 1 | u32::from(slot.ty == ValueType::Mask))
    };
    // A mask that is not the result of a comparison comes after a result and two sources.
    match inst.form {
        _ if inst.operands.len() < 4 && info.format != Format::Vopc => 0,
        Form::Dual(second) => masks(info) | masks(second.info()) << info.operands().len(),
        Form::Plain | Form::Dpp | Form::Dpp8 | Form::Sdwa if matches!(info.format, Format::Vop2 | Format::Vopc) => {
            masks(info)
        }
        _ => 0,
    }
}

/// The operand of a vector ALU instruction that takes a word of its own.
pub fn literal(inst: &Inst, target: &Target) -> Option<Operand> {
    let slots = describe(inst.opcode()?, target).operands();
    let is_literal = |(operand, slot): &(&Operand, &isa::OperandInfo)| match **operand {
        Operand::Imm(bits) => slot.role == isa::Role::Literal || !isa::is_inline_constant(bits, slot.ty, target),
        Operand::Symbol(_) => true,
        _ => false,
    };
    inst.operands.iter().zip(slots).find(is_literal).map(|(&operand, _)| operand)
}
