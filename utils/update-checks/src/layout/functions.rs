//! Layouts of IR files: assertions at the top of each function, or all of them at the end.

use super::Page;
use crate::assertions::{OldPatterns, Place, Site, Writer};
use crate::checker::Role;
use crate::draft::Section;
use crate::format::CheckGlobals;
use crate::kind::Kind;
use crate::output::ir::Definition;
use crate::problem::Result;

/// Where a line is.
#[derive(Clone, Copy, PartialEq)]
enum Zone<'a> {
    Outside,
    /// Among the assertions about globals.
    Fenced,
    /// After a `define` line, before the place of the function's assertions.
    Head(&'a str),
    Body,
    /// In a function that is not to be updated.
    Other,
}

impl<'a> Page<'a> {
    pub(super) fn lay_out_in_functions(&mut self, body: &[usize], writer: &mut Writer<'_>) -> Result<()> {
        let owns_globals = self.plan.kind == Kind::Opt && !self.keeps_other_functions();
        let mut awaits_globals = owns_globals;
        let mut zone = Zone::Outside;
        for &index in body {
            if self.keep_if_disabled(index) {
                continue;
            }
            let (line, format) = (self.source.line(index).trim_start(), self.formats.at(index));
            if let Zone::Head(name) = zone {
                if line.is_empty() || (line.starts_with(';') && self.directives[index].is_none()) {
                    self.keep(index);
                    continue;
                }
                let lines = writer.function(name, self.site(index));
                self.draft().add(lines);
                zone = Zone::Body;
            }
            if let Some(Definition { name, .. }) = Definition::parse(line) {
                if std::mem::take(&mut awaits_globals) {
                    self.write_globals(Place::BeforeFunctions, index, writer)?;
                }
                self.enter(name);
                self.keep(index);
                zone = if format.selects(name) { Zone::Head(name) } else { Zone::Other };
                continue;
            }
            match zone {
                Zone::Body => self.drop_if_generated(index, ";"),
                Zone::Outside | Zone::Fenced if owns_globals => zone = self.drop_if_about_globals(index, zone),
                _ => self.keep(index),
            }
            if line.starts_with('}') && crate::output::ir::code(line) == "}" {
                zone = Zone::Outside;
            }
        }
        if let Zone::Head(name) = zone {
            let lines = writer.function(name, self.site(usize::MAX));
            self.draft().add(lines);
        }
        if owns_globals {
            self.write_globals(Place::AfterFunctions, usize::MAX, writer)?;
        }
        Ok(())
    }

    /// Whether `--function` leaves assertions in place. They may use the variables of the old ones about globals.
    fn keeps_other_functions(&self) -> bool {
        let header = &self.formats.header;
        let labels = || self.directives.iter().flatten().filter(|directive| directive.role == Role::Label);
        header.function.is_some()
            && header.check_globals() != CheckGlobals::All
            && labels().any(|label| !header.selects(labelled_function(label.pattern)))
    }

    /// Outside functions, drops fences, and assertions that name a global or a variable with those that follow them.
    fn drop_if_about_globals(&mut self, index: usize, zone: Zone<'a>) -> Zone<'a> {
        let is_fence = self.source.line(index).trim_start() == ";.";
        let is_global = self.directives[index].as_ref().is_some_and(|directive| {
            directive.pattern.contains('@') || directive.pattern.contains("[[") || self.proposal.draft.is_dropping()
        });
        if !is_fence && !is_global {
            self.keep(index);
            return Zone::Outside;
        }
        self.draft().enter(Section::Globals);
        self.drop(index);
        if !is_fence && zone != Zone::Fenced {
            self.proposal.hand_written.get_or_insert(index);
        }
        if is_fence { Zone::Fenced } else { zone }
    }

    fn write_globals(&mut self, place: Place, line: usize, writer: &mut Writer<'_>) -> Result<()> {
        let lines = writer.globals(place, self.formats.at(line))?;
        self.draft().enter(Section::Globals);
        self.draft().add(lines);
        Ok(())
    }

    pub(super) fn lay_out_at_end(&mut self, body: &[usize], writer: &mut Writer<'_>) -> Result<()> {
        self.draft().is_indivisible = true;
        for &index in body {
            if self.keep_if_disabled(index) {
                continue;
            }
            if let Some(label) = self.directives[index].as_ref().filter(|directive| directive.role == Role::Label) {
                self.enter(labelled_function(label.pattern));
            }
            if self.source.line(index).trim_start() == ";." {
                self.drop(index)
            } else {
                self.drop_if_generated(index, ";")
            }
        }
        let has_globals = self.plan.kind == Kind::Opt;
        if has_globals {
            self.write_globals(Place::BeforeFunctions, usize::MAX, writer)?;
        }
        let lines = writer.all_functions(self.site(usize::MAX));
        self.enter("all functions");
        self.draft().add(lines);
        if has_globals {
            self.write_globals(Place::AfterFunctions, usize::MAX, writer)?;
        }
        Ok(())
    }

    pub(super) fn site(&self, line: usize) -> Site<'a> {
        // In a machine IR file, IR is an indented block of YAML.
        let marker = if self.plan.kind == Kind::Llc && self.plan.reads_mir { "  ;" } else { ";" };
        Site { format: self.formats.at(line), marker, is_inside_block: false }
    }

    /// The patterns that follow each label of an IR function.
    pub(super) fn old_patterns(&self) -> OldPatterns<'a> {
        let mut patterns = OldPatterns::default();
        let mut current = None;
        for directive in &self.directives {
            current.take_if(|(_, prefix)| directive.as_ref().is_none_or(|directive| directive.prefix != *prefix));
            match (directive, current) {
                (Some(label), _) if label.role == Role::Label => {
                    // Version 1's label with a signature has no parenthesis, and LLVM's script takes no names from it.
                    current = Definition::parse_tail(label.pattern).map(|function| (function.name, label.prefix));
                    current.inspect(|key| drop(patterns.insert(*key, Vec::new())));
                }
                (Some(directive), Some(key)) if directive.role != Role::Same => {
                    patterns.entry(key).or_default().push(directive.pattern);
                }
                _ => {}
            }
        }
        patterns
    }
}

/// The name in a label such as `f:` or `define void @f(`.
fn labelled_function(pattern: &str) -> &str {
    let pattern = pattern.strip_prefix("define {{[^@]+}}").unwrap_or(pattern);
    let name = pattern.split_once('@').map_or(pattern, |(_, name)| name);
    name.split([':', '(']).next().unwrap_or(name)
}
