//! `split-file`: unpacks the files that a test carries inside itself.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use clap::Parser;
use tool::Context;

/// Splits a file into parts, each introduced by a line that matches '^(.|//)--- NAME'.
#[derive(Parser)]
#[command(name = "split-file", version)]
pub(crate) struct Flags {
    /// The file to split, or - for standard input
    filename: Option<PathBuf>,
    /// Where the parts are written
    directory: Option<PathBuf>,
    /// Preserve line numbers
    #[arg(long)]
    leading_lines: bool,
    /// Don't preserve line numbers (default)
    #[arg(long)]
    no_leading_lines: bool,
}

struct Part {
    /// Relative to the output directory.
    path: PathBuf,
    /// The separator's line number.
    line: usize,
    text: Range<usize>,
}

/// `split-file [--leading-lines] FILE DIRECTORY`: writes each part of the file into the directory.
pub fn split_file(cx: &mut Context<'_>) -> u8 {
    match tool::parse_flags(cx).map(|flags| split(cx, &flags)) {
        Ok(Ok(status)) | Err(status) => status,
        Ok(Err(message)) => cx.fail(1, format_args!("split-file: error: {message}")),
    }
}

fn split(cx: &mut Context<'_>, flags: &Flags) -> Result<u8, String> {
    let input = flags.filename.as_deref().ok_or("input filename is not specified")?;
    let output = flags.directory.as_deref().ok_or("output directory is not specified")?;
    let text = cx.read(input).map_err(about(input))?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let (parts, faults) = parts(text);
    for (line, message) in &faults {
        cx.fail(1, format_args!("{}:{line}: error: {message}", input.display()));
    }
    if parts.is_empty() {
        return Err(format!("{}: no part separator was found", input.display()));
    }
    if !faults.is_empty() {
        return Ok(1);
    }
    let original = fs::canonicalize(cx.path(input)).ok().filter(|_| input != Path::new("-"));
    let is_input = |path: &PathBuf| original.is_some() && fs::canonicalize(cx.path(path)).ok() == original;
    if let Some(path) = parts.iter().map(|part| output.join(&part.path)).chain([output.into()]).find(is_input) {
        return Err(format!("{}: output cannot be the input file", path.display()));
    }
    make_way(&cx.path(output)).map_err(about(output))?;
    let is_crlf = memchr::memchr(b'\n', text).is_some_and(|at| text[..at].ends_with(b"\r"));
    let newline: &[u8] = if is_crlf { b"\r\n" } else { b"\n" };
    for part in parts {
        let mut contents = newline.repeat(if flags.leading_lines { part.line } else { 0 });
        contents.extend(&text[part.text]);
        let path = output.join(part.path);
        write(&cx.path(&path), &contents).map_err(about(&path))?;
    }
    Ok(0)
}

fn about(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("{}: {}", path.display(), tool::describe(&error))
}

/// The parts of a file, and what is wrong with its separators, by line.
fn parts(text: &[u8]) -> (Vec<Part>, Vec<(usize, String)>) {
    let (mut parts, mut faults, mut seen, mut end) = (Vec::<Part>::new(), Vec::new(), HashSet::new(), 0);
    for (line, number) in text.split_inclusive(|&byte| byte == b'\n').zip(1..) {
        let start = end;
        end += line.len();
        let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        let comment = if line.starts_with(b"//") { 2 } else { 1 };
        let Some(name) = line.get(comment..).and_then(|rest| rest.strip_prefix(b"--- ")) else { continue };
        match part_path(name) {
            Err(message) => faults.push((number, message.to_owned())),
            Ok(path) if !seen.insert(path.clone()) => {
                faults.push((number, format!("'{}' occurs more than once", String::from_utf8_lossy(line))));
            }
            Ok(path) => {
                if let Some(last) = parts.last_mut() {
                    last.text.end = start;
                }
                parts.push(Part { path, line: number, text: end..text.len() });
            }
        }
    }
    (parts, faults)
}

/// Where a part goes: always inside the output directory.
fn part_path(name: &[u8]) -> Result<PathBuf, &'static str> {
    if name.is_empty() {
        return Err("empty part name");
    }
    if name.trim_ascii() != name {
        return Err("part name cannot have leading or trailing space");
    }
    let mut path = PathBuf::new();
    for component in Path::new(str::from_utf8(name).map_err(|_| "part name is not UTF-8")?).components() {
        match component {
            Component::Normal(step) => path.push(step),
            Component::ParentDir if !path.pop() => return Err("part name leads out of the output directory"),
            _ => {}
        }
    }
    if path.as_os_str().is_empty() { Err("part name does not name a file") } else { Ok(path) }
}

/// Removes a file that stands where the directory goes: an earlier version of a test may have left its `%t` there.
fn make_way(output: &Path) -> io::Result<()> {
    match fs::metadata(output) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
        Ok(found) if found.is_dir() => Ok(()),
        Ok(found) if !found.is_file() => Err(io::Error::other("output cannot be a special file")),
        Ok(_) => fs::remove_file(output),
    }
}

fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::write(path, contents)
}
