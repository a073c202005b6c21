//! What each instruction starts, and what it must wait for ("Data Dependency Resolution" in AMD's ISA manuals).

use isa::{Feature, Flags, Format, Generation, Opcode, Reg, Target};

use super::counters::{Counter, Wait};
use super::flight::{FLAT, Flight, Kinds, LDS};
use crate::ir::AddressSpace;
use crate::late::class::Class;
use crate::late::facts::Facts;
use crate::mir::{Access, Inst, Operand};

/// An instruction, as the rules see it.
pub struct Subject<'a> {
    pub inst: &'a Inst,
    pub facts: &'a Facts,
    pub access: Option<&'a Access>,
    pub target: &'a Target,
}

/// The counter of scalar loads and messages.
pub fn scalar_counter(target: &Target) -> Counter {
    if target.generation() >= Generation::Gfx12 { Counter::Scalar } else { Counter::Shared }
}

/// A quick answer for most instructions: vector arithmetic that starts nothing and touches nothing in flight.
pub fn is_unconcerned(inst: &Inst, flight: &Flight) -> bool {
    let is_held = |operand: &Operand| operand.reg().and_then(|reg| reg.physical()).is_some_and(|reg| flight.holds(reg));
    inst.format().is_some_and(|format| format.is_valu() && format != Format::Vopc)
        && (flight.is_idle() || !flight.holds(Reg::VCC) && !inst.operands.iter().any(is_held))
}

impl Subject<'_> {
    fn is(&self, class: Class) -> bool {
        self.facts.class.intersects(class)
    }

    fn may_reach(&self, space: AddressSpace) -> bool {
        self.access.is_none_or(|access| access.space == space || access.space == AddressSpace::FLAT)
    }

    fn may_reach_lds(&self) -> bool {
        self.is(Class::DS) || self.is(Class::FLAT) && self.may_reach(AddressSpace::LOCAL)
    }

    /// The wait that must come before the instruction.
    pub fn needs(&self, flight: &Flight) -> Wait {
        let (target, mut wait) = (self.target, Wait::NONE);
        if self.is(Class::RETURN) {
            return flight.trim(Wait::REGISTERS);
        }
        if self.is(Class::CALL) {
            // The callee starts with a wait for everything, so only the addresses matter.
            let addresses = self.facts.named_reads().iter().copied().chain([Reg::sgpr(30, 2)]);
            addresses.for_each(|reg| flight.require(reg, &mut wait, target, |_| true));
            return wait;
        }
        if !flight.is_idle() {
            self.require_registers(flight, &mut wait);
        }
        if !self.is(Class::SALU | Class::CACHE | Class::COMPARE | Class::ASM) {
            return wait;
        }
        if !(flight.kinds(Counter::Export) - Kinds::STORE_DATA).is_empty() && self.facts.writes(Reg::EXEC) {
            wait[Counter::Export] = 0;
        }
        flight.trim(wait.and(self.needs_by_opcode(flight)))
    }

    fn require_registers(&self, flight: &Flight, wait: &mut Wait) {
        let (facts, target) = (self.facts, self.target);
        // What a memory instruction touches without naming it is only there for the allocator.
        let (reads, writes) = match self.is(Class::VMEM | Class::DS) {
            true => (facts.named_reads(), facts.named_writes()),
            false => (&facts.reads[..], &facts.writes[..]),
        };
        reads.iter().for_each(|&reg| flight.require(reg, wait, target, |counter| counter != Counter::Export));
        // Before gfx12, vector loads write their registers in order, unless they are flat or images.
        let is_in_order = self.is(Class::BUFFER | Class::GLOBAL | Class::SCRATCH)
            && target.generation() < Generation::Gfx12
            && !flight.kinds(Counter::Load).contains(Kinds::IMAGE)
            && !flight.holds(FLAT);
        writes
            .iter()
            .for_each(|&reg| flight.require(reg, wait, target, |counter| !is_in_order || counter != Counter::Load));
        if self.may_reach_lds() && self.is(Class::LOAD | Class::STORE) {
            flight.require(LDS, wait, target, |_| true);
        }
    }

    fn needs_by_opcode(&self, flight: &Flight) -> Wait {
        const GS_DONE: i64 = 3;
        let generation = self.target.generation();
        let is_gs_done =
            || generation < Generation::Gfx11 && self.inst.operands[0].imm().is_some_and(|id| id & 0xf == GS_DONE);
        match self.facts.opcode {
            Some(
                Opcode::BUFFER_WBINVL1
                | Opcode::BUFFER_WBINVL1_SC
                | Opcode::BUFFER_WBINVL1_VOL
                | Opcode::BUFFER_GL0_INV
                | Opcode::BUFFER_GL1_INV,
            ) => Wait::of(Counter::Load, 0),
            Some(Opcode::S_SENDMSG | Opcode::S_SENDMSGHALT) if is_gs_done() => Wait::of(Counter::Load, 0),
            // A wave that cannot leave a barrier to replay an access must not have one in flight.
            Some(Opcode::S_BARRIER | Opcode::S_BARRIER_SIGNAL | Opcode::S_BARRIER_SIGNAL_ISFIRST)
                if !self.target.has(Feature::BackOffBarrier) =>
            {
                Wait::ALL
            }
            // A scalar load that finishes corrupts `vccz` on gfx6 and gfx7.
            Some(Opcode::S_CBRANCH_VCCZ | Opcode::S_CBRANCH_VCCNZ)
                if generation <= Generation::Gfx7 && flight.kinds(Counter::Shared).contains(Kinds::SCALAR) =>
            {
                Wait::of(Counter::Shared, 0)
            }
            _ => Wait::NONE,
        }
    }

    /// Adds what the instruction starts.
    pub fn start(&self, flight: &mut Flight) {
        let results = self.facts.named_writes().iter().copied();
        let sources = self.facts.named_reads().iter().copied().filter(|reg| !reg.is_scalar());
        match self.facts.opcode {
            _ if self.is(Class::VALU) => {}
            Some(Opcode::GLOBAL_INV) => flight.start(Counter::Load, Kinds::CACHE, None),
            Some(Opcode::GLOBAL_WB | Opcode::GLOBAL_WBINV) => flight.start(Counter::Store, Kinds::VECTOR, None),
            Some(Opcode::S_SENDMSG | Opcode::S_SENDMSGHALT | Opcode::S_SENDMSG_RTN_B32 | Opcode::S_SENDMSG_RTN_B64) => {
                flight.start(scalar_counter(self.target), Kinds::MESSAGE, results);
            }
            _ if self.is(Class::SMEM) => flight.start(scalar_counter(self.target), Kinds::SCALAR, results),
            _ if self.is(Class::DS) && self.inst.mods.flags.contains(Flags::GDS) => {
                flight.start(Counter::Shared, Kinds::REGION, results);
                flight.start(Counter::Export, Kinds::REGION, sources);
            }
            _ if self.is(Class::DS) => flight.start(Counter::Shared, Kinds::LOCAL, results),
            _ if self.is(Class::VMEM) && !self.is(Class::CACHE) => self.start_vector_memory(flight),
            _ if self.is(Class::EXPORT) => {
                let kind = match self.inst.operands[0].imm() {
                    Some(12..=16) => Kinds::EXPORT_POSITION,
                    Some(32..) => Kinds::EXPORT_PARAMETER,
                    _ => Kinds::EXPORT,
                };
                flight.start(Counter::Export, kind, sources);
            }
            _ if self.is(Class::CALL) => {
                flight.apply(Wait::REGISTERS);
                if self.target.generation() >= Generation::Gfx10 {
                    flight.start_unknown_stores();
                }
            }
            _ => {}
        }
    }

    fn start_vector_memory(&self, flight: &mut Flight) {
        let (generation, results) = (self.target.generation(), self.facts.named_writes());
        let writes_lds = results.is_empty() && !self.is(Class::STORE);
        let is_both = self.may_reach_lds() && !self.target.has(Feature::TgSplit);
        let held = results.iter().copied().chain(is_both.then_some(FLAT));
        let (counter, kind) = match () {
            _ if generation >= Generation::Gfx10 && results.is_empty() && !writes_lds => {
                let is_scratch =
                    self.is(Class::SCRATCH) || self.is(Class::FLAT) && self.may_reach(AddressSpace::PRIVATE);
                (Counter::Store, if is_scratch { Kinds::SCRATCH_STORE } else { Kinds::VECTOR })
            }
            _ if self.is(Class::SAMPLE) && generation >= Generation::Gfx12 => (Counter::Sample, Kinds::VECTOR),
            _ if self.is(Class::IMAGE) => (Counter::Load, Kinds::VECTOR | Kinds::IMAGE),
            _ => (Counter::Load, Kinds::VECTOR),
        };
        flight.start(
            counter,
            kind,
            held.clone().chain(writes_lds.then_some(LDS)).filter(|_| counter != Counter::Store),
        );
        if is_both {
            flight.start(Counter::Shared, Kinds::LOCAL, held);
        }
        if generation == Generation::Gfx6 && self.is(Class::STORE) {
            let data = self.inst.operands[0].reg().and_then(|reg| reg.physical());
            flight.start(Counter::Export, Kinds::STORE_DATA, data);
        }
    }
}
