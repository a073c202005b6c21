//! From machine IR to the instructions that `isa` prints and encodes.

use isa::object::RelocationKind;
use isa::{Accepts, Feature, Opcode, Target};

use crate::abi::RETURN_ADDRESS;
use crate::mir::{Function, Inst, Op, Operand, Pseudo, Reg, RegFlags, Relocation};

/// The instruction that the hardware runs, if there is one. A block or a symbol becomes an expression whose number is
/// the operand's index in `inst`.
#[inline]
pub fn lower(inst: &Inst, function: &Function, target: &Target) -> Option<isa::Inst> {
    match inst.op {
        Op::Isa(opcode) => {
            let mut lowered = isa::Inst { opcode, form: inst.form, operands: isa::Operands::new(), mods: inst.mods };
            for (index, operand) in inst.operands.iter().enumerate() {
                if operand.flags().contains(RegFlags::IMPLICIT) {
                    break;
                }
                lowered.operands.push(lower_operand(operand, index));
            }
            if target.has(Feature::RealTrue16) {
                name_halves(&mut lowered, target);
            }
            Some(lowered)
        }
        Op::Pseudo(Pseudo::Call) => Some(isa::Inst::new(
            Opcode::S_SWAPPC_B64,
            &[RETURN_ADDRESS.into(), lower_operand(inst.operands.first()?, 0)],
        )),
        Op::Pseudo(Pseudo::Return) if !function.convention.is_entry() => {
            let to = if inst.has_callee() { lower_operand(&inst.operands[0], 0) } else { RETURN_ADDRESS.into() };
            Some(isa::Inst::new(Opcode::S_SETPC_B64, &[to]))
        }
        Op::Pseudo(_) => None,
    }
}

fn lower_operand(operand: &Operand, index: usize) -> isa::Operand {
    match *operand {
        Operand::Reg(Reg::Physical(reg), _) => reg.into(),
        Operand::Imm(bits) => bits.into(),
        Operand::Block(_) | Operand::Symbol(_) => isa::Operand::Expr(index as u32),
        // The encoder refuses `off` in place of what an earlier pass should have replaced.
        _ => isa::Operand::Off,
    }
}

/// Where 16-bit operands are halves of VGPRs, a value in a whole VGPR is in the half that `op_sel` picks.
fn name_halves(inst: &mut isa::Inst, target: &Target) {
    let has_halves = |info: &isa::OpInfo| info.operands().iter().any(|slot| slot.takes(Accepts::HALF));
    if !target.info(inst.opcode).is_some_and(has_halves) {
        return;
    }
    let slots = inst.operand_infos(target);
    for (operand, slot) in inst.operands.iter_mut().zip(slots) {
        if let Some(reg) = operand.reg().filter(|reg| reg.is_vgpr() && slot.takes(Accepts::HALF)) {
            *operand = isa::Operand::Half(reg, inst.mods.op_sel >> slot.role.source().unwrap_or(3) & 1 != 0);
        }
    }
}

/// The bytes that an instruction takes; for inline assembly, a bound.
pub fn size_of(inst: &Inst, function: &Function, target: &Target) -> u32 {
    if let Some(asm) = function.inline_asm(inst) {
        return asm.template.lines().map(size_of_statement).fold(0, u32::saturating_add);
    }
    lower(inst, function, target).map_or(0, |inst| isa::encoded_size(&inst, target) as u32)
}

/// A macro or a repetition may take more. The assembler then refuses a branch that does not reach.
fn size_of_statement(text: &str) -> u32 {
    const LONGEST_INSTRUCTION: u32 = 20;
    let mut words = text.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    match (words.next(), words.next().and_then(|count| count.parse().ok())) {
        (Some(".space" | ".zero" | ".skip"), Some(bytes)) => bytes,
        _ => LONGEST_INSTRUCTION,
    }
}

/// A relocation's kind in an object, and its suffix in assembly.
pub fn relocation(relocation: Relocation) -> (RelocationKind, &'static str) {
    match relocation {
        Relocation::Rel32Lo => (RelocationKind::Rel32Lo, "@rel32@lo"),
        Relocation::Rel32Hi => (RelocationKind::Rel32Hi, "@rel32@hi"),
        Relocation::GotPcRel32Lo => (RelocationKind::GotPcRel32Lo, "@gotpcrel32@lo"),
        Relocation::GotPcRel32Hi => (RelocationKind::GotPcRel32Hi, "@gotpcrel32@hi"),
        Relocation::Abs32Lo => (RelocationKind::Abs32Lo, "@abs32@lo"),
        Relocation::Abs32Hi => (RelocationKind::Abs32Hi, "@abs32@hi"),
    }
}
