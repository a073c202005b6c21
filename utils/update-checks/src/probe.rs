//! Learns what an assembler or disassembler makes of each statement of a test.
//!
//! Starting the tool once for each statement takes minutes on a large test. So all statements go in at once, with a
//! separator between them whose output is known; diagnostics tell their line themselves. If the separators do not
//! come back as they went in, the statements are halved, down to one at a time.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::layout::{Statement, is_statement};
use crate::output::scrub;
use crate::problem::Result;
use crate::source::{Formats, Source};

/// The distinct statements of a test, in order.
pub fn statements<'a>(source: &'a Source, formats: &Formats, marker: &str) -> Vec<&'a str> {
    let mut seen = FxHashSet::default();
    let enabled = source.lines().enumerate().filter(|(index, _)| !formats.at(*index).disable);
    enabled.map(|(_, line)| line).filter(|line| is_statement(line, marker) && seen.insert(*line)).collect()
}

/// A tool, as a function from its input to its output.
pub struct Probe<F> {
    pub feed: F,
    pub disassembles: bool,
}

impl<F: Fn(&str) -> Result<String> + Sync> Probe<F> {
    /// What becomes of each statement.
    pub fn outcomes(&self, statements: &[&str]) -> Result<Vec<Statement>> {
        match statements {
            [] => return Ok(Vec::new()),
            [statement] => {
                let (mut diagnostics, printed) = sift(&(self.feed)(&format!("{statement}\n"))?);
                return Ok(vec![diagnostics.remove(&1).map_or(Statement::Printed(printed), Statement::Diagnosed)]);
            }
            _ => {}
        }
        let mut known = self.together(statements);
        let unknown: Vec<_> =
            statements.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(text, _)| *text).collect();
        let (first, second) = unknown.split_at(unknown.len() / 2);
        let mut rest = self.outcomes(first)?.into_iter().chain(self.outcomes(second)?);
        Ok(known.iter_mut().filter_map(|known| known.take().or_else(|| rest.next())).collect())
    }

    /// The outcomes that one run of the tool settles.
    fn together(&self, statements: &[&str]) -> Vec<Option<Statement>> {
        // A disassembler echoes nothing but instructions, so the first statement serves as the separator. Brackets
        // keep an instruction from taking bytes from the next line.
        let (separator, skipped) = match self.disassembles {
            true => (format!("[] {} []", statements[0].split('#').next().unwrap_or_default()), 1),
            false => (".globl next_statement".to_owned(), 0),
        };
        let lines = statements
            .iter()
            .enumerate()
            .flat_map(|(index, text)| [separator.as_str(), "\n", if index < skipped { "" } else { text }, "\n"]);
        let Ok(output) = (self.feed)(&lines.chain([separator.as_str(), "\n"]).collect::<String>()) else {
            return vec![None; statements.len()];
        };
        let (mut diagnostics, printed) = sift(&output);
        let mut groups: Vec<_> = printed.split(|line| Some(line) == printed.first()).skip(1).collect();
        let is_intact = groups.len() == statements.len() + 1 && groups[..skipped].iter().all(|group| group.is_empty());
        if is_intact && self.disassembles {
            groups[0] = &printed[..1];
        }
        let separator_failed = diagnostics.contains_key(&1);
        let outcome = |index: usize| match diagnostics.remove(&(2 * index + 2)) {
            Some(diagnostic) => Some(Statement::Diagnosed(diagnostic)),
            None if index < skipped && separator_failed => None,
            None if printed.is_empty() && !separator_failed => Some(Statement::Printed(Vec::new())),
            None => is_intact.then(|| Statement::Printed(groups[index].to_vec())),
        };
        (0..statements.len()).map(outcome).collect()
    }
}

/// Takes apart an output: the first error or warning about each line, and the lines that remain. A diagnostic can
/// stand in the middle of another line, since only standard output is buffered.
fn sift(output: &str) -> (FxHashMap<usize, String>, Vec<String>) {
    static DIAGNOSTIC: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<stdin>:([0-9]+)(:[0-9]+: (error|warning|note): .*)\n(?:.*\n[ \t~]*\^[ ~]*\n)?")
            .expect("the pattern is valid")
    });
    let mut diagnostics = FxHashMap::default();
    let mut record = |found: &regex::Captures<'_>| {
        if let (Ok(line), false) = (found[1].parse(), &found[3] == "note") {
            diagnostics.entry(line).or_insert_with(|| scrub::escape(found[2].trim_end()).into_owned());
        }
        ""
    };
    let rest = if output.contains("<stdin>:") { DIAGNOSTIC.replace_all(output, &mut record) } else { output.into() };
    let lines = rest.lines().map(str::trim).filter(|line| !matches!(*line, "" | ".text"));
    let printed = lines.map(|line| scrub::escape(line).into_owned()).collect();
    (diagnostics, printed)
}
