//! What is reported about a file.

use std::fmt::Display;
use std::path::Path;

/// A reason to leave a file alone, or a warning about it.
#[derive(Debug)]
pub struct Problem {
    /// The index of the line at fault.
    pub line: Option<usize>,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Problem>;

impl Problem {
    pub fn new(message: impl Display) -> Self {
        Self { line: None, message: message.to_string() }
    }

    pub fn at(line: usize, message: impl Display) -> Self {
        Self { line: Some(line), message: message.to_string() }
    }

    /// The problem as the user reads it.
    pub fn render(&self, path: &Path, severity: &str) -> String {
        let line = self.line.map(|line| format!(":{}", line + 1)).unwrap_or_default();
        format!("{}{line}: {severity}: {}\n", path.display(), self.message.trim_end())
    }
}

impl From<fancy_regex::Error> for Problem {
    fn from(error: fancy_regex::Error) -> Self {
        Self::new(format!("a regular expression could not be matched: {error}"))
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self::new(tool::describe(&error))
    }
}
