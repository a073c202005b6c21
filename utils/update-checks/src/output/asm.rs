//! Finds functions in assembly, in one pass over the lines, as a [`Target`] describes them.

use super::scrub::{self, Rule};
use super::targets::{Header, Line, Skip, Target};
use super::{Function, split_run};
use crate::format::Format;
use crate::problem::Result;

/// A recognised header.
struct Start<'a> {
    name: &'a str,
    /// What follows the name.
    punctuation: &'static str,
    /// The index of the line after the header.
    next: usize,
}

pub fn functions(lines: &[&str], target: &Target, format: &Format) -> Result<Vec<Function>> {
    let mut functions = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let found = start(target, lines, at).and_then(|start| Some((first_line(target, lines, start.next)?, start)));
        let Some((first, start)) = found else {
            at += 1;
            continue;
        };
        let Some(end) = (first..lines.len()).find(|&at| is_any(target.ends, lines, at, start.name)) else { break };
        let last = (first..end).rfind(|&at| !is_any(target.epilogue, lines, at, start.name));
        let mut body = lines[first..last.map_or(first, |last| last + 1)].to_vec();
        if let (Some(Skip::Indentation), Some(line)) = (target.prologue.last(), body.first_mut()) {
            *line = line.trim_start();
        }
        functions.push(function(&start, &format.filters.apply(&body)?, target, format));
        // All names precede all bodies in SPIR-V, so a second label could never match.
        at = if target.header == Header::Spirv { lines.len() } else { end.max(at + 1) };
    }
    Ok(functions)
}

fn function(start: &Start<'_>, lines: &[&str], target: &Target, format: &Format) -> Function {
    let strict = target.rules.iter().filter(|rule| rule.is_enabled(format));
    let body = strict.fold(scrub::assembly(lines), |body, rule| rule.apply(&body, format).unwrap_or(body));
    let relaxed = target.rules.iter().find(|rule| **rule == Rule::Return).and_then(|rule| rule.apply(&body, format));
    let name = scrub::escape(start.name).into_owned();
    Function { name, signature: start.punctuation.to_owned(), body, relaxed, ..Function::default() }
}

/// The function whose header is at this line.
fn start<'a>(target: &Target, lines: &[&'a str], at: usize) -> Option<Start<'a>> {
    let line = lines[at];
    let labelled = |name, label: usize| Start { name, punctuation: ":", next: label + 1 };
    match target.header {
        Header::Commented(_) if !target.has_quoted_names && line.ends_with('"') => None,
        Header::Commented(marker) => Some(labelled(commented_name(line, marker)?, at)),
        Header::Typed => {
            let name = line.trim_start().strip_prefix(".type")?.trim_start().strip_suffix(",@function")?;
            let label = (at + 1..lines.len()).take(2).find(|&at| label_of(lines[at]) == Some(name))?;
            Some(labelled(commented_name(lines[label], ';').unwrap_or(name), label))
        }
        Header::Announced => {
            let name = announced_name(line)?;
            let is_ours = |label: &str| label == name || label.strip_prefix(['_', '.']) == Some(name);
            let mut ahead = (at + 1..lines.len()).take_while(|&at| announced_name(lines[at]).is_none());
            Some(labelled(name, ahead.find(|&at| label_of(lines[at]).is_some_and(is_ours))?))
        }
        Header::Ptx => ptx_start(lines, at),
        Header::Spirv => {
            let (id, name) = line.trim_start().strip_prefix("OpName ")?.split_once(' ')?;
            let definition = format!("{id} = OpFunction ");
            let next = (at..lines.len()).find(|&at| lines[at].trim_start().starts_with(&definition))?;
            Some(Start { name: name.trim_matches('"'), punctuation: "\"", next })
        }
        Header::Dag => {
            let (name, _) = line.strip_prefix("Selected selection DAG: %bb.0 '")?.split_once(':')?;
            Some(labelled(name, at))
        }
    }
}

fn label_of(line: &str) -> Option<&str> {
    line.split_once(':').map(|(label, _)| label)
}

/// The name in `_name: # @name`, where the comment tells whether the underscore belongs to it.
fn commented_name(line: &str, marker: char) -> Option<&str> {
    if line.starts_with(char::is_whitespace) {
        return None;
    }
    let (label, rest) = line.split_once(':')?;
    let comment = rest.trim_start().strip_prefix(marker)?;
    let comment = comment.trim_start_matches(|c| c == marker && c != '@').trim_start();
    let name = comment.strip_prefix('@').or_else(|| comment.strip_prefix("-- Begin function "))?;
    let name = [" Function", " Tail Call"].iter().find_map(|role| name.strip_suffix(role)).unwrap_or(name);
    let mut spellings = [Some(label), label.strip_prefix('_')].into_iter().flatten();
    spellings.find(|spelling| *spelling == name || *spelling == name.trim_matches('"'))
}

fn announced_name(line: &str) -> Option<&str> {
    line.split_once("-- Begin function ").map(|(_, name)| name)
}

fn ptx_start<'a>(lines: &[&'a str], at: usize) -> Option<Start<'a>> {
    const KEYWORDS: [&str; 6] = [".func ", ".entry ", ".visible ", ".weak ", ".noreturn ", ".extern "];
    let after_keyword = |text: &'a str| KEYWORDS.iter().find_map(|word| text.strip_prefix(word)).map(str::trim_start);
    let rest = std::iter::successors(after_keyword(lines[at]), |rest| after_keyword(rest)).last()?;
    let rest = if rest.starts_with('(') { rest.split_once(')')?.1.trim_start() } else { rest };
    let (name, parameters) = rest.split_once('(')?;
    let following = (at + 1..lines.len()).map(|at| (at, lines[at]));
    let mut parameters = [(at, parameters)].into_iter().chain(following);
    let (close, after) = parameters.find_map(|(at, line)| Some((at, line.split_once(')')?.1.trim_start())))?;
    let comment_follows = lines.get(close + 1).is_some_and(|line| line.trim_start().starts_with("//"));
    let next = close + 1 + usize::from(after.is_empty() && comment_follows);
    (after.is_empty() || after.starts_with("//")).then_some(Start { name, punctuation: "(", next })
}

/// Passes over the prologue.
fn first_line(target: &Target, lines: &[&str], next: usize) -> Option<usize> {
    target.prologue.iter().try_fold(next, |from, skip| match *skip {
        Skip::Any(classes) => (from..lines.len()).find(|&at| !is_any(classes, lines, at, "")),
        Skip::Until(classes) => {
            let mut ahead = (from..lines.len()).take_while(|&at| !is(Line::Label("func_end"), lines, at, ""));
            ahead.find(|&at| is_any(classes, lines, at, ""))
        }
        Skip::Indentation => Some(from),
    })
}

fn is_any(classes: &[Line], lines: &[&str], at: usize, function: &str) -> bool {
    classes.iter().any(|&class| is(class, lines, at, function))
}

fn is(class: Line, lines: &[&str], at: usize, function: &str) -> bool {
    let line = lines[at].trim_ascii_start();
    let label = || line.strip_suffix(':').filter(|label| !label.contains(char::is_whitespace));
    match class {
        Line::Starts(text) => line.starts_with(text),
        Line::Contains(text) => line.contains(text),
        Line::Label(part) => label().is_some_and(|label| label.contains(part)),
        Line::Numbered(start) => label()
            .and_then(|label| label.strip_prefix(start)?.strip_prefix(function))
            .is_some_and(|number| !number.is_empty() && number.bytes().all(|digit| digit.is_ascii_digit())),
        Line::BlockComment => matches!(split_run(lines[at], |c| c == '#'), ("#" | "##", rest) if rest.starts_with(' ')),
        Line::SizedLabel => {
            label().is_some() && lines.get(at + 1).is_some_and(|next| next.trim_start().starts_with(".size"))
        }
        Line::Blank => line.is_empty(),
    }
}
