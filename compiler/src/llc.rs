//! `amdgpu-llc`: `llc`'s command line over [`compile`].

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap::builder::BoolishValueParser;
use isa::Target;
use tool::Context;

use crate::{Diagnostic, Options, Output, compile};

/// Compiles LLVM IR to AMDGPU assembly or code objects.
#[derive(clap::Parser)]
#[command(name = "amdgpu-llc", version)]
struct Flags {
    /// The textual IR, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The output file, or - for standard output [default: the input with a new extension]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value = "asm")]
    filetype: FileType,
    /// The target triple, such as amdgcn-amd-amdhsa
    #[arg(long)]
    mtriple: Option<String>,
    /// The architecture; without -mtriple, this means no runtime
    #[arg(long, value_parser = ["amdgcn"])]
    march: Option<String>,
    /// The processor, such as gfx942; `help` lists them
    #[arg(long)]
    mcpu: Option<String>,
    /// Features to turn on or off, such as +wavefrontsize64,-xnack
    #[arg(long, allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The code object version: 4, 5 or 6
    #[arg(long, value_name = "VERSION")]
    amdhsa_code_object_version: Option<u8>,
    /// The most threads to compile functions on [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Accepted; there is one level of optimisation
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3"])]
    _level: Option<String>,
    /// Print the code to standard error after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Print the code to standard error after every pass
    #[arg(long)]
    print_after_all: bool,
    /// Check the machine code after each pass
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "1", value_parser = BoolishValueParser::new())]
    verify_machineinstrs: Option<bool>,
    /// Add an offset that is out of range to the address whole, instead of splitting it
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "1", value_parser = BoolishValueParser::new())]
    global_isel: Option<bool>,
    /// Accepted; there is one instruction selector
    #[arg(long = "new-reg-bank-select", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    _new_reg_bank_select: Option<String>,
    /// Accepted; there is one instruction selector
    #[arg(long = "global-isel-abort", value_name = "MODE")]
    _global_isel_abort: Option<String>,
    /// Accepted; code is always position-independent
    #[arg(long = "relocation-model", value_name = "MODEL")]
    _relocation_model: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FileType {
    /// Assembly
    Asm,
    /// An object for a linker
    Obj,
    /// A code object that is ready to load
    Hsaco,
    /// Nothing: only check that the input compiles
    Null,
}

/// Describes the command line, for the manual page and shell completions.
pub fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

/// Runs the program.
pub fn run(cx: &mut Context<'_>) -> u8 {
    if let Some(flag) = unknown_flag(cx.args) {
        return cx.fail(1, format_args!("amdgpu-llc: error: unknown flag '{}'; -help lists the flags", flag.display()));
    }
    let flags = match tool::parse_flags::<Flags>(cx) {
        Ok(flags) => flags,
        Err(status) => return status,
    };
    match flags.run(cx) {
        Ok(()) => 0,
        Err(message) => {
            // A closed stream leaves nobody to tell.
            let _ = cx.stderr.write_all(message.as_bytes());
            1
        }
    }
}

/// One of `llc`'s flags that we lack. clap would read `-opaque-pointers` as `-o paque-pointers`.
fn unknown_flag(args: &[OsString]) -> Option<OsString> {
    let is_unknown = |pair: &&[OsString]| {
        matches!(pair[1].as_encoded_bytes(), [b'-', b'a'..=b'z', b'a'..=b'z' | b'-', ..]) && pair[0] != "--mattr"
    };
    let args = tool::with_double_dashes(&Flags::command(), args);
    args.windows(2).take_while(|pair| pair[1] != "--").find(is_unknown).map(|pair| pair[1].clone())
}

impl Flags {
    fn run(&self, cx: &mut Context<'_>) -> Result<(), String> {
        if self.mcpu.as_deref() == Some("help") {
            let names: String = Target::processors().flat_map(|name| [name, "\n"]).collect();
            return write(cx, Path::new("-"), names.as_bytes());
        }
        let options = self.options();
        for name in Target::unknown_features(&options.features) {
            let _ = writeln!(cx.stderr, "amdgpu-llc: warning: '{name}' is not a recognized feature and is ignored");
        }
        let source = cx.read(&self.input).map_err(|error| failure("read", &self.input, &error))?;
        let compiled = compile(&source, &options);
        let _ = cx.stderr.write_all(compiled.dump.as_bytes());
        let describe =
            |errors: Vec<Diagnostic>| errors.iter().map(|error| self.describe(error, &source)).collect::<String>();
        let bytes = compiled.result.map_err(describe)?;
        for pass in self.print_after.iter().filter(|&pass| pass != "all") {
            if !compiled.dump.contains(&format!("*** After {pass} ***")) {
                let _ = writeln!(cx.stderr, "amdgpu-llc: warning: no pass called '{pass}' ran; try -print-after-all");
            }
        }
        if self.filetype == FileType::Null { Ok(()) } else { write(cx, &self.destination(cx)?, &bytes) }
    }

    fn options(&self) -> Options {
        let all = self.print_after_all.then(|| "all".to_owned());
        Options {
            triple: self.mtriple.clone().or_else(|| self.march.clone()),
            cpu: self.mcpu.clone().filter(|cpu| !cpu.is_empty()),
            features: self.mattr.join(","),
            output: match self.filetype {
                FileType::Asm | FileType::Null => Output::Assembly,
                FileType::Obj => Output::Relocatable,
                FileType::Hsaco => Output::Loadable,
            },
            threads: self.threads.unwrap_or(0),
            code_object_version: self.amdhsa_code_object_version,
            whole_offsets: self.global_isel == Some(true),
            verify: self.verify_machineinstrs == Some(true),
            print_after: self.print_after.iter().cloned().chain(all).collect(),
        }
    }

    fn destination(&self, cx: &Context<'_>) -> Result<PathBuf, String> {
        let extension = match self.filetype {
            FileType::Asm | FileType::Null => "s",
            FileType::Obj => "o",
            FileType::Hsaco => "hsaco",
        };
        let is_input = |path: &Path| {
            let real = |path| cx.path(path).canonicalize().ok();
            path.file_name() == self.input.file_name() && real(path).is_some_and(|path| Some(path) == real(&self.input))
        };
        match &self.output {
            Some(path) if path != Path::new("-") && is_input(path) => {
                Err(format!("amdgpu-llc: error: '{}' is both the input and the output\n", path.display()))
            }
            Some(path) => Ok(path.clone()),
            None if self.input == Path::new("-") => Ok(self.input.clone()),
            None if self.input.extension().is_some_and(|old| old == "ll") => Ok(self.input.with_extension(extension)),
            None => Ok(self.input.with_added_extension(extension)),
        }
    }

    /// The message, then the line at fault with a caret if the column is known.
    fn describe(&self, error: &Diagnostic, source: &[u8]) -> String {
        const LONGEST_SHOWN: usize = 400;
        let Some(index) = (error.line as usize).checked_sub(1) else { return format!("amdgpu-llc: {error}\n") };
        let name = if self.input == Path::new("-") { Path::new("<stdin>") } else { &self.input };
        let mut message = format!("{}:{error}\n", name.display());
        let line = source.split(|&byte| byte == b'\n').nth(index).unwrap_or_default().trim_ascii_end();
        if !line.is_empty() && line.len() <= LONGEST_SHOWN && !line.contains(&0) {
            message.extend([&*String::from_utf8_lossy(line), "\n"]);
            if let Some(before) = (error.column as usize).checked_sub(1).and_then(|column| line.get(..column)) {
                message.extend(String::from_utf8_lossy(before).chars().map(|c| if c == '\t' { c } else { ' ' }));
                message.push_str("^\n");
            }
        }
        message
    }
}

/// A reader that has stopped listening is not an error.
fn write(cx: &mut Context<'_>, path: &Path, bytes: &[u8]) -> Result<(), String> {
    match cx.write(path, bytes) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(failure("write", path, &error)),
        _ => Ok(()),
    }
}

fn failure(verb: &str, path: &Path, error: &io::Error) -> String {
    format!("amdgpu-llc: error: cannot {verb} '{}': {}\n", path.display(), tool::describe(error))
}
