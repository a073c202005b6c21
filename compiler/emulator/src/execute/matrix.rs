//! MFMA and WMMA: `D = A * B + C` over matrices that are spread across a wave.
//!
//! The layouts are from "General input and output layout" (CDNA3) and "Matrix Element Storage in VGPRs" (RDNA4). A sum
//! is rounded once, so a result that is not exact may differ from hardware's in its last bits.

use isa::{Generation, Reg};

use super::operand::{Destination, Place, Rest, Type};
use super::{Planner, on_wave};
use crate::step::{Action, Kind, Role};
use crate::wave::{Mode, Wave};

/// A lane, and an element's number among those in that lane's registers.
type Spot = (usize, usize);

/// One element of the result, and the pairs of factors that are summed for it.
struct Sum {
    result: Spot,
    terms: Vec<[Spot; 2]>,
}

/// Matrices are not subject to the denormal mode.
const KEEPS_DENORMALS: Mode = Mode(0xf0);

fn element(wave: &Wave, reg: Reg, ty: Type, (lane, item): Spot) -> f64 {
    let bit = item * ty.bits() as usize;
    let part = reg.part((bit / 32) as u8, ty.bits().div_ceil(32) as u8);
    ty.number(wave.lane(part, lane) >> (bit % 32), KEEPS_DENORMALS)
}

impl Planner<'_> {
    pub(super) fn matrix(&mut self) -> Option<Action> {
        let (mods, name) = (self.inst.mods, self.inst.opcode.name());
        let mut shape = name.splitn(4, '_').last()?.splitn(3, 'x');
        let (size, rest) = (shape.next()?.parse().ok()?, shape.last()?);
        let digits = rest.find(|c: char| !c.is_ascii_digit())?;
        let (depth, input) = (rest[..digits].parse().ok()?, rest[digits..].trim_start_matches('_'));
        let bytes = input.split_once('_').and_then(|(a, b)| Some([self.byte_format(a)?, self.byte_format(b)?]));
        let (input, result) =
            (Type::named(if bytes.is_some() { "u8" } else { input.trim_end_matches("_1k") })?, *self.types.first()?);
        let (d, a, b) = (self.output(0)?, self.input(1, Role::Data)?, self.input(2, Role::Data)?);
        let addend = self.plain(3, Role::Accumulator)?;
        self.uses.kind |= Kind::MATRIX;
        let is_mfma = self.stem.starts_with("mfma");
        let sums = if is_mfma { self.mfma_sums(size, depth, input, d)? } else { self.wmma_sums(depth, result)? };
        let negated = if result.bits() == 64 {
            mods.blgp
        } else if input.format().is_some() {
            mods.neg
        } else {
            0
        };
        (is_mfma || input.format().is_none() || mods.neg & 3 == mods.neg_hi).then_some(())?;
        (bytes.is_none() || mods.neg | mods.neg_hi == 0).then_some(())?;
        let sign = |slot: u8| if negated >> slot & 1 != 0 { -1.0 } else { 1.0 };
        let (product_sign, addend_sign, clamps) = (sign(0) * sign(1), sign(2), self.clamps());
        let is_signed = |slot: u8| input.format().is_none() && mods.neg >> slot & 1 != 0;
        let types = [0, 1].map(|slot| if is_signed(slot) { Type::Signed(input.bits()) } else { input });
        on_wave(move |wave| {
            let total = |sum: &Sum| {
                let factor = |slot: usize, spot| {
                    let value = element(wave, [a, b][slot], types[slot], spot);
                    bytes.map_or(value, |formats| formats[slot].decode(value as u64))
                };
                let product = |&[x, y]: &[Spot; 2]| factor(0, x) * factor(1, y);
                let earlier = match addend.place {
                    Place::Register(c) => element(wave, c, result, sum.result),
                    _ => result.number(addend.uniform(wave), KEEPS_DENORMALS),
                };
                sum.terms.iter().map(product).sum::<f64>() * product_sign + earlier * addend_sign
            };
            for (sum, total) in sums.iter().zip(sums.iter().map(total).collect::<Vec<_>>()) {
                let wraps = result.format().is_none() && !clamps;
                let value = if wraps { total as i64 as u64 } else { result.result(total, KEEPS_DENORMALS) };
                let bit = sum.result.1 as u32 * result.bits();
                let reg = d.part((bit / 32) as u8, result.bits().div_ceil(32) as u8);
                let place = Destination { reg, shift: bit % 32, bits: result.bits(), rest: Rest::Kept };
                place.write_lane(wave, sum.result.0, value);
            }
        })
    }

    fn mfma_sums(&mut self, size: usize, depth: usize, input: Type, d: Reg) -> Option<Vec<Sum>> {
        let (mods, is_double, is_narrow) = (self.inst.mods, input.bits() == 64, input.bits() <= 16);
        self.target.has(isa::Feature::Gfx940Insts).then_some(())?;
        let blocks = usize::from(d.size) * if is_double { 32 } else { 64 } / (size * size);
        self.uses.kind.set(Kind::NARROW_MATRIX, is_narrow);
        self.uses.kind.set(Kind::DOUBLE_MATRIX, is_double);
        self.uses.passes =
            if is_double { size.min(8) } else { size >> (1 + usize::from(is_narrow && blocks == 1)) } as u8;

        let per_lane = depth * size * blocks / 64;
        let factor = |block: usize, i: usize, k: usize| (i + size * (block + blocks * (k / per_lane)), k % per_lane);
        let (group, chosen) = if is_double { (64, 0) } else { (64 >> mods.cbsz.min(4), usize::from(mods.abid)) };
        let of_a = |(lane, item): Spot| ((lane % group + group * chosen) % 64, item);
        let of_b = |(lane, item): Spot| match if is_double { 0 } else { usize::from(mods.blgp) } {
            0 => (lane, item),
            half @ (1 | 2) => (lane % 32 + 32 * (half - 1), item),
            3 => ((lane + 16) % 64, item),
            row => (lane % 16 + 16 * (row % 4), item),
        };
        let height = if is_double { 1 } else { 4 };
        let blocks_across = 64usize.div_ceil(size * size / height);
        let rows_across = 64 / blocks_across / size;
        let row_groups = size / (height * rows_across);
        let sum = |n: usize| {
            let (block, i, j) = (n / (size * size), n / size % size, n % size);
            let lane = j + size * (i / height % rows_across + rows_across * (block % blocks_across));
            let item = i % height + height * (i / (height * rows_across) + row_groups * (block / blocks_across));
            let terms = (0..depth).map(|k| [of_a(factor(block, i, k)), of_b(factor(block, j, k))]).collect();
            Sum { result: (lane, item), terms }
        };
        Some((0..blocks * size * size).map(sum).collect())
    }

    fn wmma_sums(&self, depth: usize, result: Type) -> Option<Vec<Sum>> {
        (self.target.wave_size() == 32).then_some(())?;
        let sum = |n: usize| {
            let (i, j) = (n / 16, n % 16);
            if self.since(Generation::Gfx12) {
                let terms = (0..depth).map(|k| [i, j].map(|line| (k / (depth / 2) * 16 + line, k % (depth / 2))));
                return Sum { result: (i / 8 * 16 + j, i % 8), terms: terms.collect() };
            }
            // Each half of the wave has a copy of the factors, and each result a register of its own.
            let (half, is_high) = (i % 2 * 16, usize::from(self.inst.mods.op_sel >> 2 & 1));
            let item = if result.bits() == 16 { i / 2 * 2 + is_high } else { i / 2 };
            Sum { result: (half + j, item), terms: (0..depth).map(|k| [(half + i, k), (half + j, k)]).collect() }
        };
        Some((0..256).map(sum).collect())
    }
}
