//! Finds what was meant as a directive, but checks nothing.
//!
//! FileCheck ignores whatever is not exactly a directive, so a typing error silently disables a check. The difficulty
//! is to leave prose and code alone. Only a word that begins a line or a comment is suspected, and only if it is a
//! small step from a directive of a prefix in use, or has a shape that only directives have.

mod mentions;
mod spelling;
mod strays;
mod suspect;

use std::fmt;
use std::ops::Range;

use self::mentions::Mentions;
use self::spelling::Speller;
use self::strays::Strays;
use self::suspect::{Colon, Suspect, is_marked, suspects};
use crate::directive::{Directive, Kind, Scanner};
use crate::options::Options;
use crate::report::{Printer, Severity};
use crate::source::{Source, lossy};

/// Spaces that look like the ordinary one.
const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

/// The sorts of [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mistake {
    /// `CHECK-NETX:` or `CHECk:`
    Misspelled,
    /// `CHECK :`
    SpaceBeforeColon,
    /// `CHECK-NEXT` and no colon.
    MissingColon,
    /// A directive whose prefix no RUN line uses. Only the first of each prefix is reported.
    UnusedPrefix,
    /// A non-breaking space in a directive.
    NonBreakingSpace,
}

/// A directive that does not check what it seems to. It prints as `line:column: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// What is wrong.
    pub mistake: Mistake,
    /// The line's number, from 1.
    pub line: usize,
    /// The column in bytes, from 1.
    pub column: usize,
    /// The bytes at fault, counted from the start of the text.
    pub span: Range<usize>,
    /// What to write in their place, if that can be told.
    pub suggestion: Option<String>,
    /// All of this in a sentence.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.line, self.column, self.message)
    }
}

/// Lints a test file, given the options of the FileCheck calls that read it.
///
/// The prefixes in use are theirs, and any others that the file's RUN lines spell out.
///
/// ```
/// let text = "; CHECK: one\n; CHECK-NETX: two\n; Check that prose is left alone.\n";
/// let warnings = filecheck::lint(text.as_bytes(), [&filecheck::Options::default()]);
/// assert_eq!(warnings.len(), 1);
/// assert_eq!(warnings[0].to_string(), "2:3: 'CHECK-NETX:' is not a directive; did you mean 'CHECK-NEXT:'?");
/// ```
pub fn lint<'a>(text: &[u8], calls: impl IntoIterator<Item = &'a Options>) -> Vec<Warning> {
    let mentions = Mentions::new(text);
    let (mut prefixes, mut comments) = (Vec::new(), Vec::new());
    for options in calls.into_iter().map(|options| -> &Options { options }).chain(&mentions.calls) {
        prefixes.extend(options.prefixes());
        comments.extend(options.comments());
    }
    for list in [&mut prefixes, &mut comments] {
        list.sort_unstable();
        list.dedup();
    }
    let scanner = Scanner::new(prefixes.iter().copied(), comments);
    let mut linter = Linter {
        text,
        uses_comments: false,
        speller: Speller::new(&prefixes),
        warnings: Vec::new(),
        strays: Strays::default(),
    };
    let mut lines = lines(text, &scanner).peekable();
    let mut follows_directive = false;
    while let Some(line) = lines.next() {
        let is_among_directives = follows_directive || lines.peek().is_some_and(Line::is_check);
        follows_directive = line.is_check();
        linter.read(&line, is_among_directives);
    }
    if mentions.is_complete {
        linter.warnings.extend(linter.strays.warnings(&prefixes));
        linter.warnings.sort_by_key(|warning| warning.span.start);
    }
    linter.warnings
}

/// Lints the check file of one call, and says whether anything was found.
pub(crate) fn report(file: &Source, options: &Options, out: &mut Printer<'_>) -> bool {
    let warnings = lint(&file.text, [options]);
    for warning in &warnings {
        out.message(file.at(warning.span.start), warning.span.len(), Severity::Error, &warning.message);
    }
    !warnings.is_empty()
}

/// A line, with its first directive if it has one.
struct Line<'a> {
    number: usize,
    span: Range<usize>,
    directive: Option<Directive<'a>>,
}

impl Line<'_> {
    fn is_check(&self) -> bool {
        self.directive.as_ref().is_some_and(|directive| directive.kind != Kind::Comment)
    }

    fn warn(&self, mistake: Mistake, span: Range<usize>, fault: String, suggestion: Option<String>) -> Warning {
        let message = match suggestion.as_deref() {
            None => fault,
            Some(" ") => format!("{fault}; did you mean an ordinary space?"),
            Some(suggestion) => format!("{fault}; did you mean '{suggestion}'?"),
        };
        Warning { mistake, line: self.number, column: span.start - self.span.start + 1, span, suggestion, message }
    }
}

fn lines<'a>(text: &[u8], scanner: &Scanner<'a>) -> impl Iterator<Item = Line<'a>> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).chain([text.len()]).zip(1..).map(move |(end, number)| {
        let span = std::mem::replace(&mut start, end + 1)..end;
        Line { number, directive: scanner.scan(&text[span.clone()]).next(), span }
    })
}

struct Linter<'a> {
    text: &'a [u8],
    /// Whether the last directive was in a comment, so that a bare word is code or data.
    uses_comments: bool,
    speller: Speller<'a>,
    strays: Strays<'a>,
    warnings: Vec<Warning>,
}

impl<'a> Linter<'a> {
    fn read(&mut self, line: &Line<'_>, is_among_directives: bool) {
        let text = &self.text[line.span.clone()];
        if let Some(directive) = &line.directive {
            self.uses_comments = is_marked(text, directive.start);
        }
        match &line.directive {
            Some(directive) if directive.kind == Kind::Comment => {}
            Some(directive) => self.warnings.extend(self.no_break_space(line, directive.pattern.start..text.len())),
            None => {
                let found = suspects(text).find_map(|suspect| self.judge(line, &suspect, is_among_directives));
                self.warnings.extend(found);
            }
        }
    }

    /// The first non-breaking space within part of a line.
    fn no_break_space(&self, line: &Line<'_>, within: Range<usize>) -> Option<Warning> {
        let start = line.span.start + within.start;
        let text = Some(&self.text[start..start + within.len()]).filter(|text| !text.is_ascii())?;
        let find = |space: char| Some((memchr::memmem::find(text, space.to_string().as_bytes())?, space));
        let (at, space) = NO_BREAK_SPACES.into_iter().filter_map(find).min()?;
        let fault = format!("non-breaking space (U+{:04X}) in a directive", u32::from(space));
        Some(line.warn(Mistake::NonBreakingSpace, start + at..start + at + space.len_utf8(), fault, Some(" ".into())))
    }

    fn judge(&mut self, line: &Line<'_>, suspect: &Suspect<'a>, is_among_directives: bool) -> Option<Warning> {
        if self.uses_comments && !suspect.is_marked && !suspect.name.contains('-') {
            return None;
        }
        let span = line.span.start + suspect.span.start..line.span.start + suspect.span.end;
        let Some(intended) = self.speller.intended(suspect, is_among_directives) else {
            self.strays.note(line, span, suspect);
            return None;
        };
        if let Some(warning) = self.no_break_space(line, suspect.span.clone()) {
            return Some(warning);
        }
        let (mistake, reason) = match suspect.colon {
            _ if intended != suspect.name => (Mistake::Misspelled, ""),
            Colon::Missing => (Mistake::MissingColon, " without a colon"),
            Colon::AfterSpace => (Mistake::SpaceBeforeColon, " with a space before its colon"),
            // It is a directive in its own call, where no longer prefix hides it.
            Colon::Attached => return None,
        };
        let fault = format!("'{}' is not a directive{reason}", lossy(&self.text[span.clone()]));
        Some(line.warn(mistake, span, fault, Some(intended + ":")))
    }
}
