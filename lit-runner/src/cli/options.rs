//! The command line: lit 23's flags, then ours.

use std::path::PathBuf;

use clap::Parser;

use crate::report::console::Which;
use crate::settings::{Level, Order};

const OUTPUT: &str = "Output Format";
const EXECUTION: &str = "Test Execution";
const SELECTION: &str = "Test Selection";
const DEBUG: &str = "Debug and Experimental Options";

/// Discovers and runs lit test suites
///
/// An argument @FILE stands for the lines of FILE. LIT_OPTS holds arguments that come after all others.
#[derive(Parser)]
#[command(name = "lit", version = version(), args_override_self = true, infer_long_args = true)]
pub struct Options {
    /// Test files, and folders to search for tests
    #[arg(value_name = "TEST_PATH", required_unless_present = "init")]
    pub inputs: Vec<PathBuf>,
    /// Run this many tests at once [default: LIT_MAX_WORKERS, or the number of cores]
    #[arg(short = 'j', long, visible_alias = "threads", value_name = "N", value_parser = positive, allow_negative_numbers = true)]
    pub workers: Option<usize>,
    /// Look for NAME.toml and NAME.cfg.py in place of lit.toml and lit.cfg.py
    #[arg(long, value_name = "NAME")]
    pub config_prefix: Option<String>,
    /// Give the configuration a parameter
    #[arg(short = 'D', long = "param", value_name = "NAME=VAL")]
    pub params: Vec<String>,
    /// Load the configuration TO wherever discovery finds FROM, as llvm-lit does
    #[arg(long, value_name = "FROM=TO")]
    pub map_config: Vec<String>,
    /// Evaluate Python configurations with this interpreter [default: LIT_PYTHON, or python3]
    #[arg(long, value_name = "PROGRAM")]
    pub python: Option<PathBuf>,
    /// Write a lit.toml and a first test into TEST_PATH [default: the working directory]
    #[arg(long)]
    pub init: bool,

    /// Print the commands and output of these tests
    #[arg(long, value_name = "WHICH", help_heading = OUTPUT)]
    pub test_output: Option<Which>,
    /// Print a result line for these tests [default: all]
    #[arg(long, value_name = "WHICH", help_heading = OUTPUT)]
    pub print_result_after: Option<Which>,
    /// Print the runner's and the configuration's messages from this level up [default: note]
    #[arg(long, value_name = "LEVEL", help_heading = OUTPUT)]
    pub diagnostic_level: Option<Level>,
    /// Leave the time and the passing tests out of the summary
    #[arg(long, help_heading = OUTPUT)]
    pub terse_summary: bool,
    /// Print the whole summary
    #[arg(long, help_heading = OUTPUT)]
    pub no_terse_summary: bool,
    /// Print only failures' names, errors and a terse summary
    #[arg(short, long, help_heading = OUTPUT)]
    pub quiet: bool,
    /// Show progress, and result lines only for failures
    #[arg(short, long, help_heading = OUTPUT)]
    pub succinct: bool,
    /// Print the commands and output of tests that fail
    #[arg(short, long, visible_alias = "echo-all-commands", help_heading = OUTPUT)]
    pub verbose: bool,
    /// Print the commands and output of all tests
    #[arg(short = 'a', long, help_heading = OUTPUT)]
    pub show_all: bool,
    /// List tests in the summary by their paths from the working directory
    #[arg(short, long, help_heading = OUTPUT)]
    pub relative_paths: bool,
    /// Write the results as JSON
    #[arg(short, long, value_name = "PATH", help_heading = OUTPUT)]
    pub output: Option<PathBuf>,
    /// Show progress [default: on a terminal]
    #[arg(long, help_heading = OUTPUT)]
    pub progress_bar: bool,
    /// Show no progress
    #[arg(long, help_heading = OUTPUT)]
    pub no_progress_bar: bool,
    /// Redraw the progress bar no more often than this, up to a second
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0", help_heading = OUTPUT)]
    pub min_output_interval: std::time::Duration,
    /// List the EXCLUDED tests
    #[arg(long, help_heading = OUTPUT)]
    pub show_excluded: bool,
    /// List the SKIPPED tests
    #[arg(long, help_heading = OUTPUT)]
    pub show_skipped: bool,
    /// List the UNSUPPORTED tests
    #[arg(long, help_heading = OUTPUT)]
    pub show_unsupported: bool,
    /// List the tests that PASS
    #[arg(long, help_heading = OUTPUT)]
    pub show_pass: bool,
    /// List the tests that passed on a retry (FLAKYPASS)
    #[arg(long, help_heading = OUTPUT)]
    pub show_flakypass: bool,
    /// List the tests that passed after an update (FIXED)
    #[arg(long, help_heading = OUTPUT)]
    pub show_fixed: bool,
    /// List the tests that failed as expected (XFAIL)
    #[arg(long, help_heading = OUTPUT)]
    pub show_xfail: bool,

    /// Split each GoogleTest program into shards (the default)
    #[arg(long, overrides_with = "no_gtest_sharding", help_heading = EXECUTION)]
    pub gtest_sharding: bool,
    /// Run each GoogleTest program whole
    #[arg(long, help_heading = EXECUTION)]
    pub no_gtest_sharding: bool,
    /// Put a folder at the front of the tests' PATH
    #[arg(long, value_name = "DIR", help_heading = EXECUTION)]
    pub path: Vec<PathBuf>,
    /// Run external shells and GoogleTest programs under valgrind
    #[arg(long, help_heading = EXECUTION)]
    pub vg: bool,
    /// Have valgrind check for leaks
    #[arg(long, help_heading = EXECUTION)]
    pub vg_leak: bool,
    /// Give valgrind an argument
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, help_heading = EXECUTION)]
    pub vg_arg: Vec<String>,
    /// Run nothing, and take every test to pass
    #[arg(long, help_heading = EXECUTION)]
    pub no_execute: bool,
    /// Write the results as xUnit XML [default: XML_OUTPUT_FILE]
    #[arg(long, value_name = "PATH", help_heading = EXECUTION)]
    pub xunit_xml_output: Option<PathBuf>,
    /// Put only failures in the reports
    #[arg(long, help_heading = EXECUTION)]
    pub report_failures_only: bool,
    /// Write the results for LUCI's ResultDB
    #[arg(long, value_name = "PATH", help_heading = EXECUTION)]
    pub resultdb_output: Option<PathBuf>,
    /// Write the tests' times as a trace for Chrome
    #[arg(long, value_name = "PATH", help_heading = EXECUTION)]
    pub time_trace_output: Option<PathBuf>,
    /// Add a random part to each report's name, so that none is overwritten
    #[arg(long, help_heading = EXECUTION)]
    pub use_unique_output_file_name: bool,
    /// Kill a test after this many seconds; 0 for no limit
    #[arg(long, value_name = "SECONDS", value_parser = non_negative, allow_negative_numbers = true, help_heading = EXECUTION)]
    pub timeout: Option<usize>,
    /// Retry a failing test this often, unless it or its configuration says otherwise
    #[arg(long, value_name = "N", value_parser = positive, allow_negative_numbers = true, help_heading = EXECUTION)]
    pub max_retries_per_test: Option<usize>,
    /// Stop after this many failures
    #[arg(long, value_name = "N", value_parser = positive, allow_negative_numbers = true, help_heading = EXECUTION)]
    pub max_failures: Option<usize>,
    /// Succeed when the filters leave no test
    #[arg(long, help_heading = EXECUTION)]
    pub allow_empty_runs: bool,
    /// Give each RUN line its own LLVM_PROFILE_FILE
    #[arg(long, help_heading = EXECUTION)]
    pub per_test_coverage: bool,
    /// Exit with status 0 even if tests fail
    #[arg(long, help_heading = EXECUTION)]
    pub ignore_fail: bool,
    /// Regenerate the assertions and expected files of tests that fail
    #[arg(long, help_heading = EXECUTION)]
    pub update_tests: bool,
    /// Do not record the tests' times
    #[arg(long, help_heading = EXECUTION)]
    pub skip_test_time_recording: bool,
    /// Print the slowest tests (20, N or all) and a histogram of times
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "20")]
    #[arg(value_parser = count_or_all, help_heading = EXECUTION)]
    pub time_tests: Option<usize>,
    /// Run our FileCheck, not, count and split-file in place of any other build of them
    #[arg(long, help_heading = EXECUTION)]
    pub builtin_tools: bool,
    /// Run each test this many times, and report those that fail only sometimes as FLAKY
    #[arg(long, value_name = "N", value_parser = positive, default_value = "1", help_heading = EXECUTION)]
    pub repeat: usize,
    /// Keep running, and rerun the tests that a changed test, input or tool affects
    #[arg(long, help_heading = EXECUTION)]
    pub watch: bool,
    /// Run nothing; check each test's FileCheck directives against its RUN lines
    #[arg(long, help_heading = EXECUTION)]
    pub lint: bool,

    /// Run no more than this many tests
    #[arg(long, value_name = "N", value_parser = positive, allow_negative_numbers = true, help_heading = SELECTION)]
    pub max_tests: Option<usize>,
    /// Skip the tests that have not finished after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = positive, allow_negative_numbers = true, help_heading = SELECTION)]
    pub max_time: Option<usize>,
    /// Start tests in this order; smart puts last run's failures, then its slowest tests, first [default: smart]
    #[arg(long, overrides_with = "shuffle", help_heading = SELECTION)]
    pub order: Option<Order>,
    /// The same as --order=random
    #[arg(long, help_heading = SELECTION)]
    pub shuffle: bool,
    /// Does nothing: failures run first anyway
    #[arg(short, long, help_heading = SELECTION)]
    pub incremental: bool,
    /// Run a file that is named even if its suffix is not a test's, as up to lit 16
    #[arg(long, help_heading = SELECTION)]
    pub no_indirectly_run_check: bool,
    /// Run only the tests whose names match, in any case [default: LIT_FILTER]
    #[arg(long, value_name = "REGEX", value_parser = regex, help_heading = SELECTION)]
    pub filter: Option<fancy_regex::Regex>,
    /// Leave out the tests whose names match [default: LIT_FILTER_OUT]
    #[arg(long, value_name = "REGEX", value_parser = regex, help_heading = SELECTION)]
    pub filter_out: Option<fancy_regex::Regex>,
    /// Run only the tests that failed last time
    #[arg(long, help_heading = SELECTION)]
    pub filter_failed: bool,
    /// Expect these tests, separated by semicolons, to fail [default: LIT_XFAIL]
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub xfail: Option<String>,
    /// Expect these tests to pass, whatever they say [default: LIT_XFAIL_NOT]
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub xfail_not: Option<String>,
    /// Leave out the tests that are expected to fail
    #[arg(long, help_heading = SELECTION)]
    pub exclude_xfail: bool,
    /// Take these tests as unsupported [default: LIT_UNSUPPORTED]
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub unsupported: Option<String>,
    /// Ignore the UNSUPPORTED lines of these tests [default: LIT_UNSUPPORTED_NOT]
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub unsupported_not: Option<String>,
    /// Split the tests into this many shards [default: LIT_NUM_SHARDS]
    #[arg(long, value_name = "M", value_parser = positive, allow_negative_numbers = true, help_heading = SELECTION)]
    pub num_shards: Option<usize>,
    /// Run this shard, counted from 1 [default: LIT_RUN_SHARD]
    #[arg(long, value_name = "N", value_parser = positive, allow_negative_numbers = true, help_heading = SELECTION)]
    pub run_shard: Option<usize>,

    /// Say which configurations are loaded
    #[arg(long, help_heading = DEBUG)]
    pub debug: bool,
    /// List the suites and exit
    #[arg(long, help_heading = DEBUG)]
    pub show_suites: bool,
    /// List the tests and exit
    #[arg(long, help_heading = DEBUG)]
    pub show_tests: bool,
    /// List the features that the tests mention and exit
    #[arg(long, help_heading = DEBUG)]
    pub show_used_features: bool,
}

fn version() -> &'static str {
    concat!("23.1.8 (Wavelit ", env!("CARGO_PKG_VERSION"), ")")
}

fn integer(text: &str, kind: &str, least: usize) -> Result<usize, String> {
    let number = text.trim().parse::<u32>().ok().map(|number| number as usize);
    number.filter(|&number| number >= least).ok_or_else(|| format!("requires {kind} integer, but found '{text}'"))
}

fn positive(text: &str) -> Result<usize, String> {
    integer(text, "positive", 1)
}

fn non_negative(text: &str) -> Result<usize, String> {
    integer(text, "non-negative", 0)
}

fn count_or_all(text: &str) -> Result<usize, String> {
    if text.eq_ignore_ascii_case("all") { Ok(usize::MAX) } else { positive(text) }
}

fn seconds(text: &str) -> Result<std::time::Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| format!("requires non-negative float, but found '{text}'"))
}

fn regex(text: &str) -> Result<fancy_regex::Regex, String> {
    crate::script::pattern::compile(&format!("(?i){text}")).map_err(|message| message.replacen("(?i)", "", 1))
}
