//! The kinds of instruction that the late passes tell apart.

use isa::{Form, Format, OpInfo, Opcode, Target, Traits};

use crate::mir::{Inst, Op, Pseudo};

bitflags::bitflags! {
    /// The unit that runs an instruction, and what is notable about it. The low half is the opcode's own traits.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Class: u64 {
        const SALU = 1 << 32;
        const VALU = 1 << 33;
        const SMEM = 1 << 34;
        const DS = 1 << 35;
        const EXPORT = 1 << 36;
        const BUFFER = 1 << 37;
        const IMAGE = 1 << 38;
        const FLAT = 1 << 39;
        const GLOBAL = 1 << 40;
        const SCRATCH = 1 << 41;
        const VMEM = Self::BUFFER.bits() | Self::IMAGE.bits() | Self::FLAT.bits() | Self::GLOBAL.bits() | Self::SCRATCH.bits();
        const ASM = 1 << 42;
        /// Takes no room and no time.
        const COMMENT = 1 << 43;

        /// SOPP: a scalar instruction that computes nothing.
        const CONTROL = 1 << 44;
        const BRANCH = Traits::BRANCH.bits();
        const CALL = 1 << 45;
        const RETURN = 1 << 46;

        const LOAD = Traits::LOAD.bits();
        const STORE = Traits::STORE.bits();
        /// Writes back or invalidates a cache.
        const CACHE = 1 << 47;
        /// A scalar access through a buffer resource.
        const DESCRIPTOR = Traits::BUFFER.bits();
        const GDS = 1 << 48;
        /// A vector load whose result goes to LDS.
        const TO_LDS = 1 << 49;
        const SAMPLE = 1 << 50;
        const FLOAT_ATOMIC = 1 << 51;

        const COMPARE = 1 << 52;
        const TRANSCENDENTAL = Traits::TRANSCENDENTAL.bits();
        const DOT = Traits::DOT.bits();
        const MFMA = Traits::MFMA.bits();
        const WMMA = Traits::WMMA.bits();
        /// The precision of an MFMA's factors, if not narrower.
        const SINGLE = 1 << 53;
        const DOUBLE = 1 << 54;
        const ACCUMULATOR_MOVE = 1 << 55;
        const DPP = 1 << 56;
        const PERMUTE = 1 << 57;
        /// Reads one lane of a VGPR, or exchanges lanes between two.
        const PICKS_LANES = 1 << 58;
        const INTERPOLATION = 1 << 59;
        /// Writes part of a VGPR, or its halves separately.
        const PARTIAL = 1 << 60;
        const READS_MASK = 1 << 61;
        const LITERAL = 1 << 62;
    }
}

const FROM_TRAITS: u64 = Class::all().bits() & u32::MAX as u64;
const _: () = assert!(FROM_TRAITS.count_ones() == 8, "a trait has moved into the bits that are the class's own");

impl Class {
    /// The part of an instruction's class that follows from the opcode alone.
    #[inline]
    pub fn of(inst: &Inst, target: &Target) -> Class {
        match inst.op {
            Op::Isa(opcode) => Class::of_opcode(opcode, describe(opcode, target)),
            Op::Pseudo(Pseudo::Call) => Class::SALU | Class::CALL,
            Op::Pseudo(Pseudo::Return) => Class::SALU | Class::RETURN,
            Op::Pseudo(Pseudo::InlineAsm) => Class::ASM,
            Op::Pseudo(Pseudo::ImplicitDef) => Class::COMMENT,
            Op::Pseudo(_) => Class::empty(),
        }
    }

    /// The same, given the opcode's description.
    #[inline]
    pub fn of_opcode(opcode: Opcode, info: &OpInfo) -> Class {
        let unit = match info.format {
            Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc => Class::SALU,
            Format::Sopp => Class::SALU | Class::CONTROL,
            Format::Smem => Class::SMEM,
            Format::Vop1 | Format::Vop2 | Format::Vop3 | Format::Vop3p | Format::Scaled => Class::VALU,
            Format::Vopc => Class::VALU | Class::COMPARE,
            Format::Vintrp | Format::Vinterp => Class::VALU | Class::INTERPOLATION,
            Format::Ds | Format::Ldsdir => Class::DS,
            Format::Exp => return Class::EXPORT,
            Format::Mubuf | Format::Mtbuf => Class::BUFFER,
            Format::Flat => Class::FLAT,
            Format::Global => Class::GLOBAL,
            Format::Scratch => Class::SCRATCH,
            Format::Mimg => Class::IMAGE,
            Format::Vsample => Class::IMAGE | Class::SAMPLE,
        };
        let own = match opcode {
            Opcode::V_ACCVGPR_READ_B32 | Opcode::V_ACCVGPR_WRITE_B32 => Class::ACCUMULATOR_MOVE,
            Opcode::V_PERMLANE16_B32 | Opcode::V_PERMLANEX16_B32 | Opcode::V_PERMLANE64_B32 => Class::PERMUTE,
            Opcode::V_PERMLANE16_VAR_B32 | Opcode::V_PERMLANEX16_VAR_B32 => Class::PERMUTE,
            Opcode::V_READLANE_B32 | Opcode::V_READFIRSTLANE_B32 => Class::PICKS_LANES,
            Opcode::V_PERMLANE16_SWAP_B32 | Opcode::V_PERMLANE32_SWAP_B32 => Class::PICKS_LANES,
            _ if info.format.is_vmem() && info.operands().is_empty() => Class::CACHE,
            _ => Class::empty(),
        };
        unit | own | Class::from_bits_retain(info.traits.bits() & FROM_TRAITS)
    }

    /// Every class that any of `insts` has by its opcode or as DPP.
    pub fn of_all<'a>(insts: impl Iterator<Item = &'a Inst>, target: &Target) -> Class {
        insts.fold(Class::empty(), |all, inst| all | Class::of(inst, target) | Class::of_form(inst.form))
    }

    /// What follows from a vector instruction's encoding.
    pub fn of_form(form: Form) -> Class {
        if matches!(form, Form::Dpp | Form::Dpp8 | Form::E64Dpp | Form::E64Dpp8) { Class::DPP } else { Class::empty() }
    }
}

/// The opcode's description on the target.
#[inline]
pub fn describe(opcode: Opcode, target: &Target) -> &'static OpInfo {
    target.info(opcode).unwrap_or_else(|| opcode.info())
}
