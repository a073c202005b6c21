//! The sizes of an image instruction's data and addresses, which follow from its modifiers.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use crate::layout::Control;
use crate::plan::{MOST_ADDRESSES, Plan};
use crate::{Feature, Flags, Generation, Modifiers, Opcode, Role, Target, Traits};

/// For each `dim`: its name, and how many coordinates and gradients it has.
pub(crate) const DIMENSIONS: [(&str, u8, u8); 8] = [
    ("1D", 1, 2),
    ("2D", 2, 4),
    ("3D", 3, 6),
    ("CUBE", 3, 4),
    ("1D_ARRAY", 2, 2),
    ("2D_ARRAY", 3, 4),
    ("2D_MSAA", 3, 4),
    ("2D_MSAA_ARRAY", 4, 4),
];
pub(crate) const FIRST_MSAA_DIMENSION: u8 = 6;

/// The sizes of the address operands.
pub(crate) type AddressSizes = SmallVec<u8, MOST_ADDRESSES>;

pub(crate) fn data_size(plan: &Plan, mods: &Modifiers, target: &Target) -> u8 {
    if plan.info.is(Traits::RAY) {
        return plan.info.operands()[0].dwords;
    }
    let values = if plan.info.is(Traits::GATHER) { 4 } else { (mods.dmask & 0xf).count_ones().max(1) as u8 };
    let is_packed = mods.flags.contains(Flags::D16) && !target.has(Feature::UnpackedD16);
    (if is_packed { values.div_ceil(2) } else { values }) + u8::from(mods.flags.contains(Flags::TFE))
}

/// Whether an atomic sends two values.
pub(crate) fn sends_pair(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::IMAGE_ATOMIC_CMPSWAP | Opcode::IMAGE_ATOMIC_FCMPSWAP)
}

/// The size that data from VGPR `first` is shown with: the least that the opcode has, if it cannot be `size`.
pub(crate) fn shown_data_size(opcode: Opcode, plan: &Plan, first: u32, size: u8) -> u8 {
    let least = if plan.info.is(Traits::GATHER) || sends_pair(opcode) { 2 } else { 1 };
    let exists = !plan.info.is(Traits::ATOMIC) || (least..=2 * least + 1).contains(&size);
    if exists && first + u32::from(size) <= 256 || plan.info.is(Traits::RAY) { size } else { least }
}

fn count(plan: &Plan, traits: Traits) -> u8 {
    (plan.info.traits & traits).bits().count_ones() as u8
}

fn leading_arguments(plan: &Plan) -> u8 {
    count(plan, Traits::TAKES_OFFSET | Traits::TAKES_BIAS | Traits::TAKES_COMPARE)
}

/// The sizes that an address may have before gfx10, where the instruction does not say what kind of image it reads.
pub(crate) fn address_range(plan: &Plan) -> RangeInclusive<u8> {
    let (leading, gradients) = (leading_arguments(plan), count(plan, Traits::TAKES_GRADIENTS));
    leading + gradients + 1..=(leading + 6 * gradients + 3 + count(plan, Traits::TAKES_LOD)).max(4)
}

/// How many dwords of address there are from gfx10.
fn address_dwords(plan: &Plan, mods: &Modifiers) -> u8 {
    let (_, coordinates, gradients) = DIMENSIONS[usize::from(mods.dim & 7)];
    let components =
        if plan.info.is(Traits::NO_COORDINATES) { 0 } else { coordinates } + count(plan, Traits::TAKES_LOD);
    let gradients = if plan.info.is(Traits::G16) { (gradients / 2).next_multiple_of(2) } else { gradients };
    let components = if mods.flags.contains(Flags::A16) { components.div_ceil(2) } else { components };
    leading_arguments(plan) + gradients * count(plan, Traits::TAKES_GRADIENTS) + components
}

/// The parts of a ray: node, extent, origin, direction, and its inverse or the children's offsets.
fn ray_parts(opcode: Opcode, mods: &Modifiers) -> AddressSizes {
    let node = if opcode == Opcode::IMAGE_BVH_INTERSECT_RAY { 1 } else { 2 };
    match opcode {
        Opcode::IMAGE_BVH_DUAL_INTERSECT_RAY => SmallVec::from([node, 2, 3, 3, 2]),
        Opcode::IMAGE_BVH8_INTERSECT_RAY => SmallVec::from([node, 2, 3, 3, 1]),
        _ if mods.flags.contains(Flags::A16) => SmallVec::from([node, 1, 3, 3]),
        _ => SmallVec::from([node, 1, 3, 3, 3]),
    }
}

/// The address operands: one tuple, or if `is_scattered` as many registers as the encoding has room for, the last of
/// them a tuple that holds the rest.
pub(crate) fn address_sizes(
    opcode: Opcode,
    plan: &Plan,
    mods: &Modifiers,
    is_scattered: bool,
    target: &Target,
) -> AddressSizes {
    let more = plan.layout[Control::MoreAddresses];
    let is_scattered = is_scattered || more.exists();
    let dwords = match plan.info.is(Traits::RAY) {
        _ if target.generation() < Generation::Gfx10 => *address_range(plan).start(),
        true if is_scattered && target.generation() > Generation::Gfx10 => return ray_parts(opcode, mods),
        true => ray_parts(opcode, mods).iter().sum(),
        false => address_dwords(plan, mods),
    };
    let room = match target.generation() {
        _ if !is_scattered => return SmallVec::from([if dwords > 12 { 16 } else { dwords }]),
        Generation::Gfx10 => MOST_ADDRESSES as u8,
        Generation::Gfx11 => 5,
        _ => 1 + more.width() as u8 / 8,
    };
    let singles = dwords.min(room) - 1;
    std::iter::repeat_n(1, singles.into()).chain([dwords - singles]).collect()
}

/// The positions of the address operands.
pub(crate) fn addresses(plan: &Plan) -> std::ops::Range<usize> {
    1..1 + plan.slots().iter().filter(|slot| slot.role == Role::Vaddr).count()
}
