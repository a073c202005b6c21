//! Texts that diagnostics point into.

use std::cell::OnceCell;
use std::ops::Range;

/// Newlines are counted once for each block of this size: a table of all lines could outweigh the text.
const BLOCK: usize = 4096;

/// A line and a column, both from 1. Columns count bytes, after runs of blanks have been made one space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line's number.
    pub line: usize,
    /// The column's number.
    pub column: usize,
}

/// A named text.
pub(crate) struct Source {
    pub name: Vec<u8>,
    pub text: Vec<u8>,
    /// How many newlines come before each block.
    newlines: OnceCell<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<Vec<u8>>, text: Vec<u8>) -> Self {
        Self { name: name.into(), text, newlines: OnceCell::new() }
    }

    /// Where a slice of this text starts.
    pub fn place(&self, part: &[u8]) -> Place<'_> {
        self.at(part.as_ptr().addr() - self.text.as_ptr().addr())
    }

    pub fn at(&self, offset: usize) -> Place<'_> {
        debug_assert!(offset <= self.text.len());
        Place { source: self, offset }
    }

    pub fn line_number(&self, offset: usize) -> usize {
        self.newlines()[offset / BLOCK] + count_newlines(&self.text[offset / BLOCK * BLOCK..offset]) + 1
    }

    /// Where a line starts, or the end of the text if it has no such line.
    pub fn line_start(&self, line: usize) -> usize {
        let Some(index) = line.checked_sub(2) else { return 0 };
        let block = self.newlines().partition_point(|&before| before <= index) - 1;
        let start = (block * BLOCK).min(self.text.len());
        let found = memchr::memchr_iter(b'\n', &self.text[start..]).nth(index - self.newlines()[block]);
        found.map_or(self.text.len(), |at| start + at + 1)
    }

    fn newlines(&self) -> &[usize] {
        self.newlines.get_or_init(|| {
            let totals = self.text.chunks(BLOCK).scan(0, |total, block| {
                *total += count_newlines(block);
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        })
    }
}

/// A point in a source.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub source: &'a Source,
    pub offset: usize,
}

impl Place<'_> {
    pub fn position(self) -> Position {
        Position { line: self.source.line_number(self.offset), column: self.offset - self.row_start() + 1 }
    }

    /// A number that tells places apart, even those of different sources.
    pub fn address(self) -> usize {
        self.source.text.as_ptr().addr() + self.offset
    }

    /// The line around the place. Here a lone carriage return ends a line too, though it gets no number.
    pub fn row(self) -> Range<usize> {
        let after = &self.source.text[self.offset..];
        self.row_start()..self.offset + memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())
    }

    fn row_start(self) -> usize {
        memchr::memrchr2(b'\n', b'\r', &self.source.text[..self.offset]).map_or(0, |at| at + 1)
    }
}

pub(crate) fn count_newlines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

/// The most errors, substitutions or captures that are reported of one directive. Each quotes a whole line, so all of
/// them could make the report quadratic.
pub(crate) const MAX_NOTES: usize = 500;

/// Something wrong in a pattern or a definition.
pub(crate) struct Fault<'a> {
    /// Starts where the fault is.
    pub at: &'a [u8],
    pub message: String,
    pub style: Style,
}

/// The small ways in which FileCheck's errors differ, and its users' tests with them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    /// An empty line follows.
    Spaced,
    /// The exit status is 1, not 2.
    Mismatch,
}

impl<'a> Fault<'a> {
    pub fn plain(at: &'a [u8], message: impl Into<String>) -> Self {
        Self { at, message: message.into(), style: Style::Plain }
    }

    pub fn spaced(at: &'a [u8], message: impl Into<String>) -> Self {
        Self { at, message: message.into(), style: Style::Spaced }
    }
}

/// Most faults come alone; conflicts of formats and undefined variables are reported together.
impl<'a> From<Fault<'a>> for Vec<Fault<'a>> {
    fn from(fault: Fault<'a>) -> Self {
        vec![fault]
    }
}

/// Bytes for a message.
pub(crate) fn lossy(text: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(text)
}
