//! Sets of physical registers.

use std::ops::BitOrAssign;

use isa::Reg;

/// A set of registers of any kind.
#[derive(Clone, Copy, PartialEq)]
pub struct Units([u8; Units::BYTES]);

impl Default for Units {
    fn default() -> Units {
        Units([0; Units::BYTES])
    }
}

impl Units {
    const BYTES: usize = Reg::UNITS / 8 + 8;

    /// The byte that a register starts in, and its bits in the eight from there.
    #[inline]
    fn place(reg: Reg) -> (usize, u64) {
        (usize::from(reg.unit / 8), ((1 << reg.size) - 1) << (reg.unit % 8))
    }

    #[inline]
    fn word(&self, at: usize) -> u64 {
        self.0[at..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }

    #[inline]
    pub fn add(&mut self, reg: Reg) {
        let (at, bits) = Units::place(reg);
        let word = self.word(at) | bits;
        self.0[at..at + 8].copy_from_slice(&word.to_le_bytes());
    }

    #[inline]
    pub fn has_any(&self, reg: Reg) -> bool {
        let (at, bits) = Units::place(reg);
        self.word(at) & bits != 0
    }

    pub fn meets(&self, other: &Units) -> bool {
        (0..Units::BYTES).step_by(8).any(|at| self.word(at) & other.word(at) != 0)
    }

    pub fn is_empty(&self) -> bool {
        *self == Units::default()
    }
}

impl FromIterator<Reg> for Units {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Units {
        let mut units = Units::default();
        regs.into_iter().for_each(|reg| units.add(reg));
        units
    }
}

/// A set of SGPRs, `vcc`, `m0` and `exec`. Other registers are ignored.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Scalars(u128);

impl Scalars {
    fn of<'a>(regs: impl IntoIterator<Item = &'a Reg>) -> u128 {
        regs.into_iter().filter(|reg| reg.unit < 128).fold(0, |bits, reg| bits | ((1 << reg.size) - 1) << reg.unit)
    }

    pub fn extend<'a>(&mut self, regs: impl IntoIterator<Item = &'a Reg>) {
        self.0 |= Scalars::of(regs);
    }

    pub fn remove(&mut self, regs: &[Reg]) {
        self.0 &= !Scalars::of(regs);
    }

    pub fn has_any_of(self, regs: &[Reg]) -> bool {
        self.0 != 0 && self.0 & Scalars::of(regs) != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl BitOrAssign for Scalars {
    fn bitor_assign(&mut self, other: Scalars) {
        self.0 |= other.0;
    }
}
