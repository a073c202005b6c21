//! Operations and their properties.

use bitflags::bitflags;

use super::{Access, AccessFlags, AtomicOp, Buffer, BufferKind, CallId, Intrinsic, Symbol};

/// What a value is or computes. Arithmetic has LLVM's meaning and operand order, and works lane by lane on vectors.
///
/// The variants from `UDiv` to `Powi` do not survive legalisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The parameter at this position. Like the next three, it is in no block.
    Arg(u32),
    /// The bits of a value of any type of up to 64 bits, zero-extended.
    Const(u64),
    /// `undef` or `poison`.
    Undef,
    /// The address of a function or variable.
    Global(Symbol),

    Add,
    Sub,
    Mul,
    /// The upper half of an unsigned product.
    MulHiU,
    /// The upper half of a signed product.
    MulHiS,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    UAddSat,
    USubSat,
    SAddSat,
    SSubSat,
    /// `{sum, i1 carry}`.
    UAddOverflow,
    /// `{difference, i1 borrow}`.
    USubOverflow,
    /// `a, b, i1 carry` to `{sum, i1 carry}`.
    AddCarry,
    /// `a, b, i1 borrow` to `{difference, i1 borrow}`.
    SubBorrow,
    Ctpop,
    BitReverse,
    /// `high, low, amount`: the low half of the pair shifted right.
    FShr,

    FAdd,
    FSub,
    FMul,
    Fma,
    /// Multiplies and adds with two roundings, and flushes denormals.
    FMad,
    FNeg,
    FAbs,
    MinNum,
    MaxNum,
    Minimum,
    Maximum,
    Canonicalize,
    Floor,
    Ceil,
    FTrunc,
    RoundEven,
    /// `x, integer exponent`.
    Ldexp,

    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    /// `condition, if true, if false`.
    Select,

    Trunc,
    ZExt,
    SExt,
    /// Widens an integer, leaving the new bits undefined.
    AnyExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    /// The same bits as another type of the same size; also `ptrtoint` and `inttoptr`.
    Bitcast,

    /// One operand for each lane.
    BuildVector,
    /// `vector, index`. After legalisation the index is a constant.
    ExtractElement,
    /// One result of an instruction that has a tuple of them.
    ExtractValue(u32),
    /// `pointer, bytes`, the offset having the address space's offset type.
    PtrAdd,

    /// The address of `size` bytes of the stack frame. Legalisation leaves these in the entry block.
    Alloca {
        size: u32,
        align_log2: u8,
    },
    /// `pointer`.
    Load(Access),
    /// `pointer, value`.
    Store(Access),
    /// `pointer, value`; gives the old value.
    AtomicRmw(AtomicOp, Access),
    /// `pointer, expected, new`; gives the old value alone, which an `ICmp` compares with `expected`.
    CmpXchg(Access),
    Fence(Access),
    Buffer(Buffer),
    /// LLVM 9's `llvm.amdgcn.global.atomic.fadd`: `pointer, value`.
    GlobalAtomicFAdd,
    Intrinsic(Intrinsic),
    /// An MFMA or WMMA, with the operands of its intrinsic: see [`matrix_operands`](super::matrix_operands).
    Matrix(isa::Opcode),
    /// A call or inline assembly. The operands are the arguments, then the pointer if the call is indirect.
    Call(CallId),

    /// One operand for each predecessor of its block, in their order.
    Phi,
    /// Goes to the block's one successor.
    Br,
    /// `condition`: goes to the first successor if true, else to the second, which is another block.
    CondBr,
    /// `condition`: runs the first successor for the lanes that meet it, then goes to the second with the rest off.
    /// Gives a mask for the `Else` or `Join` there. Like the next three, it is made by structurising.
    If,
    /// `mask of an If`: runs the first successor for the lanes that the `If` left out. Gives a mask for a `Join`.
    Else,
    /// `condition`: the lanes that meet it wait at the first successor, while the rest go round to the second. Gives a
    /// mask for a `Join`.
    Loop,
    /// `mask`: turns on again the lanes that an `If`, `Else` or `Loop` turned off. It directly follows the phis.
    Join,
    /// One operand for each of the function's results.
    Ret,
    Unreachable,

    UDiv,
    SDiv,
    URem,
    SRem,
    Abs,
    SAddOverflow,
    SSubOverflow,
    UMulOverflow,
    SMulOverflow,
    /// Counts leading zeros; see [`Flags::ZERO_POISON`].
    Ctlz,
    /// Counts trailing zeros; see [`Flags::ZERO_POISON`].
    Cttz,
    ByteSwap,
    FShl,
    FDiv,
    FRem,
    FMulAdd,
    CopySign,
    MinimumNum,
    MaximumNum,
    Round,
    Sqrt,
    Exp,
    Exp2,
    Exp10,
    Log,
    Log2,
    Log10,
    Sin,
    Cos,
    Pow,
    /// `{fraction, exponent}`.
    Frexp,
    /// `x, i32 constant mask of classes`.
    IsFpClass,
    FpToUiSat,
    FpToSiSat,
    AddrSpaceCast,
    Freeze,
    /// `vector, element, index`.
    InsertElement,
    /// `first, second`, then a constant or undefined i32 for each lane.
    Shuffle,
    /// `destination, source, length`, with the alignment of the source as a power of two.
    MemCopy(Access, u8),
    /// Like `MemCopy`, but the two may overlap.
    MemMove(Access, u8),
    /// `destination, byte, length`.
    MemSet(Access),
    /// `pointer, mask, values of the other lanes`. The pointer is to the first lane, or is a vector of one for each.
    MaskedLoad(Access),
    /// `pointer, mask, value`, like `MaskedLoad`.
    MaskedStore(Access),
    /// `value`, then a constant for each successor after the first, which is the default.
    Switch,
    Powi,
}

bitflags! {
    /// Promises about an instruction's operands and result.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// No unsigned wrap.
        const NUW = 1;
        /// No signed wrap; for a zero extension, that the operand is not negative.
        const NSW = 1 << 1;
        /// A division or right shift that drops no bits.
        const EXACT = 1 << 2;
        /// An `or` whose operands share no bits, and so is also a sum.
        const DISJOINT = 1 << 3;
        /// A `PtrAdd` that stays within its object.
        const INBOUNDS = 1 << 4;
        /// A bit count whose operand is not zero.
        const ZERO_POISON = 1 << 5;
        /// No NaNs.
        const NNAN = 1 << 6;
        /// No infinities.
        const NINF = 1 << 7;
        /// The sign of zero does not matter.
        const NSZ = 1 << 8;
        /// A reciprocal may replace a division.
        const ARCP = 1 << 9;
        /// May be fused with its neighbours.
        const CONTRACT = 1 << 10;
        /// May be approximated.
        const AFN = 1 << 11;
        /// May be reassociated.
        const REASSOC = 1 << 12;
        /// `!fpmath` allows an error of 1 ulp.
        const ULP_1 = 1 << 13;
        /// `!fpmath` allows an error of 2 ulp.
        const ULP_2 = 1 << 14;
        /// `!fpmath` allows an error of 2.5 ulp.
        const ULP_2_5 = 1 << 15;
        /// `fast`.
        const FAST = 0x7f << 6;
    }
}

/// An integer comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

impl IntPredicate {
    /// Every predicate, in the order of LLVM's numbers, which start at 32.
    pub const ALL: [Self; 10] = {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
    };

    /// The predicate that holds when this one does not.
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate that gives the same answer for exchanged operands.
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same relation between unsigned numbers.
    pub fn unsigned(self) -> Self {
        if self.is_signed() { Self::ALL[self as usize - 4] } else { self }
    }

    /// Whether the operands are read as signed.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Sgt | Self::Sge | Self::Slt | Self::Sle)
    }

    /// Whether this is `Eq` or `Ne`.
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }
}

/// A floating-point comparison. Its number is a set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    True,
}

impl FloatPredicate {
    /// Every predicate, by number.
    pub const ALL: [Self; 16] = {
        use FloatPredicate::*;
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
    };

    /// The predicate that holds when this one does not.
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    /// The predicate that gives the same answer for exchanged operands.
    pub fn swapped(self) -> Self {
        let set = self as usize;
        Self::ALL[set & 9 | (set & 2) << 1 | (set & 4) >> 1]
    }
}

/// Whether a result can differ between the lanes of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    /// Only if an operand does.
    Operands,
    /// Whatever the operands are.
    Always,
    /// Not even if the operands do.
    Never,
}

/// What an instruction does besides computing a result from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effects {
    /// Nothing: it may be moved, shared or dropped.
    Pure,
    /// It depends on the set of active lanes, so it may be dropped but stays in its block.
    Convergent,
    /// It reads memory.
    Reads,
    /// It must run, in order, but changes no memory.
    Ordered,
    /// It may change memory.
    Writes,
}

impl Op {
    /// Whether this ends a block.
    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Br | Op::CondBr | Op::If | Op::Else | Op::Loop | Op::Switch | Op::Ret | Op::Unreachable)
    }

    /// Whether this is a constant, an undefined value or the address of a symbol.
    pub fn is_constant(self) -> bool {
        matches!(self, Op::Const(_) | Op::Undef | Op::Global(_))
    }

    /// Whether this is one of the operations that legalisation always replaces.
    pub fn is_abstract(self) -> bool {
        use Op::*;
        matches!(self, UDiv | SDiv | URem | SRem | Abs | SAddOverflow | SSubOverflow | UMulOverflow | SMulOverflow)
            || matches!(
                self,
                Ctlz | Cttz | ByteSwap | FShl | FDiv | FRem | FMulAdd | CopySign | MinimumNum | MaximumNum
            )
            || matches!(self, Round | Sqrt | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Sin | Cos | Pow | Powi | Frexp)
            || matches!(self, IsFpClass | FpToUiSat | FpToSiSat | AddrSpaceCast | Freeze | InsertElement | Shuffle)
            || matches!(self, MemCopy(..) | MemMove(..) | MemSet(_) | MaskedLoad(_) | MaskedStore(_) | Switch)
    }

    /// Whether the first two operands may be exchanged.
    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | MulHiU | MulHiS | And | Or | Xor | SMin | SMax | UMin | UMax | UAddSat | SAddSat)
            || matches!(self, UAddOverflow | FAdd | FMul | Fma | FMad | FMulAdd | MinNum | MaxNum | Minimum | Maximum)
    }

    /// How a load, store, atomic or fence touches memory.
    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(a) | Op::Store(a) | Op::AtomicRmw(_, a) | Op::CmpXchg(a) | Op::Fence(a) => Some(a),
            _ => None,
        }
    }

    /// [`Self::access`], to change it.
    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Op::Load(a) | Op::Store(a) | Op::AtomicRmw(_, a) | Op::CmpXchg(a) | Op::Fence(a) => Some(a),
            _ => None,
        }
    }

    /// What this does besides computing its result.
    #[inline]
    pub fn effects(self) -> Effects {
        match self {
            Op::Load(access) if access.is_simple() => Effects::Reads,
            Op::Load(access) if access.flags.contains(AccessFlags::VOLATILE) && !access.is_atomic() => Effects::Ordered,
            Op::Buffer(Buffer { kind: BufferKind::Load, aux, .. }) if aux & Buffer::VOLATILE == 0 => Effects::Reads,
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Fence(_) => Effects::Writes,
            Op::Buffer(_) | Op::GlobalAtomicFAdd | Op::Call(_) => Effects::Writes,
            Op::MemCopy(..) | Op::MemMove(..) | Op::MemSet(_) | Op::MaskedStore(_) => Effects::Writes,
            Op::MaskedLoad(_) => Effects::Reads,
            Op::Intrinsic(intrinsic) => intrinsic.info().effects,
            Op::Matrix(_) => Effects::Convergent,
            Op::Join => Effects::Ordered,
            _ if self.is_terminator() => Effects::Ordered,
            _ => Effects::Pure,
        }
    }

    /// Whether this must run even if its result is unused.
    pub fn has_side_effects(self) -> bool {
        matches!(self.effects(), Effects::Ordered | Effects::Writes)
    }
}
