//! Boolean expressions over features, as in REQUIRES, XFAIL and `%if`.
//!
//! An operand is a feature's name, in which `{{...}}` is a regular expression. The operators are `!`, `&&`, `||` and
//! parentheses. The expression is evaluated as it is parsed.

use std::collections::BTreeSet;

use super::pattern;
use crate::text::repr;

const MAX_DEPTH: usize = 200;
const OPERATORS: [&str; 5] = ["(", ")", "&&", "||", "!"];

pub type Features = BTreeSet<String>;

pub fn evaluate(expression: &str, features: &Features) -> Result<bool, String> {
    let evaluate = || {
        let mut parser = Parser { tokens: &tokens(expression)?, features };
        let value = parser.any(0)?;
        parser.expect(None).map(|()| value)
    };
    evaluate().map_err(|message: String| format!("{message}\nin expression: {}", repr(expression)))
}

/// The feature names and patterns that an expression mentions.
pub fn operands(expression: &str) -> impl Iterator<Item = &str> {
    tokens(expression).into_iter().flatten().filter(|token| !OPERATORS.contains(token))
}

fn tokens(expression: &str) -> Result<Vec<&str>, String> {
    let mut tokens = Vec::new();
    let mut rest = expression.trim_start();
    while !rest.is_empty() {
        let operator = OPERATORS.iter().find(|operator| rest.starts_with(**operator));
        let length = operator.map_or_else(|| pieces(rest).map(str::len).sum(), |operator| operator.len());
        if length == 0 {
            return Err(format!("couldn't parse text: {}", repr(rest)));
        }
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

/// The names and `{{patterns}}` that make up the operand at the start of `text`.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = if text.starts_with("{{") {
            memchr::memmem::find(text.as_bytes().get(3..)?, b"}}")? + 5
        } else {
            text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"-+=._".contains(byte)).count()
        };
        let piece;
        (piece, text) = text.split_at(length);
        (length > 0).then_some(piece)
    })
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    features: &'a Features,
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Result<bool, String> {
        let mut value = self.all(depth)?;
        while self.accept("||") {
            value |= self.all(depth)?;
        }
        Ok(value)
    }

    fn all(&mut self, depth: usize) -> Result<bool, String> {
        let mut value = self.term(depth)?;
        while self.accept("&&") {
            value &= self.term(depth)?;
        }
        Ok(value)
    }

    fn term(&mut self, depth: usize) -> Result<bool, String> {
        if depth > MAX_DEPTH {
            return Err(format!("nested more than {MAX_DEPTH} deep"));
        }
        if self.accept("!") {
            return Ok(!self.term(depth + 1)?);
        }
        if self.accept("(") {
            let value = self.any(depth + 1)?;
            return self.expect(Some(")")).map(|()| value);
        }
        match self.tokens.split_off_first().copied() {
            Some(operand) if !OPERATORS.contains(&operand) => self.holds(operand),
            other => Err(format!("expected: '!', '(', '{{{{', or identifier\nhave: {}", describe(other))),
        }
    }

    fn holds(&self, operand: &str) -> Result<bool, String> {
        if !operand.contains('{') {
            return Ok(operand == "true" || self.features.contains(operand));
        }
        let source = pieces(operand).map(|piece| match piece.strip_prefix("{{") {
            Some(rest) => format!("(?:{})", &rest[..rest.len() - 2]),
            None => fancy_regex::escape(piece).into_owned(),
        });
        let regex = pattern::compile(&format!("^{}$", source.collect::<String>()))?;
        let mut names = self.features.iter().map(String::as_str).chain(["true"]);
        names.try_fold(false, |found, name| Ok(found || regex.is_match(name).map_err(|error| error.to_string())?))
    }

    fn accept(&mut self, token: &str) -> bool {
        self.tokens.first() == Some(&token) && self.tokens.split_off_first().is_some()
    }

    fn expect(&mut self, wanted: Option<&str>) -> Result<(), String> {
        match self.tokens.split_off_first().copied() {
            found if found == wanted => Ok(()),
            found => Err(format!("expected: {}\nhave: {}", describe(wanted), describe(found))),
        }
    }
}

fn describe(token: Option<&str>) -> String {
    token.map_or("<end of expression>".into(), repr)
}
