//! The annotated input that `--dump-input` prints.
//!
//! A failed search is marked to the end of the input, but only a few lines are shown. So the lines to show are worked
//! out first, and the rest are never visited.

use std::ops::Range;

use super::Findings;
use super::annotation::{Annotation, FOUND, annotations};
use super::printer::{Printer, colour};
use crate::source::Source;

/// Hidden lines are replaced by this many rows of dots, unless showing them takes no more.
const ELLIPSIS: usize = 3;

/// Which lines are shown, from the fewest to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Filter {
    /// Those where an error's mark starts.
    Error,
    /// Those where any mark starts.
    Annotation,
    /// Those with any mark.
    AnnotationFull,
    All,
}

/// How to dump the input.
pub(crate) struct Dump<'a> {
    pub filter: Filter,
    /// How many lines around the filter's are shown too.
    pub context: usize,
    /// Whether text that nothing matched is highlighted.
    pub shades_unmatched: bool,
    /// The check file as the command line names it.
    pub check_file: &'a [u8],
}

impl Dump<'_> {
    pub const DEFAULT_CONTEXT: usize = 5;

    pub fn print(&self, out: &mut Printer<'_>, findings: &Findings<'_>) {
        let input = findings.input;
        out.text([b"\nInput file: ", &input.name[..], b"\nCheck file: ", self.check_file].concat());
        out.text("\n\n-dump-input=help explains the following input dump.\n\nInput was:\n<<<<<<\n");
        out.coloured(colour::BOLD, "");
        let all = annotations(findings);
        let text_lines =
            input.line_number(input.text.len()) - usize::from(matches!(input.text.last(), None | Some(b'\n')));
        let lines = all.iter().map(Annotation::last_line).fold(text_lines, usize::max);
        let width =
            all.iter().map(|annotation| annotation.label.len()).fold(text_lines.to_string().len(), usize::max) + 3;
        let mut waiting: Vec<_> = (0..all.len()).collect();
        waiting.sort_by_key(|&index| std::cmp::Reverse(all[index].start.line));
        let mut page =
            Page { out, input, all: &all, waiting, open: Vec::new(), width, shades_unmatched: self.shades_unmatched };
        let mut next = 1;
        for shown in self.shown(&all, lines) {
            page.elide(next..shown.start);
            page.print(next.max(shown.start)..shown.end);
            next = next.max(shown.end);
        }
        page.elide(next..lines + 1);
        out.text(">>>>>>\n");
    }

    /// The ranges of lines to show, by their starts. They may overlap.
    fn shown(&self, all: &[Annotation<'_>], lines: usize) -> Vec<Range<usize>> {
        let around = |first: usize, last: usize| {
            first.saturating_sub(self.context).max(1)..lines.min(last.saturating_add(self.context)) + 1
        };
        if self.filter == Filter::All {
            return vec![around(1, lines)];
        }
        let chosen = all.iter().filter(|annotation| annotation.marker.is_error || self.filter != Filter::Error);
        let last = |annotation: &Annotation<'_>| {
            if self.filter == Filter::AnnotationFull { annotation.last_line() } else { annotation.start.line }
        };
        let mut shown: Vec<_> = chosen.map(|annotation| around(annotation.start.line, last(annotation))).collect();
        shown.sort_by_key(|range| range.start);
        shown
    }
}

/// Prints lines from top to bottom.
struct Page<'a, 'o> {
    out: &'a mut Printer<'o>,
    input: &'a Source,
    all: &'a [Annotation<'a>],
    /// The annotations that start further down, the nearest last.
    waiting: Vec<usize>,
    /// Those that have started, in order.
    open: Vec<usize>,
    /// Of the labels' column.
    width: usize,
    shades_unmatched: bool,
}

impl Page<'_, '_> {
    /// Makes `open` the annotations that touch these lines.
    fn advance(&mut self, lines: &Range<usize>) {
        while let Some(index) = self.waiting.pop_if(|index| self.all[*index].start.line < lines.end) {
            self.open.push(index);
        }
        self.open.retain(|&index| self.all[index].last_line() >= lines.start);
        self.open.sort_unstable();
    }

    fn elide(&mut self, lines: Range<usize>) {
        if lines.is_empty() {
            return;
        }
        self.advance(&lines);
        let marks = self.open.iter().map(|&index| &self.all[index]);
        let rows: usize =
            marks.map(|mark| lines.end.min(mark.last_line() + 1) - lines.start.max(mark.start.line)).sum();
        if lines.len() + rows <= ELLIPSIS {
            return self.print(lines);
        }
        for _ in 0..ELLIPSIS {
            self.out.coloured(colour::GREY, format!("{:>1$}", ".", self.width));
            self.out.text("\n");
        }
    }

    fn print(&mut self, lines: Range<usize>) {
        if lines.is_empty() {
            return;
        }
        let mut rest = &self.input.text[self.input.line_start(lines.start)..];
        for line in lines {
            let text;
            (text, rest) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1));
            self.advance(&(line..line + 1));
            let marks: Vec<_> =
                self.open.iter().map(|&index| &self.all[index]).filter(|mark| mark.start.line <= line).collect();
            self.out.coloured(colour::GREY, format!("{line:>0$}: ", self.width));
            self.out.colour(colour::BOLD);
            if self.shades_unmatched && self.out.has_colour {
                self.shaded(text, line, &marks);
            } else {
                self.plain(text);
            }
            self.out.colour(colour::RESET);
            self.out.text("\n");
            marks.iter().for_each(|mark| self.mark(mark, line, text.len()));
        }
    }

    /// Input text, with a space for its newline so that there is something to mark.
    fn plain(&mut self, text: &[u8]) {
        let visible = text.strip_suffix(b"\n").unwrap_or(text);
        self.out.text(visible);
        self.out.repeat(b' ', text.len() - visible.len());
    }

    fn shaded(&mut self, text: &[u8], line: usize, marks: &[&Annotation<'_>]) {
        let mut matched: Vec<_> =
            marks.iter().filter(|mark| *mark.marker == FOUND).map(|mark| mark.columns(line)).collect();
        matched.sort_by_key(|columns| columns.start);
        let (mut done, mut is_shaded) = (0, true);
        self.out.colour(colour::ON_CYAN);
        let offsets =
            matched.iter().map(|columns| [columns.start, columns.end].map(|column| text.len().min(column - 1)));
        for [start, end] in offsets.chain([[text.len(); 2]]) {
            for (until, shade, code) in [(start, true, colour::ON_CYAN), (end, false, colour::RESET)] {
                if until > done {
                    if is_shaded != shade {
                        self.out.colour(code);
                    }
                    self.plain(&text[done..until]);
                    (done, is_shaded) = (until, shade);
                }
            }
        }
    }

    /// Draws an annotation's row under a line of `length` bytes.
    fn mark(&mut self, mark: &Annotation<'_>, line: usize, length: usize) {
        let (lead, note) = if line == mark.start.line { (mark.lead(), mark.note()) } else { (b'~', "") };
        let columns = mark.columns(line);
        let last = length.min(columns.end - 1).max(columns.start);
        self.out.colour(mark.marker.colour);
        self.out.text(&mark.label);
        self.out.repeat(b' ', self.width - mark.label.len() + 1 + columns.start);
        self.out.text([lead]);
        self.out.repeat(b'~', last - columns.start);
        if !note.is_empty() {
            self.out.repeat(b' ', length.saturating_sub(last) + 1);
        }
        self.out.line(note);
        self.out.colour(colour::RESET);
    }
}

/// Prints the answer to `--dump-input=help`.
pub(crate) fn explain_dump(out: &mut Printer<'_>) {
    out.text(
        "The following description was requested by -dump-input=help to\n\
         explain the input dump printed by FileCheck.\n\n\
         The dump is the input, with a row of marks under a line for each result that\n\
         touches it. -dump-input says when it is printed, -dump-input-filter and\n\
         -dump-input-context which lines it shows, and -v and -vv how many results.\n\
         FILECHECK_OPTS can carry these flags into a whole test suite:\n\n  \
         $ FILECHECK_OPTS='-dump-input-filter=all -vv -color' lit -v test/\n\n\
         Input dump annotation format:\n\n",
    );
    for (sign, meaning) in [
        ("L:", "line L of the input; a space stands for its newline"),
        ("T:L", "the result of the directive of type T on line L of the check file,"),
        ("T:impI", "or of the Ith -implicit-check-not"),
        ("T:L'N", "one of several results of that directive, counted from 0"),
        ("^~~", "a wanted match (with -v)"),
        ("!~~", "a match that is forbidden, on the wrong line, or (with -vv) discarded"),
        ("X~~", "a range that was searched and holds no match"),
        ("?", "the text that is most like a pattern which was not found"),
        ("...", "lines that the filter hides"),
    ] {
        out.text("  - ");
        out.coloured(colour::BOLD, sign);
        out.repeat(b' ', 7 - sign.len());
        out.line(meaning);
    }
    out.text("  - colors ");
    for (code, meaning, after) in [
        (colour::GREEN, "success", ", "),
        (colour::RED, "error", ", "),
        (colour::MAGENTA, "fuzzy match", ", "),
        (colour::CYAN, "discarded match", ", "),
        (colour::ON_CYAN, "unmatched input", "\n"),
    ] {
        out.coloured(code, meaning);
        out.text(after);
    }
}
