//! `cargo xtask compare`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use compare::kernel::{self, Tally, Trial};
use compare::random::{Features, Options, Program};
use compare::sabotage::{self, Score};
use compare::tools::{Compiler, Machine, Ours, Reference};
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
    /// The processors, each with any features: gfx1100:+wavefrontsize64
    #[arg(long, value_delimiter = ',', default_values = compare::PROCESSORS, value_parser = |text: &str| anyhow::Ok(Machine::new(text)))]
    mcpu: Vec<Machine>,
    /// Have LLVM optimise the IR first [default: 2 for OpenCL, else not at all]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
    level: Option<u8>,
    /// Run only llc's code, which checks the emulator
    #[arg(long)]
    reference: bool,
    /// Delete this many waits from llc's code for each file, one at a time, and count the runs that are stopped
    #[arg(long, value_name = "COUNT", requires = "paths", conflicts_with = "random")]
    delete_waits: Option<usize>,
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
    ensure!(flags.random > 0 || !flags.paths.is_empty(), "name some kernels, or give --random");
    let beside = std::env::current_exe()?.with_file_name("amdgpu-llc");
    let ours = Ours { program: flags.compiler.clone().unwrap_or(beside), flags: flags.compiler_flags.clone() };
    let needs_llvm = flags.reference || flags.level.is_some() || !flags.paths.is_empty();
    let llvm = needs_llvm.then(|| Reference::find(flags.level)).transpose()?;
    let mut failures = 0;
    if let Some(llvm) = llvm.as_ref().filter(|_| !flags.paths.is_empty()) {
        failures += match flags.delete_waits {
            Some(count) => delete_waits(flags, llvm, count)?,
            None => compare_files(flags, llvm, (!flags.reference).then_some(&ours))?,
        };
    }
    if flags.random > 0 {
        failures += match &llvm {
            Some(llvm) if flags.reference => check_random(flags, Some(llvm), llvm),
            _ => check_random(flags, llvm.as_ref(), &ours),
        };
    }
    Ok(failures)
}

/// Checks each case on each processor, and prints the failures as they come. Gives the rest, and their number.
fn check_all<C: Sync, P, T: Send>(
    cases: &[C],
    flags: &Flags,
    prepare: impl Fn(&C) -> Result<P> + Sync,
    check: impl Fn(&C, &P, &Machine) -> Result<T> + Sync,
) -> (Vec<T>, usize) {
    let passes = |case: &C| -> Vec<T> {
        let Ok(prepared) = prepare(case).map_err(|error| eprintln!("FAIL {error:#}")) else { return Vec::new() };
        let check = |machine| check(case, &prepared, machine).map_err(|error| eprintln!("FAIL {machine} {error:#}"));
        flags.mcpu.iter().flat_map(check).collect()
    };
    let passed: Vec<_> = cases.par_iter().flat_map_iter(passes).collect();
    let failures = cases.len() * flags.mcpu.len() - passed.len();
    (passed, failures)
}

/// The same for the named files, with their launches.
fn check_files<T: Send>(
    flags: &Flags,
    llvm: &Reference,
    check: impl Fn(&Path, &[Trial], &Machine) -> Result<T> + Sync,
) -> Result<(Vec<T>, usize)> {
    let name = |path: &Path| path.display().to_string();
    let mut files = Vec::new();
    for path in &flags.paths {
        files.extend(kernel_files(path).with_context(|| name(path))?);
    }
    let launches = |file: &PathBuf| kernel::launches(file, &flags.mcpu[0], llvm).with_context(|| name(file));
    let (passed, failures) = check_all(&files, flags, launches, |file, trials, machine| {
        check(file, trials, machine).with_context(|| name(file))
    });
    println!("{} files on {} processors: {failures} failed", files.len(), flags.mcpu.len());
    Ok((passed, failures))
}

fn compare_files(flags: &Flags, llvm: &Reference, ours: Option<&Ours>) -> Result<usize> {
    let (tallies, failures) =
        check_files(flags, llvm, |file, trials, machine| kernel::compare(file, trials, machine, llvm, ours))?;
    let sum = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    let (exact, near) = (sum(|tally| tally.exactly), sum(|tally| tally.within_tolerance));
    match ours {
        Some(_) => println!("{exact} launches agree exactly, {near} within tolerance"),
        None => println!("{} launches ran clean", exact + near),
    }
    Ok(failures)
}

fn delete_waits(flags: &Flags, llvm: &Reference, count: usize) -> Result<usize> {
    let (scores, failures) =
        check_files(flags, llvm, |file, trials, machine| sabotage::delete_waits(file, trials, machine, llvm, count))?;
    let mut total = Score::new();
    for (mnemonic, [caught, made]) in scores.into_iter().flatten() {
        let sum = total.entry(mnemonic).or_default();
        *sum = [sum[0] + caught, sum[1] + made];
    }
    total.iter().for_each(|(mnemonic, [caught, made])| println!("{mnemonic}: {caught} of {made} deletions caught"));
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

fn check_random(flags: &Flags, optimiser: Option<&Reference>, compiler: &dyn Compiler) -> usize {
    let all = if flags.reference { Features::all() - Features::BEYOND_LLC } else { Features::all() };
    let (features, statements, trace) = (flags.features.unwrap_or(all), flags.statements, flags.trace);
    let wave_sizes: BTreeSet<_> = flags.mcpu.iter().map(Machine::wave_size).collect();
    let generate = |&seed: &u64| {
        let program =
            |&wave_size| (wave_size, Program::generate(seed, &Options { features, statements, wave_size, trace }));
        Ok(wave_sizes.iter().map(program).collect::<BTreeMap<_, _>>())
    };
    let check = |seed, program: &Program, machine: &Machine| {
        let ir = optimiser.map_or_else(|| Ok(program.ir.clone()), |llvm| llvm.optimise(&program.ir, machine))?;
        let outcome = compiler.compile(&ir, machine).and_then(|code| program.check(&code));
        if let (Err(_), Some(folder)) = (&outcome, &flags.keep) {
            program.save(&ir, folder, &format!("{seed}-{machine}")).context("cannot save the program")?;
        }
        outcome.with_context(|| format!("{} lines", ir.lines().count()))
    };
    let seeds: Vec<_> = (0..flags.random).map(|n| flags.seed.wrapping_add(n)).collect();
    let (_, failures) = check_all(&seeds, flags, generate, |&seed, programs, machine| {
        check(seed, &programs[&machine.wave_size()], machine).with_context(|| format!("seed {seed}"))
    });
    let (count, name) = (flags.mcpu.len(), compiler.name());
    println!("{} random programs on {count} processors by {name}: {failures} failed", seeds.len());
    failures
}
