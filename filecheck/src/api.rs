//! Checking texts in memory, with failures as data.

use std::fmt;
use std::ops::Range;

use crate::event::{Event, Outcome, Verbosity};
use crate::options::Options;
use crate::plan::{CommandLine, Origin, Plan, Problem};
use crate::read::Reader;
use crate::report::{Dump, Filter, Findings, Printer, print_problems};
use crate::source::{Position, Source, lossy};
use crate::verify::verify;

const CHECKS_NAME: &str = "<checks>";
const INPUT_NAME: &str = "<input>";

/// Why an input did not pass. It prints as FileCheck's report, also when unwrapped.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    /// At least one. Checking goes on at the next `CHECK-LABEL` after a failure.
    pub failures: Vec<Failure>,
    report: String,
}

/// One thing that went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// What sort of thing.
    pub kind: FailureKind,
    /// FileCheck's message, such as `CHECK-NEXT: expected string not found in input`.
    pub message: String,
    /// Where in the checks, unless the cause is an option or the checks as a whole.
    pub check: Option<Position>,
    /// What matched in the input, or else what was searched, if checking got that far.
    pub input: Option<Range<Position>>,
}

/// The sorts of [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// The checks or the options are malformed, or there are no checks.
    Malformed,
    /// The input is empty, and the options do not allow that.
    EmptyInput,
    /// A pattern was not found.
    Missing,
    /// A `CHECK-NOT` pattern was found.
    Forbidden,
    /// A `CHECK-NEXT`, `CHECK-SAME` or `CHECK-EMPTY` matched on the wrong line.
    Misplaced,
    /// A pattern uses an undefined variable, or a number that its format cannot write.
    Substitution,
    /// A pattern's back-references ran out of budget.
    Undecided,
}

/// Checks `input` against the `CHECK` directives in `checks`, as FileCheck does with no flags.
pub fn check(checks: impl AsRef<[u8]>, input: impl AsRef<[u8]>) -> Result<(), Error> {
    Options::default().check(checks, input)
}

impl Options {
    /// Checks `input` against the directives in `checks`.
    ///
    /// ```
    /// let options = filecheck::Options {
    ///     check_prefixes: vec!["GFX9".into()],
    ///     defines: vec!["#WAVE=64".into()],
    ///     ..Default::default()
    /// };
    /// options.check("GFX9: lanes: [[#WAVE]]\nGFX10: lanes: 32", "lanes: 64").unwrap();
    /// ```
    pub fn check(&self, checks: impl AsRef<[u8]>, input: impl AsRef<[u8]>) -> Result<(), Error> {
        self.check_bytes(checks.as_ref(), input.as_ref())
    }

    fn check_bytes(&self, checks: &[u8], input: &[u8]) -> Result<(), Error> {
        let refuse = |kind, message| Error::before_matching(kind, &[Problem::general(message)]);
        let command_line = CommandLine::new(self).map_err(|message| refuse(FailureKind::Malformed, message))?;
        let mut reader = Reader::new(self.strict_whitespace);
        let [file, input] = [(CHECKS_NAME, checks), (INPUT_NAME, input)]
            .map(|(name, mut text)| Source::new(name, reader.read(&mut text).expect("there is memory for a copy")));
        let mut problems = Vec::new();
        let plan = Plan::new(self, &command_line, &file, &mut problems).filter(|_| problems.is_empty());
        let plan = plan.ok_or_else(|| Error::before_matching(FailureKind::Malformed, &problems))?;
        if input.text.is_empty() && !self.allow_empty {
            return Err(refuse(FailureKind::EmptyInput, "error: the input is empty".into()));
        }
        let findings = Findings { plan: &plan, input: &input, events: verify(&plan, &input.text, Verbosity::Failures) };
        if findings.has_failed() { Err(Error::from_findings(&findings)) } else { Ok(()) }
    }
}

impl Error {
    fn new(failures: Vec<Failure>, print: impl FnOnce(&mut Printer<'_>)) -> Self {
        let mut report = Vec::new();
        print(&mut Printer::new(&mut report, false));
        Self { failures, report: lossy(&report).into_owned() }
    }

    fn before_matching(kind: FailureKind, problems: &[Problem<'_>]) -> Self {
        let failure = |problem: &Problem<'_>| Failure {
            kind,
            message: problem.message.trim_start_matches("error: ").into(),
            check: problem
                .place
                .filter(|place| place.source.name == CHECKS_NAME.as_bytes())
                .map(|place| place.position()),
            input: None,
        };
        Self::new(problems.iter().map(failure).collect(), |out| print_problems(out, problems))
    }

    fn from_findings(findings: &Findings<'_>) -> Self {
        let Findings { plan, input, events } = findings;
        let failure = |event: &Event<'_>| {
            let kind = match event.outcome {
                Outcome::Missing => FailureKind::Missing,
                Outcome::Forbidden => FailureKind::Forbidden,
                Outcome::Misplaced { .. } => FailureKind::Misplaced,
                Outcome::Invalid(_) => FailureKind::Substitution,
                Outcome::Undecided => FailureKind::Undecided,
                Outcome::Found | Outcome::Absent | Outcome::Discarded => return None,
            };
            let check = matches!(event.check.origin, Origin::Line(_)).then(|| plan.place(event.check).position());
            let range = input.at(event.range.start).position()..input.at(event.range.end).position();
            Some(Failure { kind, message: event.headline(plan, &input.text), check, input: Some(range) })
        };
        Self::new(events.iter().filter_map(failure).collect(), |out| {
            findings.print(out, false);
            let (context, check_file) = (Dump::DEFAULT_CONTEXT, CHECKS_NAME.as_bytes());
            Dump { filter: Filter::Error, context, shades_unmatched: false, check_file }.print(out, findings);
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.report)
    }
}

/// The report on lines of its own, since this is what `unwrap` and a test's `?` show.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{}", self.report)
    }
}

impl std::error::Error for Error {}
