//! Loads, stores and atomics on the vector memory paths.

use isa::{Feature, Flags, Generation, Opcode, Setting};
use smallvec::SmallVec;

use super::address::Address;
use super::bits::Field;
use super::opcodes::{self, AtomicRow, Path, Row};
use super::value::Dwords;
use super::{Selector, Src, imm};
use crate::abi;
use crate::ir::{self, AddressSpace, AtomicOp, Op, Type, Value};
use crate::mir::{Access, Class, Inst, InstFlags, Operand, Pseudo, Reg};

/// The data operands of a memory instruction.
#[derive(Clone, Copy, Default)]
pub struct Data<'a> {
    /// The dwords of the result.
    pub result: u8,
    /// What it stores. Only DS instructions have two.
    pub inputs: &'a [Src],
    /// What the result's registers hold beforehand, if the instruction may leave some of that.
    pub initial: Option<Src>,
}

/// An access, whatever its instruction.
#[derive(Clone, Copy)]
pub struct Site {
    pub address: Address,
    pub access: Access,
}

impl Selector<'_> {
    /// Describes an access of `bytes` through `pointer`, as yet neither a load nor a store.
    pub fn access(&self, pointer: Value, how: ir::Access, bytes: u32) -> Access {
        let space = self.ir.ty(pointer).space().unwrap_or(AddressSpace::BUFFER_RESOURCE);
        let step = |&value: &Value| Some(self.def(value)).filter(|inst| inst.op == Op::PtrAdd).map(|inst| inst.args[0]);
        let base = std::iter::successors(Some(pointer), step).take(6).last().unwrap_or(pointer);
        let (pointer, base) = (Some(pointer.as_u32()), Some(base.as_u32()));
        Access {
            object: (how.object != 0).then_some(how.object.into()),
            pointer,
            base,
            ..Access::new(space, how, bytes)
        }
    }

    pub fn site(&mut self, pointer: Value, how: ir::Access, ty: Type) -> Option<Site> {
        Some(Site { address: self.address(pointer)?, access: self.access(pointer, how, ty.bytes()) })
    }

    /// Emits a vector memory instruction.
    pub fn transfer(&mut self, opcode: Opcode, Site { address, mut access }: Site, data: Data<'_>) -> Src {
        // `m0` holds the limit that GDS addresses are checked against, and before gfx9 LDS addresses too.
        let limit = match address.path {
            Path::Ds if address.flags.contains(Flags::GDS) => Some(0xffff),
            Path::Ds if self.target.generation() < Generation::Gfx9 => Some(-1),
            _ => None,
        };
        limit.inspect(|&limit| self.set_m0(imm(limit)));
        let mut inst = Inst::new(opcode, &[]);
        let resource = address.resource.map(|src| self.scalar_operand(src, &mut inst));
        let scalar = match (address.path, address.scalar) {
            (Path::Buffer, offset) => self.scalar_offset(offset.unwrap_or(imm(0)), &mut inst),
            (_, base) => base.map_or(Operand::Off, |base| self.sgpr(base).into()),
        };
        // Constants come before copies, as in `llc`.
        let is_early = |src: &Src| match address.path {
            Path::Ds => src.constant().is_some() || data.inputs.iter().all(|input| input.constant().is_none()),
            Path::Flat => true,
            _ => src.constant().is_some(),
        };
        let early = address.vector.filter(is_early).map(|src| Src::Reg(self.vgpr(src)));
        let inputs: SmallVec<Reg, 2> = data.inputs.iter().map(|&src| self.vgpr(src)).collect();
        let vector = early.or(address.vector).map_or(Operand::Off, |src| self.vgpr(src).into());
        let mut tied = data.initial.filter(|&src| src != Src::Undef(1)).map(|src| self.vgpr(src));
        let result = (data.result != 0).then(|| self.mir.new_reg(Class::vector(data.result)));
        inst.operands.extend(result.map(Operand::def));
        if address.path == Path::Buffer {
            match (result, inputs.first()) {
                (None, Some(&input)) => inst.operands.push(input.into()),
                (_, input) => tied = tied.or(input.copied()),
            }
            inst.operands.extend([vector].into_iter().chain(resource).chain([scalar]));
        } else {
            inst.operands.extend([vector].into_iter().chain(inputs.iter().map(|&reg| reg.into())));
            inst.operands.extend(matches!(address.path, Path::Global | Path::Scratch).then_some(scalar));
        }
        inst.operands.extend(tied.map(Operand::tied));
        inst.operands.extend(limit.map(|_| Operand::implicit(isa::Reg::M0)));
        inst.mods.offset = address.offset;
        inst.mods.flags = address.flags;
        access.loads |= result.is_some();
        access.stores |= !inputs.is_empty();
        self.push_access(inst, access);
        result.map_or(Src::Undef(0), Src::Reg)
    }

    pub fn push_access(&mut self, mut inst: Inst, access: Access) {
        inst.access = self.mir.accesses.push(access).into();
        self.push(inst);
    }

    /// An operand that must be scalar. One in vector registers stays there, for a waterfall loop to read.
    pub fn scalar_operand(&mut self, src: Src, inst: &mut Inst) -> Operand {
        if self.is_scalar(src) {
            return self.sgpr(src).into();
        }
        inst.flags |= InstFlags::WATERFALL;
        self.vgpr(src).into()
    }

    fn scalar_offset(&mut self, src: Src, inst: &mut Inst) -> Operand {
        match src.constant() {
            Some(0) if self.target.generation() >= Generation::Gfx12 => isa::Reg::NULL.into(),
            Some(bits @ -16..=64) if self.target.generation() < Generation::Gfx12 => Operand::Imm(bits),
            _ => self.scalar_operand(src, inst),
        }
    }

    /// `Op::Load`.
    pub fn load(&mut self, value: Value, how: ir::Access) -> Option<Src> {
        if let Some(result) = self.scalar_load(value, how) {
            return Some(result);
        }
        let (pointer, ty) = (self.def(value).args[0], self.ir.ty(value));
        if let Some(result) = self.ds_pair(pointer, how, ty, None) {
            return Some(result);
        }
        let site = self.site(pointer, how, ty)?;
        self.load_from(site, value, ty)
    }

    /// The row of a small load, signed if its only reader extends its sign. Records the extension.
    pub fn small_load_row(&mut self, value: Value, bytes: u32) -> usize {
        let signed = self.sole_user(value).is_some_and(|user| self.def(user).op == Op::SExt);
        if self.ir.ty(value).bits() == 8 * bytes {
            self.mark_extended(value, if signed { Op::SExt } else { Op::ZExt });
        }
        2 * (bytes as usize - 1) + usize::from(signed)
    }

    /// Loads `value`, of type `ty`, with as few instructions as the path allows.
    pub fn load_from(&mut self, site: Site, value: Value, ty: Type) -> Option<Src> {
        let path = site.address.path as usize;
        match ty.bytes() {
            bytes @ (1 | 2) => Some(self.load_half(site, value, bytes).unwrap_or_else(|| {
                let opcode = opcodes::SMALL_LOADS[self.small_load_row(value, bytes)][path];
                self.transfer(opcode, site, Data { result: 1, ..Data::default() })
            })),
            // A buffer checks the bounds of each dword, so one more does no harm.
            12 if site.access.space == AddressSpace::BUFFER_RESOURCE
                && self.target.generation() == Generation::Gfx6 =>
            {
                let wider = self.load_dwords(site, 4);
                Some(self.part(wider, 0, 3))
            }
            bytes if bytes % 4 == 0 => Some(self.load_dwords(site, ty.dwords() as u8)),
            _ => None,
        }
    }

    pub fn load_dwords(&mut self, site: Site, size: u8) -> Src {
        let parts: Dwords = (self.chunks(site, size, &opcodes::LOADS).into_iter())
            .map(|(opcode, site, _, result)| self.transfer(opcode, site, Data { result, ..Data::default() }))
            .collect();
        self.join(&parts)
    }

    pub fn store_dwords(&mut self, site: Site, src: Src) {
        for (opcode, site, at, size) in self.chunks(site, src.size(), &opcodes::STORES).into_iter().rev() {
            let part = self.part(src, at, size);
            self.transfer(opcode, site, Data { inputs: &[part], ..Data::default() });
        }
    }

    /// The instruction, site, first dword and size of each part of an access of `size` dwords.
    fn chunks(&mut self, site: Site, size: u8, rows: &[Row; 4]) -> SmallVec<(Opcode, Site, u8, u8), 2> {
        let (mut chunks, mut at) = (SmallVec::new(), 0);
        let opcode = |size: u8| rows[usize::from(size) - 1][site.address.path as usize];
        while at < size {
            let part =
                (1..=4.min(size - at)).rfind(|&size| abi::moves_dwords(self.target, opcode(size), size)).unwrap_or(1);
            let how = site.access.how.at_offset(4 * u64::from(at));
            let access = Access { how, bytes: 4 * u16::from(part), ..site.access };
            chunks.push((
                opcode(part),
                Site { address: self.advanced(site.address, 4 * i64::from(at)), access },
                at,
                part,
            ));
            at += part;
        }
        chunks
    }

    /// A load that goes straight into one half of the vector of two that reads it, which it then defines too.
    fn load_half(&mut self, site: Site, value: Value, bytes: u32) -> Option<Src> {
        // With ECC the hardware writes whole registers.
        let keeps_other_half = self.target.generation() >= Generation::Gfx9
            && (!self.target.has(Feature::SrameccSupport) || self.target.sramecc() == Setting::Off);
        let mut element = value;
        if bytes == 1 {
            element = self.sole_user(value).filter(|&user| matches!(self.def(user).op, Op::ZExt | Op::SExt))?;
        }
        let vector = self.sole_user(element).filter(|_| keeps_other_half && self.ir.ty(element).bits() == 16)?;
        let (Op::BuildVector, &[low, high]) = (self.def(vector).op, &self.def(vector).args[..]) else { return None };
        let (half, other) = if high == element { (1, low) } else { (0, high) };
        let initial = self.in_half(other, 1 - half)?;
        let row = if bytes == 2 { 4 } else { 2 * usize::from(self.def(element).op == Op::SExt) } + half as usize;
        let opcode = opcodes::HALF_LOADS[row][site.address.path as usize];
        let result = self.transfer(opcode, site, Data { result: 1, initial: Some(initial), ..Data::default() });
        self.values[vector] = Some(result);
        Some(Src::Undef(1))
    }

    /// A dword that already exists and has a 16-bit value in the given half.
    fn in_half(&mut self, value: Value, half: u32) -> Option<Src> {
        let (source, _) = self.origin(value, 16);
        if self.values[source].is_none() && !self.def(source).op.is_constant() {
            return None;
        }
        let Field { dword, offset, .. } = self.field(value, 16);
        match dword {
            Src::Imm(bits, _) => Some(imm((bits >> offset & 0xffff) << (16 * half))),
            _ => (dword == Src::Undef(1) || offset == 16 * half).then_some(dword),
        }
    }

    /// `Op::Store`.
    pub fn store(&mut self, pointer: Value, value: Value, how: ir::Access) -> Option<Src> {
        let (ty, src) = (self.ir.ty(value), self.get(value));
        if let Some(nothing) = self.ds_pair(pointer, how, ty, Some(src)) {
            return Some(nothing);
        }
        let site = self.site(pointer, how, ty)?;
        self.store_to(site, value)
    }

    pub fn store_to(&mut self, site: Site, value: Value) -> Option<Src> {
        let (ty, src) = (self.ir.ty(value), self.get(value));
        match ty.bytes() {
            _ if ty.bits() % 8 != 0 => return None,
            bytes @ (1 | 2) => {
                let field = self.field(value, 8 * bytes);
                let is_high = field.offset == 16 && self.target.generation() >= Generation::Gfx9;
                let opcode =
                    opcodes::SMALL_STORES[2 * (bytes as usize - 1) + usize::from(is_high)][site.address.path as usize];
                self.transfer(
                    opcode,
                    site,
                    Data { inputs: &[if is_high { field.dword } else { src }], ..Data::default() },
                );
            }
            bytes if bytes % 4 == 0 => self.store_dwords(site, src),
            _ => return None,
        }
        Some(Src::Undef(0))
    }

    /// Loads or stores 8 or 16 bytes of LDS as two halves, if they are not aligned for one piece.
    fn ds_pair(&mut self, pointer: Value, how: ir::Access, ty: Type, stored: Option<Src>) -> Option<Src> {
        let is_shared = matches!(self.ir.ty(pointer).space(), Some(AddressSpace::LOCAL | AddressSpace::REGION));
        let (bytes, half) = (ty.bytes(), ty.bytes() / 2);
        let is_aligned = how.align() >= bytes && (bytes == 8 || self.target.supports(Opcode::DS_READ_B128));
        if !is_shared || !matches!(bytes, 8 | 16) || is_aligned || how.align() < half {
            return None;
        }
        let mut site = self.site(pointer, how, ty)?;
        if site.address.offset % half as i32 != 0 || site.address.offset / half as i32 > 254 {
            site.address = Address { vector: Some(self.get(pointer)), offset: 0, ..site.address };
        }
        site.address.offset /= half as i32;
        let (size, row) = ((half / 4) as u8, usize::from(bytes == 16));
        let result = match stored {
            Some(src) => {
                let inputs = [self.part(src, 0, size), self.part(src, size, size)];
                self.transfer(
                    [Opcode::DS_WRITE2_B32, Opcode::DS_WRITE2_B64][row],
                    site,
                    Data { inputs: &inputs, ..Data::default() },
                )
            }
            None => self.transfer(
                [Opcode::DS_READ2_B32, Opcode::DS_READ2_B64][row],
                site,
                Data { result: 2 * size, ..Data::default() },
            ),
        };
        self.last().mods.offset1 = site.address.offset as u8 + 1;
        Some(result)
    }

    /// `Op::AtomicRmw`, or without an operation `Op::CmpXchg`.
    pub fn atomic(&mut self, value: Value, op: Option<AtomicOp>, how: ir::Access) -> Option<Src> {
        let args = &self.def(value).args;
        let site = self.site(args[0], how, self.ir.ty(args[1]))?;
        self.atomic_at(site, value, op, *args.last()?, args[1])
    }

    /// LLVM 9's `llvm.amdgcn.global.atomic.fadd`, which is its instruction and nothing more.
    pub fn global_float_add(&mut self, value: Value) -> Option<Src> {
        let &[pointer, data] = &self.def(value).args[..] else { return None };
        let access = self.access(pointer, ir::Access::aligned(4), 4);
        let site = Site { address: self.flat_address(Path::Global, pointer), access };
        self.atomic_at(site, value, Some(AtomicOp::FAdd), data, data)
    }

    /// An atomic with `operand`; without an operation, one that stores it where memory holds `expected`.
    pub fn atomic_at(
        &mut self,
        mut site: Site,
        value: Value,
        op: Option<AtomicOp>,
        operand: Value,
        expected: Value,
    ) -> Option<Src> {
        let (ty, path, new, expected) = (self.ir.ty(operand), site.address.path, self.get(operand), self.get(expected));
        let width = [32, 64].iter().position(|&bits| bits == ty.bits())?;
        let row: AtomicRow = op.map_or(Some(opcodes::COMPARE_SWAP[width]), |op| opcodes::atomic(op, ty))?;
        let must_return = match op {
            Some(AtomicOp::Swap) => path == Path::Ds,
            Some(AtomicOp::SubSat | AtomicOp::CondSub) => path != Path::Ds,
            _ => false,
        };
        let returns = must_return || self.uses[value].count != 0;
        let mut opcode = if path == Path::Ds { row[3 + usize::from(returns)] } else { *row[..3].get(path as usize)? };
        let inputs: Dwords = match op {
            Some(_) => [new][..].into(),
            None if path != Path::Ds => [self.join(&[new, expected])][..].into(),
            None if self.target.supports(opcode) => [new, expected][..].into(),
            None => {
                opcode = opcodes::OLD_DS_COMPARE_SWAP[width][usize::from(returns)];
                [expected, new][..].into()
            }
        };
        // gfx908 has the first float atomics, and they give no result.
        let is_mute = self.target.has(Feature::MaiInsts) && !self.target.has(Feature::Gfx90aInsts);
        if returns && is_mute && op == Some(AtomicOp::FAdd) && path != Path::Ds {
            self.lacks(format_args!("the result of `{}`", opcode.name()));
        }
        // A buffer atomic returns in the registers of its operand.
        let result = u8::from(returns) * if path == Path::Buffer { inputs[0].size() } else { new.size() };
        site.access.loads = true;
        let old = self.transfer(opcode, site, Data { result, inputs: &inputs, initial: None });
        if !returns {
            return Some(Src::Undef(new.size()));
        }
        match self.target.generation() {
            _ if path == Path::Ds => {}
            Generation::Gfx12 => self.last().mods.th |= 1,
            _ => self.last().mods.flags |= Flags::GLC,
        }
        Some(self.part(old, 0, new.size()))
    }

    pub fn fence(&mut self, how: ir::Access) -> Src {
        let access = Access { loads: true, stores: true, ..Access::new(AddressSpace::FLAT, how, 0) };
        self.push_access(Inst { flags: InstFlags::SIDE_EFFECTS, ..Inst::new(Pseudo::Fence, &[]) }, access);
        Src::Undef(0)
    }
}
