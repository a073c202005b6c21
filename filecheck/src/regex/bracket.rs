//! Bracket expressions: `[a-z_]`, `[^[:space:]]`, `[[.hyphen.]]`. A backslash in them is a backslash.

use super::set::ByteSet;
use crate::cursor::Cursor;

const UNBALANCED: &str = "brackets ([ ]) not balanced";
const BAD_RANGE: &str = "invalid character range";
const BAD_CLASS: &str = "invalid character class";
const BAD_ELEMENT: &str = "invalid collating element";

/// POSIX's names for characters: each row starts at a code, and synonyms are joined by `/`.
const NAMES: [(u8, &str); 5] = [
    (
        0,
        "NUL SOH STX ETX EOT ENQ ACK BEL/alert BS/backspace HT/tab LF/newline VT/vertical-tab FF/form-feed \
         CR/carriage-return SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC IS4/FS IS3/GS IS2/RS IS1/US",
    ),
    (
        b' ',
        "space exclamation-mark quotation-mark number-sign dollar-sign percent-sign ampersand apostrophe \
         left-parenthesis right-parenthesis asterisk plus-sign comma hyphen/hyphen-minus period/full-stop slash/solidus",
    ),
    (
        b'0',
        "zero one two three four five six seven eight nine colon semicolon less-than-sign equals-sign \
         greater-than-sign question-mark commercial-at",
    ),
    (
        b'[',
        "left-square-bracket backslash/reverse-solidus right-square-bracket circumflex/circumflex-accent \
         underscore/low-line grave-accent",
    ),
    (b'{', "left-brace/left-curly-bracket vertical-line right-brace/right-curly-bracket tilde DEL"),
];

/// Parses from after the `[` through the `]`.
pub(super) fn parse(text: &mut Cursor<'_>, ignore_case: bool) -> Result<ByteSet, &'static str> {
    let negated = text.eat("^");
    let mut set = ByteSet::from_iter(text.next_if(|byte| matches!(byte, b']' | b'-')));
    loop {
        if text.eat("-]") {
            set.insert(b'-');
            break;
        }
        if text.eat("]") {
            break;
        }
        set = set.union(term(text)?);
    }
    let set = set.folded(ignore_case);
    Ok(if negated { set.negated() } else { set })
}

fn term(text: &mut Cursor<'_>) -> Result<ByteSet, &'static str> {
    if text.sees("-") {
        return Err(BAD_RANGE);
    }
    if text.eat("[:") {
        return class(text);
    }
    if text.eat("[=") {
        if text.sees("-") || text.sees("]") {
            return Err(BAD_ELEMENT);
        }
        return Ok(ByteSet::from_iter([element(text, b"=]")?]));
    }
    let first = symbol(text)?;
    let is_range = text.rest().len() > 1 && !text.sees("-]") && text.eat("-");
    let last = if is_range { symbol(text)? } else { first };
    // Bytes are ordered as signed characters, so those of the upper half come first.
    let range = first.cast_signed()..=last.cast_signed();
    if range.is_empty() { Err(BAD_RANGE) } else { Ok(range.map(i8::cast_unsigned).collect()) }
}

fn class(text: &mut Cursor<'_>) -> Result<ByteSet, &'static str> {
    if text.is_empty() {
        return Err(UNBALANCED);
    }
    let is_member: fn(&u8) -> bool = match text.take_while(|byte| byte.is_ascii_alphabetic()) {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => |&byte| byte != 0 && byte.is_ascii_control(),
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return Err(BAD_CLASS),
    };
    if text.eat(":]") {
        return Ok((0..128).filter(is_member).collect());
    }
    Err(if text.is_empty() { UNBALANCED } else { BAD_CLASS })
}

fn symbol(text: &mut Cursor<'_>) -> Result<u8, &'static str> {
    if text.eat("[.") { element(text, b".]") } else { text.next().ok_or(UNBALANCED) }
}

/// A character, by itself or by name, up to and including `close`.
fn element(text: &mut Cursor<'_>, close: &[u8; 2]) -> Result<u8, &'static str> {
    let name = text.take(memchr::memmem::find(text.rest(), close).ok_or(UNBALANCED)?);
    text.take(close.len());
    if let [byte] = name {
        return Ok(*byte);
    }
    let mut named = NAMES.iter().flat_map(|&(first, names)| names.split(' ').zip(first..));
    let found = named.find(|(synonyms, _)| synonyms.split('/').any(|synonym| synonym.as_bytes() == name));
    found.map(|(_, byte)| byte).ok_or(BAD_ELEMENT)
}
