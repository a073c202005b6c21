//! Drops the instructions whose results nobody reads.
//!
//! Walking backwards with a count of readers for each register removes whole chains at once. `scc`, `vcc` and `m0` live
//! only within a block here, so the same walk knows when they are dead too.

use cranelift_entity::{EntityRef, SecondaryMap};
use isa::{Feature, Format, Target, Traits};

use crate::mir::{Function, Inst, InstFlags, Op, Operand, Pseudo, Reg, UNNAMED_READS, UNNAMED_WRITES, VReg};

pub fn run(function: &mut Function, target: &Target) {
    let mut readers = function.count_readers();
    while sweep(function, &mut readers, target) {}
}

/// A bit for each of the physical registers whose liveness is followed, or 0 for another.
#[inline]
fn local_bit(reg: isa::Reg) -> u8 {
    let bit = |local: isa::Reg, bit: u8| if local.overlaps(reg) { bit } else { 0 };
    bit(isa::Reg::SCC, 1) | bit(isa::Reg::VCC, 2) | bit(isa::Reg::M0, 4)
}

/// What an instruction does with those registers, and whether anything else that it writes is needed.
#[derive(Default)]
struct Summary {
    reads: u8,
    writes: u8,
    is_needed: bool,
}

impl Summary {
    #[inline]
    fn of(inst: &Inst, readers: &SecondaryMap<VReg, u32>) -> Summary {
        let mut summary = Summary::default();
        for operand in &inst.operands {
            match *operand {
                Operand::Reg(Reg::Virtual { vreg, .. }, _) if operand.is_def() => {
                    summary.is_needed |= readers[vreg] != 0
                }
                Operand::Reg(Reg::Physical(reg), _) if operand.is_def() => summary.write(reg),
                Operand::Reg(Reg::Physical(reg), _) => summary.reads |= local_bit(reg),
                _ => {}
            }
        }
        let traits = inst.traits();
        if traits.intersects(UNNAMED_READS | UNNAMED_WRITES) {
            Inst::unnamed_reads(traits).filter_map(Reg::physical).for_each(|reg| summary.reads |= local_bit(reg));
            Inst::unnamed_writes(traits).filter_map(Reg::physical).for_each(|reg| summary.write(reg));
        }
        summary
    }

    fn write(&mut self, reg: isa::Reg) {
        self.writes |= local_bit(reg);
        self.is_needed |= local_bit(reg) == 0;
    }
}

/// Says whether an instruction that the walk had already passed may have died.
fn sweep(function: &mut Function, readers: &mut SecondaryMap<VReg, u32>, target: &Target) -> bool {
    let (mut passed, mut again) = (vec![false; function.classes.len()], false);
    let has_null_carry = target.has(Feature::Gfx10_3Insts);
    for index in (0..function.layout.len()).rev() {
        let block = function.layout[index];
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let (mut keep, mut live) = (vec![true; insts.len()], 0);
        for (inst, keep) in insts.iter_mut().zip(&mut keep).rev() {
            let Summary { reads, writes, is_needed } = Summary::of(inst, readers);
            *keep = is_needed || writes & live != 0 || !is_pure(function, inst);
            if !*keep {
                for vreg in inst.uses().filter_map(Reg::vreg) {
                    readers[vreg] -= 1;
                    again |= readers[vreg] == 0 && passed[vreg.index()];
                }
                continue;
            }
            live = live & !writes | reads;
            let is_vector = || inst.format().is_some_and(Format::is_valu);
            // A carry that nobody reads needs no register where there is `null`.
            if has_null_carry
                && let Some(carry) = inst.operands.get(1).filter(|carry| carry.is_def() && is_vector())
                && carry.reg().and_then(Reg::vreg).is_some_and(|vreg| readers[vreg] == 0)
            {
                inst.operands[1] = Operand::def(isa::Reg::NULL);
            }
            inst.defs().filter_map(Reg::vreg).for_each(|vreg| passed[vreg.index()] = true);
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
