//! Counts live registers at both ends of a region while it is being scheduled.
//!
//! A value here is what one dword holds from a write, or from the top of the region, to its last read. Each node keeps
//! the change that taking it next would make at either end, so that comparing candidates reads no operands.

use super::Graph;
use crate::mir::{Bank, Block, Function, Inst, Operand, Reg, RegFlags};
use crate::regalloc::Intervals;

/// SGPRs and VGPRs.
type Count = [i32; 2];

/// Registers that are kept spare, since allocation cannot pack tuples perfectly.
const MARGIN: i32 = 3;

/// Interleaving arithmetic is worth this many VGPRs more than the original order needs, and always the second number.
const INTERLEAVING: [i32; 2] = [8, 40];

/// No value, or no read.
const NONE: u32 = u32::MAX;

/// The bank of a dword that is not counted.
const UNCOUNTED: u8 = 2;

#[derive(Clone, Copy)]
struct Dword {
    bank: u8,
    /// Holds only if `block` is the present one. Otherwise the dword is as it was at the block's end.
    is_live: bool,
    block: Option<Block>,
    /// The value that it holds, counting through all regions.
    value: u32,
}

/// The live dwords at a point that moves up through a block.
pub struct Live<'a> {
    intervals: &'a Intervals,
    dwords: Vec<Dword>,
    block: Block,
    count: Count,
    /// The values of the regions so far.
    values: u32,
}

impl<'a> Live<'a> {
    pub fn new(function: &Function, intervals: &'a Intervals) -> Self {
        let blank = Dword { bank: UNCOUNTED, is_live: false, block: None, value: 0 };
        let mut dwords = vec![blank; intervals.units.count()];
        for (vreg, class) in function.classes.iter().filter(|(_, class)| class.bank != Bank::Accum) {
            dwords[intervals.units.whole(vreg)].iter_mut().for_each(|dword| dword.bank = class.bank as u8);
        }
        Live { intervals, dwords, block: function.entry(), count: [0; 2], values: 1 }
    }

    /// Goes to the end of `block`, where `count` dwords are live.
    pub fn reset(&mut self, block: Block, count: Count) {
        (self.block, self.count) = (block, count);
    }

    /// Makes a dword live or dead. If it is counted, gives its bank and whether it was live.
    #[inline(always)]
    fn set(&mut self, unit: usize, on: bool) -> Option<(usize, bool)> {
        let dword = &mut self.dwords[unit];
        let count = self.count.get_mut(usize::from(dword.bank))?;
        let was_live = match dword.block.replace(self.block) == Some(self.block) {
            true => dword.is_live,
            false => self.intervals.is_live_out(self.block, unit),
        };
        *count += i32::from(on) - i32::from(was_live);
        dword.is_live = on;
        Some((dword.bank.into(), was_live))
    }

    pub fn step_back(&mut self, inst: &Inst) {
        let units = &self.intervals.units;
        inst.defs().for_each(|reg| units.of(reg).for_each(|unit| _ = self.set(unit, false)));
        inst.uses().for_each(|reg| units.of(reg).for_each(|unit| _ = self.set(unit, true)));
    }
}

struct Value {
    bank: u8,
    /// Whether it is needed after the region.
    lasts: bool,
    /// Whether it is live at the bottom end.
    is_live: bool,
    /// How many of its readers the top end has not taken, and the exclusive or of their numbers.
    readers_left: u32,
    readers_mixed: u32,
    /// Its most recent entry in the reads.
    last_read: u32,
}

#[derive(Clone, Copy)]
struct Read {
    value: u32,
    node: u32,
    /// The entry before for the same value.
    previous: u32,
}

#[derive(Clone, Copy, Default)]
struct Demand {
    /// Its first entry in the reads, and the one after its last.
    reads: [u32; 2],
    /// The dwords that it writes and that are needed.
    writes: Count,
    /// By end: top, then bottom.
    change: [Count; 2],
}

pub struct Pressure {
    values: Vec<Value>,
    reads: Vec<Read>,
    demands: Vec<Demand>,
    at_exit: Count,
    /// The most that are live at once in the original order.
    pub original_peak: Count,
    /// By end.
    current: [Count; 2],
    /// Where the number of waves drops, and where spilling starts.
    goal: Count,
    limit: Count,
}

impl Pressure {
    /// Analyses a region, and moves `live` from its bottom to its top.
    pub fn new(graph: &Graph, insts: &[Inst], live: &mut Live, goal: [u32; 2], limit: [u32; 2]) -> Self {
        let [goal, limit] = [goal, limit].map(|counts| counts.map(|count| count as i32 - MARGIN));
        let mut pressure = Pressure {
            values: Vec::with_capacity(2 * insts.len()),
            reads: Vec::with_capacity(3 * insts.len()),
            demands: vec![Demand::default(); graph.nodes.len()],
            at_exit: live.count,
            original_peak: live.count,
            current: [live.count; 2],
            goal,
            limit,
        };
        for (node, data) in graph.nodes.iter().enumerate().rev() {
            let mut demand = Demand { reads: [pressure.reads.len() as u32; 2], ..Demand::default() };
            insts[data.insts()].iter().rev().for_each(|inst| pressure.add(node as u32, &mut demand, inst, live));
            demand.reads[1] = pressure.reads.len() as u32;
            demand.change = [demand.writes, [0, 1].map(|bank| demand.change[1][bank] - demand.writes[bank])];
            pressure.demands[node] = demand;
            pressure.original_peak = [0, 1].map(|bank| pressure.original_peak[bank].max(live.count[bank]));
        }
        for value in pressure.values.iter().filter(|value| value.readers_left == 1 && !value.lasts) {
            pressure.demands[value.readers_mixed as usize].change[0][usize::from(value.bank & 1)] -= 1;
        }
        live.values += pressure.values.len() as u32;
        pressure.current[0] = live.count;
        pressure
    }

    #[inline]
    fn add(&mut self, node: u32, demand: &mut Demand, inst: &Inst, live: &mut Live) {
        let (units, operands) = (&live.intervals.units, &inst.operands[..]);
        for operand in operands {
            if let Operand::Reg(reg @ Reg::Virtual { .. }, flags) = *operand
                && flags.contains(RegFlags::DEF)
            {
                for unit in units.of(reg) {
                    if let Some((bank, true)) = live.set(unit, false) {
                        demand.writes[bank] += 1;
                        live.dwords[unit].value = 0;
                    }
                }
            }
        }
        for operand in operands {
            if let Operand::Reg(reg @ Reg::Virtual { .. }, flags) = *operand
                && !flags.intersects(RegFlags::DEF | RegFlags::UNDEF)
            {
                units.of(reg).for_each(|unit| self.read(node, demand, unit, live));
            }
        }
    }

    #[inline(always)]
    fn read(&mut self, node: u32, demand: &mut Demand, unit: usize, live: &mut Live) {
        let Some((bank, lasts)) = live.set(unit, true) else { return };
        let (mut index, read) = (live.dwords[unit].value.wrapping_sub(live.values), self.reads.len() as u32);
        let (previous, lasts) = match self.values.get_mut(index as usize) {
            Some(value) if value.last_read >= demand.reads[0] => return,
            Some(value) => {
                value.readers_left += 1;
                value.readers_mixed ^= node;
                (std::mem::replace(&mut value.last_read, read), value.lasts)
            }
            None => {
                index = self.values.len() as u32;
                live.dwords[unit].value = live.values + index;
                let bank = bank as u8;
                self.values.push(Value {
                    bank,
                    lasts,
                    is_live: lasts,
                    readers_left: 1,
                    readers_mixed: node,
                    last_read: read,
                });
                (NONE, lasts)
            }
        };
        self.reads.push(Read { value: index, node, previous });
        demand.change[1][bank] += i32::from(!lasts);
    }

    /// The most SGPRs and VGPRs that are live at once with the nodes in `order`.
    pub fn peak(mut self, order: &[u32]) -> Count {
        let (mut count, mut peak) = (self.at_exit, self.at_exit);
        for demand in order.iter().rev().map(|&node| &self.demands[node as usize]) {
            count = [0, 1].map(|bank| count[bank] - demand.writes[bank]);
            for read in &self.reads[demand.reads[0] as usize..demand.reads[1] as usize] {
                let value = &mut self.values[read.value as usize];
                count[usize::from(value.bank & 1)] += i32::from(!std::mem::replace(&mut value.lasts, true));
            }
            peak = [0, 1].map(|bank| peak[bank].max(count[bank]));
        }
        peak
    }

    /// Tells how bad it would be to take a node next at an end: 0 if all goals are kept. Less than 2 to the 24th.
    #[inline]
    pub fn penalties(&self, end: usize) -> impl Fn(u32) -> u32 {
        let current = self.current[end];
        let tight = usize::from(current[1] + 16 >= self.limit[1]);
        // Only differences matter, so an excess that no one node can undo is cut short.
        let to_limit = (current[tight] - self.limit[tight] + 1).min(0x7ff);
        let to_goal = [0, 1].map(|bank| current[bank] - self.goal[bank] + 1);
        let surplus = (to_goal[0].max(to_goal[1]) - 0x7ff).max(0);
        let to_goal = to_goal.map(|distance| distance - surplus);
        move |node| {
            let change = &self.demands[node as usize].change[end];
            let over_goal = (to_goal[0] + change[0]).max(to_goal[1] + change[1]).max(0);
            ((to_limit + change[tight]).max(0) << 12 | over_goal) as u32
        }
    }

    /// Whether an end uses as many VGPRs as interleaving arithmetic is worth.
    #[inline]
    pub fn is_ample(&self, end: usize) -> bool {
        self.current[end][1] > (self.original_peak[1] + INTERLEAVING[0]).max(INTERLEAVING[1])
    }

    /// Notes that an end has taken `node`.
    #[inline]
    pub fn take(&mut self, node: u32, end: usize) {
        let Demand { reads, change, .. } = self.demands[node as usize];
        self.current[end] = [0, 1].map(|bank| self.current[end][bank] + change[end][bank]);
        for read in &self.reads[reads[0] as usize..reads[1] as usize] {
            let value = &mut self.values[read.value as usize];
            let bank = usize::from(value.bank & 1);
            if end == 0 {
                value.readers_left -= 1;
                value.readers_mixed ^= node;
                if value.readers_left == 1 && !value.lasts {
                    self.demands[value.readers_mixed as usize].change[0][bank] -= 1;
                }
            } else if !std::mem::replace(&mut value.is_live, true) {
                let mut next = value.last_read;
                while let Some(read) = self.reads.get(next as usize) {
                    self.demands[read.node as usize].change[1][bank] -= 1;
                    next = read.previous;
                }
            }
        }
    }
}
