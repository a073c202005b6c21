//! Registers, in one space of 32-bit units that is the same on every target.

use std::fmt;
use std::ops::Range;

use crate::text::{pack, packed_decimal, push_packed};
use crate::{Generation, Target};

/// A register or a tuple of consecutive ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg {
    /// The first unit, below [`Reg::UNITS`].
    pub unit: u16,
    /// The size in dwords.
    pub size: u8,
}

/// The registers that have names instead of numbers.
pub(crate) const NAMED: [(&str, Reg); 29] = [
    ("vcc", Reg::VCC),
    ("vcc_lo", Reg::VCC_LO),
    ("vcc_hi", Reg::VCC_HI),
    ("exec", Reg::EXEC),
    ("exec_lo", Reg::EXEC_LO),
    ("exec_hi", Reg::EXEC_HI),
    ("m0", Reg::M0),
    ("null", Reg::NULL),
    ("flat_scratch", Reg::FLAT_SCRATCH),
    ("flat_scratch_lo", Reg::FLAT_SCRATCH.part(0, 1)),
    ("flat_scratch_hi", Reg::FLAT_SCRATCH.part(1, 1)),
    ("xnack_mask", Reg::XNACK_MASK),
    ("xnack_mask_lo", Reg::XNACK_MASK.part(0, 1)),
    ("xnack_mask_hi", Reg::XNACK_MASK.part(1, 1)),
    ("tba", Reg::TBA),
    ("tba_lo", Reg::TBA.part(0, 1)),
    ("tba_hi", Reg::TBA.part(1, 1)),
    ("tma", Reg::TMA),
    ("tma_lo", Reg::TMA.part(0, 1)),
    ("tma_hi", Reg::TMA.part(1, 1)),
    ("src_shared_base", Reg::SHARED_BASE),
    ("src_shared_limit", Reg::SHARED_LIMIT),
    ("src_private_base", Reg::PRIVATE_BASE),
    ("src_private_limit", Reg::PRIVATE_LIMIT),
    ("src_pops_exiting_wave_id", Reg::POPS_EXITING_WAVE_ID),
    ("src_vccz", Reg::VCCZ),
    ("src_execz", Reg::EXECZ),
    ("src_scc", Reg::SCC),
    ("src_lds_direct", Reg::LDS_DIRECT),
];

/// Where the `src_` registers start in [`NAMED`].
pub(crate) const FIRST_SOURCE: usize = 20;

impl Reg {
    /// How many units there are.
    pub const UNITS: usize = 768;

    /// The vector condition code, as a pair.
    pub const VCC: Reg = Reg { unit: 106, size: 2 };
    /// Its low half, which is all of it in wave32.
    pub const VCC_LO: Reg = Reg { unit: 106, size: 1 };
    /// Its high half.
    pub const VCC_HI: Reg = Reg { unit: 107, size: 1 };
    /// The scalar that LDS accesses, messages and relative moves read.
    pub const M0: Reg = Reg { unit: 124, size: 1 };
    /// Reads as zero and drops writes. Like the `src_` registers, it fits an operand of any size.
    pub const NULL: Reg = Reg { unit: 125, size: 1 };
    /// The mask of active lanes, as a pair.
    pub const EXEC: Reg = Reg { unit: 126, size: 2 };
    /// Its low half, which is all of it in wave32.
    pub const EXEC_LO: Reg = Reg { unit: 126, size: 1 };
    /// Its high half.
    pub const EXEC_HI: Reg = Reg { unit: 127, size: 1 };
    /// Where the wave's private memory starts.
    pub const FLAT_SCRATCH: Reg = Reg { unit: 128, size: 2 };
    /// The lanes whose address translation failed.
    pub const XNACK_MASK: Reg = Reg { unit: 130, size: 2 };
    /// The address of the trap handler.
    pub const TBA: Reg = Reg { unit: 132, size: 2 };
    /// The address of the trap handler's memory.
    pub const TMA: Reg = Reg { unit: 134, size: 2 };
    /// The flat address at which LDS starts.
    pub const SHARED_BASE: Reg = Reg { unit: 136, size: 2 };
    /// The flat address at which LDS ends.
    pub const SHARED_LIMIT: Reg = Reg { unit: 138, size: 2 };
    /// The flat address at which private memory starts.
    pub const PRIVATE_BASE: Reg = Reg { unit: 140, size: 2 };
    /// The flat address at which private memory ends.
    pub const PRIVATE_LIMIT: Reg = Reg { unit: 142, size: 2 };
    /// The wave that last left ordered pixel shading.
    pub const POPS_EXITING_WAVE_ID: Reg = Reg { unit: 144, size: 1 };
    /// The value in LDS that `m0` points to.
    pub const LDS_DIRECT: Reg = Reg { unit: 250, size: 1 };
    /// Whether `vcc` is zero.
    pub const VCCZ: Reg = Reg { unit: 251, size: 1 };
    /// Whether `exec` is zero.
    pub const EXECZ: Reg = Reg { unit: 252, size: 1 };
    /// The scalar condition code.
    pub const SCC: Reg = Reg { unit: 253, size: 1 };

    /// `size` scalar registers, from `s<index>`.
    pub const fn sgpr(index: u16, size: u8) -> Reg {
        Reg { unit: index, size }
    }

    /// `size` of the trap handler's temporaries, from `ttmp<index>`.
    pub const fn ttmp(index: u16, size: u8) -> Reg {
        Reg { unit: 108 + index, size }
    }

    /// `size` vector registers, from `v<index>`.
    pub const fn vgpr(index: u16, size: u8) -> Reg {
        Reg { unit: 256 + index, size }
    }

    /// `size` accumulation registers, from `a<index>`.
    pub const fn agpr(index: u16, size: u8) -> Reg {
        Reg { unit: 512 + index, size }
    }

    /// Whether this is one of `s0` to `s105`.
    pub const fn is_sgpr(self) -> bool {
        self.unit < 106
    }

    /// Whether it is among the trap handler's temporaries.
    pub const fn is_ttmp(self) -> bool {
        matches!(self.unit, 108..124)
    }

    /// Whether all lanes share this register: an SGPR or a special one.
    pub const fn is_scalar(self) -> bool {
        self.unit < 256
    }

    /// Whether it is among the vector registers.
    pub const fn is_vgpr(self) -> bool {
        matches!(self.unit, 256..512)
    }

    /// Whether it is among the accumulation registers.
    pub const fn is_agpr(self) -> bool {
        self.unit >= 512
    }

    /// The number in the name of an SGPR, a trap register, a VGPR or an AGPR.
    pub const fn index(self) -> u16 {
        if self.is_ttmp() { self.unit - 108 } else { self.unit % 256 }
    }

    /// `size` dwords of a tuple, from its dword `offset`.
    pub const fn part(self, offset: u8, size: u8) -> Reg {
        Reg { unit: self.unit + offset as u16, size }
    }

    /// The units that this register covers.
    pub const fn units(self) -> Range<usize> {
        self.unit as usize..self.unit as usize + self.size as usize
    }

    /// Whether the two share a dword.
    pub const fn overlaps(self, other: Reg) -> bool {
        self.unit < other.unit + other.size as u16 && other.unit < self.unit + self.size as u16
    }

    /// Whether the register has one name for operands of every size.
    pub(crate) const fn is_sizeless(self) -> bool {
        matches!(self.unit, 125 | 136..256)
    }

    /// Appends the register's name.
    #[inline(always)]
    pub fn print(self, out: &mut String) {
        match self {
            Reg { unit: unit @ 256..512, size: 1 } => push_packed(out, pack("v") | packed_decimal(unit - 256) << 8),
            _ => self.print_any(out),
        }
    }

    fn print_any(self, out: &mut String) {
        let (prefix, length) = match self.unit {
            256..512 => (pack("v"), 1),
            ..106 => (pack("s"), 1),
            512.. => (pack("a"), 1),
            108..124 => (pack("ttmp"), 4),
            _ => return out.push_str(self.special_name()),
        };
        let first = packed_decimal(self.index());
        if self.size == 1 {
            return push_packed(out, prefix | first << (8 * length));
        }
        push_packed(out, prefix | (pack("[") | first << 8) << (8 * length));
        push_packed(out, pack(":") | packed_decimal(self.index() + u16::from(self.size.max(1)) - 1) << 8);
        out.push(']');
    }

    #[inline(never)]
    fn special_name(self) -> &'static str {
        let is_this = |reg: Reg| reg.unit == self.unit && (reg.size == self.size || self.is_sizeless());
        NAMED.iter().find(|(_, reg)| is_this(*reg)).map_or("<no register>", |(name, _)| name)
    }
}

/// The operand codes of the registers that are not SGPRs or VGPRs, and the generations that have each code.
const SPECIAL_CODES: [(Reg, u32, Generation, Generation); 20] = {
    use Generation::*;
    [
        (Reg::VCC, 106, Gfx6, Gfx12),
        (Reg::EXEC, 126, Gfx6, Gfx12),
        (Reg::M0, 124, Gfx6, Gfx10),
        (Reg::M0, 125, Gfx11, Gfx12),
        (Reg::NULL, 125, Gfx10, Gfx10),
        (Reg::NULL, 124, Gfx11, Gfx12),
        (Reg::SCC, 253, Gfx6, Gfx12),
        (Reg::FLAT_SCRATCH, 104, Gfx7, Gfx7),
        (Reg::FLAT_SCRATCH, 102, Gfx8, Gfx9),
        (Reg::XNACK_MASK, 104, Gfx8, Gfx9),
        (Reg::TBA, 108, Gfx6, Gfx8),
        (Reg::TMA, 110, Gfx6, Gfx8),
        (Reg::SHARED_BASE, 235, Gfx9, Gfx12),
        (Reg::SHARED_LIMIT, 236, Gfx9, Gfx12),
        (Reg::PRIVATE_BASE, 237, Gfx9, Gfx12),
        (Reg::PRIVATE_LIMIT, 238, Gfx9, Gfx12),
        (Reg::POPS_EXITING_WAVE_ID, 239, Gfx9, Gfx10),
        (Reg::VCCZ, 251, Gfx6, Gfx10),
        (Reg::EXECZ, 252, Gfx6, Gfx10),
        (Reg::LDS_DIRECT, 254, Gfx6, Gfx12),
    ]
};

/// The operand codes of the trap registers.
fn ttmp_codes(target: &Target) -> Range<u32> {
    if target.generation() < Generation::Gfx9 { 112..124 } else { 108..124 }
}

impl Reg {
    /// The 9-bit operand code of the first unit, if the target has the whole register. AGPRs share the VGPRs' codes.
    #[inline]
    pub(crate) fn code(self, target: &Target) -> Option<u32> {
        let (index, size) = (u32::from(self.index()), u32::from(self.size));
        if !self.is_scalar() {
            (index + size <= 256).then_some(256 + index)
        } else if self.is_sgpr() {
            (index + size <= target.generation().sgpr_count()).then_some(index)
        } else if self.is_ttmp() {
            let codes = ttmp_codes(target);
            (codes.start + index + size <= codes.end).then_some(codes.start + index)
        } else {
            self.special_code(target)
        }
    }

    fn special_code(self, target: &Target) -> Option<u32> {
        let is_here = |&&(reg, _, first, last): &&(Reg, u32, Generation, Generation)| {
            (first..=last).contains(&target.generation()) && reg.units().contains(&self.unit.into())
        };
        let &(reg, code, ..) = SPECIAL_CODES.iter().find(is_here)?;
        let is_within = self.units().end <= reg.units().end;
        (if reg.is_sizeless() { reg.unit == self.unit } else { is_within })
            .then(|| code + u32::from(self.unit - reg.unit))
    }

    /// The scalar register of `size` dwords with this operand code. Like the hardware, this drops the low bits of a
    /// misaligned tuple's number.
    pub(crate) fn from_scalar_code(code: u32, size: u8, target: &Target) -> Option<Reg> {
        let aligned = |index: u32| index as u16 & !(Reg::scalar_alignment(size) - 1);
        let reg = if code < target.generation().sgpr_count() {
            Reg::sgpr(aligned(code), size)
        } else if ttmp_codes(target).contains(&code) {
            Reg::ttmp(aligned(code - ttmp_codes(target).start), size)
        } else {
            return SPECIAL_CODES.iter().find_map(|&(reg, start, first, last)| {
                let offset = code.checked_sub(start).filter(|_| (first..=last).contains(&target.generation()))?;
                if reg.is_sizeless() {
                    return (offset == 0).then_some(Reg { size: size.min(reg.size), ..reg });
                }
                (offset + u32::from(size) <= reg.size.into()).then(|| reg.part(offset as u8, size))
            });
        };
        reg.code(target).map(|_| reg)
    }

    /// What the number of a tuple of `size` SGPRs must be a multiple of.
    pub const fn scalar_alignment(size: u8) -> u16 {
        if size > 2 { 4 } else { size as u16 }
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = String::new();
        self.print(&mut name);
        f.pad(&name)
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
