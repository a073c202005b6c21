//! Hazards: sequences that the hardware gets wrong unless something comes in between.
//!
//! Up to gfx9 the cure is time, counted in wait states ([`gcn`] and [`matrix`]). From gfx10 on the hardware tracks
//! dependences itself, and what is left are faults with a cure each ([`rdna`], [`gfx12`]). All are found by forward
//! dataflow over a small state, never by searching backwards.

mod gcn;
mod gfx12;
mod matrix;
mod rdna;
mod rewrites;
mod window;

use isa::{Generation, Opcode, Target};
pub use window::Window;

use super::class::Class;
use super::dataflow::{Additions, insert, solve};
use super::facts::Facts;
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Operand};

pub fn run(function: &mut Function, target: &Target, loops: &Loops<Block>) {
    rewrites::run(function, target);
    let present = Class::of_all(function.insts(), target);
    if target.generation() >= Generation::Gfx10 {
        rdna::run(function, target, loops, present);
    }
    match target.generation() {
        Generation::Gfx12 => gfx12::run(function, target, loops),
        Generation::Gfx11 => {}
        _ => add_wait_states(function, target, loops, present),
    }
}

fn add_wait_states(function: &mut Function, target: &Target, loops: &Loops<Block>, present: Class) {
    let (mut additions, mut facts) = (Additions::new(), Facts::default());
    solve(function, loops, Window::new(present), |function, block, window| {
        let insts = &mut function.blocks[block].insts;
        for (at, inst) in insts.iter().enumerate() {
            facts.read(inst, target);
            let mut missing = window.missing(&facts, target);
            window.idle(missing);
            while missing > 0 {
                additions.push((at, Inst::new(Opcode::S_NOP, &[Operand::Imm(i64::from(missing.min(8)) - 1)])));
                missing -= missing.min(8);
            }
            window.issue(&facts, target);
        }
        insert(insts, &mut additions);
    });
}

/// The fields of `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`. A field of zeros waits.
mod depctr {
    use super::*;

    /// SALU writes to SGPRs.
    pub const SA_SDST: u16 = 0x0001;
    /// VALU writes to `vcc`.
    pub const VA_VCC: u16 = 0x0002;
    /// Reads of the sources of memory instructions.
    pub const VM_VSRC: u16 = 0x001c;
    /// VALU writes to SGPRs.
    pub const VA_SDST: u16 = 0x0e00;
    /// VALU writes to VGPRs.
    pub const VA_VDST: u16 = 0xf000;

    pub fn wait(fields: u16) -> Inst {
        Inst::new(Opcode::S_WAITCNT_DEPCTR, &[Operand::Imm((!fields).into())])
    }
}

/// Whether an instruction waits for all VALU results to reach their VGPRs.
pub fn drains_vector_alu(facts: &Facts) -> bool {
    facts.class.intersects(Class::VMEM | Class::DS | Class::EXPORT) || waits_for(facts, depctr::VA_VDST)
}

fn waits_for(facts: &Facts, field: u16) -> bool {
    facts.opcode == Some(Opcode::S_WAITCNT_DEPCTR) && facts.immediate & field == 0
}
