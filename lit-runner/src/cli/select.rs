//! Choosing and ordering the tests of a run.
//!
//! A shard is cut from the tests in the order of their names, before anything that depends on an earlier run, so the
//! shards of a suite always cover it exactly once.

use std::collections::HashSet;

use super::request::Request;
use crate::settings::{Order, say};
use crate::test::Marks;
use crate::{Error, Settings, Test};

pub struct Selection {
    pub selected: Vec<Test>,
    pub excluded: Vec<Test>,
}

impl Selection {
    /// Keeps the tests that `keep` likes, given each one's place among those selected.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, &Test) -> bool) {
        let mut places = 0..;
        self.excluded
            .extend(self.selected.extract_if(.., |test| !places.next().is_some_and(|place| keep(place, test))));
    }
}

/// `Error::Exit` if no test is left.
pub fn select(mut tests: Vec<Test>, request: &Request, settings: &Settings) -> Result<Selection, Error> {
    let (options, discovered) = (&request.options, tests.len());
    tests.sort_by_cached_key(Test::full_name);
    let mut selection = Selection { selected: tests, excluded: Vec::new() };
    let matches = |filter: &fancy_regex::Regex, test: &Test| filter.is_match(&test.full_name()).unwrap_or(false);
    selection.retain(|_, test| {
        options.filter.as_ref().is_none_or(|filter| matches(filter, test))
            && !options.filter_out.as_ref().is_some_and(|filter| matches(filter, test))
    });
    let is_wanted = |test: &Test| !options.filter_failed || test.previous < 0.0;
    if !selection.selected.iter().any(is_wanted) {
        let advice = match options.allow_empty_runs {
            true => "Suppressing error because '--allow-empty-runs' was specified.",
            false => "Use '--allow-empty-runs' to suppress this error.",
        };
        say(format_args!("error: filter did not match any tests (of {discovered} discovered).  {advice}"));
        return Err(Error::Exit(if options.allow_empty_runs { 0 } else { 2 }));
    }
    if let Some((index, count)) = request.shard {
        settings.note(describe_shard(index, count, selection.selected.len()));
        selection.retain(|place, _| place % count == index);
    }
    selection.retain(|_, test| is_wanted(test));
    if selection.selected.is_empty() {
        say("warning: shard does not contain any tests.  Consider decreasing the number of shards.");
        return Err(Error::Exit(0));
    }
    order(&mut selection.selected, request.order());
    selection.retain(|place, _| options.max_tests.is_none_or(|most| place < most));
    mark(&mut selection.selected, request);
    Ok(selection)
}

fn describe_shard(index: usize, count: usize, total: usize) -> String {
    let places = (index + 1..=total).step_by(count);
    let (run, size) = (index + 1, places.clone().count());
    let preview: Vec<_> =
        places.take(3).map(|place| place.to_string()).chain((size > 3).then(|| "...".into())).collect();
    format!("Selecting shard {run}/{count} = size {size}/{total} = tests #({count}*k)+{run} = [{}]", preview.join(", "))
}

fn order(tests: &mut [Test], order: Order) {
    match order {
        Order::Lexical => {}
        Order::Random => fastrand::shuffle(tests),
        Order::Smart => {
            tests.sort_by(|a, b| {
                (b.previous < 0.0).cmp(&(a.previous < 0.0)).then(b.previous.abs().total_cmp(&a.previous.abs()))
            });
        }
    }
}

fn mark(tests: &mut [Test], request: &Request) {
    let options = &request.options;
    let lists = [&options.xfail, &options.xfail_not, &options.unsupported, &options.unsupported_not];
    let lists = lists.map(|list| list.iter().flat_map(|list| list.split(';')).collect::<HashSet<_>>());
    for test in tests {
        let is_in = |list: &HashSet<&str>| {
            !list.is_empty() && (list.contains(&*test.path) || list.contains(&*test.full_name()))
        };
        let [xfail, xfail_not, unsupported, unsupported_not] = lists.each_ref().map(is_in);
        test.marks = Marks { xfail, xfail_not, unsupported, unsupported_not, exclude_xfail: options.exclude_xfail };
    }
}
