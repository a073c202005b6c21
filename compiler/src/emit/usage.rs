//! The registers and stack that a function needs, with all that it calls.

use isa::Reg;
use rustc_hash::FxHashMap;

use super::Code;
use crate::{ir, mir};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// One more than the highest register used.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub vcc: bool,
    pub flat_scratch: bool,
    /// Bytes for each lane.
    pub stack: u32,
    /// The stack may grow past `stack`, through recursion, unknown callees or objects of variable size.
    pub dynamic_stack: bool,
}

impl Usage {
    /// What the function itself needs.
    pub fn of(function: &mir::Function) -> Usage {
        let (stack, dynamic_stack) = (function.frame.bytes, function.frame.is_dynamic);
        let mut usage = Usage { stack, dynamic_stack, ..Usage::default() };
        for inst in function.insts() {
            for operand in &inst.operands {
                if let mir::Operand::Reg(mir::Reg::Physical(reg), _) = *operand {
                    usage.add(reg);
                }
            }
        }
        if function.frame.has_calls || !function.convention.is_entry() {
            usage.add(crate::abi::RETURN_ADDRESS);
        }
        usage
    }

    #[inline]
    fn add(&mut self, reg: Reg) {
        let end = u32::from(reg.index()) + u32::from(reg.size);
        match reg.unit {
            _ if reg.is_vgpr() => self.vgprs = self.vgprs.max(end),
            _ if reg.is_sgpr() => self.sgprs = self.sgprs.max(end),
            _ if reg.is_agpr() => self.agprs = self.agprs.max(end),
            _ => {
                self.vcc |= reg.overlaps(Reg::VCC);
                self.flat_scratch |= reg.overlaps(Reg::FLAT_SCRATCH);
            }
        }
    }

    /// Makes room for the registers of `other` as well.
    fn include(&mut self, other: &Usage) {
        self.vgprs = self.vgprs.max(other.vgprs);
        self.agprs = self.agprs.max(other.agprs);
        self.sgprs = self.sgprs.max(other.sgprs);
        self.vcc |= other.vcc;
        self.flat_scratch |= other.flat_scratch;
        self.dynamic_stack |= other.dynamic_stack;
    }
}

/// The symbol that an alias finally stands for, or the symbol itself.
pub fn resolve(module: &ir::Module, symbol: ir::Symbol) -> ir::Symbol {
    let next = |&symbol: &ir::Symbol| match module.symbols[symbol].kind {
        ir::SymbolKind::Alias(aliasee) => Some(aliasee),
        _ => None,
    };
    std::iter::successors(Some(symbol), next).take(module.symbols.len()).last().unwrap_or(symbol)
}

/// The usage of each function with its callees. A callee that is unknown, or part of a cycle, may be any callable
/// function of the module, and may use any amount of stack.
pub fn follow_calls(codes: &[Code], module: &ir::Module) -> Vec<Usage> {
    let mut usages: Vec<_> = codes.iter().map(|code| code.usage).collect();
    if codes.iter().all(|code| code.callees.is_empty()) {
        return usages;
    }
    let defined: FxHashMap<_, _> = codes.iter().enumerate().map(|(index, code)| (code.source.symbol, index)).collect();
    let named = module.symbols.iter().filter_map(|(id, data)| Some((&*data.name, *defined.get(&resolve(module, id))?)));
    let index_of: FxHashMap<&str, usize> = named.collect();
    let mut unknown = Usage { vcc: true, flat_scratch: true, dynamic_stack: true, ..Usage::default() };
    codes.iter().filter(|code| !code.source.conv.is_entry()).for_each(|code| unknown.include(&code.usage));

    // A depth-first walk, with the next callee of each function on the path.
    let (mut started, mut finished) = (vec![false; codes.len()], vec![false; codes.len()]);
    let mut path: Vec<(usize, usize)> = (0..codes.len()).map(|root| (root, 0)).collect();
    while let Some((caller, next)) = path.pop() {
        started[caller] = true;
        let Some(callee) = codes[caller].callees.get(next).filter(|_| !finished[caller]) else {
            finished[caller] = true;
            continue;
        };
        let callee = callee.as_deref().and_then(|name| index_of.get(name).copied());
        if let Some(callee) = callee.filter(|&callee| !started[callee]) {
            path.extend([(caller, next), (callee, 0)]);
            continue;
        }
        let inner = callee.filter(|&callee| finished[callee]).map_or(unknown, |callee| usages[callee]);
        usages[caller].include(&inner);
        usages[caller].stack = usages[caller].stack.max(codes[caller].usage.stack.saturating_add(inner.stack));
        path.push((caller, next + 1));
    }
    usages
}
