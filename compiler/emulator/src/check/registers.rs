//! Checks registers against those that the kernel descriptor asks for.

use isa::object::{Descriptor, Field};
use isa::{Feature, Generation, Reg, Target};

use crate::Result;
use crate::step::Uses;

pub struct Allocation {
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    /// Whether `vcc` and `flat_scratch` come out of `sgprs`.
    special_are_counted: bool,
    numbered_used: u32,
    special_used: u32,
}

impl Allocation {
    pub fn new(descriptor: &Descriptor, target: &Target) -> Self {
        let total = descriptor.get(Field::NextFreeVgpr);
        let vgprs = if target.has(Feature::Gfx90aInsts) { descriptor.get(Field::AccumOffset) } else { 256 }.min(total);
        Self {
            vgprs,
            agprs: if target.has(Feature::Gfx90aInsts) { total - vgprs } else { 0 },
            sgprs: descriptor.get(Field::NextFreeSgpr),
            special_are_counted: target.generation() < Generation::Gfx10
                && !target.has(Feature::ArchitectedFlatScratch),
            numbered_used: 0,
            special_used: 0,
        }
    }

    /// How many vector registers a wave must keep, counted from `v0` through the AGPRs.
    pub fn vector_units(&self) -> usize {
        (if self.agprs == 0 { self.vgprs } else { 256 + self.agprs }) as usize
    }

    pub fn check(&mut self, uses: &Uses) -> Result<()> {
        for reg in uses.registers() {
            let end = u32::from(reg.index()) + u32::from(reg.size);
            if reg.is_sgpr() {
                self.numbered_used = self.numbered_used.max(end);
            } else if self.special_are_counted && (reg.overlaps(Reg::VCC) || reg.overlaps(Reg::FLAT_SCRATCH)) {
                self.special_used = self.special_used.max(if reg.overlaps(Reg::VCC) { 2 } else { 6 });
            }
            let (needed, declared, file) = match reg {
                _ if reg.is_vgpr() => (end, self.vgprs, "VGPRs"),
                _ if reg.is_agpr() => (end, self.agprs, "AGPRs"),
                _ => (self.numbered_used + self.special_used, self.sgprs, "SGPRs"),
            };
            if needed > declared {
                Err(format!("with {reg} the kernel needs {needed} {file}, but its descriptor declares {declared}"))?;
            }
        }
        Ok(())
    }
}
