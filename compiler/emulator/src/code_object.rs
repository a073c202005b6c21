//! Reads a code object as a runtime does: segments, dynamic relocations, descriptors and metadata.

use std::ops::Range;

use isa::object::{Descriptor, Field, Value};
use isa::{Feature, Generation, Target};
use object::elf::{EM_AMDGPU, ET_DYN, FileHeader64, NoteType, PF_W, PT_LOAD, RelocationType};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{
    LittleEndian as LE, Object, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget, SymbolKind,
};

use crate::{Error, Result};

type Elf<'a> = ElfFile<'a, FileHeader64<LE>>;

const LARGEST_IMAGE: u64 = 256 << 20;
const NOTE_METADATA: NoteType = NoteType(32);
const RELOCATION_ABS64: RelocationType = RelocationType(3);
const RELOCATION_RELATIVE64: RelocationType = RelocationType(13);

/// A code object, laid out as in memory.
pub struct CodeObject {
    /// In the order of the metadata.
    pub kernels: Vec<Kernel>,
    pub(crate) image: Vec<u8>,
    pub(crate) writable: Range<usize>,
    /// The places that hold an address, and that address, both from the start of the image.
    pub(crate) pointers: Vec<(usize, u64)>,
    pub(crate) functions: Vec<(u64, String)>,
}

/// A kernel of a code object.
pub struct Kernel {
    /// The name that a launch gives.
    pub name: String,
    /// The explicit parameters, then the hidden ones.
    pub parameters: Vec<Parameter>,
    /// The most work-items in a group.
    pub largest_group: u32,
    /// The only size of group that is allowed, if the kernel names one.
    pub required_group: Option<[u32; 3]>,
    pub(crate) target: Target,
    pub(crate) descriptor: Descriptor,
    pub(crate) entry: u64,
}

impl Kernel {
    /// The most work-items whose vector registers fit in one compute unit, as those of a group must.
    pub fn room(&self) -> u32 {
        let target = &self.target;
        // The registers of one SIMD in units of a wave's width, and the SIMDs that a group may spread over.
        let (file, simds) = match target.generation() {
            Generation::Gfx9 => (if target.has(Feature::Gfx90aInsts) { 512 } else { 256 }, 4),
            _ => (
                if target.has(Feature::ExtraVgprs) { 1536 } else { 1024 } * 32 / target.wave_size(),
                if self.descriptor.is_set(Field::WorkgroupProcessorMode) { 4 } else { 2 },
            ),
        };
        file / self.descriptor.get(Field::NextFreeVgpr).max(1) * simds * target.wave_size()
    }
}

/// One of a kernel's parameters, as its metadata describes it.
pub struct Parameter {
    /// The metadata's `.value_kind`.
    pub kind: String,
    /// In bytes.
    pub size: usize,
    pub(crate) offset: usize,
    /// The alignment of the LDS that a pointer to it is given.
    pub(crate) pointee_align: usize,
}

impl Parameter {
    /// Whether the runtime fills it in.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self(format!("not a code object: {error}"))
    }
}

impl CodeObject {
    /// Reads a linked code object.
    pub fn load(bytes: &[u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        let header = elf.elf_header();
        if header.e_machine(LE) != EM_AMDGPU {
            Err("not a code object: it is for another machine")?;
        }
        if header.e_type(LE) != ET_DYN {
            Err("the object is not linked: compile it with -filetype=hsaco, or link it with ld.lld -shared")?;
        }
        let target = Target::from_elf_flags(header.e_flags(LE).0, "").ok_or("the processor is unknown")?;
        if !matches!(target.generation(), Generation::Gfx9 | Generation::Gfx11 | Generation::Gfx12) {
            Err(format!("{} is not emulated: only gfx9, gfx11 and gfx12 are", target.name()))?;
        }
        let symbols = || elf.symbols().chain(elf.dynamic_symbols());
        let functions = symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        let functions =
            functions.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?.to_owned()))).collect();
        let mut object =
            Self { kernels: Vec::new(), image: Vec::new(), writable: 0..0, pointers: Vec::new(), functions };
        let metadata = object.read_segments(&elf)?.ok_or("the code object has no metadata")?;
        object.read_relocations(&elf)?;
        for kernel in items(&metadata, "amdhsa.kernels") {
            let name = text(kernel, ".symbol").ok_or("a kernel's metadata lacks .symbol")?;
            let symbol = elf.dynamic_symbols().find(|symbol| symbol.name() == Ok(name));
            let address = symbol.ok_or_else(|| format!("there is no symbol {name}"))?.address();
            let read = object.read_kernel(kernel, address, target);
            object.kernels.push(read.ok_or_else(|| format!("the descriptor or metadata of {name} is malformed"))?);
        }
        Ok(object)
    }

    /// The kernel of this name, or the only one.
    pub fn kernel(&self, name: Option<&str>) -> Result<&Kernel> {
        let names = || self.kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(", ");
        match (name, &self.kernels[..]) {
            (_, []) => Err("the code object has no kernel".into()),
            (None, [only]) => Ok(only),
            (None, _) => Err(format!("choose a kernel with --kernel: {}", names()).into()),
            (Some(name), kernels) => (kernels.iter().find(|kernel| kernel.name == name))
                .ok_or_else(|| format!("there is no kernel {name}, only {}", names()).into()),
        }
    }

    /// Names a place in the image, as `function+0x10`.
    pub(crate) fn describe(&self, offset: u64) -> String {
        match self.functions.iter().filter(|function| function.0 <= offset).max_by_key(|function| function.0) {
            Some((start, name)) => format!("{name}+{:#x}", offset - start),
            None => format!("{offset:#x}"),
        }
    }

    /// Builds the image, and gives the metadata.
    fn read_segments(&mut self, elf: &Elf<'_>) -> Result<Option<Value>> {
        let mut metadata = None;
        for segment in elf.elf_program_headers() {
            for note in segment.notes(LE, elf.data())?.into_iter().flatten() {
                let note = note?;
                if note.name() == b"AMDGPU" && note.n_type(LE) == NOTE_METADATA {
                    metadata = Some(Value::from_message_pack(note.desc()).ok_or("the metadata is malformed")?);
                }
            }
            if segment.p_type(LE) != PT_LOAD {
                continue;
            }
            let bytes = segment.data(LE, elf.data()).map_err(|()| "a segment is cut short")?;
            let end = segment.p_vaddr(LE).saturating_add(segment.p_memsz(LE).max(bytes.len() as u64));
            if end > LARGEST_IMAGE {
                Err("the segments span more than 256 MiB")?;
            }
            let (start, end) = (segment.p_vaddr(LE) as usize, end as usize);
            self.image.resize(self.image.len().max(end), 0);
            self.image[start..][..bytes.len()].copy_from_slice(bytes);
            if segment.p_flags(LE).contains(PF_W) {
                self.writable = if self.writable.is_empty() { start } else { self.writable.start }..end;
            }
        }
        Ok(metadata)
    }

    fn read_relocations(&mut self, elf: &Elf<'_>) -> Result<()> {
        for (place, relocation) in elf.dynamic_relocations().into_iter().flatten() {
            let base = match (relocation.flags(), relocation.target(), elf.dynamic_symbol_table()) {
                (RelocationFlags::Elf { r_type: RELOCATION_RELATIVE64 }, ..) => 0,
                (RelocationFlags::Elf { r_type: RELOCATION_ABS64 }, RelocationTarget::Symbol(index), Some(table)) => {
                    let symbol = table.symbol_by_index(index)?;
                    if symbol.is_undefined() {
                        Err(format!("{} is not defined", symbol.name()?))?;
                    }
                    symbol.address()
                }
                _ => Err(format!("the relocation at {place:#x} is of a kind that is not supported"))?,
            };
            if place.saturating_add(8) > self.image.len() as u64 {
                Err(format!("the relocation at {place:#x} is outside the segments"))?;
            }
            self.pointers.push((place as usize, base.wrapping_add_signed(relocation.addend())));
        }
        Ok(())
    }

    fn read_kernel(&self, metadata: &Value, address: u64, target: Target) -> Option<Kernel> {
        let bytes = self.image.get(address as usize..)?.first_chunk()?;
        let descriptor = Descriptor::decode(bytes, &target);
        let is_wave32 = descriptor.is_set(Field::WavefrontSize32);
        let target = target.with(Feature::Wave32, is_wave32).with(Feature::Wave64, !is_wave32);
        let parameter = |argument: &Value| {
            let (offset, size) = (number(argument, ".offset")? as usize, number(argument, ".size")? as usize);
            let pointee_align = number(argument, ".pointee_align").unwrap_or(16).max(1) as usize;
            let parameter = Parameter { kind: text(argument, ".value_kind")?.to_owned(), size, offset, pointee_align };
            (offset + size <= descriptor.get(Field::KernargSize) as usize).then_some(parameter)
        };
        let required: Vec<_> = items(metadata, ".reqd_workgroup_size").iter().filter_map(as_number).collect();
        Some(Kernel {
            name: text(metadata, ".name")?.to_owned(),
            parameters: items(metadata, ".args").iter().map(parameter).collect::<Option<_>>()?,
            largest_group: number(metadata, ".max_flat_workgroup_size")?.min(1024),
            required_group: required.try_into().ok(),
            // Only this reading of 16-bit operands gives a meaning to all of their encodings.
            target: target.with(Feature::RealTrue16, target.generation() >= Generation::Gfx11),
            entry: address.wrapping_add(u64::from_le_bytes(*bytes[Descriptor::ENTRY_OFFSET..].first_chunk()?)),
            descriptor,
        })
    }
}

fn items<'a>(map: &'a Value, key: &str) -> &'a [Value] {
    if let Some(Value::Array(items)) = map.get(key) { items } else { &[] }
}

fn text<'a>(map: &'a Value, key: &str) -> Option<&'a str> {
    if let Value::Str(text) = map.get(key)? { Some(text) } else { None }
}

fn number(map: &Value, key: &str) -> Option<u32> {
    as_number(map.get(key)?)
}

fn as_number(value: &Value) -> Option<u32> {
    if let Value::Int(number) = *value { number.try_into().ok() } else { None }
}
