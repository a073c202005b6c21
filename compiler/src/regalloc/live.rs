//! Which dwords are live between blocks.
//!
//! Each dword that a block reads before writing is followed backwards to its definitions, so the time is the total
//! length of the live ranges rather than blocks times registers.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Pseudo, Reg, VReg};

/// Numbers every dword of every register: first the physical ones, then the virtual ones.
pub struct Units {
    starts: Vec<u32>,
}

impl Units {
    /// The numbering for a function's registers as they are now.
    pub fn new(function: &Function) -> Self {
        let mut starts = Vec::with_capacity(function.classes.len() + 1);
        starts.push(isa::Reg::UNITS as u32);
        function.classes.values().for_each(|class| starts.push(starts[starts.len() - 1] + u32::from(class.size)));
        Units { starts }
    }

    /// How many dwords there are.
    pub fn count(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    /// The dwords of an operand.
    #[inline]
    pub fn of(&self, reg: Reg) -> Range<usize> {
        match reg {
            Reg::Physical(reg) => reg.units(),
            Reg::Virtual { vreg, offset, size } => {
                let start = self.starts[vreg.index()] as usize + usize::from(offset);
                start..start + usize::from(size)
            }
        }
    }

    /// All dwords of a virtual register.
    pub fn whole(&self, vreg: VReg) -> Range<usize> {
        self.starts[vreg.index()] as usize..self.starts[vreg.index() + 1] as usize
    }

    /// The virtual register that a dword belongs to.
    pub fn owner(&self, unit: usize) -> Option<VReg> {
        self.starts.partition_point(|&start| start as usize <= unit).checked_sub(1).map(VReg::new)
    }
}

/// The dwords that are live at the ends of each block of a function without phis. One that nothing writes never is.
#[derive(Default)]
pub struct Liveness {
    into: SecondaryMap<Block, Vec<u32>>,
    out: SecondaryMap<Block, Vec<u32>>,
}

impl Liveness {
    /// Analyses a function.
    pub fn new(function: &Function, units: &Units, loops: &Loops<Block>) -> Self {
        let mut liveness = Liveness::default();
        if function.layout.len() == 1 {
            return liveness;
        }
        let mut written_in = vec![u32::MAX; function.blocks.len()];
        let (mut live_in, mut live_out) = (written_in.clone(), written_in.clone());
        let mut pending = Vec::new();
        for events in events(function, units).chunk_by(|a, b| a.unit == b.unit) {
            let unit = events[0].unit;
            if events.iter().all(|event| !event.writes) {
                continue;
            }
            for event in events {
                let marks = if event.writes { &mut written_in } else { &mut live_in };
                marks[event.block.index()] = unit;
                pending.extend((!event.writes).then_some(event.block));
            }
            while let Some(block) = pending.pop() {
                liveness.into[block].push(unit);
                for &pred in loops.preds(block) {
                    if std::mem::replace(&mut live_out[pred.index()], unit) == unit {
                        continue;
                    }
                    liveness.out[pred].push(unit);
                    if written_in[pred.index()] != unit && std::mem::replace(&mut live_in[pred.index()], unit) != unit {
                        pending.push(pred);
                    }
                }
            }
        }
        liveness
    }

    /// The dwords that are live at the end of `block`, in rising order.
    pub fn out(&self, block: Block) -> impl Iterator<Item = usize> {
        self.out[block].iter().map(|&unit| unit as usize)
    }

    /// Whether any of `units` is live at the start of `block`.
    pub fn is_in(&self, block: Block, units: Range<usize>) -> bool {
        let live = &self.into[block];
        let first = live.partition_point(|&unit| (unit as usize) < units.start);
        live.get(first).is_some_and(|&unit| units.contains(&(unit as usize)))
    }
}

/// A block's first write of a dword, or a read before that.
struct Event {
    unit: u32,
    block: Block,
    writes: bool,
}

/// The events of the dwords that some block reads before writing, by dword.
fn events(function: &Function, units: &Units) -> Vec<Event> {
    let mut events = Vec::new();
    let mut last = vec![(None, false); units.count()];
    let mut crosses = vec![false; units.count()];
    let mut note = |reg: Reg, block: Block, writes: bool| {
        for unit in units.of(reg) {
            let (seen_in, written) = last[unit];
            if seen_in != Some(block) || (writes && !written) {
                last[unit] = (Some(block), writes);
                crosses[unit] |= !writes;
                events.push(Event { unit: unit as u32, block, writes });
            }
        }
    };
    function.live_in.iter().for_each(|&reg| note(reg.into(), function.entry(), true));
    for &block in &function.layout {
        for inst in &function.blocks[block].insts {
            inst.each_input(|reg| note(reg, block, false));
            inst.defs().for_each(|reg| note(reg, block, true));
        }
    }
    events.retain(|event| crosses[event.unit as usize]);
    events.sort_unstable_by_key(|event| event.unit);
    events
}

/// Removes the copies and moves of constants whose results nothing reads.
pub fn remove_dead_moves(function: &mut Function, loops: &Loops<Block>) {
    let units = Units::new(function);
    let liveness = Liveness::new(function, &units, loops);
    let mut live_in = vec![None; units.count()];
    for &block in &function.layout {
        liveness.out(block).for_each(|unit| live_in[unit] = Some(block));
        let is_free = |reg: Reg| {
            reg.physical().is_none_or(|reg| is_allocatable(reg) && !function.reserved.iter().any(|r| r.overlaps(reg)))
        };
        let insts = &mut function.blocks[block].insts;
        let mut dead = Vec::new();
        for (index, inst) in insts.iter().enumerate().rev() {
            let is_unread = |reg| is_free(reg) && units.of(reg).all(|unit| live_in[unit] != Some(block));
            if (inst.is(Pseudo::Copy) || inst.is_move_of_constant()) && inst.defs().all(is_unread) {
                dead.push(index);
                continue;
            }
            inst.defs().for_each(|reg| live_in[units.of(reg)].fill(None));
            inst.each_input(|reg| live_in[units.of(reg)].fill(Some(block)));
        }
        remove_positions(insts, dead);
    }
}

/// Removes the instructions at `positions`, which are in falling order.
fn remove_positions(insts: &mut Vec<Inst>, mut positions: Vec<usize>) {
    let mut indices = 0..;
    insts.retain(|_| {
        let index = indices.next();
        positions.pop_if(|&mut position| Some(position) == index).is_none()
    });
}

/// Whether the allocator ever hands out `reg`.
pub(super) fn is_allocatable(reg: isa::Reg) -> bool {
    reg.is_sgpr() || !reg.is_scalar() || reg.overlaps(isa::Reg::VCC)
}
