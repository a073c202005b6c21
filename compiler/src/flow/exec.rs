//! Turns structured control flow into instructions on the `exec` mask.
//!
//! This runs once phis have become copies, so that those at the end of a block are made before any lane is turned off,
//! and those at its start after all are back on.

use cranelift_entity::{EntitySet, SecondaryMap};
use isa::{Opcode as O, Opcode, Target};
use rustc_hash::FxHashSet;

use super::Loops;
use crate::mir::{Bank, Block, Class, Function, Inst, Op, Operand, Pseudo, Reg, RegFlags, VReg};
use crate::regalloc::Intervals;

pub(super) const AND: [Opcode; 2] = [O::S_AND_B32, O::S_AND_B64];
pub(super) const ANDN2: [Opcode; 2] = [O::S_ANDN2_B32, O::S_ANDN2_B64];
pub(super) const OR: [Opcode; 2] = [O::S_OR_B32, O::S_OR_B64];
pub(super) const ORN2: [Opcode; 2] = [O::S_ORN2_B32, O::S_ORN2_B64];
pub(super) const XOR: [Opcode; 2] = [O::S_XOR_B32, O::S_XOR_B64];
pub(super) const AND_SAVEEXEC: [Opcode; 2] = [O::S_AND_SAVEEXEC_B32, O::S_AND_SAVEEXEC_B64];
pub(super) const ANDN2_SAVEEXEC: [Opcode; 2] = [O::S_ANDN2_SAVEEXEC_B32, O::S_ANDN2_SAVEEXEC_B64];
pub(super) const OR_SAVEEXEC: [Opcode; 2] = [O::S_OR_SAVEEXEC_B32, O::S_OR_SAVEEXEC_B64];

/// How much of a second arm is searched for the registers that only it reads.
const MAX_ARM_BLOCKS: usize = 32;

/// The instruction of a pair, for wave32 and wave64, that fits the target.
pub(super) fn on_masks(target: &Target, opcodes: [Opcode; 2], operands: &[Operand]) -> Inst {
    Inst::new(opcodes[usize::from(target.lane_mask_size()) - 1], operands)
}

/// Lowers `If`, `Else`, `Repeat`, `Waterfall` and `Join`.
pub fn run(function: &mut Function, target: &Target, loops: &Loops<Block>) {
    if function.layout.len() == 1 {
        return;
    }
    end_dead_ranges(function, loops);
    let whole = masks_of_whole_waves(function);
    let exec = Operand::from(target.exec());
    let mut is_restoring = SecondaryMap::new();
    for position in (0..function.layout.len()).rev() {
        let block = function.layout[position];
        let data = &mut function.blocks[block];
        let join =
            data.insts.iter().position(|inst| inst.is(Pseudo::Join)).map(|index| data.insts.remove(index).reg(0));
        // Turning lanes on is pointless if nothing runs before the wave ends or a wider mask is restored.
        let is_idle = data.insts.iter().all(|inst| match inst.op {
            Op::Isa(O::S_BRANCH) => inst.target().is_some_and(|next| is_restoring[next]),
            op => matches!(op, Op::Isa(O::S_ENDPGM) | Op::Pseudo(Pseudo::ImplicitDef)),
        });
        is_restoring[block] = is_idle || join.and_then(Reg::vreg).is_some_and(|mask| whole.contains(mask));
        if let Some(mask) = join.filter(|_| !is_idle) {
            data.insts.insert(0, on_masks(target, OR, &[Operand::def(target.exec()), exec, mask.into()]));
        }
        lower_terminator(function, target, block, &whole);
    }
}

fn structured_terminator(function: &Function, block: Block) -> Option<&Inst> {
    let data = &function.blocks[block];
    data.insts.get(data.body_len()).filter(|inst| inst.opcode().is_none())
}

/// The results of the `If`s without an `Else`. These hold all the lanes that came, not only those that wait.
fn masks_of_whole_waves(function: &Function) -> EntitySet<VReg> {
    let of_kind = |kind, index| {
        let terminators = function.layout.iter().filter_map(|&block| structured_terminator(function, block));
        terminators.filter(move |inst| inst.is(kind)).filter_map(move |inst| inst.reg(index).vreg())
    };
    let mut whole = EntitySet::new();
    whole.extend(of_kind(Pseudo::If, 0));
    of_kind(Pseudo::Else, 1).for_each(|mask| _ = whole.remove(mask));
    whole
}

fn lower_terminator(function: &mut Function, target: &Target, block: Block, whole: &EntitySet<VReg>) {
    let Some(inst) = structured_terminator(function, block).cloned() else { return };
    let Some(to) = inst.target() else { return };
    let (exec, mask) = (target.exec(), inst.reg(0));
    let update_exec = |opcodes| on_masks(target, opcodes, &[Operand::def(exec), exec.into(), mask.into()]);
    let save_exec = |saved| {
        on_masks(
            target,
            AND_SAVEEXEC,
            &[Operand::Reg(saved, RegFlags::DEF | RegFlags::EARLY_CLOBBER), inst.operands[1]],
        )
    };
    let (skip, repeat) = (Inst::branch(O::S_CBRANCH_EXECZ, to), Inst::branch(O::S_CBRANCH_EXECNZ, to));
    let lowered = match inst.op {
        Op::Pseudo(Pseudo::If) if mask.vreg().is_some_and(|mask| whole.contains(mask)) => vec![save_exec(mask), skip],
        Op::Pseudo(Pseudo::If) => {
            let saved = function.new_reg(Class::lane_mask(target));
            vec![save_exec(saved), on_masks(target, XOR, &[Operand::def(mask), exec.into(), saved.into()]), skip]
        }
        Op::Pseudo(Pseudo::Else) => vec![update_exec(XOR), skip],
        Op::Pseudo(Pseudo::Repeat) => vec![update_exec(ANDN2), repeat],
        _ => vec![update_exec(XOR), repeat],
    };
    let data = &mut function.blocks[block];
    let end = data.body_len();
    data.insts.splice(end..=end, lowered);
    if inst.is(Pseudo::Else) {
        data.insts.insert(0, on_masks(target, OR_SAVEEXEC, &[Operand::def(mask), inst.operands[1]]));
    }
}

/// Ends the lives of vector registers on the edges that the wave takes but no lane that needs them does.
///
/// A lane goes round a waterfall loop only while it has not run the body, and runs the second arm of a branch only if
/// it has not run the first. What only the body or the second arm reads is therefore free on the back edge, or at the
/// end of the first arm.
fn end_dead_ranges(function: &mut Function, loops: &Loops<Block>) {
    let is_special = |inst: &&Inst| inst.is(Pseudo::Waterfall) || inst.is(Pseudo::Else);
    let special =
        |&block: &Block| structured_terminator(function, block).filter(is_special).map(|inst| (block, inst.clone()));
    let blocks: Vec<(Block, Inst)> = function.layout.iter().filter_map(special).collect();
    if blocks.is_empty() {
        return;
    }
    let intervals = Intervals::new(function, loops);
    let is_vector = |&vreg: &VReg| function.classes[vreg].bank != Bank::Scalar;
    let mut dead_ends: Vec<(Block, VReg)> = Vec::new();
    for (block, inst) in blocks {
        let Some(to) = inst.target() else { continue };
        let read_in = |block: Block| function.blocks[block].insts.iter().flat_map(Inst::uses).filter_map(Reg::vreg);
        let is_live_in = |block, vreg| intervals.is_live_in(block, function.whole(vreg));
        if inst.is(Pseudo::Waterfall) {
            let exit = function.blocks[block].successors.iter().copied().find(|&next| next != to).unwrap_or(to);
            let inputs = read_in(to).chain(read_in(block)).filter(is_vector);
            dead_ends.extend(
                inputs.filter(|&vreg| is_live_in(to, vreg) && !is_live_in(exit, vreg)).map(|vreg| (block, vreg)),
            );
            continue;
        }
        let (source, arm) = (loops.preds(block)[0], &loops.preds(block)[1..]);
        let own: FxHashSet<VReg> = read_in(block).collect();
        let is_live_before = |vreg| intervals.units.whole(vreg).any(|unit| intervals.is_live_out(source, unit));
        let second = loops.order()[loops.rank(block) as usize + 1..].iter().take_while(|&&inner| inner != to);
        let inputs = second.take(MAX_ARM_BLOCKS).flat_map(|&inner| read_in(inner)).filter(is_vector);
        for vreg in inputs.filter(|&vreg| is_live_before(vreg) && is_live_in(block, vreg) && !is_live_in(to, vreg)) {
            let ends = arm.iter().filter(|&&end| function.blocks[end].successors.len() == 1 && !own.contains(&vreg));
            dead_ends.extend(ends.map(|&end| (end, vreg)));
        }
    }
    let mut seen = FxHashSet::default();
    dead_ends.retain(|&end| seen.insert(end));
    for (block, vreg) in dead_ends {
        let undefine = Inst::new(Pseudo::ImplicitDef, &[Operand::def(function.whole(vreg))]);
        let data = &mut function.blocks[block];
        data.insts.insert(data.body_len(), undefine);
    }
}
