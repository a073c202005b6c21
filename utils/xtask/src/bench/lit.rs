//! lit on cheap tests, where the runner is all of the cost, and on a very large suite, which its library runs too.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{Bench, Call};

const PYTHON_CONFIG: &str = "import os, lit.formats
config.name = 'bench'
config.test_format = lit.formats.ShTest()
config.suffixes = ['.txt']
config.environment['PATH'] = lit_config.params['path'] + os.pathsep + os.environ['PATH']
";
const PIPELINE: &str = "grep ^mov %s | FileCheck %s";

pub fn run(bench: &Bench) -> Result<()> {
    race(bench, "one", 1, PIPELINE)?;
    race(bench, "pipeline", 1000, PIPELINE)?;
    race(bench, "large", 10_000, PIPELINE)?;
    race(bench, "builtins", 200, "echo a > %t && cat %t | count 1 && not diff %t %s")?;
    scale(bench)
}

fn race(bench: &Bench, name: &str, count: usize, run_line: &str) -> Result<()> {
    bench.write(format!("{name}/lit.cfg.py"), PYTHON_CONFIG)?;
    let checks: String = (0..20).map(|i| format!("mov r1, {i}\n# CHECK: mov r{{{{[0-9]+}}}}, {i}\n")).collect();
    write_tests(bench, name, count, &format!("# RUN: {run_line}\n{checks}"))?;
    let call = |tools: &Path| Call::new("lit", ["-q", &format!("-Dpath={}", tools.display()), name]);
    let theirs = bench.reference.as_deref().map(call);
    let rounds = match count {
        1 => 7,
        ..=1000 => 2,
        _ => 1,
    };
    bench.race(&format!("lit: {name} ({count})"), rounds, &call(&bench.ours), theirs.as_ref()).map(drop)
}

/// Time must follow the number of tests, and memory stay small.
fn scale(bench: &Bench) -> Result<()> {
    let library = bench.example("wavelit-lit-runner", "commands")?;
    let mut costs = Vec::new();
    for count in [10_000, 100_000] {
        let name = format!("scale{count}");
        bench.write(format!("{name}/lit.toml"), "suffixes = ['.txt']\nexec-root = '../out'\n")?;
        write_tests(bench, &name, count, "RUN: echo word | FileCheck %s\nCHECK: word\n")?;
        let cost = bench.race(&format!("lit: {count} tests"), 2, &Call::new("lit", ["-q", &name]), None)?;
        let micros = cost.time.as_secs_f64() * 1e6 / count as f64;
        println!("  {micros:.1} µs a test");
        costs.push(micros);
        ensure!(cost.megabytes < 300.0, "lit needs over 300 MB for {count} tests");
        if let Some(library) = &library {
            bench.race(&format!("lit: library, {count} tests on one thread"), 2, &Call::new(library, [&name]), None)?;
        }
    }
    ensure!(costs[1] < 2.0 * costs[0], "lit takes more than linear time");
    Ok(())
}

fn write_tests(bench: &Bench, suite: &str, count: usize, text: &str) -> Result<()> {
    (0..count).try_for_each(|n| bench.write(format!("{suite}/d{}/t{n}.txt", n / 50), text).map(drop))
}
