//! FileCheck's lint over a whole test. Only here are all of a test's prefixes known, so only here can a directive be
//! said to have a prefix that no RUN line uses.

use std::path::Path;

use filecheck::{Flags, Mistake};

use crate::outcome::{Code, Outcome};
use crate::script::conditional::Choice;
use crate::{Script, ScriptError, Test, shell};

/// What a test's commands say about how it is checked.
#[derive(Default)]
struct Survey {
    calls: Vec<Flags>,
    /// Whether the file holds other files, which may have directives of their own.
    is_split: bool,
    /// Whether there may be calls that could not be read.
    is_partial: bool,
}

impl Survey {
    fn line(&mut self, text: &str, is_nested: bool) {
        let Ok(line) = shell::parse(text) else { return self.is_partial = true };
        for args in line.pipelines.iter().flat_map(|pipeline| &pipeline.commands).map(shell::without_prefixes) {
            let is_named =
                |word: &str, name| Path::new(word).file_name().is_some_and(|last| last.eq_ignore_ascii_case(name));
            self.is_split |= args.first().is_some_and(|program| is_named(program, "split-file"));
            if let Some(at) = args.iter().position(|word| is_named(word, "FileCheck")) {
                let flags = Flags::parse(&args[at..]);
                self.is_partial |= flags.is_err();
                self.calls.extend(flags);
            } else if !is_nested {
                // As in `sh -c '... | FileCheck ...'`.
                args.iter().filter(|word| word.contains("FileCheck ")).for_each(|word| self.line(word, true));
            }
        }
    }
}

/// The failure of a test that has findings.
pub fn check(test: &Test, script: &Script) -> Result<Option<Outcome>, ScriptError> {
    let mut survey = Survey::default();
    test.expand(script)?.iter().for_each(|line| survey.line(&line.text, false));
    if script.has_conditionals() {
        // A prefix is in use even if its RUN line is for another machine.
        for line in [true, false].into_iter().flat_map(|holds| test.expand_for(script, Choice::Always(holds))).flatten()
        {
            survey.line(&line.text, false);
        }
    }
    let file = test.source_path();
    let is_check_file = survey.calls.iter().any(|call| call.check_file.as_deref() == Some(file.as_os_str()));
    if !is_check_file && (survey.is_split || !survey.calls.is_empty()) {
        return Ok(None);
    }
    let text = std::fs::read(&file).map_err(|error| ScriptError::new(1, tool::describe(&error)))?;
    let mut warnings = filecheck::lint(&text, survey.calls.iter().map(|call| &call.options));
    warnings.retain(|warning| warning.mistake != Mistake::UnusedPrefix || !survey.is_partial);
    let report = |warning: &filecheck::Warning| {
        format!("{}:{}:{}: error: {}\n", file.display(), warning.line, warning.column, warning.message)
    };
    let output: String = warnings.iter().map(report).collect();
    Ok(warnings.first().map(|first| Outcome { line: Some(first.line), ..Outcome::new(Code::FAIL, output) }))
}
