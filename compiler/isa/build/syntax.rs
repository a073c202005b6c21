//! What the table files have in common: statements of words, and words that hold for some families only.

use std::ops::RangeInclusive;

/// The columns of the tables, in the order of `Family`.
pub const FAMILIES: [&str; 9] = ["gfx6", "gfx7", "gfx8", "gfx9", "gfx90a", "gfx940", "gfx10", "gfx11", "gfx12"];

/// A line and the indented lines under it.
pub struct Statement<'a> {
    pub file: &'a str,
    pub line: usize,
    pub words: Vec<&'a str>,
}

pub fn statements<'a>(file: &'a str, text: &'a str) -> Vec<Statement<'a>> {
    let mut statements: Vec<Statement> = Vec::new();
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
    {
        match statements.last_mut() {
            Some(last) if line.starts_with(' ') => last.words.extend(line.split_whitespace()),
            _ => statements.push(Statement { file, line: index + 1, words: line.split_whitespace().collect() }),
        }
    }
    statements
}

impl Statement<'_> {
    /// Stops the build with a message that points here.
    pub fn fail(&self, message: &str) -> ! {
        eprintln!("tables/{}:{}: error: {message}", self.file, self.line);
        std::process::exit(1)
    }

    /// The families of `gfx9`, `gfx9..`, `..gfx9` or `gfx8..gfx9`.
    pub fn range(&self, text: &str) -> RangeInclusive<usize> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let bound = |name: &str, open| match FAMILIES.iter().position(|&family| family == name) {
            Some(family) => family,
            None if name.is_empty() => open,
            None => self.fail(&format!("unknown family '{name}'")),
        };
        bound(first, 0)..=bound(last, FAMILIES.len() - 1)
    }

    /// `word` without its `RANGE/`, if it holds for `family`.
    pub fn for_family<'w>(&self, word: &'w str, family: usize) -> Option<&'w str> {
        match word.split_once('/') {
            Some((range, word)) => self.range(range).contains(&family).then_some(word),
            None => Some(word),
        }
    }

    pub fn number(&self, text: &str) -> u32 {
        let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16));
        parsed.unwrap_or_else(|_| self.fail(&format!("'{text}' is not a number")))
    }
}

/// `op_sel_hi` as `OpSelHi`.
pub fn camel_case(word: &str) -> String {
    word.split('_').map(|part| part[..1].to_uppercase() + &part[1..]).collect()
}

/// The index of `item` in `items`, to which it is added if it is new.
pub fn intern<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().rposition(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
