//! From a command's words to a program's arguments: `%{readfile:...}` and file name patterns.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Fault;
use super::syntax::Word;
use crate::text::replace_braced;

pub const READ_FILE: &str = "%{readfile:";

pub fn arguments(words: &[Word], cwd: &Path) -> Result<Vec<OsString>, Fault> {
    let mut arguments = Vec::with_capacity(words.len());
    for word in words {
        if word.glob.is_some() {
            arguments.extend(expand(word, cwd));
        } else {
            arguments.push(with_files_read(&word.text, cwd)?.into());
        }
    }
    Ok(arguments)
}

pub fn with_files_read(text: &str, cwd: &Path) -> Result<String, Fault> {
    replace_braced(text, READ_FILE, |name| read(&cwd.join(name)))
}

/// The paths that a pattern matches, in order, or else the word itself.
pub fn expand(word: &Word, cwd: &Path) -> Vec<OsString> {
    let parts = word.glob.iter().flat_map(Path::new).map(|part| part.to_string_lossy());
    let mut paths = parts
        .fold(vec![cwd.to_owned()], |folders, part| folders.iter().flat_map(|folder| matches(folder, &part)).collect());
    paths.retain(|path| !word.text.ends_with('/') || path.is_dir());
    let mut paths: Vec<_> = paths.into_iter().map(OsString::from).collect();
    paths.sort();
    if paths.is_empty() || word.glob.is_none() { vec![word.text.clone().into()] } else { paths }
}

/// The entries of a folder that match one part of a pattern. No wildcard matches a leading dot.
fn matches(folder: &Path, part: &str) -> Vec<PathBuf> {
    let Some(pattern) = glob::Pattern::new(part).ok().filter(|_| part.contains(['*', '?', '['])) else {
        return [folder.join(part)].into_iter().filter(|path| path.symlink_metadata().is_ok()).collect();
    };
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| pattern.matches_with(&entry.file_name().to_string_lossy(), options))
        .map(|entry| entry.path())
        .collect()
}

fn read(path: &Path) -> Result<String, Fault> {
    std::fs::read_to_string(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => {
            Fault::Refused(format!("File specified in readfile substitution does not exist: {}", path.display()))
        }
        _ => Fault::Io(format!("cannot read {}: {error}", path.display())),
    })
}
