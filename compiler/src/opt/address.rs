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

    fn of(op: Op) -> Self {
        if op == Op::SExt { Self::Signed } else { Self::Unsigned }
    }
}

fn constant_part(value: Node<'_>, widening: Widening, depth: u32) -> i64 {
    let inner = |index| constant_part(value.arg(index), widening, depth - 1);
    match value.op() {
        Op::Const(bits) if widening == Widening::Unsigned => bits as i64,
        Op::Const(_) => value.signed_constant().unwrap_or(0),
        _ if depth == 0 => 0,
        Op::Add | Op::Or if widening.passes(value) => inner(0).wrapping_add(inner(1)),
        Op::Shl if widening == Widening::None => {
            value.arg(1).constant().map_or(0, |amount| inner(0).wrapping_shl(amount as u32))
        }
        Op::Mul if widening == Widening::None => {
            value.arg(1).signed_constant().map_or(0, |factor| inner(0).wrapping_mul(factor))
        }
        op @ (Op::SExt | Op::ZExt) if widening == Widening::None => {
            constant_part(value.arg(0), Widening::of(op), depth - 1)
        }
        _ => 0,
    }
}

/// `value`, widened to `ty`, less its constant part.
fn variable_part(value: Node<'_>, widening: Widening, ty: Type, depth: u32) -> Node<'_> {
    let inner = |index| variable_part(value.arg(index), widening, ty, depth - 1);
    match value.op() {
        _ if constant_part(value, widening, depth) == 0 => widening.apply(value, ty),
        Op::Const(_) => value.b.int(ty, 0),
        // Without the constant, the narrow sum might wrap.
        Op::Add | Op::Or => inner(0) + inner(1),
        op @ (Op::Shl | Op::Mul) => inner(0).binary(op, value.arg(1)),
        op => variable_part(value.arg(0), Widening::of(op), ty, depth - 1),
    }
}
