//! Code object metadata: one tree, written as YAML in assembly and as MessagePack in a note.

use std::borrow::Cow;
use std::fmt::Write;

/// A tree of metadata, as YAML and MessagePack both hold it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Bool(bool),
    Int(i64),
    /// An integer above `i64::MAX`, such as a hash.
    Big(u64),
    Str(Cow<'static, str>),
    Array(Vec<Value>),
    /// Sorted by key.
    Map(Vec<(Value, Value)>),
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Bool(value)
    }
}

impl From<u32> for Value {
    fn from(value: u32) -> Value {
        Value::Int(value.into())
    }
}

impl From<&'static str> for Value {
    fn from(text: &'static str) -> Value {
        Value::Str(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value::Str(text.into())
    }
}

impl Value {
    /// A map of these entries, in any order.
    pub fn map<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
        let mut entries: Vec<_> = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        entries.sort_by(|a: &(Value, _), b| a.0.cmp(&b.0));
        Value::Map(entries)
    }

    /// The contents of a metadata note.
    pub fn to_message_pack(&self) -> Vec<u8> {
        let mut out = rmp::encode::ByteBuf::with_capacity(1024);
        self.pack(&mut out);
        out.into_vec()
    }

    /// The value of a map's key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let Value::Map(entries) = self else { return None };
        entries.iter().find(|entry| matches!(&entry.0, Value::Str(name) if name == key)).map(|entry| &entry.1)
    }

    fn pack(&self, out: &mut rmp::encode::ByteBuf) {
        // Writing to memory cannot fail.
        match self {
            Value::Bool(value) => _ = rmp::encode::write_bool(out, *value),
            Value::Int(value) => _ = rmp::encode::write_sint(out, *value),
            Value::Big(value) => _ = rmp::encode::write_uint(out, *value),
            Value::Str(text) => _ = rmp::encode::write_str(out, text),
            Value::Array(items) => {
                _ = rmp::encode::write_array_len(out, items.len() as u32);
                items.iter().for_each(|item| item.pack(out));
            }
            Value::Map(entries) => {
                _ = rmp::encode::write_map_len(out, entries.len() as u32);
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|item| item.pack(out));
            }
        }
    }

    /// Appends a YAML document, laid out as LLVM does.
    pub fn print_yaml(&self, out: &mut String) {
        out.push_str("---\n");
        self.print_node(0, true, out);
        out.push_str("...\n");
    }

    fn is_block(&self) -> bool {
        matches!(self, Value::Array(items) if !items.is_empty()) || matches!(self, Value::Map(all) if !all.is_empty())
    }

    /// Prints whole lines. The first is already indented if `continues` is set.
    fn print_node(&self, indent: usize, continues: bool, out: &mut String) {
        let start_line = |index: usize, out: &mut String| {
            out.extend(std::iter::repeat_n(' ', if index == 0 && continues { 0 } else { indent }));
        };
        match self {
            Value::Array(items) if self.is_block() => {
                for (index, item) in items.iter().enumerate() {
                    start_line(index, out);
                    out.push_str("- ");
                    item.print_node(indent + 2, true, out);
                }
            }
            Value::Map(entries) if self.is_block() => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    start_line(index, out);
                    let start = out.len();
                    key.print_scalar(out);
                    out.push(':');
                    let padding = 17usize.saturating_sub(out.len() - start).max(1);
                    if value.is_block() {
                        out.push('\n')
                    } else {
                        out.extend(std::iter::repeat_n(' ', padding))
                    }
                    value.print_node(indent + 2, false, out);
                }
            }
            _ => {
                self.print_scalar(out);
                out.push('\n');
            }
        }
    }

    fn print_scalar(&self, out: &mut String) {
        match self {
            Value::Bool(value) => _ = write!(out, "{value}"),
            Value::Int(value) => _ = write!(out, "{value}"),
            Value::Big(value) => _ = write!(out, "{value}"),
            Value::Str(text) => print_string(text, out),
            Value::Array(_) => out.push_str("[]"),
            Value::Map(_) => out.push_str("{}"),
        }
    }
}

/// Prints text so that it reads back as the same text, and not as a number, a truth value or more YAML.
fn print_string(text: &str, out: &mut String) {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_number =
        matches!(text.as_bytes(), [b'0', b'x' | b'X' | b'b' | b'B' | b'o', ..]) || text.parse::<f64>().is_ok();
    if is_number || text.is_empty() || KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        out.push_str("!str ");
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-^., ".contains(c);
    if text.chars().all(is_plain) && !text.is_empty() && !text.starts_with([' ', '-', ',']) && !text.ends_with(' ') {
        out.push_str(text);
    } else if text.chars().all(|c| (' '..='~').contains(&c) && c != ';') {
        out.extend(["'", &text.replace('\'', "''"), "'"]);
    } else {
        // An assembler would take a semicolon for the start of a comment.
        out.push('"');
        for c in text.chars() {
            if is_plain(c) || !c.is_ascii() { out.push(c) } else { _ = write!(out, "\\x{:02X}", u32::from(c)) }
        }
        out.push('"');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let names = ["n", "12", "a: b", "x\n;"].map(Value::from).to_vec();
        let mut yaml = String::new();
        Value::map([(".names", Value::Array(names)), (".count", 4.into())]).print_yaml(&mut yaml);
        assert_eq!(
            yaml,
            "---\n.count:          4\n.names:\n  - !str n\n  - !str 12\n  - 'a: b'\n  - \"x\\x0A\\x3B\"\n...\n"
        );
    }

    #[test]
    fn message_pack_uses_the_shortest_forms() {
        let value = Value::map([("a", Value::Array(vec![1.into(), 300.into(), true.into()]))]);
        assert_eq!(value.to_message_pack(), [0x81, 0xa1, b'a', 0x93, 1, 0xcd, 1, 44, 0xc3]);
        assert_eq!(Value::from_message_pack(&value.to_message_pack()), Some(value));
    }
}
