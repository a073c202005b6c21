//! The state of one function's generation: its variables and its statements.

use fastrand::Rng;

use super::builder::Builder;
use super::call::Callee;
use super::flow::Label;
use super::host::Value;
use super::memory::{Column, Layout};
use super::plan::{Features, Plan};
use super::types::{I32, Scalar, Type};

/// What only a kernel has.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub output: Value,
    pub input: Value,
    /// The work-item's index in its group, and in the grid.
    pub item: Value,
    pub global_item: Value,
    /// The index in the grid of the group's first work-item.
    pub first_item: Value,
}

pub struct Generator<'a> {
    pub rng: &'a mut Rng,
    pub plan: &'a Plan,
    pub layout: &'a mut Layout,
    pub callees: &'a [Callee],
    pub code: Builder,
    pub kernel: Option<Kernel>,
    /// Each variable's present value. The first `uniform` of them are computed only from each other.
    pub variables: Vec<Value>,
    pub uniform: usize,
    /// Whether the expression under way may read only those.
    pub wants_uniform: bool,
    /// The memory that this work-item alone may use, as a pointer to each piece.
    pub regions: Vec<Value>,
    /// The function's private array, with the type and number of its elements.
    pub array: Option<(Value, Type, usize)>,
    /// Parts of recent expressions, each with its block and whether it was meant to be uniform.
    parts: Vec<(Value, usize, bool)>,
    /// The places that a jump may go forward to.
    pub labels: Vec<Label>,
    /// The types that the function returns, once it may return early.
    pub results: Option<Vec<Type>>,
    pub loop_depth: usize,
}

impl<'a> Generator<'a> {
    pub fn new(rng: &'a mut Rng, plan: &'a Plan, layout: &'a mut Layout, callees: &'a [Callee]) -> Self {
        Self {
            rng,
            plan,
            layout,
            callees,
            code: Builder::new(),
            kernel: None,
            variables: Vec::new(),
            uniform: 0,
            wants_uniform: false,
            regions: Vec::new(),
            array: None,
            parts: Vec::new(),
            labels: Vec::new(),
            results: None,
            loop_depth: 0,
        }
    }

    pub fn has(&self, features: Features) -> bool {
        self.plan.features.contains(features)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn any_type(&mut self) -> Type {
        self.pick(&self.plan.types)
    }

    pub fn any_type_shaped(&mut self, shape: Type) -> Type {
        let scalar = if self.rng.u8(..6) == 0 { I32.scalar } else { self.any_type().scalar };
        shape.with(if shape.lanes > 1 && scalar.bits() > 64 { I32.scalar } else { scalar })
    }

    /// A variable's value or a fresh input, as this type.
    pub fn leaf(&mut self, ty: Type) -> Value {
        if self.kernel.is_some() && self.rng.u8(..5) == 0 {
            return self.input(ty);
        }
        let is_usable =
            |part: &&(Value, _, _)| (part.0.ty, part.1, part.2) == (ty, self.code.block, self.wants_uniform);
        let parts: Vec<_> = self.parts.iter().rev().take(16).filter(is_usable).map(|part| part.0).collect();
        if !parts.is_empty() && self.rng.u8(..5) == 0 {
            return self.pick(&parts);
        }
        let readable = &self.variables[..if self.wants_uniform { self.uniform } else { self.variables.len() }];
        let fitting: Vec<_> = readable.iter().copied().filter(|value| value.ty == ty).collect();
        let value = self.rng.choice(fitting).or_else(|| self.rng.choice(readable).copied());
        match value {
            Some(value) => self.convert(value, ty),
            None => self.any_constant(ty),
        }
    }

    /// Lets later expressions of the block use a value a second time.
    pub fn remember(&mut self, value: Value) {
        if self.code.constant_elements(value).is_none() {
            self.parts.push((value, self.code.block, self.wants_uniform));
        }
    }

    /// Generates about this many statements.
    pub fn statements(&mut self, mut budget: usize) {
        while budget > 0 {
            let nested = self.rng.usize(..budget);
            budget -= if self.rng.u8(..3) == 0 && self.control_flow(nested) { nested + 1 } else { self.statement() };
        }
    }

    fn statement(&mut self) -> usize {
        let variable = self.rng.usize(..self.variables.len());
        self.wants_uniform = variable < self.uniform;
        let ty = self.variables[variable].ty;
        let value = match self.rng.u8(..12) {
            0..=2 if !self.regions.is_empty() => self.access_memory(ty),
            3 | 4 if self.has(Features::ATOMICS) && self.kernel.is_some() => self.atomic(ty),
            6 | 7 if self.array.is_some() => self.access_array(ty),
            5 if !self.callees.is_empty() && self.loop_depth < 2 => self.call(ty),
            _ => {
                let depth = self.rng.u32(1..4);
                self.expression(ty, depth)
            }
        };
        self.assign(variable, value);
        1
    }

    /// Gives a variable a value, in a way that seldom leaves the earlier one unobserved.
    pub fn assign(&mut self, variable: usize, value: Value) {
        if self.plan.trace {
            self.observe(value);
        }
        let earlier = self.variables[variable];
        self.variables[variable] = match self.rng.u8(..4) {
            0 | 1 if !value.ty.is_float() => self.code.binary("xor", value, earlier),
            0..=2 => {
                self.observe(earlier);
                value
            }
            _ => value,
        };
    }

    /// Makes a value one of the kernel's results.
    pub fn observe(&mut self, value: Value) {
        let Some(kernel) = self.kernel else { return };
        let bits = match value.ty.scalar {
            Scalar::Float(_) => self.code.settled_bits(value),
            _ => self.code.resize("zext", value, value.ty.stored().scalar),
        };
        let Column { start, stride, .. } = self.layout.output_column(bits.ty, self.code.typed(&[value]));
        let own = self.code.element(kernel.output, kernel.global_item, stride);
        let address = self.code.offset(own, start);
        self.code.store(bits, address, stride.min(16));
    }

    /// The work-item's index in its group.
    pub fn work_item(&mut self) -> Value {
        let call = self.code.intrinsic(I32, "amdgcn.workitem.id.x", &[]);
        self.code.define(I32, &call, |frame, _, result| frame.elements[result.at] = frame.item as u128)
    }
}
