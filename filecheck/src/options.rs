//! What decides a verdict, besides the two texts.

use crate::directive::{Scanner, is_word};

/// FileCheck's options, one field for each flag of that name. The default is FileCheck with no flags.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The prefixes of directives; if there are none, `CHECK`.
    pub check_prefixes: Vec<String>,
    /// The prefixes of comments; if there are none, `COM` and `RUN`.
    pub comment_prefixes: Vec<String>,
    /// Patterns that may occur nowhere between matches.
    pub implicit_check_not: Vec<Vec<u8>>,
    /// What follows each `-D`: `NAME=text` or `#NAME=expression`.
    pub defines: Vec<Vec<u8>>,
    /// Whether the input may be empty.
    pub allow_empty: bool,
    /// Whether some of the prefixes may have no directive.
    pub allow_unused_prefixes: bool,
    /// Whether the matches of a `CHECK-DAG` group may overlap.
    pub allow_deprecated_dag_overlap: bool,
    /// Whether each `CHECK-LABEL` forgets the variables whose names do not start with `$`.
    pub enable_var_scope: bool,
    /// Whether ASCII letters match in either case.
    pub ignore_case: bool,
    /// Whether a positive directive must match a whole line.
    pub match_full_lines: bool,
    /// Whether spaces and tabs must match exactly.
    pub strict_whitespace: bool,
}

impl Options {
    /// The check prefixes in force.
    pub fn prefixes(&self) -> Vec<&str> {
        given_or(&self.check_prefixes, &["CHECK"])
    }

    /// The comment prefixes in force.
    pub fn comments(&self) -> Vec<&str> {
        given_or(&self.comment_prefixes, &["COM", "RUN"])
    }

    /// A scanner for the prefixes in force.
    pub fn scanner(&self) -> Scanner<'_> {
        Scanner::new(self.prefixes(), self.comments())
    }

    /// Whether blanks around a pattern are part of it.
    pub(crate) fn keeps_margins(&self) -> bool {
        self.strict_whitespace && self.match_full_lines
    }

    /// Refuses prefixes that are malformed or repeated.
    pub(crate) fn validate(&self) -> Result<(), String> {
        let mut seen = rustc_hash::FxHashSet::default();
        seen.extend(if self.check_prefixes.is_empty() { self.prefixes() } else { Vec::new() });
        seen.extend(if self.comment_prefixes.is_empty() { self.comments() } else { Vec::new() });
        for (kind, prefixes) in [("check", &self.check_prefixes), ("comment", &self.comment_prefixes)] {
            for prefix in prefixes {
                let rule = if prefix.is_empty() {
                    return Err(format!("error: supplied {kind} prefix must not be the empty string"));
                } else if !prefix.bytes().all(is_word) {
                    "start with a letter and contain only alphanumeric characters, hyphens, and underscores"
                } else if !seen.insert(prefix) {
                    "be unique among check and comment prefixes"
                } else {
                    continue;
                };
                return Err(format!("error: supplied {kind} prefix must {rule}: '{prefix}'"));
            }
        }
        Ok(())
    }
}

fn given_or<'a>(given: &'a [String], default: &[&'a str]) -> Vec<&'a str> {
    if given.is_empty() { default.to_vec() } else { given.iter().map(String::as_str).collect() }
}
