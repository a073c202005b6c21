//! Puts a unit's code and data into an object.

use isa::object::{
    Binding, Note, Object, Os, Place, Relocation, RelocationKind, SectionKind, Symbol, SymbolKind, Visibility,
};
use rustc_hash::FxHashMap;

use super::program::Program;
use super::{S_NOP, Unit, metadata};
use crate::ir;

struct Builder<'a> {
    unit: &'a Unit<'a>,
    object: Object,
    symbols: FxHashMap<&'a str, usize>,
}

pub fn build<'a>(unit: &'a Unit<'a>) -> Object {
    let mut builder =
        Builder { unit, object: Object::new(unit.target, unit.triple.os, unit.version), symbols: Default::default() };
    let text = builder.object.section(".text", SectionKind::Text);
    builder.object.sections[text].align = 4;
    unit.programs.iter().for_each(|program| builder.add_function(program));
    if let Some((line, word, count)) = unit.padding() {
        let section = &mut builder.object.sections[text];
        section.align_to(line.into(), word);
        section.bytes.extend(word.to_le_bytes().repeat(count as usize));
    }
    unit.variables().for_each(|(symbol, variable, section)| builder.add_variable(symbol, variable, section));
    for (alias, aliasee) in unit.aliases() {
        let index = builder.symbol(&aliasee.name);
        let Symbol { place, value, size, kind, .. } = builder.object.symbols[index];
        builder.define(alias, place, value, size, kind);
    }
    for symbol in unit.module.symbols.values().filter(|symbol| !symbol.defined) {
        if builder.symbols.contains_key(&*symbol.name) {
            builder.define(symbol, Place::Undefined, 0, 0, SymbolKind::None);
        }
    }

    let mut object = builder.object;
    object.section(".note.GNU-stack", SectionKind::Other);
    if unit.triple.os != Os::Hsa {
        object.add_note(Note::IsaName, unit.target_id().as_bytes());
    }
    if let Some(metadata) = metadata::build(unit) {
        object.add_note(Note::Metadata, &metadata.to_message_pack());
    }
    object
}

impl<'a> Builder<'a> {
    /// The index of a symbol, which starts out undefined.
    fn symbol(&mut self, name: &'a str) -> usize {
        *self.symbols.entry(name).or_insert_with(|| {
            self.object.symbols.push(Symbol { name: name.into(), ..Symbol::default() });
            self.object.symbols.len() - 1
        })
    }

    fn define(&mut self, data: &'a ir::SymbolData, place: Place, value: u64, size: u64, kind: SymbolKind) -> usize {
        let binding = match data.linkage {
            ir::Linkage::External => Binding::Global,
            ir::Linkage::Internal | ir::Linkage::Private => Binding::Local,
            ir::Linkage::Weak => Binding::Weak,
        };
        let visibility = match data.visibility {
            ir::Visibility::Default => Visibility::Default,
            ir::Visibility::Hidden => Visibility::Hidden,
            ir::Visibility::Protected => Visibility::Protected,
        };
        let index = self.symbol(&data.name);
        let name = std::mem::take(&mut self.object.symbols[index].name);
        self.object.symbols[index] = Symbol { name, place, value, size, kind, binding, visibility };
        index
    }

    fn relocate(&mut self, section: usize, offset: u64, name: &'a str, kind: RelocationKind, addend: i64) {
        let symbol = self.symbol(name);
        self.object.sections[section].relocations.push(Relocation { offset, symbol, kind, addend });
    }

    fn add_function(&mut self, program: &'a Program) {
        let (code, data) = (&program.code, &self.unit.module.symbols[program.code.source.symbol]);
        let config = program.config();
        if !config.is_empty() {
            let section = self.object.section(".AMDGPU.config", SectionKind::Other);
            self.object.sections[section].bytes.extend(config.into_iter().flat_map(u32::to_le_bytes));
        }
        let index = self.object.section(data.section.as_deref().unwrap_or(".text"), SectionKind::Text);
        let section = &mut self.object.sections[index];
        section.align_to(program.align(data.align).into(), S_NOP);
        let start = section.size();
        let header = program.header().inspect(|header| section.bytes.extend(header.bytes()));
        let code_start = section.size();
        section.bytes.extend(&code.bytes);
        let size = section.size() - start;
        for (offset, symbol) in &code.relocations {
            let (name, kind) = (&code.symbols[symbol.name as usize], super::lower::relocation(symbol.relocation).0);
            self.relocate(index, code_start + u64::from(*offset), name, kind, symbol.addend.into());
        }
        let kind = if header.is_some() { SymbolKind::HsaKernel } else { SymbolKind::Function };
        let symbol = self.define(data, Place::Section(index), start, size, kind);
        if program.is_kernel_of(Os::Hsa) {
            let section = self.object.section(".rodata", SectionKind::ReadOnly);
            self.object.sections[section].align_to(64, 0);
            self.object.add_descriptor(section, symbol, &program.descriptor);
        }
    }

    fn add_variable(&mut self, data: &'a ir::SymbolData, variable: &ir::Variable, (name, kind): (&str, SectionKind)) {
        let index = self.object.section(name, kind);
        let section = &mut self.object.sections[index];
        section.align_to(data.align.max(1).into(), 0);
        let start = section.size();
        if section.kind == SectionKind::Zeroed {
            section.zeros += variable.size;
        } else {
            section.bytes.extend(&variable.bytes);
            section.bytes.resize((start + variable.size) as usize, 0);
        }
        for relocation in &variable.relocations {
            let kind = if relocation.bytes == 8 { RelocationKind::Abs64 } else { RelocationKind::Abs32 };
            let name = &self.unit.module.symbols[relocation.symbol].name;
            self.relocate(index, start + relocation.offset, name, kind, relocation.addend);
        }
        self.define(data, Place::Section(index), start, variable.size, SymbolKind::Object);
    }
}
