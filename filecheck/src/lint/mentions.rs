//! The prefixes of a file's other FileCheck calls, for `FileCheck --lint`, which sees only its own.
//!
//! The runner knows them exactly. Here there are no substitutions and no shell, so the words of the file's RUN lines
//! are taken as they stand.

use crate::cli::Flags;
use crate::directive::Scanner;
use crate::options::Options;
use crate::source::lossy;

/// The options of each call that the file mentions.
pub(super) fn prefixes(text: &[u8]) -> Vec<Options> {
    let mut script = String::new();
    for command in Scanner::new([], ["RUN", "DEFINE", "REDEFINE"]).scan(text) {
        let line = lossy(text[command.pattern].trim_ascii());
        script.extend(line.strip_suffix('\\').map_or([&line, ";"], |continued| [continued, " "]));
    }
    let call = |command: &str| {
        let words: Vec<_> = command.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect();
        let start = words
            .iter()
            .position(|word| word.to_ascii_lowercase().contains("filecheck") || word.contains("-check-prefix"))?;
        let program = ["FileCheck".to_owned()];
        Some(Flags::parse_leniently(&[&program, &words[start..]].concat()).0.options)
    };
    script.split(['|', ';', '&']).filter_map(call).collect()
}
