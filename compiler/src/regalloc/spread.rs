//! Carries live ranges from the blocks that read a dword back to those that write it.
//!
//! The dwords are followed 64 at a time, as the bits of a word, and only through the blocks in which one is live. The
//! blocks that a range passes one after the other become one segment, so the result stays small however deep the nest.

use std::collections::BinaryHeap;

use super::intervals::Intervals;
use super::segments::Segment;
use crate::flow::Loops;
use crate::mir::{Block, Function};

/// What one block does with the dwords that are being followed.
#[derive(Clone, Copy, Default)]
struct Bits {
    written: u64,
    live_in: u64,
    live_out: u64,
    is_queued: bool,
}

/// Completes the segments of `units`, which are those that some block reads before it writes them.
pub fn run(intervals: &mut Intervals, function: &Function, loops: &Loops<Block>, units: &[u32]) {
    let blocks = vec![Bits::default(); function.layout.len() + 1];
    let mut spreader =
        Spreader { intervals, blocks, queue: BinaryHeap::new(), runs: Vec::new(), list: Vec::new(), touched: [0; 2] };
    for group in units.chunks(64) {
        spreader.start(group);
        spreader.solve(function, loops);
        spreader.find_runs();
        group.iter().enumerate().for_each(|(bit, &unit)| spreader.complete(bit, unit as usize));
        spreader.blocks[spreader.touched[0]..=spreader.touched[1]].fill(Bits::default());
    }
}

/// Blocks in a row that a dword lives right through.
#[derive(Clone, Copy, Default)]
struct Run {
    start: u32,
    end: u32,
    /// The dword's next run, or 0. The first 64 entries are only the heads of these lists.
    next: usize,
}

struct Spreader<'a> {
    intervals: &'a mut Intervals,
    /// In layout order, with an empty one at the end.
    blocks: Vec<Bits>,
    /// The last block goes first, so that most bits reach a block together.
    queue: BinaryHeap<u32>,
    runs: Vec<Run>,
    list: Vec<Segment>,
    /// The first and last block that has a bit set.
    touched: [usize; 2],
}

impl Spreader<'_> {
    fn start(&mut self, group: &[u32]) {
        self.touched = [usize::MAX, 0];
        for (bit, &unit) in group.iter().enumerate() {
            for segment in &self.intervals.segments[unit as usize] {
                let position = segment.tag as usize;
                let block = &mut self.blocks[position];
                *if segment.is_live_in() { &mut block.live_in } else { &mut block.written } |= 1 << bit;
                if segment.is_live_in() && !std::mem::replace(&mut block.is_queued, true) {
                    self.queue.push(segment.tag);
                }
                self.touched = [self.touched[0].min(position), self.touched[1].max(position)];
            }
        }
    }

    fn solve(&mut self, function: &Function, loops: &Loops<Block>) {
        while let Some(position) = self.queue.pop() {
            let block = &mut self.blocks[position as usize];
            block.is_queued = false;
            let live = block.live_in;
            for &pred in loops.preds(function.layout[position as usize]) {
                let position = self.intervals.positions[pred];
                let pred = &mut self.blocks[position as usize];
                let new = live & !pred.written & !pred.live_in;
                pred.live_out |= live;
                pred.live_in |= new;
                if new != 0 && !std::mem::replace(&mut pred.is_queued, true) {
                    self.queue.push(position);
                }
                self.touched = [self.touched[0].min(position as usize), self.touched[1].max(position as usize)];
            }
        }
    }

    fn find_runs(&mut self) {
        self.runs.clear();
        self.runs.resize(64, Run::default());
        let (mut tails, mut before): ([usize; 64], u64) = (std::array::from_fn(|bit| bit), 0);
        for position in self.touched[0]..=self.touched[1] + 1 {
            let through = self.blocks[position].live_out & !self.blocks[position].written;
            let mut changed = through ^ std::mem::replace(&mut before, through);
            while changed != 0 {
                let (bit, bound) = (changed.trailing_zeros() as usize, self.intervals.bounds[position]);
                changed &= changed - 1;
                if through >> bit & 1 == 0 {
                    self.runs[tails[bit]].end = bound;
                } else {
                    let next = self.runs.len();
                    self.runs[std::mem::replace(&mut tails[bit], next)].next = next;
                    self.runs.push(Run { start: bound, end: bound, next: 0 });
                }
            }
        }
    }

    /// Merges the runs of a dword into its segments, and lets each block's last write last if it is needed later.
    fn complete(&mut self, bit: usize, unit: usize) {
        let (old, list, mut next) = (&self.intervals.segments[unit], &mut self.list, self.runs[bit].next);
        list.clear();
        let mut runs_up_to = |slot: u32, list: &mut Vec<Segment>| {
            while let Some(run) = self.runs.get(next).filter(|run| next != 0 && run.start <= slot) {
                list.push(Segment { start: run.start, end: run.end, tag: 0, is_needed: true });
                next = run.next;
            }
        };
        for (index, &(mut segment)) in old.iter().enumerate() {
            runs_up_to(segment.start, list);
            let position = segment.tag as usize;
            if segment.is_live_in() {
                if let Some(run) = list.last_mut().filter(|run| run.is_live_in() && run.end >= segment.start) {
                    run.end = run.end.max(segment.end);
                    continue;
                }
            } else if self.blocks[position].live_out >> bit & 1 != 0
                && old.get(index + 1).is_none_or(|later| later.tag != segment.tag)
            {
                (segment.end, segment.is_needed) = (self.intervals.bounds[position + 1], true);
            }
            list.push(segment);
        }
        runs_up_to(u32::MAX, list);
        self.intervals.segments.set(unit, list);
    }
}
