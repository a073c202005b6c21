//! Which directive is which, and those of symbols, sections and messages.

use std::path::Path;

use super::listing::quoted_if_needed;
use super::unit::{Definition, Site};
use super::{Assembler, Flow, Severity, Source, with_plain_line_ends};
use crate::object::{Binding, Place, RelocationKind, Section, SectionKind, SymbolKind, Visibility};
use crate::parse::Scope;
use crate::parse::cursor::{Cursor, Result, fail, lossy, require};
use crate::parse::expr::Node;

/// Section indices of ELF above this have other meanings, and each section may need one more for its relocations.
const MOST_SECTIONS: usize = 32_000;

/// A symbol's name, which may be in quotes.
pub(super) fn symbol_name<'t>(cursor: &mut Cursor<'t>) -> Result<&'t [u8]> {
    if cursor.peek() == b'"' { cursor.string() } else { cursor.expect_name("expected identifier in directive") }
}

pub(super) fn comma(cursor: &mut Cursor) -> Result<()> {
    cursor.expect(b',', "expected comma")
}

/// Moves to the end of the statement.
pub(super) fn skip_rest(cursor: &mut Cursor) {
    while !cursor.at_end() {
        cursor.advance(if cursor.peek() == b'"' { cursor.string_length() } else { 1 });
    }
}

impl Assembler<'_, '_> {
    pub(super) fn directive(&mut self, name: &[u8], source: &Source, cursor: &mut Cursor, at: usize) -> Result<()> {
        let name = &name.to_ascii_lowercase()[..];
        match name {
            b".set" | b".equ" | b".equiv" => {
                let (at, symbol) = (cursor.at, symbol_name(cursor)?);
                comma(cursor)?;
                self.assign(symbol, at, cursor, name != b".equiv")
            }
            b".byte" => self.numbers(1, cursor),
            b".short" | b".hword" | b".2byte" | b".value" => self.numbers(2, cursor),
            b".long" | b".int" | b".4byte" => self.numbers(4, cursor),
            b".quad" | b".8byte" => self.numbers(8, cursor),
            b".float" | b".single" | b".double" => self.floats(name == b".double", cursor),
            b".uleb128" | b".sleb128" => self.variable_numbers(name == b".sleb128", cursor),
            b".ascii" | b".asciz" | b".string" => self.strings(name != b".ascii", cursor),
            b".zero" | b".skip" | b".space" | b".fill" | b".org" => self.fill(name, cursor),
            b".align" | b".balign" | b".balignw" | b".balignl" | b".p2align" | b".p2alignw" | b".p2alignl" => {
                self.align(name, cursor)
            }
            b".incbin" => self.include_bytes(cursor),
            b".include" => self.include(source, cursor, at),

            b".macro" => self.define_macro(cursor, at),
            b".purgem" => self.macros.remove(cursor),
            b".exitm" => self.leave_macro(at),
            b".rept" | b".rep" => self.repeat(source, cursor, at),
            b".irp" | b".irpc" => self.repeat_for_each(name == b".irpc", source, cursor, at),
            b".endm" | b".endmacro" | b".endr" => fail(at, format!("unmatched '{}' directive", lossy(name))),
            _ if super::conditions::is_conditional(name) => self.conditional(name, cursor, at),
            b".end" => {
                self.flow = Flow::Stop;
                Ok(())
            }
            b".err" | b".error" | b".warning" => self.message(name, source, cursor, at),

            b".amdhsa_kernel" => self.kernel(source, cursor, at),
            b".amd_kernel_code_t" => self.kernel_code(source, cursor, at),
            b".amdgpu_metadata" | b".amdgpu_pal_metadata" => self.metadata(name, cursor, at),
            b".amdgcn_target" => self.check_target(cursor),
            _ => {
                let from = cursor.at;
                self.plain_directive(name, cursor, at)?;
                self.echo(name, from, cursor);
                Ok(())
            }
        }
    }

    /// The directives that are listed as they are written.
    fn plain_directive(&mut self, name: &[u8], cursor: &mut Cursor, at: usize) -> Result<()> {
        match name {
            b".globl" | b".global" | b".weak" | b".local" | b".hidden" | b".protected" | b".internal" => {
                self.mark(name, cursor)
            }
            b".type" => self.symbol_type(cursor),
            b".size" => {
                let symbol = symbol_name(cursor)?;
                comma(cursor)?;
                let size = self.read(cursor, |reader| reader.expression())?;
                self.unit.entry(symbol).size = Some((size, self.unit.origin));
                Ok(())
            }
            b".text" | b".data" | b".bss" | b".rodata" => self.switch_section(&lossy(name), None, at),
            b".section" => self.section(cursor),
            b".pushsection" => {
                self.unit.saved_sections.push((self.unit.section, self.unit.previous_section));
                self.section(cursor)
            }
            b".popsection" => {
                let Some(saved) = self.unit.saved_sections.pop() else {
                    return fail(at, ".popsection without corresponding .pushsection");
                };
                (self.unit.section, self.unit.previous_section) = saved;
                Ok(())
            }
            b".previous" => {
                std::mem::swap(&mut self.unit.section, &mut self.unit.previous_section);
                Ok(())
            }
            b".comm" | b".lcomm" => self.reserve(name == b".lcomm", cursor),
            b".reloc" => self.relocation(cursor),
            b".ident" => self.identify(cursor),
            b".amdgpu_lds" => self.lds(cursor),
            b".amdgpu_hsa_kernel" => {
                self.unit.entry(symbol_name(cursor)?).kind = SymbolKind::HsaKernel;
                self.unit.next_free = [0; 3];
                Ok(())
            }
            b".amdhsa_code_object_version" => {
                self.unit.object.version = self
                    .read(cursor, |reader| reader.within(4..=6, "the code object version must be 4, 5 or 6"))?
                    as u8;
                Ok(())
            }
            b".amd_amdgpu_isa" => self.isa_note(cursor, at),
            b".amd_amdgpu_pal_metadata" => self.register_note(cursor, at),
            // These are hints for a linker.
            b".addrsig" | b".addrsig_sym" | b".no_dead_strip" | b".file" | b".extern" => {
                skip_rest(cursor);
                Ok(())
            }
            _ if name == b".loc" || name.starts_with(b".cfi_") => {
                skip_rest(cursor);
                if self.listing.is_none() && !std::mem::replace(&mut self.has_dropped_debug_info, true) {
                    self.unit.warn(at, "line tables and call frame information are not written to the object");
                }
                Ok(())
            }
            _ => fail(at, "unknown directive"),
        }
    }

    pub(super) fn assign(&mut self, name: &[u8], at: usize, cursor: &mut Cursor, may_redefine: bool) -> Result<()> {
        if name == b"." {
            return self.fill(b".org", cursor);
        } else if !may_redefine && self.unit.is_defined(name) {
            return fail(at, format!("redefinition of '{}'", lossy(name)));
        }
        require(!cursor.at_end(), cursor.at, "missing expression")?;
        let mut expr = self.read(cursor, |reader| reader.expression())?;
        if let Some(value) = self.unit.evaluate(&expr) {
            expr = [Node::Int(value)].into_iter().collect();
        }
        self.list(|unit| format!(".set {}, {}", quoted_if_needed(name), unit.text_of(&expr)));
        self.unit.set(name, expr, at)
    }

    fn mark(&mut self, directive: &[u8], cursor: &mut Cursor) -> Result<()> {
        loop {
            let entry = self.unit.entry(symbol_name(cursor)?);
            match directive {
                b".weak" => entry.binding = Some(Binding::Weak),
                b".local" => entry.binding = Some(Binding::Local),
                b".hidden" => entry.visibility = Visibility::Hidden,
                b".protected" => entry.visibility = Visibility::Protected,
                b".internal" => entry.visibility = Visibility::Internal,
                _ => entry.binding = Some(Binding::Global),
            }
            if !cursor.eat(b',') {
                return Ok(());
            }
        }
    }

    fn symbol_type(&mut self, cursor: &mut Cursor) -> Result<()> {
        let symbol = symbol_name(cursor)?;
        cursor.eat(b',');
        let _ = cursor.eat(b'@') || cursor.eat(b'%');
        let at = cursor.at;
        let kind = match symbol_name(cursor)? {
            b"function" | b"STT_FUNC" => SymbolKind::Function,
            b"object" | b"STT_OBJECT" => SymbolKind::Object,
            b"notype" | b"STT_NOTYPE" => SymbolKind::None,
            _ => return fail(at, "unsupported attribute"),
        };
        let entry = self.unit.entry(symbol);
        entry.kind = if entry.kind == SymbolKind::HsaKernel { entry.kind } else { kind };
        Ok(())
    }

    /// Reads `NAME[, "FLAGS"[, @TYPE ...]]`, or the flags as `#alloc, #write`.
    fn section(&mut self, cursor: &mut Cursor) -> Result<()> {
        let at = cursor.at;
        let name = if cursor.peek() == b'"' {
            cursor.string()?
        } else {
            let rest = cursor.rest();
            let name = &rest[..rest.iter().take_while(|byte| byte.is_ascii_graphic() && !b",;".contains(byte)).count()];
            cursor.advance(name.len());
            name
        };
        require(!name.is_empty(), at, "expected identifier")?;
        let mut kind = None;
        if cursor.eat(b',') {
            let flags_at = cursor.at;
            let mut flags = if cursor.peek() == b'#' { Vec::new() } else { cursor.string()?.to_vec() };
            while cursor.eat(b'#') {
                flags.push(match cursor.name().unwrap_or_default() {
                    b"execinstr" => b'x',
                    other => other.first().copied().unwrap_or_default(),
                });
                cursor.eat(b',');
            }
            require(flags.iter().all(|flag| b"awxMSGeoR".contains(flag)), flags_at, "unknown flag")?;
            let has_type = cursor.eat(b',') && (cursor.eat(b'@') || cursor.eat(b'%'));
            kind = Some(match if has_type { cursor.name().unwrap_or_default() } else { b"" } {
                b"nobits" => SectionKind::Zeroed,
                b"note" => SectionKind::Note,
                _ if flags.contains(&b'x') => SectionKind::Text,
                _ if flags.contains(&b'w') => SectionKind::Data,
                _ if flags.contains(&b'a') => SectionKind::ReadOnly,
                _ => SectionKind::Other,
            });
            skip_rest(cursor);
        }
        self.switch_section(&lossy(name), kind, at)
    }

    fn switch_section(&mut self, name: &str, kind: Option<SectionKind>, at: usize) -> Result<()> {
        let section = self.find_section(name, kind, at)?;
        self.unit.previous_section = std::mem::replace(&mut self.unit.section, section);
        Ok(())
    }

    /// The index of a section, which is added if it is new. Its name implies its kind if nothing else does.
    fn find_section(&mut self, name: &str, kind: Option<SectionKind>, at: usize) -> Result<usize> {
        if let Some(&section) = self.unit.section_indices.get(name) {
            return Ok(section);
        }
        let sections = &mut self.unit.object.sections;
        require(sections.len() < MOST_SECTIONS, at, "too many sections")?;
        let implied = match name.split('.').nth(1) {
            Some("text") => SectionKind::Text,
            Some("rodata") => SectionKind::ReadOnly,
            Some("data") => SectionKind::Data,
            Some("bss") => SectionKind::Zeroed,
            Some("note") if kind.is_none() => SectionKind::Note,
            _ => SectionKind::Other,
        };
        sections.push(Section::new(name, kind.filter(|&kind| kind != SectionKind::Other).unwrap_or(implied)));
        self.unit.section_indices.insert(name.into(), sections.len() - 1);
        Ok(sections.len() - 1)
    }

    /// Reads `NAME, SIZE[, ALIGNMENT]`, where the alignment may be given as a power of two.
    fn sized_symbol<'t>(
        &mut self,
        cursor: &mut Cursor<'t>,
        most: i64,
        default_align: u64,
        is_power: bool,
    ) -> Result<(u32, i64, u64)> {
        let symbol = self.unit.index(symbol_name(cursor)?);
        comma(cursor)?;
        let (at, size) = (cursor.at, self.absolute(cursor)?);
        require(size >= 0, at, "size must be non-negative")?;
        require(size <= most, at, "size is too large")?;
        let mut align = default_align;
        if cursor.eat(b',') {
            let at = cursor.at;
            align = self.absolute(cursor)? as u64;
            align = if is_power { 1 << align.min(31) } else { align };
            require(align.is_power_of_two() && align as i64 > 0, at, "alignment must be a power of two")?;
            require(align < 1 << 31, at, "alignment is too large")?;
        }
        let entry = &mut self.unit.symbols[symbol as usize];
        (entry.kind, entry.size) =
            (SymbolKind::Object, Some(([Node::Int(size)].into_iter().collect(), self.unit.origin)));
        Ok((symbol, size, align))
    }

    fn lds(&mut self, cursor: &mut Cursor) -> Result<()> {
        let at = cursor.at;
        let (symbol, _, align) = self.sized_symbol(cursor, self.options.target.lds_size().into(), 4, false)?;
        self.unit.symbols[symbol as usize].binding.get_or_insert(Binding::Global);
        self.unit.define(symbol, Definition::Unplaced { place: Place::Lds, align }, at).map(drop)
    }

    fn reserve(&mut self, is_local: bool, cursor: &mut Cursor) -> Result<()> {
        let at = cursor.at;
        let (symbol, size, align) = self.sized_symbol(cursor, u32::MAX.into(), 1, !is_local)?;
        let binding = &mut self.unit.symbols[symbol as usize].binding;
        if !is_local && *binding.get_or_insert(Binding::Global) != Binding::Local {
            return self.unit.define(symbol, Definition::Unplaced { place: Place::Common, align }, at).map(drop);
        }
        let section = self.find_section(".bss", None, at)?;
        let zeros = &mut self.unit.object.sections[section];
        require(zeros.kind == SectionKind::Zeroed, at, "'.bss' is not an SHT_NOBITS section")?;
        let offset = zeros.reserve(size as u64, align);
        self.unit.define(symbol, Definition::Label { section, offset }, at).map(drop)
    }

    /// Reads `OFFSET, R_AMDGPU_KIND[, VALUE]`.
    fn relocation(&mut self, cursor: &mut Cursor) -> Result<()> {
        let at = cursor.at;
        let place = self.read(cursor, |reader| reader.expression())?;
        let offset = self.unit.value(&place).filter(|value| value.minus.is_none()).and_then(|value| match value.plus {
            None => Some(value.constant),
            Some((symbol, _)) => match self.unit.symbols[symbol as usize].definition {
                Definition::Label { section, offset } if section == self.unit.section => {
                    value.constant.checked_add_unsigned(offset)
                }
                _ => None,
            },
        });
        let Some(Ok(offset)) = offset.map(usize::try_from) else {
            return fail(at, ".reloc offset is not an earlier place in this section");
        };
        comma(cursor)?;
        let (at, name) = (cursor.at, cursor.expect_name("expected relocation name")?);
        let Some(kind) = RelocationKind::from_name(&lossy(name)) else { return fail(at, "unknown relocation name") };
        let expr = if cursor.eat(b',') {
            self.read(cursor, |reader| reader.expression())?
        } else {
            [Node::Int(0)].into_iter().collect()
        };
        self.unit.wait_for(expr, offset, Site::Relocation(kind));
        Ok(())
    }

    fn identify(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (at, text) = (cursor.at, super::data::unescape(cursor)?);
        let section = self.find_section(".comment", None, at)?;
        let bytes = &mut self.unit.object.sections[section].bytes;
        bytes.resize(bytes.len().max(1), 0);
        bytes.extend(text.into_iter().chain([0]));
        Ok(())
    }

    fn message(&mut self, directive: &[u8], source: &Source, cursor: &mut Cursor, at: usize) -> Result<()> {
        let message = match cursor.at_end() {
            true if directive == b".err" => ".err encountered".into(),
            true => format!("{} directive invoked in source file", lossy(directive)),
            false => lossy(cursor.string()?).into_owned(),
        };
        if directive != b".warning" {
            return fail(at, message);
        }
        self.say(source, Severity::Warning, at, &message);
        Ok(())
    }

    /// Reads the file whose name comes next, and gives that name too.
    pub(super) fn read_file(&mut self, cursor: &mut Cursor) -> Result<(String, Vec<u8>)> {
        let (at, name) = (cursor.at, lossy(&super::data::unescape(cursor)?).into_owned());
        let mut paths = self.options.include_folders.iter().map(|folder| folder.join(Path::new(&name)));
        let Some(path) = paths.find(|path| path.is_file()) else {
            return fail(at, format!("Could not find include file '{name}'"));
        };
        let bytes = std::fs::read(path)
            .or_else(|error| fail(at, format!("cannot read '{name}': {}", tool::describe(&error))))?;
        Ok((name, bytes))
    }

    fn include(&mut self, source: &Source, cursor: &mut Cursor, at: usize) -> Result<()> {
        let (name, bytes) = self.read_file(cursor)?;
        let text = with_plain_line_ends(&bytes);
        self.nested(&Source::new(&name, &text, Some((source, at))), 0..text.len(), at)
    }
}
