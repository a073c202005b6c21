//! The state of one wave.

use isa::Reg;

use crate::Format;
use crate::check::{Hazards, Waits};

/// The most lanes in a wave.
pub const LANES: usize = 64;

/// What registers and memory hold before they are written. It is a NaN as a float, and out of range as an index.
pub const UNDEFINED: u32 = 0x7ff5_ada5;

pub struct Wave {
    /// The wave's place in its work-group.
    pub index: usize,
    pub size: usize,
    /// The address of the next instruction.
    pub pc: u64,
    /// By [`Reg::unit`].
    pub scalars: [u32; 256],
    /// The VGPRs, then the AGPRs.
    vectors: Vec<[u32; LANES]>,
    pub mode: Mode,
    /// Whether `m0` offsets the VGPRs of vector instructions.
    pub indexes_vgprs: bool,
    /// Each lane's stack, one after the other.
    pub scratch: Vec<u8>,
    pub state: State,
    /// How many barriers the wave has come to.
    pub barriers: u64,
    pub waits: Waits,
    pub hazards: Hazards,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    /// Lets the other waves go first.
    Sleeping,
    AtBarrier,
    Ended,
}

/// The `MODE` register.
#[derive(Clone, Copy)]
pub struct Mode(pub u32);

impl Mode {
    fn denormals(self, format: Format) -> u32 {
        self.0 >> if format == Format::Single { 4 } else { 6 }
    }

    pub fn flushes_inputs(self, format: Format) -> bool {
        self.denormals(format) & 1 == 0
    }

    pub fn flushes_results(self, format: Format) -> bool {
        self.denormals(format) & 2 == 0
    }

    pub fn flushing(self) -> Self {
        Self(self.0 & !0xf0)
    }

    pub fn rounds_to_nearest(self) -> bool {
        self.0 & 0xf == 0
    }

    pub fn clamps_nan(self) -> bool {
        self.0 >> 8 & 1 != 0
    }

    /// Whether a signalling NaN wins in `min` and `max`.
    pub fn is_ieee(self) -> bool {
        self.0 >> 9 & 1 != 0
    }
}

impl Wave {
    pub fn new(index: usize, size: usize, vector_units: usize, scratch_per_lane: usize) -> Self {
        let mut scalars = [UNDEFINED; 256];
        scalars[usize::from(Reg::NULL.unit)] = 0;
        Self {
            index,
            size,
            pc: 0,
            scalars,
            vectors: vec![[UNDEFINED; LANES]; vector_units],
            mode: Mode(0),
            indexes_vgprs: false,
            scratch: vec![UNDEFINED as u8; scratch_per_lane * size],
            state: State::Running,
            barriers: 0,
            waits: Waits::default(),
            hazards: Hazards::default(),
        }
    }

    /// The first two dwords of a scalar register.
    pub fn scalar(&self, reg: Reg) -> u64 {
        let dword = |n: usize| u64::from(self.scalars[usize::from(reg.unit) + n]);
        match reg {
            Reg::VCCZ => (self.mask(Reg::VCC) == 0).into(),
            Reg::EXECZ => (self.exec() == 0).into(),
            Reg { size: 1, .. } => dword(0),
            _ => dword(0) | dword(1) << 32,
        }
    }

    pub fn set_scalar(&mut self, reg: Reg, value: u64) {
        for (n, unit) in reg.units().enumerate().take(if reg == Reg::NULL { 0 } else { 2 }) {
            self.scalars[unit] = (value >> (32 * n)) as u32;
        }
    }

    /// A scalar register as a bit for each lane.
    pub fn mask(&self, reg: Reg) -> u64 {
        self.scalar(reg) & u64::MAX >> (LANES - self.size)
    }

    pub fn exec(&self) -> u64 {
        self.mask(Reg::EXEC)
    }

    pub fn scc(&self) -> bool {
        self.scalar(Reg::SCC) & 1 != 0
    }

    pub fn set_scc(&mut self, value: bool) {
        self.set_scalar(Reg::SCC, value.into());
    }

    /// One dword of a vector register.
    pub fn vector(&self, reg: Reg, dword: usize) -> &[u32; LANES] {
        &self.vectors[usize::from(reg.unit) - 256 + dword]
    }

    pub fn vector_mut(&mut self, reg: Reg, dword: usize) -> &mut [u32; LANES] {
        &mut self.vectors[usize::from(reg.unit) - 256 + dword]
    }

    /// The first two dwords of any register, as a lane sees them.
    pub fn lane(&self, reg: Reg, lane: usize) -> u64 {
        match reg.size {
            _ if reg.is_scalar() => self.scalar(reg),
            1 => self.vector(reg, 0)[lane].into(),
            _ => u64::from(self.vector(reg, 0)[lane]) | u64::from(self.vector(reg, 1)[lane]) << 32,
        }
    }

    pub fn set_lane(&mut self, reg: Reg, lane: usize, value: u64) {
        for dword in 0..usize::from(reg.size.min(2)) {
            self.vector_mut(reg, dword)[lane] = (value >> (32 * dword)) as u32;
        }
    }
}

/// The lanes whose bits are set.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
