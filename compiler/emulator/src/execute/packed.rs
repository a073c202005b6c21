//! Vector instructions whose registers hold several values: packed, mixed-precision and dot products.

use super::arithmetic;
use super::operand::{B32, Destination, F16, F32, Rest, Source, Type};
use super::vector::{Lanewise, Meaning};
use super::{Planner, on_wave};
use crate::Format;
use crate::step::{Action, Kind, Role};
use crate::wave::Mode;

impl Planner<'_> {
    /// `v_pk_*`: one operation on each half.
    pub(super) fn packed(&mut self) -> Option<Action> {
        let (mods, ty) = (self.inst.mods, self.signature()?.1);
        let whole: Vec<_> = (1..self.inst.operands.len()).map(|n| self.plain(n, Role::Data)).collect::<Option<_>>()?;
        let half = |selected: u8, negated: u8| {
            let source = |(slot, &source): (usize, &Source)| {
                Source { shift: ty.bits() * u32::from(selected >> slot & 1), ..source }.signed(ty, 0, negated >> slot)
            };
            whole.iter().enumerate().map(source).collect::<Vec<_>>()
        };
        let (mut low, mut high) = (half(mods.op_sel, mods.neg), half(mods.op_sel_hi, mods.neg_hi));
        if self.stem == "pk_mov" {
            high = low.split_off(1);
        }
        let [low, high] = [low, high].map(|sources| Some(Lanewise::new(sources, self.half_meaning(ty)?, None)));
        let (low, high, destination) = (low?, high?, Destination::whole(self.output(0)?));
        on_wave(move |wave| {
            let (low, high) = (low.compute(wave), high.compute(wave));
            let both = std::array::from_fn(|lane| low.values[lane] & ty.mask() | high.values[lane] << ty.bits());
            destination.write(wave, low.active, &both);
        })
    }

    fn half_meaning(&self, ty: Type) -> Option<Meaning> {
        let stem = self.stem.strip_prefix("pk_")?;
        if ty.format().is_some() {
            return self.float_meaning(stem, ty, [ty; 3]);
        }
        let (meaning, clamps) = (arithmetic::integer(stem)?, self.clamps());
        Some(Box::new(move |_, [a, b, c, _]| {
            let exact = meaning(ty.bits(), [a, b, c].map(|bits| ty.extend(bits)));
            (if clamps { ty.saturate(exact) } else { exact } as u64, false)
        }))
    }

    /// The instructions that make two 16-bit results from two sources.
    pub(super) fn pair(&mut self, result: Type, ty: Type) -> Option<Lanewise> {
        let mut sources = self.sources(1, &[if self.stem == "pk_fmac" { B32 } else { ty }; 2])?;
        let join = |low: u64, high: u64| (low & 0xffff | high << 16, false);
        let each = |convert: Box<dyn Fn(Mode, u64) -> u64>| -> Meaning {
            Box::new(move |mode, [a, b, ..]| join(convert(mode, a), convert(mode, b)))
        };
        let meaning = match self.stem.as_str() {
            "pack" => each(Box::new(
                |mode, bits| if mode.flushes_inputs(Format::Half) { Format::Half.flush(bits) } else { bits },
            )),
            "cvt_pk" if self.types.len() == 2 && result.bits() == 16 => {
                each(Box::new(move |mode, bits| result.result(ty.number(bits, mode), mode)))
            }
            "cvt_pk" => return None,
            "cvt_pknorm" => each(Box::new(move |mode, bits| {
                let greatest = result.saturate(i64::MAX) as f64;
                result.result((ty.number(bits, mode).clamp(-1.0, 1.0) * greatest).round_ties_even(), mode)
            })),
            "pk_fmac" => {
                sources.push(self.plain(0, Role::Data)?);
                let fma = self.float_meaning("fma", F16, [F16; 3])?;
                Box::new(move |mode, all: [u64; 4]| join(fma(mode, all).0, fma(mode, all.map(|bits| bits >> 16)).0))
            }
            _ => each(Box::new(|mode, bits| Format::Half.encode_toward_zero(F32.number(bits, mode)))),
        };
        Some(Lanewise::new(sources, meaning, Some(Destination::whole(self.output(0)?))))
    }

    /// `v_fma_mix`, `v_mad_mix` and the dot products.
    pub(super) fn mixed(&mut self, result: Type, ty: Type) -> Option<Lanewise> {
        let Some((stem, part)) = self.stem.split_once("_mix") else { return self.dot(result, ty) };
        let (mods, is_high, flushes) = (self.inst.mods, part == "hi", arithmetic::is_unfused(stem));
        let types: [Type; 3] = std::array::from_fn(|slot| if mods.op_sel_hi >> slot & 1 != 0 { F16 } else { F32 });
        let (meaning, finish) = (arithmetic::float(stem)?, self.finisher(result));
        let source = |(slot, ty): (usize, Type)| {
            let shift = 16 * u32::from(ty == F16 && mods.op_sel >> slot & 1 != 0);
            let source = Source { shift, ..self.plain(1 + slot, Role::Data)? };
            Some(source.signed(ty, (mods.abs | mods.neg_hi) >> slot, mods.neg >> slot))
        };
        let sources = types.into_iter().enumerate().map(source).collect::<Option<_>>()?;
        let meaning: Meaning = Box::new(move |mode, bits| {
            let singles = if flushes { mode.flushing() } else { mode };
            let values = [0, 1, 2].map(|n| types[n].number(bits[n], if types[n] == F16 { mode } else { singles }));
            let setting = arithmetic::Setting { format: Format::Single, is_ieee: false };
            (finish(Format::Single.decode(F32.result(meaning(setting, values), singles)), mode), false)
        });
        self.uses.kind.set(Kind::SHIFTED_RESULT, is_high);
        let (reg, shift) = (self.output(0)?, 16 * u32::from(is_high));
        Some(Lanewise::new(sources, meaning, Some(Destination { reg, shift, bits: result.bits(), rest: Rest::Kept })))
    }

    fn dot(&mut self, result: Type, ty: Type) -> Option<Lanewise> {
        let (mods, clamps) = (self.inst.mods, self.clamps());
        (self.types.len() == 2 && result.bits() == 32 && mods.op_sel == 0).then_some(())?;
        self.uses.kind |= Kind::DOT;
        let addend = self.operand(3).map_or(0, |_| 3);
        let mut sources =
            vec![self.plain(1, Role::Data)?, self.plain(2, Role::Data)?, self.plain(addend, Role::Accumulator)?];
        let mut types = [ty; 2];
        if ty.format().is_some() {
            for (slot, source) in sources.iter_mut().enumerate() {
                let [low, high] = [mods.neg, mods.neg_hi].map(|mask| u64::from(mask >> slot & 1));
                source.flip = if slot == 2 { low << 31 } else { low << 15 | high << 31 };
            }
        } else if self.inst.opcode.name().contains("_iu") {
            types = [0, 1].map(|slot| if mods.neg >> slot & 1 != 0 { Type::Signed(ty.bits()) } else { ty });
        }
        let meaning: Meaning = Box::new(move |mode, [a, b, c, _]| {
            let product = |shift| types[0].number(a >> shift, mode) * types[1].number(b >> shift, mode);
            let sum = (0..32).step_by(ty.bits() as usize).map(product).sum::<f64>() + result.number(c, mode);
            (if clamps || result == F32 { result.result(sum, mode) } else { sum as i64 as u64 }, false)
        });
        Some(Lanewise::new(sources, meaning, Some(Destination::whole(self.output(0)?))))
    }
}
