//! Splits the input into tokens that borrow from it.

// The other searches first ask the processor what it has, which in a virtual machine takes as long as a small file.
use memchr::arch::all::memchr::{One, Two};

/// The class of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tok {
    /// A keyword or type name.
    Word,
    /// `%name`.
    Local,
    /// `@name`.
    Global,
    /// `name:`.
    Label,
    /// An integer or floating-point literal.
    Number,
    /// `"text"`.
    Text,
    /// `!name`, `!0`, or `!` alone before a brace or string.
    Meta,
    /// `#0` or `#dbg_value`.
    Hash,
    /// `$name` or `^0`.
    Other,
    /// One byte of punctuation.
    Punct(u8),
    /// A byte that starts no token, or a string without its end.
    Invalid,
    End,
}

/// A token. Its text has no sigil, quotes or colon, and keeps its escapes.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Tok,
    pub text: &'a [u8],
    /// The offset of its first byte in the input.
    pub start: usize,
    pub line: u32,
}

/// A position in the input.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    pub input: &'a [u8],
    pub position: usize,
    pub line: u32,
}

const IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || matches!(byte as u8, b'-' | b'$' | b'.' | b'_' | b'\\');
        byte += 1;
    }
    table
};

/// The bytes that mean nothing to a search for a closing bracket.
const IS_PLAIN: [bool; 256] = {
    let mut table = IN_NAME;
    let mut byte = 0;
    while byte < 128 {
        table[byte] |= matches!(byte as u8, b' ' | b',' | b':' | b'!' | b'%' | b'@' | b'=' | b'|');
        byte += 1;
    }
    table
};

impl<'a> Lexer<'a> {
    fn peek(&self) -> u8 {
        self.input.get(self.position).copied().unwrap_or(0)
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\r' => self.position += 1,
                b'\n' => (self.position, self.line) = (self.position + 1, self.line + 1),
                b';' => {
                    let rest = &self.input[self.position..];
                    self.position += Two::new(b'\n', b'\r').find(rest).unwrap_or(rest.len());
                }
                b'/' if self.input[self.position..].starts_with(b"/*") => {
                    let Some(length) = memchr::memmem::find(&self.input[self.position + 2..], b"*/") else { return };
                    self.take(length + 4);
                }
                _ => return,
            }
        }
    }

    /// Passes `length` bytes that may span lines.
    fn take(&mut self, length: usize) -> &'a [u8] {
        let text = &self.input[self.position..][..length];
        self.line += text.iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.position += length;
        text
    }

    fn name(&mut self) -> &'a [u8] {
        let rest = &self.input[self.position..];
        let length = rest.iter().position(|&byte| !IN_NAME[usize::from(byte)]).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    fn quoted(&mut self, kind: Tok) -> (Tok, &'a [u8]) {
        match One::new(b'"').find(&self.input[self.position + 1..]) {
            Some(length) => (kind, &self.take(length + 2)[1..=length]),
            None => (Tok::Invalid, self.take(1)),
        }
    }

    fn after_sigil(&mut self, kind: Tok) -> (Tok, &'a [u8]) {
        self.position += 1;
        if self.peek() == b'"' && kind != Tok::Meta { self.quoted(kind) } else { (kind, self.name()) }
    }

    fn number(&mut self) -> (Tok, &'a [u8]) {
        let start = self.position;
        self.position += 1;
        self.name();
        if self.peek() == b'+' && matches!(self.input[self.position - 1], b'e' | b'E') {
            self.position += 1;
            self.name();
        }
        (Tok::Number, &self.input[start..self.position])
    }

    /// The next token.
    pub fn next(&mut self) -> Token<'a> {
        let mut token = Token { kind: Tok::End, text: &[], start: 0, line: 0 };
        self.read(&mut token);
        token
    }

    /// [`Self::next`] without a copy. The commonest kinds are read here, and the rest by the general rule.
    #[inline(never)]
    pub fn read(&mut self, token: &mut Token<'a>) {
        let (input, mut start) = (self.input, self.position);
        let first = loop {
            match input.get(start) {
                Some(b' ') => start += 1,
                Some(b'\n') => (start, self.line) = (start + 1, self.line + 1),
                other => break other.copied().unwrap_or(0),
            }
        };
        let mut end = start + 1;
        (token.start, token.line) = (start, self.line);
        if first == b'%' || first.is_ascii_lowercase() {
            while let Some(&byte) = input.get(end) {
                if IN_NAME[usize::from(byte)] {
                    end += 1;
                } else if matches!(byte, b':' | b'"') {
                    break;
                } else {
                    let (kind, from) = if first == b'%' { (Tok::Local, start + 1) } else { (Tok::Word, start) };
                    (self.position, token.kind, token.text) = (end, kind, &input[from..end]);
                    return;
                }
            }
        } else if matches!(first, b',' | b'=' | b'(' | b')') {
            (self.position, token.kind, token.text) = (end, Tok::Punct(first), &[]);
            return;
        }
        self.position = start;
        self.read_any(token);
    }

    #[inline(never)]
    fn read_any(&mut self, token: &mut Token<'a>) {
        *token = self.any_token();
    }

    /// Passes the bytes up to and including the bracket that closes the one just read, unless something that is no
    /// token comes first.
    pub fn skip_bracketed(&mut self) -> bool {
        let mut depth = 1_usize;
        while depth > 0 {
            let rest = &self.input[self.position..];
            self.position += rest.iter().position(|&byte| !IS_PLAIN[usize::from(byte)]).unwrap_or(rest.len());
            let before = *self;
            match self.any_token().kind {
                Tok::Punct(b'(' | b'[' | b'{' | b'<') => depth += 1,
                Tok::Punct(b')' | b']' | b'}' | b'>') => depth -= 1,
                Tok::End | Tok::Invalid => {
                    *self = before;
                    return false;
                }
                _ => {}
            }
        }
        true
    }

    fn any_token(&mut self) -> Token<'a> {
        self.skip_blanks();
        let (start, line) = (self.position, self.line);
        let (mut kind, text) = match self.peek() {
            b'%' => self.after_sigil(Tok::Local),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => (Tok::Word, self.name()),
            byte @ (b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|' | b':') => {
                self.position += 1;
                (Tok::Punct(byte), &self.input[start..=start])
            }
            b'0'..=b'9' | b'-' | b'+' => self.number(),
            b'@' => self.after_sigil(Tok::Global),
            b'!' => self.after_sigil(Tok::Meta),
            b'#' => self.after_sigil(Tok::Hash),
            b'$' | b'^' => self.after_sigil(Tok::Other),
            b'"' => self.quoted(Tok::Text),
            _ if start == self.input.len() => (Tok::End, &[][..]),
            _ => (Tok::Invalid, self.take(1)),
        };
        if self.peek() == b':' && matches!(kind, Tok::Word | Tok::Number | Tok::Text) {
            self.position += 1;
            kind = Tok::Label;
        }
        Token { kind, text, start, line }
    }
}

/// Resolves `\\` and `\XX`.
pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    while let Some((&first, rest)) = text.split_first() {
        let (byte, used) = match (first, rest.first().and_then(digit), rest.get(1).and_then(digit)) {
            (b'\\', Some(high), Some(low)) => ((high * 16 + low) as u8, 2),
            (b'\\', ..) if rest.starts_with(b"\\") => (b'\\', 1),
            _ => (first, 0),
        };
        bytes.push(byte);
        text = &rest[used..];
    }
    bytes
}

/// A name or string with its escapes resolved.
pub fn string(text: &[u8]) -> String {
    match str::from_utf8(text) {
        Ok(plain) if !text.contains(&b'\\') => plain.to_owned(),
        _ => String::from_utf8_lossy(&unescape(text)).into_owned(),
    }
}

/// The value of a run of decimal digits.
#[inline]
pub fn decimal(text: &[u8]) -> Option<u64> {
    let append = |sum: u64, byte: &u8| sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into());
    text.iter().try_fold(0, append).filter(|_| !text.is_empty())
}
