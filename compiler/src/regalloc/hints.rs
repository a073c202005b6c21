//! What each virtual register would gain from particular physical ones, and what it would cost to spill.

use cranelift_entity::EntityRef;
use isa::{Form, Modifiers, Opcode, Target};
use smallvec::SmallVec;

use super::live::is_allocatable;
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Operand, Pseudo, Reg, RegFlags, VReg};

/// Where a register would like to start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hint {
    /// At this unit.
    Unit(u16),
    /// So many registers after where another does.
    Beside(VReg, i8),
}

/// How a virtual register is used.
#[derive(Clone, Default)]
pub struct Usage {
    /// Its reads and writes, each weighted by how often it runs; 0 if it does not appear.
    pub weight: f32,
    /// Best first, with the weight of the copies that each would remove.
    pub hints: SmallVec<[(Hint, f32); 2]>,
    /// What would allow a shorter encoding, unless there are copies to remove.
    pub shortens: Option<Hint>,
}

/// How many times a loop is taken to run.
const ITERATIONS: f32 = 8.0;

/// More hints than this for one register are not worth keeping.
const MAX_HINTS: usize = 8;

/// The usage of every virtual register.
pub fn collect(function: &Function, target: &Target, loops: &Loops<Block>) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); function.classes.len()];
    for &block in &function.layout {
        let weight = ITERATIONS.powi(loops.depth(block).min(20) as i32);
        for inst in &function.blocks[block].insts {
            for vreg in inst.operands.iter().filter_map(|operand| operand.reg()?.vreg()) {
                usages[vreg.index()].weight += if inst.is(Pseudo::ImplicitDef) { f32::MIN_POSITIVE } else { weight };
            }
            if let Some(src) = inst.copied() {
                for (own, other) in [(inst.reg(0), src), (src, inst.reg(0))] {
                    if let Some((vreg, hint)) = own.vreg().zip(copy_hint(function, target, own, other)) {
                        add(&mut usages[vreg.index()], hint, weight);
                    }
                }
            } else {
                encoding_hints(function, target, inst, |vreg, hint| usages[vreg.index()].shortens = Some(hint));
            }
        }
    }
    for usage in &mut usages {
        let rank = |&(hint, weight): &(Hint, f32)| (matches!(hint, Hint::Beside(..)), !weight.to_bits(), hint);
        usage.hints.sort_unstable_by_key(rank);
        usage.hints.extend(usage.shortens.filter(|_| usage.hints.is_empty()).map(|hint| (hint, 0.0)));
    }
    usages
}

fn add(usage: &mut Usage, hint: Hint, weight: f32) {
    if let Some(known) = usage.hints.iter_mut().find(|known| known.0 == hint) {
        known.1 += weight;
    } else if usage.hints.len() < MAX_HINTS {
        usage.hints.push((hint, weight));
    }
}

fn copy_hint(function: &Function, target: &Target, own: Reg, other: Reg) -> Option<Hint> {
    let Reg::Virtual { vreg, offset, .. } = own else { return None };
    let class = function.classes[vreg];
    match other {
        _ if function.bank(other) != class.bank => None,
        Reg::Physical(reg) => {
            let start = reg.index().checked_sub(offset.into())?;
            let fits = is_allocatable(reg) && start % u16::from(class.alignment(target)) == 0;
            fits.then_some(Hint::Unit(reg.unit - u16::from(offset)))
        }
        Reg::Virtual { vreg: beside, offset: at, .. } => {
            let is_alike = at == offset && function.classes[beside].size == class.size;
            (is_alike && beside != vreg).then_some(Hint::Beside(beside, 0))
        }
    }
}

/// Gives the hints that would let `inst` take a shorter encoding.
fn encoding_hints(function: &Function, target: &Target, inst: &Inst, mut give: impl FnMut(VReg, Hint)) {
    let Some(opcode) = inst.opcode() else { return };
    let whole = |operand: &Operand| operand.reg().filter(|&reg| reg.size() == function.class(reg).size)?.vreg();
    let mut share = |own: &Operand, other: &Operand| {
        if let (Some(Reg::Virtual { vreg, offset, .. }), Some(Reg::Virtual { vreg: beside, offset: at, .. })) =
            (own.reg(), other.reg())
            && vreg != beside
            && function.classes[vreg].bank == function.classes[beside].bank
        {
            give(vreg, Hint::Beside(beside, at as i8 - offset as i8));
        }
    };
    let is_short = |bits: &i64| !(-16..=64).contains(bits) && i16::try_from(*bits).is_ok();
    match (opcode, &inst.operands[..]) {
        (_, [dst, src]) if inst.changes_exec() && !inst.has_operand(RegFlags::EARLY_CLOBBER) => share(dst, src),
        (Opcode::S_ADD_I32 | Opcode::S_MUL_I32, [dst, src, Operand::Imm(bits)]) if is_short(bits) => {
            share(dst, src);
            share(src, dst);
        }
        (Opcode::V_FMA_F32 | Opcode::V_MAD_F32, [dst, _, _, addend]) if inst.mods == Modifiers::default() => {
            share(dst, addend);
            share(addend, dst);
        }
        _ if inst.form == Form::E64 && target.has_e32(opcode) => {
            let masks = vcc_operands(function, target, inst, opcode);
            masks
                .into_iter()
                .filter_map(|index| whole(&inst.operands[index]))
                .for_each(|mask| give(mask, Hint::Unit(isa::Reg::VCC.unit)));
        }
        _ => {}
    }
}

/// The operands that the short encoding of `inst` fixes as `vcc`, if nothing else rules that encoding out.
fn vcc_operands(function: &Function, target: &Target, inst: &Inst, opcode: Opcode) -> SmallVec<[usize; 2]> {
    let described = opcode.info().operands();
    let is_mask = |index: &usize| described[*index].ty == isa::ValueType::Mask;
    let masks: SmallVec<[usize; 2]> = (0..described.len()).filter(is_mask).collect();
    let mut sources: SmallVec<[Operand; 4]> =
        inst.operands.iter().copied().filter(|operand| !operand.is_def()).collect();
    let is_short = !masks.is_empty()
        && inst.mods == Modifiers::default()
        && function.short_opcode(opcode, &mut sources, target).is_some();
    if is_short { masks } else { SmallVec::new() }
}
