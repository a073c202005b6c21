//! Assembly that the user wrote: filling in its operands, and assembling a listing that has some.

use std::fmt::Write;

use isa::asm;
use isa::object::Object;

use super::Unit;
use super::listing::{self, quoted};
use crate::mir::{self, Operand, RegFlags};
use crate::{Diagnostic, Result, ir};

/// Whether the module has assembly of its own, or any function has.
pub fn has_assembly(module: &ir::Module, functions: &[ir::Function]) -> bool {
    let mut calls = functions.iter().flat_map(|function| function.calls.values());
    !module.asm.is_empty() || calls.any(|call| matches!(call.callee, ir::Callee::Asm(_)))
}

/// Appends a template's lines with their `$` forms replaced. `id` makes `${:uid}` unique in the module.
pub fn expand(
    asm: &mir::InlineAsm,
    operands: &[Operand],
    function: &mir::Function,
    id: (usize, usize),
    out: &mut String,
) -> Result<()> {
    if asm.template.is_empty() {
        return Ok(());
    }
    out.push('\t');
    let mut rest = &*asm.template;
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        let form;
        (form, rest) = match after.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
            Some(braced) => braced,
            None if after.starts_with('$') => after.split_at(1),
            None => after.split_at(digits),
        };
        match form {
            "$" => out.push('$'),
            ":uid" => _ = write!(out, "{}{:05}", id.0, id.1),
            ":comment" => out.push(';'),
            ":private" => out.push_str(".L"),
            _ => print_operand(form, operands, function, out)
                .ok_or_else(|| Diagnostic::new(asm.line, format!("invalid operand in inline asm: '${form}'")))?,
        }
    }
    out.extend([rest, "\n"]);
    Ok(())
}

fn print_operand(form: &str, operands: &[Operand], function: &mir::Function, out: &mut String) -> Option<()> {
    let (number, modifier) = form.split_once(':').unwrap_or((form, "r"));
    match (*operands.get(number.parse::<usize>().ok()?)?, modifier) {
        (Operand::Reg(reg, flags), "r") if !flags.contains(RegFlags::IMPLICIT) => reg.physical()?.print(out),
        (Operand::Imm(value @ -16..=64), "r") | (Operand::Imm(value), "c") => _ = write!(out, "{value}"),
        (Operand::Imm(value), "r") => _ = write!(out, "{value:#x}"),
        (Operand::Imm(value), "n") => _ = write!(out, "{}", value.wrapping_neg()),
        (Operand::Symbol(symbol), "r" | "c") => out.push_str(&quoted(&function.symbols[symbol.name as usize])),
        _ => return None,
    }
    Some(())
}

/// The object of a unit's listing. An error names the line of the IR that has the assembly at fault.
pub fn assemble(unit: &Unit<'_>) -> Result<Object> {
    let (text, origins) = listing::print(unit);
    let options = asm::Options { version: unit.version, ..asm::Options::new(unit.target, &unit.triple.text) };
    asm::assemble(text.as_bytes(), &options).map_err(|error| {
        // A fault outside the user's text, such as a label defined twice, comes from the assembly before it.
        let origin = origins.iter().rfind(|(range, _)| range.start <= error.offset).or(origins.first());
        Diagnostic::new(origin.map_or(0, |&(_, line)| line), format!("in assembly: {}", error.message))
    })
}
