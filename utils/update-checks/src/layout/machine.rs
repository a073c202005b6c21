//! The layout of machine IR tests, whose input is either YAML documents or IR.
//!
//! Assertions start a function's body. If that is a single block they go inside it, below its label and its lists.

use super::Page;
use crate::assertions::{Site, Writer};
use crate::output::ir::Definition;
use crate::output::{split_digits, split_run};

#[derive(Clone, Copy, PartialEq)]
enum Zone<'a> {
    Outside,
    /// In a YAML document, with the name of its function if that has been seen.
    Document(Option<&'a str>),
    /// After the label of a function's only block.
    BlockHead(&'a str),
    /// After a `define` line.
    IrHead(&'a str),
    /// Before this line, which ends the function.
    Body(&'static str),
}

impl<'a> Page<'a> {
    pub(super) fn lay_out_machine_functions(&mut self, body: &[usize], writer: &mut Writer<'_>) {
        let mut zone = Zone::Outside;
        for (place, &index) in body.iter().enumerate() {
            if self.keep_if_disabled(index) {
                continue;
            }
            let whole = self.source.line(index);
            let line = whole.trim_start();
            let is_comment = line.is_empty() || line.starts_with(';');
            match zone {
                Zone::BlockHead(name) if !is_comment && !is_label(line) && !is_list(line) => {
                    zone = self.write_machine_function(name, index, true, "...", writer);
                }
                Zone::IrHead(name) if !is_comment => {
                    zone = self.write_machine_function(name, index, false, "}", writer)
                }
                _ => {}
            }
            if zone == Zone::Outside {
                self.keep(index)
            } else {
                self.drop_if_generated(index, ";")
            }
            zone = match zone {
                _ if whole.trim_end_matches(['|', ' ']) == "---" => {
                    self.enter("the module");
                    Zone::Document(None)
                }
                Zone::Outside | Zone::Body("}") if let Some(Definition { name, .. }) = Definition::parse(line) => {
                    self.enter(name);
                    Zone::IrHead(name)
                }
                Zone::Document(_) if line == "..." => Zone::Outside,
                Zone::Body(end) if line == end => Zone::Outside,
                Zone::Document(None) if let Some(name) = function_name(line) => {
                    self.enter(name);
                    Zone::Document(Some(name))
                }
                Zone::Document(Some(name))
                    if line.strip_prefix("body:").is_some_and(|rest| rest.trim_start().starts_with('|')) =>
                {
                    let lines = body[place..].iter().map(|&index| self.source.line(index));
                    let document = lines.take_while(|line| *line != "..." && !line.starts_with("---"));
                    match document.filter(|line| is_label(line.trim_start())).count() {
                        1 => Zone::BlockHead(name),
                        _ => self.write_machine_function(name, index, false, "...", writer),
                    }
                }
                other => other,
            };
        }
    }

    fn write_machine_function(
        &mut self,
        name: &str,
        line: usize,
        is_inside_block: bool,
        end: &'static str,
        writer: &mut Writer<'_>,
    ) -> Zone<'a> {
        let lines = writer.function(name, Site { is_inside_block, ..self.site(line) });
        self.draft().add(lines);
        Zone::Body(end)
    }
}

fn function_name(line: &str) -> Option<&str> {
    let value = line.strip_prefix("name:")?.trim_start().trim_start_matches(['\'', '"']);
    Some(split_run(value, crate::output::is_name_char).0)
}

fn is_label(line: &str) -> bool {
    line.ends_with(':') && line.strip_prefix("bb.").is_some_and(|rest| !split_digits(rest).0.is_empty())
}

/// Recognises `liveins:` and `successors:`.
fn is_list(line: &str) -> bool {
    let (key, rest) = split_run(line, |c| c.is_ascii_lowercase());
    !key.is_empty() && (rest == ":" || rest.starts_with(": "))
}
