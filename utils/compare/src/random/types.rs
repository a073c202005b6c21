//! The types of a random program, and constants that sit at their edges.

use std::fmt;

use emulator::Format;
use fastrand::Rng;

/// The type of one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u32),
    Float(Format),
    /// A pointer into this address space.
    Pointer(u8),
}

/// A scalar when `lanes` is 1, else a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
}

pub const BOOL: Type = Type::int(1);
pub const I32: Type = Type::int(32);
pub const I64: Type = Type::int(64);

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(format) => format.bits(),
            Self::Pointer(3 | 5) => 32,
            Self::Pointer(_) => 64,
        }
    }

    /// All of the type's bits.
    pub fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    pub fn sign_bit(self) -> u128 {
        1 << (self.bits() - 1)
    }

    pub fn signed(self, value: u128) -> i128 {
        let unused = 128 - self.bits();
        (value << unused) as i128 >> unused
    }

    pub fn format(self) -> Format {
        let Self::Float(format) = self else { unreachable!("{self:?} is no floating-point type") };
        format
    }

    pub fn decode(self, value: u128) -> f64 {
        self.format().decode(value as u64)
    }

    pub fn encode(self, value: f64) -> u128 {
        self.format().encode(value).into()
    }

    /// A value that is often a boundary case. Any NaN is quiet, as IR may treat signalling ones either way.
    pub fn sample(self, rng: &mut Rng) -> u128 {
        let Self::Float(format) = self else { return self.sample_bits(rng) };
        let fraction = format.fraction_bits();
        let infinity = self.encode(f64::INFINITY);
        let magnitude = match rng.u8(..16) {
            0 => [0, infinity, infinity - 1, 1, 1 << fraction, (1 << fraction) - 1, infinity + 1][rng.usize(..7)],
            1 => self.sample_bits(rng) & ((1 << fraction) - 1),
            2..=4 => rng.u128(..infinity),
            5 => rng.u128(..infinity) >> fraction << fraction | self.sample_bits(rng) & ((1 << fraction) - 1),
            6 | 7 => self.encode(2f64.powi(rng.i32(-2..66))) + rng.u128(..3) - 1,
            8..=10 => self.encode(f64::from(rng.u8(..17)) / 2.0),
            _ => self.encode(rng.f64() * 2f64.powi(rng.i32(-4..12))),
        };
        if magnitude > infinity { self.encode(f64::NAN) } else { magnitude | (self.sign_bit() * rng.u128(..2)) }
    }

    fn sample_bits(self, rng: &mut Rng) -> u128 {
        let bit = 1u128 << rng.u32(..self.bits());
        let value = match rng.u8(..12) {
            0 => [0, 1, u128::MAX, self.sign_bit(), self.sign_bit() - 1][rng.usize(..5)],
            1 | 2 => rng.i128(-17..66) as u128,
            3 => bit,
            4 => bit - 1,
            5 => bit.wrapping_neg().wrapping_add(rng.i128(-1..2) as u128),
            6 => bit | 1 << rng.u32(..self.bits()) | rng.u128(..2),
            7 | 8 => rng.u128(..) & (bit - 1),
            _ => rng.u128(..),
        };
        value & self.mask()
    }

    /// How IR spells a constant.
    pub fn literal(self, value: u128) -> String {
        match self {
            Self::Int(1) => (value != 0).to_string(),
            Self::Float(Format::Half) => format!("0xH{value:04X}"),
            Self::Float(Format::BFloat) => format!("0xR{value:04X}"),
            Self::Float(_) => format!("0x{:016X}", self.decode(value).to_bits()),
            _ => self.signed(value).to_string(),
        }
    }
}

impl Type {
    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1 }
    }

    pub const fn int(bits: u32) -> Self {
        Self::of(Scalar::Int(bits))
    }

    /// The same shape with other elements.
    pub fn with(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn element(self) -> Self {
        Self::of(self.scalar)
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float(_))
    }

    pub fn bits(self) -> u32 {
        self.scalar.bits() * self.lanes as u32
    }

    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// The type in which values of this one are kept in memory: its elements are whole bytes.
    pub fn stored(self) -> Self {
        match self.scalar {
            Scalar::Int(bits) if self.lanes == 1 => Self::int(bits.next_multiple_of(8)),
            Scalar::Int(bits) => self.with(Scalar::Int(bits.next_power_of_two().max(8))),
            _ => self,
        }
    }

    /// The type as the name of an intrinsic spells it.
    pub fn mangled(self) -> String {
        let vector = if self.lanes == 1 { String::new() } else { format!("v{}", self.lanes) };
        match self.scalar {
            Scalar::Int(bits) => format!("{vector}i{bits}"),
            Scalar::Float(Format::BFloat) => format!("{vector}bf16"),
            Scalar::Float(format) => format!("{vector}f{}", format.bits()),
            Scalar::Pointer(space) => format!("{vector}p{space}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            _ if self.lanes > 1 => write!(f, "<{} x {}>", self.lanes, self.element()),
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::Float(Format::Half) => f.write_str("half"),
            Scalar::Float(Format::BFloat) => f.write_str("bfloat"),
            Scalar::Float(Format::Single) => f.write_str("float"),
            Scalar::Float(Format::Double) => f.write_str("double"),
            Scalar::Pointer(0) => f.write_str("ptr"),
            Scalar::Pointer(space) => write!(f, "ptr addrspace({space})"),
        }
    }
}
