//! How functions receive their inputs.

mod convention;
mod entry;
mod offsets;

pub use convention::{
    FAR_POINTER, FRAME_POINTER, FRAME_TOO_LARGE, MAX_FRAME_BYTES, PASSED, Place, Places, RETURN_ADDRESS,
    SCRATCH_RESOURCE, STACK_ALIGN, STACK_POINTER, is_callee_saved, scratch_is_flat, stack_scale, tail_call_register,
};
pub use entry::{Entry, Input, Location, max_work_group_size};
pub use offsets::{flat_offset_limit, has_absolute_scratch, max_buffer_offset, max_stack_offset, moves_dwords};
