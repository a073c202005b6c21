//! Orders the instructions of each block before allocation, to hide latency within a register budget.
//!
//! A block is cut into regions at the instructions that nothing may cross. For each, a [`Graph`] of dependences is
//! built, loads of neighbouring addresses and pairs that share a carry are tied into clusters, and a list scheduler
//! fills the region from both ends. The aim is the most waves that the function can have at all: a new order that
//! needs more registers than that allows, and more than the old order, is dropped.

mod build;
pub mod cluster;
mod graph;
mod list;
mod memory;
mod pressure;
mod timing;

use std::ops::Range;

pub use build::GraphBuilder;
pub use graph::{Edge, Graph, Kind, Node, PREDS};
use isa::{Opcode as O, Target};
pub use memory::Address;
use pressure::{Live, Pressure};
pub use timing::{Timing, matrix_passes};

use crate::mir::{Block, Function, Inst, InstFlags, Op, Pseudo};
use crate::regalloc::Intervals;

/// The most instructions in a region.
const WINDOW: usize = 4096;

/// Whether nothing may be moved across `inst`.
#[inline]
pub fn is_boundary(inst: &Inst) -> bool {
    let sets_mode =
        matches!(inst.op, Op::Isa(O::S_SETREG_B32 | O::S_SETREG_IMM32_B32 | O::S_DENORM_MODE | O::S_ROUND_MODE));
    sets_mode || inst.is(O::S_SETPRIO) || inst.is(Pseudo::Call) || inst.is_terminator() || inst.changes_exec()
}

/// Schedules a function that has been coalesced. `intervals` say what is live at the ends of its blocks.
pub fn run(function: &mut Function, target: &Target, intervals: &Intervals) {
    let (builder, live) = (GraphBuilder::new(&intervals.units), Live::new(function, intervals));
    let mut scheduler = Scheduler { target, builder, live };
    for (position, count) in (0..function.layout.len()).zip(intervals.counts_at_ends(function)) {
        let block = function.layout[position];
        scheduler.live.reset(block, count);
        let mut end = function.blocks[block].insts.len();
        while end > 0 {
            let insts = &function.blocks[block].insts;
            let mut start = end - insts[..end].iter().rev().take(WINDOW).take_while(|inst| !is_boundary(inst)).count();
            while start < end && insts[start].flags.contains(InstFlags::GLUED) {
                start += 1;
            }
            if end - start > 1 {
                scheduler.region(function, block, start..end);
            } else {
                start = end - 1;
                scheduler.live.step_back(&insts[start]);
            }
            end = start;
        }
    }
}

struct Scheduler<'a> {
    target: &'a Target,
    builder: GraphBuilder<'a>,
    /// What is live below the part of the block that is still to do.
    live: Live<'a>,
}

impl Scheduler<'_> {
    fn region(&mut self, function: &mut Function, block: Block, range: Range<usize>) {
        let all = &function.blocks[block].insts;
        let insts = &all[range.clone()];
        let is_glued = |index: usize| insts[index].flags.contains(InstFlags::GLUED);
        let mut graph = self.builder.build(function, self.target, insts, &all[range.end..], is_glued);
        cluster::memory(&mut graph, function, self.target, insts);
        cluster::carries(&mut graph, insts);
        graph.measure();
        let budget = function.budget;
        let [goal, limit] = [budget.waves, 1].map(|waves| budget.for_waves(self.target, waves));
        let mut pressure = Pressure::new(&graph, insts, &mut self.live, goal, limit);
        let order = list::order(&graph, insts, &mut pressure);
        let (before, after) = (pressure.original_peak, pressure.peak(&order));
        let waves = |peak: [i32; 2]| {
            let fits = |&waves: &u32| {
                budget.for_waves(self.target, waves).iter().zip(peak).all(|(&room, used)| used <= room as i32)
            };
            (1..=budget.waves).rev().find(fits).unwrap_or(0)
        };
        let (old, new) = (waves(before), waves(after));
        function.budget.waves = old.max(new).max(1);
        if new > old || new == old && (new > 0 || (after[1], after[0]) < (before[1], before[0])) {
            let mut sources = Vec::with_capacity(range.len());
            order.iter().for_each(|&node| graph.nodes[node as usize].insts().for_each(|source| sources.push(source)));
            permute(&mut function.blocks[block].insts[range], sources);
        }
    }
}

/// Puts at each position the instruction that was at `sources` of it.
pub fn permute(insts: &mut [Inst], mut sources: Vec<usize>) {
    for start in 0..sources.len() {
        let mut position = start;
        loop {
            let source = std::mem::replace(&mut sources[position], position);
            if source == start || source == position {
                break;
            }
            insts.swap(position, source);
            position = source;
        }
    }
}
