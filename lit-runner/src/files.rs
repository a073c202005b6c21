//! Paths and files.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The path without symbolic links, as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.components().next_back()) {
        Some((parent, std::path::Component::ParentDir)) => self::parent(&real(parent)),
        Some((parent, last)) => real(parent).join(last),
        None => path.into(),
    })
}

pub fn parent(path: &Path) -> PathBuf {
    path.parent().unwrap_or(path).into()
}

pub fn create_folder(folder: &Path) -> io::Result<()> {
    let explain = |error| io::Error::other(format!("cannot create {}: {}", folder.display(), tool::describe(&error)));
    if folder.is_dir() { Ok(()) } else { fs::create_dir_all(folder).map_err(explain) }
}

/// Replaces a file whole, so that no reader and no crash sees half of it.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = real(path);
    let permissions =
        path.metadata().map_or_else(|_| crate::platform::usual_permissions(), |found| found.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(parent(&path))?;
    file.write_all(contents)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
