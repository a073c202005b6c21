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

/// Describes the command lines of `not`, `count` and `split-file`, for their manual pages and shell completions.
pub fn commands() -> [clap::Command; 3] {
    use clap::{Command, ValueHint, arg};
    // These two read their few arguments by hand, and have no flag for help.
    let plain = |name, about| Command::new(name).about(about).disable_help_flag(true);
    let command = arg!(<COMMAND> ... "The program and its arguments").trailing_var_arg(true);
    [
        plain("not", "Runs a command, and succeeds if it exits with a failure")
            .arg(arg!(--crash "Succeed only if a signal ends the command"))
            .arg(command.value_hint(ValueHint::CommandWithArguments)),
        plain("count", "Succeeds if standard input has a given number of lines")
            .arg(arg!(<N> "How many newlines there must be")),
        <split_file::Flags as clap::CommandFactory>::command(),
    ]
}
