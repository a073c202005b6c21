//! Moves the constant part of an address outermost, where an instruction's offset field can take it and where
//! neighbouring accesses show a common base.

use isa::Generation;

use super::{Expr, Node, Stage};
use crate::ir::{AddressSpace, Flags, Op, Type};

/// How deep in an index a constant is looked for.
const MAX_DEPTH: u32 = 6;

/// A better form of `base + offset`.
pub fn fold<'a>(expr: Expr<'a, '_>, base: Node<'a>, offset: Node<'a>) -> Option<Node<'a>> {
    let Expr { b, ty, .. } = expr;
    let add = |base, offset, flags| b.flagged(Op::PtrAdd, ty, &[base, offset], flags);
    let inner = base.of(Op::PtrAdd).filter(|[_, first]| first.constant().is_some());
    Some(match (inner, offset.constant()) {
        (_, Some(0)) => base,
        _ if base.is_undef() || offset.is_undef() => b.undef(ty),
        (Some([root, first]), Some(_)) => add(root, first + offset, expr.flags & base.flags()),
        (Some([root, first]), None) => add(
            add(root, offset, expr.flags & base.flags() & Flags::NUW),
            first,
            expr.flags & base.flags() & Flags::NUW,
        ),
        (None, Some(bytes)) => b.bits(ty, base.constant()?.wrapping_add(bytes)),
        (None, None) if base.constant() == Some(0) => offset.cast(ty),
        (None, None) if base.constant().is_some() && ty.bits() == 32 => {
            add(offset.cast(ty), base.as_int(), expr.flags & Flags::NUW)
        }
        (None, None) if b.stage == Stage::Late => return None,
        (None, None) => {
            let bytes = constant_part(offset, Widening::None, MAX_DEPTH);
            if bytes == 0 || !is_worth_an_offset(expr, ty.space()?, super::known::signed(bytes as u64, offset.width()))
            {
                return None;
            }
            let rest = variable_part(offset, Widening::None, offset.ty(), MAX_DEPTH);
            add(add(base, rest, Flags::empty()), offset.like(bytes), Flags::empty())
        }
    })
}

fn is_worth_an_offset(expr: Expr<'_, '_>, space: AddressSpace, bytes: i64) -> bool {
    let cx = expr.b.cx;
    match space {
        // The rest of a flat address might lie outside its object, and then names the wrong memory.
        AddressSpace::FLAT => false,
        AddressSpace::LOCAL | AddressSpace::REGION => (0..1 << 16).contains(&bytes),
        AddressSpace::CONSTANT | AddressSpace::CONSTANT_32 => (0..1 << 20).contains(&bytes),
        _ if cx.since(Generation::Gfx12) => (-1 << 23..1 << 23).contains(&bytes),
        // Beyond the field, several accesses can still share one addition.
        AddressSpace::GLOBAL if cx.since(Generation::Gfx9) => (-1 << 16..1 << 16).contains(&bytes),
        _ => (0..1 << 12).contains(&bytes),
    }
}

/// The extension that a sum is under, and that it must not wrap for.
#[derive(Clone, Copy, PartialEq)]
enum Widening {
    None,
    Signed,
    Unsigned,
}

impl Widening {
    fn passes(self, value: Node<'_>) -> bool {
        let flags = value.flags();
        let is_small = || value.args().iter().all(|arg| arg.unsigned_width() + 1 < value.width());
        match (value.op(), self) {
            (Op::Or, _) => flags.contains(Flags::DISJOINT),
            (_, Self::None) => true,
            (_, Self::Signed) if flags.contains(Flags::NSW) => true,
            (_, Self::Unsigned) if flags.contains(Flags::NUW) => true,
            (op, _) => op == Op::Add && is_small(),
        }
    }

    fn apply(self, value: Node<'_>, ty: Type) -> Node<'_> {
        if self == Self::Unsigned { value.zext(ty) } else { value.sext(ty) }
    }

    /// How to look under an extension. One of a number that is not negative is of both kinds.
    fn under(extension: Node<'_>, depth: u32) -> Self {
        let is_either = extension.flags().contains(Flags::NSW);
        match extension.op() {
            Op::ZExt if !is_either || constant_part(extension.arg(0), Self::Unsigned, depth) != 0 => Self::Unsigned,
            _ => Self::Signed,
        }
    }

    fn constant(self, value: Node<'_>) -> Option<i64> {
        if self == Self::Unsigned { value.constant().map(|bits| bits as i64) } else { value.signed_constant() }
    }
}

fn constant_part(value: Node<'_>, widening: Widening, depth: u32) -> i64 {
    let inner = |index| constant_part(value.arg(index), widening, depth - 1);
    match value.op() {
        Op::Const(_) => widening.constant(value).unwrap_or(0),
        _ if depth == 0 => 0,
        Op::Add | Op::Or if widening.passes(value) => inner(0).wrapping_add(inner(1)),
        Op::Shl if widening.passes(value) => {
            value.arg(1).constant().map_or(0, |amount| inner(0).wrapping_shl(amount as u32))
        }
        Op::Mul if widening.passes(value) => {
            widening.constant(value.arg(1)).map_or(0, |factor| inner(0).wrapping_mul(factor))
        }
        Op::SExt | Op::ZExt if widening == Widening::None => {
            constant_part(value.arg(0), Widening::under(value, depth - 1), depth - 1)
        }
        _ => 0,
    }
}

/// `value`, widened to `ty`, less its constant part.
fn variable_part(value: Node<'_>, widening: Widening, ty: Type, depth: u32) -> Node<'_> {
    let inner = |index| variable_part(value.arg(index), widening, ty, depth - 1);
    let flags = if widening == Widening::Unsigned { Flags::NUW } else { Flags::empty() };
    match value.op() {
        _ if constant_part(value, widening, depth) == 0 => widening.apply(value, ty),
        Op::Const(_) => value.b.int(ty, 0),
        Op::Add | Op::Or => value.b.flagged(Op::Add, ty, &[inner(0), inner(1)], flags),
        op @ (Op::Shl | Op::Mul) => value.b.flagged(op, ty, &[inner(0), widening.apply(value.arg(1), ty)], flags),
        _ => match (value.arg(0), Widening::under(value, depth - 1)) {
            (narrow, Widening::Unsigned) => variable_part(narrow, Widening::Unsigned, narrow.ty(), depth - 1).zext(ty),
            // Without the constant, a signed sum might wrap, so it is made in the wide type.
            (narrow, signed) => variable_part(narrow, signed, ty, depth - 1),
        },
    }
}

/// `x + y` as an earlier sum and a constant, as in the copies of an unrolled loop.
pub fn nearby_sum<'a>(x: Node<'a>, y: Node<'a>) -> Option<Node<'a>> {
    let (base, distance) = nearby(y)?;
    let sum = x.b.existing(Op::Add, [x, base]).or_else(|| x.b.existing(Op::Add, [base, x]))?;
    Some(sum + distance)
}

/// `x`, shifted or multiplied by a constant, as an earlier such value and a constant.
pub fn nearby_multiple<'a>(op: Op, x: Node<'a>, factor: Node<'a>) -> Option<(Node<'a>, Node<'a>)> {
    let (base, distance) = displaced(x).filter(|_| factor.constant().is_some())?;
    Some((x.b.existing(op, [base, factor])?, distance.binary(op, factor)))
}

fn nearby(value: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    match value.op() {
        op @ (Op::Shl | Op::Mul) => nearby_multiple(op, value.arg(0), value.arg(1)),
        _ => displaced(value),
    }
}

/// The operands, if `value` is a sum with a constant.
fn displaced(value: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let is_sum =
        matches!(value.op(), Op::Add) || matches!(value.op(), Op::Or) && value.flags().contains(Flags::DISJOINT);
    (is_sum && value.arg(1).constant().is_some()).then(|| (value.arg(0), value.arg(1)))
}
