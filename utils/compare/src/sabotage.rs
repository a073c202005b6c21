//! Checks the emulator's strictness: deletes one wait at a time from `llc`'s code, and counts the runs that are stopped.
//!
//! Not every deletion can be caught: a wait may be covered by another, be needed only on another path, or only order
//! memory.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use emulator::CodeObject;

use crate::kernel::Trial;
use crate::tools::{Machine, Reference};

/// For each mnemonic, how many deletions were caught and how many were made.
pub type Score = BTreeMap<String, [usize; 2]>;

/// Deletes up to `count` of a file's waits and nops, drawn at random from those that its launches reach.
pub fn delete_waits(path: &Path, trials: &[Trial], machine: &Machine, llvm: &Reference, count: usize) -> Result<Score> {
    let listing = llvm.listing(&llvm.read_ir(path, machine)?, machine)?;
    let lines: Vec<_> = listing.lines().collect();
    let mnemonic = |n: usize| lines[n].split_whitespace().next().unwrap_or_default();
    let waits = (0..lines.len()).filter(|&n| mnemonic(n).starts_with("s_wait") || mnemonic(n).ends_with("_nop"));
    let is_stopped = |n: usize, instead: &str| -> Result<bool> {
        let changed = [&lines[..n], &[instead], &lines[n + 1..]].concat().join("\n");
        let object = CodeObject::load(&llvm.assemble(&changed, machine)?)?;
        Ok(trials.iter().any(|trial| object.run(&mut trial.0.clone()).is_err()))
    };
    anyhow::ensure!(!is_stopped(0, lines[0])?, "llc's code is stopped as it is");
    let (mut waits, mut score, mut left) = (waits.collect::<Vec<_>>(), Score::new(), count);
    fastrand::Rng::with_seed(lines.len() as u64).shuffle(&mut waits);
    while let Some(n) = waits.pop().filter(|_| left > 0) {
        let is_caught = is_stopped(n, "")?;
        if is_caught || is_stopped(n, "s_trap 2")? {
            let [caught, made] = score.entry(mnemonic(n).to_owned()).or_default();
            (*caught, *made, left) = (*caught + usize::from(is_caught), *made + 1, left - 1);
        }
    }
    Ok(score)
}
