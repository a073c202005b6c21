//! Makes a faulty case small, by taking out flags, then ever shorter runs of lines, of tokens and of bytes.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::mutate::{lines, tokens};
use crate::worker::{Outcome, Worker};
use crate::{Case, Target};

/// How many smaller cases are tried. One that is [`SLOW`] counts for [`COSTLY`], since it may take seconds.
const TRIES: usize = 3000;
const SLOW: Duration = Duration::from_millis(200);
const COSTLY: usize = 150;
/// The share of the usual patience that a try gets. What still takes that long is very likely the same hang.
const PATIENCE: f64 = 0.2;

type Split = fn(&[u8]) -> Vec<&[u8]>;

struct Minimiser<'a> {
    worker: Worker,
    kind: &'a str,
    best: Case,
    tries: usize,
}

/// A case that ends in a fault of the same kind.
pub fn minimise(target: &Target, case: Case, kind: &str, patience: f64) -> Result<Case> {
    let worker = Worker::new(target, if kind == "hang" { patience * PATIENCE } else { patience })?;
    let mut minimiser = Minimiser { worker, kind, best: case, tries: TRIES };
    // Taking bytes out of a binary file moves all that its tables point to.
    if !target.is_binary {
        let splits: [Split; 4] = [lines, lines, tokens, |input| input.chunks(1).collect()];
        splits.into_iter().try_for_each(|split| minimiser.shorten(split))?;
    }
    minimiser.tries = TRIES;
    for index in (0..minimiser.best.flags.len()).rev() {
        let mut smaller = minimiser.best.clone();
        smaller.flags.remove(index);
        minimiser.attempt(smaller)?;
    }
    Ok(minimiser.best)
}

impl Minimiser<'_> {
    /// Keeps a case if it has the fault too.
    fn attempt(&mut self, case: Case) -> Result<bool> {
        let start = Instant::now();
        let is_alike = matches!(self.worker.run(&case)?, Outcome::Fault(fault) if fault.kind == self.kind);
        self.tries = self.tries.saturating_sub(if start.elapsed() > SLOW { COSTLY } else { 1 });
        if is_alike {
            self.best = case;
        }
        Ok(is_alike)
    }

    fn shorten(&mut self, split: Split) -> Result<()> {
        let input = self.best.input.clone();
        let mut pieces = split(&input);
        let mut length = pieces.len();
        while length > 1 {
            length = length.div_ceil(2);
            // From the end, since uses follow their definitions.
            let mut end = pieces.len();
            while end > 0 && self.tries > 0 {
                let start = end.saturating_sub(length);
                let input = [pieces[..start].concat(), pieces[end..].concat()].concat();
                if self.attempt(Case { flags: self.best.flags.clone(), input })? {
                    pieces.drain(start..end);
                }
                end = start;
            }
        }
        Ok(())
    }
}
