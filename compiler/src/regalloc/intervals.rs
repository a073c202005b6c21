//! The live range of every dword, as segments of a line on which the blocks lie in layout order.
//!
//! An instruction has two slots: it reads in the even one and writes in the next. Each block starts with two more.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::live::{Liveness, Units};
use crate::flow::Loops;
use crate::mir::{Bank, Block, Function, Inst, Pseudo, RegFlags, VReg};

/// The slots `start..end`, during which a dword holds one value.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    /// For the coalescer, which fills it in: equal numbers mean equal contents.
    pub value: u32,
}

impl Segment {
    /// Whether it starts with its block, and not at a write.
    pub fn is_live_in(self) -> bool {
        self.start % 2 == 0
    }

    pub fn slots(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Disjoint segments in rising order.
pub type Segments = SmallVec<[Segment; 2]>;

/// The segments of `segments` that share a slot with `start..end`.
pub fn overlapping(segments: &[Segment], start: u32, end: u32) -> Range<usize> {
    let first = segments.partition_point(|segment| segment.end <= start);
    first..first + segments[first..].iter().take_while(|segment| segment.start < end).count()
}

pub struct Intervals {
    pub units: Units,
    /// For each dword.
    pub segments: Vec<Segments>,
    /// The first slot of each block, in layout order, and the end of the last.
    pub bounds: Vec<u32>,
    starts: SecondaryMap<Block, u32>,
    /// The slots in which calls write.
    pub calls: Vec<u32>,
}

impl Intervals {
    pub fn new(function: &Function, loops: &Loops<Block>) -> Self {
        let units = Units::new(function);
        let liveness = Liveness::new(function, &units, loops);
        let (mut bounds, mut starts) = (vec![0], SecondaryMap::new());
        for &block in &function.layout {
            starts[block] = bounds[bounds.len() - 1];
            bounds.push(starts[block] + 2 + 2 * function.blocks[block].insts.len() as u32);
        }
        let mut segments = Vec::new();
        segments.resize_with(units.count(), Segments::new);
        let mut builder = Builder { ends: vec![0; units.count()], opened: Vec::new(), segments, units: &units };
        let mut calls = Vec::new();
        let mut live_in = Vec::new();
        for (&block, span) in function.layout.iter().zip(bounds.windows(2)).rev() {
            liveness.out(block).for_each(|unit| builder.open(unit, span[1]));
            for (inst, slot) in function.blocks[block].insts.iter().rev().zip((span[0]..span[1]).step_by(2).rev()) {
                builder.step_back(inst, slot);
                calls.extend(inst.is(Pseudo::Call).then_some(slot + 1));
            }
            while let Some(unit) = builder.opened.pop() {
                if builder.ends[unit] != 0 {
                    builder.close(unit, span[0], 0);
                    live_in.push(unit);
                }
            }
        }
        let mut segments = builder.segments;
        // A virtual dword that nothing writes holds no value worth keeping.
        for unit in live_in.into_iter().filter(|&unit| unit >= isa::Reg::UNITS) {
            if segments[unit].iter().all(|segment| segment.is_live_in()) {
                segments[unit].clear();
            }
        }
        segments.iter_mut().filter(|list| list.len() > 1).for_each(|list| list.reverse());
        calls.reverse();
        Intervals { units, segments, bounds, starts, calls }
    }

    /// The slot in which the instruction at `index` of `block` reads.
    pub fn slot(&self, block: Block, index: usize) -> u32 {
        self.starts[block] + 2 + 2 * index as u32
    }

    /// The end of the line.
    pub fn len(&self) -> usize {
        self.bounds[self.bounds.len() - 1] as usize
    }

    /// The instruction that a slot belongs to.
    pub fn inst_at<'a>(&self, function: &'a Function, slot: u32) -> Option<&'a Inst> {
        let position = self.bounds.partition_point(|&bound| bound <= slot) - 1;
        let index = ((slot - self.bounds[position]) as usize / 2).checked_sub(1)?;
        Some(&function.blocks[function.layout[position]].insts[index])
    }

    /// The segments of each dword of a virtual register.
    pub fn of(&self, vreg: VReg) -> &[Segments] {
        &self.segments[self.units.whole(vreg)]
    }

    /// From the first slot in which any dword of `vreg` is live to the last; empty if there is none.
    pub fn hull(&self, vreg: VReg) -> Range<u32> {
        let spans = self.of(vreg).iter().filter_map(|list| Some(list.first()?.start..list.last()?.end));
        spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
    }

    /// For each slot, by how many the live virtual dwords of `bank` differ from those in the slot before.
    pub fn pressure_changes(&self, function: &Function, bank: Bank) -> Vec<i32> {
        let mut changes = vec![0; self.len() + 1];
        for (vreg, _) in function.classes.iter().filter(|(_, class)| class.bank == bank) {
            for segment in self.of(vreg).iter().flatten() {
                changes[segment.start as usize] += 1;
                changes[segment.end as usize] -= 1;
            }
        }
        changes
    }

    /// Whether a hull begins and ends at instructions of one block.
    pub fn is_local(&self, hull: &Range<u32>) -> bool {
        let next = self.bounds.partition_point(|&bound| bound < hull.start);
        hull.end < self.bounds[next] || (hull.end == self.bounds[next] && hull.end == hull.start + 1)
    }
}

/// Walks backwards.
struct Builder<'a> {
    units: &'a Units,
    /// Where the segment that is being walked ends, or 0 if the dword is dead here.
    ends: Vec<u32>,
    opened: Vec<usize>,
    segments: Vec<Segments>,
}

impl Builder<'_> {
    fn step_back(&mut self, inst: &Inst, slot: u32) {
        inst.defs().for_each(|reg| self.units.of(reg).for_each(|unit| self.close(unit, slot + 1, slot + 2)));
        // An early-clobber output is kept apart from the inputs by making them last through the writing slot.
        let is_early = inst.has_operand(RegFlags::EARLY_CLOBBER);
        inst.each_input(|reg| {
            let lasts = is_early && !inst.defs().any(|output| output.overlaps(reg));
            self.units.of(reg).for_each(|unit| self.open(unit, slot + 1 + u32::from(lasts)));
        });
    }

    fn open(&mut self, unit: usize, end: u32) {
        if self.ends[unit] == 0 {
            self.ends[unit] = end;
            self.opened.push(unit);
        }
    }

    fn close(&mut self, unit: usize, start: u32, least_end: u32) {
        let end = std::mem::take(&mut self.ends[unit]).max(least_end);
        self.segments[unit].push(Segment { start, end, value: 0 });
    }
}
