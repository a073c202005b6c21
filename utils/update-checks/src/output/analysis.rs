//! Finds functions in what `opt` prints about them.

use super::{Function, is_name_char, scrub, split_run};
use crate::format::Format;
use crate::problem::Result;

/// What introduces each function: the first of these lists that occurs in an output cuts it.
const HEADINGS: [&[&str]; 2] = [
    &["Printing analysis "],
    &["LV: Checking a loop in ", "LDist: Checking a loop in ", "HashRecognize: Checking a loop in "],
];

pub fn functions(text: &str, format: &Format) -> Result<Vec<Function>> {
    let occurrences = |headings: &[&str]| {
        let found = headings.iter().flat_map(|heading| text.match_indices(heading));
        let mut found: Vec<_> = found.map(|(at, heading)| at..at + heading.len()).collect();
        found.sort_by_key(|heading| heading.start);
        found
    };
    let headings = HEADINGS.into_iter().map(occurrences).find(|found| !found.is_empty()).unwrap_or_default();
    let ends = headings.iter().skip(1).map(|next| next.start).chain([text.len()]);
    let sections = headings.iter().zip(ends).filter_map(|(heading, end)| section(&text[heading.end..end]));
    sections
        .map(|(name, lines)| {
            let body = scrub::indented(&format.filters.apply(&lines)?);
            Ok(Function { name: name.to_owned(), body, ..Function::default() })
        })
        .collect()
}

/// The function that a section is about, and its lines.
fn section(text: &str) -> Option<(&str, Vec<&str>)> {
    let (title, body) = text.split_once('\n')?;
    let subject = title.split_once(" for function ").map_or(title, |(_, subject)| subject);
    let (name, rest) = split_run(subject.strip_prefix('\'')?, is_name_char);
    rest.starts_with('\'').then(|| (name, body.lines().skip_while(|line| line.trim().is_empty()).collect()))
}
