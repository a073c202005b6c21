//! A tool's output, cut into functions whose lines are ready to become FileCheck patterns.

mod analysis;
mod asm;
pub mod ir;
mod mir;
pub mod scrub;
mod targets;

use rustc_hash::FxHashMap;

use crate::format::Format;
use crate::kind::Kind;
use crate::problem::Result;

pub use targets::Target;

/// One function in the output of one RUN line.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: String,
    /// What is checked besides the body: IR's function attributes, or machine IR's fixed stack objects.
    pub preamble: String,
    /// In IR, what stands between `define` and the name.
    pub result: String,
    /// What follows the name in the label: a colon in assembly, the parameters in IR.
    pub signature: String,
    /// The lines to check, each with its newline.
    pub body: String,
    /// A looser body, for when RUN lines agree on nothing stricter.
    pub relaxed: Option<String>,
}

/// The functions that one RUN line printed.
pub struct Listing<'a> {
    /// The whole output.
    pub text: &'a str,
    pub functions: Vec<Function>,
    /// A function can be printed more than once.
    by_name: FxHashMap<String, Vec<usize>>,
}

impl<'a> Listing<'a> {
    /// Cuts up a tool's output. The target is the one that an `llc` test names, if any.
    pub fn new(text: &'a str, kind: Kind, target: Option<&Target>, format: &Format) -> Result<Self> {
        let lines: Vec<_> = text.lines().collect();
        let mut functions = match kind {
            Kind::Llc => asm::functions(&lines, target.unwrap_or_else(|| Target::shown_by(text)), format)?,
            Kind::Opt => ir::functions(&lines, format)?,
            Kind::Analyze => analysis::functions(text, format)?,
            _ => mir::functions(&lines),
        };
        if kind != Kind::Mir {
            functions.iter_mut().filter(|function| function.name.starts_with("stress")).for_each(keep_last_line);
        }
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for (index, function) in functions.iter().enumerate() {
            by_name.entry(function.name.clone()).or_default().push(index);
        }
        Ok(Self { text, functions, by_name })
    }

    /// Each printing of a function.
    pub fn get(&self, name: &str) -> impl Iterator<Item = &Function> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.functions[index])
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }
}

/// By LLVM's convention, a function named `stress…` only has to compile.
fn keep_last_line(function: &mut Function) {
    for body in [Some(&mut function.body), function.relaxed.as_mut()].into_iter().flatten() {
        *body = body.lines().last().map(|line| format!("{line}\n")).unwrap_or_default();
    }
}

/// Whether a character can be part of an unquoted IR name.
pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$' | '-')
}

/// Splits text after its leading characters of some class.
pub fn split_run(text: &str, class: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !class(c)).unwrap_or(text.len()))
}

/// Splits text after its leading digits.
pub fn split_digits(text: &str) -> (&str, &str) {
    split_run(text, |c| c.is_ascii_digit())
}

/// How many spaces a line starts with.
pub fn indentation(line: &str) -> usize {
    split_run(line, |c| c == ' ').0.len()
}
