//! Registers before and after allocation.

use cranelift_entity::entity_impl;

/// A virtual register: a tuple of dwords that allocation places side by side.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VReg(u32);
entity_impl!(VReg, "%");

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    Scalar,
    Vector,
    /// The matrix unit's AGPRs.
    Accum,
}

impl Bank {
    pub fn of(reg: isa::Reg) -> Bank {
        match reg.unit {
            ..256 => Bank::Scalar,
            256..512 => Bank::Vector,
            512.. => Bank::Accum,
        }
    }

    /// The unit of the file's first register.
    pub fn first_unit(self) -> u16 {
        256 * self as u16
    }
}

/// The registers that a virtual register may be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    pub bank: Bank,
    /// In dwords.
    pub size: u8,
    /// Holds a bit for each lane, so that a phi must merge it under `exec`.
    pub lane_mask: bool,
}

impl Class {
    pub const fn new(bank: Bank, size: u8) -> Class {
        Class { bank, size, lane_mask: false }
    }

    pub const fn scalar(size: u8) -> Class {
        Class::new(Bank::Scalar, size)
    }

    pub const fn vector(size: u8) -> Class {
        Class::new(Bank::Vector, size)
    }

    /// What the number of a register's first dword must be a multiple of.
    pub fn alignment(self, target: &isa::Target) -> u8 {
        match self.bank {
            Bank::Scalar => self.size.next_power_of_two().min(4),
            _ => 1 + u8::from(self.size > 1 && target.has(isa::Feature::AlignedVgprTuples)),
        }
    }

    pub fn lane_mask(target: &isa::Target) -> Class {
        Class { bank: Bank::Scalar, size: target.lane_mask_size(), lane_mask: true }
    }
}

/// A run of dwords in a virtual register, or a physical register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reg {
    Virtual { vreg: VReg, offset: u8, size: u8 },
    Physical(isa::Reg),
}

impl Reg {
    /// In dwords.
    pub fn size(self) -> u8 {
        match self {
            Reg::Virtual { size, .. } => size,
            Reg::Physical(reg) => reg.size,
        }
    }

    /// The `size` dwords that start `at` dwords in.
    pub fn slice(self, at: u8, size: u8) -> Reg {
        debug_assert!(at + size <= self.size());
        match self {
            Reg::Virtual { vreg, offset, .. } => Reg::Virtual { vreg, offset: offset + at, size },
            Reg::Physical(reg) => Reg::Physical(reg.part(at, size)),
        }
    }

    pub fn vreg(self) -> Option<VReg> {
        match self {
            Reg::Virtual { vreg, .. } => Some(vreg),
            Reg::Physical(_) => None,
        }
    }

    pub fn physical(self) -> Option<isa::Reg> {
        match self {
            Reg::Virtual { .. } => None,
            Reg::Physical(reg) => Some(reg),
        }
    }

    /// Whether the two share a dword.
    pub fn overlaps(self, other: Reg) -> bool {
        let start = |reg| match reg {
            Reg::Virtual { offset, .. } => u16::from(offset),
            Reg::Physical(isa::Reg { unit, .. }) => unit,
        };
        self.vreg() == other.vreg()
            && start(self) < start(other) + u16::from(other.size())
            && start(other) < start(self) + u16::from(self.size())
    }
}

impl From<isa::Reg> for Reg {
    fn from(reg: isa::Reg) -> Reg {
        Reg::Physical(reg)
    }
}

bitflags::bitflags! {
    /// How an instruction treats a register operand. With none set, it is an explicit input.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct RegFlags: u16 {
        const DEF = 1;
        /// Not in the assembly text.
        const IMPLICIT = 1 << 1;
        /// An input that shares the register of operand [`RegFlags::tie`].
        const TIED = 1 << 2;
        /// An output that is written before the inputs are read, so shares no register with them.
        const EARLY_CLOBBER = 1 << 3;
        /// An input whose value does not matter.
        const UNDEF = 1 << 4;
        const _ = 0xff << 8;
    }
}

impl RegFlags {
    /// An input that shares the register of the operand at `position`.
    pub fn tied_to(position: u8) -> RegFlags {
        RegFlags::TIED | RegFlags::from_bits_retain(u16::from(position) << 8)
    }

    /// The position of the output that a tied input shares its register with. It is usually 0.
    pub fn tie(self) -> usize {
        (self.bits() >> 8).into()
    }
}
