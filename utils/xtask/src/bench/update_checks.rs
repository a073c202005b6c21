//! update-checks with `cat` for a tool, so that it is all of the cost: one file, many files, and a very large one.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::{Bench, Call};

const INSTRUCTIONS: usize = 50;

pub fn run(bench: &Bench) -> Result<()> {
    for kind in ["llc", "opt"] {
        race(bench, kind, 1, 10)?;
        race(bench, kind, 200, 10)?;
        let (small, large) = (race(bench, kind, 1, 1_000)?, race(bench, kind, 1, 10_000)?);
        ensure!(large < 30.0 * small, "update-checks takes more than linear time on {kind} tests");
    }
    Ok(())
}

/// The seconds that it takes to generate and verify the assertions of new tests.
fn race(bench: &Bench, kind: &str, files: usize, functions: usize) -> Result<f64> {
    let folder = format!("{kind}-{files}-{functions}");
    let (mut test, mut output) = (String::from("; RUN: cat %S/output | FileCheck %s\n"), String::new());
    for function in 0..functions {
        writeln!(test, "\ndefine i32 @f{function}(i32 %0) {{\n  ret i32 %0\n}}")?;
        output += &if kind == "llc" { assembly(function) } else { ir(function) };
    }
    bench.write(format!("{folder}/output"), output)?;
    let mut args = vec!["--check".to_owned(), format!("--kind={kind}"), "--tool=cat".to_owned()];
    for file in 0..files {
        args.push(bench.write(format!("{folder}/t{file}.ll"), &test)?.display().to_string());
    }
    let call = Call { status: 1, ..Call::new("update-checks", args) };
    let cost = bench.race(&format!("update-checks: {kind}, {files} x {functions} functions"), 3, &call, None)?;
    Ok(cost.time.as_secs_f64())
}

fn assembly(function: usize) -> String {
    let body: String = (0..INSTRUCTIONS).map(|n| format!("\taddl\t{n}(%rsp), %eax\n")).collect();
    format!("f{function}: # @f{function}\n# %bb.0:\n{body}\tretq\n\t.cfi_endproc\n")
}

fn ir(function: usize) -> String {
    let body: String = (0..INSTRUCTIONS).map(|n| format!("  %{} = add i32 %{n}, {n}\n", n + 1)).collect();
    format!("define i32 @f{function}(i32 %0) {{\n{body}  ret i32 %{INSTRUCTIONS}\n}}\n")
}
