//! `amdgpu-run`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::Parser;
use tool::Context;

use crate::{Argument, CodeObject, Element, Launch, Result, TypedArgument};

const ARGUMENTS: &str = "\
Arguments of the kernel:
  i32=5  f32=1.5,2       a scalar, a vector
  f32:64                 a buffer of 64 zeros
  i32:64=1,2,3           ... of a repeated pattern
  i32:64=iota            ... of 0, 1, 2, ...
  f32:64=-1..1           ... of random values
  u8:64=@FILE            ... of a file's bytes
  lds:256                a pointer to 256 bytes of LDS

Types: i8 to i128, u8 to u128, x8 to x128 (printed in hexadecimal), f16, bf16, f32, f64";

/// Runs a kernel of an AMDGPU code object on the CPU, checks its waits, and prints its buffers
#[derive(Parser)]
#[command(name = "amdgpu-run", version, after_help = ARGUMENTS)]
struct Flags {
    /// The code object, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    launch: LaunchFlags,
    /// Print only these arguments, counted from 0
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    print: Option<Vec<usize>>,
}

/// The part of `amdgpu-run`'s command line that describes a launch.
#[derive(Clone, Debug, Parser)]
pub struct LaunchFlags {
    /// The kernel, if there are several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// How many work-groups there are
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "1", value_parser = parse_extent)]
    groups: [u32; 3],
    /// How many work-items each has
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "1", value_parser = parse_extent)]
    group_size: [u32; 3],
    /// LDS to add to the kernel's own
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_lds: u32,
    /// The seed of random values
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Stop after this many instructions
    #[arg(long, value_name = "N", default_value_t = Launch::INSTRUCTION_LIMIT)]
    instruction_limit: u64,
    /// One for each parameter of the kernel
    arguments: Vec<String>,
}

fn parse_extent(text: &str) -> Result<[u32; 3], String> {
    let sizes: Result<Vec<std::num::NonZeroU32>, _> = text.split(',').map(str::parse).collect();
    let sizes = sizes.ok().filter(|sizes| sizes.len() <= 3).ok_or("one to three positive numbers are needed")?;
    Ok(std::array::from_fn(|axis| sizes.get(axis).map_or(1, |size| size.get())))
}

impl LaunchFlags {
    /// The launch, and the type of each argument. Files are looked for in `folder`.
    pub fn resolve(&self, folder: &Path) -> Result<(Launch, Vec<Element>)> {
        let (mut arguments, mut elements) = (Vec::new(), Vec::new());
        for (n, text) in self.arguments.iter().enumerate() {
            let typed = TypedArgument::parse(text, self.seed.rotate_left(32) ^ n as u64, folder);
            let typed = typed.map_err(|error| format!("argument {n} ({text}): {error}"))?;
            arguments.push(typed.argument);
            elements.push(typed.element);
        }
        let Self { groups, group_size, dynamic_lds, instruction_limit, .. } = *self;
        Ok((
            Launch { kernel: self.kernel.clone(), groups, group_size, arguments, dynamic_lds, instruction_limit },
            elements,
        ))
    }
}

/// Describes the command line, for the manual page and shell completions.
pub fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

/// The whole program.
pub fn run(cx: &mut Context<'_>) -> u8 {
    let flags: Flags = match tool::parse_flags(cx) {
        Ok(flags) => flags,
        Err(status) => return status,
    };
    let Err(error) = launch(&flags, cx) else { return 0 };
    let _ = writeln!(cx.stderr, "amdgpu-run: error: {}: {error}", flags.file.display());
    1
}

fn launch(flags: &Flags, cx: &mut Context<'_>) -> Result<()> {
    let bytes = cx.read(&flags.file).map_err(|error| tool::describe(&error))?;
    let (mut launch, elements) = flags.launch.resolve(cx.cwd)?;
    let is_buffer = |&n: &usize| matches!(launch.arguments.get(n), Some(Argument::Buffer(_)));
    let printed = flags.print.clone().unwrap_or_else(|| (0..elements.len()).filter(is_buffer).collect());
    if let Some(n) = printed.iter().find(|n| !is_buffer(n)) {
        Err(format!("argument {n} is no buffer, so it cannot be printed"))?;
    }
    CodeObject::load(&bytes)?.run(&mut launch)?;
    match print(&printed, &launch, &elements, cx.stdout) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot print the results: {error}").into())
        }
        _ => Ok(()),
    }
}

fn print(printed: &[usize], launch: &Launch, elements: &[Element], out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    for &n in printed {
        let Argument::Buffer(bytes) = &launch.arguments[n] else { continue };
        write!(out, "arg{n}:")?;
        elements[n].split(bytes).try_for_each(|bits| write!(out, " {}", elements[n].show(bits)))?;
        writeln!(out)?;
    }
    out.flush()
}
