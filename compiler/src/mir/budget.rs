//! How many registers a function may use, and how many waves then fit on a SIMD.
//!
//! All waves of a work-group must be resident together, so its size bounds the registers of each. The figures are from
//! the register sections of AMD's ISA manuals.

use isa::{Feature, Generation, Setting, Target};

use super::Bank;
use crate::{abi, ir};

/// Up to the end of the first block of callee-saved VGPRs.
const LEAST_VGPRS_FOR_CALLS: u16 = 48;

/// A function's limits.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// By [`Bank`].
    limits: [u16; 3],
    /// The most waves on one SIMD that are worth aiming for.
    pub waves: u32,
}

impl Default for Budget {
    /// What every target allows every function.
    fn default() -> Self {
        Budget { limits: [80, 64, 0], waves: 4 }
    }
}

impl Budget {
    /// The limits that a function's work-group size, LDS and attributes set.
    pub fn new(function: &ir::Function, target: &Target) -> Self {
        let is_rdna = target.generation() >= Generation::Gfx10;
        let simds = if is_rdna && target.has(Feature::CuMode) { 2 } else { 4 };
        let group = abi::max_work_group_size(function, target).div_ceil(target.wave_size());
        let (mut least, mut most) = (group.div_ceil(simds), max_waves(target));
        if let Some((min, max)) = function.attributes.range("amdgpu-waves-per-eu")
            && (least..=max.unwrap_or(most).min(most)).contains(&min)
        {
            (least, most) = (min, max.unwrap_or(most).min(most));
        }
        let lds = target.lds_size() * if is_rdna && simds == 4 { 2 } else { 1 };
        let by_lds = lds.checked_div(function.lds_size).map_or(most, |groups| (groups * group).div_ceil(simds));
        let asked = |name, limit: u32| {
            function
                .attributes
                .range(name)
                .map(|range| range.0)
                .filter(|&asked| asked >= 16)
                .map_or(limit, |asked| asked.min(limit))
        };
        let mut sgprs = (asked("amdgpu-num-sgpr", sgprs_for(target, least)) - special_sgprs(target))
            .min(target.addressable_sgprs());
        if target.has(Feature::SgprInitBug) {
            sgprs = 96 - special_sgprs(target);
        }
        let vgprs = vgprs_for(target, least);
        let vgprs = if target.has(Feature::Gfx90aInsts) { vgprs } else { asked("amdgpu-num-vgpr", vgprs) };
        Budget { limits: [sgprs as u16, vgprs as u16, 0], waves: most.min(by_lds).max(least) }
    }

    /// Divides the vector registers, once it is known whether the function uses AGPRs.
    pub fn settle(&mut self, target: &Target, uses_agprs: bool, calls_or_is_called: bool) {
        let [_, vgprs, agprs] = &mut self.limits;
        // Arguments have fixed registers, and a caller needs some that calls preserve. Every work-group size allows this.
        let least = if calls_or_is_called { LEAST_VGPRS_FOR_CALLS } else { 0 };
        (*vgprs, *agprs) = match (uses_agprs, target.has(Feature::Gfx90aInsts)) {
            (false, _) => ((*vgprs).clamp(least, 256), 0),
            (true, true) => ((*vgprs / 2).max(least), *vgprs / 2),
            // Two files of the same size. The last VGPR is kept for copies between AGPRs.
            (true, false) => ((*vgprs - 1).max(least), *vgprs),
        };
        if calls_or_is_called {
            // The prologue keeps SGPRs in the lanes of callee-saved VGPRs, whose blocks end at multiples of 16.
            *vgprs = *vgprs / 16 * 16 - 64 / target.wave_size() as u16;
        }
    }

    /// How many registers of a file may be allocated, from its first.
    pub fn limit(&self, bank: Bank) -> u16 {
        self.limits[bank as usize]
    }

    /// The most SGPRs and VGPRs that a wave may use if so many are to share a SIMD.
    pub fn for_waves(&self, target: &Target, waves: u32) -> [u32; 2] {
        [sgprs_for(target, waves).min(self.limits[0].into()), vgprs_for(target, waves).min(self.limits[1].into())]
    }
}

fn max_waves(target: &Target) -> u32 {
    match target.generation() {
        _ if target.has(Feature::Gfx90aInsts) => 8,
        generation if generation < Generation::Gfx10 => 10,
        Generation::Gfx10 if !target.has(Feature::Gfx10_3Insts) => 20,
        _ => 16,
    }
}

/// The SGPRs at the top of a wave's share that `vcc`, `flat_scratch` and `xnack_mask` take.
fn special_sgprs(target: &Target) -> u32 {
    let has_xnack = matches!(target.xnack(), Setting::Any | Setting::On);
    match target.generation() {
        Generation::Gfx7 => 4,
        Generation::Gfx8 | Generation::Gfx9 if has_xnack || !target.has(Feature::ArchitectedFlatScratch) => 6,
        _ => 2,
    }
}

fn sgprs_for(target: &Target, waves: u32) -> u32 {
    match target.generation() {
        Generation::Gfx6 | Generation::Gfx7 => (512 / waves / 8 * 8).min(104),
        Generation::Gfx8 | Generation::Gfx9 => (800 / waves / 16 * 16).min(112),
        _ => 108,
    }
}

fn vgprs_for(target: &Target, waves: u32) -> u32 {
    let (total, granule, addressable) = match target.generation() {
        _ if target.has(Feature::Gfx90aInsts) => (512, 8, 512),
        generation if generation < Generation::Gfx10 => (256, 4, 256),
        _ if target.has(Feature::ExtraVgprs) => (768, 12, 256),
        Generation::Gfx10 if !target.has(Feature::Gfx10_3Insts) => (512, 4, 256),
        _ => (512, 8, 256),
    };
    let scale = 64 / target.wave_size();
    (total / waves / granule * granule * scale).min(addressable)
}
