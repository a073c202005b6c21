//! Vector ALU instructions that work lane by lane.

use isa::{Form, Generation, Inst, Opcode, Reg};

use super::arithmetic::{self, Setting, TRANSCENDENTAL};
use super::lanes::Permutation;
use super::operand::{B32, Destination, Lanes, Place, Source, Type};
use super::{Planner, on_wave};
use crate::step::{Action, Kind, Role};
use crate::wave::{LANES, Mode, Wave, lanes};
use crate::{Format, Result};

/// One lane's result and its carry or truth, from the bits of its sources.
pub type Meaning = Box<dyn Fn(Mode, [u64; 4]) -> (u64, bool)>;

/// An operation and where its operands are.
pub struct Lanewise {
    pub sources: Vec<Source>,
    pub meaning: Meaning,
    pub destination: Option<Destination>,
    /// The registers that get each lane's carry or truth.
    pub masks: Vec<Reg>,
    pub permutation: Option<Permutation>,
}

/// Results that are not yet written.
pub struct Results {
    pub active: u64,
    pub values: Lanes,
    mask: u64,
}

impl Lanewise {
    pub fn new(sources: Vec<Source>, meaning: Meaning, destination: Option<Destination>) -> Self {
        Self { sources, meaning, destination, masks: Vec::new(), permutation: None }
    }

    pub fn compute(&self, wave: &Wave) -> Results {
        let is_scalar = self.destination.is_some_and(|destination| destination.reg.is_scalar());
        let mut results = Results { active: if is_scalar { 1 } else { wave.exec() }, values: [0; LANES], mask: 0 };
        let mut inputs = [[0; LANES]; 4];
        for (input, source) in inputs.iter_mut().zip(&self.sources) {
            *input = source.all(wave);
        }
        if let Some(permutation) = &self.permutation {
            results.active = permutation.apply(&mut inputs[0], results.active);
        }
        let [a, b, c, d] = &inputs;
        for lane in lanes(results.active) {
            let (value, flag) = (self.meaning)(wave.mode, [a[lane], b[lane], c[lane], d[lane]]);
            results.values[lane] = value;
            results.mask |= u64::from(flag) << lane;
        }
        results
    }

    fn write(&self, wave: &mut Wave, results: &Results) {
        if let Some(destination) = self.destination {
            destination.write(wave, results.active, &results.values);
        }
        self.masks.iter().for_each(|&reg| wave.set_scalar(reg, results.mask));
    }

    pub fn action(self) -> Option<Action> {
        on_wave(move |wave| self.write(wave, &self.compute(wave)))
    }
}

impl Planner<'_> {
    pub(super) fn vector(&mut self) -> Option<Action> {
        self.uses.kind |= Kind::VALU;
        match self.stem.split('_').next()? {
            "nop" => {
                self.uses.kind |= Kind::VECTOR_NOP;
                on_wave(|_| ())
            }
            "movrels" | "movreld" | "movrelsd" => self.relative(),
            "mfma" | "wmma" => self.matrix(),
            "pk" if self.stem != "pk_fmac" => self.packed(),
            "readlane" | "readfirstlane" | "writelane" => self.one_lane(),
            "swap" => self.swap(),
            word if word.starts_with("permlane") => self.permute_lanes(),
            _ => {
                let mut operation = self.special().or_else(|| self.lanewise())?;
                if matches!(self.inst.form, Form::Dpp | Form::Dpp8 | Form::E64Dpp | Form::E64Dpp8) {
                    operation.permutation = Some(self.data_parallel()?);
                }
                operation.action()
            }
        }
    }

    /// Marks an instruction that is replaced before it runs.
    pub(super) fn relative(&mut self) -> Option<Action> {
        self.uses.kind |= Kind::RELATIVE;
        Some(Box::new(|_, _| -> Result<()> { Err("a register relative to m0 does not exist".into()) }))
    }

    /// VOPD: both operations read before either writes.
    pub(super) fn dual(&mut self, second: Opcode) -> Option<Action> {
        self.uses.kind |= Kind::VALU;
        let count = self.inst.opcode.info().operands().len();
        let (first_operands, second_operands) = self.inst.operands.split_at_checked(count)?;
        let halves = [Inst::new(self.inst.opcode, first_operands), Inst::new(second, second_operands)];
        let [x, y] = halves.map(|half| Planner::new(&half, self.target, self.uses).lanewise());
        let (x, y) = (x?, y?);
        on_wave(move |wave| {
            let results = (x.compute(wave), y.compute(wave));
            x.write(wave, &results.0);
            y.write(wave, &results.1);
        })
    }

    pub(super) fn lanewise(&mut self) -> Option<Lanewise> {
        let (result, ty) = self.signature()?;
        let stem = self.stem.clone();
        match stem.as_str() {
            _ if stem.starts_with("cmp") => self.compare(ty),
            _ if stem.starts_with("dot") || stem.contains("_mix") => self.mixed(result, ty),
            "pack" | "cvt_pknorm" | "cvt_pkrtz" | "cvt_pk_rtz" | "cvt_pk" | "pk_fmac" => self.pair(result, ty),
            "div_scale" | "div_fmas" => self.division(ty),
            _ if result.format().or(ty.format()).is_some() => self.float(result, ty),
            _ => self.integer(result, ty),
        }
    }

    /// The operands from `first` on, as sources of these types.
    pub(super) fn sources(&mut self, first: usize, types: &[Type]) -> Option<Vec<Source>> {
        let count = self.inst.operands.len().checked_sub(first)?;
        types.iter().take(count).enumerate().map(|(slot, &ty)| self.source(first + slot, slot, ty)).collect()
    }

    fn integer(&mut self, result: Type, ty: Type) -> Option<Lanewise> {
        let stem = self.stem.clone();
        let meaning = arithmetic::typed_integer(&stem, ty)?;
        let is_wide_product = stem == "mad" && result.bits() == 64;
        let carries = stem.ends_with("_co") || is_wide_product;
        let mut sources = match stem.as_str() {
            "cndmask" | "addc_co" | "subb_co" | "subbrev_co" => {
                let mut sources = self.sources(1 + usize::from(carries), &[ty, ty])?;
                let role = if carries { Role::Carry } else { Role::Data };
                let mask = self.input(3 + usize::from(carries), role).filter(|mask| mask.is_scalar())?;
                sources.push(Source::whole(Place::Mask(mask)));
                sources
            }
            _ => self.sources(1 + usize::from(carries), &[ty, ty, result])?,
        };
        if stem.starts_with("mbcnt") {
            sources.push(Source::whole(Place::LaneNumber));
        }
        let clamps = self.clamps();
        let meaning: Meaning = Box::new(move |_, [a, b, c, _]| {
            let exact = meaning(ty.bits(), [ty.extend(a), ty.extend(b), result.extend(c)]);
            let carry = if is_wide_product { (exact as u64) < c } else { exact >> 32 != 0 };
            (if clamps { result.saturate(exact) } else { exact } as u64, carry)
        });
        let mut operation = Lanewise::new(sources, meaning, Some(self.destination(result)?));
        if carries {
            operation.masks.push(self.output(1)?);
        }
        Some(operation)
    }

    fn float(&mut self, result: Type, ty: Type) -> Option<Lanewise> {
        let name = self.stem.clone();
        let stem = name.trim_start_matches("s_");
        let byte = stem.strip_prefix("cvt_ubyte").and_then(|byte| byte.parse::<u32>().ok());
        let types = match stem {
            _ if byte.is_some() => [Type::Unsigned(8); 3],
            "ldexp" => [ty, Type::Signed(ty.bits().min(32)), ty],
            _ => [ty; 3],
        };
        let mut sources = self.sources(1, &types)?;
        sources.first_mut()?.skip(byte.map_or(16 * u32::from(stem == "cvt_hi"), |byte| 8 * byte));
        let destination = self.destination(result)?;
        if ["mac", "fmac", "fmac_legacy"].contains(&stem) {
            let addend = Place::Register(self.reads(destination.reg, Role::Data));
            sources.push(Source { shift: destination.shift, ..Source::whole(addend) });
        }
        // Before gfx9 added their successors, these were the only ones.
        let stem = if ty.bits() == 16 { stem.trim_end_matches("_legacy") } else { stem };
        self.uses.kind.set(Kind::TRANSCENDENTAL, TRANSCENDENTAL.contains(&stem));
        let meaning = self.float_meaning(if byte.is_some() { "cvt" } else { stem }, result, types)?;
        Some(Lanewise::new(sources, meaning, Some(destination)))
    }

    pub(super) fn float_meaning(&self, stem: &str, result: Type, types: [Type; 3]) -> Option<Meaning> {
        let (meaning, format) = (arithmetic::float(stem)?, types[0].format().or(result.format())?);
        let flushes = arithmetic::is_unfused(stem) || format == Format::Single && TRANSCENDENTAL.contains(&stem);
        let (finish, has_ieee_mode) = (self.finisher(result), !self.since(Generation::Gfx12));
        Some(Box::new(move |mode, [a, b, c, _]| {
            let mode = if flushes { mode.flushing() } else { mode };
            let sources = [types[0].number(a, mode), types[1].number(b, mode), types[2].number(c, mode)];
            (finish(meaning(Setting { format, is_ieee: has_ieee_mode && mode.is_ieee() }, sources), mode), false)
        }))
    }

    /// What applies the output modifiers to a result, and rounds it.
    pub(super) fn finisher(&self, result: Type) -> impl Fn(f64, Mode) -> u64 + use<> {
        let (clamps, omod) = (self.clamps() && result.format().is_some(), self.inst.mods.omod);
        let is_modeless = self.since(Generation::Gfx12);
        move |mut value, mode| {
            if omod != 0 && (is_modeless || !mode.is_ieee() && result.format().is_some_and(|f| mode.flushes_results(f)))
            {
                value *= [1.0, 2.0, 4.0, 0.5][usize::from(omod & 3)];
            }
            if clamps && (!value.is_nan() || is_modeless || mode.clamps_nan()) {
                value = if value > 0.0 { value.min(1.0) } else { 0.0 };
            }
            result.result(value, mode)
        }
    }

    fn division(&mut self, ty: Type) -> Option<Lanewise> {
        let (format, scales) = (ty.format()?, self.stem == "div_scale");
        let mut sources = self.sources(1 + usize::from(scales), &[ty; 3])?;
        let meaning: Meaning = Box::new(move |mode, [a, b, c, moved]| {
            let values = [a, b, c].map(|bits| if scales { ty.number(bits, mode) } else { format.decode(bits) });
            let (value, moves) = match moved {
                _ if scales => arithmetic::scale_for_division(format, values),
                0 => (format.fused(values[0], values[1], values[2]), false),
                _ => (arithmetic::unscale_quotient(format, values), false),
            };
            (if scales { format.encode(value) } else { ty.result(value, mode) }, moves)
        });
        if !scales {
            sources.push(Source::whole(Place::Mask(self.reads(self.target.vcc(), Role::Scaling))));
        }
        let mut operation = Lanewise::new(sources, meaning, Some(self.destination(ty)?));
        if scales {
            operation.masks.push(self.output(1)?);
        }
        Some(operation)
    }

    fn compare(&mut self, ty: Type) -> Option<Lanewise> {
        let (sets_exec, name) = self.stem.split_once('_').map(|(unit, name)| (unit == "cmpx", name.to_owned()))?;
        let first = self.inst.operands.len().checked_sub(2)?;
        let sources = self.sources(first, &[ty, if name == "class" && ty.bits() > 16 { B32 } else { ty }])?;
        let meaning: Meaning = if name == "class" {
            let format = ty.format()?;
            Box::new(move |_, [a, classes, ..]| (0, classes >> arithmetic::class(format, format.decode(a)) & 1 != 0))
        } else {
            let holds = comparison(&name, ty)?;
            Box::new(move |mode, [a, b, ..]| (0, holds(mode, a, b)))
        };
        let mut operation = Lanewise::new(sources, meaning, None);
        if first == 1 {
            operation.masks.push(self.output(0)?);
        }
        if sets_exec {
            operation.masks.push(self.writes(self.target.exec()));
        }
        Some(operation)
    }
}

/// The test that a predicate's name stands for.
pub fn comparison(name: &str, ty: Type) -> Option<impl Fn(Mode, u64, u64) -> bool + use<>> {
    let outcomes = arithmetic::predicate(name)?;
    Some(move |mode, a, b| {
        let order = match ty {
            Type::Float(_) => ty.number(a, mode).partial_cmp(&ty.number(b, mode)),
            Type::Signed(_) => Some(ty.extend(a).cmp(&ty.extend(b))),
            Type::Unsigned(_) => Some((a & ty.mask()).cmp(&(b & ty.mask()))),
        };
        arithmetic::outcome(order) & outcomes != 0
    })
}
