//! One run from start to end: discover, select, execute, report.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use tool::Context;

use super::request::Request;
use super::select::{Selection, select};
use super::{rerun, show};
use crate::outcome::{Code, Finished, Outcome};
use crate::report::console::Console;
use crate::report::summary::{Summary, histogram};
use crate::report::{github, json, times, xunit};
use crate::schedule::{self, Stop};
use crate::settings::{Level, say};
use crate::{Error, Finder, Test, files, interrupt};

type Report = fn(&mut dyn Write, &[&Finished], f64) -> io::Result<()>;

pub struct Round<'a> {
    pub finder: Finder,
    request: &'a Request,
}

impl<'a> Round<'a> {
    pub fn new(cx: &Context<'_>, request: &'a Request) -> Result<Self, Error> {
        Ok(Self { finder: Finder::new(request.settings(cx)?), request })
    }

    /// `Error::Exit` if there is nothing to run.
    pub fn discover(&mut self, cx: &mut Context<'_>) -> Result<Selection, Error> {
        let guard = interrupt::Guard::new(self.finder.settings.clone())?;
        let tests = self.finder.find(&self.request.options.inputs);
        guard.release();
        let mut tests = tests?;
        if tests.is_empty() {
            say("error: did not discover any tests for provided path(s)");
            return Err(Error::Exit(2));
        }
        if let Some(listing) = show::listing(&mut tests, &self.request.options)? {
            cx.stdout.write_all(listing.as_bytes())?;
            return Err(Error::Exit(0));
        }
        times::recall(&mut tests);
        select(tests, self.request, &self.finder.settings)
    }

    /// Gives the exit status. `observe` sees the selected tests once they have run.
    pub fn run(
        &self,
        cx: &mut Context<'_>,
        selection: Selection,
        observe: impl FnOnce(&[Finished]),
    ) -> Result<u8, Error> {
        let (options, start) = (&self.request.options, Instant::now());
        let discovered = selection.selected.len() + selection.excluded.len();
        let (finished, stop) = self.execute(cx, selection.selected, discovered)?;
        let seconds = start.elapsed().as_secs_f64();
        observe(&finished);
        if !options.skip_test_time_recording && !options.lint {
            times::record(&finished);
        }
        let mut tests: Vec<_> = finished.into_iter().flat_map(Finished::into_cases).collect();
        let selected = tests.len();
        let excluded = selection.excluded.into_iter().filter(|test| !matches!(test.kind, crate::test::Kind::Shard(_)));
        tests.extend(excluded.map(|test| Finished { test, outcome: Outcome::new(Code::EXCLUDED, "") }));
        // Reports of shards are merged, so each names only its own tests.
        let reported =
            self.write_reports(&tests[..if self.request.shard.is_some() { selected } else { tests.len() }], seconds);
        if let Some(Stop::Output(error)) = stop {
            return Err(error);
        }
        self.summarise(cx, &tests, seconds)?;
        reported?;
        let status = self.conclude(cx, &tests);
        Ok(if let Some(Stop::Signal(status)) = stop { status } else { status })
    }

    fn execute(
        &self,
        cx: &mut Context<'_>,
        tests: Vec<Test>,
        discovered: usize,
    ) -> Result<(Vec<Finished>, Option<Stop>), Error> {
        let (settings, plan) = (&self.finder.settings, self.request.plan(tests.len()).within_limits());
        // What tests leave among the temporary files goes with this folder.
        let temp = cx.var("LIT_PRESERVES_TMP").is_none().then(|| tempfile::Builder::new().prefix("lit-tmp-").tempdir());
        let temp = temp.transpose()?;
        temp.iter().for_each(|temp| drop(settings.temp_folder.set(temp.path().into())));
        let tests: Arc<[Test]> = tests.into();
        let mut console = Console::start(cx.stdout, self.request.look, &tests, discovered, plan.workers)?;
        let (outcomes, stop) = schedule::run(&tests, plan, settings, &mut console)?;
        let stop = console.finish().map_or_else(|error| Some(Stop::Output(error.into())), |()| stop);
        match stop {
            Some(Stop::Signal(_)) => say("  interrupted by user, skipping remaining tests"),
            Some(Stop::MaxFailures) => {
                say("warning: reached maximum number of test failures, skipping remaining tests")
            }
            Some(Stop::MaxTime) => say("warning: reached timeout, skipping remaining tests"),
            Some(Stop::Output(_)) | None => {}
        }
        Ok((tests.iter().cloned().zip(outcomes).map(|(test, outcome)| Finished { test, outcome }).collect(), stop))
    }

    fn summarise(&self, cx: &mut Context<'_>, tests: &[Finished], seconds: f64) -> io::Result<()> {
        let Request { options, look, terse, .. } = self.request;
        let mut text = options.time_tests.map(|slowest| histogram(tests, slowest)).unwrap_or_default();
        if cx.var("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
            text.extend(tests.iter().filter(|test| test.is_failure()).map(github::annotation));
        }
        let summary =
            Summary { look: *look, listed: &self.request.listed(), terse: *terse, by_path: options.relative_paths };
        cx.stdout.write_all((text + &summary.text(tests, seconds)).as_bytes())?;
        cx.stdout.flush()
    }

    fn write_reports(&self, tests: &[Finished], seconds: f64) -> Result<(), Error> {
        let options = &self.request.options;
        let reports: [(_, Report); 4] = [
            (&options.output, json::results),
            (&options.xunit_xml_output, xunit::xunit),
            (&options.resultdb_output, json::result_db),
            (&options.time_trace_output, json::time_trace),
        ];
        let tests: Vec<_> = tests.iter().filter(|test| test.is_failure() || !options.report_failures_only).collect();
        let write = |(path, report): (&Option<PathBuf>, Report)| {
            let Some(path) = path else { return Ok(()) };
            let file = self.finder.settings.cwd.join(path);
            let file = if options.use_unique_output_file_name { with_random_part(&file) } else { file };
            let written = files::write_whole(&file, |out| report(out, &tests, seconds));
            written.map_err(|error| Error::at(path, tool::describe(&error)))
        };
        reports.map(write).into_iter().collect()
    }

    fn conclude(&self, cx: &Context<'_>, tests: &[Finished]) -> u8 {
        let warnings = self.finder.settings.warnings.load(Ordering::Relaxed);
        if warnings > 0 {
            say(format_args!("\n{warnings} warning(s) in tests"));
        }
        let failures: Vec<_> = tests.iter().filter(|test| test.is_failure()).collect();
        if failures.is_empty() {
            return 0;
        }
        if self.request.level >= Level::Note {
            let program = cx.args.first().map_or("lit".into(), |program| program.to_string_lossy());
            say(format_args!("\nTo rerun: {}", rerun::command(&program, &self.request.options, &failures)));
        }
        if self.request.options.ignore_fail {
            say("\nExiting with status 0 instead of 1 because '--ignore-fail' was specified.");
        }
        u8::from(!self.request.options.ignore_fail)
    }
}

/// `results.xml` becomes `results.RANDOM.xml`.
fn with_random_part(path: &Path) -> PathBuf {
    let random: String = std::iter::repeat_with(fastrand::alphanumeric).take(12).collect();
    path.with_extension(random).with_added_extension(path.extension().unwrap_or_default())
}
