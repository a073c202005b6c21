//! Counts live registers at both ends of a region while it is being scheduled.
//!
//! A value here is what one dword holds from a write, or from the top of the region, to its last read. Each node keeps
//! the change that taking it next would make at either end, so that comparing candidates reads no operands.

use std::ops::Range;

use super::Graph;
use crate::mir::{Bank, Function, Inst};
use crate::regalloc::Units;

/// SGPRs and VGPRs.
type Count = [i32; 2];

/// Registers that are kept spare, since allocation cannot pack tuples perfectly.
const MARGIN: i32 = 3;

/// The live dwords at a point that moves up through a block.
pub struct Live {
    /// The index into a [`Count`], for the dwords that are counted.
    banks: Vec<Option<u8>>,
    /// Equal to `epoch` where a dword is live.
    marks: Vec<u32>,
    epoch: u32,
    count: Count,
    /// The value that each dword holds, while a region is analysed.
    values: Vec<Option<u32>>,
}

impl Live {
    pub fn new(function: &Function, units: &Units) -> Self {
        let mut banks = vec![None; units.count()];
        for (vreg, class) in function.classes.iter().filter(|(_, class)| class.bank != Bank::Accum) {
            banks[units.whole(vreg)].fill(Some(class.bank as u8));
        }
        Live { banks, marks: vec![0; units.count()], epoch: 0, count: [0; 2], values: vec![None; units.count()] }
    }

    pub fn reset(&mut self, live: impl Iterator<Item = usize>) {
        (self.epoch, self.count) = (self.epoch + 1, [0; 2]);
        live.for_each(|unit| self.set(unit, true));
    }

    fn contains(&self, unit: usize) -> bool {
        self.marks[unit] == self.epoch
    }

    fn set(&mut self, unit: usize, on: bool) {
        if let Some(bank) = self.banks[unit] {
            self.count[usize::from(bank)] += i32::from(on) - i32::from(self.contains(unit));
            self.marks[unit] = if on { self.epoch } else { 0 };
        }
    }

    pub fn step_back(&mut self, inst: &Inst, units: &Units) {
        inst.defs().flat_map(|reg| units.of(reg)).for_each(|unit| self.set(unit, false));
        inst.uses().flat_map(|reg| units.of(reg)).for_each(|unit| self.set(unit, true));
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
    last_read: Option<u32>,
}

struct Read {
    value: u32,
    node: u32,
    /// The entry before for the same value.
    previous: Option<u32>,
}

#[derive(Clone, Default)]
struct Demand {
    reads: Range<u32>,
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
    /// By end.
    current: [Count; 2],
    /// Where the number of waves drops, and where spilling starts.
    goal: Count,
    limit: Count,
}

impl Pressure {
    /// Analyses a region, and moves `live` from its bottom to its top.
    pub fn new(graph: &Graph, insts: &[Inst], units: &Units, live: &mut Live, goal: [u32; 2], limit: [u32; 2]) -> Self {
        let [goal, limit] = [goal, limit].map(|counts| counts.map(|count| count as i32 - MARGIN));
        let demands = vec![Demand::default(); graph.nodes.len()];
        let (values, reads) = (Vec::with_capacity(2 * insts.len()), Vec::with_capacity(3 * insts.len()));
        let mut pressure =
            Pressure { values, reads, demands, at_exit: live.count, current: [live.count; 2], goal, limit };
        for (node, data) in graph.nodes.iter().enumerate().rev() {
            let first = pressure.reads.len() as u32;
            for inst in insts[data.insts()].iter().rev() {
                inst.defs().for_each(|reg| units.of(reg).for_each(|unit| pressure.write(node, unit, live)));
                inst.uses().for_each(|reg| units.of(reg).for_each(|unit| pressure.read(node, unit, live)));
            }
            pressure.demands[node].reads = first..pressure.reads.len() as u32;
        }
        for value in pressure.values.iter().filter(|value| value.readers_left == 1 && !value.lasts) {
            pressure.demands[value.readers_mixed as usize].change[0][usize::from(value.bank)] -= 1;
        }
        insts.iter().flat_map(Inst::uses).for_each(|reg| live.values[units.of(reg)].fill(None));
        pressure.current[0] = live.count;
        pressure
    }

    fn write(&mut self, node: usize, unit: usize, live: &mut Live) {
        if let Some(bank) = live.banks[unit].filter(|_| live.contains(unit)).map(usize::from) {
            let demand = &mut self.demands[node];
            demand.writes[bank] += 1;
            demand.change[0][bank] += 1;
            demand.change[1][bank] -= 1;
            live.values[unit] = None;
            live.set(unit, false);
        }
    }

    fn read(&mut self, node: usize, unit: usize, live: &mut Live) {
        let Some(bank) = live.banks[unit] else { return };
        let lasts = live.contains(unit);
        let index = *live.values[unit].get_or_insert_with(|| {
            self.values.push(Value { bank, lasts, is_live: lasts, readers_left: 0, readers_mixed: 0, last_read: None });
            self.values.len() as u32 - 1
        });
        live.set(unit, true);
        let (value, node) = (&mut self.values[index as usize], node as u32);
        if value.last_read.is_none_or(|read| self.reads[read as usize].node != node) {
            value.readers_left += 1;
            value.readers_mixed ^= node;
            let previous = value.last_read.replace(self.reads.len() as u32);
            self.reads.push(Read { value: index, node, previous });
            self.demands[node as usize].change[1][usize::from(bank)] += i32::from(!value.lasts);
        }
    }

    /// The most SGPRs and VGPRs that are live at once with the nodes in `order`.
    pub fn peak(&self, order: impl DoubleEndedIterator<Item = u32>) -> [u32; 2] {
        let mut is_live: Vec<bool> = self.values.iter().map(|value| value.lasts).collect();
        let (mut count, mut peak) = (self.at_exit, self.at_exit);
        for demand in order.rev().map(|node| &self.demands[node as usize]) {
            count = [0, 1].map(|bank| count[bank] - demand.writes[bank]);
            for read in &self.reads[demand.reads.start as usize..demand.reads.end as usize] {
                let was_live = std::mem::replace(&mut is_live[read.value as usize], true);
                count[usize::from(self.values[read.value as usize].bank)] += i32::from(!was_live);
            }
            peak = [0, 1].map(|bank| peak[bank].max(count[bank]));
        }
        peak.map(|count| count.max(0) as u32)
    }

    /// How bad it would be to take `node` next at an end: 0 if all goals are kept. Less than 2 to the 24th.
    #[inline]
    pub fn penalty(&self, node: u32, end: usize) -> u64 {
        let change = self.demands[node as usize].change[end];
        let [scalar, vector] = [0, 1].map(|bank| self.current[end][bank] + change[bank]);
        let over = |amount: i32| (amount + 1).clamp(0, 0xfff) as u64;
        let is_vector_tight = self.current[end][1] + 16 >= self.limit[1];
        let excess = if is_vector_tight { vector - self.limit[1] } else { scalar - self.limit[0] };
        over(excess) << 12 | over((scalar - self.goal[0]).max(vector - self.goal[1]))
    }

    /// Notes that an end has taken `node`.
    pub fn take(&mut self, node: u32, end: usize) {
        let Demand { reads, change, .. } = self.demands[node as usize].clone();
        self.current[end] = [0, 1].map(|bank| self.current[end][bank] + change[end][bank]);
        for read in reads {
            let value = &mut self.values[self.reads[read as usize].value as usize];
            let bank = usize::from(value.bank);
            if end == 0 {
                value.readers_left -= 1;
                value.readers_mixed ^= node;
                if value.readers_left == 1 && !value.lasts {
                    self.demands[value.readers_mixed as usize].change[0][bank] -= 1;
                }
            } else if !std::mem::replace(&mut value.is_live, true) {
                let reads = std::iter::successors(value.last_read, |&read| self.reads[read as usize].previous);
                reads.for_each(|read| self.demands[self.reads[read as usize].node as usize].change[1][bank] -= 1);
            }
        }
    }
}
