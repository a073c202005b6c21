//! Gives each virtual register a physical one.
//!
//! Each file is allocated on its own, scalars first because they spill into vector registers. Live ranges are placed
//! one at a time: those that want a particular register, then those that span blocks (longest first), then the local
//! ones (in order), and within each kind wide tuples before narrow ones. A range takes a register that a hint names if
//! it can, and otherwise the lowest free aligned run, callee-saved registers last. If any finds no room, some are
//! spilled and the file is allocated afresh.

use cranelift_entity::{EntityRef, EntitySet};
use isa::Target;
use smallvec::SmallVec;

use super::choice::Choice;
use super::clauses;
use super::hints::{Hint, Hints};
use super::intervals::Intervals;
use super::matrix::{Mask, Matrix};
use super::segments::{Segment, overlapping};
use super::spill::{Shortage, Spiller};
use crate::Result;
use crate::flow::Loops;
use crate::mir::{Bank, Block, Function, Pseudo, Reg, Stage, VReg};

/// The first unit of each virtual register that has been placed.
type Places = Vec<Option<u16>>;

/// The search for ranges to evict is linear, so it stops once this many are placed.
const EVICTION_WINDOW: usize = 128;

/// A first attempt is given up when this many ranges have found no room.
const MAX_FAILURES: usize = 256;

/// The most SGPRs that any convention has a callee save.
const MAX_SAVED_SGPRS: u32 = 76;

/// The bits of a priority that name its register, and that order ranges of one kind.
const VREG_BITS: u32 = 27;
const VREG_MASK: u64 = (1 << VREG_BITS) - 1;

/// The multiples of 1, 2 and 4.
const ALIGNED: [u64; 3] = [u64::MAX, u64::MAX / 3, u64::MAX / 15];

const VCC: usize = isa::Reg::VCC.unit as usize;

/// Takes a function from [`Stage::Virtual`] to [`Stage::Allocated`].
pub fn run(function: &mut Function, target: &Target, loops: &Loops<Block>) -> Result<()> {
    let (mut places, mut spiller) = (Places::new(), Spiller::default());
    let mut banks = vec![Bank::Vector, Bank::Accum, Bank::Scalar];
    while !banks.is_empty() {
        let mut intervals = Intervals::new(function, loops);
        if !spiller.has_spilled() {
            clauses::protect(function, target, &mut intervals);
        }
        let hints = Hints::new(function, target, loops);
        places.resize(function.classes.len(), None);
        while let Some(&bank) = banks.last() {
            if function.classes.values().any(|class| class.bank == bank) {
                let file = File::new(function, target, &intervals, &hints, &spiller, bank, &mut places);
                if let Err(shortage) = file.allocate() {
                    spiller.relieve(function, target, loops, &intervals, &shortage)?;
                    break;
                }
            }
            banks.pop();
        }
    }
    let whole_wave = spiller.whole_wave.iter().filter_map(|vreg| places[vreg.index()]);
    function.frame.whole_wave.extend(whole_wave.map(|unit| isa::Reg { unit, size: 1 }));
    rewrite(function, &places);
    Ok(())
}

fn rewrite(function: &mut Function, places: &Places) {
    for &block in &function.layout {
        function.blocks[block].insts.retain_mut(|inst| {
            inst.map_regs(|reg| match reg {
                Reg::Virtual { vreg, offset, size } => {
                    let unit = places[vreg.index()].expect("every register is placed");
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
    hints: &'a Hints,
    spiller: &'a Spiller,
    bank: Bank,
    places: &'a mut Places,
    matrix: Matrix,
    /// These three are the [`Choice`].
    allowed: Mask,
    cheap: Mask,
    preserved: Mask,
    /// How many are allowed.
    room: u32,
    /// The priorities of the ranges that wait, in rising order.
    queue: Vec<u64>,
    placed: Vec<VReg>,
    /// Those that have evicted or been evicted. They evict no more, so that evictions end.
    disputed: EntitySet<VReg>,
}

impl<'a> File<'a> {
    fn new(
        function: &'a Function,
        target: &'a Target,
        intervals: &'a Intervals,
        hints: &'a Hints,
        spiller: &'a Spiller,
        bank: Bank,
        places: &'a mut Places,
    ) -> Self {
        let Choice { allowed, cheap, preserved } = Choice::new(function, target, intervals, bank);
        let matrix = Matrix::new(intervals.end());
        let (queue, placed, disputed) = Default::default();
        let mut file = File {
            function,
            target,
            intervals,
            hints,
            spiller,
            bank,
            places,
            matrix,
            allowed,
            cheap,
            preserved,
            room: 0,
            queue,
            placed,
            disputed,
        };
        for index in 0..if bank == Bank::Scalar { isa::Reg::VCC.units().end } else { 256 } {
            file.fixed(index).iter().for_each(|segment| file.matrix.take(index, segment.slots()));
        }
        intervals.calls.iter().for_each(|&slot| file.matrix.take_all(!preserved, slot..slot + 1));
        file
    }

    /// The live range that a physical register has from the start.
    fn fixed(&self, index: usize) -> &'a [Segment] {
        &self.intervals.segments[usize::from(self.bank.first_unit()) + index]
    }

    fn index(&self, vreg: VReg) -> Option<usize> {
        self.places[vreg.index()].map(|unit| usize::from(unit % 256))
    }

    fn allocate(mut self) -> std::result::Result<(), Shortage> {
        let whole_wave = if self.bank == Bank::Vector { &self.spiller.whole_wave[..] } else { &[] };
        let lasting = if self.intervals.calls.is_empty() { self.allowed } else { self.allowed & self.preserved };
        // The prologue of a callable function needs some too, for the SGPRs that it saves.
        let saves_scalars = self.bank == Bank::Vector && !self.function.convention.is_entry();
        let for_prologue = if saves_scalars { MAX_SAVED_SGPRS.div_ceil(self.target.wave_size()) } else { 0 };
        for _ in 0..whole_wave.len() + for_prologue as usize {
            let untouched = !self.matrix.taken(0..self.intervals.end());
            (lasting & self.allowed & untouched).last().into_iter().for_each(|index| self.allowed.set(index, false));
        }
        self.room = self.allowed.count();
        let mut shortage = Shortage { bank: self.bank, room: self.room, failed: Vec::new() };
        for (vreg, _) in self.function.classes.iter().filter(|(_, class)| class.bank == self.bank) {
            self.places[vreg.index()] = None;
            if !whole_wave.contains(&vreg) {
                self.queue.push(self.priority(vreg));
            }
        }
        self.queue.sort_unstable();
        while let Some(priority) = self.queue.pop() {
            let vreg = VReg::new((!priority & VREG_MASK) as usize);
            match self.choose(vreg) {
                Some(index) => self.place(vreg, index),
                None if shortage.failed.len() == MAX_FAILURES && !self.spiller.has_spilled_from(self.bank) => break,
                None => shortage.failed.push(vreg),
            }
        }
        // Lanes that hold scalars are written whatever `exec` is, so their registers are shared with nothing.
        for &vreg in whole_wave {
            let untouched = lasting & !self.matrix.taken(0..self.intervals.end());
            match untouched.first() {
                Some(index) => {
                    self.matrix.take(index, 0..self.intervals.end());
                    self.places[vreg.index()] = Some(self.bank.first_unit() + index as u16);
                }
                None => shortage.failed.push(vreg),
            }
        }
        if shortage.failed.is_empty() { Ok(()) } else { Err(shortage) }
    }

    /// The greatest goes first. The low bits tell the register.
    fn priority(&self, vreg: VReg) -> u64 {
        let size = self.function.classes[vreg].size;
        let hull = self.intervals.hull(vreg);
        let is_long = hull.end - hull.start > 4 * self.room;
        let is_global = size >= 16 || is_long || !self.intervals.is_local(&hull);
        let order = if is_global { self.length(vreg) } else { !hull.start / 2 };
        let kind = match self.spiller.is_temporary(vreg) {
            true => 4,
            false => 2 * u64::from(self.first_hint(vreg).is_some()) + u64::from(is_global),
        };
        ((kind << 7 | u64::from(size)) << VREG_BITS | u64::from(order) & VREG_MASK) << VREG_BITS
            | !u64::from(vreg.as_u32()) & VREG_MASK
    }

    /// The number of slots in which any dword of `vreg` is live.
    fn length(&self, vreg: VReg) -> u32 {
        let units = self.intervals.units.whole(vreg);
        if units.len() == 1 {
            return self.intervals.segments[units.start].iter().map(|segment| segment.end - segment.start).sum();
        }
        let mut spans: SmallVec<(u32, u32), 16> = SmallVec::new();
        self.intervals.of(vreg).for_each(|list| list.iter().for_each(|span| spans.push((span.start, span.end))));
        spans.sort_unstable_by_key(|span| span.0);
        let add = |(total, reached): (u32, u32), &(start, end): &(u32, u32)| {
            (total + end.saturating_sub(reached.max(start)), reached.max(end))
        };
        spans.iter().fold((0, 0), add).0
    }

    fn resolve(&self, hint: Hint) -> Option<usize> {
        match hint {
            Hint::Unit(unit) => Some(usize::from(unit % 256)),
            Hint::Beside(other, distance) => self.index(other)?.checked_add_signed(distance.into()),
        }
    }

    fn first_hint(&self, vreg: VReg) -> Option<usize> {
        self.resolve(self.hints.of(vreg).next()?)
    }

    fn choose(&mut self, vreg: VReg) -> Option<usize> {
        let class = self.function.classes[vreg];
        let fits = |index: usize| {
            index.is_multiple_of(class.alignment(self.target).into())
                && (index..index + usize::from(class.size)).all(|index| self.allowed.contains(index))
        };
        let is_vcc = |index| self.bank == Bank::Scalar && index == VCC && class.size <= 2;
        for index in self.hints.of(vreg).filter_map(|hint| self.resolve(hint)) {
            if (fits(index) || is_vcc(index)) && self.is_open(vreg, index) {
                return Some(index);
            }
        }
        let wanted = self.hints.of(vreg).next().filter(|hint| matches!(hint, Hint::Unit(_)));
        let wanted = wanted.and_then(|hint| self.resolve(hint)).filter(|&index| fits(index));
        let lowest = self.lowest_free(vreg, &self.cheap).or_else(|| self.lowest_free(vreg, &self.allowed))?;
        Some(wanted.filter(|&index| self.evict_from(vreg, index)).unwrap_or(lowest))
    }

    /// The first aligned run of `among` that is free wherever `vreg` is live.
    #[inline]
    fn lowest_free(&self, vreg: VReg, among: &Mask) -> Option<usize> {
        let aligned = ALIGNED[usize::from(self.function.classes[vreg].alignment(self.target)) / 2];
        let free = |word: usize, list: &[Segment]| {
            let usable = among.word(word) & self.allowed.word(word);
            list.iter().fold(usable, |free, segment| free & !self.matrix.taken_of(word, segment.slots()))
        };
        (0..4).find_map(|word| {
            // The starts that the dwords so far allow. Those near the top need registers of the next word.
            let mut starts = aligned;
            for (lane, list) in (0..).zip(self.intervals.of(vreg)) {
                let within = free(word, list) >> lane;
                let is_next_asked = word < 3 && lane > 0 && starts >> (64 - lane) != 0;
                starts &= within | if is_next_asked { free(word + 1, list) << (64 - lane) } else { 0 };
                if starts == 0 {
                    return None;
                }
            }
            Some(64 * word + starts.trailing_zeros() as usize)
        })
    }

    /// Whether all that `vreg` would overlap at `index` is a physical register that it is a copy of, or the reverse.
    fn is_open(&self, vreg: VReg, index: usize) -> bool {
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
        let is_free = |index, start: u32, end: u32| self.matrix.is_free(index, start..end);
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
        let victims: SmallVec<VReg, 2> =
            self.placed.iter().copied().filter(|&other| self.meet(vreg, index, other)).collect();
        let is_content =
            |&other: &VReg| self.first_hint(other) == self.index(other) || self.spiller.is_temporary(other);
        if victims.is_empty() || victims.iter().any(is_content) {
            return false;
        }
        let homes: SmallVec<usize, 2> = victims.iter().map(|&victim| self.displace(victim)).collect();
        let succeeds = self.is_open(vreg, index);
        for (victim, home) in victims.into_iter().zip(homes) {
            if succeeds {
                self.disputed.extend([vreg, victim]);
                let priority = self.priority(victim);
                self.queue.insert(self.queue.partition_point(|&other| other < priority), priority);
            } else {
                self.place(victim, home);
            }
        }
        succeeds
    }

    /// Whether `vreg`, if placed at `index`, would collide with `other` where that is.
    fn meet(&self, vreg: VReg, index: usize, other: VReg) -> bool {
        let size = |vreg| usize::from(self.function.classes[vreg].size);
        let is_near = |&home: &usize| home < index + size(vreg) && index < home + size(other);
        let Some(home) = self.index(other).filter(is_near) else { return false };
        (index..).zip(self.intervals.of(vreg)).any(|(index, own)| {
            let theirs = index.checked_sub(home).and_then(|lane| self.intervals.of(other).nth(lane));
            theirs.is_some_and(|theirs| own.iter().any(|own| !overlapping(theirs, own.start, own.end).is_empty()))
        })
    }

    fn place(&mut self, vreg: VReg, index: usize) {
        for (index, segments) in (index..).zip(self.intervals.of(vreg)) {
            segments.iter().for_each(|segment| self.matrix.take(index, segment.slots()));
        }
        self.places[vreg.index()] = Some(self.bank.first_unit() + index as u16);
        self.placed.push(vreg);
    }

    /// Undoes [`Self::place`], and gives the register that `vreg` had.
    fn displace(&mut self, vreg: VReg) -> usize {
        let home = self.index(vreg).expect("only a placed register is displaced");
        for (index, segments) in (home..).zip(self.intervals.of(vreg)) {
            segments.iter().for_each(|segment| self.matrix.release(index, segment.slots()));
            self.fixed(index).iter().for_each(|segment| self.matrix.take(index, segment.slots()));
        }
        self.places[vreg.index()] = None;
        self.placed.retain(|&other| other != vreg);
        home
    }
}
