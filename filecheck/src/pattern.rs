//! Patterns: fixed text mixed with `{{regexes}}`, `[[variables]]` and `[[#numbers]]`.
//!
//! A pattern is parsed into pieces, and those of all patterns share one list. Fixed text, the commonest pattern by
//! far, has no pieces at all.

use std::ops::Range;

use crate::cursor::{Cursor, is_blank};
use crate::numeric::Block;
use crate::regex::{Library, RegexId};
use crate::source::{Fault, Style};
use crate::variables::{Names, Variable, read_name};

/// Back-references are written with one digit.
const MAX_RECALLED_GROUP: u32 = 9;

pub(crate) enum Piece<'a> {
    Text(&'a [u8]),
    /// A `grouped` regex counts as a group, which shifts the numbers of later ones.
    Regex {
        regex: RegexId,
        grouped: bool,
    },
    /// `[[NAME:regex]]`, where the regex may be empty.
    Define {
        variable: Variable,
        regex: Option<RegexId>,
    },
    /// `[[NAME]]` of an earlier directive.
    Use {
        variable: Variable,
        name: &'a [u8],
    },
    /// `[[NAME]]` of the same directive: a group's number.
    Recall(u32),
    /// With the regex for any number, if the block has no expression.
    Number(Box<Block<'a>>, Option<RegexId>),
}

impl<'a> Piece<'a> {
    /// The text between the brackets, if a value is put in its place.
    pub fn substituted(&self) -> Option<&'a [u8]> {
        match self {
            Self::Use { name, .. } => Some(name),
            Self::Number(block, None) => Some(block.text),
            _ => None,
        }
    }

    pub fn defined(&self) -> Option<Variable> {
        match self {
            Self::Define { variable, .. } => Some(*variable),
            Self::Number(block, _) => block.defines,
            _ => None,
        }
    }

    pub fn uses(&self, wanted: Variable) -> bool {
        match self {
            Self::Use { variable, .. } => *variable == wanted,
            Self::Number(block, _) => block.expression.as_ref().is_some_and(|expression| expression.uses(wanted)),
            _ => false,
        }
    }

    pub fn regex(&self) -> Option<RegexId> {
        match *self {
            Self::Regex { regex, .. } => Some(regex),
            Self::Define { regex, .. } | Self::Number(_, regex) => regex,
            _ => None,
        }
    }

    /// Whether the piece is a group of its own, around those in its regex.
    fn is_group(&self) -> bool {
        matches!(self, Self::Regex { grouped: true, .. }) || self.defined().is_some()
    }
}

/// The pieces of all patterns, and what they refer to.
pub(crate) struct Patterns<'a> {
    pub pieces: Vec<Piece<'a>>,
    pub regexes: Library,
    pub names: Names<'a>,
    /// How many patterns have been begun.
    serial: u32,
    /// How many groups the present one has so far.
    groups: u32,
}

type Parsed<'a> = Result<(), Vec<Fault<'a>>>;

impl<'a> Patterns<'a> {
    pub fn new(ignore_case: bool) -> Self {
        Self { pieces: Vec::new(), regexes: Library::new(ignore_case), names: Names::new(), serial: 0, groups: 0 }
    }

    pub fn get(&self, pieces: &Range<u32>) -> &[Piece<'a>] {
        &self.pieces[pieces.start as usize..pieces.end as usize]
    }

    /// Adds the pieces of the pattern on `line`, or of the command line. After a fault, those before it remain.
    pub fn parse(&mut self, text: &'a [u8], line: Option<u32>) -> Parsed<'a> {
        (self.serial, self.groups) = (self.serial + 1, 0);
        let last_bar = memchr::memrchr(b'|', text).map_or(usize::MAX, |at| text.len() - at);
        let mut text = Cursor::new(text);
        while !text.is_empty() {
            let start = text.rest();
            if text.eat("{{") {
                let length = text.rest().windows(2).position(|pair| pair == b"}}");
                let length =
                    length.ok_or_else(|| Fault::plain(start, "found start of regex string with no end '}}'"))?;
                let regex = self.regex(&text.take(length + 2)[..length])?;
                self.push(Piece::Regex { regex, grouped: last_bar <= start.len() });
            } else if !text.sees("[[[") && text.eat("[[") {
                let length = block_length(text.rest())?;
                let length = length.ok_or_else(|| Fault::plain(start, "Invalid substitution block, no ]] found"))?;
                self.block(&text.take(length + 2)[..length], line)?;
            } else {
                self.pieces.push(Piece::Text(text.take(find_opening(&start[1..]).map_or(start.len(), |at| at + 1))));
            }
        }
        Ok(())
    }

    /// Adds a regex that the check file implies but does not spell.
    pub fn imply(&mut self, regex: &'static str) {
        let regex = self.regexes.add(regex.as_bytes()).expect("implied regexes are valid");
        self.pieces.push(Piece::Regex { regex, grouped: false });
    }

    fn push(&mut self, piece: Piece<'a>) {
        self.groups += u32::from(piece.is_group()) + piece.regex().map_or(0, |regex| self.regexes[regex].groups);
        self.pieces.push(piece);
    }

    fn regex(&mut self, text: &'a [u8]) -> Result<RegexId, Fault<'a>> {
        self.regexes.add(text).map_err(|reason| invalid_regex(text, reason))
    }

    /// Parses what is between `[[` and `]]`.
    fn block(&mut self, text: &'a [u8], line: Option<u32>) -> Parsed<'a> {
        if let Some(text) = text.strip_prefix(b"#") {
            let block = Block::parse(text, line, &mut self.names)?;
            let wildcard = block.expression.is_none().then(|| self.regexes.add(block.format.wildcard().as_bytes()));
            self.push(Piece::Number(
                Box::new(block),
                wildcard.transpose().map_err(|reason| invalid_regex(text, reason))?,
            ));
            return Ok(());
        }
        let head = Cursor::new(text).take_while(|byte| byte != b':' && !is_blank(byte)).len();
        if text.get(head).is_some_and(|&byte| is_blank(byte)) {
            return Err(Fault::plain(&text[head..], "unexpected whitespace").into());
        }
        let mut rest = Cursor::new(text);
        let name = read_name(&mut rest)?;
        let piece = match (name[0], head < text.len()) {
            (b'@', false) => Piece::Number(Box::new(Block::parse_line_offset(text, &mut self.names)?), None),
            (_, false) if rest.is_empty() => self.string_use(name)?,
            (_, false) => return Err(Fault::plain(name, "invalid name in string variable use").into()),
            (initial, true) if initial != b'@' && rest.eat(":") => {
                let variable = self.names.declare_string(name, self.serial, self.groups + 1)?;
                Piece::Define { variable, regex: (!rest.is_empty()).then(|| self.regex(rest.rest())).transpose()? }
            }
            (_, true) => return Err(Fault::plain(name, "invalid name in string variable definition").into()),
        };
        self.push(piece);
        Ok(())
    }

    fn string_use(&mut self, name: &'a [u8]) -> Result<Piece<'a>, Fault<'a>> {
        let (variable, declaration) = self.names.intern(name);
        match declaration.string.filter(|&(serial, _)| serial == self.serial) {
            None => Ok(Piece::Use { variable, name }),
            Some((_, group @ ..=MAX_RECALLED_GROUP)) => Ok(Piece::Recall(group)),
            Some(_) => Err(Fault::plain(name, "Can't back-reference more than 9 variables")),
        }
    }

    /// The pattern as one regex, without the values of variables. Near misses are measured against this.
    pub fn spell(&self, pieces: &[Piece<'_>]) -> Vec<u8> {
        let mut out = Vec::new();
        for piece in pieces {
            out.extend(piece.is_group().then_some(b'('));
            match piece {
                Piece::Text(text) => {
                    for &byte in *text {
                        out.extend(b"()^$|*+?.[]\\{}\0".contains(&byte).then_some(b'\\'));
                        out.push(byte);
                    }
                }
                Piece::Recall(group) => out.extend([b'\\', b'0' + *group as u8]),
                _ => out.extend(piece.regex().iter().flat_map(|&regex| &self.regexes[regex].text)),
            }
            out.extend(piece.is_group().then_some(b')'));
        }
        out
    }
}

fn invalid_regex<'a>(at: &'a [u8], reason: &str) -> Fault<'a> {
    Fault::plain(at, format!("invalid regex: {reason}"))
}

/// Where the first `{{` or `[[` is.
pub(crate) fn find_opening(text: &[u8]) -> Option<usize> {
    memchr::memchr2_iter(b'{', b'[', text).find(|&at| text.get(at + 1) == Some(&text[at]))
}

/// How far it is to the `]]` that closes a block, past escapes and the brackets of its regex.
fn block_length(text: &[u8]) -> Result<Option<usize>, Fault<'_>> {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\\' => at += 1,
            b'[' => depth += 1,
            b']' if depth > 0 => depth -= 1,
            b']' if text.get(at + 1) == Some(&b']') => return Ok(Some(at)),
            b']' => {
                let fault = Fault::plain(&text[at..], "missing closing \"]\" for regex variable");
                return Err(Fault { style: Style::Mismatch, ..fault });
            }
            _ => {}
        }
        at += 1;
    }
    Ok(None)
}
