//! Gives each virtual register a physical one.
//!
//! Each file is allocated on its own, scalars first because they spill into vector registers. Live ranges are placed
//! one at a time: those that want a particular register, then those that span blocks (longest first), then the local
//! ones (in order), and within each kind wide tuples before narrow ones. A range takes a register that a hint names if
//! it can, and otherwise the lowest free aligned run, callee-saved registers last. If any finds no room, some are
//! spilled and the file is allocated afresh.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use isa::Target;
use smallvec::SmallVec;

use super::clauses;
use super::hints::{self, Hint, Usage};
use super::intervals::{Intervals, Segment, overlapping};
use super::matrix::{Mask, Matrix};
use super::spill::Spiller;
use crate::Result;
use crate::abi::{RETURN_ADDRESS, is_callee_saved};
use crate::flow::Loops;
use crate::ir::CallingConv;
use crate::mir::{Bank, Function, Pseudo, Reg, Stage, VReg};

/// The first unit of each virtual register that has been placed.
type Places = SecondaryMap<VReg, Option<u16>>;

/// The search for ranges to evict is linear, so it stops once this many are placed.
const EVICTION_WINDOW: usize = 128;

/// Takes a function from [`Stage::Virtual`] to [`Stage::Allocated`].
pub fn run(function: &mut Function, target: &Target) -> Result<()> {
    let loops = Loops::of_mir(function);
    let mut places = Places::with_capacity(function.classes.len());
    let mut spiller = Spiller::default();
    let mut banks = vec![Bank::Vector, Bank::Accum, Bank::Scalar];
    while !banks.is_empty() {
        let mut intervals = Intervals::new(function, &loops);
        if !spiller.has_spilled() {
            clauses::protect(function, target, &mut intervals);
        }
        let usages = hints::collect(function, target, &loops);
        while let Some(&bank) = banks.last() {
            if function.classes.values().any(|class| class.bank == bank) {
                let file = File::new(function, target, &intervals, &usages, &spiller, bank, &mut places);
                let room = file.allowed.count();
                let failed = file.allocate();
                if !failed.is_empty() {
                    spiller.relieve(function, target, &intervals, &usages, &failed, room)?;
                    break;
                }
            }
            banks.pop();
        }
    }
    let whole_wave = spiller.whole_wave.iter().filter_map(|&vreg| places[vreg]);
    function.frame.whole_wave.extend(whole_wave.map(|unit| isa::Reg { unit, size: 1 }));
    rewrite(function, &places);
    Ok(())
}

fn rewrite(function: &mut Function, places: &Places) {
    for &block in &function.layout {
        function.blocks[block].insts.retain_mut(|inst| {
            inst.map_regs(|reg| match reg {
                Reg::Virtual { vreg, offset, size } => {
                    let unit = places[vreg].expect("every register that appears is placed");
                    isa::Reg { unit: unit + u16::from(offset), size }.into()
                }
                Reg::Physical(_) => reg,
            });
            !(inst.is(Pseudo::Copy) && inst.copied() == Some(inst.reg(0)))
        });
    }
    function.classes.clear();
    function.stage = Stage::Allocated;
}

/// The allocation of one register file. Registers are numbered from the file's first.
struct File<'a> {
    function: &'a Function,
    target: &'a Target,
    intervals: &'a Intervals,
    usages: &'a [Usage],
    spiller: &'a Spiller,
    bank: Bank,
    places: &'a mut Places,
    matrix: Matrix,
    allowed: Mask,
    /// The registers that cost nothing to use.
    cheap: Mask,
    /// The registers that a call leaves alone.
    preserved: Mask,
    queue: BinaryHeap<(u64, Reverse<VReg>)>,
    placed: Vec<VReg>,
    /// Those that have evicted or been evicted. They evict no more, so that evictions end.
    disputed: EntitySet<VReg>,
}

impl<'a> File<'a> {
    fn new(
        function: &'a Function,
        target: &'a Target,
        intervals: &'a Intervals,
        usages: &'a [Usage],
        spiller: &'a Spiller,
        bank: Bank,
        places: &'a mut Places,
    ) -> Self {
        let limit = usize::from(function.budget.limit(bank));
        let mut allowed = Mask::below(limit);
        let is_callable = !function.convention.is_entry();
        for reg in function.reserved.iter().filter(|&&reg| Bank::of(reg) == bank) {
            reg.units().for_each(|unit| allowed.set(unit % 256, false));
        }
        let mut preserved = Mask::default();
        if is_callable || !intervals.calls.is_empty() {
            let callee = match function.convention {
                CallingConv::C | CallingConv::Kernel => CallingConv::C,
                _ => CallingConv::Gfx,
            };
            let is_saved = |&index: &usize| is_callee_saved(callee, bank.first_unit() + index as u16, target);
            preserved = (0..limit).filter(is_saved).collect();
        }
        if !intervals.calls.is_empty() && bank == Bank::Scalar {
            RETURN_ADDRESS.units().for_each(|unit| preserved.set(unit, false));
        }
        let cheap = if is_callable { allowed & !preserved } else { allowed };
        let matrix = Matrix::new(intervals.len());
        let (queue, placed, disputed) = Default::default();
        let mut file = File {
            function,
            target,
            intervals,
            usages,
            spiller,
            bank,
            places,
            matrix,
            allowed,
            cheap,
            preserved,
            queue,
            placed,
            disputed,
        };
        for index in 0..if bank == Bank::Scalar { isa::Reg::VCC.units().end } else { limit } {
            file.fixed(index).iter().for_each(|segment| file.matrix.take(index, segment.slots()));
        }
        intervals.calls.iter().for_each(|&slot| file.matrix.take_all(!preserved, slot as usize));
        file
    }

    /// The live range that a physical register has from the start.
    fn fixed(&self, index: usize) -> &'a [Segment] {
        &self.intervals.segments[usize::from(self.bank.first_unit()) + index]
    }

    fn index(&self, vreg: VReg) -> Option<usize> {
        self.places[vreg].map(|unit| usize::from(unit % 256))
    }

    /// Gives the registers that found no room.
    fn allocate(mut self) -> Vec<VReg> {
        let whole_wave = if self.bank == Bank::Vector { &self.spiller.whole_wave[..] } else { &[] };
        let lasting = if self.intervals.calls.is_empty() { self.allowed } else { self.allowed & self.preserved };
        for _ in whole_wave {
            let untouched = !self.matrix.taken(0..self.intervals.len());
            (lasting & self.allowed & untouched).last().into_iter().for_each(|index| self.allowed.set(index, false));
        }
        let members = self.function.classes.iter().filter(|(_, class)| class.bank == self.bank).map(|(vreg, _)| vreg);
        let members: Vec<VReg> = members.filter(|vreg| self.usages[vreg.index()].weight > 0.0).collect();
        members.iter().for_each(|&vreg| self.places[vreg] = None);
        let ordinary = members.into_iter().filter(|vreg| !whole_wave.contains(vreg));
        self.queue = ordinary.map(|vreg| (self.priority(vreg), Reverse(vreg))).collect();
        let mut failed = Vec::new();
        while let Some((_, Reverse(vreg))) = self.queue.pop() {
            match self.choose(vreg) {
                Some(index) => self.place(vreg, index),
                None => failed.push(vreg),
            }
        }
        // Lanes that hold scalars are written whatever `exec` is, so their registers are shared with nothing.
        let mut untouched = lasting & !self.matrix.taken(0..self.intervals.len());
        for &vreg in whole_wave {
            match untouched.first() {
                Some(index) => {
                    untouched.set(index, false);
                    self.places[vreg] = Some(self.bank.first_unit() + index as u16);
                }
                None => failed.push(vreg),
            }
        }
        failed
    }

    fn priority(&self, vreg: VReg) -> u64 {
        let size = self.function.classes[vreg].size;
        let hull = self.intervals.hull(vreg);
        let is_long = hull.len() > 4 * self.allowed.count() as usize;
        let is_global = size >= 16 || is_long || !self.intervals.is_local(&hull);
        let order = if is_global { self.length(vreg) } else { (u32::MAX - hull.start) / 2 };
        if self.spiller.is_temporary(vreg) {
            return 1 << 42 | u64::from(size) << 32 | u64::from(order);
        }
        let is_wanted = self.first_hint(vreg).is_some();
        u64::from(is_wanted) << 41 | u64::from(is_global) << 40 | u64::from(size) << 32 | u64::from(order)
    }

    /// The number of slots in which any dword of `vreg` is live.
    fn length(&self, vreg: VReg) -> u32 {
        let mut segments: SmallVec<[Segment; 8]> = self.intervals.of(vreg).iter().flatten().copied().collect();
        segments.sort_unstable_by_key(|segment| segment.start);
        let add =
            |(total, end): (u32, u32), s: &Segment| (total + s.end.saturating_sub(end.max(s.start)), end.max(s.end));
        segments.iter().fold((0, 0), add).0
    }

    fn resolve(&self, hint: Hint) -> Option<usize> {
        match hint {
            Hint::Unit(unit) => Some(usize::from(unit % 256)),
            Hint::Beside(other, distance) => self.index(other)?.checked_add_signed(distance.into()),
        }
    }

    fn first_hint(&self, vreg: VReg) -> Option<usize> {
        self.resolve(self.usages[vreg.index()].hints.first()?.0)
    }

    fn choose(&mut self, vreg: VReg) -> Option<usize> {
        let class = self.function.classes[vreg];
        let mut free = !Mask::default();
        for (lane, segments) in (0..).zip(self.intervals.of(vreg)) {
            let taken = segments.iter().fold(Mask::default(), |all, segment| all | self.matrix.taken(segment.slots()));
            free = free & (!taken).lowered(lane);
        }
        let legal = self.allowed.runs(class.size) & Mask::multiples(class.alignment(self.target));
        let is_vcc = |index| self.bank == Bank::Scalar && index == 106 && class.size <= 2;
        let is_legal = |&index: &usize| legal.contains(index) || is_vcc(index);
        let mut hinted =
            self.usages[vreg.index()].hints.iter().filter_map(|hint| self.resolve(hint.0)).filter(is_legal);
        if let Some(index) = hinted.find(|&index| free.contains(index) || self.shares_by_copies(vreg, index)) {
            return Some(index);
        }
        let lowest = (free & legal & self.cheap.runs(class.size)).first().or((free & legal).first())?;
        let wanted = self.first_hint(vreg).filter(|&index| legal.contains(index));
        Some(wanted.filter(|&index| self.evict_from(vreg, index)).unwrap_or(lowest))
    }

    /// Whether all that `vreg` would overlap at `index` is a physical register that it is a copy of, or the reverse.
    fn shares_by_copies(&self, vreg: VReg, index: usize) -> bool {
        let is_link = |slot: u32| {
            let copy = self.intervals.inst_at(self.function, slot).filter(|inst| inst.is(Pseudo::Copy));
            let start = usize::from(self.bank.first_unit()) + index;
            let links = |a: Reg, b: Reg| match (a, b) {
                (Reg::Virtual { vreg: own, offset, .. }, Reg::Physical(reg)) => {
                    own == vreg && usize::from(reg.unit) == start + usize::from(offset)
                }
                _ => false,
            };
            copy.and_then(|copy| Some((copy.reg(0), copy.copied()?))).is_some_and(|(a, b)| links(a, b) || links(b, a))
        };
        let is_free = |index, start: u32, end: u32| {
            start >= end || !self.matrix.taken(start as usize..end as usize).contains(index)
        };
        (index..).zip(self.intervals.of(vreg)).all(|(index, segments)| {
            segments.iter().all(|own| {
                let (fixed, mut from) = (self.fixed(index), own.start);
                fixed[overlapping(fixed, own.start, own.end)].iter().all(|other| {
                    is_link(own.start.max(other.start))
                        && is_free(index, std::mem::replace(&mut from, other.end), other.start)
                }) && is_free(index, from, own.end)
            })
        })
    }

    /// Clears the way for `vreg` at `index`, if all that is in the way came there without wanting to.
    fn evict_from(&mut self, vreg: VReg, index: usize) -> bool {
        if self.disputed.contains(vreg) || self.placed.len() > EVICTION_WINDOW {
            return false;
        }
        let victims: SmallVec<[VReg; 2]> =
            self.placed.iter().copied().filter(|&other| self.meet(vreg, index, other)).collect();
        let is_content =
            |&other: &VReg| self.first_hint(other) == self.index(other) || self.spiller.is_temporary(other);
        if victims.is_empty() || victims.iter().any(is_content) {
            return false;
        }
        let homes: SmallVec<[usize; 2]> = victims.iter().map(|&victim| self.displace(victim)).collect();
        let succeeds = self.shares_by_copies(vreg, index);
        for (victim, home) in victims.into_iter().zip(homes) {
            if succeeds {
                self.disputed.extend([vreg, victim]);
                self.queue.push((self.priority(victim), Reverse(victim)));
            } else {
                self.place(victim, home);
            }
        }
        succeeds
    }

    /// Whether `vreg`, if placed at `index`, would collide with `other` where that is.
    fn meet(&self, vreg: VReg, index: usize, other: VReg) -> bool {
        let Some(home) = self.index(other) else { return false };
        (index..).zip(self.intervals.of(vreg)).any(|(index, own)| {
            let theirs = index.checked_sub(home).and_then(|lane| self.intervals.of(other).get(lane));
            theirs.is_some_and(|theirs| own.iter().any(|own| !overlapping(theirs, own.start, own.end).is_empty()))
        })
    }

    fn place(&mut self, vreg: VReg, index: usize) {
        for (index, segments) in (index..).zip(self.intervals.of(vreg)) {
            segments.iter().for_each(|segment| self.matrix.take(index, segment.slots()));
        }
        self.places[vreg] = Some(self.bank.first_unit() + index as u16);
        self.placed.push(vreg);
    }

    /// Undoes [`Self::place`], and gives the register that `vreg` had.
    fn displace(&mut self, vreg: VReg) -> usize {
        let home = self.index(vreg).expect("only a placed register is displaced");
        for (index, segments) in (home..).zip(self.intervals.of(vreg)) {
            segments.iter().for_each(|segment| self.matrix.release(index, segment.slots()));
            self.fixed(index).iter().for_each(|segment| self.matrix.take(index, segment.slots()));
        }
        self.places[vreg] = None;
        self.placed.retain(|&other| other != vreg);
        home
    }
}
