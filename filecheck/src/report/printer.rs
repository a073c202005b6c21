//! Buffered output with colours, and messages in the compiler style: place, text, source line, caret.

use std::io::Write;

use crate::source::Place;

const TAB_STOP: usize = 8;
/// Output is passed on in pieces of about this size.
const BUFFER: usize = 1 << 16;

/// The escape sequences that FileCheck uses.
pub(super) mod colour {
    pub const RESET: &str = "\x1b[0m";
    pub const BOLD: &str = "\x1b[1m";
    pub const GREY: &str = "\x1b[0;1;30m";
    pub const RED: &str = "\x1b[0;1;31m";
    pub const GREEN: &str = "\x1b[0;1;32m";
    pub const BLUE: &str = "\x1b[0;1;34m";
    pub const MAGENTA: &str = "\x1b[0;1;35m";
    pub const CYAN: &str = "\x1b[0;1;36m";
    pub const ON_CYAN: &str = "\x1b[0;1;46m";
}

#[derive(Clone, Copy)]
pub(crate) enum Severity {
    Error,
    Remark,
    Note,
}

/// Writes to a stream, and flushes when dropped. Errors are ignored: the exit status is the verdict either way.
pub(crate) struct Printer<'a> {
    stream: &'a mut dyn Write,
    buffer: Vec<u8>,
    pub(super) has_colour: bool,
}

impl<'a> Printer<'a> {
    pub fn new(stream: &'a mut dyn Write, has_colour: bool) -> Self {
        Self { stream, buffer: Vec::new(), has_colour }
    }

    pub fn text(&mut self, text: impl AsRef<[u8]>) {
        for piece in text.as_ref().chunks(BUFFER) {
            self.buffer.extend_from_slice(piece);
            if self.buffer.len() >= BUFFER {
                self.flush();
            }
        }
    }

    pub fn line(&mut self, text: impl AsRef<[u8]>) {
        self.text(text);
        self.text("\n");
    }

    pub fn flush(&mut self) {
        let _ = self.stream.write_all(&self.buffer);
        self.buffer.clear();
    }

    pub(super) fn repeat(&mut self, byte: u8, count: usize) {
        let run = [byte; 128];
        (0..count).step_by(run.len()).for_each(|done| self.text(&run[..run.len().min(count - done)]));
    }

    pub(super) fn colour(&mut self, code: &str) {
        if self.has_colour {
            self.text(code);
        }
    }

    pub(super) fn coloured(&mut self, code: &str, text: impl AsRef<[u8]>) {
        self.colour(code);
        self.text(text);
        self.colour(colour::RESET);
    }

    /// Prints a message about a place, underlining `length` bytes there.
    pub fn message(&mut self, place: Place<'_>, length: usize, severity: Severity, text: &str) {
        let position = place.position();
        let numbers = format!(":{}:{}: ", position.line, position.column);
        self.coloured(colour::BOLD, [&place.source.name, numbers.as_bytes()].concat());
        match severity {
            Severity::Error => self.coloured(colour::RED, "error: "),
            Severity::Remark => self.coloured(colour::BLUE, "remark: "),
            Severity::Note => self.coloured(colour::GREY, "note: "),
        }
        self.coloured(colour::BOLD, [text, "\n"].concat());
        let row = &place.source.text[place.row()];
        self.source_line(row);
        // Where a character is more than a byte, the caret's column is not known.
        if row.is_ascii() {
            self.caret_line(row, position.column - 1, length);
        }
    }

    fn source_line(&mut self, row: &[u8]) {
        let (mut start, mut width) = (0, 0);
        for tab in memchr::memchr_iter(b'\t', row) {
            self.text(&row[start..tab]);
            let after = width_after(width, &row[start..=tab]);
            self.repeat(b' ', after - width - (tab - start));
            (start, width) = (tab + 1, after);
        }
        self.line(&row[start..]);
    }

    fn caret_line(&mut self, row: &[u8], at: usize, length: usize) {
        let next = row.len().min(at + 1);
        let before = width_after(0, &row[..at]);
        let caret = width_after(before, &row[at..next]).max(before + 1);
        let end = width_after(caret, &row[next..row.len().min(at + length).max(next)]);
        self.colour(colour::GREEN);
        self.repeat(b' ', before);
        self.repeat(b'^', caret - before);
        self.repeat(b'~', end - caret);
        self.text("\n");
        self.colour(colour::RESET);
    }
}

impl Drop for Printer<'_> {
    fn drop(&mut self) {
        self.flush();
        let _ = self.stream.flush();
    }
}

/// How wide a line of `width` is once `text` is added, with tabs expanded.
fn width_after(mut width: usize, text: &[u8]) -> usize {
    let mut start = 0;
    for tab in memchr::memchr_iter(b'\t', text) {
        width = (width + tab - start + 1).next_multiple_of(TAB_STOP);
        start = tab + 1;
    }
    width + text.len() - start
}
