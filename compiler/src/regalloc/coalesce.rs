//! Removes copies by making one register a part of the other.
//!
//! Two registers can be joined if one fits inside the other, properly aligned, and wherever two dwords that would
//! coincide are both live they hold the same value. Values are numbered once, through copies, as in Boissinot et al.,
//! "Revisiting Out-of-SSA Translation for Correctness, Code Quality, and Efficiency". Inner loops go first, and within
//! one depth the copies between registers that span blocks. A copy of a constant that stays becomes a move of it.

use std::cmp::Reverse;

use cranelift_entity::{EntityRef, PrimaryMap};
use isa::{Feature, Target};

use super::Units;
use super::intervals::Intervals;
use super::segments::{Segment, overlapping};
use crate::flow::Loops;
use crate::mir::{Bank, Block, Function, Inst, Op, Operand, Pseudo, Reg, RegFlags, VReg};

/// The value of a dword that may hold anything.
const UNDEFINED: u32 = 0;

/// The value that an instruction computes in a dword. Out of SSA form, only one does, or its value goes no further.
fn computed(unit: usize) -> u32 {
    2 * unit as u32 + 1
}

/// The value that a phi gives to a dword.
fn merged(unit: usize) -> u32 {
    2 * unit as u32 + 2
}

/// Coalesces a function that has just left SSA form, and numbers the registers that remain afresh. What the result
/// says of the ends of blocks holds for the new code.
pub fn run(function: &mut Function, target: &Target, loops: &Loops<Block>) -> Intervals {
    let intervals = Intervals::new(function, loops);
    let mut coalescer = Coalescer {
        places: function.classes.keys().map(|vreg| (vreg, 0)).collect(),
        dwords: vec![Dword::default(); intervals.units.count()],
        function,
        target,
        intervals,
    };
    let copies = coalescer.number_values(loops);
    coalescer.join_all(copies, loops);
    coalescer.rewrite(loops)
}

/// A copy from a virtual register.
#[derive(Clone, Copy)]
struct Copy {
    block: Block,
    index: u32,
    dst: Reg,
    src: Reg,
    /// The value of its first dword.
    value: u32,
}

#[derive(Clone, Copy, Default)]
struct Dword {
    /// Whether a move writes it.
    is_moved_to: bool,
    /// Whether it stands for a phi whose value is not simply that of its one input.
    is_merged: bool,
    is_read: bool,
    /// The slot of the move of a constant whose result starts with it, or 0.
    constant: u32,
}

struct Coalescer<'a> {
    function: &'a mut Function,
    target: &'a Target,
    intervals: Intervals,
    /// A union-find forest: the register that each has become a part of, and its offset there.
    places: Vec<(VReg, u8)>,
    dwords: Vec<Dword>,
}

impl Coalescer<'_> {
    /// Tags every segment with its value, drops the undefined ones, and gives the copies, in reverse postorder.
    fn number_values(&mut self, loops: &Loops<Block>) -> Vec<Copy> {
        let (mut copies, mut undefined) = (Vec::new(), Vec::new());
        self.intervals.segments.tag_each(computed);
        loops.order().iter().for_each(|&block| self.scan(block, loops, &mut copies, &mut undefined));
        copies.iter_mut().for_each(|copy| self.pass_values(copy, &mut undefined));
        let exposed = std::mem::take(&mut self.intervals.exposed);
        for unit in exposed.into_iter().chain(undefined).map(|unit| unit as usize) {
            let on_entry = self.on_entry(unit);
            self.intervals.segments.retain(unit, |segment| {
                segment.tag = if segment.is_live_in() { on_entry } else { segment.tag };
                segment.tag != UNDEFINED
            });
        }
        copies
    }

    /// Finds the copies, constants and undefined dwords of a block.
    fn scan(&mut self, block: Block, loops: &Loops<Block>, copies: &mut Vec<Copy>, undefined: &mut Vec<u32>) {
        let (data, span) = (&self.function.blocks[block], self.intervals.span(block));
        let is_latch = data.successors.iter().any(|&next| loops.rank(next) <= loops.rank(block));
        for (index, inst) in (0..).zip(&data.insts) {
            let slot = span.start + 2 + 2 * index;
            if inst.is_move_of_constant() {
                self.dwords[self.intervals.units.of(inst.reg(0)).start].constant = slot;
            }
            let Op::Pseudo(pseudo @ (Pseudo::Copy | Pseudo::ImplicitDef)) = inst.op else { continue };
            let dst = inst.reg(0);
            for unit in self.intervals.units.of(dst).filter(|_| dst.vreg().is_some()) {
                let (dword, list) = (&mut self.dwords[unit], &mut self.intervals.segments[unit]);
                if pseudo == Pseudo::Copy {
                    // What comes round a loop is the value of the iteration before.
                    let goes_round =
                        is_latch && list.iter().any(|other| !other.is_live_in() && !span.contains(&other.start));
                    dword.is_merged |= std::mem::replace(&mut dword.is_moved_to, true) || goes_round;
                    continue;
                }
                // An input of an instruction with an early-clobber output stays apart from that, defined or not.
                let is_kept_apart = |own: &Segment| own.is_needed && own.end.is_multiple_of(2) && own.end < span.end;
                at_slot(list, slot + 1).filter(|own| !is_kept_apart(own)).for_each(|own| own.tag = UNDEFINED);
                undefined.push(unit as u32);
            }
            if let Some(src @ Reg::Virtual { .. }) = inst.copied()
                && self.function.bank(src) == self.function.bank(dst)
            {
                copies.push(Copy { block, index, dst, src, value: UNDEFINED });
            }
        }
    }

    /// What a dword holds on entry to a block: its last value, unless it stands for a phi.
    fn on_entry(&self, unit: usize) -> u32 {
        if self.dwords[unit].is_merged {
            return merged(unit);
        }
        let is_value = |segment: &&Segment| !segment.is_live_in() && segment.tag != UNDEFINED;
        self.intervals.segments[unit].iter().rfind(is_value).map_or(UNDEFINED, |segment| segment.tag)
    }

    fn pass_values(&mut self, copy: &mut Copy, undefined: &mut Vec<u32>) {
        let slot = self.intervals.slot(copy.block, copy.index as usize);
        for (from, to) in self.intervals.units.of(copy.src).zip(self.intervals.units.of(copy.dst)).rev() {
            let source = at_slot(&mut self.intervals.segments[from], slot).next().copied();
            copy.value = match source {
                Some(segment) if !segment.is_live_in() => segment.tag,
                _ => self.on_entry(from),
            };
            at_slot(&mut self.intervals.segments[to], slot + 1).for_each(|segment| segment.tag = copy.value);
            if copy.value == UNDEFINED {
                undefined.push(to as u32);
            }
        }
    }

    fn join_all(&mut self, copies: Vec<Copy>, loops: &Loops<Block>) {
        let mut blocks: Vec<&[Copy]> = copies.chunk_by(|a, b| a.block == b.block).collect();
        let edges = |block| loops.preds(block).len() + self.function.blocks[block].successors.len();
        let order = |block| (Reverse((loops.depth(block), edges(block))), self.intervals.positions[block]);
        blocks.sort_unstable_by_key(|copies| order(copies[0].block));
        let (mut locals, mut globals) = (Vec::new(), Vec::new());
        let has_globals = self.function.layout.len() > 1;
        for level in blocks.chunk_by(|a, b| loops.depth(a[0].block) == loops.depth(b[0].block)) {
            for &copies in level {
                for copy in copies {
                    let is_global = has_globals && !self.is_local(copy.dst) && !self.is_local(copy.src);
                    if is_global { &mut globals } else { &mut locals }.push(copy);
                }
                globals.drain(..).for_each(|copy| self.remove(copy));
            }
            locals.drain(..).for_each(|copy| self.remove(copy));
        }
    }

    fn is_local(&mut self, reg: Reg) -> bool {
        self.place(reg).vreg().is_none_or(|root| self.intervals.is_local(&self.intervals.hull(root)))
    }

    /// Where an operand lies after the joins so far.
    #[inline]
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

    fn remove(&mut self, copy: &Copy) {
        let (dst, src) = (self.place(copy.dst), self.place(copy.src));
        if dst != src && !self.join(dst, src) {
            self.rematerialise(copy, dst, src);
        }
    }

    fn join(&mut self, a: Reg, b: Reg) -> bool {
        let (Reg::Virtual { vreg: a, offset: a_at, .. }, Reg::Virtual { vreg: b, offset: b_at, .. }) = (a, b) else {
            return false;
        };
        let Intervals { units, segments, .. } = &mut self.intervals;
        // Of two of one size, the one with fewer segments moves.
        let bulk = |vreg| (self.function.classes[vreg].size, segments[units.whole(vreg).start].len());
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
        let pairs = units.whole(inner).zip(units.whole(outer).start + usize::from(offset)..);
        if pairs.clone().any(|(from, to)| conflict(&segments[from], &segments[to])) {
            return false;
        }
        pairs.for_each(|(from, to)| segments.merge(from, to));
        self.places[inner.index()] = (outer, offset);
        true
    }

    /// Replaces a copy of a whole register that holds a constant with a move of that constant. Where a copy between
    /// AGPRs takes two instructions, a part will do.
    fn rematerialise(&mut self, copy: &Copy, dst: Reg, src: Reg) {
        let unit = copy.value as usize / 2;
        if copy.value != computed(unit) || self.dwords[unit].constant == 0 {
            return;
        }
        let Some(origin) = self.intervals.inst_at(self.function, self.dwords[unit].constant) else { return };
        let slot = self.intervals.slot(copy.block, copy.index as usize);
        let is_whole = |reg: Reg| reg.size() == self.function.class(reg).size;
        let starts_dst = dst.vreg().is_none_or(|root| is_whole(dst) || self.intervals.hull(root).start > slot);
        let is_dear = self.function.bank(dst) == Bank::Accum && !self.target.has(Feature::Gfx90aInsts);
        if (is_dear || is_whole(src) && starts_dst) && origin.reg(0).size() == src.size() {
            let mut again = origin.clone();
            again.operands[0] = Operand::def(copy.dst);
            self.function.blocks[copy.block].insts[copy.index as usize] = again;
        }
    }

    /// Puts the joined registers in the code, and drops the moves that do nothing or whose results nothing reads.
    fn rewrite(mut self, loops: &Loops<Block>) -> Intervals {
        let mut names = Names { new: vec![None; self.places.len()], old: PrimaryMap::new() };
        for vreg in self.function.classes.keys() {
            if self.places[vreg.index()].0 == vreg && self.intervals.of(vreg).any(|list| !list.is_empty()) {
                names.of(vreg);
            }
        }
        // In this order a register is read before it is written, unless it stands for a phi.
        for &block in loops.order().iter().rev() {
            let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
            let mut slot = self.intervals.span(block).end;
            for inst in insts.iter_mut().rev() {
                slot -= 2;
                if !self.rename(inst, slot, &mut names) {
                    (inst.op, inst.operands) = (Pseudo::ImplicitDef.into(), Default::default());
                }
            }
            insts.retain(|inst| !(inst.is(Pseudo::ImplicitDef) && inst.operands.is_empty()));
            self.function.blocks[block].insts = insts;
        }
        let Coalescer { function, mut intervals, .. } = self;
        intervals.segments.renumber(names.old.values().map(|&vreg| intervals.units.whole(vreg)));
        function.classes = names.old.values().map(|&vreg| function.classes[vreg]).collect();
        intervals.units = Units::new(function);
        intervals
    }

    /// Tells whether the instruction is still needed.
    #[inline]
    fn rename(&mut self, inst: &mut Inst, slot: u32, names: &mut Names) -> bool {
        let is_copy = inst.is(Pseudo::Copy);
        if let Op::Pseudo(Pseudo::ImplicitDef) = inst.op {
            self.narrow_implicit_def(inst, slot);
        } else if (is_copy || inst.is_move_of_constant()) && self.is_unread(inst.reg(0)) {
            return false;
        }
        for operand in &mut inst.operands {
            let Operand::Reg(reg @ Reg::Virtual { .. }, flags) = operand else { continue };
            if !flags.intersects(RegFlags::DEF | RegFlags::UNDEF) {
                self.intervals.units.of(*reg).for_each(|unit| self.dwords[unit].is_read = true);
            }
            if let Reg::Virtual { vreg, offset, size } = self.place(*reg) {
                *reg = Reg::Virtual { vreg: names.of(vreg), offset, size };
            }
        }
        !is_copy || inst.copied() != Some(inst.reg(0))
    }

    fn is_unread(&self, reg: Reg) -> bool {
        reg.vreg().is_some()
            && self.dwords[self.intervals.units.of(reg)].iter().all(|dword| !dword.is_read && !dword.is_merged)
    }

    /// An implicit definition is needed for the dwords that are written elsewhere, whose earlier lives it ends, and
    /// must not touch those that now hold a value.
    fn narrow_implicit_def(&mut self, inst: &mut Inst, slot: u32) {
        let reg = self.place(inst.reg(0));
        let (units, segments) = (self.intervals.units.of(reg), &self.intervals.segments);
        let is_needed = |unit: usize| {
            let list = &segments[unit];
            !list.is_empty() && list[overlapping(list, slot + 1, slot + 2)].iter().all(|own| own.start == slot + 1)
        };
        if reg.vreg().is_some() && !units.clone().all(is_needed) {
            let needed = (0..).zip(units).filter(|&(_, unit)| is_needed(unit));
            inst.operands = needed.map(|(at, _)| Operand::def(reg.slice(at, 1))).collect();
        }
    }
}

/// The new numbers of the registers that remain.
struct Names {
    new: Vec<Option<VReg>>,
    old: PrimaryMap<VReg, VReg>,
}

impl Names {
    #[inline]
    fn of(&mut self, vreg: VReg) -> VReg {
        *self.new[vreg.index()].get_or_insert_with(|| self.old.push(vreg))
    }
}

/// The segment that has `slot`, if there is one.
#[inline]
fn at_slot(list: &mut [Segment], slot: u32) -> impl Iterator<Item = &mut Segment> {
    let first = list.partition_point(|segment| segment.end <= slot);
    list.get_mut(first).filter(|segment| segment.start <= slot).into_iter()
}

fn conflict(a: &[Segment], b: &[Segment]) -> bool {
    let (few, many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    few.iter().any(|a| many[overlapping(many, a.start, a.end)].iter().any(|b| a.tag != b.tag))
}
