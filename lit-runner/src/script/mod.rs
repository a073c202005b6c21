//! A test's directives: RUN, DEFINE, REQUIRES and the rest.
//!
//! A keyword counts wherever it stands in a line, so any comment syntax will do, and the rest of the line is its
//! value. The file is scanned as bytes: only a directive's own text has to be UTF-8.

pub(crate) mod condition;
pub(crate) mod conditional;
pub(crate) mod paths;
pub(crate) mod pattern;
pub(crate) mod substitution;

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::ScriptError;

const KEYWORDS: [&str; 9] =
    ["RUN:", "REDEFINE:", "DEFINE:", "XFAIL:", "REQUIRES:", "REQUIRES-ANY:", "UNSUPPORTED:", "ALLOW_RETRIES:", "END."];

/// A command line of a test, with its continuations joined.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct RunLine {
    /// The line where it starts, from 1; 0 for a command that is not from the file.
    pub line: usize,
    /// The line of its last continuation.
    pub last_line: usize,
    /// Its name in the log, such as `RUN: at line 3`.
    pub label: String,
    /// What follows the keyword.
    pub text: String,
}

/// A DEFINE or REDEFINE directive.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Definition {
    /// The line where it starts, from 1.
    pub line: usize,
    /// The line of its last continuation.
    pub last_line: usize,
    /// Whether it is a REDEFINE.
    pub redefines: bool,
    /// With its `%{` and `}`.
    pub name: String,
    /// What the name stands for.
    pub value: String,
}

/// A directive whose place in the file matters.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Step {
    /// A RUN line.
    Run(RunLine),
    /// A DEFINE or REDEFINE.
    Define(Definition),
}

/// All the directives of a test.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Script {
    /// In the order of the file.
    pub steps: Vec<Step>,
    /// Conditions of which one makes the test an expected failure.
    pub xfails: Vec<String>,
    /// Conditions that must all hold.
    pub requires: Vec<String>,
    /// Conditions of which none may hold.
    pub unsupported: Vec<String>,
    /// The number after ALLOW_RETRIES.
    pub retries: Option<u32>,
    /// The line number, keyword and text of each directive that a Python format asked for.
    extra: Vec<(usize, String, String)>,
}

impl Script {
    /// Reads a test file.
    pub fn read(path: &Path) -> Result<Self, ScriptError> {
        Self::read_with(path, &[])
    }

    pub(crate) fn read_with(path: &Path, extra_keywords: &[String]) -> Result<Self, ScriptError> {
        let text =
            std::fs::read(path).map_err(|error| ScriptError::new(1, format!("cannot read the test: {error}")))?;
        Self::parse_with(&text, extra_keywords)
    }

    /// Parses the text of a test.
    pub fn parse(text: &[u8]) -> Result<Self, ScriptError> {
        Self::parse_with(text, &[])
    }

    fn parse_with(text: &[u8], extra_keywords: &[String]) -> Result<Self, ScriptError> {
        // The first command would take all the others for its arguments.
        if memchr::memchr(b'\n', text).is_none() && text.trim_ascii_end().contains(&b'\r') {
            return Err(ScriptError::new(1, "Test's lines end in a carriage return alone; save it with LF or CRLF"));
        }
        let keywords: Vec<_> = KEYWORDS.into_iter().chain(extra_keywords.iter().map(String::as_str)).collect();
        let mut parser = Parser::default();
        for (line, keyword, value) in scan(text, &keywords) {
            let located =
                |message| ScriptError::new(line, format!("{message}\nin {keyword} directive on test line {line}"));
            let value = str::from_utf8(value).map_err(|error| located(bad_byte(value[error.valid_up_to()])))?;
            if keyword == "END." && value.trim().is_empty() {
                break;
            }
            parser.directive(line, keyword, value.trim_end_matches('\r')).map_err(located)?;
        }
        if parser.script.steps.is_empty() && (text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff")) {
            return Err(ScriptError::new(1, "Test is saved as UTF-16; save it as UTF-8"));
        }
        parser.finish()
    }

    /// The RUN lines as written, before substitutions.
    pub fn run_lines(&self) -> impl Iterator<Item = &RunLine> {
        self.steps.iter().filter_map(|step| match step {
            Step::Run(line) => Some(line),
            Step::Define(_) => None,
        })
    }

    pub(crate) fn has_conditionals(&self) -> bool {
        self.steps.iter().any(|(Step::Run(RunLine { text, .. }) | Step::Define(Definition { value: text, .. }))| {
            text.contains("%if ")
        })
    }

    pub(crate) fn require_run_line(&self) -> Result<(), ScriptError> {
        self.run_lines().next().map(drop).ok_or_else(|| ScriptError::new(1, "Test has no 'RUN:' line"))
    }
}

/// The line number, the first keyword and the rest of each line that has one. A keyword ends in `:` or `.`.
fn scan<'a>(text: &'a [u8], keywords: &'a [&str]) -> impl Iterator<Item = (usize, &'a str, &'a [u8])> {
    let mut may_precede = [false; 256];
    keywords
        .iter()
        .filter_map(|keyword| keyword.bytes().nth_back(1))
        .for_each(|byte| may_precede[byte as usize] = true);
    let (mut line, mut consumed) = (1, 0);
    memchr::memchr2_iter(b':', b'.', text).filter_map(move |at| {
        if at <= consumed || !may_precede[text[at - 1] as usize] {
            return None;
        }
        let (before, after) = text.split_at(at + 1);
        let found = keywords.iter().filter(|keyword| before.ends_with(keyword.as_bytes()));
        let keyword = *found.max_by_key(|keyword| keyword.len())?;
        let value = &after[..memchr::memchr(b'\n', after).unwrap_or(after.len())];
        line += memchr::memchr_iter(b'\n', &before[consumed..]).count();
        consumed = before.len() + value.len();
        Some((line, keyword, value))
    })
}

/// A RUN, DEFINE or REDEFINE directive that may yet be continued.
struct Open<'a> {
    keyword: &'a str,
    line: usize,
    last_line: usize,
    text: String,
}

#[derive(Default)]
struct Parser<'a> {
    script: Script,
    open: Option<Open<'a>>,
    /// The first fault that only the end of the file confirms.
    deferred: Option<ScriptError>,
    last_line: usize,
}

impl<'a> Parser<'a> {
    fn directive(&mut self, line: usize, keyword: &'a str, value: &str) -> Result<(), String> {
        self.last_line = line;
        match keyword {
            "RUN:" | "DEFINE:" | "REDEFINE:" => self.step(line, keyword, &with_line_numbers(value, line))?,
            "XFAIL:" => add_conditions(&mut self.script.xfails, value)?,
            "REQUIRES:" => add_conditions(&mut self.script.requires, value)?,
            "REQUIRES-ANY:" => add_conditions(&mut self.script.requires, &value.replace(',', " ||"))?,
            "UNSUPPORTED:" => add_conditions(&mut self.script.unsupported, value)?,
            "ALLOW_RETRIES:" => {
                let bad = |_| format!("INTEGER parser requires the input to be an integer (got {value})");
                if self.script.retries.replace(value.trim().parse().map_err(bad)?).is_some() {
                    self.deferred.get_or_insert(ScriptError::new(line, "Test has more than one ALLOW_RETRIES lines"));
                }
            }
            "END." => {}
            _ => self.script.extra.push((line, keyword.into(), value.into())),
        }
        Ok(())
    }

    fn step(&mut self, line: usize, keyword: &'a str, value: &str) -> Result<(), String> {
        if self.open.as_ref().is_some_and(|open| open.keyword != keyword) {
            self.abandon_open();
        }
        let mut open = self.open.take().unwrap_or(Open { keyword, line, last_line: line, text: String::new() });
        open.last_line = line;
        if keyword == "RUN:" || open.line == line {
            open.text += value.trim_end();
        } else if value.trim().is_empty() {
            return Err("Substitution's continuation is empty".into());
        } else {
            open.text.truncate(open.text.trim_end().len());
            open.text.extend([" ", value.trim()]);
        }
        if open.text.ends_with('\\') {
            open.text.pop();
            self.open = Some(open);
        } else if keyword == "RUN:" {
            let label = format!("RUN: at line {}", open.line);
            self.script.steps.push(Step::Run(RunLine { line: open.line, last_line: line, label, text: open.text }));
        } else {
            self.script.steps.push(Step::Define(Definition::parse(&open)?));
        }
        Ok(())
    }

    fn abandon_open(&mut self) {
        if let Some(Open { keyword, line, last_line, .. }) = self.open.take() {
            let message = format!("Test has unterminated '{keyword}' directive (with '\\') {}", span(line, last_line));
            self.deferred.get_or_insert(ScriptError::new(last_line, message));
        }
    }

    fn finish(mut self) -> Result<Script, ScriptError> {
        self.abandon_open();
        let Script { xfails, requires, unsupported, .. } = &self.script;
        for (keyword, list) in [("XFAIL:", xfails), ("REQUIRES:", requires), ("UNSUPPORTED:", unsupported)] {
            if list.last().is_some_and(|last| last.ends_with('\\')) {
                let message = format!("Test has unterminated '{keyword}' lines (with '\\')");
                self.deferred.get_or_insert(ScriptError::new(self.last_line, message));
            }
        }
        self.deferred.map_or(Ok(self.script), Err)
    }
}

impl Definition {
    fn parse(open: &Open<'_>) -> Result<Self, String> {
        let (name, value) = open.text.split_once('=').ok_or("Substitution's definition does not contain '='")?;
        let name = name.trim();
        let inner = name.strip_prefix("%{").and_then(|rest| rest.strip_suffix('}')).unwrap_or_default();
        if !inner.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            || !inner.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        {
            return Err(format!(
                "Substitution name '{name}' is malformed as it must start with '%{{', it must end with '}}', and the \
                 rest must start with a letter or underscore and contain only alphanumeric characters, hyphens, \
                 underscores, and colons"
            ));
        }
        let redefines = open.keyword == "REDEFINE:";
        Ok(Self {
            line: open.line,
            last_line: open.last_line,
            redefines,
            name: name.into(),
            value: value.trim().into(),
        })
    }
}

fn bad_byte(byte: u8) -> String {
    let what = if byte == 0xa0 { ", a non-breaking space in Latin-1" } else { "" };
    format!("Directive is not valid UTF-8: it has the byte {byte:#04x}{what}")
}

fn span(line: usize, last_line: usize) -> String {
    if line == last_line { format!("at line {line}") } else { format!("from line {line} to {last_line}") }
}

fn add_conditions(list: &mut Vec<String>, value: &str) -> Result<(), String> {
    for (index, part) in value.split(',').map(str::trim).filter(|part| !part.is_empty()).enumerate() {
        let mut item = list.pop_if(|last| index == 0 && last.ends_with('\\')).unwrap_or_default();
        item.pop();
        item += part;
        if item != "*" && !item.ends_with('\\') {
            condition::evaluate(&item, &Default::default())?;
        }
        list.push(item);
    }
    Ok(())
}

/// Replaces `%(line)`, `%(line+N)` and `%(line-N)`.
pub(crate) fn with_line_numbers(text: &str, line: usize) -> String {
    let offset = |inside: &str| {
        let inside = inside.trim_start_matches(' ');
        let digits = inside.strip_prefix(['+', '-'])?.trim_start_matches(' ');
        let amount = i64::from(digits.parse::<u32>().ok()?);
        Some(if inside.starts_with('-') { -amount } else { amount })
    };
    let mut pieces = text.split("%(line");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let parsed = piece.split_once(')').and_then(|(inside, rest)| {
            let offset = if inside.is_empty() { 0 } else { offset(inside)? };
            Some((line as i64 + offset, rest))
        });
        match parsed {
            Some((number, rest)) => result.extend([&number.to_string(), rest]),
            None => result.extend(["%(line", piece]),
        }
    }
    result
}
