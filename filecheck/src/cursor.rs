//! Reading bytes from left to right. What is left stays a slice of the source, so it also tells where an error is.

use std::str::FromStr;

/// How deep parentheses may nest, in regexes and in numeric expressions.
pub(crate) const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self(text)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// What has been read since `earlier` was the rest.
    pub fn since(&self, earlier: &'a [u8]) -> &'a [u8] {
        &earlier[..earlier.len() - self.0.len()]
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn peek(&self) -> Option<u8> {
        self.0.first().copied()
    }

    #[inline]
    pub fn sees(&self, text: &str) -> bool {
        self.0.starts_with(text.as_bytes())
    }

    /// Skips `text` if it comes next.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        self.0.strip_prefix(text.as_bytes()).map(|rest| self.0 = rest).is_some()
    }

    pub fn next(&mut self) -> Option<u8> {
        self.next_if(|_| true)
    }

    pub fn next_if(&mut self, accept: impl FnOnce(u8) -> bool) -> Option<u8> {
        self.peek().filter(|&byte| accept(byte)).map(|_| self.take(1)[0])
    }

    pub fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(length);
        taken
    }

    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a [u8] {
        self.take(self.0.iter().position(|&byte| !accept(byte)).unwrap_or(self.0.len()))
    }

    pub fn skip_blanks(&mut self) -> &mut Self {
        self.take_while(is_blank);
        self
    }

    /// Reads any mark of a radix, as in C: `0x`, `0b`, `0o` or a leading zero.
    pub fn radix(&mut self) -> u32 {
        let (mark, radix) = match self.0 {
            [b'0', b'x' | b'X', ..] => (2, 16),
            [b'0', b'b' | b'B', ..] => (2, 2),
            [b'0', b'o', ..] => (2, 8),
            [b'0', b'0'..=b'9', ..] => (1, 8),
            _ => (0, 10),
        };
        self.take(mark);
        radix
    }

    /// Reads a decimal number. If there is none, or it does not fit, nothing is read.
    pub fn decimal<T: FromStr>(&mut self) -> Option<T> {
        let mut after = *self;
        let number = str::from_utf8(after.take_while(|byte| byte.is_ascii_digit())).ok()?.parse().ok()?;
        *self = after;
        Some(number)
    }
}

/// Whether a byte is a space or a tab.
#[inline]
pub(crate) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub(crate) fn trim_end_blanks(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1)]
}
