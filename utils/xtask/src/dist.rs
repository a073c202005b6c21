//! An archive of the programs, laid out to be unpacked over a prefix such as `/usr/local`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::root;

pub fn run() -> Result<()> {
    let built = crate::build("release")?;
    let name = format!("wavelit-{}-{}-{}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH, std::env::consts::OS);
    let stage = tempfile::tempdir()?;
    let prefix = stage.path().join(&name);
    let share = prefix.join("share");
    let shown = share.to_str().context("the temporary folder's name is not UTF-8")?;
    crate::cargo(&["run", "--quiet", "--package=wavelit", "--example=manuals", "--", shown])?;

    // Each program has one page.
    let programs = files(&share.join("man/man1"))?.into_iter().filter_map(|page| Some(built.join(page.file_stem()?)));
    copy(programs, &prefix.join("bin"))?;
    copy(["README.md", "LICENSE-APACHE", "LICENSE-MIT"].map(|name| root().join(name)), &share.join("doc/wavelit"))?;
    copy(files(&root().join("docs"))?, &share.join("doc/wavelit/docs"))?;

    let folder = crate::target_folder()?.join("dist");
    fs::create_dir_all(&folder)?;
    let archive = folder.join(format!("{name}.tar.gz"));
    let tar = Command::new("tar").arg("-czf").arg(&archive).arg(&name).current_dir(&stage).status();
    if !tar.context("cannot run tar")?.success() {
        let _ = fs::remove_file(&archive);
        anyhow::bail!("tar could not write {}", archive.display());
    }
    println!("{}", archive.display());
    Ok(())
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    ensure!(!paths.is_empty(), "{} is empty", folder.display());
    Ok(paths)
}

fn copy(files: impl IntoIterator<Item = PathBuf>, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for file in files {
        let name = file.file_name().context("a file has a name")?;
        fs::copy(&file, folder.join(name)).with_context(|| format!("cannot copy {}", file.display()))?;
    }
    Ok(())
}
