//! What an instruction does to memory, for the scheduler and the memory model.

use cranelift_entity::entity_impl;

use crate::ir::{self, AccessFlags, AddressSpace};

/// Names an [`Access`] of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AccessId(u32);
entity_impl!(AccessId, "access");

/// A load, store, atomic or fence. Buffer intrinsics access [`AddressSpace::BUFFER_RESOURCE`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    pub space: AddressSpace,
    /// Alignment, ordering, scope and marks.
    pub how: ir::Access,
    pub loads: bool,
    pub stores: bool,
    pub bytes: u16,
    /// The `noalias` argument or the stack slot that the address points into. Different objects never overlap.
    pub object: Option<u32>,
    /// The IR value of the address, and the value that this is derived from by adding offsets.
    pub pointer: Option<u32>,
    pub base: Option<u32>,
}

impl Access {
    /// An access to an unknown address, as yet neither a load nor a store.
    pub fn new(space: AddressSpace, how: ir::Access, bytes: u32) -> Access {
        Access { space, how, loads: false, stores: false, bytes: bytes as u16, object: None, pointer: None, base: None }
    }

    /// Whether the two may touch the same byte, and one may change it while the other looks.
    pub fn may_overlap(&self, other: &Access) -> bool {
        let is_apart = |space| matches!(space, AddressSpace::LOCAL | AddressSpace::REGION | AddressSpace::PRIVATE);
        let spaces = [self.space, other.space];
        (self.space == other.space || spaces.contains(&AddressSpace::FLAT) || !spaces.into_iter().any(is_apart))
            && self.object.zip(other.object).is_none_or(|(a, b)| a == b)
            && !self.is_invariant()
            && !other.is_invariant()
    }

    /// Whether it reads memory that nothing changes while the function runs.
    pub fn is_invariant(&self) -> bool {
        !self.stores
            && self.how.is_simple()
            && (self.space.is_constant() || self.how.flags.contains(AccessFlags::INVARIANT))
    }
}
