//! `amdgpu-mc`: the assembler and disassembler as a program, with `llvm-mc`'s flags.

mod hex;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tool::Context;

use crate::asm::listing::Listing;
use crate::asm::{self, Diagnostic, Options, Severity};
use crate::object::Object;
use crate::parse::cursor::Cursor;
use crate::{Target, TargetError, disasm};

const ELF_MAGIC: &[u8] = b"\x7fELF";
/// How many bytes of messages are gathered before they are written.
const MESSAGE_CHUNK: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FileType {
    /// Text
    Asm,
    /// A relocatable ELF file
    Obj,
    /// A linked code object that the HSA runtime can load
    Hsaco,
    /// Nothing: only check the input
    Null,
}

/// Assembles and disassembles AMDGPU code, gfx600 to gfx1201
#[derive(clap::Parser)]
#[command(name = "amdgpu-mc", version)]
struct Flags {
    /// Assembly text; or with -disassemble, bytes in hexadecimal, an object or a code object
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The output file
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The processor, such as gfx1100 or tahiti; `help` lists them
    #[arg(long, value_name = "NAME", default_value = "")]
    mcpu: String,
    /// Features to turn on or off, such as +wavefrontsize64,-real-true16
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The target triple, such as amdgcn-amd-amdhsa
    #[arg(long, default_value = "amdgcn")]
    triple: String,
    /// The architecture, which must be amdgcn
    #[arg(long)]
    arch: Option<String>,
    /// Assemble the input, which is the default
    #[arg(long, overrides_with = "disassemble")]
    assemble: bool,
    /// Disassemble the input
    #[arg(long, overrides_with = "assemble")]
    disassemble: bool,
    /// Print the bytes of each instruction
    #[arg(long)]
    show_encoding: bool,
    /// What assembling writes
    #[arg(long, value_enum, default_value = "asm")]
    filetype: FileType,
    /// Define a symbol as an integer
    #[arg(long, value_name = "NAME=VALUE", value_parser = definition)]
    defsym: Vec<(String, i64)>,
    /// Look for included files here too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// The code object version of a file that names none
    #[arg(long, value_name = "N", default_value_t = asm::DEFAULT_VERSION, value_parser = clap::value_parser!(u8).range(4..=6))]
    amdhsa_code_object_version: u8,
    /// Print no warnings
    #[arg(long, short = 'W')]
    no_warn: bool,
    /// Treat warnings as errors
    #[arg(long)]
    fatal_warnings: bool,
}

fn definition(text: &str) -> Result<(String, i64), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
    let mut cursor = Cursor::new(value.as_bytes(), 0);
    let is_negative = cursor.eat(b'-');
    let value = cursor.integer().ok().filter(|_| cursor.rest().is_empty()).ok_or("the value is not an integer")?;
    Ok((name.into(), if is_negative { value.wrapping_neg() } else { value }))
}

/// Describes the command line, for the manual page and shell completions.
pub fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

/// Runs `amdgpu-mc`.
pub fn run(cx: &mut Context<'_>) -> u8 {
    let flags: Flags = match tool::parse_flags(cx) {
        Ok(flags) => flags,
        Err(status) => return status,
    };
    execute(&flags, cx).unwrap_or_else(|message| cx.fail(1, format_args!("amdgpu-mc: error: {message}")))
}

fn execute(flags: &Flags, cx: &mut Context<'_>) -> Result<u8, String> {
    if flags.mcpu == "help" {
        let names: String = Target::processors().flat_map(|name| [name, "\n"]).collect();
        return written(cx.write("-", names.as_bytes()), Path::new("-")).map(|()| 0);
    }
    let options = options(flags, cx)?;
    let input = cx.read(&flags.input).map_err(|error| format!("{}: {}", options.name, tool::describe(&error)))?;
    if input.starts_with(b"\xff\xfe") || input.starts_with(b"\xfe\xff") {
        return Err(format!("{}: the file is UTF-16; save it as UTF-8", options.name));
    } else if input.starts_with(ELF_MAGIC) && !flags.disassemble {
        return Err(format!("{}: this is an object file; -disassemble prints it", options.name));
    }
    let mut messages = Messages { flags, text: Vec::new(), out: &mut *cx.stderr, has_failed: false };
    // Text for standard output is written as it comes. A file is not touched unless all went well.
    let (mut bytes, is_streamed) = (Vec::new(), flags.output == Path::new("-"));
    if flags.disassemble || flags.filetype == FileType::Asm {
        let mut listing = Listing::new(if is_streamed { &mut *cx.stdout } else { &mut bytes }, flags.show_encoding);
        let report = &mut |diagnostic| messages.add(diagnostic);
        if input.starts_with(ELF_MAGIC) {
            let text = object_text(&input, flags).map_err(|reason| format!("{}: {reason}", options.name))?;
            listing.line(text.trim_end());
        } else if flags.disassemble {
            hex::disassemble(&input, &options, &mut listing, report);
        } else {
            asm::run(&input, &options, Some(&mut listing), report);
        }
        written(listing.finish(), &flags.output)?;
    } else {
        let object = asm::run(&input, &options, None, &mut |diagnostic| messages.add(diagnostic));
        bytes = match flags.filetype {
            FileType::Obj if !messages.has_failed => object.to_relocatable(),
            FileType::Hsaco if !messages.has_failed => {
                object.to_shared().map_err(|error| format!("{}: {error}", options.name))?
            }
            _ => bytes,
        };
    }
    let has_failed = messages.has_failed;
    drop(messages);
    if !has_failed && flags.filetype != FileType::Null {
        written(cx.write(&flags.output, &bytes), &flags.output)?;
    }
    Ok(has_failed.into())
}

fn object_text(bytes: &[u8], flags: &Flags) -> Result<String, Box<dyn std::error::Error>> {
    Ok(disasm::disassemble(&Object::read(bytes, &flags.mattr.join(",").to_ascii_lowercase())?)?)
}

/// A reader that has gone away is no fault.
fn written(result: io::Result<()>, path: &Path) -> Result<(), String> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write '{}': {}", path.display(), tool::describe(&error)))
        }
        _ => Ok(()),
    }
}

fn options(flags: &Flags, cx: &mut Context<'_>) -> Result<Options, String> {
    let (own, rest) = flags.triple.split_at(flags.triple.find('-').unwrap_or(flags.triple.len()));
    let arch = flags.arch.as_deref().unwrap_or(own);
    if arch != "amdgcn" {
        return Err(format!("architecture '{arch}' is not supported: the only one is amdgcn"));
    }
    let mattr = flags.mattr.join(",").to_ascii_lowercase();
    let target = Target::new(&flags.mcpu, &mattr).map_err(|error: TargetError| error.to_string())?;
    for name in Target::unknown_features(&mattr) {
        cx.fail(0, format_args!("'{name}' is not a recognized feature for this target (ignoring feature)"));
    }
    let mut options = Options::new(target, &format!("{arch}{rest}"));
    if flags.input != Path::new("-") {
        options.name = flags.input.display().to_string();
    }
    let folders = std::iter::once(Path::new(".")).chain(flags.include.iter().map(PathBuf::as_path));
    let include_folders = folders.map(|folder| cx.path(folder)).collect();
    Ok(Options {
        version: flags.amdhsa_code_object_version,
        definitions: flags.defsym.clone(),
        include_folders,
        ..options
    })
}

/// Diagnostics on their way to standard error.
struct Messages<'a> {
    flags: &'a Flags,
    text: Vec<u8>,
    out: &'a mut dyn Write,
    has_failed: bool,
}

impl Messages<'_> {
    fn add(&mut self, mut diagnostic: Diagnostic) {
        match diagnostic.severity {
            Severity::Warning if self.flags.no_warn => return,
            Severity::Warning if self.flags.fatal_warnings => diagnostic.severity = Severity::Error,
            _ => {}
        }
        self.has_failed |= diagnostic.severity == Severity::Error;
        // Writing to memory cannot fail.
        let _ = writeln!(self.text, "{diagnostic}");
        if self.text.len() >= MESSAGE_CHUNK {
            self.write();
        }
    }

    fn write(&mut self) {
        // A closed stream leaves nobody to tell.
        let _ = self.out.write_all(&self.text);
        self.text.clear();
    }
}

impl Drop for Messages<'_> {
    fn drop(&mut self) {
        self.write();
    }
}
