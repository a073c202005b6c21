//! What holds for a whole run, whichever suite a test is in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;
use tool::Environment;

use crate::shell::groups::Groups;
use crate::{Test, platform};

/// The variables that tests inherit, if they are set and not empty.
const INHERITED: &str = "HOME TERM SYSTEMROOT TMP TMPDIR TEMP TEMPDIR SOURCE_DATE_EPOCH FILECHECK_OPTS GTEST_FILTER \
    LIBRARY_PATH LD_LIBRARY_PATH LD_PRELOAD CLANG CLANG_TOOLCHAIN_PROGRAM_TIMEOUT LLDB LLVM_PROFILE_FILE \
    LLVM_SYMBOLIZER_PATH ASAN_SYMBOLIZER_PATH HWASAN_SYMBOLIZER_PATH LSAN_SYMBOLIZER_PATH MSAN_SYMBOLIZER_PATH \
    TSAN_SYMBOLIZER_PATH UBSAN_SYMBOLIZER_PATH ASAN_OPTIONS HWASAN_OPTIONS LSAN_OPTIONS MSAN_OPTIONS RTSAN_OPTIONS \
    TSAN_OPTIONS UBSAN_OPTIONS SANITIZER_IGNORE_CVE_2016_2143 ADB ADB_SERVER_SOCKET ANDROID_SERIAL SSH_AUTH_SOCK \
    AVRLIT_BOARD AVRLIT_PORT QEMU_CPU QEMU_LD_PREFIX DFLTCC VCINSTALLDIR VCToolsinstallDir VSINSTALLDIR WindowsSdkDir \
    WindowsSDKLibVersion";

/// For `--update-tests`: regenerates the assertions of a test that has failed, and says what it did. It gives `None`
/// for a test that is not its kind.
pub type Updater = fn(&Test) -> Option<String>;

/// The order in which tests start.
#[derive(Clone, Copy, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Lexical,
    Random,
    #[default]
    Smart,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    #[default]
    Note,
}

/// The settings of a run. The Python side sees those that are serialised.
#[derive(Default, Serialize)]
pub struct Settings {
    /// The runner's own environment.
    #[serde(skip)]
    pub env: Environment,
    /// The runner's working directory, absolute.
    #[serde(skip)]
    pub cwd: PathBuf,
    /// The folder of the running program, which holds our other tools.
    #[serde(skip)]
    pub tools_folder: PathBuf,
    /// The parameters of `-D`.
    pub params: BTreeMap<String, String>,
    /// Folders to search ahead of PATH.
    pub path: Vec<PathBuf>,
    pub(crate) config_prefix: String,
    #[serde(skip)]
    pub(crate) config_map: BTreeMap<PathBuf, PathBuf>,
    /// Whether a file that is named is a test whatever its suffix.
    pub(crate) runs_any_file: bool,
    #[serde(skip)]
    pub(crate) python: Option<PathBuf>,
    pub(crate) timeout: Option<u64>,
    pub(crate) max_retries: Option<u32>,
    /// The command that external shells and GoogleTest programs run under.
    pub(crate) valgrind: Vec<String>,
    pub(crate) valgrind_leaks: bool,
    pub(crate) no_execute: bool,
    pub(crate) per_test_coverage: bool,
    pub(crate) gtest_sharding: bool,
    /// Whether other machines run the other tests, so that nothing may depend on this one.
    pub(crate) is_shard: bool,
    pub(crate) order: Order,
    pub(crate) builtin_tools: bool,
    pub(crate) lint_only: bool,
    pub(crate) watch: bool,
    pub(crate) update_tests: bool,
    pub(crate) level: Level,
    pub(crate) debug: bool,
    #[serde(skip)]
    pub(crate) updater: Option<Updater>,
    #[serde(skip)]
    pub(crate) groups: Groups,
    /// The tests' TMPDIR.
    #[serde(skip)]
    pub(crate) temp_folder: OnceLock<PathBuf>,
    #[serde(skip)]
    pub(crate) warnings: AtomicUsize,
}

impl Settings {
    /// The settings of a plain `lit`, with this environment and working directory.
    pub fn new(env: &Environment, cwd: &Path) -> io::Result<Self> {
        let program = std::env::current_exe()?;
        Ok(Self {
            env: env.clone(),
            cwd: if cwd.is_absolute() { cwd.into() } else { std::env::current_dir()?.join(cwd).components().collect() },
            tools_folder: program.parent().unwrap_or(&program).into(),
            config_prefix: "lit".into(),
            python: env.get(OsStr::new("LIT_PYTHON")).filter(|python| !python.is_empty()).map(PathBuf::from),
            gtest_sharding: true,
            ..Self::default()
        })
    }

    /// A variable of the runner's environment, unless it is empty.
    pub(crate) fn var(&self, name: &str) -> Option<&OsString> {
        self.env.get(OsStr::new(name)).filter(|value| !value.is_empty())
    }

    /// The environment that a configuration starts from. `folders` come after those of `--path` in its PATH.
    pub(crate) fn test_environment(&self, folders: &[PathBuf]) -> Environment {
        let inherited = INHERITED.split_whitespace().filter_map(|name| Some((name.into(), self.var(name)?.clone())));
        let mut env: Environment = inherited.collect();
        let folders = self.path.iter().chain(folders).map(|folder| folder.as_os_str());
        let path: Vec<_> = folders.chain(self.var("PATH").map(OsString::as_os_str)).collect();
        env.insert("PATH".into(), path.join(OsStr::new(platform::PATH_SEPARATOR)));
        env.insert("LLVM_DISABLE_CRASH_REPORT".into(), "1".into());
        env
    }

    /// The features that a configuration starts from.
    pub(crate) fn features(&self) -> impl Iterator<Item = String> {
        let count = if self.valgrind.is_empty() { 0 } else { 1 + usize::from(self.valgrind_leaks) };
        ["valgrind", "vg_leak"].into_iter().take(count).map(String::from)
    }

    pub(crate) fn temp_variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        let variables =
            |folder: &PathBuf| ["TMP", "TMPDIR", "TEMP", "TEMPDIR"].map(|name| (name.into(), folder.into()));
        self.temp_folder.get().map(variables).into_iter().flatten()
    }

    pub(crate) fn warn(&self, message: impl Display) {
        self.warnings.fetch_add(1, Ordering::Relaxed);
        if self.level >= Level::Warning {
            say(format_args!("lit: warning: {message}"));
        }
    }

    pub(crate) fn note(&self, message: impl Display) {
        if self.level >= Level::Note {
            say(format_args!("lit: note: {message}"));
        }
    }

    pub(crate) fn trace(&self, message: impl Display) {
        if self.debug {
            say(format_args!("lit: debug: {message}"));
        }
    }
}

/// Prints a line on the process's standard error, which it shares with the Python child.
pub fn say(message: impl Display) {
    // A closed stream leaves nobody to tell.
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}
