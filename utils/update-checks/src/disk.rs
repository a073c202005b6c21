//! Reading a test, and replacing it so that no failure and no kill leaves half of it.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use crate::problem::{Problem, Result};

/// The most bytes of a test, and of what one RUN line prints. Both are held in memory several times over.
pub const SIZE_LIMIT: usize = 256 << 20;

/// The refusal of something larger than [`SIZE_LIMIT`].
pub fn too_large(what: &str) -> String {
    format!("{what} is larger than the limit of {} MiB", SIZE_LIMIT >> 20)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    if fs::metadata(path)?.len() > SIZE_LIMIT as u64 {
        return Err(Problem::new(too_large("the file")));
    }
    Ok(fs::read(path)?)
}

/// Replaces a file, or what it links to, in one step, if it still holds `old`.
pub fn replace(path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    let failed = |error| Problem::new(format!("cannot write the new content: {}", tool::describe(&error)));
    let path = fs::canonicalize(path)?;
    // A rename asks only the folder's permission, but a read-only file is meant to stay.
    let metadata = File::options().write(true).open(&path).and_then(|file| file.metadata()).map_err(failed)?;
    let folder = path.parent().unwrap_or(&path);
    let draft = tempfile::Builder::new().prefix(".update-checks-").make_in(folder, |name| File::create_new(name));
    let draft = draft.map_err(failed)?;
    fill(draft.as_file(), &metadata, new).map_err(failed)?;
    if read(&path)? != old {
        return Err(Problem::new("the file changed while its tools ran"));
    }
    draft.persist(&path).map(drop).map_err(|error| failed(error.error))
}

fn fill(mut file: &File, original: &Metadata, content: &[u8]) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away; anybody else keeps the group if they can.
        let _ = fchown(file, Some(original.uid()), Some(original.gid()))
            .or_else(|_| fchown(file, None, Some(original.gid())));
    }
    file.set_permissions(original.permissions())?;
    file.write_all(content)?;
    // Some file systems report a full disk only now.
    file.sync_data()
}
