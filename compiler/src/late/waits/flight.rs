//! What may be in flight at a point of the code.
//!
//! Each operation takes the next ticket of its counter. Operations of one kind finish in order, so a register is
//! ready once no more are in flight than were started after its own. Only the registers that something still holds
//! are listed, which keeps the state small enough to store at every join.

use isa::{Generation, Reg, Target};

use super::counters::{Counter, Wait};
use crate::late::dataflow::State;
use crate::late::sets::Units;

bitflags::bitflags! {
    /// Kinds of operation. Two kinds on one counter may finish in any order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Kinds: u16 {
        const VECTOR = 1;
        const SCRATCH_STORE = 1 << 1;
        const LOCAL = 1 << 2;
        const REGION = 1 << 3;
        /// These finish in any order, even among themselves.
        const SCALAR = 1 << 4;
        const MESSAGE = 1 << 5;
        const EXPORT = 1 << 6;
        const EXPORT_POSITION = 1 << 7;
        const EXPORT_PARAMETER = 1 << 8;
        /// The data of a store on gfx6, which is read after the instruction issues.
        const STORE_DATA = 1 << 9;
        /// A cache operation, in order with vector memory.
        const CACHE = 1 << 10;
        /// An image access, counted in order with vector memory though it may write registers out of order.
        const IMAGE = 1 << 11;
    }
}

/// Stands for the contents of LDS, which a load may write directly.
pub const LDS: Reg = Reg { unit: 240, size: 1 };
/// Held by a flat access that counts on two counters, one of which falls early.
pub const FLAT: Reg = Reg { unit: 241, size: 1 };

#[derive(Clone, Copy)]
struct Hold {
    reg: Reg,
    counter: Counter,
    ticket: u32,
}

#[derive(Clone, Default)]
pub struct Flight {
    started: [u32; 7],
    finished: [u32; 7],
    kinds: [Kinds; 7],
    holds: Vec<Hold>,
    held: Units,
}

impl Flight {
    pub fn outstanding(&self, counter: Counter) -> u32 {
        self.started[counter as usize] - self.finished[counter as usize]
    }

    pub fn kinds(&self, counter: Counter) -> Kinds {
        self.kinds[counter as usize]
    }

    fn is_out_of_order(&self, counter: Counter) -> bool {
        let kinds = self.kinds(counter) - Kinds::CACHE - Kinds::IMAGE;
        kinds.contains(Kinds::SCALAR) || kinds.bits().count_ones() > 1
    }

    /// Starts an operation that holds `regs` until it finishes.
    pub fn start(&mut self, counter: Counter, kind: Kinds, regs: impl IntoIterator<Item = Reg>) {
        self.started[counter as usize] += 1;
        self.kinds[counter as usize] |= kind;
        let ticket = self.started[counter as usize];
        regs.into_iter().for_each(|reg| _ = self.hold(Hold { reg, counter, ticket }));
        if counter == Counter::Export && self.outstanding(counter) > 7 {
            // The hardware stalls rather than overflow this counter.
            self.finished[counter as usize] += 1;
            self.release();
        }
    }

    /// Assumes any number of stores, as another function may have left.
    pub fn start_unknown_stores(&mut self) {
        self.started[Counter::Store as usize] += 63;
        self.kinds[Counter::Store as usize] = Kinds::VECTOR | Kinds::SCRATCH_STORE;
    }

    fn hold(&mut self, hold: Hold) -> bool {
        let is_same = |known: &&mut Hold| known.reg == hold.reg && known.counter == hold.counter;
        match self.held.has_any(hold.reg).then(|| self.holds.iter_mut().find(is_same)).flatten() {
            Some(known) if known.ticket >= hold.ticket => return false,
            Some(known) => known.ticket = hold.ticket,
            None => self.holds.push(hold),
        }
        self.held.add(hold.reg);
        true
    }

    fn release(&mut self) {
        self.holds.retain(|hold| hold.ticket > self.finished[hold.counter as usize]);
        self.held = self.holds.iter().map(|hold| hold.reg).collect();
    }

    pub fn is_idle(&self) -> bool {
        self.holds.is_empty()
    }

    pub fn holds(&self, reg: Reg) -> bool {
        self.held.has_any(reg)
    }

    /// The registers that vector loads will write.
    pub fn loading(&self) -> Units {
        let is_load = |hold: &&Hold| matches!(hold.counter, Counter::Load | Counter::Sample | Counter::Bvh);
        self.holds.iter().filter(is_load).map(|hold| hold.reg).filter(|reg| !reg.is_scalar()).collect()
    }

    /// Tightens `wait` until `reg` is free of the counters that `matters` accepts.
    #[inline]
    pub fn require(&self, reg: Reg, wait: &mut Wait, target: &Target, matters: impl Fn(Counter) -> bool) {
        if !self.held.has_any(reg) {
            return;
        }
        let flat_is_unordered = target.generation() < Generation::Gfx10 && self.held.has_any(FLAT);
        for hold in self.holds.iter().filter(|hold| hold.reg.overlaps(reg) && matters(hold.counter)) {
            let counter = hold.counter;
            let is_unordered = self.is_out_of_order(counter) || flat_is_unordered && counter != Counter::Export;
            let later = (self.started[counter as usize] - hold.ticket).min(counter.limit(target) - 1);
            wait[counter] = wait[counter].min(if is_unordered { 0 } else { later as u8 });
        }
    }

    /// `wait` without the parts that are satisfied already.
    pub fn trim(&self, mut wait: Wait) -> Wait {
        for counter in Counter::ALL {
            if u32::from(wait[counter]) >= self.outstanding(counter) {
                wait[counter] = Wait::ANY;
            }
        }
        wait
    }

    pub fn apply(&mut self, wait: Wait) {
        for counter in Counter::ALL.into_iter().filter(|&counter| wait.has(counter)) {
            let (at, count) = (counter as usize, u32::from(wait[counter]));
            if count == 0 || !self.is_out_of_order(counter) {
                self.finished[at] = self.finished[at].max(self.started[at].saturating_sub(count));
            }
            if count == 0 {
                self.kinds[at] = Kinds::empty();
            }
        }
        self.release();
    }
}

impl State for Flight {
    /// Lines the two up by their latest operations. More operations in flight are not news unless they hold something.
    fn join(&mut self, other: &Flight) -> bool {
        let mut is_news = false;
        let growth = Counter::ALL.map(|counter| other.outstanding(counter).saturating_sub(self.outstanding(counter)));
        for (at, growth) in growth.into_iter().enumerate() {
            is_news |= !self.kinds[at].contains(other.kinds[at]);
            self.kinds[at] |= other.kinds[at];
            self.started[at] += growth;
        }
        self.holds.iter_mut().for_each(|hold| hold.ticket += growth[hold.counter as usize]);
        for &hold in &other.holds {
            let at = hold.counter as usize;
            is_news |= self.hold(Hold { ticket: self.started[at] - (other.started[at] - hold.ticket), ..hold });
        }
        is_news
    }
}
