//! Vectors: operations go lane by lane, or pair by pair where the target has packed instructions.

use isa::{Generation, Opcode};

use super::convert::bfloat_pair;
use crate::ir::{Flags, IntPredicate, Op, Type};
use crate::opt::{Expr, Node, Nodes, register_parts};

/// An operation whose first operand is a vector.
pub fn lanewise<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, .. } = expr;
    let shape = args[0].ty();
    if matches!(op, Op::And | Op::Or | Op::Xor) && matches!(shape.element_bits(), 8 | 16) {
        let parts = args[0].parts().into_iter().zip(args[1].parts());
        return Some(b.join(&parts.map(|(x, y)| x.as_int().binary(op, y.as_int())).collect::<Nodes<'a>>(), ty));
    }
    if shape.lanes() > 1 && is_packed(expr) {
        return if shape.lanes() == 2 { super::float::lower_pair(expr) } else { Some(in_groups(expr, 2)) };
    }
    if ty.element() == Type::BF16 && ty.lanes() % 2 == 0 && b.cx.target.supports(Opcode::V_CVT_PK_BF16_F32) {
        let single = |value: &Node<'a>| value.to_float(ty.with_element(Type::F32));
        let wide = match op {
            Op::FpTrunc if shape.element() == Type::F32 => Some(args[0]),
            Op::FAdd | Op::FSub | Op::FMul => {
                Some(expr.with(ty.with_element(Type::F32), &[single(&args[0]), single(&args[1])]))
            }
            _ => None,
        };
        if let Some(lanes) = wide.map(|wide| wide.pieces(Type::F32)) {
            return Some(b.join(&lanes.chunks(2).map(|pair| bfloat_pair(pair[0], pair[1])).collect::<Nodes<'a>>(), ty));
        }
    }
    let is_in_registers =
        shape.element_bits() == 16 && shape.lanes() % 2 == 0 && !matches!(args[0].op(), Op::BuildVector);
    if matches!(op, Op::FNeg | Op::FAbs) && is_in_registers {
        let signs = |dword: &Node<'a>| if op == Op::FNeg { *dword ^ 0x8000_8000_u32 } else { *dword & 0x7fff_7fff };
        return Some(b.join(&args[0].pieces(Type::I32).iter().map(signs).collect::<Nodes<'a>>(), ty));
    }
    Some(if ty.is_tuple() { with_two_results(expr) } else { in_groups(expr, 1) })
}

fn is_packed(expr: Expr<'_, '_>) -> bool {
    use Op::*;
    let cx = expr.b.cx;
    match expr.args[0].ty().element() {
        _ if !cx.since(Generation::Gfx9) => false,
        Type::I16 => {
            matches!(expr.op, Add | Sub | Mul | Shl | LShr | AShr | SMin | SMax | UMin | UMax | Abs)
                || matches!(expr.op, UAddSat | USubSat | SAddSat | SSubSat)
        }
        Type::F16 => {
            matches!(expr.op, FAdd | FSub | FMul | Fma | FMulAdd | FNeg | MinNum | MaxNum | Canonicalize)
                || matches!(expr.op, MinimumNum | MaximumNum)
                || matches!(expr.op, Minimum | Maximum) && cx.since(Generation::Gfx12)
        }
        Type::F32 => matches!(expr.op, FAdd | FSub | FMul | Fma | FMulAdd) && cx.target.supports(Opcode::V_PK_FMA_F32),
        _ => false,
    }
}

/// Lanes `first..first + count` of each vector operand.
fn operands<'a>(args: &[Node<'a>], first: u32, count: u32) -> Nodes<'a> {
    let group = |arg: &Node<'a>| match arg.ty() {
        ty if ty.is_vector() => arg.slice(first * ty.element_bits(), ty.repeated(count)),
        _ => *arg,
    };
    args.iter().map(group).collect()
}

fn in_groups<'a>(expr: Expr<'a, '_>, size: u32) -> Node<'a> {
    let lanes = expr.ty.lanes();
    let group = |first: u32| {
        let count = size.min(lanes - first);
        expr.with(expr.ty.repeated(count), &operands(expr.args, first, count))
    };
    expr.b.join(&(0..lanes).step_by(size as usize).map(group).collect::<Nodes<'a>>(), expr.ty)
}

fn with_two_results<'a>(expr: Expr<'a, '_>) -> Node<'a> {
    let b = expr.b;
    let types = [0, 1].map(|index| expr.result_type(index));
    let lane = |lane| b.emit_pair(expr.op, types.map(Type::element), &operands(expr.args, lane, 1));
    let lanes: Vec<[Node<'a>; 2]> = (0..types[0].lanes()).map(lane).collect();
    b.results(&[0, 1].map(|index| b.join(&lanes.iter().map(|pair| pair[index]).collect::<Nodes<'a>>(), types[index])))
}

/// The operations that move values without looking at them.
pub fn rearrange<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, .. } = expr;
    let x = args[0];
    Some(match op {
        Op::Select if x.ty().is_vector() => in_groups(expr, 1),
        Op::Select if register_parts(ty).eq([ty]) => return None,
        Op::Select => {
            let parts = args[1].parts().into_iter().zip(args[2].parts());
            b.join(&parts.map(|(p, q)| x.select(p, q)).collect::<Nodes<'a>>(), ty)
        }
        Op::Freeze => frozen(x),
        Op::ExtractElement | Op::InsertElement if args[args.len() - 1].is_undef() => b.undef(ty),
        Op::ExtractElement => extract(x, args[1]),
        Op::InsertElement => insert(x, args[1], args[2]),
        _ => {
            let count = x.ty().lanes();
            let lane = |index: &Node<'a>| match index.constant().map(|index| index as u32) {
                Some(index) => args[(index / count) as usize].lane(index % count),
                None => b.undef(ty.element()),
            };
            b.join(&args[2..].iter().map(lane).collect::<Nodes<'a>>(), ty)
        }
    })
}

/// Registers hold no poison, so all that is needed is to keep later folds from assuming there is none.
fn frozen(value: Node<'_>) -> Node<'_> {
    match value.op() {
        Op::Undef => value.b.bits(value.ty(), 0),
        Op::BuildVector => value.b.join(&value.args().into_iter().map(frozen).collect::<Nodes<'_>>(), value.ty()),
        _ => value.without_flags(Flags::NUW | Flags::NSW),
    }
}

/// The position in bits of a lane, if the vector is small enough to shift as one integer.
fn bit_position<'a>(vector: Type, index: Node<'a>) -> Option<Node<'a>> {
    let shifts = matches!(vector.element_bits(), 8 | 16) && vector.bits() <= 64;
    shifts.then(|| (index * vector.element_bits()).zext(Type::int(vector.bits().next_multiple_of(32))))
}

fn extract<'a>(vector: Node<'a>, index: Node<'a>) -> Node<'a> {
    let (ty, element) = (vector.ty(), vector.ty().element());
    if let Some(position) = bit_position(ty, index) {
        return (vector.as_int().low(position.ty()) >> position).cast(element);
    }
    if matches!(element.bits(), 8 | 16) && ty.bits() % 32 == 0 {
        let in_dword = 32 / element.bits();
        let dword = extract(vector.cast(Type::I32.vector(ty.dwords())), index >> in_dword.trailing_zeros());
        return extract(dword.cast(element.vector(in_dword)), index & (in_dword - 1));
    }
    (1..ty.lanes())
        .fold(vector.lane(0), |rest, lane| index.icmp(IntPredicate::Eq, lane).select(vector.lane(lane), rest))
}

fn insert<'a>(vector: Node<'a>, element: Node<'a>, index: Node<'a>) -> Node<'a> {
    let (b, ty) = (vector.b, vector.ty());
    if let Some(lane) = index.constant() {
        // Taking whole registers from the old vector leaves the others as they are.
        let mut parts = vector.parts();
        let count = (parts[0].width() / element.width()).max(1);
        if element.width() <= 64 && lane < ty.lanes().into() {
            let (part, lane) = (&mut parts[(lane / u64::from(count)) as usize], lane as u32 % count);
            let mut lanes = part.pieces(ty.element());
            lanes[lane as usize] = element;
            *part = b.join(&lanes, part.ty());
            return b.join(&parts, ty);
        }
    } else if let Some(position) = bit_position(ty, index) {
        let mask = position.like(ty.element().mask()) << position;
        let repeated = b
            .join(&std::iter::repeat_n(element, ty.lanes() as usize).collect::<Nodes<'_>>(), ty)
            .as_int()
            .low(mask.ty());
        return (mask & repeated | !mask & vector.as_int().low(mask.ty())).cast(ty);
    }
    let lane = |lane| index.icmp(IntPredicate::Eq, lane).select(element, vector.lane(lane));
    b.join(&(0..ty.lanes()).map(lane).collect::<Nodes<'a>>(), ty)
}
