//! Address modes: how a pointer is divided between an instruction's vector, scalar and immediate operands.

use std::ops::RangeInclusive;

use isa::object::Os;
use isa::{Feature, Flags, Generation};

use super::opcodes::Path;
use super::{Selector, Src, imm};
use crate::abi;
use crate::ir::{self, AddressSpace, Op, Value};
use crate::mir::{Inst, Pseudo};

/// The address operands of a vector memory instruction.
#[derive(Clone, Copy)]
pub struct Address {
    pub path: Path,
    pub vector: Option<Src>,
    /// The scalar base, or a buffer's scalar offset.
    pub scalar: Option<Src>,
    pub resource: Option<Src>,
    pub offset: i32,
    pub flags: Flags,
}

impl Address {
    pub fn new(path: Path, vector: Option<Src>, scalar: Option<Src>, offset: i64) -> Address {
        Address { path, vector, scalar, resource: None, offset: offset as i32, flags: Flags::empty() }
    }
}

/// A pointer or offset as a value and a constant.
#[derive(Clone, Copy)]
pub struct Sum {
    pub base: Value,
    pub offset: i64,
    /// Whether adding the two does not wrap.
    pub exact: bool,
}

/// The last dword of a resource for plain 32-bit data.
const RAW_FORMAT: u32 = 0xf000;
/// Makes a resource's addresses those of the host, as HSA's are.
const ADDRESS_TRANSLATION: u32 = 1 << 24;

/// An offset as the part that fits a field and the rest, a round number that neighbouring accesses share.
fn split(offset: i64, range: &RangeInclusive<i64>) -> (i64, i64) {
    let fits = match offset {
        _ if range.contains(&offset) => offset,
        ..0 if *range.start() == 0 => 0,
        _ => offset % (range.end() + 1),
    };
    (fits, offset - fits)
}

impl Selector<'_> {
    fn without_casts(&self, mut value: Value) -> Value {
        while self.def(value).op == Op::Bitcast {
            value = self.def(value).args[0];
        }
        value
    }

    /// The operands of a value that is a sum.
    pub fn terms(&self, value: Value) -> Option<[Value; 2]> {
        let inst = self.def(self.without_casts(value));
        let is_or = inst.op == Op::Or && inst.flags.contains(ir::Flags::DISJOINT);
        (!inst.ty.is_vector() && (is_or || matches!(inst.op, Op::Add | Op::PtrAdd)))
            .then(|| [inst.args[0], inst.args[1]])
    }

    pub fn sum(&self, value: Value) -> Sum {
        match self.terms(value).and_then(|[base, term]| Some((base, self.ir.signed_constant(term)?))) {
            Some((base, offset)) => {
                let flags = self.def(self.without_casts(value)).flags;
                let stays_inside = flags.contains(ir::Flags::INBOUNDS) && offset >= 0;
                Sum { base, offset, exact: stays_inside || flags.intersects(ir::Flags::NUW | ir::Flags::DISJOINT) }
            }
            None => Sum { base: value, offset: 0, exact: true },
        }
    }

    fn is_non_negative(&self, value: Value) -> bool {
        (1..32).contains(&self.def(self.without_casts(value)).range_bits)
    }

    /// A sum of a uniform pointer and a zero-extended dword, as those two.
    pub fn base_and_dword(&mut self, pointer: Value) -> Option<(Src, Src)> {
        let [a, b] = self.terms(pointer)?;
        [(a, b), (b, a)].into_iter().find_map(|(base, term)| {
            let term = self.get(term);
            let is_dword = self.dword(term, 1) == imm(0) && term.constant().is_none();
            (is_dword && !self.uniformity.is_divergent(base)).then(|| (self.get(base), self.dword(term, 0)))
        })
    }

    /// How a vector memory instruction reaches what `pointer` points to.
    pub fn address(&mut self, pointer: Value) -> Option<Address> {
        let generation = self.target.generation();
        let prefers_flat = self.target.has(Feature::FlatForGlobal) || self.options.os == Os::Hsa;
        Some(match self.ir.ty(pointer).space()? {
            AddressSpace::LOCAL => self.ds_address(pointer, 0xffff),
            AddressSpace::REGION => Address { flags: Flags::GDS, ..self.ds_address(pointer, 0xffff) },
            AddressSpace::PRIVATE => self.private_address(pointer),
            AddressSpace::FLAT => self.flat_address(Path::Flat, pointer),
            space if space.bits() != 64 => return None,
            _ if generation >= Generation::Gfx9 => {
                self.scalar_based(pointer).unwrap_or_else(|| self.flat_address(Path::Global, pointer))
            }
            _ if generation == Generation::Gfx8 || generation == Generation::Gfx7 && prefers_flat => {
                self.flat_address(Path::Flat, pointer)
            }
            _ => self.addr64(pointer),
        })
    }

    /// What fits the offset field of a flat, global or scratch instruction.
    fn flat_offsets(&self, path: Path) -> RangeInclusive<i64> {
        let limit = abi::flat_offset_limit(self.target);
        match path {
            _ if limit == 0 => 0..=0,
            Path::Flat if self.target.has(Feature::FlatSegmentOffsetBug) => 0..=0,
            Path::Flat if self.target.generation() < Generation::Gfx12 => 0..=limit - 1,
            _ => -limit..=limit - 1,
        }
    }

    fn split_offset(&self, offset: i64, range: &RangeInclusive<i64>) -> (i64, i64) {
        if self.options.whole_offsets && !range.contains(&offset) { (0, offset) } else { split(offset, range) }
    }

    /// The whole address in vector registers.
    pub fn flat_address(&mut self, path: Path, pointer: Value) -> Address {
        let Sum { base, offset, .. } = self.sum(pointer);
        // The base alone decides which memory a flat access goes to, so it must point into the same object.
        let is_inside = self.def(self.without_casts(pointer)).flags.contains(ir::Flags::INBOUNDS);
        let is_global = self.ir.ty(pointer).space() != Some(AddressSpace::FLAT)
            || self.ir.conv.is_entry() && matches!(self.def(base).op, Op::Arg(_));
        let (base, offset) = if path != Path::Flat || is_inside || is_global { (base, offset) } else { (pointer, 0) };
        let range = self.flat_offsets(path);
        let (fits, rest) = self.split_offset(offset, &range);
        let vector = match self.get(base) {
            base if rest == 0 => base,
            _ if *range.end() == 0 || self.options.whole_offsets => self.get(pointer),
            _ => self.rebase(base, rest),
        };
        Address::new(path, Some(vector), None, fits)
    }

    /// `base + offset`, computed once for all the accesses of a block.
    pub fn rebase(&mut self, base: Value, offset: i64) -> Src {
        let known = self.rebased.get(&(base, offset)).copied();
        let sum = known.unwrap_or_else(|| match self.get(base) {
            src if src.size() == 2 => self.vector_add64(Op::Add, src, Src::Imm(offset, 2)),
            src => self.alu(Op::Add, src, imm(offset)),
        });
        self.rebased.insert((base, offset), sum);
        sum
    }

    /// A global address as a scalar base and a vector offset.
    fn scalar_based(&mut self, pointer: Value) -> Option<Address> {
        let address = |vector, base, offset| Some(Address::new(Path::Global, Some(vector), Some(base), offset));
        let range = self.flat_offsets(Path::Global);
        let Sum { mut base, mut offset, .. } = self.sum(pointer);
        if !range.contains(&offset) {
            if self.uniformity.is_divergent(base) {
                return None;
            }
            let (fits, rest) = self.split_offset(offset, &range);
            if offset > 0 && u32::try_from(rest).is_ok() {
                return address(imm(rest), self.get(base), fits);
            }
            // Two vector additions beat two scalar ones and a move, if they can read the constants directly.
            let literals =
                [offset, offset >> 32].into_iter().filter(|&half| !(-16..=64).contains(&(half as i32))).count();
            if self.target.generation() >= Generation::Gfx10 && literals < 2 || literals == 0 {
                return None;
            }
            (base, offset) = (pointer, 0);
        }
        if let Some((base, dword)) = self.base_and_dword(base) {
            return address(dword, base, offset);
        }
        match self.get(base) {
            Src::Imm(..) | Src::Undef(_) => None,
            _ if self.uniformity.is_divergent(base) => None,
            base => address(self.zero_beside(base), base, offset),
        }
    }

    /// The vector offset for a scalar base. As in `llc`, it is made where the base is, if the same lanes run there.
    fn zero_beside(&mut self, base: Src) -> Src {
        const FURTHEST: usize = 32;
        let zero = self.vgpr(imm(0));
        let Src::Reg(base) = self.dword(base, 1) else { return Src::Reg(zero) };
        let may_pass = |inst: &&Inst| {
            let is_plain = inst.opcode().is_some() || inst.is(Pseudo::Copy) || inst.is(Pseudo::Tuple);
            (is_plain && inst.flags.is_empty() || inst.is(Pseudo::Fence))
                && !inst.changes_exec()
                && !inst.copied().is_some_and(|source| source.physical().is_some())
                && !inst.defs().any(|reg| reg.overlaps(base))
        };
        let passed = self.insts.iter().rev().skip(1).take(FURTHEST).take_while(may_pass).count();
        let start = self.insts.len() - 1 - passed;
        self.insts[start..].rotate_right(1);
        Src::Reg(zero)
    }

    /// A global address through a buffer resource that spans all memory.
    fn addr64(&mut self, pointer: Value) -> Address {
        let Sum { base, offset, .. } = Some(self.sum(pointer))
            .filter(|sum| u32::try_from(sum.offset).is_ok())
            .unwrap_or(Sum { base: pointer, offset: 0, exact: true });
        let is_uniform = |value| !self.uniformity.is_divergent(value);
        let (scalar, vector) = match self.terms(base) {
            Some([a, b]) if is_uniform(a) => (Some(a), Some(b)),
            Some([a, b]) if is_uniform(b) => (Some(b), Some(a)),
            _ if is_uniform(base) => (Some(base), None),
            _ => (None, Some(base)),
        };
        let [scalar, vector] = [scalar, vector].map(|value| value.map(|value| self.get(value)));
        let format = RAW_FORMAT | if self.options.os == Os::Hsa { ADDRESS_TRANSLATION } else { 0 };
        let format = self.sgpr(imm(format));
        let records = imm(if vector.is_some() { 0 } else { -1 });
        let upper = self.join(&[records, Src::Reg(format)]);
        let upper = if vector.is_some() { Src::Reg(self.sgpr(upper)) } else { upper };
        let base = self.uniform(scalar.unwrap_or(Src::Imm(0, 2)));
        let resource = Some(self.join(&[base, upper]));
        let (fits, rest) = if offset <= abi::max_buffer_offset(self.target) { (offset, 0) } else { (0, offset) };
        let flags = if vector.is_some() { Flags::ADDR64 } else { Flags::empty() };
        Address { resource, flags, ..Address::new(Path::Buffer, vector, Some(imm(rest)), fits) }
    }

    /// An LDS or GDS address whose offset is at most `limit`.
    pub fn ds_address(&mut self, pointer: Value, limit: i64) -> Address {
        let Sum { base, offset, .. } = self.sum(pointer);
        // gfx6 checks the base against the bounds before it adds the offset.
        let may_fold = self.target.generation() > Generation::Gfx6 || self.is_non_negative(base);
        let (vector, offset) = match self.get(pointer) {
            Src::Imm(address, _) if (0..=limit).contains(&address) => (imm(0), address),
            _ if may_fold && (0..=limit).contains(&offset) => (self.get(base), offset),
            whole => (whole, 0),
        };
        Address::new(Path::Ds, Some(vector), None, offset)
    }

    fn private_address(&mut self, pointer: Value) -> Address {
        let Sum { base, offset, exact } = self.sum(pointer);
        let limit = abi::max_stack_offset(self.target);
        if let Some(&start) = self.allocas.get(&base)
            && (0..=limit).contains(&(i64::from(start) + offset))
        {
            return self.stack_address(self.mir.frame_base(), start.wrapping_add(offset as u32));
        }
        // Most generations check the base against the bounds, as an unsigned number, before they add the offset.
        let unchecked = if abi::scratch_is_flat(self.target) { Generation::Gfx12 } else { Generation::Gfx9 };
        let may_fold = exact || self.target.generation() >= unchecked || self.is_non_negative(base);
        let (fits, rest) = self.split_offset(offset, &(0..=limit));
        let (base, offset) = match rest {
            _ if !may_fold || rest != 0 && self.uses[base].count == 1 => (self.get(pointer), 0),
            0 => (self.get(base), fits),
            _ => (self.rebase(base, rest), fits),
        };
        match base {
            Src::Imm(address, _) => self.stack_address(None, (address + offset) as u32),
            base if self.is_scalar(base) && abi::scratch_is_flat(self.target) => self.scratch(None, Some(base), offset),
            base => self.scratch(Some(base), None, offset),
        }
    }

    /// `offset` bytes from a stack or frame pointer, or from the start of scratch memory.
    pub fn stack_address(&mut self, base: Option<isa::Reg>, offset: u32) -> Address {
        let base = base.map(|reg| Src::Reg(reg.into()));
        let (fits, rest) = split(offset.into(), &(0..=abi::max_stack_offset(self.target)));
        if !abi::scratch_is_flat(self.target) {
            return self.scratch((rest != 0).then(|| imm(rest)), base, fits);
        }
        let needs_base = base.is_some() || rest != 0 || !abi::has_absolute_scratch(self.target);
        let base = needs_base.then(|| self.alu(Op::Add, base.unwrap_or(imm(0)), imm(rest)));
        self.scratch(None, base, fits)
    }

    /// The address so many bytes further.
    pub fn advanced(&mut self, address: Address, bytes: i64) -> Address {
        let offset = i64::from(address.offset) + bytes;
        let limit = match address.path {
            Path::Buffer => abi::max_buffer_offset(self.target),
            Path::Ds => 0xffff,
            path => *self.flat_offsets(path).end(),
        };
        match address.vector {
            _ if offset <= limit => Address { offset: offset as i32, ..address },
            Some(base) if address.path != Path::Buffer && address.scalar.is_none() => {
                let moved = if base.size() == 2 {
                    self.add64(Op::Add, base, Src::Imm(bytes, 2))
                } else {
                    self.alu(Op::Add, base, imm(bytes))
                };
                Address { vector: Some(moved), ..address }
            }
            _ if address.path == Path::Global => {
                Address { scalar: address.scalar.map(|base| self.add64(Op::Add, base, Src::Imm(bytes, 2))), ..address }
            }
            _ => Address { scalar: Some(self.alu(Op::Add, address.scalar.unwrap_or(imm(0)), imm(bytes))), ..address },
        }
    }

    fn scratch(&self, vector: Option<Src>, scalar: Option<Src>, offset: i64) -> Address {
        let Some(resource) = self.mir.frame.resource else {
            return Address::new(Path::Scratch, vector, scalar, offset);
        };
        Address {
            resource: Some(Src::Reg(resource.into())),
            flags: if vector.is_some() { Flags::OFFEN } else { Flags::empty() },
            ..Address::new(Path::Buffer, vector, scalar, offset)
        }
    }
}
