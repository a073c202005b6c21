//! Turns each `switch` into a balanced tree of comparisons.

use std::mem::take;

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Function, Inst, IntPredicate, Op, Type, Value};

/// Consecutive constants with one target.
#[derive(Clone, Copy)]
struct Case {
    first: Value,
    /// How many follow the first.
    extra: u64,
    target: Block,
}

struct Tree<'a> {
    function: &'a mut Function,
    value: Value,
    default: Block,
    line: u32,
    /// The block that ended in the switch.
    root: Block,
    /// For each target of a switch, its new predecessors, each with the root of its tree.
    entries: &'a mut SecondaryMap<Block, Vec<(Block, Block)>>,
}

/// Replaces every `Switch`.
pub fn lower(function: &mut Function) {
    let is_switch = |function: &Function, block| function[function.terminator(block)].op == Op::Switch;
    if !function.layout.iter().any(|&block| is_switch(function, block)) {
        return;
    }
    let (mut entries, mut is_root) = (SecondaryMap::new(), SecondaryMap::<Block, bool>::new());
    let old = take(&mut function.layout);
    for &block in &old {
        function.layout.push(block);
        if is_switch(function, block) {
            is_root[block] = true;
            lower_one(function, block, &mut entries);
        }
    }
    let mut positions = SecondaryMap::<Block, usize>::new();
    for block in old {
        let preds = take(&mut function[block].preds);
        preds.iter().enumerate().for_each(|(position, &pred)| positions[pred] = position);
        let kept = preds.iter().filter(|&&pred| !is_root[pred]).map(|&pred| (pred, pred));
        let edges: Vec<(Block, Block)> = kept.chain(take(&mut entries[block])).collect();
        for phi in function.phis(block).to_vec() {
            function[phi].args = edges.iter().map(|&(_, root)| function[phi].args[positions[root]]).collect();
        }
        function[block].preds = edges.iter().map(|&(pred, _)| pred).collect();
    }
    function.remove_unreachable_blocks();
}

fn lower_one(function: &mut Function, block: Block, entries: &mut SecondaryMap<Block, Vec<(Block, Block)>>) {
    let (switch, succs) = (function.terminator(block), take(&mut function[block].succs));
    function[block].insts.pop();
    let Inst { args, line, .. } = function[switch].clone();
    let mut cases = ranges(function, &args[1..], &succs[1..], succs[0]);
    let mut default = succs[0];
    if let (Op::Unreachable, Some(last)) =
        (function[function[default].insts.first().copied().unwrap_or(switch)].op, cases.last())
    {
        default = last.target;
        cases.retain(|case| case.target != default);
    }
    Tree { function, value: args[0], default, line, root: block, entries }.build(block, &cases);
}

fn ranges(function: &Function, constants: &[Value], targets: &[Block], default: Block) -> Vec<Case> {
    let cases = constants.iter().zip(targets).map(|(&first, &target)| Case { first, extra: 0, target });
    let mut cases: Vec<Case> = cases.filter(|case| case.target != default).collect();
    cases.sort_by_key(|case| function.signed_constant(case.first));
    cases.dedup_by(|next, range| {
        let gap =
            function.signed_constant(next.first).zip(function.signed_constant(range.first)).map(|(a, b)| a.abs_diff(b));
        let continues = next.target == range.target && gap == Some(range.extra + 1);
        range.extra += u64::from(continues);
        continues
    });
    cases
}

impl Tree<'_> {
    fn emit(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        self.function.append(block, Inst::new(op, ty, args, self.line))
    }

    fn exit(&mut self, from: Block, to: Block) {
        self.function[from].succs.push(to);
        self.entries[to].push((from, self.root));
    }

    /// Adds the next successor of `from`, which is to decide among `cases`.
    fn descend(&mut self, from: Block, cases: &[Case]) -> Block {
        let block = self.function.make_block(Some(if cases.len() > 2 { "NodeBlock" } else { "LeafBlock" }));
        self.function.add_edge(from, block);
        self.function.layout.push(block);
        block
    }

    fn build(&mut self, mut block: Block, mut cases: &[Case]) {
        // Constants of more than 64 bits are not sorted, so they are tried in turn.
        if cases.len() > 2 && self.function.ty(self.value).bits() <= 64 {
            let (below, above) = cases.split_at(cases.len() / 2);
            let condition = self.emit(block, Op::ICmp(IntPredicate::Slt), Type::I1, &[self.value, above[0].first]);
            self.emit(block, Op::CondBr, Type::VOID, &[condition]);
            for half in [below, above] {
                let next = self.descend(block, half);
                self.build(next, half);
            }
            return;
        }
        if cases.is_empty() {
            self.emit(block, Op::Br, Type::VOID, &[]);
        }
        while let Some(&case) = cases.split_off_first() {
            self.test(block, case);
            if !cases.is_empty() {
                block = self.descend(block, cases);
            }
        }
        self.exit(block, self.default);
    }

    /// Ends `block` with a branch whose first target is that of `case`.
    fn test(&mut self, block: Block, Case { first, extra, target }: Case) {
        let ty = self.function.ty(self.value);
        let condition = if extra == 0 {
            self.emit(block, Op::ICmp(IntPredicate::Eq), Type::I1, &[self.value, first])
        } else {
            let distance = self.emit(block, Op::Sub, ty, &[self.value, first]);
            let extra = self.function.make_constant(ty, extra);
            self.emit(block, Op::ICmp(IntPredicate::Ule), Type::I1, &[distance, extra])
        };
        self.emit(block, Op::CondBr, Type::VOID, &[condition]);
        self.exit(block, target);
    }
}
