//! Small programs that lit tests call: not, count, split-file, cat and diff.
//!
//! Each is a [`tool::Tool`], so the test runner calls it without starting a process. `not`, `count` and `split-file`
//! have the flags and messages of LLVM's programs; `cat` and `diff`, those of lit's built-in commands.

mod builtin;
mod cat;
mod count;
mod diff;
mod hunks;
mod not;
mod split_file;

pub use cat::cat;
pub use count::count;
pub use diff::diff;
pub use not::not;
pub use split_file::split_file;
