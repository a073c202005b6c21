//! gfx12's hazard on SGPRs (VALUReadSGPRHazard in Mesa's `README-ISA.md`).
//!
//! Once a VALU instruction has read a pair of SGPRs, the hardware may miss a later write to it, so a read after such
//! a write needs an `s_wait_alu`. A callable function must assume that every pair has been read.

use cranelift_entity::EntityRef;
use isa::{Format, Opcode, Reg, Target, Traits};

use super::depctr::{self, SA_SDST, VA_SDST, VA_VCC};
use crate::flow::Loops;
use crate::late::class::Class;
use crate::late::dataflow::{Additions, State, insert, solve};
use crate::late::facts::Facts;
use crate::late::sets::Scalars;
use crate::mir::{Block, Function, Inst, Operand};

#[derive(Clone, Copy, Default, PartialEq)]
struct Uncommitted {
    /// The pairs that the VALU has read.
    exposed: u64,
    by_scalar_alu: Scalars,
    by_vector_alu: Scalars,
    /// The fields of the wait that a read of `vcc` needs.
    vcc: u16,
}

pub fn run(function: &mut Function, target: &Target, loops: &Loops<Block>) {
    let entry =
        Uncommitted { exposed: if function.convention.is_entry() { 0 } else { u64::MAX }, ..Default::default() };
    let (mut waits, mut facts) = (vec![Vec::new(); function.blocks.len()], Facts::default());
    solve(function, loops, entry, |function, block, state| {
        let waits = &mut waits[block.index()];
        waits.clear();
        for (at, inst) in function.blocks[block].insts.iter().enumerate() {
            if !is_purely_vector(inst) {
                facts.read(inst, target);
                waits.extend(Some((at, state.issue(&facts))).filter(|&(_, fields)| fields != 0));
            }
        }
    });
    let mut additions = Additions::new();
    for (waits, block) in waits.into_iter().zip(function.blocks.values_mut()) {
        for (at, fields) in waits {
            match block.insts[..at]
                .last_mut()
                .filter(|inst| inst.is(Opcode::S_WAITCNT_DEPCTR))
                .map(|inst| &mut inst.operands[0])
            {
                Some(Operand::Imm(bits)) => *bits &= !i64::from(fields),
                _ => additions.push((at, depctr::wait(fields))),
            }
        }
        insert(&mut block.insts, &mut additions);
    }
}

fn is_purely_vector(inst: &Inst) -> bool {
    let is_scalar = |operand: &Operand| operand.reg().and_then(|reg| reg.physical()).is_some_and(Reg::is_scalar);
    inst.format().is_some_and(Format::is_valu)
        && !inst.traits().contains(Traits::READS_VCC)
        && !inst.operands.iter().any(is_scalar)
}

impl Uncommitted {
    /// The fields of the wait that must come before the instruction.
    fn issue(&mut self, facts: &Facts) -> u16 {
        if facts.class.intersects(Class::BUFFER | Class::IMAGE | Class::SMEM) {
            self.commit(SA_SDST | VA_SDST | VA_VCC);
        } else if facts.opcode == Some(Opcode::S_WAITCNT_DEPCTR) {
            self.commit([SA_SDST, VA_SDST, VA_VCC].into_iter().filter(|field| facts.immediate & field == 0).sum());
        }
        if !facts.class.intersects(Class::SALU | Class::VALU) {
            return 0;
        }
        let is_vector = facts.class.contains(Class::VALU);
        let is_tracked = |reg: &&Reg| reg.unit < Reg::M0.unit;
        let mut fields = 0;
        if facts.class.intersects(Class::CALL | Class::RETURN) || facts.opcode == Some(Opcode::S_SETPC_B64) {
            let field = |field, regs: Scalars| if regs.is_empty() { 0 } else { field };
            fields = self.vcc | field(SA_SDST, self.by_scalar_alu) | field(VA_SDST, self.by_vector_alu);
        } else {
            facts.true_reads().iter().filter(is_tracked).for_each(|&reg| fields |= self.read(reg, is_vector));
        }
        self.commit(fields);
        if facts.class.contains(Class::CALL) {
            self.exposed = u64::MAX;
        }
        for reg in facts.true_writes().iter().filter(is_tracked).filter(|reg| self.exposed >> (reg.unit / 2) & 1 != 0) {
            match (reg.overlaps(Reg::VCC), is_vector) {
                (true, true) => self.vcc = VA_VCC,
                (true, false) => self.vcc = SA_SDST,
                (false, true) => self.by_vector_alu.extend([reg]),
                (false, false) => self.by_scalar_alu.extend([reg]),
            }
        }
        fields
    }

    fn read(&mut self, reg: Reg, is_vector: bool) -> u16 {
        let (pair, is_vcc) = (1 << (reg.unit / 2), reg.overlaps(Reg::VCC));
        if self.exposed & pair == 0 {
            self.exposed |= if is_vector { pair } else { 0 };
            return 0;
        }
        // The SALU itself waits for the VALU's writes.
        match (is_vector, is_vcc) {
            (false, true) => self.commit(VA_VCC),
            (false, false) => self.commit(VA_SDST),
            _ => {}
        }
        let field = |field, regs: Scalars| if regs.has_any_of(&[reg]) { field } else { 0 };
        field(SA_SDST, self.by_scalar_alu) | field(VA_SDST, self.by_vector_alu) | if is_vcc { self.vcc } else { 0 }
    }

    fn commit(&mut self, fields: u16) {
        self.vcc &= !fields;
        if fields & SA_SDST != 0 {
            self.by_scalar_alu = Scalars::default();
        }
        if fields & VA_SDST != 0 {
            self.by_vector_alu = Scalars::default();
        }
    }
}

impl State for Uncommitted {
    fn join(&mut self, other: &Uncommitted) -> bool {
        let before = *self;
        self.exposed |= other.exposed;
        self.by_scalar_alu |= other.by_scalar_alu;
        self.by_vector_alu |= other.by_vector_alu;
        self.vcc |= other.vcc;
        *self != before
    }
}
