//! What each virtual register would gain from particular physical ones.

use cranelift_entity::EntityRef;
use isa::{Form, Modifiers, Opcode, Target, Traits, ValueType};
use smallvec::SmallVec;

use super::units::is_allocatable;
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Operand, Reg, RegFlags, VReg};

/// Where a register would like to start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hint {
    /// At this unit.
    Unit(u16),
    /// So many registers after where another does.
    Beside(VReg, i8),
}

/// How many times a loop is taken to run.
const ITERATIONS: f32 = 8.0;

/// More hints than this for one register are not worth keeping.
const MAX_HINTS: usize = 8;

/// How often a block is taken to run.
pub fn frequency(loops: &Loops<Block>, block: Block) -> f32 {
    ITERATIONS.powi(loops.depth(block).min(20) as i32)
}

/// The hints of every virtual register.
pub struct Hints {
    /// For each register, its place in `lists`. Most have none, and share the first.
    places: Vec<u32>,
    lists: Vec<List>,
}

#[derive(Default)]
struct List {
    /// With the weight of the copies that each would remove.
    hints: SmallVec<(Hint, f32), 2>,
    /// What would allow a shorter encoding, unless there are copies to remove.
    shortens: Option<Hint>,
}

impl Hints {
    pub fn new(function: &Function, target: &Target, loops: &Loops<Block>) -> Self {
        let mut all = Hints { places: vec![0; function.classes.len()], lists: vec![List::default()] };
        for &block in &function.layout {
            let weight = frequency(loops, block);
            for inst in &function.blocks[block].insts {
                let Some(src) = inst.copied() else {
                    encoding_hints(function, target, inst, |vreg, hint| all.list(vreg).shortens = Some(hint));
                    continue;
                };
                for (own, other) in [(inst.reg(0), src), (src, inst.reg(0))] {
                    if let Some((vreg, hint)) = own.vreg().zip(copy_hint(function, target, own, other)) {
                        all.list(vreg).add(hint, weight);
                    }
                }
            }
        }
        for List { hints, shortens } in &mut all.lists {
            hints.sort_unstable_by_key(|&(hint, weight)| (matches!(hint, Hint::Beside(..)), !weight.to_bits(), hint));
            if let Some(hint) = shortens.filter(|_| hints.is_empty()) {
                hints.push((hint, 0.0));
            }
        }
        all
    }

    fn list(&mut self, vreg: VReg) -> &mut List {
        let place = &mut self.places[vreg.index()];
        if *place == 0 {
            *place = self.lists.len() as u32;
            self.lists.push(List::default());
        }
        &mut self.lists[*place as usize]
    }

    /// Best first.
    #[inline]
    pub fn of(&self, vreg: VReg) -> impl Iterator<Item = Hint> {
        self.lists[self.places[vreg.index()] as usize].hints.iter().map(|hint| hint.0)
    }
}

impl List {
    fn add(&mut self, hint: Hint, weight: f32) {
        if let Some(known) = self.hints.iter_mut().find(|known| known.0 == hint) {
            known.1 += weight;
        } else if self.hints.len() < MAX_HINTS {
            self.hints.push((hint, weight));
        }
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
        (_, [dst, src]) if opcode.info().is(Traits::WRITES_EXEC) && !inst.has_operand(RegFlags::EARLY_CLOBBER) => {
            share(dst, src)
        }
        (Opcode::S_ADD_I32 | Opcode::S_MUL_I32, [dst, src, Operand::Imm(bits)]) if is_short(bits) => {
            share(dst, src);
            share(src, dst);
        }
        (Opcode::V_FMA_F32 | Opcode::V_MAD_F32, [dst, _, _, addend]) if inst.mods == Modifiers::default() => {
            share(dst, addend);
            share(addend, dst);
        }
        _ if inst.form == Form::E64 && is_short_with_vcc(function, target, inst, opcode) => {
            let operands = opcode.info().operands().iter().zip(&inst.operands);
            let masks = operands.filter(|(described, _)| described.ty == ValueType::Mask);
            masks.filter_map(|(_, mask)| whole(mask)).for_each(|mask| give(mask, Hint::Unit(isa::Reg::VCC.unit)));
        }
        _ => {}
    }
}

/// Whether `inst` has masks, and nothing but their not being `vcc` rules out its short encoding.
fn is_short_with_vcc(function: &Function, target: &Target, inst: &Inst, opcode: Opcode) -> bool {
    if opcode.info().operands().iter().all(|operand| operand.ty != ValueType::Mask) {
        return false;
    }
    let mut inputs = inst.operands.iter().copied().filter(|operand| !operand.is_def());
    let (Some(first), Some(second)) = (inputs.next(), inputs.next()) else { return false };
    target.has_e32(opcode)
        && inst.mods == Modifiers::default()
        && function.short_opcode(opcode, &mut [first, second], target).is_some()
}
