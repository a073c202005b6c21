//! Bit fields: extensions, truncations, and the elements of vectors that share a dword.

use isa::{Generation, Opcode};

use super::value::Dwords;
use super::{Selector, Src, imm};
use crate::ir::{Op, Type, Value};

/// Some neighbouring bits of a dword.
#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub dword: Src,
    pub offset: u32,
    pub width: u32,
    /// Whether the bits above the field are known to be zero.
    pub clean: bool,
}

impl Field {
    pub fn low(dword: Src, width: u32) -> Field {
        Field { dword, offset: 0, width, clean: false }
    }
}

impl Selector<'_> {
    /// The value that the low `width` bits of another come from through shifts and extractions, and their offset in it.
    pub fn origin(&self, mut value: Value, width: u32) -> (Value, u32) {
        let mut offset = 0;
        loop {
            let inst = self.def(value);
            let amount = inst.args.get(1).and_then(|&arg| self.ir.constant(arg)).map(|bits| bits.min(4096) as u32);
            let shift = match (inst.op, amount) {
                (Op::Trunc | Op::Bitcast | Op::AnyExt, _) => 0,
                (Op::LShr | Op::AShr, Some(amount)) if !inst.ty.is_vector() => amount,
                (Op::ExtractElement, Some(index)) => index * inst.ty.bits(),
                _ => break,
            };
            let from = self.ir.ty(inst.args[0]);
            let start = offset + shift;
            if from == Type::I1 || start + width > from.bits() || start % 32 + width > 32 {
                break;
            }
            (value, offset) = (inst.args[0], start);
        }
        (value, offset)
    }

    /// The low `width` bits of a value, where they first are.
    pub fn field(&mut self, value: Value, width: u32) -> Field {
        let (value, offset) = self.origin(value, width);
        let src = self.get(value);
        let clean = self.zero_extended.contains(value) && offset + width == self.ir.ty(value).bits();
        Field { dword: self.dword(src, (offset / 32) as u8), offset: offset % 32, width, clean }
    }

    /// A field in the low bits of a dword, with zeros or its sign above.
    pub fn extract(&mut self, field: Field, signed: bool) -> Src {
        let Field { dword, offset, width, clean } = field;
        let above = 32 - offset - width;
        match dword {
            Src::Undef(_) => imm(0),
            Src::Imm(bits, _) if signed => imm((bits as i32) << above >> (32 - width)),
            Src::Imm(bits, _) => imm((bits as u32) << above >> (32 - width)),
            _ if above == 0 || clean && !signed => {
                self.alu(if signed { Op::AShr } else { Op::LShr }, dword, imm(offset))
            }
            _ if offset == 0 && !signed => self.alu(Op::And, dword, imm(u32::MAX >> above)),
            _ if !self.is_scalar(dword) => {
                self.v(if signed { Opcode::V_BFE_I32 } else { Opcode::V_BFE_U32 }, [dword, imm(offset), imm(width)])
            }
            _ if offset == 0 && width == 8 => self.s(Opcode::S_SEXT_I32_I8, [dword]),
            _ if offset == 0 && width == 16 => self.s(Opcode::S_SEXT_I32_I16, [dword]),
            _ => self.s(if signed { Opcode::S_BFE_I32 } else { Opcode::S_BFE_U32 }, [dword, imm(width << 16 | offset)]),
        }
    }

    /// An integer of at most 32 bits, extended to a dword.
    pub fn extended(&mut self, value: Value, signed: bool) -> Src {
        let width = self.ir.ty(value).bits();
        if width == 1 {
            return self.choose(value, imm(if signed { -1 } else { 1 }), imm(0));
        }
        let known = if signed { &self.sign_extended } else { &self.zero_extended };
        if width == 32 || known.contains(value) {
            return self.get(value);
        }
        let field = self.field(value, width);
        self.extract(field, signed)
    }

    /// `ZExt`, `SExt` and `AnyExt`.
    pub fn extend(&mut self, value: Value) -> Src {
        let inst = self.def(value);
        let (arg, signed, any) = (inst.args[0], inst.op == Op::SExt, inst.op == Op::AnyExt);
        let width = self.ir.ty(arg).bits();
        let src = self.get(arg);
        if width > 32 {
            let [low, high] = self.halves(src);
            let high = if any { high } else { self.extract(Field::low(high, width - 32), signed) };
            return self.join(&[low, high]);
        }
        let low = if any && width > 1 { src } else { self.extended(arg, signed) };
        let high = match inst.op {
            _ if inst.ty.bits() <= 32 => {
                self.mark_extended(value, inst.op);
                return low;
            }
            Op::SExt if width == 1 => low,
            Op::SExt => self.alu(Op::AShr, low, imm(31)),
            Op::ZExt => imm(0),
            _ => Src::Undef(1),
        };
        self.join(&[low, high])
    }

    /// Records that a narrow value fills its dword as the extension `op` would.
    pub fn mark_extended(&mut self, value: Value, op: Op) {
        match op {
            Op::ZExt => self.zero_extended.insert(value),
            Op::SExt => self.sign_extended.insert(value),
            _ => false,
        };
    }

    pub fn truncate(&mut self, value: Value) -> Src {
        let [src] = self.args(value);
        match self.ir.ty(value) {
            Type::I1 => self.low_bit_is_set(self.dword(src, 0)),
            ty => self.part(src, 0, ty.dwords() as u8),
        }
    }

    pub fn extract_element(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let index = self.ir.constant(inst.args[1])?;
        if index >= self.ir.ty(inst.args[0]).lanes().into() {
            return Some(Src::Undef(inst.ty.dwords() as u8));
        }
        let (vector, start) = (self.get(inst.args[0]), index as u32 * inst.ty.bits());
        let part = self.part(vector, (start / 32) as u8, inst.ty.dwords() as u8);
        if start % 32 + inst.ty.bits() == 32 {
            self.zero_extended.insert(value);
        }
        Some(if start % 32 == 0 { part } else { self.alu(Op::LShr, part, imm(start % 32)) })
    }

    pub fn build_vector(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        let width = inst.ty.element_bits();
        let parts: Dwords = match width {
            8 | 16 => (inst.args.chunks(32 / width as usize))
                .map(|elements| {
                    let fields: Vec<Field> = elements.iter().map(|&element| self.field(element, width)).collect();
                    self.pack(&fields)
                })
                .collect(),
            _ if width.is_multiple_of(32) => inst.args.iter().map(|&element| self.get(element)).collect(),
            _ => return None,
        };
        Some(self.join(&parts))
    }

    /// Fields of one width side by side in a dword, the first lowest.
    pub fn pack(&mut self, fields: &[Field]) -> Src {
        let placed = || fields.iter().zip((0..).step_by(fields[0].width as usize));
        let defined = || placed().filter(|(field, _)| field.dword != Src::Undef(1));
        let Some((first, _)) = defined().next() else { return Src::Undef(1) };
        if defined().all(|(field, at)| field.dword == first.dword && field.offset == at) {
            return first.dword;
        }
        if let [low, high] = *fields
            && low.width == 16
            && let Some(pair) = self.pack_halves(low, high)
        {
            return pair;
        }
        let mut shifted = Vec::new();
        // From the top, where what lies above the field does not matter.
        for (index, (&field, at)) in defined().collect::<Vec<_>>().into_iter().rev().enumerate() {
            let bits = self.extract(Field { clean: field.clean || index == 0, ..field }, false);
            let fuses = self.target.supports(Opcode::V_LSHL_OR_B32) && !self.is_scalar(bits);
            shifted.push(if fuses { (bits, at) } else { (self.alu(Op::Shl, bits, imm(at)), 0) });
        }
        shifted.into_iter().rev().fold(imm(0), |packed, (bits, at)| self.shift_or(bits, at, packed))
    }

    /// `bits << amount | rest`.
    pub fn shift_or(&mut self, bits: Src, amount: u32, rest: Src) -> Src {
        let fuses = amount != 0 && rest != imm(0) && bits.constant().is_none() && !self.all_scalar(&[bits, rest]);
        if fuses && self.target.supports(Opcode::V_LSHL_OR_B32) {
            return self.v(Opcode::V_LSHL_OR_B32, [bits, imm(amount), rest]);
        }
        let shifted = self.alu(Op::Shl, bits, imm(amount));
        self.alu(Op::Or, rest, shifted)
    }

    /// Two halves in one instruction, where the target has it.
    fn pack_halves(&mut self, low: Field, high: Field) -> Option<Src> {
        let is_plain = |field: Field| matches!(field.dword, Src::Reg(_)) && field.offset.is_multiple_of(16);
        if !is_plain(low) || !is_plain(high) {
            return None;
        }
        if self.all_scalar(&[low.dword, high.dword]) {
            let opcode = match (low.offset, high.offset) {
                (0, 0) => Opcode::S_PACK_LL_B32_B16,
                (0, _) => Opcode::S_PACK_LH_B32_B16,
                (_, 0) => Opcode::S_PACK_HL_B32_B16,
                _ => Opcode::S_PACK_HH_B32_B16,
            };
            return self.target.supports(opcode).then(|| self.s(opcode, [low.dword, high.dword]));
        }
        if (low.offset, high.offset) == (16, 0) {
            return Some(self.v(Opcode::V_ALIGNBIT_B32, [high.dword, low.dword, imm(16)]));
        }
        let bytes = |first: u32| first | (first + 1) << 8;
        let selector = bytes(4 + high.offset / 8) << 16 | bytes(low.offset / 8);
        (!low.clean && self.target.generation() >= Generation::Gfx9)
            .then(|| self.v(Opcode::V_PERM_B32, [high.dword, low.dword, imm(selector)]))
    }
}
