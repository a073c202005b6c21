//! Calling conventions: where arguments and results go, and which registers survive a call.
//!
//! The rules are those of "Calling Conventions" in LLVM's AMDGPUUsage, so that our functions and `llc`'s can call
//! each other.

use std::ops::Range;

use isa::{Feature, Generation, Reg, Target};

use super::{Input, Location};
use crate::ir::{Attributes, CallingConv};

/// Points past the caller's frame, at the arguments passed on the stack.
pub const STACK_POINTER: Reg = Reg::sgpr(32, 1);
/// In a function that makes calls, the stack pointer that it was entered with.
pub const FRAME_POINTER: Reg = Reg::sgpr(33, 1);
/// In a callable function, a temporary for the parts of the frame that an offset cannot reach.
pub const FAR_POINTER: Reg = Reg::sgpr(34, 1);
pub const RETURN_ADDRESS: Reg = Reg::sgpr(30, 2);
/// Where a callable function finds the resource for its stack, unless scratch memory is flat.
pub const SCRATCH_RESOURCE: Reg = Reg::sgpr(0, 4);
/// The alignment of the stack pointer, in bytes for each lane.
pub const STACK_ALIGN: u32 = 16;

/// The most bytes of stack that a lane can address on every target.
pub const MAX_FRAME_BYTES: u32 = (1 << 18) - 1;
pub const FRAME_TOO_LARGE: &str = "the stack frame exceeds the limit of 256 KiB for each lane";

/// Whether the stack is reached with `scratch_*` instructions, and not through a buffer resource.
pub fn scratch_is_flat(target: &Target) -> bool {
    target.has(Feature::ArchitectedFlatScratch)
        || target.has(Feature::EnableFlatScratch) && target.generation() >= Generation::Gfx9
}

/// What the stack pointer grows by for one byte of each lane's frame.
pub fn stack_scale(target: &Target) -> u32 {
    if scratch_is_flat(target) { 1 } else { target.wave_size() }
}

/// Whether a function of this convention leaves a register unit as it found it.
pub fn is_callee_saved(conv: CallingConv, unit: u16, target: &Target) -> bool {
    match unit {
        _ if conv.is_entry() => false,
        ..106 if conv == CallingConv::Gfx => matches!(unit, 4..34 | 64..),
        ..106 => matches!(unit, 30..40 | 48..56 | 64..72 | 80..88 | 96..),
        // From v40, blocks of eight take turns.
        296..512 => unit & 8 != 0,
        544.. => target.has(Feature::Gfx90aInsts),
        _ => false,
    }
}

/// A pair of SGPRs that is neither saved by the callee nor among the arguments that `places` has handed out.
pub fn tail_call_register(conv: CallingConv, places: &Places) -> Reg {
    match places.sgprs.start.max(places.taken.end).next_multiple_of(2) {
        first @ ..30 if conv == CallingConv::C => Reg::sgpr(first, 2),
        _ => Reg::sgpr(40, 2),
    }
}

/// An input that a caller hands on to its callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passed {
    /// [`Input::KernargPtr`] stands for the pointer to the implicit arguments.
    pub input: Input,
    pub location: Location,
    /// The attribute of a callee that does without it.
    pub unless: &'static str,
}

/// The inputs that a function of the default convention receives besides its arguments.
pub const PASSED: [Passed; 10] = {
    const fn passed(input: Input, reg: Reg, field: Option<(u8, u8)>, unless: &'static str) -> Passed {
        Passed { input, location: Location { reg, field }, unless }
    }
    [
        passed(Input::DispatchPtr, Reg::sgpr(4, 2), None, "amdgpu-no-dispatch-ptr"),
        passed(Input::QueuePtr, Reg::sgpr(6, 2), None, "amdgpu-no-queue-ptr"),
        passed(Input::KernargPtr, Reg::sgpr(8, 2), None, "amdgpu-no-implicitarg-ptr"),
        passed(Input::DispatchId, Reg::sgpr(10, 2), None, "amdgpu-no-dispatch-id"),
        passed(Input::WorkgroupIdX, Reg::sgpr(12, 1), None, "amdgpu-no-workgroup-id-x"),
        passed(Input::WorkgroupIdY, Reg::sgpr(13, 1), None, "amdgpu-no-workgroup-id-y"),
        passed(Input::WorkgroupIdZ, Reg::sgpr(14, 1), None, "amdgpu-no-workgroup-id-z"),
        passed(Input::WorkitemIdX, Reg::vgpr(31, 1), Some((0, 10)), "amdgpu-no-workitem-id-x"),
        passed(Input::WorkitemIdY, Reg::vgpr(31, 1), Some((10, 10)), "amdgpu-no-workitem-id-y"),
        passed(Input::WorkitemIdZ, Reg::vgpr(31, 1), Some((20, 10)), "amdgpu-no-workitem-id-z"),
    ]
};

impl Passed {
    /// Whether a callee with these attributes may read it.
    pub fn is_wanted(&self, callee: &Attributes) -> bool {
        !callee.has(self.unless)
    }
}

/// Where one dword of an argument or result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(Reg),
    /// At this many bytes from the caller's stack pointer.
    Stack(u32),
}

/// Hands out the places of arguments or results, a dword at a time.
#[derive(Clone, Debug)]
pub struct Places {
    pub sgprs: Range<u16>,
    /// SGPRs that `sgprs` steps over.
    taken: Range<u16>,
    pub vgprs: Range<u16>,
    /// Whether a scalar argument goes to a VGPR once the SGPRs are used up.
    scalars_overflow: bool,
    /// The bytes handed out on the stack; `None` if nothing can go there.
    pub stack: Option<u32>,
}

impl Places {
    /// For the arguments of a function whose first `user_sgprs` SGPRs hold other inputs.
    pub fn arguments(conv: CallingConv, user_sgprs: u16, target: &Target) -> Places {
        let first = if scratch_is_flat(target) { 0 } else { 4 };
        match conv {
            CallingConv::C => Places { taken: 4..16, scalars_overflow: true, ..Places::new(first..30, 0..31, Some(0)) },
            CallingConv::Gfx => Places::new(4..30, 0..32, Some(0)),
            _ => Places::new(user_sgprs..44, 0..136, None),
        }
    }

    pub fn results(conv: CallingConv) -> Places {
        match conv {
            CallingConv::C => Places { scalars_overflow: true, ..Places::new(0..0, 0..32, None) },
            CallingConv::Gfx => Places { scalars_overflow: true, ..Places::new(0..0, 0..136, None) },
            _ => Places::new(0..44, 0..136, None),
        }
    }

    fn new(sgprs: Range<u16>, vgprs: Range<u16>, stack: Option<u32>) -> Places {
        Places { sgprs, taken: 0..0, vgprs, scalars_overflow: false, stack }
    }

    /// The place of the next dword, unless there is no room.
    pub fn next(&mut self, scalar: bool) -> Option<Place> {
        if scalar && let Some(index) = self.sgprs.find(|index| !self.taken.contains(index)) {
            return Some(Place::Reg(Reg::sgpr(index, 1)));
        }
        if (!scalar || self.scalars_overflow)
            && let Some(index) = self.vgprs.next()
        {
            return Some(Place::Reg(Reg::vgpr(index, 1)));
        }
        self.on_stack(4, 4).map(Place::Stack)
    }

    /// The offset of `bytes` more bytes on the stack.
    pub fn on_stack(&mut self, bytes: u32, align: u32) -> Option<u32> {
        let offset = self.stack?.checked_next_multiple_of(align.max(4))?;
        self.stack = Some(offset.checked_add(bytes)?);
        Some(offset)
    }
}
