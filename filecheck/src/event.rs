//! What checking finds, as data. Messages, the input dump and the library's errors are all made from this.

use std::ops::Range;

use crate::directive::Kind;
use crate::plan::{Check, Plan};
use crate::regex::{BUDGET, BUDGET_PER_BYTE};
use crate::source::Fault;

/// Which events are kept, besides failures.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verbosity {
    #[default]
    Failures,
    /// `-v`
    Matches,
    /// `-vv`
    Everything,
}

pub(crate) enum Outcome<'a> {
    /// A wanted match.
    Found,
    /// A match of a `CHECK-NOT`.
    Forbidden,
    /// No match of a `CHECK-NOT`.
    Absent,
    /// No match, where one is wanted.
    Missing,
    /// The pattern uses values that it cannot have.
    Invalid(Vec<Fault<'a>>),
    /// The pattern's back-references ran out of budget.
    Undecided,
    /// The match is on the wrong line. `gap` leads to it from the previous match.
    Misplaced { gap: Range<usize> },
    /// The `CHECK-DAG` match just reported overlaps an earlier one, whose range the event has.
    Discarded,
}

pub(crate) struct Event<'a> {
    pub check: &'a Check<'a>,
    pub outcome: Outcome<'a>,
    /// Which of the matches of a `CHECK-COUNT` this is, from 1.
    pub nth: u32,
    /// What matched in the input, or else what was searched.
    pub range: Range<usize>,
    /// Notes on the values put into the pattern.
    pub substitutions: Vec<String>,
    /// Notes on the variables that the match defined.
    pub captures: Vec<(String, Range<usize>)>,
    /// Where the input most resembles a pattern that is missing.
    pub near_miss: Option<usize>,
}

impl<'a> Event<'a> {
    pub fn new(check: &'a Check<'a>, outcome: Outcome<'a>, range: Range<usize>) -> Self {
        Self { check, outcome, nth: 1, range, substitutions: Vec::new(), captures: Vec::new(), near_miss: None }
    }

    pub fn is_failure(&self) -> bool {
        !matches!(self.outcome, Outcome::Found | Outcome::Absent | Outcome::Discarded)
    }

    /// The event in one line.
    pub fn headline(&self, plan: &Plan<'_>, input: &[u8]) -> String {
        let what = match &self.outcome {
            Outcome::Found => "expected string found in input",
            Outcome::Forbidden => "excluded string found in input",
            Outcome::Absent => "excluded string not found in input",
            Outcome::Missing => "expected string not found in input",
            Outcome::Discarded => return "match discarded, overlaps earlier DAG match here".into(),
            Outcome::Invalid(faults) => {
                return faults.iter().map(|fault| &*fault.message).collect::<Vec<_>>().join("; ");
            }
            Outcome::Undecided => &format!(
                "back-references exceed the search budget of {BUDGET} steps and {BUDGET_PER_BYTE} for each byte passed"
            ),
            Outcome::Misplaced { gap } => {
                let fault = match self.check.kind {
                    Kind::Same => "is not on the same line as the previous match",
                    _ if next_line(input, gap.clone()).is_none() => "is on the same line as previous match",
                    _ => "is not on the line after the previous match",
                };
                return format!("{}-{}: {fault}", plan.prefix(self.check), self.check.suffix().unwrap_or_default());
            }
        };
        match self.check.count() {
            1 => format!("{}: {what}", plan.title(self.check)),
            count => format!("{}: {what} ({} out of {count})", plan.title(self.check), self.nth),
        }
    }
}

/// Where a line next starts within a range. CR, LF and a pair of the two in either order each end a line.
pub(crate) fn next_line(input: &[u8], within: Range<usize>) -> Option<usize> {
    let text = &input[within.clone()];
    // Gaps are a few bytes long, unless the check fails.
    let at = text.iter().position(|&byte| byte == b'\n' || byte == b'\r')?;
    Some(within.start + at + if matches!(&text[at..], [b'\n', b'\r', ..] | [b'\r', b'\n', ..]) { 2 } else { 1 })
}
