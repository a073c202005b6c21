//! Lowers the stack frame once registers are allocated: places the slots, turns spills into loads and stores, and adds
//! the prologue and epilogues.
//!
//! The stack grows upwards. A frame holds the arguments that came on the stack, the `alloca`s, the spill slots and the
//! saved registers, in that order. A function that makes calls or grows the stack keeps its own base in the frame
//! pointer.

mod entry;
mod saves;

use cranelift_entity::PrimaryMap;
use isa::{Opcode as O, Opcode, Reg, Target};

use crate::ir::{self, AddressSpace};
use crate::mir::{Access, Function, Inst, InstFlags, Op, Operand, Pseudo, Relocation, Slot, Symbol};
use crate::{Diagnostic, Result, abi};

pub fn run(function: &mut Function, target: &Target) -> Result<()> {
    let mut end = function.frame.fixed_bytes;
    let place = |slot: &crate::mir::SlotData| {
        let offset = end.next_multiple_of(slot.align.max(4));
        end = offset + slot.bytes;
        offset
    };
    let offsets: PrimaryMap<Slot, u32> = function.frame.slots.values().map(place).collect();
    function.frame.bytes = end;
    let is_lowered_here = |inst: &Inst| matches!(inst.op, Op::Pseudo(Pseudo::Spill | Pseudo::Reload | Pseudo::Address));
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        if function.blocks[block].insts.iter().any(is_lowered_here) {
            let insts = std::mem::take(&mut function.blocks[block].insts);
            let mut code = Code::new(function, target);
            insts.into_iter().for_each(|inst| code.lower(inst, &offsets));
            function.blocks[block].insts = code.insts;
        }
    }
    if function.convention.is_entry() { entry::prepare(function, target) } else { saves::add(function, target) }?;
    if function.frame.bytes > abi::MAX_FRAME_BYTES {
        return Err(Diagnostic::new(function.line, abi::FRAME_TOO_LARGE));
    }
    Ok(())
}

/// The register units that a function's instructions name.
struct Usage {
    named: [bool; Reg::UNITS],
    written: [bool; Reg::UNITS],
}

impl Usage {
    fn of(function: &Function) -> Usage {
        let mut usage = Usage { named: [false; Reg::UNITS], written: [false; Reg::UNITS] };
        for operand in function.insts().flat_map(|inst| &inst.operands) {
            for unit in operand.reg().and_then(|reg| reg.physical()).map_or(0..0, Reg::units) {
                usage.named[unit] = true;
                usage.written[unit] |= operand.is_def();
            }
        }
        usage
    }

    fn names(&self, reg: Reg) -> bool {
        self.named[reg.units()].contains(&true)
    }
}

/// Instructions under construction.
struct Code<'a> {
    function: &'a mut Function,
    target: &'a Target,
    insts: Vec<Inst>,
}

impl<'a> Code<'a> {
    fn new(function: &'a mut Function, target: &'a Target) -> Self {
        Code { function, target, insts: Vec::new() }
    }

    fn emit(&mut self, opcode: Opcode, dst: Reg, srcs: &[Operand]) -> &mut Inst {
        let mut inst = Inst::new(opcode, &[Operand::def(dst)]);
        inst.operands.extend(srcs);
        self.insts.push_mut(inst)
    }

    fn mov(&mut self, dst: Reg, src: impl Into<Operand>) {
        let src = src.into();
        if src != dst.into() {
            self.emit(if dst.size == 2 { O::S_MOV_B64 } else { O::S_MOV_B32 }, dst, &[src]);
        }
    }

    /// So many bytes of each lane's frame, as the stack pointer counts them.
    fn scaled(&self, bytes: u32) -> i64 {
        i64::from(bytes) * i64::from(abi::stack_scale(self.target))
    }

    fn lower(&mut self, inst: Inst, offsets: &PrimaryMap<Slot, u32>) {
        let physical =
            |operand: Operand| operand.reg().and_then(|reg| reg.physical()).expect("registers are allocated");
        match (inst.op, &inst.operands[..]) {
            (Op::Pseudo(Pseudo::Spill), &[Operand::Slot(slot), Operand::Imm(at), reg, ..])
            | (Op::Pseudo(Pseudo::Reload), &[reg, Operand::Slot(slot), Operand::Imm(at), ..]) => {
                self.transfer(
                    physical(reg),
                    self.function.frame_base(),
                    offsets[slot] + at as u32,
                    inst.is(Pseudo::Spill),
                );
            }
            (Op::Pseudo(Pseudo::Address), &[dst, Operand::Symbol(symbol), ..]) => self.address(physical(dst), symbol),
            _ => self.insts.push(inst),
        }
    }

    /// Adds a symbol's distance to the program counter. Each literal counts from its own place in the code.
    fn address(&mut self, dst: Reg, symbol: Symbol) {
        let (low, high) = (dst.part(0, 1), dst.part(1, 1));
        self.emit(O::S_GETPC_B64, dst, &[]);
        let mut addend = 4;
        if self.target.generation() >= isa::Generation::Gfx12 {
            // This generation leaves the counter's sign unextended.
            self.emit(O::S_SEXT_I32_I16, high, &[high.into()]).flags |= InstFlags::GLUED;
            addend += 4;
        }
        let relocation =
            if symbol.relocation == Relocation::Rel32Lo { Relocation::Rel32Hi } else { Relocation::GotPcRel32Hi };
        self.emit(O::S_ADD_U32, low, &[low.into(), Operand::Symbol(Symbol { addend, ..symbol })]).flags |=
            InstFlags::GLUED;
        let upper = Symbol { relocation, addend: addend + 8, ..symbol };
        self.emit(O::S_ADDC_U32, high, &[high.into(), Operand::Symbol(upper)]).flags |= InstFlags::GLUED;
    }

    /// Stores vector registers to the stack, or loads them.
    fn transfer(&mut self, reg: Reg, mut base: Option<Reg>, mut offset: u32, stores: bool) {
        let is_flat = abi::scratch_is_flat(self.target);
        let is_far = i64::from(offset) + 4 * i64::from(reg.size - 1) > abi::max_stack_offset(self.target);
        if is_far || is_flat && base.is_none() && !abi::has_absolute_scratch(self.target) {
            base = Some(self.far_base(base, std::mem::take(&mut offset)));
        }
        // A buffer's dwords are interleaved with those of the other lanes.
        let step = if is_flat { 4 } else { 1 };
        for at in (0..reg.size).step_by(step.into()) {
            let part = reg.part(at, step.min(reg.size - at));
            let data = if stores { part.into() } else { Operand::def(part) };
            let opcodes = [
                [O::SCRATCH_LOAD_DWORD, O::SCRATCH_STORE_DWORD],
                [O::SCRATCH_LOAD_DWORDX2, O::SCRATCH_STORE_DWORDX2],
                [O::SCRATCH_LOAD_DWORDX3, O::SCRATCH_STORE_DWORDX3],
                [O::SCRATCH_LOAD_DWORDX4, O::SCRATCH_STORE_DWORDX4],
            ];
            let mut inst = match self.function.frame.resource {
                Some(resource) => Inst::new(
                    if stores { O::BUFFER_STORE_DWORD } else { O::BUFFER_LOAD_DWORD },
                    &[data, Operand::Off, resource.into(), base.map_or(Operand::Imm(0), Into::into)],
                ),
                None => {
                    let [first, second] = if stores { [Operand::Off, data] } else { [data, Operand::Off] };
                    Inst::new(
                        opcodes[usize::from(part.size) - 1][usize::from(stores)],
                        &[first, second, base.map_or(Operand::Off, Into::into)],
                    )
                }
            };
            inst.mods.offset = offset as i32 + 4 * i32::from(at);
            let access = Access::new(AddressSpace::PRIVATE, ir::Access::aligned(4), 4 * u32::from(part.size));
            inst.access = self.function.accesses.push(Access { loads: !stores, stores, ..access }).into();
            self.insts.push(inst);
        }
    }

    /// A reserved register that points `offset` bytes past `base`. `scc` may be live, and keeps its value.
    fn far_base(&mut self, base: Option<Reg>, offset: u32) -> Reg {
        let distance = Operand::Imm(self.scaled(offset));
        let Some(base) = base else {
            let far = if self.function.frame.uses_stack_pointer() { abi::FRAME_POINTER } else { abi::STACK_POINTER };
            self.mov(far, distance);
            return far;
        };
        // The sum is even, so its lowest bit is the carry that went in.
        let far = abi::FAR_POINTER;
        self.emit(O::S_ADDC_U32, far, &[base.into(), distance]);
        self.insts.push(Inst::new(O::S_BITCMP1_B32, &[far.into(), Operand::Imm(0)]));
        self.emit(O::S_BITSET0_B32, far, &[Operand::Imm(0), Operand::tied(far.into())]);
        far
    }
}
