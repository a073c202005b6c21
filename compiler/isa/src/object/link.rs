//! Links one object into a shared object that the HSA runtime can load.
//!
//! Sections go into three segments: read-only, code, writable. A section's address is its offset in the file plus a
//! whole number of pages. Distances are filled in here. Addresses, in data or in the global offset table, depend on
//! where the file is loaded and are left to the loader as relative relocations.

use std::fmt;

use object::elf;
use object::write::elf::{ProgramHeader, SectionHeader};
use rustc_hash::FxHashMap;

use super::elf::{File, Strings, encoder, relocation_table};
use super::{Binding, Object, Place, Relocation, RelocationKind, Section, SectionKind, Visibility};

const PAGE: u64 = 0x1000;

/// Why an object cannot be loaded by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkError {
    Undefined(String),
    /// Part of the symbol's address is needed where the loader cannot put it.
    NotPositionIndependent(String),
}

impl LinkError {
    /// The symbol at fault.
    pub fn symbol(&self) -> &str {
        let (LinkError::Undefined(name) | LinkError::NotPositionIndependent(name)) = self;
        name
    }
}

impl fmt::Display for LinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            LinkError::Undefined(name) => write!(f, "undefined symbol '{name}'"),
            LinkError::NotPositionIndependent(name) => write!(f, "the address of '{name}' is not known before loading"),
        }
    }
}

impl std::error::Error for LinkError {}

/// The indices of the sections that linking adds.
struct Tables {
    dynsym: u32,
    dynstr: u32,
    hash: u32,
    rela: u32,
    dynamic: u32,
    got: u32,
}

struct Linker<'a> {
    object: &'a Object,
    file: File<'a>,
    tables: Tables,
    exported: Vec<usize>,
    /// The entry of each symbol that is in the global offset table.
    got: FxHashMap<usize, u64>,
    /// What the loader must fill in.
    left: Vec<Relocation>,
}

impl Object {
    /// The file that a runtime loads.
    pub fn to_shared(&self) -> Result<Vec<u8>, LinkError> {
        if self.symbols.iter().any(|symbol| symbol.place == Place::Common) {
            return self.clone().with_common_placed().to_shared();
        }
        let notes = self.sections.iter().filter(|section| section.kind == SectionKind::Note).count();
        let mut linker = Linker::new(self, 4 + notes);
        let segments = linker.lay_out();
        linker.relocate()?;
        linker.fill_tables();
        let (symtab, _) = linker.file.add_symbols();
        Ok(linker.file.finish(elf::ET_DYN, symtab, &segments))
    }

    fn with_common_placed(mut self) -> Object {
        let mut zeros = Section::new(".bss.common", SectionKind::Zeroed);
        for symbol in self.symbols.iter_mut().filter(|symbol| symbol.place == Place::Common) {
            (symbol.place, symbol.value) =
                (Place::Section(self.sections.len()), zeros.reserve(symbol.size, symbol.value));
        }
        self.sections.push(zeros);
        self
    }
}

impl<'a> Linker<'a> {
    fn new(object: &'a Object, segments: usize) -> Linker<'a> {
        let mut file = File::new(object, segments);
        let dynstr = file.declare(".dynstr", encoder().dynstr_section_header());
        let dynsym = file.declare(".dynsym", encoder().dynsym_section_header(dynstr, 1));
        let hash = file.declare(".hash", encoder().hash_section_header(dynsym));
        let (sh_link, sh_flags) = (dynsym, elf::SHF_ALLOC);
        let rela = SectionHeader { sh_link, sh_flags, ..encoder().relocation_section_header(true) };
        let rela = file.declare(".rela.dyn", rela);
        let writable = encoder().dynamic_section_header(dynstr);
        let got = SectionHeader { sh_type: elf::SHT_PROGBITS, sh_link: 0, sh_entsize: 0, ..writable };
        let (dynamic, got) = (file.declare(".dynamic", writable), file.declare(".got", got));
        let tables = Tables { dynsym, dynstr, hash, rela, dynamic, got };

        let is_exported = |&index: &usize| {
            let symbol = &object.symbols[index];
            let is_visible = matches!(symbol.visibility, Visibility::Default | Visibility::Protected);
            is_visible && symbol.binding != Binding::Local && symbol.place != Place::Undefined
        };
        let exported = (0..object.symbols.len()).filter(is_exported).collect();
        let mut got = FxHashMap::default();
        for relocation in object.sections.iter().flat_map(|section| &section.relocations).filter(|r| r.kind.uses_got())
        {
            let next = got.len() as u64;
            got.entry(relocation.symbol).or_insert(next);
        }
        Linker { object, file, tables, exported, got, left: Vec::new() }
    }

    /// Gives every section its offset and address. The tables are zeros for now.
    fn lay_out(&mut self) -> Vec<ProgramHeader> {
        let Tables { dynsym, dynstr, hash, rela, dynamic, got } = self.tables;
        let relocations = self.object.sections.iter().flat_map(|section| &section.relocations);
        let is_moved = |r: &&Relocation| r.kind == RelocationKind::Abs64 && self.moves(r.symbol);
        let left = relocations.filter(is_moved).count() + self.got.keys().filter(|&&s| self.moves(s)).count();
        let symbols = self.exported.len() + 1;
        let names = 1 + self.exported.iter().map(|&index| self.object.symbols[index].name.len() + 1).sum::<usize>();

        let read_only = [(dynsym, 24 * symbols), (hash, 8 + 8 * symbols), (dynstr, names), (rela, 24 * left)];
        let writable = [(dynamic, 16 * 9), (got, 8 * self.got.len())];
        let mut segments = vec![
            self.add_segment(0, elf::PF_R, &read_only, &[SectionKind::Note, SectionKind::ReadOnly]),
            self.add_segment(1, elf::PF_R | elf::PF_X, &[], &[SectionKind::Text]),
            self.add_segment(2, elf::PF_R | elf::PF_W, &writable, &[SectionKind::Data, SectionKind::Zeroed]),
            self.segment_of(dynamic, elf::PT_DYNAMIC, elf::PF_R | elf::PF_W),
        ];
        for (section, index) in self.object.sections.iter().zip(1..) {
            match section.kind {
                SectionKind::Note => segments.push(self.segment_of(index, elf::PT_NOTE, elf::PF_R)),
                SectionKind::Other => self.file.place(index, &section.bytes),
                _ => {}
            }
        }
        segments
    }

    fn add_segment(
        &mut self,
        number: u64,
        p_flags: elf::ProgramFlags,
        tables: &[(u32, usize)],
        kinds: &[SectionKind],
    ) -> ProgramHeader {
        let p_align = self.object.sections.iter().map(|section| section.align).fold(PAGE, u64::max);
        let p_offset = if number == 0 { 0 } else { self.file.bytes.len() as u64 };
        let p_vaddr = p_offset + number * p_align;
        let mut end = p_vaddr;
        let mut add = |index: u32, contents: &[u8]| {
            self.file.place(index, contents);
            let header = self.file.header(index);
            header.sh_addr =
                (header.sh_offset + number * p_align).max(end).next_multiple_of(header.sh_addralign.max(1));
            end = header.sh_addr + header.sh_size;
        };
        tables.iter().for_each(|&(index, size)| add(index, &vec![0; size]));
        for kind in kinds {
            let sections = self.object.sections.iter().zip(1..).filter(|(section, _)| section.kind == *kind);
            sections.for_each(|(section, index)| add(index, &section.bytes));
        }
        let (p_filesz, p_memsz) = (self.file.bytes.len() as u64 - p_offset, end - p_vaddr);
        ProgramHeader { p_type: elf::PT_LOAD, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz, p_memsz, p_align }
    }

    fn segment_of(&mut self, index: u32, p_type: elf::ProgramType, p_flags: elf::ProgramFlags) -> ProgramHeader {
        let SectionHeader { sh_offset: p_offset, sh_addr: p_vaddr, sh_size, sh_addralign: p_align, .. } =
            *self.file.header(index);
        ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr: p_vaddr,
            p_filesz: sh_size,
            p_memsz: sh_size,
            p_align,
        }
    }

    /// Whether a symbol's value depends on where the file is loaded.
    fn moves(&self, symbol: usize) -> bool {
        matches!(self.object.symbols[symbol].place, Place::Section(_))
    }

    fn relocate(&mut self) -> Result<(), LinkError> {
        for (section, index) in self.object.sections.iter().zip(1..) {
            section.relocations.iter().try_for_each(|relocation| self.apply(index, relocation))?;
        }
        let mut entries: Vec<_> = self.got.iter().map(|(&symbol, &entry)| (8 * entry, symbol)).collect();
        entries.sort_unstable();
        entries.into_iter().try_for_each(|(offset, symbol)| {
            self.apply(self.tables.got, &Relocation { offset, symbol, kind: RelocationKind::Abs64, addend: 0 })
        })
    }

    fn apply(&mut self, section: u32, relocation: &Relocation) -> Result<(), LinkError> {
        use RelocationKind::*;
        let symbol = &self.object.symbols[relocation.symbol];
        if symbol.place == Place::Lds || symbol.place == Place::Undefined && symbol.binding != Binding::Weak {
            return Err(LinkError::Undefined(symbol.name.clone()));
        }
        let base = match relocation.kind.uses_got() {
            true => self.file.header(self.tables.got).sh_addr + 8 * self.got[&relocation.symbol],
            false => self.file.value_of(symbol),
        };
        let value = base.wrapping_add_signed(relocation.addend);
        let address = self.file.header(section).sh_addr + relocation.offset;
        let (distance, moves) = (value.wrapping_sub(address), self.moves(relocation.symbol));
        let (bits, size) = match relocation.kind {
            Abs32 | Abs32Lo | Abs32Hi if moves => return Err(LinkError::NotPositionIndependent(symbol.name.clone())),
            None => return Ok(()),
            Abs32 | Abs32Lo => (value, 4),
            Abs32Hi => (value >> 32, 4),
            Abs64 | Relative64 => (value, 8),
            Rel32 | Rel32Lo | GotPcRel | GotPcRel32Lo => (distance, 4),
            Rel32Hi | GotPcRel32Hi => (distance >> 32, 4),
            Rel64 => (distance, 8),
            Rel16 => (distance.wrapping_sub(4) >> 2, 2),
        };
        if relocation.kind == Abs64 && moves {
            self.left.push(Relocation { offset: address, kind: Relative64, addend: value as i64, ..*relocation });
        }
        self.file.overwrite(section, relocation.offset, &bits.to_le_bytes()[..size]);
        Ok(())
    }

    fn fill_tables(&mut self) {
        let Tables { dynsym, dynstr, hash, rela, dynamic, .. } = self.tables;
        let mut names = Strings::new();
        let symbols = self.file.symbol_table(&self.exported, &mut names);
        self.file.overwrite(dynsym, 0, &symbols);
        self.file.overwrite(dynstr, 0, &names.0);
        self.file.overwrite(rela, 0, &relocation_table(&self.left, true, |_| 0));

        let (mut table, count) = (Vec::new(), self.exported.len() as u32 + 1);
        let name = |number: u32| &self.object.symbols[self.exported[number as usize]].name;
        encoder()
            .hash_table(&mut table, count, count, |number| Some(elf::hash(name(number.checked_sub(1)?).as_bytes())));
        self.file.overwrite(hash, 0, &table);

        let mut table = Vec::new();
        for (tag, value) in [
            (elf::DT_RELA, self.file.header(rela).sh_addr),
            (elf::DT_RELASZ, self.file.header(rela).sh_size),
            (elf::DT_RELAENT, 24),
            (elf::DT_SYMTAB, self.file.header(dynsym).sh_addr),
            (elf::DT_SYMENT, 24),
            (elf::DT_STRTAB, self.file.header(dynstr).sh_addr),
            (elf::DT_STRSZ, names.0.len() as u64),
            (elf::DT_HASH, self.file.header(hash).sh_addr),
        ] {
            encoder().dynamic(&mut table, tag, value).expect("every tag fits a 64-bit file");
        }
        self.file.overwrite(dynamic, 0, &table);
    }
}
