//! The command line that runs a run's failures again.

use std::collections::BTreeSet;
use std::path::Path;

use super::options::Options;
use crate::outcome::Finished;
use crate::text::shell_quote;

/// With more failures than this, the line says `--filter-failed` in place of their names.
const MOST_NAMED: usize = 10;

pub fn command(program: &str, options: &Options, failures: &[&Finished]) -> String {
    let mut words = vec![program.to_owned(), "-v".into()];
    let path = |path: &Path| path.display().to_string();
    let mut add = |flag: &str, values: Vec<String>| words.extend(values.iter().map(|value| format!("{flag}{value}")));
    add("-D", options.params.clone());
    add("--path=", options.path.iter().map(|folder| path(folder)).collect());
    add("--config-prefix=", options.config_prefix.iter().cloned().collect());
    add("--map-config=", options.map_config.clone());
    add("--python=", options.python.as_deref().map(path).into_iter().collect());
    add("--timeout=", options.timeout.iter().map(usize::to_string).collect());
    add("--repeat=", (options.repeat > 1).then(|| options.repeat.to_string()).into_iter().collect());
    add("--xfail=", options.xfail.iter().cloned().collect());
    add("--xfail-not=", options.xfail_not.iter().cloned().collect());
    add("--unsupported-not=", options.unsupported_not.iter().cloned().collect());
    add("--vg-arg=", options.vg_arg.clone());
    let switches = [
        (options.builtin_tools, "builtin-tools"),
        (options.lint, "lint"),
        (options.vg, "vg"),
        (options.vg_leak, "vg-leak"),
    ];
    add("--", switches.iter().filter(|(is_given, _)| *is_given).map(|(_, name)| name.to_string()).collect());

    let names: Option<BTreeSet<_>> = failures.iter().map(|failure| name(failure)).collect();
    match names.filter(|names| names.len() <= MOST_NAMED) {
        Some(names) => words.extend(names),
        None => {
            words.extend((!options.lint && !options.skip_test_time_recording).then(|| "--filter-failed".into()));
            words.extend(options.inputs.iter().map(|input| path(input)));
        }
    }
    words.iter().map(|word| shell_quote(word)).collect::<Vec<_>>().join(" ")
}

/// A path that leads to the test through its suite's configuration, which may be in a build tree.
fn name(Finished { test, .. }: &Finished) -> Option<String> {
    let path = test.suite.folder.join(test.file().strip_prefix(&test.suite.source_root).ok()?);
    let short = path.strip_prefix(&test.suite.settings.cwd).unwrap_or(&path).to_str()?;
    test.file().exists().then(|| if short.starts_with(['-', '@']) { format!("./{short}") } else { short.into() })
}
