//! Writes the assertions of functions and globals. Where they go in the file is the business of `layout`.

mod globals;
mod share;
mod stable;
mod values;
mod variables;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::conflict::{self, Conflict};
use crate::format::{CheckGlobals, Format};
use crate::kind::Kind;
use crate::output::{Function, Listing, indentation, ir};
use crate::runs::{Plan, Prefix};
use share::{Block, Outputs};
use values::Lexicon;
use variables::{Scope, Variables};

pub use globals::Place;

/// The patterns of a file's old assertions, by function and prefix.
pub type OldPatterns<'a> = FxHashMap<(&'a str, Prefix), Vec<&'a str>>;

/// Writes a file's assertions from top to bottom, since variables are defined where they first appear.
pub struct Writer<'a> {
    outputs: Outputs<'a>,
    pen: Pen<'a>,
    /// The RUN lines left without assertions for a function that they printed.
    pub conflicts: Vec<Conflict>,
    /// The functions, and the RUN lines, that were asked for and not printed.
    pub absent: Vec<(String, usize)>,
}

/// The part of a [`Writer`] that changes as it writes.
struct Pen<'a> {
    plan: &'a Plan,
    header: &'a Format,
    old: OldPatterns<'a>,
    variables: Variables,
    /// For each prefix, the types behind its `!tbaa` tags.
    access_types: Vec<FxHashMap<String, String>>,
    used: Vec<bool>,
}

/// Where a function's assertions stand in the file.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub format: &'a Format,
    /// What starts each line.
    pub marker: &'a str,
    /// Whether they are inside a machine function's only block, whose label they then leave out.
    pub is_inside_block: bool,
}

impl<'a> Writer<'a> {
    pub fn new(plan: &'a Plan, listings: Vec<Listing<'a>>, header: &'a Format, old: OldPatterns<'a>) -> Self {
        let prefixes = plan.prefixes.len();
        let access_types = (0..prefixes).map(|prefix| {
            let run = plan.runs_with(prefix).next().filter(|_| plan.kind == Kind::Opt && header.version() >= 6);
            run.map(|run| globals::access_types(listings[run].text)).unwrap_or_default()
        });
        let pen = Pen {
            plan,
            header,
            old,
            variables: Variables::new(prefixes, header.prefix_filecheck_ir_name.as_deref()),
            access_types: access_types.collect(),
            used: vec![false; prefixes],
        };
        let outputs = Outputs { plan, listings, lexicon: Lexicon::of(plan.kind, header.version()) };
        Self { outputs, pen, conflicts: Vec::new(), absent: Vec::new() }
    }

    /// For each prefix, whether a function has been checked under it.
    pub fn used(&self) -> Vec<bool> {
        self.pen.used.clone()
    }

    pub fn fingerprints(&self) -> Vec<u64> {
        self.outputs.listings.iter().map(|listing| conflict::fingerprint(&listing.functions)).collect()
    }

    /// The assertions of one function, for all RUN lines.
    pub fn function(&mut self, name: &str, site: Site<'_>) -> Vec<String> {
        if self.pen.plan.kind == Kind::Analyze {
            self.pen.variables.forget();
        }
        let mut lines = Vec::new();
        let blocks = self.outputs.blocks(name);
        blocks.iter().for_each(|block| self.pen.block(&mut lines, block, site));
        let written: Vec<_> = blocks.iter().map(Block::prefix).collect();
        self.note_gaps(name, &written);
        lines
    }

    /// The assertions of every function that was printed, prefix by prefix.
    pub fn all_functions(&mut self, site: Site<'_>) -> Vec<String> {
        let plan = self.pen.plan;
        let mut lines = Vec::new();
        let mut written = FxHashMap::<&str, Vec<Prefix>>::default();
        let mut is_first = true;
        for &prefix in plan.runs.iter().flat_map(|run| &run.prefixes) {
            let functions = plan.runs_with(prefix).take(1).flat_map(|run| &self.outputs.listings[run].functions);
            for name in functions.map(|function| function.name.as_str()) {
                let prefixes = written.entry(name).or_default();
                if prefixes.contains(&prefix) {
                    continue;
                }
                lines.extend((!is_first).then(|| site.marker.to_owned()));
                if let Some(function) = self.outputs.shared(name, prefix) {
                    let mut block = Vec::new();
                    self.pen.block(&mut block, &Block { prefixes: vec![prefix], function }, site);
                    lines.append(&mut block);
                    prefixes.push(prefix);
                    is_first = false;
                }
            }
        }
        let mut written: Vec<_> = written.into_iter().map(|(name, prefixes)| (name.to_owned(), prefixes)).collect();
        written.sort();
        written.iter().for_each(|(name, prefixes)| self.note_gaps(name, prefixes));
        lines
    }

    /// Records the RUN lines that have none of the prefixes under which a function was written.
    fn note_gaps(&mut self, name: &str, written: &[Prefix]) {
        let Outputs { plan, listings, .. } = &self.outputs;
        let conflict = Conflict::finder(plan, name, |run| listings[run].get(name).map(describe).collect());
        for (index, run) in plan.runs.iter().enumerate() {
            if run.prefixes.iter().any(|prefix| written.contains(prefix)) {
                continue;
            }
            match listings[index].has(name).then(|| conflict(index)).flatten() {
                Some(conflict) => self.conflicts.push(conflict),
                None => self.absent.push((name.to_owned(), index)),
            }
        }
    }

    /// Whether a RUN line printed no function at all.
    pub fn found_nothing(&self, run: usize) -> bool {
        self.outputs.listings[run].functions.is_empty()
    }
}

/// A function as shown in a conflict.
fn describe(function: &Function) -> String {
    let Function { preamble, result, name, signature, body, .. } = function;
    format!("{preamble}{}{result}{name}{signature}\n{body}", if preamble.is_empty() { "" } else { "\n" })
}

/// The directives of one prefix.
struct Directives<'a> {
    lines: &'a mut Vec<String>,
    /// The comment marker and the prefix.
    start: String,
}

impl Directives<'_> {
    /// Adds a directive, given what follows its prefix.
    fn push(&mut self, parts: &[&str]) {
        let mut line = String::with_capacity(self.start.len() + parts.iter().map(|part| part.len()).sum::<usize>());
        line.push_str(&self.start);
        line.extend(parts.iter().copied());
        self.lines.push(line);
    }

    /// Adds a body. Blank lines are either checked, or let the next line match anywhere.
    fn body(&mut self, lines: &[String], mut may_skip: bool, is_filtered: bool, checks_blanks: bool) {
        for line in lines {
            match (line.trim_start().is_empty(), may_skip) {
                (true, false) if checks_blanks => self.push(&["-EMPTY:"]),
                (true, _) => may_skip = true,
                (false, true) => {
                    self.push(&[":       ", line]);
                    may_skip = false;
                }
                (false, false) => self.push(&[if is_filtered { ":  " } else { "-NEXT:  " }, line]),
            }
        }
    }
}

impl Pen<'_> {
    /// Appends a block to those before it, with the bare comments that separate them.
    fn block(&mut self, lines: &mut Vec<String>, block: &Block<'_>, site: Site<'_>) {
        let (kind, prefix, function) = (self.plan.kind, block.prefix(), &*block.function);
        self.used[prefix] = true;
        if kind == Kind::Mir {
            return machine_block(lines, &self.plan.prefixes[prefix], function, self.header, site);
        }
        if kind == Kind::Llc && !lines.is_empty() {
            lines.push(site.marker.to_owned());
        }
        let mut directives = Directives { lines, start: format!("{} {}", site.marker, self.plan.prefixes[prefix]) };
        let lexicon = Lexicon::of(kind, self.header.version());
        let mut scope = self.variables.scope(&block.prefixes, &self.access_types[prefix]);
        let is_filtered = self.header.filters.leave_gaps();
        let body = function.body.lines();
        match kind {
            Kind::Opt => {
                let preserves_names = site.format.preserve_names && !self.header.include_generated_funcs;
                let mut bind =
                    |lines: &[&str], old: &[&str]| bind_unless(preserves_names, &mut scope, lexicon, lines, old);
                let signature = bind(&[&signature(function, self.header)], &[]).concat();
                ir_label(&mut directives, function, &signature, site.format.checks_signatures(), self.header.version());
                let old = self.old.get(&(function.name.as_str(), prefix)).map_or(&[][..], Vec::as_slice);
                directives.body(&bind(&body.map(ir::code).collect::<Vec<_>>(), old), false, is_filtered, false);
            }
            _ => {
                let quote = if kind == Kind::Analyze { "'" } else { "" };
                directives.push(&["-LABEL: ", quote, &function.name, quote, &function.signature]);
                let body = scope.bind(lexicon, &body.collect::<Vec<_>>(), &[]);
                directives.body(&body, kind == Kind::Llc && !is_filtered, is_filtered, true);
            }
        }
        if kind != Kind::Llc && !function.body.is_empty() {
            lines.push(site.marker.to_owned());
        }
    }
}

fn bind_unless(
    preserves_names: bool,
    scope: &mut Scope<'_>,
    lexicon: Lexicon,
    lines: &[&str],
    old: &[&str],
) -> Vec<String> {
    if preserves_names {
        lines.iter().map(|line| (*line).to_owned()).collect()
    } else {
        scope.bind(lexicon, lines, old)
    }
}

/// A signature, in which attached metadata other than `!dbg` matches anything unless globals are checked.
fn signature(function: &Function, header: &Format) -> String {
    static ATTACHMENTS: LazyLock<fancy_regex::Regex> = LazyLock::new(|| {
        fancy_regex::Regex::new(r"(?:!(?!dbg\b)[A-Za-z_][[:word:]]*(?: ![0-9]+)? *)+").expect("the pattern is valid")
    });
    let signature = ir::code(&function.signature);
    let hides_metadata = header.check_globals() == CheckGlobals::None && signature.contains('!');
    let hidden = hides_metadata.then(|| ATTACHMENTS.try_replacen(signature, 0, "{{.*}}").ok()).flatten();
    hidden.map_or_else(|| signature.to_owned(), Into::into)
}

fn ir_label(directives: &mut Directives<'_>, function: &Function, signature: &str, has_define: bool, version: u8) {
    if !function.preamble.is_empty() {
        directives.push(&[": Function Attrs: ", &function.preamble]);
    }
    let define = match (has_define, version) {
        (false, _) => "",
        (true, 1) => "define {{[^@]+}}",
        (true, _) => "define ",
    };
    let result = if version > 1 { function.result.as_str() } else { "" };
    // A label cannot define variables. From version 3 it keeps the parenthesis, so that `@f` does not match `@f.1`.
    let in_label = if signature.contains("[[") { usize::from(version >= 3) } else { signature.len() };
    let (in_label, rest) = signature.split_at(in_label);
    directives.push(&["-LABEL: ", define, result, "@", &function.name, in_label]);
    if !rest.is_empty() {
        directives.push(&["-SAME: ", rest]);
    }
}

/// A block of machine IR, which is indented like the code that it checks.
fn machine_block(lines: &mut Vec<String>, prefix: &str, function: &Function, header: &Format, site: Site<'_>) {
    let body: Vec<_> = function.body.lines().skip(usize::from(site.is_inside_block)).collect();
    let Some(indent) = body.first().map(|line| indentation(line)) else { return };
    if let Some(above) = lines.last() {
        lines.push(format!("{:1$};", "", indentation(above)));
    }
    let mut directives = Directives { lines, start: format!("{:indent$}; {prefix}", "") };
    directives.push(&["-LABEL: name: ", &function.name]);
    if header.print_fixed_stack {
        directives.push(&[": fixedStack:"]);
        function.preamble.lines().for_each(|line| directives.push(&["-NEXT: ", line]));
    }
    let mut suffix = ": ";
    for line in body {
        if line.trim().is_empty() {
            // The line has indentation, so -EMPTY would not match it.
            directives.push(&["-NEXT: {{", line, "$}}"]);
        } else {
            // LLVM's tests cut every line at this column, so a label further left is checked as `.1:`.
            let text = line.get(indent..).unwrap_or(line.trim_start()).trim_end();
            directives.push(&[std::mem::replace(&mut suffix, "-NEXT: "), text]);
        }
    }
}
