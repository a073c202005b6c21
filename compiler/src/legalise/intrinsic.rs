//! Target intrinsics that are constants or short sequences here, or that take only one register at a time.

use isa::Generation;

use super::{math, pointer};
use crate::ir::{AddressSpace, Intrinsic, Op, Type};
use crate::opt::{Expr, Node, Nodes};

pub fn lower<'a>(expr: Expr<'a, '_>, intrinsic: Intrinsic) -> Option<Node<'a>> {
    use Intrinsic::*;
    let Expr { b, ty, args, .. } = expr;
    let cx = b.cx;
    Some(match intrinsic {
        WorkitemIdX | WorkitemIdY | WorkitemIdZ
            if cx.max_workitem_id[intrinsic as usize - WorkitemIdX as usize] == 0 =>
        {
            b.i32(0)
        }
        WavefrontSize => b.i32(cx.target.wave_size()),
        GroupStaticSize => {
            let size = b.function().lds_size;
            b.i32(size)
        }
        IsShared | IsPrivate if args[0].width() == 64 => {
            pointer::is_in(args[0], if intrinsic == IsShared { AddressSpace::LOCAL } else { AddressSpace::PRIVATE })
        }
        AddrSpaceCastNonNull => pointer::cast(args[0], ty, true),
        MakeBufferRsrc if args[0].width() == 64 && matches!(ty.bits(), 128 | 160) => {
            let high = args[0].hi() & 0xffff | args[1].low(Type::I32) << 16;
            let resource = b.join(
                &[args[0].lo(), high, args[2].zext(Type::I32), args[3]],
                Type::ptr(AddressSpace::BUFFER_RESOURCE),
            );
            pointer::cast(resource, ty, true)
        }
        FDivFast => math::scaled_quotient(args[0], args[1]),
        MulU24 | MulI24 if ty == Type::I64 => {
            let high = b.intrinsic(if intrinsic == MulU24 { MulHiU24 } else { MulHiI24 }, Type::I32, args);
            expr.with(Type::I32, args).below(high)
        }
        Ballot if args[0].constant() == Some(0) => b.int(ty, 0),
        Ballot if ty.bits() != cx.target.wave_size() => expr.with(Type::int(cx.target.wave_size()), args).zext(ty),
        ReadFirstLane | ReadLane if args[0].op().is_constant() => args[0],
        ReadFirstLane | ReadLane | WriteLane | UpdateDpp | MovDpp8 | Permlane16 | PermlaneX16 | Permlane64
            if ty != Type::I32 =>
        {
            by_dwords(expr, intrinsic.info().signature)
        }
        FMed3 if ty == Type::F16 && !cx.since(Generation::Gfx9) => super::float::in_single_precision(expr),
        _ => return None,
    })
}

/// An intrinsic that moves values of any type between lanes, applied to each of their registers.
fn by_dwords<'a>(expr: Expr<'a, '_>, signature: &str) -> Node<'a> {
    let (b, padded) = (expr.b, Type::int(32 * expr.ty.dwords()));
    let dword = |index: u32| {
        let operand = |(&arg, letter): (&Node<'a>, u8)| match letter {
            b'T' if arg.width() % 32 == 0 => arg.slice(32 * index, Type::I32),
            b'T' => arg.as_int().convert(Op::AnyExt, padded).slice(32 * index, Type::I32),
            _ => arg,
        };
        expr.with(Type::I32, &expr.args.iter().zip(signature["T:".len()..].bytes()).map(operand).collect::<Nodes<'a>>())
    };
    b.join(&(0..expr.ty.dwords()).map(dword).collect::<Nodes<'a>>(), padded).cast(expr.ty)
}
