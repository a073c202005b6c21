//! POSIX extended regular expressions over bytes, matched as FileCheck matches them.
//!
//! The `regex` crate prefers the first alternative where POSIX prefers the longest, has no back-references, and takes
//! longer to compile a pattern than a directive, which is used once, takes to match. So this engine compiles almost
//! nothing. Each distinct regex in a check file is parsed once ([`Library`]); a directive's text, regexes and variable
//! values are laid end to end into a reused [`Program`]; its literals say where a match could start (`clues`); and a
//! backtracker ([`Searcher`]) tries those places. Once a search proves long, the backtracker remembers where it has
//! been, which makes it linear in the input.

mod backtrack;
mod bracket;
mod clues;
mod literal;
mod program;
mod set;
mod syntax;
mod visited;

use rustc_hash::FxHashMap;

pub(crate) use backtrack::{BUDGET, BUDGET_PER_BYTE, Exhausted, Searcher};
pub(crate) use literal::find_literal;
pub(crate) use program::{Program, Shape};
pub(crate) use syntax::Regex;

/// A regex in a [`Library`].
#[derive(Clone, Copy)]
pub(crate) struct RegexId(u32);

/// The distinct regexes of a check file.
#[derive(Default)]
pub(crate) struct Library {
    ignore_case: bool,
    ids: FxHashMap<Box<[u8]>, RegexId>,
    regexes: Vec<Regex>,
}

impl Library {
    pub fn new(ignore_case: bool) -> Self {
        Self { ignore_case, ..Self::default() }
    }

    /// Parses a regex, unless it has been seen before. An error is the reason why it is invalid.
    pub fn add(&mut self, text: &[u8]) -> Result<RegexId, &'static str> {
        if let Some(&id) = self.ids.get(text) {
            return Ok(id);
        }
        let id = RegexId(self.regexes.len() as u32);
        self.regexes.push(Regex::parse(text, self.ignore_case)?);
        self.ids.insert(text.into(), id);
        Ok(id)
    }
}

impl std::ops::Index<RegexId> for Library {
    type Output = Regex;

    fn index(&self, id: RegexId) -> &Regex {
        &self.regexes[id.0 as usize]
    }
}
