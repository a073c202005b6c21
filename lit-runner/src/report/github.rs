//! Annotations for GitHub Actions, which show each failure at its line in a pull request.

use std::path::PathBuf;

use super::summary::relative;
use crate::files::real;
use crate::outcome::Finished;

/// GitHub shows no more of a message than this.
const MAX_MESSAGE: usize = 4000;

pub fn annotation(Finished { test, outcome }: &Finished) -> String {
    let settings = &test.suite.settings;
    let workspace = settings.var("GITHUB_WORKSPACE").map_or_else(|| settings.cwd.clone(), PathBuf::from);
    let file = property(&relative(&test.file(), &real(&workspace)).to_string_lossy());
    let title = property(&format!("{}: {}", outcome.code.name, test.full_name()));
    // The end of the log is where the failure is.
    let output = &outcome.output[outcome.output.ceil_char_boundary(outcome.output.len().saturating_sub(MAX_MESSAGE))..];
    let message = data(if output.is_empty() { &outcome.code.label } else { output });
    format!("::error file={file},line={},title={title}::{message}\n", outcome.line.unwrap_or(1))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
