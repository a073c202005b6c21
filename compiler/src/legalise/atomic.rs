//! Atomics that the target has no instruction for, or whose instruction would not work on all memory.

use isa::{Feature, Generation};
use smallvec::SmallVec;

use super::pointer;
use crate::ir::IntPredicate::{Eq, Uge, Ugt};
use crate::ir::{Access, AccessFlags, AddressSpace, AtomicOp, Op, Ordering, Scope, Type};
use crate::opt::{Context, Expr, Node, Nodes, Stage};

pub fn lower<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, .. } = expr;
    let (mut access, address) = (op.access()?, args[0]);
    let space = address.ty().space()?;
    let with = |address, access| {
        let mut op = op;
        op.access_mut().into_iter().for_each(|old| *old = access);
        b.emit(op, ty, &[&[address], &args[1..]].concat())
    };
    Some(match (op, space) {
        _ if b.stage != Stage::Early => return None,
        (_, AddressSpace::PRIVATE) => unshared(expr, Access::aligned(access.align())),
        _ if !matches!(ty.bits(), 8 | 16 | 32 | 64)
            || access.align() < ty.bytes()
            || space.is_constant()
            || space.bits() > 64 && space != AddressSpace::BUFFER_FAT =>
        {
            b.unsupported(
                ty,
                format_args!("'{op}' of type '{ty}' with alignment {} through '{}'", access.align(), address.ty()),
            )
        }
        // The hardware drops a 64-bit flat atomic whose address is private.
        (_, AddressSpace::FLAT) if ty.bits() == 64 && !access.flags.contains(AccessFlags::NOT_PRIVATE) => {
            access.flags |= AccessFlags::NOT_PRIVATE;
            let private = || SmallVec::from([with(pointer::segment_offset(address, AddressSpace::PRIVATE), access)]);
            let names = ["atomicrmw.private", "atomicrmw.global", "atomicrmw.end"];
            b.if_else(pointer::is_in(address, AddressSpace::PRIVATE), names, private, || {
                SmallVec::from([with(address, access)])
            })[0]
        }
        (Op::CmpXchg(_), _) if ty.bits() < 32 => narrow_exchange(address, access, args[1], args[2]),
        (Op::AtomicRmw(operation, _), _) if ty.bits() < 32 => narrow_update(operation, address, access, args[1]),
        (Op::AtomicRmw(operation, _), _) if !is_native(expr, operation, access, space) => {
            exchange_loop(address, access, ty, |old| apply(operation, old, args[1]))
        }
        (_, AddressSpace::BUFFER_FAT) => pointer::through_buffer(expr, access),
        // Of the operations that leave memory as it is, only the sum works over PCI Express.
        (Op::AtomicRmw(AtomicOp::Sub | AtomicOp::Or | AtomicOp::Xor, _), AddressSpace::FLAT | AddressSpace::GLOBAL)
            if access.scope == Scope::System && args[1].constant() == Some(0) =>
        {
            b.emit(Op::AtomicRmw(AtomicOp::Add, access), ty, args)
        }
        _ => return None,
    })
}

fn is_native(expr: Expr<'_, '_>, operation: AtomicOp, access: Access, space: AddressSpace) -> bool {
    use AtomicOp::*;
    let (cx, ty) = (expr.b.cx, expr.ty);
    let is_local = matches!(space, AddressSpace::LOCAL | AddressSpace::REGION);
    match operation {
        Swap => true,
        _ if ty.is_int() && ty.is_vector() => false,
        Add | Sub | And | Or | Xor | Inc | Dec => true,
        SMin | SMax | UMin | UMax => is_local || access.scope != Scope::System,
        CondSub => ty == Type::I32 && access.scope != Scope::System && cx.since(Generation::Gfx12),
        SubSat => {
            ty == Type::I32
                && access.scope != Scope::System
                && space == AddressSpace::GLOBAL
                && cx.has(Feature::Gfx10_3Insts)
        }
        FAdd if is_local => match ty {
            Type::F32 => cx.since(Generation::Gfx8),
            Type::F64 => cx.has(Feature::Gfx90aInsts),
            _ => matches!(ty, Type::V2F16 | Type::V2BF16) && has_packed_adds(cx),
        },
        FMin | FMax if is_local => matches!(ty, Type::F32 | Type::F64),
        FAdd => reaches_its_memory(cx, access) && has_add(expr, access, space),
        FMin | FMax => reaches_its_memory(cx, access) && has_extremum(cx, ty),
        Nand | FSub | FMinimum | FMaximum => false,
    }
}

fn has_packed_adds(cx: &Context<'_>) -> bool {
    cx.has(Feature::Gfx940Insts) || cx.since(Generation::Gfx12)
}

/// Floating-point atomics silently fail on some fine-grained and remote memory, which metadata can rule out.
fn reaches_its_memory(cx: &Context<'_>, access: Access) -> bool {
    let stays_on_device = access.scope != Scope::System || access.flags.contains(AccessFlags::NO_REMOTE_MEMORY);
    cx.has(Feature::FineGrainedRemoteAtomics) && stays_on_device
        || access.flags.contains(AccessFlags::NO_FINE_GRAINED_MEMORY)
}

fn has_add(expr: Expr<'_, '_>, access: Access, space: AddressSpace) -> bool {
    let (cx, is_flat) = (expr.b.cx, space == AddressSpace::FLAT);
    // gfx908's instructions give no result.
    let is_cdna = cx.has(Feature::Gfx90aInsts) || cx.has(Feature::MaiInsts) && !expr.b.result_is_read.get();
    match expr.ty {
        Type::F32 => {
            let may_flush =
                access.flags.contains(AccessFlags::IGNORE_DENORMAL_MODE) || cx.denormals(Type::F32).flushed();
            let exists = cx.since(Generation::Gfx11) || if is_flat { cx.has(Feature::Gfx940Insts) } else { is_cdna };
            exists && (may_flush || cx.has(Feature::AtomicFaddF32Denormals))
        }
        Type::F64 => cx.has(Feature::Gfx90aInsts),
        Type::V2F16 => has_packed_adds(cx) || !is_flat && is_cdna,
        Type::V2BF16 if space == AddressSpace::BUFFER_FAT => {
            cx.since(Generation::Gfx12) || cx.has(Feature::Gfx950Insts)
        }
        Type::V2BF16 => has_packed_adds(cx),
        _ => false,
    }
}

fn has_extremum(cx: &Context<'_>, ty: Type) -> bool {
    match cx.target.generation() {
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx10 => matches!(ty, Type::F32 | Type::F64),
        Generation::Gfx8 | Generation::Gfx9 => ty == Type::F64 && cx.has(Feature::Gfx90aInsts),
        Generation::Gfx11 | Generation::Gfx12 => ty == Type::F32,
    }
}

/// What an atomic leaves in memory that held `old`.
fn apply<'a>(operation: AtomicOp, old: Node<'a>, operand: Node<'a>) -> Node<'a> {
    let op = match operation {
        AtomicOp::Swap => return operand,
        AtomicOp::Nand => return !(old & operand),
        AtomicOp::Inc => return old.icmp(Uge, operand).select(old.like(0), old + 1),
        AtomicOp::Dec => return (old.icmp(Eq, 0) | old.icmp(Ugt, operand)).select(operand, old - 1),
        AtomicOp::CondSub => return old.icmp(Uge, operand).select(old - operand, old),
        AtomicOp::Add => Op::Add,
        AtomicOp::Sub => Op::Sub,
        AtomicOp::And => Op::And,
        AtomicOp::Or => Op::Or,
        AtomicOp::Xor => Op::Xor,
        AtomicOp::SMin => Op::SMin,
        AtomicOp::SMax => Op::SMax,
        AtomicOp::UMin => Op::UMin,
        AtomicOp::UMax => Op::UMax,
        AtomicOp::SubSat => Op::USubSat,
        AtomicOp::FAdd => Op::FAdd,
        AtomicOp::FSub => Op::FSub,
        AtomicOp::FMin => Op::MinNum,
        AtomicOp::FMax => Op::MaxNum,
        AtomicOp::FMinimum => Op::Minimum,
        AtomicOp::FMaximum => Op::Maximum,
    };
    old.binary(op, operand)
}

/// An atomic on private memory, which no other thread sees.
fn unshared<'a>(expr: Expr<'a, '_>, access: Access) -> Node<'a> {
    let Expr { b, ty, args, .. } = expr;
    let old = b.emit(Op::Load(access), ty, &args[..1]);
    let new = match expr.op {
        Op::AtomicRmw(operation, _) => apply(operation, old, args[1]),
        _ => old.icmp(Eq, args[1]).select(args[2], old),
    };
    b.emit(Op::Store(access), Type::VOID, &[args[0], new]);
    old
}

/// The plain load that gives a loop its first guess.
fn guess(address: Node<'_>, access: Access, ty: Type) -> Node<'_> {
    let flags = access.flags & (AccessFlags::VOLATILE | AccessFlags::NOT_PRIVATE);
    address.b.emit(Op::Load(Access { flags, ..Access::aligned(access.align()) }), ty, &[address])
}

/// Stores `update` of what memory holds, trying until nothing came between. Gives the old value.
fn exchange_loop<'a>(
    address: Node<'a>,
    mut access: Access,
    ty: Type,
    update: impl FnOnce(Node<'a>) -> Node<'a>,
) -> Node<'a> {
    let (b, bits) = (address.b, Type::int(ty.bits()));
    if access.ordering == Ordering::Unordered {
        access.ordering = Ordering::Monotonic;
    }
    let found = b.repeat(["atomicrmw.start", "atomicrmw.end"], &[guess(address, access, bits)], |expected| {
        let found = b.emit(Op::CmpXchg(access), bits, &[address, expected[0], update(expected[0].cast(ty)).as_int()]);
        (SmallVec::from([found]), found.icmp(Eq, expected[0]))
    });
    found[0].cast(ty)
}

/// A byte or half within the aligned dword that atomics work on.
struct Field<'a> {
    address: Node<'a>,
    access: Access,
    shift: Node<'a>,
    ty: Type,
}

impl<'a> Field<'a> {
    fn new(address: Node<'a>, access: Access, ty: Type) -> Self {
        let b = address.b;
        if access.align() >= 4 {
            return Self { address, access, shift: b.i32(0), ty };
        }
        let rest = address.width() > 32;
        let upper = rest.then(|| address.slice(32, Type::int(address.width() - 32)));
        let aligned: Nodes<'a> = [address.lo() & !3].into_iter().chain(upper).collect();
        Self {
            address: b.join(&aligned, address.ty()),
            access: Access { align_log2: 2, ..access },
            shift: (address.lo() & 3) << 3,
            ty,
        }
    }

    fn place(&self, value: Node<'a>) -> Node<'a> {
        value.as_int().zext(Type::I32) << self.shift
    }

    fn others(&self) -> Node<'a> {
        !(self.shift.like(self.ty.mask()) << self.shift)
    }

    fn read(&self, dword: Node<'a>) -> Node<'a> {
        (dword >> self.shift).cast(self.ty)
    }
}

fn narrow_update<'a>(operation: AtomicOp, address: Node<'a>, access: Access, operand: Node<'a>) -> Node<'a> {
    let (b, field) = (address.b, Field::new(address, access, operand.ty()));
    let others = field.others();
    let whole = |operand| b.emit(Op::AtomicRmw(operation, field.access), Type::I32, &[field.address, operand]);
    field.read(match operation {
        AtomicOp::Or | AtomicOp::Xor => whole(field.place(operand)),
        AtomicOp::And => whole(field.place(operand) | others),
        _ => exchange_loop(field.address, field.access, Type::I32, |old| {
            old & others | field.place(apply(operation, field.read(old), operand))
        }),
    })
}

/// A narrow `cmpxchg` tries again only while it is the rest of the dword that differs.
fn narrow_exchange<'a>(address: Node<'a>, access: Access, expected: Node<'a>, new: Node<'a>) -> Node<'a> {
    let (b, field) = (address.b, Field::new(address, access, expected.ty()));
    let (others, expected, new) = (field.others(), field.place(expected), field.place(new));
    let names = ["partword.cmpxchg.loop", "partword.cmpxchg.end"];
    let found = b.repeat(names, &[guess(field.address, field.access, Type::I32)], |last| {
        let rest = last[0] & others;
        let found = b.emit(Op::CmpXchg(field.access), Type::I32, &[field.address, rest | expected, rest | new]);
        (SmallVec::from([found]), (found & others).icmp(Eq, rest))
    });
    field.read(found[0])
}
