//! The FileCheck calls that a file's RUN lines mention.
//!
//! `FileCheck --lint` sees only its own call, and the runner only those that apply to this machine and read the test
//! itself. A prefix of any other call is in use too. Nothing here is substituted or run: words are taken as they stand.

use crate::cli::Flags;
use crate::directive::is_word;
use crate::options::Options;
use crate::source::lossy;

pub(super) struct Mentions {
    pub calls: Vec<Options>,
    /// Whether all prefixes are spelled out, and none comes from a substitution.
    pub is_complete: bool,
}

impl Mentions {
    pub fn new(text: &[u8]) -> Self {
        let script = script(text, "RUN:") + &script(text, "DEFINE:");
        let calls: Vec<_> = script.split(['|', ';', '&']).filter_map(call).collect();
        let is_complete = calls.iter().flat_map(|call| &call.check_prefixes).all(|prefix| prefix.bytes().all(is_word));
        Self { calls, is_complete }
    }
}

/// What follows each `keyword`, with continued lines joined and the others ended by `;`.
fn script(text: &[u8], keyword: &str) -> String {
    let mut script = String::new();
    let mut rest = text;
    while let Some(at) = memchr::memmem::find(rest, keyword.as_bytes()) {
        let line;
        (line, rest) = rest[at..].split_at(memchr::memchr(b'\n', &rest[at..]).unwrap_or(rest.len() - at));
        let line = lossy(line[keyword.len()..].trim_ascii());
        script.extend(line.strip_suffix('\\').map_or([&line, ";"], |continued| [continued, " "]));
    }
    script
}

fn call(command: &str) -> Option<Options> {
    let words: Vec<_> = command.split_whitespace().map(|word| word.replace(['"', '\'', '(', ')'], "")).collect();
    let is_program = |word: &String| word.trim_end_matches('}').to_ascii_lowercase().ends_with("filecheck");
    // A substitution may hide the program's name, and then the word before the flag stands in for it.
    let before_flag = || words.iter().skip(1).position(|word| word.contains("-check-prefix"));
    let start = words.iter().position(is_program).or_else(before_flag)?;
    Some(Flags::parse_leniently(&words[start..]).0.options)
}
