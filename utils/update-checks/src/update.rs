//! One file's way from its old content to a new one that is safe to write.

use std::path::Path;

use lit_runner::Script;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::conflict::{self, Conflict};
use crate::draft::Draft;
use crate::flags::Flags;
use crate::format::VERSION_OF_NEW_TESTS;
use crate::kind::Kind;
use crate::layout::{self, Printed, Proposal};
use crate::probe::{self, Probe};
use crate::problem::{Problem, Result};
use crate::runs::Plan;
use crate::select::Request;
use crate::source::{Formats, Source};
use crate::{checker, disk, execute};

/// How many conflicts of a file are shown with their differences. The rest are only named.
const CONFLICTS_SHOWN: usize = 3;

/// What became of a request.
#[derive(Default)]
pub struct Report {
    /// The new content, unless the file is skipped, refused or already right.
    pub update: Option<Update>,
    pub is_skipped: bool,
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// The commands, for `--verbose`.
    pub commands: Vec<String>,
}

/// A verified change to a file.
pub struct Update {
    pub old: Vec<u8>,
    /// The old content, with any prefixes that were added to its RUN lines.
    pub source: Source,
    pub draft: Draft,
    plan: Plan,
    /// What each RUN line printed, unless the tool is fed statements.
    outputs: Vec<Vec<u8>>,
}

impl Report {
    /// Runs a test's tools and lays out its new content. Nothing is written.
    pub fn prepare(request: &Request, flags: &Flags) -> Self {
        let mut report = Self::default();
        match report.regenerate(request, flags) {
            Ok(update) => report.update = update,
            Err(problem) => report.errors.push(problem),
        }
        if flags.warnings_are_errors {
            report.errors.append(&mut report.warnings);
        }
        report.update.take_if(|_| !report.errors.is_empty());
        report
    }

    fn skip<T>(&mut self, reason: Option<Problem>) -> Result<Option<T>> {
        self.is_skipped = true;
        self.warnings.extend(reason);
        Ok(None)
    }

    fn regenerate(&mut self, request: &Request, flags: &Flags) -> Result<Option<Update>> {
        let source = Source::new(disk::read(&request.path)?);
        if source.has_bare_returns() {
            return Err(Problem::at(0, "the lines end with a carriage return alone; save the file with LF or CRLF"));
        }
        let noted = source.generator().map(Kind::of_script);
        let skip_reason = match (&noted, flags.kind) {
            _ if source.forbids_generation() => Some("its first line forbids generated assertions".to_owned()),
            (None, _) if flags.update_only || !request.is_named => Some("it is not a generated test".to_owned()),
            (Some(Err(unknown)), _) if !request.is_named => Some(unknown.message.clone()),
            (Some(Ok(noted)), Some(kind)) if *noted != kind && !flags.force_update => {
                let reason = format!("it is a test of kind '{}'; --force-update would convert it", noted.facts().name);
                return self.skip(request.is_named.then(|| Problem::at(0, format!("skipped: {reason}"))));
            }
            _ => None,
        };
        if let Some(reason) = skip_reason {
            return self.skip(Some(Problem::at(0, format!("skipped: {reason}"))));
        }
        let kind = flags.kind.filter(|_| flags.force_update).map(Ok).or(noted).transpose()?.or(flags.kind);
        let version = flags.format.version.or(source.generator().is_none().then_some(VERSION_OF_NEW_TESTS));
        let formats = Formats::read(&source, flags.format.with_version(version))?;
        let script = Script::parse(&source.bytes)?;
        if !request.is_named && !request.test.should_pass(&script) {
            return self.skip(None);
        }
        let plan = Plan::new(&request.test, &script, &source, kind, &formats.header, &flags.programs)?;
        if plan.runs.is_empty() {
            let tool = formats.header.tool.as_deref().unwrap_or(plan.kind.facts().tool);
            let (line, reason) = (plan.steps[0].line, format!("no RUN line pipes {tool} into FileCheck"));
            // Tests outgrow their NOTE lines, which should not fail the sweep of a whole tree.
            return match request.is_named {
                true => Err(Problem::at(line, reason)),
                false => self.skip(Some(Problem::at(line, format!("skipped: {reason}")))),
            };
        }
        if flags.verbose {
            self.commands = plan.runs.iter().map(|run| execute::spell(&run.commands)).collect();
        }
        let update = Update { old: source.bytes.clone(), source, draft: Draft::default(), plan, outputs: Vec::new() };
        self.lay_out(update, &formats, flags, request.is_named)
    }

    fn lay_out(
        &mut self,
        mut update: Update,
        formats: &Formats,
        flags: &Flags,
        is_named: bool,
    ) -> Result<Option<Update>> {
        let printed = update.run_tools(formats)?;
        let propose = |update: &Update| {
            layout::propose(&update.source, formats, &update.plan, &printed, !flags.reset_variable_names)
        };
        let mut proposal = propose(&update)?;
        if flags.split_prefixes && !proposal.conflicts.is_empty() {
            let Proposal { conflicts, fingerprints, .. } = &proposal;
            update.source =
                Source::new(conflict::split_prefixes(&update.source, &mut update.plan, conflicts, fingerprints)?);
            proposal = propose(&update)?;
        }
        self.judge_conflicts(&proposal, &update.plan);
        if let Some(line) = proposal.hand_written.filter(|_| !is_named) {
            return Err(Problem::at(line, "this assertion is hand-written; name the file to have it replaced"));
        }
        self.warnings.append(&mut proposal.warnings);
        update.draft = proposal.draft;
        if !self.errors.is_empty() || update.content() == update.old {
            return Ok(None);
        }
        let has_bare_labels = update.plan.kind == Kind::Opt && !formats.header.checks_signatures();
        update.verify().map(|()| Some(update)).map_err(|mut problem| {
            if has_bare_labels {
                problem.message +=
                    "\nnote: a label such as `@f(` also matches calls; with --function-signature it does not";
            }
            problem
        })
    }

    /// Refuses conflicts that cost assertions, and warns of the others once for each pair of RUN lines.
    fn judge_conflicts(&mut self, proposal: &Proposal, plan: &Plan) {
        let is_loss = |conflict: &&Conflict| proposal.had_assertions(plan, &conflict.subject, conflict.run);
        let (mut losses, mut others): (Vec<_>, Vec<_>) = proposal.conflicts.iter().partition(is_loss);
        let (mut subjects, mut pairs) = (FxHashSet::default(), FxHashSet::default());
        losses.retain(|conflict| subjects.insert(&conflict.subject));
        others.retain(|conflict| pairs.insert((conflict.run.min(conflict.rival), conflict.run.max(conflict.rival))));
        self.errors.extend(losses.iter().enumerate().map(|(index, loss)| loss.refusal(plan, index < CONFLICTS_SHOWN)));
        self.warnings.extend(others.iter().map(|conflict| conflict.warning(plan)));
    }
}

impl Update {
    fn run_tools(&mut self, formats: &Formats) -> Result<Printed> {
        let Self { plan, source, .. } = &*self;
        if plan.kind != Kind::Mc {
            self.outputs = execute::all(plan)?;
            return Ok(Printed::Whole(
                self.outputs.iter().map(|bytes| String::from_utf8_lossy(bytes).replace("\r\n", "\n")).collect(),
            ));
        }
        let statements = probe::statements(source, formats, plan.marker);
        let outcomes = plan.runs.par_iter().map(|run| {
            let feed =
                |input: &str| Ok(String::from_utf8_lossy(&execute::feed(plan, run, input.as_bytes())?).into_owned());
            Probe { feed, disassembles: run.disassembles() }.outcomes(&statements)
        });
        outcomes.collect::<Vec<_>>().into_iter().collect::<Result<_>>().map(Printed::ByStatement)
    }

    /// The new content.
    pub fn content(&self) -> Vec<u8> {
        self.draft.render(&self.source)
    }

    /// Checks the generated assertions against each RUN line's output.
    pub fn verify(&self) -> Result<()> {
        let assertions = self.draft.assertions();
        let verdicts = self.plan.runs.par_iter().enumerate().map(|(index, run)| match self.outputs.get(index) {
            Some(output) => checker::verify(run, &assertions, output),
            // Diagnostics carry line numbers, so the tool must see the new file.
            None => checker::verify(run, &assertions, &execute::feed(&self.plan, run, &self.content())?),
        });
        verdicts.collect::<Vec<_>>().into_iter().collect()
    }

    /// Puts the new content in place of the old.
    pub fn write(&self, path: &Path) -> Result<()> {
        disk::replace(path, &self.old, &self.content())
    }
}
