//! Objects on the stack: those that have a place in the frame, and those made as the function runs.

use super::{Selector, Src, imm};
use crate::ir::{Intrinsic, Op, Value};
use crate::mir::InstFlags;
use crate::{Diagnostic, Result, abi};

impl Selector<'_> {
    pub fn alloca(&mut self, value: Value, bytes: u32, align: u32) -> Result<Src> {
        // A callable function's frame is only as aligned as the stack, so the address is rounded up as it runs.
        let slack = if self.ir.conv.is_entry() { 0 } else { align.saturating_sub(abi::STACK_ALIGN) };
        let offset = self.mir.frame.fixed_bytes.checked_next_multiple_of(align - slack);
        let end = offset
            .and_then(|offset| offset.checked_add(bytes)?.checked_add(slack))
            .filter(|&end| end <= abi::MAX_FRAME_BYTES);
        let (Some(offset), Some(end)) = (offset, end) else {
            return Err(Diagnostic::new(self.line, abi::FRAME_TOO_LARGE));
        };
        self.mir.frame.fixed_bytes = end;
        let address = self.frame_address(value, offset + slack);
        if slack == 0 {
            return Ok(address);
        }
        self.allocas.remove(&value);
        Ok(self.alu(Op::And, address, imm(align.wrapping_neg())))
    }

    /// The private pointer `value`, which points `offset` bytes into the frame.
    pub fn frame_address(&mut self, value: Value, offset: u32) -> Src {
        self.allocas.insert(value, offset);
        let base = self.mir.frame_base().map_or(imm(0), |reg| self.stack_as_address(reg));
        self.alu(Op::Add, base, imm(offset))
    }

    /// A stack or frame pointer, which may count the bytes of all lanes, as a lane's address.
    fn stack_as_address(&mut self, pointer: isa::Reg) -> Src {
        let pointer = self.copy_from(pointer);
        self.alu(Op::LShr, pointer, imm(abi::stack_scale(self.target).trailing_zeros()))
    }

    fn set_stack_pointer(&mut self, address: Src) {
        let pointer = self.alu(Op::Shl, address, imm(abi::stack_scale(self.target).trailing_zeros()));
        self.copy_to(abi::STACK_POINTER, pointer);
        self.last().flags |= InstFlags::SIDE_EFFECTS;
    }

    /// Reads or moves the stack pointer, which all lanes share.
    pub fn move_stack(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let args = &self.def(value).args;
        if args.first().is_some_and(|&arg| self.uniformity.is_divergent(arg)) {
            self.lacks("an `alloca` or `llvm.stackrestore` whose operand differs between lanes");
        }
        let top = self.stack_as_address(abi::STACK_POINTER);
        let Some(operand) = args.first().map(|&arg| self.get(arg)) else { return Some(top) };
        let operand = self.uniform(self.dword(operand, 0));
        if intrinsic == Intrinsic::StackRestore {
            self.set_stack_pointer(operand);
            return Some(Src::Undef(0));
        }
        let align = self.ir.constant(args[1])? as u32;
        let start = if align > abi::STACK_ALIGN { self.round_up(top, align) } else { top };
        let bytes = self.round_up(operand, abi::STACK_ALIGN);
        let end = self.alu(Op::Add, start, bytes);
        self.set_stack_pointer(end);
        Some(start)
    }

    fn round_up(&mut self, number: Src, multiple: u32) -> Src {
        let above = self.alu(Op::Add, number, imm(multiple - 1));
        self.alu(Op::And, above, imm(multiple.wrapping_neg()))
    }
}
