//! Many files at once. Their tools run on one pool; their results are reported, and written, in order.

use std::collections::BTreeMap;
use std::io::{self, BufReader, ErrorKind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};

use indicatif::{ProgressBar, ProgressStyle};
use lit_runner::interrupt::Guard;
use lit_runner::{Finder, Settings};
use rayon::prelude::*;
use tool::Context;

use crate::diff;
use crate::flags::Flags;
use crate::problem::Problem;
use crate::review::Review;
use crate::select::{Request, Selection};
use crate::update::{Report, Update};

/// Tools that run in process, and files taken up while a thread waits, share this stack.
const STACK_SIZE: usize = 16 << 20;

struct Batch<'a, 'c> {
    cx: &'a mut Context<'c>,
    flags: &'a Flags,
    /// Absent where the process, and so its signals, are not ours.
    guard: Option<Guard>,
    review: Review,
    in_colour: bool,
    has_failed: bool,
}

/// Updates the tests of a command line. Returns whether all went well.
pub fn run(cx: &mut Context<'_>, flags: &Flags) -> io::Result<bool> {
    let mut settings = Settings::new(cx.env, cx.cwd)?;
    let params = flags.params.iter().map(|param| param.split_once('=').unwrap_or((param, "")));
    settings.params.extend(params.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let mut finder = Finder::new(settings);
    let guard = cx.owns_process.then(|| Guard::new(finder.settings.clone())).transpose()?;
    let Selection { requests, errors, .. } = Selection::new(&flags.tests, &mut finder);
    let bar = progress_bar(requests.len(), cx.stderr_is_terminal() && !flags.review);
    let in_colour = cx.stdout_is_terminal() && cx.var("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut batch = Batch { cx, flags, guard, review: Review::new(in_colour), in_colour, has_failed: false };
    bar.suspend(|| errors.iter().try_for_each(|(name, problem)| batch.error(name, problem)))?;

    let pool = rayon::ThreadPoolBuilder::new().num_threads(flags.jobs.map_or(0, usize::from)).stack_size(STACK_SIZE);
    let pool = pool.build().map_err(|error| io::Error::other(format!("cannot start threads: {error}")))?;
    let (sender, receiver) = mpsc::channel();
    let is_abandoned = AtomicBool::new(false);
    let outcome = pool.in_place_scope(|scope| {
        scope.spawn(|_| {
            let wanted = requests.iter().enumerate().take_while(|_| !is_abandoned.load(Ordering::Relaxed));
            wanted.par_bridge().for_each_with(sender, |sender, (index, request)| {
                // Nobody listens any more if the output was closed.
                let _ = sender.send((index, Report::prepare(request, flags)));
                bar.inc(1);
            });
        });
        let outcome = batch.conclude_in_order(&requests, receiver, &bar);
        is_abandoned.store(true, Ordering::Relaxed);
        outcome
    });
    bar.finish_and_clear();
    batch.guard.into_iter().for_each(Guard::release);
    outcome.map(|()| !batch.has_failed)
}

fn progress_bar(files: usize, is_shown: bool) -> ProgressBar {
    let style =
        is_shown.then(|| ProgressStyle::with_template("[{wide_bar}] {pos}/{len} tests, {elapsed}").ok()).flatten();
    style.map_or_else(ProgressBar::hidden, |style| {
        let bar = ProgressBar::new(files as u64).with_style(style.progress_chars("=> "));
        bar.enable_steady_tick(std::time::Duration::from_millis(250));
        bar
    })
}

impl Batch<'_, '_> {
    /// Takes the reports, which come with their request's index in any order, until they end or the user quits.
    fn conclude_in_order(
        &mut self,
        requests: &[Request],
        reports: Receiver<(usize, Report)>,
        bar: &ProgressBar,
    ) -> io::Result<()> {
        let (mut waiting, mut next) = (BTreeMap::new(), 0);
        for (index, report) in reports {
            waiting.insert(index, report);
            while let Some(report) = waiting.remove(&next) {
                // A tool that we ended because of a signal has not failed.
                self.shield(|| ());
                bar.suspend(|| self.conclude(&requests[next], report))?;
                if self.review.has_quit {
                    return Ok(());
                }
                next += 1;
            }
        }
        Ok(())
    }

    fn shield<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.guard {
            Some(guard) => guard.shield(work),
            None => work(),
        }
    }

    fn error(&mut self, name: &Path, problem: &Problem) -> io::Result<()> {
        self.has_failed = true;
        self.cx.stderr.write_all(problem.render(name, "error").as_bytes())
    }

    /// Tells what became of a file. That nobody reads this any more is no reason to leave the other files stale.
    fn tell(&mut self, name: &Path, state: &str) -> io::Result<()> {
        let told = writeln!(self.cx.stdout, "{}: {state}", name.display());
        told.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
    }

    fn conclude(&mut self, request: &Request, report: Report) -> io::Result<()> {
        let name = &request.name;
        report.commands.iter().try_for_each(|command| writeln!(self.cx.stderr, "{}: {command}", name.display()))?;
        for warning in report.warnings.iter().filter(|_| !self.flags.no_warnings) {
            self.cx.stderr.write_all(warning.render(name, "WARNING").as_bytes())?;
        }
        report.errors.iter().try_for_each(|problem| self.error(name, problem))?;
        match report.update {
            Some(update) => self.apply(request, update),
            None if !self.flags.verbose || !report.errors.is_empty() => Ok(()),
            None => self.tell(name, if report.is_skipped { "skipped" } else { "unchanged" }),
        }
    }

    fn apply(&mut self, Request { name, path, .. }: &Request, mut update: Update) -> io::Result<()> {
        self.has_failed |= self.flags.check;
        if self.flags.diff {
            let titles = [(); 2].map(|()| name.display().to_string());
            return self
                .cx
                .stdout
                .write_all(diff::unified(&update.old, &update.content(), titles, self.in_colour).as_bytes());
        }
        if self.flags.check {
            return self.tell(name, "stale");
        }
        let mut verdict = Ok(());
        if self.flags.review {
            // Without a buffer of its own, which would swallow the answers for the next file.
            let mut input = BufReader::with_capacity(1, &mut *self.cx.stdin);
            if !self.review.ask(name, &mut update, &mut input, self.cx.stdout)? {
                return Ok(());
            }
            verdict = update.verify();
        }
        match verdict.and_then(|()| self.shield(|| update.write(path))) {
            Ok(()) => self.tell(name, "updated"),
            Err(problem) => self.error(name, &problem),
        }
    }
}
