//! Benchmarks: the best time and the peak memory of whole processes, beside the reference tool where there is one.
//!
//! A benchmark is a module with a function that writes its input under [`Bench::scratch`] and calls [`Bench::race`],
//! and a line in [`BENCHMARKS`].

mod compiler;
mod emulator;
mod filecheck;
mod lit;
mod mc;
mod measure;
mod update_checks;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use measure::Cost;

type Benchmark = fn(&Bench) -> Result<()>;

#[rustfmt::skip]
const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("llc", compiler::run),
    ("run", emulator::run),
    ("filecheck", filecheck::run),
    ("lit", lit::run),
    ("mc", mc::run),
    ("update-checks", update_checks::run),
];

#[derive(clap::Args)]
pub struct Options {
    /// The benchmarks to run; all by default
    #[arg(value_parser = BENCHMARKS.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    names: Vec<String>,
    /// Measure the programs in this folder, and build nothing
    #[arg(long, value_name = "DIR")]
    bin: Option<PathBuf>,
}

/// What a benchmark works with.
pub struct Bench {
    /// The folder of our programs.
    pub ours: PathBuf,
    /// The folder of LLVM's programs.
    pub reference: Option<PathBuf>,
    /// An empty folder, in which the programs run.
    pub scratch: PathBuf,
    /// Whether `ours` is this workspace's release build, which is ours to bring up to date.
    builds: bool,
}

/// A command line, whose program is named without a folder.
#[derive(Clone)]
pub struct Call {
    program: String,
    args: Vec<OsString>,
    /// The file to read as standard input.
    pub stdin: Option<PathBuf>,
    /// The exit status that the call must have.
    pub status: i32,
}

impl Call {
    pub fn new(program: &str, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { program: program.into(), args: args.into_iter().map(Into::into).collect(), stdin: None, status: 0 }
    }
}

impl Bench {
    /// Writes a file under the scratch folder, and gives its path.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.scratch))?;
        fs::write(&path, contents)?;
        Ok(path)
    }

    /// Builds a package's example, through which its library is measured, and gives its name for a [`Call`]. `None` if
    /// the programs were built elsewhere, without it.
    pub fn example(&self, package: &str, name: &str) -> Result<Option<String>> {
        let program = format!("examples/{name}");
        if self.builds {
            crate::cargo(&["build", "--quiet", "--release", "--package", package, "--example", name])?;
        } else if !self.ours.join(&program).exists() {
            println!("{package}: library: skipped, since the folder has no {program}");
            return Ok(None);
        }
        Ok(Some(program))
    }

    /// Prints a row with the best of `rounds` runs of our call, and of the reference's when both it and `theirs` exist.
    pub fn race(&self, label: &str, rounds: usize, ours: &Call, theirs: Option<&Call>) -> Result<Cost> {
        let cost = measure::best_of(rounds, &self.ours, ours, &self.scratch)?;
        let mut row = format!("{label:<44}{cost}");
        if let Some((folder, call)) = self.reference.as_ref().zip(theirs) {
            let reference = measure::best_of(rounds, folder, call, &self.scratch)?;
            row += &format!("{reference}{:>9.1}x", reference.time.div_duration_f64(cost.time));
        }
        println!("{row}");
        Ok(cost)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let ours = options.bin.clone().map_or_else(|| crate::build("release"), |folder| Ok(fs::canonicalize(folder)?))?;
    let reference = std::env::var_os("WAVELIT_REFERENCE").map(|folder| Path::new(&folder).join("bin"));
    let reference = reference.map(std::path::absolute).transpose()?;
    ensure!(reference.as_ref().is_none_or(|folder| folder.is_dir()), "WAVELIT_REFERENCE names no folder with a bin/");
    println!("{:<44}{:>24}{:>24}{:>10}", "", "Wavelit", "reference", "speedup");
    for (name, benchmark) in BENCHMARKS {
        if options.names.is_empty() || options.names.iter().any(|wanted| wanted == name) {
            let scratch = tempfile::tempdir()?;
            let (ours, reference, builds) = (ours.clone(), reference.clone(), options.bin.is_none());
            benchmark(&Bench { ours, reference, scratch: scratch.path().into(), builds })?;
        }
    }
    Ok(())
}
