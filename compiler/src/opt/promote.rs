//! Keeps small stack objects in registers.
//!
//! An object whose address only reaches loads and stores becomes one vector variable, and the address itself becomes
//! 0, so that each pointer into it is an offset. Every join gets a phi. The sweeps that follow fold constant offsets
//! into plain values, turn the others into selections, and drop the phis that choose nothing.

use std::mem::take;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::origin::{Origin, bases, trace};
use crate::ir::{Args, Block, Function, Inst, Op, Type, Value, reverse_postorder};

/// The most elements of an object whose offsets are all constant, and of one with others.
const MAX_ELEMENTS: u32 = 128;
const MAX_INDEXED_ELEMENTS: u32 = 16;
/// The most phis that are made for one function.
const MAX_PHIS: usize = 1 << 16;

/// Gives whether any object was promoted.
pub fn promote_allocas(function: &mut Function) -> bool {
    let is_alloca = |value: Value| matches!(function[value].op, Op::Alloca { .. });
    let allocas: Vec<Value> =
        function[function.entry()].insts.iter().copied().filter(|&value| is_alloca(value)).collect();
    if allocas.is_empty() {
        return false;
    }
    let order = reverse_postorder(function);
    let roots = trace(function, &order, |value| is_alloca(value).then_some(value));
    let shapes = shapes(function, &roots);
    let joins = order.iter().filter(|&&block| function[block].preds.len() > 1).count();
    let mut phis = 0;
    let variable = |alloca: Value| {
        let Op::Alloca { size, .. } = function[alloca].op else { return None };
        let shape = shapes.get(&alloca).filter(|shape| !shape.escapes)?;
        let lanes = size.div_ceil(shape.granule);
        phis += joins * lanes as usize + order.len();
        let fits = (1..=if shape.is_indexed { MAX_INDEXED_ELEMENTS } else { MAX_ELEMENTS }).contains(&lanes);
        (fits && phis <= MAX_PHIS).then(|| (alloca, Type::int(8 * shape.granule).vector(lanes)))
    };
    let variables: Vec<(Value, Type)> = allocas.into_iter().filter_map(variable).collect();
    if !variables.is_empty() {
        rewrite(function, &order, &roots, &variables);
    }
    !variables.is_empty()
}

/// How an object is accessed.
struct Shape {
    /// The bytes that every access is a multiple of, in size and offset.
    granule: u32,
    is_indexed: bool,
    escapes: bool,
}

fn shapes(function: &Function, roots: &[Origin<Value>]) -> FxHashMap<Value, Shape> {
    let (mut shapes, uses) = (FxHashMap::default(), super::demand::live_uses(function));
    for value in function.insts().filter(|value| uses[value.index()] > 0) {
        let inst = &function[value];
        for (index, (&arg, root)) in inst.args.iter().map(|arg| (arg, roots[arg.index()])).enumerate() {
            let Origin::One(alloca) = root else { continue };
            let shape = shapes.entry(alloca).or_insert(Shape { granule: 4, is_indexed: false, escapes: false });
            match inst.op {
                Op::Load(access) | Op::Store(access) if index == 0 && access.is_simple() => {
                    let bytes = inst.args.get(1).map_or(inst.ty, |&stored| function.ty(stored)).bytes();
                    let offset = match &function[arg].args[..] {
                        _ if arg == alloca => Some(0),
                        &[base, offset] if base == alloca && function[arg].op == Op::PtrAdd => {
                            function.constant(offset)
                        }
                        _ => None,
                    };
                    let Op::Alloca { align_log2, .. } = function[alloca].op else { continue };
                    let step = offset.map_or(access.align().min(1 << align_log2), |offset| offset as u32);
                    shape.granule = 1 << (shape.granule | bytes | step).trailing_zeros();
                    shape.is_indexed |= offset.is_none();
                }
                _ => {
                    shape.escapes |=
                        !bases(inst).contains(&arg) || roots[value.index()] != root || inst.ty != function.ty(arg)
                }
            }
        }
    }
    shapes
}

fn rewrite(function: &mut Function, order: &[Block], roots: &[Origin<Value>], variables: &[(Value, Type)]) {
    let slots: FxHashMap<Value, usize> =
        variables.iter().enumerate().map(|(slot, &(alloca, _))| (alloca, slot)).collect();
    let mut at_end = SecondaryMap::<Block, Vec<Value>>::new();
    let mut phis = Vec::new();
    for &block in order {
        let old = take(&mut function[block].insts);
        let mut current: Vec<Value> = match function[block].preds[..] {
            [] => variables.iter().map(|&(_, ty)| function.make_undef(ty)).collect(),
            [pred] => at_end[pred].clone(),
            _ => variables.iter().map(|&(_, ty)| function.append(block, Inst::new(Op::Phi, ty, &[], 0))).collect(),
        };
        phis.extend(function[block].insts.iter().enumerate().map(|(slot, &phi)| (block, slot, phi)));
        for value in old {
            let inst = &function[value];
            let root = inst
                .args
                .first()
                .filter(|_| matches!(inst.op, Op::Load(_) | Op::Store(_)))
                .and_then(|arg| roots[arg.index()].get());
            match root.and_then(|root| slots.get(&root)) {
                Some(&slot) => access(function, block, value, &mut current[slot]),
                None if slots.contains_key(&value) => {
                    let zero = function.make_constant(Type::I32, 0);
                    function[value] = Inst::new(Op::Bitcast, function.ty(value), &[zero], 0);
                    function[block].insts.push(value);
                }
                None => function[block].insts.push(value),
            }
        }
        at_end[block] = current;
    }
    for (block, slot, phi) in phis {
        function[phi].args = function[block].preds.iter().map(|&pred| at_end[pred][slot]).collect();
    }
}

/// Turns a load or store into operations on the lanes of `variable`.
fn access(function: &mut Function, block: Block, value: Value, variable: &mut Value) {
    let Inst { args, ty, line, .. } = function[value].clone();
    let (whole, stored) = (function.ty(*variable), args.get(1).copied());
    let (element, bits) = (whole.element(), stored.map_or(ty, |stored| function.ty(stored)).bits());
    let pieces = element.vector(bits / element.bits());
    let numbers: Args = (0..pieces.lanes()).map(|number| function.make_constant(Type::I32, number.into())).collect();
    let shift = function.make_constant(Type::I32, element.bytes().trailing_zeros().into());
    let mut emit = |op, ty, args: &[Value]| function.append(block, Inst::new(op, ty, args, line));
    let offset = emit(Op::Bitcast, Type::I32, &args[..1]);
    let first = emit(Op::LShr, Type::I32, &[offset, shift]);
    let stored = stored.map(|stored| emit(Op::Bitcast, pieces, &[stored]));
    let mut loaded = Args::new();
    for number in numbers {
        let lane = emit(Op::Add, Type::I32, &[first, number]);
        match stored.map(|stored| emit(Op::ExtractElement, element, &[stored, number])) {
            Some(piece) => *variable = emit(Op::InsertElement, whole, &[*variable, piece, lane]),
            None => loaded.push(emit(Op::ExtractElement, element, &[*variable, lane])),
        }
    }
    if stored.is_none() {
        let joined = emit(Op::BuildVector, pieces, &loaded);
        function[value] = Inst::new(Op::Bitcast, ty, &[joined], line);
        function[block].insts.push(value);
    }
}
