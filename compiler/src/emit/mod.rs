//! Output: assembly, a relocatable object or a loadable one, all from the same instruction list.
//!
//! Each function becomes a [`Code`] on its own thread: its bytes, its listing if one is wanted, and the registers it
//! uses. A [`Unit`] then follows the call graph, describes each entry point to its runtime, and puts the pieces
//! together. Assembly written by the user may hold labels and directives, so an object for a module with any is made
//! by assembling the listing.

mod body;
mod code;
mod inline_asm;
mod listing;
mod lower;
mod metadata;
mod object;
mod program;
mod usage;

pub use code::Code;
pub use inline_asm::has_assembly;
use isa::Target;
use isa::object::{Os, SectionKind};
pub use lower::size_of;
use program::Program;

use crate::{Diagnostic, Result, ir};

/// What a compilation makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Output {
    /// Text for an assembler.
    #[default]
    Assembly,
    /// An ELF object for a linker.
    Relocatable,
    /// A code object that a runtime loads as it is.
    Loadable,
}

/// A target triple.
pub struct Triple {
    pub os: Os,
    /// Architecture, vendor, runtime and environment, as directives spell them.
    text: String,
}

impl Triple {
    pub fn new(text: &str) -> Result<Triple> {
        let mut parts: Vec<_> =
            text.splitn(4, '-').map(|part| if part.is_empty() { "unknown" } else { part }).collect();
        if parts[0] != "amdgcn" {
            return Err(Diagnostic::new(
                0,
                format!("target '{text}' is not supported: the architecture must be amdgcn"),
            ));
        }
        if parts.get(1).is_some_and(|&vendor| Os::from_triple(vendor) != Os::Unknown) {
            parts.insert(1, "unknown");
        }
        parts.resize(4, "");
        Ok(Triple { os: Os::from_triple(text), text: parts.join("-") })
    }
}

/// A compiled module.
pub struct Unit<'a> {
    module: &'a ir::Module,
    programs: Vec<Program>,
    triple: Triple,
    target: Target,
    version: u8,
}

impl<'a> Unit<'a> {
    /// Fails if an entry point and its callees need more than the hardware has.
    pub fn new(module: &'a ir::Module, codes: Vec<Code>, triple: Triple, target: Target, version: u8) -> Result<Self> {
        let usages = usage::follow_calls(&codes, module);
        let programs = codes.into_iter().zip(usages).map(|(code, usage)| Program::new(code, usage, version));
        Ok(Unit { module, programs: programs.collect::<Result<_>>()?, triple, target, version })
    }

    /// `has_listings` says whether the functions were compiled with theirs.
    pub fn write(&self, output: Output, has_listings: bool) -> Result<Vec<u8>> {
        if output != Output::Assembly {
            self.check_size()?;
        }
        let object = || if has_listings { inline_asm::assemble(self) } else { Ok(object::build(self)) };
        match output {
            Output::Assembly => Ok(listing::print(self).0.into_bytes()),
            Output::Relocatable => Ok(object()?.to_relocatable()),
            Output::Loadable => object()?.to_shared().map_err(|error| {
                let symbol = self.module.symbols.values().find(|symbol| symbol.name == error.symbol());
                Diagnostic::new(symbol.map_or(0, |symbol| symbol.line), format!("{error} in a loadable code object"))
            }),
        }
    }

    /// An object is made in memory, and a line of IR can ask for any amount of zeros or padding.
    fn check_size(&self) -> Result<()> {
        let stored = self.variables().filter(|(.., (_, kind))| *kind != SectionKind::Zeroed);
        let functions = self.programs.iter().map(|program| (&self.module.symbols[program.code.source.symbol], 0));
        let mut total = 0u64;
        for (symbol, size) in stored.map(|(symbol, variable, _)| (symbol, variable.size)).chain(functions) {
            total = total.saturating_add(size).saturating_add(symbol.align.into());
            if total > LARGEST_DATA {
                let message = format!("'{}' takes the object's data past the limit of 256 MiB", symbol.name);
                return Err(Diagnostic::new(symbol.line, message));
            }
        }
        Ok(())
    }

    /// The triple and the processor, as the runtime checks them.
    fn target_id(&self) -> String {
        let processor = if self.triple.os == Os::Hsa { self.target.id() } else { self.target.name().into() };
        format!("{}-{processor}", self.triple.text)
    }

    /// What follows the last function so that instruction prefetch stays inside the code: the size of a cache line,
    /// the filling word, and how many of them.
    fn padding(&self) -> Option<(u32, u32, u32)> {
        const S_CODE_END: u32 = 0xbf9f_0000;
        match self.target.generation() {
            _ if !matches!(self.triple.os, Os::Hsa | Os::Pal) => None,
            _ if self.target.has(isa::Feature::Gfx90aInsts) => Some((64, S_NOP, 256)),
            isa::Generation::Gfx10 => Some((64, S_CODE_END, 48)),
            isa::Generation::Gfx11 | isa::Generation::Gfx12 => Some((128, S_CODE_END, 96)),
            _ => None,
        }
    }

    /// The variables that take room in the output, each with its section.
    fn variables(&self) -> impl Iterator<Item = (&'a ir::SymbolData, &'a ir::Variable, (&'a str, SectionKind))> {
        self.module.symbols.values().filter_map(|symbol| {
            let ir::SymbolKind::Variable(variable) = &symbol.kind else { return None };
            let is_on_chip = matches!(variable.space, ir::AddressSpace::LOCAL | ir::AddressSpace::REGION);
            let is_stored = symbol.defined && !is_on_chip && !symbol.name.starts_with("llvm.");
            is_stored.then(|| (symbol, variable, section_of(symbol, variable)))
        })
    }

    /// Each alias, and the symbol that it finally stands for.
    fn aliases(&self) -> impl Iterator<Item = (&'a ir::SymbolData, &'a ir::SymbolData)> {
        let symbols = &self.module.symbols;
        let aliases = symbols.iter().filter(|(_, symbol)| matches!(symbol.kind, ir::SymbolKind::Alias(_)));
        aliases.map(|(alias, data)| (data, &symbols[usage::resolve(self.module, alias)]))
    }
}

/// The most bytes of variables and padding in an object.
const LARGEST_DATA: u64 = 256 << 20;

/// The word that fills gaps in code, on every generation.
const S_NOP: u32 = 0xbf80_0000;

fn section_of<'a>(symbol: &'a ir::SymbolData, variable: &ir::Variable) -> (&'a str, SectionKind) {
    let is_fixed = variable.relocations.is_empty();
    match &symbol.section {
        Some(name) if variable.constant && is_fixed => (name, SectionKind::ReadOnly),
        Some(name) => (name, SectionKind::Data),
        None if variable.constant && is_fixed => (".rodata", SectionKind::ReadOnly),
        None if variable.constant => (".data.rel.ro", SectionKind::Data),
        None if is_fixed && variable.bytes.iter().all(|&byte| byte == 0) => (".bss", SectionKind::Zeroed),
        None => (".data", SectionKind::Data),
    }
}
