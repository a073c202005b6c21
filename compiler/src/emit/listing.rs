//! A unit as assembly, in `llc`'s layout so that its tests and tools apply.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use isa::Feature;
use isa::object::{Os, SectionKind};

use super::program::Program;
use super::{Unit, metadata};
use crate::ir::{self, Linkage, Visibility};

/// `writeln!` to a string, which cannot fail.
macro_rules! line {
    ($out:expr, $($format:tt)*) => { _ = writeln!($out, $($format)*) };
}
pub(super) use line;

/// The bytes of a listing that the user wrote, and the line of the IR where they did.
pub type Origins = Vec<(Range<usize>, u32)>;

/// A symbol's name as an assembler reads it.
pub fn quoted(name: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    if name.chars().all(is_plain) && name.starts_with(|c: char| !c.is_ascii_digit()) {
        return name.into();
    }
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")).into()
}

/// Ends the current line with a comment in the usual column.
pub fn comment(out: &mut String, text: std::fmt::Arguments<'_>) {
    let current = &out[out.rfind('\n').map_or(0, |at| at + 1)..];
    let column = current.bytes().fold(0, |column, byte| if byte == b'\t' { column / 8 * 8 + 8 } else { column + 1 });
    out.extend(std::iter::repeat_n(' ', 40usize.saturating_sub(column).max(1)));
    out.push_str("; ");
    let start = out.len();
    _ = out.write_fmt(text);
    if out[start..].contains(['\n', '\r']) {
        let rest = out.split_off(start);
        out.push_str(&rest.replace(['\n', '\r'], " "));
    }
    out.push('\n');
}

pub fn print(unit: &Unit<'_>) -> (String, Origins) {
    let size = unit.programs.iter().map(|program| program.code.listing.len() + 4096).sum();
    let (mut out, mut origins) = (String::with_capacity(size), Origins::new());
    if matches!(unit.triple.os, Os::Hsa | Os::Pal) {
        line!(out, "\t.amdgcn_target \"{}\"", unit.target_id());
    }
    if unit.triple.os == Os::Hsa {
        line!(out, "\t.amdhsa_code_object_version {}", unit.version);
    }
    for (text, line) in &unit.module.asm {
        origins.push((out.len()..out.len() + text.len() + 1, *line));
        out.extend([text, "\n"]);
    }
    for (number, program) in unit.programs.iter().enumerate() {
        print_function(unit, program, number, &mut out, &mut origins);
    }
    if let Some((bytes, word, count)) = unit.padding() {
        line!(out, "\t.text\n\t.p2alignl {}, {word}\n\t.fill {count}, 4, {word}", bytes.ilog2());
    }
    unit.variables().for_each(|(symbol, variable, section)| print_variable(unit, symbol, variable, section, &mut out));
    for (alias, aliasee) in unit.aliases() {
        print_linkage(alias, &mut out);
        line!(out, "\t.set {}, {}", quoted(&alias.name), quoted(&aliasee.name));
    }
    let is_marked =
        |symbol: &&ir::SymbolData| symbol.linkage == Linkage::Weak || symbol.visibility != Visibility::Default;
    unit.module
        .symbols
        .values()
        .filter(|symbol| !symbol.defined)
        .filter(is_marked)
        .for_each(|s| print_linkage(s, &mut out));

    out.push_str("\t.section\t\".note.GNU-stack\",\"\",@progbits\n");
    if unit.triple.os != Os::Hsa {
        line!(out, "\t.amd_amdgpu_isa \"{}\"", unit.target_id());
    }
    if let Some(metadata) = metadata::build(unit) {
        let directive = if unit.triple.os == Os::Hsa { "amdgpu_metadata" } else { "amdgpu_pal_metadata" };
        line!(out, "\t.{directive}");
        metadata.print_yaml(&mut out);
        line!(out, "\n\t.end_{directive}");
    }
    (out, origins)
}

fn print_linkage(symbol: &ir::SymbolData, out: &mut String) {
    let name = quoted(&symbol.name);
    match symbol.visibility {
        Visibility::Default => {}
        Visibility::Hidden => line!(out, "\t.hidden\t{name}"),
        Visibility::Protected => line!(out, "\t.protected\t{name}"),
    }
    match symbol.linkage {
        Linkage::External if symbol.defined => line!(out, "\t.globl\t{name}"),
        Linkage::Weak => line!(out, "\t.weak\t{name}"),
        _ => {}
    }
}

fn print_section(name: &str, kind: SectionKind, out: &mut String) {
    let flags = match kind {
        SectionKind::Text => "\"ax\",@progbits",
        SectionKind::ReadOnly => "\"a\",@progbits",
        SectionKind::Data => "\"aw\",@progbits",
        SectionKind::Zeroed => "\"aw\",@nobits",
        SectionKind::Note | SectionKind::Other => "\"\",@progbits",
    };
    match name {
        ".text" | ".data" => line!(out, "\t{name}"),
        _ => line!(out, "\t.section\t{},{flags}", quoted(name)),
    }
}

fn print_function(unit: &Unit<'_>, program: &Program, number: usize, out: &mut String, origins: &mut Origins) {
    let (code, symbol) = (&program.code, &unit.module.symbols[program.code.source.symbol]);
    let (name, section) = (quoted(&symbol.name), symbol.section.as_deref().unwrap_or(".text"));
    let config = program.config();
    if !config.is_empty() {
        print_section(".AMDGPU.config", SectionKind::Other, out);
        config.into_iter().for_each(|word| line!(out, "\t.long\t{word}"));
    }
    print_section(section, SectionKind::Text, out);
    let start = out.len();
    print_linkage(symbol, out);
    line!(out, "\t.p2align\t{}\n\t.type\t{name},@function", program.align(symbol.align).ilog2());
    let rest = out.split_off(start);
    let (first, rest) = rest.split_once('\n').unwrap_or_default();
    out.push_str(first);
    comment(out, format_args!("-- Begin function {}", symbol.name));
    out.push_str(rest);

    let header = program.header().inspect(|_| line!(out, "\t.amdgpu_hsa_kernel {name}"));
    out.extend([&name, ":"]);
    comment(out, format_args!("@{name}"));
    header.inspect(|header| header.print(out));
    origins.extend(code.origins.iter().map(|(range, line)| (out.len() + range.start..out.len() + range.end, *line)));
    out.push_str(&code.listing);
    if program.is_kernel_of(Os::Hsa) {
        print_section(".rodata", SectionKind::ReadOnly, out);
        out.push_str("\t.p2align\t6, 0x0\n");
        program.descriptor.print(&name, &code.target, unit.version, out);
        print_section(section, SectionKind::Text, out);
    }
    line!(out, ".Lfunc_end{number}:\n\t.size\t{name}, .Lfunc_end{number}-{name}");
    comment(out, format_args!("-- End function"));
    print_summary(program, out);
}

/// The figures that people look for in a listing.
fn print_summary(program: &Program, out: &mut String) {
    let (code, usage) = (&program.code, &program.usage);
    print_section(".AMDGPU.csdata", SectionKind::Other, out);
    line!(out, "; {} info:", if code.source.conv.is_entry() { "Kernel" } else { "Function" });
    line!(out, "; codeLenInByte = {}", code.bytes.len());
    line!(out, "; TotalNumSgprs: {}\n; NumVgprs: {}", program.total_sgprs(), usage.vgprs);
    if code.target.has(Feature::MaiInsts) {
        line!(out, "; NumAgprs: {}\n; TotalNumVgprs: {}", usage.agprs, program.total_vgprs());
    }
    line!(out, "; ScratchSize: {}", usage.stack);
    if code.source.conv.is_entry() {
        line!(out, "; LDSByteSize: {} bytes/workgroup (compile time only)", code.source.lds_size);
    }
}

fn print_variable(
    unit: &Unit<'_>,
    symbol: &ir::SymbolData,
    variable: &ir::Variable,
    (section, kind): (&str, SectionKind),
    out: &mut String,
) {
    let name = quoted(&symbol.name);
    _ = write!(out, "\t.type\t{name},@object");
    comment(out, format_args!("@{name}"));
    print_section(section, kind, out);
    print_linkage(symbol, out);
    line!(out, "\t.p2align\t{}, 0x0\n{name}:", symbol.align.max(1).ilog2());
    let bytes = if kind == SectionKind::Zeroed { &[][..] } else { &variable.bytes };
    let mut done = 0;
    for relocation in &variable.relocations {
        print_bytes(bytes, done..relocation.offset, out);
        let directive = if relocation.bytes == 8 { ".quad" } else { ".long" };
        _ = write!(out, "\t{directive}\t{}", quoted(&unit.module.symbols[relocation.symbol].name));
        if relocation.addend == 0 {
            out.push('\n')
        } else {
            line!(out, "{:+}", relocation.addend)
        }
        done = relocation.offset + u64::from(relocation.bytes);
    }
    print_bytes(bytes, done..variable.size, out);
    line!(out, "\t.size\t{name}, {}\n", variable.size);
}

/// Prints a range of a value that continues with zeros after `bytes`.
fn print_bytes(bytes: &[u8], range: Range<u64>, out: &mut String) {
    let clamp = |at: u64| at.min(bytes.len() as u64) as usize;
    let stated = &bytes[clamp(range.start)..clamp(range.end)];
    let (words, rest) = stated.as_chunks();
    words.iter().for_each(|&word| line!(out, "\t.long\t{}", u32::from_le_bytes(word)));
    rest.iter().for_each(|byte| line!(out, "\t.byte\t{byte}"));
    let zeros = range.end - range.start - stated.len() as u64;
    if zeros != 0 {
        line!(out, "\t.zero\t{zeros}");
    }
}
