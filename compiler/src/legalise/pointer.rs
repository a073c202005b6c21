//! Pointers: comparisons, casts between address spaces, and the pointers that carry a buffer resource.
//!
//! LDS and private memory each appear in the flat address space as a window, whose base has a zero low half.

use isa::Generation;
use isa::object::Os;

use crate::ir::IntPredicate::{Eq, Ne};
use crate::ir::{Access, AccessFlags, AddressSpace, Buffer, BufferFormat, BufferKind, Intrinsic, Op, Ordering, Type};
use crate::opt::{Builder, Expr, Node, Nodes};

/// An operation whose first operand is a scalar pointer.
pub fn lower<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, .. } = expr;
    let pointer = args[0];
    Some(match op {
        Op::AddrSpaceCast => cast(pointer, ty, false),
        Op::ICmp(predicate) if predicate.is_equality() || pointer.width() <= 64 => {
            pointer.as_int().icmp(predicate, args[1].as_int())
        }
        Op::ICmp(predicate) => pointer.lo().icmp(predicate, args[1].lo()),
        _ if ty.bits() <= 64 => return None,
        _ if ty.space() == Some(AddressSpace::BUFFER_FAT) => b.join(&[pointer.lo() + args[1], resource(pointer)], ty),
        _ => b.unsupported(ty, format_args!("arithmetic on '{ty}'")),
    })
}

fn resource(fat: Node<'_>) -> Node<'_> {
    fat.slice(32, Type::V4I32)
}

fn is_segment(space: AddressSpace) -> bool {
    matches!(space, AddressSpace::LOCAL | AddressSpace::PRIVATE)
}

/// `addrspacecast`, which keeps a null pointer null.
pub fn cast(pointer: Node<'_>, ty: Type, is_valid: bool) -> Node<'_> {
    let b = pointer.b;
    let (Some(from), Some(to)) = (pointer.ty().space(), ty.space()) else { return b.undef(ty) };
    let is_valid = is_valid || is_object(pointer);
    let is_set = || if is_valid { b.bool(true) } else { pointer.as_int().icmp(Ne, from.invalid_pointer()) };
    match (from, to) {
        _ if pointer.is_undef() => b.undef(ty),
        _ if from == to || from.bits() == 64 && to.bits() == 64 => pointer.cast(ty),
        (AddressSpace::FLAT, _) if is_segment(to) => is_set().select(pointer.lo(), to.invalid_pointer()).cast(ty),
        (_, AddressSpace::FLAT) if is_segment(from) => {
            let (base, is_set) = (window(b, from), is_set());
            is_set.select(pointer.as_int(), 0).below(is_set.select(base, 0)).cast(ty)
        }
        (AddressSpace::CONSTANT_32, _) if to.bits() == 64 => widen_constant(pointer).cast(ty),
        (_, AddressSpace::CONSTANT_32) if from.bits() == 64 => pointer.cast(ty),
        (AddressSpace::BUFFER_RESOURCE, AddressSpace::BUFFER_FAT) => b.join(&[b.i32(0), pointer], ty),
        _ if pointer.constant() == Some(from.invalid_pointer()) => b.bits(ty, to.invalid_pointer()),
        _ => b.unsupported(ty, format_args!("a cast from '{}' to '{ty}'", pointer.ty())),
    }
}

fn is_object(pointer: Node<'_>) -> bool {
    match pointer.op() {
        Op::Alloca { .. } | Op::Global(_) => true,
        Op::PtrAdd => pointer.arg(1).constant().is_some() && is_object(pointer.arg(0)),
        _ => false,
    }
}

/// The upper half of the flat addresses of LDS or private memory.
fn window<'a>(b: &'a Builder<'a>, space: AddressSpace) -> Node<'a> {
    let is_local = space == AddressSpace::LOCAL;
    if b.cx.since(Generation::Gfx9) {
        return b.intrinsic(if is_local { Intrinsic::SharedBase } else { Intrinsic::PrivateBase }, Type::I32, &[]);
    }
    // Older processors have it in the implicit arguments, or before those had room, in the queue.
    let (table, offset) = match b.cx.code_object_version {
        ..5 if b.cx.os == Os::Hsa => (Intrinsic::QueuePtr, if is_local { 0x40 } else { 0x44 }),
        _ => (Intrinsic::ImplicitArgPtr, if is_local { 0xc4 } else { 0xc0 }),
    };
    let address = b.intrinsic(table, Type::ptr(AddressSpace::CONSTANT), &[]).offset(offset);
    b.emit(Op::Load(Access { flags: AccessFlags::INVARIANT, ..Access::aligned(4) }), Type::I32, &[address])
}

/// Whether a flat pointer is in the window of `space`.
pub fn is_in(flat: Node<'_>, space: AddressSpace) -> Node<'_> {
    flat.hi().icmp(Eq, window(flat.b, space))
}

/// A flat pointer that is known to be in the window of `space`, as a pointer into that.
pub fn segment_offset(flat: Node<'_>, space: AddressSpace) -> Node<'_> {
    flat.cast(Type::ptr(space))
}

/// A 32-bit pointer to constant memory, with the upper half that the function states.
pub fn widen_constant(pointer: Node<'_>) -> Node<'_> {
    let b = pointer.b;
    let stated =
        b.function().attributes.get("amdgpu-32bit-address-high-bits").map(|text| match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16),
            None => text.parse(),
        });
    let exact = crate::ir::Flags::NUW | crate::ir::Flags::INBOUNDS;
    match pointer.with_constant(Op::PtrAdd).filter(|&(_, bytes)| pointer.flags().intersects(exact) && bytes < 1 << 31) {
        Some((base, bytes)) => widen_constant(base).offset(bytes),
        None => pointer
            .as_int()
            .below(b.i32(stated.and_then(Result::ok).unwrap_or(0)))
            .cast(Type::ptr(AddressSpace::CONSTANT)),
    }
}

/// A load, store or atomic through a fat pointer, as a buffer operation between the fences that its ordering needs.
pub fn through_buffer<'a>(expr: Expr<'a, '_>, access: Access) -> Node<'a> {
    let Expr { b, op, ty, args, .. } = expr;
    let (kind, data): (_, Nodes<'a>) = match op {
        Op::Load(_) if access.is_atomic() => (BufferKind::AtomicLoad, Nodes::new()),
        Op::Load(_) => (BufferKind::Load, Nodes::new()),
        Op::Store(_) => (BufferKind::Store, args[1..].into()),
        Op::AtomicRmw(operation, _) => (BufferKind::Atomic(operation), args[1..].into()),
        _ => (BufferKind::CmpSwap, [args[2], args[1]][..].into()),
    };
    let bit = |condition: bool, bits: u32| if condition { bits } else { 0 };
    let is_gfx12 = b.cx.since(Generation::Gfx12);
    let bypasses = access.is_atomic() && matches!(op, Op::Load(_) | Op::Store(_));
    let has_dlc = kind == BufferKind::AtomicLoad && b.cx.target.generation() == Generation::Gfx10;
    let streams = access.flags.contains(AccessFlags::NONTEMPORAL) && !access.flags.contains(AccessFlags::INVARIANT);
    let aux = bit(
        bypasses,
        if is_gfx12 { 3 << 3 } else { 1 | bit(has_dlc, 4) | bit(b.cx.has(isa::Feature::Gfx940Insts), 16) },
    ) | bit(streams, if is_gfx12 { 1 } else { 2 })
        | bit(access.flags.contains(AccessFlags::VOLATILE), Buffer::VOLATILE);
    let fence = |needed: bool, ordering| {
        let flags = access.flags & AccessFlags::ONE_ADDRESS_SPACE;
        needed.then(|| b.emit(Op::Fence(Access { ordering, flags, ..access }), Type::VOID, &[]))
    };
    let operands: Nodes<'a> = [resource(args[0]), b.i32(0), args[0].lo(), b.i32(0)].into_iter().chain(data).collect();
    fence(access.ordering.releases(), Ordering::Release);
    let result = b.emit(Op::Buffer(Buffer { kind, format: BufferFormat::None, indexed: false, aux }), ty, &operands);
    fence(access.ordering.acquires(), Ordering::Acquire);
    result
}
