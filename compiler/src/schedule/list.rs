//! A list scheduler that fills a region from both ends.
//!
//! Each end has a clock and a list of the nodes that it could take. Among those it prefers, in this order: copies that
//! shorten the life of a physical register, staying within the register budget, not stalling, finishing a cluster,
//! the critical path if that is running late, and the original order. The bottom end has the say unless the top has
//! only one choice or a better reason, so values are computed shortly before they are used. Only the latency of memory
//! is worth many more registers than the original order needs.

use std::collections::VecDeque;

use super::graph::{PREDS, SUCCS};
use super::pressure::Pressure;
use super::{Graph, Kind, Node};
use crate::mir::{Inst, Pseudo};

/// An end has the number of the side of a node that faces it.
const TOP: usize = PREDS;
const BOTTOM: usize = SUCCS;

/// The most candidates that an end compares. More wait their turn.
const MAX_READY: usize = 32;

/// A stall of up to this many cycles is one between arithmetic instructions.
const SHORT_STALL: u32 = 10;

/// Where each reason lies in a candidate's demerit. Its place in the original order has the lowest bits.
const BIAS: u32 = 62;
const PENALTY: u32 = 38;
const STALL: u32 = 20;
const STRANGER: u32 = 19;
const PARTNERS: u32 = 16;

/// The new order of the nodes.
pub fn order(graph: &Graph, insts: &[Inst], pressure: &mut Pressure) -> Vec<u32> {
    let (states, ends) = (Vec::with_capacity(graph.nodes.len()), Default::default());
    let mut list = List { graph, states, ends, pressure, critical_path: 0, issue: 0 };
    for node in &graph.nodes {
        let exit_latency = node.exit_latency.map_or(0, u32::from);
        list.critical_path = list.critical_path.max(node.depth + exit_latency);
        list.issue += u32::from(node.timing.issue);
        list.states.push(State {
            waiting: node.degree,
            partners: node.partners,
            ready_at: [0, exit_latency],
            is_taken: false,
            role: Role::of(&insts[node.insts().start]),
        });
    }
    let count = graph.nodes.len() as u32;
    let is_first = |node: u32, end: usize| graph.nodes[node as usize].degree[end] == 0;
    (0..count).filter(|&node| is_first(node, TOP)).for_each(|node| list.release(TOP, node));
    (0..count).rev().filter(|&node| is_first(node, BOTTOM)).for_each(|node| list.release(BOTTOM, node));
    list.ends.iter_mut().for_each(|end| end.order.reserve(count as usize));
    for _ in 0..count {
        match list.pick() {
            (TOP, node) => list.take::<TOP>(node),
            (_, node) => list.take::<BOTTOM>(node),
        }
    }
    let [mut top, bottom] = list.ends.map(|end| end.order);
    top.extend(bottom.into_iter().rev());
    top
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
    #[inline]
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

impl State {
    /// From 0 for a node that the end should put off to 2 for one that it should take at once.
    #[inline]
    fn bias(&self, end: usize) -> u64 {
        match self.role {
            Role::Other => 1,
            Role::Constant => 2 * end as u64,
            Role::Copy(physical) if physical[end] || self.waiting[1 - end] > 0 => 2,
            Role::Copy(_) => 0,
        }
    }
}

/// A node that an end could take, with what is needed to compare it.
#[derive(Clone, Copy)]
struct Candidate {
    /// The reasons that seldom change.
    demerit: u64,
    node: u32,
    ready_at: u32,
    /// The longest path from it to the other end.
    ahead: u32,
}

#[derive(Default)]
struct End {
    order: Vec<u32>,
    ready: Vec<Candidate>,
    overflow: VecDeque<u32>,
    cycle: u32,
    issued: u32,
    /// The longest path from this end to a node that it has taken.
    behind: u32,
    /// The longest path from such a node to the other end, less the cycles since.
    ahead: u32,
    cluster: Option<u32>,
    /// How many of the candidates have a [`Role`].
    special: u32,
    /// The best candidate, and whether it was chosen in a hurry.
    best: Option<(u32, bool)>,
}

struct List<'a> {
    graph: &'a Graph,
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
    #[inline]
    fn candidate(&self, end: usize, node: u32) -> Candidate {
        let (data, state) = (&self.graph.nodes[node as usize], &self.states[node as usize]);
        let is_stranger = data.cluster.is_none() || data.cluster != self.ends[end].cluster;
        let demerit = (2 - state.bias(end)) << BIAS
            | u64::from(is_stranger) << STRANGER
            | u64::from(state.partners[end].min(7)) << PARTNERS
            | u64::from(if end == TOP { node as u16 } else { !node as u16 });
        let ready_at = if data.timing.issue == 0 { 0 } else { state.ready_at[end] };
        Candidate { demerit, node, ready_at, ahead: paths(data, end).1 }
    }

    #[inline]
    fn release(&mut self, end: usize, node: u32) {
        let candidate = self.candidate(end, node);
        let End { ready, overflow, special, .. } = &mut self.ends[end];
        if ready.len() == MAX_READY {
            return overflow.push_back(node);
        }
        ready.push(candidate);
        *special += u32::from(self.states[node as usize].role != Role::Other);
    }

    /// Brings up to date what an end knows of its candidates.
    fn refresh(&mut self, end: usize) {
        for at in 0..self.ends[end].ready.len() {
            self.ends[end].ready[at] = self.candidate(end, self.ends[end].ready[at].node);
        }
    }

    #[inline]
    fn pick(&mut self) -> (usize, u32) {
        for end in [BOTTOM, TOP] {
            if let [only] = self.ends[end].ready[..] {
                return (end, only.node);
            }
        }
        let bottom = self.best::<BOTTOM>();
        let End { special, cluster, .. } = self.ends[TOP];
        if special == 0 && cluster.is_none() && self.states[bottom as usize].bias(BOTTOM) > 0 {
            return (BOTTOM, bottom);
        }
        let top = self.best::<TOP>();
        let merit = |end: usize, node: u32| {
            let cluster = self.ends[end].cluster;
            (
                self.states[node as usize].bias(end),
                cluster.is_some() && self.graph.nodes[node as usize].cluster == cluster,
            )
        };
        if merit(TOP, top) > merit(BOTTOM, bottom) { (TOP, top) } else { (BOTTOM, bottom) }
    }

    /// Whether latency, and not the number of instructions, is making the region longer than it need be.
    #[inline]
    fn is_in_a_hurry(&self, end: &End) -> bool {
        let left = self.issue - end.issued;
        if left > self.critical_path + 1 {
            return false;
        }
        let ahead = end.ready.iter().fold(end.ahead, |ahead, candidate| ahead.max(candidate.ahead));
        let is_late = end.cycle > self.critical_path || end.cycle > 0 && end.cycle + ahead > self.critical_path;
        is_late && left <= ahead + 1
    }

    fn best<const END: usize>(&mut self) -> u32 {
        let is_ample = self.pressure.is_ample(END);
        let hurries = !is_ample && self.is_in_a_hurry(&self.ends[END]);
        if let Some((node, hurried)) = self.ends[END].best
            && hurried == hurries
            && !self.states[node as usize].is_taken
        {
            return node;
        }
        if self.ends[END].special > 0 {
            self.refresh(END);
        }
        let (end, penalty) = (&self.ends[END], self.pressure.penalties(END));
        let horizon = end.cycle + if is_ample { SHORT_STALL } else { 0 };
        let demerit = move |candidate: &Candidate| {
            let stall = candidate.ready_at.saturating_sub(horizon);
            candidate.demerit | u64::from(penalty(candidate.node)) << PENALTY | u64::from(stall) << STALL
        };
        let node = if hurries {
            let (mut best, mut least, mut length) = (0, u64::MAX, 0);
            for candidate in &end.ready {
                let demerit = demerit(candidate);
                if demerit >> PARTNERS <= least {
                    let behind =
                        paths(&self.graph.nodes[candidate.node as usize], END).0.max(end.behind).max(end.cycle);
                    let path =
                        u64::from(behind) << 40 | u64::from(!candidate.ahead & 0xff_ffff) << 16 | demerit & 0xffff;
                    if (demerit >> PARTNERS, path) < (least, length) {
                        (best, least, length) = (candidate.node, demerit >> PARTNERS, path);
                    }
                }
            }
            best
        } else {
            let place = end.ready.iter().fold(u64::MAX, |least, candidate| least.min(demerit(candidate))) as u16;
            u32::from(if END == TOP { place } else { !place })
        };
        self.ends[END].best = Some((node, hurries));
        node
    }

    fn take<const END: usize>(&mut self, node: u32) {
        let state = &mut self.states[node as usize];
        state.is_taken = true;
        let (is_ready_opposite, ready_at) = (state.waiting[1 - END] == 0, state.ready_at[END]);
        self.pressure.take(node, END);
        self.withdraw(END, node);
        if is_ready_opposite {
            self.withdraw(1 - END, node);
        }
        let (data, end) = (&self.graph.nodes[node as usize], &mut self.ends[END]);
        let start = end.cycle.max(ready_at);
        let (issue, (behind, ahead)) = (u32::from(data.timing.issue), paths(data, END));
        end.ahead = end.ahead.max(ahead).saturating_sub(start + issue - end.cycle);
        (end.cycle, end.issued, end.behind) = (start + issue, end.issued + issue, end.behind.max(behind));
        let left = std::mem::replace(&mut end.cluster, data.cluster);
        if END == TOP {
            self.pull_setup(node);
        }
        self.ends[END].order.push(node);
        if left.or(data.cluster).is_some() {
            self.change_cluster(END, node);
        }
        for edge in self.graph.edges(node, 1 - END).filter(|edge| edge.kind != Kind::Cluster) {
            let state = &mut self.states[edge.node as usize];
            state.ready_at[END] = state.ready_at[END].max(start + u32::from(edge.latency));
            state.waiting[END] -= 1;
            if state.waiting[END] == 0 && !state.is_taken {
                self.release(END, edge.node);
            }
        }
    }

    /// Tells the candidates that belong to clusters that the end has taken `node`.
    fn change_cluster(&mut self, end: usize, node: u32) {
        for edge in self.graph.edges(node, 1 - end).filter(|edge| edge.kind == Kind::Cluster) {
            self.states[edge.node as usize].partners[end] -= 1;
        }
        let cluster = self.ends[end].cluster;
        for at in 0..self.ends[end].ready.len() {
            let Candidate { demerit, node, .. } = self.ends[end].ready[at];
            let own = self.graph.nodes[node as usize].cluster;
            if own.is_some() && (own == cluster || demerit >> STRANGER & 1 == 0 || demerit >> PARTNERS & 7 != 0) {
                self.ends[end].ready[at] = self.candidate(end, node);
            }
        }
    }

    #[inline]
    fn withdraw(&mut self, end: usize, node: u32) {
        let End { ready, overflow, special, .. } = &mut self.ends[end];
        let Some(position) = ready.iter().rposition(|other| other.node == node) else { return };
        ready.swap_remove(position);
        *special -= u32::from(self.states[node as usize].role != Role::Other);
        if let Some(next) =
            std::iter::from_fn(|| overflow.pop_front()).find(|&next| !self.states[next as usize].is_taken)
        {
            self.release(end, next);
        }
    }

    /// Moves a write of a physical register that only `user` needs down to it.
    fn pull_setup(&mut self, user: u32) {
        let is_setup = |node: u32| {
            let data = &self.graph.nodes[node as usize];
            matches!(self.states[node as usize].role, Role::Constant | Role::Copy([_, true]))
                && data.degree[SUCCS] == 1
                && data.exit_latency.is_none()
        };
        let (order, mut moved) = (&mut self.ends[TOP].order, 0);
        for edge in self.graph.preds(user).filter(|edge| edge.kind == Kind::Data && is_setup(edge.node)) {
            let end = order.len() - moved;
            if let Some(position) = order[..end].iter().rposition(|&node| node == edge.node) {
                order[position..end].rotate_left(1);
                moved += 1;
            }
        }
    }
}
