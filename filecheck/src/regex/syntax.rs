//! The grammar of extended regular expressions. Error texts are those of `regerror`, which tests match on.

use super::bracket;
use super::set::ByteSet;
use crate::cursor::{Cursor, MAX_DEPTH};

/// A repetition's missing upper bound.
pub(super) const UNBOUNDED: u32 = u32::MAX;
/// The largest count in `{m,n}`.
const MAX_COUNT: u32 = 255;
/// The most nodes that counted repetitions may unfold to.
const MAX_SIZE: usize = 1 << 20;

const BAD_OPERAND: &str = "repetition-operator operand invalid";
const BAD_COUNT: &str = "invalid repetition count(s)";
const PARENTHESES: &str = "parentheses not balanced";

/// A condition on a position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Anchor {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

impl Anchor {
    /// The ends of `text` count as ends of lines.
    pub fn holds(self, text: &[u8], at: usize) -> bool {
        let (before, after) = (text[..at].last(), text.get(at));
        let is_word = |byte: Option<&u8>| byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match self {
            Self::LineStart => matches!(before, None | Some(b'\n')),
            Self::LineEnd => matches!(after, None | Some(b'\n')),
            Self::WordStart => !is_word(before) && is_word(after),
            Self::WordEnd => is_word(before) && !is_word(after),
        }
    }
}

pub(super) enum Node {
    Byte(u8),
    Set(ByteSet),
    Anchor(Anchor),
    /// `\1`: what a group matched.
    Recall(u32),
    /// Numbered from 1 within the regex.
    Group(u32, Box<Node>),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        body: Box<Node>,
        min: u32,
        max: u32,
    },
}

impl Node {
    /// Whether it can match no bytes at all.
    pub fn may_be_empty(&self) -> bool {
        match self {
            Self::Byte(_) | Self::Set(_) => false,
            Self::Anchor(_) | Self::Recall(_) => true,
            Self::Group(_, body) => body.may_be_empty(),
            Self::Sequence(nodes) => nodes.iter().all(Self::may_be_empty),
            Self::Choice(nodes) => nodes.iter().any(Self::may_be_empty),
            Self::Repeat { body, min, .. } => *min == 0 || body.may_be_empty(),
        }
    }

    /// The size with counted repetitions written out.
    fn size(&self) -> usize {
        match self {
            Self::Group(_, body) => body.size().saturating_add(1),
            Self::Sequence(nodes) | Self::Choice(nodes) => nodes.iter().map(Self::size).fold(1, usize::saturating_add),
            Self::Repeat { body, min, max: UNBOUNDED } => body.size().saturating_mul(*min.max(&1) as usize),
            Self::Repeat { body, max, .. } => body.size().saturating_mul(*max as usize),
            _ => 1,
        }
    }
}

/// A parsed regex.
pub(crate) struct Regex {
    pub text: Box<[u8]>,
    pub groups: u32,
    /// Whether it has a back-reference of its own, such as `\1`.
    pub recalls: bool,
    pub(super) root: Node,
}

impl Regex {
    pub(super) fn parse(text: &[u8], ignore_case: bool) -> Result<Self, &'static str> {
        let mut parser = Parser { text: Cursor::new(text), ignore_case, groups: 0, open: Vec::new(), recalls: false };
        let root = parser.choice()?;
        if root.size() > MAX_SIZE {
            return Err("over 1048576 elements once its repetitions are written out");
        }
        Ok(Self { text: text.into(), groups: parser.groups, recalls: parser.recalls, root })
    }
}

struct Parser<'a> {
    text: Cursor<'a>,
    ignore_case: bool,
    groups: u32,
    /// The groups that enclose the cursor.
    open: Vec<u32>,
    recalls: bool,
}

type Parsed<T> = Result<T, &'static str>;

impl Parser<'_> {
    fn choice(&mut self) -> Parsed<Node> {
        let mut branches = vec![self.sequence()?];
        while self.text.eat("|") {
            branches.push(self.sequence()?);
        }
        Ok(only_or(branches, Node::Choice))
    }

    fn sequence(&mut self) -> Parsed<Node> {
        let mut nodes = Vec::new();
        while let Some(byte) = self.text.next_if(|byte| byte != b'|' && (byte != b')' || self.open.is_empty())) {
            let atom = self.atom(byte)?;
            if !self.sees_repetition() {
                nodes.push(atom);
                continue;
            }
            if byte == b'^' {
                return Err(BAD_OPERAND);
            }
            let (min, max) = self.bounds()?;
            if self.sees_repetition() {
                return Err(BAD_OPERAND);
            }
            if max > 0 {
                nodes.push(Node::Repeat { body: Box::new(atom), min, max });
            }
        }
        if nodes.is_empty() { Err("empty (sub)expression") } else { Ok(only_or(nodes, Node::Sequence)) }
    }

    fn atom(&mut self, first: u8) -> Parsed<Node> {
        Ok(match first {
            b'(' => self.group()?,
            b')' => return Err(PARENTHESES),
            b'*' | b'+' | b'?' => return Err(BAD_OPERAND),
            b'{' if self.text.peek().is_some_and(|byte| byte.is_ascii_digit()) => return Err(BAD_OPERAND),
            b'^' => Node::Anchor(Anchor::LineStart),
            b'$' => Node::Anchor(Anchor::LineEnd),
            b'.' => Node::Set(ByteSet::DOT),
            b'[' if self.text.eat("[:<:]]") => Node::Anchor(Anchor::WordStart),
            b'[' if self.text.eat("[:>:]]") => Node::Anchor(Anchor::WordEnd),
            b'[' => Node::Set(bracket::parse(&mut self.text, self.ignore_case)?),
            b'\\' => match self.text.next().ok_or("trailing backslash (\\)")? {
                digit @ b'1'..=b'9' => self.recall(u32::from(digit - b'0'))?,
                byte => Node::Byte(byte),
            },
            byte => Node::Byte(byte),
        })
    }

    fn group(&mut self) -> Parsed<Node> {
        if self.text.is_empty() {
            return Err(PARENTHESES);
        }
        if self.open.len() == MAX_DEPTH {
            return Err("parentheses nested more than 100 deep");
        }
        self.groups += 1;
        let number = self.groups;
        self.open.push(number);
        let body = if self.text.sees(")") { Node::Sequence(Vec::new()) } else { self.choice()? };
        self.open.pop();
        if self.text.eat(")") { Ok(Node::Group(number, Box::new(body))) } else { Err(PARENTHESES) }
    }

    fn recall(&mut self, group: u32) -> Parsed<Node> {
        if group > self.groups || self.open.contains(&group) {
            return Err("invalid backreference number");
        }
        self.recalls = true;
        Ok(Node::Recall(group))
    }

    fn sees_repetition(&self) -> bool {
        matches!(self.text.rest(), [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..])
    }

    fn bounds(&mut self) -> Parsed<(u32, u32)> {
        match self.text.next() {
            Some(b'*') => return Ok((0, UNBOUNDED)),
            Some(b'+') => return Ok((1, UNBOUNDED)),
            Some(b'?') => return Ok((0, 1)),
            _ => {}
        }
        let min = self.count()?.unwrap_or(0);
        let max = if self.text.eat(",") { self.count()?.unwrap_or(UNBOUNDED) } else { min };
        if min <= max && self.text.eat("}") {
            return Ok((min, max));
        }
        Err(if min > max || self.text.rest().contains(&b'}') { BAD_COUNT } else { "braces not balanced" })
    }

    fn count(&mut self) -> Parsed<Option<u32>> {
        if !self.text.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            return Ok(None);
        }
        self.text.decimal().filter(|&count| count <= MAX_COUNT).map(Some).ok_or(BAD_COUNT)
    }
}

fn only_or(mut nodes: Vec<Node>, join: fn(Vec<Node>) -> Node) -> Node {
    if nodes.len() == 1 { nodes.remove(0) } else { join(nodes) }
}
