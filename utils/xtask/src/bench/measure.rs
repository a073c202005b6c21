//! The time and memory of one process.

use std::fmt;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Call;

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    /// The peak resident size of the largest process.
    pub megabytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>11.2} ms{:>7.1} MB", self.time.as_secs_f64() * 1e3, self.megabytes)
    }
}

/// The fastest of several runs of a program in `folder`.
pub fn best_of(rounds: usize, folder: &Path, call: &Call, cwd: &Path) -> Result<Cost> {
    let costs = (0..rounds).map(|_| once(&folder.join(&call.program), call, cwd)).collect::<Result<Vec<_>>>()?;
    costs.into_iter().min_by_key(|cost| cost.time).context("a race needs a round")
}

fn once(program: &Path, call: &Call, cwd: &Path) -> Result<Cost> {
    let stdin = call.stdin.as_ref().map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from);
    let mut command = Command::new(program);
    command.args(&call.args).current_dir(cwd).stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null());
    // A child's peak starts from this process's, which only Linux lets us reset.
    let _ = std::fs::write("/proc/self/clear_refs", "5");
    let start = Instant::now();
    let (status, megabytes) = wait(command.spawn().with_context(|| format!("cannot run {}", program.display()))?)?;
    let time = start.elapsed();
    ensure!(status.code() == Some(call.status), "{command:?} ended with {status}");
    Ok(Cost { time, megabytes })
}

fn wait(child: Child) -> Result<(ExitStatus, f64)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and both pointers outlive the call.
    let (waited, usage) = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        (libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage), usage)
    };
    ensure!(waited > 0, std::io::Error::last_os_error());
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Ok((ExitStatus::from_raw(status), usage.ru_maxrss as f64 * unit / 1e6))
}
