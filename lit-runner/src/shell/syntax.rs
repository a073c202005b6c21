//! The internal shell's grammar: words, redirections, pipelines and lists. There are no variables and no subshells.

use std::iter::Peekable;
use std::str::Chars;

use crate::text::NO_BREAK_SPACES;

/// A word with its quotes removed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// The word as a program would get it.
    pub text: String,
    /// The word as a file name pattern, if it has an unquoted `*` or `?`.
    pub glob: Option<String>,
}

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        Self { text: text.into(), glob: None }
    }
}

/// A redirection such as `2>&1` or `< file`.
#[derive(Clone, Debug, PartialEq)]
pub struct Redirect {
    /// The number before the operator.
    pub descriptor: Option<u32>,
    /// One of `<`, `<&`, `>`, `>>`, `>&` and `&>`.
    pub operator: &'static str,
    /// A file, or the number of a descriptor.
    pub target: Word,
}

/// A program with its arguments.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    /// The program first. A parsed command has at least that.
    pub words: Vec<Word>,
    /// In the order in which they apply.
    pub redirects: Vec<Redirect>,
}

impl Command {
    /// A command without patterns or redirections.
    pub fn new(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { words: words.into_iter().map(|word| word.as_ref().into()).collect(), redirects: Vec::new() }
    }
}

/// What joins a pipeline to those before it. All bind alike, from the left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Connector {
    /// `;`, or the start of the line.
    Then,
    /// `&&`.
    And,
    /// `||`.
    Or,
    /// `&`, which parses and is refused when it is reached.
    Background,
}

/// Commands joined by `|`.
#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    /// What decides whether it runs.
    pub connector: Connector,
    /// From left to right.
    pub commands: Vec<Command>,
}

/// A parsed command line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    /// From left to right.
    pub pipelines: Vec<Pipeline>,
    /// Whether a non-breaking space separated words, as happens to text pasted from a web page.
    pub has_no_break_space: bool,
}

enum Token {
    Word(Word),
    Redirect(Option<u32>, &'static str),
    Control(&'static str),
}

/// Parses a command line. An empty one has no pipelines.
pub fn parse(text: &str) -> Result<Line, String> {
    let mut lexer = Lexer { chars: text.chars().peekable(), has_no_break_space: false };
    let mut pipelines = Vec::new();
    let mut pipeline = Pipeline { connector: Connector::Then, commands: Vec::new() };
    let mut command = Command::default();
    let mut last_control = None;
    while let Some(token) = lexer.token()? {
        match token {
            Token::Word(word) => command.words.push(word),
            Token::Redirect(_, operator) | Token::Control(operator) if command.words.is_empty() => {
                return Err(format!("syntax error near unexpected token '{operator}'"));
            }
            Token::Redirect(descriptor, operator) => match lexer.token()? {
                Some(Token::Word(target)) => command.redirects.push(Redirect { descriptor, operator, target }),
                _ => return Err(format!("syntax error near token '{operator}'")),
            },
            Token::Control(operator) => {
                last_control = Some(operator);
                pipeline.commands.push(std::mem::take(&mut command));
                let connector = match operator {
                    "|" => continue,
                    "&&" => Connector::And,
                    "||" => Connector::Or,
                    ";" => Connector::Then,
                    _ => Connector::Background,
                };
                pipelines.push(std::mem::replace(&mut pipeline, Pipeline { connector, commands: Vec::new() }));
            }
        }
    }
    if !command.words.is_empty() {
        pipeline.commands.push(command);
        pipelines.push(pipeline);
    } else if let Some(operator) = last_control {
        return Err(format!("missing argument to operator '{operator}'"));
    }
    Ok(Line { pipelines, has_no_break_space: lexer.has_no_break_space })
}

struct Lexer<'a> {
    chars: Peekable<Chars<'a>>,
    has_no_break_space: bool,
}

impl Lexer<'_> {
    fn token(&mut self) -> Result<Option<Token>, String> {
        while let Some(space) = self.chars.next_if(|c| c.is_whitespace()) {
            self.has_no_break_space |= NO_BREAK_SPACES.contains(&space);
        }
        if self.chars.peek().is_none() {
            return Ok(None);
        }
        if let Some(operator) = self.operator(None) {
            return Ok(Some(operator));
        }
        let starts_with_digit = self.chars.peek().is_some_and(char::is_ascii_digit);
        let word = self.word()?;
        let descriptor = word.text.parse().ok().filter(|_| starts_with_digit);
        if descriptor.is_some() && matches!(self.chars.peek(), Some('<' | '>')) {
            return Ok(self.operator(descriptor));
        }
        Ok(Some(Token::Word(word)))
    }

    fn operator(&mut self, descriptor: Option<u32>) -> Option<Token> {
        let first = self.chars.next_if(|&c| is_operator(c))?;
        let mut then = |next| self.chars.next_if_eq(&next).is_some();
        Some(match first {
            '|' if then('|') => Token::Control("||"),
            '|' => Token::Control("|"),
            '&' if then('&') => Token::Control("&&"),
            '&' if then('>') => Token::Redirect(descriptor, "&>"),
            '&' => Token::Control("&"),
            '>' if then('&') => Token::Redirect(descriptor, ">&"),
            '>' if then('>') => Token::Redirect(descriptor, ">>"),
            '>' => Token::Redirect(descriptor, ">"),
            '<' if then('&') => Token::Redirect(descriptor, "<&"),
            '<' => Token::Redirect(descriptor, "<"),
            _ => Token::Control(";"),
        })
    }

    fn word(&mut self) -> Result<Word, String> {
        // lit keeps a backslash that starts a word, and tests pass patterns such as \.text that way.
        let mut text: String = self.chars.next_if_eq(&'\\').into_iter().collect();
        let mut wildcards = Vec::new();
        while let Some(c) = self.chars.next_if(|&c| !c.is_whitespace() && !is_operator(c)) {
            match c {
                '\'' | '"' => self.quoted(c, &mut text)?,
                '\\' => text.push(self.chars.next().ok_or("escape at end of line")?),
                _ => {
                    wildcards.extend(matches!(c, '*' | '?').then_some(text.len()));
                    text.push(c);
                }
            }
        }
        let glob = (!wildcards.is_empty()).then(|| as_glob(&text, &wildcards));
        Ok(Word { text, glob })
    }

    fn quoted(&mut self, quote: char, text: &mut String) -> Result<(), String> {
        loop {
            match self.chars.next().ok_or("missing quote character")? {
                c if c == quote => return Ok(()),
                '\\' if quote == '"' => {
                    text.push(self.chars.next_if(|c| matches!(c, '"' | '\\' | '$')).unwrap_or('\\'))
                }
                c => text.push(c),
            }
        }
    }
}

fn is_operator(c: char) -> bool {
    matches!(c, '|' | '&' | ';' | '<' | '>')
}

/// The pattern in which only the `*` and `?` at these offsets are wild. `**` is no more than `*`.
fn as_glob(text: &str, wildcards: &[usize]) -> String {
    let mut pattern = String::new();
    for (at, c) in text.char_indices() {
        match c {
            '*' | '?' if wildcards.binary_search(&at).is_err() => pattern.extend(['[', c, ']']),
            '*' if pattern.ends_with('*') => {}
            _ => pattern.push(c),
        }
    }
    pattern
}
