//! What has been assembled so far: sections, symbols, and the places that wait for a symbol's value.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Options;
use super::listing::quoted_if_needed;
use crate::object::{
    Binding, Descriptor, Field, Object, Os, Place, RelocationKind, Section, SectionKind, SymbolKind, Visibility,
};
use crate::parse::cursor::{Result, fail, lossy, require};
use crate::parse::expr::{Binary, Expr, Function, Node, Specifier, Unary};
use crate::parse::{ParseError, Scope};
use crate::{Feature, Inst, Target};

/// How long a chain of symbols that are defined by later ones may be.
const MOST_INDIRECTIONS: u32 = 256;
const TEMPORARY_PREFIX: &[u8] = b".L";

/// The parts of `s_version`'s operand.
pub(crate) const VERSION_SYMBOLS: [(&str, i64); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
];

#[derive(Clone, Default, PartialEq)]
pub(super) enum Definition {
    #[default]
    None,
    Label {
        section: usize,
        offset: u64,
    },
    Variable(Expr),
    /// In LDS or common memory, where the linker puts it.
    Unplaced {
        place: Place,
        align: u64,
    },
}

#[derive(Default)]
pub(super) struct Entry {
    pub name: Box<[u8]>,
    pub definition: Definition,
    pub binding: Option<Binding>,
    pub visibility: Visibility,
    pub kind: SymbolKind,
    /// Its size, and the origin of the line that gives it.
    pub size: Option<(Expr, usize)>,
    /// A later definition has taken its name.
    pub is_replaced: bool,
}

impl Entry {
    /// Whether the object file leaves it out.
    pub fn is_temporary(&self) -> bool {
        self.is_replaced
            || self.name.starts_with(TEMPORARY_PREFIX) && self.binding.is_none_or(|binding| binding == Binding::Local)
    }
}

/// What kind of place waits for a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Site {
    Branch,
    Literal,
    Data(u8),
    /// A relocation that `.reloc` asks for.
    Relocation(RelocationKind),
}

impl Site {
    pub fn size(self) -> usize {
        match self {
            Site::Branch => 2,
            Site::Literal => 4,
            Site::Data(size) => size.into(),
            Site::Relocation(_) => 0,
        }
    }

    /// Whether the place gets the distance to the value. A literal does, unless it is a difference or marked absolute.
    pub fn is_relative(self, expr: &[Node]) -> bool {
        let is_address = |node: &Node| matches!(node, Node::Symbol(_, specifier) if !matches!(specifier, Some(Specifier::Abs32Lo | Specifier::Abs32Hi)));
        match self {
            Site::Branch => true,
            Site::Literal => expr.iter().any(is_address) && !expr.contains(&Node::Binary(Binary::Subtract)),
            Site::Data(_) | Site::Relocation(_) => false,
        }
    }
}

pub(super) struct Pending {
    pub expr: Expr,
    pub section: usize,
    pub offset: usize,
    pub site: Site,
    pub origin: usize,
}

/// `plus - minus + constant`.
#[derive(Clone, Copy, Default)]
pub(super) struct Value {
    pub plus: Option<(u32, Option<Specifier>)>,
    pub minus: Option<u32>,
    pub constant: i64,
}

impl Value {
    fn of(constant: i64) -> Value {
        Value { constant, ..Value::default() }
    }

    pub fn absolute(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.constant)
    }

    fn negated(self) -> Option<Value> {
        let minus = self.plus.map(|(symbol, specifier)| specifier.is_none().then_some(symbol));
        let minus = minus.map_or(Some(None), |symbol| symbol.map(Some))?;
        Some(Value { plus: self.minus.map(|symbol| (symbol, None)), minus, constant: self.constant.wrapping_neg() })
    }

    fn to_expr(self) -> Expr {
        let mut expr = SmallVec::from([Node::Int(self.constant)]);
        Extend::extend(
            &mut expr,
            self.plus
                .into_iter()
                .flat_map(|(symbol, specifier)| [Node::Symbol(symbol, specifier), Node::Binary(Binary::Add)]),
        );
        Extend::extend(
            &mut expr,
            self.minus.into_iter().flat_map(|symbol| [Node::Symbol(symbol, None), Node::Binary(Binary::Subtract)]),
        );
        expr
    }
}

pub(super) struct Unit {
    pub object: Object,
    pub section: usize,
    /// The section that `.previous` returns to, and the pairs that `.pushsection` has saved.
    pub previous_section: usize,
    pub saved_sections: Vec<(usize, usize)>,
    pub section_indices: FxHashMap<String, usize>,
    /// The bytes that directives have filled in or reserved.
    pub filled: u64,
    pub symbols: Vec<Entry>,
    indices: FxHashMap<Box<[u8]>, u32>,
    /// For each numeric label, its last definition and the next one.
    numeric_labels: FxHashMap<Box<[u8]>, [Option<u32>; 2]>,
    temporaries: u32,
    /// One more than the highest SGPR, VGPR and AGPR so far.
    pub next_free: [i64; 3],
    /// The expressions of the instruction that is being read.
    pub operands: Vec<Expr>,
    pub pending: Vec<Pending>,
    /// Where the current statement is in the outermost file.
    pub origin: usize,
    pub warnings: Vec<ParseError>,
}

impl Unit {
    pub fn new(options: &Options) -> Unit {
        let mut object = Object::new(options.target, Os::from_triple(&options.triple), options.version);
        let section = object.section(".text", SectionKind::Text);
        object.sections[section].align = 4;
        let (symbols, operands, pending, warnings, saved_sections, indices, numeric_labels) = Default::default();
        let mut unit = Unit {
            object,
            section,
            previous_section: section,
            saved_sections,
            section_indices: FxHashMap::from_iter([(".text".into(), section)]),
            filled: 0,
            symbols,
            indices,
            numeric_labels,
            temporaries: 0,
            next_free: [0; 3],
            operands,
            pending,
            origin: 0,
            warnings,
        };
        for (name, value) in &options.definitions {
            unit.entry(name.as_bytes()).definition = Definition::Variable(SmallVec::from([Node::Int(*value)]));
        }
        unit
    }

    pub fn current(&self) -> &Section {
        &self.object.sections[self.section]
    }

    /// The contents of the current section, for the statement at `at` to add to.
    #[inline]
    pub fn bytes(&mut self, at: usize) -> Result<&mut Vec<u8>> {
        let section = &mut self.object.sections[self.section];
        if section.kind == SectionKind::Zeroed {
            return fail(at, format!("SHT_NOBITS section '{}' cannot have non-zero bytes", section.name));
        }
        Ok(&mut section.bytes)
    }

    pub fn wait_for(&mut self, expr: Expr, offset: usize, site: Site) {
        self.pending.push(Pending { expr, section: self.section, offset, site, origin: self.origin });
    }

    #[inline]
    pub fn count_registers(&mut self, inst: &Inst) {
        for reg in
            inst.operands.iter().filter_map(|operand| operand.reg()).filter(|reg| reg.is_sgpr() || !reg.is_scalar())
        {
            let count = &mut self.next_free[usize::from(reg.unit / 256)];
            *count = (*count).max(i64::from(reg.unit % 256) + i64::from(reg.size));
        }
    }

    /// The name of a symbol as it is written.
    pub fn name(&self, symbol: u32) -> String {
        quoted_if_needed(&self.symbols[symbol as usize].name)
    }

    fn add(&mut self, name: &[u8]) -> u32 {
        self.symbols.push(Entry { name: name.into(), ..Entry::default() });
        self.symbols.len() as u32 - 1
    }

    fn add_temporary(&mut self) -> u32 {
        self.temporaries += 1;
        self.add(format!(".Ltmp{}", self.temporaries - 1).as_bytes())
    }

    pub fn index(&mut self, name: &[u8]) -> u32 {
        self.indices.get(name).copied().unwrap_or_else(|| {
            let symbol = self.add(name);
            self.indices.insert(name.into(), symbol);
            symbol
        })
    }

    pub fn entry(&mut self, name: &[u8]) -> &mut Entry {
        let symbol = self.index(name);
        &mut self.symbols[symbol as usize]
    }

    pub fn is_defined(&self, name: &[u8]) -> bool {
        let entry = self.indices.get(name).map(|&symbol| &self.symbols[symbol as usize]);
        entry.is_some_and(|entry| entry.definition != Definition::None) || self.predefined(name).is_some()
    }

    pub fn here(&self) -> Definition {
        Definition::Label { section: self.section, offset: self.current().size() }
    }

    pub fn define(&mut self, symbol: u32, definition: Definition, at: usize) -> Result<u32> {
        let entry = &mut self.symbols[symbol as usize];
        if entry.definition != Definition::None {
            return fail(at, format!("symbol '{}' is already defined", lossy(&entry.name)));
        }
        entry.definition = definition;
        Ok(symbol)
    }

    pub fn define_label(&mut self, name: &[u8], at: usize) -> Result<u32> {
        if !name.iter().all(u8::is_ascii_digit) {
            let symbol = self.index(name);
            return self.define(symbol, self.here(), at);
        }
        let symbol = self.numeric_labels.get(name).and_then(|&[_, next]| next).unwrap_or_else(|| self.add_temporary());
        self.numeric_labels.insert(name.into(), [Some(symbol), None]);
        self.define(symbol, self.here(), at)
    }

    /// Gives a variable a value. What has used its old value keeps that.
    pub fn set(&mut self, name: &[u8], expr: Expr, at: usize) -> Result<()> {
        if let Some(file) = self.register_counter(name) {
            let value = self.evaluate(&expr);
            self.next_free[file] = value.unwrap_or_default();
            return require(value.is_some(), at, ".amdgcn.next_free_{v,s}gpr symbols must be absolute expressions");
        }
        let symbol = self.index(name) as usize;
        match &self.symbols[symbol].definition {
            Definition::None
                if expr.iter().any(|node| matches!(node, Node::Symbol(used, _) if *used as usize == symbol)) =>
            {
                return fail(at, format!("recursive use of '{}'", lossy(name)));
            }
            Definition::None => {}
            Definition::Variable(_) => {
                let old = &mut self.symbols[symbol];
                old.is_replaced = true;
                let Entry { binding, visibility, kind, .. } = *old;
                self.indices.remove(name);
                let new = self.entry(name);
                (new.binding, new.visibility, new.kind) = (binding, visibility, kind);
            }
            _ => return fail(at, format!("redefinition of '{}'", lossy(name))),
        }
        self.entry(name).definition = Definition::Variable(expr);
        Ok(())
    }

    fn register_counter(&self, name: &[u8]) -> Option<usize> {
        let names: &[&str] = match self.object.os {
            Os::Hsa => &[".amdgcn.next_free_sgpr", ".amdgcn.next_free_vgpr"],
            _ => &[".kernel.sgpr_count", ".kernel.vgpr_count", ".kernel.agpr_count"],
        };
        names.iter().position(|known| known.as_bytes() == name)
    }

    fn predefined(&self, name: &[u8]) -> Option<i64> {
        let target = &self.object.target;
        let versions = match self.object.os {
            Os::Hsa => {
                [".amdgcn.gfx_generation_number", ".amdgcn.gfx_generation_minor", ".amdgcn.gfx_generation_stepping"]
            }
            _ => [".option.machine_version_major", ".option.machine_version_minor", ".option.machine_version_stepping"],
        };
        match self.register_counter(name) {
            Some(1) if self.object.os != Os::Hsa => Some(total_vgprs(self.next_free[2], self.next_free[1], target)),
            Some(file) => Some(self.next_free[file]),
            None => match versions.iter().position(|known| known.as_bytes() == name) {
                Some(part) => Some(target.version()[part].into()),
                None => VERSION_SYMBOLS.iter().find(|(known, _)| known.as_bytes() == name).map(|&(_, value)| value),
            },
        }
    }

    /// The simplest form of `expr` by now, if it has one.
    pub fn value(&mut self, expr: &[Node]) -> Option<Value> {
        self.value_within(expr, MOST_INDIRECTIONS)
    }

    fn value_within(&mut self, expr: &[Node], indirections: u32) -> Option<Value> {
        let mut stack: SmallVec<Value, 4> = SmallVec::new();
        for &node in expr {
            let value = match node {
                Node::Int(constant) => Value::of(constant),
                Node::Symbol(symbol, specifier) => self.symbol_value(symbol, specifier, indirections)?,
                Node::Unary(Unary::Plus) => continue,
                Node::Unary(Unary::Minus) => stack.pop()?.negated()?,
                Node::Unary(sign) => Value::of(sign.apply(stack.pop()?.absolute()?)),
                Node::Binary(operator) => match (stack.pop()?, stack.pop()?, operator) {
                    (right, left, Binary::Add) => self.sum(left, right)?,
                    (right, left, Binary::Subtract) => self.sum(left, right.negated()?)?,
                    (right, left, _) => Value::of(operator.apply(left.absolute()?, right.absolute()?)?),
                },
                Node::Call(function, count) => {
                    let arguments: Option<Vec<_>> =
                        stack.drain(stack.len() - count as usize..).map(Value::absolute).collect();
                    Value::of(call(function, &arguments?, &self.object.target)?)
                }
            };
            stack.push(value);
        }
        stack.pop()
    }

    fn symbol_value(&mut self, symbol: u32, specifier: Option<Specifier>, indirections: u32) -> Option<Value> {
        let Definition::Variable(expr) = self.symbols[symbol as usize].definition.clone() else {
            return Some(Value { plus: Some((symbol, specifier)), ..Value::default() });
        };
        let value = self.value_within(&expr, indirections.checked_sub(1)?)?;
        // Labels never move, so the simplest form stays right, and a chain of variables is walked once.
        self.symbols[symbol as usize].definition = Definition::Variable(value.to_expr());
        Some(match (specifier, value.absolute()) {
            (Some(Specifier::Abs32Lo), Some(constant)) => Value::of(constant & 0xffff_ffff),
            (Some(Specifier::Abs32Hi), Some(constant)) => Value::of((constant as u64 >> 32) as i64),
            _ => Value { plus: value.plus.map(|(symbol, own)| (symbol, specifier.or(own))), ..value },
        })
    }

    fn sum(&self, left: Value, right: Value) -> Option<Value> {
        let mut constant = left.constant.wrapping_add(right.constant);
        let (mut pluses, mut minuses) = ([left.plus, right.plus], [left.minus, right.minus]);
        for (plus, minus) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            if let (Some((first, None)), Some(second)) = (pluses[plus], minuses[minus])
                && let Some(distance) = self.distance(first, second)
            {
                (constant, pluses[plus], minuses[minus]) = (constant.wrapping_add(distance), None, None);
            }
        }
        let is_simple = pluses.contains(&None) && minuses.contains(&None);
        is_simple.then_some(Value { plus: pluses[0].or(pluses[1]), minus: minuses[0].or(minuses[1]), constant })
    }

    fn distance(&self, to: u32, from: u32) -> Option<i64> {
        match (&self.symbols[to as usize].definition, &self.symbols[from as usize].definition) {
            (Definition::Label { section, offset }, Definition::Label { section: other, offset: start })
                if section == other =>
            {
                Some(offset.wrapping_sub(*start) as i64)
            }
            _ => (to == from).then_some(0),
        }
    }
}

fn total_vgprs(agprs: i64, vgprs: i64, target: &Target) -> i64 {
    if target.has(Feature::Gfx90aInsts) && agprs != 0 {
        (vgprs.wrapping_add(3) & !3).wrapping_add(agprs)
    } else {
        vgprs.max(agprs)
    }
}

fn call(function: Function, arguments: &[i64], target: &Target) -> Option<i64> {
    match (function, arguments) {
        (Function::Max, _) => arguments.iter().copied().max(),
        (Function::Or, _) => arguments.iter().copied().reduce(|all, argument| all | argument),
        (Function::AlignTo, &[value, align]) => {
            (value as u64).checked_next_multiple_of(align as u64).map(|value| value as i64)
        }
        (Function::TotalVgprs, &[agprs, vgprs]) => Some(total_vgprs(agprs, vgprs, target)),
        (Function::ExtraSgprs, &[vcc, flat_scratch, xnack]) => {
            let mut descriptor = Descriptor::new(target);
            for (field, is_used) in
                [(Field::ReserveVcc, vcc), (Field::ReserveFlatScratch, flat_scratch), (Field::ReserveXnackMask, xnack)]
            {
                descriptor.set(field, is_used != 0);
            }
            Some(descriptor.total_sgprs(&target.with(Feature::SgprInitBug, false)).into())
        }
        (Function::Occupancy, &[most, granule, file, generation, limit, sgprs, vgprs]) => {
            // The most SGPRs that leave room for 10, 9, ... waves. The generation is 5 for gfx6.
            let steps: &[i64] = match generation {
                9.. => &[],
                7.. => &[80, 88, 100],
                _ => &[48, 56, 64, 72, 80],
            };
            let by_sgprs =
                if steps.is_empty() { most } else { 10 - steps.iter().filter(|&&step| sgprs > step).count() as i64 };
            let by_vgprs = match vgprs {
                _ if vgprs == 0 || vgprs < granule => most,
                _ => {
                    file.checked_div((vgprs as u64).checked_next_multiple_of(granule as u64)? as i64)?.max(1).min(most)
                }
            };
            Some(limit.min(if sgprs == 0 { limit } else { by_sgprs }).min(if vgprs == 0 { limit } else { by_vgprs }))
        }
        _ => None,
    }
}

impl Scope for Unit {
    fn symbol(&mut self, name: &[u8], specifier: Option<Specifier>, at: usize) -> Result<Node> {
        let symbol = match name {
            b"." => {
                let symbol = self.add_temporary();
                self.define(symbol, self.here(), at)?
            }
            [number @ .., direction @ (b'b' | b'f')] if !number.is_empty() && number.iter().all(u8::is_ascii_digit) => {
                match (self.numeric_labels.get(number).copied().unwrap_or_default(), direction) {
                    ([Some(last), _], b'b') => last,
                    (_, b'b') => return fail(at, "directional label undefined"),
                    ([last, next], _) => {
                        let next = next.unwrap_or_else(|| self.add_temporary());
                        self.numeric_labels.insert(number.into(), [last, Some(next)]);
                        next
                    }
                }
            }
            _ => match self.predefined(name).filter(|_| !self.indices.contains_key(name)) {
                Some(value) => return Ok(Node::Int(value)),
                None => self.index(name),
            },
        };
        Ok(match &self.symbols[symbol as usize].definition {
            Definition::Variable(expr) if specifier.is_none() && matches!(expr[..], [Node::Int(_)]) => expr[0],
            _ => Node::Symbol(symbol, specifier),
        })
    }

    fn evaluate(&mut self, expr: &[Node]) -> Option<i64> {
        self.value(expr)?.absolute()
    }

    fn has_label(&self, expr: &[Node]) -> bool {
        let is_label = |symbol: u32| matches!(self.symbols[symbol as usize].definition, Definition::Label { .. });
        expr.iter().any(|node| matches!(*node, Node::Symbol(symbol, _) if is_label(symbol)))
    }

    fn keep(&mut self, expr: Expr, _: Range<usize>) -> u32 {
        self.operands.push(expr);
        self.operands.len() as u32 - 1
    }

    fn warn(&mut self, at: usize, message: &'static str) {
        self.warnings.push(ParseError { at, message: message.into() });
    }
}
