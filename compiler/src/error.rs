//! The one error type of the compiler.

use std::fmt;

/// Why some input cannot be compiled, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The line of the input, from 1; 0 when no line is at fault.
    pub line: u32,
    /// The byte within the line, from 1; 0 when the whole line is meant.
    pub column: u32,
    /// What is wrong, in lower case and without a full stop.
    pub message: String,
}

/// The result of any step of the compiler.
pub type Result<T> = std::result::Result<T, Diagnostic>;

impl Diagnostic {
    /// A fault in the whole of `line`.
    pub fn new(line: u32, message: impl Into<String>) -> Self {
        Self { line, column: 0, message: message.into() }
    }

    /// A valid `construct` that the compiler cannot translate.
    pub fn unsupported(line: u32, construct: impl fmt::Display) -> Self {
        Self::new(line, format!("{construct} is not supported"))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (0, _) => write!(f, "error: {}", self.message),
            (line, 0) => write!(f, "{line}: error: {}", self.message),
            (line, column) => write!(f, "{line}:{column}: error: {}", self.message),
        }
    }
}

impl std::error::Error for Diagnostic {}
