//! Finds functions in LLVM IR.

use super::{Function, is_name_char, scrub, split_run};
use crate::filter::Pattern;
use crate::format::Format;
use crate::problem::Result;

/// The parts of a `define` line.
pub struct Definition<'a> {
    /// Linkage, calling convention and result type.
    pub result: &'a str,
    pub name: &'a str,
    /// From the opening parenthesis on.
    pub signature: &'a str,
}

impl<'a> Definition<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let rest = line.trim_start().strip_prefix("define")?.strip_prefix([' ', '\t'])?;
        Self::parse_tail(rest.trim_start())
    }

    /// Parses what follows `define`.
    pub fn parse_tail(text: &'a str) -> Option<Self> {
        let (result, rest) = text.split_once('@')?;
        let (name, rest) = split_run(rest.strip_prefix('"').unwrap_or(rest), is_name_char);
        let signature = rest.strip_prefix('"').unwrap_or(rest).trim_start();
        (!name.is_empty() && signature.starts_with('(')).then_some(Self { result, name, signature })
    }
}

pub fn functions(lines: &[&str], format: &Format) -> Result<Vec<Function>> {
    let mut functions = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let definition = Definition::parse(lines[at]).filter(|found| found.signature.ends_with('{'));
        // A quoted name would not match the label, which has no quotes.
        if let Some(definition) = definition.filter(|found| !lines[at].contains(&format!("@\"{}\"", found.name))) {
            let Some(length) = lines[at..].iter().position(|line| *line == "}") else { break };
            let above = at.checked_sub(1).map_or("", |above| lines[above]);
            functions.push(function(above, &definition, &lines[at + 1..at + length], format)?);
            at += length;
        }
        at += 1;
    }
    Ok(functions)
}

fn function(above: &str, definition: &Definition<'_>, lines: &[&str], format: &Format) -> Result<Function> {
    let mut lines = format.filters.apply(lines)?;
    if format.scrub_attributes {
        lines.iter_mut().for_each(|line| *line = without_attribute_groups(line));
    }
    let mut function = Function {
        name: generalise_names(definition.name.to_owned(), &format.replace_value_regex)?,
        signature: "(".to_owned(),
        body: generalise_names(scrub::indented(&lines), &format.replace_value_regex)?,
        ..Function::default()
    };
    if format.checks_signatures() {
        function.result = scrub::escape(definition.result).into_owned();
        function.signature = scrub::indented(&[definition.signature]).trim_end().to_owned();
    }
    let is_simple = |list: &&str| list.chars().all(|c| c.is_alphanumeric() || "_ ():,".contains(c));
    if format.check_attributes {
        function.preamble = above.strip_prefix("; Function Attrs: ").filter(is_simple).unwrap_or_default().to_owned();
    }
    Ok(function)
}

fn without_attribute_groups(line: &str) -> &str {
    let line = line.trim_end();
    let group = line.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok());
    group.map_or(line, |(before, _)| before)
}

/// Replaces each match of a pattern by the pattern itself, with the text of its groups filled in.
fn generalise_names(mut text: String, patterns: &[Pattern]) -> Result<String> {
    for pattern in patterns {
        let replaced = pattern.0.try_replacen(&text, 0, |found: &fancy_regex::Captures<'_, str>| {
            let mut filled = String::from("{{");
            let mut rest = pattern.as_str();
            for group in found.iter().skip(1) {
                let Some((before, after)) = rest.split_once('(') else { break };
                filled.extend([before, &regex::escape(group.map_or("", |group| group.as_str()))]);
                rest = after.split_once(')').map_or("", |(_, after)| after);
            }
            filled + rest + "}}"
        })?;
        text = replaced.into_owned();
    }
    Ok(text)
}

/// A line of IR without its comment.
pub fn code(line: &str) -> &str {
    line.split_once(';').map_or(line, |(code, _)| code.trim_end())
}
