//! Gives each LDS variable a constant address.
//!
//! A variable that a callable function names has the same address in every kernel, and a kernel that makes calls
//! reserves all of those that its callees can reach. Each kernel's own variables follow. Variables without a size,
//! whose memory is asked for at launch, all start at the end.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use isa::Target;

use crate::ir::{AddressSpace, Callee, Function, Module, Op, Symbol, SymbolKind, Variable};
use crate::opt::Node;
use crate::{Diagnostic, Result};

fn variable(module: &Module, symbol: Symbol) -> Option<&Variable> {
    match &module.symbols[symbol].kind {
        SymbolKind::Variable(variable) if variable.space == AddressSpace::LOCAL => Some(variable),
        _ => None,
    }
}

/// The LDS variables that some functions name, the most aligned and then the largest first, which wastes least.
fn named_by<'a>(module: &Module, functions: impl Iterator<Item = &'a Function>) -> Vec<Symbol> {
    let symbol = |inst: &crate::ir::Inst| {
        if let Op::Global(symbol) = inst.op { variable(module, symbol).map(|_| symbol) } else { None }
    };
    let mut symbols: Vec<Symbol> = functions.flat_map(|function| function.values.values().filter_map(symbol)).collect();
    symbols.sort_by_key(|&symbol| {
        (Reverse(alignment(module, symbol)), variable(module, symbol).map(|variable| Reverse(variable.size)), symbol)
    });
    symbols.dedup();
    symbols
}

/// A variable is aligned for the widest access that fits in it.
fn alignment(module: &Module, symbol: Symbol) -> u64 {
    let size = variable(module, symbol).map_or(1, |variable| variable.size);
    size.next_power_of_two().min(16).max(module.symbols[symbol].align.into())
}

pub fn allocate(module: &mut Module, functions: &mut [Function], target: &Target) -> Result<()> {
    if !module.symbols.keys().any(|symbol| variable(module, symbol).is_some()) {
        return Ok(());
    }
    let shared = named_by(module, functions.iter().filter(|function| !function.conv.is_entry()));
    let mut shared_end = 0;
    let mut addresses = SecondaryMap::<Symbol, Option<u64>>::new();
    let place = |symbol, end: &mut u64| {
        let Variable { size, address, .. } = *variable(module, symbol)?;
        let address = address.map_or(end.next_multiple_of(alignment(module, symbol)), u64::from);
        *end = (address + size).min(1 << 62).max(*end);
        Some(address)
    };
    let is_dynamic = |symbol: &Symbol| variable(module, *symbol).is_some_and(|variable| variable.size == 0);
    for &symbol in &shared {
        if is_dynamic(&symbol) {
            return Err(Diagnostic::unsupported(
                module.symbols[symbol].line,
                "LDS of unstated size in a callable function",
            ));
        }
        addresses[symbol] = place(symbol, &mut shared_end);
    }
    for function in functions {
        let mut own = named_by(module, std::iter::once(&*function));
        own.sort_by_key(|symbol| {
            (is_dynamic(symbol), variable(module, *symbol).is_some_and(|variable| variable.address.is_none()))
        });
        let has_calls = function.calls.values().any(|call| !matches!(call.callee, Callee::Asm(_)));
        let mut end = if has_calls || own.iter().any(|&symbol| addresses[symbol].is_some()) { shared_end } else { 0 };
        for symbol in own {
            let address = addresses[symbol].or_else(|| place(symbol, &mut end)).unwrap_or_default();
            function.lds_addresses.insert(symbol, address as u32);
        }
        if end > target.lds_size().into() {
            let message = format!(
                "local memory ({end}) exceeds limit ({}) in function '{}'",
                target.lds_size(),
                module.symbols[function.symbol].name
            );
            return Err(Diagnostic::new(function.line, message));
        }
        function.lds_size = if function.conv.is_entry() { end as u32 } else { 0 };
    }
    Ok(())
}

/// The address of a symbol, as a constant if it is in LDS.
pub fn address(global: Node<'_>) -> Node<'_> {
    let (b, Op::Global(symbol)) = (global.b, global.op()) else { return global };
    let address = b.function().lds_addresses.get(&symbol).copied();
    match (address, global.ty().space()) {
        (Some(address), Some(AddressSpace::LOCAL)) => b.bits(global.ty(), address.into()),
        (None, Some(space)) if space.bits() == 64 || space == AddressSpace::CONSTANT_32 => global,
        _ => b.unsupported(global.ty(), format_args!("a variable addressed by '{}'", global.ty())),
    }
}
