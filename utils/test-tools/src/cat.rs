//! lit's built-in `cat`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use tool::Context;

use crate::builtin::{Flag, command_line, naming};

const FLAGS: &[Flag] = &[Flag::switch("-v"), Flag::switch("--show-nonprinting")];

/// `cat [-v] [FILE]...`: copies files, or standard input, to standard output.
pub fn cat(cx: &mut Context<'_>) -> u8 {
    let mut line = match command_line(cx.args, FLAGS) {
        Ok(line) => line,
        Err(message) => return cx.fail(1, format_args!("Unsupported: 'cat':  {message}")),
    };
    if line.operands.is_empty() {
        line.operands.push("-".as_ref());
    }
    let escape = !line.options.is_empty();
    match line.operands.iter().try_for_each(|name| copy_operand(cx, Path::new(name), escape)) {
        Ok(()) => 0,
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => 0,
        Err(error) => cx.fail(1, error),
    }
}

fn copy_operand(cx: &mut Context<'_>, name: &Path, escape: bool) -> io::Result<()> {
    if name == Path::new("-") {
        return copy(cx.stdin, name, cx.stdout, escape);
    }
    let file = File::open(cx.path(name)).map_err(naming(name))?;
    // Stopping at the present size ends `cat f >> f`. Devices and the files of /proc report none.
    let size = file.metadata().map_err(naming(name))?.len();
    copy(&mut file.take(if size == 0 { u64::MAX } else { size }), name, cx.stdout, escape)
}

fn copy(from: &mut dyn Read, name: &Path, to: &mut dyn Write, escape: bool) -> io::Result<()> {
    let mut buffer = [0; 1 << 15];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return to.flush(),
            Ok(length) if escape => to.write_all(&visible(&buffer[..length]))?,
            Ok(length) => to.write_all(&buffer[..length])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(naming(name)(error)),
        }
    }
}

/// Spells control characters with `^` and the upper half with `M-`.
fn visible(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        if !byte.is_ascii() {
            text.extend(b"M-");
        }
        match byte & 0x7f {
            low if low.is_ascii_control() && !matches!(byte, b'\t' | b'\n') => text.extend([b'^', low ^ 0x40]),
            low => text.push(low),
        }
    }
    text
}
