//! Where a lane's memory access goes.

use isa::{Feature, Flags, Generation, Operand, Reg};

use super::Planner;
use crate::Result;
use crate::memory::{self, Memory, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::step::Role;
use crate::wave::Wave;

#[derive(Clone, Copy)]
pub enum Location {
    Global(u64),
    Lds(u32),
    /// An offset into the lane's own stack.
    Stack(i64),
    /// Beyond a buffer resource's range, where loads give zero and stores are dropped.
    Nowhere,
}

/// Finds the bytes of a lane's access that start this far into it and have this size.
pub type Locate = Box<dyn Fn(&Wave, usize, u32, u32) -> Result<Location>>;

impl Location {
    pub fn bytes<'a>(
        self,
        wave: &'a mut Wave,
        memory: &'a mut Memory,
        lane: usize,
        size: usize,
        writes: bool,
    ) -> Result<Option<&'a mut [u8]>> {
        Ok(Some(match self {
            Self::Global(address) => memory.global(address, size, writes)?,
            Self::Lds(address) => memory.lds(address, size, wave.index, writes.then(|| wave.waits.lds_ticket()))?,
            Self::Stack(offset) => {
                let each = wave.scratch.len() / wave.size;
                &mut wave.scratch[lane * each..][memory::within(offset, size, each, true, "the stack")?]
            }
            Self::Nowhere => return Ok(None),
        }))
    }

    pub fn is_aligned(self, to: u64) -> bool {
        match self {
            Self::Global(address) => address.is_multiple_of(to),
            Self::Lds(address) => u64::from(address).is_multiple_of(to),
            Self::Stack(offset) => (offset as u64).is_multiple_of(to),
            Self::Nowhere => true,
        }
    }
}

/// The fields of a buffer resource that matter to an untyped access.
pub struct Resource {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    is_swizzled: bool,
    last_dword: u32,
}

impl Resource {
    pub fn read(wave: &Wave, reg: Reg) -> Self {
        let first = wave.scalar(reg);
        let [records, last_dword] = [2, 3].map(|dword| wave.scalar(reg.part(dword, 1)));
        let (base, stride) = (first & 0xffff_ffff_ffff, first >> 48 & 0x3fff);
        Self { base, stride, records, is_swizzled: first >> 63 != 0, last_dword: last_dword as u32 }
    }

    /// The resource that a kernel gets for its stack: swizzled by dwords over 64 lanes, and without a range.
    pub fn for_scratch() -> [u64; 2] {
        [memory::scratch_address(0) | 1 << 63, 0x00e8_0000_ffff_ffff]
    }

    /// Whether `end` bytes into a record are out of range ("Range Checking" in the manuals).
    fn excludes(&self, index: Option<u64>, end: u64, scalar_offset: u64, has_modes: bool) -> bool {
        let beyond_records = index.unwrap_or(0) >= self.records;
        match self.last_dword >> 28 & 3 {
            _ if !has_modes && index.is_some() && self.stride != 0 => beyond_records,
            _ if !has_modes => end > self.records,
            0 => beyond_records || end > self.stride,
            1 => beyond_records,
            2 => self.records == 0,
            _ => end + scalar_offset > self.records,
        }
    }
}

impl Planner<'_> {
    /// The address of a flat, global or scratch instruction, from its vector operand and its last one.
    pub(super) fn flat_address(&mut self, vector: usize) -> Option<Locate> {
        let (offset, last) = (i64::from(self.inst.mods.offset), self.inst.operands.len() - 1);
        let address = self.plain(vector, Role::Data)?;
        let checks_base = !self.target.has(Feature::ArchitectedFlatScratch);
        let stack = move |wave: &Wave, offset: i64| {
            if checks_base && wave.scalar(Reg::FLAT_SCRATCH) != memory::scratch_address(wave.index) {
                Err("flat_scratch does not point at the wave's stack")?;
            }
            Ok(Location::Stack(offset))
        };
        if self.unit == "flat" {
            return Some(Box::new(move |wave, lane, part, _| {
                // The offset has no say in which memory is meant.
                let (base, offset) = (address.lane(wave, lane), offset + i64::from(part));
                match (base >> 32) as u32 {
                    SHARED_APERTURE => Ok(Location::Lds((base as u32).wrapping_add(offset as u32))),
                    PRIVATE_APERTURE => stack(wave, i64::from(base as u32) + offset),
                    _ => Ok(Location::Global(base.wrapping_add_signed(offset))),
                }
            }));
        }
        let base = self.plain(last, Role::Data)?;
        let (is_global, is_signed) = (self.unit == "global", self.since(Generation::Gfx12));
        Some(Box::new(move |wave, lane, part, _| {
            let (terms, offset) = ([address.lane(wave, lane), base.uniform(wave)], offset + i64::from(part));
            if is_global {
                return Ok(Location::Global(terms[0].wrapping_add(terms[1]).wrapping_add_signed(offset)));
            }
            let [a, b] = terms.map(|term| if is_signed { i64::from(term as i32) } else { i64::from(term as u32) });
            stack(wave, a + b + offset)
        }))
    }

    /// The address of a buffer instruction, from its last three operands.
    pub(super) fn buffer_address(&mut self) -> Option<Locate> {
        let (mods, has_modes) = (self.inst.mods, self.since(Generation::Gfx10));
        let (vector, resource) = (self.plain(1, Role::Data)?, self.input(2, Role::Data)?);
        let scalar = self.plain(3, Role::Data)?;
        let [has_index, has_offset] = [Flags::IDXEN, Flags::OFFEN].map(|flag| mods.flags.contains(flag));
        (resource.size == 4 && !mods.flags.intersects(Flags::LDS | Flags::TFE)).then_some(())?;
        Some(Box::new(move |wave, lane, part, size| {
            let (resource, vector) = (Resource::read(wave, resource), vector.lane(wave, lane));
            let index = has_index.then_some(vector & 0xffff_ffff);
            let own = if has_offset { (vector >> (32 * u32::from(has_index))) as u32 } else { 0 };
            let (offset, scalar) =
                (own.wrapping_add(mods.offset as u32).wrapping_add(part), scalar.uniform(wave) as u32);
            let start = resource.base + u64::from(scalar);
            if resource.is_swizzled {
                // Dwords of the lanes' stacks alternate, so the scalar offset counts the bytes of all of them.
                let into_stack = start.wrapping_sub(memory::scratch_address(wave.index)) as i64;
                if into_stack.unsigned_abs() >> 32 != 0 || into_stack % (4 * wave.size as i64) != 0 {
                    Err("the swizzled resource and its scalar offset do not point at a dword of the wave's stack")?;
                }
                return Ok(Location::Stack(into_stack / wave.size as i64 + i64::from(offset as i32)));
            }
            if resource.excludes(index, u64::from(offset) + u64::from(size), scalar.into(), has_modes) {
                return Ok(Location::Nowhere);
            }
            Ok(Location::Global(start + index.unwrap_or(0) * resource.stride + u64::from(offset)))
        }))
    }

    /// Whether a buffer instruction's scalar offset is a register.
    pub(super) fn has_scalar_offset(&self) -> bool {
        self.unit == "buffer" && matches!(self.operand(3), Some(Operand::Reg(_)))
    }

    pub(super) fn lds_address(&mut self, operand: usize, offset: u32) -> Option<Locate> {
        let address = self.input(operand, Role::Data)?;
        Some(Box::new(move |wave, lane, part, _| {
            Ok(Location::Lds((wave.lane(address, lane) as u32).wrapping_add(offset + part)))
        }))
    }
}
