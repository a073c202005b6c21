//! The process groups that a run has started, so that it can end them all.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, Instant};

use crate::platform;

/// How long processes get to end by themselves.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Groups {
    live: Mutex<BTreeSet<u32>>,
    ended: AtomicBool,
    /// Held for reading from before a process starts until it is in `live`.
    starting: RwLock<()>,
}

impl Groups {
    /// Starts a group leader, which `start` gives with its id, unless the run has ended.
    pub fn start<T>(&self, start: impl FnOnce() -> std::io::Result<(u32, T)>) -> std::io::Result<T> {
        let _starting = self.starting.read();
        if self.has_ended() {
            return Err(std::io::ErrorKind::Interrupted.into());
        }
        let (group, started) = start()?;
        self.live().insert(group);
        Ok(started)
    }

    pub fn forget(&self, group: u32) {
        self.live().remove(&group);
    }

    pub fn has_ended(&self) -> bool {
        self.ended.load(Ordering::Relaxed)
    }

    /// Ends every group, by force if it lingers, and lets no other start.
    pub fn end_all(&self) {
        self.ended.store(true, Ordering::Relaxed);
        drop(self.starting.write());
        let mut groups = self.live().clone();
        // Those that have left their group can be found only while their parents live.
        let descendants: Vec<_> = groups.iter().copied().flat_map(platform::descendants_of).collect();
        groups.iter().copied().for_each(platform::terminate_group);
        let deadline = Instant::now() + GRACE;
        while !groups.is_empty() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
            groups.retain(|&group| platform::group_exists(group));
        }
        groups.into_iter().for_each(platform::kill_group);
        platform::kill_all(&descendants);
    }

    fn live(&self) -> MutexGuard<'_, BTreeSet<u32>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
