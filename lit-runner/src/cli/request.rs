//! From arguments and environment variables to what the user asked for.

use std::error::Error as _;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::error::{ContextKind, ErrorKind};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use tool::Context;

use super::options::Options;
use crate::files::real;
use crate::outcome::Code;
use crate::report::console::{Look, Which};
use crate::schedule::{Plan, cores};
use crate::settings::{Level, Order};
use crate::{Error, Settings, Updater};

const MAX_ARGUMENT_FILE_DEPTH: usize = 16;
/// The variables that stand for flags, which the command line overrides.
const VARIABLES: [(&str, &str); 10] = [
    // Bazel's --test_filter.
    ("TESTBRIDGE_TEST_ONLY", "filter"),
    ("LIT_MAX_WORKERS", "workers"),
    ("LIT_FILTER", "filter"),
    ("LIT_FILTER_OUT", "filter-out"),
    ("LIT_XFAIL", "xfail"),
    ("LIT_XFAIL_NOT", "xfail-not"),
    ("LIT_UNSUPPORTED", "unsupported"),
    ("LIT_UNSUPPORTED_NOT", "unsupported-not"),
    ("LIT_NUM_SHARDS", "num-shards"),
    ("LIT_RUN_SHARD", "run-shard"),
];

pub struct Request {
    pub options: Options,
    pub look: Look,
    pub terse: bool,
    pub level: Level,
    /// The index from 0, and the count.
    pub shard: Option<(usize, usize)>,
    pub updater: Option<Updater>,
}

impl Request {
    pub fn parse(cx: &mut Context<'_>, updater: Option<Updater>) -> Result<Self, Error> {
        let command = Options::command();
        let arguments = tool::with_double_dashes(&command, &arguments(cx)?);
        let matches = command.try_get_matches_from(arguments).map_err(|error| explain(cx, &error))?;
        let mut options = Options::from_arg_matches(&matches).map_err(|error| explain(cx, &error))?;
        if options.skip_test_time_recording && options.time_tests.is_some() {
            return Err(Error::Message(
                "argument --skip-test-time-recording: not allowed with argument --time-tests".into(),
            ));
        }
        options.xunit_xml_output =
            options.xunit_xml_output.or(cx.var("XML_OUTPUT_FILE").filter(|file| !file.is_empty()).map(PathBuf::from));
        let is_terminal = cx.stdout_is_terminal() && cx.var("TERM").is_none_or(|term| term != "dumb");
        let look = Look {
            results: Which::All,
            output: None,
            progress: is_terminal && !options.quiet,
            progress_interval: options.min_output_interval,
            is_terminal,
            colour: is_terminal && cx.var("NO_COLOR").is_none_or(|value| value.is_empty()),
        };
        let mut request =
            Self { shard: shard(cx, &options)?, options, look, terse: false, level: Level::Note, updater };
        request.apply_in_order(&matches);
        Ok(request)
    }

    /// Several flags set the same few things, and the last wins.
    fn apply_in_order(&mut self, matches: &ArgMatches) {
        let is_given = |id: &&str| matches.value_source(id) == Some(ValueSource::CommandLine);
        let mut flags: Vec<_> = matches.ids().map(|id| id.as_str()).filter(is_given).collect();
        flags.sort_by_key(|id| matches.index_of(id));
        for flag in flags {
            match flag {
                "test_output" => self.show_output(self.options.test_output.unwrap_or(Which::Off)),
                "print_result_after" => self.show_results(self.options.print_result_after.unwrap_or(Which::All)),
                "diagnostic_level" => self.level = self.options.diagnostic_level.unwrap_or_default(),
                "verbose" => self.show_output(Which::Failed),
                "show_all" => self.show_output(Which::All),
                "terse_summary" | "no_terse_summary" => self.terse = flag == "terse_summary",
                "progress_bar" | "no_progress_bar" => self.look.progress = flag == "progress_bar",
                "succinct" => {
                    self.look.progress = true;
                    self.show_results(Which::Failed);
                }
                "quiet" => {
                    (self.look.results, self.look.output) = (Which::Failed, Some(Which::Off));
                    (self.level, self.terse) = (Level::Error, true);
                }
                _ => {}
            }
        }
    }

    fn show_output(&mut self, which: Which) {
        (self.look.output, self.look.results) = (Some(which), self.look.results.max(which));
    }

    fn show_results(&mut self, which: Which) {
        (self.look.results, self.look.output) = (which, self.look.output.map(|output| output.min(which)));
    }

    pub fn order(&self) -> Order {
        if self.options.shuffle { Order::Random } else { self.options.order.unwrap_or_default() }
    }

    pub fn settings(&self, cx: &Context<'_>) -> Result<Settings, Error> {
        let (options, plain) = (&self.options, Settings::new(cx.env, cx.cwd)?);
        let pair = |text: &String| {
            let (name, value) = text.split_once('=').unwrap_or((text, ""));
            (name.to_owned(), value.to_owned())
        };
        let place = |path: &Path| real(&plain.cwd.join(path));
        Ok(Settings {
            params: options.params.iter().map(pair).collect(),
            path: options.path.iter().map(|folder| plain.cwd.join(folder).components().collect()).collect(),
            config_prefix: options.config_prefix.clone().unwrap_or_else(|| plain.config_prefix.clone()),
            config_map: options
                .map_config
                .iter()
                .map(pair)
                .map(|(from, to)| (place(from.as_ref()), place(to.as_ref())))
                .collect(),
            python: options.python.clone().or(plain.python.clone()),
            timeout: options.timeout.map(|seconds| seconds as u64),
            max_retries: options.max_retries_per_test.map(|retries| retries as u32),
            valgrind: if options.vg { valgrind(options) } else { Vec::new() },
            valgrind_leaks: options.vg_leak,
            no_execute: options.no_execute,
            per_test_coverage: options.per_test_coverage,
            gtest_sharding: !options.no_gtest_sharding,
            is_shard: self.shard.is_some(),
            order: self.order(),
            runs_any_file: options.no_indirectly_run_check,
            builtin_tools: options.builtin_tools,
            lint_only: options.lint,
            watch: options.watch,
            update_tests: options.update_tests,
            level: self.level,
            debug: options.debug,
            updater: self.updater,
            ..plain
        })
    }

    pub fn plan(&self, tests: usize) -> Plan {
        let options = &self.options;
        Plan {
            workers: if tests > 1 { options.workers.unwrap_or_else(cores).min(tests) } else { 1 },
            repeat: options.repeat as u32,
            max_failures: options.max_failures,
            max_time: options.max_time.map(|seconds| Duration::from_secs(seconds as u64)),
            keeps_all_output: options.output.is_some() || options.resultdb_output.is_some(),
        }
    }

    /// The codes whose tests the summary is to list.
    pub fn listed(&self) -> Vec<Code> {
        let options = &self.options;
        let flags = [
            (options.show_excluded, Code::EXCLUDED),
            (options.show_skipped, Code::SKIPPED),
            (options.show_unsupported, Code::UNSUPPORTED),
            (options.show_pass, Code::PASS),
            (options.show_flakypass, Code::FLAKYPASS),
            (options.show_fixed, Code::FIXED),
            (options.show_xfail, Code::XFAIL),
        ];
        flags.into_iter().filter_map(|(is_given, code)| is_given.then_some(code)).collect()
    }
}

fn valgrind(options: &Options) -> Vec<String> {
    let leaks = if options.vg_leak { "--leak-check=full" } else { "--leak-check=no" };
    let fixed = [
        "valgrind",
        "-q",
        "--run-libc-freeres=no",
        "--tool=memcheck",
        "--trace-children=yes",
        "--error-exitcode=123",
        leaks,
    ];
    fixed.into_iter().map(String::from).chain(options.vg_arg.iter().cloned()).collect()
}

/// The whole command line: flags from variables, the arguments, then LIT_OPTS, with argument files read.
fn arguments(cx: &Context<'_>) -> Result<Vec<OsString>, Error> {
    let mut arguments = vec![OsString::from("lit")];
    for (variable, flag) in VARIABLES {
        let value = cx.var(variable).filter(|value| !value.is_empty());
        arguments.extend(value.map(|value| format!("--{flag}={}", value.display()).into()));
    }
    let extra = shlex::split(&cx.var("LIT_OPTS").unwrap_or_default().to_string_lossy());
    let extra = extra.ok_or_else(|| Error::Message("LIT_OPTS has an unclosed quote".into()))?;
    for argument in cx.args.iter().skip(1).cloned().chain(extra.into_iter().map(OsString::from)) {
        add_argument(cx, argument, 0, &mut arguments)?;
    }
    Ok(arguments)
}

fn add_argument(
    cx: &Context<'_>,
    argument: OsString,
    depth: usize,
    arguments: &mut Vec<OsString>,
) -> Result<(), Error> {
    let Some(file) = argument.to_str().and_then(|text| text.strip_prefix('@')).map(Path::new) else {
        arguments.push(argument);
        return Ok(());
    };
    if depth == MAX_ARGUMENT_FILE_DEPTH {
        return Err(Error::at(file, format_args!("argument files are nested more than {depth} deep")));
    }
    let text = std::fs::read_to_string(cx.path(file)).map_err(|error| Error::at(file, tool::describe(&error)))?;
    let mut lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.is_empty());
    lines.try_for_each(|line| add_argument(cx, line.into(), depth + 1, arguments))
}

/// Prints help or a usage error. A bad value is reported in lit's words.
fn explain(cx: &mut Context<'_>, error: &clap::Error) -> Error {
    if let (ErrorKind::ValueValidation, Some(flag), Some(reason)) =
        (error.kind(), error.get(ContextKind::InvalidArg), error.source())
    {
        return Error::Message(format!(
            "argument {}: {reason}",
            flag.to_string().split([' ', '[']).next().unwrap_or_default()
        ));
    }
    let stream = if error.use_stderr() { &mut *cx.stderr } else { &mut *cx.stdout };
    write!(stream, "{error}").map_or_else(Error::from, |()| Error::Exit(error.exit_code() as u8))
}

/// The shard that the flags name, or else Bazel.
fn shard(cx: &Context<'_>, options: &Options) -> Result<Option<(usize, usize)>, Error> {
    let refuse = |message: &str| Err(Error::Message(message.into()));
    let number = |name| cx.var(name)?.to_str()?.parse::<usize>().ok();
    match (options.run_shard, options.num_shards) {
        (Some(run), Some(count)) if run <= count => Ok(Some((run - 1, count))),
        (Some(_), Some(_)) => refuse("--run-shard must be between 1 and --num-shards (inclusive)"),
        (None, None) => match (number("TEST_SHARD_INDEX"), number("TEST_TOTAL_SHARDS")) {
            (_, None | Some(0)) => Ok(None),
            (Some(index), Some(count)) if index < count => {
                // The file tells Bazel that its sharding is honoured.
                if let Some(file) = cx.var("TEST_SHARD_STATUS_FILE").map(|file| cx.path(file)) {
                    std::fs::write(&file, "").map_err(|error| Error::at(&file, tool::describe(&error)))?;
                }
                Ok(Some((index, count)))
            }
            _ => refuse("TEST_SHARD_INDEX must be from 0 to one less than TEST_TOTAL_SHARDS"),
        },
        _ => refuse("--num-shards and --run-shard must be used together"),
    }
}
