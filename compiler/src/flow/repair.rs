//! Restores SSA form after structurising, and gives it the shape that selection relies on.
//!
//! - A value that no longer dominates a use reaches it through phis that are undefined on the new paths.
//! - A phi that is one dominating value or undefined becomes that value. Were it uniform, the register would otherwise
//!   count as free on the path where it is undefined, which the wave takes too.
//! - A value that leaves a `Loop` passes through a phi at its exit, so that each lane keeps that of its last iteration.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Loops;
use super::uniformity::sole_input;
use crate::ir::{Args, Block, Dominators, Function, Inst, Op, Value};

/// Repairs a function whose layout is in reverse postorder.
pub fn run(function: &mut Function) {
    let (loops, dominators) = (Loops::of_ir(function), Dominators::new(function));
    let has_loops = function.layout.iter().any(|&block| loops.is_header(block));
    let parts_lanes = function.layout.iter().any(|&block| matches!(function[function.terminator(block)].op, Op::Loop));
    if has_loops {
        extract_at_once(function);
    }
    let mut homes = SecondaryMap::new();
    homes.resize(function.values.len());
    function
        .layout
        .iter()
        .for_each(|&block| function[block].insts.iter().for_each(|&value| homes[value] = Some(block)));
    let mut repair = Repair { function, loops: &loops, dominators, homes, known: FxHashMap::default() };
    if has_loops {
        repair.map_uses(Repair::reaching);
    }
    repair.prune();
    if parts_lanes {
        repair.known.clear();
        repair.map_uses(Repair::carried_out);
    }
}

/// Moves each use of a tuple directly after it, because no phi can carry one.
fn extract_at_once(function: &mut Function) {
    let mut parts: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let is_part = |inst: &Inst| matches!(inst.op, Op::ExtractValue(_));
    function
        .insts()
        .filter(|&value| is_part(&function[value]))
        .for_each(|value| parts.entry(function[value].args[0]).or_default().push(value));
    if parts.is_empty() {
        return;
    }
    for &block in &function.layout {
        let others = function.blocks[block].insts.iter().filter(|&&value| !is_part(&function.values[value]));
        let insts =
            others.flat_map(|value| [*value].into_iter().chain(parts.remove(value).unwrap_or_default())).collect();
        function.blocks[block].insts = insts;
    }
}

struct Repair<'a> {
    function: &'a mut Function,
    loops: &'a Loops<Block>,
    dominators: Dominators,
    homes: SecondaryMap<Value, Option<Block>>,
    /// What stands for a value in a block.
    known: FxHashMap<(Value, Block), Value>,
}

impl Repair<'_> {
    /// Passes each operand that comes from another block through `replacement`, with its home and where it is needed.
    fn map_uses(&mut self, replacement: impl Fn(&mut Self, Value, Block, Block) -> Value) {
        for &block in self.loops.order() {
            for user in self.function[block].insts.clone() {
                let op = self.function[user].op;
                for position in (0..self.function[user].args.len()).filter(|_| !matches!(op, Op::Join | Op::Else)) {
                    let value = self.function[user].args[position];
                    let place = if matches!(op, Op::Phi) { self.function[block].preds[position] } else { block };
                    if let Some(home) = self.homes[value].filter(|&home| home != place) {
                        self.function[user].args[position] = replacement(self, value, home, place);
                    }
                }
            }
        }
    }

    fn add_phi(&mut self, block: Block, like: Value, inputs: &[Value]) -> Value {
        let Inst { ty, line, .. } = self.function[like];
        let phi = self.function.insert(block, 0, Inst::new(Op::Phi, ty, inputs, line));
        self.homes[phi] = Some(block);
        phi
    }

    /// What `value` has become at the end of `place`, following forward edges only.
    fn reaching(&mut self, value: Value, home: Block, place: Block) -> Value {
        if self.dominators.dominates(home, place) {
            return value;
        }
        let loops = self.loops;
        let undef = self.function.make_undef(self.function.ty(value));
        let mut pending = vec![place];
        while let Some(&block) = pending.last() {
            let at = |block: Block| match () {
                () if self.dominators.dominates(home, block) => Some(value),
                () if loops.rank(block) < loops.rank(home) => Some(undef),
                () => self.known.get(&(value, block)).copied(),
            };
            if at(block).is_some() {
                pending.pop();
                continue;
            }
            // A dominator that comes after the definition has all that the paths from there can bring.
            let above = self.dominators.parent(block).filter(|&above| loops.rank(above) > loops.rank(home));
            let is_forward = |pred: &Block| loops.rank(*pred) < loops.rank(block);
            let sources = if above.is_some() { above.as_slice() } else { &self.function[block].preds };
            let waiting = pending.len();
            pending.extend(sources.iter().copied().filter(is_forward).filter(|&source| at(source).is_none()));
            if pending.len() > waiting {
                continue;
            }
            let phi = self.function.values.next_key();
            let inputs: Args =
                sources.iter().map(|source| at(*source).filter(|_| is_forward(source)).unwrap_or(phi)).collect();
            let mut distinct = inputs.iter().copied().filter(|&input| input != phi);
            let same = distinct.next().filter(|&first| distinct.all(|input| input == first));
            let result = same.unwrap_or_else(|| self.add_phi(block, value, &inputs));
            self.known.insert((value, block), result);
        }
        self.known.get(&(value, place)).copied().unwrap_or(undef)
    }

    fn prune(&mut self) {
        let mut replacements: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
        let mut changed = false;
        for &block in self.loops.order() {
            let mut insts = std::mem::take(&mut self.function[block].insts);
            insts.retain(|&phi| {
                if self.function[phi].op != Op::Phi {
                    return true;
                }
                self.function[phi].args.iter_mut().for_each(|arg| *arg = replacements[*arg].unwrap_or(*arg));
                let is_above = |home| home != block && self.dominators.dominates(home, block);
                replacements[phi] =
                    sole_input(self.function, phi).filter(|&input| self.homes[input].is_none_or(is_above));
                changed |= replacements[phi].is_some();
                replacements[phi].is_none()
            });
            self.function[block].insts = insts;
        }
        if changed {
            self.function.map_operands(|value| replacements[value].unwrap_or(value));
        }
    }

    /// `value`, taken through the exit of each `Loop` between its home and `place`.
    fn carried_out(&mut self, mut value: Value, home: Block, place: Block) -> Value {
        let loops = self.loops;
        for latch in loops.left(home, place).filter_map(|header| loops.latches(header).next()) {
            if self.function[self.function.terminator(latch)].op == Op::Loop {
                let exit = self.function[latch].succs[0];
                let phi =
                    self.known.get(&(value, exit)).copied().unwrap_or_else(|| self.add_phi(exit, value, &[value]));
                self.known.insert((value, exit), phi);
                value = phi;
            }
        }
        value
    }
}
