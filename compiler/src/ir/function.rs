//! A function's tables, and the operations that edit them.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    AddressSpace, Attributes, BufferKind, Call, CallId, Callee, CallingConv, Divergence, Flags, KernelArg, Kind, Op,
    Param, Symbol, Type,
};
use crate::{Diagnostic, Result};

/// An argument, constant or instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "%");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "bb");

/// The most values in one function, at any stage. A long list of operands counts as several.
const MAX_SIZE: usize = 1 << 21;

/// The operands of an instruction.
pub type Args = SmallVec<Value, 4>;

/// The definition of a value.
#[derive(Clone, Debug)]
pub struct Inst {
    /// What it computes.
    pub op: Op,
    /// The type of the result.
    pub ty: Type,
    /// The operands.
    pub args: Args,
    /// Wrap and fast-math flags.
    pub flags: Flags,
    /// If not 0, the result is below 2 to this power, as from `!range`.
    pub range_bits: u8,
    /// Whether it is as legalisation last left it, so that only new knowledge can simplify it.
    pub settled: bool,
    /// The line of the input that it comes from.
    pub line: u32,
}

/// Collects operands. The usual few are copied without the checks that a growing list needs.
#[inline]
pub fn short_list(values: impl ExactSizeIterator<Item = Value>) -> Args {
    let (mut buffer, length) = ([Value(0); 4], values.len());
    if length > buffer.len() {
        return values.collect();
    }
    buffer.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    Args::inline_with_length(buffer, length)
}

impl Inst {
    /// An instruction without flags.
    #[inline]
    pub fn new(op: Op, ty: Type, args: &[Value], line: u32) -> Self {
        Self {
            op,
            ty,
            args: short_list(args.iter().copied()),
            flags: Flags::empty(),
            range_bits: 0,
            settled: false,
            line,
        }
    }
}

/// A block's instructions and edges.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The label in the input; `None` if it was numbered or absent.
    pub name: Option<Box<str>>,
    /// Phis first, a terminator last.
    pub insts: Vec<Value>,
    /// Each predecessor once. The operands of the block's phis are in this order.
    pub preds: SmallVec<Block, 4>,
    /// The targets of the terminator. Only a `Switch` repeats one.
    pub succs: SmallVec<Block, 4>,
}

/// A function with a body. Index it with a [`Value`] or a [`Block`].
#[derive(Clone, Debug)]
pub struct Function {
    /// Its entry in the module, which has its name and linkage.
    pub symbol: Symbol,
    /// The line of `define`.
    pub line: u32,
    /// Its calling convention.
    pub conv: CallingConv,
    /// Its attributes.
    pub attributes: Arc<Attributes>,
    /// `!reqd_work_group_size`.
    pub required_work_group_size: Option<[u32; 3]>,
    /// Its parameters. Legalisation leaves a kernel with none.
    pub params: Vec<Param>,
    /// The value of each parameter.
    pub args: Vec<Value>,
    /// Its results: one for each operand of `Ret`.
    pub results: Vec<Param>,
    /// A kernel's arguments as the source has them.
    pub kernel_args: Vec<KernelArg>,
    /// The bytes of LDS that legalisation allocated.
    pub lds_size: u32,
    /// Where the LDS variables that it names are.
    pub lds_addresses: FxHashMap<Symbol, u32>,
    /// Every value ever made. An instruction that is in no block of the layout is dead.
    pub values: PrimaryMap<Value, Inst>,
    /// Every block ever made.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The live blocks in output order, the entry first.
    pub layout: Vec<Block>,
    /// The targets and signatures of its calls.
    pub calls: PrimaryMap<CallId, Call>,
    /// The size that long lists of operands add to that of `values`.
    bulk: usize,
    tuples: Vec<Vec<Type>>,
    constants: FxHashMap<(u64, u64), Value>,
}

impl Function {
    /// A function without parameters or blocks.
    pub fn new(symbol: Symbol, conv: CallingConv, line: u32) -> Self {
        Self {
            symbol,
            line,
            conv,
            attributes: Arc::default(),
            required_work_group_size: None,
            params: Vec::new(),
            args: Vec::new(),
            results: Vec::new(),
            kernel_args: Vec::new(),
            lds_size: 0,
            lds_addresses: FxHashMap::default(),
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            layout: Vec::new(),
            calls: PrimaryMap::new(),
            bulk: 0,
            tuples: Vec::new(),
            constants: FxHashMap::default(),
        }
    }

    /// Makes room for about this many more instructions.
    pub fn reserve(&mut self, instructions: usize) {
        self.values.reserve(instructions);
        self.constants.reserve((instructions / 8).min(256));
    }

    /// Makes an instruction, which the caller puts in a block.
    #[inline]
    pub fn make_inst(&mut self, inst: Inst) -> Value {
        self.bulk += inst.args.len() / 8;
        self.values.push(inst)
    }

    /// Refuses a function that has grown past the limit by `line`.
    #[inline]
    pub fn check_size(&self, line: u32) -> Result<()> {
        if self.values.len() + self.bulk <= MAX_SIZE {
            return Ok(());
        }
        Err(Diagnostic::unsupported(line, format_args!("a function that expands to more than {MAX_SIZE} operations")))
    }

    /// The block where execution starts. It has no predecessors.
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The bits of a constant, zero-extended.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The bits of a constant, sign-extended.
    pub fn signed_constant(&self, value: Value) -> Option<i64> {
        let unused = 64 - self.ty(value).bits().clamp(1, 64);
        self.constant(value).map(|bits| (bits << unused) as i64 >> unused)
    }

    /// The constant of type `ty` with these bits; those beyond its size are dropped.
    pub fn make_constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const(bits & ty.mask()), ty)
    }

    /// The undefined value of type `ty`.
    pub fn make_undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty)
    }

    /// The one value for a constant `op` of type `ty`.
    pub fn intern(&mut self, op: Op, ty: Type) -> Value {
        let (class, payload) = match op {
            Op::Const(bits) => (0, bits),
            Op::Global(symbol) => (1, symbol.as_u32().into()),
            _ => (2, 0),
        };
        let key = (ty.key() << 2 | class, payload);
        if let Some(&value) = self.constants.get(&key) {
            return value;
        }
        let value = self.values.push(Inst::new(op, ty, &[], 0));
        self.constants.insert(key, value);
        value
    }

    /// The type of an instruction with these results: void for none, a tuple for several.
    pub fn result_type(&mut self, fields: &[Type]) -> Type {
        match fields {
            [] => Type::VOID,
            [only] => *only,
            _ => {
                let index = self.tuples.iter().position(|known| known == fields).unwrap_or_else(|| {
                    self.tuples.push(fields.to_vec());
                    self.tuples.len() - 1
                });
                Type::of(Kind::Tuple(index as u16))
            }
        }
    }

    /// The types of a tuple's fields; none for another type.
    pub fn fields(&self, ty: Type) -> &[Type] {
        match ty.kind {
            Kind::Tuple(index) => &self.tuples[usize::from(index)],
            _ => &[],
        }
    }

    /// Whether an instruction must run even if its result is unused.
    #[inline]
    pub fn must_run(&self, value: Value) -> bool {
        match self[value].op {
            Op::Call(call) if let Callee::Asm(asm) = &self.calls[call].callee => {
                asm.side_effects || self[value].ty == Type::VOID || asm.constraints.contains("{memory}")
            }
            op => op.has_side_effects(),
        }
    }

    /// Adds a parameter and gives its value.
    pub fn add_param(&mut self, param: Param) -> Value {
        let value = self.values.push(Inst::new(Op::Arg(self.params.len() as u32), param.ty, &[], self.line));
        self.params.push(param);
        self.args.push(value);
        value
    }

    /// Makes an empty block, which the caller puts in the layout.
    pub fn make_block(&mut self, name: Option<&str>) -> Block {
        self.blocks.push(BlockData { name: name.map(Into::into), ..BlockData::default() })
    }

    /// Adds an instruction at the end of a block.
    pub fn append(&mut self, block: Block, inst: Inst) -> Value {
        self.insert(block, self[block].insts.len(), inst)
    }

    /// Adds an instruction at a position in a block.
    pub fn insert(&mut self, block: Block, position: usize, inst: Inst) -> Value {
        let value = self.values.push(inst);
        self[block].insts.insert(position, value);
        value
    }

    /// The last instruction of a finished block.
    pub fn terminator(&self, block: Block) -> Value {
        *self[block].insts.last().expect("a finished block has a terminator")
    }

    /// The phis at the start of a block.
    pub fn phis(&self, block: Block) -> &[Value] {
        let insts = &self[block].insts;
        &insts[..insts.iter().take_while(|&&value| matches!(self[value].op, Op::Phi)).count()]
    }

    /// Every live instruction, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.layout.iter().flat_map(|&block| self[block].insts.iter().copied())
    }

    /// For each block, its position among the predecessors of each of its one or two successors.
    pub fn edge_positions(&self) -> Vec<[u32; 2]> {
        let mut edges = vec![[0; 2]; self.blocks.len()];
        for &block in &self.layout {
            for (position, &pred) in (0..).zip(&self[block].preds) {
                edges[pred.as_u32() as usize][usize::from(self[pred].succs[0] != block)] = position;
            }
        }
        edges
    }

    /// Adds an edge. The caller gives each phi of `to` one more operand.
    pub fn add_edge(&mut self, from: Block, to: Block) {
        self[from].succs.push(to);
        self[to].preds.push(from);
    }

    /// Removes the predecessors of `block` that `keep` rejects, with their phi operands.
    pub fn retain_preds(&mut self, block: Block, keep: impl Fn(Block) -> bool) {
        let phis = self.phis(block).len();
        let BlockData { insts, preds, .. } = &mut self.blocks[block];
        for &phi in &insts[..phis] {
            let mut sources = preds.iter();
            self.values[phi].args.retain(|_| sources.next().is_some_and(|&pred| keep(pred)));
        }
        preds.retain(|pred| keep(*pred));
    }

    /// Makes `new` take the place of `old` among the successors of `block`. No predecessors change.
    pub fn replace_succ(&mut self, block: Block, old: Block, new: Block) {
        self[block].succs.iter_mut().filter(|succ| **succ == old).for_each(|succ| *succ = new);
    }

    /// Passes every operand of every live instruction through `replacement`.
    pub fn map_operands(&mut self, mut replacement: impl FnMut(Value) -> Value) {
        for &block in &self.layout {
            for &value in &self.blocks[block].insts {
                let Inst { args, settled, .. } = &mut self.values[value];
                args.iter_mut().for_each(|arg| *settled &= std::mem::replace(arg, replacement(*arg)) == *arg);
            }
        }
    }

    /// How many operands of live instructions each value is.
    pub fn use_counts(&self) -> SecondaryMap<Value, u32> {
        let mut counts = SecondaryMap::new();
        counts.resize(self.values.len());
        for value in self.insts() {
            self[value].args.iter().for_each(|&arg| counts[arg] += 1);
        }
        counts
    }

    /// Whether a value can differ between lanes, leaving aside the effect of branches on phis.
    #[inline]
    pub fn divergence(&self, value: Value) -> Divergence {
        let inst = &self[value];
        let always_if = |condition| if condition { Divergence::Always } else { Divergence::Operands };
        match inst.op {
            Op::Arg(index) => always_if(self.conv != CallingConv::Kernel && !self.params[index as usize].inreg()),
            // Each lane has its own private memory at the same address.
            Op::Load(_) => {
                always_if(matches!(self.ty(inst.args[0]).space(), Some(AddressSpace::PRIVATE | AddressSpace::FLAT)))
            }
            Op::Buffer(buffer) => always_if(matches!(buffer.kind, BufferKind::Atomic(_) | BufferKind::CmpSwap)),
            Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::GlobalAtomicFAdd | Op::Call(_) => Divergence::Always,
            Op::If | Op::Else | Op::Loop => Divergence::Always,
            Op::Matrix(_) => Divergence::Always,
            Op::Intrinsic(intrinsic) => intrinsic.info().divergence,
            _ => Divergence::Operands,
        }
    }

    /// Whether the hardware's IEEE mode is on, in which minimum and maximum quiet signalling NaNs.
    pub fn ieee_mode(&self) -> bool {
        self.attributes.get("amdgpu-ieee").map_or(!self.conv.is_shader(), |value| value == "true")
    }
}

macro_rules! index_by {
    ($key:ty, $field:ident, $output:ty) => {
        impl Index<$key> for Function {
            type Output = $output;

            fn index(&self, key: $key) -> &$output {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            fn index_mut(&mut self, key: $key) -> &mut $output {
                &mut self.$field[key]
            }
        }
    };
}

index_by!(Value, values, Inst);
index_by!(Block, blocks, BlockData);

#[cfg(test)]
mod tests {
    #[test]
    fn an_instruction_fits_in_a_cache_line() {
        assert!(size_of::<super::Inst>() <= 56);
    }
}
