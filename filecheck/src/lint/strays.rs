//! Directives whose prefix no RUN line uses.
//!
//! `NOTE:` has the shape of a directive too, so a word counts only with more evidence from somewhere in the file: a
//! suffix, a pattern's syntax, or a likeness to a prefix that is in use.

use std::collections::BTreeMap;
use std::ops::Range;

use super::spelling::is_disabled;
use super::suspect::{Colon, Suspect};
use super::{Line, Mistake, Warning};
use crate::directive::{Directive, Kind, SUFFIXES};

/// Words that lit and common habit put before a colon.
const KEYWORDS: [&str; 10] =
    ["RUN", "COM", "NOTE", "REQUIRES", "UNSUPPORTED", "DEFINE", "REDEFINE", "XUN", "END", "ALLOW_RETRIES"];

struct Stray {
    /// About its first directive.
    line: Line<'static>,
    span: Range<usize>,
    count: usize,
    is_evident: bool,
}

#[derive(Default)]
pub(super) struct Strays<'a>(BTreeMap<&'a str, Stray>);

impl<'a> Strays<'a> {
    /// Takes note of a suspect, at `span` in the file, that is close to no directive in use.
    pub fn note(&mut self, line: &Line<'_>, span: Range<usize>, suspect: &Suspect<'a>) {
        if suspect.colon != Colon::Attached || !suspect.name.starts_with(|first: char| first.is_ascii_uppercase()) {
            return;
        }
        let written = format!("{}:", suspect.name);
        let Some(directive) = Directive::leading(written.as_bytes()) else { return };
        let prefix = &suspect.name[..directive.prefix.len()];
        let is_capitals = prefix.len() > 1 && !prefix.bytes().any(|byte| byte.is_ascii_lowercase());
        let has_suffix = directive.literal || !matches!(directive.kind, Kind::Plain | Kind::Invalid(_));
        if KEYWORDS.contains(&prefix) || !(has_suffix || (is_capitals && !suspect.is_prose())) {
            return;
        }
        let line = Line { number: line.number, span: line.span.clone(), directive: None };
        let stray = self.0.entry(prefix).or_insert(Stray { line, span, count: 0, is_evident: false });
        stray.count += 1;
        stray.is_evident |= has_suffix || suspect.has_pattern_syntax();
    }

    pub fn warnings(&self, prefixes: &[&str]) -> impl Iterator<Item = Warning> {
        let is_stray = |(prefix, stray): &(&&str, &Stray)| {
            let is_akin = prefixes.iter().chain(&["CHECK"]).any(|used| family(used) == family(prefix));
            (stray.is_evident || is_akin) && !is_disabled(prefix, prefixes) && !prefixes.contains(prefix)
        };
        self.0.iter().filter(is_stray).map(|(prefix, stray)| {
            let unchecked = match stray.count {
                1 => "this directive checks".into(),
                count => format!("its {count} directives check"),
            };
            if SUFFIXES.iter().any(|(suffix, _)| {
                prefix.rsplit_once('-').is_some_and(|(used, last)| last == *suffix && prefixes.contains(&used))
            }) {
                let fault = format!("'{prefix}' can take no second suffix, so {unchecked} nothing");
                return stray.line.warn(Mistake::Misspelled, stray.span.clone(), fault, None);
            }
            let fault = format!("no RUN line uses the prefix '{prefix}', so {unchecked} nothing");
            stray.line.warn(Mistake::UnusedPrefix, stray.span.clone(), fault, None)
        })
    }
}

/// The letters that a prefix starts with: `GFX` of `GFX9-SDAG`.
fn family(prefix: &str) -> &str {
    prefix.split(|character: char| !character.is_ascii_alphabetic()).next().unwrap_or(prefix)
}
