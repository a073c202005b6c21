//! Random memory accesses that are in bounds and free of races.
//!
//! Each work-item owns one region in each address space. Only commuting atomics touch what is shared.

use super::atomic::COMMUTING;
use super::generator::Generator;
use super::host::{self, Value};
use super::types::{BOOL, I32, I64, Scalar, Type};

/// The bytes in each of a work-item's regions.
pub const REGION: usize = 64;
/// The most variables in LDS that hold regions.
pub const LDS_REGIONS: usize = 3;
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

    /// An `alloca` of a type that has this many bytes.
    pub fn allocate(&mut self, ty: &str, bytes: usize) -> Value {
        let stack = self.layout.end;
        self.layout.end += self.plan.group_size * bytes;
        let text = format!("alloca {ty}, align 16, addrspace(5)");
        self.code.define(Type::of(Scalar::Pointer(5)), &text, move |frame, _, result| {
            frame.elements[result.at] = (stack + frame.item * bytes) as u128;
        })
    }

    /// Moves what follows in the frame to about the end of an instruction's reach.
    fn pad_frame(&mut self) {
        let bytes = self.rng.usize(3900..4200);
        let pad = self.allocate(&format!("[{bytes} x i8]"), 0);
        self.code.line(&format!("store volatile i8 0, {}", self.code.typed(&[pad])));
    }

    /// Gives the function its regions: on the stack, and for a kernel in the output buffer and LDS too.
    pub fn make_regions(&mut self) {
        if self.rng.u8(..8) == 0 {
            self.pad_frame();
        }
        let count = self.rng.usize(1..3);
        let mut fresh: Vec<_> = (0..count).map(|_| self.allocate(&format!("[{REGION} x i8]"), REGION)).collect();
        if let Some(kernel) = self.kernel {
            for n in 0..self.rng.usize(1..=LDS_REGIONS) {
                let start = (LDS + n * self.plan.group_size * REGION) as u128;
                let lds = self.code.known(Type::of(Scalar::Pointer(3)), &[start], format!("@regions{n}"));
                fresh.push(self.code.element(lds, kernel.item, REGION));
            }
            let global = self.global_region();
            self.regions.push(global);
        }
        for region in fresh {
            self.fill(region, REGION, 16);
            self.regions.push(region);
        }
    }

    /// The work-item's region in the output buffer.
    pub fn global_region(&mut self) -> Value {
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
    pub fn address_in(&mut self, region: Value, bytes: usize, align: usize) -> Value {
        let places = (REGION - bytes) / align + 1;
        let skipped = self.rng.usize(..places);
        let index = self.index(places - skipped);
        let index = if self.rng.u8(..3) == 0 { self.code.resize("zext", index, I64.scalar) } else { index };
        // An offset that an instruction takes in may have to make up for a base that is out of bounds or negative.
        let detour = if self.rng.u8(..4) == 0 { self.rng.i128(-1..2) << self.rng.u32(..14) } else { 0 };
        let flags = if detour == 0 { self.pick(&["", "inbounds ", "inbounds nuw "]) } else { "" };
        let mut steps = [index, self.code.splat(index.ty, (skipped as i128 - detour) as u128)];
        if detour != 0 {
            steps[0] = self.code.binary_with("add", index, detour as u128);
        }
        if self.rng.u8(..4) == 0 {
            let sum = self.code.binary("add", steps[0], steps[1]);
            return self.code.element_with(flags, region, sum, align);
        }
        steps.rotate_left(usize::from(self.rng.u8(..4) == 0));
        steps.into_iter().fold(region, |address, step| self.code.element_with(flags, address, step, align))
    }

    /// Loads and stores close to one or two addresses, which a compiler may merge and reorder where they do not overlap.
    fn access_neighbours(&mut self, ty: Type) -> Value {
        const SPAN: usize = 32;
        let mut base = || match self.rng.bool() {
            true => self.any_address(SPAN),
            false => (self.regions[self.rng.usize(..self.regions.len())], 16),
        };
        let (bases, restlessness) = ([base(), base()], self.pick(&[2, 5]));
        let mut sum = self.leaf(I64);
        let (mut cell, mut place, mut stores) = (I32, 0, false);
        for n in 0..self.rng.usize(2..10) {
            if n == 0 || self.rng.u8(..restlessness) == 0 {
                cell = Type::int(self.pick(&[8, 16, 32, 32, 32, 64]));
                (place, stores) = (self.rng.usize(..SPAN / cell.bytes()) * cell.bytes(), self.rng.bool());
            }
            let (base, align) = bases[usize::from(self.rng.u8(..restlessness) == 0)];
            let (address, align) = (self.code.offset(base, place), 1 << (align | place).trailing_zeros());
            if stores {
                let value = self.operand(cell, 0);
                self.code.store(value, address, align);
            } else {
                let loaded = self.code.load(cell, address, align);
                let extension = self.pick(&["zext", "sext"]);
                let (wide, tripled) =
                    (self.code.resize(extension, loaded, I64.scalar), self.code.binary_with("mul", sum, 3));
                sum = self.code.binary("add", tripled, wide);
            }
            place = (place + cell.bytes()) % SPAN;
        }
        self.observe(sum);
        self.convert(sum, ty)
    }

    fn any_address(&mut self, bytes: usize) -> (Value, usize) {
        let natural = bytes.next_power_of_two().min(16);
        let align = if self.rng.u8(..4) == 0 { 1 << self.rng.u32(..=natural.ilog2()) } else { natural };
        let region = self.any_region();
        (self.address_in(region, bytes, align), align)
    }

    /// Writes to a region, then reads a value from one.
    pub fn access_memory(&mut self, ty: Type) -> Value {
        if self.rng.u8(..3) == 0 {
            return self.access_neighbours(ty);
        }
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
}
