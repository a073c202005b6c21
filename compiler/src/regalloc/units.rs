//! Numbers the dwords of all registers, so that tables can be indexed by them.

use std::ops::Range;

use cranelift_entity::EntityRef;

use crate::mir::{Function, Reg, VReg};

/// Numbers every dword of every register: first the physical ones, then the virtual ones.
pub struct Units {
    starts: Vec<u32>,
}

impl Units {
    /// The numbering for a function's registers as they are now.
    pub fn new(function: &Function) -> Self {
        let mut end = isa::Reg::UNITS as u32;
        let mut starts = Vec::with_capacity(function.classes.len() + 1);
        starts.push(end);
        starts.extend(function.classes.values().map(|class| {
            end += u32::from(class.size);
            end
        }));
        Units { starts }
    }

    /// How many dwords there are.
    pub fn count(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    /// The dwords of an operand.
    #[inline]
    pub fn of(&self, reg: Reg) -> Range<usize> {
        match reg {
            Reg::Physical(reg) => reg.units(),
            Reg::Virtual { vreg, offset, size } => {
                let start = self.starts[vreg.index()] as usize + usize::from(offset);
                start..start + usize::from(size)
            }
        }
    }

    /// All dwords of a virtual register.
    #[inline]
    pub fn whole(&self, vreg: VReg) -> Range<usize> {
        self.starts[vreg.index()] as usize..self.starts[vreg.index() + 1] as usize
    }
}

/// Whether the allocator ever hands out `reg`.
pub(super) fn is_allocatable(reg: isa::Reg) -> bool {
    reg.is_sgpr() || !reg.is_scalar() || reg.overlaps(isa::Reg::VCC)
}
