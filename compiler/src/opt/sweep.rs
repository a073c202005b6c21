//! Passes a function through a builder, in an order that puts definitions before uses.
//!
//! An instruction that no rule replaces stays where it is. What is known of it is kept for the next sweep, which looks
//! again only where something has changed.

use std::mem::take;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use super::demand::{Usage, is_partly_read, simplify_partial};
use super::known::Facts;
use super::numbering::Numbering;
use super::{Builder, Context, Expr, Node, Nodes, Stage, register_parts};
use crate::Result;
use crate::flow::Uniformity;
use crate::ir::{Args, Block, Dominators, Effects, Flags, Function, Inst, Op, Param, Value};

type Parameters = for<'a> fn(&'a Builder<'a>, &[(Param, bool)]) -> Vec<Node<'a>>;

/// What a sweep does besides folding.
pub struct Lowering {
    /// Adds the function's parameters, given the old ones and whether each is read, and gives their values.
    pub parameters: Parameters,
    /// Replaces an instruction, or gives `None` to keep it.
    pub instruction: for<'a> fn(Expr<'a, '_>) -> Option<Node<'a>>,
    /// Replaces a symbol's address, or gives it back.
    pub symbol: for<'a> fn(Node<'a>) -> Node<'a>,
}

/// What the sweeps of one function have found so far.
pub struct Knowledge {
    pub(super) facts: Vec<Facts>,
    pub(super) numbering: Numbering,
    /// The number of the current or last sweep, from 1.
    pub(super) sweep: u8,
}

impl Knowledge {
    pub fn new(function: &Function) -> Self {
        let size = function.values.len();
        Self { facts: Vec::with_capacity(2 * size + 16), numbering: Numbering::with_capacity(size), sweep: 0 }
    }

    /// Tells selection how small each value is, which some address modes depend on.
    pub fn publish(self, function: &mut Function) {
        for (inst, facts) in function.values.values_mut().zip(&self.facts).filter(|(_, facts)| facts.zeros != 0) {
            let width = 64 - (!facts.zeros & inst.ty.mask()).leading_zeros();
            if width < inst.ty.bits() && inst.ty.bits() <= 64 {
                inst.range_bits = width.max(1) as u8;
            }
        }
    }
}

/// Drops the dead code of `function`, and folds and lowers each instruction.
/// Gives whether a lowering asked for another sweep.
pub fn sweep(
    function: &mut Function,
    known: &mut Knowledge,
    cx: &Context<'_>,
    stage: Stage,
    lowering: &Lowering,
) -> Result<bool> {
    let dominators = Dominators::new(function);
    let Usage { counts: uses, bits: demanded } = Usage::new(function, &dominators);
    let has_new_phis = |&block: &Block| function.phis(block).iter().any(|&phi| !function[phi].settled);
    let uniformity = function.layout.iter().any(has_new_phis).then(|| Uniformity::new(function));
    let insts = function.blocks.values_mut().map(|block| take(&mut block.insts)).collect();
    let (map, edges) = (vec![PackedOption::default(); function.values.len()], function.edge_positions());
    let taken = std::mem::replace(function, Function::new(function.symbol, function.conv, function.line));
    let lent =
        Knowledge { facts: take(&mut known.facts), numbering: take(&mut known.numbering), sweep: known.sweep + 1 };
    let builder = Builder::new(taken, lent, cx, stage, lowering, &dominators);
    let (phis, phi_parts) = (SecondaryMap::new(), Vec::new());
    let mut walk = Walk { b: &builder, insts, edges, uses, demanded, uniformity, map, phis, phi_parts };
    walk.meet_new_values();
    walk.parameters();
    let mut spans = SecondaryMap::with_capacity(walk.insts.len());
    for &block in dominators.order() {
        let start = builder.state.borrow().filled.len();
        walk.block(block)?;
        spans[block] = (start, builder.state.borrow().filled.len());
    }
    walk.close_phis();
    let again = builder.wants_another_sweep.get();
    let state = builder.state.into_inner();
    (*function, *known) = (state.function, state.known);
    function.layout =
        function.layout.iter().flat_map(|&old| &state.filled[spans[old].0..spans[old].1]).copied().collect();
    state.error.map_or(Ok(again), Err)
}

/// Whether the rules for an operation depend on the stage or on use counts, so that each sweep must try them.
fn is_never_settled(op: Op) -> bool {
    matches!(op, Op::Mul | Op::MulHiU | Op::MulHiS | Op::FAdd | Op::FSub | Op::FNeg | Op::Xor | Op::Sqrt)
        || op.effects() != Effects::Pure
}

/// One register-sized part of a phi.
struct PhiPart {
    /// The operand from each predecessor that has been copied.
    incoming: SmallVec<Option<Value>, 2>,
    /// The new phi, if it was made before all its operands.
    open: Option<Value>,
}

struct Walk<'a> {
    b: &'a Builder<'a>,
    /// What each block held before.
    insts: Vec<Vec<Value>>,
    edges: Vec<[u32; 2]>,
    uses: Vec<u32>,
    demanded: Vec<u64>,
    uniformity: Option<Uniformity>,
    /// What each instruction and parameter has become.
    map: Vec<PackedOption<Value>>,
    /// Where each old phi's parts start in `phi_parts`.
    phis: SecondaryMap<Value, Option<u32>>,
    phi_parts: Vec<PhiPart>,
}

impl<'a> Walk<'a> {
    /// Gives facts to the values that were made since the last sweep: all, at first.
    fn meet_new_values(&self) {
        let (state, unknown) = (&mut *self.b.state.borrow_mut(), Facts::unknown(self.b.origin.get()));
        for value in (state.known.facts.len()..self.map.len()).map(Value::new) {
            let facts = if state.function[value].op.is_constant() { self.b.facts_of(state, value) } else { unknown };
            state.known.facts.push(facts);
        }
    }

    fn parameters(&mut self) {
        if self.b.stage != Stage::Early {
            return;
        }
        let args = take(&mut self.b.function_mut().args);
        let params = take(&mut self.b.function_mut().params);
        let params: Vec<_> =
            params.into_iter().zip(&args).map(|(param, arg)| (param, self.uses[arg.index()] > 0)).collect();
        for (&old, new) in args.iter().zip((self.b.lowering.parameters)(self.b, &params)) {
            self.record(old, new.value);
        }
    }

    fn record(&mut self, old: Value, new: Value) {
        let state = &mut *self.b.state.borrow_mut();
        let Inst { op, ty, range_bits, .. } = state.function[old];
        let is_alike =
            |other: &Inst| std::mem::discriminant(&other.op) == std::mem::discriminant(&op) && other.ty == ty;
        // An earlier instruction with the same value may run where the promise does not hold.
        let is_fresh = || new.index() >= self.map.len() && state.known.facts[new.index()].uses == 0;
        if range_bits > 0 && is_fresh() && is_alike(&state.function[new]) {
            state.function[new].range_bits = range_bits;
            let Facts { uses, block, .. } = state.known.facts[new.index()];
            state.known.facts[new.index()] = Facts { uses, block, is_revised: true, ..self.b.facts_of(state, new) };
        }
        let uses = &mut state.known.facts[new.index()].uses;
        *uses = uses.saturating_add(self.uses[old.index()]);
        self.map[old.index()] = new.into();
    }

    fn operand(&self, old: Value) -> Node<'a> {
        match self.map[old.index()].expand() {
            Some(new) => self.b.node(new),
            None => (self.b.lowering.symbol)(self.b.node(old)),
        }
    }

    fn block(&mut self, block: Block) -> Result<()> {
        let b = self.b;
        b.origin.set(block);
        if block != b.function().entry() {
            b.start_block(block);
        }
        let succs = take(&mut b.function_mut()[block].succs);
        let (first, last) = (self.copy_phis(block), self.insts[block.index()].len() - 1);
        for position in first..=last {
            if position == last {
                (succs.iter().zip(self.edges[block.index()])).for_each(|(&succ, edge)| self.pass_to_phis(succ, edge));
            }
            let old = self.insts[block.index()][position];
            if self.uses[old.index()] > 0 && !self.keep_settled(old) {
                self.instruction(old);
                b.function().check_size(b.line.get())?;
            }
        }
        b.finish_block();
        let (last, mut function) = (b.block.get(), b.function_mut());
        for (&succ, edge) in succs.iter().zip(self.edges[block.index()]) {
            function[succ].preds[edge as usize] = last;
        }
        function[last].succs = succs;
        Ok(())
    }

    /// Keeps an instruction if nothing that a rule looks at has changed since the last sweep.
    #[inline]
    fn keep_settled(&mut self, old: Value) -> bool {
        let state = &mut *self.b.state.borrow_mut();
        let (inst, facts) = (&state.function[old], &mut state.known.facts);
        let is_unchanged = |&arg: &Value| {
            self.map[arg.index()].expand().is_none_or(|new| new == arg && !facts[arg.index()].is_revised)
        };
        if !inst.settled
            || is_never_settled(inst.op)
            || is_partly_read(inst, self.demanded[old.index()]) && !matches!(inst.op, Op::Bitcast | Op::Trunc)
            || !inst.args.iter().all(is_unchanged)
        {
            return false;
        }
        let facts = &mut facts[old.index()];
        (facts.uses, facts.block) = (self.uses[old.index()], self.b.origin.get());
        (facts.sweep, facts.is_revised) = (state.known.sweep, false);
        state.insts.push(old);
        self.map[old.index()] = old.into();
        true
    }

    fn instruction(&mut self, old: Value) {
        let (b, wanted) = (self.b, self.demanded[old.index()]);
        let (mut values, op, ty, flags, is_partial) = {
            let inst = &mut b.function_mut()[old];
            let is_partial = is_partly_read(inst, wanted);
            // The bits that nobody reads may have changed in the operands.
            if is_partial {
                inst.flags -= Flags::NUW | Flags::NSW | Flags::DISJOINT;
            }
            if matches!(inst.op, Op::LShr | Op::AShr | Op::Trunc) {
                inst.flags = Flags::empty();
            }
            inst.settled = true;
            b.line.set(inst.line);
            (take(&mut inst.args), inst.op, inst.ty, inst.flags, is_partial)
        };
        let (mut few, many);
        let args: &[Node<'a>] = if values.len() <= 4 {
            few = [b.node(old); 4];
            few.iter_mut().zip(&values).for_each(|(slot, &arg)| *slot = self.operand(arg));
            &few[..values.len()]
        } else {
            many = values.iter().map(|&arg| self.operand(arg)).collect::<Vec<_>>();
            &many
        };
        values.iter_mut().zip(args).for_each(|(slot, arg)| *slot = arg.value);
        b.function_mut()[old].args = values;
        b.result_is_read.set(wanted != 0);
        let expr = Expr { b, op, ty, args, flags };
        let narrower = if is_partial { simplify_partial(expr, wanted) } else { None };
        let new = narrower.or_else(|| b.simplified(expr)).unwrap_or_else(|| b.share(expr, Some(old)));
        self.record(old, new.value);
    }

    /// The phis that are read, and the number of all.
    fn live_phis(&self, block: Block) -> (Args, usize) {
        let (function, insts) = (self.b.function(), &self.insts[block.index()]);
        let count = insts.iter().take_while(|&&value| matches!(function[value].op, Op::Phi)).count();
        (insts[..count].iter().copied().filter(|phi| self.uses[phi.index()] > 0).collect(), count)
    }

    /// Splits what the current block gives to the phis of `succ`, while instructions can still be added to it.
    fn pass_to_phis(&mut self, succ: Block, edge: u32) {
        let index = edge as usize;
        for phi in self.live_phis(succ).0 {
            let (incoming, count) = {
                let args = &self.b.function()[phi].args;
                (args[index], args.len())
            };
            let parts = self.operand(incoming).parts();
            let start = *self.phis[phi].get_or_insert_with(|| {
                let empty =
                    || PhiPart { incoming: std::iter::repeat_n(None, count).collect::<SmallVec<_, _>>(), open: None };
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
        let (live, count) = self.live_phis(block);
        for old in live {
            let Inst { ty, line, .. } = self.b.function()[old];
            self.b.line.set(line);
            let start = self.phis[old].expect("a predecessor comes first in reverse postorder") as usize;
            let divergent = match &self.uniformity {
                Some(uniformity) => uniformity.is_divergent(old),
                None => self.b.node(old).is_divergent(),
            };
            let parts = self.phi_parts[start..][..register_parts(ty).count()].iter_mut();
            made.push((old, ty, parts.map(|part| part.make(self.b, divergent)).collect::<Nodes<'a>>()));
        }
        for (old, ty, parts) in made {
            self.record(old, self.b.join(&parts, ty).value);
        }
        count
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
        phi.update_facts(|facts| *facts = Facts { divergent, ..if is_open { facts.forgotten() } else { *facts } });
        self.open = is_open.then_some(phi.value);
        phi
    }
}
