//! Makes room in a register file by keeping some values elsewhere.
//!
//! A sweep over the function finds the points with more live dwords than registers, and there picks the value that is
//! live longest for each use. Such a value is stored after each write and loaded before each read, through temporaries
//! that are placed first in the next attempt. A constant is made again instead. Vector values go to the stack, and
//! scalars to single lanes of VGPRs that are set aside, or to the stack once there are too many of those.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, EntitySet};
use isa::Target;
use rustc_hash::FxHashMap;

use super::hints::frequency;
use super::intervals::Intervals;
use super::reload::{self, Home};
use super::segments::covers;
use crate::flow::Loops;
use crate::mir::{Bank, Block, Class, Frame, Function, Inst, Pseudo, SlotData, VReg};
use crate::{Diagnostic, Result};

/// The most VGPRs that are set aside for scalars. The smallest budget has this many callee-saved ones beside
/// those of the prologue.
const MAX_WHOLE_WAVE: u32 = 5;

/// Why an attempt to allocate a file has failed.
pub struct Shortage {
    pub bank: Bank,
    /// How many registers it has.
    pub room: u32,
    /// The ranges that found no place.
    pub failed: Vec<VReg>,
}

/// The state that lasts from one attempt at allocation to the next.
#[derive(Default)]
pub struct Spiller {
    /// The registers that only carry a spilled value to or from a few instructions.
    pub temporaries: EntitySet<VReg>,
    /// The VGPRs that are set aside.
    pub whole_wave: Vec<VReg>,
    lanes_used: u32,
    /// For each file, how often it has been relieved.
    rounds: [u32; 3],
}

impl Spiller {
    pub fn has_spilled(&self) -> bool {
        self.rounds != [0; 3]
    }

    pub fn has_spilled_from(&self, bank: Bank) -> bool {
        self.rounds[bank as usize] != 0
    }

    /// Whether `vreg` only carries a spilled value to or from a few instructions.
    pub fn is_temporary(&self, vreg: VReg) -> bool {
        self.temporaries.contains(vreg)
    }

    /// Spills at least one value.
    pub fn relieve(
        &mut self,
        function: &mut Function,
        target: &Target,
        loops: &Loops<Block>,
        intervals: &Intervals,
        &Shortage { bank, room, ref failed }: &Shortage,
    ) -> Result<()> {
        let weights = weights(function, loops);
        let constants = constants(function);
        let is_movable = |vreg: VReg| {
            function.classes[vreg].bank == bank && !self.is_temporary(vreg) && !self.whole_wave.contains(&vreg)
        };
        let movable: Vec<VReg> =
            function.classes.keys().filter(|&v| is_movable(v) && !intervals.hull(v).is_empty()).collect();
        // Temporaries and the gaps between tuples need some room too, and more is left each time that it was too little.
        let goal = room.saturating_sub(4 + 2 * self.rounds[bank as usize]);
        let cost = |vreg: VReg| weights[vreg.index()] * if constants.contains_key(&vreg) { 0.25 } else { 1.0 };
        let mut victims = thin_out(intervals, intervals.pressure_changes(function, bank), &movable, goal, cost);
        let crosses_call = |vreg: &VReg| {
            let hull = intervals.hull(*vreg);
            intervals
                .calls
                .get(intervals.calls.partition_point(|&slot| slot < hull.start))
                .is_some_and(|slot| hull.contains(slot))
        };
        let takes_all = victims.is_empty() || self.rounds[bank as usize] > 1;
        victims.extend(failed.iter().filter(|&vreg| is_movable(*vreg) && (takes_all || crosses_call(vreg))));
        if victims.is_empty() {
            let message =
                format!("an instruction of '{}' needs more registers than the function may use", function.name);
            return Err(Diagnostic::new(function.line, message));
        }
        self.rounds[bank as usize] += 1;
        victims.sort_unstable_by_key(|&vreg| (intervals.hull(vreg).start, vreg));
        victims.dedup();
        let homes = self.find_homes(function, target, intervals, &victims, constants);
        reload::run(function, target, self, &homes, self.rounds[bank as usize] == 1);
        Ok(())
    }

    /// Gives each victim a home. They come in order of their starts, so that one can take the home of one that has ended.
    fn find_homes(
        &mut self,
        function: &mut Function,
        target: &Target,
        intervals: &Intervals,
        victims: &[VReg],
        mut constants: FxHashMap<VReg, Inst>,
    ) -> FxHashMap<VReg, Home> {
        let mut homes: FxHashMap<VReg, Home> = FxHashMap::default();
        let mut tenants: FxHashMap<u8, BinaryHeap<Reverse<(u32, VReg)>>> = FxHashMap::default();
        for &vreg in victims {
            if let Some(inst) = constants.remove(&vreg) {
                homes.insert(vreg, Home::Constant(inst.into()));
                continue;
            }
            let (class, hull) = (function.classes[vreg], intervals.hull(vreg));
            let Frame { spilled_sgprs, spilled_vgprs, .. } = &mut function.frame;
            *if class.bank == Bank::Scalar { spilled_sgprs } else { spilled_vgprs } += u32::from(class.size);
            let tenants = tenants.entry(class.size).or_default();
            let home = match tenants.peek() {
                Some(&Reverse((end, former))) if end <= hull.start => {
                    tenants.pop();
                    homes[&former].clone()
                }
                _ => self.new_home(function, target, class),
            };
            tenants.push(Reverse((hull.end, vreg)));
            homes.insert(vreg, home);
        }
        homes
    }

    fn new_home(&mut self, function: &mut Function, target: &Target, class: Class) -> Home {
        let size = u32::from(class.size);
        // The first lane is kept for passing scalars to and from the stack.
        let first = self.lanes_used.max(1);
        if class.bank != Bank::Scalar || first + size > MAX_WHOLE_WAVE * target.wave_size() {
            return Home::Stack(function.frame.slots.push(SlotData { bytes: 4 * size, align: 4 }));
        }
        self.lanes_used = first + size;
        while self.whole_wave.len() < self.lanes_used.div_ceil(target.wave_size()) as usize {
            self.whole_wave.push(function.classes.push(Class::vector(1)));
        }
        Home::Lanes(first)
    }
}

/// For each register its reads and writes, each weighted by how often it runs.
fn weights(function: &Function, loops: &Loops<Block>) -> Vec<f32> {
    let mut weights = vec![f32::MIN_POSITIVE; function.classes.len()];
    for &block in &function.layout {
        let weight = frequency(loops, block);
        for inst in function.blocks[block].insts.iter().filter(|inst| !inst.is(Pseudo::ImplicitDef)) {
            inst.operands
                .iter()
                .filter_map(|operand| operand.reg()?.vreg())
                .for_each(|vreg| weights[vreg.index()] += weight);
        }
    }
    weights
}

/// The registers whose only definition moves a constant into all of them.
fn constants(function: &Function) -> FxHashMap<VReg, Inst> {
    let (mut written, mut found) = (EntitySet::new(), FxHashMap::default());
    for inst in function.insts() {
        for (reg, vreg) in inst.defs().filter_map(|reg| Some((reg, reg.vreg()?))) {
            if written.insert(vreg) && inst.is_move_of_constant() && reg.size() == function.classes[vreg].size {
                found.insert(vreg, inst.clone());
            } else {
                found.remove(&vreg);
            }
        }
    }
    found
}

/// Picks from `movable` until at most `goal` dwords are live in any slot, as far as that can be done.
fn thin_out(
    intervals: &Intervals,
    mut changes: Vec<i32>,
    movable: &[VReg],
    goal: u32,
    cost: impl Fn(VReg) -> f32,
) -> Vec<VReg> {
    let mut starts: Vec<(u32, VReg)> = movable
        .iter()
        .flat_map(|&vreg| intervals.of(vreg).flatten().map(move |segment| (segment.start, vreg)))
        .collect();
    starts.sort_unstable_by_key(|&start| Reverse(start));
    starts.dedup();
    let (mut candidates, mut victims, mut chosen) = (BinaryHeap::new(), Vec::new(), EntitySet::new());
    let mut live = 0;
    for slot in 0..intervals.end() {
        live += changes[slot as usize];
        while let Some((_, vreg)) = starts.pop_if(|start| start.0 <= slot) {
            candidates.push(((intervals.hull(vreg).len() as f32 / cost(vreg)).to_bits(), vreg));
        }
        while live > goal as i32 {
            let Some((_, vreg)) = candidates.pop() else { break };
            let is_live = intervals.of(vreg).any(|list| covers(list, slot));
            if !is_live || !chosen.insert(vreg) {
                continue;
            }
            victims.push(vreg);
            for segment in intervals.of(vreg).flatten().filter(|segment| segment.end > slot) {
                *if segment.start > slot { &mut changes[segment.start as usize] } else { &mut live } -= 1;
                changes[segment.end as usize] += 1;
            }
        }
    }
    victims
}
