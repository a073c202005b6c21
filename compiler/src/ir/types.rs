//! Types: small values that need no table, except for the fields of a tuple.

use std::fmt;

use half::{bf16, f16};

/// Which memory a pointer addresses, by LLVM's numbers for AMDGPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressSpace(pub u16);

impl AddressSpace {
    /// Global, local or private memory, told apart by the address.
    pub const FLAT: Self = Self(0);
    /// Device memory.
    pub const GLOBAL: Self = Self(1);
    /// The global data share.
    pub const REGION: Self = Self(2);
    /// The local data share (LDS) of a work-group.
    pub const LOCAL: Self = Self(3);
    /// Device memory that does not change while a kernel runs.
    pub const CONSTANT: Self = Self(4);
    /// Each lane's scratch memory.
    pub const PRIVATE: Self = Self(5);
    /// Constant memory, of which a pointer holds the low half of the address.
    pub const CONSTANT_32: Self = Self(6);
    /// A buffer resource with a 32-bit offset.
    pub const BUFFER_FAT: Self = Self(7);
    /// A buffer resource.
    pub const BUFFER_RESOURCE: Self = Self(8);
    /// A buffer resource with an index and an offset.
    pub const BUFFER_STRIDED: Self = Self(9);

    /// The size of a pointer.
    pub fn bits(self) -> u32 {
        match self {
            Self::REGION | Self::LOCAL | Self::PRIVATE | Self::CONSTANT_32 => 32,
            Self::BUFFER_FAT => 160,
            Self::BUFFER_RESOURCE => 128,
            Self::BUFFER_STRIDED => 192,
            _ => 64,
        }
    }

    /// The integer type that is added to a pointer.
    pub fn offset_type(self) -> Type {
        if self.bits() == 64 { Type::I64 } else { Type::I32 }
    }

    /// Whether the memory never changes.
    pub fn is_constant(self) -> bool {
        matches!(self, Self::CONSTANT | Self::CONSTANT_32)
    }

    /// Whether a pointer into this space and one into `other` can reach the same memory.
    pub fn may_alias(self, other: Self) -> bool {
        let is_apart = |space| matches!(space, Self::REGION | Self::LOCAL | Self::PRIVATE);
        match (self, other) {
            (Self::FLAT, space) | (space, Self::FLAT) => space != Self::REGION,
            _ => self == other || !is_apart(self) && !is_apart(other),
        }
    }

    /// The value of an invalid pointer, which differs from 0 where 0 is a usable address.
    pub fn invalid_pointer(self) -> u64 {
        if matches!(self, Self::REGION | Self::LOCAL | Self::PRIVATE) { u32::MAX.into() } else { 0 }
    }
}

/// A scalar type, or the type of a vector's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// No value.
    Void,
    /// An integer of this many bits.
    Int(u16),
    /// IEEE binary16.
    Half,
    /// The upper half of a binary32.
    BFloat,
    /// IEEE binary32.
    Float,
    /// IEEE binary64.
    Double,
    /// A pointer.
    Ptr(AddressSpace),
    /// The results of one instruction; see [`Function::fields`](super::Function::fields).
    Tuple(u16),
}

/// The type of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    /// The type itself if it is a scalar, else its element.
    pub kind: Kind,
    /// 0 for a scalar.
    lanes: u16,
}

impl Type {
    pub const VOID: Self = Self::of(Kind::Void);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const F16: Self = Self::of(Kind::Half);
    pub const BF16: Self = Self::of(Kind::BFloat);
    pub const F32: Self = Self::of(Kind::Float);
    pub const F64: Self = Self::of(Kind::Double);
    pub const V2I16: Self = Self::I16.vector(2);
    pub const V2F16: Self = Self::F16.vector(2);
    pub const V2BF16: Self = Self::BF16.vector(2);
    pub const V4I32: Self = Self::I32.vector(4);
}

impl Type {
    /// The scalar type of this kind.
    pub const fn of(kind: Kind) -> Self {
        Self { kind, lanes: 0 }
    }

    /// An integer type.
    pub const fn int(bits: u32) -> Self {
        Self::of(Kind::Int(bits as u16))
    }

    /// A pointer type.
    pub const fn ptr(space: AddressSpace) -> Self {
        Self::of(Kind::Ptr(space))
    }

    /// A vector of `lanes` of this type's elements.
    pub const fn vector(self, lanes: u32) -> Self {
        Self { kind: self.kind, lanes: lanes as u16 }
    }

    /// Like [`Self::vector`], but one lane gives a scalar.
    pub const fn repeated(self, lanes: u32) -> Self {
        self.vector(if lanes == 1 { 0 } else { lanes })
    }

    /// A type of this shape whose elements are `element`.
    pub const fn with_element(self, element: Type) -> Self {
        Self { kind: element.kind, lanes: self.lanes }
    }

    /// The element of a vector; a scalar itself.
    pub const fn element(self) -> Self {
        Self::of(self.kind)
    }

    /// A number that no other type has.
    #[inline]
    pub fn key(self) -> u64 {
        let (class, payload) = match self.kind {
            Kind::Void => (0, 0),
            Kind::Int(bits) => (1, bits),
            Kind::Half => (2, 0),
            Kind::BFloat => (3, 0),
            Kind::Float => (4, 0),
            Kind::Double => (5, 0),
            Kind::Ptr(space) => (6, space.0),
            Kind::Tuple(index) => (7, index),
        };
        class << 32 | u64::from(payload) << 16 | u64::from(self.lanes)
    }

    /// The number of elements: 1 for a scalar.
    pub fn lanes(self) -> u32 {
        self.lanes.max(1).into()
    }

    /// Whether this is a vector, even of one element.
    pub fn is_vector(self) -> bool {
        self.lanes != 0
    }

    /// Whether this is an integer or a vector of them.
    pub fn is_int(self) -> bool {
        matches!(self.kind, Kind::Int(_))
    }

    /// Whether this is a floating-point type or a vector of one.
    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Half | Kind::BFloat | Kind::Float | Kind::Double)
    }

    /// Whether this is the type of an instruction with several results.
    pub fn is_tuple(self) -> bool {
        matches!(self.kind, Kind::Tuple(_))
    }

    /// The address space of a pointer or a vector of them.
    pub fn space(self) -> Option<AddressSpace> {
        match self.kind {
            Kind::Ptr(space) => Some(space),
            _ => None,
        }
    }

    /// The size of one element; 0 for void and tuples.
    pub fn element_bits(self) -> u32 {
        match self.kind {
            Kind::Void | Kind::Tuple(_) => 0,
            Kind::Int(bits) => bits.into(),
            Kind::Half | Kind::BFloat => 16,
            Kind::Float => 32,
            Kind::Double => 64,
            Kind::Ptr(space) => space.bits(),
        }
    }

    /// The size of all elements, packed.
    #[inline]
    pub fn bits(self) -> u32 {
        self.element_bits() * self.lanes()
    }

    /// The bytes that a store writes.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The 32-bit registers that a value fills.
    pub fn dwords(self) -> u32 {
        self.bits().div_ceil(32)
    }

    /// Ones in the bits of a value, up to 64.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits().min(64)).unwrap_or(0)
    }

    /// The number that `bits` stand for in this floating-point type.
    pub fn float_value(self, bits: u64) -> f64 {
        match self.kind {
            Kind::Half => f16::from_bits(bits as u16).to_f64(),
            Kind::BFloat => bf16::from_bits(bits as u16).to_f64(),
            Kind::Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the value of this floating-point type that is nearest to `number`.
    pub fn float_bits(self, number: f64) -> u64 {
        match self.kind {
            Kind::Half => f16::from_f64(isa::rounded_to_odd(number)).to_bits().into(),
            Kind::BFloat => bf16::from_f64(isa::rounded_to_odd(number)).to_bits().into(),
            Kind::Float => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }

    /// The least positive number of this floating-point type that is not denormal.
    pub fn smallest_normal(self) -> f64 {
        match self.kind {
            Kind::Half => f16::MIN_POSITIVE.to_f64(),
            Kind::Double => f64::MIN_POSITIVE,
            _ => f32::MIN_POSITIVE.into(),
        }
    }

    /// The alignment in bytes that the data layout gives.
    pub fn alignment(self) -> u32 {
        let natural = self.bytes().next_power_of_two();
        if self.is_int() && !self.is_vector() { natural.min(8) } else { natural }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            return write!(f, "<{} x {}>", self.lanes, self.element());
        }
        match self.kind {
            Kind::Void => f.write_str("void"),
            Kind::Int(bits) => write!(f, "i{bits}"),
            Kind::Half => f.write_str("half"),
            Kind::BFloat => f.write_str("bfloat"),
            Kind::Float => f.write_str("float"),
            Kind::Double => f.write_str("double"),
            Kind::Ptr(AddressSpace::FLAT) => f.write_str("ptr"),
            Kind::Ptr(space) => write!(f, "ptr addrspace({})", space.0),
            Kind::Tuple(_) => f.write_str("{...}"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
