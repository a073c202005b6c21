//! Instructions, with labels for their branches and symbols for their literals.

use std::fmt::Write;
use std::ops::Range;

use super::{Contents, Printer, print_line};
use crate::constant::literal_value;
use crate::parse::expr::SPECIFIERS;
use crate::{Feature, FixupKind, Inst, Operand, ValueType, decode, encode, parse_with, print_with};

/// Stands in a literal while it is decoded, to tell it from the inline constants.
const MARKER: u32 = 0x7654_3210;

/// An instruction, or bytes that are none.
struct Item {
    range: Range<u64>,
    inst: Option<Inst>,
}

impl Printer<'_> {
    pub(super) fn code(&mut self, range: Range<u64>, contents: &mut Contents) {
        let items = self.items(range, contents.section);
        let starts_item = |offset: &u64| items.binary_search_by_key(offset, |item| item.range.start).is_ok();
        let targets: Vec<_> = items.iter().map(|item| self.branch_target(item).filter(starts_item)).collect();
        let mut labels: Vec<_> = targets.iter().flatten().copied().collect();
        labels.sort_unstable();
        let section = contents.section;
        let label = |offset: u64| format!(".L{section}_{offset:x}");
        for (item, target) in items.iter().zip(targets) {
            if labels.binary_search(&item.range.start).is_ok() {
                print_line!(self.out, "{}:", label(item.range.start));
            }
            self.item(item, target.map(label), contents);
        }
    }

    fn slice(&self, section: usize, range: &Range<u64>) -> &[u8] {
        &self.object.sections[section].bytes[range.start as usize..range.end as usize]
    }

    fn items(&self, Range { mut start, end }: Range<u64>, section: usize) -> Vec<Item> {
        let mut items = Vec::with_capacity((end - start) as usize / 4);
        while start < end {
            let (inst, size) = decode(self.slice(section, &(start..end)), &self.object.target).unzip();
            let next = end.min(start + size.unwrap_or(4) as u64);
            items.push(Item { range: std::mem::replace(&mut start, next)..next, inst });
        }
        items
    }

    /// The position of the operand that is a branch's distance.
    fn branch_operand(&self, inst: &Inst) -> Option<usize> {
        self.object.target.info(inst.opcode)?.operands().iter().position(|slot| slot.ty == ValueType::Branch)
    }

    fn branch_target(&self, item: &Item) -> Option<u64> {
        let inst = item.inst.as_ref()?;
        let distance = inst.operands[self.branch_operand(inst)?].imm()? as i16;
        // With a label, the assembler would mend this branch.
        let is_faulty = distance == 0x3f && self.object.target.has(Feature::Offset3fBug);
        item.range.end.checked_add_signed(4 * i64::from(distance)).filter(|_| !is_faulty)
    }

    fn item(&mut self, item: &Item, label: Option<String>, contents: &mut Contents) {
        let bytes = self.slice(contents.section, &item.range);
        let Some(inst) = &item.inst else { return self.data(item.range.clone(), contents) };
        let text = match (contents.relocations.range(item.range.clone()).next(), label) {
            (Some(_), _) => self.with_symbol(item, contents).or_else(|| self.checked(inst, "", bytes)),
            (None, Some(label)) => self.with_label(inst, &label, bytes),
            (None, None) => self.checked(inst, "", bytes),
        };
        match text {
            Some(text) => print_line!(self.out, "\t{text}"),
            None => {
                print_line!(self.out, "\t; {}", self.text(inst, ""));
                self.data(item.range.clone(), contents);
            }
        }
    }

    fn with_label(&self, inst: &Inst, label: &str, bytes: &[u8]) -> Option<String> {
        let (mut inst, position) = (inst.clone(), self.branch_operand(inst)?);
        inst.operands[position] = Operand::Expr(0);
        self.checked(&inst, label, bytes)
    }

    /// The text of an instruction whose literal has a relocation, which is then done with.
    fn with_symbol(&self, item: &Item, contents: &mut Contents) -> Option<String> {
        let (bytes, offset) = (self.slice(contents.section, &item.range), item.range.end - 4);
        let relocation = contents.relocation(offset).filter(|relocation| self.is_symbolic(relocation.symbol))?;
        let (specifier, _) = SPECIFIERS.iter().find(|row| row.1 == relocation.kind && row.1.size() == 4)?;
        let marked = [&bytes[..bytes.len() - 4], &MARKER.to_le_bytes()].concat();
        let (mut inst, _) = decode(&marked, &self.object.target)?;
        let is_marker = |bits| [ValueType::B32, ValueType::F64].iter().any(|&ty| literal_value(MARKER, ty) == bits);
        *inst.operands.iter_mut().find(|operand| operand.imm().is_some_and(is_marker))? = Operand::Expr(0);
        let text = self.checked(&inst, &self.names.value(&relocation, &format!("@{specifier}")), bytes)?;
        contents.relocations.remove(&offset);
        Some(text)
    }

    fn is_symbolic(&self, symbol: usize) -> bool {
        self.object.symbols[symbol].place != crate::object::Place::Absolute
    }

    fn text(&self, inst: &Inst, expr: &str) -> String {
        let mut text = String::with_capacity(128);
        print_with(inst, &self.object.target, &mut text, &mut |_, out| out.push_str(expr));
        text
    }

    /// The text of `inst`, if it assembles to `bytes`.
    fn checked(&self, inst: &Inst, expr: &str, bytes: &[u8]) -> Option<String> {
        let (text, target, mut again) = (self.text(inst, expr), &self.object.target, Vec::with_capacity(bytes.len()));
        let fixup = encode(&parse_with(&text, target, &mut |_| 0).ok()?, target, &mut again).ok()?;
        let open = if fixup.is_some_and(|fixup| fixup.kind == FixupKind::Branch) { 2 } else { 0 };
        (again[open..] == bytes[open..] && fixup.is_some() != expr.is_empty()).then_some(text)
    }
}
