//! Operations, and what the tables say of each.

use std::fmt;

use bitflags::bitflags;

use crate::layout::Variant;
use crate::modifier::{Modifier, ModifierSet};
use crate::plan::Plan;
use crate::{Accepts, Feature, Form, Generation, OperandInfo, Role, Target, ValueType, dual, tables};

/// An operation, whatever each generation calls it. Its constant is named after the gfx9 mnemonic, or else the oldest;
/// other spellings are constants too unless they mean different things in different generations.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub(crate) u16);

impl Opcode {
    /// A dense index below [`Opcode::COUNT`].
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Every opcode of every generation.
    pub fn all() -> impl Iterator<Item = Opcode> {
        (0..Opcode::COUNT as u16).map(Opcode)
    }

    /// The opcode with this canonical name, or else one that some generation spells so.
    pub fn from_name(name: &str) -> Option<Opcode> {
        tables::meanings(name.as_bytes()).map(|(opcode, _)| opcode).min_by_key(|opcode| opcode.name() != name)
    }

    /// The canonical name. [`Target::mnemonic`] gives a target's.
    pub fn name(self) -> &'static str {
        tables::canonical_name(self)
    }

    /// The description for gfx9, or else the nearest generation that has the opcode. [`Target::info`] gives a target's.
    pub fn info(self) -> &'static OpInfo {
        tables::canonical_info(self)
    }

    /// The opcode that gives the same result with its first two sources exchanged. A target may lack it.
    pub fn swapped(self) -> Option<Opcode> {
        tables::swapped(self)
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The encoding of an opcode's plain form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    /// SMRD and SMEM.
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    /// An MFMA behind a load of its scales.
    Scaled,
    Vintrp,
    Vinterp,
    Ldsdir,
    Exp,
    Ds,
    /// MUBUF and the untyped part of VBUFFER.
    Mubuf,
    Mtbuf,
    Flat,
    Global,
    Scratch,
    /// MIMG and VIMAGE.
    Mimg,
    Vsample,
}

impl Format {
    pub(crate) const COUNT: usize = Format::Vsample as usize + 1;

    /// Scalar arithmetic and program control.
    pub fn is_salu(self) -> bool {
        self as u8 <= Format::Sopp as u8
    }

    /// Vector arithmetic.
    pub fn is_valu(self) -> bool {
        (Format::Vop1 as u8..=Format::Vinterp as u8).contains(&(self as u8))
    }

    /// Flat, global or scratch.
    pub fn is_flat(self) -> bool {
        matches!(self, Format::Flat | Format::Global | Format::Scratch)
    }

    /// A typed or untyped buffer access.
    pub fn is_buffer(self) -> bool {
        matches!(self, Format::Mubuf | Format::Mtbuf)
    }

    /// An image access, with or without a sampler.
    pub fn is_image(self) -> bool {
        matches!(self, Format::Mimg | Format::Vsample)
    }

    /// Any vector memory access.
    pub fn is_vmem(self) -> bool {
        self as u8 >= Format::Mubuf as u8
    }
}

bitflags! {
    /// Facts about an opcode. The tables name them in lower case.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Traits: u64 {
        const LOAD = 1 << 0;
        const STORE = 1 << 1;
        /// An atomic is a load and a store too.
        const ATOMIC = 1 << 2;
        const BRANCH = 1 << 3;
        /// Ends the wave.
        const ENDS = 1 << 4;
        const TRANSCENDENTAL = 1 << 5;
        const MFMA = 1 << 6;
        const WMMA = 1 << 7;
        const DOT = 1 << 8;
        /// `op_sel_hi` is all ones unless written.
        const PACKED = 1 << 9;

        const READS_SCC = 1 << 10;
        const WRITES_SCC = 1 << 11;
        /// Reads VCC without naming it.
        const READS_VCC = 1 << 12;
        /// A scalar instruction that reads EXEC. Vector instructions do so without this mark.
        const READS_EXEC = 1 << 13;
        const WRITES_EXEC = 1 << 14;
        const READS_M0 = 1 << 15;
        const WRITES_M0 = 1 << 16;
        /// Keeps or accumulates into the old value of its destination.
        const READS_DEST = 1 << 17;
        const WRITES_SOURCE = 1 << 18;

        /// Has these forms, in the families that have a layout for them. Ask [`Target::supports_form`].
        const E64 = 1 << 19;
        const DPP = 1 << 20;
        const SDWA = 1 << 21;
        /// Its SDWA form only selects from the source.
        const SOURCE_SDWA = 1 << 22;
        /// Takes its sources in reverse, which rules out `lds_direct`.
        const REVERSED = 1 << 23;
        /// Reads one scalar value even where others read two.
        const NARROW_BUS = 1 << 24;
        /// `op_sel` has two bits, and none for the destination.
        const OP_SEL_OF_TWO = 1 << 25;
        /// `op_sel` has a bit for a third source that is not there.
        const OP_SEL_OF_THREE = 1 << 26;
        /// `neg_lo` and `neg_hi` apply to the factors only, or to the addend only.
        const NEG_AB_ONLY = 1 << 27;
        const NEG_C_ONLY = 1 << 28;
        /// `cbsz` and `blgp` give the formats, and so the sizes, of the factors.
        const SIZED_BY_FORMAT = 1 << 29;

        /// A scalar access through a buffer resource.
        const BUFFER = 1 << 30;
        const GDS_ONLY = 1 << 31;
        /// Loads into LDS, without an `lds` modifier.
        const LDS_ONLY = 1 << 32;
        /// Its `lds` modifier needs gfx950.
        const WIDE_LDS = 1 << 33;

        /// An image instruction that returns four values whatever its `dmask`.
        const GATHER = 1 << 34;
        const MSAA = 1 << 35;
        const RAY = 1 << 36;
        /// What an image address holds besides the coordinates.
        const TAKES_OFFSET = 1 << 37;
        const TAKES_BIAS = 1 << 38;
        const TAKES_COMPARE = 1 << 39;
        const TAKES_GRADIENTS = 1 << 40;
        const TAKES_LOD = 1 << 41;
        /// Its gradients are 16-bit.
        const G16 = 1 << 42;
        const NO_COORDINATES = 1 << 43;
        /// Its destination may be `off`, to sample without a result.
        const PREFETCHES = 1 << 44;

        /// An atomic that cannot return the old value.
        const NO_RETURN = 1 << 45;
        /// Its 16-bit operands are never written as whole registers.
        const HALVES_ONLY = 1 << 46;
        /// With `real-true16`, the names of its halves stand in place of `op_sel`.
        const HIDES_OP_SEL = 1 << 47;
    }
}

const MOST_OPERANDS: usize = 6;

/// The description of an opcode.
#[derive(Debug)]
pub struct OpInfo {
    pub format: Format,
    pub traits: Traits,
    pub(crate) modifiers: ModifierSet,
    operands: [OperandInfo; MOST_OPERANDS],
    operand_count: u8,
    /// A feature that the target must have (true) or lack.
    condition: Option<(Feature, bool)>,
}

impl OpInfo {
    /// The operands of the most general form, in assembly order. A flat or global atomic lists its destination, which
    /// only a returning one has. [`Inst::operand_infos`](crate::Inst::operand_infos) describes those of one instruction.
    pub fn operands(&self) -> &[OperandInfo] {
        &self.operands[..self.operand_count.into()]
    }

    /// Whether the opcode has any of `traits`.
    pub fn is(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// Whether its result can be clamped.
    pub fn takes_clamp(&self) -> bool {
        self.modifiers.has(Modifier::Clamp)
    }

    /// Whether its result can be doubled, quadrupled or halved.
    pub fn takes_omod(&self) -> bool {
        self.modifiers.has(Modifier::Omod)
    }

    /// Whether it can pick the halves of its operands.
    pub fn takes_op_sel(&self) -> bool {
        self.modifiers.has(Modifier::OpSel) || self.modifiers.has(Modifier::OpSelLo)
    }

    /// How many of `src0`, `src1` and `src2` there are, not counting a lane mask.
    pub fn source_count(&self) -> usize {
        self.operands()
            .iter()
            .filter(|operand| operand.role.source().is_some() && operand.ty != ValueType::Mask)
            .count()
    }

    pub(crate) fn is_on(&self, target: &Target) -> bool {
        self.condition.is_none_or(|(feature, wanted)| target.has(feature) == wanted)
    }

    pub(crate) fn has_variant(&self, variant: Variant) -> bool {
        let is_wide = matches!(self.format, Format::Vop3 | Format::Vop3p);
        match variant {
            Variant::Plain | Variant::DualX | Variant::DualY => true,
            Variant::E64 => self.is(Traits::E64),
            Variant::Dpp | Variant::Dpp8 => self.is(Traits::DPP),
            Variant::E64Dpp | Variant::E64Dpp8 => self.is(Traits::DPP) && (is_wide || self.is(Traits::E64)),
            Variant::Sdwa => self.is(Traits::SDWA),
        }
    }

    pub(crate) const fn new(format: Format) -> OpInfo {
        let operands = [OperandInfo::new(Role::Imm, ValueType::Int, [0, 0], Accepts::empty()); MOST_OPERANDS];
        OpInfo {
            format,
            traits: Traits::empty(),
            modifiers: ModifierSet::NONE,
            operands,
            operand_count: 0,
            condition: None,
        }
    }

    pub(crate) const fn operand(mut self, role: Role, ty: ValueType, sizes: [u8; 2], mut kinds: &[Accepts]) -> OpInfo {
        let mut accepts = Accepts::empty();
        while let [first, rest @ ..] = kinds {
            accepts = accepts.union(*first);
            kinds = rest;
        }
        self.operands[self.operand_count as usize] = OperandInfo::new(role, ty, sizes, accepts);
        self.operand_count += 1;
        self
    }

    pub(crate) const fn admit(self, modifier: Modifier) -> OpInfo {
        OpInfo { modifiers: self.modifiers.with(modifier), ..self }
    }

    pub(crate) const fn with(mut self, traits: Traits) -> OpInfo {
        if traits.contains(Traits::READS_DEST) {
            self.operands[0].read = true;
        }
        if traits.contains(Traits::WRITES_SOURCE) {
            self.operands[1].def = true;
        }
        OpInfo { traits: self.traits.union(traits), ..self }
    }

    pub(crate) const fn needs(self, feature: Feature) -> OpInfo {
        OpInfo { condition: Some((feature, true)), ..self }
    }

    pub(crate) const fn lacks(self, feature: Feature) -> OpInfo {
        OpInfo { condition: Some((feature, false)), ..self }
    }
}

impl Target {
    /// Whether this target has `opcode` in any form.
    pub fn supports(&self, opcode: Opcode) -> bool {
        tables::cell(opcode, self).is_some()
    }

    /// Whether this target has `opcode` in `form`.
    pub fn supports_form(&self, opcode: Opcode, form: Form) -> bool {
        match form {
            Form::Dual(second) => dual::plans(opcode, second, self).is_some(),
            _ => Plan::new(opcode, form, self).is_some(),
        }
    }

    /// The description of `opcode` on this target, where its format, operands and modifiers may be its own.
    pub fn info(&self, opcode: Opcode) -> Option<&'static OpInfo> {
        tables::cell(opcode, self).map(|cell| cell.info)
    }

    /// What this target calls `opcode`.
    pub fn mnemonic(&self, opcode: Opcode) -> Option<&'static str> {
        tables::cell(opcode, self).map(|cell| cell.name())
    }

    /// Whether the plain form of `opcode` is VOP1, VOP2 or VOPC here.
    pub fn has_e32(&self, opcode: Opcode) -> bool {
        self.info(opcode).is_some_and(|info| matches!(info.format, Format::Vop1 | Format::Vop2 | Format::Vopc))
    }

    /// How many different SGPRs and literals a vector ALU instruction may read.
    pub fn constant_bus_limit(&self, opcode: Opcode) -> u32 {
        if self.generation() < Generation::Gfx10 || opcode.info().is(Traits::NARROW_BUS) { 1 } else { 2 }
    }
}
