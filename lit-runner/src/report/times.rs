//! Recorded times, in lit's `.lit_test_times.txt`: seconds and a path on each line, negative after a failure.
//!
//! They only order tests, so a line that makes no sense is dropped. The file is replaced whole.

use std::collections::HashMap;
use std::fmt::Write;

use indexmap::IndexMap;

use crate::outcome::Finished;
use crate::{Suite, Test, files};

const FILE: &str = ".lit_test_times.txt";

fn read(suite: &Suite) -> IndexMap<String, f64> {
    let bytes = std::fs::read(suite.exec_root.join(FILE)).or_else(|_| std::fs::read(suite.source_root.join(FILE)));
    let entry = |line: &str| {
        let (seconds, path) = line.trim_start().split_once(' ')?;
        Some((path.to_owned(), seconds.parse().ok().filter(|seconds: &f64| seconds.is_finite())?))
    };
    String::from_utf8_lossy(&bytes.unwrap_or_default()).lines().filter_map(entry).collect()
}

pub fn recall(tests: &mut [Test]) {
    let mut times = HashMap::new();
    for test in tests {
        let times = times.entry(std::sync::Arc::as_ptr(&test.suite)).or_insert_with(|| read(&test.suite));
        test.previous = times.get(&test.path).copied().unwrap_or(0.0);
    }
}

pub fn record(tests: &[Finished]) {
    let mut by_root = HashMap::new();
    for Finished { test, outcome } in tests {
        let Some(seconds) = outcome.elapsed.filter(|_| !test.path.contains('\n')) else { continue };
        let (_, times) =
            by_root.entry(test.suite.exec_root.as_os_str()).or_insert_with(|| (&test.suite, read(&test.suite)));
        times.insert(test.path.clone(), if outcome.code.is_failure { -seconds.max(1e-6) } else { seconds });
    }
    for (suite, times) in by_root.into_values() {
        let text = times.iter().fold(String::new(), |mut text, (path, seconds)| {
            let _ = writeln!(text, "{seconds:.6e} {path}");
            text
        });
        let file = suite.exec_root.join(FILE);
        if files::create_folder(&suite.exec_root).and_then(|()| files::replace(&file, text.as_bytes())).is_err() {
            suite.settings.warn(format_args!("Could not save test time: {}", file.display()));
        }
    }
}
