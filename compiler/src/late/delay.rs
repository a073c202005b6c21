//! `s_delay_alu`: tells gfx11 and gfx12 that an instruction needs a result that is not ready, so that they run
//! another wave meanwhile ("ALU Instruction Software Scheduling" in the RDNA3 manual). It only affects speed.

use cranelift_entity::EntityRef;
use isa::{Generation, Opcode, Reg, Target};

use super::class::Class;
use super::dataflow::{Additions, State, insert, solve};
use super::facts::Facts;
use super::hazards::drains_vector_alu;
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, InstFlags, Operand};
use crate::schedule::Timing;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Vector,
    Transcendental,
    Scalar,
}

/// The result of a recent ALU instruction that nothing has waited for.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pending {
    first: u16,
    size: u8,
    /// Which of the registers from `first` on.
    mask: u32,
    unit: Unit,
    cycles_left: u8,
    /// How many instructions of each vector unit have issued since, counting its own.
    vectors: u8,
    transcendentals: u8,
}

impl Pending {
    /// The part of its mask that is in `reg`.
    #[inline]
    fn part(&self, reg: Reg) -> u32 {
        if reg.unit >= self.first + u16::from(self.size) || reg.unit + u16::from(reg.size) <= self.first {
            return 0;
        }
        let bound = |unit: u16| !(u64::MAX << unit.saturating_sub(self.first).min(32)) as u32;
        self.mask & bound(reg.unit + u16::from(reg.size)) & !bound(reg.unit)
    }
}

/// The dependences that one `s_delay_alu` can name.
type Codes = [Option<i64>; 2];

#[derive(Clone, Default)]
struct Results(Vec<Pending>);

pub fn run(function: &mut Function, target: &Target, loops: &Loops<Block>) {
    if target.generation() < Generation::Gfx11 {
        return;
    }
    let mut delays = vec![Vec::new(); function.blocks.len()];
    solve(function, loops, Results::default(), |function, block, results| {
        results.plan(function, block, target, &mut delays[block.index()]);
    });
    let mut additions = Additions::new();
    for (delays, block) in delays.into_iter().zip(function.blocks.values_mut()) {
        additions
            .extend(delays.into_iter().map(|(at, bits)| (at, Inst::new(Opcode::S_DELAY_ALU, &[Operand::Imm(bits)]))));
        insert(&mut block.insts, &mut additions);
    }
}

impl Results {
    /// Finds the operand of each `s_delay_alu` and the index that it goes before.
    fn plan(&mut self, function: &Function, block: Block, target: &Target, delays: &mut Vec<(usize, i64)>) {
        delays.clear();
        // The instructions since a delay that still has room for a second dependence.
        let mut since_open: Option<i64> = None;
        let (mut scalar_from_vector, mut facts) = (None, Facts::default());
        for (at, inst) in function.blocks[block].insts.iter().enumerate() {
            facts.read(inst, target);
            if facts.class.contains(Class::COMMENT) {
                continue;
            }
            let dependences = self.issue(&facts, Timing::of(function, target, inst), &mut scalar_from_vector);
            match (dependences, since_open, delays.last_mut()) {
                _ if inst.flags.contains(InstFlags::GLUED) => {}
                ([Some(only), None], Some(skip @ ..6), Some((_, bits))) => {
                    (*bits, since_open) = (*bits | skip << 4 | only << 7, None)
                }
                ([Some(only), None], ..) => since_open = Some(0).inspect(|_| delays.push((at, only))),
                ([Some(first), Some(second)], ..) => {
                    delays.push((at, first | second << 7));
                    since_open = None;
                }
                _ => {}
            }
            since_open = since_open.map(|skip| skip + 1);
        }
    }

    /// The codes of what an instruction has to wait for.
    fn issue(&mut self, facts: &Facts, timing: Timing, scalar_from_vector: &mut Option<Reg>) -> Codes {
        let unit = match facts.class {
            class if class.contains(Class::TRANSCENDENTAL) => Some(Unit::Transcendental),
            class if class.contains(Class::VALU) => Some(Unit::Vector),
            class => class.contains(Class::SALU).then_some(Unit::Scalar),
        };
        let has_registers = !facts.reads.is_empty() || !facts.writes.is_empty();
        if facts.class.contains(Class::SMEM) || unit == Some(Unit::Scalar) && has_registers {
            // The scalar side waits by itself for the VALU's last write to an SGPR, and so for all before it.
            let last = scalar_from_vector.and_then(|reg| self.0.iter().find(|pending| pending.part(reg) != 0).copied());
            if let Some(last) = last {
                self.0.retain(|pending| {
                    last.unit != Unit::Vector || pending.unit != Unit::Vector || pending.vectors < last.vectors
                });
                *scalar_from_vector = None;
            }
        }
        let mut dependences = [None; 2];
        if drains_vector_alu(facts) {
            self.0.clear();
        } else if let Some(unit) = unit {
            let reads = facts.named_reads();
            let is_kept_lanes = facts.opcode == Some(Opcode::V_WRITELANE_B32);
            dependences = self.take(reads.iter().filter(|reg| reg.is_scalar() || !is_kept_lanes));
            for (index, &reg) in facts.named_writes().iter().enumerate() {
                self.0.iter_mut().for_each(|pending| pending.mask &= !pending.part(reg));
                let cycles = if index > 0 && reg.is_scalar() { timing.side_latency } else { timing.latency };
                let cycles_left = cycles.min(if unit == Unit::Scalar { 4 } else { 255 }) as u8;
                let mask = u32::MAX >> (32 - reg.size);
                self.0.push(Pending {
                    first: reg.unit,
                    size: reg.size,
                    mask,
                    unit,
                    cycles_left,
                    vectors: 0,
                    transcendentals: 0,
                });
            }
            if unit != Unit::Scalar {
                *scalar_from_vector = facts
                    .named_writes()
                    .iter()
                    .find(|reg| reg.is_scalar())
                    .map(|reg| reg.part(0, 1))
                    .or(*scalar_from_vector);
            }
        }
        self.advance(unit, if facts.opcode == Some(Opcode::S_NOP) { (facts.immediate & 0x7f) as u8 + 1 } else { 1 });
        dependences
    }

    fn take<'a>(&mut self, reads: impl Iterator<Item = &'a Reg>) -> Codes {
        const NONE: u8 = u8::MAX;
        let (mut vector, mut transcendental, mut vectors_since, mut scalar) = (NONE, NONE, NONE, 0);
        for &reg in reads {
            for pending in self.0.iter_mut().filter(|pending| pending.part(reg) != 0) {
                pending.mask &= !pending.part(reg);
                match pending.unit {
                    Unit::Vector => vector = vector.min(pending.vectors),
                    Unit::Scalar => scalar = scalar.max(pending.cycles_left),
                    Unit::Transcendental => {
                        transcendental = transcendental.min(pending.transcendentals);
                        vectors_since = vectors_since.min(pending.vectors);
                    }
                }
            }
        }
        // Waiting for a transcendental result covers the vector results from before it.
        let codes = [
            (transcendental != NONE).then(|| 4 + transcendental),
            (vector != NONE && vector <= vectors_since).then_some(vector),
            (scalar != 0).then(|| 8 + scalar),
        ];
        match codes.map(|code| code.map(i64::from)) {
            [None, None, only] => [only, None],
            [None, first, second] | [first, None, second] | [first, second, _] => [first, second],
        }
    }

    /// Forgets the results that are ready, or too far back to be named.
    fn advance(&mut self, unit: Option<Unit>, cycles: u8) {
        self.0.retain_mut(|pending| {
            pending.vectors += u8::from(unit == Some(Unit::Vector));
            pending.transcendentals += u8::from(unit == Some(Unit::Transcendental));
            pending.cycles_left = pending.cycles_left.saturating_sub(cycles);
            let is_near = match pending.unit {
                Unit::Vector => pending.vectors <= 4,
                Unit::Transcendental => pending.transcendentals <= 3,
                Unit::Scalar => true,
            };
            is_near && pending.cycles_left > 0 && pending.mask != 0
        });
    }
}

impl State for Results {
    fn join(&mut self, other: &Results) -> bool {
        let known = self.0.len();
        for pending in &other.0 {
            if !self.0.contains(pending) {
                self.0.push(*pending);
            }
        }
        self.0.len() > known
    }
}
