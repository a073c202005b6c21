//! Turns lines of output into patterns: white space is made uniform, what FileCheck would read as syntax is escaped,
//! and details that change for no good reason become regular expressions.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::{Captures, Regex, RegexBuilder};

use super::split_run;
use crate::format::Format;

/// A rewrite that some target asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// An x86 shuffle is checked by its comment, which says the same as its operands more plainly.
    Shuffle,
    Spill,
    StackOffset,
    RipSymbol,
    ConstantPool,
    /// `retl` and `retq`, merged only when that lets RUN lines agree.
    Return,
    LoopComment,
    EmptyComment,
}

impl Rule {
    pub fn is_enabled(self, format: &Format) -> bool {
        match self {
            Self::StackOffset => !format.no_x86_scrub_sp,
            Self::RipSymbol => format.x86_scrub_rip,
            Self::Return => false,
            _ => true,
        }
    }

    /// Text without which the rule cannot apply, so that most expressions are never compiled; what it matches; and
    /// what that becomes.
    fn definition(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Shuffle => (
                " = ",
                r"^( *[[:word:]]+) [^#\n]+#+ ((?:mem|[xyz]mm[0-9]+)(?: \{%k[0-9]+\}(?: \{z\})?)? = (.*))$",
                "$1 {{.*#+}} $2",
            ),
            Self::Spill => ("p)", r"-?[0-9]+\(%([er])[bs]p\)(.*(?:Reload|Spill))$", "{{[-0-9]+}}(%${1}{{[sb]}}p)$2"),
            Self::StackOffset => ("sp)", r"[0-9]+(\(%[er]sp\))", "{{[0-9]+}}$1"),
            Self::RipSymbol => ("(%rip)", r"[.[:word:]]+\(%rip\)", "{{.*}}(%rip)"),
            Self::ConstantPool => ("LCPI", r"\.?LCPI[0-9]+_[0-9]+", r"{{\.?LCPI[0-9]+_[0-9]+}}"),
            Self::Return => ("ret", "ret[lq]", "ret{{[l|q]}}"),
            Self::LoopComment => (" Loop", "# (?:in Loop|=>This Inner Loop Header):.*", "#"),
            Self::EmptyComment => ("#\n", r"([^ \n]) *#$", "$1"),
        }
    }

    /// The rewritten body, unless the rule finds nothing in it.
    pub fn apply(self, body: &str, format: &Format) -> Option<String> {
        static COMPILED: [OnceLock<Regex>; Rule::EmptyComment as usize + 1] = [const { OnceLock::new() }; _];
        let (needed, pattern, replacement) = self.definition();
        if !body.contains(needed) {
            return None;
        }
        let compile = || RegexBuilder::new(pattern).multi_line(true).build().expect("the rules are valid expressions");
        let spares_memory = self == Self::Shuffle && format.no_x86_scrub_mem_shuffle;
        let rewritten = COMPILED[self as usize].get_or_init(compile).replace_all(body, |found: &Captures<'_>| {
            let mut text = String::new();
            found.expand(if spares_memory && found[3].contains("mem") { "$0" } else { replacement }, &mut text);
            text
        });
        if let Cow::Owned(body) = rewritten { Some(body) } else { None }
    }
}

/// A body of assembly. An indented line keeps its first blank, and one more space if it had several.
pub fn assembly(lines: &[&str]) -> String {
    body(lines, |_, indent, _| indent.chars().next().map_or(0, width) + usize::from(indent.len() > 1))
}

/// A body of IR or of an analysis. Indentation stays, except that LLVM's scripts strip it before a one-letter word.
pub fn indented(lines: &[&str]) -> String {
    body(lines, |index, indent, text| {
        let starts_with_letter = text.chars().nth(1).is_some_and(is_blank);
        let kept = if starts_with_letter { usize::from(index == 0) } else { indent.len() };
        indent.chars().take(kept).fold(0, |column, c| if c == '\t' { column / 2 * 2 + 2 } else { column + 1 })
    })
}

/// Joins lines with single spaces between words, indented as `columns` says from a line's index, indentation and text.
fn body(lines: &[&str], columns: fn(usize, &str, &str) -> usize) -> String {
    let mut body = String::with_capacity(lines.iter().map(|line| line.len() + 2).sum());
    for (index, line) in lines.iter().enumerate() {
        let (indent, text) = split_run(line, is_blank);
        let mut gap = columns(index, indent, text);
        for word in escape(text).split_ascii_whitespace() {
            body.extend(std::iter::repeat_n(' ', std::mem::replace(&mut gap, 1)));
            body.push_str(word);
        }
        body.push('\n');
    }
    body
}

fn is_blank(c: char) -> bool {
    c == ' ' || c == '\t'
}

fn width(blank: char) -> usize {
    if blank == '\t' { 2 } else { 1 }
}

/// Makes `{{` and `[[` match themselves.
pub fn escape(text: &str) -> Cow<'_, str> {
    let doubled = text.as_bytes().windows(2).any(|pair| pair[0] == pair[1] && matches!(pair[0], b'{' | b'['));
    if !doubled && (text.is_ascii() || !text.contains(char::REPLACEMENT_CHARACTER)) {
        return Cow::Borrowed(text);
    }
    let (mut escaped, mut rest) = (String::new(), text);
    while let Some(c) = rest.chars().next() {
        let run;
        (run, rest) = split_run(rest, |other| other == c);
        if c == char::REPLACEMENT_CHARACTER {
            // It stands for bytes that are not UTF-8.
            escaped.push_str("{{.+}}");
        } else if run.len() > 1 && matches!(c, '{' | '[') {
            escaped.push_str(&["{{", &format!("\\{c}").repeat(run.len()), "}}"].concat());
        } else {
            escaped.push_str(run);
        }
    }
    Cow::Owned(escaped)
}
