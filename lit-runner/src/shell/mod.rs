//! The internal shell: runs a test's command lines and starts as few processes as it can.
//!
//! A pipeline is prepared whole, then run from left to right. Consecutive external commands run together, joined by
//! pipes. Anything else (`echo`, `cat`, `diff`, our own FileCheck) is a function, called on the same thread once its
//! input is complete. So the usual `tool | FileCheck` costs one process and no thread.

mod builtins;
mod call;
pub(crate) mod groups;
mod redirect;
mod resolve;
mod spawn;
mod stage;
mod streams;
mod syntax;
pub(crate) mod words;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use tool::Environment;

pub(crate) use resolve::find_in_path;
pub use stage::without_prefixes;
use stage::{Action, Prepared, Stage};
pub use streams::Capture;
use streams::{Output, Spool};
pub use syntax::{Command, Connector, Line, Pipeline, Redirect, Word, parse};

use crate::platform::{self, Limits};
use crate::{Config, Settings, Test};

/// Tools that run in process get the stack that they would have as programs.
pub(crate) const STACK_SIZE: usize = 8 << 20;

/// The state that lasts from one command of a test to the next. Dropping it kills what the test left running.
pub struct Shell {
    /// The working directory.
    pub cwd: PathBuf,
    /// The environment of its commands.
    pub env: Environment,
    /// How many bytes to keep from each end of a command's output. There is no limit at first.
    pub capture_limit: usize,
    settings: Arc<Settings>,
    config: Arc<Config>,
    /// The stack of `pushd`.
    folders: Vec<PathBuf>,
    has_moved: bool,
    limits: Limits,
    deadline: Option<Instant>,
    timed_out: bool,
    /// Process groups whose leaders have ended.
    background: Vec<u32>,
    /// The programs and files that commands named, if the run is to watch them.
    pub(crate) used: Vec<PathBuf>,
}

/// Why a pipeline could not be run.
#[derive(Debug)]
pub enum Fault {
    /// The shell cannot do what the command asks. It counts as exit status 127.
    Refused(String),
    /// The system failed the shell.
    Io(String),
}

impl Fault {
    fn cannot_start(program: &Path, error: &io::Error) -> Self {
        let message = format!("Could not create process ({}) due to {error}", program.display());
        if platform::is_exhaustion(error) { Self::Io(message) } else { Self::Refused(message) }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

/// A fault, and the command that has it.
#[derive(Debug)]
pub struct ShellError {
    /// The command's index in its pipeline.
    pub command: usize,
    /// What went wrong.
    pub fault: Fault,
}

impl fmt::Display for ShellError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Fault::Refused(message) | Fault::Io(message)) = &self.fault;
        f.write_str(message)
    }
}

impl std::error::Error for ShellError {}

/// What a command did.
#[derive(Debug, Default)]
pub struct CommandResult {
    /// The exit status after any `not`; minus the signal's number if one killed it.
    pub status: i32,
    /// What no later command read.
    pub stdout: Capture,
    /// Its standard error, unless that was redirected.
    pub stderr: Capture,
    /// Whether a process that it left behind held its output open, and was killed for it.
    pub leaked: bool,
    /// The files it was redirected to, as the test names them and as found.
    pub written: Vec<(String, PathBuf)>,
}

impl CommandResult {
    /// The result of a command that only printed a message on standard error.
    pub(crate) fn complaint(status: i32, message: &str) -> Self {
        let mut stderr = Capture::new(message.len());
        stderr.push(message.as_bytes());
        Self { status, stderr, ..Self::default() }
    }
}

/// What a pipeline did.
#[derive(Debug)]
pub struct PipelineResult {
    /// The last status that is not zero; without pipefail, the last.
    pub status: i32,
    /// One for each command, unless time ran out first.
    pub commands: Vec<CommandResult>,
}

/// How a command ended, before negation.
struct Ended {
    status: i32,
    output: Output,
    leaked: bool,
}

impl Connector {
    /// Whether the pipeline runs, given the status so far.
    pub fn proceeds(self, status: i32) -> bool {
        match self {
            Self::And => status == 0,
            Self::Or => status != 0,
            Self::Then | Self::Background => true,
        }
    }
}

impl Shell {
    /// A shell with the test's environment, in a folder that exists. The test's time limit starts now.
    pub(crate) fn new(test: &Test, cwd: PathBuf) -> Self {
        let settings = test.suite.settings.clone();
        let mut env = test.config.environment.clone();
        env.extend(settings.temp_variables());
        env.insert("LIT_CURRENT_TESTCASE".into(), test.full_name().into());
        let timeout = Some(test.config.timeout).filter(|&seconds| seconds > 0).map(Duration::from_secs);
        Self {
            cwd,
            env,
            capture_limit: usize::MAX,
            settings,
            config: test.config.clone(),
            folders: Vec::new(),
            has_moved: false,
            limits: Limits::default(),
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            timed_out: false,
            background: Vec::new(),
            used: Vec::new(),
        }
    }

    /// Whether a command was stopped by the test's time limit.
    pub fn timed_out(&self) -> bool {
        self.timed_out
    }

    fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The file of the program that a command of this name would start.
    pub fn locate(&self, name: &str) -> Option<PathBuf> {
        match self.resolve(name.as_ref(), &self.env)? {
            resolve::Program::External(path) => Some(path),
            resolve::Program::Tool(_, binary) => binary,
            resolve::Program::Not => None,
        }
    }

    /// Runs the commands of a pipeline, the first with `stdin` as its input unless it redirects that.
    pub fn run(&mut self, commands: &[Command], stdin: &[u8]) -> Result<PipelineResult, ShellError> {
        let mut stages = Vec::with_capacity(commands.len());
        for (index, command) in commands.iter().enumerate() {
            let blame = |fault| ShellError { command: index, fault };
            if self.settings.watch {
                self.note_files(command);
            }
            match self.prepare(command, commands.len() == 1).map_err(blame)? {
                Prepared::Stage(stage) => stages.push(stage),
                Prepared::Builtin(builtin, args, negations) => {
                    let message = builtin(self, &args[1..]).map_err(blame)?;
                    let status = stage::negate(&negations, i32::from(!message.is_empty()));
                    return Ok(PipelineResult { status, commands: vec![CommandResult::complaint(status, &message)] });
                }
            }
        }
        let mut ended = Vec::with_capacity(stages.len());
        let ran = self.run_stages(&mut stages, stdin, &mut ended);
        ran.map_err(|fault| ShellError { command: ended.len(), fault })?;
        let result = |(stage, Ended { status, output, leaked }): (Stage, Ended)| CommandResult {
            status: if self.timed_out { status } else { stage::negate(&stage.negations, status) },
            stdout: output.stdout,
            stderr: output.stderr,
            leaked,
            written: stage.descriptors.written,
        };
        let commands: Vec<_> = stages.into_iter().zip(ended).map(result).collect();
        let mut statuses = commands.iter().rev().map(|command| command.status);
        let status = statuses.find(|&status| status != 0 || !self.config.pipefail).unwrap_or(0);
        Ok(PipelineResult { status: if self.timed_out && status == 0 { platform::KILLED } else { status }, commands })
    }

    fn run_stages(&mut self, stages: &mut [Stage], stdin: &[u8], ended: &mut Vec<Ended>) -> Result<(), Fault> {
        let mut input = Spool::new();
        input.push(stdin)?;
        while ended.len() < stages.len() && !self.timed_out {
            let rest = &mut stages[ended.len()..];
            let programs = self.external_run(rest, &input);
            let spooled = rest.get(programs.len().max(1)).is_some_and(|next| next.descriptors.stdin.is_none());
            match &rest[0].action {
                Action::Print(text) => ended.push(self.print(text, &rest[0], spooled)?),
                &Action::Call(tool, _) if programs.is_empty() => {
                    ended.push(self.call(tool, &mut rest[0], input, spooled)?)
                }
                _ => ended.extend(self.spawn_all(
                    programs.iter().map(PathBuf::as_path).zip(rest).collect(),
                    input,
                    spooled,
                )?),
            }
            input = ended.last_mut().and_then(|last| last.output.spool.take()).unwrap_or_else(Spool::new);
        }
        Ok(())
    }

    /// The programs of the leading stages that need a process and are joined by pipes.
    fn external_run(&self, stages: &[Stage], input: &Spool) -> Vec<PathBuf> {
        let program = |(index, stage): (usize, &Stage)| match &stage.action {
            _ if index > 0 && stage.descriptors.stdin.is_some() => None,
            Action::Spawn(program) => Some(program.clone()),
            // Limits bind processes, and a huge input should not be held in ours.
            Action::Call(_, binary) if !self.limits.is_empty() || (index == 0 && input.is_long()) => binary.clone(),
            _ => None,
        };
        stages.iter().enumerate().map_while(program).collect()
    }

    /// Adds the command's program and the files that it names to `used`.
    pub(crate) fn note_files(&mut self, command: &Command) {
        let args = without_prefixes(command);
        self.used.extend(args.first().and_then(|name| self.locate(name)));
        let redirected =
            command.redirects.iter().filter(|redirect| redirect.operator == "<").map(|redirect| &redirect.target.text);
        let named = args.iter().chain(redirected).map(|word| self.cwd.join(word.rsplit('=').next().unwrap_or(word)));
        self.used.extend(named.filter(|path| path.is_file()));
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        // When the whole run ends, its processes get time to end by themselves first.
        if !self.settings.groups.has_ended() {
            for &group in &self.background {
                platform::kill_group(group);
                self.settings.groups.forget(group);
            }
        }
    }
}
