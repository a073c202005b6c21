//! Runs an instruction once for each value that the lanes have of an operand that must be scalar.
//!
//! Each turn of the loop reads the first active lane's value, runs the instruction for all lanes that share it, and
//! turns those off.

use isa::{Form, Opcode, Target};
use smallvec::SmallVec;

use super::exec::{AND, AND_SAVEEXEC, on_masks};
use crate::mir::{Bank, Block, BlockData, Class, Function, Inst, InstFlags, Operand, Pseudo, Reg};

/// Wraps each instruction that is marked [`InstFlags::WATERFALL`] in a loop, in SSA form.
pub fn run(function: &mut Function, target: &Target) {
    let is_marked = |inst: &Inst| inst.flags.contains(InstFlags::WATERFALL);
    if !function.insts().any(is_marked) {
        return;
    }
    for first in std::mem::take(&mut function.layout) {
        function.layout.push(first);
        if !function.blocks[first].insts.iter().any(is_marked) {
            continue;
        }
        let reads_scc = scc_readers(&function.blocks[first].insts);
        let successors = std::mem::take(&mut function.blocks[first].successors);
        let mut insts = std::mem::take(&mut function.blocks[first].insts).into_iter();
        let mut builder = Builder { function, target, block: first };
        while let Some(inst) = insts.next() {
            if is_marked(&inst) {
                // The copies of a call's arguments and results belong to it.
                let is_call = inst.is(Pseudo::Call);
                let results =
                    insts.as_slice().iter().take_while(|next| is_call && next.copied().is_some_and(is_physical));
                let results = results.count();
                let results = insts.by_ref().take(results).collect();
                builder.wrap(inst, results, reads_scc[insts.len()], insts.as_slice().first());
            } else {
                builder.push(inst);
            }
        }
        let last = builder.block;
        successors.iter().for_each(|&next| function.blocks[next].replace_pred(first, last));
        function.blocks[last].successors = successors;
    }
}

fn is_physical(reg: Reg) -> bool {
    reg.physical().is_some()
}

/// For each number of instructions at the end of `insts`, whether those read the `scc` that they start with.
fn scc_readers(insts: &[Inst]) -> Vec<bool> {
    let is_scc = |reg: Reg| reg == isa::Reg::SCC.into();
    let mut reads = vec![false];
    for inst in insts.iter().rev() {
        reads.push(inst.reads().any(is_scc) || reads[reads.len() - 1] && !inst.writes().any(is_scc));
    }
    reads
}

struct Builder<'a> {
    function: &'a mut Function,
    target: &'a Target,
    block: Block,
}

impl Builder<'_> {
    fn push(&mut self, inst: Inst) {
        self.function.blocks[self.block].insts.push(inst);
    }

    /// Emits what `make` gives for a new register of `class`.
    fn define(&mut self, class: Class, make: impl FnOnce(Operand) -> Inst) -> Reg {
        let reg = self.function.new_reg(class);
        self.push(make(Operand::def(reg)));
        reg
    }

    fn start_block(&mut self) -> Block {
        let next = self.function.blocks.push(BlockData::default());
        self.push(Inst::branch(Opcode::S_BRANCH, next));
        self.function.blocks[self.block].successors.push(next);
        self.function.layout.push(next);
        self.block = next;
        next
    }

    fn wrap(&mut self, mut inst: Inst, results: Vec<Inst>, keeps_scc: bool, next: Option<&Inst>) {
        let before = &mut self.function.blocks[self.block].insts;
        let sets_argument = |setup: &mut Inst| {
            inst.is(Pseudo::Call)
                && setup.defs().any(|reg| is_physical(reg) && inst.uses().any(|used| used.overlaps(reg)))
        };
        // Whatever computes an argument in between stays before the loop. So does earlier code that names registers.
        let names_registers = |earlier: &Inst| earlier.is(Pseudo::Call) || earlier.is(Pseudo::InlineAsm);
        let start = before.iter().rposition(names_registers).map_or(0, |last| last + 1);
        let arguments: Vec<Inst> = before.extract_if(start.., sets_argument).collect();
        let (target, mask) = (self.target, Class::lane_mask(self.target));
        let select = |dst| Inst::new(Opcode::S_CSELECT_B32, &[dst, Operand::Imm(1), Operand::Imm(0)]);
        let scc = keeps_scc.then(|| self.define(Class::scalar(1), select));
        let all = self
            .define(mask, |dst| on_masks(target, [Opcode::S_MOV_B32, Opcode::S_MOV_B64], &[dst, target.exec().into()]));
        let header = self.start_block();
        let mut same = None;
        for index in 0..inst.operands.len() {
            let reg = inst.operands[index].reg().filter(|&reg| self.function.bank(reg) != Bank::Scalar);
            if let Some(reg) = reg.filter(|_| inst.takes_only_scalar(index, target)) {
                inst.operands[index] = self.first_lane(reg, &mut same).into();
            }
        }
        let same = same.map_or(Operand::Imm(-1), Operand::from);
        let waiting = self.define(mask, |dst| on_masks(target, AND_SAVEEXEC, &[dst, same]));
        let body = self.start_block();
        inst.flags -= InstFlags::WATERFALL;
        self.function.blocks[body].insts.extend(arguments.into_iter().chain([inst]).chain(results));
        self.push(Inst::new(Pseudo::Waterfall, &[waiting.into(), Operand::Block(header)]));
        self.function.blocks[body].successors.push(header);
        self.start_block();
        if !next.is_some_and(|next| next.is(Opcode::S_ENDPGM)) {
            self.push(Inst::copy(target.exec(), all));
        }
        if let Some(scc) = scc {
            self.push(Inst::new(Opcode::S_CMP_LG_U32, &[scc.into(), Operand::Imm(0)]));
        }
    }

    /// The first active lane's value of `reg`. Narrows `same` to the lanes that have that value.
    fn first_lane(&mut self, reg: Reg, same: &mut Option<Reg>) -> Reg {
        let (target, mask) = (self.target, Class::lane_mask(self.target));
        let mut dwords: SmallVec<Reg, 8> = SmallVec::new();
        for at in (0..reg.size()).step_by(2) {
            let part = reg.slice(at, (reg.size() - at).min(2));
            for lane in 0..part.size() {
                let read = |dst| Inst::new(Opcode::V_READFIRSTLANE_B32, &[dst, part.slice(lane, 1).into()]);
                dwords.push(self.define(Class::scalar(1), read));
            }
            let first = self.tuple(&dwords[at.into()..]);
            let opcode = if part.size() == 2 { Opcode::V_CMP_EQ_U64 } else { Opcode::V_CMP_EQ_U32 };
            let equal =
                self.define(mask, |dst| Inst::new(opcode, &[dst, first.into(), part.into()]).with_form(Form::E64));
            let both =
                |before: Reg| self.define(mask, |dst| on_masks(target, AND, &[dst, before.into(), equal.into()]));
            *same = Some(same.map_or(equal, both));
        }
        self.tuple(&dwords)
    }

    fn tuple(&mut self, dwords: &[Reg]) -> Reg {
        if let [only] = dwords {
            return *only;
        }
        self.define(Class::scalar(dwords.len() as u8), |dst| {
            let mut tuple = Inst::new(Pseudo::Tuple, &[dst]);
            tuple.operands.extend(dwords.iter().map(|&dword| Operand::from(dword)));
            tuple
        })
    }
}
