//! How a number is written: `%u`, `%d`, `%x` or `%X`, with a precision and perhaps `0x`.

use num_bigint::{BigInt, Sign};

use super::MAX_DIGITS;
use crate::cursor::{Cursor, trim_end_blanks};
use crate::source::Fault;
use crate::variables::Number;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    /// `u`, `d`, `x` or `X`.
    pub conversion: char,
    /// The fewest digits.
    precision: u32,
    /// `0x` or nothing.
    prefix: &'static str,
}

impl Format {
    pub fn unsigned(precision: u32) -> Self {
        Self { conversion: 'u', precision, prefix: "" }
    }

    /// Parses `%#.8x` and the like. A precision can come without a format.
    pub(super) fn parse(text: &[u8]) -> Result<(Option<Self>, u32), Fault<'_>> {
        const INVALID: &str = "invalid matching format specification in expression";
        let mut text = Cursor::new(trim_end_blanks(Cursor::new(text).skip_blanks().rest()));
        if !text.eat("%") {
            return Err(Fault::spaced(text.rest(), INVALID));
        }
        let flag = text.rest();
        let prefix = if text.eat("#") { "0x" } else { "" };
        let precision =
            if text.eat(".") { text.decimal().filter(|&digits| digits as usize <= MAX_DIGITS) } else { Some(0) };
        let precision = precision.ok_or_else(|| Fault::spaced(text.rest(), "invalid precision in format specifier"))?;
        let conversion = text.next_if(|byte| b"udxX".contains(&byte));
        if conversion.is_none() && !text.is_empty() {
            return Err(Fault::spaced(text.rest(), "invalid format specifier in expression"));
        }
        if !prefix.is_empty() && !matches!(conversion, Some(b'x' | b'X')) {
            return Err(Fault::spaced(flag, "alternate form only supported for hex values"));
        }
        if !text.skip_blanks().is_empty() {
            return Err(Fault::spaced(text.rest(), INVALID));
        }
        Ok((conversion.map(|letter| Self { conversion: letter.into(), precision, prefix }), precision))
    }

    fn radix(self) -> u32 {
        if matches!(self.conversion, 'x' | 'X') { 16 } else { 10 }
    }

    /// The regex for any number in this format.
    pub fn wildcard(self) -> String {
        let (lead, letters) = match self.conversion {
            'd' => ("-?", ""),
            'x' => (self.prefix, "a-f"),
            'X' => (self.prefix, "A-F"),
            _ => ("", ""),
        };
        match self.precision {
            0 => [lead, "[0-9", letters, "]+"].concat(),
            precision => format!("{lead}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{precision}}}"),
        }
    }

    /// Writes a number, unless it is negative and the format has no sign.
    pub fn write(self, value: &BigInt) -> Option<String> {
        let sign = if value.sign() == Sign::Minus { (self.conversion == 'd').then_some("-")? } else { "" };
        let mut digits = value.magnitude().to_str_radix(self.radix());
        if self.conversion == 'X' {
            digits.make_ascii_uppercase();
        }
        let zeros = "0".repeat((self.precision as usize).saturating_sub(digits.len()));
        Some([sign, self.prefix, &zeros, &digits].concat())
    }

    /// Reads what matched the wildcard, or what [`Self::write`] wrote.
    pub fn read(self, text: &[u8]) -> Number {
        let value = (text.len() <= MAX_DIGITS).then(|| BigInt::parse_bytes(&text[self.prefix.len()..], self.radix()));
        value.flatten().map_or(Number::TooLarge, Number::Known)
    }
}
