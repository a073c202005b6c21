//! One call of FileCheck.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::process::Command;

const FILES: [&str; 2] = ["checks", "--input-file=input"];

pub struct Case {
    pub flags: Vec<String>,
    pub checks: Vec<u8>,
    pub input: Vec<u8>,
}

#[derive(PartialEq)]
pub struct Outcome {
    pub status: u8,
    pub report: Vec<u8>,
}

impl Case {
    /// Writes the files into `folder`, and checks them in this process.
    pub fn run(&self, folder: &Path) -> Outcome {
        std::fs::write(folder.join("checks"), &self.checks).unwrap();
        std::fs::write(folder.join("input"), &self.input).unwrap();
        let args: Vec<_> = ["FileCheck"].into_iter().chain(self.arguments()).map(OsString::from).collect();
        let mut report = Vec::new();
        let status = filecheck::run(&mut tool::Context {
            args: &args,
            env: &tool::Environment::new(),
            cwd: folder,
            stdin: &mut std::io::empty(),
            stdout: &mut std::io::sink(),
            stderr: &mut report,
            owns_process: false,
        });
        Outcome { status, report }
    }

    /// Checks the files that [`Self::run`] wrote. A crash gives nothing.
    pub fn run_reference(&self, program: &Path, folder: &Path) -> Option<Outcome> {
        let mut command = Command::new(program);
        command
            .args(self.arguments())
            .current_dir(folder)
            .env_remove("FILECHECK_OPTS")
            .env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let output = command.output().expect("the reference runs");
        Some(Outcome { status: output.status.code()?.try_into().ok()?, report: output.stderr })
    }

    fn arguments(&self) -> impl Iterator<Item = &str> {
        FILES.into_iter().chain(self.flags.iter().map(String::as_str))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "flags: {:?}\nchecks: {}\ninput: {}",
            self.flags,
            self.checks.escape_ascii(),
            self.input.escape_ascii()
        )
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit status {}\n{}", self.status, String::from_utf8_lossy(&self.report))
    }
}
