//! The workspace's own commands. Each builds what it needs, and needs only Rust.

mod bench;
mod dist;
mod fuzz;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the tools, then run lit with these arguments
    #[command(disable_help_flag = true)]
    Lit {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<OsString>,
    },
    /// Run the Rust tests, then the lit suite
    Test,
    /// Check the compiler by running its code: random programs, or a folder of kernels beside llc's
    #[command(disable_help_flag = true)]
    Compare {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<OsString>,
    },
    /// Time the tools, beside LLVM's when WAVELIT_REFERENCE names the folder that holds their bin/
    Bench(bench::Options),
    /// Feed mutated input to one of the parsers; --help lists them
    #[command(disable_help_flag = true)]
    Fuzz {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<OsString>,
    },
    /// Make an archive of the programs, with manual pages and shell completions
    Dist,
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Lit { args } => lit(&args),
        Task::Compare { args } => compare(&args),
        Task::Test => test(),
        Task::Bench(options) => bench::run(&options).map(|()| ExitCode::SUCCESS),
        Task::Fuzz { args } => fuzz::run(&args),
        Task::Dist => dist::run().map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn lit(args: &[OsString]) -> Result<ExitCode> {
    hand_over(&build("dev")?.join("lit"), args)
}

fn compare(args: &[OsString]) -> Result<ExitCode> {
    cargo(&["build", "--package", "wavelit-compare", "--release"])?;
    hand_over(&build("release")?.join("compare"), args)
}

/// Runs a program, and gives its exit status.
fn hand_over(program: &Path, args: &[OsString]) -> Result<ExitCode> {
    let status =
        Command::new(program).args(args).status().with_context(|| format!("cannot run {}", program.display()))?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn test() -> Result<ExitCode> {
    cargo(&["test", "--workspace", "--quiet"])?;
    lit(&["-sv".into(), root().join("test").into()])
}

/// Builds every program, and gives the folder that holds them.
fn build(profile: &str) -> Result<PathBuf> {
    cargo(&["build", "--package", "wavelit", "--profile", profile])?;
    Ok(target_folder()?.join(if profile == "dev" { "debug" } else { profile }))
}

fn target_folder() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("xtask is not in Cargo's target folder")?.into())
}

fn cargo(args: &[&str]) -> Result<()> {
    let status = Command::new(env!("CARGO")).args(args).current_dir(root()).status().context("cannot run cargo")?;
    ensure!(status.success(), "`cargo {}` failed", args.join(" "));
    Ok(())
}

/// The workspace's folder.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("xtask is two folders down")
}
