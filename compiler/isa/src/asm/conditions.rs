//! `.if` and its relatives.

use super::Assembler;
use super::directives::{comma, skip_rest, symbol_name};
use crate::parse::cursor::{Cursor, Result, fail, lossy, require};

pub(super) struct Condition {
    /// Whether the lines of the current branch are assembled.
    is_active: bool,
    /// Whether no later branch may be, because one has been or the whole block is skipped.
    is_settled: bool,
    has_else: bool,
    pub origin: usize,
}

pub(super) fn is_conditional(directive: &[u8]) -> bool {
    directive.starts_with(b".if") || matches!(directive, b".else" | b".elseif" | b".endif")
}

/// The rest of the statement.
fn rest<'t>(cursor: &mut Cursor<'t>) -> &'t [u8] {
    let start = cursor.at;
    skip_rest(cursor);
    cursor.text[start..cursor.at].trim_ascii()
}

impl Assembler<'_, '_> {
    pub(super) fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|condition| !condition.is_active)
    }

    /// Reads a line of a branch that is not taken.
    pub(super) fn skip(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (at, name) = (cursor.at, cursor.name().unwrap_or_default().to_ascii_lowercase());
        let result = if is_conditional(&name) { self.conditional(&name, cursor, at) } else { Ok(()) };
        skip_rest(cursor);
        result
    }

    pub(super) fn conditional(&mut self, directive: &[u8], cursor: &mut Cursor, at: usize) -> Result<()> {
        if directive.starts_with(b".if") {
            let is_settled = self.is_skipping();
            self.conditions.push(Condition { is_active: false, is_settled, has_else: false, origin: self.unit.origin });
        }
        let Some(condition) = self.conditions.last_mut() else {
            return fail(at, format!("Encountered a {} that doesn't follow an .if", lossy(directive)));
        };
        if directive == b".endif" {
            self.conditions.pop();
            return Ok(());
        }
        require(!condition.has_else, at, "a branch follows the .else")?;
        // Until the test is known to be sound, neither it nor a later branch is taken.
        let was_settled = std::mem::replace(&mut condition.is_settled, true);
        (condition.has_else, condition.is_active) = (directive == b".else", false);
        if was_settled {
            skip_rest(cursor);
            return Ok(());
        }
        let holds = self.test(directive, cursor, at)?;
        if let Some(condition) = self.conditions.last_mut() {
            (condition.is_active, condition.is_settled) = (holds, holds);
        }
        Ok(())
    }

    fn test(&mut self, directive: &[u8], cursor: &mut Cursor, at: usize) -> Result<bool> {
        Ok(match directive {
            b".else" => true,
            b".if" | b".ifne" | b".elseif" => self.absolute(cursor)? != 0,
            b".ifeq" => self.absolute(cursor)? == 0,
            b".ifgt" => self.absolute(cursor)? > 0,
            b".ifge" => self.absolute(cursor)? >= 0,
            b".iflt" => self.absolute(cursor)? < 0,
            b".ifle" => self.absolute(cursor)? <= 0,
            b".ifdef" | b".ifndef" | b".ifnotdef" => {
                self.unit.is_defined(symbol_name(cursor)?) == (directive == b".ifdef")
            }
            b".ifb" | b".ifnb" => rest(cursor).is_empty() == (directive == b".ifb"),
            b".ifc" | b".ifnc" => {
                let text = rest(cursor);
                let Some(split) = memchr::memchr(b',', text) else { return cursor.fail("expected comma") };
                (text[..split].trim_ascii() == text[split + 1..].trim_ascii()) == (directive == b".ifc")
            }
            b".ifeqs" | b".ifnes" => {
                let first = cursor.string()?;
                comma(cursor)?;
                (first == cursor.string()?) == (directive == b".ifeqs")
            }
            _ => return fail(at, "unknown directive"),
        })
    }
}
