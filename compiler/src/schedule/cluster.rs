//! Marks the instructions that should stay next to each other.

use isa::{Generation, Opcode as O, Target};
use smallvec::SmallVec;

use super::{Address, Edge, Graph, Kind};
use crate::mir::{Function, Inst, Op, Operand, Reg};

/// The most dwords that one cluster of accesses moves.
const MAX_DWORDS: u32 = 8;

/// How many neighbours by address are tried as an access's partner.
const REACH: usize = 8;

struct Candidate {
    node: u32,
    /// The [`rank`] of each part of its address but the constant.
    bases: [u64; 3],
    offset: i32,
    bytes: u32,
    /// The pointer that its address is derived from.
    object: Option<u32>,
    /// The length and bytes of the cluster that it ends so far.
    chain: Option<(u32, u32)>,
}

/// Chains loads that share a base, in order of address, so that they hit the same cache lines. From gfx11 on, where
/// they can form a clause, stores too.
pub fn memory(graph: &mut Graph, function: &Function, target: &Target, insts: &[Inst]) {
    for loads in [true, false].into_iter().filter(|&loads| loads || target.generation() >= Generation::Gfx11) {
        let mut candidates = Vec::new();
        for (node, data) in (0..).zip(&graph.nodes).filter(|(_, data)| data.count == 1) {
            let inst = &insts[data.first as usize];
            if let Some(access) =
                function.access(inst).filter(|access| if loads { access.loads } else { access.stores })
                && let Some(Address { bases, offset, bytes, .. }) = Address::of(function, inst)
            {
                let bases = std::array::from_fn(|at| bases.get(at).map_or(0, |&base| rank(base)));
                candidates.push(Candidate { node, bases, offset, bytes, object: access.base, chain: None });
            }
        }
        candidates.sort_unstable_by_key(|candidate| (candidate.bases, candidate.offset, candidate.node));
        (0..candidates.len()).for_each(|index| extend(graph, &mut candidates[index..], loads));
    }
}

/// A number above 0 that orders the parts of addresses: physical registers, virtual ones, then constants.
fn rank(base: Operand) -> u64 {
    match base {
        Operand::Reg(Reg::Physical(reg), _) => 1 + u64::from(reg.unit),
        Operand::Reg(Reg::Virtual { vreg, offset, .. }, _) => {
            1 << 48 | u64::from(vreg.as_u32()) << 8 | u64::from(offset)
        }
        _ => (2_u64 << 48).wrapping_add_signed(base.imm().unwrap_or(0)),
    }
}

/// Chains the first candidate to the next that is independent of it, if they belong together.
fn extend(graph: &mut Graph, candidates: &mut [Candidate], loads: bool) {
    let Some((a, rest)) = candidates.split_first_mut() else { return };
    let (length, bytes) = a.chain.unwrap_or((1, a.bytes));
    let is_related = |b: &&mut Candidate| a.bases[0] == b.bases[0] || a.object.is_some() && a.object == b.object;
    let mut others = rest.iter_mut().filter(|b| b.chain.is_none()).take(REACH).take_while(is_related);
    let Some(b) = others.find(|b| !graph.reaches(a.node, b.node) && !graph.reaches(b.node, a.node)) else { return };
    let (length, bytes) = (length + 1, bytes + b.bytes);
    let (first, second) = (a.node.min(b.node), a.node.max(b.node));
    if (bytes / length).div_ceil(4) * length > MAX_DWORDS {
        return;
    }
    b.chain = Some((length, bytes));
    graph.chain(first, second);
    // Nothing that needs the first load, and nothing that the second store needs, may come between the two.
    if loads {
        neighbours(graph.succs(first)).into_iter().for_each(|node| graph.link(second, node));
    } else {
        neighbours(graph.preds(second)).into_iter().for_each(|node| graph.link(node, first));
    }
}

/// The other ends of some edges, earliest edge first.
fn neighbours(edges: impl Iterator<Item = Edge>) -> SmallVec<u32, 16> {
    let mut nodes = SmallVec::new();
    edges.for_each(|edge| nodes.push(edge.node));
    nodes.reverse();
    nodes
}

/// Keeps the reader of a carry or condition directly after its writer, so that the mask can be `vcc`.
pub fn carries(graph: &mut Graph, insts: &[Inst]) {
    for second in 0..graph.nodes.len() as u32 {
        let node = &graph.nodes[second as usize];
        let inst = &insts[node.insts().start];
        let position = match inst.op {
            Op::Isa(O::V_CNDMASK_B32) => 3,
            Op::Isa(O::V_ADDC_CO_U32 | O::V_SUBB_CO_U32 | O::V_SUBBREV_CO_U32) => 4,
            _ => continue,
        };
        let writes_mask = |&first: &u32| {
            let node = &graph.nodes[first as usize];
            node.cluster.is_none()
                && insts[node.insts().start].defs().any(|reg| Some(reg) == inst.operands[position].reg())
        };
        let first = graph.preds(second).filter(|edge| edge.kind == Kind::Data).map(|edge| edge.node).find(writes_mask);
        if let Some(first) = first {
            graph.fuse(first, second);
        }
    }
}

impl Graph {
    /// Asks for `second` directly after `first`, which it does not reach, and moves what it can out from between them.
    pub fn fuse(&mut self, first: u32, second: u32) {
        self.chain(first, second);
        self.shorten(first, second);
        let is_strong = |edge: &Edge| edge.kind != Kind::Order && edge.node != first && edge.node != second;
        neighbours(self.succs(first).filter(is_strong)).into_iter().for_each(|node| self.try_link(second, node));
        neighbours(self.preds(second).filter(is_strong)).into_iter().for_each(|node| self.try_link(node, first));
    }
}
