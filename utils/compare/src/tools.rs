//! Runs the compilers, as programs, so that a crash or a hang in one is only a result.

use std::ffi::OsStr;
use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

const TIME_LIMIT: Duration = Duration::from_secs(120);
const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// A processor, and features to turn on or off.
#[derive(Clone, Debug)]
pub struct Machine {
    processor: String,
    features: String,
}

impl Machine {
    /// Reads `gfx1100` or `gfx1100:+wavefrontsize64`.
    pub fn new(text: &str) -> Self {
        let (processor, features) = text.split_once(':').unwrap_or((text, ""));
        Self { processor: processor.to_owned(), features: features.replace(':', ",") }
    }

    /// How many lanes a wave has.
    pub fn wave_size(&self) -> usize {
        if self.processor.starts_with("gfx1") && !self.features.contains("+wavefrontsize64") { 32 } else { 64 }
    }

    /// A command line for a tool that spells the triple's flag in this way.
    fn flags(&self, triple: &str, more: &[&str]) -> Vec<String> {
        let own =
            [format!("{triple}={TRIPLE}"), format!("-mcpu={}", self.processor), format!("-mattr={}", self.features)];
        own.into_iter().chain(more.iter().map(|&flag| flag.to_owned())).collect()
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.processor, if self.features.is_empty() { "" } else { ":" }, self.features)
    }
}

/// A way from IR to a code object.
pub trait Compiler: Sync {
    /// What messages call it.
    fn name(&self) -> &'static str;
    /// Gives a code object that is ready to load.
    fn compile(&self, ir: &str, machine: &Machine) -> Result<Vec<u8>>;
}

/// `amdgpu-llc`.
pub struct Ours {
    /// Its path.
    pub program: PathBuf,
    /// More flags for it.
    pub flags: Vec<String>,
}

impl Compiler for Ours {
    fn name(&self) -> &'static str {
        "amdgpu-llc"
    }

    fn compile(&self, ir: &str, machine: &Machine) -> Result<Vec<u8>> {
        let flags = [machine.flags("-mtriple", &["-filetype=hsaco", "in"]), self.flags.clone()].concat();
        convert(&self.program, flags, ir.as_bytes())
    }
}

/// LLVM's programs.
pub struct Reference {
    bin: PathBuf,
    level: Option<u8>,
}

impl Reference {
    /// The LLVM that `WAVELIT_REFERENCE` names. With a `level`, it optimises IR that much before any code is made.
    pub fn find(level: Option<u8>) -> Result<Self> {
        let folder = std::env::var_os("WAVELIT_REFERENCE");
        let folder = folder.context("set WAVELIT_REFERENCE to the folder that holds LLVM's bin/")?;
        Ok(Self { bin: Path::new(&folder).join("bin"), level })
    }

    /// A file's IR. OpenCL C is compiled without a device library.
    pub fn read_ir(&self, path: &Path, machine: &Machine) -> Result<String> {
        if path.extension().is_none_or(|extension| extension != "cl") {
            return self.optimise(&read_text(path)?, machine);
        }
        let flags = format!(
            "--no-default-config --target={TRIPLE} -mcpu={} -nogpulib -cl-std=CL2.0 -cl-no-stdinc -O{} -S -emit-llvm",
            machine.processor,
            self.level.unwrap_or(2),
        );
        let source = std::path::absolute(path)?;
        let flags = flags.split(' ').map(OsStr::new).chain([source.as_os_str()]);
        Ok(String::from_utf8(convert(&self.bin.join("clang"), flags, b"")?)?)
    }

    /// The IR after `opt`, if a level was asked for.
    pub fn optimise(&self, ir: &str, machine: &Machine) -> Result<String> {
        let Some(level) = self.level else { return Ok(ir.to_owned()) };
        let flags = machine.flags("-mtriple", &[&format!("-O{level}"), "-S", "in"]);
        Ok(String::from_utf8(convert(&self.bin.join("opt"), flags, ir.as_bytes())?)?)
    }

    /// `llc`'s assembly.
    pub fn listing(&self, ir: &str, machine: &Machine) -> Result<String> {
        Ok(String::from_utf8(convert(&self.bin.join("llc"), machine.flags("-mtriple", &["in"]), ir.as_bytes())?)?)
    }

    /// The code object of some assembly.
    pub fn assemble(&self, listing: &str, machine: &Machine) -> Result<Vec<u8>> {
        self.link("llvm-mc", machine.flags("-triple", &["-filetype=obj", "in"]), listing)
    }

    /// Links the object that a tool makes of some text.
    fn link(&self, tool: &str, flags: Vec<String>, text: &str) -> Result<Vec<u8>> {
        let object = convert(&self.bin.join(tool), flags, text.as_bytes())?;
        convert(&self.bin.join("ld.lld"), ["-shared", "--threads=1", "in"], &object)
    }
}

impl Compiler for Reference {
    fn name(&self) -> &'static str {
        "llc"
    }

    fn compile(&self, ir: &str, machine: &Machine) -> Result<Vec<u8>> {
        self.link("llc", machine.flags("-mtriple", &["-filetype=obj", "in"]), ir)
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Runs a program in a folder where the file `in` holds the input, and gives what it writes for `-o`.
fn convert(program: &Path, flags: impl IntoIterator<Item: AsRef<OsStr>>, input: &[u8]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let file = |name| folder.path().join(name);
    fs::write(file("in"), input)?;
    let mut command = Command::new(std::path::absolute(program)?);
    command.args(flags).args(["-o", "out"]).current_dir(&folder);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(file("log"))?);
    let mut child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
    let start = Instant::now();
    while start.elapsed() < TIME_LIMIT {
        if let Some(status) = child.try_wait()? {
            let log = read_text(&file("log"))?;
            ensure!(status.success(), "{status}: {}", log.trim().lines().take(4).collect::<Vec<_>>().join("\n  "));
            return Ok(fs::read(file("out"))?);
        }
        std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(20)));
    }
    child.kill()?;
    child.wait()?;
    bail!("no answer within {} seconds", TIME_LIMIT.as_secs())
}
