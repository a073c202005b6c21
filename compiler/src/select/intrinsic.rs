//! Target intrinsics. Most are one instruction, which their row of the IR's table names.

use isa::object::Os;
use isa::{Feature, Flags, Generation, Opcode as O, Opcode, Traits};
use smallvec::SmallVec;

use super::emit::Input;
use super::float::precision;
use super::{Selector, Src, imm};
use crate::abi::Input as Preloaded;
use crate::ir::{self, Effects, Intrinsic as I, Intrinsic, Op, Ordering, Scope, Value};
use crate::mir::{Class, Inst, InstFlags, Operand, RegFlags};

/// The trap codes of the HSA runtime.
const TRAP: i64 = 2;
const DEBUG_TRAP: i64 = 3;

/// `sendmsg(MSG_RTN_GET_REALTIME)`.
const GET_REAL_TIME: i64 = 0x83;
/// `hwreg(HW_REG_SHADER_CYCLES, 0, 20)`, and gfx12's `hwreg(HW_REG_SHADER_CYCLES_LO)`, whose high half is the next.
const SHORT_CYCLES: i64 = 0x981d;
const CYCLES_LOW: i64 = 0xf81d;

impl Selector<'_> {
    pub fn intrinsic(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let (first, named) = (self.insts.len(), || intrinsic.info().opcodes.first().copied());
        let result = match intrinsic {
            I::WorkitemIdX => self.preloaded(Preloaded::WorkitemIdX).unwrap_or(imm(0)),
            I::WorkitemIdY => self.preloaded(Preloaded::WorkitemIdY).unwrap_or(imm(0)),
            I::WorkitemIdZ => self.preloaded(Preloaded::WorkitemIdZ).unwrap_or(imm(0)),
            I::WorkgroupIdX => self.preloaded(Preloaded::WorkgroupIdX)?,
            I::WorkgroupIdY => self.preloaded(Preloaded::WorkgroupIdY)?,
            I::WorkgroupIdZ => self.preloaded(Preloaded::WorkgroupIdZ)?,
            I::DispatchPtr => self.preloaded(Preloaded::DispatchPtr)?,
            I::QueuePtr => self.preloaded(Preloaded::QueuePtr)?,
            I::DispatchId => self.preloaded(Preloaded::DispatchId)?,
            I::ImplicitBufferPtr => self.preloaded(Preloaded::ImplicitBufferPtr)?,
            I::KernargSegmentPtr if !self.ir.conv.is_entry() => Src::Imm(0, 2),
            I::KernargSegmentPtr => self.preloaded(Preloaded::KernargPtr).unwrap_or(Src::Imm(0, 2)),
            I::ImplicitArgPtr => self.implicit_arguments().unwrap_or(Src::Imm(0, 2)),
            I::SharedBase | I::PrivateBase => {
                let aperture = if intrinsic == I::SharedBase { isa::Reg::SHARED_BASE } else { isa::Reg::PRIVATE_BASE };
                Src::Reg(self.define(Class::scalar(2), O::S_MOV_B64, &[aperture.into()]).slice(1, 1))
            }
            I::DivScale | I::DivFmas | I::Class => self.float_intrinsic(value, intrinsic)?,
            I::FMed3 => self.fuse_float(value).or_else(|| self.tabulated(value, intrinsic))?,
            I::FmaDenormal => self.float(value, Op::Fma)?,
            I::MadU64U32 | I::MadI64I32 => {
                let srcs: [Src; 3] = self.args(value);
                self.v(if intrinsic == I::MadU64U32 { O::V_MAD_U64_U32 } else { O::V_MAD_I64_I32 }, srcs)
            }
            I::CvtF32Fp8 | I::CvtF32Bf8 | I::CvtPkF32Fp8 | I::CvtPkF32Bf8 => self.widen_bytes(value, named()?)?,
            I::CvtPkFp8F32 | I::CvtPkBf8F32 => self.narrow_to_bytes(value, named()?, 2)?,
            I::CvtSrFp8F32 | I::CvtSrBf8F32 => self.narrow_to_bytes(value, named()?, 4)?,
            I::Permlane16Swap | I::Permlane32Swap => self.swap_lanes(value, named()?)?,
            I::StackGrow | I::StackSave | I::StackRestore => self.move_stack(value, intrinsic)?,
            I::GlobalLoadLds | I::LoadToLds => return self.global_to_lds(value),
            I::DsReadTr4 | I::DsReadTr6 | I::DsReadTr8 | I::DsReadTr16 | I::GlobalLoadTr64 | I::GlobalLoadTr128 => {
                return self.transposing_load(value, named()?);
            }
            I::CycleCounter | I::SteadyCounter | I::SendMsgRtn => self.clock(value, intrinsic)?,
            I::SBufferLoad => self.scalar_buffer_load(value)?,
            I::Export | I::ExportCompressed => self.export(value, intrinsic == I::ExportCompressed)?,
            _ => (self.on_dwords(value, intrinsic))
                .or_else(|| self.across_lanes(value, intrinsic))
                .or_else(|| self.program_control(value, intrinsic))
                .or_else(|| self.tabulated(value, intrinsic))?,
        };
        if let Some(last) = self.insts[first..].last_mut() {
            match intrinsic.info().effects {
                Effects::Convergent => last.flags |= InstFlags::CONVERGENT,
                Effects::Ordered | Effects::Writes if !last.is(O::EXP) => last.flags |= InstFlags::SIDE_EFFECTS,
                _ => {}
            }
        }
        Some(result)
    }

    /// Integer intrinsics that have a cheaper or a scalar form.
    fn on_dwords(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let opcode = match intrinsic {
            I::Ubfe | I::Sbfe => return self.constant_field(value, intrinsic == I::Sbfe),
            I::MulU24 | I::MulI24 if self.ir.ty(value).bits() == 64 => {
                let srcs: [Src; 2] = self.args(value);
                let opcodes = if intrinsic == I::MulU24 {
                    [O::V_MUL_U32_U24, O::V_MUL_HI_U32_U24]
                } else {
                    [O::V_MUL_I32_I24, O::V_MUL_HI_I32_I24]
                };
                let halves = opcodes.map(|opcode| self.v(opcode, srcs));
                return Some(self.join(&halves));
            }
            I::Ffbh => O::S_FLBIT_I32_B32,
            I::Ffbl => O::S_FF1_I32_B32,
            I::Sffbh => O::S_FLBIT_I32,
            _ => return None,
        };
        let srcs: [Src; 1] = self.args(value);
        self.all_scalar(&srcs).then(|| self.s(opcode, srcs))
    }

    /// The instruction that the table names, with the operands in the same order.
    fn tabulated(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let args = &self.def(value).args;
        let opcode = match intrinsic.info().opcodes {
            &[only] => only,
            several => *several.get(precision(self.ir.ty(*args.first()?))?)?,
        };
        let kinds = intrinsic.info().signature.rsplit(':').next()?.bytes();
        if opcode.info().format.is_valu() {
            let (mut srcs, mut mods) = (SmallVec::<Input, 4>::new(), isa::Inst::new(opcode, &[]).mods);
            for (position, (&arg, kind)) in args.iter().zip(kinds).enumerate() {
                match kind {
                    b'#' if position + 1 == args.len() => mods.flags.set(Flags::CLAMP, self.ir.constant(arg)? != 0),
                    b'#' => mods.neg |= (self.ir.constant(arg)? as u8 & 1) << srcs.len(),
                    _ if opcode.info().is(Traits::DOT) => srcs.push(self.get(arg).into()),
                    _ => srcs.push(self.input(arg)),
                }
            }
            return Some(self.vector(opcode, &srcs, mods)[0]);
        }
        let operand = |(&arg, kind)| match (self.get(arg), kind) {
            (Src::Imm(bits, _), b'#') => Operand::Imm(bits),
            (src, _) => self.sgpr(src).into(),
        };
        let operands: SmallVec<Operand, 4> = args.iter().zip(kinds).map(operand).collect();
        Some(match self.ir.ty(value).dwords() as u8 {
            0 => self.effect(opcode, &operands),
            size => Src::Reg(self.define(Class::scalar(size), opcode, &operands)),
        })
    }

    /// Emits an instruction that has no result and stays in its place.
    fn effect(&mut self, opcode: Opcode, operands: &[Operand]) -> Src {
        self.push(Inst { flags: InstFlags::SIDE_EFFECTS, ..Inst::new(opcode, operands) });
        Src::Undef(0)
    }

    /// Emits a scalar instruction that reads the state of the machine, and so stays in its place.
    fn sample(&mut self, opcode: Opcode, size: u8, operand: Option<i64>) -> Src {
        let result = self.define(Class::scalar(size), opcode, operand.map(Operand::Imm).as_slice());
        self.last().flags |= InstFlags::SIDE_EFFECTS;
        Src::Reg(result)
    }

    /// The counters of cycles and of real time, and the messages that ask for such things.
    fn clock(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        Some(match intrinsic {
            I::SendMsgRtn => {
                let ([message], size) = (self.args(value), self.ir.ty(value).dwords() as usize);
                let opcode = *[O::S_SENDMSG_RTN_B32, O::S_SENDMSG_RTN_B64].get(size - 1)?;
                self.sample(opcode, size as u8, Some(message.constant().filter(|message| (0..256).contains(message))?))
            }
            I::SteadyCounter if self.target.supports(O::S_MEMREALTIME) => self.sample(O::S_MEMREALTIME, 2, None),
            I::SteadyCounter => self.sample(O::S_SENDMSG_RTN_B64, 2, Some(GET_REAL_TIME)),
            _ if self.target.generation() >= Generation::Gfx12 => {
                // If the high half changed in between, the low one has just wrapped.
                let [before, low, high] =
                    [1, 0, 1].map(|half| self.sample(O::S_GETREG_B32, 1, Some(CYCLES_LOW + half)));
                self.s(O::S_CMP_EQ_U32, [before, high]);
                let low = self.s(O::S_CSELECT_B32, [low, imm(0)]);
                self.join(&[low, high])
            }
            _ if self.target.has(Feature::Gfx10_3Insts) => {
                let low = self.sample(O::S_GETREG_B32, 1, Some(SHORT_CYCLES));
                self.join(&[low, imm(0)])
            }
            _ => self.sample(O::S_MEMTIME, 2, None),
        })
    }

    fn program_control(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let wave = self.target.wave_size();
        let is_one_wave = crate::abi::max_work_group_size(self.ir, self.target) <= wave;
        Some(match intrinsic {
            I::Barrier if !is_one_wave && self.target.supports(O::S_BARRIER_SIGNAL) => {
                self.effect(O::S_BARRIER_SIGNAL, &[Operand::Imm(-1)]);
                self.effect(O::S_BARRIER_WAIT, &[Operand::Imm(-1)])
            }
            I::Barrier if !is_one_wave => self.effect(O::S_BARRIER, &[]),
            // A fence for one thread has no code, and nothing moves across it.
            I::Barrier | I::WaveBarrier | I::SchedBarrier => self.fence(ir::Access {
                ordering: Ordering::SeqCst,
                scope: Scope::SingleThread,
                ..ir::Access::default()
            }),
            I::Trap if self.options.os == Os::Hsa => {
                // The handler of the first generations finds the queue in these registers.
                let queue = self.preloaded(Preloaded::QueuePtr).filter(|_| self.target.generation() < Generation::Gfx9);
                let register = queue.map(|_| isa::Reg::sgpr(0, 2));
                register.zip(queue).inspect(|&(register, queue)| self.copy_to(register, queue));
                self.effect(O::S_TRAP, &[Operand::Imm(TRAP)]);
                self.last().operands.extend(register.map(Operand::implicit));
                if self.target.has(Feature::PrivEnabledTrap2NopBug) {
                    // There the trap may do nothing, and the wave must not go on.
                    self.effect(O::S_SETHALT, &[Operand::Imm(5)]);
                }
                Src::Undef(0)
            }
            I::DebugTrap if self.options.os == Os::Hsa => self.effect(O::S_TRAP, &[Operand::Imm(DEBUG_TRAP)]),
            I::DebugTrap => Src::Undef(0),
            I::Trap | I::EndProgram => self.effect(O::S_ENDPGM, &[]),
            I::SendMsg | I::SendMsgHalt => {
                let [message, payload] = self.args(value);
                self.set_m0(payload);
                self.effect(
                    if intrinsic == I::SendMsg { O::S_SENDMSG } else { O::S_SENDMSGHALT },
                    &[Operand::Imm(message.constant()?)],
                )
            }
            _ => return None,
        })
    }

    fn export(&mut self, value: Value, compressed: bool) -> Option<Src> {
        let args = &self.def(value).args;
        let [target, enabled, .., done, valid] = args[..] else { return None };
        let [target, enabled, done, valid] = [target, enabled, done, valid].map(|arg| self.ir.constant(arg));
        let mut inst = Inst::new(O::EXP, &[Operand::Imm(target? as i64)]);
        for channel in 0..4 {
            let operand = match self.get(args[2 + if compressed { channel / 2 } else { channel }]) {
                _ if enabled? >> channel & 1 == 0 => Operand::Off,
                Src::Undef(_) => Operand::Reg(isa::Reg::vgpr(0, 1).into(), RegFlags::UNDEF),
                _ if compressed && channel % 2 == 1 && inst.operands[channel].reg().is_some() => inst.operands[channel],
                src => self.vgpr(src).into(),
            };
            inst.operands.push(operand);
        }
        let is_new = self.target.generation() >= Generation::Gfx11;
        if compressed && is_new {
            return None;
        }
        inst.mods.flags.set(Flags::COMPR, compressed);
        inst.mods.flags.set(Flags::DONE, done? != 0);
        inst.mods.flags.set(Flags::VM, valid? != 0 && !is_new);
        self.push(inst);
        Some(Src::Undef(0))
    }
}
