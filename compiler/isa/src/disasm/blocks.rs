//! Kernel descriptors and metadata, as the directives that make them.

use std::fmt::Write;
use std::ops::Range;

use object::read::elf::NoteIterator;
use object::{LittleEndian as LE, elf};

use super::{Contents, Printer, print_line};
use crate::asm::assemble;
use crate::asm::listing::quoted_if_needed;
use crate::object::{Descriptor, Field, Os, RelocationKind, Section, SectionKind, Value};
use crate::{Feature, Target};

/// The bytes keep only a total of SGPRs. These are the ways to write it, from the one that reserves the fewest.
fn spellings(mut descriptor: Descriptor, target: &Target) -> impl Iterator<Item = Descriptor> {
    let counted = target.with(Feature::SgprInitBug, false);
    let total = descriptor.total_sgprs(&counted);
    descriptor.set(Field::ReserveXnackMask, Descriptor::new(target).get(Field::ReserveXnackMask));
    [(false, false), (true, false), (true, true)].into_iter().map(move |(vcc, flat_scratch)| {
        descriptor.set(Field::ReserveVcc, vcc);
        descriptor.set(Field::ReserveFlatScratch, flat_scratch);
        descriptor.set(Field::NextFreeSgpr, 0u32);
        let numbered = total.saturating_sub(descriptor.total_sgprs(&counted));
        descriptor.set(Field::NextFreeSgpr, numbered.min(target.addressable_sgprs()));
        descriptor.clone()
    })
}

impl Printer<'_> {
    /// Whether `text` assembles to a section with these bytes.
    fn gives(&self, text: &str, bytes: &[u8]) -> bool {
        let object = assemble(text.as_bytes(), &self.options);
        object.is_ok_and(|object| object.sections.iter().any(|section| section.bytes == bytes))
    }

    /// The `.amdhsa_kernel` block for `symbol`, if that is a descriptor within `range` that leads to its kernel.
    pub(super) fn descriptor(&self, symbol: usize, range: &Range<u64>, contents: &mut Contents) -> Option<String> {
        let (object, entry) = (self.object, range.start + Descriptor::ENTRY_OFFSET as u64);
        let (symbol, name) = (&object.symbols[symbol], self.names.symbol(symbol));
        let (_, bytes) = object.descriptor(symbol).filter(|_| symbol.size <= range.end - range.start)?;
        let index = self.names.find(symbol.name.strip_suffix(".kd")?)?;
        let relocation = contents.relocation(entry).filter(|relocation| relocation.kind == RelocationKind::Rel64)?;
        let (kernel, base) = (&object.symbols[index], &object.symbols[relocation.symbol]);
        let offset = base.value.wrapping_add_signed(relocation.addend).wrapping_sub(Descriptor::ENTRY_OFFSET as u64);
        if (base.place, offset) != (kernel.place, kernel.value) || name != quoted_if_needed(symbol.name.as_bytes()) {
            return None;
        }
        let mut texts = spellings(Descriptor::decode(bytes, &object.target), &object.target).map(|descriptor| {
            let mut text = String::new();
            descriptor.print(self.names.symbol(index), &object.target, object.version, &mut text);
            text
        });
        texts.find(|text| self.gives(text, bytes)).inspect(|_| drop(contents.relocations.remove(&entry)))
    }

    /// Prints a section that holds only metadata, and says whether it is one.
    pub(super) fn notes(&mut self, section: &Section) -> bool {
        let text = self.metadata(section).filter(|text| self.gives(text, &section.bytes));
        text.map(|text| print_line!(self.out, "\n{}", text.trim_end())).is_some()
    }

    fn metadata(&self, section: &Section) -> Option<String> {
        if section.kind != SectionKind::Note || section.name != ".note" || !section.relocations.is_empty() {
            return None;
        }
        let directive = if self.object.os == Os::Pal { "amdgpu_pal_metadata" } else { "amdgpu_metadata" };
        let notes = NoteIterator::<elf::FileHeader64<LE>>::new(LE, 4, &section.bytes).ok()?;
        notes.map(|note| Some(Value::from_message_pack(note.ok()?.desc())?.to_directive(directive) + "\n")).collect()
    }
}
