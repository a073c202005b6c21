//! Instruction selection: legal IR to machine SSA.
//!
//! One walk over the blocks, definitions first, gives each value a place (a [`Src`]). An instruction that can absorb
//! its operands, as a load absorbs a sum, reads through them in the IR; what was emitted for those is then dead, and
//! `fold` drops it. So no pattern needs to know what another will do.
//!
//! An operation runs on the scalar unit if that has it and all operands are there. Constants and scalar operands are
//! made legal as each instruction is emitted.

mod address;
mod asm;
mod bits;
mod buffer;
mod bytes;
mod call;
mod condition;
mod control;
mod emit;
mod extreme;
mod float;
mod function;
mod fuse;
mod integer;
mod intrinsic;
mod lanes;
mod matrix;
mod memory;
mod opcodes;
mod scalar_load;
mod stack;
mod staging;
mod value;

use std::fmt::Display;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use isa::Target;
use rustc_hash::FxHashMap;

use self::control::block_for;
use self::value::{Src, imm};
use crate::flow::Uniformity;
use crate::ir::{self, Intrinsic, Op, Value};
use crate::mir::{self, Inst};
use crate::pipeline::Options;
use crate::{Diagnostic, Result, abi};

/// Selects the instructions of a legal, structured function.
pub fn run(
    ir: &ir::Function,
    uniformity: Uniformity,
    module: &ir::Module,
    target: &Target,
    options: &Options,
) -> Result<mir::Function> {
    let mut selector = Selector::new(ir, uniformity, module, target, options);
    selector.reserve_registers();
    selector.in_block(ir.entry(), Selector::arguments)?;
    let order = ir::reverse_postorder(ir);
    for &block in &order {
        selector.in_block(block, Selector::body)?;
    }
    // Only now is the bank of every phi known.
    let edges = ir.edge_positions();
    for &block in &order {
        selector.in_block(block, |selector| selector.exit(edges[block.as_u32() as usize]))?;
    }
    let Selector { mut mir, entry_copies, .. } = selector;
    mir.blocks[block_for(ir.entry())].insts.splice(0..0, entry_copies.into_iter().rev());
    Ok(mir)
}

/// Where a value is defined, and who reads it.
#[derive(Clone, Copy, Default)]
struct Uses {
    block: PackedOption<ir::Block>,
    count: u32,
    last_user: PackedOption<Value>,
}

struct Selector<'a> {
    ir: &'a ir::Function,
    module: &'a ir::Module,
    target: &'a Target,
    options: &'a Options,
    uniformity: Uniformity,
    uses: SecondaryMap<Value, Uses>,
    mir: mir::Function,

    values: SecondaryMap<Value, Option<Src>>,
    pieces: Vec<Src>,
    /// Narrow values whose dword is known to be filled with zeros, or with their sign.
    zero_extended: EntitySet<Value>,
    sign_extended: EntitySet<Value>,
    /// Conditions that a vector comparison made. Their masks are zero for the lanes that were inactive then.
    vector_conditions: EntitySet<Value>,
    /// Values whose instruction has absorbed an operand.
    fused: EntitySet<Value>,
    /// The frame offsets of the pointers that have a constant one.
    allocas: FxHashMap<Value, u32>,
    /// Copies from the registers that hold inputs.
    entry_copies: Vec<Inst>,

    block: ir::Block,
    insts: Vec<Inst>,
    line: u32,
    /// The first instruction that the target turned out to lack.
    error: Option<Diagnostic>,
    /// The condition that `scc` holds, and what `m0` holds.
    scc: Option<Value>,
    m0: Option<Src>,
    /// The addresses that this block has computed.
    globals: FxHashMap<ir::Symbol, Src>,
    /// Bases with the part of an offset added that did not fit an instruction.
    rebased: FxHashMap<(Value, i64), Src>,
    keeps_denormals: bool,
}

impl<'a> Selector<'a> {
    fn new(
        ir: &'a ir::Function,
        uniformity: Uniformity,
        module: &'a ir::Module,
        target: &'a Target,
        options: &'a Options,
    ) -> Self {
        let mut mir = mir::Function::new(&module.symbols[ir.symbol].name, ir.line, ir.conv);
        mir.abi = abi::Entry::new(ir, target, options.os, options.code_object_version);
        mir.budget = mir::Budget::new(ir, target);
        for data in ir.blocks.values() {
            let successors = data.succs.iter().copied().map(block_for).collect();
            mir.blocks.push(mir::BlockData { name: data.name.clone(), successors, ..Default::default() });
        }
        mir.classes.reserve(2 * ir.values.len());
        mir.layout = ir.layout.iter().copied().map(block_for).collect();
        let (mut uses, mut values) = (SecondaryMap::<Value, Uses>::new(), SecondaryMap::new());
        uses.resize(ir.values.len());
        values.resize(ir.values.len());
        for &block in &ir.layout {
            for &value in &ir[block].insts {
                uses[value].block = block.into();
                for &arg in &ir[value].args {
                    uses[arg].count += 1;
                    uses[arg].last_user = value.into();
                }
            }
        }
        Selector {
            ir,
            module,
            target,
            options,
            uniformity,
            uses,
            mir,
            values,
            pieces: Vec::new(),
            zero_extended: EntitySet::new(),
            sign_extended: EntitySet::new(),
            vector_conditions: EntitySet::new(),
            fused: EntitySet::new(),
            allocas: FxHashMap::default(),
            entry_copies: Vec::new(),
            block: ir.entry(),
            insts: Vec::new(),
            line: ir.line,
            error: None,
            scc: None,
            m0: None,
            globals: FxHashMap::default(),
            rebased: FxHashMap::default(),
            keeps_denormals: false,
        }
    }

    /// Appends what `select` emits to a block.
    fn in_block(&mut self, block: ir::Block, select: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.block = block;
        self.insts = std::mem::take(&mut self.mir.blocks[block_for(block)].insts);
        self.forget_registers();
        self.globals.clear();
        self.rebased.clear();
        select(self)?;
        self.mir.blocks[block_for(block)].insts = std::mem::take(&mut self.insts);
        self.error.take().map_or(Ok(()), Err)
    }

    fn forget_registers(&mut self) {
        (self.scc, self.m0) = (None, None);
    }

    fn body(&mut self) -> Result<()> {
        let insts = &self.ir[self.block].insts;
        self.insts.reserve(2 * insts.len());
        for &value in &insts[..insts.len() - 1] {
            let inst = self.def(value);
            self.line = inst.line;
            if inst.op != Op::FNeg {
                self.keep_denormals(inst.op == Op::Intrinsic(Intrinsic::FmaDenormal));
            }
            // A load may have defined its reader already.
            if self.values[value].is_none() {
                self.values[value] = Some(match inst.op {
                    Op::Call(call) => self.call(value, &self.ir.calls[call])?,
                    Op::Alloca { size, align_log2 } => self.alloca(value, size, 1 << align_log2.min(31))?,
                    _ => self.instruction(value).ok_or_else(|| self.unsupported(value))?,
                });
            }
        }
        self.keep_denormals(false);
        Ok(())
    }

    fn exit(&mut self, edges: [u32; 2]) -> Result<()> {
        let terminator = self.ir.terminator(self.block);
        self.line = self.def(terminator).line;
        self.ir[self.block]
            .succs
            .iter()
            .zip(edges)
            .for_each(|(&successor, at)| self.phi_inputs(successor, at as usize));
        self.terminator(terminator)
    }

    /// Emits an instruction's code and gives its result, unless the target has no way to compute it.
    fn instruction(&mut self, value: Value) -> Option<Src> {
        let inst = self.def(value);
        match inst.op {
            Op::Phi => Some(self.phi(value)),
            Op::Join => Some(self.join_lanes(value)),
            Op::Bitcast => Some(self.get(inst.args[0])),
            Op::ExtractValue(index) => {
                let results = self.get(inst.args[0]);
                Some(self.dword(results, index as u8))
            }
            Op::Trunc if !inst.ty.is_vector() => Some(self.truncate(value)),
            Op::ZExt | Op::SExt | Op::AnyExt if !inst.ty.is_vector() && inst.ty.bits() <= 64 => {
                Some(self.extend(value))
            }
            Op::BuildVector => self.build_vector(value),
            Op::ExtractElement => self.extract_element(value),
            Op::ICmp(_) | Op::FCmp(_) => self.compare(value),
            Op::Select => self.legacy_extreme(value).or_else(|| self.select(value)),
            Op::UAddOverflow | Op::USubOverflow | Op::AddCarry | Op::SubBorrow => self.carry(value),
            Op::Ctpop | Op::BitReverse | Op::FShr => self.bitwise(value),
            Op::FNeg | Op::FAbs => self.sign(value),
            Op::FpExt | Op::FpTrunc | Op::FpToSi | Op::FpToUi | Op::SiToFp | Op::UiToFp => self.convert(value),
            Op::Load(how) => self.load(value, how),
            Op::Store(how) => self.store(inst.args[0], inst.args[1], how),
            Op::AtomicRmw(op, how) => self.atomic(value, Some(op), how),
            Op::CmpXchg(how) => self.atomic(value, None, how),
            Op::GlobalAtomicFAdd => self.global_float_add(value),
            Op::Fence(how) => Some(self.fence(how)),
            Op::Matrix(opcode) => self.matrix(value, opcode),
            Op::Buffer(buffer) => self.buffer(value, buffer),
            Op::Intrinsic(intrinsic) => {
                // A signature admits a pointer of any width, where the instruction gives one width only.
                let fits = |src: &Src| inst.ty.space().is_none() || u32::from(src.size()) == inst.ty.dwords();
                self.intrinsic(value, intrinsic).filter(fits)
            }
            op if inst.ty.is_float() => self.fuse_float(value).or_else(|| self.float(value, op)),
            _ => self.binary(value),
        }
    }

    /// The only reader of a value, if that is in the same block.
    fn sole_user(&self, value: Value) -> Option<Value> {
        let Uses { block, count, last_user } = self.uses[value];
        last_user.expand().filter(|&user| count == 1 && self.uses[user].block == block)
    }

    fn unsupported(&self, value: Value) -> Diagnostic {
        let inst = self.def(value);
        let ty =
            if inst.ty == ir::Type::VOID { inst.args.last().map_or(inst.ty, |&arg| self.ir.ty(arg)) } else { inst.ty };
        let what = match inst.op {
            Op::Intrinsic(intrinsic) => format!("this use of `llvm.amdgcn.{}`", intrinsic.info().name),
            Op::Matrix(opcode) => format!("this use of `{}`", opcode.name()),
            Op::Buffer(_) => format!("this buffer operation on {ty}"),
            op => {
                format!("`{}` of {ty}", format!("{op:?}").split(['(', ' ']).next().unwrap_or_default().to_lowercase())
            }
        };
        Diagnostic::new(inst.line, format!("{what} is not supported on {}", self.target.name()))
    }

    /// Reports, once the block is done, that the target lacks something.
    fn lacks(&mut self, what: impl Display) {
        let message = format!("{what} is not supported on {}", self.target.name());
        self.error.get_or_insert(Diagnostic::new(self.line, message));
    }
}
