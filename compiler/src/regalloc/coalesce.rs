//! Removes copies by making one register a part of the other.
//!
//! Two registers can be joined if one fits inside the other, properly aligned, and wherever two dwords that would
//! coincide are both live they hold the same value. Values are numbered once, through copies, as in Boissinot et al.,
//! "Revisiting Out-of-SSA Translation for Correctness, Code Quality, and Efficiency". Inner loops go first, and within
//! one depth the copies between registers that span blocks. A copy of a constant that stays becomes a move of it.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use isa::Target;

use super::intervals::{Intervals, Segment, Segments, overlapping};
use super::remove_dead_moves;
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Operand, Pseudo, Reg, VReg};

/// The value of a dword that may hold anything.
const UNDEFINED: u32 = 0;

/// Coalesces a function that has just left SSA form.
pub fn run(function: &mut Function, target: &Target) {
    let loops = Loops::of_mir(function);
    let intervals = Intervals::new(function, &loops);
    let mut coalescer = Coalescer {
        places: function.classes.keys().map(|vreg| (vreg, 0)).collect(),
        hulls: function.classes.keys().map(|vreg| intervals.hull(vreg)).collect(),
        copies: SecondaryMap::new(),
        origins: Vec::new(),
        leaves_dead_moves: false,
        function,
        target,
        intervals,
    };
    coalescer.number_values(&loops);
    coalescer.join_all(&loops);
    coalescer.rewrite();
    if coalescer.leaves_dead_moves {
        remove_dead_moves(function, &loops);
    }
}

/// A copy from a virtual register.
#[derive(Clone, Copy)]
struct Copy {
    block: Block,
    index: usize,
    dst: Reg,
    src: Reg,
    /// The value of its first dword.
    value: u32,
}

struct Coalescer<'a> {
    function: &'a mut Function,
    target: &'a Target,
    intervals: Intervals,
    /// A union-find forest: the register that each has become a part of, and its offset there.
    places: Vec<(VReg, u8)>,
    hulls: Vec<Range<u32>>,
    copies: SecondaryMap<Block, Vec<Copy>>,
    /// For each value that starts the result of a move of a constant, where that move is.
    origins: Vec<Option<(Block, u32)>>,
    leaves_dead_moves: bool,
}

impl Coalescer<'_> {
    /// Labels every segment with its value, drops the undefined ones, and collects the copies.
    fn number_values(&mut self, loops: &Loops<Block>) {
        // What a dword holds on entry to a block is its last value, unless several blocks write it.
        let count = self.intervals.units.count();
        let (mut current, mut homes) = (vec![UNDEFINED; count], vec![None; count]);
        let is_merged = self.merged_units(loops);
        self.origins = vec![None; count + 1];
        for &block in loops.order() {
            for (index, inst) in self.function.blocks[block].insts.iter().enumerate() {
                let slot = self.intervals.slot(block, index);
                let source = inst
                    .copied()
                    .filter(|src| src.vreg().is_some() && self.function.bank(*src) == self.function.bank(inst.reg(0)));
                let first_source = source.map(|src| self.intervals.units.of(src).start);
                let mut first_value = UNDEFINED;
                for dst in inst.defs() {
                    for (lane, unit) in self.intervals.units.of(dst).enumerate() {
                        let value = match first_source.map(|first| first + lane) {
                            Some(from) if is_merged[from] && homes[from] != Some(block) => from as u32 + 1,
                            Some(from) => current[from],
                            None if inst.is(Pseudo::ImplicitDef) => UNDEFINED,
                            None => {
                                self.origins
                                    .push((lane == 0 && inst.is_move_of_constant()).then_some((block, index as u32)));
                                self.origins.len() as u32 - 1
                            }
                        };
                        if value != UNDEFINED {
                            current[unit] = value;
                        }
                        homes[unit] = Some(block);
                        first_value = if lane == 0 { value } else { first_value };
                        let segments = &mut self.intervals.segments[unit];
                        let position = segments.partition_point(|segment| segment.end <= slot + 1);
                        segments[position].value = value;
                        self.leaves_dead_moves |= source.is_some()
                            && segments[position].end == slot + 2
                            && index + 1 < self.function.blocks[block].insts.len();
                    }
                }
                if let Some(src) = source {
                    self.copies[block].push(Copy { block, index, dst: inst.reg(0), src, value: first_value });
                }
            }
        }
        for (unit, segments) in self.intervals.segments.iter_mut().enumerate().skip(isa::Reg::UNITS) {
            let on_entry = if is_merged[unit] { unit as u32 + 1 } else { current[unit] };
            segments.retain(|segment| {
                if segment.is_live_in() {
                    segment.value = on_entry;
                }
                segment.value != UNDEFINED
            });
        }
    }

    /// Which dwords are written in several blocks. Making one undefined afterwards does not count.
    fn merged_units(&self, loops: &Loops<Block>) -> Vec<bool> {
        let units = &self.intervals.units;
        let (mut is_merged, mut homes) = (vec![false; units.count()], vec![None; units.count()]);
        for &block in loops.order().iter().filter(|_| loops.order().len() > 1) {
            for inst in &self.function.blocks[block].insts {
                for unit in inst.defs().flat_map(|reg| units.of(reg)) {
                    is_merged[unit] |= *homes[unit].get_or_insert(block) != block && !inst.is(Pseudo::ImplicitDef);
                }
            }
        }
        is_merged
    }

    fn join_all(&mut self, loops: &Loops<Block>) {
        let mut blocks = self.function.layout.clone();
        let edges = |block| loops.preds(block).len() + self.function.blocks[block].successors.len();
        blocks.sort_by_key(|&block| Reverse((loops.depth(block), edges(block))));
        let mut locals = Vec::new();
        for level in blocks.chunk_by(|&a, &b| loops.depth(a) == loops.depth(b)) {
            for &block in level {
                let mut copies = std::mem::take(&mut self.copies[block]);
                locals.extend(copies.extract_if(.., |copy| self.is_local(copy.dst) || self.is_local(copy.src)));
                copies.into_iter().for_each(|copy| self.remove(copy));
            }
            locals.drain(..).for_each(|copy| self.remove(copy));
        }
    }

    fn is_local(&mut self, reg: Reg) -> bool {
        self.place(reg).vreg().is_none_or(|root| self.intervals.is_local(&self.hulls[root.index()]))
    }

    /// Where an operand lies after the joins so far.
    fn place(&mut self, reg: Reg) -> Reg {
        let Reg::Virtual { mut vreg, mut offset, size } = reg else { return reg };
        loop {
            let (parent, within) = self.places[vreg.index()];
            if parent == vreg {
                return Reg::Virtual { vreg, offset, size };
            }
            let (grandparent, further) = self.places[parent.index()];
            self.places[vreg.index()] = (grandparent, within + further);
            (vreg, offset) = (grandparent, offset + within + further);
        }
    }

    fn remove(&mut self, copy: Copy) {
        let (dst, src) = (self.place(copy.dst), self.place(copy.src));
        if dst != src && !self.join(dst, src) {
            self.rematerialise(copy, dst, src);
        }
    }

    fn join(&mut self, a: Reg, b: Reg) -> bool {
        let (Reg::Virtual { vreg: a, offset: a_at, .. }, Reg::Virtual { vreg: b, offset: b_at, .. }) = (a, b) else {
            return false;
        };
        // Of two of one size, the one with fewer segments moves.
        let bulk = |vreg| (self.function.classes[vreg].size, self.intervals.of(vreg)[0].len());
        let ((outer, outer_at), (inner, inner_at)) =
            if bulk(a) >= bulk(b) { ((a, a_at), (b, b_at)) } else { ((b, b_at), (a, a_at)) };
        let class = self.function.classes[inner];
        let Some(offset) = outer_at.checked_sub(inner_at) else { return false };
        if a == b
            || offset + class.size > self.function.classes[outer].size
            || offset % class.alignment(self.target) != 0
        {
            return false;
        }
        let pairs = self.intervals.units.whole(inner).zip(self.intervals.units.whole(outer).skip(offset.into()));
        let segments = &mut self.intervals.segments;
        if pairs.clone().any(|(from, to)| conflict(&segments[from], &segments[to])) {
            return false;
        }
        for (from, to) in pairs {
            std::mem::take(&mut segments[from]).into_iter().for_each(|segment| insert(&mut segments[to], segment));
        }
        self.places[inner.index()] = (outer, offset);
        let (moved, hull) = (self.hulls[inner.index()].clone(), &mut self.hulls[outer.index()]);
        *hull = hull.start.min(moved.start)..hull.end.max(moved.end);
        true
    }

    /// Replaces a copy of a whole register that holds a constant with a move of that constant.
    fn rematerialise(&mut self, copy: Copy, dst: Reg, src: Reg) {
        let Some((block, index)) = self.origins[copy.value as usize] else { return };
        let slot = self.intervals.slot(copy.block, copy.index);
        let is_whole = |reg: Reg| reg.size() == self.function.class(reg).size;
        let starts_dst = dst.vreg().is_none_or(|root| is_whole(dst) || self.hulls[root.index()].start > slot);
        let origin = &self.function.blocks[block].insts[index as usize];
        if is_whole(src) && starts_dst && origin.reg(0).size() == src.size() {
            let mut again = origin.clone();
            again.operands[0] = Operand::def(copy.dst);
            self.function.blocks[copy.block].insts[copy.index] = again;
            self.leaves_dead_moves = true;
        }
    }

    fn rewrite(&mut self) {
        for position in 0..self.function.layout.len() {
            let block = self.function.layout[position];
            let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
            let mut slots = (self.intervals.slot(block, 0)..).step_by(2);
            let mut pieces = Vec::new();
            let mut kept = 0;
            insts.retain_mut(|inst| {
                let slot = slots.next().unwrap_or_default();
                inst.map_regs(|reg| self.place(reg));
                let keeps = if inst.is(Pseudo::ImplicitDef) {
                    self.keeps_implicit_def(inst.reg(0), slot, |piece| pieces.push((kept, piece)))
                } else {
                    inst.copied() != inst.operands.first().and_then(|dst| dst.reg()) || !inst.is(Pseudo::Copy)
                };
                kept += usize::from(keeps);
                keeps
            });
            for (index, piece) in pieces.into_iter().rev() {
                insts.insert(index, Inst::new(Pseudo::ImplicitDef, &[Operand::def(piece)]));
            }
            self.function.blocks[block].insts = insts;
        }
    }

    /// An implicit definition is needed for the dwords that are written elsewhere, whose earlier lives it ends, and
    /// must not touch those that now hold a value. If that leaves only some, they go to `piece`.
    fn keeps_implicit_def(&self, reg: Reg, slot: u32, mut piece: impl FnMut(Reg)) -> bool {
        let lanes = &self.intervals.segments[self.intervals.units.of(reg)];
        let is_needed = |list: &Segments| !list.is_empty() && overlapping(list, slot + 1, slot + 2).is_empty();
        if reg.physical().is_some() || lanes.iter().all(is_needed) {
            return true;
        }
        (0..).zip(lanes).filter(|(_, list)| is_needed(list)).for_each(|(lane, _)| piece(reg.slice(lane, 1)));
        false
    }
}

fn conflict(few: &[Segment], many: &[Segment]) -> bool {
    few.iter().any(|a| many[overlapping(many, a.start, a.end)].iter().any(|b| a.value != b.value))
}

/// Adds a segment that holds the same value as any that it overlaps.
fn insert(list: &mut Segments, mut segment: Segment) {
    let covered = overlapping(list, segment.start, segment.end);
    if covered.is_empty() {
        return list.insert(covered.start, segment);
    }
    segment.start = segment.start.min(list[covered.start].start);
    segment.end = segment.end.max(list[covered.end - 1].end);
    list[covered.start] = segment;
    list.drain(covered.start + 1..covered.end);
}
