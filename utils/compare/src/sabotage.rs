//! Checks the emulator's strictness: deletes one wait at a time from `llc`'s code, and counts the runs that are stopped.
//!
//! Not every deletion can be caught. A wait may be on a path that the launch does not take, repeat a later one, or only
//! order memory.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use emulator::CodeObject;

use crate::kernel::Trial;
use crate::tools::{Machine, Reference};

/// For each mnemonic, how many deletions were caught and how many were made.
pub type Score = BTreeMap<String, [usize; 2]>;

/// Deletes up to `count` of a file's waits and nops, drawn at random.
pub fn delete_waits(path: &Path, trials: &[Trial], machine: &Machine, llvm: &Reference, count: usize) -> Result<Score> {
    let listing = llvm.listing(&llvm.read_ir(path, machine)?, machine)?;
    let lines: Vec<_> = listing.lines().collect();
    let mnemonic = |n: usize| lines[n].split_whitespace().next().unwrap_or_default();
    let waits = (0..lines.len()).filter(|&n| mnemonic(n).starts_with("s_wait") || mnemonic(n).ends_with("_nop"));
    let is_stopped = |lines: &[&str]| -> Result<bool> {
        let object = CodeObject::load(&llvm.assemble(&lines.join("\n"), machine)?)?;
        Ok(trials.iter().any(|trial| object.run(&mut trial.0.clone()).is_err()))
    };
    anyhow::ensure!(!is_stopped(&lines)?, "llc's code is stopped as it is");
    let mut score = Score::new();
    for n in fastrand::Rng::with_seed(lines.len() as u64).choose_multiple(waits, count) {
        let [caught, made] = score.entry(mnemonic(n).to_owned()).or_default();
        *caught += usize::from(is_stopped(&[&lines[..n], &lines[n + 1..]].concat())?);
        *made += 1;
    }
    Ok(score)
}
