//! Runs the compilers, as programs, so that a crash or a hang in one is only a result.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

const TIME_LIMIT: Duration = Duration::from_secs(120);
const TRIPLE: &str = "-mtriple=amdgcn-amd-amdhsa";

/// A way from IR to a code object.
pub enum Compiler {
    /// The path of `amdgpu-llc`, and more flags for it.
    Ours(PathBuf, Vec<String>),
    /// The folder that holds `llc`, `ld.lld` and `clang`.
    Reference(PathBuf),
}

impl Compiler {
    /// The LLVM that `WAVELIT_REFERENCE` names.
    pub fn reference() -> Option<Self> {
        std::env::var_os("WAVELIT_REFERENCE").map(|folder| Self::Reference(Path::new(&folder).join("bin")))
    }

    pub fn name(&self) -> &'static str {
        if let Self::Ours(..) = self { "amdgpu-llc" } else { "llc" }
    }

    pub fn compile(&self, ir: &str, processor: &str) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("in.ll"), ir)?;
        let processor = format!("-mcpu={processor}");
        match self {
            Self::Ours(program, more) => {
                let flags = [TRIPLE, &processor, "-filetype=hsaco", "in.ll", "-o", "out"];
                run(program, flags.into_iter().chain(more.iter().map(String::as_str)), folder.path())?;
            }
            Self::Reference(bin) => {
                run(&bin.join("llc"), [TRIPLE, &processor, "-filetype=obj", "in.ll", "-o", "out.o"], folder.path())?;
                run(&bin.join("ld.lld"), ["-shared", "--threads=1", "out.o", "-o", "out"], folder.path())?;
            }
        }
        Ok(fs::read(folder.path().join("out"))?)
    }

    /// A file's IR. OpenCL C is compiled without a device library.
    pub fn read_ir(&self, path: &Path, processor: &str) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let mut ir = std::path::absolute(path)?;
        if let (Self::Reference(bin), Some("cl")) = (self, path.extension().and_then(OsStr::to_str)) {
            let flags = format!(
                "--no-default-config --target=amdgcn-amd-amdhsa -mcpu={processor} -nogpulib -cl-std=CL2.0 \
                 -cl-no-stdinc -O2 -S -emit-llvm -o out"
            );
            run(&bin.join("clang"), flags.split(' ').map(OsStr::new).chain([ir.as_os_str()]), folder.path())?;
            ir = folder.path().join("out");
        }
        read_text(&ir)
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path).with_context(|| format!("cannot read {}", path.display()))?)
        .into_owned())
}

fn run(program: &Path, arguments: impl IntoIterator<Item: AsRef<OsStr>>, folder: &Path) -> Result<()> {
    let log = folder.join("log");
    let mut command = Command::new(std::path::absolute(program)?);
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
    let (mut child, start) =
        (command.spawn().with_context(|| format!("cannot run {}", program.display()))?, Instant::now());
    while start.elapsed() < TIME_LIMIT {
        if let Some(status) = child.try_wait()? {
            ensure!(
                status.success(),
                "{status}: {}",
                read_text(&log)?.trim().lines().take(4).collect::<Vec<_>>().join("\n  ")
            );
            return Ok(());
        }
        std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(20)));
    }
    child.kill()?;
    child.wait()?;
    bail!("no answer within {} seconds", TIME_LIMIT.as_secs())
}
