//! ShTest: a file whose RUN lines are the test.

use std::path::Path;
use std::{fs, io};

use super::transcript::{Job, Transcript};
use super::{lint, update};
use crate::config::ShTest;
use crate::files::create_folder;
use crate::files::parent;
use crate::outcome::{Code, Outcome};
use crate::script::condition::{Features, evaluate};
use crate::{RunLine, Script, ScriptError, Test};

pub fn run(test: &Test, format: &ShTest) -> Outcome {
    attempt(test, format).unwrap_or_else(|error| {
        let output = if test.suite.is_python() { error.message.clone() } else { error.located(&test.source_path()) };
        Outcome { line: Some(error.line), ..Outcome::new(Code::UNRESOLVED, output) }
    })
}

fn attempt(test: &Test, format: &ShTest) -> Result<Outcome, ScriptError> {
    let settings = &test.suite.settings;
    if test.config.unsupported && !settings.lint_only {
        return Ok(Outcome::new(Code::UNSUPPORTED, "Test is unsupported"));
    }
    let script = Script::read(&test.source_path())?;
    if format.preamble.is_empty() {
        script.require_run_line()?;
    }
    if settings.lint_only {
        return Ok(lint::check(test, &script)?.unwrap_or_else(|| Outcome::new(Code::PASS, "")));
    }
    let unplaced = |message| ScriptError::new(1, message);
    if let Some(outcome) = screen(test, &script).map_err(unplaced)? {
        return Ok(outcome);
    }
    let expects_failure = expects_failure(test, &script).map_err(unplaced)?;
    let mut outcome = Outcome::new(Code::PASS, "");
    if !settings.no_execute {
        let lines = test.expand(&script).map_err(|error| as_exception(test, error))?;
        let job = Job {
            test,
            lines: &lines,
            cwd: test.exec_folder(),
            temp_base: test.paths().temp_base,
            external: format.external,
        };
        outcome = run_job(&job, script.retries.unwrap_or(test.config.retries), expects_failure);
        if test.config.lint && !outcome.code.is_failure && !expects_failure {
            outcome = match lint::check(test, &script)? {
                Some(finding) => Outcome { used: outcome.used, ..finding },
                None => outcome,
            };
        }
    }
    if expects_failure {
        outcome.code = outcome.code.inverted();
    }
    Ok(outcome)
}

/// lit reports a faulty substitution as a Python exception, and scripts look for it by that name.
fn as_exception(test: &Test, error: ScriptError) -> ScriptError {
    let prefix = if test.suite.is_python() { "Exception during script execution:\nValueError: " } else { "" };
    ScriptError::new(error.line, format!("{prefix}{error}"))
}

fn those_that_are(value: bool, conditions: &[String], features: &Features) -> Result<Vec<String>, String> {
    let select =
        |condition: &String| evaluate(condition, features).map(|holds| (holds == value).then(|| condition.clone()));
    conditions.iter().filter_map(|condition| select(condition).transpose()).collect()
}

pub fn expects_failure(test: &Test, script: &Script) -> Result<bool, String> {
    let always = test.marks.xfail || script.xfails.iter().any(|condition| condition == "*");
    Ok(!test.marks.xfail_not && (always || !those_that_are(true, &script.xfails, &test.config.features)?.is_empty()))
}

/// The outcome of a test that is not to run here.
pub fn screen(test: &Test, script: &Script) -> Result<Option<Outcome>, String> {
    let (features, limits) = (&test.config.features, &test.config.limit_to_features);
    let unsupported =
        |reason: &str, list: &[String]| Outcome::new(Code::UNSUPPORTED, format!("{reason}: {}", list.join(", ")));
    if test.marks.exclude_xfail && expects_failure(test, script)? {
        return Ok(Some(Outcome::new(Code::EXCLUDED, "excluding XFAIL tests")));
    }
    let missing = those_that_are(false, &script.requires, features)?;
    if !missing.is_empty() {
        let outcome = unsupported("Test requires the following unavailable features", &missing);
        return Ok(Some(Outcome { missing_features: missing, ..outcome }));
    }
    let mut present = those_that_are(true, &script.unsupported, features)?;
    present.extend(test.marks.unsupported.then(|| "lit-unsupported-marker".into()));
    if !present.is_empty() && !test.marks.unsupported_not {
        return Ok(Some(unsupported("Test does not support the following features and/or targets", &present)));
    }
    if !limits.is_empty() && those_that_are(false, &script.requires, &(features - limits))?.is_empty() {
        let reason = "Test does not require any of the features specified in limit_to_features";
        return Ok(Some(unsupported(reason, &Vec::from_iter(limits.iter().cloned()))));
    }
    Ok(None)
}

/// Runs expanded lines until they do not fail or the retries are spent.
pub fn run_job(job: &Job<'_>, retries: u32, expects_failure: bool) -> Outcome {
    let covered = job.test.config.per_test_coverage.then(|| with_profiles(job.test, job.lines));
    let job = Job {
        lines: covered.as_deref().unwrap_or(job.lines),
        cwd: job.cwd.clone(),
        temp_base: job.temp_base.clone(),
        ..*job
    };
    let mut outcome = Outcome { max_attempts: retries.saturating_add(1), code: Code::FAIL, ..Outcome::default() };
    while outcome.code == Code::FAIL
        && outcome.attempts < outcome.max_attempts
        && !job.test.suite.settings.groups.has_ended()
    {
        outcome.attempts += 1;
        let transcript = make_room(&job).map_or_else(|error| Transcript::fault(&error.to_string()), |()| job.run(true));
        (outcome.code, outcome.output) = (transcript.code(), transcript.report());
        if job.test.suite.settings.update_tests {
            let is_wanted = outcome.code == Code::FAIL && !expects_failure;
            outcome.updates.push(is_wanted.then(|| update::update(&job, &transcript)).flatten());
        }
        (outcome.line, outcome.leaks, outcome.used) = (transcript.line, transcript.leaks, transcript.used);
    }
    if outcome.code == Code::PASS && outcome.attempts > 1 {
        outcome.code = if outcome.updates.iter().any(Option::is_some) { Code::FIXED } else { Code::FLAKYPASS };
    }
    outcome
}

/// Gives each line a coverage profile of its own.
fn with_profiles(test: &Test, lines: &[RunLine]) -> Vec<RunLine> {
    let name = test.path.replace('/', "_");
    let line = |(index, line): (usize, &RunLine)| {
        let setting = format!("LLVM_PROFILE_FILE={name}-%p-%m{index}.profraw");
        let separator = if line.text.is_empty() { "" } else { "; " };
        RunLine {
            text: format!("export {}{separator}{}", crate::text::shell_quote(&setting), line.text),
            ..line.clone()
        }
    };
    lines.iter().enumerate().map(line).collect()
}

/// In a suite of our own kind, `%t` starts out in an empty folder, so that no earlier run's file can pass a check.
fn make_room(job: &Job<'_>) -> io::Result<()> {
    let folder = parent(&job.temp_base);
    if job.test.suite.is_python() {
        return create_folder(&folder);
    }
    if !job.external && !job.lines.iter().any(|line| line.text.contains("Output")) {
        return create_folder(&job.cwd);
    }
    empty(&folder).and_then(|()| create_folder(&folder))
}

fn empty(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(io::Error::other(format!("cannot remove {}: {}", folder.display(), tool::describe(&error))))
        }
        _ => Ok(()),
    }
}
