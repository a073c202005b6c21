//! Marks the instructions that should stay next to each other.

use isa::{Generation, Opcode as O, Target};
use smallvec::SmallVec;

use super::{Address, Graph, Kind};
use crate::mir::{Function, Inst, Op, Operand, Reg};

/// The most dwords that one cluster of accesses moves.
const MAX_DWORDS: u32 = 8;

/// How many neighbours by address are tried as an access's partner.
const REACH: usize = 8;

struct Candidate {
    node: u32,
    address: Address,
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
        for (node, data) in (0..).zip(&graph.nodes).filter(|(_, data)| data.insts().len() == 1) {
            let inst = &insts[data.insts().start];
            let access = function.access(inst).filter(|access| if loads { access.loads } else { access.stores });
            if let Some((access, address)) = access.and_then(|access| Some((access, Address::of(function, inst)?))) {
                candidates.push(Candidate { node, address, object: access.base, chain: None });
            }
        }
        candidates.sort_by_cached_key(|candidate| {
            let bases: SmallVec<[_; 3]> = candidate.address.bases.iter().map(|&base| rank(base)).collect();
            (bases, candidate.address.offset)
        });
        (0..candidates.len()).for_each(|index| extend(graph, &mut candidates[index..], loads));
    }
}

fn rank(base: Operand) -> (u8, i64) {
    match base {
        Operand::Reg(Reg::Virtual { vreg, offset, .. }, _) => (1, i64::from(vreg.as_u32()) << 8 | i64::from(offset)),
        Operand::Reg(Reg::Physical(reg), _) => (0, reg.unit.into()),
        _ => (2, base.imm().unwrap_or(0)),
    }
}

/// Chains the first candidate to the next that is independent of it, if they belong together.
fn extend(graph: &mut Graph, candidates: &mut [Candidate], loads: bool) {
    let Some((a, rest)) = candidates.split_first_mut() else { return };
    let (length, bytes) = a.chain.unwrap_or((1, a.address.bytes));
    let is_related = |b: &&mut Candidate| {
        a.address.bases.first() == b.address.bases.first() || a.object.is_some() && a.object == b.object
    };
    let mut others = rest.iter_mut().filter(|b| b.chain.is_none()).take(REACH).take_while(is_related);
    let Some(b) = others.find(|b| !graph.reaches(a.node, b.node) && !graph.reaches(b.node, a.node)) else { return };
    let (length, bytes) = (length + 1, bytes + b.address.bytes);
    let (first, second) = (a.node.min(b.node), a.node.max(b.node));
    if (bytes / length).div_ceil(4) * length > MAX_DWORDS {
        return;
    }
    b.chain = Some((length, bytes));
    graph.chain(first, second);
    // Nothing that needs the first load, and nothing that the second store needs, may come between the two.
    if loads {
        graph.nodes[first as usize]
            .succs
            .clone()
            .iter()
            .for_each(|edge| graph.link(second, edge.node, 0, Kind::Artificial));
    } else {
        graph.nodes[second as usize]
            .preds
            .clone()
            .iter()
            .for_each(|edge| graph.link(edge.node, first, 0, Kind::Artificial));
    }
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
        if let Some(first) =
            node.preds.iter().filter(|edge| edge.kind == Kind::Data).map(|edge| edge.node).find(writes_mask)
        {
            graph.fuse(first, second);
        }
    }
}

impl Graph {
    /// Asks for `second` directly after `first`, which it does not reach, and moves what it can out from between them.
    pub fn fuse(&mut self, first: u32, second: u32) {
        self.chain(first, second);
        self.set(first, second, 0, Kind::Data);
        let is_strong = |edge: &&super::Edge| edge.kind != Kind::Order;
        for edge in self.nodes[first as usize].succs.clone().iter().filter(is_strong).filter(|edge| edge.node != second)
        {
            self.try_link(second, edge.node);
        }
        for edge in self.nodes[second as usize].preds.clone().iter().filter(is_strong).filter(|edge| edge.node != first)
        {
            self.try_link(edge.node, first);
        }
    }
}
