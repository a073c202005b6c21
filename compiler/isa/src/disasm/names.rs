//! What the text calls each symbol and section. A linked file may have several of one name, which are told apart by a
//! number.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::asm::listing::quoted_if_needed;
use crate::object::{Binding, Object, Place, Relocation, SymbolKind};

/// The name of a symbol or section that assembly text cannot hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnprintableName(String);

impl fmt::Display for UnprintableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the name {:?} cannot be written in assembly", self.0)
    }
}

impl std::error::Error for UnprintableName {}

pub(super) struct Names {
    sections: Vec<String>,
    /// For each symbol, its name or else that of its section's start; and whether it is the former.
    symbols: Vec<(String, bool)>,
    /// Whether a relocation counts from each section's start.
    anchored: Vec<bool>,
    /// The shown symbols by their names in the object.
    indices: FxHashMap<String, usize>,
}

/// `name` as it is written, with a number if `taken` has it already.
fn unique(name: &str, taken: &mut FxHashMap<String, u32>) -> Result<String, UnprintableName> {
    if name.contains(|c: char| c.is_control() || c == '"' || c == '\\') {
        return Err(UnprintableName(name.into()));
    }
    let mut candidate = name.to_owned();
    while candidate.is_empty() || taken.contains_key(&candidate) {
        let count = taken.entry(name.into()).or_default();
        *count += 1;
        candidate = format!("{name}.{count}");
    }
    taken.insert(candidate.clone(), 0);
    Ok(quoted_if_needed(candidate.as_bytes()))
}

impl Names {
    pub fn new(object: &Object) -> Result<Names, UnprintableName> {
        // Linking adds a table of this name again.
        let mut taken = FxHashMap::from_iter([(".got".into(), 0)]);
        let sections =
            object.sections.iter().map(|section| unique(&section.name, &mut taken)).collect::<Result<_, _>>()?;
        let (symbols, anchored) = (vec![Default::default(); object.symbols.len()], vec![false; object.sections.len()]);
        let mut names = Names { sections, symbols, anchored, indices: FxHashMap::default() };
        // Global symbols choose first, because others know them by name.
        let mut order: Vec<_> = object.symbols.iter().enumerate().collect();
        order.sort_by_key(|(_, symbol)| symbol.binding == Binding::Local);
        taken.clear();
        for (index, symbol) in order {
            names.symbols[index] = match symbol.place {
                Place::Section(section) if symbol.kind == SymbolKind::Section => (Names::anchor(section), false),
                Place::Absolute if symbol.name.is_empty() => (symbol.value.to_string(), false),
                _ => {
                    names.indices.entry(symbol.name.clone()).or_insert(index);
                    (unique(&symbol.name, &mut taken)?, true)
                }
            };
        }
        for relocation in object.sections.iter().flat_map(|section| &section.relocations) {
            if let Place::Section(section) = object.symbols[relocation.symbol].place {
                names.anchored[section] |= !names.is_shown(relocation.symbol);
            }
        }
        Ok(names)
    }

    /// The label at the start of a section.
    pub fn anchor(section: usize) -> String {
        format!(".Lsection{section}")
    }

    pub fn is_anchored(&self, section: usize) -> bool {
        self.anchored[section]
    }

    pub fn section(&self, section: usize) -> &str {
        &self.sections[section]
    }

    pub fn symbol(&self, symbol: usize) -> &str {
        &self.symbols[symbol].0
    }

    pub fn is_shown(&self, symbol: usize) -> bool {
        self.symbols[symbol].1
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    /// The symbol and the addend of a relocation, with `specifier` between them.
    pub fn value(&self, relocation: &Relocation, specifier: &str) -> String {
        let name = self.symbol(relocation.symbol);
        match relocation.addend {
            0 => format!("{name}{specifier}"),
            addend => format!("{name}{specifier}{addend:+}"),
        }
    }
}
