//! Numeric expressions over integers of any width. They are kept in postfix order, so a long sum needs no recursion.

use num_bigint::{BigInt, Sign};

use super::{Format, MAX_DIGITS};
use crate::cursor::{Cursor, MAX_DEPTH};
use crate::source::{Fault, lossy};
use crate::variables::{Names, Number, Values, Variable, read_name};

/// Gives nothing where the result is undefined.
type Function = fn(BigInt, BigInt) -> Option<BigInt>;

const ADD: Function = |left, right| Some(left + right);
const SUBTRACT: Function = |left, right| Some(left - right);

fn function(name: &[u8]) -> Option<Function> {
    Some(match name {
        b"add" => ADD,
        b"sub" => SUBTRACT,
        b"mul" => |left, right| Some(left * right),
        b"div" => |left, right| (right.sign() != Sign::NoSign).then(|| left / right),
        b"max" => |left, right| Some(left.max(right)),
        b"min" => |left, right| Some(left.min(right)),
        _ => return None,
    })
}

enum Term<'a> {
    Constant(BigInt),
    /// With its name where it is used.
    Variable(Variable, &'a [u8]),
    Apply(Function),
}

pub(crate) struct Expression<'a>(Vec<Term<'a>>);

/// Why an expression has no value.
pub(crate) enum Unknown<'a> {
    /// The name, where it is used.
    Undefined(&'a [u8]),
    Overflow,
}

impl<'a> Expression<'a> {
    pub fn evaluate(&self, values: &Values<'_>) -> Result<BigInt, Vec<Unknown<'a>>> {
        let (mut stack, mut unknowns) = (Vec::<Option<BigInt>>::new(), Vec::new());
        for term in &self.0 {
            let value = match term {
                Term::Constant(value) => Ok(value.clone()),
                Term::Variable(variable, name) => match values.number(*variable) {
                    Number::Known(value) => Ok(value.clone()),
                    Number::Undefined => Err(Some(Unknown::Undefined(name))),
                    Number::TooLarge => Err(Some(Unknown::Overflow)),
                },
                Term::Apply(function) => match (stack.pop().flatten(), stack.pop().flatten()) {
                    (Some(right), Some(left)) => function(left, right)
                        .filter(|value| value.bits() <= 4 * MAX_DIGITS as u64)
                        .ok_or(Some(Unknown::Overflow)),
                    _ => Err(None),
                },
            };
            stack.push(value.map_err(|unknown| unknowns.extend(unknown)).ok());
        }
        stack.pop().flatten().ok_or(unknowns)
    }

    pub fn uses(&self, wanted: Variable) -> bool {
        self.0.iter().any(|term| matches!(term, Term::Variable(variable, _) if *variable == wanted))
    }
}

/// The format that an expression's variables agree on, if it has any. Conflicts matter only if none is given.
pub(super) type Implicit<'a> = Result<Option<Format>, Vec<Fault<'a>>>;

pub(super) fn parse<'a>(
    text: &'a [u8],
    has_constraint: bool,
    line: Option<u32>,
    names: &mut Names<'a>,
) -> Result<(Expression<'a>, Implicit<'a>), Fault<'a>> {
    let mut parser = Parser::new(text, line, names);
    let mut left = parser.operand(if has_constraint { "" } else { "matching constraint or " })?;
    while !parser.text.is_empty() {
        left = parser.operation(left, text)?;
    }
    let implicit = if parser.conflicts.is_empty() { Ok(left.format) } else { Err(parser.conflicts) };
    Ok((Expression(parser.terms), implicit))
}

pub(super) fn parse_line_offset<'a>(text: &'a [u8], names: &mut Names<'a>) -> Result<Expression<'a>, Fault<'a>> {
    let mut parser = Parser::new(text, None, names);
    let name = read_name(&mut parser.text)?;
    if parser.text.sees("(") {
        return Err(Fault::spaced(name, "unexpected function call"));
    }
    parser.variable(name)?;
    if !parser.text.is_empty() {
        let function = parser.operator()?;
        if parser.text.sees("(") {
            return Err(Fault::spaced(parser.text.rest(), "parenthesized expression not permitted here"));
        }
        parser.constant(Some(10), "")?;
        parser.terms.push(Term::Apply(function));
    }
    match parser.text.rest() {
        [] => Ok(Expression(parser.terms)),
        rest => Err(Fault::spaced(rest, format!("unexpected characters at end of expression '{}'", lossy(rest)))),
    }
}

/// What is known of a part of an expression once its terms are written.
struct Operand<'a> {
    /// How messages quote it.
    text: &'a [u8],
    format: Option<Format>,
    /// Whether a conflict of formats inside it has been noted, so that no other is.
    has_conflict: bool,
}

struct Parser<'a, 'n> {
    text: Cursor<'a>,
    line: Option<u32>,
    names: &'n mut Names<'a>,
    terms: Vec<Term<'a>>,
    conflicts: Vec<Fault<'a>>,
    depth: usize,
}

type Parsed<'a> = Result<Operand<'a>, Fault<'a>>;

impl<'a, 'n> Parser<'a, 'n> {
    fn new(text: &'a [u8], line: Option<u32>, names: &'n mut Names<'a>) -> Self {
        Self { text: Cursor::new(text), line, names, terms: Vec::new(), conflicts: Vec::new(), depth: 0 }
    }

    fn fault(&self, message: &str) -> Fault<'a> {
        Fault::spaced(self.text.rest(), message)
    }

    /// `other_reading` names what else the author may have meant, should this be no operand.
    fn operand(&mut self, other_reading: &str) -> Parsed<'a> {
        if self.depth == MAX_DEPTH {
            return Err(self.fault("expression nested more than 100 deep"));
        }
        self.depth += 1;
        let operand = if self.text.eat("(") {
            self.parenthesised()
        } else {
            match read_name(&mut self.text) {
                Ok(name) if self.text.clone().skip_blanks().sees("(") => self.call(name),
                Ok(name) => self.variable(name),
                Err(_) => self.constant(None, other_reading),
            }
        };
        self.depth -= 1;
        operand
    }

    fn variable(&mut self, name: &'a [u8]) -> Parsed<'a> {
        if name[0] == b'@' && name != b"@LINE" {
            return Err(Fault::spaced(name, format!("invalid pseudo numeric variable '{}'", lossy(name))));
        }
        let (variable, declaration) = self.names.intern(name);
        if self.line.is_some() && declaration.line == self.line {
            let message = format!("numeric variable '{}' defined earlier in the same CHECK directive", lossy(name));
            return Err(Fault::spaced(name, message));
        }
        self.terms.push(Term::Variable(variable, name));
        Ok(Operand {
            text: name,
            format: Some(*declaration.format.get_or_insert(Format::unsigned(0))),
            has_conflict: false,
        })
    }

    fn constant(&mut self, radix: Option<u32>, other_reading: &str) -> Parsed<'a> {
        let start = self.text.rest();
        let is_negative = self.text.eat("-");
        let radix = radix.unwrap_or_else(|| self.text.radix());
        let digits = self.text.take_while(|byte| char::from(byte).is_digit(radix));
        if digits.len() > MAX_DIGITS {
            return Err(Fault::spaced(start, format!("number has more than {MAX_DIGITS} digits")));
        }
        // FileCheck reads the mark of a radix as a zero, if anything follows.
        let value =
            BigInt::parse_bytes(digits, radix).or((radix != 10 && !self.text.is_empty()).then_some(BigInt::ZERO));
        let value = value.ok_or_else(|| Fault::spaced(start, format!("invalid {other_reading}operand format")))?;
        self.terms.push(Term::Constant(if is_negative { -value } else { value }));
        Ok(Operand { text: self.text.since(start), format: None, has_conflict: false })
    }

    /// Reads `+` or `-`, and makes sure that something follows.
    fn operator(&mut self) -> Result<Function, Fault<'a>> {
        let function = match self.text.skip_blanks().peek() {
            Some(b'+') => ADD,
            Some(b'-') => SUBTRACT,
            other => return Err(self.fault(&format!("unsupported operation '{}'", lossy(other.as_slice())))),
        };
        self.text.next();
        if self.text.skip_blanks().is_empty() { Err(self.fault("missing operand in expression")) } else { Ok(function) }
    }

    /// Reads an operator and its right operand. Messages quote the result from `start`.
    fn operation(&mut self, left: Operand<'a>, start: &'a [u8]) -> Parsed<'a> {
        let function = self.operator()?;
        let right = self.operand("")?;
        Ok(self.apply(function, &left, &right, self.text.since(start)))
    }

    fn parenthesised(&mut self) -> Parsed<'a> {
        if self.text.skip_blanks().is_empty() {
            return Err(self.fault("missing operand in expression"));
        }
        let mut left = self.operand("")?;
        while !self.text.skip_blanks().eat(")") {
            if self.text.is_empty() {
                return Err(self.fault("missing ')' at end of nested expression"));
            }
            left = self.operation(left, self.text.rest())?;
        }
        Ok(left)
    }

    fn call(&mut self, name: &'a [u8]) -> Parsed<'a> {
        let unknown = || Fault::spaced(name, format!("call to undefined function '{}'", lossy(name)));
        let function = function(name).ok_or_else(unknown)?;
        self.text.skip_blanks().eat("(");
        let mut arguments = Vec::new();
        while !self.text.skip_blanks().is_empty() && !self.text.sees(")") {
            arguments.push(self.argument()?);
            if self.text.eat(",") && self.text.skip_blanks().sees(")") {
                return Err(self.fault("missing argument"));
            }
        }
        if !self.text.eat(")") {
            return Err(self.fault("missing ')' at end of call expression"));
        }
        match &arguments[..] {
            [left, right] => Ok(self.apply(function, left, right, self.text.rest())),
            _ => {
                let message = format!("function '{}' takes 2 arguments but {} given", lossy(name), arguments.len());
                Err(Fault::spaced(name, message))
            }
        }
    }

    fn argument(&mut self) -> Parsed<'a> {
        if self.text.sees(",") {
            return Err(self.fault("missing argument"));
        }
        let start = self.text.rest();
        let mut left = self.operand("")?;
        while !matches!(self.text.skip_blanks().peek(), None | Some(b',' | b')')) {
            left = self.operation(left, start)?;
        }
        Ok(left)
    }

    fn apply(&mut self, function: Function, left: &Operand<'a>, right: &Operand<'a>, text: &'a [u8]) -> Operand<'a> {
        self.terms.push(Term::Apply(function));
        match (left.format, right.format) {
            _ if left.has_conflict || right.has_conflict => Operand { text, format: None, has_conflict: true },
            (Some(ours), Some(theirs)) if ours != theirs => {
                let [left, right] = [(left, ours), (right, theirs)]
                    .map(|(operand, format)| format!("'{}' (%{})", lossy(operand.text), format.conversion));
                let message =
                    format!("implicit format conflict between {left} and {right}, need an explicit format specifier");
                self.conflicts.push(Fault::spaced(text, message));
                Operand { text, format: None, has_conflict: true }
            }
            (ours, theirs) => Operand { text, format: ours.or(theirs), has_conflict: false },
        }
    }
}
