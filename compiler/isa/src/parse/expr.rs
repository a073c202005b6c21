//! Expressions.
//!
//! An expression is kept in postfix order, so nothing that walks or drops one recurses. Constants are folded as they are
//! read, which leaves nearly every expression a single number.

use smallvec::SmallVec;

use super::Reader;
use super::cursor::{Result, fail, lossy, require};
use crate::object::RelocationKind;

/// How deep parentheses and signs may nest.
const MOST_NESTING: u32 = 256;
/// How many symbols, numbers and operators one expression may have once its constants are folded.
const MOST_NODES: usize = 1 << 14;

pub(crate) type Expr = SmallVec<Node, 2>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    Int(i64),
    /// A symbol, by the number that the [`Scope`](super::Scope) gave it.
    Symbol(u32, Option<Specifier>),
    Unary(Unary),
    Binary(Binary),
    /// A function of this many arguments.
    Call(Function, u32),
}

/// What follows a symbol's `@`: the kind of relocation wanted.
pub(crate) type Specifier = RelocationKind;

pub(crate) const SPECIFIERS: [(&str, Specifier); 9] = [
    ("gotpcrel", Specifier::GotPcRel),
    ("gotpcrel32@lo", Specifier::GotPcRel32Lo),
    ("gotpcrel32@hi", Specifier::GotPcRel32Hi),
    ("rel32@lo", Specifier::Rel32Lo),
    ("rel32@hi", Specifier::Rel32Hi),
    ("rel64", Specifier::Rel64),
    ("abs32@lo", Specifier::Abs32Lo),
    ("abs32@hi", Specifier::Abs32Hi),
    ("abs64", Specifier::Abs64),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Plus = b'+' as isize,
    Minus = b'-' as isize,
    Not = b'~' as isize,
    IsZero = b'!' as isize,
}

impl Unary {
    pub fn apply(self, value: i64) -> i64 {
        match self {
            Unary::Plus => value,
            Unary::Minus => value.wrapping_neg(),
            Unary::Not => !value,
            Unary::IsZero => (value == 0).into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Either,
    Both,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

/// Each operator and how tightly it binds, as in the GNU assembler. The longer of two that start alike comes first.
pub(crate) const OPERATORS: [(&str, Binary, u8); 20] = [
    ("||", Binary::Either, 1),
    ("&&", Binary::Both, 2),
    ("==", Binary::Equal, 3),
    ("!=", Binary::NotEqual, 3),
    ("<>", Binary::NotEqual, 3),
    ("<=", Binary::AtMost, 3),
    (">=", Binary::AtLeast, 3),
    ("<<", Binary::ShiftLeft, 6),
    (">>", Binary::ShiftRight, 6),
    ("<", Binary::Less, 3),
    (">", Binary::Greater, 3),
    ("+", Binary::Add, 4),
    ("-", Binary::Subtract, 4),
    ("|", Binary::Or, 5),
    ("!", Binary::OrNot, 5),
    ("^", Binary::Xor, 5),
    ("&", Binary::And, 5),
    ("*", Binary::Multiply, 6),
    ("/", Binary::Divide, 6),
    ("%", Binary::Remainder, 6),
];

impl Binary {
    /// Nothing for a division by zero. A true comparison is -1.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        let truth = |holds: bool| -i64::from(holds);
        Some(match self {
            Binary::Either => (left != 0 || right != 0).into(),
            Binary::Both => (left != 0 && right != 0).into(),
            Binary::Equal => truth(left == right),
            Binary::NotEqual => truth(left != right),
            Binary::Less => truth(left < right),
            Binary::AtMost => truth(left <= right),
            Binary::Greater => truth(left > right),
            Binary::AtLeast => truth(left >= right),
            Binary::Add => left.wrapping_add(right),
            Binary::Subtract => left.wrapping_sub(right),
            Binary::Or => left | right,
            Binary::OrNot => left | !right,
            Binary::Xor => left ^ right,
            Binary::And => left & right,
            Binary::Multiply => left.wrapping_mul(right),
            Binary::Divide | Binary::Remainder if right == 0 => return None,
            Binary::Divide => left.wrapping_div(right),
            Binary::Remainder => left.wrapping_rem(right),
            Binary::ShiftLeft => left.wrapping_shl(right as u32),
            Binary::ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
        })
    }
}

/// The functions with which a compiler sums up a kernel's resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Max,
    Or,
    AlignTo,
    ExtraSgprs,
    TotalVgprs,
    Occupancy,
}

/// Each function, and how many arguments it needs if that is fixed.
pub(crate) const FUNCTIONS: [(&str, Function, Option<u32>); 6] = [
    ("max", Function::Max, None),
    ("or", Function::Or, None),
    ("alignto", Function::AlignTo, Some(2)),
    ("extrasgprs", Function::ExtraSgprs, Some(3)),
    ("totalnumvgprs", Function::TotalVgprs, Some(2)),
    ("occupancy", Function::Occupancy, Some(7)),
];

impl Reader<'_, '_> {
    pub fn expression(&mut self) -> Result<Expr> {
        let mut expr = Expr::new();
        self.operators(&mut expr, 0, 0)?;
        Ok(expr)
    }

    /// An expression without operators outside parentheses, as between the bars of `|x|`.
    pub fn primary_expression(&mut self) -> Result<Expr> {
        let mut expr = Expr::new();
        self.primary(&mut expr, 0)?;
        Ok(expr)
    }

    /// An expression whose value is known by now.
    #[inline]
    pub fn absolute(&mut self) -> Result<i64> {
        self.cursor.lone_integer().map_or_else(|| self.absolute_or("expected absolute expression"), Ok)
    }

    pub fn absolute_or(&mut self, message: &'static str) -> Result<i64> {
        let at = self.cursor.at;
        let expr = self.expression()?;
        self.value_of(&expr).map_or_else(|| fail(at, message), Ok)
    }

    /// An absolute expression within `range`.
    #[inline]
    pub fn within(&mut self, range: std::ops::RangeInclusive<i64>, message: &'static str) -> Result<u32> {
        let at = self.cursor.at;
        let value = self.absolute()?;
        require(range.contains(&value), at, message).map(|()| value as u32)
    }

    #[inline]
    pub fn value_of(&mut self, expr: &[Node]) -> Option<i64> {
        if let [Node::Int(value)] = expr { Some(*value) } else { self.scope.evaluate(expr) }
    }

    fn operators(&mut self, expr: &mut Expr, looser: u8, depth: u32) -> Result<()> {
        self.primary(expr, depth)?;
        while let Some((text, operator, binding)) = self.peek_operator().filter(|&(.., binding)| binding > looser) {
            let at = self.cursor.at;
            self.cursor.advance(text.len());
            self.operators(expr, binding, depth)?;
            if let [.., Node::Int(left), Node::Int(right)] = expr[..] {
                let Some(value) = operator.apply(left, right) else { return fail(at, "division by zero") };
                expr.truncate(expr.len() - 2);
                expr.push(Node::Int(value));
            } else {
                require(expr.len() < MOST_NODES, at, "expression is too long")?;
                expr.push(Node::Binary(operator));
            }
        }
        Ok(())
    }

    #[inline]
    fn peek_operator(&self) -> Option<(&'static str, Binary, u8)> {
        let may_start = matches!(
            self.cursor.peek(),
            b'!' | b'%' | b'&' | b'*' | b'+' | b'-' | b'/' | b'<' | b'=' | b'>' | b'^' | b'|'
        );
        if !may_start || self.cursor.at_end() || self.cursor.rest().starts_with(b"/*") {
            return None;
        }
        OPERATORS.iter().copied().find(|(text, ..)| self.cursor.rest().starts_with(text.as_bytes()))
    }

    fn primary(&mut self, expr: &mut Expr, depth: u32) -> Result<()> {
        require(depth < MOST_NESTING, self.cursor.at, "expression is nested too deeply")?;
        let sign = match self.cursor.peek() {
            b'+' => Unary::Plus,
            b'-' => Unary::Minus,
            b'~' => Unary::Not,
            b'!' => Unary::IsZero,
            open @ (b'(' | b'[') => {
                self.cursor.advance(1);
                self.operators(expr, 0, depth + 1)?;
                return if open == b'(' {
                    self.cursor.expect(b')', "expected ')'")
                } else {
                    self.cursor.expect(b']', "expected ']' in brackets expression")
                };
            }
            _ => return self.atom(expr, depth),
        };
        self.cursor.advance(1);
        self.primary(expr, depth + 1)?;
        match expr.last_mut() {
            Some(Node::Int(value)) => *value = sign.apply(*value),
            _ => expr.push(Node::Unary(sign)),
        }
        Ok(())
    }

    fn atom(&mut self, expr: &mut Expr, depth: u32) -> Result<()> {
        let node = match self.cursor.peek() {
            b'0'..=b'9' | b'.' if self.cursor.starts_float() => Node::Int(self.cursor.float()?.to_bits() as i64),
            b'0'..=b'9' => match self.cursor.peek_word() {
                word @ [digits @ .., b'b' | b'f'] if digits.iter().all(u8::is_ascii_digit) => {
                    let at = self.cursor.at;
                    self.cursor.advance(word.len());
                    self.scope.symbol(word, None, at)?
                }
                _ => Node::Int(self.cursor.integer()?),
            },
            b'\'' => self.character()?,
            _ => match FUNCTIONS.iter().find(|(name, ..)| self.cursor.eat_call(name)) {
                Some(&(name, function, count)) => Node::Call(function, self.arguments(expr, name, count, depth)?),
                None => self.symbol()?,
            },
        };
        expr.push(node);
        Ok(())
    }

    fn character(&mut self) -> Result<Node> {
        let (value, length) = match *self.cursor.rest() {
            [_, b'\\', escaped, b'\'', ..] => (unescaped(escaped).unwrap_or(escaped), 4),
            [_, plain, b'\'', ..] if plain != b'\n' => (plain, 3),
            _ => return self.cursor.fail("unterminated single quote"),
        };
        self.cursor.advance(length);
        Ok(Node::Int(value.into()))
    }

    fn arguments(&mut self, expr: &mut Expr, name: &str, needed: Option<u32>, depth: u32) -> Result<u32> {
        let mut count = 0;
        while count == 0 || self.cursor.eat(b',') {
            if self.cursor.peek() == b')' {
                let problem = if count == 0 { "empty" } else { "mismatch of commas in" };
                return self.cursor.fail(format!("{problem} {name} expression"));
            }
            self.operators(expr, 0, depth + 1)?;
            count += 1;
        }
        if let Some(needed) = needed.filter(|&needed| needed != count) {
            return self.cursor.fail(format!("{name} takes {needed} arguments"));
        }
        if self.cursor.eat(b')') {
            Ok(count)
        } else {
            self.cursor.fail(format!("unexpected token in {name} expression"))
        }
    }

    fn symbol(&mut self) -> Result<Node> {
        let at = self.cursor.at;
        let name = match self.cursor.peek() {
            b'"' => self.cursor.string()?,
            _ => self.cursor.expect_name("unknown token in expression")?,
        };
        let mut specifier = None;
        if self.cursor.eat(b'@') {
            let rest = self.cursor.rest();
            let text = &rest[..rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'@').count()];
            specifier =
                SPECIFIERS.iter().find(|(known, _)| text.eq_ignore_ascii_case(known.as_bytes())).map(|row| row.1);
            if specifier.is_none() {
                return self.cursor.fail(format!("invalid variant '{}'", lossy(text)));
            }
            self.cursor.advance(text.len());
        }
        self.scope.symbol(name, specifier, at)
    }
}

/// The byte that a backslash and this letter stand for.
pub(crate) fn unescaped(letter: u8) -> Option<u8> {
    b"btnfr\"\\".iter().position(|&known| known == letter).map(|index| b"\x08\t\n\x0c\r\"\\"[index])
}
