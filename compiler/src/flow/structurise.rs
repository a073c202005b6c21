//! Rebuilds the flow around divergent branches into nested `If`, `Else` and `Loop`, without duplicating code.
//!
//! All edges are taken off, and put back while walking the [`Nest`] from its leaves. A finished subtree is known by its
//! ways out, and keeps this promise: the wave takes exactly one of them, with all the lanes that entered.
//!
//! - A uniform branch has the ways out of both its arms, so flow that no divergence touches is put back as it was.
//! - A divergent branch runs its arms in turn and has one way out, on which lanes may be bound for different blocks.
//! - A block that such a way leads to is guarded by an `If` on where each lane is bound.
//! - A loop in which such a way leads to the header gets one latch, a `Loop`, through which all its lanes leave.
//!
//! This follows the branch restructuring of Bahmann et al., "Perfect Reconstructability of Control Flow from Demand
//! Dependence Graphs", but works bottom-up, so that a chain of early exits is not walked once for each.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;

use super::nest::Nest;
use super::routes::{Edge, Router};
use super::{Loops, Uniformity, irreducible, repair};
use crate::ir::{Block, Function, Inst, Op, Type, Value, reverse_postorder};
use crate::{Diagnostic, Result};

/// Several passes take time in proportion to the depth for each block.
const MAX_LOOP_DEPTH: u32 = 1000;

/// Structurises a legal function. Afterwards it is reducible, a `CondBr` never parts the lanes, and each value that
/// leaves a `Loop` passes through a phi at its exit. Gives the uniformity of the result.
pub fn structurise(function: &mut Function) -> Result<Uniformity> {
    if function.layout.len() == 1 {
        return Ok(Uniformity::new(function));
    }
    let mut loops = Loops::of_ir(function);
    if let Some(&block) = loops.order().iter().find(|&&block| loops.depth(block) > MAX_LOOP_DEPTH) {
        let line = function[function.terminator(block)].line;
        return Err(Diagnostic::new(line, format!("loops are nested more than {MAX_LOOP_DEPTH} deep")));
    }
    loops = irreducible::run(function, loops);
    let uniformity = Uniformity::with_loops(function, &loops);
    if !uniformity.has_divergent_branch(function) {
        return Ok(uniformity);
    }
    if unify_exits(function) {
        loops = Loops::of_ir(function);
    }
    let nest = Nest::new(function, &loops);
    Builder::new(function, &nest, &uniformity).run();
    function.layout = reverse_postorder(function);
    repair::run(function);
    Ok(Uniformity::new(function))
}

/// Leads every way out of the function to one block, where the lanes can wait for each other. Tells whether there
/// were several.
fn unify_exits(function: &mut Function) -> bool {
    let exits: Vec<Block> = function.layout.iter().copied().filter(|&block| function[block].succs.is_empty()).collect();
    if exits.len() < 2 {
        return false;
    }
    let terminators: Vec<Value> = exits.iter().map(|&block| function.terminator(block)).collect();
    let model = terminators.iter().copied().find(|&value| function[value].op == Op::Ret).unwrap_or(terminators[0]);
    let mut last = function[model].clone();
    let unified = function.make_block(Some("UnifiedReturnBlock"));
    for (position, result) in last.args.iter_mut().enumerate() {
        let ty = function.ty(*result);
        let undef = function.make_undef(ty);
        let inputs: Vec<Value> =
            terminators.iter().map(|&end| function[end].args.get(position).copied().unwrap_or(undef)).collect();
        *result = function.append(unified, Inst::new(Op::Phi, ty, &inputs, last.line));
    }
    function.append(unified, last);
    for (block, terminator) in exits.into_iter().zip(terminators) {
        function[terminator] = Inst::new(Op::Br, Type::VOID, &[], function[terminator].line);
        function.add_edge(block, unified);
    }
    function.layout.push(unified);
    true
}

/// Edges that must all go to one block.
struct Way {
    edges: Vec<Edge>,
    /// The lanes that the block must turn on again.
    mask: Option<Value>,
}

impl Way {
    fn of(edge: Edge) -> Way {
        Way { edges: vec![edge], mask: None }
    }

    fn leads_to(&self, block: Block) -> bool {
        self.edges.iter().any(|edge| edge.leads_to(block))
    }

    fn leads_past(&self, block: Block) -> bool {
        self.edges.iter().flat_map(|edge| &edge.goals).any(|goal| goal.block != block)
    }
}

struct Builder<'a> {
    router: Router<'a>,
    nest: &'a Nest<'a>,
    uniformity: &'a Uniformity,
    /// The edges of each block's own terminator, by rank.
    detached: Vec<[Option<Edge>; 2]>,
    /// The children that are not arms, in reverse postorder.
    followers: SecondaryMap<Block, Vec<Block>>,
    /// The ways out of each finished subtree, by rank.
    ways: Vec<Vec<Way>>,
    current: Block,
}

impl<'a> Builder<'a> {
    fn new(function: &'a mut Function, nest: &'a Nest<'a>, uniformity: &'a Uniformity) -> Self {
        let order = nest.loops.order();
        let mut builder = Builder {
            current: function.entry(),
            router: Router::new(function),
            nest,
            uniformity,
            detached: order.iter().map(|_| [None, None]).collect(),
            followers: SecondaryMap::new(),
            ways: order.iter().map(|_| Vec::new()).collect(),
        };
        for &block in order {
            for edge in builder.router.detach(block) {
                if let Some(edges) = builder.detached.get_mut(nest.loops.rank(edge.from) as usize) {
                    let index = edge.index;
                    edges[index] = Some(edge);
                }
            }
            if let Some(parent) = nest.parent(block).filter(|&parent| !builder.is_arm(parent, block)) {
                builder.followers[parent].push(block);
            }
        }
        builder
    }

    /// Whether `block` is entered only from `parent`, and in the same iteration.
    fn is_arm(&self, parent: Block, block: Block) -> bool {
        let loops = self.nest.loops;
        let mut entries = loops.preds(block).iter().filter(|&&pred| loops.rank(pred) < loops.rank(block));
        entries.next() == Some(&parent) && entries.next().is_none() && loops.left(parent, block).next().is_none()
    }

    fn run(mut self) {
        let loops = self.nest.loops;
        for &block in loops.order().iter().rev() {
            self.current = block;
            let mut ways = self.branch(block);
            let mut followers = std::mem::take(&mut self.followers[block]);
            if loops.is_header(block) {
                followers
                    .extract_if(.., |next| loops.contains(block, *next))
                    .for_each(|next| self.follow(&mut ways, next));
                self.close_loop(&mut ways, block);
            }
            followers.into_iter().for_each(|next| self.follow(&mut ways, next));
            self.ways[loops.rank(block) as usize] = ways;
        }
        // What is left skips loops that never end.
        for way in std::mem::take(&mut self.ways[0]) {
            let end = self.merge(way.edges).from;
            let function = &mut *self.router.function;
            let terminator = function.terminator(end);
            function[terminator].op = Op::Unreachable;
            function[end].succs.clear();
        }
    }

    fn take_ways(&mut self, block: Block) -> Vec<Way> {
        std::mem::take(&mut self.ways[self.nest.loops.rank(block) as usize])
    }

    /// The ways out of a block and its arms.
    fn branch(&mut self, block: Block) -> Vec<Way> {
        let edges = std::mem::take(&mut self.detached[self.nest.loops.rank(block) as usize]);
        let terminator = self.router.function.terminator(block);
        match edges {
            [Some(if_true), Some(if_false)] if self.uniformity.is_divergent(terminator) => {
                vec![self.divergent_branch(block, if_true, if_false)]
            }
            edges => edges.into_iter().flatten().fold(Vec::new(), |ways, edge| {
                let target = edge.goals[0].block;
                if !self.is_arm(block, target) {
                    return joined(ways, vec![Way::of(edge)]);
                }
                self.router.connect(edge, target);
                joined(ways, self.take_ways(target))
            }),
        }
    }

    fn divergent_branch(&mut self, block: Block, if_true: Edge, if_false: Edge) -> Way {
        let condition = self.router.function[self.router.function.terminator(block)].args[0];
        let (then, otherwise) = (if_true.goals[0].block, if_false.goals[0].block);
        match (self.is_arm(block, then), self.is_arm(block, otherwise)) {
            (false, false) => Way { edges: self.router.fuse(vec![if_true, if_false]), mask: None },
            (true, false) => self.guard(Op::If, condition, if_true, then, if_false),
            (false, true) => {
                let condition = self.router.negate(block, condition);
                self.guard(Op::If, condition, if_false, otherwise, if_true)
            }
            (true, true) => {
                let condition = self.router.negate(block, condition);
                let first = self.guard(Op::If, condition, if_false, otherwise, Edge::idle(block, 1));
                let between = self.merge(first.edges);
                let entry = Edge { from: between.from, ..if_true };
                self.guard(Op::Else, first.mask.expect("a guard has a mask"), entry, then, between)
            }
        }
    }

    /// Ends the block of `entry` with `op`, which runs the subtree of `arm` for some lanes while the rest take `skip`.
    fn guard(&mut self, op: Op, operand: Value, mut entry: Edge, arm: Block, skip: Edge) -> Way {
        let mask = self.router.branch(entry.from, op, operand);
        self.router.deliver(&mut entry, 0, arm);
        let mut edges = vec![Edge { index: 1, ..skip }];
        let ways = self.take_ways(arm);
        edges.extend(self.settle_each(ways));
        Way { edges, mask: Some(mask) }
    }

    /// Puts the subtree of `block` after the ways that lead to it.
    fn follow(&mut self, ways: &mut Vec<Way>, block: Block) {
        let mut arriving: Vec<Way> = ways.extract_if(.., |way| way.leads_to(block)).collect();
        if arriving.iter().any(|way| way.leads_past(block)) {
            let mut rest = self.settle_all(arriving);
            let condition = self.router.test(&rest, block, true);
            let entry = rest.split_off(block);
            return ways.push(self.guard(Op::If, condition, entry, block, rest));
        }
        let edges = match arriving.pop() {
            Some(only) if arriving.is_empty() && !self.nest.loops.is_header(block) => {
                self.rejoin(block, only.mask);
                only.edges
            }
            last => self.settle_each(arriving.into_iter().chain(last).collect()),
        };
        edges.into_iter().for_each(|edge| self.router.connect(edge, block));
        *ways = joined(std::mem::take(ways), self.take_ways(block));
    }

    /// Connects the back edges of a loop.
    fn close_loop(&mut self, ways: &mut Vec<Way>, header: Block) {
        if !ways.iter().any(|way| way.leads_to(header) && way.leads_past(header)) {
            let back = ways.extract_if(.., |way| way.leads_to(header)).collect();
            return self.settle_each(back).into_iter().for_each(|edge| self.router.connect(edge, header));
        }
        let mut latch = self.settle_all(std::mem::take(ways));
        let leaves = self.router.test(&latch, header, false);
        let mask = self.router.branch(latch.from, Op::Loop, leaves);
        self.router.deliver(&mut latch, 1, header);
        ways.push(Way { edges: vec![latch], mask: Some(mask) });
    }

    /// Edges that may go anywhere, as no lanes are waiting on them.
    fn settle_each(&mut self, ways: Vec<Way>) -> Vec<Edge> {
        let mut edges = Vec::with_capacity(ways.len());
        for way in ways {
            if way.mask.is_none() {
                edges.extend(way.edges);
            } else {
                let edge = self.merge(way.edges);
                self.rejoin(edge.from, way.mask);
                edges.push(edge);
            }
        }
        edges
    }

    /// One edge, the only one of its block, for ways that have several goals between them.
    fn settle_all(&mut self, ways: Vec<Way>) -> Edge {
        let edges = self.settle_each(ways);
        match <[Edge; 1]>::try_from(edges) {
            Ok([only]) => only,
            Err(edges) => self.merge(edges),
        }
    }

    /// The flag of two goals is true for the one that will be asked for: the next in this loop, or else the exit.
    fn merge(&mut self, edges: Vec<Edge>) -> Edge {
        let (loops, current) = (self.nest.loops, self.current);
        let is_behind = |block| loops.rank(block) <= loops.rank(current);
        self.router.merge(edges, |block| (is_behind(block), Reverse(loops.depth(block)), loops.rank(block)))
    }

    fn rejoin(&mut self, block: Block, mask: Option<Value>) {
        let function = &mut *self.router.function;
        if let Some(mask) = mask {
            let join = Inst::new(Op::Join, Type::VOID, &[mask], function[mask].line);
            function.insert(block, function.phis(block).len(), join);
        }
    }
}

/// Both lists, moving the shorter.
fn joined(a: Vec<Way>, b: Vec<Way>) -> Vec<Way> {
    let (mut long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    long.extend(short);
    long
}
