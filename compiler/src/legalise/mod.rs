//! Rewrites a function into the operations that selection has instructions for.
//!
//! The rules run inside [`opt::sweep`]. Each takes one step (a vector to its lanes, a wide integer to its halves, a
//! division to multiplications), and what it makes is folded and lowered in turn.
//!
//! # What selection receives
//!
//! - No operation from `UDiv` on in [`Op`], and no undefined or dead block.
//! - A value is an i1, or a bit pattern packed into 32-bit registers whose spare bits are undefined. Extensions and
//!   truncations go between any widths up to 64, and `Bitcast` is free.
//! - Integer arithmetic is on i32; sums, logic, shifts and comparisons also on i64; logic also on i1. Floating-point
//!   arithmetic is on f32 and f64. From gfx8 there are i16 and half, and from gfx9 pairs of them. Where
//!   the target has them, sums and products are on pairs of floats too.
//! - A shift of 32 or 64 bits takes its amount modulo the width. A conversion to i32 saturates, and NaN gives 0.
//!   `MinNum` and `MaxNum` are the instructions: their operands are already quiet where the mode needs it.
//! - Other vectors and wider integers are register tuples. Only memory operations, intrinsics, inline assembly,
//!   `Bitcast`, `BuildVector` and `ExtractElement` with a constant index touch them.
//! - The constant part of an address is the outermost `PtrAdd`. A load or store is one that its address space can do
//!   at its alignment, and an atomic is one that the target has an instruction for.
//! - Parameters, results and arguments are scalars of up to 64 bits or pairs of 16-bit values. A kernel has no
//!   parameters: it loads them. LDS variables are constants. Every `Alloca` is in the entry block.

mod abi;
mod atomic;
mod convert;
mod divide;
mod float;
mod integer;
mod intrinsic;
mod lds;
mod masked;
mod math;
mod memory;
mod merge;
mod pointer;
mod results;
mod switch;
mod transfer;
mod vector;
mod wide;

use isa::Target;

use crate::ir::{Flags, Function, Module, Op, Type};
use crate::opt::{self, Context, Expr, Lowering, Node, Stage};
use crate::pipeline::Options;
use crate::{Diagnostic, Result};

/// How often objects on the stack are promoted.
const MAX_ROUNDS: u32 = 3;
const MAX_TUPLE_BITS: u32 = 1024;
const LOWERING: Lowering = Lowering { parameters: abi::parameters, instruction: lower, symbol: lds::address };

/// Does the work that needs all of a module's functions at once.
pub fn prepare(module: &mut Module, functions: &mut [Function], target: &Target) -> Result<()> {
    lds::allocate(module, functions, target)
}

/// Legalises and simplifies one function.
pub fn run(function: &mut Function, module: &Module, target: &Target, options: &Options) -> Result<()> {
    results::demote(function, target);
    let cx = context(function, target, options);
    switch::lower(function);
    opt::simplify_cfg(function);
    opt::infer_address_spaces(function);
    opt::annotate_accesses(function, module);
    let mut known = opt::Knowledge::new(function);
    // Gives whether another sweep may find more.
    let mut sweep = |function: &mut Function, stage| {
        Ok(opt::sweep(function, &mut known, &cx, stage, &LOWERING)? | opt::simplify_cfg(function))
    };
    sweep(function, Stage::Early)?;
    // A pointer that was stored in one promoted object may be all that kept another in memory.
    for _ in 0..MAX_ROUNDS {
        if !opt::promote_allocas(function) {
            break;
        }
        opt::remove_dead_code(function);
        sweep(function, Stage::Middle)?;
    }
    merge::run(function, &cx);
    if sweep(function, Stage::Late)? {
        sweep(function, Stage::Late)?;
    }
    opt::remove_dead_code(function);
    opt::skip_empty_blocks(function);
    known.publish(function);
    if options.verify { verify(function) } else { Ok(()) }
}

fn context<'a>(function: &Function, target: &'a Target, options: &Options) -> Context<'a> {
    let attributes = &function.attributes;
    let promises = [
        ("unsafe-fp-math", Flags::CONTRACT | Flags::AFN | Flags::ARCP | Flags::REASSOC),
        ("approx-func-fp-math", Flags::AFN),
        ("no-nans-fp-math", Flags::NNAN),
        ("no-infs-fp-math", Flags::NINF),
        ("no-signed-zeros-fp-math", Flags::NSZ),
    ];
    let sizes = function.required_work_group_size.unwrap_or([crate::abi::max_work_group_size(function, target); 3]);
    Context {
        target,
        os: options.os,
        code_object_version: options.code_object_version,
        source_results: function.results.clone(),
        denormals: [Type::F32, Type::F64].map(|ty| attributes.denormals(ty)),
        ieee_mode: function.ieee_mode(),
        fast_math: promises.into_iter().filter(|(name, _)| attributes.is_true(name)).map(|(_, flags)| flags).collect(),
        max_workitem_id: sizes.map(|size| size.clamp(1, 1024) - 1),
    }
}

fn lower<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    match expr.op {
        Op::Br | Op::CondBr | Op::Unreachable | Op::Alloca { .. } | Op::ExtractValue(_) | Op::Fence(_) => None,
        Op::Matrix(_) => refuse_odd_tuples(expr),
        Op::FMul | Op::Fma if matches!(expr.ty, Type::F32 | Type::F64) => None,
        Op::FAdd | Op::FSub if matches!(expr.ty, Type::F32 | Type::F64) => float::fused(expr),
        Op::Ret | Op::Call(_) => abi::lower(expr).or_else(|| refuse_odd_tuples(expr)),
        Op::Load(_) | Op::Store(_) => memory::lower(expr),
        Op::Buffer(_) => memory::lower(expr).or_else(|| refuse_odd_tuples(expr)),
        Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::GlobalAtomicFAdd => atomic::lower(expr),
        Op::MemCopy(..) | Op::MemMove(..) | Op::MemSet(_) => Some(transfer::lower(expr)),
        Op::MaskedLoad(access) | Op::MaskedStore(access) => Some(masked::lower(expr, access)),
        Op::Intrinsic(intrinsic) => intrinsic::lower(expr, intrinsic).or_else(|| refuse_odd_tuples(expr)),
        Op::Select | Op::Freeze | Op::ExtractElement | Op::InsertElement | Op::Shuffle => vector::rearrange(expr),
        _ if expr.args[0].ty().is_vector() => vector::lanewise(expr),
        _ if expr.args[0].ty().space().is_some() => pointer::lower(expr),
        Op::FpExt | Op::FpTrunc | Op::UiToFp | Op::SiToFp => convert::lower(expr),
        Op::FpToUi | Op::FpToSi | Op::FpToUiSat | Op::FpToSiSat => convert::lower(expr),
        _ if expr.args[0].ty().is_float() => float::lower(expr),
        _ => integer::lower(expr),
    }
}

/// An instruction that stays as it is takes its operands and gives its results whole, so each must be a register tuple.
fn refuse_odd_tuples<'a>(expr: Expr<'a, '_>) -> Option<Node<'a>> {
    let is_odd = |ty: &Type| ty.bits() > MAX_TUPLE_BITS || ty.bits() > 64 && !ty.element_bits().is_multiple_of(8);
    let field = expr.b.function().fields(expr.ty).iter().copied().find(is_odd);
    let odd = expr.args.iter().map(|arg| arg.ty()).chain([expr.ty]).find(is_odd).or(field)?;
    Some(expr.b.unsupported(expr.ty, format_args!("a value of type '{odd}' in registers")))
}

/// Checks the function's structure, and that no arithmetic is left on a type without instructions.
fn verify(function: &Function) -> Result<()> {
    function.verify()?;
    for value in function.insts() {
        let inst = &function[value];
        let takes_tuples = inst.op.effects() != crate::ir::Effects::Pure
            || matches!(
                inst.op,
                Op::Bitcast | Op::BuildVector | Op::ExtractElement | Op::ExtractValue(_) | Op::Intrinsic(_)
            );
        let is_tuple = |ty: Type| ty.bits() > 64 || ty.is_vector() && ty.bits() > 32 && ty != Type::F32.vector(2);
        let types = || inst.args.iter().map(|&arg| function.ty(arg)).chain([inst.ty]);
        if inst.op.is_abstract() || !takes_tuples && types().any(is_tuple) {
            return Err(Diagnostic::new(inst.line, format!("legalisation left '{}' of type '{}'", inst.op, inst.ty)));
        }
    }
    Ok(())
}
