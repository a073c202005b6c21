//! What `cat` and `diff` share: the option syntax and the error texts of Python, in which lit's are written.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

/// An option that a command accepts.
pub(crate) struct Flag {
    /// `-x` or `--name`.
    pub name: &'static str,
    pub takes_value: bool,
}

impl Flag {
    pub const fn switch(name: &'static str) -> Self {
        Self { name, takes_value: false }
    }

    pub const fn valued(name: &'static str) -> Self {
        Self { name, takes_value: true }
    }
}

/// A command line, divided.
#[derive(Default)]
pub(crate) struct CommandLine<'a> {
    /// Each option's full name, and its value or "".
    pub options: Vec<(&'static str, String)>,
    pub operands: Vec<&'a OsStr>,
}

/// Divides a command line as GNU `getopt` does: short options cluster, long ones may be cut short.
pub(crate) fn command_line<'a>(args: &'a [OsString], flags: &[Flag]) -> Result<CommandLine<'a>, String> {
    let mut line = CommandLine::default();
    let mut args = args.iter().skip(1);
    while let Some(arg) = args.next() {
        let text = arg.to_string_lossy();
        if text == "--" {
            line.operands.extend(args.by_ref().map(OsString::as_os_str));
        } else if text.starts_with("--") {
            line.options.push((long_option(&text, flags)?, String::new()));
        } else if let Some(cluster) = text.strip_prefix('-').filter(|cluster| !cluster.is_empty()) {
            short_options(cluster, flags, &mut args, &mut line)?;
        } else {
            line.operands.push(arg);
        }
    }
    Ok(line)
}

fn long_option(text: &str, flags: &[Flag]) -> Result<&'static str, String> {
    let name = text.split_once('=').map_or(text, |(name, _)| name);
    match flags.iter().find(|flag| flag.name.starts_with(name)) {
        None => Err(format!("option {name} not recognized")),
        Some(flag) if name != text => Err(format!("option {} must not have an argument", flag.name)),
        Some(flag) => Ok(flag.name),
    }
}

fn short_options<'a>(
    cluster: &str,
    flags: &[Flag],
    later: &mut impl Iterator<Item = &'a OsString>,
    line: &mut CommandLine<'_>,
) -> Result<(), String> {
    for (at, letter) in cluster.char_indices() {
        let name = format!("-{letter}");
        let flag =
            flags.iter().find(|flag| flag.name == name).ok_or_else(|| format!("option {name} not recognized"))?;
        if !flag.takes_value {
            line.options.push((flag.name, String::new()));
            continue;
        }
        let value = match &cluster[at + 1..] {
            "" => later.next().ok_or_else(|| format!("option {name} requires argument"))?.to_string_lossy(),
            attached => attached.into(),
        };
        line.options.push((flag.name, value.into_owned()));
        break;
    }
    Ok(())
}

/// Adds the file's name to an error, in the form `[Errno 2] No such file or directory: 'name'`.
pub(crate) fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| {
        let number = error.raw_os_error().unwrap_or(0);
        io::Error::new(error.kind(), format!("[Errno {number}] {}: '{}'", tool::describe(&error), path.display()))
    }
}
