//! The prologue of a kernel or shader: it points the scratch resource, the flat scratch base and the stack pointer at
//! the wave's own scratch memory ("Kernel Prolog" in LLVM's AMDGPUUsage).

use isa::object::Os;
use isa::{Format, Generation, Opcode as O, Reg, Target};

use super::{Code, Usage};
use crate::abi::{self, Input};
use crate::ir::{self, AddressSpace, CallingConv};
use crate::mir::{self, Access, Function, Inst, InstFlags, Operand, Relocation, Symbol};
use crate::{Diagnostic, Result};

/// `hwreg(HW_REG_FLAT_SCR_LO)`; the high half is the next.
const FLAT_SCRATCH_LOW: i64 = 0xf814;

pub fn prepare(function: &mut Function, target: &Target) -> Result<()> {
    let has_calls = function.frame.has_calls;
    let uses_format = |format| function.insts().filter_map(Inst::opcode).any(|opcode| opcode.info().format == format);
    let needs_flat = function.abi.get(Input::FlatScratchInit).is_some()
        && (has_calls || uses_format(Format::Flat) || uses_format(Format::Scratch));
    let resource = settle_resource(function)?;
    let wave_offset = function.abi.get(Input::WaveScratchOffset).map(|location| location.reg);
    let line = function.line;
    let mut code = Code::new(function, target);
    if code.function.frame.uses_stack_pointer() {
        code.function.frame.bytes = code.function.frame.bytes.next_multiple_of(abi::STACK_ALIGN);
        code.mov(abi::STACK_POINTER, Operand::Imm(code.scaled(code.function.frame.bytes)));
    }
    match wave_offset {
        Some(wave_offset) => {
            code.function
                .abi
                .get(Input::FlatScratchInit)
                .filter(|_| needs_flat)
                .inspect(|init| code.flat_scratch(init.reg, wave_offset));
            resource.inspect(|&resource| code.resource(resource, wave_offset));
        }
        None if resource.is_some() => {
            return Err(Diagnostic::unsupported(line, "scratch memory in this calling convention"));
        }
        None => {}
    }
    let (prologue, entry) = (code.insts, function.entry());
    function.blocks[entry].insts.splice(0..0, prologue);
    Ok(())
}

/// Moves the scratch resource to the lowest free registers, and gives those if anything uses it.
fn settle_resource(function: &mut Function) -> Result<Option<Reg>> {
    let Some(reserved) = function.frame.resource else { return Ok(None) };
    let names_it = |inst: &&Inst| {
        inst.operands.iter().any(|operand| operand.reg().is_some_and(|reg| reg.overlaps(reserved.into())))
    };
    if !function.frame.has_calls && !function.insts().filter(|inst| inst.access.is_some()).any(|inst| names_it(&inst)) {
        return Ok(None);
    }
    if let Some(asm) = function.insts().filter(names_it).find_map(|inst| function.inline_asm(inst)) {
        return Err(Diagnostic::new(asm.line, "inline assembly leaves no SGPRs for the scratch resource"));
    }
    let usage = Usage::of(function);
    let inputs = function
        .abi
        .registers()
        .filter(|reg| reg.is_sgpr())
        .map(|reg| reg.unit + u16::from(reg.size))
        .max()
        .unwrap_or(0);
    let first = inputs.max(function.abi.user_sgprs).max(function.abi.argument_registers.0).next_multiple_of(4);
    let mut free = (first..reserved.unit).step_by(4).map(|index| Reg::sgpr(index, 4)).filter(|&reg| !usage.names(reg));
    let resource = free.find(|reg| !function.frame.has_calls && !reg.overlaps(abi::STACK_POINTER)).unwrap_or(reserved);
    for operand in function.blocks.values_mut().flat_map(|block| &mut block.insts).flat_map(|inst| &mut inst.operands) {
        if let Operand::Reg(mir::Reg::Physical(reg), _) = operand
            && reg.overlaps(reserved)
        {
            reg.unit = reg.unit - reserved.unit + resource.unit;
        }
    }
    function.frame.resource = Some(resource);
    Ok(Some(resource))
}

impl Code<'_> {
    fn add_wave_offset(&mut self, dst: Reg, base: Reg, wave_offset: Reg) {
        self.emit(O::S_ADD_U32, dst.part(0, 1), &[base.part(0, 1).into(), wave_offset.into()]);
        self.emit(O::S_ADDC_U32, dst.part(1, 1), &[base.part(1, 1).into(), Operand::Imm(0)]);
    }

    fn flat_scratch(&mut self, init: Reg, wave_offset: Reg) {
        let (low, high) = (init.part(0, 1), init.part(1, 1));
        match self.target.generation() {
            // The registers hold a size, and an offset in units of 256 bytes.
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => {
                self.mov(Reg::FLAT_SCRATCH.part(0, 1), high);
                self.emit(O::S_ADD_I32, low, &[low.into(), wave_offset.into()]);
                self.emit(O::S_LSHR_B32, Reg::FLAT_SCRATCH.part(1, 1), &[low.into(), Operand::Imm(8)]);
            }
            Generation::Gfx9 => self.add_wave_offset(Reg::FLAT_SCRATCH, init, wave_offset),
            _ => {
                self.add_wave_offset(init, init, wave_offset);
                for (half, register) in [low, high].into_iter().zip(FLAT_SCRATCH_LOW..) {
                    let inst = Inst::new(O::S_SETREG_B32, &[Operand::Imm(register), half.into()]);
                    self.insts.push(Inst { flags: InstFlags::SIDE_EFFECTS, ..inst });
                }
            }
        }
    }

    fn resource(&mut self, resource: Reg, wave_offset: Reg) {
        let (base, abi) = (resource.part(0, 2), &self.function.abi);
        let is_compute = matches!(self.function.convention, CallingConv::Kernel | CallingConv::Cs);
        match (abi.get(Input::PrivateSegmentBuffer), abi.get(Input::ImplicitBufferPtr)) {
            (Some(preloaded), _) => {
                [0, 2].into_iter().for_each(|at| self.mov(resource.part(at, 2), preloaded.reg.part(at, 2)))
            }
            _ if abi.os == Os::Pal => self.resource_from_table(resource, is_compute),
            (None, pointer) => {
                match pointer {
                    Some(pointer) if is_compute => self.mov(base, pointer.reg),
                    Some(pointer) => self.load(O::S_LOAD_DWORDX2, base, pointer.reg, 0),
                    // The driver patches these.
                    None => {
                        for (name, at) in [("SCRATCH_RSRC_DWORD0", 0), ("SCRATCH_RSRC_DWORD1", 1)] {
                            let symbol =
                                Symbol { name: self.function.symbol(name), relocation: Relocation::Abs32Lo, addend: 0 };
                            self.mov(resource.part(at, 1), Operand::Symbol(symbol));
                        }
                    }
                }
                self.mov(resource.part(2, 1), Operand::Imm(-1));
                self.mov(resource.part(3, 1), Operand::Imm(self.scratch_format()));
            }
        }
        self.add_wave_offset(base, base, wave_offset);
    }

    /// PAL keeps the resource in a table, the low half of whose address is in an SGPR.
    fn resource_from_table(&mut self, resource: Reg, is_compute: bool) {
        let table = resource.part(0, 2);
        let is_merged = self.target.generation() >= Generation::Gfx9
            && matches!(self.function.convention, CallingConv::Hs | CallingConv::Gs);
        self.emit(O::S_GETPC_B64, table, &[]);
        self.mov(table.part(0, 1), Reg::sgpr(if is_merged { 8 } else { 0 }, 1));
        let bytes = if is_compute { 16 } else { 0 };
        self.load(
            O::S_LOAD_DWORDX4,
            resource,
            table,
            if self.target.generation() < Generation::Gfx8 { bytes / 4 } else { bytes },
        );
        if self.target.wave_size() == 32 {
            // The table's resource strides by 64 lanes.
            let last = resource.part(3, 1);
            self.emit(O::S_BITSET0_B32, last, &[Operand::Imm(21), Operand::tied(last.into())]);
        }
    }

    fn load(&mut self, opcode: isa::Opcode, dst: Reg, base: Reg, offset: i64) {
        let access = Access::new(AddressSpace::CONSTANT, ir::Access::aligned(4), 4 * u32::from(dst.size));
        let access = self.function.accesses.push(Access { loads: true, ..access });
        self.emit(opcode, dst, &[base.into(), Operand::Imm(offset)]).access = access.into();
    }

    /// The last dword of a resource that interleaves the dwords of all lanes.
    fn scratch_format(&self) -> i64 {
        let adds_lane = 1 << 23 | if self.target.wave_size() == 64 { 3 << 21 } else { 2 << 21 };
        adds_lane
            | match self.target.generation() {
                Generation::Gfx6 | Generation::Gfx7 => 0x8_f000,
                Generation::Gfx8 => 0x8_0000,
                Generation::Gfx9 => 0,
                _ => 0x3101_6000,
            }
    }
}
