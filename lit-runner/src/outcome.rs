//! What became of a test.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Test;

/// A result code. Configurations can add their own, which rank after these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Code {
    /// Its place in the summary.
    rank: u16,
    pub name: Cow<'static, str>,
    pub label: Cow<'static, str>,
    pub is_failure: bool,
}

impl Code {
    pub const EXCLUDED: Self = Self::new(0, "EXCLUDED", "Excluded", false);
    pub const SKIPPED: Self = Self::new(1, "SKIPPED", "Skipped", false);
    pub const UNSUPPORTED: Self = Self::new(2, "UNSUPPORTED", "Unsupported", false);
    pub const PASS: Self = Self::new(3, "PASS", "Passed", false);
    pub const FLAKYPASS: Self = Self::new(4, "FLAKYPASS", "Passed With Retry", false);
    pub const FIXED: Self = Self::new(5, "FIXED", "Passed After Update", false);
    pub const XFAIL: Self = Self::new(6, "XFAIL", "Expectedly Failed", false);
    pub const UNRESOLVED: Self = Self::new(7, "UNRESOLVED", "Unresolved", true);
    pub const TIMEOUT: Self = Self::new(8, "TIMEOUT", "Timed Out", true);
    pub const FAIL: Self = Self::new(9, "FAIL", "Failed", true);
    pub const XPASS: Self = Self::new(10, "XPASS", "Unexpectedly Passed", true);
    /// Failed in some of the runs of `--repeat`.
    pub const FLAKY: Self = Self::new(11, "FLAKY", "Flaky", true);

    const fn new(rank: u16, name: &'static str, label: &'static str, is_failure: bool) -> Self {
        Self { rank, name: Cow::Borrowed(name), label: Cow::Borrowed(label), is_failure }
    }

    /// Whether the runner never started the test.
    pub fn is_unstarted(&self) -> bool {
        *self == Self::EXCLUDED || *self == Self::SKIPPED
    }

    pub fn is_skipped(&self) -> bool {
        self.is_unstarted() || *self == Self::UNSUPPORTED
    }

    /// The code for a test that was expected to fail.
    pub fn inverted(self) -> Self {
        match self {
            code if code == Self::PASS => Self::XPASS,
            code if code == Self::FAIL => Self::XFAIL,
            code => code,
        }
    }
}

impl Default for Code {
    fn default() -> Self {
        Self::SKIPPED
    }
}

/// A figure that a Python format reports.
#[derive(Deserialize, Serialize)]
pub struct Metric {
    pub text: String,
    pub data: serde_json::Value,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Outcome {
    pub code: Code,
    pub output: String,
    /// Seconds.
    pub elapsed: Option<f64>,
    /// Seconds since 1970.
    pub start: Option<f64>,
    pub worker: usize,
    pub attempts: u32,
    pub max_attempts: u32,
    /// The line of the test at fault.
    pub line: Option<usize>,
    pub missing_features: Vec<String>,
    /// The labels of the lines that leaked a process.
    pub leaks: Vec<String>,
    /// What an updater did after each attempt.
    pub updates: Vec<Option<String>>,
    pub metrics: BTreeMap<String, Metric>,
    /// Results within this one, reported beside it.
    pub micro: Vec<(String, Outcome)>,
    /// The cases of a GoogleTest shard, by path, which take its place in the reports.
    pub cases: Option<Vec<(String, Outcome)>>,
    /// The files to watch for this test.
    pub used: Vec<PathBuf>,
}

impl Outcome {
    pub fn new(code: Code, output: impl Into<String>) -> Self {
        Self { code, output: output.into(), ..Self::default() }
    }
}

/// A test and what became of it.
pub struct Finished {
    pub test: Test,
    pub outcome: Outcome,
}

impl Finished {
    pub fn is_failure(&self) -> bool {
        self.outcome.code.is_failure
    }

    /// A shard's cases, and the shard itself if it failed when none of them did. Any other test is just itself.
    pub fn into_cases(mut self) -> Vec<Self> {
        let Some(cases) = self.outcome.cases.take() else { return vec![self] };
        let mut start = self.outcome.start.unwrap_or_default();
        let case = |(path, outcome): (String, Outcome)| {
            let outcome = Outcome { start: Some(start), worker: self.outcome.worker, ..outcome };
            start += outcome.elapsed.unwrap_or_default();
            Self { test: Test { path, ..self.test.clone() }, outcome }
        };
        let mut cases: Vec<_> = cases.into_iter().map(case).collect();
        if self.is_failure() && !cases.iter().any(Self::is_failure) {
            cases.push(self);
        }
        cases
    }
}
