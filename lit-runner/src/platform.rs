//! All that depends on the operating system: process groups, signals, polling and file identity.

#[cfg(not(unix))]
compile_error!("the runner needs a POSIX system; on Windows, build it under WSL");

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, PipeReader};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

/// The system's name in features such as `system-linux`.
pub const SYSTEM: &str = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
/// What stands between the folders of PATH.
pub const PATH_SEPARATOR: &str = ":";
/// The external shell where there is no bash.
pub const PLAIN_SHELL: &str = "/bin/sh";
/// The status of a command that was killed.
pub const KILLED: i32 = -libc::SIGKILL;
/// The status of a command that aborted.
pub const ABORTED: i32 = -libc::SIGABRT;
/// How many bytes an empty pipe takes without blocking.
pub const PIPE_ROOM: u64 = libc::PIPE_BUF as u64;

/// What `ulimit` can limit.
#[derive(Clone, Copy, PartialEq)]
pub enum Resource {
    AddressSpace,
    CoreSize,
    FileSize,
    OpenFiles,
    Stack,
}

/// What a child inherits besides its environment.
#[derive(Clone, Default)]
pub struct Limits {
    pub umask: Option<u32>,
    /// `None` stands for no limit.
    pub resources: Vec<(Resource, Option<u64>)>,
}

impl Limits {
    pub fn is_empty(&self) -> bool {
        self.umask.is_none() && self.resources.is_empty()
    }

    fn impose(&self) -> io::Result<()> {
        if let Some(mask) = self.umask {
            // SAFETY: a system call without pointers.
            unsafe { libc::umask(mask as libc::mode_t) };
        }
        self.resources.iter().try_for_each(|&(resource, limit)| {
            let resource = match resource {
                Resource::AddressSpace => libc::RLIMIT_AS,
                Resource::CoreSize => libc::RLIMIT_CORE,
                Resource::FileSize => libc::RLIMIT_FSIZE,
                Resource::OpenFiles => libc::RLIMIT_NOFILE,
                Resource::Stack => libc::RLIMIT_STACK,
            };
            let limit = limit.map_or(libc::RLIM_INFINITY, |limit| limit as libc::rlim_t);
            // SAFETY: the structure outlives the call.
            match unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) } {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        })
    }
}

/// How many files this process may have open, after raising its limit towards `wanted` as far as it can.
pub fn allow_open_files(wanted: usize) -> usize {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the structure outlives the call.
    if unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) } != 0 {
        return wanted;
    }
    let raised = libc::rlimit { rlim_cur: limit.rlim_max.min(wanted as libc::rlim_t), ..limit };
    // SAFETY: as above.
    if raised.rlim_cur > limit.rlim_cur && unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &raised) } == 0 {
        limit = raised;
    }
    usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX)
}

/// Whether the system ran out of files, processes or memory, which says nothing about a test.
pub fn is_exhaustion(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN | libc::ENOMEM))
}

/// A command that will lead a process group of its own.
pub fn group_leader(program: &Path, name: &OsStr, limits: &Limits) -> Command {
    let mut command = Command::new(program);
    command.arg0(name).process_group(0);
    // A hook costs a whole fork in place of posix_spawn, so there is one only when it has work.
    if !limits.is_empty() {
        let limits = limits.clone();
        // SAFETY: `impose` makes only system calls that are safe after a fork, and does not allocate.
        unsafe { command.pre_exec(move || limits.impose()) };
    }
    command
}

/// The exit code, or minus the number of the fatal signal.
pub fn status_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| -status.signal().unwrap_or(libc::SIGKILL))
}

fn signal(target: i32, signal: i32) -> bool {
    // SAFETY: a system call without pointers.
    unsafe { libc::kill(target, signal) == 0 }
}

pub fn group_exists(group: u32) -> bool {
    signal(-(group as i32), 0)
}

/// Asks a process group to end.
pub fn terminate_group(group: u32) {
    signal(-(group as i32), libc::SIGTERM);
}

/// Kills a process group, and those descendants of its leader that have left it.
pub fn kill_group(group: u32) {
    let descendants = descendants_of(group);
    signal(-(group as i32), libc::SIGKILL);
    kill_all(&descendants);
}

/// Kills a process and its descendants.
pub fn kill_family(process: u32) {
    kill_all(&[vec![process], descendants_of(process)].concat());
}

pub fn kill_all(processes: &[u32]) {
    for process in processes.iter().filter_map(|&process| i32::try_from(process).ok()) {
        signal(process, libc::SIGKILL);
    }
}

pub fn descendants_of(process: u32) -> Vec<u32> {
    let mut family = children_of(process);
    let mut next = 0;
    while let Some(&parent) = family.get(next) {
        family.extend(children_of(parent));
        next += 1;
    }
    family
}

/// Empty on a system without Linux's /proc.
fn children_of(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|id| id.parse().ok()).collect()
}

fn poll<'a>(pipes: impl Iterator<Item = &'a PipeReader>, timeout: Duration) -> Vec<libc::c_short> {
    let mut fds: Vec<_> =
        pipes.map(|pipe| libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 }).collect();
    // SAFETY: the pointer and length describe `fds`. An interrupted call reports no event, as a timeout does.
    unsafe { libc::poll(fds.as_mut_ptr(), fds.len() as libc::nfds_t, timeout.as_millis() as i32) };
    fds.iter().map(|fd| fd.revents).collect()
}

/// Waits until a pipe can be read without blocking, and says which can.
pub fn wait_readable<'a>(pipes: impl Iterator<Item = &'a PipeReader>, timeout: Duration) -> Vec<bool> {
    poll(pipes, timeout).into_iter().map(|events| events != 0).collect()
}

/// Whether any process still holds the other end.
pub fn has_writer(pipe: &PipeReader) -> bool {
    poll(std::iter::once(pipe), Duration::ZERO)[0] & libc::POLLHUP == 0
}

/// Two connected ends, each readable and writable.
pub fn duplex() -> io::Result<(File, File)> {
    let (near, far) = UnixStream::pair()?;
    Ok((OwnedFd::from(near).into(), OwnedFd::from(far).into()))
}

static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// From now on, the signals that ask the process to end are only noted, for [`caught_signal`].
pub fn catch_signals() {
    extern "C" fn note(signal: i32) {
        CAUGHT.store(signal, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
            let previous = libc::signal(signal, note as *const () as libc::sighandler_t);
            // nohup's choice stands.
            if previous == libc::SIG_IGN && signal == libc::SIGHUP {
                libc::signal(signal, previous);
            }
        }
        // A child that leaves its input unread must not end the run.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // Children inherit these. Their groups are in the background, where touching the terminal would stop them.
        libc::signal(libc::SIGTTIN, libc::SIG_IGN);
        libc::signal(libc::SIGTTOU, libc::SIG_IGN);
    }
}

/// The exit status that a caught signal calls for.
pub fn caught_signal() -> Option<u8> {
    let signal = CAUGHT.load(Ordering::Relaxed);
    (signal != 0).then(|| 128 + signal as u8)
}

pub fn same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// Whether the file is where this process's standard output or error goes.
pub fn is_own_output(file: &Metadata) -> bool {
    ["/dev/stdout", "/dev/stderr"].iter().any(|name| fs::metadata(name).is_ok_and(|own| same_file(&own, file)))
}

/// A lasting folder under `parent` that no other user can write to.
pub fn private_folder(parent: &Path, name: &str) -> io::Result<PathBuf> {
    // SAFETY: a system call without arguments.
    let user = unsafe { libc::geteuid() };
    let folder = parent.join(format!("{name}-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = fs::symlink_metadata(&folder)?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
        return Err(io::Error::other(format!("{} is open to other users", folder.display())));
    }
    Ok(folder)
}
