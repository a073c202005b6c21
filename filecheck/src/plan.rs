//! From a check file and options to the list of checks, or to the errors that stop FileCheck before it reads input.

use std::ops::Range;

use crate::cursor::{Cursor, trim_end_blanks};
use crate::defines::Defines;
use crate::directive::{Directive, Invalid, Kind, SUFFIXES};
use crate::options::Options;
use crate::pattern::{Patterns, Piece, find_opening};
use crate::source::{Fault, MAX_NOTES, Place, Source, Style, lossy};
use crate::variables::Values;

const IMPLICIT_PREFIX: &str = "IMPLICIT-CHECK";
const IMPLICIT_FLAG: &[u8] = b"-implicit-check-not='";

/// An error in the check file or on the command line.
pub(crate) struct Problem<'a> {
    /// Without a place, the message is printed as it is.
    pub place: Option<Place<'a>>,
    pub message: String,
    pub style: Style,
}

impl<'a> Problem<'a> {
    pub fn general(message: String) -> Self {
        Self { place: None, message, style: Style::Plain }
    }

    pub fn all(source: &'a Source, faults: impl Into<Vec<Fault<'a>>>) -> Vec<Self> {
        let locate = |Fault { at, message, style }| Self { place: Some(source.place(at)), message, style };
        faults.into().into_iter().take(MAX_NOTES).map(locate).collect()
    }
}

/// The options that hold patterns or expressions, as texts that errors can point into.
pub(crate) struct CommandLine {
    defines: Defines,
    implicit: Vec<Source>,
}

impl CommandLine {
    /// An error is a message for the user.
    pub fn new(options: &Options) -> Result<Self, String> {
        let defines = Defines::new(&options.defines)?;
        options.validate()?;
        let quote = |pattern: &Vec<u8>| Source::new("command line", [IMPLICIT_FLAG, pattern, b"'"].concat());
        Ok(Self { defines, implicit: options.implicit_check_not.iter().map(quote).collect() })
    }
}

/// Where a check was written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// On this line of the check file.
    Line(u32),
    /// In the `--implicit-check-not` of this index.
    Implicit(u32),
    /// Nowhere: it matches the end of the input, for the sake of the checks before it.
    End,
}

/// A directive, ready to be matched.
pub(crate) struct Check<'a> {
    /// The pattern as written.
    pub text: &'a [u8],
    /// Its pieces among the plan's. Fixed text has none.
    pub pieces: Range<u32>,
    pub kind: Kind,
    pub origin: Origin,
    /// An index into the plan's prefixes.
    prefix: u32,
    literal: bool,
}

impl Check<'_> {
    /// How many times the pattern must match.
    pub fn count(&self) -> u32 {
        if let Kind::Count(count) = self.kind { count } else { 1 }
    }

    /// Whether its place in the input is fixed only by the next check that is not like it.
    pub fn floats(&self) -> bool {
        matches!(self.kind, Kind::Dag | Kind::Not)
    }

    /// `NEXT`, `COUNT` and so on, or nothing.
    pub fn suffix(&self) -> Option<&'static str> {
        let word = SUFFIXES.iter().find(|(_, kind)| *kind == self.kind).map(|&(word, _)| word);
        word.or((self.count() > 1).then_some("COUNT"))
    }
}

/// All that is to be checked.
pub(crate) struct Plan<'a> {
    pub options: &'a Options,
    pub file: &'a Source,
    /// In order. The last does not float.
    pub checks: Vec<Check<'a>>,
    /// The `CHECK-NOT`s that come before each check that does not float.
    pub implicit: Vec<Check<'a>>,
    pub patterns: Patterns<'a>,
    /// The values given on the command line.
    pub values: Values<'a>,
    command_line: &'a CommandLine,
    prefixes: Vec<&'a str>,
}

impl<'a> Plan<'a> {
    /// Reads the check file. There can be `problems` even with a plan: FileCheck reports a malformed
    /// `--implicit-check-not`, and goes on with the part before the fault.
    pub fn new(
        options: &'a Options,
        command_line: &'a CommandLine,
        file: &'a Source,
        problems: &mut Vec<Problem<'a>>,
    ) -> Option<Self> {
        let mut patterns = Patterns::new(options.ignore_case);
        let values = command_line.defines.evaluate(&mut patterns.names).map_err(|found| problems.extend(found)).ok()?;
        let (checks, implicit, prefixes) = (Vec::new(), Vec::new(), options.prefixes());
        let mut plan = Self { options, file, checks, implicit, patterns, values, command_line, prefixes };
        for (source, index) in command_line.implicit.iter().zip(0..) {
            let text = &source.text[IMPLICIT_FLAG.len()..source.text.len() - 1];
            let origin = Origin::Implicit(index);
            let mut check = Check { text, pieces: 0..0, kind: Kind::Not, origin, prefix: 0, literal: false };
            if let Err(faults) = plan.parse_pattern(&mut check) {
                problems.extend(Problem::all(source, faults));
                check.text = &text[..0];
            }
            plan.implicit.push(check);
        }
        if problems.iter().any(|problem| problem.style == Style::Mismatch) {
            return None;
        }
        plan.read_file().map_err(|found| problems.extend(found)).ok().map(|()| plan)
    }

    pub fn pieces(&self, check: &Check<'_>) -> &[Piece<'a>] {
        self.patterns.get(&check.pieces)
    }

    /// The text that a check is part of.
    pub fn source(&self, check: &Check<'_>) -> &'a Source {
        match check.origin {
            Origin::Implicit(index) => &self.command_line.implicit[index as usize],
            Origin::Line(_) | Origin::End => self.file,
        }
    }

    /// Where messages about a check point.
    pub fn place(&self, check: &Check<'_>) -> Place<'a> {
        let mut place = self.source(check).place(check.text);
        if check.origin == Origin::End {
            place.offset += self.options.scanner().last_mention(check.text);
        }
        place
    }

    pub fn prefix(&self, check: &Check<'_>) -> &'a str {
        if matches!(check.origin, Origin::Implicit(_)) { IMPLICIT_PREFIX } else { self.prefixes[check.prefix as usize] }
    }

    /// What messages call a check, such as `GCN-NEXT{LITERAL}`.
    pub fn title(&self, check: &Check<'_>) -> String {
        if check.origin == Origin::End {
            return "implicit EOF".into();
        }
        let (hyphen, suffix) = check.suffix().map_or(("", ""), |suffix| ("-", suffix));
        [self.prefix(check), hyphen, suffix, if check.literal { "{LITERAL}" } else { "" }].concat()
    }

    fn read_file(&mut self) -> Result<(), Vec<Problem<'a>>> {
        let (file, scanner) = (self.file, self.options.scanner());
        if u32::try_from(file.text.len()).is_err() {
            return Err(vec![Problem::general("error: the check file's directives take more than 4 GB".into())]);
        }
        let (mut is_used, mut is_anchored, mut end) = (vec![false; self.prefixes.len()], false, 0);
        for directive in scanner.scan(&file.text) {
            end = directive.pattern.end;
            if directive.kind != Kind::Comment {
                let check = self.check(&directive, is_anchored).map_err(|faults| Problem::all(file, faults))?;
                is_used[check.prefix as usize] = true;
                is_anchored |= !check.floats();
                self.checks.push(check);
            }
        }
        self.require_prefixes(&is_used).map_err(|message| vec![Problem::general(message)])?;
        if !self.implicit.is_empty() || self.checks.last().is_some_and(Check::floats) {
            let text = &file.text[end..];
            self.checks.push(Check {
                text,
                pieces: 0..0,
                kind: Kind::Plain,
                origin: Origin::End,
                prefix: 0,
                literal: false,
            });
        }
        Ok(())
    }

    fn require_prefixes(&self, is_used: &[bool]) -> Result<(), String> {
        let is_content =
            if self.options.allow_unused_prefixes { is_used.contains(&true) } else { !is_used.contains(&false) };
        if is_content || (!self.implicit.is_empty() && self.options.check_prefixes.is_empty()) {
            return Ok(());
        }
        let mut unused: Vec<_> =
            self.prefixes.iter().zip(is_used).filter(|(_, used)| !**used).map(|(prefix, _)| *prefix).collect();
        unused.sort_unstable();
        let plural = if unused.len() > 1 { "es" } else { "" };
        Err(format!("error: no check strings found with prefix{plural} '{}:'", unused.join(":', '")))
    }

    /// `is_anchored` says whether an earlier check has a match for this one to follow.
    fn check(&mut self, directive: &Directive<'a>, is_anchored: bool) -> Result<Check<'a>, Vec<Fault<'a>>> {
        let &Directive { prefix, kind, literal, .. } = directive;
        let written = &self.file.text[directive.start..directive.pattern.start];
        let mut text = Cursor::new(&self.file.text[directive.pattern.clone()]);
        if let Kind::Invalid(reason) = kind {
            return Err(refusal(reason, prefix, written, text.rest()).into());
        }
        if !self.options.keeps_margins() {
            text.skip_blanks();
        }
        let index = self.prefixes.iter().position(|&known| known == prefix).unwrap_or(0);
        let origin = Origin::Line(directive.line as u32);
        let mut check = Check { text: text.rest(), pieces: 0..0, kind, origin, prefix: index as u32, literal };
        self.parse_pattern(&mut check)?;
        let is_variable = |piece: &Piece<'_>| matches!(piece, Piece::Define { .. }) || piece.substituted().is_some();
        let message = match kind {
            Kind::Label if self.pieces(&check).iter().any(is_variable) => {
                format!("found '{prefix}-LABEL:' with variable definition or use")
            }
            Kind::Next | Kind::Same | Kind::Empty if !is_anchored => {
                format!("found '{prefix}-{}' without previous '{prefix}: line", check.suffix().unwrap_or_default())
            }
            _ => return Ok(check),
        };
        Err(Fault::plain(written, message).into())
    }

    fn parse_pattern(&mut self, check: &mut Check<'a>) -> Result<(), Vec<Fault<'a>>> {
        if !self.options.keeps_margins() {
            check.text = trim_end_blanks(check.text);
        }
        if check.text.is_empty() != (check.kind == Kind::Empty) {
            let what =
                if check.text.is_empty() { "empty check string" } else { "non-empty check string for empty check" };
            return Err(Fault::plain(check.text, format!("found {what} with prefix '{}:'", self.prefix(check))).into());
        }
        let line = if let Origin::Line(line) = check.origin { Some(line) } else { None };
        let first = self.patterns.pieces.len() as u32;
        let mut outcome = Ok(());
        if check.kind == Kind::Empty {
            self.patterns.imply("(\n$)");
        } else if check.literal {
            // Literal text is found anywhere in a line, even where other patterns must fill one.
        } else if self.options.match_full_lines && check.kind != Kind::Not {
            let (before, after) = if self.options.strict_whitespace { ("^", "$") } else { ("^ *", " *$") };
            self.patterns.imply(before);
            outcome = self.patterns.parse(check.text, line);
            self.patterns.imply(after);
        } else if find_opening(check.text).is_some() {
            outcome = self.patterns.parse(check.text, line);
        }
        check.pieces = first..self.patterns.pieces.len() as u32;
        outcome
    }
}

fn refusal<'a>(reason: Invalid, prefix: &str, written: &'a [u8], after: &'a [u8]) -> Fault<'a> {
    match reason {
        Invalid::Underscore => Fault::plain(written, format!("misspelled directive '{}'", lossy(written))),
        Invalid::NotCombination => Fault::plain(after, format!("unsupported -NOT combo on prefix '{prefix}'")),
        Invalid::Count => Fault::plain(after, format!("invalid count in -COUNT specification on prefix '{prefix}'")),
    }
}
