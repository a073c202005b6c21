//! Check files and their patterns, with the lint.

use std::collections::BTreeSet;

use filecheck::{Directive, Flags, Kind};

use super::{call, words};
use crate::mutate::lines;
use crate::{Case, Sample, Target};

const LINES_PER_SEED: usize = 30;

pub const CHECKS: Target = Target {
    name: "checks",
    extension: "txt",
    is_binary: false,
    flags: || {
        words(
            "-v -vv --color --ignore-case --match-full-lines --strict-whitespace --enable-var-scope --allow-empty \
             --allow-deprecated-dag-overlap --dump-input=always --dump-input=never --dump-input-context=0 \
             --dump-input-filter=annotation --implicit-check-not={{[0-9]x}} -DVAR=text -D#%X,N=255",
        )
    },
    seeds,
    run,
};

fn check(line: &[u8]) -> Option<Directive<'_>> {
    let is_check = |prefix: &str| {
        !["RUN", "COM", "NOTE"].contains(&prefix) && !prefix.contains(|character: char| character.is_lowercase())
    };
    Directive::leading(line).filter(|directive| is_check(directive.prefix))
}

fn seeds(sample: &Sample<'_>) -> Vec<Case> {
    let lines = lines(sample.bytes);
    let with_checks = lines.chunks(LINES_PER_SEED).filter(|chunk| chunk.iter().any(|line| check(line).is_some()));
    with_checks.map(|chunk| Case { flags: Vec::new(), input: chunk.concat() }).collect()
}

/// The input is the check file without the names of directives, so that many of them match.
fn run(case: &Case) -> String {
    let (mut prefixes, mut input) = (BTreeSet::new(), Vec::new());
    for line in lines(&case.input) {
        let directive = check(line);
        prefixes.extend(directive.as_ref().map(|directive| format!("--check-prefix={}", directive.prefix)));
        match directive {
            Some(Directive { kind: Kind::Not, .. }) => {}
            Some(directive) => input.extend(&line[directive.pattern.start..]),
            None => input.extend(line),
        }
    }
    std::fs::write("input", &input).expect("the working directory is writable");
    let fixed = ["FileCheck", "-", "--input-file=input", "--allow-unused-prefixes"];
    let flags: Vec<_> = case.flags.iter().cloned().chain(prefixes.into_iter().take(3)).collect();
    let complaint = call(filecheck::run, &fixed, &flags, &case.input);

    let args: Vec<_> = fixed.into_iter().chain(flags.iter().map(String::as_str)).collect();
    let options = Flags::parse(&args).expect("the flags are sound").options;
    // The program reads only the lines that have a prefix, and the library all. It also refuses what LLVM only prints.
    let passes = options.check(&case.input, &input).is_ok();
    assert!(!passes || complaint.is_empty(), "the library passes what the program fails");
    for warning in filecheck::lint(&case.input, [&options]) {
        assert!(case.input.get(warning.span).is_some(), "a warning lies outside the text");
    }
    complaint
}
