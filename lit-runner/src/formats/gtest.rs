//! GoogleTest: each program is split into shards, and a shard's cases come from the JSON that it writes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::external::capture;
use crate::Test;
use crate::discovery::join;
use crate::outcome::{Code, Outcome};
use crate::settings::Order;
use crate::shell::{self, Command, Shell};
use crate::test::Kind;
use crate::text::repr;

const LARGEST_SHARD: usize = 512;
/// Stands for the number of cores when several machines must agree on the shards.
const SHARED_SPREAD: usize = 16;

#[derive(Clone, Deserialize)]
pub struct GoogleTest {
    /// The subfolders to look in, from each folder of the suite.
    folders: Vec<String>,
    suffixes: Vec<String>,
    prefix: Option<String>,
    run_under: Vec<String>,
    /// What runs a program that is a Python script.
    python: Option<String>,
}

/// A part of a program's cases.
#[derive(Clone, Deserialize, Serialize)]
pub struct Shard {
    pub program: PathBuf,
    pub command: Vec<String>,
    /// The program's path in the suite.
    path: String,
    /// The index and the count; `None` for the whole program.
    part: Option<(usize, usize)>,
    /// Whether the program could list its cases.
    is_listed: bool,
}

#[derive(Deserialize)]
struct Report {
    random_seed: Option<i64>,
    testsuites: Vec<Fixture>,
}

#[derive(Deserialize)]
struct Fixture {
    name: String,
    testsuite: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Case {
    name: String,
    result: String,
    time: String,
    failures: Option<Vec<Failure>>,
}

#[derive(Deserialize)]
struct Failure {
    failure: String,
}

impl GoogleTest {
    pub fn of_programs(suffix: &str, prefix: Option<String>) -> Self {
        Self {
            folders: vec![String::new()],
            suffixes: vec![suffix.into()],
            prefix,
            run_under: Vec::new(),
            python: None,
        }
    }

    /// The shards of the programs in a folder.
    pub fn tests_in(&self, folder: &Test, seen: &mut HashSet<PathBuf>) -> Vec<Test> {
        let mut tests = Vec::new();
        for subfolder in &self.folders {
            let path = if subfolder.is_empty() { folder.path.clone() } else { join(&folder.path, subfolder) };
            let entries = folder.suite.source_root.join(&path).read_dir().into_iter().flatten().flatten();
            let mut names: Vec<_> =
                entries.filter(|entry| !entry.path().is_dir()).map(|entry| entry.file_name()).collect();
            names.sort();
            for name in names {
                tests.extend(
                    self.tests_of(&Test { path: join(&path, &name.to_string_lossy()), ..folder.clone() }, seen),
                );
            }
        }
        tests
    }

    /// The shards of a file, if it is named as a test program is.
    pub fn tests_of(&self, file: &Test, seen: &mut HashSet<PathBuf>) -> Vec<Test> {
        let (program, settings) = (file.source_path(), &file.suite.settings);
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let is_named = self.suffixes.iter().any(|suffix| name.ends_with(suffix))
            && name.starts_with(self.prefix.as_deref().unwrap_or(""));
        if !is_named || name.starts_with('.') || (!file.suite.is_python() && file.config.excludes(&file.path)) {
            return Vec::new();
        }
        if !seen.insert(program.clone()) {
            settings.warn(format_args!("Skip adding {} since it has been added to the test pool", repr(&program)));
            return Vec::new();
        }
        let python = self.python.iter().filter(|_| name.ends_with(".py"));
        let command = self.run_under.iter().chain(python).cloned().chain([program.display().to_string()]).collect();
        let whole = Shard { program, command, path: file.path.clone(), part: None, is_listed: true };
        let test = |path, shard| Test { path, kind: Kind::Shard(Box::new(shard)), ..file.clone() };
        let Some(cases) = count_cases(file, &whole) else {
            return vec![test(
                join(&file.path, "failed_to_discover_tests_from_gtest"),
                Shard { is_listed: false, ..whole },
            )];
        };
        if !settings.gtest_sharding {
            return vec![test(file.path.clone(), whole)];
        }
        let count = shard_count(cases, if settings.is_shard { SHARED_SPREAD } else { crate::schedule::cores() });
        let shard = |index| {
            test(format!("{}/{index}/{count}", file.path), Shard { part: Some((index, count)), ..whole.clone() })
        };
        (0..count).map(shard).collect()
    }
}

fn count_cases(test: &Test, shard: &Shard) -> Option<usize> {
    let flags = ["--gtest_list_tests", "--gtest_filter=-*DISABLED_*"];
    let command = Command::new(shard.command.iter().map(String::as_str).chain(flags));
    let listing = capture(test, Shell::new(test, test.suite.settings.cwd.clone()), command);
    if listing.status != 0 {
        let (program, status, output) = (repr(&shard.program), listing.status, listing.stdout + &listing.stderr);
        test.suite.settings.warn(format_args!(
            "unable to discover google-tests in {program}: exit status {status}. Process output: {output}"
        ));
        return None;
    }
    Some(listing.stdout.lines().filter(|line| line.starts_with("  ")).count())
}

/// The largest shards of which there are enough for every core.
fn shard_count(cases: usize, cores: usize) -> usize {
    let sizes = std::iter::successors(Some(LARGEST_SHARD), |&size| (size > 1).then_some(size / 2));
    sizes.map(|size| cases.div_ceil(size)).find(|&count| count >= cores).unwrap_or(cases)
}

pub fn run(test: &Test, shard: &Shard) -> Outcome {
    let settings = &test.suite.settings;
    let mut outcome = match () {
        () if !shard.is_listed => Outcome::new(Code::FAIL, ""),
        () if test.marks.unsupported || (test.config.unsupported && !test.suite.is_python()) => {
            Outcome::new(Code::UNSUPPORTED, "Test is unsupported")
        }
        () if settings.no_execute => Outcome::new(Code::PASS, ""),
        () => match tempfile::Builder::new().prefix("lit-gtest-").tempdir() {
            Ok(folder) => run_shard(test, shard, &folder.path().join("results.json")),
            Err(error) => Outcome::new(Code::UNRESOLVED, error.to_string()),
        },
    };
    if test.marks.xfail && !test.marks.xfail_not {
        outcome.code = outcome.code.inverted();
        let failed = outcome.cases.iter_mut().flatten().filter(|(_, case)| case.code == Code::FAIL);
        failed.for_each(|(_, case)| case.code = Code::XFAIL);
    }
    outcome
}

fn variables(test: &Test, shard: &Shard, json: &Path) -> Vec<(&'static str, String)> {
    let settings = &test.suite.settings;
    let shuffles = u8::from(settings.order == Order::Random);
    let mut variables =
        vec![("GTEST_OUTPUT", format!("json:{}", json.display())), ("GTEST_SHUFFLE", shuffles.to_string())];
    for (name, own) in
        shard.part.iter().flat_map(|(index, count)| [("GTEST_TOTAL_SHARDS", count), ("GTEST_SHARD_INDEX", index)])
    {
        // Bazel sets these beside its own, and sharding twice would skip cases.
        let given = settings.var(name).filter(|_| settings.var("TEST_TOTAL_SHARDS").is_none());
        variables.push((name, given.map_or_else(|| own.to_string(), |given| given.display().to_string())));
    }
    variables
}

fn run_shard(test: &Test, shard: &Shard, json: &Path) -> Outcome {
    let settings = &test.suite.settings;
    let mut variables = variables(test, shard, json);
    let words: Vec<_> = settings.valgrind.iter().chain(&shard.command).map(String::as_str).collect();
    let mut shell = Shell::new(test, settings.cwd.clone());
    shell.env.extend(variables.iter().map(|(name, value)| (name.into(), value.into())));
    let redirects = vec![shell::Redirect { descriptor: Some(2), operator: ">&", target: "1".into() }];
    let ran = capture(test, shell, Command { redirects, ..Command::new(&words) });
    let report = std::fs::read(json).map(|bytes| serde_json::from_str::<Report>(&String::from_utf8_lossy(&bytes)));
    if let (Ok(Ok(Report { random_seed: Some(seed), .. })), Order::Random) = (&report, settings.order) {
        variables.push(("GTEST_RANDOM_SEED", seed.to_string()));
    }
    let command = words.join(" ");
    let variables: String = variables.iter().map(|(name, value)| format!("{name}={value} ")).collect();
    let header = format!("Script(shard):\n--\n{variables}{command}\n--\n");
    let stream = format!("\n{}\n--\nexit: {}\n--\n", ran.stdout, ran.status);
    let failed = |code, reason: &str| Outcome::new(code, format!("{header}{stream}{reason}"));
    let outcome = match (&ran.timeout, report) {
        (Some(timeout), _) => failed(Code::TIMEOUT, timeout),
        (_, Err(_)) => failed(Code::FAIL, &format!("shard JSON output does not exist: {}", json.display())),
        (_, Ok(Err(error))) => failed(Code::FAIL, &format!("shard JSON output is malformed: {error}")),
        (_, Ok(Ok(report))) => {
            let cases = Some(report.cases().map(|(fixture, case)| case.outcome(fixture, shard)).collect());
            let explained = report.cases().filter_map(|(fixture, case)| case.explain(fixture, &command, &ran.stdout));
            // A sanitizer can fail the program after every case has passed.
            let rest = if report.cases().any(|(_, case)| case.failures.is_some()) { "" } else { &stream };
            let output = format!("{header}\n{}{rest}", explained.collect::<String>());
            Outcome {
                cases,
                ..if ran.status == 0 { Outcome::new(Code::PASS, "") } else { Outcome::new(Code::FAIL, output) }
            }
        }
    };
    Outcome { leaks: ran.leaks, used: ran.used, ..outcome }
}

impl Report {
    fn cases(&self) -> impl Iterator<Item = (&str, &Case)> {
        let cases =
            self.testsuites.iter().flat_map(|fixture| fixture.testsuite.iter().map(|case| (&*fixture.name, case)));
        cases.filter(|(_, case)| case.result != "SUPPRESSED")
    }
}

impl Case {
    fn code(&self) -> Code {
        match (&*self.result, &self.failures) {
            (_, Some(_)) => Code::FAIL,
            ("SKIPPED", _) => Code::SKIPPED,
            ("COMPLETED", _) => Code::PASS,
            _ => Code::UNRESOLVED,
        }
    }

    /// How to run a case that did not succeed, what it printed, and what went wrong.
    fn describe(&self, fixture: &str, command: &str, printed: &str) -> Option<String> {
        let reasons = match &self.failures {
            Some(failures) => failures.iter().flat_map(|failure| [&failure.failure, "\n"]).collect(),
            None => String::from("unresolved test result\n"),
        };
        let name = &self.name;
        self.code()
            .is_failure
            .then(|| format!("Script:\n--\n{command} --gtest_filter={fixture}.{name}\n--\n{printed}{reasons}"))
    }

    fn outcome(&self, fixture: &str, shard: &Shard) -> (String, Outcome) {
        let output = self.describe(fixture, &shard.program.to_string_lossy(), "").unwrap_or_default();
        let elapsed = self.time.trim_end_matches('s').parse().ok();
        (format!("{}/{fixture}/{}", shard.path, self.name), Outcome { elapsed, ..Outcome::new(self.code(), output) })
    }

    fn explain(&self, fixture: &str, command: &str, stdout: &str) -> Option<String> {
        if self.failures.is_none() {
            return self.describe(fixture, command, "");
        }
        let name = format!("{fixture}.{}", self.name);
        let lines = stdout.lines().skip_while(|line| line.strip_prefix("[ RUN      ] ") != Some(&name)).skip(1);
        let mut printed: String =
            lines.take_while(|line| !line.starts_with("[  FAILED  ] ")).flat_map(|line| [line, "\n"]).collect();
        printed.extend((!printed.is_empty()).then_some('\n'));
        self.describe(fixture, command, &printed).map(|text| text + "\n")
    }
}
