//! The buffer intrinsics, which name a resource, an index, a vector offset and a scalar offset.

use isa::{Feature, Flags, Generation, Opcode};

use super::address::{Address, Sum};
use super::bits::Field;
use super::memory::{Data, Site};
use super::opcodes::{self, Path};
use super::value::Dwords;
use super::{Selector, Src, imm};
use crate::abi;
use crate::ir::{self, AccessFlags, AddressSpace, Buffer, BufferFormat, BufferKind, Type, Value};
use crate::mir::{Access, InstFlags};

impl Selector<'_> {
    pub fn buffer(&mut self, value: Value, buffer: Buffer) -> Option<Src> {
        let inst = self.def(value);
        let data = &inst.args[Buffer::DATA..];
        let loads = matches!(buffer.kind, BufferKind::Load | BufferKind::AtomicLoad);
        let fields = self.ir.fields(inst.ty);
        let ty = if loads { fields.first().copied().unwrap_or(inst.ty) } else { self.ir.ty(data[0]) };
        let mut how = ir::Access::aligned(1);
        how.flags.set(AccessFlags::VOLATILE, buffer.aux & Buffer::VOLATILE != 0);
        let (index, scalar) =
            (buffer.indexed.then(|| inst.args[Buffer::INDEX]), self.get(inst.args[Buffer::SCALAR_OFFSET]));
        let site = self.buffer_site(inst.args[Buffer::RESOURCE], index, inst.args[Buffer::OFFSET], scalar, how, ty);
        let first = self.insts.len();
        let result = match buffer.kind {
            _ if loads && buffer.format == BufferFormat::None && fields.is_empty() => {
                self.load_from(site, value, ty)?
            }
            BufferKind::Load | BufferKind::AtomicLoad => {
                self.converting_load(site, buffer.format, ty, !fields.is_empty())?
            }
            BufferKind::Store if buffer.format == BufferFormat::None => self.store_to(site, data[0])?,
            BufferKind::Store => self.converting_store(site, buffer.format, data[0])?,
            BufferKind::Atomic(op) => self.atomic_at(site, value, Some(op), data[0], data[0])?,
            BufferKind::CmpSwap => self.atomic_at(site, value, None, data[0], data[1])?,
            BufferKind::LoadToLds => self.buffer_to_lds(value, buffer)?,
        };
        // The lowest bit would make an atomic write its result.
        let is_atomic = matches!(buffer.kind, BufferKind::Atomic(_) | BufferKind::CmpSwap);
        self.apply_cache_policy(first, buffer.aux & !u32::from(is_atomic));
        if let BufferFormat::Typed(format) = buffer.format {
            self.accesses_since(first).for_each(|inst| inst.mods.format = format);
        }
        if buffer.kind == BufferKind::AtomicLoad {
            self.accesses_since(first).for_each(|inst| inst.flags |= InstFlags::SIDE_EFFECTS);
        }
        Some(result)
    }

    fn accesses_since(&mut self, first: usize) -> impl Iterator<Item = &mut crate::mir::Inst> {
        self.insts[first..].iter_mut().filter(|inst| inst.access.is_some())
    }

    /// Gives an intrinsic's last operand to the memory instructions from position `first` on.
    pub fn apply_cache_policy(&mut self, first: usize, aux: u32) {
        let (generation, has_scc) = (self.target.generation(), self.target.has(Feature::Gfx90aInsts));
        for inst in self.accesses_since(first) {
            inst.flags
                .set(InstFlags::SWIZZLED, aux & if generation >= Generation::Gfx12 { 1 << 6 } else { 1 << 3 } != 0);
            if generation >= Generation::Gfx12 {
                inst.mods.th |= (aux & 7) as u8;
                inst.mods.scope = (aux >> 3 & 3) as u8;
                continue;
            }
            let bits = [
                (0, Flags::GLC, true),
                (1, Flags::SLC, true),
                (2, Flags::DLC, generation >= Generation::Gfx10),
                (4, Flags::SCC, has_scc),
            ];
            inst.mods
                .flags
                .extend(bits.into_iter().filter(|&(bit, _, exists)| exists && aux >> bit & 1 != 0).map(|row| row.1));
        }
    }

    pub fn buffer_site(
        &mut self,
        resource: Value,
        index: Option<Value>,
        offset: Value,
        scalar: Src,
        how: ir::Access,
        ty: Type,
    ) -> Site {
        let (base, constant) = match (self.get(offset), self.sum(offset)) {
            (Src::Imm(constant, _), _) => (None, constant),
            (_, Sum { base, offset, .. }) => (Some(base), offset),
        };
        // The hardware checks a negative vector offset against the bounds even if the sum is positive.
        let fits = if constant < 0 { 0 } else { constant & abi::max_buffer_offset(self.target) };
        let vector = match base {
            None => imm(constant - fits),
            Some(_) if fits == 0 => self.get(offset),
            Some(base) => self.rebase(base, constant - fits),
        };
        let mut address = self.buffer_address(resource, index, vector, scalar);
        address.offset = fits as i32;
        Site {
            address,
            access: Access { space: AddressSpace::BUFFER_RESOURCE, ..self.access(resource, how, ty.bytes()) },
        }
    }

    pub fn buffer_address(&mut self, resource: Value, index: Option<Value>, offset: Src, scalar: Src) -> Address {
        let (index, offset) = (index.map(|index| self.get(index)), Some(offset).filter(|&offset| offset != imm(0)));
        let vector = match (index, offset) {
            // As in `llc`, a constant offset is made before the index.
            (Some(index), Some(offset)) => {
                let offset = if offset.constant().is_some() { Src::Reg(self.vgpr(offset)) } else { offset };
                Some(self.join(&[index, offset]))
            }
            _ => index.or(offset),
        };
        let mut address = Address::new(Path::Buffer, vector, Some(scalar), 0);
        // A resource's constants are made from the top, as in `llc`.
        let resource = self.get(resource);
        let mut dwords = self.dwords(resource);
        if self.is_scalar(resource) && matches!(resource, Src::Pieces { .. }) {
            for dword in dwords.iter_mut().rev().filter(|dword| dword.constant().is_some()) {
                *dword = Src::Reg(self.sgpr(*dword));
            }
        }
        address.resource = Some(self.join(&dwords));
        address.flags.set(Flags::IDXEN, index.is_some());
        address.flags.set(Flags::OFFEN, offset.is_some());
        address
    }

    /// The instruction that converts values of type `ty`, and whether it has a register for each 16-bit component.
    fn converting(&self, format: BufferFormat, ty: Type, stores: bool) -> Option<(Opcode, bool)> {
        let rows = match ty.element_bits() {
            16 => &opcodes::HALF_FORMATS,
            32 => &opcodes::FORMATS,
            _ => return None,
        };
        let column = 2 * usize::from(format != BufferFormat::Resource) + usize::from(stores);
        Some((
            rows.get(ty.lanes() as usize - 1)?[column],
            ty.element_bits() == 16 && self.target.has(Feature::UnpackedD16),
        ))
    }

    /// A load that converts its data, or reports its status in one more dword, or both.
    fn converting_load(&mut self, mut site: Site, format: BufferFormat, ty: Type, has_status: bool) -> Option<Src> {
        let (opcode, unpacked) = match (format, ty.bytes()) {
            (BufferFormat::None, bytes @ (1 | 2)) => (opcodes::SMALL_LOADS[2 * (bytes as usize - 1)][0], false),
            (BufferFormat::None, _) => {
                let fits = opcodes::LOADS.iter().skip(ty.dwords() as usize - 1).map(|row| row[0]);
                (fits.into_iter().find(|&opcode| self.target.supports(opcode))?, false)
            }
            _ => self.converting(format, ty, false)?,
        };
        let size = if opcode == Opcode::BUFFER_LOAD_DWORDX4 {
            4
        } else if unpacked {
            ty.lanes()
        } else {
            ty.dwords()
        } as u8;
        let result = size + u8::from(has_status);
        site.address.flags.set(Flags::TFE, has_status);
        // A load that fails writes only its status.
        let initial = has_status.then(|| {
            let zero = Src::Reg(self.vgpr(imm(0)));
            self.join(&std::iter::repeat_n(zero, result.into()).collect::<Dwords>())
        });
        let loaded = self.transfer(opcode, site, Data { result, inputs: &[], initial });
        let mut data = self.part(loaded, 0, if unpacked { size } else { ty.dwords() as u8 });
        if unpacked {
            let fields: Vec<Field> = self.dwords(data).into_iter().map(|dword| Field::low(dword, 16)).collect();
            let pairs: Dwords = fields.chunks(2).map(|pair| self.pack(pair)).collect();
            data = self.join(&pairs);
        }
        Some(if has_status { self.fields(&[data, self.dword(loaded, size)]) } else { data })
    }

    fn converting_store(&mut self, site: Site, format: BufferFormat, value: Value) -> Option<Src> {
        let ty = self.ir.ty(value);
        let (opcode, unpacked) = self.converting(format, ty, true)?;
        let mut data = self.get(value);
        if unpacked && ty.is_vector() {
            let component = |lane: u32| {
                let field = Field { offset: 16 * (lane % 2), ..Field::low(self.dword(data, (lane / 2) as u8), 16) };
                self.extract(field, false)
            };
            let mut components: Dwords = (0..ty.lanes()).rev().map(component).collect();
            components.reverse();
            data = self.join(&components);
        }
        Some(self.transfer(opcode, site, Data { inputs: &[data], ..Data::default() }))
    }
}
