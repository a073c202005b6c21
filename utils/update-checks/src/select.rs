//! From the command line's files, folders and globs to a list of tests, each with its suite.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use lit_runner::{Finder, Origin, Test};
use rustc_hash::FxHashMap;
use walkdir::{DirEntry, WalkDir};

use crate::problem::{Problem, Result};
use crate::source;

/// More than any NOTE line needs, so that a sweep does not read large files whole.
const FIRST_LINE_LIMIT: u64 = 4096;
/// The tests of a folder that is in no suite.
const SUFFIXES: [&str; 4] = ["ll", "mir", "s", "txt"];

/// A file to update.
pub struct Request {
    /// As it is shown to the user.
    pub name: PathBuf,
    /// Absolute, and perhaps a symbolic link.
    pub path: PathBuf,
    pub test: Test,
    /// Whether the user named this very file, and so allows hand-written assertions to be replaced.
    pub is_named: bool,
}

/// What the arguments select.
#[derive(Default)]
pub struct Selection {
    /// Each file once.
    pub requests: Vec<Request>,
    pub errors: Vec<(PathBuf, Problem)>,
    /// The index of each file's request, by its real path.
    places: FxHashMap<PathBuf, usize>,
}

impl Selection {
    pub fn new(arguments: &[PathBuf], finder: &mut Finder) -> Self {
        let cwd = &finder.settings.cwd.clone();
        let mut selection = Self::default();
        for argument in arguments {
            let (files, is_named) = files(argument, cwd).unwrap_or_else(|problem| {
                selection.errors.push((argument.clone(), problem));
                Default::default()
            });
            for path in files {
                let name = path.strip_prefix(cwd).ok().filter(|_| argument.is_relative()).unwrap_or(&path).to_owned();
                match finder.test_for_file(&path) {
                    Ok(test) if is_named || is_test(&test) => selection.add(Request { name, path, test, is_named }),
                    Ok(_) => {}
                    Err(error) => selection.errors.push((name, Problem::new(error))),
                }
            }
        }
        selection
    }

    fn add(&mut self, request: Request) {
        let real = fs::canonicalize(&request.path).unwrap_or_else(|_| request.path.clone());
        let place = *self.places.entry(real).or_insert(self.requests.len());
        match self.requests.get_mut(place) {
            Some(known) => known.is_named |= request.is_named,
            None => self.requests.push(request),
        }
    }
}

fn is_test(test: &Test) -> bool {
    match test.suite.origin {
        Origin::None => SUFFIXES.iter().any(|suffix| Path::new(&test.path).extension() == Some(suffix.as_ref())),
        _ => test.is_discoverable(),
    }
}

/// The files that an argument stands for, and whether it names one.
fn files(argument: &Path, cwd: &Path) -> Result<(Vec<PathBuf>, bool)> {
    let path = cwd.join(argument);
    match fs::metadata(&path) {
        Ok(found) if found.is_file() => Ok((vec![path], true)),
        Ok(found) if found.is_dir() => Ok((sweep(&path)?, false)),
        Ok(_) => Err(Problem::new("not a file or a folder")),
        Err(_) if is_glob(argument) => Ok((expand(argument, cwd)?, false)),
        Err(error) => Err(error.into()),
    }
}

fn is_glob(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[{".contains(byte))
}

/// The generated files at or under a path.
fn sweep(path: &Path) -> Result<Vec<PathBuf>> {
    let is_aside = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0 && (name.starts_with('.') || name == "Inputs" || name == "Output")
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| !is_aside(entry));
    let paths = entries.map(|entry| entry.map(DirEntry::into_path).map_err(Problem::new));
    paths.filter(|path| path.as_ref().map_or(true, |path| may_be_generated(path))).collect()
}

/// The generated files that a glob matches, or that are under the folders that it matches.
fn expand(glob: &Path, cwd: &Path) -> Result<Vec<PathBuf>> {
    let fixed = glob.iter().take_while(|part| !is_glob(part.as_ref())).count();
    let (base, pattern) =
        (cwd.join(glob.iter().take(fixed).collect::<PathBuf>()), glob.iter().skip(fixed).collect::<PathBuf>());
    let depth = if pattern.iter().any(|part| part == "**") { usize::MAX } else { pattern.iter().count() };
    let glob = GlobBuilder::new(&pattern.to_string_lossy())
        .literal_separator(true)
        .build()
        .map_err(Problem::new)?
        .compile_matcher();
    let paths = WalkDir::new(&base)
        .min_depth(1)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(DirEntry::into_path);
    let matches: Vec<_> = paths.filter(|path| path.strip_prefix(&base).is_ok_and(|path| glob.is_match(path))).collect();
    if matches.is_empty() {
        return Err(Problem::new("no file matches"));
    }
    Ok(matches.iter().map(|path| sweep(path)).collect::<Result<Vec<_>>>()?.concat())
}

/// Whether a file's first line is a NOTE line. A file that cannot be read counts, so that this is reported.
pub fn may_be_generated(path: &Path) -> bool {
    let mut line = Vec::new();
    path.is_file()
        && fs::File::open(path)
            .and_then(|file| BufReader::new(file.take(FIRST_LINE_LIMIT)).read_until(b'\n', &mut line))
            .map_or(true, |_| source::generator(&String::from_utf8_lossy(&line)).is_some())
}
