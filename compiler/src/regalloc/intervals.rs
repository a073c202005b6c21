//! The live range of every dword, as segments of a line on which the blocks lie in layout order.
//!
//! An instruction has two slots: it reads in the even one and writes in the next. Each block starts with two more. One
//! walk finds the segments within each block, and [`spread`] carries them between blocks. A segment that starts at a
//! write ends in its block.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use isa::Traits;

use super::Units;
use super::segments::{Segment, Segments, covers};
use super::spread;
use crate::flow::Loops;
use crate::mir::{Bank, Block, Function, Inst, Op, Operand, Pseudo, Reg, RegFlags, VReg};

/// Where each dword of a function without phis is live. A virtual one that nothing writes never is.
pub struct Intervals {
    /// How the dwords are numbered.
    pub units: Units,
    pub(super) segments: Segments,
    /// The first slot of each block, in layout order, and the end of the last.
    pub(super) bounds: Vec<u32>,
    /// The place of each block in the layout.
    pub(super) positions: SecondaryMap<Block, u32>,
    /// For each pair of slots, and for the end of the line, the place of its block.
    owners: Vec<u32>,
    /// The dwords that are live at the start of some block.
    pub(super) exposed: Vec<u32>,
    /// The slots in which calls write.
    pub(super) calls: Vec<u32>,
}

impl Intervals {
    /// Analyses a function.
    pub fn new(function: &Function, loops: &Loops<Block>) -> Self {
        let units = Units::new(function);
        let (mut bounds, mut positions) = (Vec::with_capacity(function.layout.len() + 1), SecondaryMap::new());
        positions.resize(function.blocks.len());
        let insts: usize = function.layout.iter().map(|&block| function.blocks[block].insts.len()).sum();
        let mut owners = Vec::with_capacity(insts + function.layout.len() + 1);
        let mut walk = Walk {
            segments: Segments::new(units.count(), 3 * insts),
            units: &units,
            is_exposed: vec![false; units.count()],
            exposed: Vec::new(),
            calls: Vec::new(),
            position: 0,
            first: 0,
        };
        for &block in &function.layout {
            positions[block] = walk.position;
            bounds.push(walk.first);
            walk.block(&function.blocks[block].insts);
            owners.resize(walk.first as usize / 2, walk.position - 1);
        }
        bounds.push(walk.first);
        owners.push(walk.position);
        let Walk { segments, mut exposed, calls, .. } = walk;
        let mut intervals = Intervals { units, segments, bounds, positions, owners, exposed: Vec::new(), calls };
        exposed.retain(|&unit| intervals.has_value(function, unit as usize));
        if function.layout.len() > 1 {
            spread::run(&mut intervals, function, loops, &exposed);
        }
        intervals.exposed = exposed;
        intervals
    }

    /// Whether anything puts a value in a dword. A virtual one that has none loses its segments.
    fn has_value(&mut self, function: &Function, unit: usize) -> bool {
        let is_written = self.segments[unit].iter().any(|segment| !segment.is_live_in());
        if !is_written && unit >= isa::Reg::UNITS {
            self.segments.clear(unit);
            return false;
        }
        is_written || function.live_in.iter().any(|reg| reg.units().contains(&unit))
    }

    /// The slots of a block.
    pub(super) fn span(&self, block: Block) -> Range<u32> {
        let position = self.positions[block] as usize;
        self.bounds[position]..self.bounds[position + 1]
    }

    /// The slot in which the instruction at `index` of `block` reads.
    pub(super) fn slot(&self, block: Block, index: usize) -> u32 {
        self.span(block).start + 2 + 2 * index as u32
    }

    /// The end of the line.
    pub(super) fn end(&self) -> u32 {
        self.bounds[self.bounds.len() - 1]
    }

    /// The place in the layout of the block that has `slot`.
    pub(super) fn position_at(&self, slot: u32) -> usize {
        self.owners[slot as usize / 2] as usize
    }

    /// The instruction that a slot belongs to.
    pub(super) fn inst_at<'a>(&self, function: &'a Function, slot: u32) -> Option<&'a Inst> {
        let position = self.position_at(slot);
        let index = ((slot - self.bounds[position]) as usize / 2).checked_sub(1)?;
        Some(&function.blocks[function.layout[position]].insts[index])
    }

    /// The segments of each dword of a virtual register.
    #[inline]
    pub(super) fn of(&self, vreg: VReg) -> impl Iterator<Item = &[Segment]> {
        self.units.whole(vreg).map(|unit| &self.segments[unit])
    }

    /// From the first slot in which any dword of `vreg` is live to the last; empty if there is none.
    #[inline]
    pub(super) fn hull(&self, vreg: VReg) -> Range<u32> {
        let (mut start, mut end) = (u32::MAX, 0);
        for list in self.of(vreg) {
            if let (Some(first), Some(last)) = (list.first(), list.last()) {
                (start, end) = (start.min(first.start), end.max(last.end));
            }
        }
        start.min(end)..end
    }

    /// Whether a hull begins and ends at instructions of one block.
    pub(super) fn is_local(&self, hull: &Range<u32>) -> bool {
        let next = hull.start.checked_sub(1).map_or(0, |before| self.position_at(before) + 1);
        hull.end < self.bounds[next] || (hull.end == self.bounds[next] && hull.end == hull.start + 1)
    }

    /// For each slot, by how many the live virtual dwords of `bank` differ from those in the slot before.
    pub(super) fn pressure_changes(&self, function: &Function, bank: Bank) -> Vec<i32> {
        let mut changes = vec![0; self.end() as usize + 1];
        for (vreg, _) in function.classes.iter().filter(|(_, class)| class.bank == bank) {
            for list in self.of(vreg) {
                for segment in list {
                    changes[segment.start as usize] += 1;
                    changes[segment.end as usize] -= 1;
                }
            }
        }
        changes
    }

    /// Whether any dword of `reg` is live at the start of `block`.
    pub fn is_live_in(&self, block: Block, reg: Reg) -> bool {
        self.units.of(reg).any(|unit| covers(&self.segments[unit], self.span(block).start))
    }

    /// Whether a dword is live at the end of a block that ends in a branch.
    #[inline]
    pub fn is_live_out(&self, block: Block, unit: usize) -> bool {
        covers(&self.segments[unit], self.span(block).end - 1)
    }

    /// For each block in layout order, how many virtual SGPRs and VGPRs are live at its end.
    pub fn counts_at_ends(&self, function: &Function) -> Vec<[i32; 2]> {
        let mut counts = vec![[0; 2]; self.bounds.len()];
        if function.layout.len() == 1 {
            return counts;
        }
        for (vreg, class) in function.classes.iter().filter(|(_, class)| class.bank != Bank::Accum) {
            // A segment that reaches the end of a block has a neighbour.
            for list in self.of(vreg).filter(|list| list.len() > 1) {
                for segment in list {
                    counts[self.position_at(segment.start)][class.bank as usize] += 1;
                    counts[self.position_at(segment.end)][class.bank as usize] -= 1;
                }
            }
        }
        (1..counts.len()).for_each(|at| counts[at] = [0, 1].map(|bank| counts[at][bank] + counts[at - 1][bank]));
        counts
    }

    /// Whether nothing reads what the instruction at `index` of `block` writes to `reg`.
    pub(super) fn is_unread(&self, block: Block, index: usize, reg: Reg) -> bool {
        let slot = self.slot(block, index) + 1;
        self.units.of(reg).all(|unit| {
            let list = &self.segments[unit];
            !list[list.partition_point(|segment| segment.start < slot)].is_needed
        })
    }
}

/// Finds the segments within each block.
struct Walk<'a> {
    units: &'a Units,
    segments: Segments,
    /// The dwords that some block reads before it writes them.
    exposed: Vec<u32>,
    is_exposed: Vec<bool>,
    calls: Vec<u32>,
    /// The block's place in the layout, and its first slot.
    position: u32,
    first: u32,
}

impl Walk<'_> {
    fn block(&mut self, insts: &[Inst]) {
        let mut slot = self.first + 2;
        for inst in insts {
            self.step(inst, slot);
            slot += 2;
        }
        (self.position, self.first) = (self.position + 1, slot);
    }

    #[inline]
    fn step(&mut self, inst: &Inst, slot: u32) {
        let (operands, mut outputs) = (&inst.operands[..], 0);
        for (index, operand) in operands.iter().enumerate() {
            match *operand {
                Operand::Reg(_, flags) if flags.contains(RegFlags::DEF) => outputs = index + 1,
                Operand::Reg(reg, flags) if !flags.contains(RegFlags::UNDEF) => self.read(reg, slot + 1),
                _ => {}
            }
        }
        match inst.op {
            Op::Isa(opcode) if opcode.info().is(Traits::READS_VCC) => self.read(isa::Reg::VCC.into(), slot + 1),
            Op::Pseudo(Pseudo::Call) => self.calls.push(slot + 1),
            _ => {}
        }
        for operand in &operands[..outputs] {
            if let Operand::Reg(reg, flags) = *operand
                && flags.contains(RegFlags::DEF)
            {
                if flags.contains(RegFlags::EARLY_CLOBBER) {
                    self.keep_inputs(inst, slot);
                }
                self.write(reg, slot + 1);
            }
        }
    }

    /// An early-clobber output is kept apart from the inputs by making them last through the writing slot.
    #[cold]
    fn keep_inputs(&mut self, inst: &Inst, slot: u32) {
        inst.each_input(|reg| {
            if !inst.defs().any(|output| output.overlaps(reg)) {
                self.read(reg, slot + 2);
            }
        });
    }

    #[inline(always)]
    fn read(&mut self, reg: Reg, end: u32) {
        for unit in self.units.of(reg) {
            match self.segments.last_mut(unit) {
                Some(last) if last.start >= self.first => (last.end, last.is_needed) = (end, true),
                _ => self.expose(unit, end),
            }
        }
    }

    #[inline(never)]
    fn expose(&mut self, unit: usize, end: u32) {
        self.segments.push(unit, Segment { start: self.first, end, tag: self.position, is_needed: true });
        if !std::mem::replace(&mut self.is_exposed[unit], true) {
            self.exposed.push(unit as u32);
        }
    }

    #[inline(always)]
    fn write(&mut self, reg: Reg, start: u32) {
        for unit in self.units.of(reg) {
            if self.segments.last_mut(unit).is_none_or(|last| last.start != start) {
                self.segments.push(unit, Segment { start, end: start + 1, tag: self.position, is_needed: false });
            }
        }
    }
}
