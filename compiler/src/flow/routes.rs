//! Edges in transit: taken from their targets, merged through new blocks, and split up again.
//!
//! An [`Edge`] remembers where its lanes are bound and what they bring for the phis there. Where edges with different
//! destinations merge, a phi records each lane's: a flag if there are two, and the number of the block otherwise.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Args, Block, Function, Inst, IntPredicate, Op, Type, Value};

/// A successor of a block that is not yet connected.
pub struct Edge {
    pub from: Block,
    /// The position among the successors of `from`.
    pub index: usize,
    /// Empty if no lane needs to arrive anywhere.
    pub goals: SmallVec<Goal, 1>,
    /// Says which goal is a lane's, if there are several.
    pub route: Option<Route>,
}

pub struct Goal {
    pub block: Block,
    /// One for each of its phis.
    inputs: Args,
}

#[derive(Clone, Copy)]
pub enum Route {
    /// True for the lanes that are bound for this block.
    Flag(Value, Block),
    Number(Value),
}

impl Edge {
    /// An edge that brings nothing.
    pub fn idle(from: Block, index: usize) -> Edge {
        Edge { from, index, goals: SmallVec::new(), route: None }
    }

    pub fn leads_to(&self, block: Block) -> bool {
        self.goals.iter().any(|goal| goal.block == block)
    }

    /// Takes out the part that is bound for `block`.
    pub fn split_off(&mut self, block: Block) -> Edge {
        let position = self.goals.iter().position(|goal| goal.block == block);
        Edge {
            goals: position.map(|position| self.goals.remove(position)).into_iter().collect(),
            ..Edge::idle(self.from, 0)
        }
    }
}

pub struct Router<'a> {
    pub function: &'a mut Function,
    /// As they were before any change.
    use_counts: SecondaryMap<Value, u32>,
}

impl<'a> Router<'a> {
    pub fn new(function: &'a mut Function) -> Self {
        Router { use_counts: function.use_counts(), function }
    }

    /// Takes all edges away from `block`.
    pub fn detach(&mut self, block: Block) -> Vec<Edge> {
        let function = &mut *self.function;
        let phis = function.phis(block).to_vec();
        let edge = |(position, &from): (usize, &Block)| {
            let index = function[from].succs.iter().position(|&succ| succ == block).expect("the edge exists");
            let inputs = phis.iter().map(|&phi| function[phi].args[position]).collect();
            Edge { from, index, goals: SmallVec::from([Goal { block, inputs }]), route: None }
        };
        let edges = function[block].preds.iter().enumerate().map(edge).collect();
        function[block].preds.clear();
        phis.iter().for_each(|&phi| function[phi].args.clear());
        edges
    }

    /// Sends the lanes of `edge` that are bound for `block` there, as successor `index` of its block.
    pub fn deliver(&mut self, edge: &mut Edge, index: usize, block: Block) {
        let inputs = edge.split_off(block).goals.pop().map(|goal| goal.inputs);
        for position in 0..self.function.phis(block).len() {
            let phi = self.function[block].insts[position];
            let ty = self.function.ty(phi);
            let input = inputs.as_ref().map_or_else(|| self.function.make_undef(ty), |inputs| inputs[position]);
            self.function[phi].args.push(input);
        }
        self.link(edge.from, index, block);
    }

    /// Connects an edge that has no other goal than `block`.
    pub fn connect(&mut self, mut edge: Edge, block: Block) {
        let index = edge.index;
        self.deliver(&mut edge, index, block);
    }

    fn link(&mut self, from: Block, index: usize, to: Block) {
        self.function[from].succs[index] = to;
        self.function[to].preds.push(from);
    }

    /// Replaces the terminator of `block` with one of two successors, which the caller connects.
    pub fn branch(&mut self, block: Block, op: Op, operand: Value) -> Value {
        let terminator = self.function.terminator(block);
        let ty = if op == Op::CondBr { Type::VOID } else { Type::I1 };
        self.function[terminator] = Inst::new(op, ty, &[operand], self.function[terminator].line);
        self.function[block].succs.resize(2, block);
        terminator
    }

    /// Adds an instruction before the terminator of `block`.
    pub fn emit(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        let line = self.function[self.function.terminator(block)].line;
        self.function.insert(block, self.function[block].insts.len() - 1, Inst::new(op, ty, args, line))
    }

    /// The opposite of a condition that was a branch's and is used no more.
    pub fn negate(&mut self, block: Block, condition: Value) -> Value {
        match &mut self.function[condition].op {
            Op::ICmp(predicate) if self.use_counts[condition] == 1 => *predicate = predicate.inverse(),
            Op::FCmp(predicate) if self.use_counts[condition] == 1 => *predicate = predicate.inverse(),
            _ => {
                let ones = self.function.make_constant(Type::I1, 1);
                return self.emit(block, Op::Xor, Type::I1, &[condition, ones]);
            }
        }
        condition
    }

    /// A condition that is `wanted` for the lanes of `edge` that are bound for `block`, and the opposite for the rest.
    pub fn test(&mut self, edge: &Edge, block: Block, wanted: bool) -> Value {
        match (&edge.goals[..], edge.route) {
            ([], _) => self.function.make_undef(Type::I1),
            ([_, _, ..], Some(Route::Flag(flag, if_true))) if (if_true == block) == wanted => flag,
            ([_, _, ..], Some(Route::Flag(flag, _))) => self.negate(edge.from, flag),
            ([_, _, ..], Some(Route::Number(number))) => {
                let predicate = if wanted { IntPredicate::Eq } else { IntPredicate::Ne };
                let args = [number, self.number_of(block)];
                self.emit(edge.from, Op::ICmp(predicate), Type::I1, &args)
            }
            ([only, ..], _) => self.function.make_constant(Type::I1, ((only.block == block) == wanted).into()),
        }
    }

    fn number_of(&mut self, block: Block) -> Value {
        self.function.make_constant(Type::I32, block.index() as u64)
    }

    fn number(&mut self, edge: &Edge) -> Value {
        match (&edge.goals[..], edge.route) {
            ([], _) => self.function.make_undef(Type::I32),
            ([_, _, ..], Some(Route::Number(number))) => number,
            ([a, b], Some(Route::Flag(flag, if_true))) => {
                let if_false = if a.block == if_true { b.block } else { a.block };
                let args = [flag, self.number_of(if_true), self.number_of(if_false)];
                self.emit(edge.from, Op::Select, Type::I32, &args)
            }
            ([only, ..], _) => self.number_of(only.block),
        }
    }

    /// Where both edges of a branch are among `edges`, makes them one, with the condition as its route.
    pub fn fuse(&mut self, edges: Vec<Edge>) -> Vec<Edge> {
        let mut positions = FxHashMap::default();
        let mut fused: Vec<Edge> = Vec::with_capacity(edges.len());
        for edge in edges {
            let position = *positions.entry(edge.from).or_insert(fused.len());
            let Some(first) = fused.get_mut(position) else {
                fused.push(edge);
                continue;
            };
            let terminator = self.function.terminator(edge.from);
            let if_true = if edge.index == 0 { &edge } else { &*first }.goals[0].block;
            first.route = self.function[terminator].args.pop().map(|flag| Route::Flag(flag, if_true));
            first.index = 0;
            first.goals.extend(edge.goals);
            self.function[terminator].op = Op::Br;
            self.function[edge.from].succs.truncate(1);
        }
        fused
    }

    /// Leads `edges` through a new block. If they have two goals, the flag is true for the one that `urgency` puts first.
    pub fn merge<K: Ord>(&mut self, edges: Vec<Edge>, urgency: impl Fn(Block) -> K) -> Edge {
        let edges = self.fuse(edges);
        let block = self.function.make_block(Some("Flow"));
        let line = self.function[self.function.terminator(edges[0].from)].line;
        self.function.append(block, Inst::new(Op::Br, Type::VOID, &[], line));
        self.function[block].succs.push(block);
        self.function.layout.push(block);
        edges.iter().for_each(|edge| self.link(edge.from, edge.index, block));
        let mut targets: Vec<Block> = edges.iter().flat_map(|edge| &edge.goals).map(|goal| goal.block).collect();
        targets.sort_unstable_by_key(|&target| (urgency(target), target));
        targets.dedup();
        let route = match targets[..] {
            [] | [_] => None,
            [first, _] => {
                let flags = edges.iter().map(|edge| self.test(edge, first, true)).collect();
                Some(Route::Flag(self.phi(block, flags), first))
            }
            _ => {
                let numbers = edges.iter().map(|edge| self.number(edge)).collect();
                Some(Route::Number(self.phi(block, numbers)))
            }
        };
        let goals = targets.into_iter().map(|target| self.merge_inputs(block, &edges, target)).collect();
        Edge { from: block, index: 0, goals, route }
    }

    fn merge_inputs(&mut self, block: Block, edges: &[Edge], target: Block) -> Goal {
        let mut inputs = Args::new();
        for position in 0..self.function.phis(target).len() {
            let undef = self.function.make_undef(self.function.ty(self.function[target].insts[position]));
            let input = |edge: &Edge| {
                edge.goals.iter().find(|goal| goal.block == target).map_or(undef, |goal| goal.inputs[position])
            };
            inputs.push(self.phi(block, edges.iter().map(input).collect()));
        }
        Goal { block: target, inputs }
    }

    /// A phi in a block that has only phis and a branch so far, unless all inputs are the same.
    fn phi(&mut self, block: Block, inputs: Args) -> Value {
        if inputs.iter().all(|&input| input == inputs[0]) {
            // It has more than one user now, so it must not be negated in place.
            self.use_counts[inputs[0]] = 0;
            return inputs[0];
        }
        self.emit(block, Op::Phi, self.function.ty(inputs[0]), &inputs)
    }
}
