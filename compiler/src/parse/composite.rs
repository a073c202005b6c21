//! Intrinsics of every target that are a few other operations, or whose answer is known at once.

use super::Parser;
use super::intrinsic::Site;
use crate::Result;
use crate::ir::{Access, Args, FloatPredicate, IntPredicate, Op, Type, Value};

impl Parser<'_> {
    /// The results of such an intrinsic; `None` for any other name.
    pub(super) fn composite_intrinsic(&mut self, name: &str, site: &Site<'_>) -> Result<Option<Args>> {
        let (args, ty) = (&site.args[..], site.results.first().copied().unwrap_or(Type::VOID));
        let value = match name {
            "scmp" | "ucmp" => self.check(site, "M:II").and_then(|()| self.three_way(site, name == "scmp", ty))?,
            "sshl.sat" | "ushl.sat" => {
                self.check(site, "I:II").map(|()| self.saturated_shift(args, name == "sshl.sat"))?
            }
            "modf" => return self.check(site, "RR:R").map(|()| Some(self.fraction_and_whole(args[0]))),
            "sincos" => {
                self.check(site, "RR:R")?;
                return Ok(Some([Op::Sin, Op::Cos].map(|op| self.emit_flagged(op, ty, args, site.flags))[..].into()));
            }
            "expect.with.probability" => self.check(site, "T:TTd").map(|()| args[0])?,
            "is.constant" => {
                self.check(site, "b:*")?;
                self.filled(ty, self.function.constant(args[0]).is_some().into())
            }
            // The size is unknown, and the first constant says whether a lower or an upper bound is wanted.
            "objectsize" => {
                self.check(site, "N:p###").map(|()| self.filled(ty, i128::from(self.immediate(site, 1)) - 1))?
            }
            "vector.reverse" | "vector.extract" | "vector.insert" => self.permutation(name, site, ty)?,
            "masked.load" | "masked.gather" | "masked.store" | "masked.scatter" => {
                self.masked_access(name, site, ty)?
            }
            _ => return Ok(None),
        };
        Ok(Some(site.results.iter().map(|_| value).collect()))
    }

    fn compare(&mut self, op: Op, x: Value, y: Value) -> Value {
        self.emit(op, self.function.ty(x).with_element(Type::I1), &[x, y])
    }

    fn three_way(&mut self, site: &Site<'_>, signed: bool, ty: Type) -> Result<Value> {
        self.require(site.token, ty.element_bits() > 1)?;
        let (x, y, less) = (site.args[0], site.args[1], if signed { IntPredicate::Slt } else { IntPredicate::Ult });
        let (below, above) = (self.compare(Op::ICmp(less), x, y), self.compare(Op::ICmp(less.swapped()), x, y));
        let (minus_one, rest) = (self.filled(ty, -1), self.emit(Op::ZExt, ty, &[above]));
        Ok(self.emit(Op::Select, ty, &[below, minus_one, rest]))
    }

    fn saturated_shift(&mut self, args: &[Value], signed: bool) -> Value {
        let (x, ty) = (args[0], self.function.ty(args[0]));
        let shifted = self.emit(Op::Shl, ty, args);
        let back = self.emit(if signed { Op::AShr } else { Op::LShr }, ty, &[shifted, args[1]]);
        let mut bound = self.filled(ty, -1);
        if signed {
            let (one, top) = (self.filled(ty, 1), self.filled(ty, (ty.element_bits() - 1).into()));
            let (greatest, sign) = (self.emit(Op::LShr, ty, &[bound, one]), self.emit(Op::AShr, ty, &[x, top]));
            bound = self.emit(Op::Xor, ty, &[greatest, sign]);
        }
        let fits = self.compare(Op::ICmp(IntPredicate::Eq), back, x);
        self.emit(Op::Select, ty, &[fits, shifted, bound])
    }

    fn fraction_and_whole(&mut self, x: Value) -> Args {
        let ty = self.function.ty(x);
        let (whole, zero) = (self.emit(Op::FTrunc, ty, &[x]), self.filled(ty, 0));
        // The difference of two infinities is not zero.
        let is_whole = self.compare(Op::FCmp(FloatPredicate::Oeq), x, whole);
        let difference = self.emit(Op::FSub, ty, &[x, whole]);
        let magnitude = self.emit(Op::Select, ty, &[is_whole, zero, difference]);
        Args::from([self.emit(Op::CopySign, ty, &[magnitude, x]), whole])
    }

    fn permutation(&mut self, name: &str, site: &Site<'_>, ty: Type) -> Result<Value> {
        let signature = [("vector.extract", "*:*#"), ("vector.insert", "T:T*#")].iter().find(|row| row.0 == name);
        self.check(site, signature.map_or("T:T", |row| row.1))?;
        let (whole, last) = (site.args[0], site.args.len() - 1);
        let (from, part) = (self.function.ty(whole), if last == 2 { self.function.ty(site.args[1]) } else { ty });
        let first = if last == 0 { 0 } else { self.immediate(site, last) };
        let fits = first.saturating_add(part.lanes().into()) <= from.lanes().into();
        self.require(site.token, from.is_vector() && part.is_vector() && from.kind == part.kind && fits)?;
        let source = |lane: u32| match (last, lane.wrapping_sub(first as u32)) {
            (0, _) => (whole, from.lanes() - 1 - lane),
            (1, _) => (whole, lane + first as u32),
            (_, within) if within < part.lanes() => (site.args[1], within),
            _ => (whole, lane),
        };
        let mut lanes = Args::new();
        for (vector, lane) in (0..ty.lanes()).map(source) {
            let lane = self.function.make_constant(Type::I32, lane.into());
            lanes.push(self.emit(Op::ExtractElement, ty.element(), &[vector, lane]));
        }
        Ok(self.emit(Op::BuildVector, ty, &lanes))
    }

    /// LLVM 22 states the alignment as an attribute of the pointer, and earlier ones as the operand after it.
    fn masked_access(&mut self, name: &str, site: &Site<'_>, ty: Type) -> Result<Value> {
        let (loads, has_operand) = (matches!(name, "masked.load" | "masked.gather"), site.args.len() == 4);
        self.check(site, [[":T**", ":T*#*"], ["T:**T", "T:*#*T"]][usize::from(loads)][usize::from(has_operand)])?;
        let (at, last) = (usize::from(!loads), site.args.len() - 1);
        let (pointer, mask, data) = match loads {
            true => (site.args[0], site.args[last - 1], site.args[last]),
            false => (site.args[1], site.args[last], site.args[0]),
        };
        let [pointers, masks, shape] = [pointer, mask, data].map(|value| self.function.ty(value));
        let expected = if name.ends_with('r') { shape.with_element(pointers) } else { pointers.element() };
        let is_valid = shape.is_vector() && shape.element_bits() % 8 == 0 && masks == shape.with_element(Type::I1);
        self.require(site.token, is_valid && pointers == expected && pointers.space().is_some())?;
        let access =
            Access::aligned(if has_operand { self.immediate(site, at + 1) as u32 } else { site.params[at].align });
        Ok(self.emit(if loads { Op::MaskedLoad(access) } else { Op::MaskedStore(access) }, ty, &[pointer, mask, data]))
    }
}
