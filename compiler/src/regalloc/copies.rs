//! What becomes of the copies that allocation leaves.
//!
//! Within a block, a later reader of a copy reads the original instead while both are intact, which shortens
//! dependence chains and often leaves the copy dead. The rest become moves.

use isa::{Feature, Format, Opcode as O, Opcode, Reg, Target, ValueType, is_inline_constant};

use super::Intervals;
use super::units::is_allocatable;
use crate::flow::Loops;
use crate::mir::{Bank, Class, Function, Inst, Operand, Pseudo, RegFlags};

/// How many copies are remembered at once.
const WINDOW: usize = 32;

/// Forwards the sources of copies, and removes the copies that this makes dead or that repeat an earlier one.
pub fn propagate(function: &mut Function, target: &Target) {
    let mut changed = false;
    let mut copies: Vec<(Reg, Reg)> = Vec::new();
    for &block in &function.layout {
        copies.clear();
        function.blocks[block].insts.retain_mut(|inst| {
            if !copies.is_empty() {
                changed |= forward(inst, &copies, target);
                let repeats = |(dst, src)| dst == src || copies.contains(&(dst, src)) || copies.contains(&(src, dst));
                if physical_copy(inst).is_some_and(repeats) {
                    return false;
                }
                if inst.is(Pseudo::Call) || inst.changes_exec() {
                    copies.clear();
                }
                for written in inst.writes().filter_map(|reg| reg.physical()) {
                    copies.retain(|(dst, src)| !written.overlaps(*dst) && !written.overlaps(*src));
                }
            }
            let lasts = |&(dst, src): &(Reg, Reg)| !dst.overlaps(src) && is_allocatable(dst) && is_allocatable(src);
            copies.extend(physical_copy(inst).filter(lasts));
            if copies.len() > WINDOW {
                copies.remove(0);
            }
            true
        });
    }
    if changed {
        remove_dead_moves(function);
    }
}

/// Removes the copies and moves of constants whose results nothing reads.
fn remove_dead_moves(function: &mut Function) {
    let intervals = Intervals::new(function, &Loops::of_mir(function));
    let is_free = |reg: Reg| is_allocatable(reg) && !function.reserved.iter().any(|reserved| reserved.overlaps(reg));
    for &block in &function.layout {
        let mut indices = 0..;
        function.blocks[block].insts.retain(|inst| {
            let index = indices.next().unwrap_or_default();
            !((inst.is(Pseudo::Copy) || inst.is_move_of_constant())
                && inst.reg(0).physical().is_some_and(is_free)
                && intervals.is_unread(block, index, inst.reg(0)))
        });
    }
}

fn physical_copy(inst: &Inst) -> Option<(Reg, Reg)> {
    let src = inst.copied()?.physical()?;
    Some((inst.reg(0).physical()?, src))
}

/// Vector arithmetic is left alone, since which scalars it may read depends on its encoding.
fn forward(inst: &mut Inst, copies: &[(Reg, Reg)], target: &Target) -> bool {
    let is_copy = inst.is(Pseudo::Copy);
    if !is_copy && (inst.format().is_none_or(Format::is_valu) || inst.has_operand(RegFlags::EARLY_CLOBBER)) {
        return false;
    }
    let mut changed = false;
    for operand in inst.operands.iter_mut().filter(|operand| operand.flags().is_empty()) {
        let Some(used) = operand.reg().and_then(|reg| reg.physical()) else { continue };
        let covers = |(dst, _): &&(Reg, Reg)| dst.unit <= used.unit && used.units().end <= dst.units().end;
        let Some((dst, src)) = copies.iter().find(covers) else { continue };
        let original = src.part((used.unit - dst.unit) as u8, used.size);
        let bank = Bank::of(original);
        let is_aligned = original.index() % u16::from(Class::new(bank, used.size).alignment(target)) == 0;
        if is_aligned && (bank == Bank::of(used) || is_copy && bank != Bank::Accum && used.is_vgpr()) {
            *operand = original.into();
            changed = true;
        }
    }
    changed
}

/// Replaces every copy with moves.
pub fn lower(function: &mut Function, target: &Target) {
    let needs_spare = function.budget.limit(Bank::Accum) > 0;
    let spare = if needs_spare { unused_vgpr(function) } else { Reg::vgpr(0, 1) };
    for &block in &function.layout {
        if !function.blocks[block].insts.iter().any(|inst| inst.is(Pseudo::Copy)) {
            continue;
        }
        let old = std::mem::take(&mut function.blocks[block].insts);
        let mut mover = Mover { target, spare, out: Vec::with_capacity(old.len() + 8) };
        for inst in old {
            match inst.is(Pseudo::Copy).then(|| (inst.reg(0).physical(), inst.operands[1])) {
                Some((Some(dst), Operand::Imm(bits))) => mover.constant(dst, bits),
                Some((Some(dst), src)) => match src.reg().and_then(|src| src.physical()) {
                    Some(src) => mover.register(dst, src),
                    None => mover.dword(dst, src),
                },
                _ => mover.out.push(inst),
            }
        }
        function.blocks[block].insts = mover.out;
    }
}

/// The lowest VGPR that no instruction names. Where it is needed, the budget keeps the last one free.
fn unused_vgpr(function: &Function) -> Reg {
    let mut is_named = [false; Reg::UNITS];
    let named = function.insts().flat_map(|inst| &inst.operands).filter_map(|operand| operand.reg()?.physical());
    named.for_each(|reg| is_named[reg.units()].fill(true));
    let limit = function.budget.limit(Bank::Vector);
    Reg::vgpr((0..limit).find(|&index| !is_named[usize::from(Reg::vgpr(index, 1).unit)]).unwrap_or(limit), 1)
}

struct Mover<'a> {
    target: &'a Target,
    /// A free VGPR, for where AGPRs can be written only from VGPRs.
    spare: Reg,
    out: Vec<Inst>,
}

impl Mover<'_> {
    fn emit(&mut self, opcode: Opcode, dst: Reg, src: Operand) {
        self.out.push(Inst::new(opcode, &[Operand::def(dst), src]));
    }

    fn dword(&mut self, dst: Reg, src: Operand) {
        let from = src.reg().and_then(|src| src.physical()).map(Bank::of);
        let is_direct = self.target.has(Feature::Gfx90aInsts);
        let is_inline = src.imm().is_some_and(|bits| is_inline_constant(bits, ValueType::B32, self.target));
        let opcode = match (Bank::of(dst), from) {
            (Bank::Scalar, _) => O::S_MOV_B32,
            (Bank::Vector, Some(Bank::Accum)) => O::V_ACCVGPR_READ_B32,
            (Bank::Vector, _) => O::V_MOV_B32,
            (Bank::Accum, Some(Bank::Accum)) if is_direct => O::V_ACCVGPR_MOV_B32,
            (Bank::Accum, Some(Bank::Scalar)) if is_direct => O::V_ACCVGPR_WRITE_B32,
            (Bank::Accum, _) if is_inline || from == Some(Bank::Vector) => O::V_ACCVGPR_WRITE_B32,
            (Bank::Accum, _) => {
                self.dword(self.spare, src);
                return self.dword(dst, self.spare.into());
            }
        };
        self.emit(opcode, dst, src);
    }

    /// Moves two aligned dwords. `high` says which half of `src` a packed move takes for the second.
    fn pair(&mut self, dst: Reg, src: Operand, high: u8) {
        if dst.is_scalar() || self.target.has(Feature::Gfx940Insts) && high == 1 {
            return self.emit(if dst.is_scalar() { O::S_MOV_B64 } else { O::V_MOV_B64 }, dst, src);
        }
        let mut inst = Inst::new(O::V_PK_MOV_B32, &[Operand::def(dst), src, src]);
        (inst.mods.op_sel, inst.mods.op_sel_hi) = (high << 1, 3);
        self.out.push(inst);
    }

    fn moves_pairs(&self, dst: Reg) -> bool {
        dst.is_scalar() || dst.is_vgpr() && self.target.has(Feature::Gfx90aInsts)
    }

    fn constant(&mut self, dst: Reg, bits: i64) {
        let dword = |at: u8| i64::from((bits >> (32 * u32::from(at)).min(63)) as i32);
        if dst.size == 2 && self.moves_pairs(dst) {
            let is_short = u32::try_from(bits).is_ok() || is_inline_constant(bits, ValueType::B64, self.target);
            if is_short && (dst.is_scalar() || self.target.has(Feature::Gfx940Insts)) {
                return self.pair(dst, Operand::Imm(bits), 1);
            }
            if dst.is_vgpr() && dword(0) == dword(1) && is_inline_constant(dword(0), ValueType::B32, self.target) {
                return self.pair(dst, Operand::Imm(dword(0)), 0);
            }
        }
        (0..dst.size).for_each(|at| self.dword(dst.part(at, 1), Operand::Imm(dword(at))));
    }

    fn register(&mut self, dst: Reg, src: Reg) {
        let is_even = (dst.unit | src.unit).is_multiple_of(2) && (dst.is_scalar() || dst.size.is_multiple_of(2));
        let step = if is_even && self.moves_pairs(dst) && !src.is_agpr() { 2 } else { 1 };
        let mut parts: Vec<u8> = (0..dst.size).step_by(step.into()).collect();
        // Where the two overlap, this order reads each dword before it is overwritten.
        if dst.index() > src.index() {
            parts.reverse();
        }
        let first = self.out.len();
        for at in parts {
            let size = (dst.size - at).min(step);
            let (to, from) = (dst.part(at, size), src.part(at, size).into());
            if size == 2 { self.pair(to, from, 1) } else { self.dword(to, from) }
        }
        // The parts stay in this order, and wait for the whole source at once.
        if let [first, _, ..] = &mut self.out[first..] {
            first.operands.push(Operand::implicit_def(dst));
        }
        if self.out.len() > first + 1 {
            self.out[first..].iter_mut().for_each(|inst| inst.operands.push(Operand::implicit(src)));
        }
    }
}
