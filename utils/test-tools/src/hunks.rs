//! The differences between two lists of lines, in the unified or the context format.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

/// After this long the edits are no longer minimal, though still right.
const SEARCH_TIME: Duration = Duration::from_secs(1);

/// One of the two texts.
pub(crate) struct Side<'a> {
    pub name: &'a [u8],
    /// Each with its newline, if it has one.
    pub lines: Vec<Cow<'a, [u8]>>,
}

/// Appends the differences to `out`, each with `context` lines around it.
pub(crate) fn write_differences(out: &mut Vec<u8>, [old, new]: &[Side<'_>; 2], unified: bool, context: usize) {
    if old.lines == new.lines {
        return;
    }
    let (old_mark, new_mark) = if unified { (b"--- ", b"+++ ") } else { (b"*** ", b"--- ") };
    out.extend([old_mark, old.name, b"\n", new_mark, new.name, b"\n"].concat());
    let deadline = Some(Instant::now() + SEARCH_TIME);
    let edits = similar::capture_diff_slices_deadline(Algorithm::Myers, &old.lines, &new.lines, deadline);
    for hunk in similar::group_diff_ops(edits, context.min(old.lines.len() + new.lines.len())) {
        if unified {
            unified_hunk(out, &hunk, old, new);
        } else {
            out.extend(b"***************\n");
            context_half(out, &hunk, old, DiffTag::Delete);
            context_half(out, &hunk, new, DiffTag::Insert);
        }
    }
}

/// The lines that a hunk covers on one side.
fn extent(hunk: &[DiffOp], side: fn(&DiffOp) -> Range<usize>) -> Range<usize> {
    let start = hunk.iter().map(|edit| side(edit).start).min().unwrap_or(0);
    start..start + hunk.iter().map(|edit| side(edit).len()).sum::<usize>()
}

fn write_lines(out: &mut Vec<u8>, mark: &str, lines: &[Cow<'_, [u8]>]) {
    for line in lines {
        out.extend(mark.as_bytes());
        out.extend(line.iter());
    }
}

fn unified_hunk(out: &mut Vec<u8>, hunk: &[DiffOp], old: &Side<'_>, new: &Side<'_>) {
    let [from, to] = [DiffOp::old_range, DiffOp::new_range].map(|side| match extent(hunk, side) {
        lines if lines.len() == 1 => lines.end.to_string(),
        lines => format!("{},{}", lines.end.min(lines.start + 1), lines.len()),
    });
    out.extend(format!("@@ -{from} +{to} @@\n").bytes());
    for edit in hunk {
        let is_equal = edit.tag() == DiffTag::Equal;
        write_lines(out, if is_equal { " " } else { "-" }, &old.lines[edit.old_range()]);
        if !is_equal {
            write_lines(out, "+", &new.lines[edit.new_range()]);
        }
    }
}

/// Writes the side of a context hunk whose lone lines are tagged `own`.
fn context_half(out: &mut Vec<u8>, hunk: &[DiffOp], side: &Side<'_>, own: DiffTag) {
    let (range, rule, mark): (fn(&DiffOp) -> Range<usize>, _, _) =
        if own == DiffTag::Delete { (DiffOp::old_range, "***", "- ") } else { (DiffOp::new_range, "---", "+ ") };
    let lines = extent(hunk, range);
    let first = if lines.len() > 1 { format!("{},", lines.start + 1) } else { String::new() };
    out.extend(format!("{rule} {first}{} {rule}{}\n", lines.end, &rule[..1]).bytes());
    if !hunk.iter().any(|edit| edit.tag() == own || edit.tag() == DiffTag::Replace) {
        return;
    }
    for edit in hunk {
        let mark = match edit.tag() {
            DiffTag::Equal => "  ",
            DiffTag::Replace => "! ",
            DiffTag::Delete | DiffTag::Insert => mark,
        };
        write_lines(out, mark, &side.lines[range(edit)]);
    }
}
