//! A value together with its builder, so that rules read as arithmetic.

use std::mem::discriminant;
use std::ops;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Builder;
use super::known::Facts;
use crate::ir::{Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};

/// A value of the function being built.
///
/// Operators make instructions, integer or floating-point by the type of the left operand; `>>` shifts in zeros. The
/// right operand may be a number.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub b: &'a Builder<'a>,
    pub(super) value: Value,
}

/// A few values.
pub type Nodes<'a> = SmallVec<Node<'a>, 4>;

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// A value, or a number that takes the type of its partner.
pub trait Operand<'a> {
    fn beside(self, partner: Node<'a>) -> Node<'a>;
}

impl<'a> Operand<'a> for Node<'a> {
    fn beside(self, _: Node<'a>) -> Node<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, partner: Node<'a>) -> Node<'a> {
        partner.b.float(partner.ty(), self)
    }
}

macro_rules! integer_operands {
    ($($number:ty)*) => {$(
        impl<'a> Operand<'a> for $number {
            fn beside(self, partner: Node<'a>) -> Node<'a> {
                partner.b.int(partner.ty(), self as i64)
            }
        }
    )*};
}

integer_operands!(i32 u32 i64 u64);

macro_rules! operators {
    ($($operator:ident $method:ident $integer:ident $float:ident;)*) => {$(
        impl<'a, T: Operand<'a>> ops::$operator<T> for Node<'a> {
            type Output = Node<'a>;

            fn $method(self, other: T) -> Node<'a> {
                self.binary(if self.ty().is_float() { Op::$float } else { Op::$integer }, other)
            }
        }
    )*};
}

operators! {
    Add add Add FAdd;
    Sub sub Sub FSub;
    Mul mul Mul FMul;
    BitAnd bitand And And;
    BitOr bitor Or Or;
    BitXor bitxor Xor Xor;
    Shl shl Shl Shl;
    Shr shr LShr LShr;
}

impl ops::Neg for Node<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty().is_float() { self.unary(Op::FNeg) } else { self.like(0).binary(Op::Sub, self) }
    }
}

impl ops::Not for Node<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}

/// Reading.
impl<'a> Node<'a> {
    #[inline]
    pub fn op(self) -> Op {
        self.b.function()[self.value].op
    }

    #[inline]
    pub fn ty(self) -> Type {
        self.b.function()[self.value].ty
    }

    pub fn flags(self) -> Flags {
        self.b.function()[self.value].flags
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.ty().bits()
    }

    #[inline]
    pub fn arg(self, index: usize) -> Self {
        self.b.node(self.b.function()[self.value].args[index])
    }

    pub fn args(self) -> Nodes<'a> {
        self.b.function()[self.value].args.iter().map(|&arg| self.b.node(arg)).collect()
    }

    /// The operands, if this is an `op`.
    #[inline]
    pub fn of<const N: usize>(self, op: Op) -> Option<[Self; N]> {
        let inst = &self.b.function()[self.value];
        (discriminant(&inst.op) == discriminant(&op) && inst.op == op && inst.args.len() == N)
            .then(|| std::array::from_fn(|index| self.b.node(inst.args[index])))
    }

    /// The operands, if this is an `op` whose second operand is constant.
    pub fn with_constant(self, op: Op) -> Option<(Self, u64)> {
        let [x, constant] = self.of(op)?;
        Some((x, constant.constant()?))
    }

    #[inline]
    pub fn constant(self) -> Option<u64> {
        self.b.function().constant(self.value)
    }

    pub fn signed_constant(self) -> Option<i64> {
        self.b.function().signed_constant(self.value)
    }

    /// The value of a scalar floating-point constant.
    pub fn float_constant(self) -> Option<f64> {
        let ty = self.ty();
        self.constant().filter(|_| ty.is_float() && !ty.is_vector()).map(|bits| ty.float_value(bits))
    }

    #[inline]
    pub fn is_undef(self) -> bool {
        matches!(self.op(), Op::Undef)
    }

    #[inline]
    pub fn facts(self) -> Facts {
        self.b.state.borrow().known.facts[self.value.index()]
    }

    pub(super) fn update_facts(self, update: impl FnOnce(&mut Facts)) {
        update(&mut self.b.state.borrow_mut().known.facts[self.value.index()]);
    }

    /// Whether the value is likely to differ between lanes. Only the choice between equivalent forms may rest on it.
    pub fn is_divergent(self) -> bool {
        self.facts().divergent
    }

    /// Whether the value was made for the current block of the source.
    pub fn is_local(self) -> bool {
        self.facts().block == self.b.origin.get()
    }

    /// Whether nothing else reads the value, as far as is known.
    pub fn has_one_use(self) -> bool {
        self.facts().uses <= 1
    }

    /// The bits that hold the value as an unsigned number.
    pub fn unsigned_width(self) -> u32 {
        let ty = self.ty();
        if ty.bits() > 64 { ty.bits() } else { 64 - (!self.facts().zeros & ty.mask()).leading_zeros() }
    }

    /// The bits that hold the value as a signed number.
    pub fn signed_width(self) -> u32 {
        self.width() + 1 - u32::from(self.facts().sign_bits)
    }

    /// Withdraws promises from the value's instruction.
    pub fn without_flags(self, flags: Flags) -> Self {
        self.b.function_mut()[self.value].flags -= flags;
        self
    }
}

/// Making.
impl<'a> Node<'a> {
    /// A constant of this value's type.
    pub fn like(self, number: impl Operand<'a>) -> Self {
        number.beside(self)
    }

    pub fn unary(self, op: Op) -> Self {
        self.convert(op, self.ty())
    }

    pub fn convert(self, op: Op, ty: Type) -> Self {
        self.b.emit(op, ty, &[self])
    }

    pub fn binary(self, op: Op, other: impl Operand<'a>) -> Self {
        self.b.emit(op, self.ty(), &[self, other.beside(self)])
    }

    /// An intrinsic of this one operand, with a result of its type.
    pub fn apply(self, intrinsic: Intrinsic) -> Self {
        self.unary(Op::Intrinsic(intrinsic))
    }

    pub fn ashr(self, amount: impl Operand<'a>) -> Self {
        self.binary(Op::AShr, amount)
    }

    /// All ones if negative, else zero.
    pub fn sign(self) -> Self {
        self.ashr(self.width() - 1)
    }

    pub fn umin(self, other: impl Operand<'a>) -> Self {
        self.binary(Op::UMin, other)
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        self.b.emit(Op::Fma, self.ty(), &[self, factor.beside(self), addend.beside(self)])
    }

    pub fn ldexp(self, exponent: Self) -> Self {
        self.binary(Op::Ldexp, exponent)
    }

    pub fn fabs(self) -> Self {
        self.unary(Op::FAbs)
    }

    pub fn icmp(self, predicate: IntPredicate, other: impl Operand<'a>) -> Self {
        self.b.emit(Op::ICmp(predicate), Type::I1, &[self, other.beside(self)])
    }

    pub fn fcmp(self, predicate: FloatPredicate, other: impl Operand<'a>) -> Self {
        self.b.emit(Op::FCmp(predicate), Type::I1, &[self, other.beside(self)])
    }

    /// `on_true` where this condition holds, else `on_false`.
    pub fn select(self, on_true: Self, on_false: impl Operand<'a>) -> Self {
        self.b.emit(Op::Select, on_true.ty(), &[self, on_true, on_false.beside(on_true)])
    }

    /// The integer in type `ty`, truncated or widened by `extension`.
    pub fn resize(self, extension: Op, ty: Type) -> Self {
        match self.width().cmp(&ty.bits()) {
            std::cmp::Ordering::Less => self.convert(extension, ty),
            std::cmp::Ordering::Equal => self,
            std::cmp::Ordering::Greater => self.convert(Op::Trunc, ty),
        }
    }

    pub fn zext(self, ty: Type) -> Self {
        self.resize(Op::ZExt, ty)
    }

    pub fn sext(self, ty: Type) -> Self {
        self.resize(Op::SExt, ty)
    }

    /// The integer in type `ty`, with any new bits undefined.
    pub fn low(self, ty: Type) -> Self {
        self.resize(Op::AnyExt, ty)
    }

    /// The number in another floating-point type.
    pub fn to_float(self, ty: Type) -> Self {
        match self.ty() {
            from if from == ty => self,
            from if from.bits() < ty.bits() => self.convert(Op::FpExt, ty),
            _ => self.convert(Op::FpTrunc, ty),
        }
    }

    /// The pointer, `bytes` further.
    pub fn offset(self, bytes: u64) -> Self {
        let ty = self.ty().space().map_or(Type::I64, |space| space.offset_type());
        self.b.flagged(Op::PtrAdd, self.ty(), &[self, self.b.bits(ty, bytes)], Flags::INBOUNDS | Flags::NUW)
    }
}
