//! The counters, and the instructions that wait for them.

use std::ops::{Index, IndexMut};

use isa::{Generation, Opcode, Reg, Target, Waitcnt};
use smallvec::SmallVec;

use crate::mir::{Inst, Operand, Pseudo};

/// A count of operations in flight, by gfx12's division. Earlier generations count several kinds together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// `vmcnt`, which before gfx10 counts stores too.
    Load,
    /// `lgkmcnt`, which before gfx12 counts scalar memory too.
    Shared,
    Export,
    /// `vscnt`.
    Store,
    Sample,
    Bvh,
    Scalar,
}

use Counter::*;

impl Counter {
    pub const ALL: [Counter; 7] = [Load, Shared, Export, Store, Sample, Bvh, Scalar];

    /// The largest value that a wait can name. That value itself means no wait.
    pub fn limit(self, target: &Target) -> u32 {
        match self {
            Load if target.generation() < Generation::Gfx9 => 15,
            Shared if target.generation() < Generation::Gfx10 => 15,
            Export | Bvh => 7,
            Scalar => 31,
            _ => 63,
        }
    }
}

const OPCODES: [Opcode; 7] = [
    Opcode::S_WAIT_LOADCNT,
    Opcode::S_WAIT_DSCNT,
    Opcode::S_WAIT_EXPCNT,
    Opcode::S_WAIT_STORECNT,
    Opcode::S_WAIT_SAMPLECNT,
    Opcode::S_WAIT_BVHCNT,
    Opcode::S_WAIT_KMCNT,
];

/// For each counter, how many operations may stay in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait([u8; 8]);

impl Index<Counter> for Wait {
    type Output = u8;

    fn index(&self, counter: Counter) -> &u8 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Wait {
    fn index_mut(&mut self, counter: Counter) -> &mut u8 {
        &mut self.0[counter as usize]
    }
}

impl Wait {
    pub const ANY: u8 = u8::MAX;
    pub const NONE: Wait = Wait([Wait::ANY; 8]);
    pub const ALL: Wait = Wait([0, 0, 0, 0, 0, 0, 0, Wait::ANY]);
    /// What a function waits for on entry and return: everything that can touch a register.
    pub const REGISTERS: Wait = Wait([0, 0, 0, Wait::ANY, 0, 0, 0, Wait::ANY]);

    pub fn of(counter: Counter, count: u8) -> Wait {
        let mut wait = Wait::NONE;
        wait[counter] = count;
        wait
    }

    pub fn has(self, counter: Counter) -> bool {
        self[counter] != Wait::ANY
    }

    /// The wait that satisfies both.
    pub fn and(self, other: Wait) -> Wait {
        Wait(std::array::from_fn(|at| self.0[at].min(other.0[at])))
    }
}

/// A wait instruction, by the counters that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiter {
    /// `s_waitcnt`, before gfx12.
    Classic,
    One(Counter),
    /// gfx12's wait for loads or stores together with the data share.
    WithShared(Counter),
}

impl Waiter {
    /// The instruction that waits for a counter.
    pub fn of(counter: Counter, target: &Target) -> Waiter {
        if target.generation() >= Generation::Gfx12 || counter == Store {
            Waiter::One(counter)
        } else {
            Waiter::Classic
        }
    }

    pub fn names(self, counter: Counter) -> bool {
        match self {
            Waiter::Classic => matches!(counter, Load | Shared | Export),
            Waiter::One(own) => counter == own,
            Waiter::WithShared(own) => counter == own || counter == Shared,
        }
    }

    pub fn is_needed_for(self, wait: Wait) -> bool {
        Counter::ALL.iter().any(|&counter| self.names(counter) && wait.has(counter))
    }

    pub fn encode(self, wait: Wait, target: &Target) -> Inst {
        let (opcode, bits) = match self {
            Waiter::Classic => {
                (Opcode::S_WAITCNT, Waitcnt { vm: wait[Load], exp: wait[Export], lgkm: wait[Shared] }.pack(target))
            }
            Waiter::One(counter) if target.generation() < Generation::Gfx12 => {
                return Inst::new(Opcode::S_WAITCNT_VSCNT, &[Reg::NULL.into(), Operand::Imm(wait[counter].into())]);
            }
            Waiter::One(counter) => (OPCODES[counter as usize], wait[counter].into()),
            Waiter::WithShared(Load) => (Opcode::S_WAIT_LOADCNT_DSCNT, u16::from_le_bytes([wait[Shared], wait[Load]])),
            Waiter::WithShared(_) => (Opcode::S_WAIT_STORECNT_DSCNT, u16::from_le_bytes([wait[Shared], wait[Store]])),
        };
        Inst::new(opcode, &[Operand::Imm(bits.into())])
    }

    /// What an instruction waits for, if it is a wait.
    pub fn decode(inst: &Inst, target: &Target) -> Option<(Waiter, Wait)> {
        let bits = inst.operands.last()?.imm()? as u16;
        let [low, high] = bits.to_le_bytes().map(|count| count & 0x3f);
        let pair = |counter| (Waiter::WithShared(counter), Wait::of(counter, high).and(Wait::of(Shared, low)));
        let one = |counter| (Waiter::One(counter), Wait::of(counter, low));
        Some(match inst.opcode()? {
            Opcode::S_WAITCNT if target.generation() < Generation::Gfx12 => {
                let Waitcnt { vm, exp, lgkm } = Waitcnt::unpack(bits, target);
                let counts = [(Load, vm), (Export, exp), (Shared, lgkm)].into_iter();
                let named = counts.filter(|&(counter, count)| u32::from(count) < counter.limit(target));
                (Waiter::Classic, named.fold(Wait::NONE, |wait, (counter, count)| wait.and(Wait::of(counter, count))))
            }
            Opcode::S_WAITCNT_VSCNT => one(Store),
            Opcode::S_WAIT_LOADCNT_DSCNT => pair(Load),
            Opcode::S_WAIT_STORECNT_DSCNT => pair(Store),
            opcode => one(Counter::ALL[OPCODES.iter().position(|&known| known == opcode)?]),
        })
    }
}

/// Asks for a wait until `counter` is zero, unless it must be already.
pub fn request(counter: Counter) -> Inst {
    Inst::new(Pseudo::Wait, &[Operand::Imm(counter as i64)])
}

/// Brings a list of wait instructions up to date with what they must wait for. Those that are still of use keep their
/// order, and new ones follow.
pub fn arrange(waiters: &mut SmallVec<Waiter, 4>, wait: Wait, target: &Target) {
    let is_covered = |waiters: &[Waiter], counter| waiters.iter().any(|waiter| waiter.names(counter));
    let has_pair = waiters.iter().any(|waiter| matches!(waiter, Waiter::WithShared(_)));
    if target.generation() >= Generation::Gfx12 && wait.has(Shared) && !has_pair {
        waiters.extend([Load, Store].into_iter().find(|&counter| wait.has(counter)).map(Waiter::WithShared));
    }
    let pairs: SmallVec<Waiter, 2> = waiters.iter().copied().filter(|w| matches!(w, Waiter::WithShared(_))).collect();
    waiters
        .retain(|waiter| !matches!(*waiter, Waiter::One(counter) if !wait.has(counter) || is_covered(&pairs, counter)));
    for counter in Counter::ALL {
        let exists = target.generation() >= Generation::Gfx12 || counter as usize <= Store as usize;
        if exists && wait.has(counter) && !is_covered(waiters, counter) {
            waiters.push(Waiter::of(counter, target));
        }
    }
}
