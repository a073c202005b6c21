//! Floating-point formats. All arithmetic is done on doubles and rounded back.
//!
//! A double has over twice the precision of the narrower formats, so for sums, products, quotients and roots the two
//! roundings give what one would. A fused multiply-add needs [`Format::fused`].

/// An IEEE 754 binary format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// 16 bits.
    Half,
    /// The upper 16 bits of a single.
    BFloat,
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

const DOUBLE_FRACTION: u64 = (1 << 52) - 1;

impl Format {
    /// The width.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    /// The bits after the binary point.
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::BFloat => 7,
            Self::Single => 23,
            Self::Double => 52,
        }
    }

    pub(crate) const fn bias(self) -> i32 {
        (1 << (self.bits() - self.fraction_bits() - 2)) - 1
    }

    pub(crate) const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    const fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits())
    }

    pub(crate) fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.bias())
    }

    /// The biased exponent of a value in this format.
    pub(crate) fn exponent(self, value: f64) -> i32 {
        ((self.encode(value) & self.infinity()) >> self.fraction_bits()) as i32
    }

    /// Turns a denormal's bits into those of a zero.
    pub(crate) fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign_bit() } else { bits }
    }

    /// The value of these bits. A NaN keeps its payload, and still signals.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Double => f64::from_bits(bits),
            Self::Single if !f32::from_bits(bits as u32).is_nan() => f32::from_bits(bits as u32).into(),
            _ => self.widen(bits),
        }
    }

    fn widen(self, bits: u64) -> f64 {
        let magnitude = bits & (self.sign_bit() - 1);
        let widened = magnitude << (52 - self.fraction_bits());
        let unsigned = if magnitude >= self.infinity() {
            widened | f64::INFINITY.to_bits()
        } else if magnitude >> self.fraction_bits() == 0 {
            (magnitude as f64 * power_of_two(1 - self.bias() - self.fraction_bits() as i32)).to_bits()
        } else {
            widened + (((1023 - self.bias()) as u64) << 52)
        };
        f64::from_bits(unsigned | (bits & self.sign_bit()) << (64 - self.bits()))
    }

    /// The bits of the nearest value, with ties to even. A NaN becomes quiet.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::Double if !value.is_nan() => value.to_bits(),
            Self::Single if !value.is_nan() => (value as f32).to_bits().into(),
            _ => self.narrow(value.abs()) | (self.sign_bit() * u64::from(value.is_sign_negative())),
        }
    }

    fn narrow(self, magnitude: f64) -> u64 {
        if magnitude.is_nan() {
            return self.infinity() | (magnitude.to_bits() & DOUBLE_FRACTION | 1 << 51) >> (52 - self.fraction_bits());
        }
        let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).clamp(1 - self.bias(), self.bias() + 1);
        let units = (magnitude * power_of_two(self.fraction_bits() as i32 - exponent)).round_ties_even();
        let below = ((exponent + self.bias() - 1) as u64) << self.fraction_bits();
        below.saturating_add(units as u64).min(self.infinity())
    }

    pub(crate) fn round(self, value: f64) -> f64 {
        self.decode(self.encode(value))
    }

    pub(crate) fn encode_toward_zero(self, value: f64) -> u64 {
        let nearest = self.encode(value);
        nearest - u64::from(self.decode(nearest).abs() > value.abs())
    }

    /// `a * b + c` for values of this format, as a double that rounds to the right one.
    pub fn fused(self, a: f64, b: f64, c: f64) -> f64 {
        if self == Self::Double {
            return a.mul_add(b, c);
        }
        // The product is exact. The sum is rounded to odd, by way of its exact error (Knuth's two-sum).
        let (product, sum) = (a * b, a * b + c);
        let error = (product - (sum - (sum - product))) + (c - (sum - product));
        match sum.to_bits() & 1 {
            0 if error > 0.0 => sum.next_up(),
            0 if error < 0.0 => sum.next_down(),
            _ => sum,
        }
    }

    /// `value * 2^by`, rounded once.
    pub fn scale(value: f64, by: i32) -> f64 {
        let (fraction, exponent) = split(value);
        let total = exponent.saturating_add(by).clamp(-1100, 1100);
        fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// C's `frexp`: a fraction from a half up to one, and a power of two.
pub(crate) fn split(value: f64) -> (f64, i32) {
    if value.is_subnormal() {
        let (fraction, exponent) = split(value * power_of_two(64));
        return (fraction, exponent - 64);
    }
    if !value.is_normal() {
        return (value, 0);
    }
    let fraction = f64::from_bits(value.to_bits() & DOUBLE_FRACTION | 1022 << 52);
    (fraction.copysign(value), (value.abs().to_bits() >> 52) as i32 - 1022)
}

pub(crate) fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & 1 << 51 == 0
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;

    #[test]
    fn narrow_formats_agree_with_the_half_crate() {
        for bits in (0..=u16::MAX).filter(|&bits| !f16::from_bits(bits).is_nan()) {
            assert_eq!(Format::Half.decode(bits.into()).to_bits(), f16::from_bits(bits).to_f64().to_bits());
        }
        let mut rng = fastrand::Rng::with_seed(1);
        let singles = std::iter::repeat_with(|| f32::from_bits(rng.u32(..) << rng.u32(..16)));
        for single in singles.filter(|single| !single.is_nan()).take(100_000) {
            assert_eq!(Format::Single.decode(single.to_bits().into()), f64::from(single));
            assert_eq!(Format::Half.encode(single.into()), f16::from_f32(single).to_bits().into(), "{single:e}");
            assert_eq!(Format::BFloat.encode(single.into()), bf16::from_f32(single).to_bits().into(), "{single:e}");
        }
    }

    #[test]
    fn fused_rounds_once() {
        // The product is halfway between two floats, and the addend too small for a double to keep.
        let (a, b) = (1.0 + 2f32.powi(-12), 1.0 + 2f32.powi(-12));
        for c in [2f32.powi(-80), -(2f32.powi(-80))] {
            assert_eq!(Format::Single.fused(a.into(), b.into(), c.into()) as f32, a.mul_add(b, c));
        }
    }

    #[test]
    fn scaling_reaches_both_ends() {
        assert_eq!(Format::scale(f64::from_bits(1), 2097), 2f64.powi(1023));
        assert_eq!(Format::scale(3.0, -1075).to_bits(), 2);
        assert_eq!(Format::scale(-1.0, i32::MAX), f64::NEG_INFINITY);
    }
}
