//! What is printed after the last test.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::console::Look;
pub use super::histogram::histogram;
use crate::Test;
use crate::outcome::{Code, Finished};

pub struct Summary<'a> {
    pub look: Look,
    /// The codes whose tests are listed although they are no failures.
    pub listed: &'a [Code],
    /// Leaves out the time, and the counts of what did not fail.
    pub terse: bool,
    /// Lists tests by their files.
    pub by_path: bool,
}

impl Summary<'_> {
    pub fn text(&self, tests: &[Finished], seconds: f64) -> String {
        let mut groups: BTreeMap<&Code, Vec<&Test>> = BTreeMap::new();
        tests.iter().for_each(|finished| groups.entry(&finished.outcome.code).or_default().push(&finished.test));
        let mut text = String::new();
        for (code, tests) in groups.iter_mut().filter(|(code, _)| code.is_failure || self.listed.contains(code)) {
            tests.sort_by_cached_key(|test| test.full_name());
            let style = self.look.style(code);
            text += &format!("********************\n{style}{} Tests ({}):{style:#}\n", code.label, tests.len());
            text.extend(tests.iter().map(|test| format!("  {}\n", self.name(test))));
            text.push('\n');
        }
        if !self.terse {
            text += &format!("\nTesting Time: {seconds:.2}s\n");
        }
        text += &format!("\nTotal Discovered Tests: {}\n", tests.len());
        groups.retain(|code, _| code.is_failure || !self.terse);
        let label_width = groups.keys().map(|code| code.label.len()).max().unwrap_or(0);
        let count_width = groups.values().map(|tests| tests.len().to_string().len()).max().unwrap_or(0);
        for (code, group) in groups {
            let (style, count, share) =
                (self.look.style(code), group.len(), 100.0 * group.len() as f64 / tests.len() as f64);
            text += &format!("  {style}{:label_width$}{style:#}: {count:count_width$} ({share:.2}%)\n", code.label);
        }
        text
    }

    fn name(&self, test: &Test) -> String {
        if self.by_path {
            relative(&test.file(), &test.suite.settings.cwd).display().to_string()
        } else {
            test.full_name()
        }
    }
}

/// The way from one absolute path to another.
pub fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared = path.iter().zip(base).take_while(|(a, b)| a == b).count();
    base.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect()
}
