//! The user's regular expressions, and the filters that pick lines of a function with them.

use std::str::FromStr;
use std::sync::OnceLock;

use clap::{Arg, ArgAction, ArgMatches, Command};
use fancy_regex::Regex;

use crate::problem::Result;

/// A regular expression in Python's syntax.
#[derive(Clone, Debug)]
pub struct Pattern(pub Regex, OnceLock<Option<Regex>>);

impl Pattern {
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub fn matches_whole(&self, text: &str) -> Result<bool> {
        let anchored = self.1.get_or_init(|| Regex::new(&format!("^(?:{})$", self.as_str())).ok());
        Ok(anchored.as_ref().unwrap_or(&self.0).is_match(text)?)
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
        Regex::new(unquoted).map(|regex| Self(regex, OnceLock::new())).map_err(|error| error.to_string())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Keep,
    Drop,
    DropRest,
}

const FLAGS: [(Action, &str, &str); 3] = [
    (Action::Keep, "--filter", "Check only lines that match; of --filter and --filter-out, the first match decides"),
    (Action::Drop, "--filter-out", "Do not check lines that match"),
    (Action::DropRest, "--filter-out-after", "Check nothing in a function after a line that matches"),
];

/// The filters in the order given, which clap's derived parsers would lose between different flags.
#[derive(Clone, Default)]
pub struct Filters(Vec<(Action, &'static str, Pattern)>);

impl Filters {
    /// Each filter's flag and pattern.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Pattern)> {
        self.0.iter().map(|(_, flag, pattern)| (*flag, pattern))
    }

    /// Whether checked lines need not be adjacent in the output.
    pub fn leave_gaps(&self) -> bool {
        self.0.iter().any(|(action, ..)| *action != Action::DropRest)
    }

    /// The lines of a function that are to be checked.
    pub fn apply<'a>(&self, lines: &[&'a str]) -> Result<Vec<&'a str>> {
        if self.0.is_empty() {
            return Ok(lines.to_vec());
        }
        let by_default =
            if self.0.iter().any(|(action, ..)| *action == Action::Keep) { Action::Drop } else { Action::Keep };
        let mut kept = Vec::new();
        for line in lines {
            if self.first_match(line, &[Action::Keep, Action::Drop])?.unwrap_or(by_default) == Action::Keep {
                kept.push(*line);
            }
            if self.first_match(line, &[Action::DropRest])?.is_some() {
                break;
            }
        }
        kept.pop_if(|line| line.is_empty());
        Ok(kept)
    }

    fn first_match(&self, line: &str, among: &[Action]) -> Result<Option<Action>> {
        for (action, _, pattern) in &self.0 {
            if among.contains(action) && pattern.0.is_match(line)? {
                return Ok(Some(*action));
            }
        }
        Ok(None)
    }
}

impl clap::Args for Filters {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.map(|(_, flag, help)| {
            let arg = Arg::new(flag).long(&flag[2..]).help(help).value_name("REGEX");
            arg.action(ArgAction::Append).value_parser(Pattern::from_str)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Filters {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let mut filters = Self::default();
        filters.update_from_arg_matches(matches).map(|()| filters)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        let mut given = Vec::new();
        for (action, flag, _) in FLAGS {
            let patterns = matches.get_many::<Pattern>(flag).into_iter().flatten();
            let places = matches.indices_of(flag).into_iter().flatten();
            given.extend(places.zip(patterns).map(|(place, pattern)| (place, (action, flag, pattern.clone()))));
        }
        given.sort_by_key(|(place, _)| *place);
        for (_, filter) in given {
            if !self.0.iter().any(|known| known.0 == filter.0 && known.2.as_str() == filter.2.as_str()) {
                self.0.push(filter);
            }
        }
        Ok(())
    }
}
