//! Orders each block again now that copies are real instructions: fills the wait states of hazards, starts slow
//! instructions early, and brings together the operations that can issue as a pair.
//!
//! It is a list scheduler that works from the top with a clock. Memory instructions that are next to each other stay
//! so, since they may form a clause.

use std::collections::VecDeque;
use std::ops::Range;

use isa::{Generation, Target};

use super::class::Class;
use super::dual::{self, Half};
use super::facts::Facts;
use super::hazards::Window;
use super::sets::Units;
use crate::mir::{Block, Function, Inst, InstFlags, Pseudo};
use crate::regalloc;
use crate::schedule::{Graph, GraphBuilder, Kind, PREDS, cluster, is_boundary, permute};

/// The most instructions that are ordered together.
const LONGEST_RUN: usize = 256;
/// The most that compete for a turn.
const MOST_READY: usize = 64;
/// How many later candidates are tried as an instruction's partner.
const PARTNERS: usize = 32;

pub fn run(function: &mut Function, target: &Target) {
    let units = regalloc::Units::new(function);
    let mut builder = GraphBuilder::new(&units);
    for place in 0..function.layout.len() {
        let (block, mut start) = (function.layout[place], 0);
        while start < function.blocks[block].insts.len() {
            let insts = &function.blocks[block].insts;
            let mut end = start + insts[start..].iter().take(LONGEST_RUN).take_while(|inst| !is_boundary(inst)).count();
            let next = end + 1;
            // What is glued to an instruction outside the run stays out with it.
            let is_glued = |at: usize| insts.get(at).is_some_and(|inst| inst.flags.contains(InstFlags::GLUED));
            start += (start..end).take_while(|&at| is_glued(at)).count();
            while end > start && is_glued(end) {
                end -= 1;
            }
            if end - start > 1 {
                reorder(function, block, start..end, &mut builder, target);
            }
            start = next;
        }
    }
}

fn reorder(
    function: &mut Function,
    block: Block,
    range: Range<usize>,
    builder: &mut GraphBuilder<'_>,
    target: &Target,
) {
    let data = &function.blocks[block];
    let (insts, exit) = (&data.insts[range.clone()], data.insts.get(range.end));
    let joins = find_groups(insts, target);
    let mut graph = builder.build(function, target, insts, &data.insts[range.end..], |at| joins[at]);
    if !data.successors.is_empty() && !exit.is_some_and(|exit| exit.is(isa::Opcode::S_BRANCH) || exit.is(Pseudo::Call))
    {
        await_results(&mut graph, insts);
    }
    cluster::memory(&mut graph, function, target, insts);
    if dual::is_available(target) {
        pair(&mut graph, insts, target);
    }
    graph.measure();
    let order = List::new(&graph, insts, target).order();
    permute(&mut function.blocks[block].insts[range], order);
}

/// Whether each instruction stays directly after the one before.
fn find_groups(insts: &[Inst], target: &Target) -> Vec<bool> {
    let mut joins: Vec<_> = insts.iter().map(|inst| inst.flags.contains(InstFlags::GLUED)).collect();
    let (mut last, mut loaded) = (None, Units::default());
    for (at, inst) in insts.iter().enumerate().filter(|(_, inst)| !inst.is(Pseudo::ImplicitDef)) {
        let Some(kind) = inst.access.is_some().then(|| group_kind(inst, target)).flatten() else {
            last = None;
            continue;
        };
        let mut regs = inst.operands.iter().filter_map(|operand| operand.reg()?.physical());
        match last {
            Some((before, other))
                if kind == other && !(kind.contains(Class::LOAD) && regs.any(|reg| loaded.has_any(reg))) =>
            {
                joins[before + 1..=at].fill(true);
            }
            _ => loaded = Units::default(),
        }
        inst.defs().filter_map(|reg| reg.physical()).for_each(|reg| loaded.add(reg));
        last = Some((at, kind));
    }
    joins
}

fn group_kind(inst: &Inst, target: &Target) -> Option<Class> {
    let class = Class::of(inst, target);
    let flat = if class.intersects(Class::GLOBAL | Class::SCRATCH) { Class::FLAT } else { Class::empty() };
    let kind = flat
        | class & (Class::SMEM | Class::DS | Class::BUFFER | Class::IMAGE | Class::FLAT | Class::LOAD | Class::STORE);
    class.intersects(Class::LOAD | Class::STORE).then_some(kind)
}

/// A result that nothing in the run reads is for a later block, which should not have to wait for it.
fn await_results(graph: &mut Graph, insts: &[Inst]) {
    for index in 0..graph.nodes.len() {
        let is_unread = graph.succs(index as u32).all(|edge| edge.kind != Kind::Data);
        let node = &mut graph.nodes[index];
        if is_unread && insts[node.insts().start].defs().next().is_some() {
            node.exit_latency = node.exit_latency.max(Some(node.timing.latency));
        }
    }
}

/// Ties each operation that could be half of a VOPD instruction to the first later one that fits.
fn pair(graph: &mut Graph, insts: &[Inst], target: &Target) {
    let half =
        |(index, node): (u32, &crate::schedule::Node)| Some((index, Half::of(&insts[node.insts().start], target)?));
    let mut halves: VecDeque<_> = (0..).zip(&graph.nodes).filter_map(half).collect();
    while let Some((first, half)) = halves.pop_front() {
        let fits = |(second, other): &(u32, Half)| half.pairs_with(other, target) && !graph.reaches(*second, first);
        let found = halves.iter().take(PARTNERS).position(fits);
        if let Some((second, _)) = found.and_then(|at| halves.remove(at)) {
            graph.fuse(first, second);
        }
    }
}

#[derive(Clone, Copy)]
struct Progress {
    /// The predecessors that have yet to issue.
    waiting: u32,
    ready_at: u32,
}

struct List<'a> {
    graph: &'a Graph,
    target: &'a Target,
    insts: &'a [Inst],
    /// Whether the target has wait states to fill.
    has_wait_states: bool,
    /// Those of the instruction at a position.
    facts: (usize, Facts),
    progress: Vec<Progress>,
    ready: Vec<u32>,
    window: Window,
    cycle: u32,
    /// The longest path from the start to a node that has issued.
    depth: u32,
    /// When the matrix unit is next free.
    matrix_free_at: u32,
    cluster: Option<u32>,
}

impl<'a> List<'a> {
    fn new(graph: &'a Graph, insts: &'a [Inst], target: &'a Target) -> List<'a> {
        let has_wait_states = target.generation() <= Generation::Gfx10;
        let present = if has_wait_states { Class::of_all(insts.iter(), target) } else { Class::empty() };
        let progress = graph.nodes.iter().map(|node| Progress { waiting: node.degree[PREDS], ready_at: 0 }).collect();
        let ready =
            (0..).zip(&graph.nodes).filter(|(_, node)| node.degree[PREDS] == 0).map(|(index, _)| index).collect();
        List {
            graph,
            target,
            insts,
            has_wait_states,
            facts: (usize::MAX, Facts::default()),
            progress,
            ready,
            window: Window::new(present),
            cycle: 0,
            depth: 0,
            matrix_free_at: 0,
            cluster: None,
        }
    }

    /// The old position of each instruction, in the new order.
    fn order(mut self) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.graph.nodes.last().map_or(0, |last| last.insts().end));
        while !self.ready.is_empty() {
            match self.pick() {
                Some(at) => {
                    let node = self.ready.swap_remove(at);
                    self.issue(node);
                    order.extend(self.graph.nodes[node as usize].insts());
                }
                None => {
                    self.cycle += 1;
                    self.window.idle(1);
                }
            }
        }
        order
    }

    /// The place among the ready nodes of the best one that no hazard holds back.
    fn pick(&mut self) -> Option<usize> {
        // The nodes that are held gather at the front.
        for held in 0..self.ready.len().min(MOST_READY) {
            let mut best = (u128::MAX, held);
            for (at, &node) in self.ready.iter().enumerate().take(MOST_READY).skip(held) {
                let demerit = self.demerit(node);
                if demerit < best.0 {
                    best = (demerit, at);
                }
            }
            if !self.is_held(self.ready[best.1]) {
                return Some(best.1);
            }
            self.ready.swap(held, best.1);
        }
        None
    }

    fn look_at(&mut self, position: usize) {
        if std::mem::replace(&mut self.facts.0, position) != position {
            self.facts.1.read(&self.insts[position], self.target);
        }
    }

    fn is_held(&mut self, node: u32) -> bool {
        let insts = self.graph.nodes[node as usize].insts();
        if insts.len() > 1 || self.window.is_clear() && self.cycle >= self.matrix_free_at {
            return false;
        }
        self.look_at(insts.start);
        let facts = &self.facts.1;
        self.window.missing(facts, self.target) > 0 || facts.passes > 0 && self.cycle < self.matrix_free_at
    }

    /// First the stall that the node would cause, then whether it breaks up a cluster, then its place on long paths.
    #[inline]
    fn demerit(&self, index: u32) -> u128 {
        let node = &self.graph.nodes[index as usize];
        let can_stall = node.insts().len() == 1 && node.timing.issue > 0;
        let stall = if can_stall { self.progress[index as usize].ready_at.saturating_sub(self.cycle) } else { 0 };
        let breaks_cluster = self.cluster.is_none() || node.cluster != self.cluster;
        let pair = |high: u32, low: u32| u128::from(u64::from(high) << 32 | u64::from(low));
        let depth = node.depth.max(self.depth).max(self.cycle);
        pair(stall << 1 | u32::from(breaks_cluster), depth) << 64 | pair(!node.height, index)
    }

    fn issue(&mut self, index: u32) {
        let node = &self.graph.nodes[index as usize];
        let start = self.cycle.max(self.progress[index as usize].ready_at);
        let end = start + if node.insts().len() == 1 { u32::from(node.timing.issue) } else { 1 };
        for position in if self.has_wait_states { node.insts() } else { 0..0 } {
            self.look_at(position);
            let facts = &self.facts.1;
            self.window.issue(facts, self.target);
            if facts.passes > 0 && !facts.class.contains(Class::DOUBLE) {
                self.matrix_free_at = start + u32::from(facts.passes);
            }
        }
        self.window.idle((end - self.cycle).saturating_sub(1).min(32) as u8);
        (self.cycle, self.depth, self.cluster) = (end, self.depth.max(node.depth), node.cluster);
        for edge in self.graph.succs(index) {
            let progress = &mut self.progress[edge.node as usize];
            progress.ready_at = progress.ready_at.max(start + u32::from(edge.latency));
            progress.waiting -= 1;
            if progress.waiting == 0 {
                self.ready.push(edge.node);
            }
        }
    }
}
