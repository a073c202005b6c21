//! Vector instructions whose mnemonics do not follow from a stem and types: those on bytes and on 8-bit floats, and
//! the table for reducing angles.

use isa::{Form, Generation, Opcode as O};

use super::Planner;
use super::operand::{B32, Destination, F32, Rest, Type};
use super::vector::{Lanewise, Meaning};
use crate::Format;

const F64: Type = Type::Float(Format::Double);

/// The first 1201 bits of the fraction of 2/π.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// An 8-bit float.
#[derive(Clone, Copy)]
pub struct Byte {
    fraction_bits: u32,
    /// gfx942's kind has a bias that is one greater, and a NaN in place of negative zero. The other is OCP's.
    lacks_negative_zero: bool,
}

impl Byte {
    /// The bits of the greatest number, and of what is too great.
    fn top(self) -> (u64, u64) {
        match (self.lacks_negative_zero, self.fraction_bits) {
            (true, _) => (0x7f, 0x80),
            (false, 3) => (0x7e, 0x7f),
            _ => (0x7b, 0x7c),
        }
    }

    /// What seven bits would stand for if all were numbers.
    fn magnitude(self, bits: u64) -> f64 {
        let bias = (1 << (6 - self.fraction_bits)) - 1 + i32::from(self.lacks_negative_zero);
        let (exponent, one) = (bits >> self.fraction_bits, 1 << self.fraction_bits);
        let significand = bits % one + if exponent == 0 { 0 } else { one };
        Format::scale(significand as f64, exponent.max(1) as i32 - bias - self.fraction_bits as i32)
    }

    pub fn decode(self, byte: u64) -> f64 {
        let magnitude = match byte & 0x7f {
            0 if self.lacks_negative_zero && byte & 0x80 != 0 => f64::NAN,
            bits if bits <= self.top().0 => self.magnitude(bits),
            0x7c => f64::INFINITY,
            _ => f64::NAN,
        };
        if byte & 0x80 == 0 { magnitude } else { -magnitude }
    }

    /// The nearest value, with ties to even.
    fn encode(self, value: f64) -> u64 {
        let (greatest, beyond) = self.top();
        let is_nearest = |&bits: &u64| {
            let middle = self.magnitude(bits).midpoint(self.magnitude(bits + 1));
            value.abs() < middle || value.abs() == middle && bits % 2 == 0
        };
        let bits = (0..=greatest).find(is_nearest).unwrap_or(if value.is_nan() { beyond.max(0x7f) } else { beyond });
        bits | u64::from(value.is_sign_negative() && (bits != 0 || !self.lacks_negative_zero)) << 7
    }
}

/// Adds up something of each pair of fields of this width.
fn sum_fields(width: u32, [a, b]: [u64; 2], each: impl Fn(u64, u64, u32) -> u64) -> u64 {
    let mask = Type::Unsigned(width).mask();
    (0..32).step_by(width as usize).map(|at| each(a >> at & mask, b >> at & mask, at)).sum()
}

/// `v_trig_preop_f64`: 53 bits of 2/π, from where they begin to matter for this angle.
fn angle_factor(angle: f64, segment: u64) -> f64 {
    let exponent = Format::Double.exponent(angle);
    let start = 53 * (segment % 32) as usize + (exponent - 1077).max(0) as usize;
    let bit = |at: usize| TWO_OVER_PI.get(at / 64).map_or(0, |word| word >> (63 - at % 64) & 1);
    let bits = (start..start + 53).fold(0, |bits, at| bits << 1 | bit(at));
    Format::scale(bits as f64, if exponent >= 1968 { 128 } else { 0 } - 53 - start as i32)
}

impl Planner<'_> {
    /// The operation, if the instruction is one of these.
    pub(super) fn special(&mut self) -> Option<Lanewise> {
        let clamps = self.clamps();
        let sum = |each: fn([u64; 3]) -> u64| -> Meaning {
            Box::new(move |_, [a, b, c, _]| {
                let exact = each([a, b, c].map(|bits| bits & B32.mask()));
                (if clamps { exact.min(B32.mask()) } else { exact }, false)
            })
        };
        let (first, meaning): (_, Meaning) = match self.inst.opcode {
            O::V_SAD_U8 => (B32, sum(|[a, b, c]| sum_fields(8, [a, b], |a, b, _| a.abs_diff(b)) + c)),
            O::V_SAD_HI_U8 => (B32, sum(|[a, b, c]| sum_fields(8, [a, b], |a, b, _| a.abs_diff(b) << 16) + c)),
            O::V_SAD_U16 => (B32, sum(|[a, b, c]| sum_fields(16, [a, b], |a, b, _| a.abs_diff(b)) + c)),
            O::V_MSAD_U8 => (B32, sum(|[a, b, c]| sum_fields(8, [a, b], |a, b, _| a.abs_diff(b) * b.min(1)) + c)),
            O::V_LERP_U8 => {
                (B32, sum(|[a, b, c]| sum_fields(8, [a, b], |a, b, at| ((a + b + (c >> at & 1)) / 2) << at)))
            }
            O::V_CVT_PK_U8_F32 => (
                F32,
                Box::new(|mode, [a, b, c, _]| {
                    let (byte, at) = (Type::Unsigned(8).result(F32.number(a, mode).round_ties_even(), mode), b % 4 * 8);
                    (c & !(0xff << at) | byte << at, false)
                }),
            ),
            O::V_TRIG_PREOP_F64 => {
                let finish = self.finisher(F64);
                (F64, Box::new(move |mode, [a, b, ..]| (finish(angle_factor(f64::from_bits(a), b), mode), false)))
            }
            O::V_CVT_F32_FP8 | O::V_CVT_F32_BF8 | O::V_CVT_PK_F32_FP8 | O::V_CVT_PK_F32_BF8 => {
                return self.widen_bytes();
            }
            O::V_CVT_PK_FP8_F32 | O::V_CVT_PK_BF8_F32 => return self.narrow_to_bytes(),
            _ => return None,
        };
        Some(Lanewise::new(self.sources(1, &[first, B32, B32])?, meaning, Some(self.destination(B32)?)))
    }

    /// The 8-bit float that a word of a mnemonic names.
    pub(super) fn byte_format(&self, word: &str) -> Option<Byte> {
        let lacks_negative_zero = !self.since(Generation::Gfx12) && !self.target.has(isa::Feature::Gfx950Insts);
        let fraction_bits = 2 + ["bf8", "fp8"].iter().position(|&name| word.ends_with(name))? as u32;
        Some(Byte { fraction_bits, lacks_negative_zero })
    }

    fn widen_bytes(&mut self) -> Option<Lanewise> {
        let (format, is_pair) = (self.byte_format(&self.stem)?, self.stem.contains("pk"));
        let mut source = self.source(1, 0, if is_pair { Type::Unsigned(16) } else { B32 })?;
        if !is_pair && self.inst.form != Form::Sdwa {
            source.shift = 8 * u32::from(self.inst.mods.byte_sel);
        }
        let single = move |bits: u64| Format::Single.encode(format.decode(bits));
        let meaning: Meaning = Box::new(move |_, [a, ..]| (single(a) | single(a >> 8) << 32, false));
        Some(Lanewise::new(vec![source], meaning, Some(Destination::whole(self.output(0)?))))
    }

    fn narrow_to_bytes(&mut self) -> Option<Lanewise> {
        let (format, sources) = (self.byte_format(&self.stem)?, self.sources(1, &[F32; 2])?);
        let byte = move |bits: u64| format.encode(Format::Single.decode(bits));
        let meaning: Meaning = Box::new(move |_, [a, b, ..]| (byte(a) | byte(b) << 8, false));
        let destination = Destination { rest: Rest::Kept, ..self.destination(Type::Unsigned(16))? };
        Some(Lanewise::new(sources, meaning, Some(destination)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_floats_have_the_manuals_ranges_and_survive_a_round_trip() {
        for (fraction_bits, lacks_negative_zero, least, greatest) in
            [(3, true, -10, 240.0), (2, true, -17, 57344.0), (3, false, -9, 448.0), (2, false, -16, 57344.0)]
        {
            let format = Byte { fraction_bits, lacks_negative_zero };
            assert_eq!([1, format.top().0].map(|bits| format.decode(bits)), [2f64.powi(least), greatest]);
            for bits in (0..256).filter(|&bits| !format.decode(bits).is_nan()) {
                assert_eq!(format.encode(format.decode(bits)), bits);
            }
            assert!(format.decode(format.encode(f64::NAN)).is_nan());
        }
    }

    #[test]
    fn segments_add_up_to_two_over_pi() {
        assert_eq!(angle_factor(1.0, 0) + angle_factor(1.0, 1), std::f64::consts::FRAC_2_PI);
    }
}
