//! Drops the instructions whose results nobody reads.
//!
//! Walking backwards with a count of readers for each register removes whole chains at once. `scc`, `vcc` and `m0` live
//! only within a block here, so the same walk knows when they are dead too.

use cranelift_entity::{EntitySet, SecondaryMap};
use isa::{Feature, Format, Target, Traits};

use crate::mir::{Function, Inst, InstFlags, Op, Operand, Pseudo, Reg, VReg};

pub fn run(function: &mut Function, target: &Target) {
    let mut readers = function.count_readers();
    while sweep(function, &mut readers, target) {}
}

/// A bit for each of the physical registers whose liveness is followed.
fn local_bit(reg: isa::Reg) -> Option<u8> {
    [isa::Reg::SCC, isa::Reg::VCC, isa::Reg::M0].iter().position(|local| local.overlaps(reg)).map(|index| 1 << index)
}

/// Says whether an instruction that the walk had already passed has died.
fn sweep(function: &mut Function, readers: &mut SecondaryMap<VReg, u32>, target: &Target) -> bool {
    let (mut passed, mut again) = (EntitySet::<VReg>::new(), false);
    for index in (0..function.layout.len()).rev() {
        let block = function.layout[index];
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let (mut keep, mut live) = (vec![true; insts.len()], 0);
        for (inst, keep) in insts.iter_mut().zip(&mut keep).rev() {
            let is_read = |reg| match reg {
                Reg::Virtual { vreg, .. } => readers[vreg] != 0,
                Reg::Physical(reg) => local_bit(reg).is_none_or(|bit| live & bit != 0),
            };
            *keep = inst.writes().any(is_read) || !is_pure(function, inst);
            if !*keep {
                for vreg in inst.uses().filter_map(Reg::vreg) {
                    readers[vreg] -= 1;
                    again |= readers[vreg] == 0 && passed.contains(vreg);
                }
                continue;
            }
            // A carry that nobody reads needs no register where there is `null`.
            if target.has(Feature::Gfx10_3Insts)
                && inst.opcode().is_some_and(|opcode| opcode.info().format.is_valu())
                && let Some(carry) = inst.operands.get_mut(1).filter(|carry| carry.is_def())
                && carry.reg().and_then(Reg::vreg).is_some_and(|vreg| readers[vreg] == 0)
            {
                *carry = Operand::def(isa::Reg::NULL);
            }
            passed.extend(inst.defs().filter_map(Reg::vreg));
            inst.writes().filter_map(Reg::physical).filter_map(local_bit).for_each(|bit| live &= !bit);
            inst.reads().filter_map(Reg::physical).filter_map(local_bit).for_each(|bit| live |= bit);
        }
        let mut keep = keep.into_iter();
        insts.retain(|_| keep.next() == Some(true));
        function.blocks[block].insts = insts;
    }
    again
}

/// Whether an instruction does nothing but write registers.
pub fn is_pure(function: &Function, inst: &Inst) -> bool {
    let is_quiet = match inst.op {
        Op::Pseudo(pseudo) => {
            matches!(
                pseudo,
                Pseudo::Copy | Pseudo::Phi | Pseudo::Tuple | Pseudo::ImplicitDef | Pseudo::Address | Pseudo::InlineAsm
            )
        }
        Op::Isa(opcode) => !opcode.info().is(Traits::STORE | Traits::BRANCH) && opcode.info().format != Format::Sopp,
    };
    is_quiet
        && !inst.flags.contains(InstFlags::SIDE_EFFECTS)
        && function.access(inst).is_none_or(|access| !access.stores && access.how.is_simple())
}
