//! Puts stores after the writes of spilled values, and loads before their reads.
//!
//! Each passes through a temporary. The last few are remembered, so that a value that is read again soon is not loaded
//! again.

use isa::{Opcode, Target};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::spill::Spiller;
use crate::mir::{Bank, Class, Function, Inst, InstFlags, Operand, Pseudo, Reg, Slot, VReg};

/// Where a spilled value is.
#[derive(Clone)]
pub enum Home {
    /// Nowhere: this instruction makes it.
    Constant(Box<Inst>),
    /// From this lane on, counting through the VGPRs that are set aside.
    Lanes(u32),
    Stack(Slot),
}

/// The most dwords that are remembered, and for how many instructions.
const RECENT_DWORDS: u8 = 4;
const RECENT_INSTS: usize = 24;

/// Rewrites all uses of the registers that have `homes`. Without `remembers`, temporaries live as briefly as can be.
pub fn run(
    function: &mut Function,
    target: &Target,
    spiller: &mut Spiller,
    homes: &FxHashMap<VReg, Home>,
    remembers: bool,
) {
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let old = std::mem::take(&mut function.blocks[block].insts);
        let out = Vec::with_capacity(old.len());
        let mut rewriter = Rewriter { spiller, function, target, homes, recent: Vec::new(), out };
        for group in old.chunk_by(|_, next| next.flags.contains(InstFlags::GLUED)) {
            rewriter.group(group);
            // A temporary is loaded only in the lanes that are active.
            if !remembers || group.iter().any(|inst| inst.changes_exec() || inst.is(Pseudo::Call)) {
                rewriter.recent.clear();
            }
        }
        function.blocks[block].insts = rewriter.out;
    }
}

/// Rewrites one block.
struct Rewriter<'a> {
    spiller: &'a mut Spiller,
    function: &'a mut Function,
    target: &'a Target,
    homes: &'a FxHashMap<VReg, Home>,
    /// Temporaries that hold all their dwords of a value, oldest first, with the length of `out` at their last use.
    recent: Vec<(Proxy, usize)>,
    out: Vec<Inst>,
}

/// The temporary that stands for the dwords of `vreg` from `offset` on.
#[derive(Clone, Copy)]
struct Proxy {
    vreg: VReg,
    offset: u8,
    temporary: Reg,
    is_loaded: bool,
}

impl Rewriter<'_> {
    /// Rewrites instructions that nothing may come between.
    fn group(&mut self, group: &[Inst]) {
        let (proxies, homes) = (self.proxies(group), self.homes);
        let proxy_of = |reg: Reg| {
            let Reg::Virtual { vreg, offset, size } = reg else { return None };
            let proxy = proxies.iter().find(|proxy| proxy.vreg == vreg)?;
            Some((&homes[&vreg], offset, proxy.temporary.slice(offset - proxy.offset, size)))
        };
        if let [only] = group
            && let Some((home, ..)) = only.defs().find_map(proxy_of)
            && (only.is(Pseudo::ImplicitDef) || matches!(home, Home::Constant(_)))
        {
            return self.recent.retain(|(proxy, _)| only.reg(0).vreg() != Some(proxy.vreg));
        }
        let (mut loads, mut stores) = (SmallVec::<_, 4>::new(), SmallVec::<_, 2>::new());
        for inst in group {
            let is_loaded = |reg: &Reg| proxies.iter().any(|proxy| Some(proxy.vreg) == reg.vreg() && proxy.is_loaded);
            for load in inst.uses().filter(|reg| !is_loaded(reg)).filter_map(proxy_of) {
                if !loads.iter().chain(&stores).any(|known: &(_, _, Reg)| known.2 == load.2) {
                    loads.push(load);
                }
            }
            stores.extend(inst.defs().filter_map(proxy_of));
        }
        loads.iter().for_each(|&(home, offset, reg)| self.transfer(home, offset, reg, true));
        for inst in group {
            self.out.push_mut(inst.clone()).map_regs(|reg| proxy_of(reg).map_or(reg, |proxy| proxy.2));
        }
        stores.iter().for_each(|&(home, offset, reg)| self.transfer(home, offset, reg, false));
        for &proxy in &proxies {
            let is_filled = proxy.is_loaded || loads.iter().chain(&stores).any(|moved| moved.2 == proxy.temporary);
            self.remember(proxy, is_filled);
        }
    }

    fn remember(&mut self, proxy: Proxy, is_filled: bool) {
        self.recent.retain(|(other, _)| other.vreg != proxy.vreg);
        if is_filled && proxy.temporary.size() <= RECENT_DWORDS {
            self.recent.push((Proxy { is_loaded: true, ..proxy }, self.out.len()));
        }
        while self.recent.iter().map(|(proxy, _)| proxy.temporary.size()).sum::<u8>() > RECENT_DWORDS {
            self.recent.remove(0);
        }
    }

    fn proxies(&mut self, group: &[Inst]) -> SmallVec<Proxy, 4> {
        let mut spans: SmallVec<(VReg, u8, u8), 4> = SmallVec::new();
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
        spans.into_iter().map(|(vreg, offset, end)| self.proxy(vreg, offset, end - offset)).collect()
    }

    fn proxy(&mut self, vreg: VReg, offset: u8, size: u8) -> Proxy {
        let is_same = |proxy: &Proxy| (proxy.vreg, proxy.offset, proxy.temporary.size()) == (vreg, offset, size);
        match self.recent.iter().find(|(proxy, used)| is_same(proxy) && self.out.len() - used < RECENT_INSTS) {
            Some(&(proxy, _)) => proxy,
            None => {
                let temporary = self.temporary(Class { size, ..self.function.classes[vreg] });
                Proxy { vreg, offset, temporary, is_loaded: false }
            }
        }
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
