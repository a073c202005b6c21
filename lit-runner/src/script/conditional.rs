//! `%if condition %{ text %} %else %{ text %}` in a command line.

use super::condition::{Features, evaluate};

const MAX_DEPTH: usize = 200;

/// How conditions are decided.
#[derive(Clone, Copy)]
pub enum Choice<'a> {
    By(&'a Features),
    Always(bool),
}

impl Choice<'_> {
    fn holds(self, condition: &str) -> Result<bool, String> {
        match self {
            Self::By(features) => evaluate(condition, features),
            Self::Always(holds) => Ok(holds),
        }
    }
}

/// The line with each conditional replaced by the branch that is chosen.
pub fn resolve(mut line: &str, choice: Choice<'_>) -> Result<String, String> {
    text(&mut line, choice, 0)
}

/// Consumes text up to the end, or inside a branch up to its `%}`.
fn text(rest: &mut &str, choice: Choice<'_>, depth: usize) -> Result<String, String> {
    let mut result = String::new();
    while let Some(at) = rest.find('%') {
        result += &rest[..at];
        *rest = &rest[at..];
        if depth > 0 && rest.starts_with("%}") {
            return Ok(result);
        } else if skip(rest, "%if ") {
            result += &conditional(rest, choice, depth + 1)?;
        } else {
            skip(rest, "%");
            result.push('%');
        }
    }
    Ok(result + std::mem::take(rest))
}

fn conditional(rest: &mut &str, choice: Choice<'_>, depth: usize) -> Result<String, String> {
    if depth > MAX_DEPTH {
        return Err(format!("%if is nested more than {MAX_DEPTH} deep"));
    }
    let (condition, after) = rest.split_at(rest.find("%{").unwrap_or(rest.len()));
    *rest = after;
    let then = branch(rest, "%if", choice, depth)?;
    let mut otherwise = String::new();
    if let Some(after) = rest.trim_start().strip_prefix("%else") {
        *rest = after.trim_start();
        otherwise = branch(rest, "%else", choice, depth)?;
    }
    Ok(if choice.holds(condition)? { then } else { otherwise })
}

fn branch(rest: &mut &str, keyword: &str, choice: Choice<'_>, depth: usize) -> Result<String, String> {
    let expect = |rest: &mut &str, brace| {
        skip(rest, brace).then_some(()).ok_or_else(|| format!("'{brace}' is missing for {keyword} substitution"))
    };
    expect(rest, "%{")?;
    let body = text(rest, choice, depth)?;
    expect(rest, "%}").map(|()| body)
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}
