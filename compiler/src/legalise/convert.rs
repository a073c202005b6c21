//! Conversions between integers and floating-point types, and among the latter.

use isa::{Generation, Opcode};

use crate::ir::FloatPredicate::{Oge, Ogt, Olt, Ueq, Uno};
use crate::ir::IntPredicate::{Ne, Slt};
use crate::ir::{Intrinsic, Op, Type};
use crate::opt::{Expr, Node, Nodes};

pub fn lower<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let (x, to) = (expr.args[0], expr.ty);
    match expr.op {
        Op::FpExt | Op::FpTrunc => between_floats(x, to),
        Op::UiToFp | Op::SiToFp => from_integer(expr.op, x, to),
        Op::FpToUi | Op::FpToSi => to_integer(expr.op, x, to),
        op => Some(saturated(op == Op::FpToSiSat, x, to)),
    }
}

fn between_floats(x: Node<'_>, to: Type) -> Option<Node<'_>> {
    Some(match (x.ty(), to) {
        (Type::F16, Type::F32) if !x.b.cx.since(Generation::Gfx8) => {
            let (source, offset) = x.source();
            return source.with_changed_sign(offset, |bits| bits.slice(offset, Type::F16).to_float(to));
        }
        (Type::F32, Type::BF16) if x.b.cx.target.supports(Opcode::V_CVT_PK_BF16_F32) => bfloat_pair(x, x).lane(0),
        (Type::BF16, Type::F32) => {
            let (source, offset) = x.source();
            let bits = if offset % 32 == 16 && source.width() % 32 == 0 {
                source.slice(offset - 16, Type::I32) & 0xffff_0000_u32
            } else {
                x.as_int().low(Type::I32) << 16
            };
            bits.cast(to)
        }
        (Type::F32, Type::BF16) => {
            let bits = x.as_int();
            let nearest = bits + (bits >> 16 & 1) + 0x7fff;
            x.fcmp(Uno, x).select(bits | 0x40_0000, nearest).slice(16, to)
        }
        (Type::F32, _) | (_, Type::F32) => return None,
        (Type::F64, _) => rounded_to_odd(x).to_float(to),
        _ => x.to_float(Type::F32).to_float(to),
    })
}

/// Two floats, rounded by the instruction that gfx950 has.
pub fn bfloat_pair<'a>(low: Node<'a>, high: Node<'a>) -> Node<'a> {
    low.b.intrinsic(Intrinsic::CvtPkBf16, Type::V2BF16, &[low, high])
}

/// A double as a float whose last bit is set if any were lost, so that rounding it again is like rounding once.
fn rounded_to_odd(x: Node<'_>) -> Node<'_> {
    let nearest = x.to_float(Type::F32);
    let back = nearest.to_float(Type::F64);
    let toward_zero = nearest.as_int() - back.fabs().fcmp(Ogt, x.fabs()).zext(Type::I32);
    back.fcmp(Ueq, x).select(nearest, (toward_zero | 1).cast(Type::F32))
}

/// An integer cut to 16 significant bits, the last of them set if any were lost. A float holds that exactly.
fn leading_bits(x: Node<'_>, signed: bool) -> Node<'_> {
    let magnitude = if signed { x ^ x.sign() } else { x };
    let lost = x.like(-1) >> 16 >> (magnitude | 1).unary(Op::Ctlz);
    (x | ((x & lost) + lost)) & !lost
}

fn from_integer(op: Op, x: Node<'_>, to: Type) -> Option<Node<'_>> {
    let (b, signed) = (x.b, op == Op::SiToFp);
    let extension = if signed { Op::SExt } else { Op::ZExt };
    Some(match (x.width(), to) {
        (1, _) => x.select(b.float(to, if signed { -1.0 } else { 1.0 }), 0.0),
        (16, Type::F16) if b.cx.since(Generation::Gfx8) => return None,
        (..16, Type::F16) if b.cx.since(Generation::Gfx8) => x.resize(extension, Type::I16).convert(op, to),
        (25.., Type::BF16) => leading_bits(x, signed).convert(op, Type::F32).to_float(to),
        (_, Type::F16 | Type::BF16) => x.convert(op, Type::F32).to_float(to),
        (32, _) => return None,
        (..32, _) => x.resize(extension, Type::I32).convert(op, to),
        (33..64, _) => x.resize(extension, Type::I64).convert(op, to),
        _ if x.unsigned_width() <= 32 => x.lo().convert(Op::UiToFp, to),
        _ if signed && x.signed_width() <= 32 => x.lo().convert(op, to),
        (64, Type::F64) => x.hi().convert(op, to).ldexp(b.i32(32)) + x.lo().convert(Op::UiToFp, to),
        (64, _) => {
            let shift = match signed {
                // One sign bit stays, and the low half may have it.
                true => (x.hi().apply(Intrinsic::Sffbh) - 1).umin((x.lo() ^ x.hi()).sign() + 32),
                false => x.hi().apply(Intrinsic::Ffbh).umin(32),
            };
            let normal = x << shift.zext(Type::I64);
            (normal.hi() | normal.lo().umin(1)).convert(op, to).ldexp(b.i32(32) - shift)
        }
        _ if signed => {
            let magnitude = x.unary(Op::Abs).convert(Op::UiToFp, to);
            x.icmp(Slt, 0).select(-magnitude, magnitude)
        }
        (width, _) => {
            let shift = x.unary(Op::Ctlz).lo().umin(width - 64);
            let normal = x << shift.zext(x.ty());
            let lost = normal.low(Type::int(width - 64)).icmp(Ne, 0);
            (normal.slice(width - 64, Type::I64) | lost.zext(Type::I64))
                .convert(op, to)
                .ldexp(b.i32(width - 64) - shift)
        }
    })
}

fn to_integer(op: Op, x: Node<'_>, to: Type) -> Option<Node<'_>> {
    let (b, signed) = (x.b, op == Op::FpToSi);
    Some(match (x.ty(), to.bits()) {
        (Type::F16, 16) if b.cx.since(Generation::Gfx8) => return None,
        (Type::F16, ..16) if b.cx.since(Generation::Gfx8) => x.convert(op, Type::I16).low(to),
        (Type::F16, 33..) => x.convert(op, Type::I32).resize(if signed { Op::SExt } else { Op::ZExt }, to),
        (Type::F16 | Type::BF16, _) => x.to_float(Type::F32).convert(op, to),
        (_, 32) => return None,
        (_, ..32) => x.convert(op, Type::I32).low(to),
        (Type::F32, 129..) => x.to_float(Type::F64).convert(op, to),
        (_, 1025..) => b.unsupported(to, format_args!("a conversion to '{to}'")),
        (Type::F64, ..=64) => dwords_of(x.unary(Op::FTrunc), 2, op).low(to),
        _ if !signed => dwords_of(x.unary(Op::FTrunc), to.dwords(), op).low(to),
        _ => {
            let whole = x.unary(Op::FTrunc);
            let magnitude = dwords_of(whole.fabs(), to.dwords(), Op::FpToUi);
            let sign = whole.slice(x.width() - 32, Type::I32).sign().sext(magnitude.ty());
            ((magnitude ^ sign) - sign).low(to)
        }
    })
}

/// A whole number as an integer of `count` dwords, peeled off from the top, which `top` converts.
fn dwords_of(mut x: Node<'_>, count: u32, mut top: Op) -> Node<'_> {
    let mut dwords = Nodes::new();
    for index in (1..count as i32).rev() {
        let unit = 2.0_f64.powi(32 * index);
        let digit = (x * unit.recip()).unary(Op::Floor);
        x = digit.fma(-unit, x);
        dwords.push(digit.convert(std::mem::replace(&mut top, Op::FpToUi), Type::I32));
    }
    dwords.push(x.convert(Op::FpToUi, Type::I32));
    dwords.reverse();
    x.b.join(&dwords, Type::int(32 * count))
}

fn saturated(signed: bool, x: Node<'_>, to: Type) -> Node<'_> {
    let x = if x.width() < 32 { x.to_float(Type::F32) } else { x };
    let op = if signed { Op::FpToSi } else { Op::FpToUi };
    match to.bits() {
        32 => x.convert(op, to),
        ..32 if signed => {
            x.convert(op, Type::I32).binary(Op::SMin, to.mask() >> 1).binary(Op::SMax, !(to.mask() >> 1)).low(to)
        }
        ..32 => x.convert(op, Type::I32).umin(to.mask()).low(to),
        bits => {
            let (limit, exact) = (2.0_f64.powi((bits - u32::from(signed)) as i32), x.convert(op, to));
            let greatest = exact.like(-1) >> u32::from(signed);
            let bounded = x.fcmp(Olt, if signed { -limit } else { 0.0 }).select(!greatest, exact);
            x.fcmp(Uno, x).select(exact.like(0), x.fcmp(Oge, limit).select(greatest, bounded))
        }
    }
}
