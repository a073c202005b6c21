//! Running tests in parallel.
//!
//! Workers take tests from one queue and send events to the thread that called [`run`], which alone prints. That
//! thread also watches the clock and the signals, and when either says stop, it ends every process group and returns
//! with what has finished. It never waits for a worker that is stuck.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crate::outcome::{Code, Outcome};
use crate::report::console::Console;
use crate::{Error, Settings, Test, formats, platform, shell};

const TICK: Duration = Duration::from_millis(50);
const FILES_OF_RUNNER: usize = 16;
/// Enough for a pipeline of six programs.
const FILES_OF_WORKER: usize = 20;

#[derive(Clone, Copy)]
pub struct Plan {
    pub workers: usize,
    pub repeat: u32,
    pub max_failures: Option<usize>,
    pub max_time: Option<Duration>,
    /// Whether a report wants the output of tests that did not fail.
    pub keeps_all_output: bool,
}

impl Plan {
    /// With no more workers than the limit on open files has room for. They share it, so a test could otherwise fail,
    /// or pass a `not`, because of its neighbours.
    pub fn within_limits(self) -> Self {
        let files = platform::allow_open_files(FILES_OF_RUNNER + self.workers * FILES_OF_WORKER);
        Self { workers: self.workers.min(files.saturating_sub(FILES_OF_RUNNER) / FILES_OF_WORKER).max(1), ..self }
    }
}

/// Why a run ended early.
pub enum Stop {
    /// With the exit status that the signal calls for.
    Signal(u8),
    MaxFailures,
    MaxTime,
    Output(Error),
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The tests that have not started.
#[derive(Default)]
struct Queue {
    next: usize,
    failures: usize,
    /// For each parallelism group, how many of its tests run and which wait.
    groups: HashMap<String, (usize, VecDeque<usize>)>,
}

struct Shared {
    tests: Arc<[Test]>,
    plan: Plan,
    queue: Mutex<Queue>,
    /// The test that each worker is running, and since when.
    running: Vec<Mutex<Option<(usize, Instant)>>>,
}

impl Shared {
    /// The next test for a worker that has just finished one. A test whose group is full is set aside for a worker
    /// that leaves the group, so no worker idles while any test can run.
    fn take(&self, finished: Option<(usize, bool)>) -> Option<usize> {
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        queue.failures += usize::from(finished.is_some_and(|(_, failed)| failed));
        if self.plan.max_failures.is_some_and(|most| queue.failures >= most) {
            return None;
        }
        let left = finished.and_then(|(index, _)| queue.groups.get_mut(&self.tests[index].config.group.as_ref()?.name));
        if let Some((count, waiting)) = left {
            match waiting.pop_front() {
                Some(index) => return Some(index),
                None => *count -= 1,
            }
        }
        loop {
            let index = queue.next;
            let group = &self.tests.get(index)?.config.group;
            queue.next += 1;
            let Some(group) = group else { return Some(index) };
            let (count, waiting) = queue.groups.entry(group.name.clone()).or_default();
            if *count < group.limit.max(1) {
                *count += 1;
                return Some(index);
            }
            waiting.push_back(index);
        }
    }

    fn work(&self, worker: usize, results: &Sender<(usize, Outcome)>) {
        let mut finished = None;
        while let Some(index) = self.take(finished) {
            let test = &self.tests[index];
            let show = |state| *self.running[worker].lock().unwrap_or_else(PoisonError::into_inner) = state;
            show(Some((index, Instant::now())));
            let outcome = Outcome { worker: worker + 1, ..repeated(test, self.plan.repeat) };
            show(None);
            finished = Some((index, outcome.code.is_failure));
            if test.suite.settings.groups.has_ended() || results.send((index, outcome)).is_err() {
                return;
            }
        }
    }

    fn running(&self) -> impl Iterator<Item = (usize, Instant)> {
        self.running.iter().filter_map(|state| *state.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn timed(test: &Test) -> Outcome {
    let (start, clock) = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
    let outcome = catch_unwind(AssertUnwindSafe(|| formats::run(test)));
    let outcome = outcome.unwrap_or_else(|_| Outcome::new(Code::UNRESOLVED, "internal error: the runner panicked"));
    Outcome { start: Some(start.as_secs_f64()), elapsed: Some(clock.elapsed().as_secs_f64()), ..outcome }
}

/// The first failure of several runs, as FLAKY unless they all failed.
fn repeated(test: &Test, repeat: u32) -> Outcome {
    let mut kept = timed(test);
    let mut failures = u32::from(kept.code.is_failure);
    for _ in (1..repeat).take_while(|_| !test.suite.settings.groups.has_ended()) {
        let outcome = timed(test);
        failures += u32::from(outcome.code.is_failure);
        if !kept.code.is_failure && (outcome.code.is_failure || outcome.code == Code::FLAKYPASS) {
            kept = outcome;
        }
    }
    if (1..repeat).contains(&failures) {
        kept.code = Code::FLAKY;
        kept.output.insert_str(0, &format!("Failed in {failures} of {repeat} runs. The first failure:\n"));
    }
    kept
}

/// The outcome of each test, which is SKIPPED for those that did not finish.
pub fn run(
    tests: &Arc<[Test]>,
    plan: Plan,
    settings: &Settings,
    console: &mut Console<'_>,
) -> Result<(Vec<Outcome>, Option<Stop>), Error> {
    let running = (0..plan.workers).map(|_| Mutex::default()).collect();
    let shared = Arc::new(Shared { tests: tests.clone(), plan, queue: Mutex::default(), running });
    let (sender, receiver) = mpsc::channel();
    for worker in 0..plan.workers {
        let (shared, sender) = (shared.clone(), sender.clone());
        let started =
            std::thread::Builder::new().stack_size(shell::STACK_SIZE).spawn(move || shared.work(worker, &sender));
        // Fewer workers will do.
        if let (Err(error), 0) = (started, worker) {
            return Err(error.into());
        }
    }
    drop(sender);
    let mut outcomes: Vec<_> = tests.iter().map(|_| Outcome::default()).collect();
    let stop =
        dispatch(&shared, &receiver, console, &mut outcomes).unwrap_or_else(|error| Some(Stop::Output(error.into())));
    if stop.is_some() {
        settings.groups.end_all();
    }
    if matches!(stop, Some(Stop::Signal(_) | Stop::MaxTime)) {
        // These had finished in time.
        for (index, outcome) in receiver.try_iter() {
            console.finished(&tests[index], &outcome)?;
            outcomes[index] = outcome;
        }
    }
    Ok((outcomes, stop))
}

fn dispatch(
    shared: &Shared,
    results: &mpsc::Receiver<(usize, Outcome)>,
    console: &mut Console<'_>,
    outcomes: &mut [Outcome],
) -> std::io::Result<Option<Stop>> {
    let (start, mut last_tick, mut failures) = (Instant::now(), Instant::now(), 0);
    loop {
        match results.recv_timeout(TICK) {
            Ok((index, mut outcome)) => {
                console.finished(&shared.tests[index], &outcome)?;
                failures += usize::from(outcome.code.is_failure);
                if !outcome.code.is_failure && !shared.plan.keeps_all_output {
                    outcome.output = String::new();
                }
                outcomes[index] = outcome;
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(platform::caught_signal().map(Stop::Signal)),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if last_tick.elapsed() >= TICK {
            last_tick = Instant::now();
            console.tick(shared.running().map(|(index, since)| (&shared.tests[index], since.elapsed())))?;
        }
        let stop = (platform::caught_signal().map(Stop::Signal))
            .or((Some(failures) == shared.plan.max_failures).then_some(Stop::MaxFailures))
            .or(shared.plan.max_time.is_some_and(|most| start.elapsed() >= most).then_some(Stop::MaxTime));
        if stop.is_some() {
            return Ok(stop);
        }
    }
}
