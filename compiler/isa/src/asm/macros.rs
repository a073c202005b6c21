//! Macros and repetition: text that is read again, with arguments in place of `\name`.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::directives::skip_rest;
use super::{Assembler, Flow, Severity, Source};
use crate::parse::cursor::{Cursor, Result, fail, is_name_byte, lossy, require};

/// How deep macros, repetitions and included files may nest.
const MOST_NESTING: u32 = 100;
/// How many bytes all of them together may expand to.
const MOST_EXPANDED: usize = 64 << 20;
/// How many errors and warnings they may give. One mistake in a repetition can give millions.
const MOST_MESSAGES: u32 = 1000;
const MOST_PARAMETERS: usize = 256;
/// What each expansion counts for besides its text, so that empty ones are bounded too.
const EXPANSION_COST: usize = 16;
const TOO_MUCH: &str = "macros and repetitions expand to more than 64 MiB";

#[derive(Default)]
struct Parameter {
    name: Vec<u8>,
    default: Vec<u8>,
    is_required: bool,
    takes_rest: bool,
}

pub(super) struct Macro {
    parameters: Vec<Parameter>,
    body: Vec<u8>,
    /// How often it has been expanded, for `\+`.
    uses: std::cell::Cell<usize>,
}

#[derive(Default)]
pub(super) struct Macros {
    definitions: FxHashMap<Vec<u8>, Rc<Macro>>,
    /// How many macros have been expanded, for `\@`.
    uses: usize,
    /// How many are being expanded.
    open: u32,
    depth: u32,
    expanded: usize,
    messages: u32,
}

impl Macros {
    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Rc<Macro>> {
        if self.definitions.is_empty() { None } else { self.definitions.get(name).cloned() }
    }

    pub fn remove(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (at, name) = (cursor.at, cursor.expect_name("expected identifier in '.purgem' directive")?);
        self.definitions
            .remove(name)
            .map_or_else(|| fail(at, format!("macro '{}' is not defined", lossy(name))), |_| Ok(()))
    }
}

/// Finds the lines up to the directive that closes the block, and leaves `cursor` after that directive.
pub(super) fn block(cursor: &mut Cursor, openers: &[&str], closers: &[&str], at: usize) -> Result<Range<usize>> {
    let (start, mut depth) = (cursor.next_line(), 0);
    loop {
        let line = cursor.next_line();
        *cursor = Cursor::new(cursor.text, line);
        if line == cursor.text.len() {
            return fail(at, format!("no matching '{}' in definition", closers[0]));
        }
        let name = cursor.name().unwrap_or_default();
        let is_among = |names: &[&str]| names.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name));
        if is_among(closers) && depth == 0 {
            return Ok(start..line);
        }
        depth += i32::from(is_among(openers)) - i32::from(is_among(closers));
    }
}

fn repeated_block(cursor: &mut Cursor, at: usize) -> Result<Range<usize>> {
    block(cursor, &[".rept", ".rep", ".irp", ".irpc"], &[".endr"], at)
}

/// Reads one argument: up to a comma, or a blank that is not beside an operator or inside brackets.
fn argument<'t>(cursor: &mut Cursor<'t>) -> &'t [u8] {
    let is_operator = |byte: u8| b"+-~/*=|^&!<>%".contains(&byte);
    let (start, mut end, mut depth) = (cursor.at, cursor.at, 0u32);
    while !cursor.at_end() && (depth > 0 || cursor.peek() != b',') {
        if cursor.at > end && depth == 0 && !is_operator(cursor.peek()) && !is_operator(cursor.text[end - 1]) {
            break;
        }
        let length = match cursor.peek() {
            b'"' => cursor.string_length(),
            bracket => {
                depth = (depth + u32::from(b"([".contains(&bracket))).saturating_sub(b")]".contains(&bracket).into());
                1
            }
        };
        end = cursor.at + length;
        cursor.advance(length);
    }
    match &cursor.text[start..end] {
        [b'"', contents @ .., b'"'] => contents,
        text => text,
    }
}

fn parameter(cursor: &mut Cursor) -> Result<Parameter> {
    let name = cursor.expect_name("expected identifier in '.macro' directive")?.to_vec();
    let mut parameter = Parameter { name, ..Parameter::default() };
    if cursor.eat(b':') {
        match (cursor.at, cursor.name().unwrap_or_default()) {
            (_, b"req") => parameter.is_required = true,
            (_, b"vararg") => parameter.takes_rest = true,
            (at, _) => return fail(at, "expected 'req' or 'vararg'"),
        }
    }
    if cursor.eat(b'=') {
        parameter.default = argument(cursor).to_vec();
    }
    cursor.eat(b',');
    Ok(parameter)
}

impl Macro {
    /// Reads the arguments of a use, by position or as `name=value`.
    fn arguments<'a>(&'a self, cursor: &mut Cursor<'a>, at: usize) -> Result<Vec<&'a [u8]>> {
        let mut values: Vec<&[u8]> = vec![&[]; self.parameters.len()];
        let mut position = 0;
        while !cursor.at_end() {
            let (mut ahead, start) = (*cursor, cursor.at);
            if let Some(name) = ahead.name().filter(|_| ahead.byte(1) != b'=' && ahead.eat(b'=')) {
                let Some(named) = self.parameters.iter().position(|parameter| parameter.name == name) else {
                    return fail(start, format!("parameter named '{}' does not exist", lossy(name)));
                };
                (position, *cursor) = (named, ahead);
            }
            require(position < values.len(), start, "too many positional arguments")?;
            values[position] = if self.parameters[position].takes_rest {
                let start = cursor.at;
                skip_rest(cursor);
                cursor.text[start..cursor.at].trim_ascii()
            } else {
                argument(cursor)
            };
            cursor.eat(b',');
            position += 1;
        }
        for (value, parameter) in values.iter_mut().zip(&self.parameters).filter(|(value, _)| value.is_empty()) {
            if parameter.is_required {
                return fail(at, format!("missing value for required parameter '{}'", lossy(&parameter.name)));
            }
            *value = &parameter.default;
        }
        Ok(values)
    }
}

/// `body` with `value_of(name)` in place of each `\name` that has one. It stops once it is longer than `room`.
fn substitute<'v>(body: &[u8], room: usize, value_of: impl Fn(&[u8]) -> Option<&'v [u8]>) -> Vec<u8> {
    let (mut text, mut rest) = (Vec::with_capacity(body.len()), body);
    while let Some(backslash) = memchr::memchr(b'\\', rest).filter(|_| text.len() <= room) {
        text.extend_from_slice(&rest[..backslash]);
        rest = &rest[backslash + 1..];
        let (length, value) = match rest {
            [b'(', b')', ..] => (2, Some(&[][..])),
            [b'@' | b'+', ..] => (1, value_of(&rest[..1])),
            _ => {
                let length = rest.iter().take_while(|&&byte| is_name_byte(byte) && byte != b'?').count();
                (length, value_of(&rest[..length]))
            }
        };
        text.extend_from_slice(value.unwrap_or(b"\\"));
        rest = &rest[if value.is_some() { length } else { 0 }..];
    }
    text.extend_from_slice(rest);
    text
}

impl Assembler<'_, '_> {
    /// Assembles lines on behalf of the statement at `at`.
    pub(super) fn nested(&mut self, source: &Source, range: Range<usize>, at: usize) -> Result<()> {
        self.macros.expanded = self.macros.expanded.saturating_add(range.len() + EXPANSION_COST);
        let is_too_deep = self.macros.depth == MOST_NESTING;
        if is_too_deep || self.macros.expanded > MOST_EXPANDED {
            // Going on would repeat the error without end.
            self.flow = Flow::Stop;
            return fail(at, if is_too_deep { "macros cannot be nested more than 100 levels deep" } else { TOO_MUCH });
        }
        self.macros.depth += 1;
        self.lines(source, range);
        self.macros.depth -= 1;
        Ok(())
    }

    /// Reports a message, and stops if expansions have given too many.
    pub(super) fn say(&mut self, source: &Source, severity: Severity, at: usize, message: &str) {
        (self.report)(source.diagnostic(severity, at, message));
        self.macros.messages += u32::from(self.macros.depth > 0);
        if self.macros.messages > MOST_MESSAGES && std::mem::replace(&mut self.flow, Flow::Stop) != Flow::Stop {
            (self.report)(source.diagnostic(
                Severity::Error,
                at,
                "macros and repetitions have given more than 1000 messages",
            ));
        }
    }

    fn expand<'v>(
        &mut self,
        body: &[u8],
        value_of: impl Fn(&[u8]) -> Option<&'v [u8]>,
        parent: &Source,
        at: usize,
    ) -> Result<()> {
        let text = substitute(body, MOST_EXPANDED.saturating_sub(self.macros.expanded), value_of);
        self.nested(&Source::new(Source::EXPANSION, &text, Some((parent, at))), 0..text.len(), at)
    }

    pub(super) fn define_macro(&mut self, cursor: &mut Cursor, at: usize) -> Result<()> {
        let mut header = *cursor;
        let body = cursor.text[block(cursor, &[".macro"], &[".endm", ".endmacro"], at)?].to_vec();
        let name = header.expect_name("expected identifier in '.macro' directive")?;
        header.eat(b',');
        let mut parameters = Vec::new();
        while !header.at_end() {
            require(parameters.len() < MOST_PARAMETERS, header.at, "a macro cannot have more than 256 parameters")?;
            parameters.push(parameter(&mut header)?);
        }
        if self.macros.definitions.contains_key(name) {
            return fail(at, format!("macro '{}' is already defined", lossy(name)));
        }
        self.macros.definitions.insert(name.to_vec(), Rc::new(Macro { parameters, body, uses: 0.into() }));
        Ok(())
    }

    pub(super) fn expand_macro(
        &mut self,
        definition: &Macro,
        source: &Source,
        cursor: &mut Cursor,
        at: usize,
    ) -> Result<()> {
        let mut ahead = *cursor;
        let values = definition.arguments(&mut ahead, at)?;
        cursor.at = ahead.at;
        let counts =
            [self.macros.uses, definition.uses.replace(definition.uses.get() + 1)].map(|count| count.to_string());
        let value_of = |name: &[u8]| match name {
            b"@" | b"+" => Some(counts[usize::from(name == b"+")].as_bytes()),
            _ => definition
                .parameters
                .iter()
                .position(|parameter| parameter.name == name)
                .map(|position| values[position]),
        };
        let conditions = self.conditions.len();
        self.macros.uses += 1;
        self.macros.open += 1;
        let result = self.expand(&definition.body, value_of, source, at);
        self.macros.open -= 1;
        if self.flow == Flow::LeaveMacro {
            self.flow = Flow::Go;
            self.conditions.truncate(conditions);
        }
        result
    }

    pub(super) fn leave_macro(&mut self, at: usize) -> Result<()> {
        require(self.macros.open > 0, at, "unexpected '.exitm' in file, no current macro definition")?;
        self.flow = Flow::LeaveMacro;
        Ok(())
    }

    pub(super) fn repeat(&mut self, source: &Source, cursor: &mut Cursor, at: usize) -> Result<()> {
        let (count_at, count) = (cursor.at, self.absolute(cursor));
        let body = repeated_block(cursor, at)?;
        let Ok(count) = usize::try_from(count?) else { return fail(count_at, "Count is negative") };
        if count.saturating_mul(body.len() + EXPANSION_COST) > MOST_EXPANDED.saturating_sub(self.macros.expanded) {
            self.flow = Flow::Stop;
            return fail(count_at, TOO_MUCH);
        }
        let text = &source.text[body.clone()];
        let has_counter = memchr::memmem::find(text, b"\\+").is_some();
        for round in 0..count {
            if self.flow != Flow::Go {
                break;
            } else if has_counter {
                let round = round.to_string();
                self.expand(text, |name| (name == b"+").then_some(round.as_bytes()), source, at)?;
            } else {
                // Read in place, so that messages give the file's own lines.
                self.nested(source, body.clone(), at)?;
            }
        }
        Ok(())
    }

    /// `.irp NAME, VALUES` and `.irpc NAME, LETTERS`.
    pub(super) fn repeat_for_each(
        &mut self,
        by_letter: bool,
        source: &Source,
        cursor: &mut Cursor,
        at: usize,
    ) -> Result<()> {
        let mut header = *cursor;
        let body = &source.text[repeated_block(cursor, at)?];
        let parameter = header.expect_name("expected identifier in '.irp' directive")?;
        let mut values = Vec::new();
        while header.eat(b',') || !header.at_end() {
            values.push(argument(&mut header));
        }
        if by_letter {
            values = values.into_iter().flat_map(|letters| letters.chunks(1)).collect();
        }
        for value in values {
            if self.flow == Flow::Go {
                self.expand(body, |name| (name == parameter).then_some(value), source, at)?;
            }
        }
        Ok(())
    }
}
