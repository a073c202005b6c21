//! Taking values apart and putting them together.
//!
//! A vector or wide integer is never mapped to a list of scalars. A lowering slices its operands and joins its results,
//! and a slice of a join is the part that went in. The joins that no instruction needs as a register tuple are left
//! dead. So one pair of functions serves scalarisation, splitting, bit casts, memory accesses and calls.

use super::{Builder, Node, Nodes};
use crate::ir::{Flags, Op, Type};

/// The types, one after another, of the parts that a phi or select of type `ty` is split into.
pub fn register_parts(ty: Type) -> impl Iterator<Item = Type> {
    let element = ty.element();
    let part = match element.bits() {
        65.. => Type::I32,
        8 | 16 if ty.is_vector() => element.repeated(32 / element.bits()),
        _ => element,
    };
    (0..ty.bits()).step_by(part.bits().max(1) as usize).map(move |offset| match ty.bits() - offset {
        rest if rest >= part.bits() => part,
        rest if part.is_vector() => element.repeated(rest / element.bits()),
        rest => Type::int(rest),
    })
}

/// Whether selection can pack and unpack elements of this size.
fn is_packable(bits: u32) -> bool {
    matches!(bits, 8 | 16 | 32 | 64)
}

impl<'a> Node<'a> {
    /// The same bits as another type.
    pub fn cast(self, ty: Type) -> Self {
        self.slice(0, ty)
    }

    /// The same bits as an integer.
    pub fn as_int(self) -> Self {
        self.cast(Type::int(self.width()))
    }

    /// The low dword.
    pub fn lo(self) -> Self {
        self.slice(0, Type::I32)
    }

    /// The second dword.
    pub fn hi(self) -> Self {
        self.slice(32, Type::I32)
    }

    /// The i64 with this low dword and `high` above it.
    pub fn below(self, high: Self) -> Self {
        self.b.join(&[self, high], Type::I64)
    }

    /// An element of a vector.
    pub fn lane(self, index: u32) -> Self {
        let element = self.ty().element();
        self.slice(index * element.bits(), element)
    }

    /// The value as consecutive pieces of one type, which must divide it.
    pub fn pieces(self, ty: Type) -> Nodes<'a> {
        (0..self.width() / ty.bits()).map(|index| self.slice(index * ty.bits(), ty)).collect()
    }

    /// The value as consecutive pieces of these types.
    pub fn split(self, types: impl Iterator<Item = Type>) -> Nodes<'a> {
        types.scan(0, |end, ty| Some(self.slice(std::mem::replace(end, *end + ty.bits()), ty))).collect()
    }

    /// The value as its [`register_parts`].
    pub fn parts(self) -> Nodes<'a> {
        self.split(register_parts(self.ty()))
    }

    fn raw(self, op: Op, ty: Type) -> Self {
        if self.ty() == ty { self } else { self.b.shared(op, ty, &[self], Flags::empty()) }
    }

    fn raw_lane(self, element: Type, index: u32) -> Self {
        let vector = self.raw(Op::Bitcast, element.vector(self.width() / element.bits()));
        self.b.shared(Op::ExtractElement, element, &[vector, self.b.i32(index)], Flags::empty())
    }

    /// The bits from `offset` on, as a value of type `ty`.
    pub fn slice(self, offset: u32, ty: Type) -> Self {
        let (from, end) = (self.ty(), offset + ty.bits());
        if from == ty {
            return self;
        }
        match self.op() {
            Op::Undef => self.b.undef(ty),
            Op::Const(bits) => self.b.bits(ty, bits >> offset),
            Op::Bitcast => self.arg(0).slice(offset, ty),
            Op::Trunc => self.arg(0).slice(offset, ty),
            Op::ZExt | Op::SExt | Op::AnyExt if end <= self.arg(0).width() => self.arg(0).slice(offset, ty),
            Op::ZExt if offset >= self.arg(0).width() => self.b.bits(ty, 0),
            Op::AnyExt if offset >= self.arg(0).width() => self.b.undef(ty),
            op @ (Op::ZExt | Op::SExt | Op::AnyExt) if offset == 0 && end < from.bits() => {
                self.arg(0).convert(op, Type::int(end)).cast(ty)
            }
            Op::SExt if offset >= 32 && self.arg(0).width() <= 32 => self.lo().sign().slice(offset - 32, ty),
            Op::BuildVector => self.slice_of_lanes(offset, ty),
            Op::Xor | Op::And | Op::Or
                if ty == Type::F16
                    && self.b.cx.since(isa::Generation::Gfx8)
                    && let Some(signed) = self.with_changed_sign(offset, |bits| bits.slice(offset, ty)) =>
            {
                signed
            }
            _ => self.slice_of_register(offset, ty),
        }
    }

    /// If this only changes the sign of the 16 bits at `offset`: that change to the number that `read` finds in its
    /// operand. Instructions make it for nothing.
    pub fn with_changed_sign(self, offset: u32, read: impl FnOnce(Self) -> Self) -> Option<Self> {
        let op = self.op();
        let (bits, mask) = self.with_constant(op).filter(|_| !self.ty().is_vector())?;
        self.b.chasing(|| match (op, mask >> offset & 0xffff) {
            (Op::Xor, 0x8000) => Some(-read(bits)),
            (Op::And, 0x7fff) => Some(read(bits).fabs()),
            (Op::Or, 0x8000) => Some(-read(bits).fabs()),
            _ => None,
        })
    }

    fn slice_of_lanes(self, offset: u32, ty: Type) -> Self {
        let (size, end) = (self.ty().element_bits(), offset + ty.bits());
        let (first, last) = (offset / size, (end - 1) / size);
        if first == last {
            return self.arg(first as usize).slice(offset - first * size, ty);
        }
        if ty.bits() == self.width() && is_packable(size) {
            return self.raw(Op::Bitcast, ty);
        }
        let piece = |lane: u32| {
            let (start, stop) = (offset.max(lane * size), end.min((lane + 1) * size));
            let lane = self.arg(lane as usize);
            if stop - start == size { lane } else { lane.slice(start % size, Type::int(stop - start)) }
        };
        self.b.join(&(first..=last).map(piece).collect::<Nodes<'a>>(), ty)
    }

    fn slice_of_register(self, offset: u32, ty: Type) -> Self {
        let (from, width, end) = (self.ty(), ty.bits(), offset + ty.bits());
        let within_dword = offset / 32 == (end - 1) / 32;
        match from.bits() {
            size if size == width => self.raw(Op::Bitcast, ty),
            size @ ..=64 if size <= 32 || !within_dword => {
                let number = self.raw(Op::Bitcast, Type::int(from.bits()));
                match offset {
                    0 => number.raw(Op::Trunc, Type::int(width)).raw(Op::Bitcast, ty),
                    _ if from.bits() < 32 => (number.low(Type::I32) >> offset).cast(ty),
                    _ => (number >> offset).cast(ty),
                }
            }
            _ if within_dword => self.dword(offset / 32).slice_of_register(offset % 32, ty),
            size if width == 64 && offset.is_multiple_of(64) && size % 64 == 0 => {
                let element = if from.element_bits() == 64 { from.element() } else { Type::I64 };
                self.raw_lane(element, offset / 64).raw(Op::Bitcast, ty)
            }
            _ => {
                let piece = |dword: u32| {
                    let (start, stop) = (offset.max(dword * 32), end.min(dword * 32 + 32));
                    self.slice(
                        start,
                        if stop - start == from.element_bits() { from.element() } else { Type::int(stop - start) },
                    )
                };
                self.b.join(&(offset / 32..end.div_ceil(32)).map(piece).collect::<Nodes<'a>>(), ty)
            }
        }
    }

    /// One register of a value that fills several; the last may be short.
    fn dword(self, index: u32) -> Self {
        let ty = self.ty();
        match ty.bits() {
            _ if ty.element_bits() == 32 => self.raw_lane(ty.element(), index),
            ..=64 if index == 0 => self.raw(Op::Bitcast, Type::int(ty.bits())).raw(Op::Trunc, Type::I32),
            size if size % 32 == 0 => self.raw_lane(Type::I32, index),
            ..64 => self.raw(Op::Bitcast, Type::int(ty.bits())).raw(Op::AnyExt, Type::I64).raw_lane(Type::I32, 1),
            size => {
                let count = (size - 32 * index).min(32) / 8;
                let bytes: Nodes<'a> = (0..count).map(|byte| self.raw_lane(Type::I8, 4 * index + byte)).collect();
                self.b.shared(Op::BuildVector, Type::I8.vector(count), &bytes, Flags::empty())
            }
        }
    }

    /// The value that this is a slice of, and the offset.
    pub fn source(self) -> (Self, u32) {
        let (mut value, mut offset, width) = (self, 0, self.width());
        loop {
            let shift = match value.op() {
                Op::Bitcast | Op::Trunc => 0,
                Op::ExtractElement => value.arg(1).constant().map_or(u32::MAX, |lane| lane as u32 * value.width()),
                Op::LShr if !value.ty().is_vector() => value.arg(1).constant().map_or(u32::MAX, |amount| amount as u32),
                _ => return (value, offset),
            };
            if shift.saturating_add(offset + width) > value.arg(0).width() {
                return (value, offset);
            }
            (value, offset) = (value.arg(0), offset + shift);
        }
    }
}

impl<'a> Builder<'a> {
    /// The value of type `ty` whose bits are those of `parts`, the first lowest.
    pub fn join(&'a self, parts: &[Node<'a>], ty: Type) -> Node<'a> {
        if let [only] = parts {
            return only.cast(ty);
        }
        if let Some(whole) = self.rejoined(parts, ty) {
            return whole;
        }
        let size = parts[0].width();
        if let [low, high] = *parts
            && ty == Type::I64
            && size == 32
            && (high.is_undef() || high.constant() == Some(0))
        {
            return low.as_int().convert(if high.is_undef() { Op::AnyExt } else { Op::ZExt }, ty);
        }
        let is_lanes = ty.is_vector() && ty.element_bits() == size;
        if parts.iter().any(|part| part.width() != size) || !is_lanes && !is_packable(size) {
            return self.join_uneven(parts, ty);
        }
        let element = if is_lanes { ty.element() } else { Type::int(size) };
        let lanes: Nodes<'a> = parts.iter().map(|part| part.cast(element)).collect();
        self.shared(Op::BuildVector, element.vector(parts.len() as u32), &lanes, Flags::empty()).raw(Op::Bitcast, ty)
    }

    /// The constant or existing value that `parts` are the parts of, if there is one.
    fn rejoined(&'a self, parts: &[Node<'a>], ty: Type) -> Option<Node<'a>> {
        let placed = || parts.iter().scan(0, |end, &part| Some((part, std::mem::replace(end, *end + part.width()))));
        let defined = || placed().filter(|(part, _)| !part.is_undef());
        let Some((first, first_offset)) = defined().next() else { return Some(self.undef(ty)) };
        if first.constant().is_some() {
            // An undefined dword costs nothing, and a constant one a move.
            let is_cheaper = ty.bits() <= 32 || ty.bits() <= 64 && defined().count() == parts.len();
            let bits = defined().filter(|_| is_cheaper).map(|(part, offset)| Some(part.constant()? << offset));
            return bits.sum::<Option<u64>>().filter(|_| is_cheaper).map(|bits| self.bits(ty, bits));
        }
        let (source, offset) = first.source();
        let start = offset.checked_sub(first_offset)?;
        let is_whole = start == 0 && source.width() == ty.bits();
        let is_field = ty.bits() <= 32 && start % 32 + ty.bits() <= 32 && start + ty.bits() <= source.width();
        let is_opaque = !matches!(source.op(), Op::BuildVector);
        let is_slice =
            (is_whole || is_field) && is_opaque && defined().all(|(part, at)| part.source() == (source, start + at));
        is_slice.then(|| source.slice(start, ty))
    }

    fn join_uneven(&'a self, parts: &[Node<'a>], ty: Type) -> Node<'a> {
        let mut dwords: Nodes<'a> = Nodes::new();
        let mut offset = 0;
        for &part in parts {
            let mut done = 0;
            while done < part.width() {
                let (shift, size) = (offset % 32, (32 - offset % 32).min(part.width() - done));
                let field = part.slice(done, Type::int(size));
                (done, offset) = (done + size, offset + size);
                let is_top = offset % 32 == 0 || offset == ty.bits();
                let field = if is_top { field.low(Type::I32) } else { field.zext(Type::I32) } << shift;
                match dwords.last_mut().filter(|_| shift > 0) {
                    Some(last) => *last = *last | field,
                    None => dwords.push(field),
                }
            }
        }
        let padded = Type::int(32 * dwords.len() as u32);
        match ty.bits() {
            size if size == padded.bits() => self.join(&dwords, padded).cast(ty),
            size => self.join(&dwords, padded).raw(Op::Trunc, Type::int(size)).raw(Op::Bitcast, ty),
        }
    }
}
