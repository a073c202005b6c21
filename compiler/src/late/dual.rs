//! VOPD: in wave32, gfx11 and gfx12 issue two simple VALU operations as one instruction if their operands come from
//! different register banks ("Dual Issue VALU" in the RDNA3 manual).

use isa::{Form, Generation, Opcode, Reg, Role, Target};
use smallvec::SmallVec;

use super::facts::literal;
use crate::mir::{Function, Inst, InstFlags, Operand, RegFlags};

/// An instruction that could be half of a pair.
#[derive(Clone, Copy)]
pub struct Half {
    opcode: Opcode,
    /// Some operations can only come second.
    can_lead: bool,
    result: Reg,
    /// The VGPR read through each of the three ports.
    ports: [Option<Reg>; 3],
    scalar: Option<Reg>,
    reads_vcc: bool,
    literal: Option<Operand>,
}

pub fn is_available(target: &Target) -> bool {
    target.generation() >= Generation::Gfx11 && target.wave_size() == 32
}

impl Half {
    pub fn of(inst: &Inst, target: &Target) -> Option<Half> {
        let opcode = inst.opcode().filter(|_| inst.form == Form::Plain && !inst.flags.contains(InstFlags::GLUED))?;
        let can_lead = match opcode {
            Opcode::V_ADD_U32 | Opcode::V_LSHLREV_B32 | Opcode::V_AND_B32 => false,
            Opcode::V_MOV_B32
            | Opcode::V_CNDMASK_B32
            | Opcode::V_ADD_F32
            | Opcode::V_SUB_F32
            | Opcode::V_SUBREV_F32 => true,
            Opcode::V_MUL_F32 | Opcode::V_MUL_LEGACY_F32 | Opcode::V_MIN_F32 | Opcode::V_MAX_F32 => true,
            Opcode::V_FMAC_F32 | Opcode::V_FMAAK_F32 | Opcode::V_FMAMK_F32 | Opcode::V_DOT2C_F32_F16 => true,
            _ => return None,
        };
        let reg = |operand: &Operand| operand.reg()?.physical();
        let info = target.info(opcode)?;
        let source = |role| {
            inst.operands.iter().zip(info.operands()).find(|(_, slot)| slot.role == role).and_then(|(o, _)| reg(o))
        };
        let (result, first, second) = (reg(&inst.operands[0])?, source(Role::Src0), source(Role::Src1));
        let ports = match opcode {
            Opcode::V_FMAMK_F32 => [first, None, second],
            _ => [first, second, info.is(isa::Traits::READS_DEST).then_some(result)],
        };
        Some(Half {
            opcode,
            can_lead,
            result,
            ports: ports.map(|port| port.filter(|reg| reg.is_vgpr())),
            scalar: first.filter(|reg| reg.is_scalar()),
            reads_vcc: opcode == Opcode::V_CNDMASK_B32,
            literal: literal(inst, target),
        })
    }

    /// Whether this and a later instruction can issue together.
    pub fn pairs_with(&self, later: &Half, target: &Target) -> bool {
        let differ = |a: Reg, b: Reg, banks: u16| a.unit % banks != b.unit % banks;
        if !(self.can_lead || later.can_lead)
            || !differ(self.result, later.result, 2)
            || later.ports.contains(&Some(self.result))
        {
            return false;
        }
        // gfx12 reads the second of two moves through the third port.
        let are_moves =
            target.generation() >= Generation::Gfx12 && [self.opcode, later.opcode] == [Opcode::V_MOV_B32; 2];
        let mut ports = self.ports.into_iter().zip(later.ports).zip([4, 4, 2]);
        let banks_differ = are_moves || ports.all(|((a, b), banks)| a.zip(b).is_none_or(|(a, b)| differ(a, b, banks)));
        fn distinct<T: PartialEq>(a: Option<T>, b: Option<T>) -> usize {
            usize::from(a.is_some()) + usize::from(b.is_some() && a != b)
        }
        let literals = distinct(self.literal, later.literal);
        let scalars = distinct(self.scalar, later.scalar) + usize::from(self.reads_vcc) + usize::from(later.reads_vcc);
        banks_differ && literals <= 1 && literals + scalars <= 2
    }
}

/// Joins the neighbours that can issue together. The scheduler has made as many of them as it could.
pub fn run(function: &mut Function, target: &Target) {
    if !is_available(target) {
        return;
    }
    for block in function.blocks.values_mut() {
        let mut waiting = block.insts.first().and_then(|first| Half::of(first, target));
        block.insts.dedup_by(|inst, previous| {
            let half = Half::of(inst, target);
            let earlier = std::mem::replace(&mut waiting, half);
            let Some((earlier, later)) = earlier.zip(half).filter(|(a, b)| a.pairs_with(b, target)) else {
                return false;
            };
            if !earlier.can_lead {
                std::mem::swap(inst, previous);
            }
            join(previous, inst, if earlier.can_lead { later.opcode } else { earlier.opcode });
            waiting = None;
            true
        });
    }
}

fn join(first: &mut Inst, second: &Inst, second_opcode: Opcode) {
    let all = first.operands.iter().chain(&second.operands).copied();
    let is_implicit = |operand: &Operand| operand.flags().contains(RegFlags::IMPLICIT);
    let operands: SmallVec<_, _> =
        all.clone().filter(|operand| !is_implicit(operand)).chain(all.filter(is_implicit)).collect();
    (first.operands, first.form) = (operands, Form::Dual(second_opcode));
}
