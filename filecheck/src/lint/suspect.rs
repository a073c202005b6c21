//! The words of a line that stand where a directive would.

use std::ops::Range;

use super::NO_BREAK_SPACES;
use crate::cursor::Cursor;
use crate::directive::{SUFFIXES, is_word};

/// No directive's name is longer.
const MAX_NAME: usize = 100;
/// How much of a pattern is judged, since a long line may have many suspects.
const MAX_PATTERN: usize = 400;

/// Words that sentences have, and patterns seldom.
const PROSE: &str = "a also an are be because below but can cannot directive directives do does doesn't don't has have here \
    is isn't it line lines may must need needs only prefix should since that the these this use used uses was we when which \
    will with would";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Colon {
    Attached,
    AfterSpace,
    Missing,
}

pub(super) struct Suspect<'a> {
    /// The word, with any modifiers.
    pub name: &'a str,
    pub colon: Colon,
    /// The name and its colon, within the line.
    pub span: Range<usize>,
    /// Whether it is the first word of the line, and not only of a comment.
    pub is_first: bool,
    /// Whether something, such as a comment's mark, comes before it.
    pub is_marked: bool,
    /// The rest of the line, or the start of that.
    pub pattern: &'a [u8],
}

impl Suspect<'_> {
    /// Whether the rest of the line has the syntax of a pattern.
    pub fn has_pattern_syntax(&self) -> bool {
        crate::pattern::find_opening(self.pattern).is_some()
    }

    /// Whether the rest of the line lists bytes, as the lone directive after each instruction of an assembler test does.
    pub fn has_encoding(&self) -> bool {
        self.is_first && memchr::memmem::find(self.pattern, b"[0x").is_some()
    }

    /// Whether the rest of the line reads as part of a sentence.
    pub fn is_prose(&self) -> bool {
        let is_common = |word: &[u8]| PROSE.split(' ').any(|common| word.eq_ignore_ascii_case(common.as_bytes()));
        !self.has_pattern_syntax()
            && self.pattern.split(|byte| byte.is_ascii_whitespace() || b"():".contains(byte)).any(is_common)
    }
}

/// The first word of the line, and the first after each mark that may open a comment.
pub(super) fn suspects(line: &[u8]) -> impl Iterator<Item = Suspect<'_>> {
    let (mut text, mut is_first) = (Cursor::new(line), true);
    std::iter::from_fn(move || {
        loop {
            if !is_first {
                text.take(memchr::memchr3(b';', b'#', b'/', text.rest())?);
            }
            let marks = text.take_while(|byte| !byte.is_ascii_alphanumeric());
            let is_first = std::mem::take(&mut is_first);
            let is_opening = is_first || matches!(marks.trim_ascii_end(), [.., b';' | b'#'] | b"//" | b"/*");
            if is_opening
                && !marks.iter().any(|byte| b"\"'`".contains(byte))
                && let Some(suspect) = read(line, text, is_first)
            {
                return Some(suspect);
            }
        }
    })
}

fn read<'a>(line: &'a [u8], mut text: Cursor<'a>, is_first: bool) -> Option<Suspect<'a>> {
    let from = text.rest();
    if !text.peek()?.is_ascii_alphabetic() {
        return None;
    }
    text.take_while(is_word);
    extend_over_gap(&mut text);
    if matches!(text.rest(), [b'{', b'A'..=b'Z' | b'a'..=b'z', ..]) {
        text.take_while(|byte| is_word(byte) || byte == b'{' || byte == b'}');
    }
    let name = str::from_utf8(text.since(from)).ok().filter(|name| name.len() <= MAX_NAME)?;
    let mut after = text;
    let colon = match (skip_spaces(&mut after), after.rest()) {
        (_, [b':', b':', ..]) if text.sees(":") => return None,
        (false, [b':', ..]) => Colon::Attached,
        (true, [b':', ..]) => Colon::AfterSpace,
        (true, _) | (false, [] | [b'\r'] | [b';', ..]) => Colon::Missing,
        (false, _) => return None,
    };
    if after.eat(":") {
        text = after;
    }
    let span = line.len() - from.len()..line.len() - text.rest().len();
    let is_marked = is_marked(line, span.start);
    let pattern = text.rest().get(..MAX_PATTERN).unwrap_or(text.rest());
    Some(Suspect { name, colon, span, is_first, is_marked, pattern })
}

/// Takes in the suffix of `CHECK NEXT:` or `CHECK -NEXT:`.
fn extend_over_gap(text: &mut Cursor<'_>) {
    let mut after = *text;
    after.take_while(|byte| byte == b' ' || byte == b'-' || !byte.is_ascii());
    if SUFFIXES.iter().any(|(suffix, _)| after.eat(suffix)) && after.sees(":") {
        *text = after;
    }
}

/// Skips spaces of any kind, and says whether there were any.
fn skip_spaces(text: &mut Cursor<'_>) -> bool {
    let before = text.rest().len();
    while text.skip_blanks().peek().is_some_and(|byte| !byte.is_ascii())
        && NO_BREAK_SPACES.iter().any(|space| text.eat(space.encode_utf8(&mut [0; 4])))
    {}
    text.rest().len() < before
}

/// Whether a line has more than blanks and a byte-order mark before `start`.
pub(super) fn is_marked(line: &[u8], start: usize) -> bool {
    line[..start].iter().rev().any(u8::is_ascii_graphic)
}
