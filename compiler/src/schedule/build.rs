//! Finds the dependences among a run of instructions.
//!
//! The run is walked backwards, keeping for each dword its later readers and writers, and the later memory accesses.
//! `exec` is left out, since whatever changes it ends the run.

use isa::{Target, Traits};

use super::memory::{Effect, Touch};
use super::{Graph, Kind, Node, Timing};
use crate::mir::{Function, Inst, Operand, Reg, RegFlags, UNNAMED_READS, UNNAMED_WRITES};
use crate::regalloc::Units;

/// Stands for the instruction that ends the run.
const EXIT: u32 = u32::MAX;

/// Beyond this many, the later accesses are all ordered after the current one, to keep the graph's size linear.
const MAX_PENDING_ACCESSES: usize = 96;

const SCC: Reg = Reg::Physical(isa::Reg::SCC);

/// A later reader of a dword, in a linked list.
#[derive(Clone, Copy)]
struct Link {
    node: u32,
    /// Its position within the node.
    position: u16,
    next: u32,
}

/// What later instructions do with a dword, as indices into the links. Those of earlier runs are below the run's
/// first, so the table is never cleared.
#[derive(Clone, Copy, Default)]
struct Later {
    readers: u32,
    writer: u32,
}

/// Builds graphs, reusing its tables.
pub struct GraphBuilder<'a> {
    units: &'a Units,
    later: Vec<Later>,
    links: Vec<Link>,
    /// The number of the first of `links`.
    base: u32,
    /// The writes of `scc` that are never read, up to the next that is. They may pass each other.
    lost: Vec<u32>,
}

impl<'a> GraphBuilder<'a> {
    /// A builder for the runs of one function.
    pub fn new(units: &'a Units) -> Self {
        GraphBuilder {
            units,
            later: vec![Later::default(); units.count()],
            links: Vec::new(),
            base: 1,
            lost: Vec::new(),
        }
    }

    /// The graph of `insts`, which `rest` follows in their block. An instruction for whose position `joins` holds
    /// shares the node of the one before.
    pub fn build(
        &mut self,
        function: &Function,
        target: &Target,
        insts: &[Inst],
        rest: &[Inst],
        joins: impl Fn(usize) -> bool,
    ) -> Graph {
        let mut nodes: Vec<Node> = Vec::with_capacity(insts.len());
        for index in 0..insts.len() {
            match nodes.last_mut().filter(|_| joins(index)) {
                Some(node) => node.count += 1,
                None => nodes.push(Node::new(index)),
            }
        }
        self.connect(Graph::new(nodes), function, target, insts, rest)
    }

    fn connect(
        &mut self,
        mut graph: Graph,
        function: &Function,
        target: &Target,
        insts: &[Inst],
        rest: &[Inst],
    ) -> Graph {
        self.base += self.links.len() as u32;
        self.links.clear();
        self.links.reserve(5 * insts.len());
        self.lost.clear();
        rest.iter().take(1).flat_map(Inst::reads).for_each(|reg| self.read(&mut graph, EXIT, 0, reg));
        if may_read_scc(rest) {
            self.read(&mut graph, EXIT, 0, SCC);
        }
        let mut memory = Memory { barrier: None, pending: Vec::new(), has_stores: false };
        for node in (0..graph.nodes.len() as u32).rev() {
            for (position, inst) in insts[graph.nodes[node as usize].insts()].iter().enumerate().rev() {
                let traits = inst.traits();
                graph.nodes[node as usize].timing = Timing::of(function, target, inst);
                self.add(&mut graph, node, position as u16, inst, traits);
                if !Effect::is_none(inst, traits) {
                    memory.add(&mut graph, node, Effect::of(function, inst));
                }
            }
        }
        graph
    }

    #[inline]
    fn add(&mut self, graph: &mut Graph, node: u32, position: u16, inst: &Inst, traits: Traits) {
        let Node { timing, count, .. } = graph.nodes[node as usize];
        let after = count as u16 - 1 - position;
        let (mut latency, mut is_read, mut is_awaited) = (timing.latency, false, traits.intersects(Traits::LOAD));
        let operands = &inst.operands[..];
        for operand in operands {
            if let Operand::Reg(reg, flags) = *operand
                && flags.contains(RegFlags::DEF)
            {
                is_read |= self.write(graph, node, latency.saturating_sub(after), reg);
                (latency, is_awaited) = (timing.side_latency, is_awaited || reg.vreg().is_some());
            }
        }
        if traits.intersects(UNNAMED_WRITES) {
            for reg in Inst::unnamed_writes(traits) {
                is_read |= self.write(graph, node, latency.saturating_sub(after), reg);
                latency = timing.side_latency;
            }
        }
        for operand in operands {
            if let Operand::Reg(reg, flags) = *operand
                && !flags.intersects(RegFlags::DEF | RegFlags::UNDEF)
            {
                self.read(graph, node, position, reg);
            }
        }
        if traits.intersects(UNNAMED_READS) {
            Inst::unnamed_reads(traits).for_each(|reg| self.read(graph, node, position, reg));
        }
        if !is_read && is_awaited && timing.latency > 1 {
            let exit = &mut graph.nodes[node as usize].exit_latency;
            *exit = (*exit).max(Some(timing.latency - 1));
        }
    }

    #[inline]
    fn link(&self, number: u32) -> Option<Link> {
        self.links.get(number.wrapping_sub(self.base) as usize).copied()
    }

    #[inline]
    fn push(&mut self, link: Link) -> u32 {
        self.links.push(link);
        self.base + self.links.len() as u32 - 1
    }

    #[inline(always)]
    fn read(&mut self, graph: &mut Graph, node: u32, position: u16, reg: Reg) {
        if reg == SCC {
            self.lost.iter().for_each(|&writer| graph.depend(node, writer, 0, Kind::Order));
        }
        for unit in self.units.of(reg) {
            let Later { readers, writer } = self.later[unit];
            if let Some(writer) = self.link(writer) {
                graph.depend(node, writer.node, 0, Kind::Order);
            }
            self.later[unit].readers = self.push(Link { node, position, next: readers });
        }
    }

    /// Tells whether the run or its exit reads the result.
    #[inline(always)]
    fn write(&mut self, graph: &mut Graph, node: u32, latency: u16, reg: Reg) -> bool {
        if reg == isa::Reg::NULL.into() {
            return false;
        }
        let (mut is_read, is_alone) = (false, graph.nodes[node as usize].count == 1);
        for unit in self.units.of(reg) {
            let Later { readers: mut next, writer } = self.later[unit];
            while let Some(reader) = self.link(next) {
                if reader.node == EXIT {
                    let exit = &mut graph.nodes[node as usize].exit_latency;
                    *exit = (*exit).max(Some(latency));
                } else {
                    let late = if is_alone { reader.position } else { 0 };
                    graph.depend(node, reader.node, latency.saturating_sub(late), Kind::Data);
                }
                (next, is_read) = (reader.next, true);
            }
            if let Some(writer) = self.link(writer) {
                graph.depend(node, writer.node, 1, Kind::Order);
            }
            if reg == SCC {
                if !is_read {
                    self.lost.push(node);
                    break;
                }
                self.lost.drain(..).for_each(|writer| graph.depend(node, writer, 1, Kind::Order));
            }
            self.later[unit] = Later { readers: 0, writer: self.push(Link { node, position: 0, next: 0 }) };
        }
        is_read
    }
}

/// Whether the `scc` that a run leaves may be read by the `rest` of its block. It never lives into another block.
fn may_read_scc(rest: &[Inst]) -> bool {
    // Looking further would be quadratic in a block that changes `exec` often.
    const NEAR: usize = 8;
    let reads = |inst: &Inst| inst.reads().any(|reg| reg == SCC);
    let first = rest.iter().take(NEAR).find(|inst| reads(inst) || inst.writes().any(|reg| reg == SCC));
    first.map_or(rest.len() > NEAR, reads)
}

/// The later accesses to memory.
struct Memory<'a> {
    barrier: Option<u32>,
    /// Those before the barrier. If an address register changes between two, its dependences keep them in order.
    pending: Vec<(u32, Touch<'a>)>,
    has_stores: bool,
}

impl<'a> Memory<'a> {
    fn add(&mut self, graph: &mut Graph, node: u32, effect: Effect<'a>) {
        let (stores, touch) = match effect {
            Effect::None => return,
            Effect::Barrier(stores) => (stores, None),
            Effect::Access(touch) => (touch.stores, (self.pending.len() < MAX_PENDING_ACCESSES).then_some(touch)),
        };
        self.barrier.into_iter().for_each(|barrier| graph.depend(node, barrier, stores.into(), Kind::Order));
        let Some(touch) = touch else {
            self.pending.drain(..).for_each(|(later, _)| graph.depend(node, later, stores.into(), Kind::Order));
            (self.barrier, self.has_stores) = (Some(node), false);
            return;
        };
        self.has_stores |= stores;
        if self.has_stores {
            for (later, other) in self.pending.iter().filter(|(_, other)| touch.conflicts_with(other)) {
                graph.depend(node, *later, (stores && !other.stores).into(), Kind::Order);
            }
        }
        self.pending.push((node, touch));
    }
}

#[cfg(test)]
mod tests {
    use isa::Opcode as O;

    use super::*;
    use crate::ir::CallingConv;

    /// Whether an operation that overwrites `scc` must stay before a later comparison.
    fn stays_before_comparison(rest: &[Inst]) -> bool {
        let (function, target) = (Function::new("f", 1, CallingConv::Kernel), Target::new("gfx1200", "").unwrap());
        let (m0, one) = (Operand::def(isa::Reg::M0), Operand::Imm(1));
        let insts = [Inst::new(O::S_XOR_B32, &[m0, one, one]), Inst::new(O::S_CMP_LT_U32, &[one, one])];
        GraphBuilder::new(&Units::new(&function)).build(&function, &target, &insts, rest, |_| false).reaches(0, 1)
    }

    #[test]
    fn a_comparison_lasts_across_moves_to_exec() {
        let (exec, one) = (Operand::def(isa::Reg::EXEC), Operand::Imm(1));
        for count in [0, 1, 100] {
            let mut rest = vec![Inst::new(O::S_MOV_B64, &[exec, one]); count];
            rest.push(Inst::new(O::S_CSELECT_B64, &[exec, one, one]));
            assert!(stays_before_comparison(&rest), "{count} moves");
        }
        assert!(!stays_before_comparison(&[Inst::new(O::S_OR_B64, &[exec, one, one])]));
    }
}
