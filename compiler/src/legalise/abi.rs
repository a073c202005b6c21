//! Parameters, results and arguments, as the parts that the calling conventions put in registers.
//!
//! A vector goes element by element, except that 16-bit elements go in pairs from gfx8. Before gfx8, a 16-bit
//! floating-point value travels as a float.

use isa::{Generation, Target};
use smallvec::SmallVec;

use crate::abi::Entry;
use crate::ir::{Access, AccessFlags, AddressSpace, Call, Callee, CallingConv, Intrinsic, Op, Param, ParamFlags, Type};
use crate::opt::{Builder, Context, Expr, Node, Nodes, Stage};

/// Some bits of a value, and the type that they travel as.
#[derive(Clone, Copy)]
struct Part {
    offset: u32,
    ty: Type,
    register: Type,
}

/// How many registers a value travels in.
pub fn register_count(target: &Target, ty: Type) -> u32 {
    parts(target, ty).iter().map(|part| part.register.dwords()).sum()
}

fn parts(target: &Target, ty: Type) -> SmallVec<Part, 4> {
    let (element, has_16_bits) = (ty.element(), target.generation() >= Generation::Gfx8);
    let part = |offset, ty: Type| {
        let register = match ty {
            Type::F16 | Type::BF16 if !has_16_bits => Type::F32,
            // Shaders return whatever is not a float, half or pair of halves in scalar registers.
            Type::F64 | Type::V2BF16 => Type::int(ty.bits()),
            _ => ty,
        };
        Part { offset, ty, register }
    };
    if ty.is_vector() && element.bits() == 16 && has_16_bits {
        return (0..ty.bits())
            .step_by(32)
            .map(|offset| part(offset, element.repeated((ty.bits() - offset).min(32) / 16)))
            .collect();
    }
    let starts = (0..ty.bits()).step_by(element.bits() as usize);
    if element.bits() <= 64 {
        return starts.map(|offset| part(offset, element)).collect();
    }
    // A fat pointer's resource goes before its offset, although it lies above it.
    let turn = if element.space() == Some(AddressSpace::BUFFER_FAT) { 32 } else { 0 };
    let dword =
        |start: u32, at: u32| part(start + (at + turn) % element.bits(), Type::int((element.bits() - at).min(32)));
    starts.flat_map(|start| (0..element.bits()).step_by(32).map(move |at| dword(start, at))).collect()
}

/// The parameters that stand for `whole`.
fn split(cx: &Context<'_>, whole: Param) -> impl Iterator<Item = Param> + use<> {
    parts(cx.target, whole.ty).into_iter().enumerate().map(move |(index, part)| {
        let continued = if index > 0 { ParamFlags::CONTINUED } else { ParamFlags::empty() };
        Param { ty: part.register, flags: whole.flags | continued, ..whole }
    })
}

fn split_all(cx: &Context<'_>, wholes: &[Param]) -> Vec<Param> {
    wholes.iter().flat_map(|&whole| split(cx, whole)).collect()
}

fn send<'a>(values: &[Node<'a>]) -> Nodes<'a> {
    let register = |value: Node<'a>, part: Part| match value.slice(part.offset, part.ty) {
        // Whoever receives a half rounds it.
        bits if part.ty == Type::F16
            && let Some([exact]) = bits.of(Op::FpTrunc)
            && exact.ty() == part.register =>
        {
            exact
        }
        bits if part.register.bits() > part.ty.bits() => bits.to_float(part.register),
        bits => bits.cast(part.register),
    };
    values
        .iter()
        .flat_map(|&value| parts(value.b.cx.target, value.ty()).into_iter().map(move |part| register(value, part)))
        .collect()
}

fn receive<'a>(b: &'a Builder<'a>, ty: Type, registers: &mut impl Iterator<Item = Node<'a>>) -> Node<'a> {
    let piece = |(part, register): (Part, Node<'a>)| match part.ty {
        Type::BF16 if part.register == Type::F32 => (part.offset, register.slice(16, part.ty)),
        Type::F16 => (part.offset, register.to_float(part.ty)),
        _ => (part.offset, register.cast(part.ty)),
    };
    let mut pieces: SmallVec<_, 4> = parts(b.cx.target, ty).into_iter().zip(registers).map(piece).collect();
    pieces.sort_by_key(|&(offset, _)| offset);
    b.join(&pieces.into_iter().map(|(_, piece)| piece).collect::<Nodes<'a>>(), ty)
}

/// The values of the function's parameters, each given with whether it is read.
pub fn parameters<'a>(b: &'a Builder<'a>, params: &[(Param, bool)]) -> Vec<Node<'a>> {
    if b.function().conv == CallingConv::Kernel {
        let start = Entry::new(&b.function(), b.cx.target, b.cx.os, b.cx.code_object_version).kernarg.explicit_offset;
        return params
            .iter()
            .map(|&(param, is_read)| if is_read { kernel_argument(b, param, start) } else { b.undef(param.ty) })
            .collect();
    }
    b.function_mut().results = split_all(b.cx, &b.cx.source_results);
    params.iter().map(|&(whole, _)| receive(b, whole.ty, &mut split(b.cx, whole).map(|param| b.param(param)))).collect()
}

fn kernel_argument<'a>(b: &'a Builder<'a>, param: Param, start: u32) -> Node<'a> {
    let segment = b.intrinsic(Intrinsic::KernargSegmentPtr, Type::ptr(AddressSpace::CONSTANT), &[]);
    let offset = start + param.offset;
    if param.flags.contains(ParamFlags::BYREF) {
        return segment.offset(offset.into()).convert(Op::AddrSpaceCast, param.ty);
    }
    // Whole dwords are read, which the scalar unit can do and neighbours can share. The segment is padded to them.
    let (first, skipped) = (u64::from(offset & !3), 8 * (offset & 3));
    let is_whole = skipped == 0 && param.ty.bits().is_multiple_of(32) && param.ty.element_bits().is_multiple_of(8);
    let ty = if is_whole { param.ty } else { Type::I32.repeated((skipped + param.ty.bits()).div_ceil(32)) };
    let access = Access { flags: AccessFlags::INVARIANT, ..Access::aligned(16) }.at_offset(first);
    b.emit(Op::Load(access), ty, &[segment.offset(first)]).slice(skipped, param.ty)
}

/// `Ret` and `Call`.
pub fn lower<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, args, flags, .. } = expr;
    let id = match op {
        _ if b.stage != Stage::Early => return None,
        Op::Call(id) => id,
        _ => return Some(b.shared(op, Type::VOID, &send(args), flags)),
    };
    let whole = b.function().calls[id].clone();
    if let Callee::Asm(_) = whole.callee {
        return None;
    }
    let call =
        Call { params: split_all(b.cx, &whole.params), results: split_all(b.cx, &whole.results), ..whole.clone() };
    let types: Vec<Type> = call.results.iter().map(|result| result.ty).collect();
    let ty = b.function_mut().result_type(&types);
    b.function_mut().calls[id] = call;
    let result = b.shared(op, ty, &send(args), flags);
    let mut registers = (0..)
        .zip(&types)
        .map(|(index, &field)| if ty.is_tuple() { b.emit(Op::ExtractValue(index), field, &[result]) } else { result });
    let results: Nodes<'a> = whole.results.iter().map(|param| receive(b, param.ty, &mut registers)).collect();
    Some(if results.is_empty() { result } else { b.results(&results) })
}
