//! Finds the values in a line whose names or numbers are arbitrary, and so are matched by variables.

use std::ops::Range;

use crate::kind::Kind;
use crate::output::{is_name_char, split_digits, split_run};

/// Values in different spaces are different even if they are spelled alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Values, blocks and types: the only space whose variables last for one function.
    Local,
    AttributeGroup,
    Global,
    Metadata,
    Opcode,
    Register,
    Address,
}

impl Space {
    /// Whether variables are numbered in order of appearance, because the values' own numbers are unstable.
    pub fn is_counted(self) -> bool {
        matches!(self, Self::Opcode | Self::Register | Self::Address)
    }
}

#[derive(Clone, Copy)]
enum Lead {
    Text(&'static str),
    /// The start of the line, or the end of the previous value.
    Start(&'static str),
    /// The name of a metadata attachment, and a space.
    Attachment,
    Punctuation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    Name,
    /// A name that a colon follows.
    Label,
    Number,
    /// `!` and a number.
    Node,
    /// A global's name that is not a number.
    Symbol,
    Hexadecimal,
}

/// One way in which a value is written.
#[derive(Clone, Copy)]
pub struct Shape {
    lead: Lead,
    pub spelling: Spelling,
    pub space: Space,
    /// What the variable of a numbered value is called, before the number.
    pub stem: &'static str,
}

/// A value in a line.
pub struct Value<'a> {
    pub shape: &'static Shape,
    /// Its place, with the lead and the trail.
    pub span: Range<usize>,
    pub lead: &'a str,
    pub name: &'a str,
    pub trail: &'a str,
}

/// The shapes of one kind of text. Where several fit, the first wins.
#[derive(Clone, Copy)]
pub struct Lexicon {
    shapes: &'static [Shape],
    /// What can follow a value, besides the end of the line.
    followers: &'static [&'static str],
    /// The bytes at which a value can begin, other than at a [`Lead::Start`].
    initials: &'static [u8],
}

use Lead::{Start, Text};
use Spelling::{Name, Node, Number};

const fn shape(lead: Lead, spelling: Spelling, space: Space, stem: &'static str) -> Shape {
    Shape { lead, spelling, space, stem }
}

const fn node(lead: Lead, stem: &'static str) -> Shape {
    shape(lead, Node, Space::Metadata, stem)
}

const BLOCK_SHAPES: usize = 2;
const IR: Lexicon = Lexicon {
    shapes: &[
        shape(Text("label %"), Name, Space::Local, "BB"),
        shape(Start(""), Spelling::Label, Space::Local, "BB"),
        shape(Text("%"), Name, Space::Local, "TMP"),
        shape(Text("#"), Number, Space::AttributeGroup, "ATTR"),
        shape(Text("@"), Number, Space::Global, "GLOB"),
        shape(Start("@"), Spelling::Symbol, Space::Global, "GLOBNAMED"),
        node(Text("!dbg "), "DBG"),
        node(Text("!DIAssignID "), "DIASSIGNID"),
        node(Text("!prof "), "PROF"),
        node(Text("!tbaa "), "TBAA"),
        node(Text("!tbaa.struct "), "TBAA_STRUCT"),
        node(Text("!range "), "RNG"),
        node(Text("!llvm.loop "), "LOOP"),
        node(Text("!llvm.access.group "), "ACC_GRP"),
        node(Start(""), "META"),
        node(Lead::Attachment, "META"),
        node(Lead::Punctuation, "META"),
    ],
    followers: &[",", " ", "(", ")", "}"],
    initials: b"l%#@!, (",
};

impl Lexicon {
    /// For the definitions of globals, attribute groups and metadata.
    pub const GLOBALS: Self = Self {
        shapes: &[
            shape(Text("attributes #"), Number, Space::AttributeGroup, "ATTR"),
            shape(Text("@"), Number, Space::Global, "GLOB"),
            node(Text(""), "META"),
        ],
        initials: b"a@!",
        ..IR
    };

    const ASSEMBLY: Self = Self {
        shapes: &[
            shape(Text("<MCInst #"), Number, Space::Opcode, "MCINST"),
            shape(Text("<MCOperand Reg:"), Number, Space::Register, "MCREG"),
        ],
        followers: &[">", " "],
        initials: b"<",
    };

    const ANALYSIS: Self = Self {
        shapes: &[shape(Text(""), Spelling::Hexadecimal, Space::Address, "GRP")],
        followers: &["):", ":"],
        initials: b"0",
    };

    /// For the functions of a kind of test.
    pub fn of(kind: Kind, version: u8) -> Self {
        match kind {
            Kind::Opt if version >= 5 => IR,
            Kind::Opt => Self { shapes: &IR.shapes[BLOCK_SHAPES..], ..IR },
            Kind::Analyze => Self::ANALYSIS,
            _ => Self::ASSEMBLY,
        }
    }

    /// The values of a line, from left to right.
    pub fn scan(self, line: &str) -> impl Iterator<Item = Value<'_>> {
        let mut resume = 0;
        std::iter::from_fn(move || {
            let places =
                (resume..line.len()).filter(|&at| at == resume || self.initials.contains(&line.as_bytes()[at]));
            let mut candidates = places.flat_map(|at| self.shapes.iter().map(move |shape| (at, shape)));
            let (value, end) = candidates.find_map(|(at, shape)| self.read(shape, line, at, at == resume))?;
            resume = end;
            Some(value)
        })
    }

    /// The value of this shape at this place, and the end of what follows it.
    fn read<'a>(self, shape: &'static Shape, line: &'a str, at: usize, is_start: bool) -> Option<(Value<'a>, usize)> {
        let text = &line[at..];
        let (lead, rest) = text.split_at(shape.lead.length(text, is_start)?);
        let (name, rest) = rest.split_at(shape.spelling.length(rest)?);
        let trail = if shape.spelling == Spelling::Label { ":" } else { "" };
        let rest = rest.strip_prefix(trail)?;
        let follower = self.followers.iter().find(|follower| rest.starts_with(**follower));
        let may_end = rest.is_empty() && shape.space != Space::Address;
        let follower = follower.map(|follower| follower.len()).or(may_end.then_some(0))?;
        let is_operand = matches!(shape.space, Space::Opcode | Space::Register);
        if is_operand && !["#", "//"].iter().any(|marker| line[..at].trim_end().ends_with(marker)) {
            return None;
        }
        let end = line.len() - rest.len();
        Some((Value { shape, span: at..end, lead, name, trail }, end + follower))
    }
}

impl Lead {
    fn length(self, text: &str, is_start: bool) -> Option<usize> {
        match self {
            Start(_) if !is_start => None,
            Text(lead) | Start(lead) => text.starts_with(lead).then_some(lead.len()),
            Self::Attachment => {
                let (name, rest) = split_run(text.strip_prefix('!')?, |c| c.is_ascii_lowercase() || c == '.');
                (!name.is_empty() && rest.starts_with(' ')).then_some(name.len() + 2)
            }
            Self::Punctuation => text.starts_with([',', ' ', '(']).then_some(1),
        }
    }
}

impl Spelling {
    fn length(self, text: &str) -> Option<usize> {
        let (mark, body) = match self {
            Name | Self::Label => (0, split_run(text, is_name_char).0),
            Number => (0, split_digits(text).0),
            Node => (1, split_digits(text.strip_prefix('!')?).0),
            Self::Symbol => (0, split_run(text, |c| is_name_char(c) || c == '"' || c == '\\').0),
            Self::Hexadecimal => (2, split_run(text.strip_prefix("0x")?, |c| matches!(c, '0'..='9' | 'a'..='f')).0),
        };
        (!body.is_empty()).then_some(mark + body.len())
    }

    /// The expression that a variable's definition matches.
    pub fn pattern(self) -> &'static str {
        match self {
            Name | Self::Label => ".*",
            Number => "[0-9]+",
            Node => "![0-9]+",
            Self::Symbol => r#"[a-zA-Z0-9_$\"\\.-]*[a-zA-Z_$\"\\.-][a-zA-Z0-9_$\"\\.-]*"#,
            Self::Hexadecimal => "0x[0-9a-f]+",
        }
    }
}
