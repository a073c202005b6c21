//! Copies a function through a builder, in an order that puts definitions before uses.

use std::mem::take;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::demand::{demanded_bits, emit_demanded, live_uses};
use super::known::Facts;
use super::{Builder, Context, Expr, Node, Nodes, Stage, register_parts};
use crate::Result;
use crate::flow::Uniformity;
use crate::ir::{Block, Dominators, Flags, Function, Inst, Op, Param, Value};

/// What a sweep does besides folding.
pub struct Lowering {
    /// Adds the function's parameters, given the old ones and whether each is read, and gives their values.
    pub parameters: for<'a> fn(&'a Builder<'a>, &[(Param, bool)]) -> Vec<Node<'a>>,
    /// Replaces an instruction, or gives `None` to keep it.
    pub instruction: for<'a> fn(Expr<'a, '_>) -> Option<Node<'a>>,
    /// Replaces a symbol's address, or gives it back.
    pub symbol: for<'a> fn(Node<'a>) -> Node<'a>,
}

/// Rebuilds `function` without its dead code, folding and lowering each instruction.
/// Gives whether a lowering asked for another sweep.
pub fn sweep(function: &mut Function, cx: &Context<'_>, stage: Stage, lowering: &Lowering) -> Result<bool> {
    let dominators = Dominators::new(function);
    let uses = live_uses(function);
    let demanded = demanded_bits(function, dominators.order(), &uses);
    let has_phis = function.layout.iter().any(|&block| !function.phis(block).is_empty());
    let uniformity = has_phis.then(|| Uniformity::new(function));
    let (params, args) = (take(&mut function.params), take(&mut function.args));
    let insts = function.blocks.values_mut().map(|block| take(&mut block.insts)).collect();
    let values = function.take_values();
    let taken = std::mem::replace(function, Function::new(function.symbol, function.conv, function.line));
    let builder = Builder::new(taken, values.len() * 5 / 4, cx, stage, lowering, &dominators);
    let (map, phis) = (vec![None; values.len()], SecondaryMap::new());
    let mut copier =
        Copier { b: &builder, values, insts, uses, demanded, uniformity, map, phis, phi_parts: Vec::new() };
    copier.parameters(&params, &args);
    let mut spans = SecondaryMap::new();
    for &block in dominators.order() {
        let start = builder.state.borrow().filled.len();
        copier.block(block);
        spans[block] = (start, builder.state.borrow().filled.len());
    }
    copier.close_phis();
    let again = builder.wants_another_sweep.get();
    let state = builder.state.into_inner();
    *function = state.function;
    function.layout =
        function.layout.iter().flat_map(|&old| &state.filled[spans[old].0..spans[old].1]).copied().collect();
    for (inst, facts) in function.values.values_mut().zip(&state.facts) {
        publish_range(inst, facts);
    }
    state.error.map_or(Ok(again), Err)
}

/// Tells selection how small a value is, which some address modes depend on.
fn publish_range(inst: &mut Inst, facts: &Facts) {
    let width = 64 - (!facts.zeros & inst.ty.mask()).leading_zeros();
    if width < inst.ty.bits() && inst.ty.bits() <= 64 {
        inst.range_bits = width.max(1) as u8;
    }
}

/// One register-sized part of a phi.
struct PhiPart {
    /// The operand from each predecessor that has been copied.
    incoming: SmallVec<[Option<Value>; 2]>,
    /// The new phi, if it was made before all its operands.
    open: Option<Value>,
}

struct Copier<'a> {
    b: &'a Builder<'a>,
    values: PrimaryMap<Value, Inst>,
    insts: PrimaryMap<Block, Vec<Value>>,
    uses: Vec<u32>,
    demanded: Vec<u64>,
    uniformity: Option<Uniformity>,
    /// The new value for each old one.
    map: Vec<Option<Value>>,
    /// Where each old phi's parts start in `phi_parts`.
    phis: SecondaryMap<Value, Option<u32>>,
    phi_parts: Vec<PhiPart>,
}

impl<'a> Copier<'a> {
    fn parameters(&mut self, params: &[Param], args: &[Value]) {
        let params: Vec<_> = params.iter().zip(args).map(|(&param, arg)| (param, self.uses[arg.index()] > 0)).collect();
        for (&old, new) in args.iter().zip((self.b.lowering.parameters)(self.b, &params)) {
            self.record(old, new);
        }
    }

    fn record(&mut self, old: Value, new: Node<'a>) {
        let inst = &self.values[old];
        // The range of a computed value is worked out again, since its unread bits may have changed.
        let is_stated =
            matches!(inst.op, Op::Arg(_) | Op::Load(_) | Op::Call(_) | Op::ExtractValue(_)) || inst.args.is_empty();
        if inst.range_bits > 0
            && is_stated
            && std::mem::discriminant(&new.op()) == std::mem::discriminant(&inst.op)
            && !inst.ty.is_vector()
        {
            new.assume_width(inst.range_bits.into());
        }
        new.update_facts(|facts| facts.uses += self.uses[old.index()]);
        self.map[old.index()] = Some(new.value);
    }

    fn operand(&mut self, old: Value) -> Node<'a> {
        if let Some(new) = self.map[old.index()] {
            return self.b.node(new);
        }
        let Inst { op, ty, .. } = self.values[old];
        let new = self.b.leaf(op, ty);
        if let Op::Global(_) = op {
            return (self.b.lowering.symbol)(new);
        }
        self.map[old.index()] = Some(new.value);
        new
    }

    fn block(&mut self, block: Block) {
        let b = self.b;
        b.origin.set(block);
        if block != b.function().entry() {
            b.start_block(block);
        }
        let succs = take(&mut b.function_mut()[block].succs);
        let first = self.copy_phis(block);
        for position in first..self.insts[block].len() {
            let old = self.insts[block][position];
            if self.uses[old.index()] == 0 {
                continue;
            }
            let Inst { op, ty, flags, line, .. } = self.values[old];
            b.line.set(line);
            if op.is_terminator() {
                succs.iter().for_each(|&succ| self.pass_to_phis(block, succ));
            }
            let mut args = Nodes::new();
            for index in 0..self.values[old].args.len() {
                args.push(self.operand(self.values[old].args[index]));
            }
            b.result_is_read.set(self.demanded[old.index()] != 0);
            let new = emit_demanded(Expr { b, op, ty, args: &args, flags }, self.demanded[old.index()]);
            self.record(old, new);
        }
        b.finish_block();
        let (last, mut function) = (b.block.get(), b.function_mut());
        if last != block {
            succs.iter().for_each(|&succ| function.replace_pred(succ, block, last));
        }
        function[last].succs = succs;
    }

    fn live_phis(&self, block: Block) -> SmallVec<[Value; 8]> {
        let phis = self.insts[block].iter().take_while(|&&value| self.values[value].op == Op::Phi);
        phis.copied().filter(|phi| self.uses[phi.index()] > 0).collect()
    }

    /// Splits what `block` gives to the phis of `succ`, while instructions can still be added to it.
    fn pass_to_phis(&mut self, block: Block, succ: Block) {
        let phis = self.live_phis(succ);
        if phis.is_empty() {
            return;
        }
        let index = self.b.function().pred_index(succ, block);
        for phi in phis {
            let (parts, count) = (self.operand(self.values[phi].args[index]).parts(), self.values[phi].args.len());
            let start = *self.phis[phi].get_or_insert_with(|| {
                let empty = || PhiPart { incoming: SmallVec::from_elem(None, count), open: None };
                self.phi_parts.extend(parts.iter().map(|_| empty()));
                (self.phi_parts.len() - parts.len()) as u32
            });
            for (slot, part) in self.phi_parts[start as usize..].iter_mut().zip(parts) {
                slot.incoming[index] = Some(part.value);
            }
        }
    }

    /// Gives the position of the block's first instruction that is not a phi.
    fn copy_phis(&mut self, block: Block) -> usize {
        let mut made = Vec::new();
        for old in self.live_phis(block) {
            self.b.line.set(self.values[old].line);
            let start = self.phis[old].expect("a predecessor comes first in reverse postorder") as usize;
            let divergent = self.uniformity.as_ref().is_some_and(|uniformity| uniformity.is_divergent(old));
            let count = register_parts(self.values[old].ty).count();
            let parts = self.phi_parts[start..][..count].iter_mut().map(|part| part.make(self.b, divergent));
            made.push((old, parts.collect::<Nodes<'a>>()));
        }
        for (old, parts) in made {
            self.record(old, self.b.join(&parts, self.values[old].ty));
        }
        self.insts[block].iter().take_while(|&&value| self.values[value].op == Op::Phi).count()
    }

    fn close_phis(self) {
        for part in self.phi_parts {
            if let Some(phi) = part.open {
                self.b.function_mut()[phi].args = part.incoming.into_iter().flatten().collect();
            }
        }
    }
}

impl PhiPart {
    fn make<'a>(&mut self, b: &'a Builder<'a>, divergent: bool) -> Node<'a> {
        let known: Nodes<'a> = self.incoming.iter().flatten().map(|&value| b.node(value)).collect();
        let is_open = known.len() < self.incoming.len();
        if !is_open && known.iter().all(|&other| other == known[0]) {
            return known[0];
        }
        let phi = b.push(Op::Phi, known[0].ty(), &known, Flags::empty());
        phi.update_facts(|facts| {
            *facts = Facts { divergent, ..if is_open { Facts::unknown(facts.block) } else { *facts } }
        });
        self.open = is_open.then_some(phi.value);
        phi
    }
}
