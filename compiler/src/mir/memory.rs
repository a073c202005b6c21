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
}

impl Access {
    /// Whether it reads memory that nothing changes while the function runs.
    pub fn is_invariant(&self) -> bool {
        !self.stores
            && self.how.is_simple()
            && (self.space.is_constant() || self.how.flags.contains(AccessFlags::INVARIANT))
    }
}
