//! Reads an ELF file back into an [`Object`]. A linked file loses the tables that linking added, and gets relocations
//! again for the addresses and distances that linking filled in.

use std::fmt;

use object::read::elf::{Crel, FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex, elf};
use rustc_hash::FxHashMap;

use super::elf::SHN_AMDGPU_LDS;
use super::unlink::Addresses;
use super::{
    Binding, Descriptor, Field, Object, Os, Place, Relocation, RelocationKind, Section, SectionKind, Symbol,
    SymbolKind, Visibility,
};
use crate::constant::sign_extend;
use crate::{Feature, Target};

type Header = elf::FileHeader64<LE>;
type Result<T> = std::result::Result<T, ReadError>;

/// Why a file is not an object that can be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError(String);

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ReadError {}

impl From<object::Error> for ReadError {
    fn from(error: object::Error) -> ReadError {
        ReadError(format!("the object is damaged: {error}"))
    }
}

fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(ReadError(reason.into()))
}

struct Reader<'a> {
    bytes: &'a [u8],
    table: SectionTable<'a, Header>,
    object: Object,
    /// The object's index for each section of the file that it keeps, and that section's address.
    sections: FxHashMap<SectionIndex, (usize, u64)>,
    /// The object's index for each symbol of the file's table.
    symbols: FxHashMap<SymbolIndex, usize>,
    /// What is left of the bytes that names and contents may take. Headers can point at the same bytes again and again.
    room: usize,
}

impl Object {
    /// Reads a relocatable file or a code object. The processor is the file's own, with the features of `mattr`.
    pub fn read(bytes: &[u8], mattr: &str) -> Result<Object> {
        let header = Header::parse(bytes).ok().filter(|header| header.is_little_endian());
        let Some(header) = header.filter(|header| header.e_machine(LE) == elf::EM_AMDGPU) else {
            return refuse("this is not an object for AMDGPU");
        };
        let (table, object) = (header.sections(LE, bytes)?, empty_object(header, mattr)?);
        let (sections, symbols) = Default::default();
        let mut reader = Reader { bytes, table, object, sections, symbols, room: 16 * bytes.len() };
        reader.read_sections()?;
        reader.read_symbols()?;
        if !mattr.contains("wavefrontsize") {
            reader.object.adopt_wave_size();
        }
        match header.e_type(LE) {
            elf::ET_REL => reader.read_relocations()?,
            _ if table.is_empty() => return refuse("the code object has no section table"),
            _ => reader.unlink()?,
        }
        Ok(reader.object)
    }

    /// Only its descriptors say what wave size an object's code is for.
    fn adopt_wave_size(&mut self) {
        if let Some((_, bytes)) = self.symbols.iter().find_map(|symbol| self.descriptor(symbol)) {
            let is_wave32 = Descriptor::decode(bytes, &self.target).is_set(Field::WavefrontSize32);
            self.target = self.target.with(Feature::Wave32, is_wave32).with(Feature::Wave64, !is_wave32);
        }
    }
}

fn empty_object(header: &Header, mattr: &str) -> Result<Object> {
    let (ident, flags) = (header.e_ident(), header.e_flags(LE).0);
    let os = [Os::Hsa, Os::Pal, Os::Mesa].into_iter().find(|os| os.abi() == ident.os_abi.0).unwrap_or_default();
    let version = if os == Os::Hsa { ident.abi_version.saturating_add(2) } else { crate::asm::DEFAULT_VERSION };
    if !(4..=6).contains(&version) {
        return refuse(format!("code object version {version} is not supported: only 4, 5 and 6 are"));
    }
    let target = Target::from_elf_flags(flags, mattr);
    let Some(mut target) = target else { return refuse(format!("processor {:#x} is not supported", flags & 0xff)) };
    if os != Os::Hsa {
        // These flags have one bit for each mode, which says whether it may be on.
        let off = [(8, ",-xnack"), (9, ",-sramecc")].into_iter().filter(|(bit, _)| flags >> bit & 1 == 0);
        let mattr = off.fold(mattr.to_owned(), |mattr, (_, feature)| mattr + feature);
        target = Target::new(target.name(), &mattr).unwrap_or(target);
    }
    Ok(Object::new(target, os, version))
}

impl<'a> Reader<'a> {
    fn take(&mut self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        self.room = self
            .room
            .checked_sub(bytes.len())
            .map_or_else(|| refuse("the object is damaged: its parts overlap"), Ok)?;
        Ok(bytes)
    }

    fn name(&mut self, bytes: &'a [u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(self.take(bytes)?).into_owned())
    }

    fn read_sections(&mut self) -> Result<()> {
        for (index, header) in self.table.enumerate() {
            let flags = header.sh_flags(LE);
            let kind = match header.sh_type(LE) {
                elf::SHT_NOBITS => SectionKind::Zeroed,
                elf::SHT_NOTE => SectionKind::Note,
                elf::SHT_PROGBITS | elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY => match flags {
                    _ if flags.contains(elf::SHF_EXECINSTR) => SectionKind::Text,
                    _ if flags.contains(elf::SHF_WRITE) => SectionKind::Data,
                    _ if flags.contains(elf::SHF_ALLOC) => SectionKind::ReadOnly,
                    _ => SectionKind::Other,
                },
                _ => continue,
            };
            let mut section = Section::new(&self.name(self.table.section_name(LE, header)?)?, kind);
            section.align = header.sh_addralign(LE).max(1);
            section.bytes = self.take(header.data(LE, self.bytes)?)?.to_vec();
            section.zeros = if kind == SectionKind::Zeroed { header.sh_size(LE) } else { 0 };
            if !section.align.is_power_of_two() || section.align > 1 << 30 || section.zeros >= 1 << 48 {
                return refuse(format!(
                    "the object is damaged: '{}' has an impossible size or alignment",
                    section.name
                ));
            }
            self.sections.insert(index, (self.object.sections.len(), header.sh_addr(LE)));
            self.object.sections.push(section);
        }
        Ok(())
    }

    fn read_symbols(&mut self) -> Result<()> {
        let mut table = self.table.symbols(LE, self.bytes, elf::SHT_SYMTAB)?;
        if table.is_empty() {
            table = self.table.symbols(LE, self.bytes, elf::SHT_DYNSYM)?;
        }
        for (index, symbol) in table.enumerate().skip(1) {
            let (name, value) = (self.name(table.symbol_name(LE, symbol)?)?, symbol.st_value(LE));
            let (place, value) = match (table.symbol_section(LE, symbol, index)?, symbol.st_shndx(LE)) {
                _ if symbol.st_type() == elf::STT_FILE => continue,
                (Some(section), _) => match self.sections.get(&section) {
                    Some(&(section, address)) => (Place::Section(section), value.wrapping_sub(address)),
                    None => continue,
                },
                (_, elf::SHN_UNDEF) => (Place::Undefined, 0),
                (_, elf::SHN_ABS) => (Place::Absolute, value),
                (_, elf::SHN_COMMON) => (Place::Common, value),
                (_, SHN_AMDGPU_LDS) => (Place::Lds, value),
                _ => return refuse(format!("symbol '{name}' is of a kind that is not supported")),
            };
            self.symbols.insert(index, self.object.symbols.len());
            self.object.symbols.push(Symbol { name, place, value, ..attributes(symbol) });
        }
        Ok(())
    }

    /// The entries of a relocation section, and whether their addends are in the places that they fill.
    fn relocations(&mut self, header: &'a elf::SectionHeader64<LE>) -> Result<(Vec<Crel>, bool)> {
        let entries = if let Some((entries, _)) = header.rela(LE, self.bytes)? {
            (entries.iter().map(|entry| Crel::from_rela(entry, LE, false)).collect(), false)
        } else if let Some((entries, _)) = header.rel(LE, self.bytes)? {
            (entries.iter().map(|entry| Crel::from_rel(entry, LE)).collect(), true)
        } else if matches!(header.sh_type(LE), elf::SHT_RELR | elf::SHT_CREL) {
            return refuse("packed relocations are not supported");
        } else {
            return Ok((Vec::new(), false));
        };
        self.take(header.data(LE, self.bytes)?)?;
        Ok(entries)
    }

    fn read_relocations(&mut self) -> Result<()> {
        for header in self.table.iter() {
            let (entries, is_in_place) = self.relocations(header)?;
            let Some(&(section, _)) = self.sections.get(&header.info_link(LE)) else { continue };
            for entry in entries {
                let symbol = match entry.symbol() {
                    Some(index) => self.symbols.get(&index).copied(),
                    None => Some(self.object.add_anchor(Place::Absolute)),
                };
                let Some(symbol) = symbol else { return refuse("the object is damaged: a relocation names no symbol") };
                let mut relocation =
                    Relocation { offset: entry.r_offset, symbol, kind: kind_of(&entry)?, addend: entry.r_addend };
                let place = self.object.sections[section].clear(relocation.offset, relocation.kind)?;
                if is_in_place && relocation.kind.size() > 0 {
                    relocation.addend = sign_extend(place, 8 * relocation.kind.size() as u32);
                }
                self.object.sections[section].relocations.push(relocation);
            }
        }
        Ok(())
    }

    fn unlink(&mut self) -> Result<()> {
        let addresses = Addresses::new(&mut self.object, self.sections.values().copied());
        let dynamic = self.table.symbols(LE, self.bytes, elf::SHT_DYNSYM)?;
        let globals = self.object.symbols.iter().zip(0..).filter(|(symbol, _)| symbol.binding != Binding::Local);
        let by_name: FxHashMap<_, _> =
            globals.map(|(symbol, index)| (symbol.name.clone().into_bytes(), index)).collect();
        for header in self.table.iter().filter(|header| header.sh_flags(LE).contains(elf::SHF_ALLOC)) {
            for entry in self.relocations(header)?.0 {
                let target = match (kind_of(&entry)?, entry.symbol()) {
                    (RelocationKind::Relative64, _) => {
                        addresses.anchor(entry.r_addend as u64).map(|at| (at, RelocationKind::Abs64))
                    }
                    (kind, Some(index)) => {
                        let name = self.take(dynamic.symbol_name(LE, dynamic.symbol(index)?)?)?;
                        by_name.get(name).map(|&symbol| ((symbol, entry.r_addend), kind))
                    }
                    (_, None) => continue,
                };
                let Some((((symbol, addend), kind), (section, offset))) = target.zip(addresses.place(entry.r_offset))
                else {
                    return refuse(format!("the relocation at {:#x} leads outside the sections", entry.r_offset));
                };
                self.object.sections[section].relocate(Relocation { offset, symbol, kind, addend })?;
            }
        }
        addresses.recover_distances(&mut self.object)
    }
}

fn kind_of(entry: &Crel) -> Result<RelocationKind> {
    let number = entry.r_type.0;
    RelocationKind::from_number(number).map_or_else(|| refuse(format!("relocation type {number} is not supported")), Ok)
}

fn attributes(symbol: &elf::Sym64<LE>) -> Symbol {
    let kinds = [SymbolKind::Object, SymbolKind::Function, SymbolKind::Section, SymbolKind::HsaKernel];
    let kind = kinds.into_iter().find(|&kind| kind as u8 == symbol.st_type().0).unwrap_or_default();
    let binding = [Binding::Local, Binding::Weak].into_iter().find(|&binding| binding as u8 == symbol.st_bind().0);
    let visibilities = [Visibility::Default, Visibility::Internal, Visibility::Hidden, Visibility::Protected];
    let visibility = visibilities[usize::from(symbol.st_other().0 & 3)];
    Symbol { size: symbol.st_size(LE), kind, binding: binding.unwrap_or_default(), visibility, ..Symbol::default() }
}

impl Section {
    /// Zeroes the place of a relocation, and gives what it held.
    fn clear(&mut self, offset: u64, kind: RelocationKind) -> Result<i64> {
        let place = self.bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..kind.size()));
        let Some(place) = place else { return refuse("the object is damaged: a relocation is outside its section") };
        Ok(place.iter_mut().rev().fold(0, |value, byte| value << 8 | i64::from(std::mem::take(byte))))
    }

    /// Puts a relocation in place of the value that a linker has worked out.
    pub(super) fn relocate(&mut self, relocation: Relocation) -> Result<()> {
        self.clear(relocation.offset, relocation.kind)?;
        self.relocations.push(relocation);
        Ok(())
    }
}
