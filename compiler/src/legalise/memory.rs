//! Loads and stores: each becomes the accesses that its address space can do at its alignment.

use isa::object::Os;
use isa::{Feature, Generation};
use smallvec::SmallVec;

use super::pointer;
use crate::ir::{Access, AccessFlags, AddressSpace, Buffer, BufferFormat, BufferKind, Function, Op, Ordering, Type};
use crate::opt::{Builder, Context, Expr, Node, Nodes};

pub fn lower<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, args, .. } = expr;
    let Some(mut access) = op.access() else {
        return if let Op::Buffer(buffer) = op { self::buffer(expr, buffer) } else { None };
    };
    let (address, stored) = (args[0], args.get(1).copied());
    let (space, ty) = (address.ty().space()?, stored.map_or(expr.ty, Node::ty));
    let remake = |access, address, stored: Option<Node<'a>>, ty| match stored {
        Some(value) => b.emit(Op::Store(access), Type::VOID, &[address, value]),
        None => b.emit(Op::Load(access), ty, &[address]),
    };
    let known_alignment = address.facts().zeros.trailing_ones().min(4) as u8;
    Some(match space {
        _ if access.is_simple() && stored.is_some_and(Node::is_undef) => b.undef(expr.ty),
        _ if ty.bits() % 8 != 0 || ty.is_vector() && ty.element_bits() % 8 != 0 => {
            let bytes = Type::int(8 * ty.bytes());
            let result = remake(access, address, stored.map(|value| value.as_int().zext(bytes)), bytes);
            if stored.is_some() { result } else { result.cast(ty) }
        }
        AddressSpace::LOCAL if known_alignment > access.align_log2 => {
            remake(Access { align_log2: known_alignment, ..access }, address, stored, ty)
        }
        AddressSpace::CONSTANT_32 => remake(access, pointer::widen_constant(address), stored, ty),
        AddressSpace::BUFFER_FAT => pointer::through_buffer(expr, access),
        AddressSpace::BUFFER_RESOURCE | AddressSpace::BUFFER_STRIDED => {
            b.unsupported(expr.ty, format_args!("an access through '{}'", address.ty()))
        }
        AddressSpace::PRIVATE if access.is_atomic() => {
            access.ordering = Ordering::NotAtomic;
            remake(access, address, stored, ty)
        }
        _ if access.is_atomic() && (!matches!(ty.bytes(), 1 | 2 | 4 | 8) || access.align() < ty.bytes()) => {
            b.unsupported(expr.ty, format_args!("an atomic access of type '{ty}' with alignment {}", access.align()))
        }
        _ if access.is_atomic() => {
            return stored.filter(|_| ty.is_vector()).map(|value| remake(access, address, Some(value.as_int()), ty));
        }
        _ => {
            let is_scalar = stored.is_none() && !address.is_divergent() && is_scalar_memory(space, access);
            let size_at = |offset: u32| {
                piece_size(&b.function(), b.cx, space, access.at_offset(offset.into()), ty.bytes() - offset, is_scalar)
            };
            if size_at(0) == ty.bytes() {
                return None;
            }
            let padded = ty.bytes().next_power_of_two();
            if stored.is_none()
                && access.is_simple()
                && access.align() >= padded
                && piece_size(&b.function(), b.cx, space, access, padded, is_scalar) == padded
            {
                // The extra bytes are in the same aligned block, so they can be read too.
                return Some(remake(access, address, None, piece_type(ty, 0, padded)).cast(ty));
            }
            in_pieces(b, ty, stored, size_at, |offset, stored, ty| {
                remake(access.at_offset(offset.into()), address.offset(offset.into()), stored, ty)
            })
        }
    })
}

/// Whether a load from a uniform address is for the scalar unit.
pub fn is_scalar_memory(space: AddressSpace, access: Access) -> bool {
    let is_unchanged = access.is_simple() && access.flags.intersects(AccessFlags::INVARIANT | AccessFlags::NO_CLOBBER);
    access.align() >= 4 && (space.is_constant() || space == AddressSpace::GLOBAL && is_unchanged)
}

/// Runs `access` for consecutive pieces of a value of type `ty`, and joins the results of loads.
fn in_pieces<'a>(
    b: &'a Builder<'a>,
    ty: Type,
    stored: Option<Node<'a>>,
    size_at: impl Fn(u32) -> u32,
    access: impl Fn(u32, Option<Node<'a>>, Type) -> Node<'a>,
) -> Node<'a> {
    let (mut pieces, mut offset) = (SmallVec::<_, 8>::new(), 0);
    while offset < ty.bytes() {
        let piece = piece_type(ty, offset, size_at(offset));
        pieces.push((offset, piece));
        offset += piece.bytes();
    }
    if stored.is_some() {
        pieces.reverse();
    }
    let one = |&(offset, piece)| access(offset, stored.map(|value| value.slice(8 * offset, piece)), piece);
    let results: Nodes<'a> = pieces.iter().map(one).collect();
    if stored.is_some() { results[0] } else { b.join(&results, ty) }
}

/// The type for `bytes` of a `whole` value from `offset`: its own elements if they fit.
fn piece_type(whole: Type, offset: u32, bytes: u32) -> Type {
    let element = whole.element();
    match element.bits() {
        16 | 32 | 64 if (offset | bytes).is_multiple_of(element.bytes()) => element.repeated(bytes / element.bytes()),
        _ if bytes < 4 => Type::int(8 * bytes),
        _ => Type::I32.repeated(bytes / 4),
    }
}

/// Whether an address in `space` may be at any byte.
fn allows_misalignment(cx: &Context<'_>, space: AddressSpace) -> bool {
    let is_global = space == AddressSpace::GLOBAL || space.is_constant();
    (cx.os == Os::Hsa || cx.has(Feature::UnalignedAccessMode))
        && cx.since(if is_global { Generation::Gfx7 } else { Generation::Gfx9 })
}

/// The most of `wanted` bytes that one instruction can access.
pub fn piece_size(
    function: &Function,
    cx: &Context<'_>,
    space: AddressSpace,
    access: Access,
    wanted: u32,
    is_scalar: bool,
) -> u32 {
    let align = access.align();
    if is_scalar && wanted >= 4 {
        return wanted.min(64) & !3;
    }
    let has_alignment_bug = cx.has(Feature::LdsMisalignedBug) && !cx.has(Feature::CuMode);
    let is_free = allows_misalignment(cx, space);
    let is_possible = |size: u32| match space {
        _ if size == 12 && !cx.since(Generation::Gfx7) => false,
        _ if size <= 4 => align >= size || is_free,
        // The two-address instructions take halves.
        AddressSpace::LOCAL | AddressSpace::REGION if size == 12 => align >= 16,
        AddressSpace::LOCAL | AddressSpace::REGION if size == 8 || cx.since(Generation::Gfx7) => {
            align >= size / 2 || is_free && align < 4 && !has_alignment_bug
        }
        AddressSpace::LOCAL | AddressSpace::REGION => false,
        AddressSpace::PRIVATE if !crate::abi::scratch_is_flat(cx.target) => false,
        AddressSpace::FLAT if has_alignment_bug => align >= size,
        // Before gfx9, a flat access that turns out to be private is limited to a dword.
        AddressSpace::FLAT if !cx.since(Generation::Gfx9) && may_reach_stack(function, cx, access) => false,
        _ => align >= 4 || is_free,
    };
    [16, 12, 8, 4, 2].into_iter().find(|&size| size <= wanted && is_possible(size)).unwrap_or(1)
}

fn may_reach_stack(function: &Function, cx: &Context<'_>, access: Access) -> bool {
    let has_flat_stack =
        !function.conv.is_entry() || cx.os == Os::Hsa && !function.attributes.has("amdgpu-no-flat-scratch-init");
    has_flat_stack && !access.flags.contains(AccessFlags::NOT_PRIVATE)
}

/// Splits an unformatted buffer load or store that is not of a size that instructions have.
fn buffer<'a>(expr: Expr<'a, '_>, buffer: Buffer) -> Option<Node<'a>> {
    let Expr { b, args, .. } = expr;
    let stored = (buffer.kind == BufferKind::Store).then(|| args[Buffer::DATA]);
    let ty = stored.map_or(expr.ty, Node::ty);
    let is_plain = buffer.format == BufferFormat::None && (stored.is_some() || buffer.kind == BufferKind::Load);
    if !is_plain || ty.is_tuple() || ty.bits() % 8 == 0 && matches!(ty.bytes(), 1 | 2 | 4 | 8 | 12 | 16) {
        return None;
    }
    let remake = |offset: u32, stored: Option<Node<'a>>, ty| {
        let mut args: Nodes<'a> = args[..Buffer::DATA].iter().copied().chain(stored).collect();
        args[Buffer::OFFSET] = args[Buffer::OFFSET] + offset;
        expr.with(if stored.is_some() { Type::VOID } else { ty }, &args)
    };
    let bytes = Type::int(8 * ty.bytes());
    let whole = if ty.bits() % 8 == 0 { ty } else { bytes };
    let size_at = |offset| [16, 12, 8, 4, 2].into_iter().find(|size| size + offset <= ty.bytes()).unwrap_or(1);
    let result = in_pieces(
        b,
        whole,
        stored.map(|value| if whole == ty { value } else { value.as_int().zext(bytes) }),
        size_at,
        remake,
    );
    Some(if stored.is_some() { result } else { result.cast(ty) })
}
