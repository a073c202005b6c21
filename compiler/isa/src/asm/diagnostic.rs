//! Texts that are being read, and messages that point into them.

use std::cell::Cell;
use std::fmt;

use crate::parse::cursor::lossy;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// How much of a long line is shown on each side of the fault.
const CONTEXT: usize = 512;

/// How grave a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A message about a place in a file. It is displayed as `file:line:column: error: ...` over the line and a caret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The byte in the outermost file: the fault itself, or the line that expanded or included it.
    pub offset: usize,
    /// The line's text before the fault, and from it on.
    excerpt: Box<[String; 2]>,
    /// Where the macro that holds the fault was used.
    note: Option<Box<Diagnostic>>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Diagnostic { file, line, column, message, excerpt, .. } = self;
        let [before, after] = &**excerpt;
        let severity = ["error", "warning", "note"][self.severity as usize];
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        write!(f, "{file}:{line}:{column}: {severity}: {message}\n{before}{after}\n{indent}^")?;
        self.note.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

impl std::error::Error for Diagnostic {}

/// A file, or the expansion of a macro.
pub(crate) struct Source<'a> {
    name: &'a str,
    pub text: &'a [u8],
    /// The text that expanded or included this one, and where.
    parent: Option<(&'a Source<'a>, usize)>,
    /// The last offset that was asked about, its line and that line's start: messages come mostly in order.
    last: Cell<(usize, usize, usize)>,
}

impl<'a> Source<'a> {
    /// The name of a macro's expansion.
    pub const EXPANSION: &'static str = "<instantiation>";

    pub fn new(name: &'a str, text: &'a [u8], parent: Option<(&'a Source<'a>, usize)>) -> Source<'a> {
        Source { name, text, parent, last: Cell::new((0, 1, 0)) }
    }

    /// Where the text starts, after any byte-order mark.
    pub fn start(&self) -> usize {
        if self.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
    }

    /// The offset in the outermost file that leads to `at`.
    #[inline]
    pub fn origin(&self, at: usize) -> usize {
        std::iter::successors(Some((self, at)), |(source, _)| source.parent).last().map_or(at, |(_, at)| at)
    }

    /// The number and the start of the line that holds `at`.
    fn line_of(&self, at: usize) -> (usize, usize) {
        let (last, line, start) = self.last.get();
        let between = memchr::memchr_iter(b'\n', &self.text[at.min(last)..at.max(last)]).count();
        let line = if at < last { line - between } else { line + between };
        let start =
            if between == 0 { start } else { memchr::memrchr(b'\n', &self.text[..at]).map_or(0, |end| end + 1) };
        self.last.set((at, line, start));
        (line, start.max(self.start()).min(at))
    }

    pub fn diagnostic(&self, severity: Severity, at: usize, message: &str) -> Diagnostic {
        let at = at.min(self.text.len());
        let (line, start) = self.line_of(at);
        let after = &self.text[at..self.text.len().min(at + CONTEXT)];
        let after = lossy(&after[..memchr::memchr(b'\n', after).unwrap_or(after.len())]);
        let before = lossy(&self.text[start.max(at.saturating_sub(CONTEXT))..at]);
        let message = match after.chars().next() {
            _ if severity != Severity::Error => message.to_owned(),
            Some('\u{a0}') => "a non-breaking space (U+00A0) stands here: replace it with a plain space".into(),
            Some('\x1b') => "a terminal's colour code (ESC) stands here: save the text without colours".into(),
            Some(c) if !c.is_ascii() && c != char::REPLACEMENT_CHARACTER => {
                format!("{message} (found '{c}', U+{:04X})", u32::from(c))
            }
            _ => message.to_owned(),
        };
        let note = self.parent.map(|(parent, at)| {
            let message =
                if self.name == Source::EXPANSION { "while in macro instantiation" } else { "included from here" };
            Box::new(parent.diagnostic(Severity::Note, at, message))
        });
        let (file, excerpt) = (self.name.to_owned(), Box::new([before.into_owned(), after.trim_end().to_owned()]));
        Diagnostic { severity, message, file, line, column: at - start + 1, offset: self.origin(at), excerpt, note }
    }
}
