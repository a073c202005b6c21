//! Random atomics whose results do not depend on the order of work-items.

use super::generator::Generator;
use super::host::{self, Value};
use super::operations::{self, FLOAT, INTEGER, Meaning};
use super::types::{BOOL, I32, I64, Scalar, Type};

/// The atomic operations that commute, with their meanings. Each has a shared cell of 4 bytes and one of 8.
pub const COMMUTING: [(&str, &str); 6] =
    [("add", "add"), ("xor", "xor"), ("or", "or"), ("max", "smax"), ("min", "smin"), ("umax", "umax")];

impl Generator<'_> {
    /// Updates a shared cell or an own one, and gives a value that does not depend on the order of work-items.
    pub fn atomic(&mut self, ty: Type) -> Value {
        if self.rng.bool() {
            let (cell, kind) = (self.pick(&[I32, I64]), self.rng.usize(..COMMUTING.len()));
            let output = self.kernel.expect("only kernels have buffers").output;
            let address = self.code.offset(output, kind * 16 + cell.bytes());
            self.update(COMMUTING[kind].0, operations::named(INTEGER, COMMUTING[kind].1).meaning, address, cell);
            return self.leaf(ty);
        }
        let float = self.any_type();
        let is_float = float.is_float() && (float.lanes == 1 || float.bits() == 32);
        let cell = if is_float { float } else { self.pick(&[I32, I32, I64, Type::int(8), Type::int(16)]) };
        let shared: Vec<_> = self.regions.iter().copied().filter(|r| r.ty.scalar != Scalar::Pointer(5)).collect();
        let region = self.rng.choice(shared).unwrap_or_else(|| self.global_region());
        let address = self.address_in(region, cell.bytes(), cell.bytes());
        if is_float {
            let earlier = self.update_float(address, cell);
            return self.convert(earlier, ty);
        }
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

    /// The cell is given a value first and settled afterwards, since the bits of a NaN are open.
    fn update_float(&mut self, address: Value, cell: Type) -> Value {
        let (name, meaning) =
            self.pick(&[("fadd", "fadd"), ("fadd", "fadd"), ("fsub", "fsub"), ("fmin", "minnum"), ("fmax", "maxnum")]);
        let first = self.operand(cell, 0);
        self.code.store(first, address, cell.bytes());
        let earlier = self.update(name, operations::named(FLOAT, meaning).meaning, address, cell);
        let later = self.code.load(cell, address, cell.bytes());
        let settled = self.code.settled_bits(later);
        self.code.store(settled, address, cell.bytes());
        earlier
    }

    fn ordering(&mut self) -> String {
        let scope = self.pick(&["", "syncscope(\"agent\") ", "syncscope(\"workgroup\") "]);
        format!("{scope}{}", self.pick(&["monotonic", "monotonic", "acquire", "release", "seq_cst"]))
    }

    fn update(&mut self, name: &str, meaning: Meaning, address: Value, cell: Type) -> Value {
        let operand = self.operand(cell, 1);
        let promise = self.pick(&["", ", !amdgpu.no.fine.grained.memory !0"]);
        let text = format!("atomicrmw {name} {} {}{promise}", self.code.typed(&[address, operand]), self.ordering());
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
            let inputs = |lane| [earlier, operands[0], operands[1]].map(|value| frame.elements[value.at + lane]);
            let later: Vec<_> = (0..cell.lanes).map(|lane| meaning(cell.scalar, cell.scalar, inputs(lane))).collect();
            host::store(bytes, cell, &later);
        })
    }
}
