//! The layout of `llvm-mca` tests: the whole report is checked at the end of the file.
//!
//! Reports are cut into paragraphs, and equal paragraphs of different RUN lines are moved into the same row. Each row
//! is written under the fewest prefixes; if its paragraphs differ only in some lines, the others are written once.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Page;
use crate::checker::Role;
use crate::conflict::{self, Conflict};
use crate::output::scrub;
use crate::problem::Result;
use crate::runs::Plan;

const SUBJECT: &str = "the report";

/// A paragraph, and the prefixes under which it is written.
struct Variant<'a> {
    lines: Vec<&'a str>,
    prefixes: BTreeSet<&'a str>,
}

/// Lines of a report, each after its prefix.
type Passage<'a> = Vec<(&'a str, &'a str)>;

impl Page<'_> {
    pub(super) fn lay_out_report(&mut self, body: &[usize], texts: &[String]) -> Result<()> {
        let plan = self.plan;
        let by_hand = self.keep_input(body);
        let reports = aligned(texts.iter().map(|text| paragraphs(text)).collect());
        self.proposal.fingerprints = reports.iter().map(conflict::fingerprint).collect();
        let everywhere = (0..plan.prefixes.len()).filter(|&prefix| plan.runs_with(prefix).count() == plan.runs.len());
        let common = everywhere.map(|prefix| plan.prefixes[prefix].as_str()).min();
        self.used = vec![false; plan.prefixes.len()];
        for row in 0..reports.iter().map(Vec::len).max().unwrap_or(0) {
            let cells: Vec<_> = reports.iter().map(|report| report.get(row).map_or("", String::as_str)).collect();
            let variants = variants(plan, &cells);
            let conflict = Conflict::finder(plan, SUBJECT, |run| format!("{}\n", cells[run]));
            for (run, cell) in cells.iter().enumerate() {
                let is_written = variants.iter().any(|variant| {
                    variant
                        .prefixes
                        .iter()
                        .any(|name| plan.runs[run].prefixes.iter().any(|&own| plan.prefixes[own] == *name))
                });
                self.proposal.conflicts.extend((!is_written && !cell.is_empty()).then(|| conflict(run)).flatten());
            }
            for mut passage in
                common.and_then(|common| line_by_line(&variants, common)).unwrap_or_else(|| whole(&variants))
            {
                passage.retain(|(prefix, _)| !by_hand.contains(*prefix));
                self.write_passage(&passage, common);
            }
        }
        Ok(())
    }

    /// Keeps all but the old report. Returns the prefixes that are left to their author, who gave them a `-NOT`.
    fn keep_input(&mut self, body: &[usize]) -> BTreeSet<String> {
        let mut by_hand = BTreeSet::new();
        self.enter(SUBJECT);
        for &index in body {
            let prefix = self.directives[index].as_ref().map(|directive| &self.plan.prefixes[directive.prefix]);
            if self.directives[index].as_ref().is_some_and(|directive| directive.role == Role::HandWritten) {
                by_hand.extend(prefix.cloned());
            }
            let is_gap =
                self.source.line(index).is_empty() && self.proposal.draft.is_dropping() && self.ends_with_blank();
            if is_gap || prefix.is_some_and(|prefix| !by_hand.contains(prefix)) {
                self.drop(index)
            } else {
                self.keep(index)
            }
        }
        by_hand
    }

    fn ends_with_blank(&self) -> bool {
        self.proposal.draft.lines(self.source).next_back() == Some("")
    }

    /// Writes lines that are adjacent in the output. A blank line sets off the common prefix and any longer stretch.
    fn write_passage(&mut self, passage: &[(&str, &str)], common: Option<&str>) {
        let width = self.plan.prefixes.iter().map(String::len).max().unwrap_or(0);
        let mut previous: Option<&[(&str, &str)]> = None;
        for stretch in passage.chunk_by(|one, other| one.0 == other.0) {
            let prefix = stretch[0].0;
            let is_apart =
                previous.is_none_or(|above| above.len() > 1 || [above[0].0, prefix].map(Some).contains(&common));
            if is_apart && !self.ends_with_blank() {
                self.draft().add([String::new()]);
            }
            for (place, (_, line)) in stretch.iter().enumerate() {
                let suffix = if previous.is_none() && place == 0 { ":     " } else { "-NEXT:" };
                let directive = format!("# {prefix}{suffix}{:1$} {2}", "", width - prefix.len(), scrub::escape(line));
                self.draft().add([directive.trim_end().to_owned()]);
            }
            self.used.iter_mut().zip(&self.plan.prefixes).for_each(|(used, name)| *used |= name == prefix);
            previous = Some(stretch);
        }
    }
}

fn paragraphs(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().map(|line| if line.trim().is_empty() { "" } else { line }).collect();
    lines.join("\n").split("\n\n").map(|paragraph| paragraph.trim_start_matches('\n').trim_end().to_owned()).collect()
}

/// Inserts empty paragraphs until each paragraph is as far down as it is in any other report.
fn aligned(reports: Vec<Vec<String>>) -> Vec<Vec<String>> {
    let mut lowest = FxHashMap::<String, usize>::default();
    let mut aligned = Vec::<Vec<String>>::new();
    for report in reports {
        let mut changed = aligned.len();
        aligned.push(report);
        // The reports before this one have no paragraph that is too high.
        let mut unsettled = changed;
        // A paragraph that already follows a gap stays, so this ends.
        loop {
            let first_rows: FxHashMap<_, _> =
                aligned[changed].iter().enumerate().rev().map(|(row, text)| (text, row)).collect();
            for (text, row) in first_rows {
                let lowest = lowest.entry(text.clone()).or_insert(row);
                if row > *lowest {
                    (*lowest, unsettled) = (row, 0);
                }
            }
            let is_high = |report: &[String], row: usize| {
                !report[row - 1].is_empty() && !report[row].is_empty() && row < lowest[&report[row]]
            };
            let first_high = |at: usize| Some((at, (1..aligned[at].len()).find(|&row| is_high(&aligned[at], row))?));
            let Some((at, row)) = (unsettled..aligned.len()).find_map(first_high) else { break };
            (changed, unsettled) = (at, at);
            let report = &mut aligned[at];
            let gap = lowest[&report[row]] - row;
            report.splice(row..row, std::iter::repeat_n(String::new(), gap));
        }
    }
    aligned
}

/// The distinct paragraphs of a row. Each takes one prefix that all its RUN lines have and no other does, or else one
/// for each RUN line.
fn variants<'a>(plan: &'a Plan, cells: &[&'a str]) -> Vec<Variant<'a>> {
    let distinct = cells.iter().enumerate().filter(|(run, cell)| !cells[..*run].contains(cell));
    let agrees = |prefix| plan.runs_with(prefix).map(|run| cells[run]).is_sorted_by(PartialEq::eq);
    let is_exclusive: Vec<_> = (0..plan.prefixes.len()).map(agrees).collect();
    let variant = |(_, &cell): (usize, &&'a str)| {
        let own = |run: usize| -> BTreeSet<&str> {
            let exclusive = plan.runs[run].prefixes.iter().filter(|&&prefix| is_exclusive[prefix]);
            exclusive.map(|&prefix| plan.prefixes[prefix].as_str()).collect()
        };
        let choices: Vec<_> = (0..cells.len()).filter(|&run| cells[run] == cell).map(own).collect();
        let shared = choices[0].iter().find(|prefix| choices.iter().all(|choice| choice.contains(*prefix)));
        let prefixes = choices.iter().filter_map(|choice| shared.or(choice.first()).copied()).collect();
        Variant { lines: cell.lines().collect(), prefixes }
    };
    distinct.map(variant).collect()
}

/// A passage for each prefix.
fn whole<'a>(variants: &[Variant<'a>]) -> Vec<Passage<'a>> {
    let pairs = variants.iter().flat_map(|variant| variant.prefixes.iter().map(|&prefix| (prefix, &variant.lines)));
    let by_prefix: BTreeMap<_, _> = pairs.collect();
    by_prefix.into_iter().map(|(prefix, lines)| lines.iter().map(|&line| (prefix, line)).collect()).collect()
}

/// One passage with the shared lines under the common prefix, if the paragraphs begin alike and are equally long.
fn line_by_line<'a>(variants: &[Variant<'a>], common: &'a str) -> Option<Vec<Passage<'a>>> {
    let (first, others) = variants.split_first().filter(|(_, others)| !others.is_empty())?;
    let is_shared = |&line: &usize| others.iter().all(|other| other.lines[line] == first.lines[line]);
    if others.iter().any(|other| other.lines.len() != first.lines.len()) || !is_shared(&0) {
        return None;
    }
    let numbers: Vec<_> = (0..first.lines.len()).collect();
    let mut passage = Vec::new();
    for stretch in numbers.chunk_by(|one, other| is_shared(one) == is_shared(other)) {
        let (from, to) = (stretch[0], stretch[0] + stretch.len());
        if is_shared(&from) {
            passage.extend(first.lines[from..to].iter().map(|&line| (common, line)));
        } else {
            let part = |variant: &Variant<'a>| Variant {
                lines: variant.lines[from..to].to_vec(),
                prefixes: variant.prefixes.clone(),
            };
            passage.extend(whole(&variants.iter().map(part).collect::<Vec<_>>()).concat());
        }
    }
    Some(vec![passage])
}
