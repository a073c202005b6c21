//! Running a command inside this process.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use tool::{Context, Environment, Tool};

use super::redirect::Sink;
use super::stage::Stage;
use super::streams::{Output, Spool};
use super::{Ended, Fault, STACK_SIZE, Shell};
use crate::platform;

/// One of a tool's two output descriptors.
struct Writer<'a> {
    sink: &'a Sink,
    output: &'a RefCell<Output>,
    deadline: Option<Instant>,
}

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        match self.sink {
            Sink::File(file) => (&**file).write(bytes),
            Sink::Stream(stream) => self.output.borrow_mut().push(*stream, bytes).map(|()| bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A call that owns its streams, so that another thread can make it.
struct Call {
    tool: Tool,
    args: Vec<OsString>,
    stdin: Box<dyn Read + Send>,
    sinks: [Sink; 2],
    output: Output,
    deadline: Option<Instant>,
}

impl Call {
    fn make(mut self, env: &Environment, cwd: &Path) -> Ended {
        let output = RefCell::new(self.output);
        let [stdout, stderr] =
            &mut self.sinks.each_ref().map(|sink| Writer { sink, output: &output, deadline: self.deadline });
        let mut cx =
            Context { args: &self.args, env, cwd, stdin: &mut self.stdin, stdout, stderr, owns_process: false };
        let status = catch_unwind(AssertUnwindSafe(|| (self.tool)(&mut cx))).map_or(platform::ABORTED, i32::from);
        Ended { status, output: output.into_inner(), leaked: false }
    }
}

impl Shell {
    pub(super) fn call(&mut self, tool: Tool, stage: &mut Stage, input: Spool, spooled: bool) -> Result<Ended, Fault> {
        if self.has_moved {
            self.cwd.read_dir().map_err(|error| Fault::cannot_start(stage.args[0].as_ref(), &error))?;
        }
        let call = Call {
            tool,
            args: stage.args.iter().map(with_dash_for_stdin).collect(),
            stdin: match stage.descriptors.stdin.take() {
                Some(file) => Box::new(file),
                None => Box::new(input.into_reader()?),
            },
            sinks: [stage.descriptors.stdout.clone(), stage.descriptors.stderr.clone()],
            output: Output::new(self.capture_limit, spooled),
            deadline: self.deadline,
        };
        let env = stage.env.as_ref().unwrap_or(&self.env);
        let Some(deadline) = self.deadline else { return Ok(call.make(env, &self.cwd)) };
        // A function cannot be killed, but its thread can be left behind.
        let (sender, receiver) = mpsc::channel();
        let (env, cwd) = (env.clone(), self.cwd.clone());
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || drop(sender.send(call.make(&env, &cwd))))?;
        let ended = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        self.timed_out |= self.is_out_of_time();
        Ok(ended.unwrap_or_else(|_| Ended { status: platform::KILLED, output: Output::new(0, false), leaked: false }))
    }

    pub(super) fn print(&self, text: &[u8], stage: &Stage, spooled: bool) -> Result<Ended, Fault> {
        let output = RefCell::new(Output::new(self.capture_limit, spooled));
        Writer { sink: &stage.descriptors.stdout, output: &output, deadline: None }.write_all(text)?;
        Ok(Ended { status: 0, output: output.into_inner(), leaked: false })
    }
}

/// In this process, /dev/stdin is the runner's own.
fn with_dash_for_stdin(arg: &OsString) -> OsString {
    let flag = arg.to_str().and_then(|arg| arg.strip_suffix("/dev/stdin"));
    flag.filter(|flag| flag.is_empty() || flag.ends_with('='))
        .map_or_else(|| arg.clone(), |flag| format!("{flag}-").into())
}
