//! After the last line: values go into the places that waited for them, and symbols into the object.

use rustc_hash::FxHashMap;

use super::unit::{Definition, Pending, Site, Unit, Value};
use super::{Assembler, Flow, Source};
use crate::constant::{fits, fits_signed};
use crate::object::{Binding, Object, Place, Relocation, RelocationKind, Symbol, SymbolKind};
use crate::parse::Scope;
use crate::parse::cursor::{Result, fail, lossy, require};
use crate::parse::expr::{Node, Specifier};

impl Assembler<'_, '_> {
    pub(super) fn finish(mut self, source: &Source) -> Object {
        if let Some(condition) = self.conditions.last().filter(|_| self.flow == Flow::Go) {
            self.complain(source, fail(condition.origin, "unmatched .ifs or .elses"));
        }
        if self.listing.is_some() {
            return self.unit.object;
        }
        for kernel in std::mem::take(&mut self.kernels) {
            let result = self.complete_kernel(&kernel);
            self.complain(source, result.map(drop));
        }
        for header in std::mem::take(&mut self.headers) {
            let result = self.complete_header(&header);
            self.complain(source, result.map(drop));
        }
        let mut table = SymbolTable::default();
        for symbol in 0..self.unit.symbols.len() as u32 {
            let result = table.add_if_named(&mut self.unit, symbol);
            self.complain(source, result);
        }
        for (index, pending) in std::mem::take(&mut self.unit.pending).iter().enumerate() {
            let result = table.resolve(&mut self.unit, pending);
            self.complain(source, result);
            let place = self.unit.object.sections[pending.section].bytes.get(pending.offset..);
            if pending.site == Site::Branch && place.is_some_and(|bytes| bytes.starts_with(&[0x3f, 0])) {
                self.padded.insert(index);
            }
        }
        for (note, contents) in &self.notes {
            self.unit.object.add_note(*note, contents);
        }
        self.unit.object
    }
}

/// The object's index for each symbol and section that is in its symbol table.
#[derive(Default)]
struct SymbolTable {
    symbols: FxHashMap<u32, usize>,
    anchors: FxHashMap<Place, usize>,
}

impl SymbolTable {
    fn add_if_named(&mut self, unit: &mut Unit, symbol: u32) -> Result<()> {
        if unit.symbols[symbol as usize].is_temporary() { Ok(()) } else { self.add(unit, symbol) }
    }

    fn add(&mut self, unit: &mut Unit, symbol: u32) -> Result<()> {
        // A variable stands where its value is. One that names an undefined symbol is only another name for it.
        let value = unit.value(&[Node::Symbol(symbol, None)]).filter(|value| value.minus.is_none());
        let Some(Value { plus, constant, .. }) = value else { return Ok(()) };
        let base = plus.map(|(base, _)| &unit.symbols[base as usize]);
        let (place, value) = match base.map(|base| &base.definition) {
            None => (Place::Absolute, constant as u64),
            Some(&Definition::Label { section, offset }) => {
                (Place::Section(section), offset.wrapping_add_signed(constant))
            }
            Some(_) if plus != Some((symbol, None)) => return Ok(()),
            Some(&Definition::Unplaced { place, align }) => (place, align),
            Some(_) => (Place::Undefined, 0),
        };
        let entry = &unit.symbols[symbol as usize];
        let binding = entry.binding.unwrap_or(if place == Place::Undefined { Binding::Global } else { Binding::Local });
        let kind = base.filter(|_| entry.kind == SymbolKind::None).unwrap_or(entry).kind;
        let (name, visibility) = (lossy(&entry.name).into_owned(), entry.visibility);
        let size = entry.size.clone().map(|(size, origin)| (unit.evaluate(&size), origin));
        let known_size = size.and_then(|(size, _)| size).unwrap_or_default() as u64;
        self.symbols.insert(symbol, unit.object.symbols.len());
        unit.object.symbols.push(Symbol { name, place, value, size: known_size, kind, binding, visibility });
        size.map_or(Ok(()), |(size, origin)| require(size.is_some(), origin, "Size expression must be absolute."))
    }

    fn resolve(&mut self, unit: &mut Unit, pending: &Pending) -> Result<()> {
        let &Pending { section, offset, site, origin, .. } = pending;
        let Some(mut value) = unit.value(&pending.expr) else { return fail(origin, "expected relocatable expression") };
        let place_of = |symbol: u32| match unit.symbols[symbol as usize].definition {
            Definition::Label { section, offset } => Some((section, offset as i64)),
            _ => None,
        };
        let mut is_relative = site.is_relative(&pending.expr);
        if let Some(minus) = value.minus {
            // A label nearby is as good a base as the place itself.
            let base = place_of(minus).filter(|&(own, _)| own == section && value.plus.is_some());
            let Some((_, base)) = base else { return fail(origin, "Cannot represent a difference across sections") };
            (value.constant, is_relative) = (value.constant.wrapping_add(offset as i64 - base), true);
        }
        let Some((symbol, specifier)) = value.plus else {
            return match site {
                Site::Relocation(kind) => self.relocate(unit, pending, kind, None, value.constant),
                _ => write(unit, pending, value.constant),
            };
        };
        let entry = &unit.symbols[symbol as usize];
        if entry.definition == Definition::None && (site == Site::Branch || entry.is_temporary()) {
            let kind = if site == Site::Branch { "undefined label" } else { "Undefined temporary symbol" };
            return fail(origin, format!("{kind} '{}'", lossy(&entry.name)));
        }
        // Mesa's loader gives these symbols the words of the scratch buffer's resource, not addresses.
        let is_scratch_word = matches!(&*entry.name, b"SCRATCH_RSRC_DWORD0" | b"SCRATCH_RSRC_DWORD1");
        let specifier = if is_scratch_word { Some(Specifier::Abs32Lo) } else { specifier };
        let stays_here = site == Site::Branch || entry.binding.is_none_or(|binding| binding == Binding::Local);
        match place_of(symbol) {
            Some((own, place)) if own == section && is_relative && specifier.is_none() && stays_here => {
                let distance = value.constant.wrapping_add(place - offset as i64);
                write(unit, pending, if site == Site::Branch { distance.wrapping_sub(4) / 4 } else { distance })
            }
            _ => self.relocate(
                unit,
                pending,
                relocation_kind(site, specifier, is_relative, origin)?,
                Some(symbol),
                value.constant,
            ),
        }
    }

    fn relocate(
        &mut self,
        unit: &mut Unit,
        pending: &Pending,
        kind: RelocationKind,
        symbol: Option<u32>,
        mut addend: i64,
    ) -> Result<()> {
        let mut anchor =
            |unit: &mut Unit, place| *self.anchors.entry(place).or_insert_with(|| unit.object.add_anchor(place));
        let entry = symbol.map(|symbol| (symbol, &unit.symbols[symbol as usize]));
        let index =
            match entry.map(|(symbol, entry)| (symbol, &entry.definition, entry.binding.unwrap_or(Binding::Local))) {
                None => anchor(unit, Place::Absolute),
                // A local label is named by its section, except in the global offset table, whose entries have no addend.
                Some((_, &Definition::Label { section, offset }, Binding::Local)) if !kind.uses_got() => {
                    addend = addend.wrapping_add_unsigned(offset);
                    anchor(unit, Place::Section(section))
                }
                Some((symbol, ..)) => {
                    if !self.symbols.contains_key(&symbol) {
                        self.add(unit, symbol)?;
                    }
                    self.symbols[&symbol]
                }
            };
        let section = &mut unit.object.sections[pending.section];
        let is_within = pending.offset.saturating_add(kind.size()) <= section.bytes.len();
        require(is_within, pending.origin, "relocation is outside its section")?;
        section.relocations.push(Relocation { offset: pending.offset as u64, symbol: index, kind, addend });
        Ok(())
    }
}

fn write(unit: &mut Unit, &Pending { section, offset, site, origin, .. }: &Pending, value: i64) -> Result<()> {
    match site {
        Site::Branch => require(fits_signed(value, 16), origin, "branch size exceeds simm16")?,
        _ => require(fits(value, 8 * site.size() as u32), origin, "value is out of range")?,
    }
    unit.object.sections[section].bytes[offset..][..site.size()].copy_from_slice(&value.to_le_bytes()[..site.size()]);
    Ok(())
}

fn relocation_kind(
    site: Site,
    specifier: Option<Specifier>,
    is_relative: bool,
    origin: usize,
) -> Result<RelocationKind> {
    let kind = match (site, specifier) {
        (Site::Relocation(kind), _) => return Ok(kind),
        (Site::Branch, _) => RelocationKind::Rel16,
        (_, Some(specifier)) => specifier,
        (Site::Data(8), None) if is_relative => RelocationKind::Rel64,
        (Site::Data(8), None) => RelocationKind::Abs64,
        (_, None) if is_relative => RelocationKind::Rel32,
        (_, None) => RelocationKind::Abs32,
    };
    require(kind.size() <= site.size(), origin, "the relocation does not fit its place").map(|()| kind)
}
