//! Finds an instruction that equals one about to be made.

use std::hash::{Hash, Hasher};

use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHasher;

use super::Expr;
use crate::ir::{Function, Op, Value};

/// A table of pure instructions, with open addressing. It holds no keys: a candidate is compared with the instruction
/// itself, so an entry may outlive a change to that.
#[derive(Default)]
pub struct Numbering {
    slots: Vec<(u32, PackedOption<Value>)>,
    count: usize,
}

/// Where an instruction is or belongs. It is valid until the table changes.
#[derive(Clone, Copy)]
pub struct Place {
    index: usize,
    hash: u32,
}

impl Numbering {
    pub fn with_capacity(instructions: usize) -> Self {
        Self { slots: vec![Default::default(); (2 * instructions + 16).next_power_of_two()], count: 0 }
    }

    #[inline]
    pub fn find(&self, function: &Function, expr: Expr<'_, '_>) -> (Place, Option<Value>) {
        let mut hasher = FxHasher::default();
        std::mem::discriminant(&expr.op).hash(&mut hasher);
        if let Op::ExtractValue(index) = expr.op {
            hasher.write_u32(index);
        }
        expr.args.iter().for_each(|arg| hasher.write_u32(arg.value.as_u32()));
        let (hash, mask) = (hasher.finish() as u32, self.slots.len() - 1);
        let mut index = hash as usize & mask;
        while let (other, Some(value)) = (self.slots[index].0, self.slots[index].1.expand()) {
            if other == hash
                && let inst = &function[value]
                && inst.args.iter().copied().eq(expr.args.iter().map(|arg| arg.value))
                && (inst.ty, inst.op) == (expr.ty, expr.op)
            {
                return (Place { index, hash }, Some(value));
            }
            index = (index + 1) & mask;
        }
        (Place { index, hash }, None)
    }

    #[inline]
    pub fn put(&mut self, place: Place, value: Value) {
        let old = std::mem::replace(&mut self.slots[place.index], (place.hash, value.into()));
        self.count += usize::from(old.1.is_none());
        if 4 * self.count > 3 * self.slots.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![Default::default(); 4 * self.slots.len()];
        let mask = larger.len() - 1;
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.1.is_some()) {
            let mut index = slot.0 as usize & mask;
            while self.slots[index].1.is_some() {
                index = (index + 1) & mask;
            }
            self.slots[index] = slot;
        }
    }
}
