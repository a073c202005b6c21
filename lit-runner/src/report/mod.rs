//! Telling people and programs what happened. Each reporter reads the same outcomes.

pub mod console;
pub mod github;
mod histogram;
pub mod json;
mod progress;
pub mod summary;
pub mod times;
pub mod xunit;

use std::sync::Arc;

use crate::Test;

/// Sorts by suite, keeping apart suites of one name, then by path.
pub fn by_suite_and_path(a: &Test, b: &Test) -> std::cmp::Ordering {
    let suite = (&a.suite.name, &a.suite.folder).cmp(&(&b.suite.name, &b.suite.folder));
    suite.then_with(|| a.path.split('/').cmp(b.path.split('/')))
}

pub fn same_suite(a: &Test, b: &Test) -> bool {
    Arc::ptr_eq(&a.suite, &b.suite)
}
