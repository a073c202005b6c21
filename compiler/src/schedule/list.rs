//! A list scheduler that fills a region from both ends.
//!
//! Each end has a clock and a list of the nodes that it could take. Among those it prefers, in this order: copies that
//! shorten the life of a physical register, staying within the register budget, not stalling, finishing a cluster,
//! the critical path if that is running late, and the original order. The bottom end has the say unless the top has
//! only one choice or a better reason, so values are computed shortly before they are used.

use std::collections::VecDeque;

use super::pressure::Pressure;
use super::{Graph, Kind, Node};
use crate::mir::{Inst, Pseudo};

const TOP: usize = 0;
const BOTTOM: usize = 1;

/// The most candidates that an end compares. More wait their turn.
const MAX_READY: usize = 64;

/// The new order of the nodes.
pub fn order(graph: &Graph, insts: &[Inst], pressure: &mut Pressure) -> Vec<u32> {
    let nodes = &graph.nodes[..];
    let state = |node: &Node| State {
        waiting: [node.preds.len() as u32, node.succs.len() as u32],
        partners: [node.leaders.len() as u8, node.followers.len() as u8],
        ready_at: [0, node.exit_latency.map_or(0, u32::from)],
        is_taken: false,
        role: Role::of(&insts[node.insts().start]),
    };
    let sinks = nodes.iter().filter(|node| node.succs.is_empty() || node.exit_latency.is_some());
    let mut list = List {
        nodes,
        states: nodes.iter().map(state).collect(),
        ends: Default::default(),
        pressure,
        critical_path: sinks.map(|node| node.depth + node.exit_latency.map_or(0, u32::from)).max().unwrap_or(0),
        issue: nodes.iter().map(|node| u32::from(node.timing.issue)).sum(),
    };
    let count = nodes.len() as u32;
    (0..count).filter(|&node| nodes[node as usize].preds.is_empty()).for_each(|node| list.release(TOP, node));
    (0..count).rev().filter(|&node| nodes[node as usize].succs.is_empty()).for_each(|node| list.release(BOTTOM, node));
    for _ in 0..count {
        let (end, node) = list.pick();
        list.take(end, node);
    }
    let [top, bottom] = list.ends.map(|end| end.order);
    top.into_iter().chain(bottom.into_iter().rev()).collect()
}

/// What a node does with physical registers.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Other,
    /// By end: whether the operand on that side, the source or the destination, is physical.
    Copy([bool; 2]),
    /// Puts a constant in one.
    Constant,
}

impl Role {
    fn of(inst: &Inst) -> Role {
        let is_physical = |index: usize| inst.operands[index].reg().is_some_and(|reg| reg.physical().is_some());
        match inst.is_move_of_constant() {
            true if is_physical(0) => Role::Constant,
            false if inst.is(Pseudo::Copy) && (is_physical(0) || is_physical(1)) => {
                Role::Copy([is_physical(1), is_physical(0)])
            }
            _ => Role::Other,
        }
    }
}

/// The arrays are by end.
struct State {
    /// The nodes that the end must take first.
    waiting: [u32; 2],
    /// Those that it should.
    partners: [u8; 2],
    ready_at: [u32; 2],
    is_taken: bool,
    role: Role,
}

#[derive(Default)]
struct End {
    order: Vec<u32>,
    ready: Vec<u32>,
    overflow: VecDeque<u32>,
    cycle: u32,
    issued: u32,
    /// The longest path from this end to a node that it has taken.
    behind: u32,
    /// The longest path from such a node to the other end, less the cycles since.
    ahead: u32,
    cluster: Option<u32>,
    /// The best candidate, and whether it was chosen in a hurry.
    best: Option<(u32, bool)>,
}

struct List<'a> {
    nodes: &'a [Node],
    states: Vec<State>,
    ends: [End; 2],
    pressure: &'a mut Pressure,
    critical_path: u32,
    /// The cycles that issuing the whole region takes.
    issue: u32,
}

/// The longest paths from a node to `end` and to the other end.
fn paths(node: &Node, end: usize) -> (u32, u32) {
    if end == TOP { (node.depth, node.height) } else { (node.height, node.depth) }
}

impl List<'_> {
    fn release(&mut self, end: usize, node: u32) {
        let End { ready, overflow, .. } = &mut self.ends[end];
        if ready.len() < MAX_READY { ready.push(node) } else { overflow.push_back(node) }
    }

    fn pick(&mut self) -> (usize, u32) {
        for end in [BOTTOM, TOP] {
            if let [only] = self.ends[end].ready[..] {
                return (end, only);
            }
        }
        let [top, bottom] = [TOP, BOTTOM].map(|end| self.best(end));
        let merit = |end, node| (self.bias(end, node), self.continues_cluster(end, node));
        if merit(TOP, top) > merit(BOTTOM, bottom) { (TOP, top) } else { (BOTTOM, bottom) }
    }

    /// From 0 for a node that the end should put off to 2 for one that it should take at once.
    fn bias(&self, end: usize, node: u32) -> u64 {
        let state = &self.states[node as usize];
        match state.role {
            Role::Other => 1,
            Role::Constant => 2 * end as u64,
            Role::Copy(physical) if physical[end] || state.waiting[1 - end] > 0 => 2,
            Role::Copy(_) => 0,
        }
    }

    fn continues_cluster(&self, end: usize, node: u32) -> bool {
        self.ends[end].cluster.is_some() && self.nodes[node as usize].cluster == self.ends[end].cluster
    }

    /// Whether latency, and not the number of instructions, is making the region longer than it need be.
    fn is_in_a_hurry(&self, index: usize) -> bool {
        let end = &self.ends[index];
        let ahead = end.ready.iter().map(|&node| paths(&self.nodes[node as usize], index).1).fold(end.ahead, u32::max);
        let is_late = end.cycle > self.critical_path || end.cycle > 0 && end.cycle + ahead > self.critical_path;
        is_late && self.issue - end.issued <= ahead + 1
    }

    fn best(&mut self, index: usize) -> u32 {
        let (end, hurries) = (&self.ends[index], self.is_in_a_hurry(index));
        if let Some((node, hurried)) = end.best
            && hurried == hurries
            && !self.states[node as usize].is_taken
        {
            return node;
        }
        let demerit = |&node: &u32| {
            let (data, state) = (&self.nodes[node as usize], &self.states[node as usize]);
            let stall = if data.timing.issue == 0 { 0 } else { state.ready_at[index].saturating_sub(end.cycle) };
            let first = (2 - self.bias(index, node)) << 60
                | self.pressure.penalty(node, index) << 36
                | u64::from(stall) << 4
                | u64::from(!self.continues_cluster(index, node)) << 3
                | u64::from(state.partners[index].min(7));
            let (behind, ahead) = if hurries { paths(data, index) } else { (0, 0) };
            let position = if index == TOP { node } else { !node & 0xffff };
            (
                first,
                u64::from(behind.max(end.behind).max(end.cycle)) << 40
                    | u64::from(!ahead & 0xff_ffff) << 16
                    | u64::from(position),
            )
        };
        let node =
            end.ready.iter().copied().min_by_key(demerit).expect("a graph without cycles has a node at each end");
        self.ends[index].best = Some((node, hurries));
        node
    }

    fn take(&mut self, index: usize, node: u32) {
        self.states[node as usize].is_taken = true;
        self.pressure.take(node, index);
        let waiting = self.states[node as usize].waiting;
        [TOP, BOTTOM].into_iter().filter(|&end| waiting[end] == 0).for_each(|end| self.withdraw(end, node));
        let (data, end) = (&self.nodes[node as usize], &mut self.ends[index]);
        let start = end.cycle.max(self.states[node as usize].ready_at[index]);
        let (issue, (behind, ahead)) = (u32::from(data.timing.issue), paths(data, index));
        end.ahead = end.ahead.max(ahead).saturating_sub(start + issue - end.cycle);
        (end.cycle, end.issued, end.behind, end.cluster) =
            (start + issue, end.issued + issue, end.behind.max(behind), data.cluster);
        if index == TOP {
            self.pull_setup(data);
        }
        self.ends[index].order.push(node);
        let (edges, partners) =
            if index == TOP { (&data.succs, &data.followers) } else { (&data.preds, &data.leaders) };
        partners.iter().for_each(|&partner| self.states[partner as usize].partners[index] -= 1);
        for edge in edges {
            let state = &mut self.states[edge.node as usize];
            state.ready_at[index] = state.ready_at[index].max(start + u32::from(edge.latency));
            state.waiting[index] -= 1;
            if state.waiting[index] == 0 && !state.is_taken {
                self.release(index, edge.node);
            }
        }
    }

    fn withdraw(&mut self, index: usize, node: u32) {
        let End { ready, overflow, .. } = &mut self.ends[index];
        if let Some(position) = ready.iter().position(|&other| other == node) {
            ready.swap_remove(position);
            ready
                .extend(std::iter::from_fn(|| overflow.pop_front()).find(|&next| !self.states[next as usize].is_taken));
        }
    }

    /// Moves a write of a physical register that only `user` needs down to it.
    fn pull_setup(&mut self, user: &Node) {
        for edge in user.preds.iter().filter(|edge| edge.kind == Kind::Data) {
            let is_setup = matches!(self.states[edge.node as usize].role, Role::Constant | Role::Copy([_, true]));
            let setup = &self.nodes[edge.node as usize];
            let order = &mut self.ends[TOP].order;
            if is_setup && setup.succs.len() == 1 && setup.exit_latency.is_none() {
                let position = order.iter().rposition(|&node| node == edge.node).unwrap_or(order.len() - 1);
                order[position..].rotate_left(1);
            }
        }
    }
}
