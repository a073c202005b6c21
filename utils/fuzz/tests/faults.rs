//! The fuzzer finds, names, minimises and replays each kind of fault, in targets that have one planted.
//!
//! With `FUZZ_PLANTED_FAULTS` set, this program is the fuzzer of those targets.

use std::hint::black_box;
use std::process::{Command, ExitCode};

use fuzz::{Case, Target};

const CHILD: &str = "FUZZ_PLANTED_FAULTS";

const fn target(name: &'static str, run: fn(&Case) -> String) -> Target {
    let seeds = |sample: &fuzz::Sample<'_>| vec![Case { flags: Vec::new(), input: sample.bytes.into() }];
    Target { name, extension: "txt", is_binary: false, flags: Vec::new, seeds, run }
}

/// Has the fault for a bracket, which the sample lacks.
fn planted(case: &Case, fault: fn() -> usize) -> String {
    if case.input.contains(&b'(') { fault().to_string() } else { String::new() }
}

fn recurse(depth: usize) -> usize {
    if black_box(depth) == usize::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

const TARGETS: [Target; 5] = [
    target("sound", |case| planted(case, || 0)),
    target("panic", |case| planted(case, || panic!("planted"))),
    target("hang", |case| planted(case, || (0..usize::MAX).map(black_box).fold(0, usize::max))),
    target("stack", |case| planted(case, || recurse(0))),
    target("memory", |case| planted(case, || black_box(vec![0u8; 2 << 30]).len())),
];

fn main() -> ExitCode {
    if std::env::var_os(CHILD).is_some() {
        return fuzz::main(&TARGETS);
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("sample"), "one two\nthree 4\n").unwrap();
    let fuzz = |name: &str, more: &str| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env(CHILD, "1").current_dir(&folder).args([name, "sample", "--out=.", "--seed=1", more]);
        let output = command.arg(if name == "hang" { "--patience=0.05" } else { "--patience=5" }).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    let (status, report) = fuzz("sound", "--cases=600");
    assert!(status == Some(0) && report.contains("cases=600") && report.contains("faults=0"), "{report}");
    for (name, kind) in
        [("panic", "panic at"), ("hang", "hang"), ("stack", "stack overflow"), ("memory", "runaway memory")]
    {
        // Only Linux counts mappings against the limit of memory.
        if name == "memory" && !cfg!(target_os = "linux") {
            continue;
        }
        let (status, report) = fuzz(name, "--cases=600");
        assert!(status == Some(1) && report.starts_with(kind), "{report}");
        let saved = report.lines().find_map(|line| line.strip_prefix("  saved as ")).unwrap();
        assert_eq!(std::fs::read(saved).unwrap(), b"(");
        let (status, report) = fuzz(name, "--replay");
        assert!(
            status == Some(1) && report.contains(&format!("{saved}: {kind}")[saved.rfind('/').unwrap()..]),
            "{report}"
        );
    }
    ExitCode::SUCCESS
}
