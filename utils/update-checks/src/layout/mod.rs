//! Where assertions go in a file, and which of its lines they replace.
//!
//! A layout walks over the old lines and keeps or drops each, adding new assertions on its way. The NOTE line above
//! and the list of unused prefixes below are the same for all.

mod functions;
mod machine;
mod report;
mod statements;

use rustc_hash::FxHashSet;

use crate::assertions::Writer;
use crate::checker::{Directive, Role};
use crate::conflict::Conflict;
use crate::draft::{Draft, Edit, Section};
use crate::kind::Kind;
use crate::output::Listing;
use crate::problem::{Problem, Result};
use crate::runs::{Plan, Prefix};
use crate::source::{self, Formats, GENERATED_BY, Source, UNUSED_PREFIXES};

pub use statements::{Statement, is_statement};

/// What the RUN lines printed.
pub enum Printed {
    /// One text for each RUN line.
    Whole(Vec<String>),
    /// For each RUN line, what it made of each distinct statement of the file.
    ByStatement(Vec<Vec<Statement>>),
}

/// A new version of a file, with what speaks against it.
#[derive(Default)]
pub struct Proposal {
    pub draft: Draft,
    pub conflicts: Vec<Conflict>,
    /// For each RUN line, a number that is the same if the output is.
    pub fingerprints: Vec<u64>,
    /// The subjects and prefixes of the assertions that are replaced.
    pub replaced: FxHashSet<(String, Prefix)>,
    /// The first replaced line that no generator would have written.
    pub hand_written: Option<usize>,
    pub warnings: Vec<Problem>,
}

impl Proposal {
    /// Whether a RUN line had assertions about a subject.
    pub fn had_assertions(&self, plan: &Plan, subject: &str, run: usize) -> bool {
        plan.runs[run].prefixes.iter().any(|&prefix| self.replaced.contains(&(subject.to_owned(), prefix)))
    }
}

/// A file that is being laid out.
struct Page<'a> {
    source: &'a Source,
    formats: &'a Formats,
    plan: &'a Plan,
    /// For each line, its directive if it has one of the plan's prefixes.
    directives: Vec<Option<Directive<'a>>>,
    /// For each prefix, whether it has assertions now.
    used: Vec<bool>,
    proposal: Proposal,
}

/// Lays out a file anew. `keeps_names` lets variables take their names from the old assertions.
pub fn propose(
    source: &Source,
    formats: &Formats,
    plan: &Plan,
    printed: &Printed,
    keeps_names: bool,
) -> Result<Proposal> {
    let directives = crate::checker::directives(source, &plan.prefixes);
    let mut page = Page { source, formats, plan, directives, used: Vec::new(), proposal: Proposal::default() };
    let (body, list, tail) = page.parts();
    page.write_note();
    match printed {
        Printed::ByStatement(outputs) => page.lay_out_statements(&body, outputs)?,
        Printed::Whole(texts) if plan.kind == Kind::Mca => page.lay_out_report(&body, texts)?,
        Printed::Whole(texts) => page.lay_out_by_function(&body, texts, keeps_names)?,
    }
    page.write_unused_prefixes(&list);
    tail.into_iter().for_each(|line| page.keep(line));
    Ok(page.proposal)
}

impl<'a> Page<'a> {
    /// The lines to lay out, those of the old list of unused prefixes, and the blank ones that end the file below it.
    fn parts(&self) -> (Vec<usize>, Vec<usize>, Vec<usize>) {
        let (mut body, mut list) = (Vec::new(), Vec::<usize>::new());
        for (index, line) in self.source.lines().enumerate() {
            let continues_list = list.last().is_some_and(|last| last + 1 == index) && line.ends_with(": {{.*}}");
            if continues_list || line.ends_with(UNUSED_PREFIXES) {
                list.push(index);
            } else if !self.is_note(index) {
                body.push(index);
            }
        }
        let below_list = list.last().map_or(body.len(), |last| body.partition_point(|line| line < last));
        let is_blank = body[below_list..].iter().all(|&line| self.source.line(line).is_empty());
        let tail = if is_blank { body.split_off(below_list) } else { Vec::new() };
        (body, list, tail)
    }

    fn is_note(&self, index: usize) -> bool {
        let line = self.source.line(index);
        let is_ours =
            || line.strip_prefix(self.plan.marker).is_some_and(|rest| rest.trim_start().starts_with(GENERATED_BY));
        (index == 0 && source::generator(line).is_some()) || is_ours()
    }

    fn write_note(&mut self) {
        let notes: Vec<_> = (0..self.source.len()).filter(|&index| self.is_note(index)).collect();
        notes.into_iter().for_each(|index| self.draft().push(Edit::Drop(index)));
        let flags = self.formats.header.recorded(self.plan.kind);
        let key = if flags.is_empty() { "" } else { " UTC_ARGS:" };
        let note = format!("{} {GENERATED_BY}utils/{}{key}{flags}", self.plan.marker, self.plan.kind.facts().script);
        self.draft().add([note]);
    }

    /// Gives each prefix without assertions one that always holds, since FileCheck refuses an unused prefix.
    fn write_unused_prefixes(&mut self, old_list: &[usize]) {
        let Plan { kind, marker, prefixes, .. } = self.plan;
        let mentioned = |is_wanted: &dyn Fn(usize) -> bool| -> FxHashSet<_> {
            let lines = self.directives.iter().enumerate().filter(|(line, _)| is_wanted(*line));
            lines.filter_map(|(_, directive)| Some(directive.as_ref()?.prefix)).collect()
        };
        let mut unused: Vec<_> = (0..prefixes.len()).filter(|&prefix| !self.used[prefix]).collect();
        if matches!(kind, Kind::Mir | Kind::Mca) {
            // LLVM's scripts write no list for these, so it has only the prefixes that would be left without directives.
            let edits = self.proposal.draft.edits.iter();
            let kept: FxHashSet<_> =
                edits.filter_map(|(_, edit)| if let Edit::Keep(line) = edit { Some(*line) } else { None }).collect();
            let (before, after) = (mentioned(&|_| true), mentioned(&|line| kept.contains(&line)));
            unused.retain(|prefix| before.contains(prefix) && !after.contains(prefix));
        }
        if *kind == Kind::Mir {
            // Nor does that script remove a list.
            unused.extend(mentioned(&|line| old_list.contains(&line)).into_iter().filter(|&prefix| self.used[prefix]));
        }
        unused.sort_by_key(|&prefix| &prefixes[prefix]);
        self.draft().enter(Section::UnusedPrefixes);
        old_list.iter().for_each(|&line| self.draft().push(Edit::Drop(line)));
        if !unused.is_empty() && !self.formats.at(usize::MAX).no_generate_body_for_unused_prefixes {
            self.draft().add([format!("{marker}{marker} {UNUSED_PREFIXES}")]);
            self.draft().add(unused.into_iter().map(|prefix| format!("{marker} {}: {{{{.*}}}}", prefixes[prefix])));
        }
    }

    fn lay_out_by_function(&mut self, body: &[usize], texts: &[String], keeps_names: bool) -> Result<()> {
        let (plan, header) = (self.plan, &self.formats.header);
        let listings = plan.runs.iter().zip(texts).map(|(run, text)| Listing::new(text, plan.kind, run.target, header));
        let old = if keeps_names && plan.kind == Kind::Opt { self.old_patterns() } else { Default::default() };
        let mut writer = Writer::new(plan, listings.collect::<Result<_>>()?, header, old);
        match plan.kind {
            Kind::Mir => self.lay_out_machine_functions(body, &mut writer),
            Kind::Llc | Kind::Opt if header.include_generated_funcs => self.lay_out_at_end(body, &mut writer)?,
            _ => self.lay_out_in_functions(body, &mut writer)?,
        }
        self.judge_absences(&writer, texts)?;
        self.used = writer.used();
        self.proposal.fingerprints = writer.fingerprints();
        self.proposal.conflicts = writer.conflicts;
        Ok(())
    }

    /// Refuses, or warns of, the functions that a RUN line did not print.
    fn judge_absences(&mut self, writer: &Writer<'_>, texts: &[String]) -> Result<()> {
        let (plan, proposal) = (self.plan, &mut self.proposal);
        // Assertions outside functions, such as those about a diagnostic, check a RUN line too.
        let written: FxHashSet<_> = self.directives.iter().flatten().map(|directive| directive.prefix).collect();
        let is_unchecked = |&run: &usize| !plan.runs[run].prefixes.iter().any(|prefix| written.contains(prefix));
        let mut unchecked: FxHashSet<_> = (0..plan.runs.len()).filter(is_unchecked).collect();
        for (name, run) in writer.absent.iter().map(|(name, run)| (name, *run)) {
            // An optimisation may delete every function, but other tools then just printed something unexpected.
            let is_blind = writer.found_nothing(run) && (plan.kind != Kind::Opt || texts[run].trim().is_empty());
            let (line, kind) = (plan.runs[run].line, plan.kind.facts().name);
            let message = match (proposal.had_assertions(plan, name, run), is_blind) {
                (true, true) => {
                    let message = format!("'{name}' would lose its assertions: this RUN line printed no function");
                    return Err(Problem::at(line, message));
                }
                (true, false) => format!("this RUN line no longer prints '{name}', so its assertions are removed"),
                (false, true) if unchecked.remove(&run) => {
                    format!("nothing is checked for this RUN line: it printed no function as '{kind}' tests have them")
                }
                _ => continue,
            };
            proposal.warnings.push(Problem::at(line, message));
        }
        Ok(())
    }

    fn draft(&mut self) -> &mut Draft {
        &mut self.proposal.draft
    }

    fn enter(&mut self, subject: &str) {
        self.draft().enter(Section::Subject(subject.to_owned()));
    }

    fn keep(&mut self, line: usize) {
        self.draft().push(Edit::Keep(line));
    }

    fn drop(&mut self, line: usize) {
        let Proposal { draft, replaced, hand_written, .. } = &mut self.proposal;
        if let Some(directive) = &self.directives[line] {
            let above = line.checked_sub(1).and_then(|above| self.directives[above].as_ref());
            let starts_block =
                directive.role == Role::Label || above.is_none_or(|above| above.prefix != directive.prefix);
            if let Some(Section::Subject(subject)) = draft.sections.last().filter(|_| starts_block) {
                replaced.insert((subject.clone(), directive.prefix));
            }
            if directive.role == Role::HandWritten {
                hand_written.get_or_insert(line);
            }
        }
        draft.push(Edit::Drop(line));
    }

    /// Drops a line if it is an assertion, or a bare comment that ends a block of them.
    fn drop_if_generated(&mut self, line: usize, marker: &str) {
        let is_separator = self.source.line(line).trim_start() == marker && self.proposal.draft.is_dropping();
        if is_separator || self.directives[line].is_some() { self.drop(line) } else { self.keep(line) }
    }

    /// Keeps a line if `--disable` is in force there.
    fn keep_if_disabled(&mut self, line: usize) -> bool {
        let is_disabled = self.formats.at(line).disable;
        if is_disabled {
            self.keep(line);
        }
        is_disabled
    }
}
