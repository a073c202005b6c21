//! Decides under which prefixes a function is checked. Each RUN line gets the first of its prefixes on which all RUN
//! lines with that prefix agree.

use std::borrow::Cow;

use super::values::{Lexicon, Space};
use crate::kind::Kind;
use crate::output::{Function, Listing, ir};
use crate::runs::{Plan, Prefix};

/// A function's assertions under one prefix.
pub struct Block<'a> {
    /// A RUN line's prefixes, up to the chosen one.
    pub prefixes: Vec<Prefix>,
    pub function: Cow<'a, Function>,
}

impl Block<'_> {
    pub fn prefix(&self) -> Prefix {
        self.prefixes[self.prefixes.len() - 1]
    }
}

/// The outputs of a file's RUN lines.
pub struct Outputs<'a> {
    pub plan: &'a Plan,
    pub listings: Vec<Listing<'a>>,
    pub lexicon: Lexicon,
}

impl Outputs<'_> {
    /// The blocks of a function, in the order in which they are written.
    pub fn blocks(&self, name: &str) -> Vec<Block<'_>> {
        let shared: Vec<_> = (0..self.plan.prefixes.len()).map(|prefix| self.shared(name, prefix)).collect();
        let block = |prefixes: &[Prefix]| {
            Some(Block { prefixes: prefixes.to_vec(), function: shared[*prefixes.last()?].clone()? })
        };
        let mut blocks = Vec::<Block<'_>>::new();
        for run in &self.plan.runs {
            let mut prefixes = run.prefixes.clone();
            if self.plan.kind == Kind::Mir {
                prefixes.sort_by_cached_key(|&prefix| std::cmp::Reverse(self.plan.runs_with(prefix).count()));
            }
            for (place, &prefix) in prefixes.iter().enumerate() {
                if blocks.iter().any(|block| block.prefix() == prefix) {
                    break;
                }
                let Some(block) = block(&prefixes[..=place]) else { continue };
                // A label alone does not end the search: a later prefix may have lines that passed the filters.
                let is_complete = !block.function.body.is_empty();
                blocks.push(block);
                if is_complete {
                    break;
                }
            }
        }
        let overlap = |blocks: &[Block<'_>]| {
            let complete = || blocks.iter().filter(|block| !block.function.body.is_empty());
            self.plan
                .runs
                .iter()
                .any(|run| complete().filter(|block| run.prefixes.contains(&block.prefix())).count() > 1)
        };
        if overlap(&blocks) {
            // FileCheck would look for the label twice. Take the widest prefixes that do not overlap.
            let mut widest_first: Vec<_> = (0..shared.len()).collect();
            widest_first.sort_by_cached_key(|&prefix| std::cmp::Reverse(self.plan.runs_with(prefix).count()));
            blocks.clear();
            for candidate in widest_first.into_iter().filter_map(|prefix| block(&[prefix])) {
                blocks.push(candidate);
                if overlap(&blocks) {
                    blocks.pop();
                }
            }
        }
        blocks
    }

    /// The form of a function that fits every RUN line with this prefix.
    pub fn shared(&self, name: &str, prefix: Prefix) -> Option<Cow<'_, Function>> {
        let mut agreed: Option<Cow<'_, Function>> = None;
        for run in self.plan.runs_with(prefix) {
            if !self.listings[run].has(name) && (agreed.is_none() || !self.abstains(run, name)) {
                return None;
            }
            for function in self.listings[run].get(name) {
                agreed = Some(match agreed {
                    None => Cow::Borrowed(function),
                    Some(earlier) if *earlier == *function => earlier,
                    Some(earlier) => self.reconcile(&earlier, function)?,
                });
            }
        }
        agreed
    }

    /// Whether a RUN line printed a function in a syntax that its triple does not have here. Its prefixes are then
    /// left to the RUN lines that share them; verification has the last word.
    fn abstains(&self, run: usize, name: &str) -> bool {
        let is_shared = |&prefix: &Prefix| self.plan.runs_with(prefix).any(|other| self.listings[other].has(name));
        self.plan.kind == Kind::Llc
            && self.plan.runs[run].prefixes.iter().all(is_shared)
            && self.listings[run].text.contains(&format!("{name}:"))
    }

    /// A form that fits two functions which are not equal.
    fn reconcile<'f>(&self, earlier: &Function, later: &'f Function) -> Option<Cow<'f, Function>> {
        if (&earlier.preamble, &earlier.result) != (&later.preamble, &later.result) {
            return None;
        }
        if self.plan.kind == Kind::Opt {
            return (self.anonymous(earlier) == self.anonymous(later)).then_some(Cow::Borrowed(later));
        }
        let relaxed = later.relaxed.as_ref().filter(|_| earlier.relaxed == later.relaxed)?;
        Some(Cow::Owned(Function { body: relaxed.clone(), ..later.clone() }))
    }

    /// An IR function without its comments, and with positions for the names of its parameters.
    fn anonymous(&self, function: &Function) -> String {
        let locals = |line| self.lexicon.scan(line).filter(|value| value.shape.space == Space::Local);
        let parameters: Vec<_> = locals(&function.signature).map(|value| value.name).collect();
        let mut text = String::new();
        let lines = function.body.lines().filter(|line| !line.trim_start().starts_with(';')).map(ir::code);
        for line in [function.signature.as_str()].into_iter().chain(lines) {
            let mut done = 0;
            for value in locals(line) {
                if let Some(position) = parameters.iter().position(|name| *name == value.name) {
                    text.extend([&line[done..value.span.start], "\0", &position.to_string()]);
                    done = value.span.end;
                }
            }
            text.extend([&line[done..], "\n"]);
        }
        text
    }
}
