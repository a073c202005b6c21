//! A decoded instruction: what it does, and what the checks need to know about it.

use std::ops::Range;

use isa::{Inst, Reg};

use crate::Result;
use crate::check::Queue;
use crate::memory::Memory;
use crate::wave::Wave;

/// Executes an instruction. The wave's `pc` is already past it.
pub type Action = Box<dyn Fn(&mut Wave, &mut Memory) -> Result<()>>;

pub struct Step {
    pub inst: Inst,
    /// In bytes.
    pub size: u64,
    pub uses: Uses,
    pub action: Action,
}

/// Stands for the hardware registers that `s_setreg` writes, in a unit that no operand names.
pub const HARDWARE_REGISTERS: Reg = Reg { unit: 200, size: 1 };

bitflags::bitflags! {
    /// The kinds of instruction that rules speak of.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Kind: u32 {
        const SALU = 1;
        const VALU = 1 << 1;
        const SMEM = 1 << 2;
        /// Buffer, flat, global and scratch instructions.
        const VMEM = 1 << 3;
        const DS = 1 << 4;
        const TRANSCENDENTAL = 1 << 5;
        const DPP = 1 << 6;
        /// `v_readlane`, `v_readfirstlane` and `v_writelane`.
        const ONE_LANE = 1 << 7;
        const PERMLANE = 1 << 8;
        /// Writes a result elsewhere than at the bottom of its register.
        const SHIFTED_RESULT = 1 << 9;
        const DOT = 1 << 10;
        const MATRIX = 1 << 11;
        /// A matrix instruction on inputs of 16 bits or fewer.
        const NARROW_MATRIX = 1 << 12;
        const DOUBLE_MATRIX = 1 << 13;
        const STORE = 1 << 14;
        const BUFFER = 1 << 15;
        /// Offsets a register's number by `m0`.
        const RELATIVE = 1 << 16;
        const VECTOR_NOP = 1 << 17;
        /// Leaves a return address, which is written before the jump.
        const CALL = 1 << 18;
    }
}

/// What an instruction reads a register for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Data,
    Carry,
    LaneSelect,
    /// The `vcc` of `v_div_fmas`.
    Scaling,
    /// The addend of a matrix or dot product.
    Accumulator,
    /// Data of over 64 bits that a store reads late.
    WideData,
    /// The `exec` that every vector instruction obeys.
    Execution,
}

#[derive(Default)]
pub struct Uses {
    pub kind: Kind,
    pub reads: Vec<(Reg, Role)>,
    pub writes: Vec<Reg>,
    /// The same registers in halves, two to a unit, each with whether it is written.
    pub halves: Vec<(Range<usize>, bool)>,
    /// The queues that the instruction joins. What it writes arrives when it has left them all.
    pub queues: Vec<Queue>,
    /// The wait states that the instruction gives beyond its own one.
    pub idle: u8,
    /// How many passes a matrix instruction takes.
    pub passes: u8,
}

impl Uses {
    pub fn is(&self, kind: Kind) -> bool {
        self.kind.intersects(kind)
    }

    pub fn read(&mut self, reg: Reg, role: Role) {
        self.reads.push((reg, role));
        self.halves.push((2 * reg.units().start..2 * reg.units().end, false));
    }

    pub fn write(&mut self, reg: Reg) {
        self.writes.push(reg);
        self.halves.extend((reg != Reg::NULL).then(|| (2 * reg.units().start..2 * reg.units().end, true)));
    }

    pub fn registers(&self) -> impl Iterator<Item = Reg> {
        self.reads.iter().map(|read| read.0).chain(self.writes.iter().copied())
    }
}
