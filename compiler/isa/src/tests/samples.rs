//! Random valid instructions, made by filling in the fields of a row's layout and decoding the word.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::bytes_of;
use crate::encode::{no_saddr_code, ray_bits};
use crate::layout::{Control, Variant};
use crate::modifier::Modifier;
use crate::plan::Plan;
use crate::{
    Feature, Form, Format, Generation, Inst, Opcode, Role, Target, Traits, ValueType, decode, dual, tables, validate,
};

const FORMS: [Form; 7] = [Form::Plain, Form::E64, Form::Dpp, Form::Dpp8, Form::E64Dpp, Form::E64Dpp8, Form::Sdwa];
const TRIES: u32 = 5_000;

pub struct Samples {
    pub target: Target,
    pub mattr: &'static str,
    pub insts: Vec<Inst>,
    /// What no valid instruction was found of.
    pub missing: Vec<(Opcode, Form)>,
}

/// Every processor, and the other modes of one in each generation that has any.
pub fn targets() -> impl Iterator<Item = (&'static str, Target)> {
    let modes = [
        ("gfx1030", "+wavefrontsize64"),
        ("gfx1100", "+wavefrontsize64,-real-true16"),
        ("gfx1200", "+wavefrontsize64,+real-true16"),
    ];
    Target::processors()
        .map(|name| (name, ""))
        .chain(modes)
        .map(|(name, mattr)| (mattr, Target::new(name, mattr).unwrap()))
}

/// An instruction of each row in each form, for the first target of each family and mode that has it.
pub fn of_every_row(seed: u64) -> Vec<Samples> {
    let (mut random, mut seen) = (Rng::with_seed(seed), FxHashSet::default());
    let mut sample_target = |(mattr, target): (&'static str, Target)| {
        let mode =
            (target.family, target.wave_size(), target.has(Feature::RealTrue16), target.has(Feature::UnpackedD16));
        let mut samples = Samples { target, mattr, insts: Vec::new(), missing: Vec::new() };
        for opcode in Opcode::all().filter(|&opcode| target.supports(opcode) && seen.insert((mode, opcode))) {
            for form in forms(opcode, &target) {
                match sample(opcode, form, &target, &mut random) {
                    Some(inst) => samples.insts.push(inst),
                    None => samples.missing.push((opcode, form)),
                }
            }
        }
        samples
    };
    targets().map(&mut sample_target).filter(|samples| samples.insts.len() + samples.missing.len() > 0).collect()
}

/// Of two rows with one number, the decoder gives the first.
pub fn decoded_as(opcode: Opcode, target: &Target) -> Opcode {
    let first =
        tables::cell(opcode, target).and_then(|cell| tables::by_code(cell.info.format, cell.code.into(), target));
    first.map_or(opcode, |(first, _)| first)
}

fn forms(opcode: Opcode, target: &Target) -> Vec<Form> {
    let Some(info) =
        target.info(opcode).filter(|info| !info.is(Traits::HALVES_ONLY) || target.has(Feature::RealTrue16))
    else {
        return Vec::new();
    };
    let own = FORMS.into_iter().filter(|&form| Variant::of(form, info.format).form() == form);
    // Without operands these would be printed as the plain form is.
    let own = own.filter(|form| !info.operands().is_empty() || !matches!(form, Form::E64 | Form::Sdwa));
    own.chain((0..32).filter_map(dual::by_code).map(Form::Dual))
        .filter(|&form| target.supports_form(opcode, form))
        .collect()
}

pub fn sample(opcode: Opcode, form: Form, target: &Target, random: &mut Rng) -> Option<Inst> {
    let plans = match form {
        Form::Dual(second) => dual::plans(opcode, second, target)?.map(Plan::clone).to_vec(),
        _ => vec![Plan::new(opcode, form, target)?],
    };
    (0..TRIES).find_map(|_| {
        let word = plans.iter().fold(0, |word, plan| word | random_word(plan, target, random));
        let size = usize::from(plans[0].layout.bytes);
        let bytes = [&word.to_le_bytes()[..size], &random.u16(0x100..0x3000).to_le_bytes(), &[0; 10]].concat();
        let (inst, _) = decode(&bytes, target)
            .filter(|(inst, _)| (inst.opcode, inst.form) == (decoded_as(opcode, target), form))?;
        validate(&inst, target).ok().filter(|()| has_spelling(&inst, target))?;
        // Encoding drops what the bytes say twice or needlessly.
        decode(&bytes_of(&inst, target), target).map(|(inst, _)| Inst { opcode, ..inst })
    })
}

/// A few encodings that the hardware takes have no text of their own.
fn has_spelling(inst: &Inst, target: &Target) -> bool {
    let cascades_nowhere =
        inst.opcode.info().is(Traits::ATOMIC) && inst.mods.th >= 4 && (inst.mods.scope < 2 || inst.mods.th & 1 != 0);
    let is_reserved_hint = inst.mods.th == 7 && !inst.opcode.info().is(Traits::STORE);
    let is_unnamed_format =
        target.generation() >= Generation::Gfx10 && inst.mods.format == 0 && inst.opcode.info().format == Format::Mtbuf;
    // A lane mask's letters do not say whether a bit that is cleared is set by `or` or by `xor`.
    let is_roundabout = inst.opcode == Opcode::DS_SWIZZLE_B32 && !matches!(inst.mods.offset, 0..32 | 0x8000..0x8100);
    !(cascades_nowhere
        || is_roundabout
        || is_reserved_hint
        || is_unnamed_format
        || inst.mods.flags.contains(crate::Flags::SOE))
}

fn random_word(plan: &Plan, target: &Target, random: &mut Rng) -> u128 {
    let (layout, info) = (plan.layout, plan.info);
    let mut word = layout.fixed | layout[Control::Op].put((plan.cell.code + layout.op_base).into());
    for slot in info.operands() {
        word |= layout[slot.role].put(match slot.role {
            Role::Saddr if random.bool() => no_saddr_code(info.format, target),
            _ => random_operand(slot.ty, random),
        });
    }
    let modifiers: Vec<_> =
        plan.admitted.iter().filter(|&modifier| random.u8(..4) == 0 || modifier == Modifier::Dmask).collect();
    for modifier in modifiers {
        word |= layout[modifier].put(random.u32(..) >> random.choice([0, 24, 29, 31]).unwrap_or_default());
    }
    for control in [
        Control::Acc,
        Control::Acc0,
        Control::Acc1,
        Control::Imm,
        Control::Sd,
        Control::Sve,
        Control::NotFi,
        Control::Enable,
        Control::Nsa,
    ] {
        let is_of_this_row = info.format != Format::Vop3p || info.is(Traits::MFMA) || matches!(control, Control::NotFi);
        word |= layout[control].put(random.u32(..) * u32::from(is_of_this_row));
    }
    word | layout[Control::MoreAddresses].put(random.u32(..) & 0x7f7f_7f7f)
        | match info.format {
            Format::Flat => layout[Role::Saddr].put(no_saddr_code(info.format, target)),
            Format::Vop3p if !plan.admitted.has(Modifier::OpSelHi) && !info.is(Traits::MFMA) => {
                layout[Modifier::OpSelHi].put(7)
            }
            Format::Mimg if info.is(Traits::RAY) => ray_bits(layout),
            _ => 0,
        }
}

fn random_operand(ty: ValueType, random: &mut Rng) -> u32 {
    match ty {
        // These are printed by their named fields, without the bits between them.
        ValueType::Waitcnt | ValueType::DelayAlu | ValueType::Slot => random.u32(..3),
        ValueType::Sendmsg => random.u32(..16),
        ValueType::Attr => random.u32(..132),
        ValueType::GprIdx => random.u32(..16),
        _ if !ty.is_value() => random.u32(..) >> random.u32(16..32),
        _ => match random.u8(..10) {
            0..5 => 256 + 2 * random.u32(..64),
            5 => 256 + random.u32(..256),
            6 | 7 => 4 * random.u32(..24),
            8 => random.u32(106..128),
            _ => random.choice([128, 129, 192, 193, 208, 253, 255, 255, 255]).unwrap_or_default(),
        },
    }
}
