//! Reads `formats.txt` into a layout for each family, format and form.

use std::collections::{BTreeMap, BTreeSet};

use crate::syntax::{FAMILIES, Statement, camel_case, intern};

/// One layout of one family.
pub struct Use {
    pub family: usize,
    pub format: String,
    pub form: String,
    /// Its index in [`Formats::layouts`].
    pub layout: usize,
    /// The bits that identify it, and their values.
    pub mask: u128,
    pub fixed: u128,
}

#[derive(Default)]
pub struct Formats {
    /// Each distinct layout, as a Rust expression.
    pub layouts: Vec<String>,
    pub uses: Vec<Use>,
    /// For each word that a shape may hold, the modifiers that it admits.
    pub admits: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default)]
struct Layout {
    bytes: u32,
    literal: bool,
    op_base: u32,
    mask: u128,
    fixed: u128,
    strict: u128,
    /// The builder's method, the field and its bits.
    fields: Vec<(&'static str, String, String)>,
}

struct Reader<'a> {
    parts: BTreeMap<&'a str, &'a Statement<'a>>,
    formats: Formats,
}

pub fn read(statements: &[Statement]) -> Formats {
    let mut reader = Reader { parts: BTreeMap::new(), formats: Formats::default() };
    for statement in statements {
        match statement.words[..] {
            ["part", name, ..] => drop(reader.parts.insert(name, statement)),
            ["layout", name, ..] => (0..FAMILIES.len()).for_each(|family| reader.layout(statement, name, family)),
            _ => statement.fail("expected 'part NAME' or 'layout NAME'"),
        }
    }
    reader.formats
}

impl Reader<'_> {
    fn layout(&mut self, statement: &Statement, name: &str, family: usize) {
        let mut sections = statement.words[2..].split(|&word| word == "on");
        let common = sections.next().unwrap_or_default();
        let own = match sections.find(|words| statement.range(words[0]).contains(&family)) {
            Some(words) => &words[1..],
            None if statement.words.contains(&"on") => return,
            None => &[],
        };
        let mut layout = Layout::default();
        self.apply(&mut layout, statement, &[common, own].concat(), family);
        let (format, form) = name.split_once('.').unwrap_or((name, "plain"));
        let Layout { bytes, literal, op_base, mask, fixed, strict, fields } = layout;
        let mut text = format!("Layout::new(Format::{}, Variant::{}, {bytes}, ", camel_case(format), camel_case(form));
        text += &format!("{literal}, {op_base}).with_bits({mask:#x}, {fixed:#x}, {strict:#x})");
        text.extend(fields.iter().map(|(method, field, bits)| format!(".{method}({field}, {bits})")));
        let layout = intern(&mut self.formats.layouts, text);
        self.formats.uses.push(Use { family, format: format.into(), form: form.into(), layout, mask, fixed });
    }

    fn apply(&mut self, layout: &mut Layout, statement: &Statement, words: &[&str], family: usize) {
        for word in words.iter().filter_map(|word| statement.for_family(word, family)) {
            let (key, value) = word.split_once('=').unwrap_or((word, ""));
            match key {
                "bytes" => layout.bytes = statement.number(value),
                "literal" | "no_literal" => layout.literal = key == "literal",
                "op+" => layout.op_base = statement.number(value),
                "strict" => layout.strict |= mask(piece(statement, value)),
                _ if key.starts_with('@') => {
                    let part = *self.parts.get(&key[1..]).unwrap_or_else(|| statement.fail("unknown part"));
                    self.apply(layout, part, &part.words[2..], family);
                }
                _ if key.starts_with(|c: char| c.is_ascii_digit()) => {
                    let (low, width) = piece(statement, key);
                    layout.mask |= mask((low, width));
                    layout.fixed |= u128::from(statement.number(value)) << low;
                }
                _ => {
                    let (method, field) = self.field(key);
                    layout.fields.retain(|(_, known, _)| *known != field);
                    layout.fields.push((method, field, bits(statement, value)));
                }
            }
        }
    }

    fn field(&mut self, key: &str) -> (&'static str, String) {
        match key.split_at(1) {
            ("$", name) => ("control", format!("Control::{}", camel_case(name))),
            ("+", name) => ("always", format!("Modifier::{}", camel_case(name))),
            ("?", name) => {
                let (name, word) = name.trim_end_matches(')').split_once('(').unwrap_or((name, name));
                let modifier = format!("Modifier::{}", camel_case(name));
                self.formats.admits.entry(word.into()).or_default().insert(modifier.clone());
                ("optional", modifier)
            }
            _ => ("operand", format!("Role::{}", camel_case(key))),
        }
    }
}

/// The lowest bit and the width of `HIGH:LOW` or `BIT`.
fn piece(statement: &Statement, text: &str) -> (u32, u32) {
    let (high, low) = text.split_once(':').unwrap_or((text, text));
    (statement.number(low), statement.number(high) + 1 - statement.number(low))
}

fn mask((low, width): (u32, u32)) -> u128 {
    ((1 << width) - 1) << low
}

/// A field's place: pieces from the least significant, `!` before an inverted bit, `*N` for a value kept divided by N.
fn bits(statement: &Statement, text: &str) -> String {
    let (text, scale) = text.split_once('*').unwrap_or((text, "1"));
    let pieces: Vec<_> =
        text.split_terminator(',').map(|text| piece(statement, text.trim_start_matches('!'))).collect();
    format!("Bits::new(&{pieces:?}, {scale}, {})", text.contains('!'))
}
