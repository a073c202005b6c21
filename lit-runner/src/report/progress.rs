//! Progress: a bar with the time left on a terminal, and a row of growing percentages elsewhere.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::console::Look;
use crate::Test;
use crate::outcome::Outcome;

/// The length of the row, and the resolution of the bar.
const STEPS: usize = 50;

pub struct Progress {
    /// What a test weighs if it has no recorded time.
    usual: f64,
    /// The weight of all tests, and of those that have finished.
    weight: f64,
    weight_done: f64,
    counts: Counts,
    start: Instant,
    view: View,
}

#[derive(Default)]
struct Counts {
    total: usize,
    done: usize,
    failed: usize,
}

enum View {
    Bar(ProgressBar),
    /// How much of the row is on the current line, if it is there at all.
    Row(Option<usize>),
}

impl Progress {
    pub fn new(tests: &[Test], look: &Look) -> Self {
        let known: Vec<_> = tests.iter().map(|test| test.previous.abs()).filter(|&seconds| seconds > 0.0).collect();
        let usual = if known.is_empty() { 1.0 } else { known.iter().sum::<f64>() / known.len() as f64 };
        let view = if look.is_terminal { View::Bar(bar(look)) } else { View::Row(None) };
        let counts = Counts { total: tests.len(), ..Counts::default() };
        Self { usual, weight: usual * tests.len() as f64, weight_done: 0.0, counts, start: Instant::now(), view }
    }

    pub fn advance(&mut self, test: &Test, outcome: &Outcome) {
        self.weight_done += if test.previous == 0.0 { self.usual } else { test.previous.abs() };
        self.counts.done += 1;
        self.counts.failed += usize::from(outcome.code.is_failure);
    }

    fn fraction(&self) -> f64 {
        if self.counts.done == self.counts.total { 1.0 } else { (self.weight_done / self.weight).min(1.0) }
    }

    pub fn draw(&mut self, out: &mut impl Write) -> io::Result<()> {
        let steps = (self.fraction() * STEPS as f64) as usize;
        match &mut self.view {
            View::Bar(_) => self.tick(),
            View::Row(shown) => {
                let start = shown.replace(steps);
                out.write_all(if start.is_none() { b"Testing: " } else { b"" })?;
                for step in start.unwrap_or(0)..steps {
                    match step % 5 {
                        0 => write!(out, "{:2}", 2 * step)?,
                        part => out.write_all(["", "", ".", ".", " "][part].as_bytes())?,
                    }
                }
            }
        }
        Ok(())
    }

    pub fn tick(&self) {
        let View::Bar(bar) = &self.view else { return };
        let (Counts { total, done, failed }, fraction) = (&self.counts, self.fraction());
        let left = Duration::try_from_secs_f64(self.start.elapsed().as_secs_f64() * (1.0 - fraction) / fraction);
        let left = left.map_or(String::new(), |left| format!(", {} left", HumanDuration(left)));
        let failed = if *failed > 0 { format!(", {failed} failed") } else { String::new() };
        bar.set_position((fraction * STEPS as f64) as u64);
        bar.set_message(format!("{done} of {total}{failed}{left}"));
    }

    pub fn print_above(&mut self, out: &mut impl Write, text: &str) -> io::Result<()> {
        match &mut self.view {
            View::Bar(bar) => bar.suspend(|| out.write_all(text.as_bytes()).and_then(|()| out.flush())),
            View::Row(shown) => write!(out, "{}{text}", if shown.take().is_some() { "\n" } else { "" }),
        }
    }

    pub fn finish(mut self, out: &mut impl Write) -> io::Result<()> {
        if let View::Bar(bar) = &self.view {
            bar.finish_and_clear();
        }
        self.print_above(out, "")
    }
}

fn bar(look: &Look) -> ProgressBar {
    let rate = (1.0 / look.progress_interval.as_secs_f64()).clamp(1.0, 20.0) as u8;
    let template =
        if look.colour { "{percent:>3}% [{bar:30.cyan}] {wide_msg}" } else { "{percent:>3}% [{bar:30}] {wide_msg}" };
    let style = ProgressStyle::with_template(template).expect("the template is well formed").progress_chars("=> ");
    ProgressBar::with_draw_target(Some(STEPS as u64), ProgressDrawTarget::stdout_with_hz(rate)).with_style(style)
}
