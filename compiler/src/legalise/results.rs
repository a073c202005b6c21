//! Results that do not fit in registers go through memory: the caller passes a place on its stack as a hidden first
//! argument, and the callee stores them there as their type lays them out.

use std::mem::take;

use isa::Target;
use rustc_hash::FxHashMap;

use super::abi::register_count;
use crate::abi::Places;
use crate::ir::{Access, AddressSpace, Block, Callee, CallingConv, Flags, Function, Inst, Op, Param, Type, Value};

const POINTER: Type = Type::ptr(AddressSpace::PRIVATE);

fn fit(target: &Target, conv: CallingConv, results: &[Param]) -> bool {
    let count: u32 = results.iter().map(|result| register_count(target, result.ty)).sum();
    conv.is_entry() || count as usize <= Places::results(conv).vgprs.len()
}

/// Rewrites the function's own results, and those of its calls.
pub fn demote(function: &mut Function, target: &Target) {
    if !fit(target, function.conv, &function.results) {
        demote_own(function);
    }
    let mut demoted = FxHashMap::default();
    for (id, call) in &mut function.calls {
        if !matches!(call.callee, Callee::Asm(_)) && !fit(target, call.conv, &call.results) {
            call.params.insert(0, Param::new(POINTER));
            call.tail = false;
            demoted.insert(id, take(&mut call.results));
        }
    }
    if demoted.is_empty() {
        return;
    }
    let (mut slots, mut loaded) = (Vec::new(), FxHashMap::default());
    for block in function.layout.clone() {
        for value in take(&mut function[block].insts) {
            let Op::Call(id) = function[value].op else {
                function[block].insts.push(value);
                continue;
            };
            match demoted.get(&id) {
                Some(results) => slots.push(demote_call(function, block, value, results, &mut loaded)),
                None => function[block].insts.push(value),
            }
        }
    }
    let entry = function.entry();
    function[entry].insts.splice(0..0, slots);
    for value in function.values.keys() {
        if let Inst { op: Op::ExtractValue(index), ref args, ty, line, .. } = function[value]
            && let Some(&field) = loaded.get(&(args[0], index))
        {
            function[value] = Inst::new(Op::Bitcast, ty, &[field], line);
        }
    }
}

/// The access to the start of the results. Nothing gains from more alignment than a dword's.
fn access(results: &[Param]) -> Access {
    Access::aligned(results.iter().map(|result| result.ty.alignment().min(4)).max().unwrap_or(1))
}

fn member(function: &mut Function, block: Block, base: Value, result: &Param, line: u32) -> Value {
    let offset = function.make_constant(Type::I32, result.offset.into());
    let sum = Inst::new(Op::PtrAdd, POINTER, &[base, offset], line);
    function.append(block, Inst { flags: Flags::INBOUNDS | Flags::NUW, ..sum })
}

fn demote_own(function: &mut Function) {
    let (results, base) = (take(&mut function.results), function.add_param(Param::new(POINTER)));
    function.params.rotate_right(1);
    function.args.rotate_right(1);
    (0..).zip(function.args.clone()).for_each(|(position, arg)| function[arg].op = Op::Arg(position));
    for block in function.layout.clone() {
        let exit = function.terminator(block);
        if function[exit].op != Op::Ret {
            continue;
        }
        function[block].insts.pop();
        let line = function[exit].line;
        for (result, value) in results.iter().zip(take(&mut function[exit].args)) {
            let address = member(function, block, base, result, line);
            let store = Op::Store(access(&results).at_offset(result.offset.into()));
            function.append(block, Inst::new(store, Type::VOID, &[address, value], line));
        }
        function[block].insts.push(exit);
    }
}

/// Appends a call and the loads of its results, and gives its place on the stack. `value` becomes the one result, or
/// else `loaded` gets each under its position.
fn demote_call(
    function: &mut Function,
    block: Block,
    value: Value,
    results: &[Param],
    loaded: &mut FxHashMap<(Value, u32), Value>,
) -> Value {
    let mut call = Inst { ty: Type::VOID, ..function[value].clone() };
    let (line, size) = (call.line, results.last().map_or(0, |last| last.offset + last.ty.bytes().next_power_of_two()));
    let slot = function.values.push(Inst::new(Op::Alloca { size, align_log2: 4 }, POINTER, &[], line));
    call.args.insert(0, slot);
    function.append(block, call);
    for (index, result) in (0..).zip(results) {
        let address = member(function, block, slot, result, line);
        let load = Inst::new(Op::Load(access(results).at_offset(result.offset.into())), result.ty, &[address], line);
        if results.len() == 1 {
            function[value] = load;
            function[block].insts.push(value);
        } else {
            loaded.insert((value, index), function.append(block, load));
        }
    }
    slot
}
