//! Integers of several registers, whose width is a power of two: each operation becomes ones on dwords or halves.

use super::integer::multiply_add;
use crate::ir::IntPredicate::*;
use crate::ir::{Op, Type};
use crate::opt::{Expr, Node, Nodes};

/// The widest integer that is multiplied, divided or shifted by a variable; the code grows with the square of it.
pub const MAX_BITS: u32 = 1024;

/// Widens `x` beyond 64 bits.
pub fn extend(op: Op, x: Node<'_>, ty: Type) -> Node<'_> {
    let (b, whole) = (x.b, x.width() / 32);
    let mut dwords: Nodes<'_> = (0..whole).map(|index| x.slice(32 * index, Type::I32)).collect();
    if !x.width().is_multiple_of(32) {
        dwords.push(x.slice(32 * whole, Type::int(x.width() % 32)).convert(op, Type::I32));
    }
    let fill = match op {
        Op::SExt => dwords[dwords.len() - 1].sign(),
        Op::ZExt => b.i32(0),
        _ => b.undef(Type::I32),
    };
    dwords.resize(ty.dwords() as usize, fill);
    if !ty.bits().is_multiple_of(32) {
        dwords[ty.dwords() as usize - 1] = dwords[ty.dwords() as usize - 1].low(Type::int(ty.bits() % 32));
    }
    b.join(&dwords, ty)
}

fn halves(x: Node<'_>) -> [Node<'_>; 2] {
    let half = Type::int(x.width() / 2);
    [x.slice(0, half), x.slice(half.bits(), half)]
}

pub fn lower<'a>(expr: Expr<'a, '_>, x: Node<'a>, y: Node<'a>) -> Node<'a> {
    let Expr { b, op, ty, .. } = expr;
    let join = |parts: &[Node<'a>]| b.join(parts, ty);
    let ([x0, x1], [y0, y1]) = (halves(x), halves(y));
    match op {
        Op::Shl | Op::LShr | Op::AShr => shift(op, x, y.lo()),
        Op::And | Op::Or | Op::Xor => join(&[x0.binary(op, y0), x1.binary(op, y1)]),
        Op::Add | Op::Sub => join(&carry_chain(op, &x.pieces(Type::I32), &y.pieces(Type::I32))),
        Op::ICmp(predicate @ (Eq | Ne)) => (x0 ^ y0 | x1 ^ y1).icmp(predicate, 0),
        Op::ICmp(predicate) => x1.icmp(Eq, y1).select(x0.icmp(predicate.unsigned(), y0), x1.icmp(predicate, y1)),
        Op::Ctpop => (x0.unary(op).lo() + x1.unary(op).lo()).zext(ty),
        Op::BitReverse | Op::ByteSwap => join(&[x1.unary(op), x0.unary(op)]),
        Op::Mul if ty.bits() <= MAX_BITS => join(&product(x, y, ty.dwords() as usize)),
        Op::MulHiU => join(&product(x, y, 2 * ty.dwords() as usize)[ty.dwords() as usize..]),
        Op::MulHiS => x.binary(Op::MulHiU, y) - (x.sign() & y) - (y.sign() & x),
        _ => b.unsupported(ty, format_args!("'{op}' of type '{}'", x.ty())),
    }
}

fn carry_chain<'a>(op: Op, xs: &[Node<'a>], ys: &[Node<'a>]) -> Nodes<'a> {
    let (first, next) =
        if op == Op::Add { (Op::UAddOverflow, Op::AddCarry) } else { (Op::USubOverflow, Op::SubBorrow) };
    let step = |carry: &mut Option<Node<'a>>, (&x, &y): (&Node<'a>, &Node<'a>)| {
        let args: Nodes<'a> = [x, y].into_iter().chain(*carry).collect();
        let [result, out] = x.b.emit_pair(if carry.is_some() { next } else { first }, [Type::I32, Type::I1], &args);
        *carry = Some(out);
        Some(result)
    };
    xs.iter().zip(ys).scan(None, step).collect()
}

/// The low `count` dwords of a product, by long multiplication.
fn product<'a>(x: Node<'a>, y: Node<'a>, count: usize) -> Nodes<'a> {
    let (xs, ys, zero) = (x.pieces(Type::I32), y.pieces(Type::I32), x.b.i32(0));
    let mut total = std::iter::repeat_n(zero, count).collect::<Nodes<'_>>();
    for (row, &factor) in ys.iter().enumerate().filter(|(_, factor)| **factor != zero) {
        let mut carry = zero;
        for (column, &digit) in (row..count).zip(&xs) {
            if column + 1 == count {
                total[column] = digit * factor + total[column] + carry;
                break;
            }
            // A product of dwords and two more dwords cannot overflow 64 bits.
            let sum = multiply_add(false, digit, factor, total[column].zext(Type::I64)) + carry.zext(Type::I64);
            (total[column], carry) = (sum.lo(), sum.hi());
        }
        if let Some(top) = total.get_mut(row + xs.len()) {
            *top = carry;
        }
    }
    total
}

fn shift<'a>(op: Op, x: Node<'a>, amount: Node<'a>) -> Node<'a> {
    let (b, [low, high]) = (x.b, halves(x));
    let half = low.width();
    if amount.constant().is_none() && x.width() > MAX_BITS {
        return b.unsupported(x.ty(), format_args!("a variable shift of type '{}'", x.ty()));
    }
    // Bits leave the `near` half for the `far` one.
    let (near, far, across, onward) =
        if op == Op::Shl { (low, high, Op::LShr, op) } else { (high, low, Op::Shl, Op::LShr) };
    let within = (amount & (half - 1)).zext(low.ty());
    let moved = near.binary(op, within);
    let short = || {
        let crossing = match amount.constant() {
            Some(0) => near.like(0),
            Some(amount) => near.binary(across, u64::from(half) - amount),
            None => near.binary(across, 1).binary(across, within ^ (half - 1)),
        };
        [moved, far.binary(onward, within) | crossing]
    };
    let long = || [if op == Op::AShr { near.sign() } else { near.like(0) }, moved];
    let [near, far] = match amount.constant() {
        Some(amount) if amount < half.into() => short(),
        Some(_) => long(),
        None => {
            let (is_short, short, long) = (amount.icmp(Ult, half), short(), long());
            [0, 1].map(|index| is_short.select(short[index], long[index]))
        }
    };
    b.join(&if op == Op::Shl { [near, far] } else { [far, near] }, x.ty())
}
