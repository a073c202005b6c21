//! Which values are the same in all active lanes of a wave.
//!
//! A value is divergent if its operation says so, or an operand is, or for one of two reasons of control:
//!
//! - It is a phi where lanes meet that a divergent branch sent different ways.
//! - An operand was computed in a loop that lanes leave in different iterations, and it is outside that loop.
//!
//! The meeting points come from giving each side of the branch a label and pushing labels forward until two collide,
//! as in Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on Reducible Control Flow Graphs".
//! Here a label steps over a block's whole subtree at once, so a long chain of early exits takes linear time.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::Loops;
use super::nest::Nest;
use crate::ir::{Block, Divergence, Function, Op, Value};

/// The divergent values of a function. A terminator is divergent if lanes can disagree on its target.
#[derive(Debug)]
pub struct Uniformity {
    divergent: Vec<bool>,
}

impl Uniformity {
    /// Analyses a function. Values made afterwards count as uniform.
    pub fn new(function: &Function) -> Self {
        let [only] = function.layout[..] else { return Self::with_loops(function, &Loops::of_ir(function)) };
        let mut result = Self::of_arguments(function);
        function[only].insts.iter().for_each(|&value| _ = result.update(function, value, || false));
        result
    }

    fn of_arguments(function: &Function) -> Self {
        let mut result = Uniformity { divergent: vec![false; function.values.len()] };
        function.args.iter().for_each(|&arg| _ = result.update(function, arg, || false));
        result
    }

    /// [`Self::new`], for a function whose loops are known.
    pub(super) fn with_loops(function: &Function, loops: &Loops<Block>) -> Self {
        let mut result = Self::of_arguments(function);
        let mut control = None;
        let mut visit = |block: Block, value: Value| {
            let parts = || control.as_ref().is_some_and(|control: &Control| control.parts(function, block, value));
            let is_new = result.update(function, value, parts);
            if is_new && function[value].op.is_terminator() && function[block].succs.len() > 1 {
                control.get_or_insert_with(|| Control::new(function, loops)).branch(function, block);
            }
            is_new
        };
        // Only a loop can make a value divergent after it has been passed, so the first sweep notes those from there on.
        let (mut undecided, mut is_past_header) = (Vec::new(), false);
        for &block in loops.order() {
            is_past_header |= loops.is_header(block);
            for &value in &function[block].insts {
                if !visit(block, value) && is_past_header {
                    undecided.push((block, value));
                }
            }
        }
        let mut before = usize::MAX;
        while std::mem::replace(&mut before, undecided.len()) > undecided.len() {
            undecided.retain(|&(block, value)| !visit(block, value));
        }
        result
    }

    /// Whether `value` can differ between the active lanes.
    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        self.divergent.get(value.index()) == Some(&true)
    }

    /// Whether any branch can part the lanes.
    pub fn has_divergent_branch(&self, function: &Function) -> bool {
        let parts = |&block: &Block| function[block].succs.len() > 1 && self.is_divergent(function.terminator(block));
        function.layout.iter().any(parts)
    }

    /// Whether `value`, which counts as uniform so far, is found divergent.
    #[inline]
    fn update(&mut self, function: &Function, value: Value, by_control: impl FnOnce() -> bool) -> bool {
        let is_divergent = match function.divergence(value) {
            Divergence::Always => true,
            Divergence::Never => false,
            Divergence::Operands => function[value].args.iter().any(|&arg| self.is_divergent(arg)) || by_control(),
        };
        self.divergent[value.index()] = is_divergent;
        is_divergent
    }
}

/// The one value that a phi takes where it has any, if there is only one.
pub(super) fn sole_input(function: &Function, phi: Value) -> Option<Value> {
    let mut inputs = function[phi].args.iter().copied().filter(|&arg| arg != phi && function[arg].op != Op::Undef);
    inputs.next().filter(|&first| inputs.all(|other| other == first))
}

/// The effects of the divergent branches found so far.
struct Control<'a> {
    nest: Nest<'a>,
    homes: Vec<Option<Block>>,
    /// The targets of the edges that leave a block's subtree.
    frontiers: SecondaryMap<Block, SmallVec<Block, 2>>,
    /// For each header, the target of each edge that leaves its loop.
    exits: SecondaryMap<Block, SmallVec<Block, 2>>,
    joins: EntitySet<Block>,
    divergent_loops: EntitySet<Block>,
}

impl<'a> Control<'a> {
    fn new(function: &Function, loops: &'a Loops<Block>) -> Self {
        let mut control = Control {
            nest: Nest::new(function, loops),
            homes: vec![None; function.values.len()],
            frontiers: SecondaryMap::new(),
            exits: SecondaryMap::new(),
            joins: EntitySet::new(),
            divergent_loops: EntitySet::new(),
        };
        for &block in loops.order() {
            if loops.depth(block) > 0 {
                function[block].insts.iter().for_each(|&value| control.homes[value.index()] = Some(block));
            }
            loops.preds(block).iter().for_each(|&pred| control.add_edge(pred, block));
        }
        control
    }

    fn add_edge(&mut self, from: Block, to: Block) {
        self.nest.loops.left(from, to).for_each(|header| self.exits[header].push(to));
        let path = std::iter::successors(Some(from), |&block| self.nest.parent(block));
        for block in path.take_while(|&block| block != to && Some(block) != self.nest.parent(to)) {
            if self.frontiers[block].last() == Some(&to) {
                break;
            }
            self.frontiers[block].push(to);
        }
    }

    /// Whether control flow makes `value` divergent.
    fn parts(&self, function: &Function, block: Block, value: Value) -> bool {
        let escapes = |home| self.nest.loops.left(home, block).any(|header| self.divergent_loops.contains(header));
        (function[value].op == Op::Phi && self.joins.contains(block) && sole_input(function, value).is_none())
            || (!self.divergent_loops.is_empty()
                && function[value].args.iter().any(|&a| self.homes[a.index()].is_some_and(escapes)))
    }

    fn branch(&mut self, function: &Function, block: Block) {
        let loops = self.nest.loops;
        if !loops.is_reducible() {
            if self.joins.is_empty() {
                self.joins.extend(loops.order().iter().copied());
                self.divergent_loops.extend(loops.order().iter().copied());
            }
            return;
        }
        let mut starts = function[block].succs.to_vec();
        for header in loops.around(block).map(Some).chain([None]) {
            match (self.spread(&starts, header), header) {
                (true, Some(header)) if self.divergent_loops.insert(header) => starts = self.exits[header].to_vec(),
                _ => return,
            }
        }
    }

    /// Marks where lanes that set out along the edges to `starts` meet within the loop of `header`, and tells whether
    /// some can leave the loop before they have all met.
    fn spread(&mut self, starts: &[Block], header: Option<Block>) -> bool {
        let loops = self.nest.loops;
        let mut labels = Labels { pending: BTreeMap::new(), next: 0 };
        // The header and the exits sort last: no label goes on from them.
        let key = |block| (header.is_some_and(|h| block == h || !loops.contains(h, block)), loops.rank(block));
        for &start in starts {
            let label = labels.fresh();
            labels.reach(key(start), start, label, &mut self.joins);
        }
        while labels.pending.len() > 1 {
            let Some(((false, _), (block, label))) = labels.pending.pop_first() else { return true };
            self.frontiers[block].iter().for_each(|&next| labels.reach(key(next), next, label, &mut self.joins));
        }
        false
    }
}

/// The blocks that labels have reached and not yet passed.
struct Labels {
    pending: BTreeMap<(bool, u32), (Block, u32)>,
    next: u32,
}

impl Labels {
    fn fresh(&mut self) -> u32 {
        self.next += 1;
        self.next
    }

    fn reach(&mut self, key: (bool, u32), block: Block, label: u32, joins: &mut EntitySet<Block>) {
        if self.pending.entry(key).or_insert((block, label)).1 != label {
            joins.insert(block);
            let label = self.fresh();
            self.pending.insert(key, (block, label));
        }
    }
}
