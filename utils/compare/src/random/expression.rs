//! Random expressions that are defined for all inputs.

use emulator::Format;

use super::generator::Generator;
use super::host::Value;
use super::operations::{self, CASTS, FLOAT_PREDICATES, INTEGER, INTEGER_PREDICATES, OVERFLOW, Operation, Syntax};
use super::plan::Features;
use super::types::{BOOL, I32, Scalar, Type};

impl Generator<'_> {
    /// A value of this type, computed by operations nested at most `depth` deep.
    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let has_idioms = self.has(Features::IDIOMS) && (8..=64).contains(&ty.scalar.bits());
        let value = if has_idioms && self.rng.bool() { self.idiom(ty, depth) } else { self.compound(ty, depth) };
        self.remember(value);
        value
    }

    fn compound(&mut self, ty: Type, depth: u32) -> Value {
        match self.rng.u8(..16) {
            0 | 1 => {
                let from = self.any_type_shaped(ty);
                let value = self.expression(from, depth);
                self.convert(value, ty)
            }
            2 => {
                let shape = if self.rng.bool() { BOOL } else { ty.with(BOOL.scalar) };
                let condition = self.condition(shape, depth);
                let (a, b) = (self.operand(ty, depth), self.operand(ty, depth));
                self.code.select(condition, a, b)
            }
            15 if self.has(Features::ARRAYS) => self.look_up(ty),
            14 if self.has(Features::ASSEMBLY) && ty == I32 => self.assembly(depth),
            3 if self.has(Features::VECTORS) => self.rearrange(ty, depth),
            4 if self.has(Features::INTRINSICS) && !ty.is_float() => self.overflow(ty, depth),
            4 | 5 if ty.is_float() => self.sign_or_scale(ty, depth),
            5..=10 if ty.scalar == BOOL.scalar => self.condition(ty, depth),
            _ => self.operation(ty, depth),
        }
    }

    /// An operand: a constant, a variable or a smaller expression.
    pub fn operand(&mut self, ty: Type, depth: u32) -> Value {
        match self.rng.u8(..8) {
            0 | 1 => self.any_constant(ty),
            2..=4 => self.leaf(ty),
            _ => self.expression(ty, depth),
        }
    }

    pub fn any_constant(&mut self, ty: Type) -> Value {
        let first = ty.scalar.sample(self.rng);
        let splat = self.rng.bool();
        let elements: Vec<_> = (0..ty.lanes).map(|_| if splat { first } else { ty.scalar.sample(self.rng) }).collect();
        self.code.constant(ty, &elements)
    }

    /// A comparison, with as many results as `shape` has elements.
    pub fn condition(&mut self, shape: Type, depth: u32) -> Value {
        let ty = self.any_type_shaped(shape);
        let mut a = self.expression(ty, depth);
        let mut b = self.operand(ty, depth);
        if !ty.is_float() && self.rng.bool() {
            // Few bits make equality likely, and both outcomes with it.
            (a, b) = (self.code.binary_with("and", a, 3), self.code.binary_with("and", b, 3));
        }
        let predicate = self.pick(if ty.is_float() { FLOAT_PREDICATES } else { INTEGER_PREDICATES });
        self.code.compare(predicate.0, a, b)
    }

    /// An index below `limit`.
    pub fn index(&mut self, limit: usize) -> Value {
        if self.rng.u8(..3) == 0 {
            return self.code.splat(I32, self.rng.u128(..limit as u128));
        }
        let value = self.leaf(I32);
        self.below(value, limit as u128)
    }

    /// An integer brought below `limit`.
    pub fn below(&mut self, value: Value, limit: u128) -> Value {
        match self.code.constant_elements(value) {
            Some(elements) => {
                let elements: Vec<_> = elements.iter().map(|element| element % limit).collect();
                self.code.constant(value.ty, &elements)
            }
            None if limit.is_power_of_two() => self.code.binary_with("and", value, limit - 1),
            None => {
                let low = self.code.binary_with("and", value, limit.next_power_of_two() - 1);
                let beyond = self.code.compare_with("uge", low, limit);
                self.code.replace(beyond, limit - 1, low)
            }
        }
    }

    fn operation(&mut self, ty: Type, depth: u32) -> Value {
        let operation = self.pick(if ty.is_float() { &self.plan.float } else { &self.plan.integer });
        let a = if self.rng.u8(..8) == 0 { self.any_constant(ty) } else { self.expression(ty, depth) };
        if !self.plan.allows(operation, ty) {
            return a;
        }
        let count = if let Syntax::Intrinsic(count) = operation.syntax { count } else { 2 };
        let mut operands = vec![a];
        operands.extend((1..count).map(|_| self.operand(ty, depth)));
        match operation.syntax {
            Syntax::Shift => operands[1] = self.below(operands[1], ty.scalar.bits().into()),
            Syntax::Division => operands[1] = self.divisor(operation, a, operands[1]),
            Syntax::Flagged => return self.flagged(operation, a),
            _ if operation.name == "copysign" => {
                let is_nan = self.code.compare("uno", operands[1], operands[1]);
                operands[1] = self.code.replace(is_nan, 0, operands[1]);
            }
            _ => {}
        }
        self.code.apply(operation, &operands)
    }

    /// Puts 1 in place of the divisors for which the division is undefined.
    fn divisor(&mut self, operation: Operation, dividend: Value, divisor: Value) -> Value {
        let scalar = divisor.ty.scalar;
        if self.code.constant_elements(divisor).is_some_and(|all| all.iter().all(|&n| n != 0 && n != scalar.mask())) {
            return divisor;
        }
        let mut undefined = self.code.compare_with("eq", divisor, 0);
        if operation.name.starts_with('s') {
            let lowest = self.code.compare_with("eq", dividend, scalar.sign_bit());
            let negates = self.code.compare_with("eq", divisor, scalar.mask());
            let overflows = self.code.binary("and", lowest, negates);
            undefined = self.code.binary("or", undefined, overflows);
        }
        self.code.replace(undefined, 1, divisor)
    }

    /// Applies an operation whose flag makes one input poison, and covers that input up.
    pub fn flagged(&mut self, operation: Operation, value: Value) -> Value {
        let may_poison = self.rng.bool();
        let flag = self.code.splat(BOOL, may_poison.into());
        let result = self.code.apply(operation, &[value, flag]);
        if !may_poison {
            return result;
        }
        let input = if operation.name == "abs" { value.ty.scalar.sign_bit() } else { 0 };
        let poisoned = self.code.compare_with("eq", value, input);
        self.code.replace(poisoned, u128::MAX, result)
    }

    /// Inline assembly that is written the same for every processor.
    fn assembly(&mut self, depth: u32) -> Value {
        let operands = [self.operand(I32, depth), self.expression(I32, depth)];
        let clobbered = format!("v{}", self.rng.u8(..12));
        let (code, constraints) = match self.rng.u8(..3) {
            0 => ("v_xor_b32 $0, $2, $0".to_owned(), "=v,0,v".to_owned()),
            1 => ("v_mov_b32 $0, $1\\0Av_xor_b32 $0, $2, $0".to_owned(), "=&v,v,v".to_owned()),
            _ => {
                (format!("v_xor_b32 $0, $1, $2\\0Av_mov_b32 {clobbered}, 0"), format!("={{v12}},v,v,~{{{clobbered}}}"))
            }
        };
        let text = format!("call i32 asm \"{code}\", \"{constraints}\"({})", self.code.typed(&operands));
        self.code.map(I32, &text, &operands, |_, _, [a, b, _]| a ^ b)
    }

    fn overflow(&mut self, ty: Type, depth: u32) -> Value {
        let (name, plain, overflows) = self.pick(OVERFLOW);
        let operands = [self.expression(ty, depth), self.operand(ty, depth)];
        let flags = ty.with(BOOL.scalar);
        let (pair, pair_type) = (self.code.new_value(I32).at, format!("{{ {ty}, {flags} }}"));
        let call = self.code.intrinsic(&pair_type, &format!("{name}.with.overflow.{}", ty.mangled()), &operands);
        self.code.line(&format!("%v{pair} = {call}"));
        let field = |n| format!("extractvalue {pair_type} %v{pair}, {n}");
        let result = self.code.map(ty, &field(0), &operands, operations::named(INTEGER, plain).meaning);
        let overflowed = self.code.map(flags, &field(1), &operands, overflows);
        let other = self.operand(ty, 0);
        self.code.select(overflowed, other, result)
    }

    fn sign_or_scale(&mut self, ty: Type, depth: u32) -> Value {
        let value = self.expression(ty, depth);
        if !self.has(Features::INTRINSICS) || ty.scalar == Scalar::Float(Format::BFloat) || self.rng.u8(..4) != 0 {
            return self.code.negate(value);
        }
        let by = self.operand(ty.with(I32.scalar), 0);
        let text = self.code.intrinsic(ty, &format!("ldexp.{}.{}", ty.mangled(), by.ty.mangled()), &[value, by]);
        self.code.map(ty, &text, &[value, by], |ty, _, [a, by, _]| ty.encode(Format::scale(ty.decode(a), by as i32)))
    }

    /// Converts a value to any other type.
    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        if value.ty == ty {
            return value;
        }
        if value.ty.bits() == ty.bits() && self.rng.bool() {
            return self.reinterpret(value, ty);
        }
        let value = self.reshape(value, ty.lanes);
        let (from, to) = (value.ty.scalar, ty.scalar);
        let signed = self.rng.bool();
        match (value.ty.is_float(), ty.is_float()) {
            _ if from == to => value,
            (false, false) => self.code.resize(if signed { "sext" } else { "zext" }, value, to),
            (true, true) if from.bits() == to.bits() => self.reinterpret(value, ty),
            (true, true) => self.code.cast(if from.bits() < to.bits() { "fpext" } else { "fptrunc" }, value, to),
            (false, true) => {
                let value = self.code.resize("zext", value, self.plan.convertible(from, to));
                self.code.cast(if signed { "sitofp" } else { "uitofp" }, value, to)
            }
            (true, false) => {
                let value = self.float_to_integer(value, self.plan.convertible(to, from), signed);
                self.code.resize("sext", value, to)
            }
        }
    }

    fn float_to_integer(&mut self, value: Value, to: Scalar, signed: bool) -> Value {
        let (name, ty) = (if signed { "fptosi" } else { "fptoui" }, value.ty.with(to));
        if self.has(Features::INTRINSICS) && self.rng.u8(..4) == 0 {
            let text =
                self.code.intrinsic(ty, &format!("{name}.sat.{}.{}", ty.mangled(), value.ty.mangled()), &[value]);
            return self.code.map(ty, &text, &[value], operations::named(CASTS, name).meaning);
        }
        let limit = 2f64.powi(to.bits() as i32 - i32::from(signed));
        let high = self.code.compare_with("uge", value, value.ty.scalar.encode(limit));
        let low = self.code.compare_with("ule", value, value.ty.scalar.encode(if signed { -limit } else { -1.0 }));
        let poisoned = self.code.binary("or", high, low);
        let converted = self.code.cast(name, value, to);
        self.code.replace(poisoned, 1, converted)
    }

    /// The same bits as another type, but for those of a NaN.
    pub fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        let bits = if value.ty.is_float() { self.code.settled_bits(value) } else { value };
        let result = if bits.ty == ty { bits } else { self.code.bitcast(bits, ty) };
        if !ty.is_float() {
            return result;
        }
        let is_nan = self.code.compare("uno", result, result);
        self.code.replace(is_nan, ty.scalar.encode(1.5), result)
    }

    /// Takes a vector apart, or puts one together.
    fn rearrange(&mut self, ty: Type, depth: u32) -> Value {
        let from = Type { lanes: self.pick(&[2, 2, 3, 4, 4, 8]), ..ty };
        if ty.lanes > 1 && self.rng.bool() {
            let (vector, element) = (self.operand(ty, depth), self.expression(ty.element(), depth));
            let index = self.index(ty.lanes);
            return self.insert(vector, element, index);
        }
        let value = self.expression(from, depth.min(1));
        self.reshape(value, ty.lanes)
    }

    fn reshape(&mut self, value: Value, lanes: usize) -> Value {
        let ty = Type { lanes, ..value.ty };
        if lanes == 1 {
            return if value.ty.lanes == 1 { value } else { self.extract(value) };
        }
        if value.ty.lanes == 1 {
            let (vector, index) = (self.any_constant(ty), self.index(lanes));
            return self.insert(vector, value, index);
        }
        let other = self.any_constant(value.ty);
        let reach = value.ty.lanes as u128 * self.pick(&[1, 1, 2]);
        let mask: Vec<_> = (0..lanes).map(|_| self.rng.u128(..reach)).collect();
        let mask = self.code.constant(ty.with(I32.scalar), &mask);
        let text = format!("shufflevector {}", self.code.typed(&[value, other, mask]));
        self.code.define(ty, &text, move |frame, _, result| {
            for lane in 0..lanes {
                let from = value.elements().chain(other.elements()).nth(frame.get(mask)[lane] as usize);
                frame.elements[result.at + lane] = frame.elements[from.expect("the mask is in range")];
            }
        })
    }

    fn extract(&mut self, vector: Value) -> Value {
        let ty = vector.ty.element();
        if self.has(Features::INTRINSICS) && !ty.is_float() && self.rng.u8(..4) == 0 {
            let operation = operations::named(INTEGER, self.pick(&["add", "mul", "and", "or", "xor", "smin", "umax"]));
            let name = format!("vector.reduce.{}.{}", operation.name, vector.ty.mangled());
            let text = self.code.intrinsic(ty, &name, &[vector]);
            let combine = move |a, b| (operation.meaning)(ty.scalar, ty.scalar, [a, b, 0]) & ty.scalar.mask();
            return self.code.define(ty, &text, move |frame, _, result| {
                frame.elements[result.at] = frame.get(vector).iter().copied().reduce(combine).unwrap_or_default();
            });
        }
        let index = self.index(vector.ty.lanes);
        self.code.define(
            ty,
            &format!("extractelement {}", self.code.typed(&[vector, index])),
            move |frame, _, result| {
                frame.elements[result.at] = frame.get(vector)[frame.index(index)];
            },
        )
    }

    fn insert(&mut self, vector: Value, element: Value, index: Value) -> Value {
        let text = format!("insertelement {}", self.code.typed(&[vector, element, index]));
        self.code.define(vector.ty, &text, move |frame, _, result| {
            let at = result.at + frame.index(index);
            frame.elements.copy_within(vector.elements(), result.at);
            frame.elements[at] = frame.elements[element.at];
        })
    }
}
