//! Expanding a script: each rule in turn rewrites each command line.
//!
//! While a line is expanded, characters that must stay text are masked as Unicode noncharacters: the percent sign of
//! `%%`, and whatever in the test's own path means something to a shell. At the end each comes back, escaped as its
//! place in the line requires, so `%s` is one word wherever the suite is checked out.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::conditional::Choice;
use super::paths::{self, Builtin, Paths};
use super::pattern::Pattern;
use super::{Definition, RunLine, Step, conditional, span};
use crate::ScriptError;

/// The most bytes in all the commands of a test.
const MAX_SCRIPT: usize = 16 << 20;
const MAX_DEFINITIONS: usize = 1000;
const MASKABLE: &str = "% \t'\"&;|<>()*?$`\\";
const FIRST_MASK: u32 = 0xfdd0;
const MASKED_PERCENT: &str = "\u{fdd0}";

static BUILTINS: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let rule = |(key, value): (String, _)| Rule { key: Arc::new(Pattern::literal(&key)), value: Value::Builtin(value) };
    paths::builtins().into_iter().map(rule).collect()
});

/// One substitution.
#[derive(Clone)]
pub struct Rule {
    pub key: Arc<Pattern>,
    pub value: Value,
}

#[derive(Clone)]
pub enum Value {
    Text(String),
    /// Text that refers to the key's groups.
    Template(String),
    Builtin(Builtin),
}

impl Value {
    fn text(&self, paths: Option<&Paths>) -> Cow<'_, str> {
        match self {
            Self::Text(text) | Self::Template(text) => text.into(),
            Self::Builtin(builtin) => mask(&paths.map(|paths| builtin.value(paths)).unwrap_or_default()).into(),
        }
    }
}

impl Rule {
    /// The key and the value as the configuration gave them.
    pub fn describe(&self) -> (&str, String) {
        (&self.key.source, unmask(&self.value.text(None)))
    }
}

/// The rules in force at one point of a script.
pub struct Expander<'a> {
    rules: Vec<Cow<'a, Rule>>,
    paths: Option<&'a Paths>,
    choice: Choice<'a>,
    recursion_limit: Option<u32>,
    definitions: usize,
    /// What the lines so far have left of `MAX_SCRIPT`.
    room: usize,
}

impl<'a> Expander<'a> {
    /// With `paths`, the built-in rules follow the given ones.
    pub fn new(
        rules: impl Iterator<Item = &'a Rule>,
        paths: Option<&'a Paths>,
        choice: Choice<'a>,
        recursion_limit: Option<u32>,
    ) -> Self {
        let builtins = if paths.is_some() { BUILTINS.as_slice() } else { &[] };
        let rules = rules.chain(builtins).map(Cow::Borrowed).collect();
        Self { rules, paths, choice, recursion_limit, definitions: 0, room: MAX_SCRIPT }
    }

    pub fn expand<'s>(mut self, steps: impl Iterator<Item = &'s Step>) -> Result<Vec<RunLine>, ScriptError> {
        let mut lines = Vec::new();
        for step in steps {
            match step {
                Step::Define(definition) => {
                    self.define(definition).map_err(|e| ScriptError::new(definition.line, e))?
                }
                Step::Run(RunLine { line, last_line, label, text }) => {
                    let text = self.line(text).map_err(|message| ScriptError::new(*line, message))?;
                    self.room = self.room.checked_sub(text.len()).ok_or_else(|| ScriptError::new(*line, too_long()))?;
                    lines.push(RunLine { line: *line, last_line: *last_line, label: label.clone(), text });
                }
            }
        }
        Ok(lines)
    }

    fn line(&self, original: &str) -> Result<String, String> {
        // Keys such as " clang " count on a space before the first word.
        let mut line = self.pass(&format!(" {original}"))?;
        if let Some(limit) = self.recursion_limit {
            let mut previous = format!(" {}", original.replace("%%", MASKED_PERCENT).trim_end());
            for _ in 0..limit {
                if line == previous {
                    break;
                }
                previous = line;
                line = self.pass(&previous)?;
            }
            if line != previous {
                let original = original.trim();
                return Err(format!(
                    "Recursive substitution of '{original}' did not complete in the provided recursion limit ({limit})"
                ));
            }
        }
        Ok(unmask(line.trim()))
    }

    fn pass(&self, line: &str) -> Result<String, String> {
        let mut line = conditional::resolve(&line.replace("%%", MASKED_PERCENT), self.choice)?;
        for rule in &self.rules {
            if !rule.key.may_match(&line) {
                continue;
            }
            let is_template = matches!(rule.value, Value::Template(_));
            let replaced = rule.key.replace(&line, &rule.value.text(self.paths), is_template, self.room)?;
            line = replaced.ok_or_else(too_long)?.replace("%%", MASKED_PERCENT);
        }
        line.truncate(line.trim_end().len());
        Ok(line)
    }

    fn define(&mut self, definition: &Definition) -> Result<(), String> {
        let Definition { name, value, redefines, .. } = definition;
        self.definitions += usize::from(!redefines);
        if self.definitions > MAX_DEFINITIONS {
            return Err(format!("Test has more than {MAX_DEFINITIONS} 'DEFINE:' directives"));
        }
        let key = |at: usize| self.rules[at].key.source.as_str();
        let existing: Vec<_> = (0..self.rules.len()).filter(|&at| key(at).contains(name)).collect();
        let rule = Cow::Owned(Rule { key: Arc::new(Pattern::literal(name)), value: Value::Text(value.clone()) });
        let keyword = if *redefines { "REDEFINE:" } else { "DEFINE:" };
        let place = format!("'{keyword}' directive {}", span(definition.line, definition.last_line));
        let fault = match (redefines, existing.as_slice()) {
            (false, []) => {
                self.rules.insert(0, rule);
                return Ok(());
            }
            (true, &[at]) if key(at) == name => {
                self.rules[at] = rule;
                return Ok(());
            }
            (false, _) => format!("Substitution whose pattern contains '{name}' is already defined before {place}"),
            (true, []) => format!("No substitution for '{name}' is defined before {place}"),
            (true, [_]) => format!(
                "Existing substitution whose pattern contains '{name}' does not have the pattern specified by \
                 {place}\nExpected pattern: {name}"
            ),
            (true, _) => format!("Multiple substitutions whose patterns contain '{name}' are defined before {place}"),
        };
        Err(existing.iter().fold(fault, |fault, &at| fault + "\nExisting pattern: " + key(at)))
    }
}

fn too_long() -> String {
    format!("The test's commands are longer than {} MiB after substitutions", MAX_SCRIPT >> 20)
}

/// Makes a path stay text through later substitutions and the shell.
pub fn mask(path: &str) -> String {
    let masked = |c| MASKABLE.find(c).and_then(|at| char::from_u32(FIRST_MASK + at as u32));
    path.chars().map(|c| masked(c).unwrap_or(c)).collect()
}

fn unmask(line: &str) -> String {
    if line.is_ascii() {
        return line.into();
    }
    let mut result = String::new();
    let (mut quote, mut escaped) = (None, false);
    for c in line.chars() {
        let original = (c as u32).checked_sub(FIRST_MASK).and_then(|at| MASKABLE.chars().nth(at as usize));
        match (original, quote) {
            (None, _) => {
                if !escaped && (c == '\'' || c == '"') && quote.is_none_or(|open| open == c) {
                    quote = quote.xor(Some(c));
                }
                result.push(c);
            }
            (Some('%'), _) => result.push('%'),
            (Some(c), _) if escaped => result.push(c),
            (Some('\''), Some('\'')) => result += r"'\''",
            (Some(c @ ('"' | '$' | '\\')), Some('"')) | (Some(c), None) => result.extend(['\\', c]),
            (Some(c), Some(_)) => result.push(c),
        }
        escaped = !escaped && c == '\\' && quote != Some('\'');
    }
    result
}
