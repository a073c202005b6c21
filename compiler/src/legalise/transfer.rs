//! `memcpy`, `memmove` and `memset`: straight-line code for a short constant length, otherwise loops.

use smallvec::SmallVec;

use crate::ir::IntPredicate::{Ne, Uge, Ult};
use crate::ir::{Access, AddressSpace, Op, Type};
use crate::opt::{Expr, Node, Nodes};

/// The longest transfer without a loop.
const MAX_UNROLLED: u64 = 256;
/// The bytes of one access, before it is split for its address space.
const CHUNK: u64 = 16;

#[derive(Clone, Copy)]
struct Transfer<'a> {
    destination: (Node<'a>, Access),
    /// A pointer, or the byte to fill with.
    source: (Node<'a>, Access),
}

pub fn lower<'a>(expr: Expr<'a, '_>) -> Node<'a> {
    let Expr { b, op, args, .. } = expr;
    let (access, align_log2) = match op {
        Op::MemCopy(access, source) | Op::MemMove(access, source) => (access, source),
        Op::MemSet(access) => (access, 0),
        _ => return b.undef(Type::VOID),
    };
    let transfer = Transfer { destination: (args[0], access), source: (args[1], Access { align_log2, ..access }) };
    let length =
        args[2].zext(if args[..2].iter().any(|pointer| pointer.width() == 32) { Type::I32 } else { Type::I64 });
    let may_overlap = matches!(op, Op::MemMove(..))
        && args[0].ty().space().zip(args[1].ty().space()).is_some_and(|(p, q)| p.may_alias(q));
    match length.constant() {
        Some(bytes @ ..=MAX_UNROLLED) => {
            transfer.straight(length.like(0), bytes, if may_overlap { MAX_UNROLLED } else { 4 * CHUNK })
        }
        _ if may_overlap => {
            let [to, from] = [args[0], args[1]].map(|pointer| match args[0].ty() == args[1].ty() {
                true => pointer,
                false => pointer.convert(Op::AddrSpaceCast, Type::ptr(AddressSpace::FLAT)),
            });
            let run = |backwards| move || transfer.looped(length, backwards);
            b.if_else(
                from.icmp(Ult, to),
                ["memmove.backwards", "memmove.forwards", "memmove.done"],
                run(true),
                run(false),
            );
        }
        _ => _ = transfer.looped(length, false),
    }
    b.undef(Type::VOID)
}

impl<'a> Transfer<'a> {
    /// Moves `bytes` from `start`, which is a multiple of their number or of a chunk, reading `batch` before writing.
    fn straight(self, start: Node<'a>, bytes: u64, batch: u64) {
        let b = start.b;
        let step = if start.constant() == Some(0) { 0 } else { start.constant().unwrap_or(bytes.min(CHUNK)) };
        let at = |(pointer, access): (Node<'a>, Access), offset: u64| {
            let start = start.zext(pointer.ty().space().map_or(Type::I64, AddressSpace::offset_type));
            (b.emit(Op::PtrAdd, pointer.ty(), &[pointer, start]).offset(offset), access.at_offset(offset | step))
        };
        let read = |offset: u64| {
            let size = (bytes - offset).min(CHUNK) as u32;
            let ty = if size.is_multiple_of(4) { Type::I32.repeated(size / 4) } else { Type::int(8 * size) };
            if self.source.0.ty() == Type::I8 {
                let dword = self.source.0.zext(Type::I32) * 0x0101_0101;
                return b.join(&std::iter::repeat_n(dword, 4).collect::<Nodes<'_>>(), Type::V4I32).cast(ty);
            }
            let (address, access) = at(self.source, offset);
            b.emit(Op::Load(access), ty, &[address])
        };
        for first in (0..bytes).step_by(batch as usize) {
            let offsets = (first..bytes.min(first + batch)).step_by(CHUNK as usize);
            for (offset, value) in offsets.clone().zip(offsets.map(read).collect::<Nodes<'a>>()) {
                let (address, access) = at(self.destination, offset);
                b.emit(Op::Store(access), Type::VOID, &[address, value]);
            }
        }
    }

    /// Whole chunks, and the bytes after them.
    fn looped(self, length: Node<'a>, backwards: bool) -> Nodes<'a> {
        let whole = length & !(CHUNK - 1);
        let chunks = || self.range(length.like(0), whole, CHUNK, backwards);
        let rest = || match length.constant() {
            Some(bytes) => self.straight(whole, bytes % CHUNK, CHUNK),
            None => self.range(whole, length, 1, backwards),
        };
        let order: [&dyn Fn(); 2] = if backwards { [&rest, &chunks] } else { [&chunks, &rest] };
        order.iter().for_each(|part| part());
        Nodes::new()
    }

    fn range(self, start: Node<'a>, end: Node<'a>, step: u64, backwards: bool) {
        let b = start.b;
        let run = || {
            b.repeat(["transfer.loop", "transfer.next"], &[if backwards { end } else { start }], |position| {
                let next = if backwards { position[0] - step } else { position[0] + step };
                self.straight(if backwards { next } else { position[0] }, step, CHUNK);
                (SmallVec::from([next]), if backwards { start.icmp(Uge, next) } else { next.icmp(Uge, end) })
            });
            Nodes::new()
        };
        b.only_if(start.icmp(Ne, end), ["transfer.start", "transfer.end"], run, Nodes::new());
    }
}
