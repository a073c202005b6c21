//! How functions receive their inputs.

mod convention;
mod entry;

pub use convention::{
    FRAME_POINTER, PASSED, Passed, Place, Places, RETURN_ADDRESS, SCRATCH_RESOURCE, STACK_ALIGN, STACK_POINTER,
    is_callee_saved, scratch_is_flat, stack_scale,
};
pub use entry::{Entry, Input, Kernarg, Location, max_work_group_size};
