//! What Python can ask of the runner. The `lit` package has no parser and no shell of its own.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::{Patterns, RuleData, TestData};
use crate::formats::gtest::{self, GoogleTest, Shard};
use crate::formats::sh;
use crate::formats::transcript::Job;
use crate::script::condition::{self, Features};
use crate::script::conditional::Choice;
use crate::script::paths::{self, Paths};
use crate::script::substitution::Expander;
use crate::test::Kind;
use crate::{RunLine, Script, Settings, Step, Test, platform, script};

macro_rules! package {
    ($($file:literal),* $(,)?) => { &[$(($file, include_str!(concat!("../../python/", $file)))),*] };
}

const PACKAGE: &[(&str, &str)] = package![
    "lit/__init__.py",
    "lit/_export.py",
    "lit/_host.py",
    "lit/_keywords.py",
    "lit/_worker.py",
    "lit/BooleanExpression.py",
    "lit/LitConfig.py",
    "lit/Test.py",
    "lit/TestRunner.py",
    "lit/TestingConfig.py",
    "lit/formats.py",
    "lit/util.py",
    "lit/llvm/__init__.py",
    "lit/llvm/_compilers.py",
    "lit/llvm/config.py",
    "lit/llvm/subst.py",
];

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// A file of the package, or null.
    Source((String,)),
    Evaluate(String, Features),
    LineNumbers(String, usize),
    /// A test file, extra keywords, and whether it must have a RUN line.
    Parse(PathBuf, Vec<String>, bool),
    Screen(TestData, Script),
    /// The built-in substitutions for a source file and a temporary base.
    Builtins(PathBuf, PathBuf),
    Expand(Vec<Step>, Vec<RuleData>, Features, Option<u32>),
    /// One attempt, logged or not.
    Attempt(JobData, bool),
    /// With so many retries, and expected to fail or not.
    Run(JobData, u32, bool),
    ListShards(TestData, GoogleTest, bool),
    RunShard(TestData, Shard),
    /// A process and its descendants.
    Kill((std::num::NonZeroU32,)),
}

#[derive(Deserialize)]
pub struct JobData {
    test: TestData,
    lines: Vec<RunLine>,
    cwd: PathBuf,
    temp_base: PathBuf,
    external: bool,
}

pub struct Engine {
    settings: Arc<Settings>,
    patterns: Patterns,
    programs: HashSet<PathBuf>,
    pub leaks: Vec<String>,
    pub used: Vec<PathBuf>,
}

fn reply(value: impl Serialize) -> Result<Value, String> {
    serde_json::to_value(value).map_err(|error| error.to_string())
}

impl Engine {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, patterns: Patterns::default(), programs: HashSet::new(), leaks: Vec::new(), used: Vec::new() }
    }

    /// An error is raised in Python as a `ValueError`.
    pub fn serve(&mut self, request: Request) -> Result<Value, String> {
        match request {
            Request::Source((file,)) => reply(PACKAGE.iter().find(|(name, _)| *name == file).map(|(_, source)| source)),
            Request::Evaluate(expression, features) => reply(condition::evaluate(&expression, &features)?),
            Request::LineNumbers(text, line) => reply(script::with_line_numbers(&text, line)),
            Request::Parse(file, keywords, needs_run_line) => {
                let script =
                    Script::read_with(&self.settings.cwd.join(file), &keywords).map_err(|error| error.message)?;
                needs_run_line.then(|| script.require_run_line()).transpose().map_err(|error| error.message)?;
                reply(script)
            }
            Request::Screen(test, script) => reply(sh::screen(&self.test(test), &script)?),
            Request::Builtins(source, temp_base) => {
                let paths = Paths { source, temp_base };
                reply(Vec::from_iter(paths::builtins().into_iter().map(|(key, builtin)| (key, builtin.value(&paths)))))
            }
            Request::Expand(steps, rules, features, limit) => {
                let rules = self.patterns.rules(rules);
                reply(
                    Expander::new(rules.iter(), None, Choice::By(&features), limit)
                        .expand(steps.iter())
                        .map_err(|error| error.message)?,
                )
            }
            Request::Attempt(job, logged) => {
                let transcript = self.with_job(job, |job| job.run(logged));
                self.observe(&transcript.leaks, &transcript.used);
                reply(transcript)
            }
            Request::Run(job, retries, expects_failure) => {
                let outcome = self.with_job(job, |job| sh::run_job(job, retries, expects_failure));
                self.observe(&outcome.leaks, &outcome.used);
                reply(outcome)
            }
            Request::ListShards(place, format, is_folder) => {
                let list = if is_folder { GoogleTest::tests_in } else { GoogleTest::tests_of };
                let shard =
                    |test: Test| if let Kind::Shard(shard) = test.kind { Some((test.path, shard)) } else { None };
                reply(Vec::from_iter(
                    list(&format, &self.test(place), &mut self.programs).into_iter().filter_map(shard),
                ))
            }
            Request::RunShard(test, shard) => reply(gtest::run(&self.test(test), &shard)),
            Request::Kill((process,)) => {
                platform::kill_family(process.get());
                Ok(Value::Null)
            }
        }
    }

    fn test(&mut self, data: TestData) -> Test {
        data.into_test(&self.settings, &mut self.patterns)
    }

    fn with_job<T>(&mut self, data: JobData, run: impl FnOnce(&Job<'_>) -> T) -> T {
        let JobData { test, lines, cwd, temp_base, external } = data;
        let [cwd, temp_base] = [cwd, temp_base].map(|path| self.settings.cwd.join(path));
        run(&Job { test: &self.test(test), lines: &lines, cwd, temp_base, external })
    }

    fn observe(&mut self, leaks: &[String], used: &[PathBuf]) {
        self.leaks.extend_from_slice(leaks);
        self.used.extend_from_slice(used);
    }
}
