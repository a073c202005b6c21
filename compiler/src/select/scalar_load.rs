//! Loads on the scalar unit, which serve a whole wave at once but go through a cache that stores do not update.

use isa::{Flags, Generation, Opcode, Setting};

use super::address::{Address, Sum};
use super::memory::Site;
use super::value::Dwords;
use super::{Selector, Src, imm, opcodes};
use crate::abi;
use crate::ir::{self, AccessFlags, AddressSpace, Value};
use crate::mir::{Access, Class, Inst, Operand, RegFlags};

/// A base, an offset in a register, and a constant offset in bytes.
#[derive(Clone, Copy)]
struct Place {
    base: Src,
    register: Option<Src>,
    offset: i64,
}

impl Selector<'_> {
    /// `Op::Load`, if its address is uniform and its memory cannot have changed.
    pub fn scalar_load(&mut self, value: Value, how: ir::Access) -> Option<Src> {
        let (pointer, ty) = (self.def(value).args[0], self.ir.ty(value));
        let space = self.ir.ty(pointer).space().filter(|space| space.bits() == 64)?;
        let is_unchanged = how.is_simple() && how.flags.intersects(AccessFlags::INVARIANT | AccessFlags::NO_CLOBBER);
        let is_aligned = how.align() >= 4 || ty.bytes() <= how.align() && self.target.supports(Opcode::S_LOAD_U8);
        if self.uniformity.is_divergent(pointer)
            || !is_aligned
            || how.is_atomic()
            || !(space.is_constant() || space == AddressSpace::GLOBAL && is_unchanged)
        {
            return None;
        }
        let Sum { base, offset, .. } = self.sum(pointer);
        let place = match self.base_and_dword(base).filter(|_| !self.uniformity.is_divergent(base)) {
            _ if u32::try_from(offset + i64::from(ty.bytes())).is_err() || offset < 0 => {
                Place { base: self.get(pointer), register: None, offset: 0 }
            }
            Some((base, dword)) if offset == 0 || self.target.generation() >= Generation::Gfx9 => {
                Place { base, register: Some(dword), offset }
            }
            _ => Place { base: self.get(base), register: None, offset },
        };
        let mut access = Access { loads: true, ..self.access(pointer, how, ty.bytes()) };
        access.how.flags.set(AccessFlags::INVARIANT, how.is_simple());
        Some(self.scalar_loads(value, place, access))
    }

    /// `llvm.amdgcn.s.buffer.load`.
    pub fn scalar_buffer_load(&mut self, value: Value) -> Option<Src> {
        let (inst, ty) = (self.def(value), self.ir.ty(value));
        let (resource, offset, aux) = (inst.args[0], inst.args[1], self.ir.constant(inst.args[2])? as u32);
        let how = ir::Access { flags: AccessFlags::INVARIANT, ..ir::Access::aligned(4) };
        let is_small = ty.bytes() < 4 && !self.target.supports(Opcode::S_LOAD_U8);
        let first = self.insts.len();
        let result = if self.uniformity.is_divergent(value) || is_small {
            let site = self.vector_site(resource, offset, how, ty);
            self.load_from(site, value, ty)?
        } else {
            let (base, sum) = (self.get(resource), self.sum(offset));
            let place = match self.get(offset) {
                Src::Imm(offset, _) => Place { base, register: None, offset: (offset as u32).into() },
                _ if sum.exact && sum.offset > 0 && self.target.generation() >= Generation::Gfx9 => {
                    Place { base, register: Some(self.get(sum.base)), offset: sum.offset }
                }
                register => Place { base, register: Some(register), offset: 0 },
            };
            self.scalar_loads(value, place, Access { loads: true, ..self.access(resource, how, ty.bytes()) })
        };
        // The scalar cache has no streaming policy.
        let ignored = if self.is_scalar(result) && self.target.generation() < Generation::Gfx12 { 2 } else { 0 };
        self.apply_cache_policy(first, aux & !ignored);
        Some(result)
    }

    /// The same access on the vector path. Its scalar offset is free to take what the immediate cannot, except where
    /// that escapes the bounds check (gfx6 and gfx7) or cannot be a constant (gfx12).
    fn vector_site(&mut self, resource: Value, offset: Value, how: ir::Access, ty: ir::Type) -> Site {
        let (Sum { base, offset: constant, .. }, limit) = (self.sum(offset), abi::max_buffer_offset(self.target));
        let has_room = (Generation::Gfx8..Generation::Gfx12).contains(&self.target.generation());
        if !has_room || constant <= limit || constant % 4 != 0 || !self.uniformity.is_divergent(base) {
            return self.buffer_site(resource, None, offset, imm(0), how, ty);
        }
        // The rest is an inline constant if it can be, and else one that neighbouring accesses share.
        let fits = if constant <= (limit & !3) + 64 { limit & !3 } else { (constant + 4) & limit };
        let vector = self.get(base);
        let address = self.buffer_address(resource, None, vector, imm(constant - fits));
        let access = Access { space: AddressSpace::BUFFER_RESOURCE, ..self.access(resource, how, ty.bytes()) };
        Site { address: Address { offset: fits as i32, ..address }, access }
    }

    fn scalar_loads(&mut self, value: Value, place: Place, access: Access) -> Src {
        let (ty, column) = (self.ir.ty(value), usize::from(place.base.size() == 4));
        if ty.bytes() <= 2 && self.target.supports(Opcode::S_LOAD_U8) {
            let row = self.small_load_row(value, ty.bytes());
            return self.emit_scalar_load(opcodes::SMALL_SCALAR_LOADS[row][column], 1, place, access);
        }
        let (size, mut parts, mut at) = (ty.dwords() as u8, Dwords::new(), 0);
        let opcode = |this: &Self, size| {
            opcodes::scalar_load(size).map(|row| row[column]).filter(|&op| this.target.supports(op))
        };
        while at < size {
            let left = size - at;
            // Reading further is harmless within a buffer's bounds check, or within an aligned block.
            let may_widen = column == 1
                || access.how.at_offset(4 * u64::from(at)).align() >= 4 * u32::from(left.next_power_of_two());
            let widths = [left].into_iter().chain(may_widen.then(|| left.next_power_of_two())).chain((1..left).rev());
            let Some((width, opcode)) = widths.into_iter().find_map(|width| Some((width, opcode(self, width)?))) else {
                break;
            };
            let place = Place { offset: place.offset + 4 * i64::from(at), ..place };
            let access = Access { bytes: 4 * u16::from(width), how: access.how.at_offset(4 * u64::from(at)), ..access };
            let loaded = self.emit_scalar_load(opcode, width, place, access);
            parts.push(self.part(loaded, 0, width.min(left)));
            at += width;
        }
        self.join(&parts)
    }

    /// The offset field for so many bytes, if they fit. Before gfx8 it counts dwords.
    fn scalar_offset_field(&self, bytes: i64) -> Option<i64> {
        match self.target.generation() {
            Generation::Gfx6 => (bytes % 4 == 0 && bytes < 1 << 10).then_some(bytes / 4),
            Generation::Gfx7 => (bytes % 4 == 0).then_some(bytes / 4),
            Generation::Gfx12 => (bytes < 1 << 23).then_some(bytes),
            _ => (bytes < 1 << 20).then_some(bytes),
        }
    }

    fn emit_scalar_load(&mut self, opcode: Opcode, size: u8, place: Place, access: Access) -> Src {
        let base = self.sgpr(place.base);
        let (operand, offset) = match (place.register, self.scalar_offset_field(place.offset)) {
            (None, Some(field)) => (Operand::Imm(field), 0),
            (Some(register), Some(field)) if field == 0 || self.target.generation() >= Generation::Gfx9 => {
                (self.sgpr(register).into(), field)
            }
            (register, _) => {
                let sum = self.alu(ir::Op::Add, register.unwrap_or(imm(0)), imm(place.offset));
                (self.sgpr(sum).into(), 0)
            }
        };
        let result = self.mir.new_reg(Class::scalar(size));
        // A load that faults halfway is replayed, and must still find its address.
        let may_replay = self.target.has(isa::Feature::XnackSupport) && self.target.xnack() != Setting::Off;
        let is_split = size > 1 && access.how.align() < 4 * u32::from(size);
        let flags = if may_replay && is_split { RegFlags::DEF | RegFlags::EARLY_CLOBBER } else { RegFlags::DEF };
        let mut inst = Inst::new(opcode, &[Operand::Reg(result, flags), base.into(), operand]);
        inst.mods.offset = offset as i32;
        inst.mods
            .flags
            .set(Flags::BOTH_OFFSETS, place.register.is_some() && self.target.generation() >= Generation::Gfx9);
        self.push_access(inst, access);
        Src::Reg(result)
    }
}
