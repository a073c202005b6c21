//! What code is for: a processor and the modes chosen for it.
//!
//! A target is data. Its [`Family`] picks a column of the instruction tables and the layout of each format; all else
//! that differs between processors is a [`Feature`].

mod feature;
mod processors;

use std::fmt;

pub use feature::Feature;
use feature::Features;
use processors::{PROCESSORS, Processor};

use crate::Reg;

/// The major version of the architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx6 = 6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

impl Generation {
    /// How many SGPRs have operand codes.
    pub(crate) fn sgpr_count(self) -> u32 {
        match self {
            Generation::Gfx6 | Generation::Gfx7 => 104,
            Generation::Gfx8 | Generation::Gfx9 => 102,
            _ => 106,
        }
    }
}

/// Processors that share opcode numbers and field layouts: a column of the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Family {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx90a,
    Gfx940,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// What code assumes about a hardware mode that is chosen at run time (XNACK replay, SRAM ECC).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    /// The processor has no such mode.
    Unsupported,
    /// The code runs either way.
    Any,
    Off,
    On,
}

/// Why there is no such target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetError {
    UnknownProcessor(String),
    /// A real processor outside gfx600 to gfx1201.
    UnsupportedProcessor(String),
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TargetError::UnknownProcessor(name) => write!(f, "'{name}' is not a recognized processor for this target"),
            TargetError::UnsupportedProcessor(name) => {
                write!(f, "processor '{name}' is not supported: the targets are gfx600 to gfx1201")
            }
        }
    }
}

impl std::error::Error for TargetError {}

const R600_PROCESSORS: &str =
    "r600 r630 rs880 rv670 rv710 rv730 rv770 cedar cypress juniper redwood sumo barts caicos cayman turks";

/// A processor and its modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    processor: &'static Processor,
    features: Features,
    pub(crate) family: Family,
    generation: Generation,
    xnack: Setting,
    sramecc: Setting,
}

impl Target {
    /// The target of `-mcpu=CPU -mattr=MATTR`. No processor, or `generic`, means gfx600 and `generic-hsa` gfx700.
    /// Names in `mattr` that [`Target::unknown_features`] lists are ignored.
    pub fn new(cpu: &str, mattr: &str) -> Result<Target, TargetError> {
        let name = match cpu {
            "" | "generic" => "gfx600",
            "generic-hsa" => "gfx700",
            name => name,
        };
        let Some(processor) = PROCESSORS.iter().find(|row| row.names.split(' ').any(|known| known == name)) else {
            let is_real = name.starts_with("gfx125") || R600_PROCESSORS.split(' ').any(|known| known == name);
            let error = if is_real { TargetError::UnsupportedProcessor } else { TargetError::UnknownProcessor };
            return Err(error(name.into()));
        };
        Ok(Target::of(processor, mattr))
    }

    /// The target that the `e_flags` of a code object (version 4 or later) name.
    pub fn from_elf_flags(flags: u32, mattr: &str) -> Option<Target> {
        let processor = PROCESSORS.iter().find(|row| u32::from(row.machine) == flags & 0xff)?;
        let setting =
            |at: u32| [Setting::Unsupported, Setting::Any, Setting::Off, Setting::On][(flags >> at & 3) as usize];
        Some(Target { xnack: setting(8), sramecc: setting(10), ..Target::of(processor, mattr) })
    }

    fn of(processor: &'static Processor, mattr: &str) -> Target {
        let Processor { mut features, family, .. } = *processor;
        let generation = match family {
            Family::Gfx6 => Generation::Gfx6,
            Family::Gfx7 => Generation::Gfx7,
            Family::Gfx8 => Generation::Gfx8,
            Family::Gfx9 | Family::Gfx90a | Family::Gfx940 => Generation::Gfx9,
            Family::Gfx10 => Generation::Gfx10,
            Family::Gfx11 => Generation::Gfx11,
            Family::Gfx12 => Generation::Gfx12,
        };
        let initial = |support| if features.has(support) { Setting::Any } else { Setting::Unsupported };
        let (mut xnack, mut sramecc) = (initial(Feature::XnackSupport), initial(Feature::SrameccSupport));
        for (name, on) in attributes(mattr) {
            let chosen = if on { Setting::On } else { Setting::Off };
            match (name, Feature::from_name(name)) {
                ("xnack", _) if xnack != Setting::Unsupported => xnack = chosen,
                ("sramecc", _) if sramecc != Setting::Unsupported => sramecc = chosen,
                (_, Some(feature)) => features.set(feature, on),
                _ => {}
            }
        }
        if generation < Generation::Gfx10 {
            features.set(Feature::Wave32, false);
            features.set(Feature::Wave64, true);
        } else if !features.has(Feature::Wave64) {
            features.set(Feature::Wave32, true);
        }
        Target { processor, features, family, generation, xnack, sramecc }
    }

    /// The names in `mattr` that mean nothing here.
    pub fn unknown_features(mattr: &str) -> impl Iterator<Item = &str> {
        let names = attributes(mattr).map(|(name, _)| name);
        names.filter(|&name| !matches!(name, "xnack" | "sramecc") && Feature::from_name(name).is_none())
    }

    /// The `gfx` name of every processor.
    pub fn processors() -> impl Iterator<Item = &'static str> {
        PROCESSORS.iter().map(Processor::name)
    }

    /// The processor's `gfx` name.
    pub fn name(&self) -> &'static str {
        self.processor.name()
    }

    /// The major version, the minor one and the stepping: `[9, 0, 10]` for gfx90a.
    pub fn version(&self) -> [u8; 3] {
        // After `gfx` and the major version, the others are a hexadecimal digit each.
        let (major, name) = (self.generation as u8, self.name().trim_end_matches("generic"));
        let mut digits = name.chars().skip(4 + usize::from(major >= 10)).filter_map(|c| c.to_digit(16));
        [major, digits.next().unwrap_or(0) as u8, digits.next().unwrap_or(0) as u8]
    }

    /// The family of its instruction set.
    pub fn generation(&self) -> Generation {
        self.generation
    }

    /// Whether the processor has a feature, or it was turned on.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// This target with a feature turned on or off.
    pub fn with(mut self, feature: Feature, on: bool) -> Target {
        self.features.set(feature, on);
        self
    }

    /// Lanes in a wave: 32 or 64.
    pub fn wave_size(&self) -> u32 {
        if self.has(Feature::Wave64) { 64 } else { 32 }
    }

    /// The size of a lane mask in dwords.
    pub fn lane_mask_size(&self) -> u8 {
        if self.has(Feature::Wave64) { 2 } else { 1 }
    }

    /// `vcc` in wave64 and `vcc_lo` in wave32.
    pub fn vcc(&self) -> Reg {
        Reg { size: self.lane_mask_size(), ..Reg::VCC }
    }

    /// `exec` in wave64 and `exec_lo` in wave32.
    pub fn exec(&self) -> Reg {
        Reg { size: self.lane_mask_size(), ..Reg::EXEC }
    }

    /// Whether the code must allow an access to be replayed after a page fault.
    pub fn xnack(&self) -> Setting {
        self.xnack
    }

    /// Whether the code is for memory with error correction.
    pub fn sramecc(&self) -> Setting {
        self.sramecc
    }

    /// The name with its settings, such as `gfx90a:sramecc+:xnack-`.
    pub fn id(&self) -> String {
        let mut id = String::from(self.name());
        for (name, setting) in [(":sramecc", self.sramecc), (":xnack", self.xnack)] {
            match setting {
                Setting::On => id.extend([name, "+"]),
                Setting::Off => id.extend([name, "-"]),
                Setting::Any | Setting::Unsupported => {}
            }
        }
        id
    }

    /// `e_flags` of a code object of version 4 or later.
    pub fn elf_flags(&self) -> u32 {
        let generic_version = u32::from(self.has(Feature::GenericProcessor));
        u32::from(self.processor.machine)
            | (self.xnack as u32) << 8
            | (self.sramecc as u32) << 10
            | generic_version << 24
    }

    /// How many of `s0`, `s1`, ... a wave may use.
    pub fn addressable_sgprs(&self) -> u32 {
        if self.has(Feature::SgprInitBug) { 96 } else { self.generation.sgpr_count() }
    }

    /// Bytes of LDS that one work-group may use.
    pub fn lds_size(&self) -> u32 {
        match self.generation {
            Generation::Gfx6 => 32 << 10,
            _ if self.has(Feature::Gfx950Insts) => 160 << 10,
            _ => 64 << 10,
        }
    }
}

impl Processor {
    fn name(&self) -> &'static str {
        self.names.split_once(' ').map_or(self.names, |(name, _)| name)
    }
}

fn attributes(mattr: &str) -> impl Iterator<Item = (&str, bool)> {
    let items = mattr.split(',').filter(|item| !item.is_empty());
    items.map(|item| (item.trim_start_matches(['+', '-']), !item.starts_with('-')))
}
