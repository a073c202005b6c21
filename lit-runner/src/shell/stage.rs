//! Preparing one command of a pipeline: its `env` and `not` prefixes, its program and its descriptors.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use tool::{Environment, Tool};

use super::redirect::Descriptors;
use super::resolve::Program;
use super::syntax::Command;
use super::{Fault, Shell, builtins, words};
use crate::platform::{Limits, Resource};
use crate::text::repr;

/// A prefix that changes what a status means.
#[derive(Clone, Copy, PartialEq)]
pub enum Negation {
    /// The shell's `!`.
    Bang,
    /// The shell's `not`.
    Not,
    /// The program `not`, named by its path.
    Program,
    /// `not --crash`.
    Crash,
}

/// The status of a command that ended with `status`, after its negations, outermost first.
pub fn negate(negations: &[Negation], status: i32) -> i32 {
    let is_by_program = negations.iter().any(|negation| matches!(negation, Negation::Program | Negation::Crash));
    if is_by_program || negations == [Negation::Not] {
        // A crash is not the failure that a plain `not` asks for.
        let apply = |status: i32, negation: &Negation| match negation {
            Negation::Crash => i32::from(status >= 0),
            Negation::Bang => i32::from(status == 0),
            _ => i32::from(status <= 0),
        };
        return negations.iter().rev().fold(status, apply);
    }
    negations.iter().fold(status, |status, _| i32::from(status == 0))
}

pub enum Action {
    Spawn(PathBuf),
    /// Call a tool in this process, or its binary where that will not do.
    Call(Tool, Option<PathBuf>),
    Print(Vec<u8>),
}

/// A command that is ready to start.
pub struct Stage {
    pub action: Action,
    pub args: Vec<OsString>,
    /// The environment, if it is not the shell's.
    pub env: Option<Environment>,
    pub limits: Limits,
    pub negations: Vec<Negation>,
    pub descriptors: Descriptors,
}

pub enum Prepared {
    Stage(Stage),
    /// A command of the shell itself, which has a pipeline to itself.
    Builtin(builtins::Builtin, Vec<OsString>, Vec<Negation>),
}

/// A command's arguments after the prefixes read so far, and what those said.
struct Prefixed<'a> {
    args: VecDeque<OsString>,
    env: Cow<'a, Environment>,
    negations: Vec<Negation>,
}

impl Prefixed<'_> {
    fn strip(&mut self) -> Result<(), Fault> {
        loop {
            match self.args.front().and_then(|name| name.to_str()) {
                Some("env") => {
                    self.args.pop_front();
                    assign(self.env.to_mut(), &mut self.args);
                }
                Some("not") => self.strip_negation(Negation::Not)?,
                Some("!") => self.strip_negation(Negation::Bang)?,
                _ => return Ok(()),
            }
        }
    }

    fn strip_negation(&mut self, kind: Negation) -> Result<(), Fault> {
        self.args.pop_front();
        let crashes = kind != Negation::Bang && self.args.pop_front_if(|arg| arg == "--crash").is_some();
        self.negations.push(if crashes { Negation::Crash } else { kind });
        if self.args.is_empty() {
            let name = if kind == Negation::Bang { "!" } else { "not" };
            return Err(Fault::Refused(format!("Error: '{name}' requires a subcommand")));
        }
        Ok(())
    }

    fn expects_crash(&self) -> bool {
        self.negations.contains(&Negation::Crash)
    }

    fn check_builtin(&self, name: &str, is_alone: bool) -> Result<(), Fault> {
        Err(Fault::Refused(if matches!(self.env, Cow::Owned(_)) {
            format!("Error: 'env' cannot call '{name}'")
        } else if self.expects_crash() {
            format!("Error: 'not --crash' cannot call '{name}'")
        } else if !is_alone {
            format!("Unsupported: '{name}' cannot be part of a pipeline")
        } else {
            return Ok(());
        }))
    }

    /// Turns the negations back into words, for a `not` that is somebody else's.
    fn restore_negations(&mut self) {
        for negation in self.negations.drain(..).rev() {
            if negation == Negation::Crash {
                self.args.push_front("--crash".into());
            }
            self.args.push_front("not".into());
        }
    }
}

/// Applies the leading `NAME=VALUE`, `-u NAME` and `-i` arguments of `env` or `export`.
pub fn assign(env: &mut Environment, args: &mut VecDeque<OsString>) {
    while let Some(arg) = args.pop_front() {
        match arg.to_str().map(|text| (text, text.split_once('='))) {
            Some(("-i", _)) => env.clear(),
            Some(("-u", _)) => drop(args.pop_front().map(|name| env.remove(&name))),
            Some((_, Some((name, value)))) => drop(env.insert(name.into(), value.into())),
            _ => return args.push_front(arg),
        }
    }
}

/// The arguments of the program that a command runs, after any `env`, `not` and `!`.
pub fn without_prefixes(command: &Command) -> Vec<String> {
    let args = command.words.iter().map(|word| OsString::from(&word.text)).collect();
    let mut prefixed = Prefixed { args, env: Cow::Owned(Environment::new()), negations: Vec::new() };
    // A prefix without a command leaves no arguments.
    let _ = prefixed.strip();
    prefixed.args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect()
}

impl Shell {
    pub(super) fn prepare(&self, command: &Command, is_alone: bool) -> Result<Prepared, Fault> {
        let args = words::arguments(&command.words, &self.cwd)?.into();
        let mut prefixed = Prefixed { args, env: Cow::Borrowed(&self.env), negations: Vec::new() };
        prefixed.strip()?;
        let name = prefixed.args.front().and_then(|name| name.to_str()).unwrap_or_default();
        if let Some(builtin) = builtins::find(name) {
            prefixed.check_builtin(name, is_alone)?;
            return Ok(Prepared::Builtin(builtin, prefixed.args.into(), prefixed.negations));
        }
        let is_echo = name == "echo" && is_alone;
        if is_echo {
            prefixed.check_builtin(name, is_alone)?;
        }
        let descriptors = Descriptors::open(&command.redirects, &self.cwd)?;
        let action = if is_echo {
            Action::Print(builtins::echo(prefixed.args.make_contiguous()))
        } else {
            self.action(&mut prefixed)?
        };
        let mut limits = self.limits.clone();
        if prefixed.expects_crash() {
            for name in ["LLVM_DISABLE_CRASH_REPORT", "LLVM_DISABLE_SYMBOLIZATION"] {
                prefixed.env.to_mut().entry(name.into()).or_insert("1".into());
            }
            limits.resources.push((Resource::CoreSize, Some(0)));
        }
        let Prefixed { args, env, negations } = prefixed;
        let env = if let Cow::Owned(env) = env { Some(env) } else { None };
        Ok(Prepared::Stage(Stage { action, args: args.into(), env, limits, negations, descriptors }))
    }

    fn not_found(&self, name: &OsStr) -> Fault {
        let program = name.to_str().and_then(|name| self.config.tools.get(name));
        let hint = program.map(|program| format!(" ([tools] says that it is {})", repr(program)));
        Fault::Refused(format!("{}: command not found{}", repr(name), hint.unwrap_or_default()))
    }

    fn action(&self, prefixed: &mut Prefixed<'_>) -> Result<Action, Fault> {
        loop {
            let Some(name) = prefixed.args.front() else { return Ok(Action::Print(listing(&prefixed.env))) };
            // In a pipeline, echo is the system's, whose flags differ. Without flags, all agree.
            if name == "echo" && !prefixed.args.get(1).is_some_and(|arg| arg.as_encoded_bytes().starts_with(b"-")) {
                return Ok(Action::Print(builtins::echo(prefixed.args.make_contiguous())));
            }
            let program = self.resolve(name, &prefixed.env);
            match program.ok_or_else(|| self.not_found(name))? {
                Program::Not => {
                    prefixed.strip_negation(Negation::Program)?;
                    prefixed.strip()?;
                }
                Program::Tool(tool, binary) => return Ok(Action::Call(tool, binary)),
                Program::External(path) => {
                    let not = prefixed.expects_crash().then(|| self.resolve(OsStr::new("not"), &prefixed.env));
                    let Some(Some(Program::External(not))) = not else { return Ok(Action::Spawn(path)) };
                    if name.to_str().is_some_and(|name| self.config.tools.contains_key(name)) {
                        prefixed.args[0] = path.into();
                    }
                    prefixed.restore_negations();
                    return Ok(Action::Spawn(not));
                }
            }
        }
    }
}

fn listing(env: &Environment) -> Vec<u8> {
    env.iter()
        .flat_map(|(name, value)| [name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\n"])
        .flatten()
        .copied()
        .collect()
}
