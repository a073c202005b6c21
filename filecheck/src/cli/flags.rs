//! FileCheck's command line.
//!
//! It is read by hand, not by clap: tests match on the wording of its errors, and building a parser would cost a
//! noticeable part of a typical call.

use std::ffi::{OsStr, OsString};

use crate::distance::edit_distance;
use crate::event::Verbosity;
use crate::options::Options;
use crate::report::Filter;

/// When the input is dumped. Of several requests, the greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum DumpWhen {
    Never,
    Fail,
    Always,
    Help,
}

/// A FileCheck command line, read.
#[derive(Default)]
pub struct Flags {
    /// What decides the verdict, including the prefixes.
    pub options: Options,
    /// The check file as written, if one is given.
    pub check_file: Option<OsString>,
    /// The value of `--input-file`.
    pub input_file: Option<OsString>,
    pub(super) colour: Option<bool>,
    pub(super) dump_when: Option<DumpWhen>,
    pub(super) dump_filter: Option<Filter>,
    pub(super) dump_context: Option<u32>,
    pub(super) lint: bool,
    pub(super) lint_only: bool,
    pub(super) help: bool,
    pub(super) version: bool,
    verbose: bool,
    very_verbose: bool,
}

/// What a flag does.
#[derive(Clone, Copy)]
enum Action {
    /// It may be followed by `=true` or `=false`.
    Switch(fn(&mut Flags) -> &mut bool),
    /// It needs a value. An error says what is wrong with that.
    Value(fn(&mut Flags, &OsStr) -> Result<(), String>),
    /// It needs a value, and any will do.
    Text(fn(&mut Flags, &OsStr)),
}

use Action::{Switch, Text, Value};

const DUMP_WHEN: [(&str, DumpWhen); 4] =
    [("help", DumpWhen::Help), ("always", DumpWhen::Always), ("fail", DumpWhen::Fail), ("never", DumpWhen::Never)];
const DUMP_FILTER: [(&str, Filter); 4] = [
    ("all", Filter::All),
    ("annotation-full", Filter::AnnotationFull),
    ("annotation", Filter::Annotation),
    ("error", Filter::Error),
];

const FLAGS: &[(&str, Action)] = &[
    ("check-prefix", Text(|flags, value| flags.options.check_prefixes.push(value.to_string_lossy().into()))),
    ("check-prefixes", Text(|flags, value| extend(&mut flags.options.check_prefixes, value))),
    ("comment-prefixes", Text(|flags, value| extend(&mut flags.options.comment_prefixes, value))),
    ("implicit-check-not", Text(|flags, value| flags.options.implicit_check_not.push(value.as_encoded_bytes().into()))),
    ("input-file", Text(|flags, value| flags.input_file = Some(value.into()))),
    ("allow-deprecated-dag-overlap", Switch(|flags| &mut flags.options.allow_deprecated_dag_overlap)),
    ("allow-empty", Switch(|flags| &mut flags.options.allow_empty)),
    ("allow-unused-prefixes", Switch(|flags| &mut flags.options.allow_unused_prefixes)),
    ("enable-var-scope", Switch(|flags| &mut flags.options.enable_var_scope)),
    ("ignore-case", Switch(|flags| &mut flags.options.ignore_case)),
    ("match-full-lines", Switch(|flags| &mut flags.options.match_full_lines)),
    ("strict-whitespace", Switch(|flags| &mut flags.options.strict_whitespace)),
    ("dump-input", Value(|flags, value| choose(&DUMP_WHEN, value).map(|when| raise(&mut flags.dump_when, when)))),
    (
        "dump-input-filter",
        Value(|flags, value| choose(&DUMP_FILTER, value).map(|filter| raise(&mut flags.dump_filter, filter))),
    ),
    ("dump-input-context", Value(|flags, value| unsigned(value).map(|lines| raise(&mut flags.dump_context, lines)))),
    ("color", Switch(|flags| flags.colour.insert(true))),
    ("v", Switch(|flags| &mut flags.verbose)),
    ("vv", Switch(|flags| &mut flags.very_verbose)),
    ("lint", Switch(|flags| &mut flags.lint)),
    ("lint-only", Switch(|flags| &mut flags.lint_only)),
    ("h", Switch(|flags| &mut flags.help)),
    ("help", Switch(|flags| &mut flags.help)),
    ("help-hidden", Switch(|flags| &mut flags.help)),
    ("help-list", Switch(|flags| &mut flags.help)),
    ("help-list-hidden", Switch(|flags| &mut flags.help)),
    ("version", Switch(|flags| &mut flags.version)),
];

impl Flags {
    /// Reads a command line, the program's name first. An error is FileCheck's complaint about it.
    ///
    /// ```
    /// let flags = filecheck::Flags::parse(&["FileCheck", "-check-prefix", "A", "--check-prefixes=B,C", "t.ll"]).unwrap();
    /// assert_eq!(flags.options.prefixes(), ["A", "B", "C"]);
    /// assert_eq!(flags.check_file.unwrap(), "t.ll");
    /// ```
    pub fn parse(args: &[impl AsRef<OsStr>]) -> Result<Self, String> {
        let (flags, errors) = Self::parse_leniently(args);
        if errors.is_empty() || flags.help || flags.version {
            return Ok(flags);
        }
        let program = short_name(args[0].as_ref());
        Err(errors.iter().map(|error| format!("{program}: {error}")).collect::<Vec<_>>().join("\n"))
    }

    /// Reads what can be read, and lists what cannot.
    pub(crate) fn parse_leniently(args: &[impl AsRef<OsStr>]) -> (Self, Vec<String>) {
        let mut args = args.iter().map(AsRef::as_ref);
        let program = args.next().unwrap_or_default();
        let (mut flags, mut errors, mut files) = (Self::default(), Vec::new(), Vec::new());
        while let Some(arg) = args.next() {
            match arg.as_encoded_bytes() {
                b"--" => files.extend(args.by_ref()),
                [b'-', _, ..] => errors.extend(flags.read(arg, &mut args, program).err()),
                _ => files.push(arg),
            }
        }
        flags.check_file = files.first().map(|&file| file.into());
        if files.len() > 1 {
            errors.push(format!(
                "Too many positional arguments specified!\nCan specify at most 1 positional arguments: See: {} --help",
                program.display()
            ));
        }
        (flags, errors)
    }

    pub(super) fn verbosity(&self) -> Verbosity {
        match (self.very_verbose, self.verbose) {
            (true, _) => Verbosity::Everything,
            (false, true) => Verbosity::Matches,
            (false, false) => Verbosity::Failures,
        }
    }

    /// Applies one flag, taking its value from `later` if need be.
    fn read<'a>(
        &mut self,
        arg: &'a OsStr,
        later: &mut impl Iterator<Item = &'a OsStr>,
        program: &OsStr,
    ) -> Result<(), String> {
        let written = arg.as_encoded_bytes();
        let body = written.strip_prefix(b"--").unwrap_or(&written[1..]);
        let equals = memchr::memchr(b'=', body);
        let (name, value) = (&body[..equals.unwrap_or(body.len())], equals.map(|_| after_equals(arg)));
        let Some(&(name, action)) = FLAGS.iter().find(|(known, _)| known.as_bytes() == name) else {
            return match body.strip_prefix(b"D") {
                None => Err(unknown(arg, name, value, program)),
                Some([]) => Err("for the -D option: requires a value!".into()),
                Some(define) => {
                    self.options.defines.push(define.into());
                    Ok(())
                }
            };
        };
        let mut required = || value.or_else(|| later.next()).ok_or_else(|| "requires a value!".to_owned());
        let outcome = match action {
            Switch(field) => boolean(value.unwrap_or_default()).map(|value| *field(self) = value),
            Value(apply) => required().and_then(|value| apply(self, value)),
            Text(apply) => required().map(|value| apply(self, value)),
        };
        outcome.map_err(|reason| format!("for the {} option: {reason}", dashed(name)))
    }
}

/// What follows the first `=`.
fn after_equals(arg: &OsStr) -> &OsStr {
    let value = arg.as_encoded_bytes().splitn(2, |&byte| byte == b'=').nth(1).unwrap_or_default();
    // SAFETY: the bytes of an `OsStr` may be split next to an ASCII character.
    unsafe { OsStr::from_encoded_bytes_unchecked(value) }
}

fn short_name(program: &OsStr) -> impl std::fmt::Display {
    std::path::Path::new(program).file_name().unwrap_or(program).display()
}

fn dashed(name: &str) -> String {
    [if name.len() == 1 { "-" } else { "--" }, name].concat()
}

fn unknown(arg: &OsStr, name: &[u8], value: Option<&OsStr>, program: &OsStr) -> String {
    let nearest = FLAGS
        .iter()
        .map(|&(known, _)| known)
        .min_by_key(|known| edit_distance(name, known.as_bytes(), 64).unwrap_or(usize::MAX));
    let value = value.map(|value| format!("={}", value.display())).unwrap_or_default();
    format!(
        "Unknown command line argument '{}'.  Try: '{} --help'\n{}: Did you mean '{}{value}'?",
        arg.display(),
        program.display(),
        short_name(program),
        dashed(nearest.unwrap_or_default())
    )
}

fn extend(list: &mut Vec<String>, values: &OsStr) {
    list.extend(values.to_string_lossy().split(',').map(String::from));
}

fn raise<T: Ord>(greatest: &mut Option<T>, value: T) {
    *greatest = greatest.take().max(Some(value));
}

fn choose<T: Copy>(choices: &[(&str, T)], value: &OsStr) -> Result<T, String> {
    let choice = choices.iter().find(|(name, _)| value == *name);
    choice.map(|&(_, choice)| choice).ok_or_else(|| format!("Cannot find option named '{}'!", value.display()))
}

fn boolean(value: &OsStr) -> Result<bool, String> {
    match value.as_encoded_bytes() {
        b"" | b"1" | b"true" | b"True" | b"TRUE" => Ok(true),
        b"0" | b"false" | b"False" | b"FALSE" => Ok(false),
        _ => Err(format!("'{}' is invalid value for boolean argument! Try 0 or 1", value.display())),
    }
}

fn unsigned(value: &OsStr) -> Result<u32, String> {
    let mut text = crate::cursor::Cursor::new(value.as_encoded_bytes());
    let radix = text.radix();
    let digits = str::from_utf8(text.rest()).ok().filter(|digits| !digits.starts_with('+'));
    let number = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok());
    number.ok_or_else(|| format!("'{}' value invalid for uint argument!", value.display()))
}
