//! The assertions about what IR defines outside its functions.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::values::Lexicon;
use super::{Writer, bind_unless};
use crate::filter::Pattern;
use crate::format::{CheckGlobals, Format};
use crate::output::{ir, scrub, split_digits};
use crate::problem::Result;
use crate::runs::Prefix;

/// Where in a module definitions are printed.
#[derive(Clone, Copy)]
pub enum Place {
    BeforeFunctions,
    AfterFunctions,
}

/// Definitions of one class are shared between RUN lines, or not, as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Numbered,
    Named,
    AttributeGroup,
    Metadata,
}

/// A line of output, after its offset in the module.
type Definition<'a> = (usize, &'a str);

const FENCE: &str = ";.";

impl Class {
    fn of(line: &str) -> Option<Self> {
        let (name, value) = line.split_once(" = ").filter(|_| line.starts_with(['@', '!', 'a']))?;
        let is_number = |mark| {
            name.strip_prefix(mark).is_some_and(|rest| matches!(split_digits(rest), (digits, "") if !digits.is_empty()))
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_$\"\\.-".contains(c);
        let classes = [
            (is_number("@"), Self::Numbered),
            (name.strip_prefix('@').is_some_and(|name| name.chars().all(is_plain)), Self::Named),
            (is_number("attributes #") && value.find('}') == Some(value.len().saturating_sub(1)), Self::AttributeGroup),
            (is_number("!"), Self::Metadata),
        ];
        classes.into_iter().find(|(fits, _)| *fits).map(|(_, class)| class)
    }

    /// The definitions in a module. Offsets leave out its name, which depends on how the tool was given its input.
    fn definitions(self, module: &str) -> Vec<Definition<'_>> {
        let lines =
            module.lines().filter(|line| !line.starts_with("; ModuleID") && !line.starts_with("source_filename"));
        let located = lines.scan(0, |offset, line| Some((std::mem::replace(offset, *offset + line.len() + 1), line)));
        located.filter(|(_, line)| Self::of(line) == Some(self)).collect()
    }
}

impl<'a> Writer<'a> {
    /// The assertions about the definitions at one end of the module, between `;.` lines.
    pub fn globals(&mut self, place: Place, format: &Format) -> Result<Vec<String>> {
        let classes: &[Class] = match (format.check_globals(), place) {
            (CheckGlobals::None, _) | (CheckGlobals::Smart, Place::BeforeFunctions) => &[],
            (CheckGlobals::Smart, Place::AfterFunctions) => &[Class::Metadata],
            (CheckGlobals::All, Place::BeforeFunctions) => &[Class::Numbered, Class::Named],
            (CheckGlobals::All, Place::AfterFunctions) => &[Class::AttributeGroup, Class::Metadata],
        };
        let plan = self.pen.plan;
        let mut lines = Vec::new();
        let mut pending = FxHashMap::<Prefix, Vec<(usize, String)>>::default();
        for &class in classes {
            let shared = self.shared_definitions(class);
            let mut done = FxHashSet::default();
            for run in &plan.runs {
                for (place, &prefix) in run.prefixes.iter().enumerate() {
                    if done.contains(&prefix) {
                        break;
                    }
                    let checks = self.check_definitions(&shared[prefix], &run.prefixes[..=place], format)?;
                    if !checks.is_empty() {
                        let pending = pending.entry(prefix).or_default();
                        // Named and numbered globals are printed mixed, so they share a fence.
                        if class != Class::Named {
                            flush(pending, &mut lines);
                        }
                        pending.extend(checks);
                        done.insert(prefix);
                        break;
                    }
                }
            }
        }
        for run in &plan.runs {
            let first = run.prefixes.iter().find(|prefix| pending.contains_key(prefix));
            first.and_then(|prefix| pending.get_mut(prefix)).into_iter().for_each(|checks| flush(checks, &mut lines));
        }
        lines.extend((!pending.is_empty()).then(|| FENCE.to_owned()));
        Ok(lines)
    }

    /// For each prefix, the definitions of its RUN lines. Where they differ it has none, unless it is a RUN line's
    /// last resort: the part that is checked may still agree.
    fn shared_definitions(&self, class: Class) -> Vec<Vec<Definition<'a>>> {
        let mut shared = vec![None; self.pen.plan.prefixes.len()];
        for (run, listing) in self.pen.plan.runs.iter().zip(&self.outputs.listings) {
            let own = class.definitions(listing.text);
            for prefix in &run.prefixes {
                let fits =
                    shared[*prefix].as_ref().is_none_or(|known| *known == own) || Some(prefix) == run.prefixes.last();
                shared[*prefix] = Some(if fits { own.clone() } else { Vec::new() });
            }
        }
        shared.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// The directives, with their offsets, under the last of `prefixes`.
    fn check_definitions(
        &mut self,
        all: &[Definition<'_>],
        prefixes: &[Prefix],
        format: &Format,
    ) -> Result<Vec<(usize, String)>> {
        let (pen, prefix) = (&mut self.pen, prefixes[prefixes.len() - 1]);
        let is_smart = format.check_globals() == CheckGlobals::Smart;
        let reachable = is_smart.then(|| reachable(all, pen.variables.metadata(prefixes)));
        let mut scope = pen.variables.scope(prefixes, &pen.access_types[prefix]);
        let mut checks = Vec::new();
        for &(offset, line) in all {
            let name = line.split_once(" = ").map_or(line, |(name, _)| name);
            let is_wanted = format.global_value_regex.is_empty() || is_named(name, &format.global_value_regex)?;
            if !is_wanted || reachable.as_ref().is_some_and(|nodes| !nodes.contains(name)) {
                continue;
            }
            let mut line = scrub::escape(ir::code(line)).into_owned();
            if name.starts_with('@') && is_named(name, &format.global_hex_value_regex)? {
                line = with_hexadecimal_integers(&line);
            }
            let line = bind_unless(format.preserve_names, &mut scope, Lexicon::GLOBALS, &[&line], &[]).concat();
            checks.push((offset, format!("; {}: {}", pen.plan.prefixes[prefix], without_build_details(line))));
        }
        Ok(checks)
    }
}

fn flush(checks: &mut Vec<(usize, String)>, lines: &mut Vec<String>) {
    checks.sort();
    lines.extend((!checks.is_empty()).then(|| FENCE.to_owned()));
    lines.extend(checks.drain(..).map(|(_, line)| line));
}

/// Whether one of the patterns matches the whole of a name after its `@` or `!`.
fn is_named(name: &str, patterns: &[Pattern]) -> Result<bool> {
    let Some(name) = name.strip_prefix(['@', '!']) else { return Ok(false) };
    for pattern in patterns {
        if pattern.matches_whole(name)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The nodes, such as `!3`, that a text refers to.
fn references(text: &str) -> impl Iterator<Item = &str> {
    let nodes = text.match_indices('!').map(|(at, _)| &text[at..at + 1 + split_digits(&text[at + 1..]).0.len()]);
    nodes.filter(|node| node.len() > 1)
}

/// The nodes that the roots lead to.
fn reachable<'a, 'r>(definitions: &[Definition<'a>], roots: impl Iterator<Item = &'r str>) -> FxHashSet<&'a str> {
    let bodies: FxHashMap<_, _> = definitions.iter().filter_map(|(_, line)| line.split_once(" = ")).collect();
    let mut pending: Vec<_> = roots.filter_map(|root| bodies.get_key_value(root)).collect();
    let mut reached = FxHashSet::default();
    while let Some((node, body)) = pending.pop() {
        if reached.insert(*node) {
            pending.extend(references(body).filter_map(|node| bodies.get_key_value(node)));
        }
    }
    reached
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns of this file are valid")
}

fn with_hexadecimal_integers(line: &str) -> String {
    static INTEGER: LazyLock<Regex> = LazyLock::new(|| compile(r"(?-u:\b)(i[0-9]+) ([0-9]+)"));
    let hexadecimal = |found: &Captures<'_>| match found[2].parse::<u128>() {
        Ok(value) => format!("{} [[#{value:#x}]]", &found[1]),
        Err(_) => found[0].to_owned(),
    };
    INTEGER.replace_all(line, hexadecimal).into_owned()
}

/// Hides the compiler's version and the folders of source files, which differ between builds.
fn without_build_details(mut line: String) -> String {
    static PRODUCER: LazyLock<Regex> =
        LazyLock::new(|| compile(r#""(?:.+ )?([[:word:]]+ version )[0-9.]+[^" ]*(?: \([^)]+\))?"#));
    static FILE: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"(!DIFile\(filename: ")(?:.+/)?([^/]+", directory: )".+""#));
    if line.contains(" version ") {
        line = PRODUCER.replace_all(&line, "\"{{.*}}${1}{{.*}}").into_owned();
    }
    if line.contains("!DIFile(") {
        line = FILE.replace_all(&line, "${1}{{.*}}${2}{{.*}}").into_owned();
    }
    line
}

/// For each `!tbaa` tag of a module, a word for the type that it accesses. Version 6 names variables with it.
pub fn access_types(module: &str) -> FxHashMap<String, String> {
    let tuples = module.lines().filter_map(|line| line.strip_suffix('}')?.split_once(" = !{"));
    let tuples: FxHashMap<_, _> = tuples.collect();
    let operand = |node: &str, index| tuples.get(node)?.split(',').nth(index).map(str::trim);
    let tags: FxHashSet<_> = module.split("!tbaa ").skip(1).filter_map(|rest| references(rest).next()).collect();
    let described = tags.into_iter().map(|tag| {
        let name = operand(operand(tag, 1)?, 0)?.strip_prefix("!\"")?.strip_suffix('"')?;
        let word = match name.split_once(' ') {
            Some((depth, pointee)) if depth.starts_with('p') => format!("{}ptr", pointee.replace("omnipotent ", "")),
            _ if name.starts_with("any") => "anyptr".to_owned(),
            _ => name.replace("omnipotent ", ""),
        };
        Some((tag.to_owned(), word.to_uppercase()))
    });
    // One tag in another format leaves all of them numbered.
    described.collect::<Option<_>>().unwrap_or_default()
}
