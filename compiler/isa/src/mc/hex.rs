//! Disassembles bytes that are written as numbers.
//!
//! The numbers are one stream, whatever lines they are on, except that those in square brackets stand apart.

use crate::asm::listing::Listing;
use crate::asm::{Diagnostic, Options, Severity, Source, VERSION_SYMBOLS, with_plain_line_ends};
use crate::decode::decode_with;
use crate::parse::cursor::{Cursor, digit_value};
use crate::plan::Plan;
use crate::{Inst, Opcode, Operand, Target, ValueType, constant, encode};

enum Token {
    Byte(u8),
    Open,
    Close,
    Invalid,
}

#[derive(Clone)]
struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
}

fn is_separator(byte: u8) -> bool {
    matches!(byte, b',' | b' ' | b'\n' | b'\t' | b'\r' | b'#' | b'[' | b']')
}

impl Tokens<'_> {
    /// Appends the bytes that come next, and gives the token after them.
    fn bytes(&mut self, out: &mut Vec<u8>) -> Option<(usize, Token)> {
        loop {
            // Nearly all are written in one way, and need no more than this.
            let mut rest = self.text.get(self.at..)?;
            while let [b'0', b'x', high, low, b',' | b'\n' | b' ', ref after @ ..] = *rest {
                let (high, low) = (digit_value(high), digit_value(low));
                if high | low > 15 {
                    break;
                }
                out.push(high << 4 | low);
                rest = after;
            }
            self.at = self.text.len() - rest.len();
            match self.step()? {
                (_, None) => {}
                (_, Some(Token::Byte(byte))) => out.push(byte),
                (at, Some(other)) => return Some((at, other)),
            }
        }
    }

    /// Moves over one token, separator or comment.
    #[inline]
    fn step(&mut self) -> Option<(usize, Option<Token>)> {
        let (at, rest) = (self.at, self.text.get(self.at..)?);
        let (length, token) = match *rest.first()? {
            b'#' => (line_length(rest) + 1, None),
            b'[' => (1, Some(Token::Open)),
            b']' => (1, Some(Token::Close)),
            byte if is_separator(byte) => (1, None),
            _ => number(rest),
        };
        self.at += length;
        Some((at, token))
    }
}

impl Iterator for Tokens<'_> {
    /// Where a token is, and what.
    type Item = (usize, Token);

    fn next(&mut self) -> Option<(usize, Token)> {
        std::iter::from_fn(|| self.step()).find_map(|(at, token)| Some((at, token?)))
    }
}

fn line_length(rest: &[u8]) -> usize {
    memchr::memchr(b'\n', rest).unwrap_or(rest.len())
}

/// A number in any base. What is not one spoils the rest of its line.
fn number(rest: &[u8]) -> (usize, Option<Token>) {
    let text = &rest[..rest.iter().take_while(|&&byte| !is_separator(byte)).count()];
    let mut cursor = Cursor { text, at: 0 };
    match cursor.integer().ok().filter(|_| cursor.rest().is_empty()).map(u8::try_from) {
        Some(Ok(byte)) => (text.len(), Some(Token::Byte(byte))),
        _ => (line_length(rest), Some(Token::Invalid)),
    }
}

pub(super) fn disassemble(text: &[u8], options: &Options, listing: &mut Listing, report: &mut dyn FnMut(Diagnostic)) {
    let text = with_plain_line_ends(text);
    let source = Source::new(&options.name, &text, None);
    let mut tokens = Tokens { text: &text, at: source.start() };
    let (mut bytes, mut is_bracketed) = (Vec::with_capacity(text.len() / 5), false);
    loop {
        // Only a warning needs to know where a byte was written, so the tokens are read again for that.
        let mut places = tokens.clone().map(|(at, _)| at);
        bytes.clear();
        let end = tokens.bytes(&mut bytes);
        let (mut offset, mut placed) = (0, 0);
        while let Some(bad) = list_until_invalid(&bytes, offset, &options.target, listing) {
            let at = places.nth(bad - placed).unwrap_or_default();
            report(source.diagnostic(Severity::Warning, at, "invalid instruction encoding"));
            (offset, placed) = (if is_bracketed { bytes.len() } else { bad + 4 }, bad + 1);
        }
        let mut complain = |at, message| report(source.diagnostic(Severity::Error, at, message));
        match end {
            Some((at, Token::Open)) if std::mem::replace(&mut is_bracketed, true) => {
                complain(at, "nested atomic blocks make no sense")
            }
            Some((at, Token::Close)) if !std::mem::take(&mut is_bracketed) => {
                complain(at, "attempt to close atomic block without opening")
            }
            Some((at, Token::Invalid)) => complain(at, "invalid input token"),
            Some(_) => {}
            None if is_bracketed => return complain(text.len(), "unclosed atomic block"),
            None => return,
        }
    }
}

/// Lists the instructions from `offset` on, and gives the offset of bytes that are none.
fn list_until_invalid(bytes: &[u8], mut offset: usize, target: &Target, listing: &mut Listing) -> Option<usize> {
    let mut encoding = Vec::new();
    while offset < bytes.len() {
        let size = decode_with(&bytes[offset..], target, |inst, plan, size| {
            if plan.misfits == 0 {
                show_halves(inst, plan, target);
            }
            encoding.clear();
            if listing.shows_encoding {
                encode::emit(inst, plan, target, &mut encoding);
            }
            if inst.opcode == Opcode::S_VERSION {
                inst.operands[0] = Operand::Expr(inst.operands[0].imm().unwrap_or_default() as u32);
            }
            listing.instruction(inst, plan, target, &mut print_version, &encoding, 0..0);
            size
        });
        let Some(size) = size else { return Some(offset) };
        offset += size;
    }
    None
}

/// `llvm-mc` shows a float constant in a 16-bit integer operand as a literal of its `f16` bits.
#[inline]
fn show_halves(inst: &mut Inst, plan: &Plan, target: &Target) {
    for (slot, operand) in plan.slots().iter().zip(&mut inst.operands) {
        if let (ValueType::B16, Operand::Imm(bits)) = (slot.ty, operand)
            && let Some(code) = constant::inline_code(*bits, slot.ty, target)
        {
            *bits = constant::inline_value(code, ValueType::F16).unwrap_or(*bits);
        }
    }
}

/// Prints the operand of `s_version` with the symbols that the assembler knows.
fn print_version(bits: u32, out: &mut String) {
    let (versions, flags) = VERSION_SYMBOLS.split_at(4);
    if bits & 0x1f00 != 0 {
        return out.push_str(&format!("{bits:#x}"));
    }
    let version = versions.iter().find(|(_, value)| *value == i64::from(bits & 0xff));
    let first = version.map_or_else(|| (bits & 0xff).to_string(), |(name, _)| (*name).to_owned());
    let set = flags.iter().filter(|(_, value)| value & i64::from(bits) != 0).enumerate();
    out.push_str(&set.fold(
        first,
        |text, (index, (name, _))| if index == 0 { format!("{text}|{name}") } else { format!("({text})|{name}") },
    ));
}
