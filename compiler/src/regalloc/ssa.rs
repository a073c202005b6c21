//! Leaves SSA form: phis, tuples and tied operands become copies.
//!
//! A phi gets a register of its own, which each predecessor writes before it branches and its block reads first of
//! all. That is right whatever the phis do with each other's results, and needs no edge to be split. The coalescer
//! then removes nearly all of the copies.

use cranelift_entity::{EntitySet, SecondaryMap};
use isa::Target;

use crate::mir::{Block, Function, Inst, Op, Operand, Pseudo, Reg, RegFlags, Stage};

/// Takes a function from [`Stage::Ssa`] to [`Stage::Virtual`].
pub fn run(function: &mut Function, _: &Target) {
    drop_undefined(function);
    let mut outgoing: SecondaryMap<Block, Vec<Inst>> = SecondaryMap::new();
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let is_lowered = |inst: &Inst| {
            inst.opcode().is_none() && !inst.is(Pseudo::Copy) || inst.has_operand(RegFlags::TIED | RegFlags::UNDEF)
        };
        if !function.blocks[block].insts.iter().any(is_lowered) {
            continue;
        }
        let old = std::mem::take(&mut function.blocks[block].insts);
        let mut new = Vec::with_capacity(old.len() + old.len() / 2 + 1);
        let phis = old.iter().take_while(|inst| inst.is(Pseudo::Phi)).count();
        for inst in old {
            match inst.op {
                Op::Pseudo(Pseudo::Phi) => new.push(lower_phi(function, &inst, &mut outgoing)),
                Op::Pseudo(Pseudo::Tuple) => lower_tuple(&inst, &mut new),
                Op::Pseudo(Pseudo::ImplicitDef) if inst.has_operand(RegFlags::UNDEF) => {}
                Op::Pseudo(Pseudo::Copy) if inst.has_operand(RegFlags::UNDEF) => {
                    new.push(assignment(inst.reg(0), Operand::Undef))
                }
                _ if inst.has_operand(RegFlags::TIED) => untie(inst, &mut new),
                _ => new.push(inst),
            }
        }
        new[..phis].reverse();
        function.blocks[block].insts = new;
    }
    for (block, copies) in outgoing.iter_mut().filter(|(_, copies)| !copies.is_empty()) {
        let data = &mut function.blocks[block];
        let end = data.body_len();
        data.insts.splice(end..end, std::mem::take(copies));
    }
    function.stage = Stage::Virtual;
}

/// Marks the reads of undefined registers, which then need no definition and are never live.
fn drop_undefined(function: &mut Function) {
    let mut undefined = EntitySet::new();
    undefined
        .extend(function.insts().filter(|inst| inst.is(Pseudo::ImplicitDef)).filter_map(|inst| inst.reg(0).vreg()));
    if undefined.is_empty() {
        return;
    }
    for operand in function.blocks.values_mut().flat_map(|data| &mut data.insts).flat_map(|inst| &mut inst.operands) {
        if let Operand::Reg(Reg::Virtual { vreg, .. }, flags) = operand {
            flags.set(RegFlags::UNDEF, undefined.contains(*vreg) || flags.contains(RegFlags::UNDEF));
        }
    }
}

fn assignment(dst: Reg, src: Operand) -> Inst {
    if src == Operand::Undef || src.flags().contains(RegFlags::UNDEF) {
        return Inst::new(Pseudo::ImplicitDef, &[Operand::def(dst)]);
    }
    Inst::copy(dst, src)
}

fn lower_phi(function: &mut Function, phi: &Inst, outgoing: &mut SecondaryMap<Block, Vec<Inst>>) -> Inst {
    let dst = phi.reg(0);
    // A lane that has left a loop is not written again, so it finds its value where it was.
    if let [_, value, _] = phi.operands[..] {
        return assignment(dst, value);
    }
    let carrier = function.new_reg(function.class(dst));
    for (value, pred) in phi.phi_inputs() {
        outgoing[pred].push(assignment(carrier, value));
    }
    Inst::copy(dst, carrier)
}

fn lower_tuple(tuple: &Inst, out: &mut Vec<Inst>) {
    let mut offset = 0;
    for &piece in &tuple.operands[1..] {
        let size = piece.reg().map_or(1, Reg::size);
        out.push(assignment(tuple.reg(0).slice(offset, size), piece));
        offset += size;
    }
}

fn untie(mut inst: Inst, out: &mut Vec<Inst>) {
    for index in 0..inst.operands.len() {
        let Operand::Reg(input, flags) = inst.operands[index] else { continue };
        if !flags.contains(RegFlags::TIED) {
            continue;
        }
        let shared = inst.reg(flags.tie()).slice(0, input.size());
        if !flags.contains(RegFlags::UNDEF) {
            out.push(Inst::copy(shared, input));
        }
        inst.operands[index] = Operand::Reg(shared, flags);
    }
    out.push(inst);
}
