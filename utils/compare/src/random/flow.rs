//! Random control flow that always ends, built directly in SSA form.
//!
//! An edge remembers the variables' values, and a join makes phis of those that differ. A loop's header has phis for
//! some of the variables; the rest start each round as they were before the loop, but leave it as last computed.

use super::generator::Generator;
use super::host::Value;
use super::plan::Features;
use super::types::{BOOL, I32, I64, Type};

/// Rounds multiply with depth.
const DEEPEST_LOOP: usize = 3;

/// A block that is jumped to before it is generated.
pub struct Label {
    block: usize,
    /// Each predecessor, with the variables as they leave it.
    edges: Vec<(usize, Vec<Value>)>,
}

/// The variables that go round a loop, and all values as they were before it.
struct Cycle {
    carried: Vec<usize>,
    before: Vec<Value>,
}

impl Generator<'_> {
    /// Generates a construct around this many statements, if the plan has the one drawn.
    pub fn control_flow(&mut self, budget: usize) -> bool {
        let may_loop = self.loop_depth < DEEPEST_LOOP;
        match self.rng.u8(..10) {
            0 if self.has(Features::BRANCHES) && self.rng.bool() => self.define_on_one_path(budget),
            0..=2 if self.has(Features::BRANCHES) => self.branch(budget),
            3..=5 if self.has(Features::LOOPS) && may_loop => self.cycle(budget, false),
            6 if self.has(Features::IRREDUCIBLE) && may_loop => self.cycle(budget, true),
            7 if self.has(Features::SWITCHES) => self.switch(budget),
            8 | 9 if self.has(Features::JUMPS) && !self.labels.is_empty() => self.jump_out(budget),
            _ => return false,
        }
        true
    }

    fn decision(&mut self) -> Value {
        self.wants_uniform = self.rng.u8(..3) == 0;
        if self.rng.u8(..4) == 0 { self.expression(BOOL, 2) } else { self.condition(BOOL, 0) }
    }

    fn new_label(&mut self) -> Label {
        Label { block: self.code.new_block(), edges: Vec::new() }
    }

    /// Opens a label that nested statements may jump to, and gives its place among the open ones.
    fn open_label(&mut self) -> usize {
        let label = self.new_label();
        self.labels.push(label);
        self.labels.len() - 1
    }

    /// Records an edge from the current block to an open label, and gives the label's block.
    fn edge_to(&mut self, label: usize) -> usize {
        self.labels[label].edges.push((self.code.block, self.variables.clone()));
        self.labels[label].block
    }

    fn jump_to(&mut self, label: usize) {
        let block = self.edge_to(label);
        self.code.jump(block);
    }

    /// Goes to an open label or on to a new block.
    fn branch_to(&mut self, condition: Value, label: usize) {
        let (away, on) = (self.edge_to(label), self.code.new_block());
        self.code.branch(condition, away, on);
        self.code.block = on;
    }

    /// Continues at the label that was opened last.
    fn close_label(&mut self) {
        let Label { block, edges } = self.labels.pop().expect("a label is open");
        self.code.block = block;
        self.variables.clone_from(&edges[0].1);
        let differs = |&n: &usize| edges.iter().any(|edge| edge.1[n] != edges[0].1[n]);
        let merged: Vec<_> = (0..self.variables.len()).filter(differs).collect();
        self.make_phis(&merged);
        for (from, values) in &edges {
            self.code.function.blocks[block].incoming.push((*from, merged.iter().map(|&n| values[n]).collect()));
        }
    }

    fn make_phis(&mut self, variables: &[usize]) {
        for &n in variables {
            self.variables[n] = self.code.new_value(self.variables[n].ty);
            self.code.function.blocks[self.code.block].phis.push(self.variables[n]);
        }
    }

    fn branch(&mut self, budget: usize) {
        let condition = self.decision();
        let join = self.open_label();
        let mut rest = budget;
        if self.rng.bool() {
            let otherwise = self.open_label();
            self.branch_to(condition, otherwise);
            rest = self.rng.usize(..=budget);
            self.statements(budget - rest + 1);
            self.jump_to(join);
            self.close_label();
        } else {
            self.branch_to(condition, join);
        }
        self.statements(rest.max(1));
        self.jump_to(join);
        self.close_label();
    }

    /// A value that is poison unless a condition holds, and is used further on only where it does.
    fn define_on_one_path(&mut self, budget: usize) {
        let (condition, from) = (self.decision(), self.code.block);
        let (arm, join, variable) =
            (self.code.new_block(), self.code.new_block(), self.rng.usize(..self.variables.len()));
        self.code.branch(condition, arm, join);
        (self.code.block, self.wants_uniform) = (arm, self.rng.bool());
        let ty = self.variables[variable].ty;
        let (value, poison) = (self.expression(ty, 2), self.code.known(ty, &vec![0; ty.lanes], "poison".to_owned()));
        self.code.jump(join);
        let phi = self.code.new_value(ty);
        self.code.function.blocks[join].phis.push(phi);
        self.code.function.blocks[join].incoming.extend([(from, vec![poison]), (arm, vec![value])]);
        self.code.block = join;
        self.statements(budget);
        let after = self.open_label();
        let lacks_value = self.code.binary_with("xor", condition, 1);
        self.branch_to(lacks_value, after);
        self.assign(variable, phi);
        self.jump_to(after);
        self.close_label();
    }

    fn switch(&mut self, budget: usize) {
        self.wants_uniform = self.rng.u8(..3) == 0;
        // Cases are dense, or spread over the whole of a type.
        let ty = self.pick(&[I32, I32, I64, Type::int(8)]);
        let factor = if self.rng.bool() { 1 } else { self.rng.u128(..) | 1 };
        let index = self.index(8);
        let index = self.code.resize("zext", index, ty.scalar);
        let on = self.code.binary_with("mul", index, factor);
        let join = self.open_label();
        let arms = self.rng.usize(2..6);
        let mut blocks: Vec<_> = (0..arms).map(|_| self.open_label()).collect();
        blocks.iter_mut().for_each(|label| *label = self.edge_to(*label));
        let values = self.rng.choose_multiple((0..8).map(|n| factor.wrapping_mul(n) & ty.scalar.mask()), arms - 1);
        self.code.switch(on, values.into_iter().zip(blocks[1..].iter().copied()).collect(), blocks[0]);
        for _ in 0..arms {
            self.close_label();
            self.statements(budget.div_ceil(arms));
            // An arm may fall through to the next.
            let to = if self.rng.u8(..4) == 0 { self.labels.len() - 1 } else { join };
            self.jump_to(to);
        }
        self.close_label();
    }

    /// A `break`, `continue`, `goto` or `return` under a condition.
    fn jump_out(&mut self, budget: usize) {
        let condition = self.decision();
        let to = self.rng.usize(..self.labels.len());
        if budget == 0 {
            return self.branch_to(condition, to);
        }
        let stay = self.open_label();
        self.branch_to(condition, stay);
        self.statements(budget);
        if self.results.is_some() && self.rng.u8(..3) == 0 {
            self.leave()
        } else {
            self.jump_to(to)
        }
        self.close_label();
    }

    /// A loop, which when irreducible can also be entered in its middle.
    fn cycle(&mut self, budget: usize, irreducible: bool) {
        self.wants_uniform = self.rng.bool();
        let rounds = self.index(4);
        let count = self.variables.len();
        let amount = self.rng.usize(1..=count);
        let cycle = Cycle { carried: self.rng.choose_multiple(0..count, amount), before: self.variables.clone() };
        let header = self.code.new_block();
        let middle = irreducible.then(|| self.code.new_block());
        let zero = self.code.splat(I32, 0);
        if let Some(middle) = middle {
            let condition = self.decision();
            self.enter(&cycle, middle, zero);
            self.code.branch(condition, header, middle);
        } else {
            self.code.jump(header);
        }
        self.enter(&cycle, header, zero);

        self.loop_depth += 1;
        let exit = self.open_label();
        let mut round = self.start_header(&cycle, header);
        if let Some(middle) = middle {
            self.statements(budget / 2 + 1);
            self.enter(&cycle, middle, round);
            self.code.jump(middle);
            round = self.start_header(&cycle, middle);
        }
        let tested_first = self.rng.u8(..3) == 0;
        if tested_first {
            let done = self.code.compare("ugt", round, rounds);
            self.branch_to(done, exit);
        }
        let latch = self.open_label();
        let variable = self.rng.usize(..count);
        let mixed = self.convert(round, self.variables[variable].ty);
        self.assign(variable, mixed);
        self.statements(if irreducible { budget / 2 } else { budget });
        self.jump_to(latch);
        self.close_label();
        let next = self.code.binary_with("add", round, 1);
        self.enter(&cycle, header, next);
        if tested_first {
            self.code.jump(header);
        } else {
            let (again, out) = (self.code.compare("ult", round, rounds), self.edge_to(exit));
            self.code.branch(again, header, out);
        }
        self.close_label();
        self.loop_depth -= 1;
    }

    /// Records an edge from the current block to a loop's header.
    fn enter(&mut self, cycle: &Cycle, header: usize, round: Value) {
        let values = cycle.carried.iter().map(|&n| self.variables[n]).chain([round]).collect();
        self.code.function.blocks[header].incoming.push((self.code.block, values));
    }

    /// Continues at a loop's header, and gives the number of the round.
    fn start_header(&mut self, cycle: &Cycle, header: usize) -> Value {
        self.code.block = header;
        self.variables.clone_from(&cycle.before);
        self.make_phis(&cycle.carried);
        let round = self.code.new_value(I32);
        self.code.function.blocks[header].phis.push(round);
        round
    }
}
