//! Where an encoding keeps its fields. The encoder and the decoder both walk these.

use crate::modifier::{Modifier, ModifierSet};
use crate::{Form, Format, Role};

/// A [`Form`] as an index, with VOPD as its two halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Plain,
    E64,
    Dpp,
    Dpp8,
    E64Dpp,
    E64Dpp8,
    Sdwa,
    DualX,
    DualY,
}

impl Variant {
    pub const COUNT: usize = Variant::DualY as usize + 1;

    /// The variant that `form` means for an opcode of `format`.
    pub fn of(form: Form, format: Format) -> Variant {
        let is_wide = matches!(format, Format::Vop3 | Format::Vop3p | Format::Scaled);
        match form {
            Form::E64 if is_wide => Variant::Plain,
            Form::Dpp if is_wide => Variant::E64Dpp,
            Form::Dpp8 if is_wide => Variant::E64Dpp8,
            Form::Plain => Variant::Plain,
            Form::E64 => Variant::E64,
            Form::Dpp => Variant::Dpp,
            Form::Dpp8 => Variant::Dpp8,
            Form::E64Dpp => Variant::E64Dpp,
            Form::E64Dpp8 => Variant::E64Dpp8,
            Form::Sdwa => Variant::Sdwa,
            Form::Dual(_) => Variant::DualX,
        }
    }

    /// The form of a single instruction in this variant.
    pub fn form(self) -> Form {
        match self {
            Variant::Plain | Variant::DualX | Variant::DualY => Form::Plain,
            Variant::E64 => Form::E64,
            Variant::Dpp => Form::Dpp,
            Variant::Dpp8 => Form::Dpp8,
            Variant::E64Dpp => Form::E64Dpp,
            Variant::E64Dpp8 => Form::E64Dpp8,
            Variant::Sdwa => Form::Sdwa,
        }
    }
}

/// A field that is neither an operand nor a modifier, but follows from them.
#[derive(Clone, Copy)]
pub(crate) enum Control {
    Op,
    /// The data of a memory access, or the result and addend of an MFMA, are AGPRs.
    Acc,
    Acc0,
    Acc1,
    /// The offset field of a scalar load holds a number, not a register.
    Imm,
    /// A scalar load adds its `soffset` field.
    Soe,
    /// An SDWA comparison writes its `sdst` field, not VCC.
    Sd,
    /// A scratch access adds its `vaddr` field.
    Sve,
    NotFi,
    /// Written as 1 and not read.
    One,
    /// The sources that an export sends.
    Enable,
    /// How many dwords of image addresses follow.
    Nsa,
    /// A byte for each image address after the first.
    MoreAddresses,
}

const CONTROLS: usize = Control::MoreAddresses as usize + 1;

/// A run of bits within one half of an instruction's 128.
#[derive(Clone, Copy)]
struct Run {
    low: u8,
    width: u8,
}

impl Run {
    #[inline]
    fn ones(self) -> u32 {
        (1u64.wrapping_shl(self.width.into()) - 1) as u32
    }

    #[inline]
    fn get(self, word: u128) -> u32 {
        let half = if self.low < 64 { word as u64 } else { (word >> 64) as u64 };
        half.wrapping_shr(self.low.into()) as u32 & self.ones()
    }

    #[inline]
    fn put(self, value: u32) -> u128 {
        let half = u128::from(u64::from(value & self.ones()).wrapping_shl(self.low.into()));
        if self.low < 64 { half } else { half << 64 }
    }
}

/// The place of a field: up to three runs of bits, the least significant first.
#[derive(Clone, Copy)]
pub(crate) struct Bits {
    runs: [Run; 3],
    /// The width of the value.
    width: u8,
    /// The second run is stored inverted.
    inverted: bool,
}

impl Bits {
    const NONE: Bits = Bits::new(&[], 1, false);

    /// Takes the lowest bit and the width of each run. The field holds the value divided by `scale`.
    pub const fn new(pieces: &[(u8, u8)], scale: u8, inverted: bool) -> Bits {
        let mut bits = Bits { runs: [Run { low: 0, width: 0 }; 3], width: scale.ilog2() as u8, inverted };
        let mut index = 0;
        while index < pieces.len() {
            let (low, width) = pieces[index];
            assert!(low % 64 + width <= 64, "a run of bits crosses bit 64");
            (bits.runs[index], bits.width) = (Run { low, width }, bits.width + width);
            index += 1;
        }
        bits
    }

    pub fn exists(&self) -> bool {
        self.width != 0
    }

    /// The width of the value.
    pub fn width(&self) -> u32 {
        self.width.into()
    }

    #[inline]
    pub fn get(&self, word: u128) -> u32 {
        if self.runs[0].width == self.width { self.runs[0].get(word) } else { self.gather(word) }
    }

    /// A word that holds `value`, cut to the field's width.
    #[inline]
    pub fn put(&self, value: u32) -> u128 {
        if self.runs[0].width == self.width {
            return self.runs[0].put(value);
        }
        self.scatter(value ^ u32::from(self.inverted) << (self.runs[0].width & 31))
    }

    /// The bits that hold the bits of `value`.
    #[inline]
    pub fn spread(&self, value: u32) -> u128 {
        if self.runs[0].width == self.width { self.runs[0].put(value) } else { self.scatter(value) }
    }

    /// How many low bits of the value are not stored.
    fn dropped(&self) -> u8 {
        self.width - self.runs.iter().map(|run| run.width).sum::<u8>()
    }

    #[inline(never)]
    fn gather(&self, word: u128) -> u32 {
        let [first, second, third] = self.runs;
        let upper = (second.get(word) ^ u32::from(self.inverted)) | third.get(word) << second.width;
        (first.get(word) | upper << first.width) << self.dropped()
    }

    #[inline(never)]
    fn scatter(&self, value: u32) -> u128 {
        let ([first, second, third], value) = (self.runs, value >> self.dropped());
        first.put(value) | second.put(value >> first.width) | third.put(value >> first.width >> second.width)
    }
}

const MOST_MODIFIERS: usize = 16;

/// One encoding of one format in one family.
pub(crate) struct Layout {
    /// The bits that identify the encoding, and their values.
    pub mask: u128,
    pub fixed: u128,
    /// Bits that must be zero unless the instruction uses them.
    pub strict: u128,
    /// The modifiers that have a place here, and those that need no leave from the opcode.
    pub present: ModifierSet,
    pub always: ModifierSet,
    pub format: Format,
    pub variant: Variant,
    pub bytes: u8,
    /// Whether a literal may follow.
    pub literal: bool,
    /// What is added to the opcode's number.
    pub op_base: u16,
    operands: [Bits; Role::COUNT],
    controls: [Bits; CONTROLS],
    places: [Bits; Modifier::COUNT],
    modifiers: [Modifier; MOST_MODIFIERS],
    modifier_count: usize,
}

impl Layout {
    pub const fn new(format: Format, variant: Variant, bytes: u8, literal: bool, op_base: u16) -> Layout {
        Layout {
            mask: 0,
            fixed: 0,
            strict: 0,
            present: ModifierSet::NONE,
            always: ModifierSet::NONE,
            format,
            variant,
            bytes,
            literal,
            op_base,
            operands: [Bits::NONE; Role::COUNT],
            controls: [Bits::NONE; CONTROLS],
            places: [Bits::NONE; Modifier::COUNT],
            modifiers: [Modifier::Neg; MOST_MODIFIERS],
            modifier_count: 0,
        }
    }

    pub const fn with_bits(self, mask: u128, fixed: u128, strict: u128) -> Layout {
        Layout { mask, fixed, strict: strict & !mask, ..self }
    }

    pub const fn operand(mut self, role: Role, bits: Bits) -> Layout {
        self.operands[role as usize] = bits;
        self
    }

    pub const fn control(mut self, control: Control, bits: Bits) -> Layout {
        self.controls[control as usize] = bits;
        self
    }

    pub const fn optional(mut self, modifier: Modifier, bits: Bits) -> Layout {
        self.places[modifier as usize] = bits;
        self.modifiers[self.modifier_count] = modifier;
        self.modifier_count += 1;
        self.present = self.present.with(modifier);
        self
    }

    pub const fn always(mut self, modifier: Modifier, bits: Bits) -> Layout {
        self.always = self.always.with(modifier);
        self.optional(modifier, bits)
    }

    /// The modifiers in the order that they are written in.
    pub fn modifiers(&self) -> &[Modifier] {
        &self.modifiers[..self.modifier_count]
    }

    /// Whether this is VOP3 or a relative, which picks halves of registers with `op_sel`.
    pub fn is_wide(&self) -> bool {
        self[Role::Src2].exists()
    }
}

impl std::ops::Index<Role> for Layout {
    type Output = Bits;

    fn index(&self, role: Role) -> &Bits {
        &self.operands[role as usize]
    }
}

impl std::ops::Index<Control> for Layout {
    type Output = Bits;

    fn index(&self, control: Control) -> &Bits {
        &self.controls[control as usize]
    }
}

impl std::ops::Index<Modifier> for Layout {
    type Output = Bits;

    fn index(&self, modifier: Modifier) -> &Bits {
        &self.places[modifier as usize]
    }
}
