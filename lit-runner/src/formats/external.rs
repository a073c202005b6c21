//! Running a test's lines as one bash script.

use std::convert::Infallible;

use super::transcript::{CAPTURE_LIMIT, Job, NO_BREAK_SPACE, Transcript};
use crate::shell::words::READ_FILE;
use crate::shell::{Command, Shell, find_in_path};
use crate::text::{NO_BREAK_SPACES, replace_braced, shell_quote};
use crate::{RunLine, Test, platform, shell};

pub fn run(job: &Job<'_>) -> Transcript {
    let settings = &job.test.suite.settings;
    let file = job.temp_base.with_added_extension("script");
    if let Err(error) = std::fs::write(&file, script(job.test, job.lines)) {
        return Transcript::fault(&format!("cannot write {}: {}", file.display(), tool::describe(&error)));
    }
    let bash =
        settings.test_environment(&[]).get(std::ffi::OsStr::new("PATH")).and_then(|path| find_in_path("bash", path));
    let words = [bash.unwrap_or_else(|| platform::PLAIN_SHELL.into()), file].map(|path| path.display().to_string());
    let mut shell = Shell::new(job.test, job.cwd.clone());
    if settings.watch {
        // Where bash's syntax is beyond our parser, the line's files go unwatched.
        let pipelines =
            job.lines.iter().filter_map(|line| shell::parse(&line.text).ok()).flat_map(|line| line.pipelines);
        pipelines.flat_map(|pipeline| pipeline.commands).for_each(|command| shell.note_files(&command));
    }
    let mut transcript = capture(job.test, shell, Command::new(settings.valgrind.iter().chain(&words)));
    if transcript.status != 0 {
        for line in job.lines.iter().filter(|line| line.text.contains(NO_BREAK_SPACES)) {
            transcript.stderr += &format!("# note: {}: {NO_BREAK_SPACE}\n", line.label);
        }
    }
    transcript
}

/// Runs one program and keeps its streams as they are.
pub fn capture(test: &Test, mut shell: Shell, command: Command) -> Transcript {
    shell.capture_limit = CAPTURE_LIMIT;
    let mut transcript = match shell.run(&[command], b"") {
        Ok(result) => Transcript {
            stdout: result.commands[0].stdout.text(),
            stderr: result.commands[0].stderr.text(),
            status: result.status,
            leaks: Vec::from_iter(result.commands[0].leaked.then(|| "the test".into())),
            ..Transcript::default()
        },
        Err(error) => Transcript::fault(&error.to_string()),
    };
    transcript.close(&mut shell, test);
    transcript
}

fn script(test: &Test, lines: &[RunLine]) -> String {
    let mut script = String::from(if test.config.pipefail { "set -o pipefail;" } else { "" });
    // macOS drops these when it starts a shell.
    for (name, value) in
        test.config.environment.iter().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"DYLD_"))
    {
        script += &format!("export {}={};", name.display(), shell_quote(&value.to_string_lossy()));
    }
    for (name, program) in &test.config.tools {
        script += &format!("function {name} {{ command {} \"$@\"; }};", shell_quote(program));
    }
    format!("{script}set -x;{{ {}; }}\n", lines.iter().map(announced).collect::<Vec<_>>().join("; } &&\n{ "))
}

/// A line, after an `echo` that names it and is kept out of the shell's trace.
fn announced(line: &RunLine) -> String {
    let announce =
        |message: String| format!("{{ set +x; }} 2>/dev/null && echo {message} >&2 && {{ set -x; }} 2>/dev/null");
    let label = shell_quote(&line.label);
    if line.text.is_empty() {
        return announce(format!("{label} has no command after substitutions"));
    }
    let mut checks = String::new();
    let Ok(text) = replace_braced(&line.text, READ_FILE, |file| {
        // A failure inside `$(...)` would go unnoticed.
        checks += &format!(" && test -e {}", shell_quote(file));
        Ok::<_, Infallible>(format!("$(cat {})", shell_quote(file)))
    });
    let text = text + &checks;
    format!("{} && {{ {text}; }}", announce(format!("{} \\# {label}", shell_quote(&text))))
}
