//! Calls and returns.

use std::rc::Rc;

use super::generator::Generator;
use super::host::{Exit, Function, Value};
use super::types::{BOOL, I32, Scalar, Type};

/// A function that others may call.
pub struct Callee {
    pub name: String,
    /// The name of a copy, if it is called through a pointer.
    pub twin: Option<String>,
    /// The attribute of its narrow integer parameters.
    pub extension: &'static str,
    pub results: Vec<Type>,
    pub function: Rc<Function>,
}

impl Generator<'_> {
    /// Ends the block with a return.
    pub fn leave(&mut self) {
        let types = self.results.clone().unwrap_or_default();
        let ends_in_call = types.len() == 1 && !self.callees.is_empty() && self.loop_depth == 0 && self.rng.bool();
        let results: Vec<_> =
            types.iter().map(|&ty| if ends_in_call { self.call(ty) } else { self.expression(ty, 1) }).collect();
        let text = match results[..] {
            [] => "void".to_owned(),
            [_] => self.code.typed(&results),
            _ => results.iter().enumerate().fold(format!("{} poison", result_type(&types)), |so_far, (n, &field)| {
                let name = self.code.new_value(I32).at;
                self.code.line(&format!("%v{name} = insertvalue {so_far}, {}, {n}", self.code.typed(&[field])));
                format!("{} %v{name}", result_type(&types))
            }),
        };
        self.code.end(&format!("ret {text}"), Exit::Return(results));
    }

    /// The function's name, or a pointer to it or its twin, which work-items may disagree on.
    fn call_target(&mut self, callee: &Callee) -> String {
        let Some(twin) = &callee.twin else { return format!("@{}", callee.name) };
        let [own, other] =
            [&callee.name, twin].map(|name| self.code.known(Type::of(Scalar::Pointer(0)), &[0], format!("@{name}")));
        let condition = self.condition(BOOL, 0);
        let chosen = self.code.select(condition, own, other);
        self.code.name(chosen)
    }

    /// Calls one of the earlier functions, and gives one of its results as this type.
    pub fn call(&mut self, ty: Type) -> Value {
        let callee = &self.callees[self.rng.usize(..self.callees.len())];
        let mut argument = |parameter: &Value| match parameter.ty.scalar {
            Scalar::Pointer(_) => self.flat_region(),
            _ => self.operand(parameter.ty, 0),
        };
        let arguments: Vec<_> = callee.function.parameters.iter().map(&mut argument).collect();
        let results: Vec<_> = callee.results.iter().map(|&ty| self.code.new_value(ty)).collect();
        let returned = if let [only] = results[..] { only } else { self.code.new_value(I32) }.at;
        let returned_type = result_type(&callee.results);
        let (target, passed) = (self.call_target(callee), self.code.passed(&arguments, callee.extension));
        // A tail call may not be given the caller's stack.
        let tail = if self.regions.is_empty() { self.pick(&["", "tail "]) } else { "" };
        let text = format!("%v{returned} = {tail}call {returned_type} {target}({passed})");
        let (function, places) = (Rc::clone(&callee.function), results.clone());
        self.code.effect(&text, move |frame, memory| {
            let entered = function.enter(frame.item, arguments.iter().flat_map(|&value| frame.get(value)).copied());
            for (at, element) in places.iter().flat_map(|place| place.elements()).zip(function.call(entered, memory)) {
                frame.elements[at] = element;
            }
        });
        for (n, &result) in results.iter().enumerate().filter(|_| results.len() > 1) {
            self.code.line(&format!("%v{} = extractvalue {returned_type} %v{returned}, {n}", result.at));
            self.observe(result);
        }
        let result = self.pick(&results);
        self.convert(result, ty)
    }
}

/// The type of a function with these results.
pub fn result_type(results: &[Type]) -> String {
    let fields = results.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    if results.len() == 1 { fields } else { format!("{{ {fields} }}") }
}
