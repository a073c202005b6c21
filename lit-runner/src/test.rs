//! One test: where it is, and how its commands are expanded and run.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::config::Format;
use crate::files::{create_folder, parent};
use crate::formats::gtest::Shard;
use crate::formats::sh;
use crate::script::conditional::Choice;
use crate::script::paths::Paths;
use crate::script::substitution::Expander;
use crate::shell::Shell;
use crate::{Config, Origin, RunLine, Script, ScriptError, Step, Suite};

/// A test that discovery found.
#[derive(Clone)]
pub struct Test {
    /// The suite that it is in.
    pub suite: Arc<Suite>,
    /// The configuration of its folder.
    pub config: Arc<Config>,
    /// Its path in the suite, with `/` between the parts.
    pub path: String,
    pub(crate) kind: Kind,
    pub(crate) marks: Marks,
    /// The seconds it took last time, negative if it failed.
    pub(crate) previous: f64,
}

#[derive(Clone)]
pub(crate) enum Kind {
    File,
    Shard(Box<Shard>),
    /// An object that a Python format made, and the file that it stands for.
    Python(usize, PathBuf),
}

/// What the command line says of a test.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Marks {
    pub xfail: bool,
    pub xfail_not: bool,
    pub exclude_xfail: bool,
    pub unsupported: bool,
    pub unsupported_not: bool,
}

impl Test {
    pub(crate) fn new(suite: &Arc<Suite>, config: &Arc<Config>, path: String, kind: Kind) -> Self {
        Self { suite: suite.clone(), config: config.clone(), path, kind, marks: Marks::default(), previous: 0.0 }
    }

    /// `suite :: path`.
    pub fn full_name(&self) -> String {
        [&self.suite.name, " :: ", &self.path].concat()
    }

    /// `%s`.
    pub fn source_path(&self) -> PathBuf {
        self.suite.source_root.join(&self.path)
    }

    /// The file that holds the test, which for some formats holds others too.
    pub(crate) fn file(&self) -> PathBuf {
        match &self.kind {
            Kind::File => self.source_path(),
            Kind::Shard(shard) => shard.program.clone(),
            Kind::Python(_, file) => file.clone(),
        }
    }

    /// The working directory of its commands.
    pub(crate) fn exec_folder(&self) -> PathBuf {
        parent(&self.suite.exec_root.join(&self.path))
    }

    pub(crate) fn paths(&self) -> Paths {
        let name = Path::new(&self.path).file_name().unwrap_or_default();
        let mut temp_base = self.exec_folder().join("Output").join(name);
        if !self.suite.is_python() {
            // A folder to itself, which can be emptied.
            temp_base.push(name);
        }
        Paths { source: self.source_path(), temp_base }
    }

    /// Whether discovery would find it in its folder.
    pub fn is_discoverable(&self) -> bool {
        let mut folders = self.path.match_indices('/').map(|(at, _)| &self.path[..at]);
        self.config.is_test_file(&self.path) && !folders.any(|folder| self.config.excludes(folder))
    }

    /// Whether it is supported here and not expected to fail. Outside a suite, only `XFAIL: *` is known to apply.
    pub fn should_pass(&self, script: &Script) -> bool {
        let is_supported = || !self.config.unsupported && matches!(sh::screen(self, script), Ok(None));
        sh::expects_failure(self, script) != Ok(true) && (self.suite.origin == Origin::None || is_supported())
    }

    /// The script's RUN lines, after any preamble, with all substitutions made.
    pub fn expand(&self, script: &Script) -> Result<Vec<RunLine>, ScriptError> {
        let has_features = self.suite.origin != Origin::None;
        self.expand_for(script, if has_features { Choice::By(&self.config.features) } else { Choice::Always(true) })
    }

    pub(crate) fn expand_for(&self, script: &Script, choice: Choice<'_>) -> Result<Vec<RunLine>, ScriptError> {
        let (extra, preamble) = match &self.config.format {
            Format::Sh(format) => (&format.substitutions[..], &format.preamble[..]),
            _ => Default::default(),
        };
        let label = || "preamble command line".into();
        let step = |text: &String| Step::Run(RunLine { line: 0, last_line: 0, label: label(), text: text.clone() });
        let preamble: Vec<_> = preamble.iter().map(step).collect();
        let rules = extra.iter().chain(&self.config.substitutions);
        Expander::new(rules, Some(&self.paths()), choice, self.config.recursion_limit)
            .expand(preamble.iter().chain(&script.steps))
    }

    /// A new shell in the test's working directory. This makes that folder and the one for `%t`.
    pub fn shell(&self) -> io::Result<Shell> {
        create_folder(&parent(&self.paths().temp_base))?;
        Ok(Shell::new(self, self.exec_folder()))
    }
}
