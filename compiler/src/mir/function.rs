//! Functions, their blocks and their stack frames.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use isa::{Opcode, Target};
use smallvec::SmallVec;

use super::{Access, AccessId, Bank, Budget, Class, Inst, Operand, Pseudo, Reg, VReg};
use crate::abi;
use crate::ir::CallingConv;

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "bb");

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The name of the IR block that it came from, if that had one.
    pub name: Option<Box<str>>,
    pub insts: Vec<Inst>,
    pub successors: SmallVec<Block, 2>,
    /// If not 0, the block starts at a multiple of this many bytes.
    pub align: u32,
}

/// Assembly that the user wrote.
#[derive(Clone, Debug)]
pub struct InlineAsm {
    pub template: String,
    pub line: u32,
}

impl BlockData {
    /// How many instructions come before the terminators.
    pub fn body_len(&self) -> usize {
        self.insts.len() - self.insts.iter().rev().take_while(|inst| inst.is_terminator()).count()
    }

    /// Passes each successor, and the target of each branch, through `replacement`.
    pub fn retarget(&mut self, replacement: impl Fn(Block) -> Block) {
        let end = self.body_len();
        self.successors.iter_mut().for_each(|next| *next = replacement(*next));
        map_blocks(&mut self.insts[end..], replacement);
    }

    /// Makes the phis take from `new` what they took from `old`.
    pub fn replace_pred(&mut self, old: Block, new: Block) {
        let phis = self.insts.iter().take_while(|inst| inst.is(Pseudo::Phi)).count();
        map_blocks(&mut self.insts[..phis], |pred| if pred == old { new } else { pred });
    }
}

fn map_blocks(insts: &mut [Inst], replacement: impl Fn(Block) -> Block) {
    for operand in insts.iter_mut().flat_map(|inst| &mut inst.operands) {
        if let Operand::Block(block) = operand {
            *block = replacement(*block);
        }
    }
}

/// A piece of a lane's stack frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub bytes: u32,
    pub align: u32,
}

/// A function's use of the stack.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub slots: PrimaryMap<Slot, SlotData>,
    /// Bytes for each lane, known once the frame is lowered.
    pub bytes: u32,
    pub has_calls: bool,
    /// Whether a callee has the graphics convention. A kernel may call both kinds.
    pub calls_graphics: bool,
    /// Whether it has objects whose size is only known at run time.
    pub is_dynamic: bool,
    /// How many registers were spilled, for the metadata.
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    /// The bytes at the start of the frame that selection placed: incoming arguments, then `alloca`s. Slots follow.
    pub fixed_bytes: u32,
    /// The reserved registers that stand for the scratch resource, unless scratch memory is flat.
    pub resource: Option<isa::Reg>,
    /// VGPRs whose lanes hold spilled SGPRs. A callable function saves them in all lanes, active or not.
    pub whole_wave: Vec<isa::Reg>,
}

impl Frame {
    /// Whether the stack grows beyond the frame, so that the stack pointer must mark its end.
    pub fn uses_stack_pointer(&self) -> bool {
        self.has_calls || self.is_dynamic
    }
}

/// How far the pipeline has taken a function, and so which invariants hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Ssa,
    /// Virtual registers, written any number of times and in parts.
    Virtual,
    /// Physical registers only.
    Allocated,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Box<str>,
    /// Where the IR defines it.
    pub line: u32,
    pub convention: CallingConv,
    pub stage: Stage,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks that exist, in output order. The first is the entry.
    pub layout: Vec<Block>,
    pub classes: PrimaryMap<VReg, Class>,
    pub accesses: PrimaryMap<AccessId, Access>,
    /// The names that [`Symbol`](super::Symbol) operands refer to.
    pub symbols: Vec<Box<str>>,
    pub asm: Vec<InlineAsm>,
    /// Registers that hold an input on entry.
    pub live_in: Vec<isa::Reg>,
    /// Registers that the calling convention keeps from the allocator, such as the stack pointer.
    pub reserved: Vec<isa::Reg>,
    pub frame: Frame,
    pub budget: Budget,
    /// What the hardware passes to a kernel or shader.
    pub abi: crate::abi::Entry,
}

impl Function {
    pub fn new(name: &str, line: u32, convention: CallingConv) -> Function {
        Function {
            name: name.into(),
            line,
            convention,
            stage: Stage::Ssa,
            blocks: PrimaryMap::new(),
            layout: Vec::new(),
            classes: PrimaryMap::new(),
            accesses: PrimaryMap::new(),
            symbols: Vec::new(),
            asm: Vec::new(),
            live_in: Vec::new(),
            reserved: Vec::new(),
            frame: Frame::default(),
            budget: Budget::default(),
            abi: Default::default(),
        }
    }

    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// The whole of a new virtual register.
    pub fn new_reg(&mut self, class: Class) -> Reg {
        Reg::Virtual { vreg: self.classes.push(class), offset: 0, size: class.size }
    }

    /// All dwords of a virtual register.
    pub fn whole(&self, vreg: VReg) -> Reg {
        Reg::Virtual { vreg, offset: 0, size: self.classes[vreg].size }
    }

    /// The class of the whole register that `reg` is a part of.
    pub fn class(&self, reg: Reg) -> Class {
        match reg {
            Reg::Virtual { vreg, .. } => self.classes[vreg],
            Reg::Physical(reg) => Class::new(Bank::of(reg), reg.size),
        }
    }

    pub fn bank(&self, reg: Reg) -> Bank {
        match reg {
            Reg::Virtual { vreg, .. } => self.classes[vreg].bank,
            Reg::Physical(reg) => Bank::of(reg),
        }
    }

    /// The number by which operands refer to a symbol.
    pub fn symbol(&mut self, name: &str) -> u32 {
        self.symbols.iter().position(|known| &**known == name).unwrap_or_else(|| {
            self.symbols.push(name.into());
            self.symbols.len() - 1
        }) as u32
    }

    /// The register that offsets in the frame count from. An entry function's frame starts at 0.
    pub fn frame_base(&self) -> Option<isa::Reg> {
        (!self.convention.is_entry()).then_some(if self.frame.uses_stack_pointer() {
            abi::FRAME_POINTER
        } else {
            abi::STACK_POINTER
        })
    }

    /// The opcode for the 32-bit encoding of a vector instruction, whose second source must be a VGPR. Exchanges the
    /// sources if that helps.
    pub fn short_opcode(&self, opcode: Opcode, sources: &mut [Operand], target: &Target) -> Option<Opcode> {
        let is_vgpr = |operand: &Operand| operand.reg().is_some_and(|reg| self.bank(reg) == Bank::Vector);
        if sources.get(1).is_none_or(is_vgpr) {
            return Some(opcode);
        }
        let swapped = opcode.swapped().filter(|&swapped| is_vgpr(&sources[0]) && target.has_e32(swapped))?;
        sources.swap(0, 1);
        Some(swapped)
    }

    pub fn access(&self, inst: &Inst) -> Option<&Access> {
        inst.access.expand().map(|id| &self.accesses[id])
    }

    /// The text of an instruction that is inline assembly.
    pub fn inline_asm(&self, inst: &Inst) -> Option<&InlineAsm> {
        inst.is(super::Pseudo::InlineAsm).then(|| self.asm.get(inst.operands[0].imm()? as usize))?
    }

    /// How many operands read each virtual register.
    pub fn count_readers(&self) -> SecondaryMap<VReg, u32> {
        let mut readers = SecondaryMap::new();
        readers.resize(self.classes.len());
        self.insts().for_each(|inst| inst.uses().filter_map(Reg::vreg).for_each(|vreg| readers[vreg] += 1));
        readers
    }

    /// Every instruction, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.layout.iter().flat_map(|&block| &self.blocks[block].insts)
    }
}
