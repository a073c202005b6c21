//! Checks that a load was waited for before its register is used.
//!
//! Memory instructions that finish in order form a queue, in which each takes a ticket. Waiting until a counter is at
//! most n proves that all but the last n of each such queue are done, whatever else shares the counter. Of those that
//! finish in any order, only a wait for zero proves anything. ("Data Dependency Resolution" in AMD's manuals.)

use std::ops::Range;

use isa::{Generation, Reg};

use super::Violation;
use crate::step::Uses;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// Vector loads, and before gfx10 stores too.
    Vector,
    Lds,
    Scalar,
    /// The two halves of a flat instruction, which before gfx10 overtake others.
    UnorderedVector,
    UnorderedLds,
}

const QUEUES: [Queue; 5] = [Queue::Vector, Queue::Lds, Queue::Scalar, Queue::UnorderedVector, Queue::UnorderedLds];

impl Queue {
    fn is_ordered(self) -> bool {
        matches!(self, Self::Vector | Self::Lds)
    }

    fn counter(self, generation: Generation) -> &'static str {
        match (self, generation >= Generation::Gfx12) {
            (Self::Vector | Self::UnorderedVector, false) => "vmcnt",
            (_, false) => "lgkmcnt",
            (Self::Vector | Self::UnorderedVector, true) => "loadcnt",
            (Self::Lds | Self::UnorderedLds, true) => "dscnt",
            (Self::Scalar, true) => "kmcnt",
        }
    }
}

/// The last load into half of a register.
#[derive(Clone, Copy, Default)]
struct Load {
    tickets: [u64; QUEUES.len()],
    address: u64,
    is_flat: bool,
}

pub struct Waits {
    /// The last ticket that each queue gave out, and the last known to be done.
    issued: [u64; QUEUES.len()],
    done: [u64; QUEUES.len()],
    loads: Vec<Load>,
    /// The last LDS ticket before the last barrier.
    before_barrier: u64,
}

impl Default for Waits {
    fn default() -> Self {
        let none = [0; QUEUES.len()];
        Self { issued: none, done: none, loads: vec![Load::default(); 2 * Reg::UNITS], before_barrier: 0 }
    }
}

impl Waits {
    /// Checks the instruction at an address, and puts it in its queues.
    pub fn issue(&mut self, uses: &Uses, address: u64, generation: Generation) -> Result<(), Violation> {
        if self.issued != self.done {
            // A load may follow another into the same register if their data come in order.
            let follows = match uses.queues[..] {
                [Queue::Vector] if generation < Generation::Gfx12 => Some(Queue::Vector),
                [Queue::Lds] => Some(Queue::Lds),
                _ => None,
            };
            for (verb, written, but) in [("read", false, None), ("written", true, follows)] {
                let mut used = uses.halves.iter().filter(|used| used.1 == written).flat_map(|used| used.0.clone());
                used.try_for_each(|half| self.require_arrived(half, but, verb, generation))?;
            }
        }
        let mut load = Load { address, is_flat: uses.queues.len() > 1, ..Load::default() };
        for &queue in &uses.queues {
            self.issued[queue as usize] += 1;
            load.tickets[queue as usize] = self.issued[queue as usize];
        }
        for (halves, _) in uses.halves.iter().filter(|used| used.1 && !uses.queues.is_empty()) {
            self.loads[halves.clone()].fill(load);
        }
        Ok(())
    }

    fn require_arrived(&self, half: usize, but: Option<Queue>, verb: &str, on: Generation) -> Result<(), Violation> {
        let load = &self.loads[half];
        let is_late = |&queue: &Queue| {
            load.tickets[queue as usize] > self.done[queue as usize] && (Some(queue) != but || load.is_flat)
        };
        let Some(queue) = QUEUES.into_iter().find(is_late) else { return Ok(()) };
        let count = if queue.is_ordered() { self.issued[queue as usize] - load.tickets[queue as usize] } else { 0 };
        let (reg, counter) = (Reg { unit: half as u16 / 2, size: 1 }, queue.counter(on));
        let message = format!("{reg} is {verb} before its load was waited for: {counter}({count}) is needed");
        Err(Violation { message, cause: Some(load.address) })
    }

    /// Waits until a counter of these queues is at most `count`.
    pub fn wait(&mut self, queues: &[Queue], count: u64) {
        for &queue in queues.iter().filter(|queue| queue.is_ordered() || count == 0) {
            let done = &mut self.done[queue as usize];
            *done = self.issued[queue as usize].saturating_sub(count).max(*done);
        }
    }

    /// The ticket of the last LDS instruction.
    pub fn lds_ticket(&self) -> u64 {
        self.issued[Queue::Lds as usize]
    }

    pub fn reach_barrier(&mut self) {
        self.before_barrier = self.lds_ticket();
    }

    /// The LDS tickets from before the last barrier that may still not be done.
    pub fn unsettled(&self) -> Range<u64> {
        self.done[Queue::Lds as usize] + 1..self.before_barrier + 1
    }
}
