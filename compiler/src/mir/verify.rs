//! The invariants of machine IR, checked after each pass under `-verify-machineinstrs`.
//!
//! - A block operand of a branch is a successor, and every successor is in the layout.
//! - A run of dwords lies within its virtual register, and none is left after allocation.
//! - No copy goes from a vector to a scalar register.
//! - In SSA form each register that is read is written once and whole.
//! - After allocation tuples are aligned, a tied input is in its output's register, an early-clobber output shares none
//!   with an input, and nothing of SSA form or structured control flow is left.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Bank, Block, Class, Function, Inst, Op, Operand, Pseudo, Reg, RegFlags, Stage, VReg};

/// Gives the first broken invariant, under the instruction that breaks it.
pub fn verify(function: &Function, target: &isa::Target) -> Result<(), String> {
    let mut writes = SecondaryMap::new();
    for vreg in function.insts().flat_map(Inst::defs).filter_map(Reg::vreg) {
        writes[vreg] += 1;
    }
    let mut placed = EntitySet::new();
    placed.extend(function.layout.iter().copied());
    for &block in &function.layout {
        if let Some(lost) = function.blocks[block].successors.iter().find(|&&next| !placed.contains(next)) {
            return Err(format!("{block}: its successor {lost} is not in the layout"));
        }
        for inst in &function.blocks[block].insts {
            check(function, block, inst, &writes)
                .and_then(|()| if function.stage == Stage::Allocated { check_allocated(inst, target) } else { Ok(()) })
                .map_err(|fault| format!("{block}: {}\n  ^ {fault}", function.display(inst)))?;
        }
    }
    Ok(())
}

fn check_allocated(inst: &Inst, target: &isa::Target) -> Result<(), &'static str> {
    use Pseudo::*;
    if matches!(inst.op, Op::Pseudo(Phi | Tuple | If | Else | Loop | Join | Repeat | Waterfall)) {
        return Err("should have been lowered before allocation");
    }
    for &operand in &inst.operands {
        let Operand::Reg(whole @ Reg::Physical(reg), flags) = operand else { continue };
        let alignment = Class::new(Bank::of(reg), reg.size).alignment(target);
        if inst.opcode().is_some() && !flags.contains(RegFlags::IMPLICIT) && reg.unit % u16::from(alignment) != 0 {
            return Err("has a misaligned tuple");
        }
        let is_tied = flags.contains(RegFlags::TIED) && !matches!(inst.form, isa::Form::Dual(_));
        if is_tied && inst.reg(flags.tie()).physical().map(|dst| dst.unit) != Some(reg.unit) {
            return Err("has a tied input in another register than its output");
        }
        let is_shared = || !inst.has_operand(RegFlags::TIED) && inst.uses().any(|input| input.overlaps(whole));
        if flags.contains(RegFlags::EARLY_CLOBBER) && is_shared() {
            return Err("overwrites an input before reading it");
        }
    }
    Ok(())
}

fn check(function: &Function, block: Block, inst: &Inst, writes: &SecondaryMap<VReg, u32>) -> Result<(), &'static str> {
    for &operand in &inst.operands {
        match operand {
            Operand::Block(to) if !inst.is(Pseudo::Phi) && !function.blocks[block].successors.contains(&to) => {
                return Err("branches to a block that is not a successor");
            }
            Operand::Reg(Reg::Virtual { vreg, offset, size }, _) => {
                let whole = function.classes[vreg].size;
                match function.stage {
                    Stage::Allocated => return Err("has a virtual register after allocation"),
                    _ if offset + size > whole => return Err("reaches beyond its register"),
                    Stage::Ssa if writes[vreg] != 1 => return Err("has a register that is not written exactly once"),
                    Stage::Ssa if operand.is_def() && size != whole => return Err("writes part of a register"),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    let bank = |index: usize| inst.operands[index].reg().map(|reg| function.bank(reg));
    if inst.is(Pseudo::Copy) && bank(0) == Some(Bank::Scalar) && bank(1).is_some_and(|bank| bank != Bank::Scalar) {
        return Err("copies a vector register to a scalar one");
    }
    Ok(())
}
