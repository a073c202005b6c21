//! Turns an instruction into a closure that executes it.
//!
//! A mnemonic is a stem and types: `v_mad_u32_u24` multiplies and adds, from 24 bits into 32. Operands are converted
//! by their types, so one meaning serves a stem at every width, in both units and in packed form.

mod access;
mod address;
mod arithmetic;
mod atomic;
mod control;
mod lanes;
mod matrix;
mod operand;
mod packed;
mod scalar;
mod special;
mod vector;

use isa::{Form, Generation, Inst, Opcode, Operand, Reg, Target};

use crate::memory::Memory;
use crate::step::{Action, Kind, Role, Step, Uses};
use crate::wave::Wave;
pub use address::Resource;
pub use control::require_nearest;
use operand::Type;

/// Prepares an instruction of `size` bytes, if the emulator has it.
pub fn prepare(inst: Inst, size: u64, target: &Target) -> Option<Step> {
    let mut uses = Uses::default();
    let action = Planner::new(&inst, target, &mut uses).plan()?;
    if uses.is(Kind::VALU | Kind::VMEM | Kind::DS) {
        uses.read(target.exec(), Role::Execution);
    }
    Some(Step { inst, size, uses, action })
}

/// The plain instruction that one with registers relative to `m0` now amounts to, if its registers exist.
pub fn resolve_relative(step: &Step, wave: &Wave) -> Option<Inst> {
    let (m0, mut inst) = (wave.scalar(Reg::M0), step.inst.clone());
    // A bit for each operand that is offset, from the destination on.
    let (opcode, offset, operands) = match inst.opcode {
        Opcode::S_MOVRELS_B32 => (Opcode::S_MOV_B32, m0, 0b10),
        Opcode::S_MOVRELD_B32 => (Opcode::S_MOV_B32, m0, 0b01),
        Opcode::S_MOVRELS_B64 => (Opcode::S_MOV_B64, m0, 0b10),
        Opcode::S_MOVRELD_B64 => (Opcode::S_MOV_B64, m0, 0b01),
        Opcode::V_MOVRELS_B32 => (Opcode::V_MOV_B32, m0, 0b10),
        Opcode::V_MOVRELD_B32 => (Opcode::V_MOV_B32, m0, 0b01),
        Opcode::V_MOVRELSD_B32 => (Opcode::V_MOV_B32, m0, 0b11),
        opcode => (opcode, m0 & 0xff, (m0 >> 12 & 7) << 1 | m0 >> 15 & 1),
    };
    inst.opcode = opcode;
    for (n, operand) in inst.operands.iter_mut().enumerate() {
        if let Operand::Reg(reg) = operand
            && operands >> n & 1 != 0
            && reg.is_scalar() == step.uses.is(Kind::SALU)
        {
            let file = if reg.is_scalar() { 106 } else { 256 };
            (u64::from(reg.index()) + offset + u64::from(reg.size) <= file).then(|| reg.unit += offset as u16)?;
        }
    }
    Some(inst)
}

/// Reads one instruction, and records each register as it is asked for.
struct Planner<'a> {
    inst: &'a Inst,
    target: &'a Target,
    uses: &'a mut Uses,
    /// The mnemonic's first word, which names the unit.
    unit: &'static str,
    /// The other words that are not types.
    stem: String,
    types: Vec<Type>,
}

impl<'a> Planner<'a> {
    fn new(inst: &'a Inst, target: &'a Target, uses: &'a mut Uses) -> Self {
        let mut words = inst.opcode.name().split('_');
        let unit = words.next().unwrap_or_default();
        // `nc` only says that there is no carry.
        let stem =
            words.clone().filter(|&word| Type::named(word).is_none() && word != "nc").collect::<Vec<_>>().join("_");
        Self { inst, target, uses, unit, stem, types: words.filter_map(Type::named).collect() }
    }

    fn plan(&mut self) -> Option<Action> {
        match (self.unit, self.inst.form) {
            ("v", Form::Dual(second)) => self.dual(second),
            ("v", _) => self.vector(),
            ("s", _) if self.stem.starts_with("load") || self.stem.starts_with("buffer_load") => self.scalar_load(),
            ("s", _) => self.control().or_else(|| self.scalar()),
            ("ds", _) => self.data_share(),
            ("buffer" | "flat" | "global" | "scratch", _) => self.vector_memory(),
            _ => None,
        }
    }

    fn since(&self, generation: Generation) -> bool {
        self.target.generation() >= generation
    }

    fn operand(&self, n: usize) -> Option<Operand> {
        self.inst.operands.get(n).copied()
    }

    fn immediate(&self, n: usize) -> Option<u64> {
        self.operand(n)?.imm().map(|value| value as u64)
    }

    /// The types of the result and of the sources.
    fn signature(&self) -> Option<(Type, Type)> {
        Some((*self.types.first()?, *self.types.last()?))
    }

    fn reads(&mut self, reg: Reg, role: Role) -> Reg {
        self.uses.read(reg, role);
        reg
    }

    fn writes(&mut self, reg: Reg) -> Reg {
        self.uses.write(reg);
        reg
    }

    /// An operand that is a register to read.
    fn input(&mut self, n: usize, role: Role) -> Option<Reg> {
        let reg = self.reads(self.operand(n)?.reg()?, role);
        self.only_half(self.half(n));
        Some(reg)
    }

    fn output(&mut self, n: usize) -> Option<Reg> {
        let reg = self.writes(self.operand(n)?.reg()?);
        self.only_half(self.half(n));
        Some(reg)
    }

    /// Whether an operand that is half of a register is the high one.
    fn half(&self, n: usize) -> Option<bool> {
        if let Operand::Half(_, is_high) = self.operand(n)? { Some(is_high) } else { None }
    }

    /// Says that only a half of the register just recorded is used. From gfx11 on, each half is waited for by itself.
    fn only_half(&mut self, is_high: Option<bool>) {
        if let (true, Some(is_high), Some((halves, _))) =
            (self.since(Generation::Gfx11), is_high, self.uses.halves.last_mut())
        {
            halves.start += usize::from(is_high);
            halves.end = halves.start + 1;
        }
    }
}

/// An action that cannot fail and needs no memory.
fn on_wave(action: impl Fn(&mut Wave) + 'static) -> Option<Action> {
    Some(Box::new(move |wave, _: &mut Memory| {
        action(wave);
        Ok(())
    }))
}
