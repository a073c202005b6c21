//! What is known of each value, worked out from its operands when it is made.

use cranelift_entity::EntityRef;

use super::Context;
use crate::ir::{AddressSpace, Block, Divergence, Function, Inst, Intrinsic, Op, ParamFlags, Type, Value};

/// What is known of a value. Bits are tracked for types of up to 64.
#[derive(Clone, Copy)]
pub struct Facts {
    /// Bits that are 0.
    pub zeros: u64,
    /// Bits that are 1.
    pub ones: u64,
    /// How many of the top bits are equal; at least 1.
    pub sign_bits: u8,
    pub divergent: bool,
    /// A floating-point value that is no signalling NaN, and no denormal where those are flushed.
    pub canonical: bool,
    /// How many uses the values of the old function had that became this one.
    pub uses: u32,
    /// The block of the old function that it was made for.
    pub block: Block,
    /// The last sweep that put it in a block.
    pub sweep: u8,
    /// Whether that sweep changed what is known of it.
    pub is_revised: bool,
}

impl Facts {
    pub(super) fn unknown(block: Block) -> Self {
        Self {
            zeros: 0,
            ones: 0,
            sign_bits: 1,
            divergent: false,
            canonical: false,
            uses: 0,
            block,
            sweep: 0,
            is_revised: false,
        }
    }

    /// The same place, with nothing known of the value.
    pub(super) fn forgotten(self) -> Self {
        Self { sweep: self.sweep, ..Self::unknown(self.block) }
    }

    pub(super) fn says_the_same(&self, other: &Self) -> bool {
        let claims = |facts: &Self| (facts.zeros, facts.ones, facts.sign_bits, facts.divergent, facts.canonical);
        claims(self) == claims(other)
    }
}

/// Ones in the low `count` bits.
pub fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shl(count).map_or(u64::MAX, |high| !high)
}

/// `bits`, of which `width` count, sign-extended.
pub fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// Adds to `facts` what follows from the operands of `value`.
pub(super) fn facts(cx: &Context<'_>, function: &Function, table: &[Facts], value: Value, mut facts: Facts) -> Facts {
    let inst = &function[value];
    let operands = Operands { function, table, args: &inst.args, inst };
    facts.divergent = match function.divergence(value) {
        Divergence::Operands => operands.all().any(|arg| arg.divergent),
        divergence => divergence == Divergence::Always,
    };
    facts.canonical = inst.ty.is_float() && operands.is_canonical(cx);
    if facts.canonical && !matches!(inst.op, Op::Const(_) | Op::FAbs | Op::Select | Op::BuildVector) {
        return facts;
    }
    let width = inst.ty.bits();
    let is_lanewise = inst.ty.is_vector() && !matches!(inst.op, Op::Const(_) | Op::BuildVector | Op::Bitcast);
    if (1..=64).contains(&width) && !is_lanewise {
        let (zeros, ones) = operands.known_bits(cx, width);
        let mask = u64::MAX >> (64 - width);
        let is_stated = inst.range_bits > 0 && !inst.ty.is_vector();
        let beyond_range = if is_stated { !low_bits(inst.range_bits.into()) } else { 0 };
        (facts.zeros, facts.ones) = ((zeros | beyond_range) & mask, ones & !beyond_range & mask);
        let leading = |bits: u64| (bits << (64 - width)).leading_ones();
        facts.sign_bits =
            operands.sign_bits(width).max(leading(facts.zeros)).max(leading(facts.ones)).clamp(1, width) as u8;
    }
    facts
}

struct Operands<'a> {
    function: &'a Function,
    table: &'a [Facts],
    inst: &'a Inst,
    args: &'a [Value],
}

impl Operands<'_> {
    fn get(&self, index: usize) -> &Facts {
        &self.table[self.args[index].index()]
    }

    fn all(&self) -> impl Iterator<Item = &Facts> {
        self.args.iter().map(|arg| &self.table[arg.index()])
    }

    fn ty(&self, index: usize) -> Type {
        self.function.ty(self.args[index])
    }

    fn constant(&self, index: usize) -> Option<u32> {
        self.function.constant(self.args[index]).and_then(|bits| bits.try_into().ok())
    }

    fn max(&self, index: usize) -> u64 {
        !self.get(index).zeros & self.ty(index).mask()
    }

    fn significant(&self, index: usize) -> u32 {
        64 - self.max(index).leading_zeros()
    }

    fn trailing(&self, index: usize) -> u32 {
        self.get(index).zeros.trailing_ones()
    }

    /// The zeros of a product of operands of which `limit` bits are read.
    fn product(&self, limit: u32) -> u64 {
        let bound = (self.max(0) & low_bits(limit)).saturating_mul(self.max(1) & low_bits(limit));
        zeros_above(bound) | low_bits(self.trailing(0) + self.trailing(1))
    }

    fn known_bits(&self, cx: &Context<'_>, width: u32) -> (u64, u64) {
        let common =
            |skip| self.all().skip(skip).fold((!0, !0), |(zeros, ones), arg| (zeros & arg.zeros, ones & arg.ones));
        let both = |change: &dyn Fn(u64) -> u64| (change(self.get(0).zeros), change(self.get(0).ones));
        match self.inst.op {
            Op::Const(bits) => (!bits, bits),
            Op::Arg(index) => {
                let param = self.function.params[index as usize];
                let is_aligned =
                    self.inst.ty.space().is_some() && param.align > 0 && !param.flags.contains(ParamFlags::BYVAL);
                (if is_aligned { u64::from(param.align) - 1 } else { 0 }, 0)
            }
            // A frame is small, and no part of it is aligned beyond the stack without being realigned.
            Op::Alloca { align_log2, .. } => (1 << 31 | low_bits(align_log2.min(2).into()), 0),
            Op::And => (self.get(0).zeros | self.get(1).zeros, self.get(0).ones & self.get(1).ones),
            Op::Or => (self.get(0).zeros & self.get(1).zeros, self.get(0).ones | self.get(1).ones),
            Op::Xor => {
                let (a, b) = (self.get(0), self.get(1));
                (a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros)
            }
            Op::Add | Op::PtrAdd => sum(self.get(0), self.get(1).zeros, self.get(1).ones, 0),
            Op::Sub => sum(self.get(0), self.get(1).ones, self.get(1).zeros, 1),
            Op::Mul => (self.product(width), 0),
            Op::MulHiU => (!low_bits((self.significant(0) + self.significant(1)).saturating_sub(width)), 0),
            Op::Shl | Op::LShr | Op::AShr => match (self.inst.op, self.constant(1).filter(|&amount| amount < width)) {
                (Op::Shl, Some(amount)) => (self.get(0).zeros << amount | low_bits(amount), self.get(0).ones << amount),
                (Op::Shl, None) => (low_bits(self.trailing(0)), 0),
                (Op::LShr, Some(amount)) => (!(self.max(0) >> amount), self.get(0).ones >> amount),
                (Op::LShr, None) => (zeros_above(self.max(0)), 0),
                (_, Some(amount)) => both(&|bits| (signed(bits, width) >> amount) as u64),
                _ => (0, 0),
            },
            Op::UMin => (zeros_above(self.max(0).min(self.max(1))), 0),
            Op::SMax if self.significant(0).min(self.significant(1)) < width => (common(0).0 | 1 << (width - 1), 0),
            Op::UMax | Op::SMin | Op::SMax | Op::Phi if !self.args.is_empty() => common(0),
            Op::Select => common(1),
            Op::Trunc | Op::Bitcast | Op::AnyExt => both(&|bits| bits),
            Op::ZExt => (!self.max(0), self.get(0).ones),
            Op::SExt => both(&|bits| signed(bits, self.ty(0).bits()) as u64),
            Op::Ctpop => (zeros_above(width.into()), 0),
            Op::FAbs => (1 << (width - 1), 0),
            Op::BuildVector => (0..)
                .step_by(self.inst.ty.element_bits() as usize)
                .zip(self.all())
                .fold((0, 0), |(zeros, ones), (offset, lane): (u32, _)| {
                    (zeros | lane.zeros << offset, ones | lane.ones << offset)
                }),
            Op::ExtractElement => {
                both(&|bits| self.constant(1).and_then(|lane| bits.checked_shr(lane * width)).unwrap_or(0))
            }
            Op::Intrinsic(intrinsic) => (self.intrinsic_zeros(cx, intrinsic), 0),
            _ => (0, 0),
        }
    }

    fn intrinsic_zeros(&self, cx: &Context<'_>, intrinsic: Intrinsic) -> u64 {
        match intrinsic {
            Intrinsic::WorkitemIdX => zeros_above(cx.max_workitem_id[0].into()),
            Intrinsic::WorkitemIdY => zeros_above(cx.max_workitem_id[1].into()),
            Intrinsic::WorkitemIdZ => zeros_above(cx.max_workitem_id[2].into()),
            Intrinsic::MbcntLo | Intrinsic::MbcntHi => zeros_above(self.max(1).saturating_add(32)),
            Intrinsic::MulU24 => self.product(24),
            Intrinsic::MulHiU24 => !0xffff,
            Intrinsic::MadU64U32 if self.max(2) == 0 => self.product(32),
            Intrinsic::Ubfe => self.constant(2).map_or(0, |width| !low_bits(width % 32)),
            Intrinsic::ReadFirstLane | Intrinsic::ReadLane => self.get(0).zeros,
            Intrinsic::KernargSegmentPtr if self.inst.ty.space() == Some(AddressSpace::CONSTANT) => 15,
            _ => 0,
        }
    }

    fn sign_bits(&self, width: u32) -> u32 {
        let of = |index| u32::from(self.get(index).sign_bits);
        match self.inst.op {
            Op::SExt => of(0) + width - self.ty(0).bits(),
            Op::Trunc if self.ty(0).bits() <= 64 => of(0).saturating_sub(self.ty(0).bits() - width),
            Op::AShr => of(0).saturating_add(self.constant(1).filter(|&amount| amount < width).unwrap_or(0)),
            Op::Shl => self.constant(1).map_or(1, |amount| of(0).saturating_sub(amount)),
            Op::And | Op::Or | Op::Xor | Op::SMin | Op::SMax => of(0).min(of(1)),
            Op::Select => of(1).min(of(2)),
            Op::Add | Op::Sub => of(0).min(of(1)) - 1,
            Op::Mul => (of(0) + of(1)).saturating_sub(width + 1),
            Op::Intrinsic(Intrinsic::Sbfe) => {
                self.constant(2).filter(|bits| (1..32).contains(bits)).map_or(1, |bits| 33 - bits)
            }
            _ => 1,
        }
    }

    fn is_canonical(&self, cx: &Context<'_>) -> bool {
        let ty = self.inst.ty;
        match self.inst.op {
            Op::Const(bits) => (0..ty.lanes()).all(|lane| {
                let number = ty.float_value(bits >> (lane * ty.element_bits()) & ty.element().mask());
                number == 0.0 || number.abs() >= ty.smallest_normal()
            }),
            Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FMad | Op::Canonicalize | Op::Ldexp | Op::Sqrt => true,
            Op::Floor | Op::Ceil | Op::FTrunc | Op::RoundEven | Op::FpExt | Op::FpTrunc | Op::UiToFp | Op::SiToFp => {
                true
            }
            Op::FNeg | Op::FAbs | Op::ExtractElement => self.get(0).canonical,
            // Before gfx9 these pass denormals through in every mode.
            Op::MinNum | Op::MaxNum if cx.ieee_mode && cx.since(isa::Generation::Gfx9) => true,
            Op::MinNum | Op::MaxNum | Op::BuildVector => self.all().all(|arg| arg.canonical),
            Op::Select => self.get(1).canonical && self.get(2).canonical,
            Op::Intrinsic(intrinsic) => {
                use Intrinsic::*;
                matches!(intrinsic, Rcp | Rsq | Sqrt | Log | Exp2 | Sin | Cos | Fract | FrexpMant | DivFixup | DivFmas)
                    || matches!(intrinsic, FMulLegacy | CvtPkRtz | CubeId | TrigPreop | RcpLegacy | RsqLegacy)
            }
            _ => false,
        }
    }
}

fn zeros_above(bound: u64) -> u64 {
    !low_bits(64 - bound.leading_zeros())
}

/// The known bits of `a + b + carry`: those where both operands and the incoming carry are known.
fn sum(a: &Facts, zeros: u64, ones: u64, carry: u64) -> (u64, u64) {
    let largest = (!a.zeros).wrapping_add(!zeros).wrapping_add(carry);
    let smallest = a.ones.wrapping_add(ones).wrapping_add(carry);
    let carry_is_known = !(largest ^ a.zeros ^ zeros) | (smallest ^ a.ones ^ ones);
    let known = (a.zeros | a.ones) & (zeros | ones) & carry_is_known;
    (!largest & known, smallest & known)
}
