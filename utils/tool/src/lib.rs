//! The calling convention and flag syntax that Wavelit's tools share.
//!
//! A tool is a function of a [`Context`] that returns an exit status. It touches no process-wide state, so a binary
//! and the test runner's in-process call are the same function.

mod flags;
mod output;
mod pools;
mod process;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

pub use flags::{parse_flags, with_double_dashes};
pub use pools::Pools;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use process::bare_main;
pub use process::main;

/// A program as a function. It returns its exit status.
pub type Tool = fn(&mut Context<'_>) -> u8;

/// Environment variables by name.
pub type Environment = BTreeMap<OsString, OsString>;

/// All that a tool may know of the world.
pub struct Context<'a> {
    /// The command line, the program's name first.
    pub args: &'a [OsString],
    /// The environment.
    pub env: &'a Environment,
    /// What relative paths are relative to. Empty for the process's own working directory.
    pub cwd: &'a Path,
    /// Standard input.
    pub stdin: &'a mut dyn Read,
    /// Standard output. Flush it to learn of a full disk.
    pub stdout: &'a mut dyn Write,
    /// Standard error.
    pub stderr: &'a mut dyn Write,
    /// Whether the streams are the process's own, so that children may inherit them.
    pub owns_process: bool,
}

impl Context<'_> {
    /// The value of an environment variable.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// Where a path from the command line points.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.cwd.join(path)
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(&mut self, path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        if path.as_ref() != Path::new("-") {
            return std::fs::read(self.path(path));
        }
        let mut bytes = Vec::new();
        self.stdin.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Writes a file, or standard output for `-`. A failure leaves no partly written file.
    pub fn write(&mut self, path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        if path.as_ref() != Path::new("-") {
            return output::write_file(&self.path(path), bytes);
        }
        self.stdout.write_all(bytes)?;
        self.stdout.flush()
    }

    /// Prints a line on standard error and gives `status` back, for `return cx.fail(1, ...)`.
    pub fn fail(&mut self, status: u8, message: impl Display) -> u8 {
        // A closed stream leaves nobody to tell.
        let _ = self.stderr.write_all(format!("{message}\n").as_bytes());
        status
    }

    /// Whether standard output is the process's own and a terminal.
    pub fn stdout_is_terminal(&self) -> bool {
        self.owns_process && io::stdout().is_terminal()
    }

    /// Whether standard error is the process's own and a terminal.
    pub fn stderr_is_terminal(&self) -> bool {
        self.owns_process && io::stderr().is_terminal()
    }
}

/// An I/O error in the system's words, as LLVM's tools print it: without Rust's `(os error 2)`.
pub fn describe(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.find(" (os error ").unwrap_or(text.len()));
    text
}
