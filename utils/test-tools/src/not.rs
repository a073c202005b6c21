//! `not`: asserts that a command fails, or that it crashes.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use tool::Context;

/// `not [--crash] COMMAND...`: succeeds if the command exits with a failure or, with `--crash`, dies of a signal.
///
/// A command that could not be started has neither failed nor crashed.
pub fn not(cx: &mut Context<'_>) -> u8 {
    let expect_crash = cx.args.get(1).is_some_and(|arg| arg == "--crash");
    let Some([program, args @ ..]) = cx.args.get(1 + usize::from(expect_crash)..) else {
        return cx.fail(1, "usage: not [--crash] COMMAND...");
    };
    let mut command = command(cx, program);
    command.args(args);
    if expect_crash {
        make_crash_cheap(cx, &mut command);
    }
    let status = if cx.owns_process { command.status() } else { relay(cx, command) };
    match status.map(|status| (status.code(), status)) {
        Ok((Some(126), _)) => cx.fail(1, "error: Program could not be executed"),
        Ok((Some(127), _)) => cx.fail(1, "error: No such file or directory"),
        Ok((Some(code), _)) => u8::from(expect_crash || code == 0),
        Ok((None, status)) => cx.fail(u8::from(!expect_crash), format_args!("error: {}", cause_of_death(status))),
        Err(error) => {
            let (program, reason) = (program.display(), tool::describe(&error));
            match error.kind() {
                io::ErrorKind::NotFound => {
                    cx.fail(1, format_args!("error: unable to find `{program}' in PATH: {reason}"))
                }
                _ => cx.fail(1, format_args!("error: unable to run `{program}': {reason}")),
            }
        }
    }
}

fn command(cx: &Context<'_>, program: &OsStr) -> Command {
    let is_path = Path::new(program).components().nth(1).is_some();
    let mut command = if is_path { Command::new(cx.path(program)) } else { Command::new(program) };
    if !cx.owns_process {
        command.env_clear().envs(cx.env);
    }
    if cx.cwd != Path::new("") {
        command.current_dir(cx.cwd);
    }
    command
}

/// An expected crash needs no report, symbolised backtrace or core file.
fn make_crash_cheap(cx: &Context<'_>, command: &mut Command) {
    for name in ["LLVM_DISABLE_CRASH_REPORT", "LLVM_DISABLE_SYMBOLIZATION"] {
        command.env(name, cx.var(name).unwrap_or("1".as_ref()));
    }
    #[cfg(unix)]
    // SAFETY: the hook makes one system call, which is safe between fork and exec, on a value that it owns.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            Ok(())
        });
    }
}

/// Runs a command on the context's streams, which it cannot inherit.
fn relay(cx: &mut Context<'_>, mut command: Command) -> io::Result<ExitStatus> {
    fn drain(pipe: Option<impl Read>) -> Vec<u8> {
        let mut bytes = Vec::new();
        // What was read before an error is still worth passing on.
        let _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        bytes
    }
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    std::thread::scope(|scope| {
        let outputs = [scope.spawn(|| drain(stdout)), scope.spawn(|| drain(stderr))];
        // Either side may close its stream early; only the exit status matters.
        let _ = stdin.map(|mut stdin| io::copy(cx.stdin, &mut stdin));
        let [stdout, stderr] = outputs.map(|output| output.join().unwrap_or_default());
        let _ = cx.stdout.write_all(&stdout);
        let _ = cx.stderr.write_all(&stderr);
    });
    child.wait()
}

#[cfg(unix)]
fn cause_of_death(status: ExitStatus) -> String {
    use std::os::unix::process::ExitStatusExt;
    // SAFETY: `strsignal` accepts any number, and gives null or a C string that lasts until this thread's next call.
    let name = unsafe {
        let name = libc::strsignal(status.signal().unwrap_or(0));
        (!name.is_null()).then(|| std::ffi::CStr::from_ptr(name).to_string_lossy().into_owned())
    };
    name.unwrap_or_else(|| status.to_string()) + if status.core_dumped() { " (core dumped)" } else { "" }
}

#[cfg(not(unix))]
fn cause_of_death(status: ExitStatus) -> String {
    status.to_string()
}
