//! `cargo xtask compare`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use compare::kernel::{self, Tally};
use compare::random::{Features, Options, Program};
use compare::tools::Compiler;
use rayon::prelude::*;

/// Checks amdgpu-llc's code by running it. WAVELIT_REFERENCE names the folder that holds LLVM's bin/
#[derive(Parser)]
#[command(bin_name = "cargo xtask compare", arg_required_else_help = true)]
struct Flags {
    /// .ll and .cl files, or folders of them, to compare with llc's code
    paths: Vec<PathBuf>,
    /// Check this many random programs against results computed on the host
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    random: u64,
    /// The first program's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The most statements in a random kernel
    #[arg(long, default_value_t = Options::STATEMENTS)]
    statements: usize,
    /// What random programs may contain, such as LOOPS|MEMORY [default: all]
    #[arg(long, value_parser = parse_features)]
    features: Option<Features>,
    /// Check the value of every statement
    #[arg(long)]
    trace: bool,
    /// Save the random programs that fail here
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// The processors
    #[arg(long, value_delimiter = ',', default_values = compare::PROCESSORS)]
    mcpu: Vec<String>,
    /// Run only llc's code, which checks the emulator
    #[arg(long)]
    reference: bool,
    /// The amdgpu-llc to check [default: the one beside this program]
    #[arg(long, value_name = "PROGRAM")]
    compiler: Option<PathBuf>,
    /// More flags for amdgpu-llc
    #[arg(last = true)]
    compiler_flags: Vec<String>,
}

fn parse_features(text: &str) -> Result<Features> {
    bitflags::parser::from_str(text).map_err(|error| anyhow!("{error}"))
}

fn main() -> ExitCode {
    match run(&Flags::parse()) {
        Ok(0) => return ExitCode::SUCCESS,
        Ok(_) => {}
        Err(error) => eprintln!("error: {error:#}"),
    }
    ExitCode::FAILURE
}

/// Gives the number of failures.
fn run(flags: &Flags) -> Result<usize> {
    let beside = std::env::current_exe()?.with_file_name("amdgpu-llc");
    let ours = Compiler::Ours(flags.compiler.clone().unwrap_or(beside), flags.compiler_flags.clone());
    let reference = || Compiler::reference().context("set WAVELIT_REFERENCE to the folder that holds LLVM's bin/");
    ensure!(flags.random > 0 || !flags.paths.is_empty(), "name some kernels, or give --random");
    let mut failures = 0;
    if !flags.paths.is_empty() {
        failures += compare_files(flags, &reference()?, Some(&ours).filter(|_| !flags.reference))?;
    }
    if flags.random > 0 {
        failures += check_random(flags, &if flags.reference { reference()? } else { ours });
    }
    Ok(failures)
}

/// Checks each case on each processor, and prints the failures as they come. Gives the rest, and their number.
fn check_all<C: Sync, P, T: Send>(
    cases: &[C],
    flags: &Flags,
    prepare: impl Fn(&C) -> Result<P> + Sync,
    check: impl Fn(&C, &P, &str) -> Result<T> + Sync,
) -> (Vec<T>, usize) {
    let passes = |case: &C| -> Vec<T> {
        let Ok(prepared) = prepare(case).map_err(|error| eprintln!("FAIL {error:#}")) else { return Vec::new() };
        let check =
            |processor: &String| check(case, &prepared, processor).map_err(|e| eprintln!("FAIL {processor} {e:#}"));
        flags.mcpu.iter().flat_map(check).collect()
    };
    let passed: Vec<_> = cases.par_iter().flat_map_iter(passes).collect();
    let failures = cases.len() * flags.mcpu.len() - passed.len();
    (passed, failures)
}

fn compare_files(flags: &Flags, reference: &Compiler, ours: Option<&Compiler>) -> Result<usize> {
    let mut files = Vec::new();
    for path in &flags.paths {
        files.extend(kernel_files(path).with_context(|| path.display().to_string())?);
    }
    let launches =
        |file: &PathBuf| kernel::launches(file, &flags.mcpu[0], reference).with_context(|| file.display().to_string());
    let (tallies, failures) = check_all(&files, flags, launches, |file, trials, processor| {
        kernel::compare(file, trials, processor, reference, ours).with_context(|| file.display().to_string())
    });
    let sum = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    let (exact, near) = (sum(|tally| tally.exactly), sum(|tally| tally.within_tolerance));
    let launches = match ours {
        Some(_) => format!("{exact} launches agree exactly, {near} within tolerance"),
        None => format!("{} launches ran clean", exact + near),
    };
    println!("{} files on {} processors: {failures} failed; {launches}", files.len(), flags.mcpu.len());
    Ok(failures)
}

fn kernel_files(path: &Path) -> Result<Vec<PathBuf>> {
    if path.metadata()?.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "ll" || extension == "cl"));
    ensure!(!files.is_empty(), "there is no .ll or .cl file");
    files.sort();
    Ok(files)
}

fn check_random(flags: &Flags, compiler: &Compiler) -> usize {
    let all = if flags.reference { Features::all() - Features::BEYOND_LLC } else { Features::all() };
    let seeds: Vec<_> = (0..flags.random).map(|n| flags.seed.wrapping_add(n)).collect();
    let (_, failures) = check_all(
        &seeds,
        flags,
        |_| Ok(()),
        |&seed, (), processor| {
            let (features, wave_size) = (flags.features.unwrap_or(all), compare::wave_size(processor));
            let program = Program::generate(
                seed,
                &Options { features, statements: flags.statements, wave_size, trace: flags.trace },
            );
            let outcome = compiler.compile(&program.ir, processor).and_then(|code| program.check(&code));
            if let (Err(_), Some(folder)) = (&outcome, &flags.keep) {
                program.save(folder, &format!("{seed}-{processor}")).context("cannot save the program")?;
            }
            outcome.with_context(|| format!("seed {seed} ({} lines)", program.ir.lines().count()))
        },
    );
    println!(
        "{} random programs on {} processors by {}: {failures} failed",
        seeds.len(),
        flags.mcpu.len(),
        compiler.name()
    );
    failures
}
