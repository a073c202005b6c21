//! How functions receive their inputs.

mod entry;

pub use entry::{Entry, Input, Kernarg, Location, max_work_group_size};
