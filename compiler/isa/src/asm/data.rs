//! The directives that put data and padding into a section.

use super::directives::comma;
use super::listing::quoted;
use super::unit::{Definition, Site};
use super::{Assembler, S_NOP};
use crate::constant::fits;
use crate::object::SectionKind;
use crate::parse::Scope;
use crate::parse::cursor::{Cursor, Result, fail, require};
use crate::parse::expr::unescaped;

/// How many bytes all fills, alignments and included files together may add.
const MOST_FILLED: u64 = 256 << 20;

fn size_name(size: u8) -> &'static str {
    [".byte", ".short", ".long", ".quad"][size.ilog2() as usize]
}

/// Reads a string constant.
pub(super) fn unescape(cursor: &mut Cursor) -> Result<Vec<u8>> {
    let (at, mut rest, mut bytes) = (cursor.at, cursor.string()?, Vec::new());
    while let [first, after @ ..] = rest {
        let number = |digits: &[u8], radix, most| {
            let digits = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
            digits.fold((0u32, 0), |(value, count), digit| (value.wrapping_mul(radix).wrapping_add(digit), count + 1))
        };
        let (byte, length) = match (first, after) {
            (b'\\', [b'x' | b'X', digits @ ..]) => match number(digits, 16, usize::MAX) {
                (_, 0) => return fail(at, "invalid hexadecimal escape sequence"),
                (value, count) => (value as u8, 1 + count),
            },
            (b'\\', [b'0'..=b'7', ..]) => match number(after, 8, 3) {
                (value @ ..256, count) => (value as u8, count),
                _ => return fail(at, "invalid octal escape sequence (out of range)"),
            },
            (b'\\', _) => match after.first().and_then(|&letter| unescaped(letter)) {
                Some(byte) => (byte, 1),
                None => return fail(at, "invalid escape sequence (unrecognized character)"),
            },
            _ => (*first, 0),
        };
        bytes.push(byte);
        rest = &after[length..];
    }
    Ok(bytes)
}

impl Assembler<'_, '_> {
    /// Reads items that are separated by commas, of which there may be none.
    fn each<'t>(
        &mut self,
        cursor: &mut Cursor<'t>,
        mut item: impl FnMut(&mut Self, &mut Cursor<'t>) -> Result<()>,
    ) -> Result<()> {
        let start = cursor.at;
        while !cursor.at_end() {
            if cursor.at != start {
                comma(cursor)?;
            }
            item(self, cursor)?;
        }
        Ok(())
    }

    pub(super) fn append(&mut self, bytes: &[u8], at: usize) -> Result<()> {
        match &mut self.unit.object.sections[self.unit.section] {
            section if section.kind == SectionKind::Zeroed && bytes.iter().all(|&byte| byte == 0) => {
                section.zeros += bytes.len() as u64
            }
            _ => self.unit.bytes(at)?.extend_from_slice(bytes),
        }
        Ok(())
    }

    /// Appends `count` copies of `pattern`.
    fn append_copies(&mut self, pattern: &[u8], count: u64, at: usize) -> Result<()> {
        let size = count.saturating_mul(pattern.len() as u64);
        let section = &mut self.unit.object.sections[self.unit.section];
        if section.kind == SectionKind::Zeroed && pattern.iter().all(|&byte| byte == 0) {
            require(size < 1 << 48 && section.zeros < 1 << 48, at, "section is too large")?;
            section.zeros += size;
            return Ok(());
        }
        self.count_filled(size, at)?;
        let bytes = self.unit.bytes(at)?;
        let (start, end) = (bytes.len(), bytes.len() + size as usize);
        bytes.reserve(size as usize);
        bytes.extend_from_slice(&pattern[..pattern.len().min(size as usize)]);
        while bytes.len() < end {
            bytes.extend_from_within(start..start + (bytes.len() - start).min(end - bytes.len()));
        }
        Ok(())
    }

    fn count_filled(&mut self, size: u64, at: usize) -> Result<()> {
        require(size <= MOST_FILLED - self.unit.filled, at, "fills and alignments add up to more than 256 MiB")?;
        self.unit.filled += size;
        Ok(())
    }

    pub(super) fn numbers(&mut self, size: u8, cursor: &mut Cursor) -> Result<()> {
        self.each(cursor, |this, cursor| {
            let (at, expr) = (cursor.at, this.read(cursor, |reader| reader.expression())?);
            let value = this.unit.evaluate(&expr);
            require(value.is_none_or(|value| fits(value, 8 * u32::from(size))), at, "out of range literal value")?;
            this.list(|unit| {
                format!(
                    "\t{}\t{}",
                    size_name(size),
                    value.map_or_else(|| unit.text_of(&expr), |value| value.to_string())
                )
            });
            if value.is_none() {
                let offset = this.unit.bytes(at)?.len();
                this.unit.wait_for(expr, offset, Site::Data(size));
            }
            this.append(&value.unwrap_or_default().to_le_bytes()[..size.into()], at)
        })
    }

    pub(super) fn floats(&mut self, is_double: bool, cursor: &mut Cursor) -> Result<()> {
        self.each(cursor, |this, cursor| {
            let (at, is_negative) = (cursor.at, !cursor.eat(b'+') && cursor.eat(b'-'));
            let magnitude = match cursor.peek_name().to_ascii_lowercase().as_slice() {
                b"" if cursor.starts_float() => cursor.float()?,
                b"" => cursor.integer()? as u64 as f64,
                b"inf" | b"infinity" => cursor.name().map_or(0.0, |_| f64::INFINITY),
                b"nan" => cursor.name().map_or(0.0, |_| f64::from_bits(u64::MAX >> 1)),
                _ => return fail(at, "invalid floating point literal"),
            };
            let value = if is_negative { -magnitude } else { magnitude };
            let (bits, size) = if is_double { (value.to_bits(), 8) } else { ((value as f32).to_bits().into(), 4) };
            this.list(|_| format!("\t{}\t{}", size_name(size), bits as i64));
            this.append(&bits.to_le_bytes()[..size.into()], at)
        })
    }

    /// `.uleb128` and `.sleb128`.
    pub(super) fn variable_numbers(&mut self, is_signed: bool, cursor: &mut Cursor) -> Result<()> {
        self.each(cursor, |this, cursor| {
            let (at, value) = (cursor.at, this.absolute(cursor)?);
            let mut rest = if is_signed { i128::from(value) } else { i128::from(value as u64) };
            this.list(|_| format!("\t.{}leb128 {value}", if is_signed { 's' } else { 'u' }));
            while !(if is_signed { -64..64 } else { 0..128 }).contains(&rest) {
                this.append(&[rest as u8 | 0x80], at)?;
                rest >>= 7;
            }
            this.append(&[rest as u8 & 0x7f], at)
        })
    }

    pub(super) fn strings(&mut self, is_terminated: bool, cursor: &mut Cursor) -> Result<()> {
        self.each(cursor, |this, cursor| {
            let (at, mut bytes) = (cursor.at, unescape(cursor)?);
            while !is_terminated && cursor.peek() == b'"' {
                bytes.extend(unescape(cursor)?);
            }
            this.list(|_| format!("\t{}\t{}", if is_terminated { ".asciz" } else { ".ascii" }, quoted(&bytes)));
            bytes.extend(is_terminated.then_some(0));
            this.append(&bytes, at)
        })
    }

    /// Reads `, VALUE`, where the comma or just the value may be left out.
    fn optional(&mut self, cursor: &mut Cursor) -> Result<Option<i64>> {
        if cursor.eat(b',') && cursor.peek() != b',' { self.absolute(cursor).map(Some) } else { Ok(None) }
    }

    /// `.fill COUNT, SIZE, VALUE`, `.zero COUNT, BYTE` and `.org OFFSET, BYTE`.
    pub(super) fn fill(&mut self, directive: &[u8], cursor: &mut Cursor) -> Result<()> {
        let at = cursor.at;
        let count = if directive == b".org" { self.distance_ahead(cursor)? } else { self.absolute(cursor)? };
        let size = if directive == b".fill" { self.optional(cursor)?.unwrap_or(1) } else { 1 };
        let value = self.optional(cursor)?.unwrap_or(0) as u32;
        require(count >= 0, at, "invalid number of bytes")?;
        require((0..=8).contains(&size), at, "the size of a '.fill' must be from 0 to 8")?;
        self.list(|_| {
            if size == 1 && value == 0 {
                format!("\t.zero\t{count}")
            } else {
                format!("\t.fill\t{count}, {size}, {value:#x}")
            }
        });
        self.append_copies(&u64::from(value).to_le_bytes()[..size as usize], count as u64, at)
    }

    /// Reads a place in the current section, and gives how far ahead it is.
    fn distance_ahead(&mut self, cursor: &mut Cursor) -> Result<i64> {
        let (at, expr) = (cursor.at, self.read(cursor, |reader| reader.expression())?);
        let Some(value) = self.unit.value(&expr).filter(|value| value.minus.is_none()) else {
            return fail(at, "expected absolute expression");
        };
        let base = match value.plus.map(|(symbol, _)| &self.unit.symbols[symbol as usize].definition) {
            None => 0,
            Some(&Definition::Label { section, offset }) if section == self.unit.section => offset,
            Some(_) => return fail(at, "expected absolute expression"),
        };
        Ok(value.constant.wrapping_add_unsigned(base).wrapping_sub_unsigned(self.unit.current().size()))
    }

    /// Reads `ALIGNMENT[, FILL[, MOST]]`. Code is padded with `s_nop`.
    pub(super) fn align(&mut self, directive: &[u8], cursor: &mut Cursor) -> Result<()> {
        let (at, written) = (cursor.at, self.absolute(cursor)?);
        let power = if directive.starts_with(b".p2") {
            written
        } else {
            require((written as u64).max(1).is_power_of_two(), at, "alignment must be a power of 2")?;
            (written as u64).max(1).ilog2().into()
        };
        require((0..31).contains(&power), at, "invalid alignment value")?;
        let (fill, most) = (self.optional(cursor)?, self.optional(cursor)?);
        let (suffix, width) = match directive.last() {
            Some(b'w') => ("w", 2),
            Some(b'l') => ("l", 4),
            _ => ("", 1),
        };
        self.list(|_| match (fill.map(|fill| format!(" {:#x}", fill as u32)), most) {
            (None, None) => format!("\t.p2align{suffix}\t{power}"),
            (Some(fill), None) => format!("\t.p2align{suffix}\t{power},{fill}"),
            (fill, Some(most)) => format!("\t.p2align{suffix}\t{power},{}, {most}", fill.unwrap_or_default()),
        });
        // The file is padded for the section's start too.
        self.count_filled((1u64 << power).saturating_sub(self.unit.current().align), at)?;
        let section = &mut self.unit.object.sections[self.unit.section];
        section.align = section.align.max(1 << power);
        let padding = section.size().next_multiple_of(1 << power) - section.size();
        if most.is_some_and(|most| (1..padding as i64).contains(&most)) {
            return Ok(());
        }
        let is_code = section.kind == SectionKind::Text && fill.is_none();
        let (value, width) = if is_code { (S_NOP, 4) } else { (fill.unwrap_or(0) as u32, width) };
        self.append_copies(&[0], padding % width, at)?;
        self.append_copies(&value.to_le_bytes()[..width as usize], padding / width, at)
    }

    /// Reads `"FILE"[, SKIP[, COUNT]]`.
    pub(super) fn include_bytes(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (at, (_, bytes)) = (cursor.at, self.read_file(cursor)?);
        let (skip, count) = (self.optional(cursor)?.unwrap_or(0), self.optional(cursor)?.unwrap_or(i64::MAX));
        require(skip >= 0 && count >= 0, at, "skip and count must not be negative")?;
        let rest = bytes.get(skip as usize..).unwrap_or_default();
        let chosen = &rest[..rest.len().min(count as usize)];
        self.list(|_| format!("\t.ascii\t{}", quoted(chosen)));
        self.append_copies(chosen, 1, at)
    }
}
