//! The recent instructions that a later one may have to keep its distance from.

use isa::{Generation, Opcode, Setting, Target};

use super::{gcn, matrix};
use crate::late::class::Class;
use crate::late::dataflow::State;
use crate::late::facts::Facts;
use crate::late::sets::Units;

#[derive(Clone)]
struct Recent {
    facts: Facts,
    /// The wait states since it issued.
    age: u8,
    /// The age at which no rule concerns it any more.
    horizon: u8,
}

/// Memory instructions of one kind in a row. With XNACK the hardware may replay them all after a fault, so none may
/// overwrite what another reads, and no store may follow a load ("Soft clauses" in the GCN3 and Vega manuals).
#[derive(Clone, Default, PartialEq)]
struct SoftClause {
    kind: Class,
    reads: Units,
    writes: Units,
}

#[derive(Clone)]
pub struct Window {
    recent: Vec<Recent>,
    clause: SoftClause,
    /// Whether anything may come that has to keep away from an ordinary write to a VGPR.
    watches_vgprs: bool,
}

impl Window {
    /// An empty window for code that has only the classes `present`.
    pub fn new(present: Class) -> Window {
        let sensitive = Class::DPP | Class::PICKS_LANES | Class::MFMA | Class::ACCUMULATOR_MOVE;
        Window { recent: Vec::new(), clause: SoftClause::default(), watches_vgprs: present.intersects(sensitive) }
    }

    /// How many wait states must pass before `next` may issue.
    pub fn missing(&self, next: &Facts, target: &Target) -> u8 {
        if self.recent.is_empty() {
            return self.breaks_clause(next, target).into();
        }
        let still = |recent: &Recent| {
            let (earlier, age) = (&recent.facts, recent.age);
            gcn::distance(earlier, next, target).max(matrix::distance(earlier, next, target)).saturating_sub(age)
        };
        let missing = self.recent.iter().map(still).max().unwrap_or(0);
        missing.max(u8::from(self.breaks_clause(next, target) || self.is_hidden_by_matrix(next, target)))
    }

    /// Whether any instruction could issue now.
    pub fn is_clear(&self) -> bool {
        self.recent.is_empty() && self.clause.kind.is_empty()
    }

    fn breaks_clause(&self, next: &Facts, target: &Target) -> bool {
        let SoftClause { kind, reads, writes } = &self.clause;
        if kind.is_empty() || *kind != clause_kind(next, target) || writes.is_empty() {
            return false;
        }
        next.class.contains(Class::STORE)
            || reads.meets(writes)
            || next.reads.iter().any(|&reg| writes.has_any(reg) || next.writes(reg))
            || next.writes.iter().any(|&reg| reads.has_any(reg))
    }

    fn is_hidden_by_matrix(&self, next: &Facts, target: &Target) -> bool {
        let aged = |age| self.recent.iter().filter(move |recent| recent.age == age).map(|recent| &recent.facts);
        next.class.intersects(Class::VMEM | Class::DS)
            && aged(0).any(|between| matrix::hides_write(between, target))
            && aged(1).any(|earlier| earlier.class.contains(Class::VALU) && next.reads_result_of(earlier))
    }

    /// Lets wait states pass.
    pub fn idle(&mut self, states: u8) {
        if states > 0 {
            self.age(states);
            self.clause.kind = Class::empty();
        }
    }

    fn age(&mut self, states: u8) {
        self.recent.retain_mut(|recent| {
            recent.age += states;
            recent.age < recent.horizon
        });
    }

    pub fn issue(&mut self, facts: &Facts, target: &Target) {
        match facts.opcode {
            _ if facts.class.contains(Class::COMMENT) => return,
            // Inline assembly may be empty.
            _ if facts.class.contains(Class::ASM) => {}
            Some(Opcode::S_NOP) => self.age((facts.immediate & 0xf) as u8 + 1),
            _ if target.generation() == Generation::Gfx10 && gcn::settles_atomics(facts) => self.recent.clear(),
            _ => self.age(1),
        }
        let kind = clause_kind(facts, target);
        if !kind.is_empty() {
            if kind != self.clause.kind {
                self.clause = SoftClause::default();
            }
            facts.reads.iter().for_each(|&reg| self.clause.reads.add(reg));
            facts.writes.iter().for_each(|&reg| self.clause.writes.add(reg));
        }
        self.clause.kind = kind;
        let horizon = gcn::horizon(facts, self.watches_vgprs, target).max(matrix::horizon(facts));
        if horizon > 0 {
            self.recent.push(Recent { facts: facts.clone(), age: 0, horizon });
        }
    }
}

fn clause_kind(facts: &Facts, target: &Target) -> Class {
    match facts.class {
        class if !class.intersects(Class::SMEM | Class::VMEM) => Class::empty(),
        _ if !matches!(target.xnack(), Setting::Any | Setting::On) => Class::empty(),
        class if class.contains(Class::SMEM) => Class::SMEM,
        _ if target.generation() < Generation::Gfx10 => Class::VMEM,
        _ => Class::empty(),
    }
}

impl State for Window {
    fn join(&mut self, other: &Window) -> bool {
        // Only one path falls through, and a branch ends a clause.
        let mut is_news = self.clause.kind.is_empty() && !other.clause.kind.is_empty();
        if is_news {
            self.clause = other.clause.clone();
        }
        for recent in &other.recent {
            if !self.recent.iter().any(|known| known.age <= recent.age && known.facts == recent.facts) {
                self.recent.push(recent.clone());
                is_news = true;
            }
        }
        is_news
    }
}
