//! Sources and destinations, with the modifiers that select, extend, negate and clamp them.

use isa::{Flags, Form, Generation, Operand, Reg};

use super::Planner;
use crate::Format;
use crate::step::{Kind, Role};
use crate::wave::{LANES, Mode, Wave, lanes};

/// A value for each lane.
pub type Lanes = [u64; LANES];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(Format),
}

pub const B32: Type = Type::Unsigned(32);
pub const F16: Type = Type::Float(Format::Half);
pub const F32: Type = Type::Float(Format::Single);

impl Type {
    /// The type that a word of a mnemonic names.
    pub fn named(word: &str) -> Option<Self> {
        let digits = word.find(|c: char| c.is_ascii_digit())?;
        Some(match (&word[..digits], word[digits..].parse().ok()?) {
            ("b" | "u" | "iu", bits) => Self::Unsigned(bits),
            ("i", bits) => Self::Signed(bits),
            ("bf", 16) => Self::Float(Format::BFloat),
            ("f", 16) => F16,
            ("f", 32) => F32,
            ("f", 64) => Self::Float(Format::Double),
            _ => return None,
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }

    pub fn format(self) -> Option<Format> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The type's bits of a value, extended as its sign asks.
    #[inline]
    pub fn extend(self, value: u64) -> i64 {
        let unused = 64 - self.bits();
        if let Self::Signed(_) = self { (value << unused) as i64 >> unused } else { (value & self.mask()) as i64 }
    }

    /// The nearest value that an integer type of up to 32 bits has.
    pub fn saturate(self, value: i64) -> i64 {
        let lowest = if let Self::Signed(bits) = self { -1 << (bits - 1) } else { 0 };
        value.clamp(lowest, lowest.saturating_add_unsigned(self.mask()))
    }

    /// A source's bits as a number.
    #[inline]
    pub fn number(self, bits: u64, mode: Mode) -> f64 {
        match self {
            Self::Float(format) if mode.flushes_inputs(format) => format.decode(format.flush(bits)),
            Self::Float(format) => format.decode(bits),
            _ => self.extend(bits) as f64,
        }
    }

    /// A number as a result's bits.
    #[inline]
    pub fn result(self, value: f64, mode: Mode) -> u64 {
        match self {
            Self::Float(format) if mode.flushes_results(format) => format.flush(format.encode(value)),
            Self::Float(format) => format.encode(value),
            _ => self.saturate(value as i64) as u64,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Place {
    Register(Reg),
    Constant(u64),
    /// Each lane's bit of a scalar register.
    Mask(Reg),
    LaneNumber,
}

#[derive(Clone, Copy)]
pub struct Source {
    pub place: Place,
    /// The field of the register that is read: where it starts, and how it is extended.
    pub shift: u32,
    pub field: Type,
    /// The sign bit, where `abs` clears it and where `neg` flips it.
    pub clear: u64,
    pub flip: u64,
}

impl Source {
    pub fn whole(place: Place) -> Self {
        Self { place, shift: 0, field: Type::Unsigned(64), clear: 0, flip: 0 }
    }

    /// Applies `abs` and `neg`, given as the lowest bits of their masks.
    pub fn signed(self, ty: Type, abs: u8, neg: u8) -> Self {
        let sign = |mask: u8| u64::from(mask & 1) << (ty.bits() - 1);
        Self { clear: sign(abs), flip: sign(neg), ..self }
    }

    /// Starts `bits` further up in the extended field, for an instruction that reads only a byte or half from there.
    pub fn skip(&mut self, bits: u32) {
        match self.field {
            field if bits < field.bits() => self.shift += bits,
            Type::Signed(width) => (self.shift, self.field) = (self.shift + width - 1, Type::Signed(1)),
            _ => self.place = Place::Constant(0),
        }
    }

    #[inline]
    fn modify(&self, raw: u64) -> u64 {
        self.field.extend(raw >> self.shift) as u64 & !self.clear ^ self.flip
    }

    #[inline]
    pub fn lane(&self, wave: &Wave, lane: usize) -> u64 {
        self.modify(match self.place {
            Place::Register(reg) => wave.lane(reg, lane),
            Place::Constant(value) => value,
            Place::Mask(reg) => wave.scalar(reg) >> lane & 1,
            Place::LaneNumber => lane as u64,
        })
    }

    /// The value of a source that all lanes share.
    pub fn uniform(&self, wave: &Wave) -> u64 {
        self.lane(wave, 0)
    }

    pub fn all(&self, wave: &Wave) -> Lanes {
        match self.place {
            Place::Register(reg) if !reg.is_scalar() && reg.size == 1 => {
                wave.vector(reg, 0).map(|raw| self.modify(raw.into()))
            }
            Place::Register(Reg { unit: ..256, .. }) | Place::Constant(_) => [self.uniform(wave); LANES],
            _ => std::array::from_fn(|lane| self.lane(wave, lane)),
        }
    }
}

/// What happens to the bits of a register around a narrow result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zeroed,
    SignExtended,
    Kept,
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub reg: Reg,
    pub shift: u32,
    pub bits: u32,
    pub rest: Rest,
}

impl Destination {
    pub fn whole(reg: Reg) -> Self {
        Self { reg, shift: 0, bits: 32 * u32::from(reg.size.min(2)), rest: Rest::Zeroed }
    }

    pub fn write_lane(&self, wave: &mut Wave, lane: usize, value: u64) {
        let mask = Type::Unsigned(self.bits).mask();
        let value = match self.rest {
            Rest::Zeroed => (value & mask) << self.shift,
            Rest::SignExtended => (Type::Signed(self.bits).extend(value) as u64) << self.shift,
            Rest::Kept => wave.lane(self.reg, lane) & !(mask << self.shift) | (value & mask) << self.shift,
        };
        if self.reg.is_scalar() { wave.set_scalar(self.reg, value) } else { wave.set_lane(self.reg, lane, value) }
    }

    pub fn write(&self, wave: &mut Wave, active: u64, values: &Lanes) {
        if self.bits == 32 && !self.reg.is_scalar() {
            let register = wave.vector_mut(self.reg, 0);
            return lanes(active).for_each(|lane| register[lane] = values[lane] as u32);
        }
        lanes(active).for_each(|lane| self.write_lane(wave, lane, values[lane]));
    }
}

/// Where an SDWA selector's field starts, and its width.
fn selected(selector: u8) -> (u32, u32) {
    match u32::from(selector) {
        byte @ 0..4 => (8 * byte, 8),
        word @ 4..6 => (16 * (word - 4), 16),
        _ => (0, 32),
    }
}

impl Planner<'_> {
    /// An operand without modifiers. `off` is zero.
    pub(super) fn plain(&mut self, n: usize, role: Role) -> Option<Source> {
        Some(Source::whole(match self.operand(n)? {
            Operand::Imm(value) => Place::Constant(value as u64),
            Operand::Off => Place::Constant(0),
            _ => Place::Register(self.input(n, role)?),
        }))
    }

    /// Operand `n`, as the source with the modifiers numbered `slot`.
    pub(super) fn source(&mut self, n: usize, slot: usize, ty: Type) -> Option<Source> {
        let (mods, mut source) = (self.inst.mods, self.plain(n, Role::Data)?);
        if let (Place::Constant(literal @ ..=0xffff_ffff), Type::Signed(64)) = (source.place, ty) {
            source.place = Place::Constant(Type::Signed(32).extend(literal) as u64);
        }
        if self.inst.form == Form::Sdwa && slot < 2 {
            let (shift, bits) = selected([mods.src0_sel, mods.src1_sel][slot]);
            source.shift = shift;
            source.field = if mods.sext >> slot & 1 != 0 { Type::Signed(bits) } else { Type::Unsigned(bits) };
        } else if self.half(n) == Some(true) || ty.bits() == 16 && mods.op_sel >> slot & 1 != 0 {
            source.shift = 16;
        }
        Some(source.signed(ty, mods.abs >> slot, mods.neg >> slot))
    }

    /// The first operand, as the place for a result of this type.
    pub(super) fn destination(&mut self, ty: Type) -> Option<Destination> {
        let (mods, mut destination) = (self.inst.mods, Destination::whole(self.output(0)?));
        if self.inst.form == Form::Sdwa {
            (destination.shift, destination.bits) = selected(mods.dst_sel);
            destination.bits = destination.bits.min(ty.bits());
            destination.rest = *[Rest::Zeroed, Rest::SignExtended, Rest::Kept].get(usize::from(mods.dst_unused))?;
            self.uses.kind.set(Kind::SHIFTED_RESULT, mods.dst_sel != 6);
        } else if ty.bits() == 16 {
            let is_high = self.half(0) == Some(true) || mods.op_sel & 8 != 0;
            (destination.shift, destination.bits) = (16 * u32::from(is_high), 16);
            self.uses.kind.set(Kind::SHIFTED_RESULT, is_high);
            // On gfx9 only the instructions that it added or changed keep the other half.
            let keeps = ["mad", "mac", "madak", "madmk", "fma", "div_fixup", "min3", "max3", "med3"]
                .contains(&&*self.stem)
                || ty == Type::Signed(16) && ["add", "sub"].contains(&&*self.stem);
            if (keeps || self.since(Generation::Gfx10)) && !destination.reg.is_scalar() {
                destination.rest = Rest::Kept;
            }
        }
        Some(destination)
    }

    pub(super) fn clamps(&self) -> bool {
        self.inst.mods.flags.contains(Flags::CLAMP)
    }
}
