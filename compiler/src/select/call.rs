//! Calls, and the addresses of functions and variables.

use isa::object::Os;
use isa::{Feature, Opcode};
use smallvec::SmallVec;

use super::function::dwords;
use super::value::Dwords;
use super::{Selector, Src, imm};
use crate::abi::{self, Input, Place, Places};
use crate::ir::{
    self, AccessFlags, AddressSpace, Callee, CallingConv, Linkage, Op, ParamFlags, SymbolKind, Type, Value, Visibility,
};
use crate::mir::{Access, Class, Inst, InstFlags, Operand, Pseudo, Relocation, Symbol};
use crate::{Diagnostic, Result};

/// The most bytes of a `byval` argument that a call copies.
const MAX_BYVAL_BYTES: u32 = 4096;

impl Selector<'_> {
    fn symbol(&mut self, symbol: ir::Symbol, relocation: Relocation) -> Operand {
        Operand::Symbol(Symbol { name: self.mir.symbol(&self.module.symbols[symbol].name), relocation, addend: 0 })
    }

    pub fn global_address(&mut self, symbol: ir::Symbol, ty: Type) -> Src {
        if let Some(&address) = self.globals.get(&symbol) {
            return address;
        }
        let data = &self.module.symbols[symbol];
        let is_local = data.dso_local
            || data.visibility != Visibility::Default
            || matches!(data.linkage, Linkage::Internal | Linkage::Private);
        let address = match &data.kind {
            SymbolKind::Variable(ir::Variable { address: Some(address), .. }) => imm(*address),
            _ if ty.bits() == 32 || matches!(self.options.os, Os::Pal | Os::Mesa) => {
                let half = |relocation| {
                    let literal = self.symbol(symbol, relocation);
                    Src::Reg(self.define(Class::scalar(1), Opcode::S_MOV_B32, &[literal]))
                };
                let halves = [Relocation::Abs32Lo, Relocation::Abs32Hi].map(half);
                self.join(&halves[..usize::from(ty.bits() > 32) + 1])
            }
            _ if is_local => self.relative_address(symbol, Relocation::Rel32Lo),
            _ => {
                let entry = self.relative_address(symbol, Relocation::GotPcRel32Lo);
                let how = ir::Access { flags: AccessFlags::INVARIANT, ..ir::Access::aligned(8) };
                let access = Access { loads: true, ..Access::new(AddressSpace::CONSTANT, how, 8) };
                let (base, result) = (self.sgpr(entry), self.mir.new_reg(Class::scalar(2)));
                self.push_access(
                    Inst::new(Opcode::S_LOAD_DWORDX2, &[Operand::def(result), base.into(), Operand::Imm(0)]),
                    access,
                );
                Src::Reg(result)
            }
        };
        self.globals.insert(symbol, address);
        address
    }

    fn relative_address(&mut self, symbol: ir::Symbol, relocation: Relocation) -> Src {
        let operands = [self.symbol(symbol, relocation), Operand::implicit_def(isa::Reg::SCC)];
        Src::Reg(self.define(Class::scalar(2), Pseudo::Address, &operands))
    }

    pub fn call(&mut self, value: Value, call: &ir::Call) -> Result<Src> {
        let (args, line) = (&self.def(value).args, self.line);
        let unsupported = |what| Diagnostic::unsupported(line, what);
        let (address, name) = match &call.callee {
            Callee::Asm(asm) => return self.inline_asm(value, call, asm),
            _ if call.conv.is_entry() => return Err(unsupported("a call to a kernel or shader")),
            _ if self.ir.conv != CallingConv::Kernel
                && (self.ir.conv == CallingConv::C) != (call.conv == CallingConv::C) =>
            {
                return Err(unsupported("a call between the graphics and the default calling convention"));
            }
            &Callee::Direct(symbol) => (
                self.global_address(symbol, Type::ptr(AddressSpace::FLAT)),
                Some(self.symbol(symbol, Relocation::Rel32Lo)),
            ),
            Callee::Indirect => (self.get(args[call.params.len()]), None),
        };
        self.mir.frame.calls_graphics |= call.conv == CallingConv::Gfx;
        let mut moves = if call.conv == CallingConv::C { self.passed_inputs() } else { Vec::new() };
        let mut places = Places::arguments(call.conv, 0, self.target);
        for (&arg, param) in args.iter().zip(&call.params) {
            if param.flags.contains(ParamFlags::BYVAL) {
                let offset = places.on_stack(param.size, param.align).filter(|_| param.size <= MAX_BYVAL_BYTES);
                offset
                    .and_then(|offset| self.copy_to_stack(arg, offset, param.size))
                    .ok_or_else(|| unsupported("so large a `byval` argument"))?;
                continue;
            }
            let src = self.sent(arg, param);
            for dword in self.dwords(src) {
                match places.next(param.inreg()).ok_or_else(|| unsupported("a call with so many arguments"))? {
                    Place::Reg(reg) => moves.push((reg, dword)),
                    Place::Stack(offset) => {
                        let site = self.stack_site(Some(abi::STACK_POINTER), offset);
                        self.store_dwords(site, dword);
                    }
                }
            }
        }
        let resource = self.mir.frame.resource.filter(|&resource| resource != abi::SCRATCH_RESOURCE);
        moves.extend(resource.map(|resource| (abi::SCRATCH_RESOURCE, Src::Reg(resource.into()))));
        if let Some(register) = self.tail_call_register(value) {
            moves.push((register, address));
            let mut operands = self.copy_all_to(moves);
            operands.pop();
            operands.splice(0..0, [register.into()].into_iter().chain(name));
            self.push(Inst::new(Pseudo::Return, &operands));
            return Ok(Src::Undef(0));
        }
        let mut inst = Inst { flags: InstFlags::SIDE_EFFECTS, ..Inst::new(Pseudo::Call, &[]) };
        let differs = name.is_none() && self.uniformity.is_divergent(args[call.params.len()]);
        let address = if differs { address } else { self.uniform(address) };
        let address = self.scalar_operand(address, &mut inst);
        inst.operands.extend([address].into_iter().chain(name).chain(self.copy_all_to(moves)));
        let mut places = Places::results(call.conv);
        let mut registers = Vec::new();
        for _ in call.results.iter().flat_map(|param| 0..dwords(param)) {
            let Some(Place::Reg(reg)) = places.next(false) else {
                return Err(unsupported("a result that does not fit in registers"));
            };
            registers.push(reg);
        }
        inst.operands.extend(registers.iter().map(|&reg| Operand::implicit_def(reg)));
        self.push(inst);
        self.forget_registers();
        let mut returned = registers.into_iter().map(|reg| self.copy_from(reg)).collect::<Dwords>().into_iter();
        let result = |param| {
            let src = self.join(&returned.by_ref().take(dwords(param).into()).collect::<Dwords>());
            self.received(value, param, src)
        };
        let results: Dwords = call.results.iter().map(result).collect();
        Ok(self.results(&results))
    }

    /// If the callee can return in this function's place, a register for its address that the epilogue leaves alone.
    pub fn tail_call_register(&self, value: Value) -> Option<isa::Reg> {
        let (inst, Op::Call(id)) = (self.def(value), self.def(value).op) else { return None };
        let (call, insts) = (&self.ir.calls[id], &self.ir[self.uses[value].block.expand()?].insts);
        let &[.., last, exit] = &insts[..] else { return None };
        let extension = |param: &ir::Param| param.flags & (ParamFlags::ZEROEXT | ParamFlags::SIGNEXT);
        let returns_it = match &self.def(exit).args[..] {
            [] => true,
            &[only] => only == value && call.results.iter().map(extension).eq(self.ir.results.iter().map(extension)),
            _ => false,
        };
        let is_last = last == value && self.def(exit).op == Op::Ret && returns_it;
        let is_uniform = inst.args.get(call.params.len()).is_none_or(|&callee| !self.uniformity.is_divergent(callee));
        if !call.tail || call.conv != self.ir.conv || call.conv.is_entry() || !is_last || !is_uniform {
            return None;
        }
        let mut places = Places::arguments(call.conv, 0, self.target);
        // The graphics convention has the callee save its scalar arguments, so the epilogue would restore them.
        let is_in_registers = |param: &ir::Param| {
            !param.flags.contains(ParamFlags::BYVAL)
                && !(param.inreg() && call.conv == CallingConv::Gfx)
                && (0..dwords(param)).all(|_| matches!(places.next(param.inreg()), Some(Place::Reg(_))))
        };
        call.params.iter().all(is_in_registers).then(|| abi::tail_call_register(call.conv, &places))
    }

    /// The value of an instruction with any number of results.
    pub fn results(&mut self, results: &[Src]) -> Src {
        if let &[only] = results { only } else { self.fields(results) }
    }

    fn copy_to_stack(&mut self, pointer: Value, offset: u32, bytes: u32) -> Option<()> {
        let source = self.address(pointer)?;
        for at in (0..bytes).step_by(4) {
            let destination = self.stack_site(Some(abi::STACK_POINTER), offset + at);
            let address = self.advanced(source, at.into());
            let dword = self.load_dwords(super::memory::Site { address, ..destination }, 1);
            self.store_dwords(destination, dword);
        }
        Some(())
    }

    /// The registers in which a callee expects the inputs of the kernel, and their values.
    fn passed_inputs(&mut self) -> Vec<(isa::Reg, Src)> {
        let mut moves = Vec::new();
        for passed in abi::PASSED.iter().filter(|passed| passed.location.field.is_none()) {
            let src = match passed.input {
                Input::KernargPtr => self.implicit_arguments(),
                input if Input::WORKGROUP_IDS.contains(&input) && self.target.has(Feature::ArchitectedSgprs) => None,
                input => self.preloaded(input),
            };
            moves.extend(src.map(|src| (passed.location.reg, src)));
        }
        let ids: SmallVec<_, 3> = abi::PASSED
            .iter()
            .filter_map(|passed| Some((passed, passed.location.field?, self.location(passed.input)?)))
            .collect();
        let mut packed = imm(0);
        for &(passed, (offset, _), ours) in &ids {
            let id = self.preloaded_register(passed.input).unwrap_or(imm(0));
            packed = if ours.field.is_some() { id } else { self.shift_or(id, offset.into(), packed) };
        }
        moves.extend(ids.first().map(|(passed, ..)| (passed.location.reg, packed)));
        moves
    }
}
