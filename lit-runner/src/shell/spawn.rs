//! Running consecutive external commands of a pipeline, and reading all they write, on one thread.
//!
//! Each command leads a process group. The shell keeps the reading end of every pipe between two of them, and drains
//! it once the reader has gone: as in lit, `tool | head -1` does not kill the tool. A command that has ended while
//! something it started still holds its pipes has leaked; after a short wait the rest of its group is killed.

use std::io::{self, PipeReader, Read};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::redirect::Sink;
use super::stage::Stage;
use super::streams::{Output, Spool, Stream};
use super::{Ended, Fault, Shell};
use crate::platform;

const LEAK_WAIT: Duration = Duration::from_secs(2);
const LONGEST_POLL: Duration = Duration::from_millis(50);
/// How much unread output is drained before the pipe is closed, which ends the likes of `yes | head -1`.
const MAX_UNREAD: u64 = 1 << 30;

struct Running {
    child: Child,
    /// The status, and when it was seen.
    ended: Option<(i32, Instant)>,
    /// The pipes that the shell is reading.
    pipes: Vec<(Stream, PipeReader)>,
    /// The pipe that the next command is reading.
    link: Option<PipeReader>,
    output: Output,
    leaked: bool,
}

impl Shell {
    /// Runs `stages`, each with its program. The last one's output is spooled if `spooled`.
    pub(super) fn spawn_all(
        &mut self,
        stages: Vec<(&Path, &mut Stage)>,
        input: Spool,
        spooled: bool,
    ) -> Result<Vec<Ended>, Fault> {
        let mut running = Vec::with_capacity(stages.len());
        let mut outcome = self.start(stages, input, spooled, &mut running);
        if outcome.is_ok() {
            outcome = self.supervise(&mut running).map_err(Fault::from);
        }
        let ended = running.into_iter().map(|command| self.retire(command)).collect();
        outcome.map(|()| ended)
    }

    fn start(
        &self,
        stages: Vec<(&Path, &mut Stage)>,
        input: Spool,
        spooled: bool,
        running: &mut Vec<Running>,
    ) -> Result<(), Fault> {
        let last = stages.len() - 1;
        let mut input = Some(input);
        for (index, (program, stage)) in stages.into_iter().enumerate() {
            let piped = input.take();
            let stdin = match (stage.descriptors.stdin.take(), running.last_mut().and_then(Running::link)) {
                (Some(file), _) => file.into(),
                (None, Some(link)) => link.try_clone()?.into(),
                (None, None) => feed(piped.unwrap_or_else(Spool::new))?.into(),
            };
            let (child, pipes) = self.spawn(program, stage, stdin)?;
            let output = Output::new(self.capture_limit, spooled && index == last);
            running.push(Running { child, ended: None, pipes, link: None, output, leaked: false });
        }
        Ok(())
    }

    fn spawn(&self, program: &Path, stage: &Stage, stdin: Stdio) -> Result<(Child, Vec<(Stream, PipeReader)>), Fault> {
        let mut pipes = Vec::new();
        let mut connect = |sink: &Sink| -> io::Result<Stdio> {
            Ok(match sink {
                Sink::File(file) => file.try_clone()?.into(),
                Sink::Stream(stream) => {
                    let (reader, writer) = io::pipe()?;
                    pipes.push((*stream, reader));
                    writer.into()
                }
            })
        };
        let mut command = platform::group_leader(program, &stage.args[0], &stage.limits);
        command.args(&stage.args[1..]).current_dir(&self.cwd).env_clear().envs(stage.env.as_ref().unwrap_or(&self.env));
        match (&stage.descriptors.stdout, &stage.descriptors.stderr) {
            (Sink::Stream(stream), Sink::Stream(same)) if stream == same => {
                let (reader, writer) = io::pipe()?;
                pipes.push((*stream, reader));
                command.stdout(writer.try_clone()?).stderr(writer)
            }
            (stdout, stderr) => command.stdout(connect(stdout)?).stderr(connect(stderr)?),
        };
        command.stdin(stdin);
        let child = self.settings.groups.start(|| command.spawn().map(|child| (child.id(), child)));
        Ok((child.map_err(|error| Fault::cannot_start(program, &error))?, pipes))
    }

    /// Reads and waits until every command has ended and every pipe is closed, or until time is up.
    fn supervise(&mut self, running: &mut [Running]) -> io::Result<()> {
        let mut patience = Duration::from_millis(1);
        let mut last_check = Instant::now();
        loop {
            let is_silent = running.iter().all(|command| command.pipes.is_empty());
            let may_block =
                is_silent && self.deadline.is_none() && running.iter().rev().skip(1).all(Running::is_settled);
            match running.iter_mut().rev().find(|command| command.ended.is_none()) {
                None if is_silent => return Ok(()),
                Some(command) if may_block => {
                    command.ended = Some((platform::status_code(command.child.wait()?), Instant::now()));
                }
                _ => {
                    let has_closed = !is_silent && read_ready(running, patience)?;
                    if is_silent {
                        // The end of a process comes just after the end of its pipes.
                        std::thread::sleep(patience / 16);
                    }
                    patience = if has_closed { Duration::from_millis(1) } else { (patience * 2).min(LONGEST_POLL) };
                }
            }
            let is_due = last_check.elapsed() >= LONGEST_POLL;
            if is_due {
                last_check = Instant::now();
            }
            for index in (0..running.len()).rev() {
                let has_reader = running.get(index + 1).is_some_and(|reader| reader.ended.is_none());
                running[index].update(has_reader, is_due)?;
            }
            if self.is_out_of_time() {
                self.timed_out = true;
                return read_ready(running, Duration::ZERO).map(drop);
            }
        }
    }

    /// Kills the command if it is still running, and keeps track of what it left in the background.
    fn retire(&mut self, mut command: Running) -> Ended {
        let group = command.child.id();
        let status = command.ended.map(|(status, _)| status).unwrap_or_else(|| {
            platform::kill_group(group);
            command.child.wait().map_or(platform::KILLED, platform::status_code)
        });
        if platform::group_exists(group) {
            self.background.push(group);
        } else {
            self.settings.groups.forget(group);
        }
        Ended { status, output: command.output, leaked: command.leaked }
    }
}

impl Running {
    /// Sets standard output aside for the next command to read.
    fn link(&mut self) -> Option<&PipeReader> {
        let at = self.pipes.iter().position(|(stream, _)| *stream == Stream::Stdout)?;
        Some(self.link.insert(self.pipes.remove(at).1))
    }

    /// Whether the command has ended and nothing of its making can hold up the next.
    fn is_settled(&self) -> bool {
        self.ended.is_some() && !self.link.as_ref().is_some_and(platform::has_writer)
    }

    fn update(&mut self, has_reader: bool, is_due: bool) -> io::Result<()> {
        if self.ended.is_none() && (is_due || self.pipes.is_empty()) {
            self.ended = self.child.try_wait()?.map(|status| (platform::status_code(status), Instant::now()));
        }
        if !has_reader {
            self.pipes.extend(self.link.take().map(|link| (Stream::Stdout, link)));
        }
        if is_due && self.ended.is_some_and(|(_, when)| when.elapsed() > LEAK_WAIT) {
            let mut pipes = self.pipes.iter().map(|(_, pipe)| pipe).chain(&self.link);
            if pipes.any(platform::has_writer) {
                platform::kill_group(self.child.id());
                self.leaked = true;
                (self.pipes, self.link) = (Vec::new(), None);
            }
        }
        Ok(())
    }
}

/// Reads once from each pipe that is ready, and says whether any has closed.
fn read_ready(running: &mut [Running], patience: Duration) -> io::Result<bool> {
    thread_local!(static BUFFER: std::cell::RefCell<Vec<u8>> = vec![0; 64 << 10].into());
    let pipes = running.iter().flat_map(|command| &command.pipes).map(|(_, pipe)| pipe);
    let mut ready = platform::wait_readable(pipes, patience).into_iter();
    let (mut has_closed, last) = (false, running.len() - 1);
    for (index, command) in running.iter_mut().enumerate() {
        for (stream, mut pipe) in std::mem::take(&mut command.pipes) {
            let length = (ready.next() == Some(true)).then(|| {
                BUFFER.with_borrow_mut(|buffer| {
                    let length = pipe.read(buffer)?;
                    command.output.push(stream, &buffer[..length]).map(|()| length)
                })
            });
            if length.transpose()? == Some(0) || (index < last && command.output.stdout.total > MAX_UNREAD) {
                has_closed = true;
            } else {
                command.pipes.push((stream, pipe));
            }
        }
    }
    Ok(has_closed)
}

/// A pipe that delivers the spool.
fn feed(spool: Spool) -> io::Result<PipeReader> {
    let (reader, mut writer) = io::pipe()?;
    let fits = spool.length <= platform::PIPE_ROOM;
    let mut source = spool.into_reader()?;
    if fits {
        io::copy(&mut source, &mut writer)?;
    } else {
        // It fails, and ends, when the command leaves the rest unread.
        std::thread::Builder::new().spawn(move || io::copy(&mut source, &mut writer))?;
    }
    Ok(reader)
}
