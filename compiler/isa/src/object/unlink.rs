//! Finds the distances between sections that a linker has filled in. They would be wrong in another layout, so each
//! becomes a relocation again. There are two kinds: from a descriptor to its kernel, and from `s_getpc_b64` to data or
//! to a function.

use super::{Descriptor, Object, Place, ReadError, Relocation, RelocationKind, SectionKind};
use crate::{Opcode, Operand, Reg, Target, decode};

/// Where a loaded section is.
struct Span {
    start: u64,
    size: u64,
    section: usize,
    /// The symbol that stands for its start.
    anchor: usize,
}

/// The loaded sections of a linked file, by address.
pub(super) struct Addresses(Vec<Span>);

/// The address that `s_getpc_b64` has put in a pair of registers, while its halves are being added to.
struct Sum {
    pair: Reg,
    base: u64,
    /// Where the literal that is added to the low half is, and its value.
    low: Option<(u64, u32)>,
}

impl Addresses {
    /// Takes each section's index and address.
    pub fn new(object: &mut Object, sections: impl Iterator<Item = (usize, u64)>) -> Addresses {
        let mut loaded: Vec<_> =
            sections.filter(|&(section, _)| object.sections[section].kind != SectionKind::Other).collect();
        loaded.sort_unstable_by_key(|&(section, start)| (start, object.sections[section].size(), section));
        let span = |(section, start): (usize, u64)| Span {
            start,
            size: object.sections[section].size(),
            section,
            anchor: object.add_anchor(Place::Section(section)),
        };
        Addresses(loaded.into_iter().map(span).collect())
    }

    /// The section that holds `address` or ends at it.
    fn span(&self, address: u64) -> Option<&Span> {
        self.0[..self.0.partition_point(|span| span.start <= address)]
            .last()
            .filter(|span| address - span.start <= span.size)
    }

    /// An address as a section and an offset.
    pub fn place(&self, address: u64) -> Option<(usize, u64)> {
        self.span(address).map(|span| (span.section, address - span.start))
    }

    /// An address as a symbol and an addend.
    pub fn anchor(&self, address: u64) -> Option<(usize, i64)> {
        self.span(address).map(|span| (span.anchor, (address - span.start) as i64))
    }

    pub fn recover_distances(&self, object: &mut Object) -> Result<(), ReadError> {
        let mut found = self.kernel_entries(object);
        for span in self.0.iter().filter(|span| object.sections[span.section].kind == SectionKind::Text) {
            self.scan(span, &object.sections[span.section].bytes, &object.target, &mut found);
        }
        found.into_iter().try_for_each(|(section, relocation)| object.sections[section].relocate(relocation))
    }

    /// The relocation that gives the distance from `base` to `address`, at `offset` of a section.
    fn distance(
        &self,
        span: &Span,
        offset: u64,
        kind: RelocationKind,
        base: u64,
        address: u64,
    ) -> Option<(usize, Relocation)> {
        let (symbol, addend) = self.anchor(address)?;
        let addend = addend.wrapping_add_unsigned(span.start.wrapping_add(offset).wrapping_sub(base));
        Some((span.section, Relocation { offset, symbol, kind, addend }))
    }

    fn kernel_entries(&self, object: &Object) -> Vec<(usize, Relocation)> {
        let mut spans = vec![None; object.sections.len()];
        self.0.iter().for_each(|span| spans[span.section] = Some(span));
        let entries = object.symbols.iter().filter_map(|symbol| {
            let (section, bytes) = object.descriptor(symbol)?;
            let (span, distance) =
                (spans[section]?, u64::from_le_bytes(*bytes[Descriptor::ENTRY_OFFSET..].first_chunk()?));
            let (base, offset) =
                (span.start.wrapping_add(symbol.value), symbol.value + Descriptor::ENTRY_OFFSET as u64);
            self.distance(span, offset, RelocationKind::Rel64, base, base.wrapping_add(distance))
        });
        entries.collect()
    }

    /// Follows `s_getpc_b64`, `s_add_u32` and `s_addc_u32` through code.
    fn scan(&self, span: &Span, code: &[u8], target: &Target, found: &mut Vec<(usize, Relocation)>) {
        let (mut end, mut sum) = (0, None::<Sum>);
        while let Some(rest @ [_, ..]) = code.get(end as usize..) {
            let decoded = decode(rest, target);
            end += decoded.as_ref().map_or(4, |&(_, size)| size as u64);
            let Some((inst, size)) = decoded else { continue };
            let literal =
                rest.get(4..size).and_then(|bytes| Some((end - 4, u32::from_le_bytes(bytes.try_into().ok()?))));
            let adds_to = |half: Reg| inst.operands[1..].contains(&Operand::Reg(half));
            match (inst.opcode, &mut sum, literal) {
                (Opcode::S_GETPC_B64, ..) => {
                    sum =
                        inst.operands[0].reg().map(|pair| Sum { pair, base: span.start.wrapping_add(end), low: None });
                }
                (Opcode::S_ADD_U32, Some(sum), _) if adds_to(sum.pair.part(0, 1)) => sum.low = literal,
                (Opcode::S_ADDC_U32, Some(Sum { pair, base, low: Some(low) }), Some(high))
                    if adds_to(pair.part(1, 1)) =>
                {
                    let address = base.wrapping_add(u64::from(high.1) << 32 | u64::from(low.1));
                    if self.place(address).is_some_and(|(section, _)| section != span.section) {
                        found.extend(self.distance(span, low.0, RelocationKind::Rel32Lo, *base, address));
                        found.extend(self.distance(span, high.0, RelocationKind::Rel32Hi, *base, address));
                    }
                    sum = None;
                }
                _ => {}
            }
        }
    }
}
