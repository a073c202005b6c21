//! Constant folding and identities of floating-point operations.

use super::{Expr, Node};
use crate::ir::{Flags, FloatPredicate, Intrinsic, Op, Type};

/// A simpler form of `expr`, whose first operand is floating-point or is converted to that.
pub fn fold<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, .. } = expr;
    let x = args[0];
    let sign = || (0..ty.lanes()).map(|lane| 1 << ((lane + 1) * ty.element_bits() - 1)).sum::<u64>();
    let is_plain = |value: Node<'_>| !matches!(value.op(), Op::Const(_) | Op::FNeg);
    Some(match (op, x.op()) {
        (Op::FAdd | Op::FSub | Op::FMul | Op::Fma, _) if is_plain(x) && is_plain(args[1]) => return None,
        (Op::FNeg | Op::FAbs | Op::FpExt | Op::FpTrunc | Op::FpToSi | Op::FpToUi, Op::Undef) => b.undef(ty),
        (Op::FNeg, Op::Const(bits)) => b.bits(ty, bits ^ sign()),
        (Op::FAbs, Op::Const(bits)) => b.bits(ty, bits & !sign()),
        (Op::FNeg, Op::FNeg) => x.arg(0),
        (Op::FAbs, Op::FNeg | Op::FAbs) => x.arg(0).fabs(),
        (Op::Canonicalize, _) if x.facts().canonical => x,
        _ if x.ty().is_vector() => return None,
        _ => return evaluate(expr).or_else(|| identity(expr, x)),
    })
}

fn evaluate<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, .. } = expr;
    // What the hardware does with NaNs and denormals depends on its mode.
    let is_plain = |number: f64, ty: Type| number == 0.0 || number.abs() >= ty.smallest_normal();
    let number = |index: usize| args[index].float_constant().filter(|&number| is_plain(number, args[index].ty()));
    // A double holds more than twice the digits of the narrower types, so rounding twice does no harm.
    let result = match op {
        Op::UiToFp => args[0].constant().filter(|&bits| bits < 1 << 53)? as f64,
        Op::SiToFp => args[0].signed_constant().filter(|number| number.unsigned_abs() < 1 << 53)? as f64,
        Op::FpToUi if ty == Type::I32 => return Some(b.i32(number(0)? as u32)),
        Op::FpToSi if ty == Type::I32 => return Some(b.i32(number(0)? as i32 as u32)),
        Op::FCmp(predicate) => {
            let outcome = match args[0].float_constant()?.partial_cmp(&args[1].float_constant()?) {
                Some(std::cmp::Ordering::Equal) => 1,
                Some(std::cmp::Ordering::Greater) => 2,
                Some(std::cmp::Ordering::Less) => 4,
                None => 8,
            };
            return Some(b.bool(predicate as u8 & outcome != 0));
        }
        Op::FAdd => number(0)? + number(1)?,
        Op::FSub => number(0)? - number(1)?,
        Op::FMul => number(0)? * number(1)?,
        Op::FDiv => number(0)? / number(1)?,
        Op::Intrinsic(Intrinsic::Rcp) => 1.0 / number(0)?,
        Op::Fma if ty == Type::F64 => number(0)?.mul_add(number(1)?, number(2)?),
        Op::Fma if ty == Type::F32 => (number(0)? as f32).mul_add(number(1)? as f32, number(2)? as f32).into(),
        Op::MinNum => std::cmp::min_by(number(0)?, number(1)?, f64::total_cmp),
        Op::MaxNum => std::cmp::max_by(number(0)?, number(1)?, f64::total_cmp),
        Op::Floor => number(0)?.floor(),
        Op::Ceil => number(0)?.ceil(),
        Op::FTrunc => number(0)?.trunc(),
        Op::RoundEven => number(0)?.round_ties_even(),
        Op::FpExt | Op::FpTrunc => number(0)?,
        _ => return None,
    };
    is_plain(result, ty).then(|| b.float(ty, result))
}

fn identity<'a>(expr: Expr<'a, '_>, x: Node<'a>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, flags } = expr;
    let y = args.get(1).copied().unwrap_or(x);
    let is_zero = |value: Node<'_>, negative: bool| {
        value
            .float_constant()
            .is_some_and(|zero| zero == 0.0 && (zero.is_sign_negative() == negative || expr.allows(Flags::NSZ)))
    };
    Some(match (op, y.float_constant()) {
        (Op::FAdd, _) if is_zero(y, true) => x,
        (Op::FSub, _) if is_zero(y, false) => x,
        (Op::FSub, _) if is_zero(x, true) => -y,
        (Op::FSub, _) if y.op() == Op::FNeg || y.constant().is_some() => b.flagged(Op::FAdd, ty, &[x, -y], flags),
        (Op::FAdd, _) if y.op() == Op::FNeg => b.flagged(Op::FSub, ty, &[x, -y], flags),
        (Op::FAdd, _) if x.op() == Op::FNeg && y.constant().is_none() => b.flagged(Op::FSub, ty, &[y, -x], flags),
        (Op::FMul | Op::FDiv, Some(1.0)) => x,
        (Op::FMul, Some(-1.0)) => -x,
        (Op::FMul | Op::Fma, _) if x.op() == Op::FNeg && (y.op() == Op::FNeg || y.constant().is_some()) => {
            expr.with(ty, &[&[-x, -y], &args[2..]].concat())
        }
        (Op::FMul | Op::FAdd, Some(_)) if expr.allows(Flags::REASSOC | Flags::NSZ) && x.with_constant(op).is_some() => {
            let combined = x.arg(1).binary(op, y);
            combined.constant().map(|_| expr.with(ty, &[x.arg(0), combined]))?
        }
        (Op::Fma, Some(1.0)) => b.flagged(Op::FAdd, ty, &[x, args[2]], flags),
        (Op::Fma, Some(-1.0)) => b.flagged(Op::FSub, ty, &[args[2], x], flags),
        (Op::MinNum | Op::MaxNum, constant) if constant.is_some_and(f64::is_nan) || y.is_undef() => x,
        (Op::FpTrunc, _) if x.op() == Op::FpExt && x.arg(0).ty() == ty => x.arg(0),
        (Op::FCmp(FloatPredicate::False), _) => b.bool(false),
        (Op::FCmp(FloatPredicate::True), _) => b.bool(true),
        (Op::FCmp(predicate), None) if x.constant().is_some() => y.fcmp(predicate.swapped(), x),
        (Op::FCmp(predicate @ (FloatPredicate::Ord | FloatPredicate::Uno)), Some(number))
            if !number.is_nan() && x != y =>
        {
            x.fcmp(predicate, x)
        }
        (Op::FNeg, _) if x.has_one_use() => return b.chasing(|| negated(expr, x)),
        _ => return None,
    })
}

/// `-x` as the operation of `x` on negated operands, which costs nothing since instructions can negate those.
fn negated<'a>(expr: Expr<'a, '_>, x: Node<'a>) -> Option<Node<'a>> {
    let remake = |op, args: &[Node<'a>]| x.b.flagged(op, x.ty(), args, x.flags());
    let any_zero = expr.allows(Flags::NSZ) || x.flags().contains(Flags::NSZ);
    // Use counts are not known for values that the current lowering has made.
    if x.facts().uses != 1 || !x.is_local() {
        return None;
    }
    Some(match x.op() {
        op @ (Op::FMul | Op::Intrinsic(Intrinsic::FMulLegacy)) => remake(op, &[x.arg(0), -x.arg(1)]),
        op @ (Op::Fma | Op::FMad) if any_zero => remake(op, &[x.arg(0), -x.arg(1), -x.arg(2)]),
        Op::FAdd if any_zero => remake(Op::FSub, &[-x.arg(0), x.arg(1)]),
        Op::FSub if any_zero => remake(Op::FSub, &[x.arg(1), x.arg(0)]),
        op @ (Op::FpExt | Op::FpTrunc | Op::FTrunc | Op::RoundEven | Op::Canonicalize) => remake(op, &[-x.arg(0)]),
        op @ Op::Intrinsic(Intrinsic::Rcp | Intrinsic::RcpLegacy | Intrinsic::Sin) => remake(op, &[-x.arg(0)]),
        Op::MinNum => remake(Op::MaxNum, &[-x.arg(0), -x.arg(1)]),
        Op::MaxNum => remake(Op::MinNum, &[-x.arg(0), -x.arg(1)]),
        _ => return None,
    })
}

/// A selection of the smaller or larger of two numbers, where the instructions treat NaNs and zeros alike.
pub fn extremum<'a>(expr: Expr<'a, '_>, condition: Node<'a>, x: Node<'a>, y: Node<'a>) -> Option<Node<'a>> {
    use FloatPredicate::*;
    let (Op::FCmp(predicate), cx) = (condition.op(), expr.b.cx) else { return None };
    let (number, bound) = (condition.arg(0), condition.arg(1));
    // From here on, `number` is chosen where the predicate holds.
    let predicate = match [number, bound] {
        _ if expr.ty == Type::BF16 || expr.ty == Type::F16 && !cx.since(isa::Generation::Gfx8) => return None,
        compared if compared == [x, y] => predicate,
        compared if compared == [y, x] => predicate.inverse(),
        _ => return None,
    };
    let op = match predicate {
        Olt | Ole | Ult | Ule => Op::MinNum,
        Ogt | Oge | Ugt | Uge => Op::MaxNum,
        _ => return None,
    };
    // With the promise on the selection alone, the operand that it does not choose might be a NaN.
    let promise = (condition.flags() | cx.fast_math) & Flags::NNAN;
    let constant = bound.float_constant().filter(|_| bound.facts().canonical);
    let drops_nan = constant.is_some() && number.facts().canonical && matches!(predicate, Olt | Ole | Ogt | Oge);
    let orders_zeros = constant.is_some_and(|bound| bound != 0.0 || bound.is_sign_positive() && predicate == Ogt);
    ((drops_nan || !promise.is_empty()) && (orders_zeros || expr.allows(Flags::NSZ)))
        .then(|| expr.b.flagged(op, expr.ty, &[number, bound], promise))
}
