//! lit's built-in `diff`.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use regex::bytes::Regex;
use tool::Context;

use crate::builtin::{Flag, command_line, naming};
use crate::hunks::{Side, write_differences};

const FLAGS: &[Flag] = &[
    Flag::switch("-w"),
    Flag::switch("-b"),
    Flag::switch("-u"),
    Flag::switch("-r"),
    Flag::valued("-I"),
    Flag::valued("-U"),
    Flag::switch("--strip-trailing-cr"),
];

#[derive(Default)]
struct Options {
    /// What stands for a run of white space between words, if its amount is ignored.
    space: Option<&'static [u8]>,
    ignored_lines: Option<Regex>,
    strip_trailing_cr: bool,
    unified: bool,
    context: usize,
    recursive: bool,
}

/// `diff [-bwur] [-U N] [-I REGEX] [--strip-trailing-cr] OLD NEW`: succeeds if two files or trees are the same.
pub fn diff(cx: &mut Context<'_>) -> u8 {
    let (options, [old, new]) = match read_command_line(cx) {
        Ok(parsed) => parsed,
        Err(message) => return cx.fail(1, message),
    };
    let mut report = Vec::new();
    let compared = if options.recursive {
        options.compare_trees(cx, &old, &new, &mut report)
    } else {
        options.compare_files(cx, &old, &new, &mut report)
    };
    match cx.write("-", &report).and(compared) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            cx.fail(1, format_args!("Error: 'diff' command failed, {error}"))
        }
        _ => u8::from(!report.is_empty()),
    }
}

fn read_command_line(cx: &Context<'_>) -> Result<(Options, [PathBuf; 2]), String> {
    let line = command_line(cx.args, FLAGS).map_err(|message| format!("Unsupported: 'diff': {message}"))?;
    let mut options = Options { context: 3, ..Options::default() };
    for (name, value) in line.options {
        let invalid = || format!("Error: invalid '{name}' argument: {value}");
        match name {
            "-w" => options.space = Some(b""),
            "-b" => options.space = options.space.or(Some(b" ")),
            "-u" => options.unified = true,
            "-r" => options.recursive = true,
            "-U" => (options.unified, options.context) = (true, value.parse().map_err(|_| invalid())?),
            "-I" => options.ignored_lines = Some(Regex::new(&format!("^(?:{value})")).map_err(|_| invalid())?),
            _ => options.strip_trailing_cr = true,
        }
    }
    let [old, new] = line.operands[..] else { return Err("Error: missing or extra operand".into()) };
    if options.recursive && (old == "-" || new == "-") {
        return Err("Error: cannot recursively compare '-'".into());
    }
    let locate = |name| match name == "-" {
        true => PathBuf::from(name),
        false => std::path::absolute(cx.path(name)).unwrap_or_else(|_| cx.path(name)),
    };
    Ok((options, [locate(old), locate(new)]))
}

impl Options {
    fn compare_files(&self, cx: &mut Context<'_>, old: &Path, new: &Path, report: &mut Vec<u8>) -> io::Result<()> {
        let texts = [cx.read(old).map_err(naming(old))?, cx.read(new).map_err(naming(new))?];
        if texts[0] == texts[1] {
            return Ok(());
        }
        // Bytes that are not text are compared exactly, and shown with escapes.
        let is_text = texts.iter().all(|text| str::from_utf8(text).is_ok());
        let sides = [(old, &texts[0]), (new, &texts[1])].map(|(path, text)| {
            let lines = text.split_inclusive(|&byte| byte == b'\n');
            let lines = if is_text {
                lines.filter_map(|line| self.normalise(line)).collect()
            } else {
                lines.map(Cow::from).collect()
            };
            Side { name: path.as_os_str().as_encoded_bytes(), lines }
        });
        let mut differences = Vec::new();
        write_differences(&mut differences, &sides, self.unified || !is_text, self.context);
        for chunk in differences.utf8_chunks() {
            report.extend(chunk.valid().as_bytes());
            report.extend(chunk.invalid().escape_ascii());
        }
        Ok(())
    }

    /// What is compared of a line, if anything.
    fn normalise<'a>(&self, line: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        if self.ignored_lines.as_ref().is_some_and(|regex| regex.is_match(line.strip_suffix(b"\n").unwrap_or(line))) {
            return None;
        }
        if let Some(space) = self.space {
            let text = String::from_utf8_lossy(line);
            let words: Vec<_> = text.split_whitespace().map(str::as_bytes).collect();
            return Some([&words.join(space)[..], b"\n"].concat().into());
        }
        Some(match line.strip_suffix(b"\r\n") {
            Some(text) if self.strip_trailing_cr => [text, b"\n"].concat().into(),
            _ => line.into(),
        })
    }

    fn compare_trees(&self, cx: &mut Context<'_>, old: &Path, new: &Path, report: &mut Vec<u8>) -> io::Result<()> {
        let (old_kind, new_kind) = (kind(old)?, kind(new)?);
        if old_kind != DIRECTORY && new_kind != DIRECTORY {
            return self.compare_files(cx, old, new, report);
        }
        if old_kind != new_kind {
            let (old, new) = (old.display(), new.display());
            report.extend(format!("File {old} is a {old_kind} while file {new} is a {new_kind}\n").bytes());
            return Ok(());
        }
        let (old_names, new_names) = (entries(old)?, entries(new)?);
        for name in old_names.union(&new_names) {
            let only_in = match (old_names.contains(name), new_names.contains(name)) {
                (true, true) => {
                    self.compare_trees(cx, &old.join(name), &new.join(name), report)?;
                    continue;
                }
                (true, false) => old,
                (false, _) => new,
            };
            report.extend(format!("Only in {}: {}\n", only_in.display(), name.display()).bytes());
        }
        Ok(())
    }
}

const DIRECTORY: &str = "directory";

fn kind(path: &Path) -> io::Result<&'static str> {
    Ok(match fs::metadata(path).map_err(naming(path))? {
        found if found.is_dir() => DIRECTORY,
        found if found.len() == 0 => "regular empty file",
        _ => "regular file",
    })
}

fn entries(directory: &Path) -> io::Result<BTreeSet<OsString>> {
    let names = fs::read_dir(directory).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    names.map_err(naming(directory))
}
