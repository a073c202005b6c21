//! Matching one check's pattern: variables' values go in, and captures come out.

use std::ops::Range;

use crate::directive::Kind;
use crate::numeric::{Block, Format, Unknown};
use crate::pattern::Piece;
use crate::plan::{Check, Origin, Plan};
use crate::regex::{Exhausted, Program, Searcher, Shape, find_literal};
use crate::source::{Fault, MAX_NOTES, lossy};
use crate::variables::{Number, Values, Variable};

/// Why a pattern has no match.
pub(crate) enum Miss<'a> {
    Absent,
    /// It uses values that it cannot have.
    Invalid(Vec<Fault<'a>>),
    /// Its back-references ran out of budget.
    Undecided,
}

/// A variable that the pattern being matched defines.
struct Capture {
    variable: Variable,
    /// For a number.
    format: Option<Format>,
    slot: usize,
    /// Where it last matched in the input.
    range: Range<usize>,
}

pub(crate) struct Matcher<'a> {
    plan: &'a Plan<'a>,
    input: &'a [u8],
    pub values: Values<'a>,
    program: Program,
    searcher: Searcher,
    captures: Vec<Capture>,
}

impl<'a> Matcher<'a> {
    pub fn new(plan: &'a Plan<'a>, input: &'a [u8]) -> Self {
        let (program, searcher, captures) = Default::default();
        Self { plan, input, values: plan.values.clone(), program, searcher, captures }
    }

    /// Finds the first match within a range of the input, and assigns the variables that it defines.
    pub fn find(&mut self, check: &Check<'a>, within: Range<usize>) -> Result<Range<usize>, Miss<'a>> {
        let (text, base) = (&self.input[within.clone()], within.start);
        self.captures.clear();
        if check.origin == Origin::End {
            return Ok(within.end..within.end);
        }
        if check.pieces.is_empty() && !check.text.is_empty() {
            let start = base + find_literal(text, check.text, self.plan.options.ignore_case).ok_or(Miss::Absent)?;
            return Ok(start..start + check.text.len());
        }
        self.compile(check).map_err(Miss::Invalid)?;
        // A pattern that is only empty variables matches nowhere.
        if self.program.is_empty() && !self.plan.pieces(check).iter().any(|piece| piece.regex().is_some()) {
            return Err(Miss::Absent);
        }
        let found =
            self.searcher.find(&self.program, text).map_err(|Exhausted| Miss::Undecided)?.ok_or(Miss::Absent)?;
        for capture in &mut self.captures {
            let range = self.searcher.captured(capture.slot);
            capture.range = base + range.start..base + range.end;
            match capture.format {
                None => self.values.set_string(capture.variable, &text[range]),
                Some(format) => self.values.set_number(capture.variable, format.read(&text[range])),
            }
        }
        // An empty line is found by the newline before it, which is no part of the match.
        Ok(base + found.start + usize::from(check.kind == Kind::Empty)..base + found.end)
    }

    /// What the check that was just matched looks for, unless matching it changes that.
    pub fn shape(&mut self, check: &Check<'a>) -> Option<Shape> {
        let pieces = self.plan.pieces(check);
        if pieces.is_empty() {
            self.program.clear(false, false);
            self.program.literal(check.text);
        }
        let feeds_itself =
            pieces.iter().filter_map(Piece::defined).any(|defined| pieces.iter().any(|piece| piece.uses(defined)));
        (!feeds_itself).then(|| self.program.shape())
    }

    fn compile(&mut self, check: &Check<'a>) -> Result<(), Vec<Fault<'a>>> {
        let (pieces, regexes) = (self.plan.pieces(check), &self.plan.patterns.regexes);
        let numbered = pieces.iter().filter_map(Piece::regex).any(|regex| regexes[regex].recalls);
        self.program.clear(self.plan.options.ignore_case, numbered);
        let mut faults = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Text(text) => self.program.literal(text),
                Piece::Recall(group) => self.program.recall(*group),
                Piece::Regex { regex, grouped: false } => self.program.regex(&regexes[*regex]),
                Piece::Regex { regex, grouped: true } => {
                    self.program.group(false, |program| program.regex(&regexes[*regex]));
                }
                Piece::Use { variable, name } => match self.values.string(*variable) {
                    Some(value) => self.program.literal(value),
                    None => faults.push(undefined(name)),
                },
                Piece::Define { variable, regex } => {
                    self.capture(Some(*variable), None, |program| {
                        regex.iter().for_each(|&regex| program.regex(&regexes[regex]))
                    });
                }
                Piece::Number(block, Some(wildcard)) => {
                    self.capture(block.defines, Some(block.format), |program| program.regex(&regexes[*wildcard]));
                }
                Piece::Number(block, None) => {
                    if let Origin::Line(line) = check.origin {
                        self.values.set_number(Variable::LINE, Number::Known(line.into()));
                    }
                    match self.digits(block) {
                        Ok(digits) => self
                            .capture(block.defines, Some(block.format), |program| program.literal(digits.as_bytes())),
                        Err(found) => faults.extend(found),
                    }
                }
            }
        }
        faults.truncate(MAX_NOTES);
        if faults.is_empty() { Ok(()) } else { Err(faults) }
    }

    /// Compiles `body`, as the definition of `variable` if there is one.
    fn capture(&mut self, variable: Option<Variable>, format: Option<Format>, body: impl FnOnce(&mut Program)) {
        let Some(variable) = variable else { return body(&mut self.program) };
        self.captures.extend(self.program.group(true, body).map(|slot| Capture {
            variable,
            format,
            slot,
            range: 0..0,
        }));
    }

    /// The text that stands for a block's expression.
    fn digits(&self, block: &Block<'a>) -> Result<String, Vec<Fault<'a>>> {
        let explain = |unknown| match unknown {
            Unknown::Undefined(name) => undefined(name),
            Unknown::Overflow => {
                Fault::plain(block.text, "unable to substitute variable or numeric expression: overflow error")
            }
        };
        let Some(expression) = &block.expression else { return Ok(String::new()) };
        let value = expression
            .evaluate(&self.values)
            .map_err(|unknowns| unknowns.into_iter().map(explain).collect::<Vec<_>>())?;
        block.format.write(&value).ok_or_else(|| explain(Unknown::Overflow).into())
    }

    /// A note on each value that is put into the check's pattern.
    pub fn substitutions(&self, check: &Check<'a>) -> Vec<String> {
        let note = |piece: &Piece<'a>| {
            let name = escaped(piece.substituted()?);
            let value = match piece {
                Piece::Number(block, _) => format!("\"{}\"", self.digits(block).ok()?),
                Piece::Use { variable, .. } => quoted(self.values.string(*variable)?),
                _ => return None,
            };
            Some(format!("with \"{name}\" equal to {value}"))
        };
        self.plan.pieces(check).iter().filter_map(note).take(MAX_NOTES).collect()
    }

    /// A note on each variable that the last match defined, with its range, from left to right.
    pub fn captures(&self) -> Vec<(String, Range<usize>)> {
        let name = |capture: &Capture| self.plan.patterns.names.name(capture.variable);
        // Of several definitions of a variable, the last stands.
        let mut captures: Vec<_> = self.captures.iter().rev().collect();
        captures.sort_by_key(|capture| capture.variable);
        captures.dedup_by_key(|capture| capture.variable);
        captures.sort_by_key(|capture| (capture.range.start, capture.format.is_some(), name(capture)));
        captures
            .iter()
            .take(MAX_NOTES)
            .map(|capture| (format!("captured var \"{}\"", lossy(name(capture))), capture.range.clone()))
            .collect()
    }
}

fn undefined(name: &[u8]) -> Fault<'_> {
    Fault::plain(name, format!("undefined variable: {}", lossy(name)))
}

fn quoted(value: &[u8]) -> String {
    if value.iter().all(|&byte| matches!(byte, b' '..=b'~') && byte != b'"') {
        return format!("\"{}\"", lossy(value));
    }
    format!("\"{}\" (escaped value)", escaped(value))
}

/// As in a C string, with octal escapes.
fn escaped(text: &[u8]) -> String {
    let mut out = String::new();
    for &byte in text {
        match byte {
            b'\\' | b'"' | b'\t' | b'\n' => out.extend(byte.escape_ascii().map(char::from)),
            b' '..=b'~' => out.push(byte.into()),
            _ => out.push_str(&format!("\\{byte:03o}")),
        }
    }
    out
}
