//! Lets a comparison turn lanes off itself.
//!
//! From gfx10.3 on, a scalar instruction stalls until a vector one has written its input. Where a mask is made only to
//! be applied to `exec`, `v_cmpx` avoids that.

use isa::{Feature, Form, Format, Opcode, Target};

use super::Loops;
use super::exec::AND_SAVEEXEC;
use crate::mir::{Block, Function, Inst, Pseudo, Reg};
use crate::regalloc::Intervals;

/// How far back the comparison is looked for.
const REACH: usize = 20;

/// Fuses comparisons with the `s_and_saveexec` that they feed, after allocation.
pub fn run(function: &mut Function, target: &Target, loops: &Loops<Block>) {
    if function.layout.len() == 1 || !target.has(Feature::Gfx10_3Insts) {
        return;
    }
    let is_save = |inst: &Inst| AND_SAVEEXEC.iter().any(|&opcode| inst.is(opcode));
    let save_in = |insts: &[Inst]| (insts.len().saturating_sub(REACH)..insts.len()).rfind(|&at| is_save(&insts[at]));
    if function.layout.iter().all(|&block| save_in(&function.blocks[block].insts).is_none()) {
        return;
    }
    let intervals = Intervals::new(function, loops);
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        let Some(save) = save_in(insts) else { continue };
        let Some(mask) = insts[save].operands[1].reg() else { continue };
        let is_live_out = intervals.units.of(mask).any(|unit| intervals.is_live_out(block, unit));
        if let Some((index, opcode)) = comparison(insts, save, mask, is_live_out) {
            let mut compare = insts.remove(index);
            compare.op = opcode.into();
            compare.operands.remove(0);
            insts[save - 1] = Inst::copy(insts[save - 1].reg(0), target.exec());
            insts.insert(save, compare);
        }
    }
}

/// The position of the comparison that makes `mask` for the instruction at `save` alone, and its opcode that writes `exec`.
fn comparison(insts: &[Inst], save: usize, mask: Reg, is_live_out: bool) -> Option<(usize, Opcode)> {
    let reads = |inst: &Inst, reg: Reg| inst.reads().any(|input| input.overlaps(reg));
    let writes = |inst: &Inst, reg: Reg| inst.writes().any(|output| output.overlaps(reg));
    let stops = |inst: &Inst| reads(inst, mask) || writes(inst, mask) || inst.changes_exec() || inst.is(Pseudo::Call);
    let index = (save.saturating_sub(REACH)..save).rfind(|&index| stops(&insts[index]))?;
    let compare = &insts[index];
    let is_candidate = compare.format() == Some(Format::Vopc) && compare.form == Form::E64 && compare.reg(0) == mask;
    let is_disturbed = compare.uses().any(|input| insts[index + 1..=save].iter().any(|inst| writes(inst, input)));
    let is_needed = is_live_out && !insts[save..].iter().any(|inst| inst.defs().any(|output| output == mask))
        || insts[save + 1..].iter().any(|inst| reads(inst, mask));
    let name = compare.opcode().filter(|_| is_candidate && !is_disturbed && !is_needed)?.name();
    Some((index, Opcode::from_name(&name.replacen("v_cmp_", "v_cmpx_", 1))?))
}
