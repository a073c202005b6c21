//! Events and errors as text, byte for byte as FileCheck 21 prints them.

mod annotation;
mod dump;
mod printer;

pub(crate) use dump::{Dump, Filter, explain_dump};
pub(crate) use printer::{Printer, Severity};

use crate::directive::Kind;
use crate::event::{Event, Outcome, next_line};
use crate::plan::{Plan, Problem};
use crate::source::{Source, Style};

/// What checking found, with the texts that it is about.
pub(crate) struct Findings<'a> {
    pub plan: &'a Plan<'a>,
    pub input: &'a Source,
    pub events: Vec<Event<'a>>,
}

impl Findings<'_> {
    pub fn has_failed(&self) -> bool {
        self.events.iter().any(Event::is_failure)
    }

    /// Prints a message for each failure, and for the other events if they are `wanted`.
    pub fn print(&self, out: &mut Printer<'_>, wanted: bool) {
        self.events.iter().filter(|event| wanted || event.is_failure()).for_each(|event| self.print_event(out, event));
    }

    fn print_event(&self, out: &mut Printer<'_>, event: &Event<'_>) {
        let note = |out: &mut Printer<'_>, at, text: &str| out.message(self.input.at(at), 0, Severity::Note, text);
        let headline = event.headline(self.plan, &self.input.text);
        let start = self.input.at(event.range.start);
        match &event.outcome {
            Outcome::Discarded => out.message(start, event.range.len(), Severity::Note, &headline),
            Outcome::Invalid(faults) => {
                let source = self.plan.source(event.check);
                faults.iter().for_each(|fault| out.message(source.place(fault.at), 0, Severity::Error, &fault.message));
            }
            _ => {
                let severity = if event.is_failure() { Severity::Error } else { Severity::Remark };
                out.message(self.plan.place(event.check), 0, severity, &headline);
            }
        }
        match &event.outcome {
            Outcome::Found | Outcome::Forbidden => out.message(start, event.range.len(), Severity::Note, "found here"),
            Outcome::Absent | Outcome::Missing | Outcome::Undecided => note(out, start.offset, "scanning from here"),
            Outcome::Misplaced { gap } => {
                note(out, gap.end, "'next' match was here");
                note(out, gap.start, "previous match ended here");
                if let Some(line) = next_line(&self.input.text, gap.clone()).filter(|_| event.check.kind != Kind::Same)
                {
                    note(out, line, "non-matching line after previous match is here");
                }
            }
            Outcome::Invalid(_) | Outcome::Discarded => {}
        }
        event.substitutions.iter().for_each(|text| note(out, start.offset, text));
        for (text, range) in &event.captures {
            out.message(self.input.at(range.start), range.len(), Severity::Note, text);
        }
        event.near_miss.into_iter().for_each(|at| note(out, at, "possible intended match here"));
    }
}

pub(crate) fn print_problems(out: &mut Printer<'_>, problems: &[Problem<'_>]) {
    for problem in problems {
        match problem.place {
            Some(place) => out.message(place, 0, Severity::Error, &problem.message),
            None => out.line(&problem.message),
        }
        if problem.style == Style::Spaced {
            out.line("");
        }
    }
}
