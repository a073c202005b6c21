//! What passes ask of an instruction, from its operands and the instruction tables.

use isa::{Accepts, Format, Opcode, Target, Traits};

use super::{Block, Inst, Op, Operand, Pseudo, Reg, RegFlags};

/// The registers that an opcode reads without naming them. A vector instruction's `exec` is left out.
const IMPLICIT_READS: [(Traits, isa::Reg); 4] = [
    (Traits::READS_SCC, isa::Reg::SCC),
    (Traits::READS_VCC, isa::Reg::VCC),
    (Traits::READS_M0, isa::Reg::M0),
    (Traits::READS_EXEC, isa::Reg::EXEC),
];

const IMPLICIT_WRITES: [(Traits, isa::Reg); 3] =
    [(Traits::WRITES_SCC, isa::Reg::SCC), (Traits::WRITES_M0, isa::Reg::M0), (Traits::WRITES_EXEC, isa::Reg::EXEC)];

/// The traits of the opcodes that read or write a register without naming it.
pub const UNNAMED_READS: Traits =
    Traits::READS_SCC.union(Traits::READS_VCC).union(Traits::READS_M0).union(Traits::READS_EXEC);
pub const UNNAMED_WRITES: Traits = Traits::WRITES_SCC.union(Traits::WRITES_M0).union(Traits::WRITES_EXEC);

fn implicit(traits: Traits, table: &'static [(Traits, isa::Reg)]) -> impl Iterator<Item = Reg> {
    table.iter().filter(move |row| traits.intersects(row.0)).map(|row| row.1.into())
}

fn is_exec_output(operand: &Operand) -> bool {
    matches!(operand, Operand::Reg(Reg::Physical(reg), flags) if flags.contains(RegFlags::DEF) && reg.overlaps(isa::Reg::EXEC))
}

impl Inst {
    /// A branch to `to`.
    pub fn branch(opcode: Opcode, to: Block) -> Inst {
        Inst::new(opcode, &[Operand::Block(to)])
    }

    /// The register of an operand that must be one.
    pub fn reg(&self, index: usize) -> Reg {
        self.operands[index].reg().expect("the operand is a register")
    }

    /// `None` for a pseudo-instruction.
    pub fn format(&self) -> Option<Format> {
        self.opcode().map(|opcode| opcode.info().format)
    }

    /// Empty for a pseudo-instruction.
    pub fn traits(&self) -> Traits {
        self.opcode().map_or(Traits::empty(), |opcode| opcode.info().traits)
    }

    /// [`Self::uses`], and the registers that the opcode reads without naming them, except a vector operation's `exec`.
    pub fn reads(&self) -> impl Iterator<Item = Reg> {
        self.uses().chain(Self::unnamed_reads(self.traits()))
    }

    /// The registers that an opcode with `traits` reads without naming them.
    pub fn unnamed_reads(traits: Traits) -> impl Iterator<Item = Reg> {
        implicit(traits, &IMPLICIT_READS)
    }

    /// The registers that an opcode with `traits` writes without naming them.
    pub fn unnamed_writes(traits: Traits) -> impl Iterator<Item = Reg> {
        implicit(traits, &IMPLICIT_WRITES)
    }

    /// [`Self::defs`], and the registers that the opcode writes without naming them.
    pub fn writes(&self) -> impl Iterator<Item = Reg> {
        self.defs().chain(Self::unnamed_writes(self.traits()))
    }

    /// Visits what it reads of the registers that are allocated: [`Self::uses`] and an unnamed `vcc`.
    #[inline]
    pub fn each_input(&self, mut visit: impl FnMut(Reg)) {
        self.uses().for_each(&mut visit);
        if self.traits().intersects(Traits::READS_VCC) {
            visit(isa::Reg::VCC.into());
        }
    }

    /// Passes the register of each operand through `replacement`.
    pub fn map_regs(&mut self, mut replacement: impl FnMut(Reg) -> Reg) {
        for operand in &mut self.operands {
            if let Operand::Reg(reg, _) = operand {
                *reg = replacement(*reg);
            }
        }
    }

    /// Whether any operand has one of `flags`.
    pub fn has_operand(&self, flags: RegFlags) -> bool {
        self.operands.iter().any(|operand| operand.flags().intersects(flags))
    }

    /// The source of a copy from a register.
    pub fn copied(&self) -> Option<Reg> {
        if self.is(Pseudo::Copy) { self.operands[1].reg() } else { None }
    }

    /// Whether it only puts a constant in a register.
    pub fn is_move_of_constant(&self) -> bool {
        use Opcode as O;
        let is_move = matches!(self.op, Op::Pseudo(Pseudo::Copy) | Op::Isa(O::S_MOV_B32 | O::S_MOV_B64 | O::V_MOV_B32));
        is_move && matches!(self.operands[..], [_, Operand::Imm(_)])
    }

    /// The values of a phi, with the blocks that they come from.
    pub fn phi_inputs(&self) -> impl Iterator<Item = (Operand, Block)> {
        self.operands[1..].as_chunks::<2>().0.iter().filter_map(|pair| match pair[1] {
            Operand::Block(block) => Some((pair[0], block)),
            _ => None,
        })
    }

    /// Where it branches to.
    pub fn target(&self) -> Option<Block> {
        match self.operands.last() {
            Some(&Operand::Block(block)) if !self.is(Pseudo::Phi) => Some(block),
            _ => None,
        }
    }

    /// Whether it branches or leaves the function.
    pub fn is_terminator(&self) -> bool {
        self.target().is_some() || self.is(Pseudo::Return) || self.is(Opcode::S_ENDPGM)
    }

    /// Whether it goes to another function, for a while or for good.
    pub fn has_callee(&self) -> bool {
        let is_explicit = |operand: &Operand| !operand.flags().contains(RegFlags::IMPLICIT);
        self.is(Pseudo::Call) || self.is(Pseudo::Return) && self.operands.first().is_some_and(is_explicit)
    }

    /// Whether it may turn lanes on or off.
    pub fn changes_exec(&self) -> bool {
        use Pseudo::*;
        matches!(self.op, Op::Pseudo(If | Else | Loop | Repeat | Waterfall | Join))
            || self.traits().intersects(Traits::WRITES_EXEC)
            || self.operands.iter().any(is_exec_output)
    }

    /// Whether the operand at `index` is one of a memory access or call that cannot be a vector register.
    pub fn takes_only_scalar(&self, index: usize, target: &Target) -> bool {
        let Some(info) = self.opcode().and_then(|opcode| target.info(opcode)) else { return index == 0 };
        // Data and addresses come first and may be left out, so operands are matched from the end.
        let explicit = self.operands.iter().filter(|operand| !operand.flags().contains(RegFlags::IMPLICIT)).count();
        let described = explicit.checked_sub(index + 1).and_then(|from_end| info.operands().iter().nth_back(from_end));
        described.is_some_and(|operand| !operand.takes(Accepts::VGPR))
    }

    /// Whether running it with no lane active has the same effect as skipping it.
    pub fn is_harmless_without_lanes(&self) -> bool {
        use Opcode as O;
        match (self.op, self.format()) {
            (Op::Pseudo(pseudo), _) => pseudo == Pseudo::ImplicitDef,
            (Op::Isa(O::S_NOP), _) => true,
            (Op::Isa(O::V_READFIRSTLANE_B32 | O::V_READLANE_B32 | O::V_WRITELANE_B32), _) => false,
            (_, Some(Format::Sopp | Format::Smem | Format::Exp)) => false,
            (Op::Isa(opcode), format) => {
                !self.flags.contains(super::InstFlags::SIDE_EFFECTS)
                    && (format != Some(Format::Sopk) || matches!(opcode, O::S_MOVK_I32 | O::S_ADDK_I32 | O::S_MULK_I32))
                    && !matches!(opcode, O::S_SETPC_B64 | O::S_SWAPPC_B64)
            }
        }
    }
}
