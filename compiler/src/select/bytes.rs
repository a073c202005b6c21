//! Conversions between floats and the 8-bit floats that are packed in a dword.

use isa::{Form, Generation, Modifiers, Opcode};

use super::{Selector, Src};
use crate::ir::Value;
use crate::mir::{Class, Operand};

impl Selector<'_> {
    /// Widens one byte, or the two bytes of one half.
    pub fn widen_bytes(&mut self, value: Value, opcode: Opcode) -> Option<Src> {
        let size = opcode.info().operands()[0].size(self.target);
        let ([dword], args) = (self.args(value), &self.def(value).args);
        let index = self.ir.constant(args[1]).filter(|&index| index < 4 / u64::from(size))? as u8;
        if self.ir.ty(value).dwords() != size.into() {
            return None;
        }
        let (dword, none) = (self.vgpr(dword), Modifiers::default());
        let result = self.define(Class::vector(size), opcode, &[dword.into()]);
        (self.last().form, self.last().mods) = match (self.target.generation(), size, index) {
            (Generation::Gfx12, _, 0) | (_, 2, 0) => (Form::Plain, none),
            (Generation::Gfx12, 1, _) => (Form::E64, Modifiers { byte_sel: index, ..none }),
            (Generation::Gfx12, ..) => (Form::E64, Modifiers { op_sel: index, ..none }),
            _ => (Form::Sdwa, Modifiers { src0_sel: 4 * (size - 1) + index, ..none }),
        };
        Some(Src::Reg(result))
    }

    /// Narrows into one of the `parts` of a dword, and keeps the others.
    pub fn narrow_to_bytes(&mut self, value: Value, opcode: Opcode, parts: u8) -> Option<Src> {
        let ([a, b, old], args) = (self.args(value), &self.def(value).args);
        let index = self.ir.constant(args[3]).filter(|&index| index < parts.into())? as u8;
        let mods = match (parts, self.target.generation()) {
            (4, Generation::Gfx12) => Modifiers { byte_sel: index, ..Modifiers::default() },
            _ => Modifiers { op_sel: index * (16 / parts), ..Modifiers::default() },
        };
        let old = self.vgpr(old);
        let result = self.vector(opcode, &[a.into(), b.into()], mods)[0];
        self.last().operands.push(Operand::tied(old));
        Some(result)
    }
}
