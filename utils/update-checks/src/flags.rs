//! The command line. The flags that shape assertions are in [`Format`]; the rest apply to one invocation.

use std::path::PathBuf;

use clap::{Args, Parser};

use crate::format::Format;
use crate::kind::Kind;

/// Regenerates the assertions of lit tests from the output of their RUN lines.
#[derive(Parser, Default)]
#[command(name = "update-checks", infer_long_args = true, args_override_self = true)]
pub struct Flags {
    /// Test files, folders or globs. Folders and globs select only generated tests
    #[arg(value_name = "TEST")]
    pub tests: Vec<PathBuf>,

    /// llc, opt, analyze, mir, mc or mca [default: that of the NOTE line, else of the RUN lines]
    #[arg(long, value_parser = Kind::named)]
    pub kind: Option<Kind>,
    /// Write nothing, and exit with 1 if a test is stale
    #[arg(long)]
    pub check: bool,
    /// Write nothing, and show what would change
    #[arg(long)]
    pub diff: bool,
    /// Accept or skip each function's change
    #[arg(long, conflicts_with_all = ["check", "diff"])]
    pub review: bool,
    /// Add prefixes to RUN lines that share theirs and disagree
    #[arg(long)]
    pub split_prefixes: bool,
    /// Skip tests that are not generated already
    #[arg(short, long)]
    pub update_only: bool,
    /// Update a test even if its NOTE line names another kind than --kind
    #[arg(long)]
    pub force_update: bool,
    /// Name variables after their IR values, not as the old assertions did
    #[arg(long)]
    pub reset_variable_names: bool,
    /// How many commands run at once [default: one for each processor]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
    /// Set a parameter of the suite's configuration, as lit's -D does
    #[arg(short = 'D', long = "param", value_name = "NAME=VALUE")]
    pub params: Vec<String>,
    /// Show the commands, and name unchanged tests too
    #[arg(short, long)]
    pub verbose: bool,
    /// Print no warnings
    #[arg(short = 'w')]
    pub no_warnings: bool,
    /// Leave a test alone if there is a warning about it
    #[arg(long = "Werror")]
    pub warnings_are_errors: bool,

    #[command(flatten, next_help_heading = "Programs, in place of the suite's or those on PATH")]
    pub programs: Programs,
    #[command(flatten, next_help_heading = "Form of the assertions, recorded in the NOTE line")]
    pub format: Format,
}

#[derive(Args, Default)]
pub struct Programs {
    /// For llc and mir tests
    #[arg(long, value_name = "PATH")]
    llc_binary: Option<String>,
    /// For opt and analyze tests
    #[arg(long, visible_alias = "tool-binary", alias = "opt", value_name = "PATH")]
    opt_binary: Option<String>,
    /// For mc tests
    #[arg(long, value_name = "PATH")]
    llvm_mc_binary: Option<String>,
    /// For mca tests
    #[arg(long, value_name = "PATH")]
    llvm_mca_binary: Option<String>,
}

impl Programs {
    /// The program that the user chose for tests of this kind.
    pub fn chosen(&self, kind: Kind) -> Option<&str> {
        let program = match kind {
            Kind::Llc | Kind::Mir => &self.llc_binary,
            Kind::Opt | Kind::Analyze => &self.opt_binary,
            Kind::Mc => &self.llvm_mc_binary,
            Kind::Mca => &self.llvm_mca_binary,
        };
        program.as_deref().filter(|program| !program.is_empty())
    }
}
