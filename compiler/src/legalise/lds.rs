//! Gives each LDS variable a constant address.
//!
//! A variable that a callable function names has the same address in every kernel that can reach it, and shares
//! addresses with those that no such kernel reaches. Each kernel's own variables follow. Variables without a size,
//! whose memory is asked for at launch, all start at the end.

use std::cmp::Reverse;

use cranelift_entity::{EntitySet, SecondaryMap};
use isa::Target;
use rustc_hash::FxHashMap;

use crate::ir::{AddressSpace, Callee, Function, Inst, Module, Op, Symbol, SymbolKind, Variable};
use crate::opt::Node;
use crate::{Diagnostic, Result};

fn variable(module: &Module, symbol: Symbol) -> Option<&Variable> {
    match &module.symbols[symbol].kind {
        SymbolKind::Variable(variable) if variable.space == AddressSpace::LOCAL => Some(variable),
        _ => None,
    }
}

/// The LDS variables that a function names.
fn named_by(module: &Module, function: &Function) -> Vec<Symbol> {
    let symbol = |inst: &Inst| if let Op::Global(symbol) = inst.op { Some(symbol) } else { None };
    function.values.values().filter_map(symbol).filter(|&symbol| variable(module, symbol).is_some()).collect()
}

/// A variable is aligned for the widest access that fits in it.
fn alignment(module: &Module, symbol: Symbol) -> u64 {
    let size = variable(module, symbol).map_or(1, |variable| variable.size);
    size.next_power_of_two().min(16).max(module.symbols[symbol].align.into())
}

/// The functions that a call of `root` can run, by position. A call to an unknown place can run any callable one.
fn reach(functions: &[Function], positions: &SecondaryMap<Symbol, Option<usize>>, root: usize) -> Vec<usize> {
    let (mut found, mut seen, mut next) = (vec![root], EntitySet::new(), 0);
    while let Some(&caller) = found.get(next) {
        for call in functions[caller].calls.values() {
            match call.callee {
                Callee::Asm(_) => {}
                Callee::Direct(symbol) if let Some(callee) = positions[symbol] => {
                    found.extend(seen.insert(symbol).then_some(callee));
                }
                _ => return (0..functions.len()).filter(|&at| at == root || !functions[at].conv.is_entry()).collect(),
            }
        }
        next += 1;
    }
    found
}

/// The memory of each entry function, as it fills.
struct Layout<'a> {
    module: &'a Module,
    ends: Vec<u64>,
}

impl Layout<'_> {
    /// Puts a variable at one address in all of `users`.
    fn place(&mut self, symbol: Symbol, users: &[usize]) -> u32 {
        let (size, stated) = variable(self.module, symbol).map_or((0, None), |data| (data.size, data.address));
        let free = users.iter().map(|&user| self.ends[user]).max().unwrap_or(0);
        let address = stated.map_or(free.next_multiple_of(alignment(self.module, symbol)), u64::from);
        users.iter().for_each(|&user| self.ends[user] = (address + size).min(1 << 62).max(self.ends[user]));
        address as u32
    }
}

/// Sets the addresses that each function sees, and each kernel's size.
pub fn allocate(module: &Module, functions: &mut [Function], target: &Target) -> Result<()> {
    if !module.symbols.keys().any(|symbol| variable(module, symbol).is_some()) {
        return Ok(());
    }
    let named: Vec<Vec<Symbol>> = functions.iter().map(|function| named_by(module, function)).collect();
    let (entries, callable): (Vec<_>, Vec<_>) = (0..functions.len()).partition(|&at| functions[at].conv.is_entry());
    let mut shared = EntitySet::new();
    shared.extend(callable.iter().flat_map(|&at| named[at].iter().copied()));
    let mut positions = SecondaryMap::new();
    functions.iter().enumerate().for_each(|(at, function)| positions[function.symbol] = Some(at));
    let mut users: FxHashMap<Symbol, Vec<usize>> = named.iter().flatten().map(|&symbol| (symbol, Vec::new())).collect();
    for entry in entries {
        let reached = if shared.is_empty() { vec![entry] } else { reach(functions, &positions, entry) };
        reached.iter().flat_map(|&at| &named[at]).for_each(|&symbol| users.entry(symbol).or_default().push(entry));
    }

    // Within each class, the most aligned and then the largest go first, which wastes least.
    let mut users: Vec<_> = users.into_iter().collect();
    users.sort_by_key(|&(symbol, _)| {
        let (size, floats) = variable(module, symbol).map_or((0, true), |data| (data.size, data.address.is_none()));
        (size == 0, floats, !shared.contains(symbol), Reverse((alignment(module, symbol), size)), symbol)
    });
    let (dynamic, fixed): (Vec<_>, Vec<_>) =
        users.into_iter().partition(|(symbol, _)| variable(module, *symbol).is_some_and(|data| data.size == 0));
    let (mut layout, mut addresses) = (Layout { module, ends: vec![0; functions.len()] }, SecondaryMap::new());
    // Variables without a size alias each other, so if any is shared, all start at one address in all their users.
    let is_common = dynamic.iter().any(|&(symbol, _)| shared.contains(symbol));
    let all_users: Vec<usize> = dynamic.iter().flat_map(|(_, users)| users.iter().copied()).collect();
    let dynamic =
        dynamic.iter().map(|(symbol, users)| (*symbol, if is_common { &all_users } else { users }, is_common));
    for (symbol, users, is_common) in fixed.iter().map(|(symbol, users)| (*symbol, users, false)).chain(dynamic) {
        if is_common || shared.contains(symbol) {
            addresses[symbol] = Some(layout.place(symbol, users));
            continue;
        }
        for &user in users {
            functions[user].lds_addresses.entry(symbol).or_insert_with(|| layout.place(symbol, &[user]));
        }
    }

    for ((function, named), end) in functions.iter_mut().zip(named).zip(layout.ends) {
        function.lds_addresses.extend(named.into_iter().filter_map(|symbol| Some((symbol, addresses[symbol]?))));
        if end > target.lds_size().into() {
            let (limit, name) = (target.lds_size(), &module.symbols[function.symbol].name);
            let message = format!("local memory ({end}) exceeds limit ({limit}) in function '{name}'");
            return Err(Diagnostic::new(function.line, message));
        }
        function.lds_size = end as u32;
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
