//! The dependences among a run of instructions, before or after allocation.
//!
//! All edges lie in one array, each linked into the lists of both its nodes.

use std::ops::Range;

use super::Timing;

/// Why one node comes before another, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It writes a register that the other reads.
    Data,
    /// Exchanging them would change a register or memory.
    Order,
    /// It makes for better code.
    Artificial,
    /// The other should come directly after it, but need not come after it at all.
    Cluster,
}

/// One end of a dependence.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The other end.
    pub node: u32,
    pub latency: u16,
    pub kind: Kind,
}

/// The two sides of a node, which index its arrays: towards the start of the run, and towards its end.
pub const PREDS: usize = 0;
pub const SUCCS: usize = 1;

/// Ends a list of arcs.
const NONE: u32 = u32::MAX;

/// How many of a node's latest edges are searched for one that a new edge repeats.
const REPEAT_REACH: usize = 16;

/// The most nodes that one search for a path visits.
const SEARCH_REACH: u32 = 200;

/// An edge as it is stored. The arrays are by the side on which it is seen.
#[derive(Clone, Copy)]
struct Arc {
    node: [u32; 2],
    next: [u32; 2],
    latency: u16,
    kind: Kind,
}

/// One instruction, or several that stay together.
#[derive(Clone, Copy)]
pub struct Node {
    pub(super) first: u32,
    pub(super) count: u32,
    pub timing: Timing,
    heads: [u32; 2],
    /// By side, how many edges it has that must be obeyed, and how many of a cluster.
    pub degree: [u32; 2],
    pub partners: [u8; 2],
    /// How long before the end of the run it should start, if the instruction there or a later one waits for it.
    pub exit_latency: Option<u16>,
    /// The same for all nodes that are chained in one cluster.
    pub cluster: Option<u32>,
    /// The longest path from the start of the run to it, and from it to the end. See [`Graph::measure`].
    pub depth: u32,
    pub height: u32,
    /// No edge that goes against the original order and passes this node ends before this one.
    floor: u32,
    visit: u32,
}

impl Node {
    /// A node without edges for the instruction at `position`.
    pub(super) fn new(position: usize) -> Node {
        Node {
            first: position as u32,
            count: 1,
            timing: Timing::default(),
            heads: [NONE; 2],
            degree: [0; 2],
            partners: [0; 2],
            exit_latency: None,
            cluster: None,
            depth: 0,
            height: 0,
            floor: u32::MAX,
            visit: 0,
        }
    }

    /// The positions of its instructions in the run.
    pub fn insts(&self) -> Range<usize> {
        self.first as usize..(self.first + self.count) as usize
    }
}

/// The nodes of a run, in their original order.
pub struct Graph {
    pub nodes: Vec<Node>,
    arcs: Vec<Arc>,
    visits: u32,
    pending: Vec<u32>,
}

/// The edges of a list.
#[inline]
fn walk(arcs: &[Arc], mut next: u32, side: usize) -> impl Iterator<Item = Edge> {
    std::iter::from_fn(move || {
        let arc = arcs.get(next as usize)?;
        next = arc.next[side];
        Some(Edge { node: arc.node[side], latency: arc.latency, kind: arc.kind })
    })
}

impl Graph {
    pub(super) fn new(nodes: Vec<Node>) -> Graph {
        Graph { arcs: Vec::with_capacity(4 * nodes.len()), nodes, visits: 0, pending: Vec::new() }
    }

    /// The edges on one side of a node, latest first, with those of its cluster.
    #[inline]
    pub fn edges(&self, node: u32, side: usize) -> impl Iterator<Item = Edge> {
        walk(&self.arcs, self.nodes[node as usize].heads[side], side)
    }

    /// The edges from the nodes that must come before `node`.
    #[inline]
    pub fn preds(&self, node: u32) -> impl Iterator<Item = Edge> {
        self.edges(node, PREDS).filter(|edge| edge.kind != Kind::Cluster)
    }

    /// The edges to the nodes that must come after `node`.
    #[inline]
    pub fn succs(&self, node: u32) -> impl Iterator<Item = Edge> {
        self.edges(node, SUCCS).filter(|edge| edge.kind != Kind::Cluster)
    }

    #[inline]
    fn push(&mut self, from: u32, to: u32, latency: u16, kind: Kind) {
        let index = self.arcs.len() as u32;
        let mut attach = |node: u32, side: usize| {
            let node = &mut self.nodes[node as usize];
            match kind {
                Kind::Cluster => node.partners[side] += 1,
                _ => node.degree[side] += 1,
            }
            std::mem::replace(&mut node.heads[side], index)
        };
        let next = [attach(to, PREDS), attach(from, SUCCS)];
        self.arcs.push(Arc { node: [from, to], next, latency, kind });
    }

    /// Adds an edge while the graph is built backwards, from the earliest node that has any so far.
    #[inline]
    pub(super) fn depend(&mut self, from: u32, to: u32, latency: u16, kind: Kind) {
        match self.arcs.get_mut(self.nodes[to as usize].heads[PREDS] as usize) {
            Some(arc) if arc.node[PREDS] == from => {
                (arc.latency, arc.kind) = (arc.latency.max(latency), arc.kind.min(kind))
            }
            _ if from == to => {}
            _ => self.push(from, to, latency, kind),
        }
    }

    /// Adds an artificial edge that is known to make no cycle.
    pub fn link(&mut self, from: u32, to: u32) {
        if from != to && !self.has_edge(from, to) {
            self.note_span(from, to);
            self.push(from, to, 0, Kind::Artificial);
        }
    }

    fn has_edge(&self, from: u32, to: u32) -> bool {
        self.succs(from).take(REPEAT_REACH).any(|edge| edge.node == to)
    }

    /// Lets `to` start at once after `from`, as if it had the result.
    pub(super) fn shorten(&mut self, from: u32, to: u32) {
        let mut next = self.nodes[to as usize].heads[PREDS];
        while let Some(arc) = self.arcs.get_mut(next as usize) {
            if arc.node[PREDS] == from && arc.kind != Kind::Cluster {
                (arc.latency, arc.kind) = (0, Kind::Data);
            }
            next = arc.next[PREDS];
        }
    }

    fn note_span(&mut self, from: u32, to: u32) {
        if to < from {
            self.nodes[to as usize..=from as usize].iter_mut().for_each(|node| node.floor = node.floor.min(to));
        }
    }

    /// Adds an artificial edge, unless it would make a cycle.
    pub fn try_link(&mut self, from: u32, to: u32) {
        if !self.has_edge(from, to) && !self.reaches(to, from) {
            self.link(from, to);
        }
    }

    /// Asks for `second` directly after `first`. `second` must not reach `first`.
    pub fn chain(&mut self, first: u32, second: u32) {
        self.note_span(first, second);
        let cluster = self.nodes[first as usize].cluster.or(self.nodes[second as usize].cluster).or(Some(first));
        self.push(first, second, 0, Kind::Cluster);
        (self.nodes[first as usize].cluster, self.nodes[second as usize].cluster) = (cluster, cluster);
    }

    /// Whether a path may lead from one node to another. A long search is given up, and then one may.
    pub fn reaches(&mut self, from: u32, to: u32) -> bool {
        let Graph { nodes, arcs, visits, pending } = self;
        let mut floor = from;
        while nodes[floor as usize].floor < floor {
            floor = nodes[floor as usize].floor;
        }
        if to < floor || from == to {
            return from == to;
        }
        *visits += 1;
        pending.clear();
        pending.push(to);
        for _ in 0..SEARCH_REACH {
            let Some(index) = pending.pop() else { return false };
            for Edge { node, .. } in walk(arcs, nodes[index as usize].heads[PREDS], PREDS) {
                if node == from {
                    return true;
                }
                if node >= floor && std::mem::replace(&mut nodes[node as usize].visit, *visits) != *visits {
                    pending.push(node);
                }
            }
        }
        true
    }

    /// Works out every depth and height.
    pub fn measure(&mut self) {
        let Graph { nodes, arcs, pending: order, .. } = self;
        order.clear();
        order.reserve(nodes.len());
        for (index, node) in (0..).zip(nodes.iter_mut()) {
            node.visit = node.degree[PREDS] + u32::from(node.partners[PREDS]);
            if node.visit == 0 {
                order.push(index);
            }
        }
        let mut done = 0;
        while let Some(&index) = order.get(done) {
            let Node { depth, heads, .. } = nodes[index as usize];
            for edge in walk(arcs, heads[SUCCS], SUCCS) {
                let next = &mut nodes[edge.node as usize];
                next.depth = next.depth.max(depth + u32::from(edge.latency));
                next.visit -= 1;
                if next.visit == 0 {
                    order.push(edge.node);
                }
            }
            done += 1;
        }
        for &index in order.iter().rev() {
            let Node { exit_latency, heads, .. } = nodes[index as usize];
            let higher =
                |height: u32, edge: Edge| height.max(nodes[edge.node as usize].height + u32::from(edge.latency));
            nodes[index as usize].height =
                walk(arcs, heads[SUCCS], SUCCS).fold(exit_latency.map_or(0, u32::from), higher);
        }
    }
}
