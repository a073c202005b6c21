//! Carries live ranges from the blocks that read a dword back to those that write it.
//!
//! The dwords are followed 64 at a time, as the bits of a word, and only through the blocks in which one is live. The
//! blocks that a range passes one after the other become one segment, so the result stays small. A stretch of blocks
//! with one way in and one way out is stepped over if none of the 64 appears there, which keeps deep nests linear.

use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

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
    /// If the blocks after it have been stepped over, the first that has not; otherwise 0.
    resumes_at: u32,
}

/// A shorter stretch is not worth stepping over.
const LEAST_STRETCH: u32 = 8;

/// Completes the segments of `units`, which are those that some block reads before it writes them.
pub fn run(intervals: &mut Intervals, function: &Function, loops: &Loops<Block>, units: &[u32]) {
    let (blocks, stretches) = (vec![Bits::default(); function.layout.len() + 1], stretches(intervals, function, loops));
    let (queue, runs, list, events, passed) = Default::default();
    let mut spreader = Spreader { intervals, blocks, queue, runs, list, events, stretches, passed, touched: [0; 2] };
    for group in units.chunks(64) {
        spreader.start(group);
        spreader.solve(function, loops);
        spreader.find_runs();
        group.iter().enumerate().for_each(|(bit, &unit)| spreader.complete(bit, unit as usize));
        spreader.passed.drain(..).for_each(|position| spreader.blocks[position] = Bits::default());
    }
}

/// For each block, its earliest predecessor, if the blocks between are entered only from that and left only for it.
fn stretches(intervals: &Intervals, function: &Function, loops: &Loops<Block>) -> Vec<Option<u32>> {
    let mut starts: Vec<Option<u32>> = Vec::with_capacity(function.layout.len());
    let are_within = |blocks: &[Block], range: RangeInclusive<u32>| {
        !blocks.is_empty() && blocks.iter().all(|&block| range.contains(&intervals.positions[block]))
    };
    for (last, &block) in (0..).zip(&function.layout) {
        let is_closed = |&first: &u32| {
            let before = |&at: &u32| starts[at as usize].or(at.checked_sub(1));
            let mut between = std::iter::successors(Some(last - 1), before).take_while(|&at| at > first);
            are_within(loops.preds(block), first..=last - 1)
                && between.all(|at| {
                    let inner = function.layout[at as usize];
                    are_within(loops.preds(inner), first..=last - 1)
                        && are_within(&function.blocks[inner].successors, first + 1..=last)
                })
        };
        let first = loops.preds(block).iter().map(|&pred| intervals.positions[pred]).min();
        starts.push(first.filter(|&first| first + LEAST_STRETCH < last).filter(is_closed));
    }
    starts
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
    /// The blocks that read or write any of the dwords, in order.
    events: Vec<u32>,
    /// See [`stretches`].
    stretches: Vec<Option<u32>>,
    /// The blocks that [`Self::find_runs`] has passed.
    passed: Vec<usize>,
    /// The first and last block that has a bit set.
    touched: [usize; 2],
}

impl Spreader<'_> {
    fn start(&mut self, group: &[u32]) {
        self.touched = [usize::MAX, 0];
        self.events.clear();
        for (bit, &unit) in group.iter().enumerate() {
            for segment in &self.intervals.segments[unit as usize] {
                let position = segment.tag as usize;
                let block = &mut self.blocks[position];
                if block.live_in | block.written == 0 {
                    self.events.push(segment.tag);
                }
                *if segment.is_live_in() { &mut block.live_in } else { &mut block.written } |= 1 << bit;
                if segment.is_live_in() && !std::mem::replace(&mut block.is_queued, true) {
                    self.queue.push(segment.tag);
                }
                self.touched = [self.touched[0].min(position), self.touched[1].max(position)];
            }
        }
    }

    fn solve(&mut self, function: &Function, loops: &Loops<Block>) {
        self.events.sort_unstable();
        while let Some(position) = self.queue.pop() {
            let block = &mut self.blocks[position as usize];
            block.is_queued = false;
            let live = block.live_in;
            let is_quiet = |&first: &u32| {
                self.events.get(self.events.partition_point(|&at| at <= first)).is_none_or(|&at| at >= position)
            };
            if let Some(first) = self.stretches[position as usize].filter(is_quiet) {
                self.blocks[first as usize].resumes_at = position;
                self.reach(first, live);
                continue;
            }
            for &pred in loops.preds(function.layout[position as usize]) {
                self.reach(self.intervals.positions[pred], live);
            }
        }
    }

    /// Makes dwords live at the end of a block.
    #[inline]
    fn reach(&mut self, position: u32, live: u64) {
        let block = &mut self.blocks[position as usize];
        let new = live & !block.written & !block.live_in;
        block.live_out |= live;
        block.live_in |= new;
        if new != 0 && !std::mem::replace(&mut block.is_queued, true) {
            self.queue.push(position);
        }
        self.touched = [self.touched[0].min(position as usize), self.touched[1].max(position as usize)];
    }

    fn find_runs(&mut self) {
        self.runs.clear();
        self.runs.resize(64, Run::default());
        let (mut tails, mut before): ([usize; 64], u64) = (std::array::from_fn(|bit| bit), 0);
        let mut change_to = |through: u64, bound: u32| {
            let mut changed = through ^ std::mem::replace(&mut before, through);
            while changed != 0 {
                let (bit, next) = (changed.trailing_zeros() as usize, self.runs.len());
                changed &= changed - 1;
                if through >> bit & 1 == 0 {
                    self.runs[tails[bit]].end = bound;
                } else {
                    self.runs[std::mem::replace(&mut tails[bit], next)].next = next;
                    self.runs.push(Run { start: bound, end: bound, next: 0 });
                }
            }
        };
        let mut position = self.touched[0];
        while position <= self.touched[1] + 1 {
            let Bits { live_out, written, resumes_at, .. } = self.blocks[position];
            self.passed.push(position);
            change_to(live_out & !written, self.intervals.bounds[position]);
            position += 1;
            if resumes_at != 0 {
                change_to(self.blocks[resumes_at as usize].live_in, self.intervals.bounds[position]);
                position = resumes_at as usize;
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
