//! Branches to a block more than 128 KiB away, which become jumps through a pair of SGPRs.

use cranelift_entity::SecondaryMap;
use isa::{Generation, Opcode, Reg, Target};
use smallvec::SmallVec;

use super::facts::Facts;
use super::sets::Scalars;
use super::waits::{Counter, Wait, Waiter};
use crate::emit::size_of;
use crate::flow::Loops;
use crate::mir::{Block, BlockData, Function, Inst, InstFlags, Operand};
use crate::{Diagnostic, Result, abi};

/// How many bytes a branch can span.
const REACH: u64 = 1 << 17;
/// No instruction is longer, with all that later passes may put before it.
const LONGEST: u64 = 24;

/// Turns the branches that may not reach into jumps through a register, and says whether there were any.
pub fn relax(function: &mut Function, target: &Target, loops: &Loops<Block>) -> Result<bool> {
    let bound = function.blocks.values().map(|block| u64::from(block.align) + LONGEST * block.insts.len() as u64);
    if function.layout.len() == 1 || bound.sum::<u64>() < REACH && function.asm.is_empty() {
        return Ok(false);
    }
    // An `s_clause` or an `s_delay_alu` may yet come before each instruction.
    let slack = if target.generation() >= Generation::Gfx10 { 4 } else { 0 };
    let (mut starts, mut ends, mut offset) = (SecondaryMap::<Block, u64>::new(), SecondaryMap::<Block, u64>::new(), 0);
    for &block in &function.layout {
        starts[block] = offset + u64::from(function.blocks[block].align);
        let sizes = function.blocks[block].insts.iter().map(|inst| u64::from(size_of(inst, function, target)) + slack);
        offset = starts[block] + sizes.sum::<u64>();
        ends[block] = offset;
    }
    // The margin saves most rounds in which one longer jump pushes another out of reach.
    let is_far = |block: Block, inst: &Inst| match inst.operands[..] {
        [Operand::Block(to), ..] => ends[block].abs_diff(starts[to]) > REACH - REACH / 16,
        _ => false,
    };
    if !function.layout.iter().any(|&block| function.blocks[block].insts.iter().any(|inst| is_far(block, inst))) {
        return Ok(false);
    }
    let live = live_scalars(function, target, loops);
    let layout = std::mem::take(&mut function.layout);
    for (index, &block) in layout.iter().enumerate() {
        function.layout.push(block);
        // A branch that is split off from this block is looked at in the next round.
        if let Some(at) = function.blocks[block].insts.iter().position(|inst| is_far(block, inst)) {
            let Operand::Block(to) = function.blocks[block].insts[at].operands[0] else { continue };
            let jump = jump(function, to, live[to], starts[to] < ends[block], target)?;
            replace(function, block, at, layout.get(index + 1).copied(), jump);
        }
    }
    Ok(true)
}

/// Replaces a branch with `jump`, behind a branch on the opposite condition if it has one.
fn replace(function: &mut Function, block: Block, at: usize, next: Option<Block>, jump: BlockData) {
    let data = &mut function.blocks[block];
    let opposite = match data.insts[at].opcode() {
        Some(Opcode::S_CBRANCH_SCC0) => Opcode::S_CBRANCH_SCC1,
        Some(Opcode::S_CBRANCH_SCC1) => Opcode::S_CBRANCH_SCC0,
        Some(Opcode::S_CBRANCH_VCCZ) => Opcode::S_CBRANCH_VCCNZ,
        Some(Opcode::S_CBRANCH_VCCNZ) => Opcode::S_CBRANCH_VCCZ,
        Some(Opcode::S_CBRANCH_EXECZ) => Opcode::S_CBRANCH_EXECNZ,
        Some(Opcode::S_CBRANCH_EXECNZ) => Opcode::S_CBRANCH_EXECZ,
        _ => return drop(data.insts.splice(at.., jump.insts)),
    };
    let rest =
        BlockData { insts: data.insts.split_off(at + 1), successors: data.successors.clone(), ..BlockData::default() };
    let jump = function.blocks.push(jump);
    function.layout.push(jump);
    let rest = next.filter(|_| rest.insts.is_empty()).unwrap_or_else(|| {
        let rest = function.blocks.push(rest);
        function.layout.push(rest);
        rest
    });
    let data = &mut function.blocks[block];
    (data.insts[at].op, data.insts[at].operands[0]) = (opposite.into(), Operand::Block(rest));
    data.successors = SmallVec::from([jump, rest]);
}

fn jump(function: &Function, to: Block, live: Scalars, is_backward: bool, target: &Target) -> Result<BlockData> {
    let is_kept = |reg: Reg| {
        !function.convention.is_entry()
            && (reg == abi::RETURN_ADDRESS || abi::is_callee_saved(function.convention, reg.unit, target))
    };
    let is_free = |&pair: &Reg| {
        !live.has_any_of(&[pair]) && !is_kept(pair) && !function.reserved.iter().any(|reg| reg.overlaps(pair))
    };
    let pairs = (0..target.addressable_sgprs() as u16 / 2).map(|pair| Reg::sgpr(2 * pair, 2));
    let Some(pair) = pairs.chain([Reg::VCC]).find(is_free) else {
        return Err(Diagnostic::unsupported(
            function.line,
            "a branch over more than 120 KiB with no scalar registers free",
        ));
    };
    let (low, high) = (pair.part(0, 1), pair.part(1, 1));
    // Part of a scalar load that nothing reads may still be on its way to the pair.
    let counter = if target.generation() >= Generation::Gfx12 { Counter::Scalar } else { Counter::Shared };
    let mut insts = vec![
        Waiter::of(counter, target).encode(Wait::of(counter, 0), target),
        Inst::new(Opcode::S_GETPC_B64, &[Operand::def(pair)]),
    ];
    let glued = |opcode, operands: &[Operand]| Inst { flags: InstFlags::GLUED, ..Inst::new(opcode, operands) };
    if target.generation() >= Generation::Gfx12 {
        insts.push(glued(Opcode::S_SEXT_I32_I16, &[Operand::def(high), high.into()]));
    }
    insts.extend([
        glued(Opcode::S_ADD_U32, &[Operand::def(low), low.into(), Operand::Block(to)]),
        glued(Opcode::S_ADDC_U32, &[Operand::def(high), high.into(), Operand::Imm(-i64::from(is_backward))]),
        Inst::new(Opcode::S_SETPC_B64, &[pair.into()]),
    ]);
    Ok(BlockData { insts, successors: SmallVec::from([to]), ..BlockData::default() })
}

/// The scalar registers that may be read after the start of each block. `scc` never is.
fn live_scalars(function: &Function, target: &Target, loops: &Loops<Block>) -> SecondaryMap<Block, Scalars> {
    let (mut live, mut has_grown) = (SecondaryMap::<Block, Scalars>::new(), true);
    while std::mem::take(&mut has_grown) {
        for &block in loops.order().iter().rev() {
            let mut regs = Scalars::default();
            function.blocks[block].successors.iter().for_each(|&next| regs |= live[next]);
            for inst in function.blocks[block].insts.iter().rev() {
                let facts = Facts::of(inst, target);
                regs.remove(facts.true_writes());
                regs.extend(&facts.reads);
                if let [Operand::Block(to), ..] = inst.operands[..] {
                    regs |= live[to];
                }
            }
            has_grown |= std::mem::replace(&mut live[block], regs) != regs;
        }
    }
    live
}
