//! Branches, calls, waits, barriers and the hardware registers.

use isa::{Feature, Generation, Reg};

use super::{Planner, on_wave};
use crate::Result;
use crate::check::Queue;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::step::{Action, HARDWARE_REGISTERS, Kind, Role};
use crate::wave::{Mode, State, Wave};

const VECTOR: &[Queue] = &[Queue::Vector, Queue::UnorderedVector];
const LDS_AND_SCALAR: &[Queue] = &[Queue::Lds, Queue::UnorderedLds, Queue::Scalar];

/// Hints, cache controls, and waits for what has no result to check.
const WITHOUT_EFFECT: [&str; 21] = [
    "clause",
    "delay_alu",
    "setprio",
    "inst_prefetch",
    "prefetch_inst",
    "prefetch_data",
    "version",
    "wakeup",
    "icache_inv",
    "dcache_inv",
    "dcache_inv_vol",
    "dcache_wb",
    "gl1_inv",
    "waitcnt_vscnt",
    "waitcnt_expcnt",
    "wait_storecnt",
    "wait_expcnt",
    "wait_samplecnt",
    "wait_bvhcnt",
    "incperflevel",
    "decperflevel",
];

/// The numbers of `MODE` and `SH_MEM_BASES`.
const MODE: u64 = 1;
const MEMORY_BASES: u64 = 15;

impl Planner<'_> {
    pub(super) fn control(&mut self) -> Option<Action> {
        self.uses.kind |= Kind::SALU;
        let stem = self.stem.clone();
        match stem.as_str() {
            _ if WITHOUT_EFFECT.contains(&stem.as_str()) => on_wave(|_| ()),
            "nop" => {
                self.uses.idle = self.immediate(0)? as u8 & 15;
                on_wave(|_| ())
            }
            "endpgm" => on_wave(|wave| wave.state = State::Ended),
            "sleep" => on_wave(|wave| wave.state = State::Sleeping),
            "trap" | "sethalt" => Some(Box::new(|_, _| Err("the kernel trapped".into()))),
            // The one message that compute code sends gives back its VGPRs.
            "sendmsg" if self.since(Generation::Gfx11) && self.immediate(0)? == 3 => on_wave(|_| ()),
            "getpc" | "setpc" | "swappc" | "call" => self.call(),
            "getreg" | "setreg" | "setreg_imm32" | "denorm_mode" | "round_mode" => self.hardware_register(),
            _ if stem.contains("branch") => self.branch(),
            _ if stem.starts_with("wait") => self.wait(),
            _ if stem.starts_with("barrier") => self.barrier(),
            _ => self.index_mode(stem.strip_prefix("set_gpr_idx_")?),
        }
    }

    fn branch(&mut self) -> Option<Action> {
        let distance = i64::from(self.immediate(0)? as i16) * 4;
        let is_taken: fn(&Wave) -> bool = match self.stem.trim_start_matches("cbranch_") {
            "branch" => |_| true,
            "scc0" => |wave| !wave.scc(),
            "scc1" => |wave| wave.scc(),
            "vccz" => |wave| wave.mask(Reg::VCC) == 0,
            "vccnz" => |wave| wave.mask(Reg::VCC) != 0,
            "execz" => |wave| wave.exec() == 0,
            "execnz" => |wave| wave.exec() != 0,
            _ => return None,
        };
        if self.stem.contains("vcc") {
            self.reads(self.target.vcc(), Role::Data);
        }
        on_wave(move |wave| wave.pc = wave.pc.wrapping_add_signed(if is_taken(wave) { distance } else { 0 }))
    }

    fn call(&mut self) -> Option<Action> {
        let link = if self.stem == "setpc" { Reg::NULL } else { self.output(0)? };
        self.uses.kind.set(Kind::CALL, self.stem != "getpc");
        let last = self.inst.operands.len().checked_sub(1)?;
        let address = if self.stem == "getpc" { None } else { self.input(last, Role::Data) };
        let distance = self.immediate(last).map_or(0, |dwords| i64::from(dwords as i16) * 4);
        on_wave(move |wave| {
            let next = wave.pc;
            wave.pc = address.map_or(next.wrapping_add_signed(distance), |address| wave.scalar(address));
            wave.set_scalar(link, next);
        })
    }

    fn wait(&mut self) -> Option<Action> {
        let n = self.immediate(self.inst.operands.len().saturating_sub(1)).unwrap_or(0) & 0xffff;
        let counts: Vec<(&[Queue], u64)> = match self.stem.as_str() {
            "waitcnt_depctr" => return on_wave(move |wave| wave.hazards.wait(n)),
            "waitcnt" if self.since(Generation::Gfx12) => return None,
            "waitcnt" if self.since(Generation::Gfx11) => vec![(VECTOR, n >> 10), (LDS_AND_SCALAR, n >> 4 & 63)],
            "waitcnt" => {
                let widest = if self.since(Generation::Gfx10) { 63 } else { 15 };
                vec![(VECTOR, n & 15 | n >> 14 << 4), (LDS_AND_SCALAR, n >> 8 & widest)]
            }
            "waitcnt_vmcnt" | "wait_loadcnt" => vec![(VECTOR, n & 63)],
            "waitcnt_lgkmcnt" => vec![(LDS_AND_SCALAR, n & 63)],
            "wait_kmcnt" => vec![(&[Queue::Scalar], n & 31)],
            "wait_dscnt" | "wait_storecnt_dscnt" => vec![(&[Queue::Lds], n & 63)],
            "wait_loadcnt_dscnt" => vec![(VECTOR, n >> 8 & 63), (&[Queue::Lds], n & 63)],
            "wait_idle" => vec![(VECTOR, 0), (LDS_AND_SCALAR, 0)],
            _ => return None,
        };
        on_wave(move |wave| counts.iter().for_each(|&(queues, count)| wave.waits.wait(queues, count)))
    }

    fn barrier(&mut self) -> Option<Action> {
        let (arrives, waits) = match self.stem.as_str() {
            "barrier" => (true, true),
            // -1 is the work-group's barrier.
            "barrier_signal" if self.immediate(0)? as i16 == -1 => (true, false),
            "barrier_wait" if self.immediate(0)? as i16 == -1 => (false, true),
            _ => return None,
        };
        on_wave(move |wave| {
            if arrives {
                wave.barriers += 1;
                wave.waits.reach_barrier();
            }
            if waits {
                wave.state = State::AtBarrier;
            }
        })
    }

    fn hardware_register(&mut self) -> Option<Action> {
        let field = |register: u64, start: u64, width: u64| register | start << 6 | (width - 1) << 11;
        let (which, other) = match self.stem.as_str() {
            "round_mode" => (field(MODE, 0, 4), 0),
            "denorm_mode" => (field(MODE, 4, 4), 0),
            "getreg" => (self.immediate(1)?, 0),
            _ => (self.immediate(0)?, 1),
        };
        let (register, start) = (which & 63, which >> 6 & 31);
        let mask = (u32::MAX >> (31 - (which >> 11 & 31))) << start;
        self.reads(HARDWARE_REGISTERS, Role::Data);
        if self.stem == "getreg" {
            let to = self.output(0)?;
            (register == MODE || register == MEMORY_BASES && !self.target.has(Feature::ArchitectedSgprs))
                .then_some(())?;
            return on_wave(move |wave| {
                let value = if register == MODE { wave.mode.0 } else { SHARED_APERTURE | PRIVATE_APERTURE >> 16 };
                wave.set_scalar(to, ((value & mask) >> start).into());
            });
        }
        let (source, _) = (self.plain(other, Role::Data)?, self.writes(HARDWARE_REGISTERS));
        (register == MODE).then_some(())?;
        Some(Box::new(move |wave, _| {
            wave.mode = Mode(wave.mode.0 & !mask | (source.uniform(wave) as u32) << start & mask);
            require_nearest(wave.mode)
        }))
    }

    fn index_mode(&mut self, change: &str) -> Option<Action> {
        let (index, mode) = match change {
            "off" => return on_wave(|wave| wave.indexes_vgprs = false),
            "on" => (self.plain(0, Role::Data)?, Some(self.immediate(1)? & 15)),
            "idx" => (self.plain(0, Role::Data)?, None),
            _ => return None,
        };
        on_wave(move |wave| {
            let m0 = wave.scalar(Reg::M0);
            wave.indexes_vgprs |= mode.is_some();
            let mode = mode.map_or(m0 & 0xf000, |mode| mode << 12);
            wave.set_scalar(Reg::M0, m0 & !0xf0ff | mode | index.uniform(wave) & 0xff);
        })
    }
}

/// Refuses the rounding modes that are not emulated.
pub fn require_nearest(mode: Mode) -> Result<()> {
    if mode.rounds_to_nearest() { Ok(()) } else { Err("only rounding to nearest is emulated".into()) }
}
