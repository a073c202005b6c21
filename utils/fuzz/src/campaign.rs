//! The loop: choose a seed, mutate it, run it, and keep what is new.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use crate::minimise::minimise;
use crate::mutate::Mutator;
use crate::worker::{Fault, Outcome, Worker, seconds_used};
use crate::{Case, Options, Target, samples};

/// How many cases with new answers are kept as seeds, and how long they may be.
const MAX_LEARNT: usize = 5000;
const MAX_LEARNT_BYTES: usize = 16 << 10;
/// Hangs, stack overflows and runaway memory have no place to tell them apart by, so several of each are saved.
const SAVED_WITHOUT_PLACE: usize = 5;
/// The extension of the file beside a saved input, which holds its flags on the first line, then the fault.
const NOTES: &str = "fault";

/// Fuzzes a target, and says how many kinds of fault it has.
pub fn run(target: &Target, options: &Options) -> Result<usize> {
    let seeds = samples::seeds(target, &options.samples)?;
    ensure!(!seeds.is_empty(), "the samples hold no seed for '{}'; name a folder that does", target.name);
    let (mutator, mut random) = (Mutator::new(target, &seeds), Rng::with_seed(options.seed));
    let mut worker = Worker::new(target, options.patience)?;
    let (mut learnt, mut answers, mut faults) = (Vec::new(), HashSet::new(), BTreeMap::<String, usize>::new());
    let (start, mut cases, mut accepted) = (Instant::now(), 0, 0);
    while start.elapsed().as_secs_f64() < options.minutes * 60.0 && options.cases != Some(cases) {
        let pool = if learnt.is_empty() || random.usize(..4) > 0 { &seeds } else { &learnt };
        let case = mutator.mutate(&pool[random.usize(..pool.len())], &mut random);
        cases += 1;
        match worker.run(&case)? {
            Outcome::Answer(complaint) => {
                accepted += u64::from(complaint.is_empty());
                if learnt.len() < MAX_LEARNT && case.input.len() < MAX_LEARNT_BYTES && answers.insert(gist(&complaint))
                {
                    learnt.push(case);
                }
            }
            Outcome::Fault(fault) => {
                let count = faults.entry(fault.kind.clone()).or_default();
                *count += 1;
                if *count <= if fault.kind.starts_with("panic") { 1 } else { SAVED_WITHOUT_PLACE } {
                    save(target, options, case, &fault, *count)?;
                }
            }
        }
    }
    drop(worker);
    faults.iter().for_each(|(kind, count)| println!("{count:>7} x {kind}"));
    let (name, seeds, answers, faults) = (target.name, seeds.len(), answers.len(), faults.len());
    let (minutes, seconds) = (start.elapsed().as_secs_f64() / 60.0, seconds_used());
    println!(
        "{name}: seeds={seeds} cases={cases} accepted={accepted} answers={answers} minutes={minutes:.1} \
         cpu-seconds={seconds:.0} faults={faults}"
    );
    Ok(faults)
}

/// A complaint without the places and names that it quotes.
fn gist(complaint: &str) -> String {
    let line = complaint.lines().next().unwrap_or_default();
    let message = line.split_once("error: ").map_or(line, |(_, message)| message);
    let unquoted = message.split(['\'', '"', '`']).next().unwrap_or_default();
    unquoted.split(' ').filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())).take(6).collect()
}

fn folder(target: &Target, options: &Options) -> PathBuf {
    options.out.join(target.name)
}

fn save(target: &Target, options: &Options, case: Case, fault: &Fault, number: usize) -> Result<()> {
    let folder = folder(target, options);
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let stem = fault.kind.replace(|character: char| !character.is_ascii_alphanumeric(), "-");
    let path = folder.canonicalize()?.join(format!("{stem}-{}-{number}.{}", options.seed, target.extension));
    let write = |case: &Case| {
        fs::write(
            path.with_extension(NOTES),
            format!("{}\n{}\n{}\n", case.flags.join(" "), fault.kind, fault.details),
        )?;
        fs::write(&path, &case.input)
    };
    // Minimising may take long enough to be interrupted.
    write(&case)?;
    write(&minimise(target, case, &fault.kind, options.patience)?)?;
    println!("{}: {}\n  saved as {}", fault.kind, fault.details.lines().next().unwrap_or_default(), path.display());
    Ok(())
}

/// Runs the saved findings, and says how many still end in a fault.
pub fn replay(target: &Target, options: &Options) -> Result<usize> {
    let folder = folder(target, options);
    let entries = fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == target.extension));
    paths.sort();
    let (mut worker, mut faults) = (Worker::new(target, options.patience)?, 0);
    for path in paths {
        let notes = fs::read_to_string(path.with_extension(NOTES)).unwrap_or_default();
        let flags = notes.lines().next().unwrap_or_default().split_whitespace().map(String::from).collect();
        match worker.run(&Case { flags, input: fs::read(&path)? })? {
            Outcome::Answer(_) => println!("{}: mended", path.display()),
            Outcome::Fault(fault) => {
                println!("{}: {}", path.display(), fault.kind);
                faults += 1;
            }
        }
    }
    Ok(faults)
}
