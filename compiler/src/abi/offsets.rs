//! What memory instructions can reach: the ranges of their offsets, and their widths.

use isa::{Feature, Generation, Opcode, Target};

/// The largest offset of a buffer instruction. It is one less than a power of two.
pub fn max_buffer_offset(target: &Target) -> i64 {
    if target.generation() >= Generation::Gfx12 { 0x7f_ffff } else { 0xfff }
}

/// The offsets of global and scratch instructions are from minus this up to one less than it. 0 if they have none.
pub fn flat_offset_limit(target: &Target) -> i64 {
    match target.generation() {
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => 0,
        Generation::Gfx9 | Generation::Gfx11 => 1 << 12,
        Generation::Gfx10 => 1 << 11,
        Generation::Gfx12 => 1 << 23,
    }
}

/// The largest offset of the instructions that reach the stack.
pub fn max_stack_offset(target: &Target) -> i64 {
    if super::scratch_is_flat(target) { flat_offset_limit(target) - 1 } else { max_buffer_offset(target) }
}

/// Whether a scratch instruction may have an offset and no register.
pub fn has_absolute_scratch(target: &Target) -> bool {
    target.has(Feature::Gfx10_3Insts) || target.has(Feature::ArchitectedFlatScratch)
}

/// Whether `opcode`, which moves so many dwords, works. gfx6 encodes accesses of three but does not have them.
pub fn moves_dwords(target: &Target, opcode: Opcode, dwords: u8) -> bool {
    target.supports(opcode) && (dwords != 3 || target.generation() > Generation::Gfx6)
}
