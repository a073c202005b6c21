//! What is printed while tests run.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};

use super::progress::Progress;
use crate::Test;
use crate::outcome::{Code, Outcome};

const STARS: &str = "********************";
/// A test is called slow after this long, and again each time its age doubles.
const SLOW: Duration = Duration::from_secs(10);

/// Which tests something is printed for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Which {
    Off,
    Failed,
    FailedOrFlaky,
    All,
}

impl Which {
    fn includes(self, outcome: &Outcome) -> bool {
        let least = if outcome.attempts > 1 { Self::FailedOrFlaky } else { Self::All };
        self >= if outcome.code.is_failure { Self::Failed } else { least }
    }
}

#[derive(Clone, Copy)]
pub struct Look {
    pub results: Which,
    /// `None` if the user has not said: then only `lit.toml` suites show their failures.
    pub output: Option<Which>,
    pub progress: bool,
    pub progress_interval: Duration,
    pub is_terminal: bool,
    pub colour: bool,
}

impl Look {
    pub fn style(&self, code: &Code) -> Style {
        let colour = match code {
            _ if !self.colour => return Style::new(),
            Code { is_failure: true, .. } => AnsiColor::Red,
            _ if code.is_skipped() || *code == Code::FLAKYPASS => AnsiColor::Yellow,
            _ => AnsiColor::Green,
        };
        colour.on_default().bold()
    }
}

pub struct Console<'a> {
    out: BufWriter<&'a mut dyn Write>,
    look: Look,
    progress: Option<Progress>,
    done: usize,
    total: usize,
    /// How many notices each slow test has had.
    notices: HashMap<String, u32>,
}

impl<'a> Console<'a> {
    pub fn start(
        out: &'a mut dyn Write,
        look: Look,
        tests: &[Test],
        discovered: usize,
        workers: usize,
    ) -> io::Result<Self> {
        let total = tests.len();
        let mut out = BufWriter::new(out);
        if look.results != Which::Off || look.progress {
            let of = if total == discovered { String::new() } else { format!(" of {discovered}") };
            writeln!(out, "-- Testing: {total}{of} tests, {workers} workers --")?;
            out.flush()?;
        }
        let mut progress = look.progress.then(|| Progress::new(tests, &look));
        progress.as_mut().map_or(Ok(()), |progress| progress.draw(&mut out))?;
        Ok(Self { out, look, progress, done: 0, total, notices: HashMap::new() })
    }

    pub fn finished(&mut self, test: &Test, outcome: &Outcome) -> io::Result<()> {
        self.done += 1;
        if self.look.results.includes(outcome) {
            self.print(&self.describe(test, outcome))?;
        }
        for label in &outcome.leaks {
            self.print("")?;
            self.out.flush()?;
            let name = test.full_name();
            test.suite
                .settings
                .warn(format_args!("{name}: {label} leaked a process that held its output open; it was killed"));
        }
        let Some(progress) = &mut self.progress else { return Ok(()) };
        progress.advance(test, outcome);
        progress.draw(&mut self.out)
    }

    /// Called a few times a second with the running tests and their ages.
    pub fn tick<'t>(&mut self, running: impl Iterator<Item = (&'t Test, Duration)>) -> io::Result<()> {
        for (test, age) in running.filter(|(_, age)| *age >= SLOW) {
            let notices = self.notices.entry(test.full_name()).or_default();
            if self.look.is_terminal && age >= SLOW * 2u32.pow(*notices) {
                *notices += 1;
                let style = self.look.style(&Code::SKIPPED);
                self.print(&format!("{style}SLOW{style:#}: {} (running for {} s)\n", test.full_name(), age.as_secs()))?;
            }
        }
        self.progress.iter().for_each(Progress::tick);
        self.out.flush()
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.progress.take().map_or(Ok(()), |progress| progress.finish(&mut self.out))?;
        self.out.flush()
    }

    fn print(&mut self, text: &str) -> io::Result<()> {
        match &mut self.progress {
            Some(progress) => progress.print_above(&mut self.out, text),
            None => self.out.write_all(text.as_bytes()),
        }
    }

    fn describe(&self, test: &Test, outcome: &Outcome) -> String {
        let Outcome { code, attempts, max_attempts, .. } = outcome;
        let (name, style) = (test.full_name(), self.look.style(code));
        let tries = if *attempts > 1 { format!(", {attempts} of {max_attempts} attempts") } else { String::new() };
        let line = format!("{style}{}{style:#}: {name} ({} of {}{tries})\n", code.name, self.done, self.total);
        let by_default =
            if test.suite.is_python() && !test.suite.settings.lint_only { Which::Off } else { Which::Failed };
        let shows_output = self.look.output.unwrap_or(by_default).includes(outcome);
        let banner = if code.is_failure { format!("{STARS} TEST '{name}' FAILED {STARS}\n") } else { String::new() };
        let output = if shows_output { format!("{banner}{}\n", outcome.output) } else { String::new() };
        let mut sections = vec![output, updates(outcome), metrics(&name, outcome), micro_results(outcome)];
        sections.retain(|section| !section.is_empty());
        if sections.is_empty() { line } else { format!("{line}{}{STARS}\n", sections.join("**********\n")) }
    }
}

fn updates(outcome: &Outcome) -> String {
    let section = |(attempt, update): (u32, &Option<String>)| {
        let heading = if outcome.attempts > 1 { format!("[Attempt {attempt}]\n") } else { String::new() };
        Some(format!("{heading}{}\n", update.as_ref()?))
    };
    (1..).zip(&outcome.updates).filter_map(section).collect()
}

fn metrics(name: &str, outcome: &Outcome) -> String {
    let rows: String = outcome.metrics.iter().map(|(key, metric)| format!("{key}: {} \n", metric.text)).collect();
    if rows.is_empty() { rows } else { format!("********** TEST '{name}' RESULTS **********\n{rows}") }
}

fn micro_results(outcome: &Outcome) -> String {
    let mut results: Vec<_> = outcome.micro.iter().collect();
    results.sort_by_key(|(name, _)| name);
    let section = |(name, result): &(String, Outcome)| {
        let rows: String =
            result.metrics.iter().map(|(key, metric)| format!("    {key}:  {} \n", metric.text)).collect();
        format!("*** MICRO-TEST: {name}\n{rows}")
    };
    results.into_iter().map(section).collect()
}
