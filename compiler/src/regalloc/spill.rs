//! Makes room in a register file by keeping some values elsewhere.
//!
//! A sweep over the function finds the points with more live dwords than registers, and there picks the value that is
//! live longest for each use. Such a value is stored after each write and loaded before each read, through temporaries
//! that are placed first in the next attempt. A constant is made again instead. Vector values go to the stack, and
//! scalars to single lanes of VGPRs that are set aside, or to the stack once there are too many of those.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, EntitySet};
use isa::{Opcode, Target};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::hints::frequency;
use super::intervals::Intervals;
use super::segments::covers;
use crate::flow::Loops;
use crate::mir::{Bank, Block, Class, Frame, Function, Inst, InstFlags, Operand, Pseudo, Reg, Slot, SlotData, VReg};
use crate::{Diagnostic, Result};

/// Where a spilled value is.
#[derive(Clone)]
enum Home {
    /// Nowhere: this instruction makes it.
    Constant(Box<Inst>),
    /// From this lane on, counting through the VGPRs that are set aside.
    Lanes(u32),
    Stack(Slot),
}

/// The most VGPRs that are set aside for scalars. The smallest budget leaves room for this many callee-saved ones.
const MAX_WHOLE_WAVE: u32 = 8;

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
    temporaries: EntitySet<VReg>,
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

    /// Whether `vreg` only carries a spilled value to or from one instruction.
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
        let set_aside = if bank == Bank::Vector { self.whole_wave.len() as u32 } else { 0 };
        let goal = room.saturating_sub(set_aside + 2 + 2 * self.rounds[bank as usize]);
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
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            let old = std::mem::take(&mut function.blocks[block].insts);
            let mut rewriter =
                Rewriter { spiller: self, function, target, homes: &homes, out: Vec::with_capacity(old.len()) };
            old.chunk_by(|_, next| next.flags.contains(InstFlags::GLUED)).for_each(|group| rewriter.group(group));
            function.blocks[block].insts = rewriter.out;
        }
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

/// Puts loads and stores around the instructions of one block.
struct Rewriter<'a> {
    spiller: &'a mut Spiller,
    function: &'a mut Function,
    target: &'a Target,
    homes: &'a FxHashMap<VReg, Home>,
    out: Vec<Inst>,
}

/// The temporary that stands for the dwords of `vreg` from `offset` on.
struct Proxy {
    vreg: VReg,
    offset: u8,
    temporary: Reg,
}

impl Rewriter<'_> {
    /// Rewrites instructions that nothing may come between.
    fn group(&mut self, group: &[Inst]) {
        let proxies = self.proxies(group);
        let proxy_of = |reg: Reg| {
            let Reg::Virtual { vreg, offset, size } = reg else { return None };
            let proxy = proxies.iter().find(|proxy| proxy.vreg == vreg)?;
            Some((&self.homes[&vreg], offset, proxy.temporary.slice(offset - proxy.offset, size)))
        };
        if let [only] = group
            && let Some((home, ..)) = only.defs().find_map(proxy_of)
            && (only.is(Pseudo::ImplicitDef) || matches!(home, Home::Constant(_)))
        {
            return;
        }
        let (mut loads, mut stores) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 2]>::new());
        for inst in group {
            for load in inst.uses().filter_map(proxy_of) {
                if !loads.iter().chain(&stores).any(|known: &(_, _, Reg)| known.2 == load.2) {
                    loads.push(load);
                }
            }
            stores.extend(inst.defs().filter_map(proxy_of));
        }
        let mut rewritten = group.to_vec();
        rewritten.iter_mut().for_each(|inst| inst.map_regs(|reg| proxy_of(reg).map_or(reg, |proxy| proxy.2)));
        loads.into_iter().for_each(|(home, offset, reg)| self.transfer(home, offset, reg, true));
        self.out.append(&mut rewritten);
        stores.into_iter().for_each(|(home, offset, reg)| self.transfer(home, offset, reg, false));
    }

    fn proxies(&mut self, group: &[Inst]) -> SmallVec<[Proxy; 4]> {
        let mut spans: SmallVec<[(VReg, u8, u8); 4]> = SmallVec::new();
        for reg in group.iter().flat_map(|inst| &inst.operands).filter_map(|operand| operand.reg()) {
            let Reg::Virtual { vreg, offset, size } = reg else { continue };
            let whole = self.function.classes[vreg].size;
            match (spans.iter_mut().find(|span| span.0 == vreg), self.homes.get(&vreg)) {
                (_, None) => {}
                (None, Some(Home::Constant(_))) => spans.push((vreg, 0, whole)),
                (None, _) => spans.push((vreg, offset, offset + size)),
                (Some(span), _) if (span.1, span.2) == (offset, offset + size) => {}
                // Starting at a multiple of four keeps every part aligned.
                (Some(span), _) => *span = (vreg, span.1.min(offset) / 4 * 4, span.2.max(offset + size)),
            }
        }
        let proxy = |(vreg, offset, end)| Proxy {
            vreg,
            offset,
            temporary: self.temporary(Class { size: end - offset, ..self.function.classes[vreg] }),
        };
        spans.into_iter().map(proxy).collect()
    }

    fn temporary(&mut self, class: Class) -> Reg {
        let reg = self.function.new_reg(class);
        self.spiller.temporaries.extend(reg.vreg());
        reg
    }

    /// Loads or stores `reg`, which stands for the dwords of a value from `offset` on.
    fn transfer(&mut self, home: &Home, offset: u8, reg: Reg, loads: bool) {
        match (home, self.function.bank(reg)) {
            (Home::Constant(inst), _) => {
                let Reg::Virtual { vreg, .. } = reg else { return };
                let mut inst = Inst::clone(inst);
                inst.operands[0] = Operand::def(self.function.whole(vreg));
                self.out.push(inst);
            }
            (&Home::Lanes(first), _) => {
                (0..reg.size())
                    .for_each(|at| self.transfer_lane(first + u32::from(offset + at), reg.slice(at, 1), loads));
            }
            (&Home::Stack(slot), Bank::Vector) => self.transfer_stack(slot, offset, reg, loads),
            (&Home::Stack(slot), Bank::Accum) => {
                for at in 0..reg.size() {
                    let (own, vector) = (reg.slice(at, 1), self.function.new_reg(Class::vector(1)));
                    self.out.extend((!loads).then(|| Inst::copy(vector, own)));
                    self.transfer_stack(slot, offset + at, vector, loads);
                    self.out.extend(loads.then(|| Inst::copy(own, vector)));
                }
            }
            (&Home::Stack(slot), Bank::Scalar) => self.transfer_through_lane(slot, offset, reg, loads),
        }
    }

    fn transfer_lane(&mut self, lane: u32, reg: Reg, loads: bool) {
        let wave = self.target.wave_size();
        let holder = self.function.whole(self.spiller.whole_wave[(lane / wave) as usize]);
        let lane = Operand::Imm((lane % wave).into());
        self.out.push(if loads {
            Inst::new(Opcode::V_READLANE_B32, &[Operand::def(reg), holder.into(), lane])
        } else {
            Inst::new(Opcode::V_WRITELANE_B32, &[Operand::def(holder), reg.into(), lane, Operand::tied(holder)])
        });
    }

    fn transfer_stack(&mut self, slot: Slot, offset: u8, reg: Reg, loads: bool) {
        let (slot, bytes) = (Operand::Slot(slot), Operand::Imm(4 * i64::from(offset)));
        self.out.push(if loads {
            let keeps = self.spiller.whole_wave.first().is_some_and(|&first| reg.vreg() == Some(first));
            let mut reload = Inst::new(Pseudo::Reload, &[Operand::def(reg), slot, bytes]);
            reload.operands.extend(keeps.then(|| Operand::tied(reg)));
            reload
        } else {
            Inst::new(Pseudo::Spill, &[slot, bytes, reg.into()])
        });
    }

    /// Passes a scalar to or from the stack of lane 0, which is made the only active lane meanwhile.
    fn transfer_through_lane(&mut self, slot: Slot, offset: u8, reg: Reg, loads: bool) {
        let (exec, holder) = (self.target.exec(), self.function.whole(self.spiller.whole_wave[0]));
        let saved = self.temporary(Class::lane_mask(self.target));
        self.out.extend([Inst::copy(saved, exec), Inst::copy(exec, Operand::Imm(1))]);
        for at in 0..reg.size() {
            if loads {
                self.transfer_stack(slot, offset + at, holder, true);
            }
            self.transfer_lane(0, reg.slice(at, 1), loads);
            if !loads {
                self.transfer_stack(slot, offset + at, holder, false);
            }
        }
        self.out.push(Inst::copy(exec, saved));
    }
}
