//! The dependences among a run of instructions, before or after allocation.
//!
//! The run is walked backwards, keeping for each dword its later readers and writers, and the later memory accesses.
//! `exec` is left out, since whatever changes it ends the run.

use std::ops::Range;

use isa::Target;
use smallvec::SmallVec;

use super::Timing;
use super::memory::{Effect, Touch};
use crate::mir::{Function, Inst, Reg};
use crate::regalloc::Units;

/// Why one node comes before another, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It writes a register that the other reads.
    Data,
    /// Exchanging them would change a register or memory.
    Order,
    /// It makes for better code.
    Artificial,
}

/// One end of a dependence.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The other end.
    pub node: u32,
    pub latency: u16,
    pub kind: Kind,
}

/// One instruction, or several that stay together.
#[derive(Default)]
pub struct Node {
    first: u32,
    count: u32,
    pub timing: Timing,
    pub preds: SmallVec<[Edge; 4]>,
    pub succs: SmallVec<[Edge; 4]>,
    /// How long before the end of the run it should start, if the instruction there or a later one waits for it.
    pub exit_latency: Option<u16>,
    /// The nodes that should come directly before and after it, though they need not.
    pub leaders: SmallVec<[u32; 2]>,
    pub followers: SmallVec<[u32; 2]>,
    /// The same for all nodes that are chained by those.
    pub cluster: Option<u32>,
    /// The longest path from the start of the run to it, and from it to the end. See [`Graph::measure`].
    pub depth: u32,
    pub height: u32,
    /// No edge that goes against the original order and passes this node ends before this one.
    floor: u32,
    visit: u32,
}

impl Node {
    /// The positions of its instructions in the run.
    pub fn insts(&self) -> Range<usize> {
        self.first as usize..(self.first + self.count) as usize
    }
}

/// The nodes of a run, in their original order.
pub struct Graph {
    pub nodes: Vec<Node>,
    visits: u32,
}

impl Graph {
    /// Adds an edge that is known to make no cycle. Two between the same nodes become one.
    pub fn link(&mut self, from: u32, to: u32, latency: u16, kind: Kind) {
        if from == to {
            return;
        }
        self.note_span(from, to);
        let known = self.nodes[from as usize].succs.iter_mut().rev().take(16).find(|edge| edge.node == to);
        if let Some(edge) = known {
            let (latency, kind) = (edge.latency.max(latency), edge.kind.min(kind));
            if (latency, kind) != (edge.latency, edge.kind) {
                self.set(from, to, latency, kind);
            }
        } else {
            self.nodes[from as usize].succs.push(Edge { node: to, latency, kind });
            self.nodes[to as usize].preds.push(Edge { node: from, latency, kind });
        }
    }

    /// Changes an edge.
    pub fn set(&mut self, from: u32, to: u32, latency: u16, kind: Kind) {
        let change = |edges: &mut [Edge], node| {
            edges.iter_mut().filter(|edge| edge.node == node).for_each(|edge| *edge = Edge { node, latency, kind });
        };
        change(&mut self.nodes[from as usize].succs, to);
        change(&mut self.nodes[to as usize].preds, from);
    }

    fn note_span(&mut self, from: u32, to: u32) {
        if to < from {
            self.nodes[to as usize..=from as usize].iter_mut().for_each(|node| node.floor = node.floor.min(to));
        }
    }

    /// Adds an artificial edge, unless it would make a cycle.
    pub fn try_link(&mut self, from: u32, to: u32) {
        if !self.reaches(to, from) {
            self.link(from, to, 0, Kind::Artificial);
        }
    }

    /// Asks for `second` directly after `first`. `second` must not reach `first`.
    pub fn chain(&mut self, first: u32, second: u32) {
        self.note_span(first, second);
        let cluster = self.nodes[first as usize].cluster.or(self.nodes[second as usize].cluster).or(Some(first));
        self.nodes[first as usize].followers.push(second);
        self.nodes[second as usize].leaders.push(first);
        (self.nodes[first as usize].cluster, self.nodes[second as usize].cluster) = (cluster, cluster);
    }

    /// Whether a path leads from one node to another.
    pub fn reaches(&mut self, from: u32, to: u32) -> bool {
        let mut floor = from;
        while self.nodes[floor as usize].floor < floor {
            floor = self.nodes[floor as usize].floor;
        }
        self.visits += 1;
        let mut pending: SmallVec<[u32; 16]> = SmallVec::from_elem(to, 1);
        while let Some(index) = pending.pop() {
            let node = &mut self.nodes[index as usize];
            if index == from {
                return true;
            }
            if index >= floor && std::mem::replace(&mut node.visit, self.visits) != self.visits {
                pending.extend(node.preds.iter().map(|edge| edge.node).chain(node.leaders.iter().copied()));
            }
        }
        false
    }

    /// Works out every depth and height.
    pub fn measure(&mut self) {
        let nodes = &mut self.nodes;
        let mut waiting: Vec<usize> = nodes.iter().map(|node| node.preds.len() + node.leaders.len()).collect();
        let mut order: Vec<usize> = (0..nodes.len()).filter(|&index| waiting[index] == 0).collect();
        let mut done = 0;
        while let Some(&index) = order.get(done) {
            let node = &nodes[index];
            let depths = node.preds.iter().map(|edge| nodes[edge.node as usize].depth + u32::from(edge.latency));
            let depth = depths.chain(node.leaders.iter().map(|&leader| nodes[leader as usize].depth)).max();
            for next in node.succs.iter().map(|edge| edge.node).chain(node.followers.iter().copied()) {
                waiting[next as usize] -= 1;
                order.extend((waiting[next as usize] == 0).then_some(next as usize));
            }
            nodes[index].depth = depth.unwrap_or(0);
            done += 1;
        }
        for index in order.into_iter().rev() {
            let node = &nodes[index];
            let heights = node.succs.iter().map(|edge| nodes[edge.node as usize].height + u32::from(edge.latency));
            let others = node.followers.iter().map(|&next| nodes[next as usize].height);
            nodes[index].height = heights.chain(others).chain(node.exit_latency.map(u32::from)).max().unwrap_or(0);
        }
    }
}

/// Stands for the instruction that ends the run.
const EXIT: u32 = u32::MAX;

/// Beyond this many, the later accesses are all ordered after the current one, to keep the graph's size linear.
const MAX_PENDING_ACCESSES: usize = 96;

/// A later reader or writer of a dword, in a linked list.
#[derive(Clone, Copy)]
struct Link {
    node: u32,
    /// Its position within the node.
    position: u16,
    next: u32,
}

/// What later instructions do with a dword. The lists are indices into the links, where 0 ends them.
#[derive(Clone, Copy, Default)]
struct Later {
    run: u32,
    readers: u32,
    /// The next write that is read, and before it the writes that are not.
    writers: u32,
    /// The next write that is read or may be, alone.
    kept: Option<u32>,
}

/// Builds graphs, reusing its tables.
pub struct GraphBuilder<'a> {
    units: &'a Units,
    later: Vec<Later>,
    links: Vec<Link>,
    run: u32,
}

impl<'a> GraphBuilder<'a> {
    /// A builder for the runs of one function.
    pub fn new(units: &'a Units) -> Self {
        GraphBuilder { units, later: vec![Later::default(); units.count()], links: Vec::new(), run: 0 }
    }

    /// The graph of `insts`, which `exit` follows. An instruction for whose position `joins` holds shares the node of
    /// the one before.
    pub fn build(
        &mut self,
        function: &Function,
        target: &Target,
        insts: &[Inst],
        exit: Option<&Inst>,
        joins: impl Fn(usize) -> bool,
    ) -> Graph {
        self.run += 1;
        self.links.clear();
        self.links.push(Link { node: EXIT, position: 0, next: 0 });
        let mut graph = Graph { nodes: Vec::with_capacity(insts.len()), visits: 0 };
        for index in 0..insts.len() {
            match graph.nodes.last_mut().filter(|_| joins(index)) {
                Some(node) => node.count += 1,
                None => graph.nodes.push(Node { first: index as u32, count: 1, floor: u32::MAX, ..Node::default() }),
            }
        }
        exit.into_iter().flat_map(Inst::reads).for_each(|reg| self.read(&mut graph, EXIT, 0, reg));
        // Unless control flow ends the run, `scc` may still be needed.
        if exit.is_some_and(|exit| !exit.is_terminator() && !exit.changes_exec()) {
            self.read(&mut graph, EXIT, 0, isa::Reg::SCC.into());
        }
        let mut memory = Memory { barrier: None, pending: Vec::new() };
        for node in (0..graph.nodes.len() as u32).rev() {
            for (position, inst) in insts[graph.nodes[node as usize].insts()].iter().enumerate().rev() {
                let timing = Timing::of(function, target, inst);
                graph.nodes[node as usize].timing = timing;
                self.add(&mut graph, node, position as u16, inst);
                memory.add(&mut graph, node, Effect::of(function, inst));
            }
        }
        graph
    }

    fn add(&mut self, graph: &mut Graph, node: u32, position: u16, inst: &Inst) {
        let Node { timing, count, .. } = graph.nodes[node as usize];
        let mut is_read = false;
        for (index, reg) in inst.writes().enumerate() {
            let latency = if index == 0 { timing.latency } else { timing.side_latency };
            is_read |= self.write(graph, node, latency.saturating_sub(count as u16 - 1 - position), reg);
        }
        inst.reads().for_each(|reg| self.read(graph, node, position, reg));
        let is_awaited = inst.defs().any(|reg| reg.vreg().is_some()) || inst.traits().intersects(isa::Traits::LOAD);
        if !is_read && is_awaited && timing.latency > 1 {
            let exit = &mut graph.nodes[node as usize].exit_latency;
            *exit = (*exit).max(Some(timing.latency - 1));
        }
    }

    fn later(&mut self, unit: usize) -> &mut Later {
        let later = &mut self.later[unit];
        if later.run != self.run {
            *later = Later { run: self.run, ..Later::default() };
        }
        later
    }

    fn list(&self, head: u32) -> impl Iterator<Item = Link> {
        std::iter::successors(Some(head), |&at| Some(self.links[at as usize].next))
            .take_while(|&at| at != 0)
            .map(|at| self.links[at as usize])
    }

    fn prepend(&mut self, node: u32, position: u16, next: u32) -> u32 {
        self.links.push(Link { node, position, next });
        self.links.len() as u32 - 1
    }

    fn read(&mut self, graph: &mut Graph, node: u32, position: u16, reg: Reg) {
        for unit in self.units.of(reg) {
            let Later { readers, writers, .. } = *self.later(unit);
            self.list(writers).for_each(|writer| graph.link(node, writer.node, 0, Kind::Order));
            self.later[unit].readers = self.prepend(node, position, readers);
        }
    }

    /// Tells whether the run or its exit reads the result.
    fn write(&mut self, graph: &mut Graph, node: u32, latency: u16, reg: Reg) -> bool {
        let mut is_read = false;
        if reg == isa::Reg::NULL.into() {
            return false;
        }
        for unit in self.units.of(reg) {
            let Later { readers, writers, kept, .. } = *self.later(unit);
            for reader in self.list(readers) {
                if reader.node == EXIT {
                    let exit = &mut graph.nodes[node as usize].exit_latency;
                    *exit = (*exit).max(Some(latency));
                } else {
                    let is_alone = graph.nodes[node as usize].count == 1;
                    graph.link(
                        node,
                        reader.node,
                        latency.saturating_sub(reader.position * u16::from(is_alone)),
                        Kind::Data,
                    );
                }
            }
            is_read |= readers != 0;
            // Most writes of `scc` are never read, and those may pass each other.
            let is_lost = readers == 0 && reg == isa::Reg::SCC.into();
            if is_lost {
                kept.into_iter().for_each(|kept| graph.link(node, kept, 1, Kind::Order));
            } else {
                self.list(writers).for_each(|writer| graph.link(node, writer.node, 1, Kind::Order));
            }
            let writers = self.prepend(node, 0, if is_lost { writers } else { 0 });
            self.later[unit] =
                Later { run: self.run, readers: 0, writers, kept: if is_lost { kept } else { Some(node) } };
        }
        is_read
    }
}

/// The later accesses to memory.
struct Memory<'a> {
    barrier: Option<u32>,
    /// Those before the barrier. If an address register changes between two, its dependences keep them in order.
    pending: Vec<(u32, Touch<'a>)>,
}

impl<'a> Memory<'a> {
    fn add(&mut self, graph: &mut Graph, node: u32, effect: Effect<'a>) {
        let (stores, touch) = match effect {
            Effect::None => return,
            Effect::Barrier(stores) => (stores, None),
            Effect::Access(touch) => (touch.stores, Some(touch).filter(|_| self.pending.len() < MAX_PENDING_ACCESSES)),
        };
        self.barrier.into_iter().for_each(|barrier| graph.link(node, barrier, stores.into(), Kind::Order));
        match touch {
            Some(touch) => {
                for (later, other) in self.pending.iter().filter(|(_, other)| touch.conflicts_with(other)) {
                    graph.link(node, *later, (stores && !other.stores).into(), Kind::Order);
                }
                self.pending.push((node, touch));
            }
            None => {
                self.pending.drain(..).for_each(|(later, _)| graph.link(node, later, stores.into(), Kind::Order));
                self.barrier = Some(node);
            }
        }
    }
}
