//! From events to the marks that the input dump draws under lines.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Findings;
use super::printer::colour;
use crate::event::{Event, Outcome};
use crate::plan::Origin;
use crate::source::Position;

/// How a kind of result is drawn.
#[derive(PartialEq)]
pub(super) struct Marker {
    pub lead: u8,
    pub colour: &'static str,
    note: &'static str,
    /// Whether the `error` filter shows it.
    pub is_error: bool,
}

const fn error(lead: u8, note: &'static str) -> Marker {
    Marker { lead, colour: colour::RED, note, is_error: true }
}

pub(super) const FOUND: Marker = Marker { lead: b'^', colour: colour::GREEN, note: "", is_error: false };
const ABSENT: Marker = Marker { lead: b'X', ..FOUND };
const DISCARDED: Marker =
    Marker { lead: b'!', colour: colour::CYAN, note: "discard: overlaps earlier match", is_error: false };
const NEAR_MISS: Marker = Marker { colour: colour::MAGENTA, ..error(b'?', "possible intended match") };
const FORBIDDEN: Marker = error(b'!', "error: no match expected");
const MISPLACED: Marker = error(b'!', "error: match on wrong line");
const MISSING: Marker = error(b'X', "error: no match found");
const INVALID: Marker = error(b'X', "error: match failed for invalid pattern");
const UNDECIDED: Marker = error(b'X', "error: search budget exceeded");

/// A mark under a range of the input, which may be many lines long.
pub(super) struct Annotation<'a> {
    /// Identifies the check.
    address: usize,
    pub label: String,
    pub marker: &'static Marker,
    /// Said in place of the marker's note.
    remark: Option<&'a str>,
    pub start: Position,
    pub end: Position,
}

impl Annotation<'_> {
    pub fn note(&self) -> &str {
        self.remark.unwrap_or(self.marker.note)
    }

    /// The first character of the mark. A remark about a point has none.
    pub fn lead(&self) -> u8 {
        if self.remark.is_some() && self.start == self.end { b' ' } else { self.marker.lead }
    }

    pub fn last_line(&self) -> usize {
        (self.end.line - usize::from(self.end.column == 1)).max(self.start.line)
    }

    /// The columns that are marked on one of its lines.
    pub fn columns(&self, line: usize) -> Range<usize> {
        let start = if line == self.start.line { self.start.column } else { 1 };
        start..if line == self.end.line { self.end.column.max(start + 1) } else { usize::MAX }
    }
}

/// The annotations, in the order of their events.
pub(super) fn annotations<'a>(findings: &'a Findings<'_>) -> Vec<Annotation<'a>> {
    let mut all = Vec::new();
    for event in &findings.events {
        let marker = match event.outcome {
            Outcome::Found => &FOUND,
            Outcome::Forbidden => &FORBIDDEN,
            Outcome::Absent => &ABSENT,
            Outcome::Missing => &MISSING,
            Outcome::Invalid(_) => &INVALID,
            Outcome::Undecided => &UNDECIDED,
            Outcome::Misplaced { .. } => &MISPLACED,
            Outcome::Discarded => &DISCARDED,
        };
        // These two judge a match that may have been drawn already.
        let is_verdict = matches!(event.outcome, Outcome::Misplaced { .. } | Outcome::Discarded);
        let drawn = all.iter_mut().rev().take_while(|earlier: &&mut Annotation<'_>| {
            is_verdict && earlier.address == findings.plan.place(event.check).address() && *earlier.marker == FOUND
        });
        if drawn.map(|earlier| earlier.marker = marker).count() == 0 {
            annotate(findings, event, marker, &mut all);
        }
    }
    number_repeats(&mut all);
    all
}

fn annotate<'a>(findings: &Findings<'_>, event: &'a Event<'_>, marker: &'static Marker, all: &mut Vec<Annotation<'a>>) {
    let (check, point) = (event.check, event.range.start..event.range.start);
    let place = findings.plan.place(check);
    let kind = check.suffix().unwrap_or("check").to_ascii_lowercase();
    let label = match check.origin {
        Origin::Line(line) => format!("{kind}:{line}"),
        Origin::Implicit(index) => format!("{kind}:imp{}", index + 1),
        Origin::End => format!("eof:{}", place.position().line),
    };
    let mut add = |marker, remark, range: &Range<usize>| {
        let [start, end] = [range.start, range.end].map(|offset| findings.input.at(offset).position());
        all.push(Annotation { address: place.address(), label: label.clone(), marker, remark, start, end });
    };
    add(marker, None, &event.range);
    if let Outcome::Invalid(faults) = &event.outcome {
        faults.iter().for_each(|fault| add(marker, Some(&fault.message), &point));
    }
    event.substitutions.iter().for_each(|text| add(marker, Some(text), &point));
    event.captures.iter().for_each(|(text, range)| add(marker, Some(text), range));
    event.near_miss.into_iter().for_each(|at| add(&NEAR_MISS, None, &(at..at)));
}

/// Tells apart the annotations of a check that has several: `check:3'0`, `check:3'1`.
fn number_repeats(all: &mut [Annotation<'_>]) {
    let mut counts = FxHashMap::<usize, (usize, usize)>::default();
    all.iter().for_each(|annotation| counts.entry(annotation.address).or_default().0 += 1);
    for annotation in all {
        if let Some((2.., next)) = counts.get_mut(&annotation.address) {
            annotation.label += &format!("'{next}");
            *next += 1;
        }
    }
}
