//! FileCheck on a small call, a large check file, long `CHECK-DAG` groups, hard regexes and a very large input.

use anyhow::{Result, ensure};

use super::measure::Cost;
use super::{Bench, Call};

const DAG_LINES: usize = 4000;
const LARGE_INPUT: usize = 100_000_000;

pub fn run(bench: &Bench) -> Result<()> {
    ordered(bench, "20 checks", 20, 1, 50)?;
    ordered(bench, "200 checks", 200, 1, 50)?;
    library(bench)?;
    ordered(bench, "1 MB of checks, 10 prefixes", 2500, 10, 10)?;
    unordered(bench)?;
    hard_regexes(bench)?;
    large_input(bench)
}

fn call(bench: &Bench, checks: &str, input: &str) -> Result<Call> {
    let mut call = Call::new("FileCheck", [bench.write("checks", checks)?]);
    call.stdin = Some(bench.write("input", input)?);
    Ok(call)
}

fn race(bench: &Bench, label: &str, rounds: usize, call: &Call) -> Result<Cost> {
    bench.race(&format!("FileCheck: {label}"), rounds, call, Some(call))
}

fn instruction(index: usize) -> String {
    format!("\tv_add_u32_e32 v{}, {index}, v{}\n", index % 97, index % 89)
}

/// Generated assertions: the same lines under each of several prefixes, of which every other is in use.
fn ordered(bench: &Bench, label: &str, lines: usize, prefixes: usize, rounds: usize) -> Result<()> {
    let (mut checks, mut input) = (String::new(), String::new());
    for index in 0..lines * prefixes {
        let prefix = index / lines;
        checks += &format!("; GFX{prefix}{}:{}", if index % 20 == 0 { "" } else { "-NEXT" }, instruction(index));
        input.extend(prefix.is_multiple_of(2).then(|| instruction(index)));
    }
    let mut call = call(bench, &checks, &input)?;
    call.args.extend((0..prefixes).step_by(2).map(|prefix| format!("--check-prefix=GFX{prefix}").into()));
    race(bench, label, rounds, &call).map(drop)
}

/// The library in a program that calls it a thousand times.
fn library(bench: &Bench) -> Result<()> {
    let Some(caller) = bench.example("wavelit-filecheck", "repeat")? else { return Ok(()) };
    for lines in [20, 200] {
        let input: String = (0..lines).map(instruction).collect();
        let checks: String = input.split_inclusive('\n').flat_map(|line| ["CHECK:", line]).collect();
        let mut repeat = Call::new(&caller, ["1000", "checks"]);
        repeat.stdin = call(bench, &checks, &input)?.stdin;
        bench.race(&format!("FileCheck: library, 1000 x {lines} checks"), 5, &repeat, None)?;
    }
    Ok(())
}

fn unordered(bench: &Bench) -> Result<()> {
    let input: String = (0..DAG_LINES).map(instruction).collect();
    let check = |index| format!("CHECK-DAG: v_add_u32_e32 [[R{index}:v[0-9]+]], {index}, {{{{v[0-9]+}}}}\n");
    // The multiplier shares no factor with the count, so this is a shuffle.
    let distinct: String = (0..DAG_LINES).map(|index| check(index * 1237 % DAG_LINES)).collect();
    race(bench, &format!("{DAG_LINES} CHECK-DAG, all different"), 1, &call(bench, &distinct, &input)?)?;
    let alike = "CHECK-DAG: v_add_u32_e32 {{v[0-9]+}}, {{[0-9]+}},\n".repeat(DAG_LINES);
    // The reference would take a minute.
    bench
        .race(&format!("FileCheck: {DAG_LINES} CHECK-DAG, all alike"), 3, &call(bench, &alike, &input)?, None)
        .map(drop)
}

/// Patterns that take a plain backtracker exponential or cubic time, on one long line.
fn hard_regexes(bench: &Bench) -> Result<()> {
    let checks = "CHECK-NOT: {{(a|aa)+(a*)*[bc]}}\nCHECK-NOT: {{.*}}a{{.*}}a{{.*[bc]}}\n";
    race(bench, "nested repetitions, 1 MB line", 2, &call(bench, checks, &"a".repeat(1_000_000))?).map(drop)
}

fn large_input(bench: &Bench) -> Result<()> {
    let mut call = call(bench, "CHECK: first\nCHECK: last {{[0-9]+}}\n", "")?;
    // A child's peak memory counts this process's, so the input is never held here whole.
    let block: String = (0..1000).map(instruction).collect();
    let mut file = std::fs::File::create(bench.scratch.join("input"))?;
    let blocks = std::iter::repeat_n(&*block, LARGE_INPUT / block.len());
    ["first\n"]
        .into_iter()
        .chain(blocks)
        .chain(["last 1\n"])
        .try_for_each(|text| std::io::Write::write_all(&mut file, text.as_bytes()))?;
    let pass = race(bench, "100 MB input, passing", 2, &call)?;
    bench.write("checks", "CHECK: first\nCHECK: lost {{[0-9]+}}\n")?;
    call.status = 1;
    let failure = race(bench, "100 MB input, failing", 2, &call)?;
    println!("  a failure takes {:.2} times as long as a pass", failure.time.div_duration_f64(pass.time));
    ensure!(failure.megabytes * 1e6 < 3.0 * LARGE_INPUT as f64, "a failure needs over three times the input's size");
    Ok(())
}
