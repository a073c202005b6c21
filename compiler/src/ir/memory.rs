//! What memory operations carry besides their operands.

use bitflags::bitflags;

/// The ordering of an atomic operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ordering {
    #[default]
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    /// Whether later accesses stay after the operation.
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    /// Whether earlier accesses stay before the operation.
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }
}

/// The threads that an atomic operation synchronises with, from fewest to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    SingleThread,
    Wavefront,
    Workgroup,
    Agent,
    #[default]
    System,
}

bitflags! {
    /// Marks and metadata of a memory operation.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct AccessFlags: u16 {
        /// `volatile`.
        const VOLATILE = 1;
        /// `!nontemporal`.
        const NONTEMPORAL = 1 << 1;
        /// `!invariant.load`: the memory never changes.
        const INVARIANT = 1 << 2;
        /// No store of this launch can have changed the memory, so a scalar load may read it.
        const NO_CLOBBER = 1 << 3;
        /// A `-one-as` scope: only the accessed address space is ordered.
        const ONE_ADDRESS_SPACE = 1 << 4;
        /// `!amdgpu.no.remote.memory`.
        const NO_REMOTE_MEMORY = 1 << 5;
        /// `!amdgpu.no.fine.grained.memory`.
        const NO_FINE_GRAINED_MEMORY = 1 << 6;
        /// `!amdgpu.ignore.denormal.mode`.
        const IGNORE_DENORMAL_MODE = 1 << 7;
        /// A flat address that is known not to be private.
        const NOT_PRIVATE = 1 << 8;
        /// `!amdgpu.last.use`.
        const LAST_USE = 1 << 9;
        /// A fence whose `!mmra` names global memory. With neither this nor the next, it orders all memory.
        const FENCE_GLOBAL = 1 << 10;
        /// A fence whose `!mmra` names local memory.
        const FENCE_LOCAL = 1 << 11;
    }
}

/// How a load, store, atomic or fence touches memory. The address space is that of its pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// The address is a multiple of 2 to this power.
    pub align_log2: u8,
    /// For `cmpxchg`, the stronger of its two orderings.
    pub ordering: Ordering,
    /// Meaningful only if atomic.
    pub scope: Scope,
    /// A number below 64 for the object that is accessed, or 0 if it is unknown. Different objects never overlap.
    pub object: u8,
    /// Marks and metadata.
    pub flags: AccessFlags,
}

impl Access {
    /// An ordinary access at a multiple of `align` bytes.
    pub fn aligned(align: u32) -> Self {
        Self { align_log2: align.max(1).trailing_zeros() as u8, ..Self::default() }
    }

    /// The alignment in bytes.
    pub fn align(self) -> u32 {
        1 << self.align_log2.min(31)
    }

    /// The same access, `offset` bytes further.
    pub fn at_offset(self, offset: u64) -> Self {
        Self { align_log2: self.align_log2.min(offset.trailing_zeros() as u8), ..self }
    }

    /// The objects that may be accessed, as a mask.
    pub fn objects(self) -> u64 {
        if self.object == 0 { !0 } else { 1 << self.object }
    }

    /// Whether the access has any ordering, even `unordered`.
    pub fn is_atomic(self) -> bool {
        self.ordering != Ordering::NotAtomic
    }

    /// Whether the access is neither atomic nor volatile, and so may be split, merged or dropped.
    pub fn is_simple(self) -> bool {
        !self.is_atomic() && !self.flags.contains(AccessFlags::VOLATILE)
    }
}

/// The operation of an atomic read-modify-write. `Inc` and `Dec` wrap at their operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Swap,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    Inc,
    Dec,
    /// Subtracts unless the result would be negative.
    CondSub,
    /// Subtracts, stopping at zero.
    SubSat,
    FAdd,
    FSub,
    FMin,
    FMax,
    FMinimum,
    FMaximum,
}

impl AtomicOp {
    /// Whether the operands are floating-point.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMin | Self::FMax | Self::FMinimum | Self::FMaximum)
    }
}

/// What a buffer operation does, and its operands after the four that all have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BufferKind {
    /// No more operands. A tuple result `{data, i32 status}` asks for `tfe`.
    Load,
    /// Like `Load`, but never merged, hoisted or dropped.
    AtomicLoad,
    /// `data`.
    Store,
    /// `data`; gives the old value, or void.
    Atomic(AtomicOp),
    /// `data, expected`; gives the old value.
    CmpSwap,
    /// `lds pointer, constant bytes, constant immediate offset`.
    LoadToLds,
}

/// How a buffer operation converts its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BufferFormat {
    /// Not at all.
    None,
    /// By the format in the resource.
    Resource,
    /// By this format: a `tbuffer` instruction.
    Typed(u8),
}

/// Any `llvm.amdgcn.*buffer.*` vector-memory intrinsic.
///
/// The operands are `resource, index, offset, scalar offset`, then those of the [`BufferKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    /// The operation.
    pub kind: BufferKind,
    /// The conversion.
    pub format: BufferFormat,
    /// Whether the index is used (the `struct` forms); if not, that operand is the constant 0.
    pub indexed: bool,
    /// The intrinsic's last operand: cache policy, swizzle, and [`Self::VOLATILE`].
    pub aux: u32,
}

impl Buffer {
    /// The bit of `aux` that marks a volatile access.
    pub const VOLATILE: u32 = 1 << 31;
    /// The position of the resource among the operands.
    pub const RESOURCE: usize = 0;
    /// The position of the index.
    pub const INDEX: usize = 1;
    /// The position of the per-lane offset.
    pub const OFFSET: usize = 2;
    /// The position of the scalar offset.
    pub const SCALAR_OFFSET: usize = 3;
    /// The position of the first operand of the [`BufferKind`].
    pub const DATA: usize = 4;
}
