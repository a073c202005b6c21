//! Code objects: what the compiler and the assembler write and the emulator loads.
//!
//! An [`Object`] is sections, symbols and relocations in memory. It is written either as a relocatable file for a
//! linker or, linked here, as a shared object that the HSA runtime loads as it is. The formats are those of "ELF Code
//! Object" in LLVM's AMDGPUUsage.

mod descriptor;
mod elf;
mod kernel_code;
mod link;
mod metadata;
mod read;
mod read_metadata;
mod unlink;

pub use descriptor::{Descriptor, Field};
pub use kernel_code::KernelCode;
pub use link::LinkError;
pub use metadata::Value;
pub use read::ReadError;

use crate::Target;

/// The runtime that a target triple names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Os {
    #[default]
    Unknown,
    Hsa,
    Pal,
    Mesa,
}

impl Os {
    /// The runtime that a triple names.
    pub fn from_triple(triple: &str) -> Os {
        let named = triple.split('-').find_map(|part| match part {
            "amdhsa" => Some(Os::Hsa),
            "amdpal" => Some(Os::Pal),
            "mesa3d" => Some(Os::Mesa),
            _ => None,
        });
        named.unwrap_or_default()
    }

    /// The usual triple for this runtime.
    pub fn triple(self) -> &'static str {
        ["amdgcn", "amdgcn-amd-amdhsa", "amdgcn-amd-amdpal", "amdgcn-mesa-mesa3d"][self as usize]
    }

    /// `EI_OSABI` in an ELF header.
    fn abi(self) -> u8 {
        [0, 64, 65, 66][self as usize]
    }
}

/// What a section holds, which decides its ELF type and flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Text,
    ReadOnly,
    Data,
    /// Writable zeros that take no room in the file.
    Zeroed,
    Note,
    /// Not loaded.
    Other,
}

/// A named run of bytes, with its relocations.
#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub kind: SectionKind,
    pub align: u64,
    pub bytes: Vec<u8>,
    /// The size of a [`SectionKind::Zeroed`] section, which has no bytes.
    pub zeros: u64,
    pub relocations: Vec<Relocation>,
}

impl Section {
    /// An empty section.
    pub fn new(name: &str, kind: SectionKind) -> Section {
        Section { name: name.into(), kind, align: 1, bytes: Vec::new(), zeros: 0, relocations: Vec::new() }
    }

    /// In bytes, with the zeros that take no room in the file.
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.zeros
    }

    /// Adds room to a [`SectionKind::Zeroed`] section, and returns its offset.
    pub(crate) fn reserve(&mut self, size: u64, align: u64) -> u64 {
        self.align_to(align.max(1), 0);
        self.zeros += size;
        self.zeros - size
    }

    /// Pads to a multiple of `align` with copies of `word`.
    pub fn align_to(&mut self, align: u64, word: u32) {
        self.align = self.align.max(align);
        let end = self.size().next_multiple_of(align);
        if self.kind == SectionKind::Zeroed {
            self.zeros = end;
        } else {
            self.bytes.extend((self.bytes.len()..end as usize).map(|at| word.to_le_bytes()[at % 4]));
        }
    }
}

/// Where a symbol is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Place {
    #[default]
    Undefined,
    /// An index into [`Object::sections`].
    Section(usize),
    Absolute,
    /// In LDS, where the linker puts it. The symbol's value is its alignment.
    Lds,
    /// In zeroed memory that the linker reserves. The symbol's value is its alignment.
    Common,
}

/// Numbered as in ELF, like [`Binding`] and [`Visibility`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    None = 0,
    Object = 1,
    Function = 2,
    Section = 3,
    /// A Mesa kernel, which starts with a header instead of code.
    HsaKernel = 10,
}

/// A symbol's ELF binding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    Local = 0,
    #[default]
    Global = 1,
    Weak = 2,
}

/// A symbol's ELF visibility.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default = 0,
    Internal = 1,
    Hidden = 2,
    Protected = 3,
}

/// A name that an object defines or needs.
#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: String,
    pub place: Place,
    pub value: u64,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
}

/// `R_AMDGPU_*`, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    None = 0,
    Abs32Lo = 1,
    Abs32Hi = 2,
    Abs64 = 3,
    Rel32 = 4,
    Rel64 = 5,
    Abs32 = 6,
    GotPcRel = 7,
    GotPcRel32Lo = 8,
    GotPcRel32Hi = 9,
    Rel32Lo = 10,
    Rel32Hi = 11,
    Relative64 = 13,
    Rel16 = 14,
}

/// Each kind, its name after `R_AMDGPU_`, and how many bytes it fills.
const RELOCATIONS: [(RelocationKind, &str, usize); 14] = [
    (RelocationKind::None, "NONE", 0),
    (RelocationKind::Abs32Lo, "ABS32_LO", 4),
    (RelocationKind::Abs32Hi, "ABS32_HI", 4),
    (RelocationKind::Abs64, "ABS64", 8),
    (RelocationKind::Rel32, "REL32", 4),
    (RelocationKind::Rel64, "REL64", 8),
    (RelocationKind::Abs32, "ABS32", 4),
    (RelocationKind::GotPcRel, "GOTPCREL", 4),
    (RelocationKind::GotPcRel32Lo, "GOTPCREL32_LO", 4),
    (RelocationKind::GotPcRel32Hi, "GOTPCREL32_HI", 4),
    (RelocationKind::Rel32Lo, "REL32_LO", 4),
    (RelocationKind::Rel32Hi, "REL32_HI", 4),
    (RelocationKind::Relative64, "RELATIVE64", 8),
    (RelocationKind::Rel16, "REL16", 2),
];

impl RelocationKind {
    pub(crate) fn from_name(name: &str) -> Option<RelocationKind> {
        let name = match name {
            "BFD_RELOC_NONE" => "NONE",
            "BFD_RELOC_32" => "ABS32",
            "BFD_RELOC_64" => "ABS64",
            _ => name.strip_prefix("R_AMDGPU_")?,
        };
        RELOCATIONS.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub(crate) fn from_number(number: u32) -> Option<RelocationKind> {
        RELOCATIONS.iter().map(|row| row.0).find(|&kind| kind as u32 == number)
    }

    /// The name after `R_AMDGPU_`.
    pub(crate) fn name(self) -> &'static str {
        RELOCATIONS.iter().find(|row| row.0 == self).map_or("", |row| row.1)
    }

    /// How many bytes it fills.
    pub(crate) fn size(self) -> usize {
        RELOCATIONS.iter().find(|row| row.0 == self).map_or(0, |row| row.2)
    }

    pub(crate) fn uses_got(self) -> bool {
        matches!(self, RelocationKind::GotPcRel | RelocationKind::GotPcRel32Lo | RelocationKind::GotPcRel32Hi)
    }
}

/// A place in a section that a linker fills in.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    /// An index into [`Object::symbols`].
    pub symbol: usize,
    pub kind: RelocationKind,
    pub addend: i64,
}

/// What a note holds, with its `NT_*` number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    IsaName = 11,
    /// Pairs of a register and its value.
    PalRegisters = 12,
    /// HSA or PAL metadata, in MessagePack.
    Metadata = 32,
}

/// Sections and symbols, to be written as a relocatable or a loadable ELF file.
#[derive(Clone, Debug)]
pub struct Object {
    pub target: Target,
    pub os: Os,
    /// The HSA code object version: 4, 5 or 6.
    pub version: u8,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
}

impl Object {
    /// An empty object of a code object version.
    pub fn new(target: Target, os: Os, version: u8) -> Object {
        Object { target, os, version, sections: Vec::new(), symbols: Vec::new() }
    }

    /// The index of the section called `name`, which is added if it is new.
    pub fn section(&mut self, name: &str, kind: SectionKind) -> usize {
        self.sections.iter().position(|section| section.name == name).unwrap_or_else(|| {
            self.sections.push(Section::new(name, kind));
            self.sections.len() - 1
        })
    }

    /// Adds a symbol without a name, for relocations to count from, and returns its index.
    pub(crate) fn add_anchor(&mut self, place: Place) -> usize {
        let kind = if place == Place::Absolute { SymbolKind::None } else { SymbolKind::Section };
        self.symbols.push(Symbol { place, kind, binding: Binding::Local, ..Symbol::default() });
        self.symbols.len() - 1
    }

    /// The section and the bytes of `symbol`, if it is a kernel descriptor.
    pub(crate) fn descriptor(&self, symbol: &Symbol) -> Option<(usize, &[u8; Descriptor::SIZE])> {
        let Place::Section(section) = symbol.place else { return None };
        let bytes = self.sections[section].bytes.get(symbol.value as usize..)?.first_chunk()?;
        (symbol.size == Descriptor::SIZE as u64 && symbol.name.ends_with(".kd")).then_some((section, bytes))
    }

    /// Appends an ELF note.
    pub fn add_note(&mut self, note: Note, contents: &[u8]) {
        let owner: &[u8] = if note == Note::Metadata { b"AMDGPU\0" } else { b"AMD\0" };
        let index = self.section(".note", SectionKind::Note);
        let section = &mut self.sections[index];
        section.bytes.extend([owner.len() as u32, contents.len() as u32, note as u32].map(u32::to_le_bytes).concat());
        for part in [owner, contents] {
            section.bytes.extend(part);
            section.align_to(4, 0);
        }
    }

    /// Appends a kernel's descriptor to `section`, and returns the index of its new symbol, `NAME.kd`.
    pub fn add_descriptor(&mut self, section: usize, kernel: usize, descriptor: &Descriptor) -> usize {
        let contents = &mut self.sections[section];
        let value = contents.size();
        contents.bytes.extend(descriptor.encode(&self.target));
        // The field counts from the descriptor's start, and the relocation from the field.
        let (offset, addend) = (value + Descriptor::ENTRY_OFFSET as u64, Descriptor::ENTRY_OFFSET as i64);
        contents.relocations.push(Relocation { offset, symbol: kernel, kind: RelocationKind::Rel64, addend });
        let code = &mut self.symbols[kernel];
        let (name, place, size) = (format!("{}.kd", code.name), Place::Section(section), Descriptor::SIZE as u64);
        let symbol = Symbol { name, place, value, size, kind: SymbolKind::Object, ..*code };
        // A linker can fill the field in only if nothing may replace the kernel at load time.
        if code.visibility == Visibility::Default {
            code.visibility = Visibility::Protected;
        }
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }
}
