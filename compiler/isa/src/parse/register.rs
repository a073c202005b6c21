//! Register names: `v1`, `s[2:3]`, `v1.h`, `vcc`, `[s2, s3]`.

use super::Reader;
use super::cursor::{Result, fail, is_name_byte, require};
use crate::reg::{FIRST_SOURCE, NAMED};
use crate::{Feature, Operand, Reg};

/// A file of numbered registers: its first unit and its size.
type File = (u16, u16);

const SGPRS: File = (Reg::sgpr(0, 1).unit, 106);
const COMMON_SGPRS: File = (SGPRS.0, 102);
const TTMPS: File = (Reg::ttmp(0, 1).unit, 16);
const VGPRS: File = (Reg::vgpr(0, 1).unit, 256);
const AGPRS: File = (Reg::agpr(0, 1).unit, 256);

fn file_of(reg: Reg) -> Option<File> {
    [SGPRS, TTMPS, VGPRS, AGPRS].into_iter().find(|&(first, count)| (first..first + count).contains(&reg.unit))
}

/// Up to three digits at `at` that do not look octal, and where they end.
#[inline(always)]
fn small_number(text: &[u8; 12], at: usize) -> Option<(u16, usize)> {
    let digit = |at: usize| Some(u16::from(text[at].wrapping_sub(b'0'))).filter(|&digit| digit < 10);
    let first = digit(at)?;
    let Some(second) = digit(at + 1).filter(|_| first != 0) else { return Some((first, at + 1)) };
    Some(digit(at + 2).map_or((10 * first + second, at + 2), |third| (100 * first + 10 * second + third, at + 3)))
}

/// The registers whose `src_` may be left out have it in [`NAMED`].
fn special(name: &[u8]) -> Option<Reg> {
    let named = |registers: &[(&str, Reg)], skipped: usize| {
        registers.iter().find(|(known, _)| &known.as_bytes()[skipped..] == name).map(|&(_, reg)| reg)
    };
    named(&NAMED, 0).or_else(|| named(&NAMED[FIRST_SOURCE..], "src_".len()))
}

impl Reader<'_, '_> {
    /// Whether a register comes next.
    pub fn at_register(&mut self) -> bool {
        let start = self.cursor;
        let is_register = !matches!(self.register(), Ok(None));
        self.cursor = start;
        is_register
    }

    /// Reads a register or half of one, if one comes next.
    #[inline]
    pub fn register(&mut self) -> Result<Option<Operand>> {
        match self.usual_register() {
            None if self.cursor.peek().is_ascii_lowercase() || self.cursor.peek() == b'[' => self.any_register(),
            found => Ok(found),
        }
    }

    /// Reads a VGPR or SGPR in its plainest spelling, if every target has it. Most operands are such.
    #[inline(always)]
    pub fn usual_register(&mut self) -> Option<Operand> {
        let text = self.cursor.rest().first_chunk::<12>()?;
        let (first, count) = match text[0] {
            b'v' => VGPRS,
            b's' => COMMON_SGPRS,
            _ => return None,
        };
        let (operand, length) = if text[1] == b'[' {
            let (low, colon) = small_number(text, 2).filter(|&(_, end)| text[end] == b':')?;
            let (high, end) = small_number(text, colon + 1).filter(|&(_, end)| text[end] == b']')?;
            let size = high.checked_sub(low).filter(|&extra| extra < 8 && high < count)? as u8 + 1;
            let is_aligned = first == VGPRS.0 || low & (Reg::scalar_alignment(size) - 1) == 0;
            (is_aligned.then_some(Operand::Reg(Reg { unit: first + low, size }))?, end + 1)
        } else {
            let (index, end) = small_number(text, 1).filter(|&(index, _)| index < count)?;
            let reg = Reg { unit: first + index, size: 1 };
            match (text[end], text[end + 1]) {
                (b'.', half @ (b'l' | b'h')) => (Operand::Half(reg, half == b'h'), end + 2),
                _ => (Operand::Reg(reg), end),
            }
        };
        (!is_name_byte(text[length])).then(|| self.cursor.advance(length)).map(|()| operand)
    }

    fn any_register(&mut self) -> Result<Option<Operand>> {
        let at = self.cursor.at;
        let operand = if self.cursor.peek() == b'[' { Some(self.list()?.into()) } else { self.named_register()? };
        match operand {
            Some(Operand::Reg(reg)) if reg.is_scalar() => self.check_presence(reg, at).map(|()| operand),
            _ => Ok(operand),
        }
    }

    #[inline]
    fn named_register(&mut self) -> Result<Option<Operand>> {
        let at = self.cursor.at;
        let (file, prefix) = match self.cursor.rest() {
            [b'v', ..] => (VGPRS, 1),
            [b's', ..] => (SGPRS, 1),
            [b'a', b'c', b'c', ..] => (AGPRS, 3),
            [b'a', ..] => (AGPRS, 1),
            [b't', b't', b'm', b'p', ..] => (TTMPS, 4),
            _ => return Ok(self.special_register()),
        };
        let (mut length, mut index) = (prefix, 0u32);
        while let digit @ b'0'..=b'9' = self.cursor.byte(length) {
            (length, index) = (length + 1, index.saturating_mul(10).saturating_add((digit - b'0').into()));
        }
        let reg = if length > prefix
            && self.half_suffix(length).is_some_and(|(suffix, _)| !is_name_byte(self.cursor.byte(length + suffix)))
        {
            self.cursor.at += length;
            numbered(file, index, 1, at)?
        } else if length == prefix && self.cursor.peek_after(prefix) == b'[' {
            self.cursor.advance(prefix);
            self.range(file, at)?
        } else {
            return Ok(self.special_register());
        };
        let (suffix, half) = self.half_suffix(0).unwrap_or_default();
        self.cursor.advance(suffix);
        require(half.is_none() || reg.size == 1, at, "invalid register name")?;
        Ok(Some(half.map_or(reg.into(), |high| Operand::Half(reg, high))))
    }

    /// The length of the `.l` or `.h` that may come `ahead`, and whether it is the latter. Nothing for another suffix.
    #[inline]
    fn half_suffix(&self, ahead: usize) -> Option<(usize, Option<bool>)> {
        match (self.cursor.byte(ahead), self.cursor.byte(ahead + 1)) {
            (b'.', half @ (b'l' | b'h')) => Some((2, Some(half == b'h'))),
            (b'.', _) => None,
            _ => Some((0, None)),
        }
    }

    fn special_register(&mut self) -> Option<Operand> {
        let name = self.cursor.peek_name();
        let reg = special(name)?;
        self.cursor.advance(name.len());
        Some(reg.into())
    }

    /// Reads `[first:last]` or `[only]`.
    fn range(&mut self, file: File, at: usize) -> Result<Reg> {
        self.cursor.advance(1);
        let first_at = self.cursor.at;
        let first = self.within(0..=u32::MAX.into(), "invalid register index")?;
        let last =
            if self.cursor.eat(b':') { self.within(0..=u32::MAX.into(), "invalid register index")? } else { first };
        self.cursor.expect(b']', "expected a closing square bracket")?;
        require(first <= last, first_at, "first register index should not exceed second index")?;
        numbered(file, first, (last - first).saturating_add(1), at)
    }

    /// Reads consecutive registers in brackets as one tuple.
    fn list(&mut self) -> Result<Reg> {
        let start = self.cursor.at;
        self.cursor.advance(1);
        let first = self.list_item()?;
        let mut size = 1u16;
        while self.cursor.eat(b',') {
            let at = self.cursor.at;
            let next = self.list_item()?;
            require(file_of(next) == file_of(first), at, "registers in a list must be of the same kind")?;
            if file_of(first).is_some() {
                require(next.unit == first.unit + size, at, "registers in a list must have consecutive indices")?;
            } else {
                let is_pair =
                    NAMED.iter().any(|(_, pair)| pair.size == 2 && !pair.is_sizeless() && pair.unit == first.unit);
                require(is_pair && size == 1 && next.unit == first.unit + 1, at, "register does not fit in the list")?;
            }
            size += 1;
        }
        self.cursor.expect(b']', "expected a comma or a closing square bracket")?;
        match file_of(first) {
            Some(file) => numbered(file, first.index().into(), size.into(), start),
            None => Ok(Reg { size: first.size.max(size as u8), ..first }),
        }
    }

    fn list_item(&mut self) -> Result<Reg> {
        let at = self.cursor.at;
        match self.named_register()? {
            Some(Operand::Reg(reg)) if reg.size == 1 || file_of(reg).is_none() => Ok(reg),
            Some(_) => fail(at, "expected a single 32-bit register"),
            None if self.cursor.peek_name().is_empty() => fail(at, "expected a register or a list of registers"),
            None => fail(at, "invalid register name"),
        }
    }

    fn check_presence(&self, reg: Reg, at: usize) -> Result<()> {
        let lacks_xnack = !self.target.has(Feature::XnackSupport);
        if reg.code(self.target).is_some() && !(reg.overlaps(Reg::XNACK_MASK) && lacks_xnack) {
            Ok(())
        } else if reg == Reg::NULL {
            fail(at, "'null' operand is not supported on this GPU")
        } else {
            fail(at, format!("{reg} register not available on this GPU"))
        }
    }
}

#[inline]
fn numbered((first, count): File, index: u32, size: u32, at: usize) -> Result<Reg> {
    if size > 1 {
        let is_scalar = first < VGPRS.0;
        let alignment = if is_scalar { Reg::scalar_alignment(size.min(4) as u8) } else { 1 };
        require(index.is_multiple_of(alignment.into()), at, "invalid register alignment")?;
        let exists = if first == TTMPS.0 {
            size.is_power_of_two() && size <= 16
        } else {
            size <= 12 || size == 16 || size == 32 && !is_scalar
        };
        require(exists, at, "invalid or unsupported register size")?;
    }
    require(index.saturating_add(size) <= count.into(), at, "register index is out of range")?;
    Ok(Reg { unit: first + index as u16, size: size as u8 })
}
