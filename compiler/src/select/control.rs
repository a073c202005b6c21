//! Phis and branches.

use isa::Opcode;

use super::Selector;
use super::Src;
use crate::Result;
use crate::ir::{self, Op, Type, Value};
use crate::mir::{self, Bank, Class, Inst, InstFlags, Operand, Pseudo, Reg};

/// The machine block that an IR block starts as.
pub fn block_for(block: ir::Block) -> mir::Block {
    mir::Block::from_u32(block.as_u32())
}

impl Selector<'_> {
    /// Emits a phi without inputs: each predecessor adds its own.
    pub fn phi(&mut self, value: Value) -> Src {
        let inst = self.def(value);
        // A VGPR would be unset in the lanes that bring nothing, and the first of them may be read as the value of all.
        let fills_lanes = || inst.args.iter().all(|&arg| self.def(arg).op != Op::Undef);
        let stays_in_vgprs = || inst.args.iter().any(|&arg| self.is_in_vgprs(arg)) && fills_lanes();
        let class = match inst.ty {
            Type::I1 => Class::lane_mask(self.target),
            ty if self.uniformity.is_divergent(value) || stays_in_vgprs() => Class::vector(ty.dwords() as u8),
            ty => Class::scalar(ty.dwords() as u8),
        };
        Src::Reg(self.define(class, Pseudo::Phi, &[]))
    }

    /// Whether a uniform value is in vector registers, or for one that a back edge brings, whether it is likely to be.
    fn is_in_vgprs(&self, value: Value) -> bool {
        let inst = self.def(value);
        let is_float = inst.ty.is_float() && !(inst.ty == Type::F32 && self.target.has(isa::Feature::SaluFloat));
        self.values[value].map_or(is_float && !inst.op.is_constant(), |src| !self.is_scalar(src))
    }

    /// The inputs that the current block gives to the phis of `successor`, whose predecessor number `index` it is.
    pub fn phi_inputs(&mut self, successor: ir::Block, index: usize) {
        for (position, &phi) in self.ir.phis(successor).iter().enumerate() {
            let bank =
                if self.values[phi].is_some_and(|src| self.is_scalar(src)) { Bank::Scalar } else { Bank::Vector };
            let input = match self.get(self.def(phi).args[index]) {
                Src::Undef(_) => Operand::Undef,
                src => self.in_bank(src, bank).into(),
            };
            let insts = if successor == self.block {
                &mut self.insts
            } else {
                &mut self.mir.blocks[block_for(successor)].insts
            };
            insts[position].operands.extend([input, Operand::Block(block_for(self.block))]);
        }
    }

    pub fn terminator(&mut self, value: Value) -> Result<()> {
        let inst = self.def(value);
        let successors = &self.ir[self.block].succs;
        let branch = |opcode, index: usize| Inst::branch(opcode, block_for(successors[index]));
        match inst.op {
            Op::Br => self.push(branch(Opcode::S_BRANCH, 0)),
            Op::CondBr => {
                let opcode = self.branch_on(inst.args[0]);
                self.push(branch(opcode, 0));
                self.push(branch(Opcode::S_BRANCH, 1));
            }
            Op::If | Op::Else | Op::Loop => {
                let pseudo = match inst.op {
                    Op::If => Pseudo::If,
                    Op::Else => Pseudo::Else,
                    _ => Pseudo::Loop,
                };
                let [mask] = self.args(value);
                let operands = [
                    Operand::def(self.saved_lanes(value)),
                    self.sgpr(mask).into(),
                    Operand::Block(block_for(successors[1])),
                ];
                self.push(Inst::new(pseudo, &operands));
                self.push(branch(Opcode::S_BRANCH, 0));
            }
            Op::Ret => self.ret(value)?,
            Op::Unreachable => {}
            _ => return Err(self.unsupported(value)),
        }
        Ok(())
    }

    /// The register for the lanes that an `If`, `Else` or `Loop` turns off. Its readers are selected before it is.
    pub fn saved_lanes(&mut self, value: Value) -> Reg {
        if let Some(Src::Reg(reg)) = self.values[value] {
            return reg;
        }
        let reg = self.mir.new_reg(Class::scalar(self.target.lane_mask_size()));
        self.values[value] = Some(Src::Reg(reg));
        reg
    }

    pub fn join_lanes(&mut self, value: Value) -> Src {
        let [mask] = self.args(value);
        let mask = self.sgpr(mask);
        self.push(Inst { flags: InstFlags::SIDE_EFFECTS, ..Inst::new(Pseudo::Join, &[mask.into()]) });
        Src::Undef(0)
    }

    /// Tests a uniform condition, and gives the branch that is taken if it holds.
    fn branch_on(&mut self, condition: Value) -> Opcode {
        if self.try_scc(condition) {
            return Opcode::S_CBRANCH_SCC1;
        }
        let mask = self.get(condition);
        self.active(mask);
        self.last().operands[0] = Operand::def(self.target.vcc());
        Opcode::S_CBRANCH_VCCNZ
    }
}
