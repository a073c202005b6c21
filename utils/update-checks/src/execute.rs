//! Runs a plan's commands in lit's shell.

use std::path::Path;

use lit_runner::Script;
use lit_runner::shell::{Command, CommandResult, Shell};
use rayon::prelude::*;

use crate::disk::{SIZE_LIMIT, too_large};
use crate::problem::{Problem, Result};
use crate::runs::{Plan, Run, Step, is_named};

/// A command's status when its reader went away: the signal itself, or a shell's report of it.
const SIGPIPE: [i32; 2] = [-13, 141];
/// Commands that change how later ones run.
const STATEFUL: [&str; 6] = ["cd", "pushd", "popd", "export", "ulimit", "umask"];
/// How much of a failed command's errors is shown.
const ERROR_LINES: usize = 40;

/// What each run prints. They run at once unless one depends on what the script did before it.
pub fn all(plan: &Plan) -> Result<Vec<Vec<u8>>> {
    if !is_ordered(plan)? {
        let outputs = plan
            .runs
            .par_iter()
            .map(|run| pipeline(&mut plan.test.shell()?, &plan.steps[run.step], &run.commands, b"", false));
        return outputs.collect::<Vec<_>>().into_iter().collect();
    }
    let mut shell = plan.test.shell()?;
    let mut done = 0;
    let in_turn = |run: &Run| {
        prepare(&mut shell, &plan.steps[done..=run.step])?;
        done = run.step + 1;
        pipeline(&mut shell, &plan.steps[run.step], &run.commands, b"", false)
    };
    plan.runs.iter().map(in_turn).collect()
}

/// What a run prints for this input in place of the test file.
pub fn feed(plan: &Plan, run: &Run, input: &[u8]) -> Result<Vec<u8>> {
    let (mut commands, path) = (run.commands.clone(), plan.test.source_path());
    commands[0].words.retain(|word| Path::new(&word.text) != path);
    commands[0].redirects.retain(|redirect| Path::new(&redirect.target.text) != path);
    pipeline(&mut plan.test.shell()?, &plan.steps[run.step], &commands, input, run.may_fail)
}

fn is_ordered(plan: &Plan) -> Result<bool> {
    let temporary = plan.test.expand(&Script::parse(b"RUN: %t")?)?.pop().map(|line| line.text).unwrap_or_default();
    let folder = temporary.trim_matches([' ', '\'', '"']).rsplit_once('/').map_or("", |(folder, _)| folder);
    let commands = plan.runs.iter().flat_map(|run| &run.commands);
    let mut words = commands
        .flat_map(|command| command.words.iter().chain(command.redirects.iter().map(|redirect| &redirect.target)));
    let is_stateful =
        |step: &Step| STATEFUL.iter().any(|name| step.pipeline.commands.iter().any(|command| is_named(command, name)));
    Ok(words.any(|word| word.text.contains(folder)) || plan.steps.iter().any(is_stateful))
}

/// Runs the steps before the last one for the files that they leave. What they check is not our concern.
fn prepare(shell: &mut Shell, steps: &[Step]) -> Result<()> {
    for (step, next) in steps.iter().zip(&steps[1..]) {
        let commands = &step.pipeline.commands;
        let before_check = commands.iter().position(|command| is_named(command, "FileCheck")).unwrap_or(commands.len());
        if before_check > 0 && step.pipeline.connector.proceeds(0) {
            let outcome = pipeline(shell, step, &commands[..before_check], b"", false);
            if next.pipeline.connector.proceeds(0) {
                outcome?;
            }
        }
    }
    Ok(())
}

/// The output of a pipeline in which nothing failed. With `may_fail`, only a crash of its first command is a failure.
fn pipeline(shell: &mut Shell, step: &Step, commands: &[Command], input: &[u8], may_fail: bool) -> Result<Vec<u8>> {
    let failure = |what: String, errors: &str| {
        let hint = if step.has_no_break_space { " (the RUN line has a non-breaking space)" } else { "" };
        let errors: String = errors.lines().take(ERROR_LINES).map(|line| format!("\n{line}")).collect();
        Problem::at(step.line, format!("{what}{hint}\n$ {}{errors}", spell(commands)))
    };
    shell.capture_limit = SIZE_LIMIT;
    let mut results = shell.run(commands, input).map_err(|error| failure(error.to_string(), ""))?.commands;
    if shell.timed_out() {
        return Err(failure("the command reached the suite's time limit".to_owned(), ""));
    }
    let has_failed = |(index, result): &(usize, &CommandResult)| match result.status {
        0 => false,
        1..=125 if may_fail => false,
        status => !SIGPIPE.contains(&status) || index + 1 == commands.len(),
    };
    if let Some((index, result)) = results.iter().enumerate().find(has_failed) {
        let name = commands[index].words.first().map_or("", |word| &word.text);
        // With `2>&1` the errors are in the output.
        let mut errors: String = results.iter().map(|result| result.stderr.text()).collect();
        if errors.is_empty() && commands[index].redirects.iter().any(|redirect| redirect.operator == ">&") {
            errors = results.last().map(|last| last.stdout.text()).unwrap_or_default();
        }
        let ending = if result.status < 0 { "was ended by signal" } else { "failed with exit status" };
        return Err(failure(format!("{name} {ending} {}", result.status.abs()), &errors));
    }
    let output = results.pop().unwrap_or_default().stdout;
    if output.total > SIZE_LIMIT as u64 {
        return Err(failure(too_large("the output"), ""));
    }
    Ok(output.head)
}

/// A pipeline as one would type it.
pub fn spell(commands: &[Command]) -> String {
    let quoted = |word: &str| {
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=+,.:/@%".contains(c));
        if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    let spell = |command: &Command| {
        let redirects = command.redirects.iter().map(|redirect| {
            let descriptor = redirect.descriptor.map(|number| number.to_string()).unwrap_or_default();
            format!("{descriptor}{}{}", redirect.operator, quoted(&redirect.target.text))
        });
        command.words.iter().map(|word| quoted(&word.text)).chain(redirects).collect::<Vec<_>>().join(" ")
    };
    commands.iter().map(spell).collect::<Vec<_>>().join(" | ")
}
