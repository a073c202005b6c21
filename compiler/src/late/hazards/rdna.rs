//! The hazards of gfx10 and gfx11, and the two that gfx12 shares with them. The names are those of Mesa's
//! `README-ISA.md`, which describes each with its cure.

use isa::{Feature, Generation, Opcode, Reg, Target};

use super::{depctr, drains_vector_alu, waits_for};
use crate::flow::Loops;
use crate::late::class::Class;
use crate::late::dataflow::{Additions, State, insert, solve};
use crate::late::facts::Facts;
use crate::late::sets::Scalars;
use crate::late::waits::{Counter, Wait, Waiter};
use crate::mir::{Block, Function, Inst, Operand};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq)]
    struct Marks: u8 {
        /// The last VALU instruction was a `v_cmpx`.
        const COMPARE_WROTE_EXEC = 1;
        const EXEC_WAS_READ = 1 << 1;
        /// The kind of the last memory access, and whether a branch has followed it.
        const LDS = 1 << 2;
        const VMEM = 1 << 3;
        const LDS_THEN_BRANCH = 1 << 4;
        const VMEM_THEN_BRANCH = 1 << 5;
    }
}

/// A VALU result that may still be on its way to its VGPRs.
#[derive(Clone, Copy, PartialEq)]
struct Written {
    reg: Reg,
    class: Class,
    /// The VALU instructions since, and the transcendental ones among them.
    age: u8,
    transcendentals: u8,
    /// Its age when the SALU next wrote `exec`.
    exec_changed_at: Option<u8>,
}

#[derive(Clone, Default, PartialEq)]
struct Unsettled {
    marks: Marks,
    read_by_vector_memory: Scalars,
    read_by_scalar_memory: Scalars,
    read_as_mask: Scalars,
    written: Vec<Written>,
}

/// `present` has the classes of all the function's instructions.
pub fn run(function: &mut Function, target: &Target, loops: &Loops<Block>, present: Class) {
    // What can start a hazard.
    let mut causes = Class::WMMA;
    causes.set(Class::COMPARE, present.contains(Class::PERMUTE));
    causes.set(Class::TRANSCENDENTAL, target.has(Feature::ValuTransUseHazard));
    if target.has(Feature::VmemToScalarWriteHazard) || has_wave64_hazards(target) {
        causes = Class::all();
    }
    if !present.intersects(causes) {
        return;
    }
    let (mut additions, mut facts) = (Additions::new(), Facts::default());
    solve(function, loops, Unsettled::default(), |function, block, state| {
        let insts = &mut function.blocks[block].insts;
        for (at, inst) in insts.iter().enumerate() {
            if state.written.is_empty() && state.marks.is_empty() && !Class::of(inst, target).intersects(causes) {
                continue;
            }
            facts.read(inst, target);
            while let Some(cure) = state.cure(&facts, target) {
                state.issue(&cure, &Facts::of(&cure, target), target);
                additions.push((at, cure));
            }
            // VALUMaskWriteHazard is cured after the write.
            let is_cured =
                || insts.get(at + 1).is_some_and(|next| waits_for(&Facts::of(next, target), depctr::SA_SDST));
            if facts.class.contains(Class::SALU) && state.read_as_mask.has_any_of(facts.named_writes()) && !is_cured() {
                additions.push((at + 1, depctr::wait(depctr::SA_SDST)));
                state.read_as_mask = Scalars::default();
            }
            state.issue(inst, &facts, target);
        }
        insert(insts, &mut additions);
    });
}

fn has_wave64_hazards(target: &Target) -> bool {
    target.generation() == Generation::Gfx11 && target.wave_size() == 64
}

impl Unsettled {
    /// An instruction that must come before `next`, if any.
    fn cure(&self, next: &Facts, target: &Target) -> Option<Inst> {
        let (is, marked) = (|class| next.class.intersects(class), |marks| self.marks.intersects(marks));
        // The other function knows of no hazard, and may read its arguments or our results at once.
        let leaves = is(Class::CALL | Class::RETURN);
        let sources = if leaves { &next.reads[..] } else { next.named_reads() };
        let writes_to = |source: Reg| self.written.iter().filter(move |written| written.reg.overlaps(source));
        let is_torn =
            |a: Reg, b: Reg| a != b && writes_to(a).any(|a| writes_to(b).any(|b| are_forwarded_in_part(a, b)));
        match () {
            // VMEMtoScalarWriteHazard.
            _ if is(Class::SALU | Class::SMEM) && self.read_by_vector_memory.has_any_of(next.named_writes()) => {
                Some(depctr::wait(depctr::VM_VSRC))
            }
            // LdsBranchVmemWARHazard.
            _ if is(Class::DS) && marked(Marks::VMEM_THEN_BRANCH)
                || is(SEGMENT_VMEM) && marked(Marks::LDS_THEN_BRANCH) =>
            {
                Some(Waiter::One(Counter::Store).encode(Wait::ALL, target))
            }
            _ if !is(Class::VALU) && !leaves => None,
            // VcmpxPermlaneHazard. The hardware drops a `v_nop`, so that would not do.
            _ if is(Class::PERMUTE) && marked(Marks::COMPARE_WROTE_EXEC) => {
                let source = next.named_reads()[0];
                Some(Inst::new(Opcode::V_MOV_B32, &[Operand::def(source), source.into()]))
            }
            // VALUPartialForwardingHazard and VALUTransUseHazard.
            _ if has_wave64_hazards(target) && sources.iter().any(|&a| sources.iter().any(|&b| is_torn(a, b)))
                || target.has(Feature::ValuTransUseHazard)
                    && sources.iter().any(|&source| writes_to(source).any(is_fresh_transcendental)) =>
            {
                Some(depctr::wait(depctr::VA_VDST))
            }
            _ if leaves => None,
            // SMEMtoVectorWriteHazard.
            _ if self.read_by_scalar_memory.has_any_of(&next.writes) => {
                Some(Inst::new(Opcode::S_MOV_B32, &[Operand::def(Reg::NULL), Operand::Imm(0)]))
            }
            // VcmpxExecWARHazard.
            _ if marked(Marks::EXEC_WAS_READ) && next.writes(Reg::EXEC) => Some(depctr::wait(depctr::SA_SDST)),
            // A WMMA cannot take a factor from the one just before ("WMMA data hazards" in the RDNA3 and RDNA4 manuals).
            _ if is(Class::WMMA) && self.written.iter().any(|written| is_fresh_factor(written, next)) => {
                Some(Inst::new(Opcode::V_NOP, &[]))
            }
            _ => None,
        }
    }

    fn issue(&mut self, inst: &Inst, facts: &Facts, target: &Target) {
        if target.has(Feature::VmemToScalarWriteHazard) {
            self.track_gfx10(inst, facts, target);
        }
        if drains_vector_alu(facts) {
            self.written.retain(|written| written.class.contains(Class::WMMA));
        }
        if waits_for(facts, depctr::SA_SDST) {
            self.read_as_mask = Scalars::default();
        }
        if facts.class.contains(Class::VALU) {
            self.track_vector_alu(facts, target);
        } else if has_wave64_hazards(target) && facts.class.contains(Class::SALU) && facts.writes(Reg::EXEC) {
            self.written.iter_mut().for_each(|written| written.exec_changed_at = Some(written.age));
        }
    }

    fn track_vector_alu(&mut self, facts: &Facts, target: &Target) {
        if target.has(Feature::VcmpxPermlaneHazard) && facts.opcode != Some(Opcode::V_NOP) {
            self.marks.set(Marks::COMPARE_WROTE_EXEC, facts.class.contains(Class::COMPARE) && facts.writes(Reg::EXEC));
        }
        self.written.retain_mut(|written| {
            written.age += 1;
            written.transcendentals += u8::from(facts.class.contains(Class::TRANSCENDENTAL));
            written.age <= if has_wave64_hazards(target) { 8 } else { 5 }
        });
        if has_wave64_hazards(target) || facts.class.intersects(Class::TRANSCENDENTAL | Class::WMMA) {
            let new = |&reg| Written { reg, class: facts.class, age: 0, transcendentals: 0, exec_changed_at: None };
            self.written.extend(facts.writes.iter().filter(|reg| reg.is_vgpr()).map(new));
        }
        if has_wave64_hazards(target) {
            let mut scalars = facts.reads.iter().filter(|reg| reg.is_scalar() && !reg.overlaps(Reg::EXEC));
            if scalars.clone().next().is_some() || facts.class.contains(Class::LITERAL) {
                self.read_as_mask = Scalars::default();
            }
            self.read_as_mask.extend(scalars.next_back().filter(|_| facts.class.contains(Class::READS_MASK)));
        }
    }

    /// The hazards that only the first generation of RDNA has.
    fn track_gfx10(&mut self, inst: &Inst, facts: &Facts, target: &Target) {
        let is = |class| facts.class.intersects(class);
        let wait = Waiter::decode(inst, target).map_or(Wait::NONE, |(_, wait)| wait);
        let is_drained = |counter| wait[counter] == 0;
        if is(Class::VMEM | Class::DS) {
            self.read_by_vector_memory.extend(&facts.reads);
        } else if is(Class::VALU)
            || waits_for(facts, depctr::VM_VSRC)
            || [Counter::Load, Counter::Shared, Counter::Export].into_iter().all(is_drained)
        {
            self.read_by_vector_memory = Scalars::default();
        }

        if is(Class::SMEM) {
            self.read_by_scalar_memory.extend(&facts.reads);
        } else if is_drained(Counter::Shared) || is(Class::SALU) && !is(Class::CONTROL) && wait == Wait::NONE {
            self.read_by_scalar_memory = Scalars::default();
        }

        if is(Class::VALU) && facts.writes.iter().any(|reg| reg.is_scalar()) || waits_for(facts, depctr::SA_SDST) {
            self.marks -= Marks::EXEC_WAS_READ;
        } else if !is(Class::VALU) && facts.reads(Reg::EXEC) {
            self.marks |= Marks::EXEC_WAS_READ;
        }

        if is(Class::DS | SEGMENT_VMEM) || is_drained(Counter::Store) {
            self.marks -= Marks::LDS | Marks::VMEM | Marks::LDS_THEN_BRANCH | Marks::VMEM_THEN_BRANCH;
            self.marks.set(Marks::LDS, is(Class::DS));
            self.marks.set(Marks::VMEM, is(SEGMENT_VMEM));
        } else if is(Class::BRANCH) {
            self.marks.set(Marks::LDS_THEN_BRANCH, self.marks.contains(Marks::LDS));
            self.marks.set(Marks::VMEM_THEN_BRANCH, self.marks.contains(Marks::VMEM));
        }
    }
}

/// Vector memory instructions that cannot reach LDS.
const SEGMENT_VMEM: Class = Class::VMEM.difference(Class::FLAT);

/// Whether `exec` changed between two results that are close together, and the second is recent.
fn are_forwarded_in_part(first: &Written, second: &Written) -> bool {
    first.exec_changed_at.is_some_and(|at| second.age < first.age - at)
        && second.age <= 4
        && first.age - second.age <= 3
}

fn is_fresh_transcendental(written: &Written) -> bool {
    written.class.contains(Class::TRANSCENDENTAL) && written.age <= 5 && written.transcendentals <= 1
}

fn is_fresh_factor(written: &Written, wmma: &Facts) -> bool {
    written.class.contains(Class::WMMA) && written.age == 0 && wmma.factors().any(|reg| reg.overlaps(written.reg))
}

impl State for Unsettled {
    fn join(&mut self, other: &Unsettled) -> bool {
        let before = self.clone();
        self.marks |= other.marks;
        self.read_by_vector_memory |= other.read_by_vector_memory;
        self.read_by_scalar_memory |= other.read_by_scalar_memory;
        self.read_as_mask |= other.read_as_mask;
        self.written.extend(other.written.iter().copied().filter(|written| !before.written.contains(written)));
        *self != before
    }
}
