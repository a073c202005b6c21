//! Suites and their configurations, whichever language they were written in.

pub(crate) mod toml;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use globset::GlobSet;
use tool::Environment;

use crate::Settings;
use crate::formats::gtest::GoogleTest;
use crate::python::Interpreter;
use crate::script::condition::Features;
use crate::script::substitution::Rule;

/// A tree of tests under one configuration file.
pub struct Suite {
    /// What the names of its tests start with.
    pub name: String,
    /// Where the tests are.
    pub source_root: PathBuf,
    /// Where they run and write.
    pub exec_root: PathBuf,
    /// The language of its configuration.
    pub origin: Origin,
    /// The settings of the run that found it.
    pub settings: Arc<Settings>,
    /// The folder whose configuration file led to it. A test is named on the command line by its path under this.
    pub(crate) folder: PathBuf,
    pub(crate) config: Arc<Config>,
    pub(crate) backing: Backing,
}

/// Where a suite's configuration came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// A `lit.toml`.
    Toml,
    /// A `lit.cfg.py` or its like.
    Python,
    /// There is no suite: this one stands in for a file's folder. Every `%if` holds in it.
    None,
}

/// What gives the configurations of a suite's folders.
pub(crate) enum Backing {
    Folders(BTreeMap<String, Arc<Config>>),
    /// The interpreter, and its number for the suite.
    Python(Arc<Interpreter>, usize),
}

impl Suite {
    /// Whether it was written for LLVM's lit, whose layout and messages it then keeps.
    pub(crate) fn is_python(&self) -> bool {
        self.origin == Origin::Python
    }
}

/// How the tests of a folder are found and run.
#[derive(Clone, Default)]
pub struct Config {
    /// What REQUIRES, UNSUPPORTED, XFAIL and `%if` test.
    pub features: Features,
    /// The environment of the tests' commands.
    pub environment: Environment,
    /// The program that each of these command names stands for.
    pub tools: BTreeMap<String, String>,
    pub(crate) format: Format,
    pub(crate) suffixes: Vec<String>,
    pub(crate) excluded_names: Vec<String>,
    /// Matched against paths in the suite.
    pub(crate) excluded_paths: Vec<GlobSet>,
    pub(crate) standalone: bool,
    pub(crate) unsupported: bool,
    pub(crate) limit_to_features: Features,
    pub(crate) substitutions: Vec<Rule>,
    pub(crate) recursion_limit: Option<u32>,
    pub(crate) pipefail: bool,
    /// Seconds; 0 for no limit.
    pub(crate) timeout: u64,
    pub(crate) retries: u32,
    pub(crate) group: Option<Group>,
    pub(crate) per_test_coverage: bool,
    pub(crate) lint: bool,
    /// The interpreter's number for it.
    pub(crate) id: usize,
}

/// Tests of which only so many may run at once.
#[derive(Clone, serde::Deserialize)]
pub(crate) struct Group {
    pub name: String,
    pub limit: usize,
}

#[derive(Clone, Default)]
pub(crate) enum Format {
    #[default]
    None,
    Sh(ShTest),
    GoogleTest(GoogleTest),
    /// Written in Python, or derived there from one of the others.
    Python,
}

#[derive(Clone, Default)]
pub(crate) struct ShTest {
    pub external: bool,
    pub substitutions: Vec<Rule>,
    pub preamble: Vec<String>,
}

impl Config {
    /// Whether discovery passes over the file or folder at this path in the suite.
    pub(crate) fn excludes(&self, path: &str) -> bool {
        self.excluded_names.iter().any(|name| name == last_part(path))
            || self.excluded_paths.iter().any(|patterns| patterns.is_match(path))
    }

    pub(crate) fn is_test_file(&self, path: &str) -> bool {
        !last_part(path).starts_with('.')
            && self.suffixes.iter().any(|suffix| path.ends_with(suffix))
            && !self.excludes(path)
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
