//! Recognising directives. Nothing else in the workspace knows how one is spelled.

use std::ops::Range;

use crate::cursor::Cursor;

/// What a directive asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `CHECK:`
    Plain,
    /// `CHECK-NEXT:`
    Next,
    /// `CHECK-SAME:`
    Same,
    /// `CHECK-EMPTY:`
    Empty,
    /// `CHECK-NOT:`
    Not,
    /// `CHECK-DAG:`
    Dag,
    /// `CHECK-LABEL:`
    Label,
    /// `CHECK-COUNT-n:`
    Count(u32),
    /// `COM:` or `RUN:`, which hides the rest of its line.
    Comment,
    /// A spelling that FileCheck refuses.
    Invalid(Invalid),
}

/// Why FileCheck refuses a directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invalid {
    /// `CHECK_NEXT:`
    Underscore,
    /// `CHECK-DAG-NOT:`
    NotCombination,
    /// `CHECK-COUNT-0:`
    Count,
}

/// The kinds that are a prefix, a hyphen and a word.
pub(crate) const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
    ("LABEL", Kind::Label),
    ("EMPTY", Kind::Empty),
];

const NOT_COMBINATIONS: [&str; 8] =
    ["DAG-NOT:", "NOT-DAG:", "NEXT-NOT:", "NOT-NEXT:", "SAME-NOT:", "NOT-SAME:", "EMPTY-NOT:", "NOT-EMPTY:"];

/// A directive in a text. Offsets count bytes from the start of that text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive<'a> {
    /// The prefix, without the suffix that gives the kind.
    pub prefix: &'a str,
    /// What the suffix asks for.
    pub kind: Kind,
    /// Whether it has the `{LITERAL}` modifier.
    pub literal: bool,
    /// The line's number, from 1.
    pub line: usize,
    /// Where the prefix starts.
    pub start: usize,
    /// From after the colon to the end of the line, with any blanks around it.
    pub pattern: Range<usize>,
}

impl<'a> Directive<'a> {
    /// Reads the directive, of whatever prefix, that is the first word of a line, after any comment marks.
    ///
    /// ```
    /// use filecheck::{Directive, Kind};
    ///
    /// let directive = Directive::leading(b"; GFX9-SDAG-NEXT: s_endpgm").unwrap();
    /// assert_eq!((directive.prefix, directive.kind), ("GFX9-SDAG", Kind::Next));
    /// assert_eq!(Directive::leading(b"; a note: no directive"), None);
    /// ```
    pub fn leading(line: &'a [u8]) -> Option<Self> {
        let mut text = Cursor::new(line);
        let start = text.take_while(|byte| !byte.is_ascii_alphanumeric() && byte != b'\n').len();
        let word = str::from_utf8(text.take_while(is_word)).ok().filter(|word| !word.is_empty())?;
        let mut prefixes = word.match_indices('-').map(|(at, _)| &word[..at]).chain([word]);
        prefixes.find_map(|prefix| Self::at(line, start, prefix, false, 1))
    }

    /// Reads the directive whose `prefix` is at `start`, if what follows makes it one.
    #[inline]
    fn at(text: &[u8], start: usize, prefix: &'a str, is_comment: bool, line: usize) -> Option<Self> {
        let mut rest = Cursor::new(&text[start + prefix.len()..]);
        let (kind, literal) =
            if is_comment { rest.eat(":").then_some((Kind::Comment, false))? } else { suffix(&mut rest)? };
        let after = text.len() - rest.rest().len();
        let end = memchr::memchr2(b'\n', b'\r', rest.rest()).map_or(text.len(), |length| after + length);
        Some(Self { prefix, kind, literal, line, start, pattern: after..end })
    }
}

/// Reads from the end of a prefix through the colon, or to the fault.
fn suffix(text: &mut Cursor<'_>) -> Option<(Kind, bool)> {
    let Some(joint) = text.next_if(|byte| byte == b'-' || byte == b'_') else {
        return Some((Kind::Plain, modifiers(text)?));
    };
    let (kind, literal) = if text.eat("COUNT-") {
        match count(text) {
            Some(count) => (Kind::Count(count), modifiers(text)?),
            None => (Kind::Invalid(Invalid::Count), false),
        }
    } else {
        let mut after = *text;
        let &(_, kind) = SUFFIXES.iter().find(|(word, _)| after.eat(word))?;
        if after.sees("-") && NOT_COMBINATIONS.iter().any(|combination| text.sees(combination)) {
            (Kind::Invalid(Invalid::NotCombination), false)
        } else {
            *text = after;
            (kind, modifiers(text)?)
        }
    };
    Some((if joint == b'_' { Kind::Invalid(Invalid::Underscore) } else { kind }, literal))
}

fn count(text: &mut Cursor<'_>) -> Option<u32> {
    let mut after = *text;
    let is_negative = after.eat("-");
    let count: i64 = after.decimal()?;
    *text = after;
    let count = i32::try_from(count).ok().filter(|&count| count > 0 && !is_negative)?;
    (text.sees(":") || text.sees("{")).then_some(count.cast_unsigned())
}

/// Reads any modifiers and the colon, and says whether the pattern is literal.
fn modifiers(text: &mut Cursor<'_>) -> Option<bool> {
    if !text.eat("{") {
        return text.eat(":").then_some(false);
    }
    while text.skip_blanks().eat("LITERAL") {
        if !text.skip_blanks().eat(",") {
            return text.eat("}:").then_some(true);
        }
    }
    None
}

/// Whether a byte can be part of a prefix.
pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

/// `starts_with` for a few bytes, which are compared sooner than `memcmp` is called.
#[inline]
pub(crate) fn starts_with_word(text: &[u8], word: &str) -> bool {
    word.len() <= text.len() && word.bytes().zip(text).all(|(a, &b)| a == b)
}

/// Finds the directives of given prefixes, as FileCheck does.
///
/// ```
/// use filecheck::{Kind, Scanner};
///
/// let text = b"; RUN: llc %s\n; COM: GCN: hidden\nret ; GCN-NOT: s_nop\n";
/// let found: Vec<_> = Scanner::new(["GCN"], ["COM", "RUN"]).scan(text).collect();
/// assert_eq!(found.iter().map(|directive| directive.kind).collect::<Vec<_>>(), [Kind::Comment, Kind::Comment, Kind::Not]);
/// assert_eq!((found[2].line, &text[found[2].pattern.clone()]), (3, &b" s_nop"[..]));
/// ```
pub struct Scanner<'a> {
    /// Each with whether it starts a comment, the longest first.
    prefixes: Vec<(&'a str, bool)>,
    /// Whether any prefix starts with this byte.
    initials: [bool; 256],
}

impl<'a> Scanner<'a> {
    /// A scanner for exactly these prefixes. [`Options::scanner`](crate::Options::scanner) adds the defaults.
    pub fn new(checks: impl IntoIterator<Item = &'a str>, comments: impl IntoIterator<Item = &'a str>) -> Self {
        let tagged =
            checks.into_iter().map(|prefix| (prefix, false)).chain(comments.into_iter().map(|prefix| (prefix, true)));
        let mut prefixes: Vec<_> = tagged.filter(|(prefix, _)| !prefix.is_empty()).collect();
        prefixes.sort_unstable_by_key(|(prefix, _)| usize::MAX - prefix.len());
        let mut initials = [false; 256];
        prefixes.iter().for_each(|(prefix, _)| initials[usize::from(prefix.as_bytes()[0])] = true);
        Self { prefixes, initials }
    }

    /// The directives and comments in a line or a whole file, in order.
    pub fn scan(&self, text: &[u8]) -> impl Iterator<Item = Directive<'a>> {
        let (mut at, mut line) = (0, 1);
        std::iter::from_fn(move || {
            loop {
                at += text[at..].iter().position(|&byte| {
                    line += usize::from(byte == b'\n');
                    self.initials[usize::from(byte)]
                })?;
                if (at == 0 || !is_word(text[at - 1]))
                    && let Some((prefix, is_comment)) = self.prefix_of(&text[at..])
                    && let Some(directive) = Directive::at(text, at, prefix, is_comment, line)
                {
                    at = directive.pattern.end;
                    return Some(directive);
                }
                at += 1;
            }
        })
    }

    /// The longest prefix that `text` starts with. No shorter one is tried in its place.
    fn prefix_of(&self, text: &[u8]) -> Option<(&'a str, bool)> {
        self.prefixes.iter().copied().find(|(prefix, _)| starts_with_word(text, prefix))
    }

    /// The end of the last word of `text` that contains a prefix, or 0: the place FileCheck gives the end of a file.
    pub(crate) fn last_mention(&self, text: &[u8]) -> usize {
        let last = (0..text.len()).rfind(|&at| self.prefix_of(&text[at..]).is_some());
        last.map_or(0, |at| at + Cursor::new(&text[at..]).take_while(is_word).len())
    }
}
