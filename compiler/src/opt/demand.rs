//! Which instructions are live, and which bits of their results are read.

use cranelift_entity::EntityRef;

use super::known::low_bits;
use super::{Expr, Node, Nodes, Stage};
use crate::ir::{Access, Block, Dominators, Flags, Function, Inst, Intrinsic, Op, Type, Value};

/// How many live instructions read each value. One with side effects counts as reading itself.
pub fn live_uses(function: &Function) -> Vec<u32> {
    let mut uses = vec![0_u32; function.values.len()];
    let mut pending = Vec::with_capacity(uses.len());
    for &block in &function.layout {
        for &value in function[block].insts.iter().filter(|&&value| function.must_run(value)) {
            uses[value.index()] = 1;
            pending.push(value);
        }
    }
    while let Some(value) = pending.pop() {
        for &arg in &function[value].args {
            if uses[arg.index()] == 0 {
                pending.push(arg);
            }
            uses[arg.index()] += 1;
        }
    }
    uses
}

/// Drops the instructions that nothing needs.
pub fn remove_dead_code(function: &mut Function) {
    let uses = live_uses(function);
    for &block in &function.layout {
        function.blocks[block].insts.retain(|value| uses[value.index()] > 0);
    }
}

/// How each value is read.
pub struct Usage {
    /// Like [`live_uses`], but what a phi takes from the end of a loop counts as read.
    pub counts: Vec<u32>,
    /// The bits that are read. For a value of more than 64 bits, they stand for its dwords.
    pub bits: Vec<u64>,
}

impl Usage {
    /// One walk backwards, which meets each value after all its readers but the phis of loops.
    pub fn new(function: &Function, dominators: &Dominators) -> Self {
        let mut usage = Self { counts: vec![0; function.values.len()], bits: vec![0; function.values.len()] };
        let phi_operands = |usage: &mut Self, block: Block, phi: Value, backwards: bool| {
            let edges = function[phi].args.iter().zip(&function[block].preds);
            edges
                .filter(|(_, pred)| dominators.precedes(**pred, block) != backwards)
                .for_each(|(&arg, _)| usage.read(arg, !0));
        };
        for &block in dominators.order() {
            function.phis(block).iter().for_each(|&phi| phi_operands(&mut usage, block, phi, true));
        }
        for &block in dominators.order().iter().rev() {
            for &value in function[block].insts.iter().rev() {
                let count = &mut usage.counts[value.index()];
                *count += u32::from(*count == 0 && function.must_run(value));
                match function[value].op {
                    _ if *count == 0 => {}
                    Op::Phi => phi_operands(&mut usage, block, value, false),
                    _ => usage.read_operands(function, value),
                }
            }
        }
        usage
    }

    #[inline]
    fn read(&mut self, value: Value, bits: u64) {
        self.counts[value.index()] += 1;
        self.bits[value.index()] |= bits;
    }

    fn read_operands(&mut self, function: &Function, value: Value) {
        use Op::*;
        let (inst, wanted) = (&function[value], self.bits[value.index()]);
        let is_selective = match inst.op {
            Add | Sub | Mul | Xor | Select | ZExt | SExt | AnyExt | Bitcast | BuildVector => wanted != !0,
            And | Or | Shl | LShr | AShr | FShr | Trunc | ExtractElement | Intrinsic(_) => true,
            _ => false,
        };
        if !is_selective {
            return inst.args.iter().for_each(|&arg| self.read(arg, !0));
        }
        let wanted = wanted & inst.ty.mask();
        for (index, &arg) in inst.args.iter().enumerate() {
            let bits = match inst.op {
                _ if self.bits[arg.index()] == !0 || function[arg].op.is_constant() => !0,
                Bitcast => wanted,
                ExtractElement if index == 0 => read_lane(function, inst, wanted),
                BuildVector if (1..=64).contains(&inst.ty.bits()) => wanted >> (index as u32 * inst.ty.element_bits()),
                _ if is_tracked(inst.ty) && is_tracked(function.ty(arg)) => read_bits(function, inst, index, wanted),
                _ => !0,
            };
            self.read(arg, bits);
        }
    }
}

fn read_lane(function: &Function, inst: &Inst, wanted: u64) -> u64 {
    let (vector, width) = (function.ty(inst.args[0]), inst.ty.bits());
    match function.constant(inst.args[1]).filter(|&lane| lane < vector.lanes().into()).map(|lane| lane as u32 * width) {
        Some(start) if vector.bits() <= 64 => wanted << start,
        Some(start) if vector.dwords() <= 64 => low_bits((start + width).div_ceil(32)) & !low_bits(start / 32),
        _ => !0,
    }
}

/// A load of only the part that is read, if that is smaller.
fn narrowed_load<'a>(expr: Expr<'a, '_>, access: Access, wanted: u64) -> Option<Node<'a>> {
    let Expr { b, ty, args, .. } = expr;
    let (lowest, end) = (wanted.trailing_zeros(), 64 - wanted.leading_zeros());
    // The scalar unit reads whole dwords.
    let least = if args[0].is_divergent() { 8 } else { 32 };
    let (start, size) = match ty.bits() {
        bits if wanted == 0 || bits % 32 != 0 || bits > 2048 => return None,
        ..=64 => [8, 16, 32]
            .into_iter()
            .map(|size| (lowest / size * size, size))
            .find(|&(start, size)| size >= least && end <= start + size)?,
        _ => (32 * lowest, 32 * (end.min(ty.dwords()) - lowest).next_power_of_two()),
    };
    if size >= ty.bits() || start + size > ty.bits() {
        return None;
    }
    let piece = if size < 32 { Type::int(size) } else { Type::I32.repeated(size / 32) };
    let loaded = b.emit(Op::Load(access.at_offset((start / 8).into())), piece, &[args[0].offset((start / 8).into())]);
    let mut parts = std::iter::repeat_n(b.undef(piece.element()), (ty.bits() / piece.element_bits()) as usize)
        .collect::<Nodes<'_>>();
    parts[(start / piece.element_bits()) as usize..][..piece.lanes() as usize]
        .copy_from_slice(&loaded.pieces(piece.element()));
    Some(if size < 32 && start % 32 == 0 && ty == Type::I32 { loaded.low(ty) } else { b.join(&parts, ty) })
}

fn is_tracked(ty: Type) -> bool {
    !ty.is_vector() && (1..=64).contains(&ty.bits())
}

/// The bits of an operand that the `wanted` bits of the result depend on.
fn read_bits(function: &Function, inst: &Inst, index: usize, wanted: u64) -> u64 {
    let (width, constant) = (inst.ty.bits(), inst.args.get(1).and_then(|&arg| function.constant(arg)));
    let amount = constant.filter(|&amount| amount < width.into());
    let up_to_highest = low_bits(64 - wanted.leading_zeros());
    let keeps_flags = wanted == inst.ty.mask() && inst.flags.intersects(Flags::NUW | Flags::NSW);
    match (inst.op, index) {
        (Op::And, 0) => wanted & constant.unwrap_or(!0),
        (Op::Or, 0) if wanted != inst.ty.mask() || !inst.flags.contains(Flags::DISJOINT) => {
            wanted & !constant.unwrap_or(0)
        }
        (Op::And | Op::Or | Op::Xor | Op::Trunc | Op::ZExt | Op::AnyExt, _) | (Op::Select, 1..) => wanted,
        (Op::Add | Op::Sub | Op::Mul, _) => up_to_highest,
        (Op::Shl, 0) if !keeps_flags => amount.map_or(up_to_highest, |amount| wanted >> amount),
        (Op::LShr, 0) => amount.map_or(!0, |amount| wanted << amount),
        (Op::AShr, 0) => {
            amount.map_or(!0, |amount| wanted << amount | u64::from(wanted > inst.ty.mask() >> amount) << (width - 1))
        }
        // The hardware takes the amount modulo the width, and so do the folds.
        (Op::Shl | Op::LShr | Op::AShr, 1) | (Op::FShr, 2) if matches!(width, 32 | 64) => u64::from(width) - 1,
        (Op::SExt, _) => {
            let from = function.ty(inst.args[0]);
            wanted | u64::from(wanted > from.mask()) << (from.bits() - 1)
        }
        (Op::Intrinsic(Intrinsic::MulU24 | Intrinsic::MulI24 | Intrinsic::MulHiU24 | Intrinsic::MulHiI24), _) => {
            0xff_ffff
        }
        _ => !0,
    }
}

/// Whether a rule here may apply to an instruction of whose result only the `wanted` bits matter.
#[inline]
pub fn is_partly_read(inst: &Inst, wanted: u64) -> bool {
    wanted != !0 && (inst.ty.is_int() || matches!(inst.op, Op::Load(_))) && wanted & inst.ty.mask() != inst.ty.mask()
}

/// A simpler form of `expr` that has the same `wanted` bits.
pub fn simplify_partial<'a>(expr: Expr<'a, '_>, wanted: u64) -> Option<Node<'a>> {
    match expr.op {
        Op::Load(access) => {
            narrowed_load(expr, Some(access).filter(|access| access.is_simple())?, wanted & expr.ty.mask())
        }
        _ if is_tracked(expr.ty) => narrowed(expr, wanted & expr.ty.mask()),
        _ => None,
    }
}

fn narrowed<'a>(expr: Expr<'a, '_>, wanted: u64) -> Option<Node<'a>> {
    let Expr { b, op, ty, args, .. } = expr;
    let (&x, constant) = (args.first()?, args.get(1).and_then(|arg| arg.constant()));
    let fits_dword = ty == Type::I64 && wanted >> 32 == 0;
    let in_dword = |args: &[Node<'a>]| b.emit(op, Type::I32, args).low(ty);
    Some(match op {
        Op::And if wanted & !args[1].facts().ones & !x.facts().zeros == 0 => x,
        Op::Or | Op::Xor if wanted & !args[1].facts().zeros == 0 => x,
        Op::Or | Op::Xor if wanted & !x.facts().zeros == 0 => args[1],
        Op::Add | Op::Sub if low_bits(64 - wanted.leading_zeros()) & !args[1].facts().zeros == 0 => x,
        Op::ZExt | Op::SExt if wanted <= x.ty().mask() && x.ty() != Type::I1 => x.low(ty),
        Op::AShr if constant.is_some_and(|amount| amount < ty.bits().into() && wanted <= ty.mask() >> amount) => {
            x >> args[1]
        }
        // The low bits of a product depend on no higher ones, so the quick multiplier gives them.
        Op::Mul
            if ty == Type::I32
                && wanted >> 24 == 0
                && b.stage == Stage::Late
                && args.iter().any(|arg| arg.is_divergent()) =>
        {
            b.intrinsic(Intrinsic::MulU24, ty, args)
        }
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor if fits_dword => in_dword(&[x.lo(), args[1].lo()]),
        Op::Shl if fits_dword && args[1].unsigned_width() <= 5 => in_dword(&[x.lo(), args[1].lo()]),
        Op::LShr | Op::AShr if fits_dword && let Some(amount @ 1..32) = constant => match wanted << amount >> 32 {
            0 => (x.lo() >> amount).low(ty),
            _ if x.is_divergent() => b.emit(Op::FShr, Type::I32, &[x.hi(), x.lo(), args[1].lo()]).low(ty),
            _ => return None,
        },
        Op::Select if fits_dword => in_dword(&[x, args[1].lo(), args[2].lo()]),
        _ => return None,
    })
}
