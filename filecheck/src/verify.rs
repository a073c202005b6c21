//! The order in which checks must match.
//!
//! Labels are found first and cut the input into blocks, so that a failure in one block leaves the others to be
//! checked. In a block, each check follows the last; `CHECK-DAG`s before it match in any order, and `CHECK-NOT`s
//! guard the gaps.

use std::ops::Range;

use crate::dag::Group;
use crate::directive::Kind;
use crate::distance::near_miss;
use crate::event::{Event, Outcome, Verbosity, next_line};
use crate::matcher::{Matcher, Miss};
use crate::plan::{Check, Origin, Plan};

/// How often `CHECK-COUNT` makes the same empty match. After two, nothing can change but the length of a report.
const MAX_REPEATS: u32 = 1000;
/// From this many events on, `-vv` no longer lists discarded matches, whose number can be the square of the checks'.
const MAX_TRACED: usize = 200_000;

/// Checks the input. It passes if none of the events is a failure.
pub(crate) fn verify<'a>(plan: &'a Plan<'a>, input: &'a [u8], verbosity: Verbosity) -> Vec<Event<'a>> {
    let mut verifier = Verifier { plan, input, verbosity, matcher: Matcher::new(plan, input), events: Vec::new() };
    // The events tell why it stopped.
    let _ = verifier.blocks();
    verifier.events
}

/// A failure, which has been recorded.
struct Failed;

struct Verifier<'a> {
    plan: &'a Plan<'a>,
    input: &'a [u8],
    verbosity: Verbosity,
    matcher: Matcher<'a>,
    events: Vec<Event<'a>>,
}

impl<'a> Verifier<'a> {
    fn blocks(&mut self) -> Result<(), Failed> {
        let mut start = 0;
        for (index, block) in self.plan.checks.split_inclusive(|check| check.kind == Kind::Label).enumerate() {
            let end = match block.last() {
                Some(label) if label.kind == Kind::Label => self.expect(label, start..self.input.len())?.end,
                _ => self.input.len(),
            };
            if index > 0 && self.plan.options.enable_var_scope {
                self.matcher.values.leave_scope(&self.plan.patterns.names);
            }
            if self.block(block, start..end).is_err() && self.has_given_up() {
                break;
            }
            start = end;
        }
        Ok(())
    }

    fn has_given_up(&self) -> bool {
        self.events.last().is_some_and(|event| matches!(event.outcome, Outcome::Undecided))
    }

    fn block(&mut self, checks: &'a [Check<'a>], Range { mut start, end }: Range<usize>) -> Result<(), Failed> {
        // The `CHECK-NOT`s that wait for the next match to end their gap. The implicit ones follow each fixed check.
        let (mut excluded, mut implicit) = (&checks[..0], &self.plan.implicit[..]);
        for run in checks.chunk_by(|a, b| a.kind == b.kind && a.floats()) {
            let found = match run[0].kind {
                Kind::Not => {
                    excluded = run;
                    continue;
                }
                Kind::Dag => self.unordered(run, start..end)?,
                _ => self.ordered(&run[0], start..end)?,
            };
            self.exclude(implicit.iter().chain(excluded), start..found.start)?;
            (excluded, implicit) = (&[], if run[0].floats() { &[][..] } else { &self.plan.implicit });
            start = found.end;
        }
        Ok(())
    }

    fn ordered(&mut self, check: &'a Check<'a>, within: Range<usize>) -> Result<Range<usize>, Failed> {
        let found = self.expect(check, within.clone())?;
        let gap = within.start..found.start;
        let is_placed = match check.kind {
            Kind::Same => next_line(self.input, gap.clone()).is_none(),
            Kind::Next | Kind::Empty => {
                next_line(self.input, gap.clone()).is_some_and(|line| next_line(self.input, line..gap.end).is_none())
            }
            _ => true,
        };
        if !is_placed {
            self.events.push(Event::new(check, Outcome::Misplaced { gap }, found));
            return Err(Failed);
        }
        Ok(found)
    }

    /// Matches a check as many times as it asks, and gives the range from the first match to the last.
    fn expect(&mut self, check: &'a Check<'a>, within: Range<usize>) -> Result<Range<usize>, Failed> {
        let reported_at = if check.origin == Origin::End { Verbosity::Everything } else { Verbosity::Matches };
        let (mut all, mut repeats) = (within.start..within.start, 0);
        for nth in 1..=check.count() {
            let found = self.find(check, nth, all.end..within.end)?;
            if self.verbosity >= reported_at {
                self.record(check, Outcome::Found, nth, found.clone());
            }
            repeats = if found.end == all.end { repeats + 1 } else { 0 };
            all = if nth == 1 { found } else { all.start..found.end };
            if repeats == MAX_REPEATS {
                break;
            }
        }
        Ok(all)
    }

    fn find(&mut self, check: &'a Check<'a>, nth: u32, within: Range<usize>) -> Result<Range<usize>, Failed> {
        self.matcher.find(check, within.clone()).map_err(|miss| {
            self.record(check, outcome(miss, Outcome::Missing), nth, within);
            Failed
        })
    }

    /// Matches a group of `CHECK-DAG`s, and gives the range that covers their matches.
    fn unordered(&mut self, checks: &'a [Check<'a>], within: Range<usize>) -> Result<Range<usize>, Failed> {
        let mut group = Group::new(self.plan.options.allow_deprecated_dag_overlap);
        for check in checks {
            let found = self.first_free(check, &mut group, within.clone())?;
            if self.verbosity == Verbosity::Matches {
                self.record(check, Outcome::Found, 1, found.clone());
            }
            group.take(found);
        }
        Ok(group.extent())
    }

    /// The first match of a `CHECK-DAG` that overlaps none of its group's.
    fn first_free(
        &mut self,
        check: &'a Check<'a>,
        group: &mut Group,
        within: Range<usize>,
    ) -> Result<Range<usize>, Failed> {
        let is_verbose = self.verbosity == Verbosity::Everything;
        let is_traced = is_verbose && self.events.len() < MAX_TRACED;
        let mut walk = group.walk(within.start);
        loop {
            let found = self.find(check, 1, walk.position()..within.end)?;
            if is_traced {
                self.record(check, Outcome::Found, 1, found.clone());
            }
            let Some(taken) = walk.skip(&found, || if is_traced { None } else { self.matcher.shape(check) }) else {
                if is_verbose && !is_traced {
                    self.record(check, Outcome::Found, 1, found.clone());
                }
                return Ok(found);
            };
            if is_traced {
                self.events.push(Event::new(check, Outcome::Discarded, taken));
            }
        }
    }

    /// Makes sure that none of the checks matches. All that do are reported.
    fn exclude(&mut self, checks: impl Iterator<Item = &'a Check<'a>>, gap: Range<usize>) -> Result<(), Failed> {
        let mut verdict = Ok(());
        for check in checks {
            let (outcome, range) = match self.matcher.find(check, gap.clone()) {
                Ok(found) => (Outcome::Forbidden, found),
                Err(Miss::Absent) if self.verbosity < Verbosity::Everything => continue,
                Err(miss) => (outcome(miss, Outcome::Absent), gap.clone()),
            };
            if !matches!(outcome, Outcome::Absent) {
                verdict = Err(Failed);
            }
            self.record(check, outcome, 1, range);
            if self.has_given_up() {
                break;
            }
        }
        verdict
    }

    /// Records the matcher's last search, with the values that variables have now.
    #[cold]
    fn record(&mut self, check: &'a Check<'a>, outcome: Outcome<'a>, nth: u32, range: Range<usize>) {
        let mut event =
            Event { nth, substitutions: self.matcher.substitutions(check), ..Event::new(check, outcome, range) };
        match event.outcome {
            Outcome::Found | Outcome::Forbidden => event.captures = self.matcher.captures(),
            Outcome::Missing | Outcome::Invalid(_) if check.kind != Kind::Not => {
                let spelled = self.plan.patterns.spell(self.plan.pieces(check));
                let example = if check.pieces.is_empty() { check.text } else { &spelled };
                event.near_miss = near_miss(example, &self.input[event.range.clone()]).map(|at| event.range.start + at);
            }
            _ => {}
        }
        self.events.push(event);
    }
}

fn outcome<'a>(miss: Miss<'a>, if_absent: Outcome<'a>) -> Outcome<'a> {
    match miss {
        Miss::Absent => if_absent,
        Miss::Invalid(faults) => Outcome::Invalid(faults),
        Miss::Undecided => Outcome::Undecided,
    }
}
