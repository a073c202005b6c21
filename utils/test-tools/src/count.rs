//! `count`: asserts how many lines a command printed.

use std::io::{self, Write};

use tool::Context;

/// `count N`: succeeds if standard input holds exactly N newlines.
pub fn count(cx: &mut Context<'_>) -> u8 {
    let program = cx.args.first().map_or("count".into(), |name| name.to_string_lossy());
    let [_, expected] = cx.args else {
        return cx.fail(2, format_args!("usage: {program} <expected line count>"));
    };
    let expected = expected.to_string_lossy();
    let Ok(expected) = expected.trim_start().parse::<u64>() else {
        return cx.fail(2, format_args!("{program}: invalid count argument '{expected}'"));
    };
    let mut found = Newlines(0);
    match io::copy(cx.stdin, &mut found) {
        Err(_) => cx.fail(3, format_args!("{program}: error reading stdin")),
        Ok(_) if found.0 != expected => cx.fail(1, format_args!("Expected {expected} lines, got {}.", found.0)),
        Ok(_) => 0,
    }
}

/// A sink that keeps only the number of newlines.
struct Newlines(u64);

impl Write for Newlines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += memchr::memchr_iter(b'\n', bytes).count() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
