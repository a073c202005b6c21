//! Matrix multiplication: MFMA on CDNA and WMMA on RDNA.

use isa::{Accepts, Flags, Opcode, Traits};
use smallvec::SmallVec;

use super::{Selector, Src};
use crate::ir::{self, Value};
use crate::mir::{Bank, Class, Inst, InstFlags, Operand, RegFlags};

impl Selector<'_> {
    pub fn matrix(&mut self, value: Value, opcode: Opcode) -> Option<Src> {
        let (info, def) = (self.target.info(opcode)?, self.def(value));
        let mut inst =
            Inst { flags: InstFlags::CONVERGENT, mods: isa::Inst::new(opcode, &[]).mods, ..Inst::new(opcode, &[]) };
        let (mut registers, mut controls) = (SmallVec::<Value, 4>::new(), SmallVec::<u8, 4>::new());
        for (&arg, letter) in def.args.iter().zip(ir::matrix_operands(opcode, def.args.len())?.bytes()) {
            match letter {
                b'#' => controls.push(self.ir.constant(arg)? as u8),
                _ => registers.push(arg),
            }
        }
        let mods = &mut inst.mods;
        match controls[..] {
            [cbsz, abid] if info.is(Traits::MFMA) => (mods.cbsz, mods.abid) = (cbsz & 7, abid & 15),
            [cbsz, abid, blgp] if info.is(Traits::MFMA) => {
                (mods.cbsz, mods.abid, mods.blgp) = (cbsz & 7, abid & 15, blgp & 7)
            }
            // Which half of each register holds the 16-bit accumulator. gfx12 packs them.
            [half] if half == 0 || info.takes_op_sel() => mods.op_sel = (half & 1) << 2,
            [a_is_signed, b_is_signed, clamps] => {
                mods.neg = a_is_signed & 1 | (b_is_signed & 1) << 1;
                mods.flags.set(Flags::CLAMP, clamps != 0);
            }
            [] => {}
            _ => return None,
        }
        let [result, a, b, third] = info.operands() else { return None };
        // A sparse product accumulates in place, and its third operand is the positions of the elements.
        let (accumulator, is_sparse) = (self.get(registers[2]), registers.len() == 4);
        let bank = if result.takes(Accepts::VGPR) { Bank::Vector } else { Bank::Accum };
        let size = Some(result.size(self.target))
            .filter(|&size| size == accumulator.size() && u32::from(size) == def.ty.dwords())?;
        let is_zero =
            self.dwords(accumulator).iter().all(|dword| dword.constant() == Some(0)) && third.takes(Accepts::INLINE);
        // Writing half of each register keeps the other half.
        let in_place = is_sparse || controls.len() == 1 || !is_zero && self.uses[registers[2]].count == 1;
        let reg = self.mir.new_reg(Class::new(bank, size));
        inst.operands.push(Operand::Reg(reg, RegFlags::DEF | RegFlags::EARLY_CLOBBER));
        for (&arg, info) in [registers[0], registers[1]].iter().chain(registers.get(3)).zip([a, b, third]) {
            let src = Some(self.get(arg)).filter(|src| src.size() == info.size(self.target))?;
            inst.operands.push(self.vgpr(src).into());
        }
        inst.operands.push(match in_place {
            true if is_sparse => Operand::tied(self.in_bank(accumulator, bank)),
            true => Operand::Reg(self.in_bank(accumulator, bank), RegFlags::TIED),
            false if is_zero => Operand::Imm(0),
            false => self.in_bank(accumulator, bank).into(),
        });
        self.push(inst);
        Some(Src::Reg(reg))
    }
}
