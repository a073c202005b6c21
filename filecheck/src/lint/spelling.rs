//! Whether a word that is no directive was meant as one.

use std::ops::Range;

use super::{Finding, Mistake};
use crate::cursor::Cursor;
use crate::directive::{Directive, Kind, SUFFIXES};
use crate::distance::edit_distance;

pub(super) fn examine(line: &[u8], span: Range<usize>, prefixes: &[&str]) -> Option<Finding> {
    let word = str::from_utf8(&line[span.clone()]).ok()?;
    let mut rest = Cursor::new(&line[span.end..]);
    let gap = rest.take_while(|byte| byte == b' ' || byte == b'\t' || !byte.is_ascii()).len();
    let has_colon = rest.sees(":") && !rest.sees("::");
    let names =
        || prefixes.iter().flat_map(|prefix| SUFFIXES.iter().map(move |(suffix, _)| format!("{prefix}-{suffix}")));
    if word.bytes().filter(u8::is_ascii_uppercase).count() < 2 {
        return None;
    }
    let is_suffixed = names().any(|name| name == word);
    let found = |mistake, end, name: &str| {
        Some(Finding { mistake, span: span.start..end, suggestion: Some(format!("{name}:")) })
    };
    if !has_colon {
        return if is_suffixed { found(Mistake::MissingColon, span.end, word) } else { None };
    }
    let end = span.end + gap + 1;
    if gap > 0 {
        return if is_suffixed || prefixes.contains(&word) {
            found(Mistake::SpaceBeforeColon, end, word)
        } else {
            None
        };
    }
    let is_near = |name: &String| {
        name.eq_ignore_ascii_case(word)
            || (name.contains('-') && edit_distance(name.as_bytes(), word.as_bytes(), 2).is_some())
    };
    let directive = Directive::leading(line)?;
    if directive.kind != Kind::Plain || directive.prefix == "CHECK" {
        return Some(Finding { mistake: Mistake::UnusedPrefix, span: span.start..end, suggestion: None });
    }
    found(Mistake::Misspelled, end, &names().chain(prefixes.iter().map(|&prefix| prefix.into())).find(is_near)?)
}
