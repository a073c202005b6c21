//! Descriptions of operands.

use bitflags::bitflags;

use crate::{Feature, Target};

/// What an operand is for, which is also the name of its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Src0,
    Src1,
    /// The third source, or a lane mask that is read.
    Src2,
    /// The fourth source of an export.
    Src3,
    Vdst,
    /// A scalar result, or the lane mask of a comparison.
    Sdst,
    /// A lane mask that is written beside the result.
    Carry,
    /// A constant that always takes the dword after the instruction.
    Literal,
    /// A constant in the instruction itself.
    Imm,
    Vaddr,
    /// What a store or an atomic sends. A returning buffer or image atomic also writes it.
    Vdata,
    Data0,
    Data1,
    Saddr,
    Srsrc,
    Ssamp,
    Soffset,
    Sbase,
    /// What a scalar store or atomic sends.
    Sdata,
    /// The offset of a scalar access: a number, or an SGPR to which `Modifiers::offset` is added.
    Offset,
    /// `attribute << 2 | channel`.
    Attr,
    /// Where an export goes.
    Target,
    Scale0,
    Scale1,
}

impl Role {
    pub(crate) const COUNT: usize = Role::Scale1 as usize + 1;

    /// The number of a source, which is its bit in `neg`, `abs` and `op_sel`.
    pub fn source(self) -> Option<usize> {
        (self as u8 <= Role::Src2 as u8).then_some(self as usize)
    }

    /// The bit of `op_sel` that picks this operand's high half.
    pub(crate) fn op_sel_bit(self) -> u32 {
        1 << self.source().unwrap_or(3)
    }
}

/// How an operand's bits are read, which decides its inline constants and its syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    B16,
    B32,
    B64,
    F16,
    Bf16,
    F32,
    F64,
    PkB16,
    PkF16,
    PkBf16,
    PkF32,
    /// A bit for each lane.
    Mask,

    // Constants in the instruction itself. The decoder gives their bits zero-extended.
    Int,
    S16,
    U16,
    Branch,
    Endpgm,
    Version,
    Waitcnt,
    Depctr,
    DelayAlu,
    Hwreg,
    Sendmsg,
    GprIdx,
    Attr,
    Slot,
    Export,
    /// The offset of a scalar access, which the decoder sign-extends.
    Offset,
}

impl ValueType {
    /// Whether the operand holds floating-point numbers.
    pub fn is_float(self) -> bool {
        use ValueType::*;
        matches!(self, F16 | Bf16 | F32 | F64 | PkF16 | PkBf16 | PkF32)
    }

    /// Whether the operand is a register, an inline constant or a literal, rather than a field's plain bits.
    pub fn is_value(self) -> bool {
        self as u8 <= ValueType::Mask as u8
    }

    /// The width of a constant of this type.
    pub fn bits(self) -> u32 {
        match self {
            ValueType::B16 | ValueType::F16 | ValueType::Bf16 => 16,
            ValueType::B64 | ValueType::F64 => 64,
            _ => 32,
        }
    }
}

bitflags! {
    /// What may stand as an operand.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Accepts: u16 {
        const VGPR = 1 << 0;
        const AGPR = 1 << 1;
        /// SGPRs and the special registers.
        const SGPR = 1 << 2;
        const INLINE = 1 << 3;
        const LITERAL = 1 << 4;
        const OFF = 1 << 5;
        /// The `neg` and `abs` modifiers.
        const NEG = 1 << 6;
        const SEXT = 1 << 7;
        /// Half of a VGPR, from gfx11.
        const HALF = 1 << 8;
        const NO_M0 = 1 << 9;
        const NO_EXEC = 1 << 10;
        const NO_NULL = 1 << 11;
        /// Goes to or comes from memory, and so may be an AGPR on gfx90a.
        const DATA = 1 << 12;
        /// Only VCC, which is printed but not encoded.
        const VCC_ONLY = 1 << 13;
        /// `lds_direct`, which a source that takes both VGPRs and SGPRs needs no mark for.
        const LDS_DIRECT = 1 << 14;
        /// No register but M0.
        const ONLY_M0 = 1 << 15;
    }
}

/// The description of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperandInfo {
    pub role: Role,
    pub ty: ValueType,
    pub accepts: Accepts,
    /// The size of its register. In an [`OpInfo`](crate::OpInfo) this is for wave32; see [`OperandInfo::size`].
    pub dwords: u8,
    /// The size in wave64, or of 16-bit buffer data that is not packed.
    other_dwords: u8,
    /// Whether the instruction writes it.
    pub def: bool,
    /// Whether the instruction reads it.
    pub read: bool,
}

impl OperandInfo {
    pub(crate) const fn new(
        role: Role,
        ty: ValueType,
        [dwords, other_dwords]: [u8; 2],
        accepts: Accepts,
    ) -> OperandInfo {
        let def = matches!(role, Role::Vdst | Role::Sdst | Role::Carry);
        OperandInfo { role, ty, accepts, dwords, other_dwords, def, read: !def }
    }

    /// The size of its register on `target`.
    #[inline]
    pub fn size(&self, target: &Target) -> u8 {
        if self.dwords == self.other_dwords {
            return self.dwords;
        }
        // Buffer data grows when it is unpacked. In wave64 a lane mask grows, and a matrix shrinks.
        let is_buffer_data = self.ty != ValueType::Mask && self.other_dwords > self.dwords;
        let is_other = target.has(if is_buffer_data { Feature::UnpackedD16 } else { Feature::Wave64 });
        if is_other { self.other_dwords } else { self.dwords }
    }

    pub(crate) fn set_size(&mut self, dwords: u8) {
        (self.dwords, self.other_dwords) = (dwords, dwords);
    }

    pub(crate) fn takes_lds_direct(&self) -> bool {
        self.dwords == 1 && (self.accepts.contains(Accepts::VGPR | Accepts::SGPR) || self.takes(Accepts::LDS_DIRECT))
    }

    /// Whether any of `kinds` may stand here.
    pub fn takes(&self, kinds: Accepts) -> bool {
        self.accepts.intersects(kinds)
    }
}
