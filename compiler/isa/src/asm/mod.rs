//! The assembler: a file of labels, directives and instructions becomes an [`Object`].
//!
//! No instruction changes size with the value of a symbol, so a pass gives every label its place. What a forward
//! reference leaves open is filled in, or becomes a relocation, at the end. A bad statement is reported and the next line
//! is read.

mod conditions;
mod data;
mod diagnostic;
mod directives;
mod finish;
mod kernel;
pub(crate) mod listing;
mod macros;
mod metadata;
mod unit;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;

pub(crate) use diagnostic::Source;
pub use diagnostic::{Diagnostic, Severity};
use listing::Listing;
pub(crate) use unit::VERSION_SYMBOLS;
use unit::{Site, Unit};

use crate::object::{Note, Object, Os};
use crate::parse::cursor::{Cursor, Result, lossy, require};
use crate::parse::{ParseError, Parsed, Reader};
use crate::{Feature, FixupKind, Target, encode};

/// The code object version of a file that does not name one.
pub const DEFAULT_VERSION: u8 = 6;

/// How often a text is assembled to pad its branches.
const MOST_PASSES: u32 = 32;
const S_NOP: u32 = 0xbf80_0000;

/// How to assemble a file.
#[derive(Clone, Debug)]
pub struct Options {
    pub target: Target,
    /// The target triple, which names the runtime.
    pub triple: String,
    /// The HSA code object version, until the file names one.
    pub version: u8,
    /// The file's name in diagnostics.
    pub name: String,
    /// Where `.include` and `.incbin` look. With none, they find nothing.
    pub include_folders: Vec<PathBuf>,
    /// Symbols that are defined before the first line.
    pub definitions: Vec<(String, i64)>,
}

impl Options {
    /// The defaults for a target and a triple such as `amdgcn-amd-amdhsa`.
    pub fn new(target: Target, triple: &str) -> Options {
        let (triple, name) = (triple.into(), "<stdin>".into());
        Options { target, triple, version: DEFAULT_VERSION, name, include_folders: Vec::new(), definitions: Vec::new() }
    }
}

/// Assembles `text`, or gives its first error.
pub fn assemble(text: &[u8], options: &Options) -> std::result::Result<Object, Diagnostic> {
    let mut first_error = None;
    let object = run(text, options, None, &mut |diagnostic| {
        if diagnostic.severity == Severity::Error {
            first_error.get_or_insert(diagnostic);
        }
    });
    first_error.map_or(Ok(object), Err)
}

/// Assembles `text` and tells `report` of every fault. With a listing, symbols may stay undefined and the object is
/// not completed.
pub(crate) fn run(
    text: &[u8],
    options: &Options,
    listing: Option<&mut Listing>,
    report: &mut dyn FnMut(Diagnostic),
) -> Object {
    let text = with_plain_line_ends(text);
    let source = Source::new(&options.name, &text, None);
    if listing.is_none() && options.target.has(Feature::Offset3fBug) {
        return with_padded_branches(&source, options, report);
    }
    pass(&source, options, listing, &mut BTreeSet::new(), report)
}

/// Some processors take a branch over exactly 63 dwords wrongly. An `s_nop` after it makes that 64, which may bring
/// another branch to 63, so the text is assembled until none is left.
fn with_padded_branches(source: &Source, options: &Options, report: &mut dyn FnMut(Diagnostic)) -> Object {
    let (mut padded, mut passes) = (BTreeSet::new(), 1);
    loop {
        let (known, mut diagnostics) = (padded.len(), Vec::new());
        let object = pass(source, options, None, &mut padded, &mut |diagnostic| diagnostics.push(diagnostic));
        if passes == MOST_PASSES && padded.len() > known {
            diagnostics.push(source.diagnostic(Severity::Error, 0, "branches over 63 dwords remain after 32 passes"));
        }
        if padded.len() == known || diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
            diagnostics.into_iter().for_each(report);
            return object;
        }
        passes += 1;
    }
}

fn pass(
    source: &Source,
    options: &Options,
    listing: Option<&mut Listing>,
    padded: &mut BTreeSet<usize>,
    report: &mut dyn FnMut(Diagnostic),
) -> Object {
    let mut assembler = Assembler {
        options,
        unit: Unit::new(options),
        listing,
        report,
        macros: macros::Macros::default(),
        conditions: Vec::new(),
        kernels: Vec::new(),
        headers: Vec::new(),
        notes: Vec::new(),
        padded,
        has_dropped_debug_info: false,
        flow: Flow::Go,
    };
    assembler.list_target();
    assembler.lines(source, 0..source.text.len());
    assembler.finish(source)
}

/// `text` with a line feed for each carriage return that ends a line alone.
pub(crate) fn with_plain_line_ends(text: &[u8]) -> Cow<'_, [u8]> {
    let mut plain = Cow::Borrowed(text);
    for at in memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n')) {
        plain.to_mut()[at] = b'\n';
    }
    plain
}

/// Whether to read on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Go,
    LeaveMacro,
    Stop,
}

struct Assembler<'a, 'o> {
    options: &'a Options,
    unit: Unit,
    listing: Option<&'a mut Listing<'o>>,
    report: &'a mut dyn FnMut(Diagnostic),
    macros: macros::Macros,
    conditions: Vec<conditions::Condition>,
    /// The descriptors that wait for symbols.
    kernels: Vec<kernel::Kernel>,
    headers: Vec<kernel::Header>,
    notes: Vec<(Note, Vec<u8>)>,
    /// The branches that an `s_nop` follows, by their index in [`Unit::pending`].
    padded: &'a mut BTreeSet<usize>,
    has_dropped_debug_info: bool,
    flow: Flow,
}

impl Assembler<'_, '_> {
    /// Assembles the lines in `range`.
    fn lines(&mut self, source: &Source, range: std::ops::Range<usize>) {
        let mut at = if range.start == 0 { source.start() } else { range.start };
        while at < range.end && self.flow == Flow::Go {
            let mut cursor = Cursor::new(&source.text[..range.end], at);
            if !cursor.at_end() && cursor.peek() != b'#' {
                self.unit.origin = source.origin(cursor.at);
                let result = self.statement(source, &mut cursor);
                let result = result.or_else(|error| self.unless_in_open_comment(&cursor, error));
                self.complain(source, result);
            }
            at = cursor.next_line();
        }
    }

    /// A comment without an end takes the rest of the text with it.
    #[cold]
    fn unless_in_open_comment(&mut self, cursor: &Cursor, error: Box<ParseError>) -> Result<()> {
        if !cursor.rest().starts_with(b"/*") {
            return Err(error);
        }
        self.flow = Flow::Stop;
        cursor.fail("unterminated comment")
    }

    /// Reports the warnings of a statement, and its error.
    #[inline]
    fn complain(&mut self, source: &Source, result: Result<()>) {
        while let Some(ParseError { at, message }) = self.unit.warnings.pop() {
            self.say(source, Severity::Warning, at, &message);
        }
        if let Err(error) = result {
            self.say(source, Severity::Error, error.at, &error.message);
        }
    }

    fn statement(&mut self, source: &Source, cursor: &mut Cursor) -> Result<()> {
        if self.is_skipping() {
            return self.skip(cursor);
        }
        loop {
            let at = cursor.at;
            let name = if cursor.peek() == b'"' { cursor.string()? } else { cursor.peek_word() };
            if cursor.at == at {
                cursor.advance(name.len());
            }
            require(!name.is_empty(), at, "unexpected token at start of statement")?;
            if cursor.eat(b':') {
                self.label(name, at)?;
                if cursor.at_end() {
                    return Ok(());
                }
                continue;
            }
            if cursor.peek() == b'=' && cursor.byte(1) != b'=' {
                cursor.advance(1);
                self.assign(name, at, cursor, true)?;
            } else if let Some(definition) = self.macros.find(name) {
                self.expand_macro(&definition, source, cursor, at)?;
            } else if name[0] == b'.' {
                self.directive(name, source, cursor, at)?;
            } else {
                return self.instruction(name, cursor, at);
            }
            return require(cursor.at_end(), cursor.at, "expected newline");
        }
    }

    /// Reads at `cursor` with the symbols that are known by now.
    #[inline]
    fn read<'t, T>(
        &mut self,
        cursor: &mut Cursor<'t>,
        read: impl FnOnce(&mut Reader<'t, '_>) -> Result<T>,
    ) -> Result<T> {
        let mut reader = Reader { cursor: *cursor, target: &self.options.target, scope: &mut self.unit };
        let result = read(&mut reader);
        *cursor = reader.cursor;
        result
    }

    fn absolute(&mut self, cursor: &mut Cursor) -> Result<i64> {
        self.read(cursor, |reader| reader.absolute())
    }

    fn label(&mut self, name: &[u8], at: usize) -> Result<()> {
        let symbol = self.unit.define_label(name, at)?;
        self.list(|unit| format!("{}:", unit.name(symbol)));
        Ok(())
    }

    fn instruction(&mut self, mnemonic: &[u8], cursor: &mut Cursor, at: usize) -> Result<()> {
        self.unit.operands.clear();
        let mut parsed = Parsed::new();
        self.read(cursor, |reader| reader.instruction(mnemonic, at, &mut parsed))?;
        let Parsed { inst, plan: Some(plan) } = &parsed else {
            unreachable!("an instruction that was read has a plan")
        };
        self.unit.count_registers(inst);
        let (target, bytes) = (&self.options.target, self.unit.bytes(at)?);
        let start = bytes.len();
        let fixup = encode::emit(inst, plan, target, bytes);
        if let Some(listing) = &mut self.listing {
            listing.assembled(inst, plan, target, &self.unit, start, fixup);
        }
        if let Some(fixup) = fixup {
            if self.padded.contains(&self.unit.pending.len()) {
                self.append(&S_NOP.to_le_bytes(), at)?;
            }
            let expr = self.unit.operands.swap_remove(fixup.expr as usize);
            self.unit.wait_for(
                expr,
                fixup.offset,
                if fixup.kind == FixupKind::Branch { Site::Branch } else { Site::Literal },
            );
        }
        Ok(())
    }

    /// Adds a line to the listing, if there is one.
    fn list(&mut self, line: impl FnOnce(&Unit) -> String) {
        if let Some(listing) = &mut self.listing {
            listing.line(&line(&self.unit));
        }
    }

    /// Lists a directive as it is written.
    fn echo(&mut self, name: &[u8], from: usize, cursor: &Cursor) {
        self.list(|_| format!("\t{}\t{}", lossy(name), lossy(&cursor.text[from..cursor.at])).trim_end().to_owned());
    }

    fn list_target(&mut self) {
        if self.unit.object.os == Os::Hsa {
            let id = self.target_id();
            self.list(|_| format!("\t.amdgcn_target \"{id}\""));
        }
    }

    /// The triple with all four of its parts, and the processor with its settings.
    fn target_id(&self) -> String {
        let mut parts = self.options.triple.split('-');
        let [arch, vendor, os, environment] = [(); 4].map(|()| parts.next().unwrap_or_default());
        let vendor = if vendor.is_empty() && !os.is_empty() { "unknown" } else { vendor };
        format!("{arch}-{vendor}-{os}-{environment}-{}", self.options.target.id())
    }
}
