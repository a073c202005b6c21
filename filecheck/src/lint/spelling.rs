//! Which directive, of a prefix in use, a word was meant to be.

use rustc_hash::FxHashMap;

use super::suspect::{Colon, Suspect};
use crate::directive::{Directive, Kind, SUFFIXES};
use crate::distance::edit_distance;

const LITERAL: &str = "{LITERAL}";
/// Words one step from a suffix that are common parts of prefixes.
const NO_SLIPS: [&str; 12] = ["SDAG", "SAFE", "SAVE", "SME", "NAME", "TEXT", "EXT", "GOT", "HOT", "NO", "NOP", "NOTE"];

pub(super) struct Speller<'a> {
    prefixes: &'a [&'a str],
    /// The correction of each word seen with a colon, since a file may repeat one thousands of times.
    corrections: FxHashMap<&'a str, Option<String>>,
}

impl<'a> Speller<'a> {
    pub fn new(prefixes: &'a [&'a str]) -> Self {
        Self { prefixes, corrections: FxHashMap::default() }
    }

    /// The name of the directive that the suspect was meant to be, if any.
    pub fn intended(&mut self, suspect: &Suspect<'a>, is_among_directives: bool) -> Option<String> {
        let name = suspect.name;
        if suspect.colon == Colon::Missing {
            // Sentences mention directives, and they mention targets, after which prefixes are named.
            let prefix =
                self.prefixes.iter().filter(|prefix| name.starts_with(**prefix)).max_by_key(|prefix| prefix.len())?;
            let is_likely = match &name[prefix.len()..] {
                "" => {
                    !suspect.pattern.trim_ascii().is_empty()
                        && ((is_among_directives && suspect.is_marked)
                            || suspect.has_pattern_syntax()
                            || suspect.has_encoding())
                }
                tail => is_tail(tail) && (suspect.is_first || is_among_directives),
            };
            return (is_likely && !suspect.is_prose()).then(|| name.into());
        }
        let prefixes = self.prefixes;
        let intended = self.corrections.entry(name).or_insert_with(|| correct(name, prefixes)).clone()?;
        // `Check:` may head a sentence and `check:` a block of code, but not in the midst of directives.
        let is_ordinary =
            name.bytes().skip(1).all(|byte| !byte.is_ascii_uppercase()) && !name.contains('-') && name != intended;
        let is_innocent = is_ordinary
            && (!is_among_directives
                || suspect.is_prose()
                || suspect.pattern.trim_ascii().is_empty()
                || !suspect.is_marked);
        (!is_innocent).then_some(intended)
    }
}

/// Whether this is all that a directive may have between its prefix and its colon.
fn is_tail(tail: &str) -> bool {
    let line = format!("P{tail}:");
    Directive::leading(line.as_bytes())
        .is_some_and(|found| found.prefix == "P" && !matches!(found.kind, Kind::Invalid(_)))
}

fn correct(name: &str, prefixes: &[&str]) -> Option<String> {
    if prefixes.iter().any(|prefix| name.strip_prefix(prefix).is_some_and(is_tail)) {
        return Some(name.into());
    }
    // The longest prefix explains the most.
    let by_tail = prefixes.iter().filter_map(|prefix| {
        let (_, tail) = name.split_at_checked(prefix.len()).filter(|(head, _)| head.eq_ignore_ascii_case(prefix))?;
        Some((prefix.len(), name.starts_with(prefix), format!("{prefix}{}", correct_tail(tail)?)))
    });
    by_tail.max().map(|(.., intended)| intended).or_else(|| {
        let line = format!("{name}:");
        let written = Directive::leading(line.as_bytes())?.prefix;
        // Replacing a character or adding a digit leads to a sibling: VI-FLUSH is no slip for SI-FLUSH.
        let digits = |word: &str| word.bytes().filter(u8::is_ascii_digit).collect::<Vec<_>>();
        let is_slip = |prefix: &&&str| {
            let is_sibling = **prefix != "CHECK" && written.len() == prefix.len() && !is_swap(written, prefix);
            prefix.len() >= 5 && is_one_slip(written, prefix) && !is_sibling && digits(written) == digits(prefix)
        };
        let prefix = prefixes.iter().find(is_slip).filter(|_| !is_disabled(written, prefixes))?;
        Some(format!("{prefix}{}", &name[written.len()..]))
    })
}

/// The suffix and modifier that `tail` comes close to.
fn correct_tail(tail: &str) -> Option<String> {
    let tail = tail.to_ascii_uppercase();
    let (tail, modifier) = match tail.split_once('{') {
        Some((before, inside)) => {
            let (modifier, after) = inside.split_once('}').unwrap_or((inside, ""));
            is_one_slip(modifier, "LITERAL").then(|| ([before, after].concat(), LITERAL))?
        }
        None => tail.strip_suffix("-LITERAL").map_or((tail.clone(), ""), |before| (before.into(), LITERAL)),
    };
    let word = tail.trim_matches(|character: char| !character.is_ascii_alphanumeric());
    let (letters, count) = word.split_at(word.find(|character: char| character.is_ascii_digit()).unwrap_or(word.len()));
    let suffix = if word.is_empty() {
        String::new()
    } else if is_one_slip(letters.trim_end_matches(['-', '_']), "COUNT") {
        format!("-COUNT-{}", if count.is_empty() { "<n>" } else { count })
    } else if NO_SLIPS.contains(&word) {
        return None;
    } else {
        // A doubled suffix, as in `CHECK-NEXT-NEXT`, is a slip as well.
        let is_meant = |suffix: &&str| word.split('-').all(|part| is_one_slip(part, suffix));
        format!("-{}", SUFFIXES.iter().map(|&(suffix, _)| suffix).find(is_meant)?)
    };
    Some(suffix + modifier)
}

/// Whether two words differ at most by one letter, or by two that are swapped.
fn is_one_slip(written: &str, word: &str) -> bool {
    is_swap(written, word) || edit_distance(written.as_bytes(), word.as_bytes(), 1).is_some()
}

fn is_swap(written: &str, word: &str) -> bool {
    let (a, b) = (written.as_bytes(), word.as_bytes());
    let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    matches!((&a[same..], &b[same..]), ([p, q, rest @ ..], [r, s, other @ ..]) if (p, q, rest) == (s, r, other))
}

/// Whether a prefix bears one of the marks by which authors switch a directive off on purpose: `XCHECK`, `FIXME-CHECK`.
pub(super) fn is_disabled(written: &str, prefixes: &[&str]) -> bool {
    let is_marker =
        |part: &str| ["FIXME", "TODO", "DISABLE", "XFAIL", "XXX"].iter().any(|marker| part.starts_with(marker));
    let unmarked = written.trim_start_matches(['x', 'X']);
    written.split(['-', '_']).any(is_marker)
        || (unmarked != written && prefixes.contains(&unmarked.trim_start_matches('-')))
}
