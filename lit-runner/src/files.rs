//! Paths and files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::platform;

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
    write_whole(path, |out| out.write_all(contents))
}

/// As [`replace`], for contents that `write` produces. A device, a pipe, or a file in a folder that takes no new ones
/// can only be written in place.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|()| out.flush())
    };
    let (target, found) = (real(path), path.metadata().ok());
    if found.as_ref().is_some_and(|found| !found.is_file() || platform::is_own_output(found)) {
        return fill(&File::options().append(true).open(path)?);
    }
    let create = |name: &Path| File::create_new(name);
    let draft = match tempfile::Builder::new().make_in(parent(&target), create) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return fill(&File::create(path)?),
        draft => draft?,
    };
    found.map(|found| draft.as_file().set_permissions(found.permissions())).transpose()?;
    fill(draft.as_file())?;
    draft.persist(target).map(drop).map_err(|error| error.error)
}
