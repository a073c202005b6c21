//! The log of the internal shell, in lit's layout.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::shell::{Command, CommandResult};
use crate::text::shell_quote;

const RULE_WIDTH: usize = 26;
const RESET: &str = "\x1b[0m";

/// Adds a command and what it did. `timed_out` is `None` for a test without a time limit.
pub fn command(log: &mut String, command: &Command, result: &CommandResult, limit: usize, timed_out: Option<bool>) {
    *log += "# executed command:";
    let bangs = command.words.iter().take_while(|word| word.text == "!").count();
    for (index, word) in command.words.iter().enumerate() {
        log.extend([" ".into(), if index < bangs { "!".into() } else { shell_quote(&word.text) }]);
    }
    log.push('\n');
    if result.status != 0 {
        for (name, path) in &result.written {
            let (head, total) = head_of(path, limit).unwrap_or_default();
            block(log, &format!("redirected output from '{name}'"), &head, total);
        }
    }
    let length = log.len();
    block(log, "command stdout", &result.stdout.head, result.stdout.total);
    block(log, "command stderr", &result.stderr.head, result.stderr.total);
    if log.len() == length && (result.status != 0 || timed_out.is_some()) {
        *log += "# note: command had no output on stdout or stderr\n";
    }
    if result.leaked {
        *log += "# warning: command left a process that held its output open; it was killed\n";
    }
    if result.status != 0 {
        *log += &format!("# error: command failed with exit status: {}\n", result.status);
    }
    if timed_out == Some(true) {
        *log += "# error: command reached timeout: True\n";
    }
}

fn head_of(path: &Path, limit: usize) -> Option<(Vec<u8>, u64)> {
    let total = path.metadata().ok().filter(|found| found.is_file())?.len();
    let mut head = Vec::new();
    File::open(path).ok()?.take(limit as u64).read_to_end(&mut head).ok()?;
    Some((head, total))
}

/// A framed stream. A colour that is on at the end of a line is turned off for the frame.
fn block(log: &mut String, title: &str, head: &[u8], total: u64) {
    let mut text = String::from_utf8_lossy(head).into_owned();
    if text.trim().is_empty() {
        return;
    }
    let mut note = String::new();
    if total > head.len() as u64 {
        note = format!("data was truncated ({}/{total}) (change limit with -D output_limit=N)", head.len());
        text += "\n...\n";
    }
    *log += &format!("# .---{title:-<RULE_WIDTH$}\n");
    let mut colour = "";
    for line in text.lines().flat_map(|line| line.split('\r')) {
        log.extend([if colour.is_empty() { "" } else { RESET }, "# | ", colour, line, "\n"]);
        let last_code = line.rfind("\x1b[").and_then(|at| Some(&line[at..=at + line[at..].find('m')?]));
        colour = last_code.map_or(colour, |code| if code == RESET || code == "\x1b[m" { "" } else { code });
    }
    *log += &format!("{}# `---{note:-<RULE_WIDTH$}\n", if colour.is_empty() { "" } else { RESET });
}
