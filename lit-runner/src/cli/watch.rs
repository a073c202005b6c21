//! `--watch`: rerunning the tests that a change affects.
//!
//! A test depends on its own file, and on the programs and files that its commands named when it last ran. All tests
//! depend on the configuration files, and a changed folder may hold a new test. Files are polled, which works on every
//! file system, and each round discovers afresh.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use tool::Context;

use super::request::Request;
use super::round::Round;
use crate::outcome::Finished;
use crate::settings::say;
use crate::{Error, Test, platform};

const POLL: Duration = Duration::from_millis(100);

type Stamp = Option<(SystemTime, u64)>;
/// A test's name may recur in another suite.
type Key = (PathBuf, String);

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|found| Ok((found.modified()?, found.len()))).ok()
}

/// Whether a file is gone, or was changed at about this time (in seconds since 1970) or later.
fn is_newer(path: &Path, time: f64) -> bool {
    // File times lag the clock by up to a tick of the kernel.
    let since = SystemTime::UNIX_EPOCH + Duration::from_secs_f64(time) - Duration::from_millis(20);
    stamp(path).is_none_or(|(modified, _)| modified >= since)
}

fn key(test: &Test) -> Key {
    (test.suite.folder.clone(), test.path.clone())
}

#[derive(Default)]
struct Watcher {
    stamps: HashMap<PathBuf, Stamp>,
    config_files: HashSet<PathBuf>,
    /// The files of each test whose result is current.
    current: HashMap<Key, Vec<PathBuf>>,
}

pub fn watch(cx: &mut Context<'_>, request: &Request) -> Result<u8, Error> {
    let mut watcher = Watcher::default();
    loop {
        match watcher.round(cx, request) {
            Err(error) if watcher.stamps.is_empty() || error.is_closed_pipe() => return Err(error),
            Err(Error::Message(message)) => say(format_args!("lit: error: {message}")),
            Ok(false) => {}
            Ok(true) | Err(Error::Exit(_)) => say("-- Watching for changes; Ctrl-C ends --"),
        }
        if let Some(status) = watcher.wait() {
            return Ok(status);
        }
    }
}

impl Watcher {
    /// Says whether any test ran.
    fn round(&mut self, cx: &mut Context<'_>, request: &Request) -> Result<bool, Error> {
        let mut round = Round::new(cx, request)?;
        let selection = round.discover(cx);
        self.config_files.extend(round.finder.config_files.iter().cloned());
        self.add(round.finder.config_files.iter().chain(&round.finder.folders).cloned());
        let mut selection = selection?;
        selection.retain(|_, test| !self.current.contains_key(&key(test)));
        if selection.selected.is_empty() {
            return Ok(false);
        }
        // Stamped before they run, so that an edit during the run is not lost.
        self.add(selection.selected.iter().map(Test::file));
        round.run(cx, selection, |finished| finished.iter().for_each(|finished| self.note(finished))).map(|_| true)
    }

    fn note(&mut self, Finished { test, outcome }: &Finished) {
        // What a test writes must not set it off again.
        let is_own = |path: &Path| outcome.start.is_some_and(|start| is_newer(path, start));
        let is_input = |path: &&PathBuf| !(path.starts_with(&test.suite.exec_root) && is_own(path));
        let files: Vec<_> = outcome.used.iter().filter(is_input).cloned().chain([test.file()]).collect();
        self.add(files.iter().cloned());
        self.current.insert(key(test), files);
    }

    fn add(&mut self, paths: impl Iterator<Item = PathBuf>) {
        for path in paths {
            self.stamps.entry(path).or_insert_with_key(|path| stamp(path));
        }
    }

    /// Waits until files have changed and have stopped changing. Gives an exit status if a signal comes first.
    fn wait(&mut self) -> Option<u8> {
        let mut changed = HashSet::new();
        let mut pause = POLL;
        loop {
            std::thread::sleep(pause);
            if let Some(status) = platform::caught_signal() {
                return Some(status);
            }
            let start = Instant::now();
            let mut is_quiet = true;
            for (path, known) in &mut self.stamps {
                let now = stamp(path);
                if std::mem::replace(known, now) != now {
                    changed.insert(path.clone());
                    is_quiet = false;
                }
            }
            if is_quiet && !changed.is_empty() {
                let is_reconfigured = !changed.is_disjoint(&self.config_files);
                self.current.retain(|_, files| !is_reconfigured && !files.iter().any(|file| changed.contains(file)));
                return None;
            }
            // A large suite is polled less often, to keep to a fifth of a core.
            pause = POLL.max(4 * start.elapsed());
        }
    }
}
