//! A position in assembly text, and the tokens that can be read there.

use std::borrow::Cow;

/// What is wrong with a piece of text, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// The offset in bytes.
    pub at: usize,
    pub message: Cow<'static, str>,
}

impl std::fmt::Display for ParseError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ParseError {}

/// The error is boxed to keep results in registers.
pub(crate) type Result<T> = std::result::Result<T, Box<ParseError>>;

#[cold]
pub(crate) fn fail<T>(at: usize, message: impl Into<Cow<'static, str>>) -> Result<T> {
    Err(Box::new(ParseError { at, message: message.into() }))
}

/// An error at `at` unless `is_valid`.
#[inline]
pub(crate) fn require(is_valid: bool, at: usize, message: &'static str) -> Result<()> {
    if is_valid { Ok(()) } else { fail(at, message) }
}

/// Source bytes for a message.
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 128 {
            table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'?');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The value of a hexadecimal digit, and more than 15 for other bytes.
#[inline]
pub(crate) fn digit_value(byte: u8) -> u8 {
    static DIGITS: [u8; 256] = {
        let (mut digits, mut byte) = ([0xff; 256], 0);
        while byte < 256 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = digit as u8;
            }
            byte += 1;
        }
        digits
    };
    DIGITS[usize::from(byte)]
}

/// Always rests on a token or on the end of a statement: each method skips the blanks after what it reads.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a [u8], at: usize) -> Cursor<'a> {
        let mut cursor = Cursor { text, at };
        cursor.advance(0);
        cursor
    }

    /// The byte `ahead` of here. The text ends with line ends without number.
    #[inline]
    pub fn byte(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(0)
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// Moves over `count` bytes, and then over blanks and block comments.
    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.at += count;
        if self.peek() == b' ' {
            self.at += 1;
        }
        if matches!(self.peek(), b' ' | b'\t' | b'\r' | b'/') {
            self.skip_blanks();
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'/' if self.byte(1) == b'*' && self.skip_block_comment() => {}
                _ => return,
            }
        }
    }

    /// A comment that does not end is left to be reported as a stray token.
    #[cold]
    fn skip_block_comment(&mut self) -> bool {
        memchr::memmem::find(&self.rest()[2..], b"*/").inspect(|length| self.at += length + 4).is_some()
    }

    /// Whether only a comment, if anything, is left of the line.
    #[inline]
    pub fn at_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b';') || self.peek() == b'/' && self.byte(1) == b'/'
    }

    /// Where the next line starts.
    #[inline]
    pub fn next_line(&self) -> usize {
        if self.rest().first() == Some(&b'\n') {
            return self.at + 1;
        }
        memchr::memchr(b'\n', self.rest()).map_or(self.text.len(), |length| self.at + length + 1)
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_here = self.peek() == byte;
        if is_here {
            self.advance(1);
        }
        is_here
    }

    #[inline]
    pub fn expect(&mut self, byte: u8, message: &'static str) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { self.fail(message) }
    }

    pub fn fail<T>(&self, message: impl Into<Cow<'static, str>>) -> Result<T> {
        fail(self.at, message)
    }

    /// The run of letters, digits and the like that starts here.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(rest.len())]
    }

    /// The identifier that starts here, or nothing.
    #[inline]
    pub fn peek_name(&self) -> &'a [u8] {
        let is_number = self.peek().is_ascii_digit() || self.peek() == b'.' && self.starts_float();
        if is_number { &[] } else { self.peek_word() }
    }

    /// The token after the next `count` bytes starts with this.
    #[inline]
    pub fn peek_after(mut self, count: usize) -> u8 {
        self.advance(count);
        self.peek()
    }

    pub fn name(&mut self) -> Option<&'a [u8]> {
        let name = Some(self.peek_name()).filter(|name| !name.is_empty())?;
        self.advance(name.len());
        Some(name)
    }

    pub fn expect_name(&mut self, message: &'static str) -> Result<&'a [u8]> {
        self.name().map_or_else(|| self.fail(message), Ok)
    }

    pub fn eat_name(&mut self, name: &str) -> bool {
        let is_here = self.peek_name() == name.as_bytes();
        if is_here {
            self.advance(name.len());
        }
        is_here
    }

    /// Moves over `name(`.
    pub fn eat_call(&mut self, name: &str) -> bool {
        let mut ahead = *self;
        let is_here = ahead.eat_name(name) && ahead.eat(b'(');
        if is_here {
            *self = ahead;
        }
        is_here
    }

    /// Whether a name and a parenthesis come next.
    pub fn at_call(&self) -> bool {
        let name = self.peek_name();
        !name.is_empty() && self.peek_after(name.len()) == b'('
    }

    /// What is between the quotes of a string, with its escapes as they are.
    pub fn string(&mut self) -> Result<&'a [u8]> {
        require(self.peek() == b'"', self.at, "expected string")?;
        let mut length = 1;
        loop {
            match self.byte(length) {
                b'"' => break,
                b'\n' => return self.fail("unterminated string constant"),
                b'\\' if self.byte(length + 1) != b'\n' => length += 2,
                _ => length += 1,
            }
        }
        let contents = &self.rest()[1..length];
        self.advance(length + 1);
        Ok(contents)
    }

    /// The length of the string that starts here. One without its end takes the rest of the line.
    pub fn string_length(&self) -> usize {
        let to_end_of_line = |_| memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
        { *self }.string().map_or_else(to_end_of_line, |contents| contents.len() + 2)
    }

    fn digits(&self, from: usize, is_digit: fn(&u8) -> bool) -> usize {
        from + self.rest().iter().skip(from).take_while(|byte| is_digit(byte)).count()
    }

    /// Whether a floating-point number starts here.
    #[inline]
    pub fn starts_float(&self) -> bool {
        if self.peek() == b'0' && self.byte(1) | 0x20 == b'x' {
            return matches!(self.byte(self.digits(2, u8::is_ascii_hexdigit)), b'.' | b'p' | b'P');
        }
        match self.digits(0, u8::is_ascii_digit) {
            0 => self.peek() == b'.' && self.byte(1).is_ascii_digit() && !is_name_byte(self.byte(self.float_length())),
            length => matches!(self.byte(length), b'.' | b'e' | b'E'),
        }
    }

    fn float_length(&self) -> usize {
        let is_hex = self.byte(1) | 0x20 == b'x';
        let (start, is_digit, exponent) = if is_hex {
            (2, u8::is_ascii_hexdigit as fn(&u8) -> bool, b'p')
        } else {
            (0, u8::is_ascii_digit as _, b'e')
        };
        let whole = self.digits(start, is_digit);
        let mantissa = if self.byte(whole) == b'.' { self.digits(whole + 1, is_digit) } else { whole };
        if self.byte(mantissa) | 0x20 != exponent {
            return mantissa;
        }
        self.digits(mantissa + 1 + usize::from(matches!(self.byte(mantissa + 1), b'+' | b'-')), u8::is_ascii_digit)
    }

    /// Reads what [`Cursor::starts_float`] has seen.
    pub fn float(&mut self) -> Result<f64> {
        let text = lossy(&self.rest()[..self.float_length()]);
        let value = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            Some(hex) => hex_float(hex),
            None => text.parse().ok(),
        };
        let Some(value) = value else { return self.fail("invalid floating point literal") };
        self.advance(text.len());
        Ok(value)
    }

    /// Reads a short decimal or hexadecimal number that no operator follows. Nearly all expressions are such.
    #[inline]
    pub fn lone_integer(&mut self) -> Option<i64> {
        let rest = self.rest();
        let sign = usize::from(rest.first() == Some(&b'-'));
        let (start, radix) = match rest[sign..] {
            [b'0', b'x', ..] => (sign + 2, 16),
            [b'0', b'0'..=b'9', ..] => return None,
            _ => (sign, 10),
        };
        let digits = rest[start..].iter().take(15).map(|&byte| digit_value(byte)).take_while(|&digit| digit < radix);
        let (value, end) =
            digits.fold((0, start), |(value, end), digit| (value * i64::from(radix) + i64::from(digit), end + 1));
        let is_alone =
            matches!(rest[end..], [b',' | b']' | b':' | b')' | b'\n' | b'\r', ..] | [b' ', b'a'..=b'z' | b';', ..]);
        (is_alone && end > start).then(|| self.advance(end)).map(|()| if sign == 1 { -value } else { value })
    }

    /// Reads an integer that starts with a digit: decimal, `0x`, `0b`, or octal after a zero.
    #[inline]
    pub fn integer(&mut self) -> Result<i64> {
        let (mut length, radix, invalid) = match (self.peek(), self.byte(1)) {
            (b'0', b'x' | b'X') => (2, 16, "invalid hexadecimal number"),
            (b'0', b'b' | b'B') => (2, 2, "invalid binary number"),
            (b'0', b'0'..=b'9') => (1, 8, "invalid octal number"),
            _ => (0, 10, "invalid decimal number"),
        };
        let (first, mut value) = (length, 0u64);
        while let Some(digit) = char::from(self.byte(length)).to_digit(radix) {
            let next = value.checked_mul(radix.into()).and_then(|value| value.checked_add(digit.into()));
            let Some(next) = next else { return self.fail("literal value out of range") };
            (value, length) = (next, length + 1);
        }
        require(length > first && !self.byte(length).is_ascii_digit(), self.at, invalid)?;
        // C's suffixes mean nothing.
        while matches!(self.byte(length), b'u' | b'U' | b'l' | b'L') {
            length += 1;
        }
        self.advance(length);
        Ok(value as i64)
    }
}

fn hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(4 * i32::try_from(fraction.len()).ok()?)?;
    // In two steps, so that a small exponent does not vanish before the digits have scaled it.
    Some(digits as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}
