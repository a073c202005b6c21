//! The prologue and epilogue of a callable function.
//!
//! Callee-saved VGPRs go to the stack, and callee-saved SGPRs to the lanes of spare VGPRs. A VGPR whose lanes hold
//! SGPRs is written in inactive lanes too, so it is saved with all lanes on. `vcc`, which is dead at both ends of a
//! function, holds `exec` meanwhile.

use isa::{Opcode as O, Reg, Target};

use super::{Code, Usage};
use crate::abi::{self, FRAME_POINTER, RETURN_ADDRESS, STACK_POINTER};
use crate::mir::{Function, InstFlags, Operand, Pseudo};
use crate::{Diagnostic, Result};

/// What a function saves, and where in its frame.
struct Saves {
    offset: u32,
    whole_wave: Vec<Reg>,
    vectors: Vec<Reg>,
    /// Each SGPR with its VGPR and lane.
    scalars: Vec<(Reg, Reg, i64)>,
}

pub fn add(function: &mut Function, target: &Target) -> Result<()> {
    let saves = plan(function, target)?;
    function.frame.bytes = saves.offset + 4 * (saves.whole_wave.len() + saves.vectors.len()) as u32;
    if function.frame.uses_stack_pointer() {
        function.frame.bytes = function.frame.bytes.next_multiple_of(abi::STACK_ALIGN);
    }
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        if function.blocks[block].insts.last().is_some_and(|inst| inst.is(Pseudo::Return)) {
            let mut code = Code::new(function, target);
            code.epilogue(&saves);
            let (epilogue, insts) = (code.insts, &mut function.blocks[block].insts);
            insts.splice(insts.len() - 1..insts.len() - 1, epilogue);
        }
    }
    let mut code = Code::new(function, target);
    code.prologue(&saves);
    let (prologue, entry) = (code.insts, function.entry());
    function.blocks[entry].insts.splice(0..0, prologue);
    Ok(())
}

fn plan(function: &Function, target: &Target) -> Result<Saves> {
    let mut usage = Usage::of(function);
    let has_calls = function.frame.has_calls;
    RETURN_ADDRESS.units().for_each(|unit| usage.written[unit] |= has_calls);
    FRAME_POINTER.units().for_each(|unit| usage.written[unit] |= function.frame.uses_stack_pointer());
    // The frame pointer keeps the stack pointer's value.
    STACK_POINTER.units().for_each(|unit| usage.written[unit] = false);
    let is_saved = |reg: Reg| abi::is_callee_saved(function.convention, reg.unit, target);
    let mut whole_wave = function.frame.whole_wave.clone();
    let changed = (0..Reg::UNITS as u16)
        .map(|unit| Reg { unit, size: 1 })
        .filter(|&reg| usage.written[usize::from(reg.unit)] && is_saved(reg));
    let (sgprs, vectors): (Vec<Reg>, Vec<Reg>) =
        changed.filter(|reg| !whole_wave.contains(reg)).partition(|reg| reg.is_scalar());
    let is_spare = |&reg: &Reg| {
        !usage.names(reg) && !function.live_in.iter().any(|input| input.overlaps(reg)) && (is_saved(reg) || !has_calls)
    };
    let mut spare = (0..256).map(|index| Reg::vgpr(index, 1)).filter(is_spare);
    let mut scalars = Vec::new();
    for group in sgprs.chunks(target.wave_size() as usize) {
        let holder = spare.next().ok_or_else(|| Diagnostic::new(function.line, "no VGPR is left to save SGPRs in"))?;
        whole_wave.push(holder);
        scalars.extend(group.iter().zip(0..).map(|(&sgpr, lane)| (sgpr, holder, lane)));
    }
    let offset = if whole_wave.len() + vectors.len() == 0 {
        function.frame.bytes
    } else {
        function.frame.bytes.next_multiple_of(4)
    };
    Ok(Saves { offset, whole_wave, vectors, scalars })
}

impl Code<'_> {
    fn prologue(&mut self, saves: &Saves) {
        self.move_vectors(saves, true);
        for &(sgpr, holder, lane) in &saves.scalars {
            self.emit(O::V_WRITELANE_B32, holder, &[sgpr.into(), Operand::Imm(lane), Operand::tied(holder.into())]);
        }
        if self.function.frame.uses_stack_pointer() {
            self.mov(FRAME_POINTER, STACK_POINTER);
            self.advance_stack(self.scaled(self.function.frame.bytes));
        }
    }

    fn epilogue(&mut self, saves: &Saves) {
        if self.function.frame.uses_stack_pointer() {
            self.mov(STACK_POINTER, FRAME_POINTER);
        }
        for &(sgpr, holder, lane) in &saves.scalars {
            self.emit(O::V_READLANE_B32, sgpr, &[holder.into(), Operand::Imm(lane)]);
        }
        self.move_vectors(saves, false);
    }

    fn advance_stack(&mut self, distance: i64) {
        if distance != 0 {
            self.emit(O::S_ADD_I32, STACK_POINTER, &[STACK_POINTER.into(), Operand::Imm(distance)]);
        }
    }

    fn move_vectors(&mut self, saves: &Saves, stores: bool) {
        // No other register is free yet, so the stack pointer itself goes to an area that is out of reach.
        let is_far = i64::from(self.function.frame.bytes) > abi::max_stack_offset(self.target)
            && saves.offset < self.function.frame.bytes;
        let skipped = if is_far { saves.offset } else { 0 };
        self.advance_stack(self.scaled(skipped));
        let mut offsets = (saves.offset - skipped..).step_by(4);
        if !saves.whole_wave.is_empty() {
            let (vcc, exec) = (self.target.vcc(), self.target.exec());
            let opcode = if exec.size == 2 { O::S_OR_SAVEEXEC_B64 } else { O::S_OR_SAVEEXEC_B32 };
            self.emit(opcode, vcc, &[Operand::Imm(-1)]).flags |= InstFlags::SIDE_EFFECTS;
            saves
                .whole_wave
                .iter()
                .zip(&mut offsets)
                .for_each(|(&reg, offset)| self.transfer(reg, Some(STACK_POINTER), offset, stores));
            self.mov(exec, vcc);
        }
        saves
            .vectors
            .iter()
            .zip(offsets)
            .for_each(|(&reg, offset)| self.transfer(reg, Some(STACK_POINTER), offset, stores));
        self.advance_stack(-self.scaled(skipped));
    }
}
