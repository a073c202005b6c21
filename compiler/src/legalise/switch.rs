//! Turns each `switch` into a balanced tree of comparisons.

use std::mem::take;

use rustc_hash::FxHashMap;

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
    /// The blocks made, in order.
    blocks: Vec<Block>,
    /// The edges to the targets of the switch.
    exits: Vec<(Block, Block)>,
}

pub fn lower(function: &mut Function) {
    for block in take(&mut function.layout) {
        function.layout.push(block);
        if function[function.terminator(block)].op == Op::Switch {
            lower_one(function, block);
        }
    }
    function.remove_unreachable_blocks();
}

fn lower_one(function: &mut Function, block: Block) {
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
    let mut tree = Tree { function, value: args[0], default, line, blocks: Vec::new(), exits: Vec::new() };
    tree.build(block, &cases);
    let Tree { blocks, exits, .. } = tree;
    function.layout.extend(blocks);
    let mut sources: FxHashMap<Block, Vec<Block>> = succs.iter().map(|&succ| (succ, Vec::new())).collect();
    exits.into_iter().for_each(|(from, to)| sources.entry(to).or_default().push(from));
    for (succ, sources) in sources {
        let index = function.pred_index(succ, block);
        for phi in function.phis(succ).to_vec() {
            let incoming = function[phi].args.remove(index);
            function[phi].args.extend(sources.iter().map(|_| incoming));
        }
        function[succ].preds.remove(index);
        function[succ].preds.extend(sources);
    }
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
        self.exits.push((from, to));
    }

    /// Adds the next successor of `from`, which decides among `cases`.
    fn descend(&mut self, from: Block, cases: &[Case]) {
        if cases.is_empty() {
            return self.exit(from, self.default);
        }
        let block = self.function.make_block(Some(if cases.len() > 2 { "NodeBlock" } else { "LeafBlock" }));
        self.function.add_edge(from, block);
        self.blocks.push(block);
        self.build(block, cases);
    }

    fn build(&mut self, block: Block, mut cases: &[Case]) {
        let ty = self.function.ty(self.value);
        if cases.len() > 2 {
            let (below, above) = cases.split_at(cases.len() / 2);
            // Constants of more than 64 bits are not sorted, so both sides would have to be searched.
            if ty.bits() <= 64 {
                let condition = self.emit(block, Op::ICmp(IntPredicate::Slt), Type::I1, &[self.value, above[0].first]);
                self.emit(block, Op::CondBr, Type::VOID, &[condition]);
                self.descend(block, below);
                return self.descend(block, above);
            }
        }
        let Some(&Case { first, extra, target }) = cases.split_off_first() else {
            self.emit(block, Op::Br, Type::VOID, &[]);
            return self.exit(block, self.default);
        };
        let condition = if extra == 0 {
            self.emit(block, Op::ICmp(IntPredicate::Eq), Type::I1, &[self.value, first])
        } else {
            let (distance, extra) =
                (self.emit(block, Op::Sub, ty, &[self.value, first]), self.function.make_constant(ty, extra));
            self.emit(block, Op::ICmp(IntPredicate::Ule), Type::I1, &[distance, extra])
        };
        self.emit(block, Op::CondBr, Type::VOID, &[condition]);
        self.exit(block, target);
        self.descend(block, cases);
    }
}
