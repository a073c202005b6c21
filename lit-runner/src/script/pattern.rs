//! Python's regular expressions, which are the keys of substitutions and the filters of the command line.
//!
//! A suite has hundreds of keys and a line uses two or three. So a [`Pattern`] knows a literal that every match
//! contains, and compiles only when a line has it; most keys are nothing but that literal and never compile.

use std::sync::OnceLock;

use fancy_regex::{Captures, Expander, Regex};

use crate::text::repr;

pub struct Pattern {
    pub source: String,
    /// Text that every match contains.
    literal: String,
    is_literal: bool,
    regex: OnceLock<Result<Regex, String>>,
}

impl Pattern {
    /// A pattern in Python's syntax. A fault in it is reported when it is first needed.
    pub fn new(source: &str) -> Self {
        let tokens = tokenize(source);
        let is_literal = !tokens.is_empty() && tokens.iter().all(|token| matches!(token, Token::Char(_)));
        Self { source: source.into(), literal: required_literal(&tokens), is_literal, regex: OnceLock::new() }
    }

    /// A pattern that matches just this text.
    pub fn literal(text: &str) -> Self {
        Self { source: text.into(), literal: text.into(), is_literal: true, regex: OnceLock::new() }
    }

    pub fn may_match(&self, line: &str) -> bool {
        line.contains(&self.literal)
    }

    /// Replaces every match, unless that takes over `room` bytes. In a template, `\1` and `\g<name>` stand for groups.
    pub fn replace(&self, line: &str, value: &str, is_template: bool, room: usize) -> Result<Option<String>, String> {
        let fits = |line: &String| line.len() <= room;
        if self.is_literal && !is_template {
            let added = line.matches(&self.literal).count().saturating_mul(value.len());
            return Ok((added <= room).then(|| line.replace(&self.literal, value)).filter(fits));
        }
        let regex = self.regex.get_or_init(|| compile(&self.source)).as_ref()?;
        let mut added = 0;
        let replacement = |groups: &Captures<'_, str>| {
            let value = if added > room { "" } else { value };
            let text = if is_template { Expander::python().expansion(value, groups) } else { value.into() };
            added += text.len();
            text
        };
        let line =
            regex.try_replacen(line, 0, replacement).map_err(|error| format!("{}: {error}", repr(&self.source)))?;
        Ok(Some(line.into_owned()).filter(fits))
    }
}

/// Compiles a pattern in Python's syntax.
pub fn compile(source: &str) -> Result<Regex, String> {
    let mut translated = String::new();
    for token in tokenize(source) {
        match token {
            Token::Char(c) => translated += &format!(r"\x{{{:x}}}", c as u32),
            Token::Repeat(text) => translated += &text.replace("{,", "{0,"),
            Token::Class(text) => translated += &translate_class(text),
            Token::Other(r"\Z") => translated += r"\z",
            Token::Open(text) | Token::Other(text) => translated += text,
            Token::Close => translated.push(')'),
        }
    }
    Regex::new(&translated).map_err(|error| format!("invalid regular expression: {}, {error}", repr(source)))
}

enum Token<'a> {
    Char(char),
    Repeat(&'a str),
    Class(&'a str),
    Open(&'a str),
    Close,
    /// Spelled the same in both syntaxes.
    Other(&'a str),
}

fn tokenize(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let (token, length) = match first {
            '\\' => escape(rest),
            '[' => spanning(Token::Class, rest, class_length(rest)),
            '(' => spanning(Token::Open, rest, opener_length(rest)),
            ')' => (Token::Close, 1),
            '*' | '+' | '?' => spanning(Token::Repeat, rest, 1),
            '{' => bounds_length(rest).map_or((Token::Char('{'), 1), |length| spanning(Token::Repeat, rest, length)),
            '.' | '^' | '$' | '|' => spanning(Token::Other, rest, 1),
            _ => (Token::Char(first), first.len_utf8()),
        };
        // Where white space and comments are to be ignored, the two syntaxes agree as far as anyone relies on.
        if matches!(token, Token::Open(text) if sets_flags(text) && text.contains('x')) {
            return vec![Token::Other(source)];
        }
        tokens.push(token);
        rest = &rest[length..];
    }
    tokens
}

fn spanning<'a>(kind: fn(&'a str) -> Token<'a>, text: &'a str, length: usize) -> (Token<'a>, usize) {
    (kind(&text[..length]), length)
}

fn escape(text: &str) -> (Token<'_>, usize) {
    let digits = |most, radix| text[2..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
    match text[1..].chars().next() {
        None => spanning(Token::Other, text, 1),
        Some('x') => spanning(Token::Other, text, 2 + digits(2, 16)),
        Some('u') => spanning(Token::Other, text, 2 + digits(4, 16)),
        Some('U') => spanning(Token::Other, text, 2 + digits(8, 16)),
        Some('0'..='9') => spanning(Token::Other, text, 2 + digits(1, 10)),
        Some(c) if c.is_ascii_alphabetic() => spanning(Token::Other, text, 2),
        Some(c) => (Token::Char(c), 1 + c.len_utf8()),
    }
}

fn class_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let first = 1 + usize::from(bytes.get(1) == Some(&b'^'));
    let mut at = first;
    while at < bytes.len() && (bytes[at] != b']' || at == first) {
        at += 1 + usize::from(bytes[at] == b'\\');
    }
    (at + 1).min(bytes.len())
}

/// The length of `(`, `(?:`, `(?<!`, `(?P<name>`, `(?i` and the like.
fn opener_length(text: &str) -> usize {
    let Some(rest) = text.strip_prefix("(?") else { return 1 };
    let until = |end: &[char]| rest.find(end).unwrap_or(rest.len());
    2 + match rest.as_bytes() {
        [b'<', b'=' | b'!', ..] => 2,
        [b':' | b'=' | b'!' | b'>', ..] => 1,
        [b'P', b'<', ..] => (until(&['>']) + 1).min(rest.len()),
        [b'P', b'=', ..] | [b'#', ..] => until(&[')']),
        _ => (until(&[':', ')']) + usize::from(rest[until(&[':', ')'])..].starts_with(':'))).min(rest.len()),
    }
}

fn sets_flags(opener: &str) -> bool {
    opener.get(2..).is_some_and(|flags| flags.starts_with(|c: char| c.is_ascii_lowercase()))
}

/// The length of `{2,5}`. Any other brace is itself.
fn bounds_length(text: &str) -> Option<usize> {
    let inside = text[1..].bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b',').count();
    let closed = text[1 + inside..].starts_with('}');
    (inside > 0 && closed && text[..=inside].matches(',').count() < 2).then_some(inside + 2)
}

/// Python's classes do not nest and have no set operators.
fn translate_class(class: &str) -> String {
    let mut translated = String::from("[");
    let mut chars = class[1..].chars();
    while let Some(c) = chars.next() {
        match (c, chars.clone().next()) {
            ('\\', Some(next)) => {
                chars.next();
                let is_plain = !next.is_ascii_alphanumeric();
                translated += &if is_plain { format!(r"\x{{{:x}}}", next as u32) } else { format!(r"\{next}") };
            }
            ('[' | '&' | '~', _) | (']', Some(_)) => translated.extend(['\\', c]),
            _ => translated.push(c),
        }
    }
    translated
}

/// The longest run of plain characters that no group, alternative or repetition makes optional.
fn required_literal(tokens: &[Token<'_>]) -> String {
    let mut runs = vec![String::new()];
    let mut depth = 0;
    for token in tokens {
        let run = runs.last_mut().expect("there is always a run");
        match token {
            Token::Char(c) if depth == 0 => {
                run.push(*c);
                continue;
            }
            Token::Other("|") if depth == 0 => return String::new(),
            Token::Open(text) if sets_flags(text) => return String::new(),
            Token::Open(_) => depth += 1,
            Token::Close => depth -= 1,
            Token::Repeat(_) => drop(run.pop()),
            _ => {}
        }
        runs.push(String::new());
    }
    runs.into_iter().max_by_key(String::len).unwrap_or_default()
}
