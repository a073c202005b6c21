//! The kinds of generated test, and the facts that tell them apart.

use std::path::Path;

use clap::ValueEnum;

use crate::problem::{Problem, Result};

/// What a test's tool prints, and so how it is turned into assertions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// Assembly, by function
    Llc,
    /// IR, by function, with its globals
    Opt,
    /// An analysis that `opt` prints, by function
    Analyze,
    /// Machine IR, by function
    Mir,
    /// What the assembler or disassembler makes of each line
    Mc,
    /// A report of `llvm-mca`
    Mca,
}

/// The constants of a kind.
pub struct Facts {
    pub name: &'static str,
    /// The script that the NOTE line credits.
    pub script: &'static str,
    /// The program whose output is checked, unless `--tool` names another.
    pub tool: &'static str,
    /// Whether other commands may feed the tool.
    pub allows_preprocessing: bool,
}

impl Kind {
    pub fn facts(self) -> Facts {
        let (name, script, tool, allows_preprocessing) = match self {
            Self::Llc => ("llc", "update_llc_test_checks.py", "llc", true),
            Self::Opt => ("opt", "update_test_checks.py", "opt", true),
            Self::Analyze => ("analyze", "update_analyze_test_checks.py", "opt", false),
            Self::Mir => ("mir", "update_mir_test_checks.py", "llc", false),
            Self::Mc => ("mc", "update_mc_test_checks.py", "llvm-mc", false),
            Self::Mca => ("mca", "update_mca_test_checks.py", "llvm-mca", false),
        };
        Facts { name, script, tool, allows_preprocessing }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    /// The kind of this name, or the refusal of one that we lack.
    pub fn named(name: &str) -> std::result::Result<Self, String> {
        Self::all().find(|kind| kind.facts().name == name).ok_or_else(|| {
            let known: Vec<_> = Self::all().map(|kind| kind.facts().name).collect();
            format!("tests of kind '{name}' are not supported; the kinds are {}", known.join(", "))
        })
    }

    /// The kind that a NOTE line's script, such as `utils/update_test_checks.py`, stands for.
    pub fn of_script(script: &str) -> Result<Self> {
        let file = script.rsplit(['/', '\\']).next().unwrap_or(script);
        let name = file.strip_prefix("update_").and_then(|rest| rest.strip_suffix("_test_checks.py")).unwrap_or(file);
        let known = Self::all().find(|kind| file.starts_with(kind.facts().script));
        known.map_or_else(|| Self::named(name).map_err(|message| Problem::at(0, message)), Ok)
    }

    /// What starts a comment outside the functions of a test.
    pub fn comment_marker(self, path: &Path) -> &'static str {
        match (self, path.extension().and_then(|extension| extension.to_str())) {
            (Self::Mca, _) | (_, Some("mir" | "txt")) => "#",
            (_, Some("s")) => "//",
            _ => ";",
        }
    }
}
