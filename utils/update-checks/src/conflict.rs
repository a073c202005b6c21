//! RUN lines that share their prefixes and disagree: what the user is told, and the prefixes that would settle it.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use crate::diff;
use crate::problem::{Problem, Result};
use crate::runs::{Plan, Run};
use crate::source::Source;

/// A RUN line for which some subject cannot be checked.
pub struct Conflict {
    /// The function, or the line of assembly.
    pub subject: String,
    pub run: usize,
    /// A RUN line that shares a prefix with it and printed something else.
    pub rival: usize,
    /// What each of the two printed for the subject.
    pub texts: [String; 2],
}

impl Conflict {
    /// Given what each RUN line printed, makes a function that finds a rival among those that share a prefix with one.
    pub fn finder(plan: &Plan, subject: &str, text: impl Fn(usize) -> String) -> impl Fn(usize) -> Option<Self> {
        // Each text is made once, since every RUN line may be compared with every other.
        let prints = OnceCell::<Vec<_>>::new();
        move |run| {
            let prints = prints.get_or_init(|| (0..plan.runs.len()).map(|run| fingerprint(text(run))).collect());
            let mut sharers = plan.runs[run].prefixes.iter().rev().flat_map(|&prefix| plan.runs_with(prefix));
            let rival = sharers.find(|&rival| prints[rival] != prints[run])?;
            Some(Self { subject: subject.to_owned(), run, rival, texts: [run, rival].map(&text) })
        }
    }

    fn shared_prefix<'a>(&self, plan: &'a Plan) -> &'a str {
        let shared =
            plan.runs[self.run].prefixes.iter().rfind(|prefix| plan.runs[self.rival].prefixes.contains(prefix));
        shared.map_or("", |&prefix| &plan.prefixes[prefix])
    }

    fn lines(&self, plan: &Plan) -> [usize; 2] {
        [self.run, self.rival].map(|run| plan.runs[run].line + 1)
    }

    /// For a subject that had no assertions to lose.
    pub fn warning(&self, plan: &Plan) -> Problem {
        let ([own, rival], prefix, subject) = (self.lines(plan), self.shared_prefix(plan), &self.subject);
        let message = format!(
            "Prefix {prefix} had conflicting output from the RUN lines at {own} and {rival}, so '{subject}' is not \
             checked; --split-prefixes would settle it"
        );
        Problem::at(own - 1, message)
    }

    /// For a subject that would lose its assertions.
    pub fn refusal(&self, plan: &Plan, shows_difference: bool) -> Problem {
        let ([own, rival], prefix, subject) = (self.lines(plan), self.shared_prefix(plan), &self.subject);
        let titles = [own, rival].map(|line| format!("RUN at line {line}"));
        let [own_text, rival_text] = self.texts.each_ref().map(String::as_bytes);
        let difference =
            if shows_difference { diff::unified(own_text, rival_text, titles, false) } else { String::new() };
        let message = format!(
            "'{subject}' would lose its assertions: the RUN lines at {own} and {rival} share the prefix {prefix} and \
             now disagree. Give them prefixes of their own, or use --split-prefixes\n{difference}"
        );
        Problem::at(own - 1, message)
    }
}

/// A number that RUN lines share if they agree about everything.
pub fn fingerprint(output: impl Hash) -> u64 {
    FxBuildHasher.hash_one(output)
}

/// Gives the RUN lines in conflict one new prefix for each distinct output. Returns the file with those added.
pub fn split_prefixes(
    source: &Source,
    plan: &mut Plan,
    conflicts: &[Conflict],
    fingerprints: &[u64],
) -> Result<Vec<u8>> {
    let mut lines: Vec<_> = (0..source.len()).map(|index| source.raw(index).to_vec()).collect();
    let mut new_prefixes = Vec::<(u64, String)>::new();
    for (index, &fingerprint) in fingerprints.iter().enumerate() {
        if conflicts.iter().all(|conflict| conflict.run != index) {
            continue;
        }
        let known = new_prefixes.iter().find(|(other, _)| *other == fingerprint).map(|(_, prefix)| prefix.clone());
        let prefix = known.unwrap_or_else(|| fresh_prefix(source, plan, &plan.runs[index]));
        add_prefix(&mut lines, &plan.runs[index], &prefix)?;
        plan.add_prefix(index, &prefix);
        new_prefixes.push((fingerprint, prefix));
    }
    Ok([source.preamble(), &lines.concat()].concat())
}

fn fresh_prefix(source: &Source, plan: &Plan, run: &Run) -> String {
    let stem = run.prefixes.last().map_or("CHECK", |&prefix| &plan.prefixes[prefix]);
    let is_free = |name: &String| !plan.prefixes.contains(name) && source.lines().all(|line| !line.contains(name));
    (1..).map(|number| format!("{stem}-{number}")).find(is_free).unwrap_or_default()
}

/// Extends the last list of prefixes in a RUN line, or gives it one.
fn add_prefix(lines: &mut [Vec<u8>], run: &Run, prefix: &str) -> Result<()> {
    let continued = lines[run.line..].iter().take_while(|line| line.trim_ascii_end().ends_with(b"\\")).count();
    let rewrites = [
        (r#"(-check-prefix)(?:es)?([= ]+["']?[[:word:],-]+)"#, format!("${{1}}es${{2}},{prefix}")),
        (r"\bFileCheck\b", format!("$0 --check-prefixes=CHECK,{prefix}")),
    ];
    for (pattern, replacement) in &rewrites[..if run.options.check_prefixes == ["CHECK"] { 2 } else { 1 }] {
        let pattern = regex::bytes::Regex::new(pattern).expect("the patterns above are valid");
        for line in lines.iter_mut().skip(run.line).take(continued + 1).rev() {
            if let Some(at) = pattern.find_iter(line).last().map(|found| found.start()) {
                *line = [&line[..at], &pattern.replace(&line[at..], replacement.as_bytes())].concat();
                return Ok(());
            }
        }
    }
    Err(Problem::at(run.line, format!("this RUN line's prefixes come from a substitution: add {prefix} by hand")))
}
