//! Calls of `llvm.*`: each becomes an operation whose operands are known to have the right types.

use smallvec::SmallVec;

use super::Parser;
use super::lexer::{Token, string};
use super::memory::atomic_op;
use super::types::Ty;
use crate::Result;
use crate::ir::{
    Access, AccessFlags, AddressSpace, Args, AtomicOp, Buffer, BufferFormat, BufferKind, Flags, FloatPredicate,
    IntPredicate, Intrinsic, Op, Ordering, Param, Scope, Type, Value,
};

/// A call being read.
pub(super) struct Site<'a> {
    pub token: Token<'a>,
    pub results: SmallVec<Type, 2>,
    pub params: Vec<Param>,
    pub args: Args,
    pub flags: Flags,
}

/// The operation and signature of an intrinsic that every target has.
///
/// Besides the letters of the target's table, `I` and `R` are an integer or floating-point type or a vector of one,
/// the same throughout the call; `B` and `M` are i1 and any integer in the shape of the first operand.
fn generic(name: &str) -> Option<(Op, &'static str)> {
    Some(match name {
        "fabs" => (Op::FAbs, "R:R"),
        "fma" => (Op::Fma, "R:RRR"),
        "fmuladd" => (Op::FMulAdd, "R:RRR"),
        "minnum" => (Op::MinNum, "R:RR"),
        "maxnum" => (Op::MaxNum, "R:RR"),
        "minimum" => (Op::Minimum, "R:RR"),
        "maximum" => (Op::Maximum, "R:RR"),
        "minimumnum" => (Op::MinimumNum, "R:RR"),
        "maximumnum" => (Op::MaximumNum, "R:RR"),
        "copysign" => (Op::CopySign, "R:RR"),
        "canonicalize" => (Op::Canonicalize, "R:R"),
        "floor" => (Op::Floor, "R:R"),
        "ceil" => (Op::Ceil, "R:R"),
        "trunc" => (Op::FTrunc, "R:R"),
        "rint" | "nearbyint" | "roundeven" => (Op::RoundEven, "R:R"),
        "round" => (Op::Round, "R:R"),
        "sqrt" => (Op::Sqrt, "R:R"),
        "exp" => (Op::Exp, "R:R"),
        "exp2" => (Op::Exp2, "R:R"),
        "exp10" => (Op::Exp10, "R:R"),
        "log" => (Op::Log, "R:R"),
        "log2" => (Op::Log2, "R:R"),
        "log10" => (Op::Log10, "R:R"),
        "sin" => (Op::Sin, "R:R"),
        "cos" => (Op::Cos, "R:R"),
        "pow" => (Op::Pow, "R:RR"),
        "powi" => (Op::Powi, "R:RN"),
        "ldexp" | "amdgcn.ldexp" => (Op::Ldexp, "R:RM"),
        "frexp" => (Op::Frexp, "RM:R"),
        "is.fpclass" => (Op::IsFpClass, "B:R#"),
        "fptoui.sat" => (Op::FpToUiSat, "M:R"),
        "fptosi.sat" => (Op::FpToSiSat, "M:R"),
        "arithmetic.fence" => (Op::Freeze, "R:R"),
        "smin" => (Op::SMin, "I:II"),
        "smax" => (Op::SMax, "I:II"),
        "umin" => (Op::UMin, "I:II"),
        "umax" => (Op::UMax, "I:II"),
        "uadd.sat" => (Op::UAddSat, "I:II"),
        "usub.sat" => (Op::USubSat, "I:II"),
        "sadd.sat" => (Op::SAddSat, "I:II"),
        "ssub.sat" => (Op::SSubSat, "I:II"),
        "uadd.with.overflow" => (Op::UAddOverflow, "IB:II"),
        "usub.with.overflow" => (Op::USubOverflow, "IB:II"),
        "sadd.with.overflow" => (Op::SAddOverflow, "IB:II"),
        "ssub.with.overflow" => (Op::SSubOverflow, "IB:II"),
        "umul.with.overflow" => (Op::UMulOverflow, "IB:II"),
        "smul.with.overflow" => (Op::SMulOverflow, "IB:II"),
        "ctpop" => (Op::Ctpop, "I:I"),
        "bitreverse" => (Op::BitReverse, "I:I"),
        "bswap" => (Op::ByteSwap, "I:I"),
        "fshl" => (Op::FShl, "I:III"),
        "fshr" => (Op::FShr, "I:III"),
        "amdgcn.alignbit" => (Op::FShr, "i:iii"),
        "amdgcn.fmad.ftz" => (Op::FMad, "F:FFF"),
        "trap" | "ubsantrap" => (Op::Intrinsic(Intrinsic::Trap), ":"),
        "stacksave" => (Op::Intrinsic(Intrinsic::StackSave), "p:"),
        "stackrestore" => (Op::Intrinsic(Intrinsic::StackRestore), ":p"),
        "readcyclecounter" => (Op::Intrinsic(Intrinsic::CycleCounter), "l:"),
        "readsteadycounter" => (Op::Intrinsic(Intrinsic::SteadyCounter), "l:"),
        "debugtrap" => (Op::Intrinsic(Intrinsic::DebugTrap), ":"),
        _ => return None,
    })
}

/// The instruction that a matrix intrinsic is named after, and the signature of its `count` operands.
fn matrix(name: &str, count: usize) -> Option<(isa::Opcode, &'static str)> {
    let name = Some(name.trim_end_matches(".tied")).filter(|name| name.contains("mma") || name.contains("mfma"))?;
    let opcode = isa::Opcode::from_name(&format!("v_{}", name.replace('.', "_")))?;
    Some((opcode, crate::ir::matrix_operands(opcode, count)?))
}

fn reduction(name: &str) -> Option<Op> {
    Some(match name {
        "add" => Op::Add,
        "mul" => Op::Mul,
        "and" => Op::And,
        "or" => Op::Or,
        "xor" => Op::Xor,
        "fadd" => Op::FAdd,
        "fmul" => Op::FMul,
        "fmin" => Op::MinNum,
        "fmax" => Op::MaxNum,
        "fminimum" => Op::Minimum,
        "fmaximum" => Op::Maximum,
        "smin" | "smax" | "umin" | "umax" => generic(name)?.0,
        _ => return None,
    })
}

/// Whether an intrinsic only informs an optimiser or debugger.
fn is_hint(name: &str) -> bool {
    [
        "dbg.",
        "lifetime.",
        "invariant.start",
        "invariant.end",
        "experimental.noalias.scope.decl",
        "prefetch",
        "var.annotation",
    ]
    .iter()
    .any(|prefix| name.starts_with(prefix))
        || matches!(name, "assume" | "donothing" | "sideeffect" | "fake.use" | "amdgcn.unreachable")
        || matches!(name, "amdgcn.iglp.opt" | "amdgcn.sched.group.barrier")
}

/// `name` without its last part, if that part spells a type.
fn without_type_suffix(name: &str) -> Option<&str> {
    let (stem, suffix) = name.rsplit_once('.')?;
    let sized =
        matches!(suffix.as_bytes(), [b'i' | b'f' | b'v' | b'p' | b'a', b'0'..=b'9', ..] | [b'b', b'f', b'1', ..]);
    // LLVM renames an intrinsic after its operands, so tinygrad can spell the type as the IR does.
    let spelled = matches!(suffix, "half" | "bfloat" | "float" | "double");
    (sized || spelled || suffix.starts_with("sl_") || suffix.starts_with("s_") || suffix == "ptr").then_some(stem)
}

impl<'a> Parser<'a> {
    /// Reads from the name of an intrinsic to the end of its arguments.
    pub(super) fn intrinsic_call(&mut self, ty: Ty, flags: Flags) -> Result<Args> {
        let token = self.advance();
        let full_name = str::from_utf8(&token.text["llvm.".len()..]).unwrap_or_default();
        let results: SmallVec<_, _> = self.leaves(ty)?.iter().map(|leaf| leaf.0).collect();
        if is_hint(full_name) {
            self.skip_group()?;
            return Ok(results.iter().map(|&ty| self.function.make_undef(ty)).collect());
        }
        let unknown = |parser: &Self| parser.unsupported(token, format_args!("the intrinsic '{}'", string(token.text)));
        if full_name.starts_with("experimental.")
            || full_name.contains("_register")
            || full_name.starts_with("fptrunc.")
        {
            return Err(unknown(self));
        }
        let mut params = Vec::new();
        let args = self.arguments(&mut params)?;
        let site = Site { token, results, params, args, flags };
        for name in std::iter::successors(Some(full_name), |name| without_type_suffix(name)) {
            if let Some(values) = self.known_intrinsic(name, &site)? {
                return Ok(values);
            }
        }
        Err(unknown(self))
    }

    fn known_intrinsic(&mut self, name: &str, site: &Site<'_>) -> Result<Option<Args>> {
        let target_name = name.strip_prefix("amdgcn.");
        let row = target_name.filter(|name| !name.starts_with('$')).and_then(Intrinsic::from_name);
        if let Some((op, signature)) =
            row.map(|row| (Op::Intrinsic(row), row.info().signature)).or_else(|| generic(name))
        {
            let args = if name == "ubsantrap" { &[] } else { &site.args[..] };
            self.check_signature(site, args, signature)?;
            let first = self.body.insts.len();
            let values = self.emit_results(op, &site.results, args);
            self.function[self.body.insts[first]].flags = site.flags;
            return Ok(Some(values));
        }
        if let Some((opcode, operands)) = target_name.and_then(|name| matrix(name, site.args.len())) {
            self.check(site, &["T:", operands].concat())?;
            return Ok(Some(self.emit_results(Op::Matrix(opcode), &site.results, &site.args)));
        }
        match target_name {
            Some(name) if name.contains("buffer.") => self.buffer(name, site),
            Some(name) => self.rewritten_target_intrinsic(name, site).map(|value| self.results_of(site, value)),
            None if let Some(values) = self.composite_intrinsic(name, site)? => Ok(Some(values)),
            None => self.rewritten_intrinsic(name, site).map(|value| self.results_of(site, value)),
        }
    }

    fn results_of(&self, site: &Site<'_>, value: Option<Value>) -> Option<Args> {
        value.map(|value| site.results.iter().map(|_| value).collect())
    }

    pub(super) fn check(&self, site: &Site<'_>, signature: &str) -> Result<()> {
        self.check_signature(site, &site.args, signature)
    }

    fn check_signature(&self, site: &Site<'_>, args: &[Value], signature: &str) -> Result<()> {
        let (results, operands) = signature.split_once(':').unwrap_or_default();
        let shape = args.first().map_or(Type::I1, |&arg| self.function.ty(arg));
        let mut overload = None;
        let mut fits = |letter: u8, ty: Type, constant: bool| match letter {
            b'b' => ty == Type::I1,
            b's' => ty == Type::I16,
            b'i' => ty == Type::I32,
            b'l' => ty == Type::I64,
            b'h' => ty == Type::F16,
            b'f' => ty == Type::F32,
            b'd' => ty == Type::F64,
            b'S' => ty == Type::V2I16,
            b'H' => ty == Type::V2F16,
            b'Y' => ty == Type::V2BF16,
            b'Q' => ty == Type::V4I32,
            b'p' => ty.space().is_some() && !ty.is_vector(),
            b'N' => ty.is_int() && !ty.is_vector(),
            b'#' => ty.is_int() && constant,
            b'B' => ty == shape.with_element(Type::I1),
            b'M' => ty.is_int() && ty == shape.with_element(ty),
            b'F' => matches!(ty, Type::F16 | Type::F32 | Type::F64) && *overload.get_or_insert(ty) == ty,
            b'I' => ty.is_int() && *overload.get_or_insert(ty) == ty,
            b'R' => ty.is_float() && *overload.get_or_insert(ty) == ty,
            b'T' => *overload.get_or_insert(ty) == ty,
            _ => true,
        };
        let function = &self.function;
        let valid = (results.len(), operands.len()) == (site.results.len(), args.len())
            && results.bytes().zip(&site.results).all(|(letter, &ty)| fits(letter, ty, false))
            && operands
                .bytes()
                .zip(args)
                .all(|(letter, &arg)| fits(letter, function.ty(arg), function.constant(arg).is_some()));
        self.require(site.token, valid)
    }

    /// The value of an operand that the signature says is constant.
    pub(super) fn immediate(&self, site: &Site<'_>, position: usize) -> u64 {
        self.function.constant(site.args[position]).unwrap_or_default()
    }

    /// Intrinsics of every target that are other operations under another name.
    fn rewritten_intrinsic(&mut self, name: &str, site: &Site<'_>) -> Result<Option<Value>> {
        let (args, ty) = (&site.args[..], site.results.first().copied().unwrap_or(Type::VOID));
        Ok(Some(match name {
            "abs" | "ctlz" | "cttz" => {
                self.check(site, "I:I#")?;
                let op = [("abs", Op::Abs), ("ctlz", Op::Ctlz)]
                    .iter()
                    .find(|row| row.0 == name)
                    .map_or(Op::Cttz, |row| row.1);
                let flags = if self.immediate(site, 1) != 0 { Flags::ZERO_POISON } else { Flags::empty() };
                self.emit_flagged(op, ty, &args[..1], flags)
            }
            "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => {
                let fills = name.starts_with("memset");
                self.check(site, if fills { ":pNN#" } else { ":ppN#" })?;
                let mut access = Access::aligned(site.params[0].align);
                access.flags.set(AccessFlags::VOLATILE, self.immediate(site, 3) != 0);
                let source = Access::aligned(site.params[1].align).align_log2;
                let copy = if name == "memmove" { Op::MemMove(access, source) } else { Op::MemCopy(access, source) };
                self.require(site.token, !fills || self.function.ty(args[1]) == Type::I8)?;
                self.emit(if fills { Op::MemSet(access) } else { copy }, Type::VOID, &args[..3])
            }
            "expect" => self.check(site, "T:TT").map(|()| args[0])?,
            "launder.invariant.group" | "strip.invariant.group" | "ssa.copy" => {
                self.check(site, "T:T").map(|()| args[0])?
            }
            "ptrmask" => {
                self.check(site, "T:TM")?;
                let mask_type = self.function.ty(args[1]);
                self.require(site.token, ty.space().is_some() && ty.bits() == mask_type.bits())?;
                let address = self.emit(Op::Bitcast, mask_type, &args[..1]);
                let masked = self.emit(Op::And, mask_type, &[address, args[1]]);
                self.emit(Op::Bitcast, ty, &[masked])
            }
            "lround" | "llround" | "lrint" | "llrint" => {
                self.check(site, "M:R")?;
                let op = if name.ends_with("round") { Op::Round } else { Op::RoundEven };
                let rounded = self.emit(op, self.function.ty(args[0]), args);
                self.emit(Op::FpToSi, ty, &[rounded])
            }
            "convert.from.fp16" => {
                self.check(site, "F:s")?;
                self.require(site.token, ty != Type::F16)?;
                let half = self.emit(Op::Bitcast, Type::F16, args);
                self.emit(Op::FpExt, ty, &[half])
            }
            "convert.to.fp16" => {
                self.check(site, "s:F")?;
                self.require(site.token, self.function.ty(args[0]) != Type::F16)?;
                let half = self.emit(Op::FpTrunc, Type::F16, args);
                self.emit(Op::Bitcast, ty, &[half])
            }
            _ => match name.strip_prefix("vector.reduce.").and_then(|name| reduction(name.split('.').next()?)) {
                Some(op) => self.reduce(op, site, ty)?,
                None => return Ok(None),
            },
        }))
    }

    fn reduce(&mut self, op: Op, site: &Site<'_>, ty: Type) -> Result<Value> {
        let ordered = matches!(op, Op::FAdd | Op::FMul);
        let float = ordered || matches!(op, Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum);
        self.check(
            site,
            if ordered {
                "R:R*"
            } else if float {
                "R:*"
            } else {
                "I:*"
            },
        )?;
        let vector = site.args[usize::from(ordered)];
        let vector_type = self.function.ty(vector);
        self.require(site.token, vector_type.is_vector() && vector_type.element() == ty)?;
        let mut total = ordered.then(|| site.args[0]);
        for lane in 0..vector_type.lanes() {
            let lane = self.function.make_constant(Type::I32, lane.into());
            let element = self.emit(Op::ExtractElement, ty, &[vector, lane]);
            total = Some(total.map_or(element, |total| self.emit_flagged(op, ty, &[total, element], site.flags)));
        }
        Ok(total.unwrap_or(vector))
    }

    /// Intrinsics of AMD GPUs, current and retired, that are other operations under another name.
    fn rewritten_target_intrinsic(&mut self, name: &str, site: &Site<'_>) -> Result<Option<Value>> {
        let (args, ty) = (&site.args[..], site.results.first().copied().unwrap_or(Type::VOID));
        Ok(Some(match name {
            "global.atomic.fadd" if ty == Type::VOID => {
                self.check(site, ":pR")?;
                self.require(site.token, self.function.ty(args[0]) == Type::ptr(AddressSpace::GLOBAL))?;
                self.emit(Op::GlobalAtomicFAdd, ty, args)
            }
            "icmp" | "fcmp" => {
                self.check(site, "N:TT#")?;
                let (number, operand) = (self.immediate(site, 2) as usize, self.function.ty(args[0]));
                self.require(site.token, !operand.is_vector() && operand.is_float() == (name == "fcmp"))?;
                let compare = match name {
                    "icmp" => IntPredicate::ALL.get(number.wrapping_sub(32)).map(|&predicate| Op::ICmp(predicate)),
                    _ => FloatPredicate::ALL.get(number).map(|&predicate| Op::FCmp(predicate)),
                };
                let Some(compare) = compare else { return Ok(Some(self.function.make_undef(ty))) };
                let condition = self.emit(compare, Type::I1, &args[..2]);
                self.emit(Op::Intrinsic(Intrinsic::Ballot), ty, &[condition])
            }
            "mov.dpp" => {
                self.check(site, "T:T####")?;
                self.emit(Op::Intrinsic(Intrinsic::UpdateDpp), ty, &[&args[..1], args].concat())
            }
            _ => {
                let families = ["global.atomic.", "flat.atomic.", "atomic.", "ds."];
                let operation = families.iter().find_map(|family| name.strip_prefix(family));
                let Some(op) = operation.and_then(|operation| atomic_op(operation.as_bytes())) else { return Ok(None) };
                self.retired_atomic(op, site, ty)?
            }
        }))
    }

    /// An atomic intrinsic as the `atomicrmw` that selects the same instruction.
    fn retired_atomic(&mut self, op: AtomicOp, site: &Site<'_>, ty: Type) -> Result<Value> {
        let full = site.args.len() == 5;
        self.check(site, if full { "T:pT###" } else { "T:pT" })?;
        let counts = matches!(op, AtomicOp::CondSub | AtomicOp::SubSat);
        let ordering = match if full { self.immediate(site, 2) } else { 0 } {
            _ if counts => Ordering::Monotonic,
            2 => Ordering::Monotonic,
            4 => Ordering::Acquire,
            5 => Ordering::Release,
            6 => Ordering::AcqRel,
            _ => Ordering::SeqCst,
        };
        let mut flags = AccessFlags::NO_FINE_GRAINED_MEMORY | AccessFlags::NOT_PRIVATE;
        flags.set(AccessFlags::IGNORE_DENORMAL_MODE, op == AtomicOp::FAdd && ty == Type::F32);
        flags.set(AccessFlags::VOLATILE, full && self.immediate(site, 4) != 0);
        let scope = if counts { Scope::SingleThread } else { Scope::Agent };
        let access = Access { ordering, scope, flags, ..Access::aligned(ty.bytes()) };
        // Before bfloat was a type, a pair of them was passed as integers.
        let data_type = if op.is_float() && ty == Type::V2I16 { Type::V2BF16 } else { ty };
        self.require(site.token, if op.is_float() { data_type.is_float() } else { data_type.is_int() })?;
        let data = self.emit(Op::Bitcast, data_type, &site.args[1..2]);
        let old = self.emit(Op::AtomicRmw(op, access), data_type, &[site.args[0], data]);
        Ok(self.emit(Op::Bitcast, ty, &[old]))
    }

    /// The family `{raw,struct}[.ptr].{buffer,tbuffer,atomic.buffer}.*`, and LLVM 9's `buffer.atomic.*`.
    fn buffer(&mut self, name: &str, site: &Site<'_>) -> Result<Option<Args>> {
        let (style, operation) = match name.split_once('.') {
            Some((style @ ("raw" | "struct"), rest)) => (style, rest.strip_prefix("ptr.").unwrap_or(rest)),
            _ if name.starts_with("buffer.atomic.") => ("retired", name),
            _ => return Ok(None),
        };
        let Some((kind, mut format)) = buffer_operation(operation) else { return Ok(None) };
        let (results, data) = match kind {
            BufferKind::Load | BufferKind::AtomicLoad if site.results.len() == 2 => ("*i", ""),
            BufferKind::Load | BufferKind::AtomicLoad => ("*", ""),
            BufferKind::Atomic(_) if !site.results.is_empty() => ("T", "T"),
            BufferKind::Store | BufferKind::Atomic(_) => ("", "T"),
            BufferKind::CmpSwap => ("T", "TT"),
            BufferKind::LoadToLds => ("", ""),
        };
        let (to_lds, typed) = (kind == BufferKind::LoadToLds, matches!(format, BufferFormat::Typed(_)));
        let address = if style == "struct" { "iii" } else { "ii" };
        let (lds, extra) = (if to_lds { "p#" } else { "" }, if to_lds || typed { "#" } else { "" });
        self.check(site, &[results, ":", data, "*", lds, address, extra, "#"].concat())?;
        let (args, zero) = (&site.args[..], self.function.make_constant(Type::I32, 0));
        let resource = args[data.len()];
        let resource_types = [Type::V4I32, Type::ptr(AddressSpace::BUFFER_RESOURCE)];
        self.require(site.token, resource_types.contains(&self.function.ty(resource)))?;
        let (at, last) = (&args[data.len() + 1 + lds.len()..], args.len() - 1);
        let mut aux = self.immediate(site, last) as u32;
        let mut operands = Args::inline(match style {
            "raw" => [resource, zero, at[0], at[1]],
            "struct" => [resource, at[0], at[1], at[2]],
            _ => [resource, at[0], at[1], zero],
        });
        if style == "retired" {
            // The last operand was `slc` alone.
            aux <<= 1;
        }
        if typed {
            format = BufferFormat::Typed(self.immediate(site, last - 1) as u8);
        }
        operands.extend(&args[..data.len()]);
        if to_lds {
            operands.extend([args[1], args[2], args[last - 1]]);
        }
        let indexed = style == "struct" || operands[Buffer::INDEX] != zero;
        Ok(Some(self.emit_results(Op::Buffer(Buffer { kind, format, indexed, aux }), &site.results, &operands)))
    }
}

fn buffer_operation(name: &str) -> Option<(BufferKind, BufferFormat)> {
    Some(match name {
        "buffer.load" => (BufferKind::Load, BufferFormat::None),
        "buffer.load.format" => (BufferKind::Load, BufferFormat::Resource),
        "buffer.load.lds" => (BufferKind::LoadToLds, BufferFormat::None),
        "tbuffer.load" => (BufferKind::Load, BufferFormat::Typed(0)),
        "atomic.buffer.load" => (BufferKind::AtomicLoad, BufferFormat::None),
        "buffer.store" => (BufferKind::Store, BufferFormat::None),
        "buffer.store.format" => (BufferKind::Store, BufferFormat::Resource),
        "tbuffer.store" => (BufferKind::Store, BufferFormat::Typed(0)),
        "buffer.atomic.cmpswap" => (BufferKind::CmpSwap, BufferFormat::None),
        _ => (BufferKind::Atomic(atomic_op(name.strip_prefix("buffer.atomic.")?.as_bytes())?), BufferFormat::None),
    })
}
