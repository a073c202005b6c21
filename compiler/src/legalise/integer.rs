//! Scalar integers of up to 64 bits: odd widths are promoted, and operations without an instruction are expanded.

use isa::{Feature, Generation};

use super::{divide, wide};
use crate::ir::IntPredicate::*;
use crate::ir::{Flags, IntPredicate, Intrinsic, Op, Type};
use crate::opt::{Expr, Node, Stage};

/// An operation whose first operand is a scalar integer.
pub fn lower<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, .. } = expr;
    let (x, y) = (args[0], args[args.len().min(2) - 1]);
    let width = x.width();
    Some(match op {
        Op::ZExt | Op::SExt | Op::AnyExt if ty.bits() <= 64 => return None,
        Op::ZExt | Op::SExt | Op::AnyExt => wide::extend(op, x, ty),
        Op::Abs if width <= 32 => x.binary(Op::SMax, -x),
        Op::Abs => (x ^ x.sign()) - x.sign(),
        Op::UAddOverflow | Op::USubOverflow | Op::AddCarry | Op::SubBorrow if width == 32 => return None,
        Op::UAddOverflow | Op::USubOverflow | Op::SAddOverflow | Op::SSubOverflow => b.results(&sum_overflow(op, x, y)),
        Op::UMulOverflow | Op::SMulOverflow => b.results(&product_overflow(op == Op::SMulOverflow, x, y)),
        Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat => return saturating(op, x, y),
        Op::FShl | Op::FShr => return funnel_shift(op, x, y, args[2]),
        Op::UMin | Op::UMax | Op::SMin | Op::SMax if width > 32 => x.icmp(preference(op), y).select(x, y),
        Op::And | Op::Or | Op::Xor if width == 1 => return None,
        Op::Add | Op::Sub | Op::ICmp(Ne) if width == 1 => x ^ y,
        Op::ICmp(Eq) if width == 1 => !(x ^ y),
        _ if is_native_16(expr) => return None,
        _ if !width.is_power_of_two() || width < 32 => promote(expr, Type::int(width.next_power_of_two().max(32))),
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => divide::lower(expr, x, y),
        Op::Ctlz | Op::Cttz => count_zeros(expr, x),
        _ if width == 32 => return dword(expr, x, y),
        // Only the scalar unit has these for 64 bits, and the halves may fuse with their neighbours.
        Op::And | Op::Or | Op::Xor if width == 64 && (x.is_divergent() || y.is_divergent()) => {
            x.lo().binary(op, y.lo()).below(x.hi().binary(op, y.hi()))
        }
        Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::ICmp(_) if width == 64 => return None,
        Op::Shl | Op::LShr | Op::AShr if width == 64 => return None,
        Op::Mul if width == 64 => return (b.stage == Stage::Late).then(|| multiply64(x, y)),
        _ => wide::lower(expr, x, y),
    })
}

fn preference(op: Op) -> IntPredicate {
    match op {
        Op::UMin => Ult,
        Op::UMax => Ugt,
        Op::SMin => Slt,
        _ => Sgt,
    }
}

fn is_native_16(expr: Expr<'_, '_>) -> bool {
    use Op::*;
    expr.args[0].ty() == Type::I16
        && expr.b.cx.since(Generation::Gfx8)
        && matches!(expr.op, Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | SMin | SMax | UMin | UMax | ICmp(_))
}

/// The operation in a wider type, on operands extended as it needs.
fn promote<'a>(expr: Expr<'a, '_>, wider: Type) -> Node<'a> {
    let Expr { b, op, ty, args, .. } = expr;
    let (x, spare) = (args[0], wider.bits() - args[0].width());
    let both = |extension| args.iter().map(|arg| arg.resize(extension, wider)).collect::<crate::opt::Nodes<'a>>();
    let nonzero = |value| b.flagged(op, wider, &[value], Flags::ZERO_POISON);
    let marker =
        |bit: u32| if expr.flags.contains(Flags::ZERO_POISON) { b.int(wider, 0) } else { b.int(wider, 1) << bit };
    let result = match op {
        Op::ICmp(predicate) => return b.emit(op, ty, &both(if predicate.is_signed() { Op::SExt } else { Op::ZExt })),
        Op::Shl => x.low(wider) << args[1].zext(wider),
        Op::AShr => x.sext(wider).ashr(args[1].zext(wider)),
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => b.emit(op, wider, &both(Op::AnyExt)),
        Op::SDiv | Op::SRem | Op::SMin | Op::SMax => b.emit(op, wider, &both(Op::SExt)),
        Op::BitReverse | Op::ByteSwap => x.low(wider).unary(op) >> spare,
        Op::Ctlz => nonzero(x.low(wider) << spare | marker(spare - 1)),
        Op::Cttz => nonzero(x.low(wider) | marker(x.width())),
        _ => b.emit(op, wider, &both(Op::ZExt)),
    };
    result.low(ty)
}

/// Whether a product should use the quick multiplier for 24 bits, which only the vector unit has; and if so, signed.
fn fits_24_bits(x: Node<'_>, y: Node<'_>) -> Option<bool> {
    let unsigned = x.unsigned_width().max(y.unsigned_width()) <= 24;
    let fits = unsigned || x.signed_width().max(y.signed_width()) <= 24;
    (fits && x.b.stage == Stage::Late && (x.is_divergent() || y.is_divergent())).then_some(!unsigned)
}

fn multiply24<'a>(intrinsic: Intrinsic, x: Node<'a>, y: Node<'a>) -> Node<'a> {
    // The instruction ignores the top byte, so a mask before it can go.
    if [x, y]
        .iter()
        .any(|operand| matches!(operand.op(), Op::And | Op::AShr | Op::LShr) && operand.unsigned_width() >= 24)
    {
        x.b.wants_another_sweep.set(true);
    }
    x.b.intrinsic(intrinsic, Type::I32, &[x.lo(), y.lo()])
}

fn dword<'a>(expr: Expr<'a, '_>, x: Node<'a>, y: Node<'a>) -> Option<Node<'a>> {
    let b = expr.b;
    Some(match expr.op {
        Op::Mul => multiply24(if fits_24_bits(x, y)? { Intrinsic::MulI24 } else { Intrinsic::MulU24 }, x, y),
        Op::MulHiU if fits_24_bits(x, y) == Some(false) => multiply24(Intrinsic::MulHiU24, x, y),
        Op::MulHiS if fits_24_bits(x, y) == Some(true) => multiply24(Intrinsic::MulHiI24, x, y),
        Op::ByteSwap if b.cx.since(Generation::Gfx8) => {
            b.intrinsic(Intrinsic::Perm, Type::I32, &[b.i32(0), x, b.i32(0x0001_0203)])
        }
        Op::ByteSwap => {
            let [right, left] = [8, 24].map(|amount| b.emit(Op::FShr, Type::I32, &[x, x, b.i32(amount)]));
            b.intrinsic(Intrinsic::Bfi, Type::I32, &[b.i32(0x00ff_00ff), left, right])
        }
        _ => return None,
    })
}

/// `x * y + addend` for dwords `x` and `y`, in 64 bits.
pub fn multiply_add<'a>(signed: bool, x: Node<'a>, y: Node<'a>, addend: Node<'a>) -> Node<'a> {
    let (b, cx) = (x.b, x.b.cx);
    let is_scalar = !x.is_divergent() && !y.is_divergent() && !addend.is_divergent() && cx.since(Generation::Gfx9);
    let is_trivial = |operand: Node<'_>| operand.constant().is_some_and(|factor| factor <= 1);
    if cx.since(Generation::Gfx7) && !is_scalar && !is_trivial(x) && !is_trivial(y) {
        return b.intrinsic(
            if signed { Intrinsic::MadI64I32 } else { Intrinsic::MadU64U32 },
            Type::I64,
            &[x, y, addend],
        );
    }
    let high = x.binary(if signed { Op::MulHiS } else { Op::MulHiU }, y);
    (x * y).below(high) + addend
}

fn multiply64<'a>(x: Node<'a>, y: Node<'a>) -> Node<'a> {
    let zero = x.like(0);
    if x.unsigned_width() + y.unsigned_width() <= 32 {
        return (x.lo() * y.lo()).zext(Type::I64);
    }
    if let Some(signed) =
        fits_24_bits(x, y).filter(|_| !x.b.cx.has(Feature::FullRate64Ops) && !x.b.cx.since(Generation::Gfx9))
    {
        let halves =
            if signed { [Intrinsic::MulI24, Intrinsic::MulHiI24] } else { [Intrinsic::MulU24, Intrinsic::MulHiU24] };
        let [low, high] = halves.map(|half| multiply24(half, x, y));
        return low.below(high);
    }
    let is_unsigned = x.unsigned_width().max(y.unsigned_width()) <= 32;
    if !is_unsigned && x.signed_width().max(y.signed_width()) <= 32 {
        return multiply_add(true, x.lo(), y.lo(), zero);
    }
    let cross = |p: Node<'a>, q: Node<'a>| if q.unsigned_width() <= 32 { p.b.i32(0) } else { p.lo() * q.hi() };
    let crosses = [cross(x, y), cross(y, x)];
    let product = multiply_add(false, x.lo(), y.lo(), zero);
    product.lo().below(product.hi() + (crosses[0] + crosses[1]))
}

fn sum_overflow<'a>(op: Op, x: Node<'a>, y: Node<'a>) -> [Node<'a>; 2] {
    let result = if matches!(op, Op::UAddOverflow | Op::SAddOverflow) { x + y } else { x - y };
    let overflows = match op {
        Op::UAddOverflow => result.icmp(Ult, x),
        Op::USubOverflow => x.icmp(Ult, y),
        Op::SAddOverflow => y.icmp(Slt, 0) ^ result.icmp(Slt, x),
        _ => y.icmp(Sgt, 0) ^ result.icmp(Slt, x),
    };
    [result, overflows]
}

fn product_overflow<'a>(signed: bool, x: Node<'a>, y: Node<'a>) -> [Node<'a>; 2] {
    let (ty, extension) = (x.ty(), if signed { Op::SExt } else { Op::ZExt });
    let (low, high) = if matches!(ty.bits(), 32 | 64) {
        (x * y, x.binary(if signed { Op::MulHiS } else { Op::MulHiU }, y))
    } else if ty.bits() > wide::MAX_BITS {
        (x.b.unsupported(ty, format_args!("a product of type '{ty}'")), x)
    } else {
        let double = Type::int(2 * ty.bits());
        let product = x.resize(extension, double) * y.resize(extension, double);
        (product.low(ty), product.slice(ty.bits(), ty))
    };
    [low, high.icmp(Ne, if signed { low.sign() } else { low.like(0) })]
}

fn saturating<'a>(op: Op, x: Node<'a>, y: Node<'a>) -> Option<Node<'a>> {
    let (ty, signed) = (x.ty(), matches!(op, Op::SAddSat | Op::SSubSat));
    let has_clamp = x.b.cx.since(if signed { Generation::Gfx9 } else { Generation::Gfx8 });
    let greatest = || x.like(-1) >> 1;
    Some(match (op, ty.bits()) {
        (_, 16 | 32) if has_clamp => return None,
        (Op::USubSat, ..32) if has_clamp => x.zext(Type::I32).binary(op, y.zext(Type::I32)).low(ty),
        (Op::UAddSat, ..32) => (x.zext(Type::I32) + y.zext(Type::I32)).umin(ty.mask()).low(ty),
        (Op::SAddSat | Op::SSubSat, ..32) => {
            let exact = x.sext(Type::I32).binary(if op == Op::SAddSat { Op::Add } else { Op::Sub }, y.sext(Type::I32));
            exact.binary(Op::SMin, ty.mask() >> 1).binary(Op::SMax, !(ty.mask() >> 1)).low(ty)
        }
        (Op::UAddSat, 32) => x.umin(!y) + y,
        (Op::USubSat, ..=32) => x.binary(Op::UMax, y) - y,
        (Op::UAddSat | Op::USubSat, _) => {
            let adds = op == Op::UAddSat;
            let [result, overflows] = sum_overflow(if adds { Op::UAddOverflow } else { Op::USubOverflow }, x, y);
            overflows.select(x.like(-i32::from(adds)), result)
        }
        _ => {
            let [result, overflows] =
                sum_overflow(if op == Op::SAddSat { Op::SAddOverflow } else { Op::SSubOverflow }, x, y);
            overflows.select(result.sign() ^ !greatest(), result)
        }
    })
}

fn funnel_shift<'a>(op: Op, high: Node<'a>, low: Node<'a>, amount: Node<'a>) -> Option<Node<'a>> {
    let (b, ty, width) = (high.b, high.ty(), high.width());
    let right = |high, low, amount| b.emit(Op::FShr, ty, &[high, low, amount]);
    let reduced = || if width.is_power_of_two() { amount & (width - 1) } else { amount.binary(Op::URem, width) };
    let constant = amount.constant().map(|amount| (amount % u64::from(width)) as u32);
    Some(match (op, width, constant) {
        (_, 1, _) | (_, _, Some(0)) => [high, low][usize::from(op == Op::FShr)],
        (Op::FShr, 32, _) => return None,
        (Op::FShl, _, Some(left)) => right(high, low, high.like(width - left)),
        (_, _, Some(amount)) => high << (width - amount) | low >> amount,
        (_, 32, _) if high == low => right(high, low, -amount),
        (_, 32, _) => right(high >> 1, right(high, low, high.like(1)), !amount),
        _ => {
            let amount = reduced();
            let rest = if width.is_power_of_two() { amount ^ (width - 1) } else { high.like(width - 1) - amount };
            if op == Op::FShl { high << amount | low >> 1 >> rest } else { high << 1 << rest | low >> amount }
        }
    })
}

/// `Ctlz` or `Cttz` of whole dwords. The instructions give -1 for zero, so the least count over the dwords is right.
fn count_zeros<'a>(expr: Expr<'a, '_>, x: Node<'a>) -> Node<'a> {
    let (mut dwords, mut find) = (x.pieces(Type::I32), Intrinsic::Ffbl);
    if expr.op == Op::Ctlz {
        dwords.reverse();
        find = Intrinsic::Ffbh;
    }
    let may_be_zero = !expr.flags.contains(Flags::ZERO_POISON) && x.facts().ones == 0;
    let count = |(dword, before): (&Node<'a>, u32)| dword.apply(find) | before;
    let counts = dwords.iter().zip((0..).step_by(32)).map(count).chain(may_be_zero.then(|| expr.b.i32(x.width())));
    counts.reduce(Node::umin).unwrap_or(x).zext(expr.ty)
}
