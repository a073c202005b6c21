//! `--update-tests`: mending a test that failed, where its expected output is generated or kept in a file.

use std::path::Path;

use super::transcript::{Failure, Job, Transcript};
use crate::config::Backing;
use crate::files::{real, replace};
use crate::shell;

/// Says what was done, if any updater took the test for its kind.
pub fn update(job: &Job<'_>, transcript: &Transcript) -> Option<String> {
    let suite = &job.test.suite;
    let mut failures = transcript.failures.iter().rev();
    let by_python = |failure| match &suite.backing {
        Backing::Python(python, _) => python.update(job, failure),
        Backing::Folders(_) => None,
    };
    (failures.clone().find_map(|failure| expected_file(job, failure)))
        .or_else(|| suite.settings.updater?(job.test))
        .or_else(|| failures.find_map(by_python))
}

/// For a failed `diff`, puts the actual output in place of the expected.
fn expected_file(job: &Job<'_>, failure: &Failure) -> Option<String> {
    let operands: Vec<_> = failure.args.iter().filter(|arg| !arg.starts_with('-')).map(String::as_str).collect();
    let ["diff", a, b] = operands[..] else { return None };
    let test = job.test.source_path();
    let part = |name: &str| {
        Some(real(&failure.cwd.join(name)).strip_prefix(split_folder(job, &failure.cwd)?).ok()?.to_str()?.to_owned())
    };
    let text = std::fs::read(&test).ok()?;
    let slice = |name: &str| part(name).and_then(|part| Some((part_range(&text, &part)?, part)));
    let clues: [&dyn Fn(&str) -> bool; 3] =
        [&|name| slice(name).is_some(), &|name| name.ends_with(".expected"), &|name| !name.contains(".tmp")];
    let Some(is_expected) = clues.iter().find(|clue| clue(a) != clue(b)) else {
        return Some(format!("update-diff-test: could not deduce source and target from {a} and {b}"));
    };
    let (source, target) = if is_expected(a) { (b, a) } else { (a, b) };
    let copied = std::fs::read(failure.cwd.join(source)).and_then(|mut actual| match slice(target) {
        Some((range, part)) => {
            actual.extend((range.end < text.len() && !actual.is_empty() && !actual.ends_with(b"\n")).then_some(b'\n'));
            replace(&test, &[&text[..range.start], &actual, &text[range.end..]].concat())?;
            Ok(format!("slice {part} in {}", test.display()))
        }
        None => replace(&failure.cwd.join(target), &actual).map(|()| target.into()),
    });
    Some(match copied {
        Ok(target) => format!("update-diff-test: copied {source} to {target}"),
        Err(error) => format!("update-diff-test: could not copy {source} to {target}: {}", tool::describe(&error)),
    })
}

/// The folder that the test splits itself into.
fn split_folder(job: &Job<'_>, cwd: &Path) -> Option<std::path::PathBuf> {
    let pipelines = job.lines.iter().filter_map(|line| shell::parse(&line.text).ok()).flat_map(|line| line.pipelines);
    pipelines.flat_map(|pipeline| pipeline.commands).find_map(|command| {
        let args = shell::without_prefixes(&command);
        let [program, file, folder] = args.iter().filter(|arg| !arg.starts_with('-')).collect::<Vec<_>>()[..] else {
            return None;
        };
        let splits_test =
            Path::new(program).ends_with("split-file") && real(&cwd.join(file)) == real(&job.test.source_path());
        splits_test.then(|| real(&cwd.join(folder)))
    })
}

/// Where the contents of a `split-file` part are in the test.
fn part_range(text: &[u8], name: &str) -> Option<std::ops::Range<usize>> {
    let (mut start, mut at) = (None, 0);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let header = line.strip_prefix(b"//").or(line.get(1..)).and_then(|rest| rest.strip_prefix(b"--- "));
        if header.is_some() && start.is_some() {
            break;
        }
        at += line.len();
        start = start.or((header.map(<[u8]>::trim_ascii) == Some(name.as_bytes())).then_some(at));
    }
    Some(start?..at)
}
