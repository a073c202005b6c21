//! The edges of a function: its arguments, the inputs that it starts with, its frame and its results.

use isa::{Feature, Opcode};
use smallvec::SmallVec;

use super::asm::named_registers;
use super::bits::Field;
use super::memory::Site;
use super::value::Dwords;
use super::{Selector, Src};
use crate::abi::{self, Input, Location, Place, Places};
use crate::ir::{self, AddressSpace, Callee, CallingConv, Intrinsic, Op, Param, ParamFlags, Type, Value};
use crate::mir::{Access, Bank, Class, Inst, Operand, Pseudo};
use crate::{Diagnostic, Result};

/// The inputs of a pixel shader that the hardware computes only on request.
const PIXEL_INPUTS: u32 = 16;

/// Where an entry function may keep its scratch resource: callee-saved registers that every target has.
const RESOURCE_PLACES: [isa::Reg; 4] =
    [isa::Reg::sgpr(84, 4), isa::Reg::sgpr(80, 4), isa::Reg::sgpr(68, 4), isa::Reg::sgpr(52, 4)];

/// The dwords that a parameter takes.
pub fn dwords(param: &Param) -> u8 {
    param.ty.dwords() as u8
}

impl Selector<'_> {
    /// Keeps the registers of the calling convention from the allocator.
    pub fn reserve_registers(&mut self) {
        let (mut has_objects, mut named) = (false, Vec::new());
        for value in self.ir.insts() {
            match self.def(value).op {
                Op::Call(id) if let Callee::Asm(asm) = &self.ir.calls[id].callee => named.extend(named_registers(asm)),
                Op::Call(_) => self.mir.frame.has_calls |= self.tail_call_register(value).is_none(),
                Op::Intrinsic(Intrinsic::StackGrow | Intrinsic::StackSave | Intrinsic::StackRestore) => {
                    self.mir.frame.is_dynamic = true;
                }
                Op::Alloca { .. } => has_objects = true,
                _ => {}
            }
        }
        let has_stack = has_objects || self.mir.frame.uses_stack_pointer();
        let is_free = |reg: &isa::Reg| !named.iter().any(|other| other.overlaps(*reg));
        let resource = match self.mir.abi.get(Input::PrivateSegmentBuffer) {
            _ if abi::scratch_is_flat(self.target) => None,
            _ if !self.ir.conv.is_entry() => Some(abi::SCRATCH_RESOURCE),
            Some(preloaded) if has_stack && is_free(&preloaded.reg) => Some(preloaded.reg),
            // Out of the allocator's way and safe from callees. Afterwards it moves down next to the registers in use.
            _ => RESOURCE_PLACES.into_iter().find(is_free).or(Some(RESOURCE_PLACES[0])),
        };
        self.mir.frame.resource = resource;
        self.mir.reserved.extend(resource.into_iter().chain([abi::STACK_POINTER]));
        if !self.ir.conv.is_entry() {
            self.mir.reserved.extend([abi::RETURN_ADDRESS, abi::FRAME_POINTER, abi::FAR_POINTER]);
        } else if self.mir.frame.uses_stack_pointer() {
            self.mir.reserved.push(abi::FRAME_POINTER);
        }
    }

    pub fn arguments(&mut self) -> Result<()> {
        let conv = self.ir.conv;
        let mut places = Places::arguments(conv, self.mir.abi.user_sgprs, self.target);
        let present =
            if conv == CallingConv::Ps { self.pixel_inputs(&mut places) } else { vec![true; self.ir.params.len()] };
        let too_many = || Diagnostic::unsupported(self.ir.line, "a shader with more arguments than registers");
        let mut placed = Vec::new();
        for ((param, &value), _) in
            self.ir.params.iter().zip(&self.ir.args).zip(present).filter(|(_, present)| *present)
        {
            if param.flags.contains(ParamFlags::BYVAL) {
                let offset = places.on_stack(param.size, param.align).ok_or_else(too_many)?;
                self.values[value] = Some(self.frame_address(value, offset));
                continue;
            }
            let dwords = (0..dwords(param)).map(|_| places.next(param.inreg()));
            placed.push((param, value, dwords.collect::<Option<SmallVec<Place, 2>>>().ok_or_else(too_many)?));
        }
        self.mir.frame.fixed_bytes = places.stack.unwrap_or(0);
        if conv.is_shader() {
            self.mir.abi.place_shader_arguments(conv, places.sgprs.start, places.vgprs.start, self.target);
        }
        for (param, value, places) in placed {
            if self.uses[value].count != 0 {
                let dwords: Dwords = places.into_iter().map(|place| self.incoming(place)).collect();
                let src = self.join(&dwords);
                self.values[value] = Some(self.received(value, param, src));
            }
        }
        Ok(())
    }

    /// Which parameters of a pixel shader have registers. The hardware skips the inputs that it need not compute.
    fn pixel_inputs(&mut self, places: &mut Places) -> Vec<bool> {
        let params = &self.ir.params;
        let mut count = 0;
        let input = |param: &Param| {
            count += u32::from(!param.inreg() && !param.flags.contains(ParamFlags::CONTINUED));
            if param.inreg() || count > PIXEL_INPUTS { 0 } else { 1 << count >> 1 }
        };
        let bits: Vec<u32> = params.iter().map(input).collect();
        let mut enabled = bits
            .iter()
            .zip(&self.ir.args)
            .filter(|&(_, &arg)| self.uses[arg].count != 0)
            .fold(0, |all, (bit, _)| all | bit);
        let asked = self.ir.attributes.range("InitialPSInputAddr").map_or(0, |(mask, _)| mask);
        let mut placed = enabled | asked;
        let present = bits.iter().map(|&bit| bit == 0 || placed & bit != 0).collect();
        // The hardware hangs unless one way to interpolate is on, and a perspective one if the w position is.
        let lacks_interpolation = |inputs: u32| inputs & 0x7f == 0 || inputs & 0xf == 0 && inputs & 1 << 11 != 0;
        if lacks_interpolation(placed) {
            places.vgprs.start = 2;
            (placed, enabled) = (placed | 1, enabled | 1);
        } else if self.options.os == isa::object::Os::Pal && lacks_interpolation(enabled) {
            enabled |= 1 << placed.trailing_zeros();
        }
        (self.mir.abi.ps_inputs_placed, self.mir.abi.ps_inputs_enabled) = (placed, enabled);
        present
    }

    fn incoming(&mut self, place: Place) -> Src {
        match place {
            Place::Reg(reg) => self.live_in(reg),
            Place::Stack(offset) => {
                let site = self.stack_site(self.mir.frame_base(), offset);
                self.load_dwords(site, 1)
            }
        }
    }

    pub fn stack_site(&mut self, base: Option<isa::Reg>, offset: u32) -> Site {
        let access = Access::new(AddressSpace::PRIVATE, ir::Access::aligned(4), 4);
        Site { address: self.stack_address(base, offset), access }
    }

    /// An argument or result as it arrived in registers.
    pub fn received(&mut self, value: Value, param: &Param, src: Src) -> Src {
        if param.flags.intersects(ParamFlags::ZEROEXT | ParamFlags::SIGNEXT) && !self.ir.ty(value).is_tuple() {
            self.mark_extended(value, if param.flags.contains(ParamFlags::ZEROEXT) { Op::ZExt } else { Op::SExt });
        }
        if param.ty == Type::I1 { self.low_bit_is_set(src) } else { src }
    }

    /// An argument or result as it leaves in registers.
    pub fn sent(&mut self, value: Value, param: &Param) -> Src {
        let extends = param.flags.intersects(ParamFlags::ZEROEXT | ParamFlags::SIGNEXT) && param.ty.bits() < 32;
        if extends || param.ty == Type::I1 {
            self.extended(value, param.flags.contains(ParamFlags::SIGNEXT))
        } else {
            self.get(value)
        }
    }

    /// What a physical register held on entry.
    fn live_in(&mut self, reg: isa::Reg) -> Src {
        if reg.is_ttmp() {
            return Src::Reg(reg.into());
        }
        let known = self
            .entry_copies
            .iter()
            .find(|copy| copy.operands[1] == reg.into())
            .and_then(|copy| copy.operands[0].reg());
        Src::Reg(known.unwrap_or_else(|| {
            let copy = self.mir.new_reg(Class::new(Bank::of(reg), reg.size));
            self.entry_copies.push(Inst::copy(copy, reg));
            self.mir.live_in.push(reg);
            copy
        }))
    }

    pub fn location(&self, input: Input) -> Option<Location> {
        match self.ir.conv {
            CallingConv::C if self.target.has(Feature::ArchitectedSgprs) && Input::WORKGROUP_IDS.contains(&input) => {
                self.mir.abi.get(input)
            }
            CallingConv::C => abi::PASSED
                .iter()
                .find(|passed| passed.input == input && passed.is_wanted(&self.ir.attributes))
                .map(|passed| passed.location),
            _ => self.mir.abi.get(input),
        }
    }

    /// The register that holds an input, perhaps among others.
    pub fn preloaded_register(&mut self, input: Input) -> Option<Src> {
        Some(self.live_in(self.location(input)?.reg))
    }

    pub fn preloaded(&mut self, input: Input) -> Option<Src> {
        let dword = self.preloaded_register(input)?;
        Some(match self.location(input)?.field {
            Some((offset, width)) => {
                self.extract(Field { offset: offset.into(), ..Field::low(dword, width.into()) }, false)
            }
            None => dword,
        })
    }

    /// The pointer to the arguments that the runtime adds to a kernel's own.
    pub fn implicit_arguments(&mut self) -> Option<Src> {
        let base = self.preloaded(Input::KernargPtr)?;
        Some(self.add64(Op::Add, base, Src::Imm(self.mir.abi.kernarg.implicit_offset.into(), 2)))
    }

    pub fn ret(&mut self, value: Value) -> Result<()> {
        let (conv, args) = (self.ir.conv, &self.def(value).args);
        if conv.is_entry() && args.is_empty() {
            self.push(Inst::new(Opcode::S_ENDPGM, &[]));
            return Ok(());
        }
        if self.insts.last().is_some_and(|inst| inst.is(Pseudo::Return)) {
            return Ok(());
        }
        let (mut places, mut moves) = (Places::results(conv), Vec::new());
        for (&arg, param) in args.iter().zip(&self.ir.results) {
            let src = self.sent(arg, param);
            for dword in self.dwords(src) {
                let Some(Place::Reg(reg)) = places.next(conv.is_shader() && !param.ty.is_float()) else {
                    return Err(Diagnostic::unsupported(self.line, "a result that does not fit in registers"));
                };
                moves.push((reg, dword));
            }
        }
        let operands = self.copy_all_to(moves);
        self.push(Inst::new(Pseudo::Return, &operands));
        Ok(())
    }

    /// Fills physical registers, and gives them as implicit inputs. All else is computed first, to keep them short-lived.
    pub fn copy_all_to(&mut self, mut moves: Vec<(isa::Reg, Src)>) -> Vec<Operand> {
        for (_, src) in moves.iter_mut().filter(|(reg, _)| Bank::of(*reg) == Bank::Scalar) {
            *src = self.uniform(*src);
        }
        moves.iter().for_each(|&(reg, src)| self.copy_to(reg, src));
        moves.into_iter().map(|(reg, _)| Operand::implicit(reg)).collect()
    }
}
