//! Finds what was meant as a directive, but checks nothing.
//!
//! FileCheck ignores whatever is not exactly a directive, so a typing error silently disables a check. The difficulty
//! is to leave prose and code alone. Only a word that begins a line or a comment is suspected, and only if it is a
//! small step from a directive of a prefix in use, or has a shape that only directives have.

mod mentions;
mod spelling;

use std::fmt;
use std::ops::Range;

use crate::cursor::Cursor;
use crate::directive::{Kind, Scanner, is_word};
use crate::options::Options;
use crate::report::{Printer, Severity};
use crate::source::Source;

/// Spaces that look like the ordinary one: U+00A0, U+2007 and U+202F.
const NO_BREAK_SPACES: [&str; 3] = ["\u{a0}", "\u{2007}", "\u{202f}"];

/// The sorts of [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mistake {
    /// `CHECK-NETX:` or `CHECk:`
    Misspelled,
    /// `CHECK :`
    SpaceBeforeColon,
    /// `CHECK-NEXT` and no colon.
    MissingColon,
    /// A directive whose prefix no RUN line uses.
    UnusedPrefix,
    /// A non-breaking space in a directive.
    NonBreakingSpace,
}

/// A directive that does not check what it seems to. It prints as `line:column: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// What is wrong.
    pub mistake: Mistake,
    /// The line's number, from 1.
    pub line: usize,
    /// The column in bytes, from 1.
    pub column: usize,
    /// The bytes at fault, counted from the start of the text.
    pub span: Range<usize>,
    /// What to write in their place, if that can be told.
    pub suggestion: Option<String>,
    /// All of this in a sentence.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.line, self.column, self.message)
    }
}

/// Lints a test file, given the options of every FileCheck call that reads it. Their prefixes are the ones in use.
///
/// ```
/// let text = "; CHECK: one\n; CHECK-NETX: two\n; Check that prose is left alone.\n";
/// let warnings = filecheck::lint(text.as_bytes(), [&filecheck::Options::default()]);
/// assert_eq!(warnings.len(), 1);
/// assert_eq!(warnings[0].to_string(), "2:3: 'CHECK-NETX:' is not a directive; did you mean 'CHECK-NEXT:'?");
/// ```
pub fn lint<'a>(text: &[u8], calls: impl IntoIterator<Item = &'a Options>) -> Vec<Warning> {
    let (mut prefixes, mut comments) = (Vec::new(), Vec::new());
    for options in calls {
        prefixes.extend(options.prefixes());
        comments.extend(options.comments());
    }
    Linter::new(prefixes, comments).run(text)
}

/// Lints the check file of one call, and says whether anything was found.
pub(crate) fn report(file: &Source, options: &Options, out: &mut Printer<'_>) -> bool {
    let mentioned = mentions::prefixes(&file.text);
    let warnings = lint(&file.text, mentioned.iter().chain([options]));
    for warning in &warnings {
        out.message(file.at(warning.span.start), warning.span.len(), Severity::Error, &warning.message);
    }
    !warnings.is_empty()
}

/// A mistake within a line.
struct Finding {
    mistake: Mistake,
    span: Range<usize>,
    suggestion: Option<String>,
}

struct Linter<'a> {
    /// The check prefixes in use, sorted.
    prefixes: Vec<&'a str>,
    scanner: Scanner<'a>,
}

impl<'a> Linter<'a> {
    fn new(mut prefixes: Vec<&'a str>, mut comments: Vec<&'a str>) -> Self {
        for list in [&mut prefixes, &mut comments] {
            list.sort_unstable();
            list.dedup();
        }
        Self { scanner: Scanner::new(prefixes.iter().copied(), comments), prefixes }
    }

    fn run(&self, text: &[u8]) -> Vec<Warning> {
        let (mut warnings, mut start) = (Vec::new(), 0);
        for (end, number) in memchr::memchr_iter(b'\n', text).chain([text.len()]).zip(1..) {
            let line = &text[start..end];
            if let Some(Finding { mistake, span, suggestion }) = self.line(line) {
                let message = explain(mistake, &String::from_utf8_lossy(&line[span.clone()]), suggestion.as_deref());
                let (column, span) = (span.start + 1, start + span.start..start + span.end);
                warnings.push(Warning { mistake, line: number, column, span, suggestion, message });
            }
            start = end + 1;
        }
        warnings
    }

    fn line(&self, line: &[u8]) -> Option<Finding> {
        match self.scanner.scan(line).next() {
            Some(directive) if directive.kind == Kind::Comment => None,
            Some(directive) => no_break_space(line, directive.pattern.start),
            None => spelling::examine(line, first_word(line)?, &self.prefixes),
        }
    }
}

fn first_word(line: &[u8]) -> Option<Range<usize>> {
    let mut text = Cursor::new(line);
    let start = text.take_while(|byte| !byte.is_ascii_alphanumeric()).len();
    Some(start..start + text.take_while(is_word).len()).filter(|word| !word.is_empty())
}

fn no_break_space(line: &[u8], from: usize) -> Option<Finding> {
    if line.is_ascii() {
        return None;
    }
    let found = NO_BREAK_SPACES.iter().filter_map(|space| {
        memchr::memmem::find(&line[from..], space.as_bytes()).map(|at| from + at..from + at + space.len())
    });
    let span = found.min_by_key(|span| span.start)?;
    Some(Finding { mistake: Mistake::NonBreakingSpace, span, suggestion: Some(" ".into()) })
}

fn explain(mistake: Mistake, written: &str, suggestion: Option<&str>) -> String {
    let fault = match mistake {
        Mistake::Misspelled => format!("'{written}' is not a directive"),
        Mistake::SpaceBeforeColon => format!("'{written}' is not a directive, because of the space before its colon"),
        Mistake::MissingColon => format!("'{written}' is not a directive without a colon"),
        Mistake::UnusedPrefix => format!("no RUN line uses the prefix of '{written}'"),
        Mistake::NonBreakingSpace => {
            let code = written.chars().next().map_or(0, u32::from);
            return format!("non-breaking space (U+{code:04X}) in a directive; did you mean an ordinary space?");
        }
    };
    suggestion.map_or(fault.clone(), |suggestion| format!("{fault}; did you mean '{suggestion}'?"))
}
