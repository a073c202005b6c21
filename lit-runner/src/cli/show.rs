//! What `--show-suites`, `--show-tests` and `--show-used-features` print.

use std::collections::BTreeSet;

use super::options::Options;
use crate::config::Backing;
use crate::report::{by_suite_and_path, same_suite};
use crate::script::condition;
use crate::test::Kind;
use crate::{Error, Script, Test};

/// The listing that the options ask for in place of a run.
pub fn listing(tests: &mut [Test], options: &Options) -> Result<Option<String>, Error> {
    if !options.show_suites && !options.show_tests {
        return options.show_used_features.then(|| used_features(tests)).transpose();
    }
    tests.sort_by(by_suite_and_path);
    let mut text = String::new();
    if options.show_suites {
        text += "-- Test Suites --\n";
        text += &tests.chunk_by(same_suite).map(suite).collect::<Result<String, _>>()?;
    }
    if options.show_tests {
        text += "-- Available Tests --\n";
        text.extend(tests.iter().map(|test| format!("  {}\n", test.full_name())));
    }
    Ok(Some(text))
}

fn suite(tests: &[Test]) -> Result<String, Error> {
    let suite = &tests[0].suite;
    let config = match &suite.backing {
        // A folder's configuration may have changed the suite's, through `llvm_config`.
        Backing::Python(python, _) => python.config(suite.config.id)?,
        Backing::Folders(_) => suite.config.clone(),
    };
    let mut rules: Vec<_> = config.substitutions.iter().map(|rule| rule.describe()).collect();
    rules.sort();
    let rules: Vec<_> = rules.iter().map(|(key, value)| format!("{key} => {value}")).collect();
    Ok(format!(
        "  {} - {} tests\n    Source Root: {}\n    Exec Root  : {}\n    Available Features: {}\n    Available Substitutions: {}\n",
        suite.name,
        tests.len(),
        suite.source_root.display(),
        suite.exec_root.display(),
        Vec::from_iter(config.features.iter().map(String::as_str)).join(" "),
        rules.join(&format!("{:30}", "\n")),
    ))
}

fn used_features(tests: &[Test]) -> Result<String, Error> {
    let mut features = BTreeSet::new();
    for file in tests.iter().filter(|test| !matches!(test.kind, Kind::Shard(_))).map(Test::file) {
        let script = Script::read(&file)
            .map_err(|error| Error::Message(format!("{}:{}: {error}", file.display(), error.line)))?;
        let conditions = script.requires.iter().chain(&script.unsupported).chain(&script.xfails);
        features.extend(conditions.flat_map(|condition| condition::operands(condition)).map(String::from));
    }
    Ok(Vec::from_iter(features).join(" ") + "\n")
}
