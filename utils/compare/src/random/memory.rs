//! Random memory accesses that are in bounds and free of races.
//!
//! Each work-item owns one region in each address space. Only commuting atomics touch what is shared.

use super::generator::Generator;
use super::host::{self, Value};
use super::operations::{self, INTEGER, Meaning};
use super::types::{BOOL, I32, I64, Scalar, Type};

/// The bytes in each of a work-item's regions.
pub const REGION: usize = 64;
/// The atomic operations that commute, with their meanings. Each has a shared cell of 4 bytes and one of 8.
const COMMUTING: [(&str, &str); 6] =
    [("add", "add"), ("xor", "xor"), ("or", "or"), ("max", "smax"), ("min", "smin"), ("umax", "umax")];
const SHARED_CELLS: usize = COMMUTING.len() * 16;

/// Where the host keeps the output buffer, the input buffer, LDS and the stacks.
pub const OUTPUT: usize = 0;
pub const INPUT: usize = 4 << 20;
pub const LDS: usize = 8 << 20;
const STACKS: usize = LDS + (64 << 10);

/// One value for each work-item, in a buffer.
#[derive(Clone)]
pub struct Column {
    pub start: usize,
    pub stride: usize,
    /// The value, as IR spells it.
    pub name: String,
}

/// What the buffers hold.
pub struct Layout {
    pub input: Vec<u8>,
    pub columns: Vec<Column>,
    pub output_size: usize,
    /// The size of the host's memory.
    pub end: usize,
    items: usize,
}

impl Layout {
    pub fn new(items: usize) -> Self {
        let regions = Column { start: SHARED_CELLS, stride: REGION, name: "the global region".to_owned() };
        Self {
            input: Vec::new(),
            columns: vec![regions],
            output_size: SHARED_CELLS + items * REGION,
            end: STACKS,
            items,
        }
    }

    pub fn output_column(&mut self, ty: Type, name: String) -> Column {
        let column = Column { start: self.output_size, stride: ty.bytes().next_power_of_two(), name };
        self.output_size += (column.stride * self.items).next_multiple_of(16);
        self.columns.push(column.clone());
        column
    }
}

impl Generator<'_> {
    /// Loads a value from the input buffer, where each work-item has its own unless the value is to be uniform.
    pub fn input(&mut self, ty: Type) -> Value {
        let kernel = self.kernel.expect("only kernels have inputs");
        let (stored, start) = (ty.stored(), self.layout.input.len());
        let stride = stored.bytes().next_power_of_two();
        let count = if self.wants_uniform { 1 } else { self.layout.items };
        self.layout.input.resize(start + (count * stride).next_multiple_of(16), 0);
        for bytes in self.layout.input[start..].chunks_mut(stride).take(count) {
            host::store(bytes, stored, &(0..ty.lanes).map(|_| ty.scalar.sample(self.rng)).collect::<Vec<_>>());
        }
        let own = if count == 1 { kernel.input } else { self.code.element(kernel.input, kernel.global_item, stride) };
        let address = self.code.offset(own, start);
        let loaded = self.code.load(stored, address, stride.min(16));
        self.code.resize("zext", loaded, ty.scalar)
    }

    /// Gives the function its regions: on the stack, and for a kernel in the output buffer and LDS too.
    pub fn make_regions(&mut self) {
        let stack = self.layout.end;
        self.layout.end += self.plan.group_size * REGION;
        let text = format!("alloca [{REGION} x i8], align 16, addrspace(5)");
        let mut fresh = vec![self.code.define(Type::of(Scalar::Pointer(5)), &text, move |frame, _, result| {
            frame.elements[result.at] = (stack + frame.item * REGION) as u128;
        })];
        if let Some(kernel) = self.kernel {
            let lds = self.code.known(Type::of(Scalar::Pointer(3)), &[LDS as u128], "@regions".to_owned());
            fresh.push(self.code.element(lds, kernel.item, REGION));
            let global = self.global_region();
            self.regions.push(global);
        }
        for region in fresh {
            self.fill(region, REGION, 16);
            self.regions.push(region);
        }
    }

    fn global_region(&mut self) -> Value {
        let kernel = self.kernel.expect("only kernels have buffers");
        let own = self.code.element(kernel.output, kernel.global_item, REGION);
        self.code.offset(own, SHARED_CELLS)
    }

    /// A flat pointer to one of the regions.
    pub fn flat_region(&mut self) -> Value {
        let region = self.regions[self.rng.usize(..self.regions.len())];
        if region.ty.scalar == Scalar::Pointer(0) {
            return region;
        }
        self.code.cast("addrspacecast", region, Scalar::Pointer(0))
    }

    fn any_region(&mut self) -> Value {
        if self.rng.u8(..6) != 0 {
            return self.regions[self.rng.usize(..self.regions.len())];
        }
        let (condition, a, b) = (self.condition(BOOL, 0), self.flat_region(), self.flat_region());
        self.code.select(condition, a, b)
    }

    /// An address with room for this many bytes after it.
    fn address_in(&mut self, region: Value, bytes: usize, align: usize) -> Value {
        let places = (REGION - bytes) / align + 1;
        let skipped = self.rng.usize(..places);
        let index = self.index(places - skipped);
        let address = self.code.element(region, index, align);
        self.code.offset(address, skipped * align)
    }

    fn any_address(&mut self, bytes: usize) -> (Value, usize) {
        let natural = bytes.next_power_of_two().min(16);
        let align = if self.rng.u8(..4) == 0 { 1 << self.rng.u32(..=natural.ilog2()) } else { natural };
        let region = self.any_region();
        (self.address_in(region, bytes, align), align)
    }

    /// Writes to a region, then reads a value from one.
    pub fn access_memory(&mut self, ty: Type) -> Value {
        if self.rng.u8(..6) == 0 {
            let bytes = self.rng.usize(1..REGION);
            let (address, align) = self.any_address(bytes);
            if self.rng.bool() { self.fill(address, bytes, align) } else { self.copy(address, bytes) }
        } else {
            let stored = self.any_type().stored();
            let value = self.operand(stored, 1);
            let value = if stored.is_float() { self.code.settled_bits(value) } else { value };
            let (address, align) = self.any_address(stored.bytes());
            self.code.store(value, address, align);
        }
        let bits = ty.with(Scalar::Int(ty.stored().scalar.bits()));
        let (address, align) = self.any_address(bits.bytes());
        let loaded = self.code.load(bits, address, align);
        if ty.is_float() { self.reinterpret(loaded, ty) } else { self.code.resize("zext", loaded, ty.scalar) }
    }

    fn fill(&mut self, address: Value, bytes: usize, align: usize) {
        let byte = self.operand(Type::int(8), 0);
        let operands = [address, byte, self.code.splat(I32, bytes as u128), self.code.splat(BOOL, 0)];
        let call = self.code.intrinsic("void", &format!("memset.{}.i32", address.ty.mangled()), &operands);
        let call = call.replacen(" %", &format!(" align {align} %"), 1);
        self.code
            .effect(&call, move |frame, memory| memory[frame.index(address)..][..bytes].fill(frame.index(byte) as u8));
    }

    fn copy(&mut self, to: Value, bytes: usize) {
        let (from, _) = self.any_address(bytes);
        let is_flat = |pointer: Value| pointer.ty.scalar == Scalar::Pointer(0);
        let name = if from.ty == to.ty || is_flat(from) || is_flat(to) { "memmove" } else { "memcpy" };
        let length = if self.rng.bool() { self.code.splat(I32, bytes as u128) } else { self.index(bytes + 1) };
        let operands = [to, from, length, self.code.splat(BOOL, 0)];
        let call =
            self.code.intrinsic("void", &format!("{name}.{}.{}.i32", to.ty.mangled(), from.ty.mangled()), &operands);
        self.code.effect(&call, move |frame, memory| {
            memory.copy_within(frame.index(from)..frame.index(from) + frame.index(length), frame.index(to));
        });
    }

    /// Updates a shared cell or an own one, and gives a value that does not depend on the order of work-items.
    pub fn atomic(&mut self, ty: Type) -> Value {
        if self.rng.bool() {
            let (cell, kind) = (self.pick(&[I32, I64]), self.rng.usize(..COMMUTING.len()));
            let output = self.kernel.expect("only kernels have buffers").output;
            let address = self.code.offset(output, kind * 16 + cell.bytes());
            self.update(COMMUTING[kind].0, operations::named(INTEGER, COMMUTING[kind].1).meaning, address, cell);
            return self.leaf(ty);
        }
        let cell = self.pick(&[I32, I32, I64, Type::int(8), Type::int(16)]);
        let shared: Vec<_> = self.regions.iter().copied().filter(|r| r.ty.scalar != Scalar::Pointer(5)).collect();
        let region = self.rng.choice(shared).unwrap_or_else(|| self.global_region());
        let address = self.address_in(region, cell.bytes(), cell.bytes());
        let others: [(&str, Meaning); 7] = [
            ("xchg", |_, _, [_, b, _]| b),
            ("sub", |_, _, [a, b, _]| a.wrapping_sub(b)),
            ("and", |_, _, [a, b, _]| a & b),
            ("nand", |_, _, [a, b, _]| !(a & b)),
            ("umin", |_, _, [a, b, _]| a.min(b)),
            ("uinc_wrap", |_, _, [a, b, _]| if a >= b { 0 } else { a + 1 }),
            ("udec_wrap", |_, _, [a, b, _]| if a == 0 || a > b { b } else { a - 1 }),
        ];
        let commuting = self.pick(&COMMUTING);
        let (other, meaning) = self.pick(&others);
        let earlier = match self.rng.u8(..5) {
            0 => self.exchange_if_equal(address, cell),
            1 | 2 => self.update(commuting.0, operations::named(INTEGER, commuting.1).meaning, address, cell),
            _ => self.update(other, meaning, address, cell),
        };
        self.convert(earlier, ty)
    }

    fn ordering(&mut self) -> String {
        let scope = self.pick(&["", "syncscope(\"agent\") ", "syncscope(\"workgroup\") "]);
        format!("{scope}{}", self.pick(&["monotonic", "monotonic", "acquire", "release", "seq_cst"]))
    }

    fn update(&mut self, name: &str, meaning: Meaning, address: Value, cell: Type) -> Value {
        let operand = self.operand(cell, 1);
        let text = format!("atomicrmw {name} {} {}", self.code.typed(&[address, operand]), self.ordering());
        self.modify(&text, address, [operand; 2], meaning)
    }

    fn exchange_if_equal(&mut self, address: Value, cell: Type) -> Value {
        let (present, other) = (self.code.load(cell, address, cell.bytes()), self.operand(cell, 0));
        let condition = self.condition(BOOL, 0);
        let operands = [self.code.select(condition, present, other), self.operand(cell, 0)];
        let (pair, ordering) = (self.code.new_value(I32).at, self.ordering());
        let written = self.code.typed(&[address, operands[0], operands[1]]);
        self.code.line(&format!("%v{pair} = cmpxchg {written} {ordering} monotonic"));
        let text = format!("extractvalue {{ {cell}, i1 }} %v{pair}, 0");
        self.modify(&text, address, operands, |_, _, [old, expected, new]| if old == expected { new } else { old })
    }

    /// Defines a cell's earlier contents, and stores what `meaning` makes of them.
    fn modify(&mut self, text: &str, address: Value, operands: [Value; 2], meaning: Meaning) -> Value {
        let cell = operands[0].ty;
        self.code.define(cell, text, move |frame, memory, earlier| {
            let bytes = &mut memory[frame.index(address)..];
            host::load(bytes, cell, frame.get_mut(earlier));
            let inputs = [earlier, operands[0], operands[1]].map(|value| frame.elements[value.at]);
            host::store(bytes, cell, &[meaning(cell.scalar, cell.scalar, inputs)]);
        })
    }
}
