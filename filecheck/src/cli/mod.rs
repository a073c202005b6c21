//! The `FileCheck` program.

mod arguments;
mod flags;
mod manual;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};

use tool::Context;

use self::flags::DumpWhen;
pub use self::flags::Flags;
pub use self::manual::command;
use crate::event::{Outcome, Verbosity};
use crate::plan::{CommandLine, Plan};
use crate::read::Reader;
use crate::report::{Dump, Filter, Findings, Printer, explain_dump, print_problems};
use crate::source::{Source, Style};
use crate::verify::verify;

const HELP: &str = include_str!("help.txt");

const PASSED: u8 = 0;
const FAILED: u8 = 1;
/// The input could not be checked.
const TROUBLE: u8 = 2;

/// Runs FileCheck. The exit status is 0 if the input matches, 1 if it does not, and 2 if it could not be checked.
pub fn run(cx: &mut Context<'_>) -> u8 {
    let flags = match arguments::gather(cx).and_then(|args| Flags::parse(&args)) {
        Ok(flags) => flags,
        // As in all of LLVM's programs.
        Err(message) => return cx.fail(FAILED, message),
    };
    if let Some(text) = information(cx, &flags) {
        return match cx.write("-", &text) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                cx.fail(TROUBLE, format_args!("error: cannot write the output: {}", tool::describe(&error)))
            }
            _ => PASSED,
        };
    }
    check(cx, &flags).unwrap_or_else(|message| cx.fail(TROUBLE, message))
}

/// The help or the version, if either is asked for.
fn information(cx: &Context<'_>, flags: &Flags) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    if flags.help {
        text.extend(HELP.bytes());
    } else if flags.version {
        text.extend(
            concat!("Wavelit FileCheck ", env!("CARGO_PKG_VERSION"), ", compatible with LLVM version 21.1.8\n").bytes(),
        );
    } else if flags.dump_when == Some(DumpWhen::Help) {
        explain_dump(&mut Printer::new(&mut text, has_colour(cx, flags, Context::stdout_is_terminal)));
    }
    (!text.is_empty()).then_some(text)
}

/// Gives the exit status, or a message about why the input could not be checked.
fn check(cx: &mut Context<'_>, flags: &Flags) -> Result<u8, String> {
    let options = &flags.options;
    let check_file = flags.check_file.as_deref().filter(|name| !name.is_empty()).ok_or("<check-file> not specified")?;
    let command_line = CommandLine::new(options)?;
    let lints = flags.lint || flags.lint_only;
    let mut reader = Reader::new(options.strict_whitespace);
    let file = load(cx, "check", check_file, |stream| match lints || flags.verbosity() == Verbosity::Everything {
        true => reader.read(stream),
        false => reader.sift(stream, &options.prefixes()),
    })?;
    if lints && crate::lint::report(&file, options, &mut printer(cx, flags)) {
        return Ok(FAILED);
    }
    let mut problems = Vec::new();
    let plan = Plan::new(options, &command_line, &file, &mut problems);
    if !problems.is_empty() {
        print_problems(&mut printer(cx, flags), &problems);
    }
    let Some(plan) = plan.filter(|_| !lints || problems.is_empty()) else {
        if reader.was_utf16 {
            return Err(format!("note: '{}' is saved as UTF-16; save it as UTF-8", check_file.display()));
        }
        return Ok(if problems.iter().any(|problem| problem.style == Style::Mismatch) { FAILED } else { TROUBLE });
    };
    if flags.lint_only {
        return Ok(PASSED);
    }
    let input = load(cx, "input", flags.input_file.as_deref().unwrap_or("-".as_ref()), |stream| reader.read(stream))?;
    if input.text.is_empty() && !options.allow_empty {
        let args: String = cx.args.iter().map(|arg| format!(" {}", arg.display())).collect();
        return Err(format!(
            "FileCheck error: '{}' is empty.\nFileCheck command line: {args}",
            crate::source::lossy(&input.name)
        ));
    }
    let findings = Findings { plan: &plan, input: &input, events: verify(&plan, &input.text, flags.verbosity()) };
    Ok(conclude(cx, flags, check_file, &findings))
}

/// Reports the findings, and gives the exit status.
fn conclude(cx: &mut Context<'_>, flags: &Flags, check_file: &OsStr, findings: &Findings<'_>) -> u8 {
    let (when, has_failed) = (flags.dump_when.unwrap_or(DumpWhen::Fail), findings.has_failed());
    if when == DumpWhen::Fail && !has_failed {
        return PASSED;
    }
    let mut out = printer(cx, flags);
    // Where there can be a dump, good matches are shown in that alone.
    findings.print(&mut out, when == DumpWhen::Never);
    if when != DumpWhen::Never {
        let dump = Dump {
            filter: flags.dump_filter.unwrap_or(if when == DumpWhen::Always { Filter::All } else { Filter::Error }),
            context: flags.dump_context.map_or(Dump::DEFAULT_CONTEXT, |lines| lines as usize),
            shades_unmatched: flags.verbosity() > Verbosity::Failures,
            check_file: check_file.as_encoded_bytes(),
        };
        dump.print(&mut out, findings);
    }
    if findings.events.iter().any(|event| matches!(event.outcome, Outcome::Undecided)) {
        TROUBLE
    } else {
        has_failed.into()
    }
}

/// Reads a file, or standard input for `-`.
fn load(
    cx: &mut Context<'_>,
    role: &str,
    path: &OsStr,
    read: impl FnOnce(&mut dyn Read) -> io::Result<Vec<u8>>,
) -> Result<Source, String> {
    let (name, text) = match path == "-" {
        true => ("<stdin>".as_ref(), read(cx.stdin)),
        false => (path, File::open(cx.path(path)).and_then(|mut file| read(&mut file))),
    };
    let text =
        text.map_err(|error| format!("Could not open {role} file '{}': {}", name.display(), tool::describe(&error)))?;
    Ok(Source::new(name.as_encoded_bytes(), text))
}

fn printer<'a>(cx: &'a mut Context<'_>, flags: &Flags) -> Printer<'a> {
    let has_colour = has_colour(cx, flags, Context::stderr_is_terminal);
    Printer::new(cx.stderr, has_colour)
}

fn has_colour<'a>(cx: &Context<'a>, flags: &Flags, is_terminal: fn(&Context<'a>) -> bool) -> bool {
    let knows_colours = |terminal: &str| {
        matches!(terminal, "ansi" | "cygwin" | "linux")
            || ["screen", "xterm", "vt100", "rxvt"].iter().any(|family| terminal.starts_with(family))
            || terminal.ends_with("color")
    };
    flags.colour.unwrap_or_else(|| cx.var("TERM").and_then(OsStr::to_str).is_some_and(knows_colours) && is_terminal(cx))
}
