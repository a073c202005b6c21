//! Instructions that move values between lanes.

use isa::{Flags, Form};

use super::operand::{Destination, Lanes, Rest};
use super::{Planner, on_wave};
use crate::step::{Action, Kind, Role};
use crate::wave::{LANES, lanes};

/// Which lane each lane reads.
pub struct Permutation {
    from: [Option<usize>; LANES],
    /// The lanes that may write.
    enabled: u64,
    reads_inactive: bool,
    /// Whether a lane with nothing to read gets zero, rather than being switched off.
    zeroes: bool,
}

impl Permutation {
    fn new(from: impl Fn(usize) -> Option<usize>, reads_inactive: bool, zeroes: bool) -> Self {
        Self { from: std::array::from_fn(from), enabled: u64::MAX, reads_inactive, zeroes }
    }

    /// Moves the values, and gives the lanes that go on to write.
    pub fn apply(&self, values: &mut Lanes, exec: u64) -> u64 {
        let (before, mut active) = (*values, exec & self.enabled);
        for lane in lanes(active) {
            let from = self.from[lane].filter(|&from| self.reads_inactive || exec >> from & 1 != 0);
            values[lane] = from.map_or(0, |from| before[from]);
            active &= !(u64::from(from.is_none() && !self.zeroes) << lane);
        }
        active
    }
}

/// The lane that a DPP control makes a lane read.
fn dpp_source(control: usize, lane: usize) -> Option<usize> {
    let (row, place, amount) = (lane & !15, lane & 15, control & 15);
    match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (place + amount < 16).then_some(lane + amount),
        0x111..=0x11f => place.checked_sub(amount).map(|place| row + place),
        0x121..=0x12f => Some(row + (place + 16 - amount) % 16),
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + amount),
        0x160..=0x16f => Some(lane ^ amount),
        _ => None,
    }
}

/// The lane that the offset of `ds_swizzle_b32` makes a lane read.
fn swizzle_source(offset: usize, lane: usize) -> usize {
    let (mask, middle) = (offset & 31, offset >> 5 & 31);
    let within_32 = match offset {
        0xe000.. => usize::from((lane as u8).reverse_bits() >> 3) >> mask.count_ones() | lane & mask,
        0xc000.. => lane & mask | (lane + if offset & 0x400 == 0 { middle } else { 32 - middle }) & !mask,
        0x8000.. => lane & !3 | offset >> (2 * (lane & 3)) & 3,
        _ => (lane & mask | middle) ^ offset >> 10,
    };
    lane & 32 | within_32 & 31
}

impl Planner<'_> {
    pub(super) fn data_parallel(&mut self) -> Option<Permutation> {
        self.uses.kind |= Kind::DPP;
        let (mods, control) = (self.inst.mods, self.inst.mods.dpp_ctrl as usize);
        let [reads_inactive, zeroes] = [Flags::FI, Flags::BOUND_CTRL].map(|flag| mods.flags.contains(flag));
        if matches!(self.inst.form, Form::Dpp8 | Form::E64Dpp8) {
            return Some(Permutation::new(
                |lane| Some(lane & !7 | control >> (3 * (lane & 7)) & 7),
                reads_inactive,
                true,
            ));
        }
        let is_enabled = |&lane: &usize| mods.row_mask >> (lane / 16) & mods.bank_mask >> (lane / 4 % 4) & 1 != 0;
        let enabled = (0..LANES).filter(is_enabled).map(|lane| 1 << lane).sum();
        Some(Permutation { enabled, ..Permutation::new(|lane| dpp_source(control, lane), reads_inactive, zeroes) })
    }

    /// `v_swap_b32` and `v_swap_b16`.
    pub(super) fn swap(&mut self) -> Option<Action> {
        let bits = self.types.first()?.bits();
        let [first, second] = [0, 1].map(|n| {
            let (reg, shift) =
                (self.input(n, Role::Data).and(self.output(n))?, 16 * u32::from(self.half(n) == Some(true)));
            Some(Destination { reg, shift, bits, rest: Rest::Kept })
        });
        let places = [first?, second?];
        on_wave(move |wave| {
            for lane in lanes(wave.exec()) {
                let [first, second] = places.map(|place| wave.lane(place.reg, lane) >> place.shift);
                places[0].write_lane(wave, lane, second);
                places[1].write_lane(wave, lane, first);
            }
        })
    }

    pub(super) fn one_lane(&mut self) -> Option<Action> {
        let (to, from) = (self.output(0)?, self.plain(1, Role::Data)?);
        self.uses.kind |= Kind::ONE_LANE;
        let selected = self.plain(2, Role::LaneSelect);
        on_wave(move |wave| {
            let lane =
                selected.map_or(wave.exec().trailing_zeros().into(), |lane| lane.uniform(wave)) as usize % wave.size;
            Destination::whole(to).write_lane(wave, lane, from.lane(wave, lane));
        })
    }

    /// `v_permlane16`, `v_permlanex16`, their `var` forms, and `v_permlane64`.
    pub(super) fn permute_lanes(&mut self) -> Option<Action> {
        self.uses.kind |= Kind::PERMLANE;
        let (to, from) = (Destination::whole(self.output(0)?), self.plain(1, Role::Data)?);
        let (low, high) = (self.plain(2, Role::Data), self.plain(3, Role::Data));
        let (crossing, op_sel) = (if self.stem.starts_with("permlanex") { 16 } else { 0 }, self.inst.mods.op_sel);
        ["permlane16", "permlanex16", "permlane64"].contains(&self.stem.trim_end_matches("_var")).then_some(())?;
        on_wave(move |wave| {
            let source = |lane: usize| {
                let place = match (low, high) {
                    (Some(low), Some(high)) => [low, high][lane / 8 % 2].uniform(wave) >> (lane % 8 * 4),
                    (Some(each), None) => each.lane(wave, lane),
                    _ => return Some((lane ^ 32) % wave.size),
                };
                Some((lane & !15 ^ crossing) + place as usize % 16)
            };
            let mut values = from.all(wave);
            let permutation = Permutation::new(source, op_sel & 1 != 0 || low.is_none(), op_sel & 2 != 0);
            let active = permutation.apply(&mut values, wave.exec());
            to.write(wave, active, &values);
        })
    }

    /// `ds_swizzle`, `ds_bpermute` and `ds_permute`, which use no LDS.
    pub(super) fn exchange(&mut self) -> Option<Action> {
        let (to, first) = (Destination::whole(self.output(0)?), self.plain(1, Role::Data)?);
        let (data, offset) = (self.plain(2, Role::Data), self.inst.mods.offset as u16 as usize);
        let (pushes, reads_inactive) = (self.stem == "permute", self.stem == "bpermute_fi");
        // gfx10 and gfx11 permute each half of a wave64 by itself.
        let in_halves = self.since(isa::Generation::Gfx10) && !self.since(isa::Generation::Gfx12);
        on_wave(move |wave| {
            let (exec, reach) = (wave.exec(), if in_halves { 32 } else { wave.size });
            let addressed =
                |lane: usize| lane / reach * reach + (first.lane(wave, lane) as usize).wrapping_add(offset) / 4 % reach;
            let source = |lane: usize| match data {
                None => Some(swizzle_source(offset, lane)),
                Some(_) if pushes => lanes(exec).filter(|&sender| addressed(sender) == lane).last(),
                Some(_) => Some(addressed(lane)),
            };
            let mut values = data.unwrap_or(first).all(wave);
            Permutation::new(source, reads_inactive, true).apply(&mut values, exec);
            to.write(wave, exec, &values);
        })
    }
}
