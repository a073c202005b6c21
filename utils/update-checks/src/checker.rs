//! What FileCheck does for us: it recognises the old assertions, and verifies the new ones.

use filecheck::{Kind, Options, Scanner};
use rustc_hash::FxHashMap;

use crate::problem::{Problem, Result};
use crate::runs::{Prefix, Run};
use crate::source::Source;

/// A comment line that is an assertion under one of the prefixes being regenerated.
pub struct Directive<'a> {
    pub prefix: Prefix,
    pub role: Role,
    pub pattern: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Label,
    Same,
    Line,
    /// `-NOT` and `-DAG`, which are never generated.
    HandWritten,
}

/// The replaceable directive of each line. Like LLVM's scripts, we leave `-COUNT` and `{LITERAL}` where they are.
pub fn directives<'a>(source: &'a Source, prefixes: &[String]) -> Vec<Option<Directive<'a>>> {
    let numbers: FxHashMap<_, _> = prefixes.iter().map(String::as_str).zip(0..).collect();
    let scanner = Scanner::new(prefixes.iter().map(String::as_str), []);
    let read = |line: &'a str| {
        let comment =
            [";", "#", "//"].iter().find_map(|marker| line.trim_ascii_start().strip_prefix(marker))?.trim_ascii_start();
        let found = scanner.scan(comment.as_bytes()).next().filter(|found| found.start == 0 && !found.literal)?;
        let role = match found.kind {
            Kind::Label => Role::Label,
            Kind::Same => Role::Same,
            Kind::Plain | Kind::Next | Kind::Empty => Role::Line,
            Kind::Not | Kind::Dag => Role::HandWritten,
            _ => return None,
        };
        Some(Directive { prefix: *numbers.get(found.prefix)?, role, pattern: comment[found.pattern].trim() })
    };
    source.lines().map(read).collect()
}

/// Checks generated assertions against a RUN line's output, with that line's options.
pub fn verify(run: &Run, assertions: &str, output: &[u8]) -> Result<()> {
    // What is forbidden between matches is the author's assertion, not ours.
    let options = Options { implicit_check_not: Vec::new(), allow_unused_prefixes: true, ..run.options.clone() };
    if options.scanner().scan(assertions.as_bytes()).all(|directive| directive.kind == Kind::Comment) {
        return Ok(());
    }
    options.check(assertions, output).map_err(|error| {
        let report = error.to_string().replace("<checks>", "<new file>").replace("<input>", "<output>");
        let first =
            report.split("\nInput file: ").next().unwrap_or_default().lines().take(12).collect::<Vec<_>>().join("\n");
        Problem::at(run.line, format!("FileCheck would reject the new assertions for this RUN line:\n{first}"))
    })
}
