//! Builds a function twice over: as IR text, and as steps that the host runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::host::{self, Exit, Frame, Function, Step, Value};
use super::operations::{self, CASTS, FLOAT_PREDICATES, INTEGER, INTEGER_PREDICATES, Meaning, Operation, Syntax};
use super::types::{I32, Scalar, Type};

#[derive(Default)]
pub struct Builder {
    pub function: Function,
    /// The block that instructions are added to.
    pub block: usize,
    /// The intrinsics called and the tables read, as lines of the module.
    pub declarations: BTreeSet<String>,
    /// Each block's instructions after its phis.
    text: Vec<String>,
    /// The values that are not spelled `%v` and their place.
    spellings: BTreeMap<usize, String>,
}

impl Builder {
    pub fn new() -> Self {
        let mut builder = Self::default();
        builder.new_block();
        builder
    }

    pub fn new_block(&mut self) -> usize {
        self.function.blocks.push(host::Block::default());
        self.text.push(String::new());
        self.text.len() - 1
    }

    pub fn new_value(&mut self, ty: Type) -> Value {
        let at = self.function.elements.len();
        self.function.elements.resize(at + ty.lanes, 0);
        Value { ty, at }
    }

    pub fn parameter(&mut self, ty: Type) -> Value {
        let value = self.new_value(ty);
        self.function.parameters.push(value);
        value
    }

    /// A value that the host knows before the run, with its spelling.
    pub fn known(&mut self, ty: Type, elements: &[u128], spelling: String) -> Value {
        let value = self.new_value(ty);
        self.function.elements[value.elements()].copy_from_slice(elements);
        self.spellings.insert(value.at, spelling);
        value
    }

    pub fn constant(&mut self, ty: Type, elements: &[u128]) -> Value {
        let typed = |&element: &u128| format!("{} {}", ty.element(), ty.scalar.literal(element));
        let spelling = match elements {
            [element] => ty.scalar.literal(*element),
            _ => format!("<{}>", elements.iter().map(typed).collect::<Vec<_>>().join(", ")),
        };
        self.known(ty, elements, spelling)
    }

    pub fn splat(&mut self, ty: Type, element: u128) -> Value {
        self.constant(ty, &vec![element & ty.scalar.mask(); ty.lanes])
    }

    /// The elements of a constant.
    pub fn constant_elements(&self, value: Value) -> Option<&[u128]> {
        self.spellings.contains_key(&value.at).then(|| &self.function.elements[value.elements()])
    }

    pub fn name(&self, value: Value) -> String {
        self.spellings.get(&value.at).cloned().unwrap_or_else(|| format!("%v{}", value.at))
    }

    /// Values with their types, as operands are written.
    pub fn typed(&self, values: &[Value]) -> String {
        values.iter().map(|&value| format!("{} {}", value.ty, self.name(value))).collect::<Vec<_>>().join(", ")
    }

    /// The same as parameters or arguments, with an attribute on the narrow integers.
    pub fn passed(&self, values: &[Value], extension: &str) -> String {
        let passed = |&value: &Value| {
            let is_narrow = matches!(value.ty, Type { scalar: Scalar::Int(..32), lanes: 1 });
            format!("{} {} {}", value.ty, if is_narrow { extension } else { "" }, self.name(value))
        };
        values.iter().map(passed).collect::<Vec<_>>().join(", ")
    }

    /// Adds a line that does nothing on the host.
    pub fn line(&mut self, text: &str) {
        self.text[self.block].extend(["  ", text, "\n"]);
    }

    pub fn step(&mut self, step: Step) {
        self.function.blocks[self.block].steps.push(step);
    }

    /// Adds an instruction without a result.
    pub fn effect(&mut self, text: &str, step: impl Fn(&mut Frame, &mut [u8]) + 'static) {
        self.line(text);
        self.step(Step::Alone(Box::new(step)));
    }

    /// Adds an instruction whose step is also told the value that it defines.
    pub fn define(&mut self, ty: Type, text: &str, step: impl Fn(&mut Frame, &mut [u8], Value) + 'static) -> Value {
        let result = self.new_value(ty);
        self.effect(&format!("%v{} = {text}", result.at), move |frame, memory| step(frame, memory, result));
        result
    }

    /// Adds an instruction that works on each element. A scalar operand serves them all.
    pub fn map<F>(&mut self, ty: Type, text: &str, operands: &[Value], meaning: F) -> Value
    where
        F: Fn(Scalar, Scalar, [u128; 3]) -> u128 + 'static,
    {
        let operands: [Value; 3] = std::array::from_fn(|n| operands[n.min(operands.len() - 1)]);
        self.define(ty, text, move |frame, _, result| {
            for lane in 0..ty.lanes {
                let inputs = operands.map(|operand| frame.elements[operand.at + lane.min(operand.ty.lanes - 1)]);
                frame.elements[result.at + lane] = meaning(operands[0].ty.scalar, ty.scalar, inputs) & ty.scalar.mask();
            }
        })
    }

    /// Declares an intrinsic, and gives the text of a call to it.
    pub fn intrinsic(&mut self, result: impl std::fmt::Display, name: &str, operands: &[Value]) -> String {
        let types: Vec<_> = operands.iter().map(|operand| operand.ty.to_string()).collect();
        self.declarations.insert(format!("declare {result} @llvm.{name}({})\n", types.join(", ")));
        format!("call {result} @llvm.{name}({})", self.typed(operands))
    }

    /// Applies an operation to operands for which it is defined.
    pub fn apply(&mut self, operation: Operation, operands: &[Value]) -> Value {
        self.apply_with(operation, "", operands)
    }

    /// The same with flags after an instruction's name, which must not change its result.
    pub fn apply_with(&mut self, operation: Operation, flags: &str, operands: &[Value]) -> Value {
        let ty = operands[0].ty;
        let text = match operation.syntax {
            Syntax::Intrinsic(_) | Syntax::Flagged => {
                self.intrinsic(ty, &format!("{}.{}", operation.name, ty.mangled()), operands)
            }
            _ => format!("{}{flags} {}, {}", operation.name, self.typed(&operands[..1]), self.name(operands[1])),
        };
        self.map(ty, &text, operands, operation.meaning)
    }

    pub fn binary(&mut self, name: &str, a: Value, b: Value) -> Value {
        self.apply(operations::named(INTEGER, name), &[a, b])
    }

    pub fn binary_with(&mut self, name: &str, a: Value, constant: u128) -> Value {
        let b = self.splat(a.ty, constant);
        self.binary(name, a, b)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        self.map(value.ty, &format!("fneg {}", self.typed(&[value])), &[value], |ty, _, [a, ..]| a ^ ty.sign_bit())
    }

    pub fn cast(&mut self, name: &str, value: Value, to: Scalar) -> Value {
        let ty = value.ty.with(to);
        let text = format!("{name} {} to {ty}", self.typed(&[value]));
        self.map(ty, &text, &[value], operations::named(CASTS, name).meaning)
    }

    /// Makes an integer wider with the named extension, or narrower.
    pub fn resize(&mut self, extension: &str, value: Value, to: Scalar) -> Value {
        match value.ty.scalar.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => self.cast(extension, value, to),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.cast("trunc", value, to),
        }
    }

    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        let (from, to) = (value.ty.scalar.bits() as usize, ty.scalar.bits() as usize);
        self.define(ty, &format!("bitcast {} to {ty}", self.typed(&[value])), move |frame, _, result| {
            for lane in 0..ty.lanes {
                let bit = |n: usize| frame.elements[value.at + (lane * to + n) / from] >> ((lane * to + n) % from) & 1;
                frame.elements[result.at + lane] = (0..to).map(|n| bit(n) << n).sum();
            }
        })
    }

    pub fn compare(&mut self, predicate: &str, a: Value, b: Value) -> Value {
        let (opcode, table) = if a.ty.is_float() { ("fcmp", FLOAT_PREDICATES) } else { ("icmp", INTEGER_PREDICATES) };
        let outcomes = table.iter().find(|row| row.0 == predicate).expect("a listed predicate").1;
        let signed = predicate.starts_with('s');
        let text = format!("{opcode} {predicate} {}, {}", self.typed(&[a]), self.name(b));
        self.map(a.ty.with(Scalar::Int(1)), &text, &[a, b], move |ty, _, [a, b, _]| {
            (operations::outcome(ty, signed, a, b) & outcomes != 0).into()
        })
    }

    pub fn compare_with(&mut self, predicate: &str, a: Value, constant: u128) -> Value {
        let b = self.splat(a.ty, constant);
        self.compare(predicate, a, b)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let choose: Meaning = |_, _, [condition, a, b]| if condition != 0 { a } else { b };
        self.map(a.ty, &format!("select {}", self.typed(&[condition, a, b])), &[condition, a, b], choose)
    }

    /// Puts a constant in place of the elements for which the condition holds.
    pub fn replace(&mut self, condition: Value, constant: u128, value: Value) -> Value {
        let constant = self.splat(value.ty, constant);
        self.select(condition, constant, value)
    }

    /// Replaces any NaN, whose sign and payload IR leaves open, with one NaN's bits.
    pub fn settled_bits(&mut self, value: Value) -> Value {
        let bits = self.bitcast(value, value.ty.with(Scalar::Int(value.ty.scalar.bits())));
        let is_nan = self.compare("uno", value, value);
        self.replace(is_nan, value.ty.scalar.encode(f64::NAN), bits)
    }

    /// The address of element `index` in an array whose elements have `stride` bytes.
    pub fn element(&mut self, base: Value, index: Value, stride: usize) -> Value {
        self.element_with("inbounds ", base, index, stride)
    }

    /// The same with these flags. The index is signed.
    pub fn element_with(&mut self, flags: &str, base: Value, index: Value, stride: usize) -> Value {
        let text = format!("getelementptr {flags}[{stride} x i8], {}", self.typed(&[base, index]));
        self.map(base.ty, &text, &[base, index], move |_, _, [base, at, _]| {
            base.wrapping_add_signed(index.ty.scalar.signed(at) * stride as i128)
        })
    }

    pub fn offset(&mut self, base: Value, bytes: usize) -> Value {
        let bytes = self.splat(I32, bytes as u128);
        self.element(base, bytes, 1)
    }

    pub fn load(&mut self, ty: Type, address: Value, align: usize) -> Value {
        self.define(
            ty,
            &format!("load {ty}, {}, align {align}", self.typed(&[address])),
            move |frame, memory, result| {
                host::load(&memory[frame.index(address)..], ty, frame.get_mut(result));
            },
        )
    }

    pub fn store(&mut self, value: Value, address: Value, align: usize) {
        self.effect(&format!("store {}, align {align}", self.typed(&[value, address])), move |frame, memory| {
            host::store(&mut memory[frame.index(address)..], value.ty, frame.get(value));
        });
    }

    /// Ends the current block.
    pub fn end(&mut self, text: &str, exit: Exit) {
        self.line(text);
        self.function.blocks[self.block].exit = exit;
    }

    pub fn jump(&mut self, to: usize) {
        self.end(&format!("br label %b{to}"), Exit::Switch { on: None, cases: Vec::new(), otherwise: to });
    }

    pub fn branch(&mut self, on: Value, taken: usize, otherwise: usize) {
        let text = format!("br {}, label %b{taken}, label %b{otherwise}", self.typed(&[on]));
        self.end(&text, Exit::Switch { on: Some(on), cases: vec![(1, taken)], otherwise });
    }

    pub fn switch(&mut self, on: Value, cases: Vec<(u128, usize)>, otherwise: usize) {
        let case = |&(value, to): &(u128, usize)| format!("{} {}, label %b{to} ", on.ty, on.ty.scalar.literal(value));
        let list: String = cases.iter().map(case).collect();
        let text = format!("switch {}, label %b{otherwise} [ {list}]", self.typed(&[on]));
        self.end(&text, Exit::Switch { on: Some(on), cases, otherwise });
    }

    /// The function's blocks as text.
    pub fn body(&self) -> String {
        let mut body = String::new();
        for (index, (block, text)) in self.function.blocks.iter().zip(&self.text).enumerate() {
            let _ = writeln!(body, "b{index}:");
            for (n, phi) in block.phis.iter().enumerate() {
                let edge = |(from, values): &(usize, Vec<Value>)| format!("[ {}, %b{from} ]", self.name(values[n]));
                let edges: Vec<_> = block.incoming.iter().map(edge).collect();
                let _ = writeln!(body, "  %v{} = phi {} {}", phi.at, phi.ty, edges.join(", "));
            }
            body += text;
        }
        body
    }
}
