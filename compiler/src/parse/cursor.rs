//! Reading tokens, and the errors for unexpected ones.

use std::fmt::Display;

use super::Parser;
use super::lexer::{Lexer, Tok, Token, decimal};
use crate::{Diagnostic, Result};

/// How deep types, constants and metadata may nest.
const MAX_DEPTH: u32 = 128;

impl<'a> Parser<'a> {
    /// Takes the current token.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> Token<'a> {
        let token = self.token;
        self.previous_line = self.lexer.line;
        self.lexer.read(&mut self.token);
        token
    }

    /// The token after the current one.
    pub(super) fn lookahead(&self) -> Token<'a> {
        { self.lexer }.next()
    }

    /// The current token if it is a keyword, else nothing.
    #[inline]
    pub(super) fn word(&self) -> &'a [u8] {
        if self.token.kind == Tok::Word { self.token.text } else { b"" }
    }

    #[inline]
    pub(super) fn at(&self, punctuation: u8) -> bool {
        self.token.kind == Tok::Punct(punctuation)
    }

    fn advance_if(&mut self, condition: bool) -> bool {
        if condition {
            self.advance();
        }
        condition
    }

    #[inline]
    pub(super) fn eat(&mut self, punctuation: u8) -> bool {
        self.advance_if(self.at(punctuation))
    }

    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.advance_if(self.word() == word.as_bytes())
    }

    #[inline]
    pub(super) fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(format_args!("'{}'", char::from(punctuation)))) }
    }

    #[inline]
    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("'{word}'"))) }
    }

    pub(super) fn expect_token(&mut self, kind: Tok, what: &str) -> Result<Token<'a>> {
        if self.token.kind == kind { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    /// Takes a keyword that `lookup` knows.
    #[inline]
    pub(super) fn keyword<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        lookup(self.word()).inspect(|_| _ = self.advance())
    }

    /// A whole number that fits in `T`.
    pub(super) fn count<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let token = self.expect_token(Tok::Number, "a number")?;
        let number = decimal(token.text).and_then(|number| T::try_from(number).ok());
        number.ok_or_else(|| self.error(token, "this number is out of range"))
    }

    /// A power of two, after `align`.
    pub(super) fn alignment(&mut self) -> Result<u32> {
        let parenthesised = self.eat(b'(');
        let token = self.token;
        let align: u64 = self.count()?;
        if parenthesised {
            self.expect(b')')?;
        }
        if !align.is_power_of_two() {
            return Err(self.error(token, "alignment is not a power of two"));
        }
        Ok(align.min(1 << 31) as u32)
    }

    /// Reads items separated by commas, up to and including `close`.
    pub(super) fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }

    /// Passes one token, or everything up to the bracket that matches it.
    pub(super) fn skip_group(&mut self) -> Result<()> {
        let is_closed = match self.token.kind {
            Tok::Punct(b'(' | b'[' | b'{' | b'<') => self.lexer.skip_bracketed(),
            Tok::End | Tok::Invalid => return Err(self.expected("the rest of this construct")),
            _ => true,
        };
        self.advance();
        if is_closed { Ok(()) } else { Err(self.expected("the rest of this construct")) }
    }

    /// Whether the current token continues the line where the last one ended.
    pub(super) fn on_same_line(&self) -> bool {
        let starts_function = matches!(self.word(), b"define" | b"declare");
        self.token.line == self.previous_line && self.token.kind != Tok::End && !starts_function
    }

    /// Runs a step that may call itself.
    pub(super) fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(self.token, format_args!("this is nested more than {MAX_DEPTH} levels deep")));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// Runs `step` at another place in the input, and comes back.
    pub(super) fn visit<T>(&mut self, place: Lexer<'a>, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let saved = (self.lexer, self.token, self.previous_line);
        self.lexer = place;
        self.advance();
        let result = self.nested(step);
        (self.lexer, self.token, self.previous_line) = saved;
        result
    }

    #[cold]
    pub(super) fn error(&self, token: Token<'_>, message: impl Display) -> Diagnostic {
        let line_start = memchr::memrchr(b'\n', &self.lexer.input[..token.start]).map_or(0, |newline| newline + 1);
        Diagnostic { line: token.line, column: (token.start - line_start + 1) as u32, message: message.to_string() }
    }

    #[cold]
    pub(super) fn unsupported(&self, token: Token<'_>, construct: impl Display) -> Diagnostic {
        self.error(token, Diagnostic::unsupported(0, construct).message)
    }

    /// The error for a current token that is not `what`.
    #[cold]
    pub(super) fn expected(&self, what: impl Display) -> Diagnostic {
        let rest = &self.lexer.input[self.token.start..];
        let message = match (self.token.kind, rest) {
            (Tok::End, _) => format!("expected {what}, found the end of the input"),
            (Tok::Invalid, [0xc2, 0xa0, ..] | [0xa0, ..]) => {
                "found a non-breaking space (U+00A0); replace it with an ordinary space".into()
            }
            (Tok::Invalid, [b'"', ..] | [_, b'"', ..]) => "this string has no closing quote".into(),
            (Tok::Invalid, _) => {
                let character = String::from_utf8_lossy(&rest[..rest.len().min(4)]).chars().next().unwrap_or_default();
                format!("unexpected character {character:?} (U+{:04X})", u32::from(character))
            }
            _ => {
                let found = String::from_utf8_lossy(&rest[..(self.lexer.position - self.token.start).min(60)]);
                format!("expected {what}, found '{found}'")
            }
        };
        self.error(self.token, message)
    }
}
