//! An object as text that assembles to the same sections, symbols and relocations.
//!
//! Whatever has a readable form (an instruction, a kernel descriptor, metadata) is assembled again on the spot, and
//! printed as plain data if that gives other bytes.

mod blocks;
mod code;
mod names;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use names::Names;
pub use names::UnprintableName;

use crate::asm::Options;
use crate::object::{
    Binding, Object, Os, Place, Relocation, RelocationKind, SectionKind, Symbol, SymbolKind, Visibility,
};
use crate::{Feature, Generation, Setting, Target};

/// Appends a line. Writing to memory cannot fail.
macro_rules! print_line {
    ($out:expr, $($format:tt)*) => {{ let _ = writeln!($out, $($format)*); }};
}
use print_line;

/// The text of `object`. Its first line is a comment with the flags that assemble it.
pub fn disassemble(object: &Object) -> Result<String, UnprintableName> {
    let options = Options { version: object.version, ..Options::new(object.target, object.os.triple()) };
    let names = Names::new(object)?;
    let mut contents: Vec<_> = object.sections.iter().map(|_| Contents::default()).collect();
    for (index, symbol) in object.symbols.iter().enumerate().filter(|&(index, _)| names.is_shown(index)) {
        if let Place::Section(section) = symbol.place {
            contents[section].symbols.entry(symbol.value).or_default().push(index);
        }
    }
    let mut printer = Printer { object, options, names, out: String::new() };
    printer.header();
    printer.bindings();
    for (section, contents) in contents.into_iter().enumerate() {
        printer.section(section, contents);
    }
    printer.attributes();
    Ok(printer.out)
}

struct Printer<'a> {
    object: &'a Object,
    options: Options,
    names: Names,
    out: String,
}

/// What is at each offset of a section besides bytes. Each item is taken out when it has been printed.
#[derive(Default)]
struct Contents {
    section: usize,
    symbols: BTreeMap<u64, Vec<usize>>,
    relocations: BTreeMap<u64, Vec<Relocation>>,
}

impl Contents {
    /// The relocation at `offset`, if it is alone there.
    fn relocation(&self, offset: u64) -> Option<Relocation> {
        self.relocations.get(&offset).filter(|all| all.len() == 1).map(|all| all[0])
    }
}

/// The features by which `target` differs from its processor's defaults.
fn mattr(target: &Target) -> String {
    let plain = Target::new(target.name(), "").unwrap_or(*target);
    let sign = |is_on| if is_on { '+' } else { '-' };
    let modes = [("xnack", target.xnack()), ("sramecc", target.sramecc())].into_iter();
    let modes = modes
        .filter(|(_, mode)| matches!(mode, Setting::On | Setting::Off))
        .map(|(name, mode)| (name, mode == Setting::On));
    let features = [("wavefrontsize64", Feature::Wave64), ("real-true16", Feature::RealTrue16)].into_iter();
    let features = features
        .filter(|&(_, feature)| target.has(feature) != plain.has(feature) && target.generation() >= Generation::Gfx10);
    let all = modes.chain(features.map(|(name, feature)| (name, target.has(feature))));
    all.map(|(name, is_on)| format!("{}{name}", sign(is_on))).collect::<Vec<_>>().join(",")
}

impl Printer<'_> {
    fn header(&mut self) {
        let Object { target, os, version, .. } = self.object;
        let features = Some(mattr(target)).filter(|list| !list.is_empty()).map(|list| format!(" -mattr={list}"));
        print_line!(self.out, "; -triple={} -mcpu={}{}", os.triple(), target.name(), features.unwrap_or_default());
        if *os == Os::Hsa {
            print_line!(
                self.out,
                "\t.amdgcn_target \"{}--{}\"\n\t.amdhsa_code_object_version {version}",
                os.triple(),
                target.id()
            );
        }
    }

    fn section(&mut self, index: usize, mut contents: Contents) {
        let section = &self.object.sections[index];
        contents.section = index;
        for relocation in &section.relocations {
            contents.relocations.entry(relocation.offset).or_default().push(*relocation);
        }
        if contents.symbols.is_empty() && !self.names.is_anchored(index) && self.notes(section) {
            return;
        }
        let flags = match section.kind {
            SectionKind::Text => "\"ax\",@progbits",
            SectionKind::ReadOnly => "\"a\",@progbits",
            SectionKind::Data => "\"aw\",@progbits",
            SectionKind::Zeroed => "\"aw\",@nobits",
            SectionKind::Note => "\"a\",@note",
            SectionKind::Other => "\"\",@progbits",
        };
        print_line!(
            self.out,
            "\n\t.section\t{},{flags}\n\t.p2align\t{}",
            self.names.section(index),
            section.align.ilog2()
        );
        if self.names.is_anchored(index) {
            print_line!(self.out, "{}:", Names::anchor(index));
        }
        let mut start = 0;
        while start < section.size() {
            let symbols = contents.symbols.remove(&start).unwrap_or_default();
            let end = contents.symbols.keys().next().map_or(section.size(), |&next| next.min(section.size()));
            self.piece(start..end, &symbols, &mut contents);
            start = end;
        }
        self.leftovers(&contents);
    }

    /// Prints the bytes from some symbols up to the next.
    fn piece(&mut self, range: Range<u64>, symbols: &[usize], contents: &mut Contents) {
        let (mut start, mut is_code) = (range.start, self.object.sections[contents.section].kind == SectionKind::Text);
        let descriptor = symbols.iter().find_map(|&symbol| Some((symbol, self.descriptor(symbol, &range, contents)?)));
        for &index in symbols.iter().filter(|&&index| descriptor.as_ref().is_none_or(|(symbol, _)| *symbol != index)) {
            print_line!(self.out, "{}:", self.names.symbol(index));
            is_code &= self.object.symbols[index].kind != SymbolKind::Object;
        }
        if let Some((symbol, text)) = descriptor {
            self.out.push_str(&text);
            start += self.object.symbols[symbol].size;
        }
        if symbols.iter().any(|&symbol| self.object.symbols[symbol].kind == SymbolKind::HsaKernel) {
            let header_end = range.end.min(start + crate::object::KernelCode::SIZE as u64);
            self.data(start..header_end, contents);
            start = header_end;
        }
        if is_code { self.code(start..range.end, contents) } else { self.data(start..range.end, contents) }
    }

    fn data(&mut self, Range { mut start, end }: Range<u64>, contents: &mut Contents) {
        while start < end {
            let next = contents.relocations.range(start..end).next().map_or(end, |(&offset, _)| offset);
            self.bytes(contents.section, start..next);
            let Some(relocations) = contents.relocations.get(&next).filter(|_| next < end) else { return };
            start = match relocations[..] {
                [relocation @ Relocation { kind: RelocationKind::Abs32 | RelocationKind::Abs64, .. }]
                    if next + relocation.kind.size() as u64 <= end =>
                {
                    let directive = if relocation.kind == RelocationKind::Abs32 { "long" } else { "quad" };
                    print_line!(self.out, "\t.{directive}\t{}", self.names.value(&relocation, ""));
                    next + relocation.kind.size() as u64
                }
                _ => {
                    relocations.iter().for_each(|relocation| self.relocation(".", relocation));
                    next
                }
            };
            contents.relocations.remove(&next);
        }
    }

    fn relocation(&mut self, place: &str, relocation: &Relocation) {
        print_line!(
            self.out,
            "\t.reloc\t{place}, R_AMDGPU_{}, {}",
            relocation.kind.name(),
            self.names.value(relocation, "")
        );
    }

    fn bytes(&mut self, section: usize, range: Range<u64>) {
        const LINE: usize = 16;
        let bytes = &self.object.sections[section].bytes;
        let Some(mut rest) = bytes.get(range.start as usize..range.end as usize) else {
            return print_line!(self.out, "\t.zero\t{}", range.end - range.start);
        };
        while !rest.is_empty() {
            let zeros = rest.iter().take_while(|&&byte| byte == 0).count();
            let (directive, items, size): (_, Vec<_>, _) = match rest[..rest.len().min(LINE)].as_chunks::<4>().0 {
                _ if zeros == rest.len() => ("zero", vec![zeros.to_string()], zeros),
                _ if zeros >= LINE => ("zero", vec![(zeros & !3).to_string()], zeros & !3),
                [] => ("byte", rest.iter().map(|byte| format!("{byte:#04x}")).collect(), rest.len()),
                words => (
                    "long",
                    words.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect(),
                    4 * words.len(),
                ),
            };
            print_line!(self.out, "\t.{directive}\t{}", items.join(", "));
            rest = &rest[size..];
        }
    }

    /// Prints the symbols at and past the section's end, and the relocations that are part of no statement.
    fn leftovers(&mut self, contents: &Contents) {
        let size = self.object.sections[contents.section].size();
        for (&offset, symbol) in
            contents.symbols.iter().flat_map(|(offset, all)| all.iter().map(move |&symbol| (offset, symbol)))
        {
            match offset.wrapping_sub(size) as i64 {
                0 => print_line!(self.out, "{}:", self.names.symbol(symbol)),
                beyond => print_line!(self.out, "\t.set\t{}, .{beyond:+}", self.names.symbol(symbol)),
            }
        }
        for relocation in contents.relocations.values().flatten() {
            self.relocation(&format!(".-{}", size - relocation.offset), relocation);
        }
    }

    /// These come first because `.amdhsa_kernel` gives a descriptor its binding for good.
    fn bindings(&mut self) {
        for (index, symbol) in self.object.symbols.iter().enumerate().filter(|&(index, _)| self.names.is_shown(index)) {
            let directive = match symbol.binding {
                Binding::Local if symbol.kind == SymbolKind::None && symbol.place != Place::Undefined => continue,
                Binding::Local => "local",
                Binding::Global => "globl",
                Binding::Weak => "weak",
            };
            print_line!(self.out, "\t.{directive}\t{}", self.names.symbol(index));
        }
    }

    /// These come last because `.amdhsa_kernel` would copy them from a kernel to its descriptor.
    fn attributes(&mut self) {
        self.out.push('\n');
        for (index, symbol) in self.object.symbols.iter().enumerate().filter(|&(index, _)| self.names.is_shown(index)) {
            print_attributes(symbol, self.names.symbol(index), &mut self.out);
        }
    }
}

fn print_attributes(&Symbol { place, value, size, kind, visibility, .. }: &Symbol, name: &str, out: &mut String) {
    if visibility != Visibility::Default {
        print_line!(out, "\t.{}\t{name}", ["", "internal", "hidden", "protected"][visibility as usize]);
    }
    match place {
        Place::Absolute => print_line!(out, "\t.set\t{name}, {}", value as i64),
        Place::Lds => return print_line!(out, "\t.amdgpu_lds\t{name}, {size}, {value}"),
        Place::Common => return print_line!(out, "\t.comm\t{name}, {size}, {}", value.max(1).ilog2()),
        Place::Undefined | Place::Section(_) => {}
    }
    match kind {
        SymbolKind::Object => print_line!(out, "\t.type\t{name},@object"),
        SymbolKind::Function => print_line!(out, "\t.type\t{name},@function"),
        SymbolKind::HsaKernel => print_line!(out, "\t.amdgpu_hsa_kernel\t{name}"),
        SymbolKind::None | SymbolKind::Section => {}
    }
    if size != 0 {
        print_line!(out, "\t.size\t{name}, {size}");
    }
}
