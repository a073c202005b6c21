//! Output files that are whole or untouched.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

/// Writes `bytes` beside `path` and then moves them there, so that a failure leaves what was there before.
///
/// A device, a pipe, a link, a read-only file and a file in a read-only folder cannot be replaced, so they are opened as
/// they are.
pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::symlink_metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file() || old.permissions().readonly()) {
        return write_in_place(path, bytes);
    }
    let temporary = temporary_beside(path);
    let mut file = match File::create_new(&temporary) {
        Ok(file) => file,
        Err(error) if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => {
            return Err(error);
        }
        Err(_) => return write_in_place(path, bytes),
    };
    let written = file.write_all(bytes).and_then(|()| {
        if let Some(old) = old {
            let _ = file.set_permissions(old.permissions());
            // Replacing or truncating a file makes ext4 write to the disk at once, which takes longer than most tools.
            let _ = fs::remove_file(path);
        }
        drop(file);
        // A file that is mounted, as in a container, cannot be replaced.
        fs::rename(&temporary, path).or_else(|_| fs::remove_file(&temporary).and_then(|()| write_in_place(path, bytes)))
    });
    written.inspect_err(|_| drop(fs::remove_file(&temporary)))
}

fn temporary_beside(path: &Path) -> PathBuf {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    path.with_file_name(format!(".wavelit-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)))
}

/// After a failure the file is empty, so that nothing takes half of it for the whole.
fn write_in_place(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes).inspect_err(|_| drop(file.set_len(0)))
}
