//! Operations across the lanes of a wave. Values wider than a dword move a dword at a time.

use isa::{Flags, Form, Generation, Opcode as O, Opcode};

use super::value::Dwords;
use super::{Selector, Src, imm};
use crate::ir::{Intrinsic as I, Intrinsic, Type, Value};
use crate::mir::{Class, InstFlags, Operand, RegFlags};

impl Selector<'_> {
    pub fn across_lanes(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        match intrinsic {
            I::Ballot => Some(self.ballot(value)),
            I::InverseBallot => {
                let [bits] = self.args(value);
                let bits = self.join(&[bits, imm(0)]);
                let mask = self.part(bits, 0, self.target.lane_mask_size());
                Some(self.uniform(mask))
            }
            _ if self.ir.ty(value) == Type::I1 || self.ir.ty(value).dwords() == 0 => None,
            _ => {
                let dwords =
                    (0..self.ir.ty(value).dwords() as u8).map(|index| self.move_dword(value, intrinsic, index));
                let dwords: Dwords = dwords.collect::<Option<_>>()?;
                Some(self.join(&dwords))
            }
        }
    }

    fn ballot(&mut self, value: Value) -> Src {
        let (condition, [mask]) = (self.def(value).args[0], self.args(value));
        let is_exact = self.vector_conditions.contains(condition) && self.uses[condition].block == self.block.into();
        let active = if is_exact { mask } else { self.active(mask) };
        let bits = self.join(&[active, imm(0)]);
        self.part(bits, 0, self.ir.ty(value).dwords() as u8)
    }

    /// One dword of the result of an intrinsic that moves values between lanes.
    fn move_dword(&mut self, value: Value, intrinsic: Intrinsic, index: u8) -> Option<Src> {
        let args = &self.def(value).args;
        let dword = |this: &mut Self, arg: usize| {
            let src = this.get(args[arg]);
            this.dword(src, index.min(src.size() - 1))
        };
        let vgpr = |this: &mut Self, arg| {
            let src = dword(this, arg);
            this.vgpr(src)
        };
        let scalar = |this: &mut Self, arg| match dword(this, arg) {
            Src::Imm(bits @ -16..=64, _) => Operand::Imm(bits),
            src => this.sgpr(src).into(),
        };
        let constant = |this: &Self, arg: usize| this.ir.constant(args[arg]);
        Some(match intrinsic {
            I::ReadFirstLane | I::ReadLane => match dword(self, 0) {
                src if self.is_scalar(src) => src,
                src if intrinsic == I::ReadFirstLane => Src::Reg(self.read_first_lane(src)),
                _ => {
                    let operands = [vgpr(self, 0).into(), scalar(self, 1)];
                    self.convergent(Class::scalar(1), O::V_READLANE_B32, &operands)
                }
            },
            I::WriteLane => {
                let mut operands = [scalar(self, 0), scalar(self, 1), Operand::tied(vgpr(self, 2))];
                // `m0` is the only second scalar that the first generations can read here.
                if let (Some(_), Some(lane)) = (operands[0].reg(), operands[1].reg())
                    && self.target.generation() < Generation::Gfx10
                {
                    self.set_m0(Src::Reg(lane));
                    operands[1] = isa::Reg::M0.into();
                }
                self.convergent(Class::vector(1), O::V_WRITELANE_B32, &operands)
            }
            I::DsPermute | I::DsBpermute => {
                let sum = Some(self.sum(args[0])).filter(|sum| (0..=0xffff).contains(&sum.offset));
                let lane = self.get(sum.map_or(args[0], |sum| sum.base));
                let operands = [self.vgpr(lane).into(), vgpr(self, 1).into()];
                let opcode = if intrinsic == I::DsPermute { O::DS_PERMUTE_B32 } else { O::DS_BPERMUTE_B32 };
                let result = self.convergent(Class::vector(1), opcode, &operands);
                self.last().mods.offset = sum.map_or(0, |sum| sum.offset as i32);
                result
            }
            I::DsSwizzle => {
                let operands = [vgpr(self, 0).into()];
                let result = self.convergent(Class::vector(1), O::DS_SWIZZLE_B32, &operands);
                self.last().mods.offset = (constant(self, 1)? as u16).into();
                result
            }
            I::UpdateDpp => {
                let [control, rows, banks, bounded] = [2, 3, 4, 5].map(|arg| constant(self, arg));
                let operands = [vgpr(self, 1).into(), Operand::tied(vgpr(self, 0))];
                let result = self.permuted(Form::Dpp, &operands, control? as u32)?;
                let mods = &mut self.last().mods;
                (mods.row_mask, mods.bank_mask) = (rows? as u8 & 15, banks? as u8 & 15);
                mods.flags.set(Flags::BOUND_CTRL, bounded? != 0);
                result
            }
            I::MovDpp8 => {
                let src = vgpr(self, 0);
                self.permuted(Form::Dpp8, &[src.into(), Operand::tied(src)], constant(self, 1)? as u32 & 0xff_ffff)?
            }
            I::Permlane16 | I::PermlaneX16 => {
                let operands = [vgpr(self, 1).into(), scalar(self, 2), scalar(self, 3), Operand::tied(vgpr(self, 0))];
                let opcode = if intrinsic == I::Permlane16 { O::V_PERMLANE16_B32 } else { O::V_PERMLANEX16_B32 };
                let result = self.convergent(Class::vector(1), opcode, &operands);
                self.last().mods.op_sel = (constant(self, 4)? | constant(self, 5)? << 1) as u8;
                result
            }
            I::Permlane16Var | I::PermlaneX16Var => {
                let operands = [vgpr(self, 1).into(), vgpr(self, 2).into(), Operand::tied(vgpr(self, 0))];
                let result = self.convergent(Class::vector(1), intrinsic.info().opcodes[0], &operands);
                self.last().mods.op_sel = (constant(self, 3)? | constant(self, 4)? << 1) as u8;
                result
            }
            I::Permlane64 => {
                let operands = [vgpr(self, 0).into()];
                self.convergent(Class::vector(1), O::V_PERMLANE64_B32, &operands)
            }
            _ => return None,
        })
    }

    /// Exchanges some lanes of one value with others of a second, in place.
    pub fn swap_lanes(&mut self, value: Value, opcode: Opcode) -> Option<Src> {
        let [a, b, fetches_inactive, bounded] = self.args(value);
        let (a, b, second) = (self.vgpr(a), self.vgpr(b), self.mir.new_reg(Class::vector(1)));
        let operands =
            [Operand::def(second), Operand::tied(a), Operand::Reg(b, RegFlags::IMPLICIT | RegFlags::tied_to(1))];
        let first = self.convergent(Class::vector(1), opcode, &operands);
        let inst = self.last();
        inst.mods.flags.set(Flags::FI, fetches_inactive.constant()? != 0);
        inst.mods.flags.set(Flags::BOUND_CTRL, bounded.constant()? != 0);
        inst.form = if inst.mods.flags.is_empty() { Form::Plain } else { Form::E64 };
        Some(self.fields(&[first, Src::Reg(second)]))
    }

    fn permuted(&mut self, form: Form, operands: &[Operand], control: u32) -> Option<Src> {
        let result = self.convergent(Class::vector(1), O::V_MOV_B32, operands);
        self.last().form = form;
        self.last().mods.dpp_ctrl = control;
        self.target.supports_form(O::V_MOV_B32, form).then_some(result)
    }

    fn convergent(&mut self, class: Class, opcode: Opcode, operands: &[Operand]) -> Src {
        let result = self.define(class, opcode, operands);
        self.last().flags |= InstFlags::CONVERGENT;
        Src::Reg(result)
    }
}
