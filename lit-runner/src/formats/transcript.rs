//! One attempt at a test's command lines, and the record of it.

use std::path::PathBuf;

use serde::Serialize;

use super::{external, log};
use crate::outcome::Code;
use crate::shell::{self, Command, CommandResult, Connector, Fault, Line, Pipeline, Shell, ShellError};
use crate::{RunLine, ScriptError, Test};

/// How much of each end of a stream is kept where all of it is wanted.
pub const CAPTURE_LIMIT: usize = 2 << 20;
const DEFAULT_OUTPUT_LIMIT: usize = 10240;
pub const NO_BREAK_SPACE: &str =
    "the line has a non-breaking space (U+00A0 or its like); type a plain space in its place";

/// Expanded command lines, and where to run them.
pub struct Job<'a> {
    pub test: &'a Test,
    pub lines: &'a [RunLine],
    pub cwd: PathBuf,
    pub temp_base: PathBuf,
    pub external: bool,
}

#[derive(Default, Serialize)]
pub struct Transcript {
    pub stdout: String,
    pub stderr: String,
    pub status: i32,
    /// Says which limit was reached.
    pub timeout: Option<String>,
    /// Whether the commands could not be run at all.
    pub is_unresolved: bool,
    /// The line that failed.
    pub line: Option<usize>,
    pub leaks: Vec<String>,
    pub used: Vec<PathBuf>,
    /// The commands that failed, for `--update-tests`.
    #[serde(skip)]
    pub failures: Vec<Failure>,
}

#[derive(Serialize)]
pub struct Failure {
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Transcript {
    pub fn fault(message: &str) -> Self {
        let mut transcript = Self::default();
        transcript.give_up(message);
        transcript
    }

    fn give_up(&mut self, message: &str) {
        self.stdout.extend(message.lines().flat_map(|line| ["# ", line, "\n"]));
        (self.status, self.is_unresolved) = (1, true);
    }

    /// Notes what a shell has seen, once it is done.
    pub fn close(&mut self, shell: &mut Shell, test: &Test) {
        self.timeout = shell.timed_out().then(|| format!("Reached timeout of {} seconds", test.config.timeout));
        self.used = std::mem::take(&mut shell.used);
    }

    pub fn code(&self) -> Code {
        match self {
            Self { is_unresolved: true, .. } => Code::UNRESOLVED,
            Self { timeout: Some(_), .. } => Code::TIMEOUT,
            Self { status: 0, .. } => Code::PASS,
            _ => Code::FAIL,
        }
    }

    /// The test's output as `-v` shows it.
    pub fn report(&self) -> String {
        let mut report = format!("Exit Code: {}\n", self.status);
        report.extend(self.timeout.iter().flat_map(|timeout| ["Timeout: ", timeout, "\n"]));
        report.push('\n');
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                report.extend(["Command Output (", name, "):\n--\n", text, "\n--\n"]);
            }
        }
        report
    }
}

impl Job<'_> {
    /// With `logged`, standard output is a log of the commands; without, the two streams are just theirs.
    pub fn run(&self, logged: bool) -> Transcript {
        if self.external {
            return external::run(self);
        }
        let parsed = match self.lines.iter().map(|line| self.parse(line)).collect::<Result<Vec<_>, _>>() {
            Ok(parsed) => parsed,
            Err(error) if self.test.suite.is_python() => {
                return Transcript { line: Some(error.line), ..Transcript::fault(&error.message) };
            }
            Err(error) => {
                return Transcript {
                    line: Some(error.line),
                    ..Transcript::fault(&error.located(&self.test.source_path()))
                };
            }
        };
        let limit = self.test.suite.settings.params.get("output_limit").and_then(|limit| limit.parse().ok());
        let mut shell = Shell::new(self.test, self.cwd.clone());
        shell.capture_limit = if logged { limit.unwrap_or(DEFAULT_OUTPUT_LIMIT) } else { 32 * CAPTURE_LIMIT };
        let mut run = Run { test: self.test, shell, transcript: Transcript::default(), logged };
        if let Some((line, _)) = self.lines.iter().zip(&parsed).find(|(line, parsed)| !run.line(line, parsed)) {
            run.blame(line);
        }
        run.transcript.close(&mut run.shell, self.test);
        run.transcript
    }

    fn parse(&self, line: &RunLine) -> Result<Line, ScriptError> {
        let is_python = self.test.suite.is_python();
        let message = match shell::parse(&line.text) {
            Ok(parsed) if parsed.has_no_break_space && !is_python => NO_BREAK_SPACE.into(),
            Ok(parsed) => return Ok(parsed),
            Err(_) if is_python => format!("shell parser error on {}: {}", line.label, line.text),
            Err(reason) => format!("{reason}: {}", line.text),
        };
        Err(ScriptError::new(line.line, message))
    }
}

struct Run<'a> {
    test: &'a Test,
    shell: Shell,
    transcript: Transcript,
    logged: bool,
}

impl Run<'_> {
    /// Says whether the next line is to run.
    fn line(&mut self, line: &RunLine, parsed: &Line) -> bool {
        if self.logged {
            let text = shell::words::with_files_read(&line.text, &self.shell.cwd).unwrap_or_else(|_| line.text.clone());
            let rest = if text.is_empty() { [" has no command after substitutions", ""] } else { ["\n", &text] };
            self.transcript.stdout.extend(["# ", &line.label, rest[0], rest[1], "\n"]);
            if parsed.has_no_break_space {
                self.transcript.stdout.extend(["# note: ", NO_BREAK_SPACE, "\n"]);
            }
        }
        if parsed.pipelines.iter().any(|pipeline| pipeline.connector == Connector::Background) {
            let fault = Fault::Refused("unsupported shell operator: '&'".into());
            self.refuse(&parsed.pipelines[0], ShellError { command: 0, fault });
            return false;
        }
        parsed.pipelines.iter().all(|pipeline| self.pipeline(line, pipeline)) && self.transcript.status == 0
    }

    /// Says whether the shell can go on.
    fn pipeline(&mut self, line: &RunLine, pipeline: &Pipeline) -> bool {
        if !pipeline.connector.proceeds(self.transcript.status) {
            return true;
        }
        match self.shell.run(&pipeline.commands, b"") {
            Ok(result) => {
                self.transcript.status = result.status;
                self.transcript
                    .leaks
                    .extend(result.commands.iter().any(|command| command.leaked).then(|| line.label.clone()));
                pipeline
                    .commands
                    .iter()
                    .zip(&result.commands)
                    .for_each(|(command, result)| self.record(command, result));
                !self.shell.timed_out()
            }
            Err(error) => {
                self.refuse(pipeline, error);
                false
            }
        }
    }

    fn refuse(&mut self, pipeline: &Pipeline, error: ShellError) {
        match error.fault {
            Fault::Io(message) => self.transcript.give_up(&format!("error: {message}")),
            Fault::Refused(message) => {
                self.transcript.status = 127;
                self.record(&pipeline.commands[error.command], &CommandResult::complaint(127, &message));
            }
        }
    }

    fn record(&mut self, command: &Command, result: &CommandResult) {
        if self.logged {
            let timed_out = (self.test.config.timeout > 0).then(|| self.shell.timed_out());
            log::command(&mut self.transcript.stdout, command, result, self.shell.capture_limit, timed_out);
        } else {
            self.transcript.stdout += &result.stdout.text();
            self.transcript.stderr += &result.stderr.text();
        }
        if result.status != 0 && self.test.suite.settings.update_tests {
            let args = command.words.iter().map(|word| word.text.clone()).collect();
            let (stdout, stderr) = (result.stdout.text(), result.stderr.text());
            self.transcript.failures.push(Failure {
                args,
                cwd: self.shell.cwd.clone(),
                status: result.status,
                stdout,
                stderr,
            });
        }
    }

    fn blame(&mut self, line: &RunLine) {
        self.transcript.line = Some(line.line.max(1));
        if self.logged && !self.test.suite.is_python() {
            let error = ScriptError::new(
                line.line,
                if line.line == 0 { "the preamble failed" } else { "this RUN line failed" },
            );
            self.transcript.stdout.extend(["# ", &error.located(&self.test.source_path()), "\n"]);
        }
    }
}
