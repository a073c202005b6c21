//! The reports in JSON: lit's own, ResultDB's, and a trace for Chrome. Keys are in alphabetical order, as in lit's.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::outcome::{Code, Finished, Outcome};

/// The release of lit whose formats these are.
pub const LIT_VERSION: [u8; 3] = [23, 1, 8];

/// Written as it is iterated, so that a large report is never in memory.
struct Stream<I>(I);

impl<I: Iterator<Item = Value> + Clone> Serialize for Stream<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

#[derive(Serialize)]
struct Results<T> {
    __version__: [u8; 3],
    elapsed: f64,
    tests: T,
}

fn write(out: &mut dyn Write, report: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, report)?;
    writeln!(out)
}

fn started<'a>(tests: &'a [&Finished]) -> impl Iterator<Item = &'a Finished> + Clone {
    tests.iter().copied().filter(|finished| !finished.outcome.code.is_unstarted())
}

pub fn results(out: &mut dyn Write, tests: &[&Finished], elapsed: f64) -> io::Result<()> {
    let entry = |name: String, outcome: &Outcome| {
        let mut entry =
            json!({"code": outcome.code.name, "elapsed": outcome.elapsed, "name": name, "output": outcome.output});
        if !outcome.metrics.is_empty() {
            entry["metrics"] = outcome.metrics.iter().map(|(key, metric)| (key.clone(), metric.data.clone())).collect();
        }
        entry
    };
    let entries = started(tests).flat_map(|Finished { test, outcome }| {
        let micro = outcome.micro.iter().map(move |(key, micro)| entry(format!("{}:{key}", test.full_name()), micro));
        micro.chain([entry(test.full_name(), outcome)])
    });
    write(out, &Results { __version__: LIT_VERSION, elapsed, tests: Stream(entries) })
}

pub fn result_db(out: &mut dyn Write, tests: &[&Finished], elapsed: f64) -> io::Result<()> {
    let entries = started(tests).flat_map(|Finished { test, outcome }| {
        let micro = move |(key, micro): &(String, Outcome)| {
            result_db_entry(format!("{}:{key}microres", test.full_name()), micro, outcome)
        };
        [result_db_entry(test.full_name(), outcome, outcome)].into_iter().chain(outcome.micro.iter().map(micro))
    });
    write(out, &Results { __version__: LIT_VERSION, elapsed, tests: Stream(entries) })
}

fn result_db_entry(name: String, outcome: &Outcome, whole: &Outcome) -> Value {
    let status = match &outcome.code {
        code if code.is_skipped() => "SKIP",
        code if [Code::UNRESOLVED, Code::TIMEOUT].contains(code) => "ABORT",
        code if code.is_failure == [Code::XPASS, Code::XFAIL].contains(code) => "PASS",
        _ => "FAIL",
    };
    let start = Duration::try_from_secs_f64(outcome.start.or(whole.start).unwrap_or(0.0)).unwrap_or_default();
    json!({
        "artifacts": {"artifact-content-in-request": {"contents": BASE64_STANDARD.encode(&outcome.output)}},
        "duration": format!("{:.9}s", outcome.elapsed.or(whole.elapsed).unwrap_or(0.0)),
        "expected": !outcome.code.is_failure,
        "start_time": humantime::format_rfc3339_micros(SystemTime::UNIX_EPOCH + start).to_string(),
        "status": status,
        "summary_html": r#"<p><text-artifact artifact-id="artifact-content-in-request"></p>"#,
        "testId": name,
    })
}

pub fn time_trace(out: &mut dyn Write, tests: &[&Finished], _: f64) -> io::Result<()> {
    let first = tests.iter().filter_map(|finished| finished.outcome.start).fold(f64::INFINITY, f64::min);
    let microseconds = |seconds: Option<f64>| (seconds.unwrap_or(0.0) * 1e6) as u64;
    let events =
        started(tests).filter(|finished| !finished.outcome.code.is_skipped()).map(|Finished { test, outcome }| {
            let (duration, start) =
                (microseconds(outcome.elapsed), microseconds(outcome.start.map(|start| start - first)));
            json!({"dur": duration, "name": test.full_name(), "ph": "X", "pid": outcome.worker, "tid": 1, "ts": start})
        });
    write(out, &BTreeMap::from([("traceEvents", Stream(events))]))
}
