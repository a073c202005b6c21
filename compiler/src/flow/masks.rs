//! Makes the lane masks that pass through phis right for every lane.
//!
//! A mask is a scalar register, so a plain copy would also overwrite the bits of the lanes that came another way or
//! left a loop earlier. At a join, the arm therefore merges its bits into the mask that the skipping lanes brought, and
//! a loop's latch merges them into one that is carried round. A `Loop` collects the lanes that have left in that way too.

use cranelift_entity::SecondaryMap;
use isa::{Format, Opcode, Target};

use super::Loops;
use super::exec::{AND, ANDN2, OR, ORN2, XOR, on_masks};
use crate::mir::{Block, BlockData, Class, Function, Inst, Op, Operand, Pseudo, Reg, VReg};

/// Merges masks, and turns each `Loop` into a `Repeat`, in SSA form.
pub fn run(function: &mut Function, target: &Target) {
    let is_structured = |inst: &Inst| matches!(inst.op, Op::Pseudo(Pseudo::If | Pseudo::Else | Pseudo::Loop));
    let sources = function.layout.iter().filter_map(|&block| {
        let data = &function.blocks[block];
        Some((block, data.insts.get(data.body_len()).filter(|inst| is_structured(inst))?.clone()))
    });
    let sources: Vec<(Block, Inst)> = sources.collect();
    if sources.is_empty() {
        return;
    }
    let mut merger = Merger { loops: Loops::of_mir(function), facts: facts(function), function, target };
    for (block, inst) in sources {
        match inst.target() {
            Some(header) if inst.is(Pseudo::Loop) => merger.close_loop(block, header, &inst),
            Some(join) => merger.merge_at_join(block, join),
            None => {}
        }
    }
}

/// What is known of a mask.
#[derive(Clone, Copy, Default, PartialEq)]
enum Fact {
    #[default]
    Nothing,
    Undefined,
    All(bool),
    /// Made in this block by a comparison, which clears the bits of inactive lanes.
    Compared(Block),
}

fn facts(function: &Function) -> SecondaryMap<VReg, Fact> {
    let mut facts = SecondaryMap::new();
    for &block in &function.layout {
        for inst in &function.blocks[block].insts {
            let Some(vreg) = inst.defs().next().and_then(Reg::vreg) else { continue };
            facts[vreg] = match inst.op {
                Op::Pseudo(Pseudo::ImplicitDef) => Fact::Undefined,
                Op::Pseudo(Pseudo::Copy) => fact_of(&facts, inst.operands[1]),
                _ if inst.format() == Some(Format::Vopc) => Fact::Compared(block),
                _ => continue,
            };
        }
    }
    facts
}

fn fact_of(facts: &SecondaryMap<VReg, Fact>, mask: Operand) -> Fact {
    match mask {
        Operand::Undef => Fact::Undefined,
        Operand::Imm(bits @ (0 | -1)) => Fact::All(bits != 0),
        _ => mask.reg().and_then(Reg::vreg).map_or(Fact::Nothing, |vreg| facts[vreg]),
    }
}

struct Merger<'a> {
    function: &'a mut Function,
    target: &'a Target,
    loops: Loops<Block>,
    facts: SecondaryMap<VReg, Fact>,
}

impl Merger<'_> {
    /// The positions of the phis of lane masks.
    fn mask_phis(&self, block: Block) -> Vec<usize> {
        let phis = self.function.blocks[block].insts.iter().take_while(|inst| inst.is(Pseudo::Phi)).enumerate();
        phis.filter(|(_, phi)| self.function.class(phi.reg(0)).lane_mask).map(|(position, _)| position).collect()
    }

    fn merge_at_join(&mut self, source: Block, join: Block) {
        for position in self.mask_phis(join) {
            let phi = &self.function.blocks[join].insts[position];
            let inputs: Vec<(Operand, Block)> = phi.phi_inputs().collect();
            let skipping = inputs.iter().find(|input| input.1 == source).map_or(Operand::Undef, |input| input.0);
            for (index, &(input, pred)) in inputs.iter().enumerate().filter(|(_, input)| input.1 != source) {
                let pred = self.own_block(pred, join);
                self.function.blocks[join].insts[position].operands[1 + 2 * index] = self.merge(pred, skipping, input);
            }
        }
    }

    /// A block that runs only on the edge from `pred` to `join`, and so may change `scc` at its end.
    fn own_block(&mut self, pred: Block, join: Block) -> Block {
        if self.function.blocks[pred].successors.len() == 1 {
            return pred;
        }
        let insts = vec![Inst::branch(Opcode::S_BRANCH, join)];
        let middle = self.function.blocks.push(BlockData {
            insts,
            successors: [join].into_iter().collect(),
            ..BlockData::default()
        });
        self.function.layout.push(middle);
        self.function.blocks[pred].retarget(|to| if to == join { middle } else { to });
        self.function.blocks[join].replace_pred(pred, middle);
        middle
    }

    fn close_loop(&mut self, latch: Block, header: Block, inst: &Inst) {
        let (left, leaving) = (inst.reg(0), inst.operands[1]);
        let earlier = self.header_phi(header, latch, Operand::Imm(0), left.into());
        let leaving = self.active(latch, leaving);
        self.append(latch, on_masks(self.target, OR, &[Operand::def(left), leaving, earlier]));
        let data = &mut self.function.blocks[latch];
        let end = data.body_len();
        data.insts[end] = Inst::new(Pseudo::Repeat, &[left.into(), Operand::Block(header)]);
        let Some(&exit) = data.successors.iter().find(|&&next| next != header) else { return };
        for position in self.mask_phis(exit) {
            let carried = self.header_phi(header, latch, Operand::Undef, Operand::Undef);
            let merged = self.merge(latch, carried, self.function.blocks[exit].insts[position].operands[1]);
            self.function.blocks[header].insts[0].operands[1] = merged;
            self.function.blocks[exit].insts[position].operands[1] = merged;
        }
    }

    /// Puts a phi first in `header`, with the input from the latch first.
    fn header_phi(&mut self, header: Block, latch: Block, initial: Operand, next: Operand) -> Operand {
        let result = self.function.new_reg(Class::lane_mask(self.target));
        let mut phi = Inst::new(Pseudo::Phi, &[Operand::def(result), next, Operand::Block(latch)]);
        let entries = self.loops.preds(header).iter().filter(|&&pred| pred != latch);
        phi.operands.extend(entries.flat_map(|&pred| [initial, Operand::Block(pred)]));
        self.function.blocks[header].insts.insert(0, phi);
        result.into()
    }

    /// At the end of `block`: the bits of `new` for its active lanes, and those of `old` for the rest.
    fn merge(&mut self, block: Block, old: Operand, new: Operand) -> Operand {
        let exec = Operand::from(self.target.exec());
        match (fact_of(&self.facts, old), fact_of(&self.facts, new)) {
            (Fact::Undefined, _) => new,
            (_, Fact::Undefined) => old,
            (Fact::All(a), Fact::All(b)) if a == b => new,
            (Fact::All(false), Fact::All(true)) => exec,
            (Fact::All(true), Fact::All(false)) => self.emit(block, XOR, exec, Operand::Imm(-1)),
            (Fact::All(false), _) => self.emit(block, AND, new, exec),
            (Fact::All(true), _) => self.emit(block, ORN2, new, exec),
            (_, Fact::All(false)) => self.emit(block, ANDN2, old, exec),
            (_, Fact::All(true)) => self.emit(block, OR, old, exec),
            _ => {
                let others = self.emit(block, ANDN2, old, exec);
                let own = self.emit(block, AND, new, exec);
                self.emit(block, OR, others, own)
            }
        }
    }

    /// `mask` without the lanes that are inactive in `block`.
    fn active(&mut self, block: Block, mask: Operand) -> Operand {
        if fact_of(&self.facts, mask) == Fact::Compared(block) {
            return mask;
        }
        self.emit(block, AND, self.target.exec().into(), mask)
    }

    fn emit(&mut self, block: Block, opcodes: [Opcode; 2], a: Operand, b: Operand) -> Operand {
        let result = self.function.new_reg(Class::lane_mask(self.target));
        self.append(block, on_masks(self.target, opcodes, &[Operand::def(result), a, b]));
        result.into()
    }

    fn append(&mut self, block: Block, inst: Inst) {
        let data = &mut self.function.blocks[block];
        data.insts.insert(data.body_len(), inst);
    }
}
