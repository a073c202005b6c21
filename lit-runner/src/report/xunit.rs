//! The xUnit report, element for element as lit writes it.

use std::io::{self, Write};

use super::{by_suite_and_path, same_suite};
use crate::outcome::{Code, Finished, Outcome};

pub fn xunit(out: &mut dyn Write, tests: &[&Finished], elapsed: f64) -> io::Result<()> {
    let mut tests = tests.to_vec();
    tests.sort_by(|a, b| by_suite_and_path(&a.test, &b.test));
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites time=\"{elapsed:.2}\">")?;
    for suite in tests.chunk_by(|a, b| same_suite(&a.test, &b.test)) {
        let name = attribute(&suite[0].test.suite.name.replace('.', "-"));
        let failures = suite.iter().filter(|finished| finished.is_failure()).count();
        let skipped = suite.iter().filter(|finished| finished.outcome.code.is_skipped()).count();
        let (count, time) =
            (suite.len(), suite.iter().filter_map(|finished| finished.outcome.elapsed).fold(0.0, |a, b| a + b));
        writeln!(
            out,
            r#"<testsuite name="{name}" tests="{count}" failures="{failures}" skipped="{skipped}" time="{time:.2}">"#
        )?;
        suite.iter().try_for_each(|finished| case(out, &name, finished))?;
        writeln!(out, "</testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn case(out: &mut dyn Write, suite: &str, Finished { test, outcome }: &Finished) -> io::Result<()> {
    let (folder, name) = test.path.rsplit_once('/').unwrap_or(("", &test.path));
    let class = if folder.is_empty() { suite.into() } else { attribute(&folder.replace('.', "_")) };
    let (name, time) = (attribute(name), outcome.elapsed.unwrap_or(0.0));
    write!(out, r#"<testcase classname="{suite}.{class}" name="{name}" time="{time:.2}""#)?;
    if outcome.code.is_failure {
        // In this order, since dropping a character can join a `]]>`.
        let output = legal(&outcome.output).replace("]]>", "]]]]><![CDATA[>");
        writeln!(out, ">\n  <failure><![CDATA[{output}]]></failure>\n</testcase>")
    } else if outcome.code.is_skipped() {
        writeln!(out, ">\n  <skipped message=\"{}\"/>\n</testcase>", attribute(&skip_reason(outcome)))
    } else {
        writeln!(out, "/>")
    }
}

fn skip_reason(outcome: &Outcome) -> String {
    match &outcome.code {
        code if *code == Code::EXCLUDED => "Test not selected (--filter, --max-tests)".into(),
        code if *code == Code::SKIPPED => "User interrupt".into(),
        _ if outcome.missing_features.is_empty() => "Unsupported configuration".into(),
        _ => format!("Missing required feature(s): {}", outcome.missing_features.join(", ")),
    }
}

/// Without the characters that XML 1.0 has no way to write.
fn legal(text: &str) -> String {
    text.replace(|c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'), "")
}

fn attribute(text: &str) -> String {
    let entities = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\n', "&#10;"),
        ('\r', "&#13;"),
        ('\t', "&#9;"),
    ];
    entities.iter().fold(legal(text), |text, (c, entity)| text.replace(*c, entity))
}
