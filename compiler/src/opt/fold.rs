//! Constant folding and identities of integers, conditions and selections.

use super::known::{low_bits, signed};
use super::{Expr, Node, Nodes, Stage, address, fold_float};
use crate::ir::{Flags, IntPredicate, Intrinsic, Kind, Op, Type};

/// A simpler form of `expr`, if there is one.
pub fn fold<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, .. } = expr;
    let &x = args.first()?;
    match op {
        Op::Bitcast => return Some(x.cast(ty)),
        Op::BuildVector => return Some(b.join(args, ty)),
        Op::ExtractElement => {
            let index = args[1].constant()?;
            return Some(if index < x.ty().lanes().into() { x.lane(index as u32) } else { b.undef(ty) });
        }
        Op::ExtractValue(_) if x.is_undef() => return Some(b.undef(ty)),
        Op::ExtractValue(index) if x.op() == Op::BuildVector => return Some(x.arg(index as usize)),
        Op::Select => return select(expr, x, args[1], args[2]),
        _ if op.is_commutative() && x.op().is_constant() && !args[1].op().is_constant() => {
            return Some(expr.with(ty, &[&[args[1], x], &args[2..]].concat()));
        }
        _ => {}
    }
    let from = x.ty();
    match op {
        _ if from.is_float() || matches!(op, Op::UiToFp | Op::SiToFp) => fold_float::fold(expr),
        _ if from.is_vector() || ty.is_vector() => None,
        Op::Trunc => Some(x.cast(ty)),
        _ if from.bits() > 64 || ty.bits() > 64 => None,
        Op::PtrAdd => address::fold(expr, x, args[1]),
        Op::ZExt | Op::SExt | Op::AnyExt => extension(op, x, ty),
        Op::ICmp(predicate) if from.is_int() => compare(predicate, x, args[1]),
        _ if !ty.is_int() || op.has_side_effects() => None,
        _ => evaluate(expr).or_else(|| if let [x, y] = *args { binary(expr, x, y) } else { None }),
    }
}

fn evaluate<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let constant = |index: usize| expr.args.get(index).map_or(Some(0), |arg| arg.constant());
    let (x, y, z, width) = (constant(0)?, constant(1)?, constant(2)?, expr.ty.bits());
    let (sx, sy, amount) = (signed(x, width), signed(y, width), y % u64::from(width));
    let bits = match expr.op {
        Op::Add => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::MulHiU => ((u128::from(x) * u128::from(y)) >> width) as u64,
        Op::MulHiS => ((i128::from(sx) * i128::from(sy)) >> width) as u64,
        Op::UDiv => x.checked_div(y).unwrap_or(0),
        Op::URem => x.checked_rem(y).unwrap_or(0),
        Op::SDiv => sx.checked_div(sy).unwrap_or(0) as u64,
        Op::SRem => sx.checked_rem(sy).unwrap_or(0) as u64,
        Op::Shl => x << amount,
        Op::LShr => x >> amount,
        Op::AShr => (sx >> amount) as u64,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::UMin => x.min(y),
        Op::UMax => x.max(y),
        Op::SMin => sx.min(sy) as u64,
        Op::SMax => sx.max(sy) as u64,
        Op::Ctpop => x.count_ones().into(),
        Op::Ctlz => (x.leading_zeros() + width - 64).into(),
        Op::Cttz => x.trailing_zeros().min(width).into(),
        Op::BitReverse => x.reverse_bits() >> (64 - width),
        Op::ByteSwap => x.swap_bytes() >> (64 - width),
        Op::FShr => ((u128::from(x) << width | u128::from(y)) >> (z % u64::from(width))) as u64,
        Op::Intrinsic(Intrinsic::MadU64U32) => (x * y).wrapping_add(z),
        Op::Intrinsic(Intrinsic::Ubfe) => x >> (y % 32) & low_bits(z as u32 % 32),
        Op::Intrinsic(Intrinsic::Bfi) => x & y | !x & z,
        _ => return None,
    };
    Some(expr.b.bits(expr.ty, bits))
}

fn extension(op: Op, x: Node<'_>, ty: Type) -> Option<Node<'_>> {
    let (b, width) = (x.b, x.width());
    Some(match (op, x.op()) {
        (Op::AnyExt, Op::Undef) => b.undef(ty),
        (_, Op::Undef) => b.bits(ty, 0),
        (Op::ZExt, Op::Const(bits)) => b.bits(ty, bits),
        (Op::AnyExt, Op::Const(bits)) if width == 1 => b.bits(ty, bits),
        (_, Op::Const(bits)) => b.int(ty, signed(bits, width)),
        (_, inner @ Op::ZExt) | (Op::SExt | Op::AnyExt, inner @ Op::SExt) | (Op::AnyExt, inner @ Op::AnyExt)
            if width != 32 =>
        {
            x.arg(0).convert(inner, ty)
        }
        (Op::SExt, _) if x.unsigned_width() < width => b.flagged(Op::ZExt, ty, &[x], Flags::NSW),
        // An extension to 64 bits is one to 32 and a second dword, and addresses look for that shape.
        _ if width < 32 && ty.bits() > 32 => x.convert(op, Type::I32).convert(op, ty),
        (Op::AnyExt, Op::Trunc) if x.arg(0).width() <= 64 => x.arg(0).low(ty),
        (Op::ZExt, Op::Trunc) if width < 32 && x.arg(0).width() <= 64 => x.arg(0).low(ty) & x.ty().mask(),
        (Op::ZExt, Op::Trunc) if x.arg(0).unsigned_width() <= width && x.arg(0).ty() == ty => x.arg(0),
        (Op::SExt, Op::Trunc) if x.arg(0).signed_width() <= width => x.arg(0).sext(ty),
        (Op::SExt, Op::Trunc) if width == 1 && ty == Type::I32 && x.arg(0).width() <= 64 => {
            (x.arg(0).low(ty) << 31).ashr(31)
        }
        _ => return None,
    })
}

fn binary<'a>(expr: Expr<'a, '_>, x: Node<'a>, y: Node<'a>) -> Option<Node<'a>> {
    let (op, mask) = (expr.op, expr.ty.mask());
    let (known_x, known_y) = (x.facts(), y.facts());
    Some(match op {
        Op::Add | Op::Sub | Op::Xor if x.is_undef() || y.is_undef() => expr.b.undef(expr.ty),
        Op::And | Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::UMin if x.is_undef() || y.is_undef() => x.like(0),
        Op::Or if y.is_undef() => x,
        Op::Sub | Op::Xor if x == y => x.like(0),
        Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax if x == y => x,
        Op::And if known_x.zeros | known_y.zeros == mask => x.like(0),
        Op::And if known_x.zeros | known_y.ones == mask => x,
        Op::Or if known_x.ones | known_y.zeros == mask => x,
        Op::Or if known_y.ones | known_x.zeros == mask => y,
        Op::UMin if !known_x.zeros & mask <= known_y.ones => x,
        Op::UMax if known_x.ones >= !known_y.zeros & mask => x,
        Op::Shl | Op::LShr | Op::AShr if known_x.zeros == mask => x.like(0),
        Op::AShr if known_x.sign_bits as u32 == x.width() => x,
        Op::AShr if x.unsigned_width() < x.width() => x >> y,
        Op::MulHiU if x.unsigned_width() + y.unsigned_width() <= x.width() => x.like(0),
        Op::Or if known_x.zeros | known_y.zeros == mask && !expr.flags.contains(Flags::DISJOINT) => {
            expr.b.flagged(op, expr.ty, expr.args, Flags::DISJOINT)
        }
        _ if let Some(constant) = y.constant() => return with_constant(expr, x, constant),
        Op::Add | Op::Sub if let Some(negated) = negation(y) => {
            x.binary(if op == Op::Add { Op::Sub } else { Op::Add }, negated)
        }
        Op::And | Op::Or | Op::Xor
            if expr.ty == Type::I1
                && let (Some([p]), Some([q])) = (x.of(Op::Trunc), y.of(Op::Trunc))
                && p.width().max(q.width()) <= 32
                && x.has_one_use()
                && y.has_one_use() =>
        {
            p.low(Type::I32).binary(op, q.low(Type::I32)).low(Type::I1)
        }
        Op::Add if let Some(negated) = negation(x) => y - negated,
        Op::Sub if x.of(Op::Add).is_some_and(|[_, second]| second == y) => x.arg(0),
        Op::Sub if x.of(Op::Add).is_some_and(|[first, _]| first == y) => x.arg(1),
        Op::Sub if x.constant() == Some(mask) => !y,
        Op::Add if expr.ty == Type::I64 => return multiply_add(x, y).or_else(|| multiply_add(y, x)),
        // A promise not to wrap is worth more, since it lets a constant out of an extended index.
        Op::Add if expr.flags.is_empty() => return address::nearby_sum(x, y).or_else(|| address::nearby_sum(y, x)),
        _ => return None,
    })
}

/// `x`, if `value` is `0 - x`.
fn negation(value: Node<'_>) -> Option<Node<'_>> {
    value.of(Op::Sub).filter(|[zero, _]| zero.constant() == Some(0)).map(|[_, x]| x)
}

fn multiply_add<'a>(value: Node<'a>, addend: Node<'a>) -> Option<Node<'a>> {
    // The product of two pairs of dwords is that of the low ones, with more added to its upper half.
    let halves = value.of(Op::Bitcast).and_then(|[vector]| vector.of(Op::BuildVector));
    let (product, upper) = match halves.and_then(|[low, high]| Some((low.source(), high.of(Op::Add)?))) {
        Some(((product, 0), [own, upper])) if own.source() == (product, 32) => (product, Some(upper)),
        _ => (value, None),
    };
    let op @ Op::Intrinsic(Intrinsic::MadU64U32 | Intrinsic::MadI64I32) = product.op() else { return None };
    let [x, y, zero] = product.of(op)?;
    let sum =
        (zero.constant() == Some(0) && value.has_one_use()).then(|| value.b.emit(op, Type::I64, &[x, y, addend]))?;
    Some(upper.map_or(sum, |upper| sum.lo().below(sum.hi() + upper)))
}

fn with_constant<'a>(expr: Expr<'a, '_>, x: Node<'a>, constant: u64) -> Option<Node<'a>> {
    let Expr { b, op, ty, flags, .. } = expr;
    Some(match op {
        Op::Shl | Op::LShr | Op::AShr => return shift(op, x, (constant % u64::from(ty.bits())) as u32, constant),
        Op::Add | Op::Sub | Op::Xor | Op::UAddSat | Op::USubSat if constant == 0 => x,
        Op::Mul if constant == 0 => x.like(0),
        Op::Mul if constant == ty.mask() && ty != Type::I1 => -x,
        Op::Mul if constant.is_power_of_two() => {
            let flags = if constant > ty.mask() >> 1 { flags - Flags::NSW } else { flags };
            b.flagged(Op::Shl, ty, &[x, x.like(constant.trailing_zeros())], flags)
        }
        Op::Mul
            if b.stage == Stage::Late
                && let Some((base, distance)) = address::nearby_multiple(op, x, expr.args[1]) =>
        {
            base + distance
        }
        Op::Sub => {
            let flags = if constant == ty.mask() / 2 + 1 { Flags::empty() } else { flags & Flags::NSW };
            b.flagged(Op::Add, ty, &[x, x.like(constant.wrapping_neg())], flags)
        }
        Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor if let Some((inner, first)) = x.with_constant(op) => {
            inner.binary(op, x.like(first).binary(op, constant))
        }
        Op::Add if let Some([first, inner]) = x.of(Op::Sub).filter(|[first, _]| first.constant().is_some()) => {
            first + constant - inner
        }
        Op::Xor if ty == Type::I1 && x.has_one_use() => match x.op() {
            Op::ICmp(predicate) => x.arg(0).icmp(predicate.inverse(), x.arg(1)),
            Op::FCmp(predicate) => x.arg(0).fcmp(predicate.inverse(), x.arg(1)),
            _ => return None,
        },
        Op::And if matches!(x.op(), Op::AnyExt | Op::SExt) && constant == x.arg(0).ty().mask() => x.arg(0).zext(ty),
        Op::And | Op::Or | Op::Xor
            if ty == Type::I64
                && [constant as u32, (constant >> 32) as u32].iter().any(|&half| half == 0 || half == !0) =>
        {
            let is_inline = (-16..=64).contains(&(constant as i64)) && !x.is_divergent();
            if is_inline && (op != Op::And || constant > 64) {
                return None;
            }
            x.lo().binary(op, constant).below(x.hi().binary(op, constant >> 32))
        }
        _ if let Some([condition, p, q]) =
            x.of(Op::Select).filter(|[_, p, q]| p.constant().and(q.constant()).is_some() && x.has_one_use()) =>
        {
            if !matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor) {
                return None;
            }
            condition.select(p.binary(op, constant), q.binary(op, constant))
        }
        _ => return None,
    })
}

fn shift(op: Op, x: Node<'_>, amount: u32, stated: u64) -> Option<Node<'_>> {
    let (ty, width) = (x.ty(), x.width());
    let inner = |op| x.with_constant(op).map(|(value, first)| (value, first as u32));
    Some(match op {
        _ if amount == 0 => x,
        _ if stated != amount.into() => x.binary(op, amount),
        Op::LShr if x.unsigned_width() <= amount => x.like(0),
        _ if let Some((value, first)) = inner(op) => match first + amount {
            total if total < width => value.binary(op, total),
            _ if op == Op::AShr => value.sign(),
            _ => x.like(0),
        },
        Op::LShr if let Some((value, _)) = inner(Op::Shl).filter(|&(_, first)| first == amount) => {
            value & ty.mask() >> amount
        }
        Op::AShr
            if let Some((value, first)) = inner(Op::Shl)
                && first == amount
                && value.signed_width() <= width - amount =>
        {
            value
        }
        Op::Shl
            if let Some((value, first)) = inner(Op::LShr).or_else(|| inner(Op::AShr))
                && first == amount
                && x.has_one_use() =>
        {
            value & ty.mask() << amount
        }
        Op::LShr
            if let Some((value, mask)) = x.with_constant(Op::And)
                && x.has_one_use()
                && width == 32
                && (mask >> amount).wrapping_add(1).is_power_of_two() =>
        {
            value >> amount & mask >> amount
        }
        _ if ty != Type::I64 => return None,
        Op::Shl if amount >= 32 => x.b.i32(0).below(x.lo() << (amount - 32)),
        Op::LShr if amount >= 32 => (x.hi() >> (amount - 32)).zext(ty),
        Op::AShr if amount == 32 => x.hi().sext(ty),
        Op::AShr if amount > 32 => x.hi().ashr(amount - 32).below(x.hi().sign()),
        Op::Shl if x.op() == Op::ZExt && x.unsigned_width() + amount <= 32 => (x.lo() << amount).zext(ty),
        Op::LShr if x.unsigned_width() <= 32 => (x.lo() >> amount).zext(ty),
        _ => return None,
    })
}

fn compare<'a>(predicate: IntPredicate, x: Node<'a>, y: Node<'a>) -> Option<Node<'a>> {
    use IntPredicate::*;
    if let Some(answer) = decided(predicate, x, y) {
        return Some(x.b.bool(answer));
    }
    if x.constant().is_some() {
        return Some(y.icmp(predicate.swapped(), x));
    }
    if x.ty() == Type::I64 && x.unsigned_width().max(y.unsigned_width()) <= 32 {
        return Some(x.lo().icmp(predicate.unsigned(), y.lo()));
    }
    if x.ty() == Type::I64 && x.signed_width().max(y.signed_width()) <= 32 {
        return Some(x.lo().icmp(predicate, y.lo()));
    }
    let constant = y.constant()?;
    Some(match (predicate, x.op()) {
        (Uge, _) => x.icmp(Ugt, y - 1),
        (Sge, _) => x.icmp(Sgt, y - 1),
        (Ule, _) => x.icmp(Ult, y + 1),
        (Sle, _) => x.icmp(Slt, y + 1),
        (Ugt, _) if constant == 0 => x.icmp(Ne, 0),
        (Ult, _) if constant == 1 => x.icmp(Eq, 0),
        (Eq | Ne, Op::ZExt | Op::SExt)
            if x.arg(0).ty() == Type::I1 && (constant == 0 || y == x.b.bool(true).resize(x.op(), x.ty())) =>
        {
            x.arg(0) ^ x.b.bool((constant == 0) == (predicate == Eq))
        }
        (_, Op::Select) if x.arg(1).constant().and(x.arg(2).constant()).is_some() => {
            x.arg(0).select(x.arg(1).icmp(predicate, y), x.arg(2).icmp(predicate, y))
        }
        (Eq | Ne, Op::Trunc | Op::Or) if constant == 0 || constant == x.ty().mask() => {
            let mut conditions = Nodes::new();
            let covered = packed_conditions(x, x.ty().mask(), &mut conditions, 40)?;
            let combine = if constant == 0 { Op::Or } else { Op::And };
            let whole = (constant == 0 || covered == constant)
                .then(|| conditions.into_iter().reduce(|a, b| a.binary(combine, b)))??;
            whole ^ x.b.bool((constant == 0) == (predicate == Eq))
        }
        (Eq | Ne, Op::Sub | Op::Xor) if constant == 0 && x.has_one_use() => x.arg(0).icmp(predicate, x.arg(1)),
        _ => return None,
    })
}

/// If the bits of `value` in `mask` are zeros and conditions, one in each: adds those to `found`, and gives their bits.
fn packed_conditions<'a>(value: Node<'a>, mask: u64, found: &mut Nodes<'a>, depth: u32) -> Option<u64> {
    let mut inner = |index, mask| packed_conditions(value.arg(index), mask, found, depth.checked_sub(1)?);
    match value.op() {
        Op::Trunc if value.arg(0).width() <= 64 => inner(0, mask),
        Op::Or if value.has_one_use() => {
            let (first, second) = (inner(0, mask)?, inner(1, mask)?);
            (first & second == 0).then_some(first | second)
        }
        Op::Shl => {
            let amount = value.arg(1).constant()?;
            Some(inner(0, mask >> amount)? << amount)
        }
        op @ (Op::ZExt | Op::AnyExt)
            if value.arg(0).ty() == Type::I1 && (mask == 1 || mask & 1 == 1 && op == Op::ZExt) =>
        {
            found.push(value.arg(0));
            Some(1)
        }
        _ => None,
    }
}

/// The outcome of a comparison, if the known bits settle it.
fn decided(predicate: IntPredicate, x: Node<'_>, y: Node<'_>) -> Option<bool> {
    use IntPredicate::*;
    if x == y || x.is_undef() || y.is_undef() {
        return Some(matches!(predicate, Eq | Uge | Ule | Sge | Sle));
    }
    let mask = x.ty().mask();
    // Flipping the sign bit turns signed order into unsigned order.
    let sign = if predicate.is_signed() { mask / 2 + 1 } else { 0 };
    let range = |value: Node<'_>| {
        let facts = value.facts();
        (facts.ones & !sign | facts.zeros & sign, !(facts.zeros & !sign | facts.ones & sign) & mask)
    };
    let (a, b) = (range(x), range(y));
    let less = |a: (u64, u64), b: (u64, u64)| if a.1 < b.0 { Some(true) } else { (a.0 >= b.1).then_some(false) };
    match predicate.unsigned() {
        Ult => less(a, b),
        Ugt => less(b, a),
        Uge => less(a, b).map(|less| !less),
        Ule => less(b, a).map(|less| !less),
        _ if a.0 & !b.1 != 0 || b.0 & !a.1 != 0 => Some(predicate == Ne),
        _ => (a.0 == a.1 && a == b).then_some(predicate == Eq),
    }
}

fn select<'a>(expr: Expr<'a, '_>, condition: Node<'a>, x: Node<'a>, y: Node<'a>) -> Option<Node<'a>> {
    if condition.ty() != Type::I1 {
        return None;
    }
    Some(match (condition.constant(), x.constant(), y.constant()) {
        (Some(0), ..) => y,
        _ if x.is_undef() => y,
        _ if x == y || y.is_undef() || condition.op().is_constant() => x,
        _ if let Some((inner, 1)) = condition.with_constant(Op::Xor) => expr.with(expr.ty, &[inner, y, x]),
        (_, Some(1), _) if expr.ty == Type::I1 => condition | y,
        (_, Some(0), _) if expr.ty == Type::I1 => !condition & y,
        (_, _, Some(0)) if expr.ty == Type::I1 => condition & x,
        (_, _, Some(1)) if expr.ty == Type::I1 => !condition | x,
        _ if let Some([inner, chosen, _]) = x.of(Op::Select)
            && inner == condition =>
        {
            condition.select(chosen, y)
        }
        _ if let Some([inner, _, chosen]) = y.of(Op::Select)
            && inner == condition =>
        {
            condition.select(x, chosen)
        }
        _ if expr.ty.is_float() => return fold_float::extremum(expr, condition, x, y),
        _ => return extremum(condition, x, y),
    })
}

/// A selection of the smaller or larger of the two values that are compared.
fn extremum<'a>(condition: Node<'a>, x: Node<'a>, y: Node<'a>) -> Option<Node<'a>> {
    use IntPredicate::*;
    let predicate = match condition.op() {
        Op::ICmp(predicate) if matches!(x.ty().kind, Kind::Int(2..=32)) && !x.ty().is_vector() => predicate,
        _ => return None,
    };
    let (p, q) = (condition.arg(0), condition.arg(1));
    // A narrow comparison has been widened, and one with a constant made strict.
    let widened = |value: Node<'a>| match p.width() {
        width if width <= value.width() => value,
        _ => value.resize(if predicate.is_signed() { Op::SExt } else { Op::ZExt }, p.ty()),
    };
    let is_bound = |value: Node<'a>| {
        let step = if matches!(predicate, Ugt | Sgt) { 1 } else { -i64::from(matches!(predicate, Ult | Slt)) };
        value == q
            || value.ty() == q.ty()
                && value.signed_constant().zip(q.signed_constant()).is_some_and(|(a, b)| a - b == step)
    };
    let predicate = match [x, y].map(widened) {
        _ if p.width() > 32 => return None,
        [x, y] if x == p && is_bound(y) => predicate,
        [x, y] if y == p && is_bound(x) => predicate.swapped(),
        _ => return None,
    };
    Some(match predicate {
        Eq => y,
        Ne => x,
        Ult | Ule => x.binary(Op::UMin, y),
        Ugt | Uge => x.binary(Op::UMax, y),
        Slt | Sle => x.binary(Op::SMin, y),
        Sgt | Sge => x.binary(Op::SMax, y),
    })
}
