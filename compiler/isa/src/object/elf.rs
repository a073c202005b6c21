//! ELF files: the parts that both kinds have, and the relocatable kind.

use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, Rel, SectionHeader, Sym};
use object::{Endianness, elf};

use super::{Binding, Object, Os, Place, Relocation, Section, SectionKind, Symbol};

pub(super) const SHN_AMDGPU_LDS: elf::SymbolSection = elf::SymbolSection(0xff00);

pub(super) fn encoder() -> Encoder<Endianness> {
    Encoder::new(Endianness::Little, true, elf::EM_AMDGPU)
}

/// A string table.
pub(super) struct Strings(pub Vec<u8>);

impl Strings {
    pub fn new() -> Strings {
        Strings(vec![0])
    }

    fn add(&mut self, text: &str) -> u32 {
        let at = self.0.len() as u32;
        self.0.extend(text.as_bytes());
        self.0.push(0);
        at
    }
}

/// A file that is being written. The object's sections keep their order, from index 1.
pub(super) struct File<'a> {
    object: &'a Object,
    pub bytes: Vec<u8>,
    /// The header of each section but the null one.
    pub headers: Vec<SectionHeader>,
    strings: Strings,
}

impl<'a> File<'a> {
    /// Leaves room for the file's header and `segments` program headers.
    pub fn new(object: &'a Object, segments: usize) -> File<'a> {
        let mut bytes = Vec::with_capacity(object.sections.iter().map(|s| s.bytes.len()).sum::<usize>() + 2048);
        bytes.resize((encoder().file_header_size() + segments as u64 * encoder().program_header_size()) as usize, 0);
        let mut file = File { object, bytes, headers: Vec::new(), strings: Strings::new() };
        for section in &object.sections {
            file.declare(&section.name, file.header_of(section));
        }
        file
    }

    fn header_of(&self, section: &Section) -> SectionHeader {
        let (sh_type, sh_flags) = match section.kind {
            SectionKind::Text => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            SectionKind::ReadOnly => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            SectionKind::Data => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            SectionKind::Zeroed => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            SectionKind::Note if self.object.os == Os::Hsa => (elf::SHT_NOTE, elf::SHF_ALLOC),
            SectionKind::Note => (elf::SHT_NOTE, elf::SectionFlags(0)),
            SectionKind::Other => (elf::SHT_PROGBITS, elf::SectionFlags(0)),
        };
        let sh_size = section.size();
        SectionHeader { sh_type, sh_flags, sh_size, sh_addralign: section.align, ..encoder().strtab_section_header() }
    }

    /// Adds a section without contents, and returns its index in the file.
    pub fn declare(&mut self, name: &str, header: SectionHeader) -> u32 {
        self.headers.push(SectionHeader { sh_name: self.strings.add(name), ..header });
        self.headers.len() as u32
    }

    pub fn header(&mut self, index: u32) -> &mut SectionHeader {
        &mut self.headers[index as usize - 1]
    }

    /// Appends a section's contents.
    pub fn place(&mut self, index: u32, contents: &[u8]) {
        let header = &mut self.headers[index as usize - 1];
        header.sh_offset = (self.bytes.len() as u64).next_multiple_of(header.sh_addralign.max(1));
        if header.sh_type != elf::SHT_NOBITS {
            header.sh_size = contents.len() as u64;
            self.bytes.resize(header.sh_offset as usize, 0);
            self.bytes.extend(contents);
        }
    }

    /// Changes part of a section that has been placed.
    pub fn overwrite(&mut self, index: u32, offset: u64, contents: &[u8]) {
        let start = (self.header(index).sh_offset + offset) as usize;
        self.bytes[start..start + contents.len()].copy_from_slice(contents);
    }

    /// A symbol's value in the file: an address once its section has one.
    pub fn value_of(&self, symbol: &Symbol) -> u64 {
        match symbol.place {
            Place::Section(section) => self.headers[section].sh_addr + symbol.value,
            _ => symbol.value,
        }
    }

    /// The table of these symbols, after the null one.
    pub fn symbol_table(&self, symbols: &[usize], strings: &mut Strings) -> Vec<u8> {
        let mut table = Vec::with_capacity(24 * (symbols.len() + 1));
        encoder().null_symbol(&mut table);
        for symbol in symbols.iter().map(|&index| &self.object.symbols[index]) {
            let (section, st_shndx) = match symbol.place {
                Place::Section(section) => (Some(section as u32 + 1), elf::SHN_UNDEF),
                Place::Undefined => (None, elf::SHN_UNDEF),
                Place::Absolute => (None, elf::SHN_ABS),
                Place::Common => (None, elf::SHN_COMMON),
                Place::Lds => (None, SHN_AMDGPU_LDS),
            };
            let st_info = elf::SymbolInfo((symbol.binding as u8) << 4 | symbol.kind as u8);
            let (st_name, st_other) = (strings.add(&symbol.name), elf::SymbolOther(symbol.visibility as u8));
            let (st_value, st_size) = (self.value_of(symbol), symbol.size);
            encoder().symbol(&mut table, &Sym { section, st_name, st_info, st_other, st_shndx, st_value, st_size });
        }
        table
    }

    /// Adds `.symtab`, and returns its index and the number that each of the object's symbols has in it.
    pub fn add_symbols(&mut self) -> (u32, Vec<u32>) {
        let symbols = &self.object.symbols;
        let (mut order, globals): (Vec<_>, Vec<_>) =
            (0..symbols.len()).partition(|&index| symbols[index].binding == Binding::Local);
        let index = self.declare(".symtab", encoder().symtab_section_header(0, order.len() as u32 + 1));
        order.extend(globals);
        let mut strings = std::mem::replace(&mut self.strings, Strings::new());
        let table = self.symbol_table(&order, &mut strings);
        self.strings = strings;
        self.place(index, &table);
        let mut numbers = vec![0; order.len()];
        order.iter().zip(1..).for_each(|(&symbol, number)| numbers[symbol] = number);
        (index, numbers)
    }

    /// Adds the names of sections and symbols, and all the headers.
    pub fn finish(mut self, e_type: elf::FileType, symtab: u32, segments: &[ProgramHeader]) -> Vec<u8> {
        let shstrtab_index = self.declare(".strtab", encoder().strtab_section_header());
        self.header(symtab).sh_link = shstrtab_index;
        let strings = std::mem::take(&mut self.strings.0);
        self.place(shstrtab_index, &strings);
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        let layout = FileHeaderLayout {
            e_phoff: if segments.is_empty() { 0 } else { encoder().file_header_size() },
            segment_num: segments.len() as u32,
            e_shoff: self.bytes.len() as u64,
            section_num: self.headers.len() as u32 + 1,
            shstrtab_index,
        };
        encoder().null_section_header(&mut self.bytes, &layout);
        self.headers.iter().for_each(|header| encoder().section_header(&mut self.bytes, header));
        let mut start = Vec::new();
        let written = encoder().file_header(&mut start, &self.object.file_header(e_type), &layout);
        written.expect("a file with a section table may have any number of segments");
        segments.iter().for_each(|segment| encoder().program_header(&mut start, segment));
        self.bytes[..start.len()].copy_from_slice(&start);
        self.bytes
    }
}

/// A relocation table, given the number of each symbol.
pub(super) fn relocation_table(
    relocations: &[Relocation],
    has_addends: bool,
    number: impl Fn(&Relocation) -> u32,
) -> Vec<u8> {
    let mut table = Vec::with_capacity(24 * relocations.len());
    for relocation in relocations {
        let (r_offset, r_type) = (relocation.offset, elf::RelocationType(relocation.kind as u32));
        let entry = Rel { r_offset, r_sym: number(relocation), r_type, r_addend: relocation.addend };
        encoder().relocation(&mut table, has_addends, &entry);
    }
    table
}

impl Object {
    fn file_header(&self, e_type: elf::FileType) -> FileHeader {
        let flags = self.target.elf_flags();
        // Other runtimes keep the flags of version 3: one bit for each mode that may be on.
        let may_be_on = |at: u32| flags >> at & 1;
        let old_flags = flags & 0xff | may_be_on(8) << 8 | may_be_on(10) << 9;
        let (abi_version, flags) = if self.os == Os::Hsa { (self.version - 2, flags) } else { (0, old_flags) };
        let (os_abi, e_flags) = (elf::OsAbi(self.os.abi()), elf::FileFlags(flags));
        FileHeader { os_abi, abi_version, e_type, e_machine: elf::EM_AMDGPU, e_entry: 0, e_flags }
    }

    /// The file that a linker takes.
    pub fn to_relocatable(&self) -> Vec<u8> {
        let mut file = File::new(self, 0);
        // The loaders of the other runtimes find an addend in the place that it is for.
        let has_addends = self.os == Os::Hsa;
        for (section, index) in self.sections.iter().zip(1..) {
            file.place(index, &section.bytes);
            for relocation in section.relocations.iter().filter(|_| !has_addends) {
                file.overwrite(index, relocation.offset, &relocation.addend.to_le_bytes()[..relocation.kind.size()]);
            }
        }
        let (symtab, numbers) = file.add_symbols();
        for (section, sh_info) in self.sections.iter().zip(1..).filter(|(section, _)| !section.relocations.is_empty()) {
            let (sh_link, sh_flags) = (symtab, elf::SHF_INFO_LINK);
            let header =
                SectionHeader { sh_link, sh_info, sh_flags, ..encoder().relocation_section_header(has_addends) };
            let index = file.declare(&format!(".rel{}{}", if has_addends { "a" } else { "" }, section.name), header);
            file.place(
                index,
                &relocation_table(&section.relocations, has_addends, |relocation| numbers[relocation.symbol]),
            );
        }
        file.finish(elf::ET_REL, symtab, &[])
    }
}
