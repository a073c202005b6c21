//! What the late passes need to know about an instruction whose registers are final.

use std::ops::BitOrAssign;

use isa::{Feature, Flags, Form, Format, Generation, OpInfo, Opcode, Reg, Target, Traits, ValueType};
use smallvec::SmallVec;

use crate::mir::{Inst, Op, Operand, Pseudo, RegFlags};

bitflags::bitflags! {
    /// The unit that runs an instruction, and what is notable about it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Class: u64 {
        const SALU = 1;
        const VALU = 1 << 1;
        const SMEM = 1 << 2;
        const DS = 1 << 3;
        const EXPORT = 1 << 4;
        const BUFFER = 1 << 5;
        const IMAGE = 1 << 6;
        const FLAT = 1 << 7;
        const GLOBAL = 1 << 8;
        const SCRATCH = 1 << 9;
        const VMEM = Self::BUFFER.bits() | Self::IMAGE.bits() | Self::FLAT.bits() | Self::GLOBAL.bits() | Self::SCRATCH.bits();
        const ASM = 1 << 10;
        /// Takes no room and no time.
        const COMMENT = 1 << 11;

        /// SOPP: a scalar instruction that computes nothing.
        const CONTROL = 1 << 12;
        const BRANCH = 1 << 13;
        const CALL = 1 << 14;
        const RETURN = 1 << 15;

        const LOAD = 1 << 16;
        const STORE = 1 << 17;
        /// Writes back or invalidates a cache.
        const CACHE = 1 << 18;
        /// A scalar access through a buffer resource.
        const DESCRIPTOR = 1 << 19;
        const GDS = 1 << 20;
        /// A vector load whose result goes to LDS.
        const TO_LDS = 1 << 21;
        const SAMPLE = 1 << 22;
        const FLOAT_ATOMIC = 1 << 23;

        const COMPARE = 1 << 24;
        const TRANSCENDENTAL = 1 << 25;
        const DOT = 1 << 26;
        const MFMA = 1 << 27;
        const WMMA = 1 << 28;
        /// The precision of an MFMA's factors, if not narrower.
        const SINGLE = 1 << 29;
        const DOUBLE = 1 << 30;
        const ACCUMULATOR_MOVE = 1 << 31;
        const DPP = 1 << 32;
        const PERMUTE = 1 << 33;
        const INTERPOLATION = 1 << 34;
        /// Writes part of a VGPR, or its halves separately.
        const PARTIAL = 1 << 35;
        const READS_MASK = 1 << 36;
        const LITERAL = 1 << 37;
    }
}

impl Class {
    /// The part of [`Facts::class`] that follows from the opcode alone.
    pub fn of(inst: &Inst, target: &Target) -> Class {
        match inst.op {
            Op::Isa(opcode) => Class::of_opcode(opcode, describe(opcode, target)),
            Op::Pseudo(Pseudo::Call) => Class::SALU | Class::CALL,
            Op::Pseudo(Pseudo::Return) => Class::SALU | Class::RETURN,
            Op::Pseudo(Pseudo::InlineAsm) => Class::ASM,
            Op::Pseudo(Pseudo::ImplicitDef) => Class::COMMENT,
            Op::Pseudo(_) => Class::empty(),
        }
    }

    fn of_opcode(opcode: Opcode, info: &OpInfo) -> Class {
        let mut class = match info.format {
            Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc => Class::SALU,
            Format::Sopp => Class::SALU | Class::CONTROL,
            Format::Smem => Class::SMEM,
            Format::Vop1 | Format::Vop2 | Format::Vop3 | Format::Vop3p | Format::Scaled => Class::VALU,
            Format::Vopc => Class::VALU | Class::COMPARE,
            Format::Vintrp | Format::Vinterp => Class::VALU | Class::INTERPOLATION,
            Format::Ds | Format::Ldsdir => Class::DS,
            Format::Exp => return Class::EXPORT,
            Format::Mubuf | Format::Mtbuf => Class::BUFFER,
            Format::Flat => Class::FLAT,
            Format::Global => Class::GLOBAL,
            Format::Scratch => Class::SCRATCH,
            Format::Mimg => Class::IMAGE,
            Format::Vsample => Class::IMAGE | Class::SAMPLE,
        };
        for (traits, mark) in [
            (Traits::LOAD, Class::LOAD),
            (Traits::STORE, Class::STORE),
            (Traits::BRANCH, Class::BRANCH),
            (Traits::TRANSCENDENTAL, Class::TRANSCENDENTAL),
            (Traits::MFMA, Class::MFMA),
            (Traits::WMMA, Class::WMMA),
            (Traits::DOT, Class::DOT),
            (Traits::BUFFER, Class::DESCRIPTOR),
        ] {
            class.set(mark, info.is(traits));
        }
        class.set(Class::CACHE, info.format.is_vmem() && info.operands().is_empty());
        class
            | match opcode {
                Opcode::V_ACCVGPR_READ_B32 | Opcode::V_ACCVGPR_WRITE_B32 => Class::ACCUMULATOR_MOVE,
                Opcode::V_PERMLANE16_B32 | Opcode::V_PERMLANEX16_B32 | Opcode::V_PERMLANE64_B32 => Class::PERMUTE,
                Opcode::V_PERMLANE16_VAR_B32 | Opcode::V_PERMLANEX16_VAR_B32 => Class::PERMUTE,
                _ => Class::empty(),
            }
    }
}

fn describe(opcode: Opcode, target: &Target) -> &'static OpInfo {
    target.info(opcode).unwrap_or_else(|| opcode.info())
}

/// An instruction's class and registers, apart from the instruction.
///
/// Each list has first the registers that the encoding names, then those that the opcode implies, then those that are
/// only there for the allocator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub class: Class,
    pub opcode: Option<Opcode>,
    pub reads: SmallVec<[Reg; 8]>,
    pub writes: SmallVec<[Reg; 4]>,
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
        let mut facts = Facts { opcode: inst.opcode(), ..Facts::default() };
        let Some(opcode) = facts.opcode else {
            facts.class = Class::of(inst, target);
            facts.add_operands(inst, |flags, _| !flags.contains(RegFlags::IMPLICIT));
            facts.end_part(0);
            facts.end_part(1);
            facts.add_operands(inst, |flags, _| flags.contains(RegFlags::IMPLICIT));
            return facts;
        };
        let info = describe(opcode, target);
        facts.class = Class::of_opcode(opcode, info);
        let is_named = |flags: RegFlags| !flags.contains(RegFlags::IMPLICIT) || flags.contains(RegFlags::TIED);
        let masks = implied_masks(inst, info);
        facts.add_operands(inst, |flags, at| is_named(flags) && (at >= 32 || masks >> at & 1 == 0));
        facts.end_part(0);
        if masks != 0 {
            facts.add_operands(inst, |_, at| at < 32 && masks >> at & 1 != 0);
        }
        facts.add_implied(info, target);
        facts.end_part(1);
        if inst.operands.last().is_some_and(|last| last.flags().contains(RegFlags::IMPLICIT)) {
            facts.add_operands(inst, |flags, _| !is_named(flags));
        }
        if facts.class.contains(Class::VALU) {
            facts.refine_vector(inst, info, target)
        } else {
            facts.refine_other(inst, info, target)
        }
        facts
    }

    #[inline]
    fn add_operands(&mut self, inst: &Inst, is_wanted: impl Fn(RegFlags, usize) -> bool) {
        for (at, operand) in inst.operands.iter().enumerate() {
            if let &Operand::Reg(crate::mir::Reg::Physical(reg), flags) = operand
                && is_wanted(flags, at)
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
        let reads = [(Traits::READS_SCC, Reg::SCC), (Traits::READS_M0, Reg::M0), (Traits::READS_VCC, target.vcc())];
        let writes =
            [(Traits::WRITES_SCC, Reg::SCC), (Traits::WRITES_M0, Reg::M0), (Traits::WRITES_EXEC, target.exec())];
        for ((read, source), (write, result)) in reads.into_iter().zip(writes) {
            if info.is(read) {
                self.reads.push(source);
            }
            if info.is(write) {
                self.writes.push(result);
            }
        }
    }

    fn refine_vector(&mut self, inst: &Inst, info: &OpInfo, target: &Target) {
        let reg_at = |at: usize| inst.operands.get(at)?.reg()?.physical();
        self.class.set(Class::DPP, matches!(inst.form, Form::Dpp | Form::Dpp8 | Form::E64Dpp | Form::E64Dpp8));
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
    match inst.form {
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

/// A set of registers of any kind.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Units([u64; Reg::UNITS / 64 + 1]);

impl Units {
    /// The first word that a register is in, and its bits in that word and the next.
    fn place(reg: Reg) -> (usize, [u64; 2]) {
        let bits = ((1u128 << reg.size) - 1) << (reg.unit % 64);
        (usize::from(reg.unit / 64), [bits as u64, (bits >> 64) as u64])
    }

    pub fn add(&mut self, reg: Reg) {
        let (word, [low, high]) = Units::place(reg);
        self.0[word] |= low;
        self.0[word + 1] |= high;
    }

    pub fn has_any(&self, reg: Reg) -> bool {
        let (word, [low, high]) = Units::place(reg);
        self.0[word] & low | self.0[word + 1] & high != 0
    }

    pub fn meets(&self, other: &Units) -> bool {
        self.0.iter().zip(other.0).any(|(a, b)| a & b != 0)
    }

    pub fn is_empty(&self) -> bool {
        *self == Units::default()
    }
}

impl FromIterator<Reg> for Units {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Units {
        let mut units = Units::default();
        regs.into_iter().for_each(|reg| units.add(reg));
        units
    }
}

/// A set of SGPRs, `vcc`, `m0` and `exec`. Other registers are ignored.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Scalars(u128);

impl Scalars {
    fn of<'a>(regs: impl IntoIterator<Item = &'a Reg>) -> u128 {
        regs.into_iter().filter(|reg| reg.unit < 128).fold(0, |bits, reg| bits | ((1 << reg.size) - 1) << reg.unit)
    }

    pub fn extend<'a>(&mut self, regs: impl IntoIterator<Item = &'a Reg>) {
        self.0 |= Scalars::of(regs);
    }

    pub fn remove(&mut self, regs: &[Reg]) {
        self.0 &= !Scalars::of(regs);
    }

    pub fn has_any_of(self, regs: &[Reg]) -> bool {
        self.0 != 0 && self.0 & Scalars::of(regs) != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl BitOrAssign for Scalars {
    fn bitor_assign(&mut self, other: Scalars) {
        self.0 |= other.0;
    }
}
