//! Addresses, loads, stores and atomics. A struct or array is accessed leaf by leaf.

use super::lexer::{Tok, string};
use super::types::Ty;
use super::{Parser, one};
use crate::Result;
use crate::ir::{
    Access, AccessFlags, AddressSpace, Args, AtomicOp, Flags, IntPredicate, Op, Ordering, Scope, Type, Value,
};

fn ordering(word: &[u8]) -> Option<Ordering> {
    Some(match word {
        b"unordered" => Ordering::Unordered,
        b"monotonic" => Ordering::Monotonic,
        b"acquire" => Ordering::Acquire,
        b"release" => Ordering::Release,
        b"acq_rel" => Ordering::AcqRel,
        b"seq_cst" => Ordering::SeqCst,
        _ => return None,
    })
}

/// The operation that `atomicrmw` or a buffer intrinsic calls `word`.
pub fn atomic_op(word: &[u8]) -> Option<AtomicOp> {
    Some(match word {
        b"xchg" | b"swap" => AtomicOp::Swap,
        b"add" => AtomicOp::Add,
        b"sub" => AtomicOp::Sub,
        b"and" => AtomicOp::And,
        b"nand" => AtomicOp::Nand,
        b"or" => AtomicOp::Or,
        b"xor" => AtomicOp::Xor,
        b"min" | b"smin" => AtomicOp::SMin,
        b"max" | b"smax" => AtomicOp::SMax,
        b"umin" => AtomicOp::UMin,
        b"umax" => AtomicOp::UMax,
        b"uinc_wrap" | b"inc" => AtomicOp::Inc,
        b"udec_wrap" | b"dec" => AtomicOp::Dec,
        b"usub_cond" | b"cond.sub.u32" => AtomicOp::CondSub,
        b"usub_sat" | b"csub" => AtomicOp::SubSat,
        b"fadd" => AtomicOp::FAdd,
        b"fsub" => AtomicOp::FSub,
        b"fmin" | b"fmin.num" => AtomicOp::FMin,
        b"fmax" | b"fmax.num" => AtomicOp::FMax,
        b"fminimum" => AtomicOp::FMinimum,
        b"fmaximum" => AtomicOp::FMaximum,
        _ => return None,
    })
}

impl Parser<'_> {
    /// The operands of `getelementptr`, as a sum of scaled indices and then one constant.
    pub(super) fn address(&mut self, flags: Flags) -> Result<Value> {
        let mut ty = self.any_type()?;
        self.expect(b',')?;
        let (token, mut pointer) = (self.token, self.typed_value()?);
        let space = self.function.ty(pointer).space().ok_or_else(|| self.error(token, "expected a pointer"))?;
        let (mut constant, mut outermost) = (0_u64, true);
        while self.more_operands() {
            let (token, index) = (self.token, self.typed_value()?);
            let (index_type, pointer_type) = (self.function.ty(index), self.function.ty(pointer));
            if !index_type.is_int()
                || index_type.is_vector() && pointer_type.is_vector() && index_type.lanes() != pointer_type.lanes()
            {
                return Err(self.error(token, "this is not a valid index"));
            }
            pointer = self.splat(pointer, index_type);
            let element = if std::mem::take(&mut outermost) { Some(ty) } else { self.element(ty) };
            if let Some(element) = element {
                ty = element;
                match self.function.signed_constant(index) {
                    Some(index) => constant = constant.wrapping_add(self.size(ty).wrapping_mul(index as u64)),
                    None => pointer = self.scaled_add(pointer, index, self.size(ty), space, flags),
                }
                continue;
            }
            let inst = &self.function[index];
            let position = self.function.constant(if inst.op == Op::BuildVector { inst.args[0] } else { index });
            let member = position.and_then(|position| self.member(ty, position));
            let member = member.ok_or_else(|| self.error(token, "there is no such member"))?;
            (ty, constant) = (member.ty, constant.wrapping_add(member.offset));
        }
        Ok(self.offset_by(pointer, constant, flags))
    }

    fn scaled_add(&mut self, pointer: Value, index: Value, size: u64, space: AddressSpace, flags: Flags) -> Value {
        let pointer_type = self.function.ty(pointer);
        let ty = pointer_type.with_element(space.offset_type());
        let index = self.splat(index, ty);
        let mut offset = self.convert_int(index, ty, Op::SExt);
        if size != 1 {
            let size = self.filled(ty, size.into());
            let signed = if flags.contains(Flags::INBOUNDS) { Flags::NSW } else { Flags::empty() };
            offset = self.emit_flagged(Op::Mul, ty, &[offset, size], signed | flags & Flags::NUW);
        }
        self.emit_flagged(Op::PtrAdd, pointer_type, &[pointer, offset], flags)
    }

    fn offset_by(&mut self, pointer: Value, bytes: u64, flags: Flags) -> Value {
        let ty = self.function.ty(pointer);
        let Some(space) = ty.space().filter(|_| bytes != 0) else { return pointer };
        let offset = self.filled(ty.with_element(space.offset_type()), bytes.into());
        self.emit_flagged(Op::PtrAdd, ty, &[pointer, offset], flags)
    }

    fn pointer(&mut self) -> Result<Value> {
        let (token, pointer) = (self.token, self.typed_value()?);
        let ty = self.function.ty(pointer);
        if ty.space().is_none() || ty.is_vector() { Err(self.error(token, "expected a pointer")) } else { Ok(pointer) }
    }

    fn volatility(&mut self) -> Access {
        let flags = if self.eat_word("volatile") { AccessFlags::VOLATILE } else { AccessFlags::empty() };
        Access { flags, ..Access::default() }
    }

    fn synchronisation(&mut self, access: &mut Access) -> Result<()> {
        if self.eat_word("syncscope") {
            self.expect(b'(')?;
            let token = self.expect_token(Tok::Text, "the name of a scope")?;
            self.expect(b')')?;
            let name = token.text.strip_suffix(b"one-as").map(|name| name.strip_suffix(b"-").unwrap_or(name));
            access.flags.set(AccessFlags::ONE_ADDRESS_SPACE, name.is_some());
            access.scope = match name.unwrap_or(token.text) {
                b"" => Scope::System,
                b"agent" => Scope::Agent,
                b"workgroup" => Scope::Workgroup,
                b"wavefront" => Scope::Wavefront,
                b"singlethread" => Scope::SingleThread,
                _ => return Err(self.unsupported(token, format_args!("the scope '{}'", string(token.text)))),
            };
        }
        access.ordering = self.keyword(ordering).ok_or_else(|| self.expected("an ordering"))?;
        Ok(())
    }

    fn with_alignment(&mut self, access: Access, default: u32) -> Result<Access> {
        let align =
            if self.more_operands() { self.expect_word("align").and_then(|()| self.alignment())? } else { default };
        Ok(Access { align_log2: Access::aligned(align).align_log2, ..access })
    }

    /// What follows the operands of a load or store; `forbidden` is the ordering that it cannot have.
    fn plain_access(&mut self, mut access: Access, atomic: bool, ty: Ty, forbidden: Ordering) -> Result<Access> {
        let token = self.token;
        if atomic {
            self.synchronisation(&mut access)?;
            if [forbidden, Ordering::AcqRel].contains(&access.ordering) || matches!(ty, Ty::Aggregate(_)) {
                return Err(self.error(token, "this access cannot have this ordering"));
            }
        }
        self.with_alignment(access, self.align(ty))
    }

    pub(super) fn load(&mut self) -> Result<Args> {
        let (atomic, access, ty) = (self.eat_word("atomic"), self.volatility(), self.any_type()?);
        self.expect(b',')?;
        let pointer = self.pointer()?;
        let access = self.plain_access(access, atomic, ty, Ordering::Release)?;
        if let Ty::Simple(ty) = ty
            && ty != Type::VOID
        {
            return Ok(one(self.emit(Op::Load(access), ty, &[pointer])));
        }
        let leaves = self.leaves(ty)?;
        let load = |&(ty, offset): &(Type, u64)| {
            let pointer = self.offset_by(pointer, offset, Flags::INBOUNDS | Flags::NUW);
            self.emit(Op::Load(access.at_offset(offset)), ty, &[pointer])
        };
        Ok(leaves.iter().map(load).collect())
    }

    pub(super) fn store(&mut self) -> Result<()> {
        let (atomic, access, ty) = (self.eat_word("atomic"), self.volatility(), self.any_type()?);
        let values = self.values(ty)?;
        self.expect(b',')?;
        let pointer = self.pointer()?;
        let access = self.plain_access(access, atomic, ty, Ordering::Acquire)?;
        for ((_, offset), value) in self.leaves(ty)?.into_iter().zip(values) {
            let pointer = self.offset_by(pointer, offset, Flags::INBOUNDS | Flags::NUW);
            self.emit(Op::Store(access.at_offset(offset)), Type::VOID, &[pointer, value]);
        }
        Ok(())
    }

    pub(super) fn atomic_rmw(&mut self) -> Result<Args> {
        let (mut access, token) = (self.volatility(), self.token);
        let op = self.keyword(atomic_op).ok_or_else(|| self.expected("an atomic operation"))?;
        let pointer = self.pointer()?;
        self.expect(b',')?;
        let value = self.typed_value()?;
        let ty = self.function.ty(value);
        self.require(token, op == AtomicOp::Swap || if op.is_float() { ty.is_float() } else { ty.is_int() })?;
        self.synchronisation(&mut access)?;
        let access = self.with_alignment(access, ty.bytes().next_power_of_two())?;
        Ok(Args::from([self.emit(Op::AtomicRmw(op, access), ty, &[pointer, value])]))
    }

    pub(super) fn cmpxchg(&mut self) -> Result<Args> {
        self.eat_word("weak");
        let (mut access, pointer) = (self.volatility(), self.pointer()?);
        self.expect(b',')?;
        let (token, expected) = (self.token, self.typed_value()?);
        let ty = self.function.ty(expected);
        if ty.is_float() || ty.is_vector() {
            return Err(self.error(token, "cmpxchg needs an integer or a pointer"));
        }
        self.expect(b',')?;
        let new = self.value_of_stated(ty)?;
        self.synchronisation(&mut access)?;
        access.ordering = match (access.ordering, self.keyword(ordering).ok_or_else(|| self.expected("an ordering"))?) {
            (_, Ordering::SeqCst) => Ordering::SeqCst,
            (Ordering::Monotonic, Ordering::Acquire) => Ordering::Acquire,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (success, _) => success,
        };
        let access = self.with_alignment(access, ty.bytes().next_power_of_two())?;
        let old = self.emit(Op::CmpXchg(access), ty, &[pointer, expected, new]);
        Ok(Args::from([old, self.emit(Op::ICmp(IntPredicate::Eq), Type::I1, &[old, expected])]))
    }

    pub(super) fn fence(&mut self) -> Result<()> {
        let mut access = Access::default();
        self.synchronisation(&mut access)?;
        self.emit(Op::Fence(access), Type::VOID, &[]);
        Ok(())
    }

    pub(super) fn alloca(&mut self) -> Result<Args> {
        let (token, ty) = (self.token, self.any_type()?);
        let (mut count, mut align, mut space) = (None, self.align(ty), AddressSpace::FLAT);
        while self.more_operands() {
            match self.word() {
                b"align" => align = self.skip_group().and_then(|()| self.alignment())?,
                b"addrspace" => space = self.address_space()?,
                _ => count = Some(self.typed_value()?),
            }
        }
        let known = count.map_or(Some(1), |count| self.function.constant(count));
        let size = u32::try_from(self.size(ty).saturating_mul(known.unwrap_or(1))).ok().filter(|&size| size < 1 << 30);
        let size = size.ok_or_else(|| self.error(token, "this alloca is larger than private memory"))?;
        let (align_log2, private) = (Access::aligned(align).align_log2, Type::ptr(AddressSpace::PRIVATE));
        let mut pointer = if known.is_some() && self.function.layout.len() == 1 {
            self.emit(Op::Alloca { size, align_log2 }, private, &[])
        } else {
            let mut operands =
                [size, 1 << align_log2.min(30)].map(|bytes| self.function.make_constant(Type::I32, bytes.into()));
            if let Some(count) = count.filter(|_| known.is_none()) {
                let from = self.function.ty(count);
                self.require(token, from.is_int() && !from.is_vector())?;
                let resize = match from.bits() {
                    ..32 => Op::ZExt,
                    32 => Op::Bitcast,
                    _ => Op::Trunc,
                };
                let count = self.emit(resize, Type::I32, &[count]);
                operands[0] = self.emit(Op::Mul, Type::I32, &[count, operands[0]]);
            }
            self.emit(Op::Intrinsic(crate::ir::Intrinsic::StackGrow), private, &operands)
        };
        if space != AddressSpace::PRIVATE {
            pointer = self.emit(Op::AddrSpaceCast, Type::ptr(space), &[pointer]);
        }
        Ok(Args::from([pointer]))
    }
}
