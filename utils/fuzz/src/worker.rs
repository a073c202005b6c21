//! The process that runs cases, and the handle by which a campaign talks to it.
//!
//! A message is its length and its bytes, over a socket that is the worker's standard input. A panic is answered like
//! any other outcome. The other faults end the worker, and are told apart by its signal and its last words.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;
use std::{panic, thread};

use anyhow::{Context, Result};

use crate::{Case, Target};

/// What the runner's and the compiler's threads have.
const STACK: usize = 2 << 20;
const MEMORY: libc::rlim_t = 1 << 30;
/// A case that neither computes nor answers for this long is stuck too.
const SILENCE: Duration = Duration::from_secs(300);

/// What came of a case.
pub enum Outcome {
    /// The target's complaint, if it has one.
    Answer(String),
    Fault(Fault),
}

pub struct Fault {
    /// The same for faults with the same cause, as far as can be told: `hang`, or `panic at FILE:LINE`.
    pub kind: String,
    pub details: String,
}

fn send(socket: &mut UnixStream, parts: [&[u8]; 2]) -> io::Result<()> {
    let [first, second] = parts.map(|part| (part.len() as u64).to_le_bytes());
    socket.write_all(&[&first, &second, parts[0], parts[1]].concat())
}

fn receive(socket: &mut UnixStream) -> io::Result<[Vec<u8>; 2]> {
    let mut lengths = [[0; 8]; 2];
    socket.read_exact(lengths.as_flattened_mut())?;
    let mut parts = lengths.map(|length| vec![0; u64::from_le_bytes(length) as usize]);
    parts.iter_mut().try_for_each(|part| socket.read_exact(part))?;
    Ok(parts)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A worker, started whenever one is needed.
pub struct Worker {
    args: [String; 3],
    folder: tempfile::TempDir,
    process: Option<(Child, UnixStream)>,
}

impl Worker {
    pub fn new(target: &Target, patience: f64) -> Result<Self> {
        let args = [target.name.into(), "--worker".into(), format!("--patience={patience}")];
        Ok(Self { args, folder: tempfile::tempdir()?, process: None })
    }

    fn start(&self) -> Result<(Child, UnixStream)> {
        let (near, far) = UnixStream::pair()?;
        near.set_read_timeout(Some(SILENCE))?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(&self.args).current_dir(&self.folder).env("RUST_BACKTRACE", "0");
        command
            .stdin(OwnedFd::from(far))
            .stdout(Stdio::null())
            .stderr(File::create(self.folder.path().join("stderr"))?);
        Ok((command.spawn().context("cannot start a worker")?, near))
    }

    pub fn run(&mut self, case: &Case) -> Result<Outcome> {
        let (mut child, mut socket) = self.process.take().map_or_else(|| self.start(), Ok)?;
        let sent = send(&mut socket, [case.flags.join("\n").as_bytes(), &case.input]);
        let (kind, details) = match sent.and_then(|()| receive(&mut socket)) {
            Ok([kind, details]) => {
                self.process = Some((child, socket));
                (text(&kind), text(&details))
            }
            Err(error) => {
                let is_silent = error.kind() == io::ErrorKind::WouldBlock;
                if is_silent {
                    child.kill()?;
                }
                let status = child.wait()?;
                let last_words = text(&fs::read(self.folder.path().join("stderr"))?);
                let kind = match status.signal() {
                    signal if is_silent || signal == Some(libc::SIGPROF) => "hang".into(),
                    _ if last_words.contains("overflowed its stack") => "stack overflow".into(),
                    _ if last_words.contains("memory allocation of") => "runaway memory".into(),
                    _ => format!("end with {status}"),
                };
                (kind, last_words.trim().into())
            }
        };
        Ok(if kind.is_empty() { Outcome::Answer(details) } else { Outcome::Fault(Fault { kind, details }) })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((mut child, socket)) = self.process.take() {
            drop(socket);
            // Only waiting adds its time to that of our children.
            let _ = child.wait();
        }
    }
}

/// The processor time of this process and of the workers that have ended.
pub fn seconds_used() -> f64 {
    let used = |who| {
        // SAFETY: `rusage` is plain integers, and the pointer outlives the call.
        let usage = unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::getrusage(who, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum::<f64>()
    };
    used(libc::RUSAGE_SELF) + used(libc::RUSAGE_CHILDREN)
}

/// Is the worker: answers cases until the campaign hangs up.
pub fn serve(target: &Target, patience: f64) -> Result<()> {
    static PANIC: Mutex<Option<[String; 2]>> = Mutex::new(None);
    panic::set_hook(Box::new(|info| {
        let place = info.location().map(|at| format!("{}:{}", at.file(), at.line())).unwrap_or_default();
        let report = [format!("panic at {place}"), info.payload_as_str().unwrap_or_default().into()];
        PANIC.lock().expect("nothing panics with the lock").get_or_insert(report);
    }));
    for (resource, most) in [(libc::RLIMIT_DATA, MEMORY), (libc::RLIMIT_CORE, 0)] {
        // SAFETY: the pointer outlives the call.
        let status = unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
        anyhow::ensure!(status == 0, "cannot limit the worker: {}", io::Error::last_os_error());
    }
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let answer_all = || {
        while let Ok([flags, input]) = receive(&mut socket) {
            let case = Case { flags: text(&flags).lines().map(String::from).collect(), input };
            end_after(Duration::from_secs_f64(patience));
            let complaint = panic::catch_unwind(|| (target.run)(&case)).unwrap_or_default();
            // A panic counts even if the target caught it.
            let panic = PANIC.lock().expect("nothing panics with the lock").take();
            let [kind, details] = panic.unwrap_or([String::new(), complaint]);
            send(&mut socket, [kind.as_bytes(), details.as_bytes()])?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, answer_all)?;
        thread.join().expect("panics are caught")
    })
}

/// Has the process ended by a signal after this much more processor time, so that a busy machine makes no hangs.
fn end_after(time: Duration) {
    let it_value = libc::timeval { tv_sec: time.as_secs() as _, tv_usec: time.subsec_micros() as _ };
    let timer = libc::itimerval { it_interval: libc::timeval { tv_sec: 0, tv_usec: 0 }, it_value };
    // SAFETY: the first pointer outlives the call, and the second may be null.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) };
}
