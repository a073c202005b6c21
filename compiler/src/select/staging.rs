//! The loads that feed matrix multiplications: straight into LDS, and transposed across the lanes.

use isa::{Feature, Flags, Generation, Opcode as O, Opcode};

use super::address::Address;
use super::memory::{Data, Site};
use super::opcodes::Path;
use super::{Selector, Src};
use crate::abi;
use crate::ir::{self, AddressSpace, Buffer, Value};
use crate::mir::{Access, InstFlags, Operand};

/// The bytes that each lane loads, then the instruction through a buffer, a global one and gfx942's global one.
const TO_LDS: [(i64, [Opcode; 3]); 5] = [
    (1, [O::BUFFER_LOAD_UBYTE, O::GLOBAL_LOAD_UBYTE, O::GLOBAL_LOAD_LDS_UBYTE]),
    (2, [O::BUFFER_LOAD_USHORT, O::GLOBAL_LOAD_USHORT, O::GLOBAL_LOAD_LDS_USHORT]),
    (4, [O::BUFFER_LOAD_DWORD, O::GLOBAL_LOAD_DWORD, O::GLOBAL_LOAD_LDS_DWORD]),
    (12, [O::BUFFER_LOAD_DWORDX3, O::GLOBAL_LOAD_DWORDX3, O::GLOBAL_LOAD_LDS_DWORDX3]),
    (16, [O::BUFFER_LOAD_DWORDX4, O::GLOBAL_LOAD_DWORDX4, O::GLOBAL_LOAD_LDS_DWORDX4]),
];

impl Selector<'_> {
    pub fn buffer_to_lds(&mut self, value: Value, buffer: Buffer) -> Option<Src> {
        let [_, _, vector, scalar, _, _, offset] = self.args(value);
        let args = &self.def(value).args;
        let index = buffer.indexed.then(|| args[Buffer::INDEX]);
        let mut address = self.buffer_address(args[Buffer::RESOURCE], index, vector, scalar);
        address.offset =
            offset.constant().filter(|offset| (0..=abi::max_buffer_offset(self.target)).contains(offset))? as i32;
        self.load_to_lds(address, args[Buffer::DATA], args[Buffer::DATA + 1], 0)
    }

    /// The offset counts for both addresses, so no part of the pointer may go there.
    pub fn global_to_lds(&mut self, value: Value) -> Option<Src> {
        let ([whole, _, _, offset, aux], args) = (self.args(value), &self.def(value).args);
        let limit = abi::flat_offset_limit(self.target);
        let offset = offset.constant().filter(|offset| (-limit..limit).contains(offset))?;
        if self.ir.ty(args[0]).space()? != AddressSpace::GLOBAL {
            return None;
        }
        let (vector, scalar) = match self.base_and_dword(args[0]) {
            Some((base, dword)) => (dword, Some(base)),
            None if self.is_scalar(whole) => (super::imm(0), Some(whole)),
            None => (whole, None),
        };
        let (address, first) = (Address::new(Path::Global, Some(vector), scalar, offset), self.insts.len());
        let nothing =
            self.load_to_lds(address, args[1], args[2], 1 + usize::from(self.target.has(Feature::Gfx940Insts)));
        self.apply_cache_policy(first, aux.constant()? as u32);
        nothing
    }

    /// A load that each lane sends to its own place in LDS, counted from the address in `m0`.
    fn load_to_lds(&mut self, mut address: Address, destination: Value, bytes: Value, column: usize) -> Option<Src> {
        let bytes =
            self.ir.signed_constant(bytes).filter(|&bytes| bytes <= 4 || self.target.has(Feature::Gfx950Insts))?;
        let (_, opcodes) = TO_LDS.iter().find(|row| row.0 == bytes && self.target.generation() < Generation::Gfx11)?;
        let start = Some(self.get(destination)).filter(|start| start.size() == 1)?;
        self.set_m0(start);
        address.flags.set(Flags::LDS, column < 2);
        let access = Access {
            space: AddressSpace::FLAT,
            loads: true,
            stores: true,
            object: None,
            ..self.access(destination, ir::Access::aligned(1), 4)
        };
        let nothing = self.transfer(opcodes[column], Site { address, access }, Data::default());
        self.last().operands.push(Operand::implicit(isa::Reg::M0));
        Some(nothing)
    }

    pub fn transposing_load(&mut self, value: Value, opcode: Opcode) -> Option<Src> {
        let (pointer, ty) = (self.def(value).args[0], self.ir.ty(value));
        let result = self.target.info(opcode)?.operands()[0].size(self.target);
        let site = self.site(pointer, ir::Access::aligned(4), ty)?;
        let path = if opcode.info().format == isa::Format::Ds { Path::Ds } else { Path::Global };
        if ty.dwords() != result.into() || site.address.path != path {
            return None;
        }
        let loaded = self.transfer(opcode, site, Data { result, ..Data::default() });
        self.last().flags |= InstFlags::CONVERGENT;
        Some(loaded)
    }
}
