//! Differences as the user sees them.

use std::time::{Duration, Instant};

use similar::{Algorithm, ChangeTag, TextDiff};

/// After this long a difference is approximated, not minimised.
const PATIENCE: Duration = Duration::from_secs(2);

/// A unified diff. In colour, the changed words of each line are highlighted.
pub fn unified(old: &[u8], new: &[u8], [old_title, new_title]: [String; 2], in_colour: bool) -> String {
    let deadline = Instant::now() + PATIENCE;
    let diff = TextDiff::configure().algorithm(Algorithm::Patience).deadline(deadline).diff_lines(old, new);
    let mut text = format!("--- {old_title}\n+++ {new_title}\n");
    for hunk in diff.unified_diff().iter_hunks() {
        text.push_str(&format!("{}\n", hunk.header()));
        for change in hunk.ops().iter().flat_map(|op| diff.iter_inline_changes_deadline(op, Some(deadline))) {
            let (sign, colour) = match change.tag() {
                ChangeTag::Equal => (" ", None),
                ChangeTag::Delete => ("-", Some(31)),
                ChangeTag::Insert => ("+", Some(32)),
            };
            for (is_changed, words) in [(false, sign.into())].into_iter().chain(change.iter_strings_lossy()) {
                let (words, ending) = words.split_at(words.trim_end_matches(['\r', '\n']).len());
                match colour.filter(|_| in_colour && !words.is_empty()) {
                    Some(colour) => {
                        text.push_str(&format!("\x1b[{colour}{}m{words}\x1b[0m", if is_changed { ";7" } else { "" }))
                    }
                    None => text.push_str(words),
                }
                text.push_str(ending);
            }
            if change.missing_newline() {
                text.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
    text
}
