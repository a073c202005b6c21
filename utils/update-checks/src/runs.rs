//! Which of a test's RUN lines are regenerated, and under which prefixes.

use std::path::Path;

use filecheck::Options;
use lit_runner::shell::{self, Command, Pipeline};
use lit_runner::{Script, ScriptError, Test};

use crate::flags::Programs;
use crate::format::Format;
use crate::kind::Kind;
use crate::output::Target;
use crate::problem::{Problem, Result};
use crate::source::Source;

/// A prefix is written on every line of assertions.
const MAX_PREFIX: usize = 1000;

/// An index into [`Plan::prefixes`].
pub type Prefix = usize;

/// A pipeline of the test's script.
pub struct Step {
    /// The index of its RUN line.
    pub line: usize,
    pub pipeline: Pipeline,
    pub has_no_break_space: bool,
}

/// A pipeline that sends the tool's output to FileCheck.
pub struct Run {
    /// The index of its RUN line.
    pub line: usize,
    /// Its index in [`Plan::steps`].
    pub step: usize,
    /// The pipeline without FileCheck.
    pub commands: Vec<Command>,
    /// Whether `not` stood before the tool.
    pub may_fail: bool,
    pub options: Options,
    pub prefixes: Vec<Prefix>,
    /// The syntax of its output, if that is assembly and the test names a target.
    pub target: Option<&'static Target>,
}

/// What is to be run for a file.
pub struct Plan {
    pub test: Test,
    pub kind: Kind,
    /// What starts a comment at the top level.
    pub marker: &'static str,
    pub reads_mir: bool,
    pub steps: Vec<Step>,
    pub runs: Vec<Run>,
    /// The prefixes of the runs, in order of appearance.
    pub prefixes: Vec<String>,
    /// For each prefix, the runs that have it.
    users: Vec<Vec<usize>>,
}

impl From<ScriptError> for Problem {
    fn from(error: ScriptError) -> Self {
        Self::at(error.line.saturating_sub(1), error.message)
    }
}

impl Plan {
    /// Without a kind, takes that of the first RUN line that shows one. There may be no runs of a given kind.
    pub fn new(
        test: &Test,
        script: &Script,
        source: &Source,
        kind: Option<Kind>,
        format: &Format,
        programs: &Programs,
    ) -> Result<Self> {
        let (steps, path) = (steps(test, script)?, test.source_path());
        let first_line = steps.first().ok_or_else(|| Problem::at(0, "the test has no RUN line"))?.line;
        let checked: Vec<_> =
            steps.iter().enumerate().filter_map(|(index, step)| Some((index, checked(step, &path)?))).collect();
        let shown = checked.iter().find_map(|(_, (commands, _))| Kind::all().find(|&kind| shows_kind(commands, kind)));
        let kind = kind.or(shown).ok_or_else(|| {
            Problem::at(first_line, "no RUN line pipes llc, opt, llvm-mc or llvm-mca into FileCheck; for another program, give --kind and --tool")
        })?;
        let (marker, reads_mir) =
            (kind.comment_marker(&path), path.extension().is_some_and(|extension| extension == "mir"));
        let (runs, prefixes, users) = Default::default();
        let mut plan = Self { test: test.clone(), kind, marker, reads_mir, steps: Vec::new(), runs, prefixes, users };
        for (step, (commands, options)) in checked {
            let Some(tool) = tool_stage(commands, kind, format.tool.as_deref()) else { continue };
            let (line, mut commands) = (steps[step].line, commands.to_vec());
            let may_fail = is_negated(&commands[tool]);
            commands[tool].words.drain(..usize::from(may_fail));
            if let Some(program) = programs.chosen(kind) {
                let beside_user = test.suite.settings.cwd.join(program);
                commands[tool].words[0] =
                    if program.contains('/') { (*beside_user.to_string_lossy()).into() } else { program.into() };
            }
            let target = (kind == Kind::Llc)
                .then(|| target(&commands[tool], source, format).map_err(|why| Problem::at(line, why)));
            let options = options.map_err(|why| Problem::at(line, why))?;
            if options.prefixes().iter().any(|prefix| prefix.len() > MAX_PREFIX) {
                return Err(Problem::at(line, format!("a prefix is longer than {MAX_PREFIX} bytes")));
            }
            plan.add_run(Run {
                line,
                step,
                commands,
                may_fail,
                options,
                prefixes: Vec::new(),
                target: target.transpose()?.flatten(),
            });
        }
        Ok(Self { steps, ..plan })
    }

    fn add_run(&mut self, mut run: Run) {
        let names: Vec<_> = run.options.prefixes().into_iter().map(String::from).collect();
        run.options.check_prefixes.clear();
        self.runs.push(run);
        names.iter().for_each(|name| self.add_prefix(self.runs.len() - 1, name));
    }

    /// Makes a prefix the last of a run's.
    pub fn add_prefix(&mut self, run: usize, name: &str) {
        let prefix = self.prefixes.iter().position(|known| known == name).unwrap_or_else(|| {
            self.prefixes.push(name.to_owned());
            self.users.push(Vec::new());
            self.prefixes.len() - 1
        });
        if !self.users[prefix].contains(&run) {
            self.users[prefix].push(run);
            self.runs[run].prefixes.push(prefix);
            self.runs[run].options.check_prefixes.push(name.to_owned());
        }
    }

    /// The runs that have a prefix, in order.
    pub fn runs_with(&self, prefix: Prefix) -> impl Iterator<Item = usize> {
        self.users[prefix].iter().copied()
    }
}

impl Run {
    pub fn disassembles(&self) -> bool {
        ["disassemble", "mdis", "cdis"].iter().any(|flag| option(&self.commands[0], flag).is_some())
    }
}

fn steps(test: &Test, script: &Script) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for run_line in test.expand(script)? {
        let line = run_line.line.saturating_sub(1);
        let shell::Line { pipelines, has_no_break_space } =
            shell::parse(&run_line.text).map_err(|why| Problem::at(line, why))?;
        steps.extend(pipelines.into_iter().map(|pipeline| Step { line, pipeline, has_no_break_space }));
    }
    Ok(steps)
}

/// For a pipeline whose output is checked against this file: its other commands, and FileCheck's options.
fn checked<'a>(step: &'a Step, path: &Path) -> Option<(&'a [Command], std::result::Result<Options, String>)> {
    let (last, others) = step.pipeline.commands.split_last().filter(|(last, _)| is_named(last, "FileCheck"))?;
    let flags = filecheck::Flags::parse(&last.words.iter().map(|word| &word.text).collect::<Vec<_>>());
    let is_ours = |flags: &filecheck::Flags| {
        flags.input_file.is_none() && flags.check_file.as_ref().is_none_or(|file| Path::new(file) == path)
    };
    flags.as_ref().map_or(true, is_ours).then(|| (others, flags.map(|flags| flags.options)))
}

/// The name of a program without its folder, or the `-21` of a versioned one.
fn program_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.rsplit_once('-').filter(|(_, version)| version.parse::<u8>().is_ok()).map_or(name, |(name, _)| name)
}

pub fn is_named(command: &Command, name: &str) -> bool {
    command.words.first().is_some_and(|word| program_name(&word.text) == name)
}

fn is_negated(command: &Command) -> bool {
    is_named(command, "not") && command.words.len() > 1
}

/// The index of the command whose output a test of this kind is about.
fn tool_stage(commands: &[Command], kind: Kind, other_name: Option<&str>) -> Option<usize> {
    let facts = kind.facts();
    let stage = if facts.allows_preprocessing { commands.len().checked_sub(1)? } else { 0 };
    let command = commands.get(stage).filter(|_| kind == Kind::Mc || stage + 1 == commands.len())?;
    let name = program_name(&command.words.get(usize::from(kind == Kind::Mc && is_negated(command)))?.text);
    let is_usual = name == facts.tool || name.strip_prefix("amdgpu-") == Some(facts.tool.trim_start_matches("llvm-"));
    let is_replaced = kind == Kind::Opt && other_name.is_some();
    (other_name.map(program_name) == Some(name) || (is_usual && !is_replaced)).then_some(stage)
}

fn shows_kind(commands: &[Command], kind: Kind) -> bool {
    tool_stage(commands, kind, None).is_some_and(|stage| {
        let has = |flags: &[&str]| flags.iter().any(|flag| option(&commands[stage], flag).is_some());
        match kind {
            Kind::Llc => !has(&["run-pass", "passes", "stop-after", "stop-before"]),
            Kind::Opt => {
                !has(&["disable-output"])
                    && (has(&["S"])
                        || !option(&commands[stage], "passes").is_some_and(|passes| passes.contains("print<")))
            }
            _ => true,
        }
    })
}

/// The value of a flag, after `=` or in the next word.
fn option<'a>(command: &'a Command, name: &str) -> Option<&'a str> {
    command.words.iter().enumerate().find_map(|(at, word)| {
        match word.text.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
            "" => Some(command.words.get(at + 1).map_or("", |next| &next.text)),
            rest => rest.strip_prefix('='),
        }
    })
}

/// `None` if the test names no target.
fn target(tool: &Command, source: &Source, format: &Format) -> std::result::Result<Option<&'static Target>, String> {
    if option(tool, "debug-only") == Some("isel") {
        return Ok(Some(Target::SELECTION_DAG));
    }
    let triple = option(tool, "mtriple").or_else(|| option(tool, "triple")).or_else(|| source.triple());
    let name = triple.or_else(|| option(tool, "march")).or(format.default_march.as_deref());
    name.map(|name| Target::of(name).ok_or_else(|| format!("the assembly syntax of '{name}' is not known"))).transpose()
}
