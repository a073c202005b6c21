//! Ending in good order on a signal, where the scheduler is not there to do it: in discovery, and under `cargo test`.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::{Settings, platform};

const POLL: Duration = Duration::from_millis(50);

/// Held by work that a signal must not cut short, and by the thread that ends the process.
static BUSY: Mutex<()> = Mutex::new(());

/// While it lasts, a signal ends the run's processes, whose groups Ctrl-C does not reach, and then this one. Signals
/// stay caught afterwards.
pub struct Guard {
    settings: Arc<Settings>,
    _keeps_thread: Sender<()>,
}

impl Guard {
    /// Starts to watch for signals.
    pub fn new(settings: Arc<Settings>) -> io::Result<Self> {
        platform::catch_signals();
        let (sender, receiver) = mpsc::channel();
        let watched = settings.clone();
        std::thread::Builder::new().spawn(move || {
            while receiver.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                exit_if_signalled(&watched);
            }
        })?;
        Ok(Self { settings, _keeps_thread: sender })
    }

    /// Does short work to its end, or does not return if a signal has come already.
    pub fn shield<T>(&self, work: impl FnOnce() -> T) -> T {
        exit_if_signalled(&self.settings);
        let _busy = BUSY.lock();
        work()
    }

    /// What failed because of a signal is not to be reported as a fault, so this does not return after one.
    pub fn release(self) {
        exit_if_signalled(&self.settings);
    }
}

fn exit_if_signalled(settings: &Settings) {
    if let Some(status) = platform::caught_signal() {
        let _busy = BUSY.lock();
        settings.groups.end_all();
        platform::kill_all(&platform::descendants_of(std::process::id()));
        std::process::exit(status.into());
    }
}
