//! Arrays of one type: private ones, which a compiler may keep in registers, and constant tables.

use super::generator::Generator;
use super::host::Value;
use super::plan::Features;
use super::types::{I32, Scalar, Type};

impl Generator<'_> {
    /// A type of the program's that an array can hold without padding.
    fn array_element(&mut self) -> Type {
        Some(self.any_type().stored()).filter(|ty| ty.bytes().is_power_of_two() && ty.bytes() <= 16).unwrap_or(I32)
    }

    fn array_place(&mut self, (array, ty, length): (Value, Type, usize), index: Value) -> Value {
        let text = format!(
            "getelementptr inbounds [{length} x {ty}], {}, i32 0, {}",
            self.code.typed(&[array]),
            self.code.typed(&[index])
        );
        self.code
            .map(array.ty, &text, &[array, index], move |_, _, [array, index, _]| array + index * ty.bytes() as u128)
    }

    /// Gives the function a private array, if the plan has them.
    pub fn make_array(&mut self) {
        if !self.has(Features::ARRAYS) {
            return;
        }
        let (ty, length) = (self.array_element(), self.pick(&[1, 2, 3, 4, 4, 7, 8, 16, 20]));
        let array = (self.allocate(&format!("[{length} x {ty}]"), length * ty.bytes()), ty, length);
        for n in 0..length {
            let (index, value) = (self.code.splat(I32, n as u128), self.operand(ty, 0));
            let place = self.array_place(array, index);
            self.code.store(value, place, ty.bytes());
        }
        self.array = Some(array);
    }

    /// Writes an element of the private array, then reads one.
    pub fn access_array(&mut self, ty: Type) -> Value {
        let array @ (_, element, length) = self.array.expect("the function has an array");
        let [written, read] = [(); 2].map(|()| self.index(length)).map(|index| self.array_place(array, index));
        let value = self.operand(element, 1);
        self.code.store(value, written, element.bytes());
        let loaded = self.code.load(element, read, element.bytes());
        self.convert(loaded, ty)
    }

    /// Reads from a new constant table.
    pub fn look_up(&mut self, ty: Type) -> Value {
        let (element, length) = (self.array_element(), self.rng.usize(1..10));
        let entries: Vec<_> = (0..length).map(|_| self.any_constant(element)).collect();
        let name = format!("@table{}", self.rng.u64(..));
        let contents = self.code.typed(&entries);
        self.code
            .declarations
            .insert(format!("{name} = private addrspace(4) constant [{length} x {element}] [{contents}]\n"));
        let (table, index) = (self.code.known(Type::of(Scalar::Pointer(4)), &[0], name), self.index(length));
        let place = self.array_place((table, element, length), index);
        let text = format!("load {element}, {}", self.code.typed(&[place]));
        let loaded = self.code.define(element, &text, move |frame, _, result| {
            let entry = entries[frame.index(index)];
            frame.elements.copy_within(entry.elements(), result.at);
        });
        self.convert(loaded, ty)
    }
}
