//! Waits: nothing stops an instruction from reading a register that a load has yet to write.
//!
//! Dataflow finds what may be in flight before each instruction, and a [`Stop`] there waits for just what the
//! instruction needs. Stops only ever tighten, so the analysis converges. The waits that the memory model asks for
//! are weighed again on every visit, so one that matters only from a loop's second round is kept.

mod counters;
mod flight;
mod preheader;
mod rules;

pub use counters::{Counter, Wait, Waiter, request};
use cranelift_entity::EntityRef;
use flight::{Flight, Kinds};
use isa::{Feature, Generation, Opcode, Reg, Target};
use rules::{Subject, scalar_counter};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::class::Class;
use super::dataflow::{Additions, insert, solve};
use super::facts::Facts;
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Operand, Pseudo};

/// A wait that was in the code before this pass.
#[derive(Clone, Copy)]
enum Stated {
    Hard(Waiter, Wait),
    Requested(Counter),
}

/// All that goes before one instruction.
struct Stop {
    /// The index of the instruction, or the block's length.
    before: usize,
    /// Where the waits go, which may be before comments.
    place: usize,
    stated: SmallVec<Stated, 2>,
    is_visited: bool,
    wait: Wait,
    waiters: SmallVec<Waiter, 4>,
    extra: Extra,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extra {
    Nothing,
    /// Write `vcc` to itself, so that `vccz` agrees with it.
    RefreshVccz,
    /// Tell the hardware that it may hand out the wave's VGPRs while its last stores finish.
    ReleaseVgprs,
}

impl Stop {
    fn new(before: usize) -> Stop {
        let (stated, waiters) = Default::default();
        Stop { before, place: before, stated, is_visited: false, wait: Wait::NONE, waiters, extra: Extra::Nothing }
    }

    /// Tightens the stop to cover `needed` and what was stated, and passes it.
    fn pass(&mut self, needed: Wait, flight: &mut Flight, target: &Target) {
        let mut wait = self.wait.and(needed);
        for &stated in &self.stated {
            let (waiter, own) = match stated {
                Stated::Hard(waiter, own) => (waiter, own),
                // An invalidation from the last round of a loop is not an access that has to be ordered.
                Stated::Requested(counter) if self.is_visited && flight.kinds(counter) == Kinds::CACHE => continue,
                Stated::Requested(counter) => (Waiter::of(counter, target), flight.trim(Wait::of(counter, 0))),
            };
            wait = wait.and(own);
            let is_kept = matches!(stated, Stated::Hard(..)) || waiter != Waiter::Classic || waiter.is_needed_for(wait);
            if is_kept && !self.waiters.contains(&waiter) {
                self.waiters.push(waiter);
            }
        }
        (self.wait, self.is_visited) = (wait, true);
        counters::arrange(&mut self.waiters, wait, target);
        flight.apply(wait);
    }
}

/// The stops of a block during a visit.
struct Stops {
    passed: Vec<Stop>,
    ahead: std::vec::IntoIter<Stop>,
}

impl Stops {
    fn new(known: Vec<Stop>) -> Stops {
        Stops { passed: Vec::with_capacity(known.len()), ahead: known.into_iter() }
    }

    fn has(&self, at: usize) -> bool {
        self.ahead.as_slice().first().is_some_and(|stop| stop.before == at)
    }

    /// Passes the stop before an instruction, which is made if there is need.
    fn pass(&mut self, at: usize, needed: Wait, extra: Extra, flight: &mut Flight, target: &Target) {
        let known = if self.has(at) { self.ahead.next() } else { None };
        if known.is_some() || needed != Wait::NONE || extra != Extra::Nothing {
            let mut stop = Stop { extra, ..known.unwrap_or_else(|| Stop::new(at)) };
            stop.pass(needed, flight, target);
            self.passed.push(stop);
        }
    }
}

struct Planner<'a> {
    target: &'a Target,
    loops: &'a Loops<Block>,
    /// The stops of each block, in order.
    stops: Vec<Vec<Stop>>,
    /// Whether each block waits for all loads before the loop that follows it, once that is decided.
    drains: Vec<Option<bool>>,
    /// The addresses that scalar loads read and a store may overtake.
    scalar_addresses: FxHashSet<u32>,
    facts: Facts,
}

pub fn run(function: &mut Function, target: &Target, loops: &Loops<Block>) {
    let mut entry = Flight::default();
    if !function.convention.is_entry() {
        wait_on_entry(function, target);
        if target.generation() >= Generation::Gfx10 {
            entry.start_unknown_stores();
        }
    }
    let stops = function.blocks.values_mut().map(|block| take_stated(&mut block.insts, target)).collect();
    let drains = vec![None; function.blocks.len()];
    let mut planner =
        Planner { target, loops, stops, drains, scalar_addresses: FxHashSet::default(), facts: Facts::default() };
    solve(function, loops, entry, |function, block, flight| planner.visit(function, block, flight));

    let releases = planner.stops.iter().flatten().any(|stop| stop.extra == Extra::ReleaseVgprs)
        && (function.frame.has_calls || vgprs_limit_waves(function, target));
    let mut additions = Additions::new();
    for (stops, block) in planner.stops.iter().zip(function.blocks.values_mut()) {
        for stop in stops {
            additions.extend(stop.waiters.iter().map(|waiter| (stop.place, waiter.encode(stop.wait, target))));
            additions
                .extend(extra_instructions(stop.extra, releases, target).into_iter().map(|inst| (stop.before, inst)));
        }
        insert(&mut block.insts, &mut additions);
    }
}

/// A caller may leave anything in flight. Stores hold no registers, so they may stay.
fn wait_on_entry(function: &mut Function, target: &Target) {
    let mut waiters = SmallVec::new();
    counters::arrange(&mut waiters, Wait::REGISTERS, target);
    let entry = function.entry();
    let insts = &mut function.blocks[entry].insts;
    let at = insts.iter().take_while(|inst| inst.is(Pseudo::ImplicitDef)).count();
    insts.splice(at..at, waiters.into_iter().map(|waiter| waiter.encode(Wait::REGISTERS, target)));
}

/// Turns the waits in a block into stops.
fn take_stated(insts: &mut Vec<Inst>, target: &Target) -> Vec<Stop> {
    let (mut stops, mut kept, mut is_open) = (Vec::<Stop>::new(), 0, false);
    insts.retain(|inst| {
        let stated = match inst.operands.last() {
            Some(&Operand::Imm(index)) if inst.is(Pseudo::Wait) => {
                Some(Stated::Requested(Counter::ALL[index as usize]))
            }
            Some(Operand::Imm(_)) => Waiter::decode(inst, target).map(|(waiter, wait)| Stated::Hard(waiter, wait)),
            _ => None,
        };
        stops.extend((stated.is_some() && !is_open).then(|| Stop::new(kept)));
        kept += usize::from(stated.is_none());
        is_open = stated.is_some() || is_open && inst.is(Pseudo::ImplicitDef);
        if let Some(stop) = stops.last_mut().filter(|_| is_open) {
            stop.before = kept;
            stop.stated.extend(stated);
        }
        stated.is_none()
    });
    stops
}

fn extra_instructions(extra: Extra, releases: bool, target: &Target) -> Vec<Inst> {
    const DEALLOC_VGPRS: i64 = 3;
    match extra {
        Extra::RefreshVccz => vec![Inst::new(Opcode::S_MOV_B64, &[Operand::def(target.vcc()), target.vcc().into()])],
        Extra::ReleaseVgprs if releases => {
            vec![
                Inst::new(Opcode::S_NOP, &[Operand::Imm(0)]),
                Inst::new(Opcode::S_SENDMSG, &[Operand::Imm(DEALLOC_VGPRS)]),
            ]
        }
        _ => Vec::new(),
    }
}

/// Whether 16 waves of the function would not fit the register file of gfx11 or gfx12.
fn vgprs_limit_waves(function: &Function, target: &Target) -> bool {
    let share = if target.has(Feature::ExtraVgprs) { 96 } else { 64 } * 32 / target.wave_size() as u16;
    let mut regs = function.insts().flat_map(|inst| &inst.operands).filter_map(|operand| operand.reg()?.physical());
    regs.any(|reg| reg.is_vgpr() && reg.index() + u16::from(reg.size) > share)
}

impl Planner<'_> {
    fn visit(&mut self, function: &Function, block: Block, flight: &mut Flight) {
        let (target, insts) = (self.target, &function.blocks[block].insts);
        let mut stops = Stops::new(std::mem::take(&mut self.stops[block.index()]));
        let (end, mut facts) = (super::loops::end_of_work(insts, target), std::mem::take(&mut self.facts));
        let watches_vccz = target.generation() < Generation::Gfx10 && insts[end..].iter().any(tests_vccz);
        let mut vccz_is_right = false;
        for (at, inst) in insts.iter().enumerate().filter(|(_, inst)| !inst.is(Pseudo::ImplicitDef)) {
            if !watches_vccz && !stops.has(at) && rules::is_unconcerned(inst, flight) {
                continue;
            }
            facts.read(inst, target);
            let subject = Subject { inst, facts: &facts, access: function.access(inst), target };
            let mut needed = subject.needs(flight).and(self.order_after_scalar_loads(&subject, flight));
            if at == end {
                needed = needed.and(self.drain(function, block, flight));
            }
            let releases = || target.generation() >= Generation::Gfx11 && flight.kinds(Counter::Store) == Kinds::VECTOR;
            let extra = match () {
                _ if watches_vccz && !vccz_is_right && tests_vccz(inst) => Extra::RefreshVccz,
                _ if inst.is(Opcode::S_ENDPGM) && releases() => Extra::ReleaseVgprs,
                _ => Extra::Nothing,
            };
            stops.pass(at, needed, extra, flight, target);
            subject.start(flight);
            vccz_is_right = watches_vccz && keeps_vccz(&facts, vccz_is_right, flight, target);
        }
        let needed = if end == insts.len() { self.drain(function, block, flight) } else { Wait::NONE };
        stops.pass(insts.len(), needed, Extra::Nothing, flight, target);
        (self.stops[block.index()], self.facts) = (stops.passed, facts);
    }

    /// Scalar loads use another cache, so a later store to the same address could get there first.
    fn order_after_scalar_loads(&mut self, subject: &Subject<'_>, flight: &Flight) -> Wait {
        let Some((access, pointer)) = subject.access.and_then(|access| Some((access, access.pointer?))) else {
            return Wait::NONE;
        };
        if subject.facts.class.contains(Class::SMEM) && !access.is_invariant() {
            self.scalar_addresses.insert(pointer);
        }
        let counter = scalar_counter(self.target);
        let may_overtake = access.stores && flight.kinds(counter).contains(Kinds::SCALAR);
        if may_overtake && self.scalar_addresses.contains(&pointer) { Wait::of(counter, 0) } else { Wait::NONE }
    }

    fn drain(&mut self, function: &Function, block: Block, flight: &Flight) -> Wait {
        let decide = || preheader::should_drain(function, self.loops, block, flight, self.target);
        if !*self.drains[block.index()].get_or_insert_with(decide) {
            return Wait::NONE;
        }
        flight.trim(Wait::of(Counter::Load, 0).and(Wait::of(Counter::Sample, 0)).and(Wait::of(Counter::Bvh, 0)))
    }
}

fn tests_vccz(inst: &Inst) -> bool {
    inst.is(Opcode::S_CBRANCH_VCCZ) || inst.is(Opcode::S_CBRANCH_VCCNZ)
}

/// Before gfx10 only a write to the whole of `vcc` updates `vccz`, and before gfx8 scalar loads corrupt it.
fn keeps_vccz(facts: &Facts, was_right: bool, flight: &Flight, target: &Target) -> bool {
    let is_corrupted = target.generation() <= Generation::Gfx7 && flight.kinds(Counter::Shared).contains(Kinds::SCALAR);
    !is_corrupted && facts.writes.iter().rfind(|reg| reg.overlaps(Reg::VCC)).map_or(was_right, |&reg| reg == Reg::VCC)
}
