//! Loads a code object once, and launches its kernel many times: `launches COUNT FILE [FLAGS] ARGUMENT...`.

use std::path::{Path, PathBuf};

use clap::Parser;
use emulator::{CodeObject, LaunchFlags};

#[derive(Parser)]
struct Flags {
    count: usize,
    file: PathBuf,
    #[command(flatten)]
    launch: LaunchFlags,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let flags = Flags::parse();
    let object = CodeObject::load(&std::fs::read(&flags.file)?)?;
    let (launch, _) = flags.launch.resolve(Path::new(""))?;
    Ok((0..flags.count).try_for_each(|_| object.run(&mut launch.clone()))?)
}
