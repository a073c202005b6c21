//! The two kinds of error: one that ends the run, and one in a test's script.

use std::fmt;
use std::path::Path;

/// What a shell reports of a program whose reader went away.
const CLOSED_PIPE: u8 = 141;

/// What stops the runner: a bad configuration, a missing Python, a report that cannot be written.
#[derive(Debug)]
pub enum Error {
    /// To be printed.
    Message(String),
    /// Already explained to the user; the exit status is left.
    Exit(u8),
}

impl Error {
    pub(crate) fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Exit(CLOSED_PIPE))
    }

    /// A failure that concerns a file.
    pub(crate) fn at(path: &Path, error: impl fmt::Display) -> Self {
        Self::Message(format!("{}: {error}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message(message) => f.write_str(message),
            Self::Exit(status) => write!(f, "the suite's configuration ended with status {status}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::BrokenPipe => Self::Exit(CLOSED_PIPE),
            _ => Self::Message(tool::describe(&error)),
        }
    }
}

/// A fault in a test's directives.
#[derive(Debug, PartialEq)]
pub struct ScriptError {
    /// The line of the test, from 1.
    pub line: usize,
    /// What is wrong, without the place.
    pub message: String,
}

impl ScriptError {
    pub(crate) fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line: line.max(1), message: message.into() }
    }

    /// The error as a compiler would print it.
    pub fn located(&self, file: &Path) -> String {
        format!("{}:{}: error: {}", file.display(), self.line, self.message)
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ScriptError {}
