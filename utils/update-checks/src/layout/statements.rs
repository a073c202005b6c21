//! The layout of assembler and disassembler tests: each line of input is followed by what became of it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Page;
use crate::conflict::{self, Conflict};
use crate::draft::Edit;
use crate::problem::{Problem, Result};
use crate::runs::Prefix;

/// What one RUN line made of one statement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    /// Its first diagnostic, from the colon before the column.
    Diagnosed(String),
    /// The lines printed for it.
    Printed(Vec<String>),
}

impl Statement {
    fn describe(&self) -> String {
        match self {
            Self::Diagnosed(message) => format!("{message}\n"),
            Self::Printed(lines) => lines.iter().map(|line| format!("{line}\n")).collect(),
        }
    }
}

/// Whether a line is input for the tool. A comment in another target's style counts unless it has a directive's colon.
pub fn is_statement(line: &str, marker: &str) -> bool {
    let line = line.trim_start();
    let is_directive = (line.starts_with([';', '#']) || line.starts_with("//")) && line.contains(':');
    !line.is_empty() && !line.starts_with(marker) && !is_directive
}

impl Page<'_> {
    pub(super) fn lay_out_statements(&mut self, body: &[usize], outputs: &[Vec<Statement>]) -> Result<()> {
        let (marker, header) = (self.plan.marker, &self.formats.header);
        let numbers: FxHashMap<_, _> =
            crate::probe::statements(self.source, self.formats, marker).into_iter().zip(0..).collect();
        self.used = vec![false; self.plan.prefixes.len()];
        self.proposal.fingerprints = outputs.iter().map(conflict::fingerprint).collect();
        self.enter("the top of the file");
        for &index in body {
            if self.keep_if_disabled(index) {
                continue;
            }
            let line = self.source.line(index);
            if let Some(&number) = numbers.get(line) {
                self.enter(line.trim_start());
                self.keep(index);
                let outcomes: Vec<&Statement> = outputs.iter().map(|statements: &Vec<_>| &statements[number]).collect();
                self.write_statement(line.trim_start(), &outcomes);
            } else {
                self.drop_if_generated(index, marker);
            }
        }
        if header.sort && marker == "#" {
            return Err(Problem::new("--sort is for assembly; the lines of a disassembler test cannot be sorted"));
        }
        if header.unique || header.sort {
            self.rearrange_paragraphs();
        }
        Ok(())
    }

    /// Writes what a statement became, preferring the prefixes that cover the most RUN lines.
    fn write_statement(&mut self, statement: &str, outcomes: &[&Statement]) {
        let plan = self.plan;
        let agreeing = |prefix: Prefix| {
            let runs: Vec<_> = plan.runs_with(prefix).collect();
            runs.iter().all(|&run| outcomes[run] == outcomes[runs[0]]).then_some((prefix, runs))
        };
        let mut candidates: Vec<_> = (0..plan.prefixes.len()).filter_map(agreeing).collect();
        candidates.sort_by_key(|(_, runs)| std::cmp::Reverse(runs.len()));
        let mut lines = Vec::new();
        let mut is_covered = vec![false; outcomes.len()];
        for (prefix, runs) in candidates {
            if runs.iter().any(|&run| is_covered[run]) {
                continue;
            }
            runs.iter().for_each(|&run| is_covered[run] = true);
            self.used[prefix] = true;
            let start = format!("{} {}: ", plan.marker, plan.prefixes[prefix]);
            match outcomes[runs[0]] {
                Statement::Diagnosed(message) => lines.push(format!("{start}:[[@LINE-{}]]{message}", lines.len() + 1)),
                Statement::Printed(printed) => lines.extend(printed.iter().map(|line| format!("{start}{line}"))),
            }
        }
        self.draft().add(lines);
        let has_output = |run: usize| *outcomes[run] != Statement::Printed(Vec::new());
        let uncovered = (0..outcomes.len()).filter(|&run| !is_covered[run] && has_output(run));
        let conflicts = uncovered.filter_map(Conflict::finder(plan, statement, |run| outcomes[run].describe()));
        self.proposal.conflicts.extend(conflicts);
    }

    /// Applies `--unique` and `--sort` to the paragraphs of the draft.
    fn rearrange_paragraphs(&mut self) {
        let (source, marker, header) = (self.source, self.plan.marker, &self.formats.header);
        let draft = &mut self.proposal.draft;
        let (mut paragraphs, mut separators) = (vec![Vec::new()], Vec::new());
        let mut edits =
            std::mem::take(&mut draft.edits).into_iter().filter(|(_, edit)| !matches!(edit, Edit::Drop(_))).peekable();
        while let Some(entry) = edits.next() {
            match paragraphs.last_mut() {
                Some(open) if open.is_empty() || entry.1.text(source) != Some("") || edits.peek().is_none() => {
                    open.push(entry)
                }
                _ => {
                    separators.push(entry);
                    paragraphs.push(Vec::new());
                }
            }
        }
        let statements = |paragraph: &[(usize, Edit)]| -> Vec<&str> {
            let kept = paragraph
                .iter()
                .filter_map(|(_, edit)| if let Edit::Keep(line) = edit { Some(source.line(*line)) } else { None });
            kept.filter(|line| is_statement(line, marker) || line.contains("RUN:")).collect()
        };
        if header.unique {
            let mut seen = FxHashSet::default();
            paragraphs.retain(|paragraph| {
                let statements = statements(paragraph);
                let is_new = statements.is_empty() || statements.iter().any(|line| !seen.contains(line));
                seen.extend(statements.first().copied());
                is_new
            });
        }
        if header.sort {
            // The paragraph with the NOTE line stays first, and those with RUN lines follow it.
            paragraphs[1..].sort_by_cached_key(|paragraph| {
                let first_line = paragraph.first().and_then(|(_, edit)| edit.text(source));
                let key = statements(paragraph).first().copied().or(first_line).unwrap_or_default();
                (!key.contains("RUN:"), key.to_owned())
            });
        }
        separators.truncate(paragraphs.len() - 1);
        let mut separators = separators.into_iter();
        draft.edits =
            paragraphs.into_iter().flat_map(|paragraph| paragraph.into_iter().chain(separators.next())).collect();
        draft.is_indivisible = true;
    }
}
