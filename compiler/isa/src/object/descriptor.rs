//! The kernel descriptor: the 64 bytes that tell the command processor how to start a kernel.
//!
//! One table gives each `.amdhsa_*` directive its bits, its default and the targets that have it ("Kernel Descriptor"
//! in LLVM's AMDGPUUsage). Register counts have no bits of their own: they are stored as blocks.

use std::fmt::Write;

use crate::{Feature, Generation, Setting, Target};

// Where each word starts, in bits.
const RSRC3: u16 = 44 * 8;
const RSRC1: u16 = 48 * 8;
const RSRC2: u16 = 52 * 8;
const PROPERTIES: u16 = 56 * 8;
const PRELOAD: u16 = 58 * 8;
/// In place of a position: the value goes into the bytes only through others.
const DERIVED: u16 = u16::MAX;

const VGPR_BLOCKS: (u16, u8) = (RSRC1, 6);
const SGPR_BLOCKS: (u16, u8) = (RSRC1 + 6, 4);
const ACCUM_BLOCKS: (u16, u8) = (RSRC3, 6);

/// The targets that have a field.
#[derive(Clone, Copy)]
enum On {
    All,
    With(Feature),
    Without(Feature),
    Between(Generation, Generation),
}

struct Row {
    name: &'static str,
    at: u16,
    width: u8,
    default: u32,
    on: On,
}

macro_rules! fields {
    ($($variant:ident $name:literal $at:expr, $width:literal, $default:literal, $on:expr;)*) => {
        /// An `.amdhsa_*` directive.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field { $($variant,)* }

        impl Field {
            /// Every field, in the order that they are printed.
            pub const ALL: &[Field] = &[$(Field::$variant,)*];
        }

        static ROWS: &[Row] = {
            use {Feature::*, Generation::*, On::*};
            &[$(Row { name: concat!(".amdhsa_", $name), at: $at, width: $width, default: $default, on: $on },)*]
        };
    };
}

fields! {
    GroupSegmentSize "group_segment_fixed_size" 0, 32, 0, All;
    PrivateSegmentSize "private_segment_fixed_size" 32, 32, 0, All;
    KernargSize "kernarg_size" 64, 32, 0, All;
    UserSgprCount "user_sgpr_count" RSRC2 + 1, 5, 0, All;
    PrivateSegmentBuffer "user_sgpr_private_segment_buffer" PROPERTIES, 1, 0, Without(ArchitectedFlatScratch);
    DispatchPtr "user_sgpr_dispatch_ptr" PROPERTIES + 1, 1, 0, All;
    QueuePtr "user_sgpr_queue_ptr" PROPERTIES + 2, 1, 0, All;
    KernargPtr "user_sgpr_kernarg_segment_ptr" PROPERTIES + 3, 1, 0, All;
    DispatchId "user_sgpr_dispatch_id" PROPERTIES + 4, 1, 0, All;
    FlatScratchInit "user_sgpr_flat_scratch_init" PROPERTIES + 5, 1, 0, Without(ArchitectedFlatScratch);
    KernargPreloadLength "user_sgpr_kernarg_preload_length" PRELOAD, 7, 0, With(KernargPreload);
    KernargPreloadOffset "user_sgpr_kernarg_preload_offset" PRELOAD + 7, 9, 0, With(KernargPreload);
    PrivateSegmentSizeSgpr "user_sgpr_private_segment_size" PROPERTIES + 6, 1, 0, All;
    WavefrontSize32 "wavefront_size32" PROPERTIES + 10, 1, 0, Between(Gfx10, Gfx12);
    UsesDynamicStack "uses_dynamic_stack" PROPERTIES + 11, 1, 0, All;
    EnablePrivateSegment "enable_private_segment" RSRC2, 1, 0, With(ArchitectedFlatScratch);
    WaveScratchOffset "system_sgpr_private_segment_wavefront_offset" RSRC2, 1, 0, Without(ArchitectedFlatScratch);
    WorkgroupIdX "system_sgpr_workgroup_id_x" RSRC2 + 7, 1, 1, All;
    WorkgroupIdY "system_sgpr_workgroup_id_y" RSRC2 + 8, 1, 0, All;
    WorkgroupIdZ "system_sgpr_workgroup_id_z" RSRC2 + 9, 1, 0, All;
    WorkgroupInfo "system_sgpr_workgroup_info" RSRC2 + 10, 1, 0, All;
    WorkitemId "system_vgpr_workitem_id" RSRC2 + 11, 2, 0, All;
    NextFreeVgpr "next_free_vgpr" DERIVED, 32, 0, All;
    NextFreeSgpr "next_free_sgpr" DERIVED, 32, 0, All;
    AccumOffset "accum_offset" DERIVED, 32, 4, With(Gfx90aInsts);
    ReserveVcc "reserve_vcc" DERIVED, 1, 1, All;
    ReserveFlatScratch "reserve_flat_scratch" DERIVED, 1, 1, Without(ArchitectedFlatScratch);
    ReserveXnackMask "reserve_xnack_mask" DERIVED, 1, 0, Between(Gfx8, Gfx12);
    RoundMode32 "float_round_mode_32" RSRC1 + 12, 2, 0, All;
    RoundMode16And64 "float_round_mode_16_64" RSRC1 + 14, 2, 0, All;
    DenormMode32 "float_denorm_mode_32" RSRC1 + 16, 2, 0, All;
    DenormMode16And64 "float_denorm_mode_16_64" RSRC1 + 18, 2, 3, All;
    Dx10Clamp "dx10_clamp" RSRC1 + 21, 1, 1, Between(Gfx6, Gfx11);
    IeeeMode "ieee_mode" RSRC1 + 23, 1, 1, Between(Gfx6, Gfx11);
    Fp16Overflow "fp16_overflow" RSRC1 + 26, 1, 0, Between(Gfx9, Gfx12);
    SplitWorkgroup "tg_split" RSRC3 + 16, 1, 0, With(Gfx90aInsts);
    WorkgroupProcessorMode "workgroup_processor_mode" RSRC1 + 29, 1, 1, Between(Gfx10, Gfx12);
    MemoryOrdered "memory_ordered" RSRC1 + 30, 1, 1, Between(Gfx10, Gfx12);
    ForwardProgress "forward_progress" RSRC1 + 31, 1, 1, Between(Gfx10, Gfx12);
    SharedVgprCount "shared_vgpr_count" RSRC3, 4, 0, Between(Gfx10, Gfx11);
    InstPrefSize "inst_pref_size" RSRC3 + 4, 8, 0, Between(Gfx11, Gfx12);
    RoundRobinScheduling "round_robin_scheduling" RSRC1 + 21, 1, 0, Between(Gfx12, Gfx12);
    ExceptionInvalidOp "exception_fp_ieee_invalid_op" RSRC2 + 24, 1, 0, All;
    ExceptionDenormSource "exception_fp_denorm_src" RSRC2 + 25, 1, 0, All;
    ExceptionDivZero "exception_fp_ieee_div_zero" RSRC2 + 26, 1, 0, All;
    ExceptionOverflow "exception_fp_ieee_overflow" RSRC2 + 27, 1, 0, All;
    ExceptionUnderflow "exception_fp_ieee_underflow" RSRC2 + 28, 1, 0, All;
    ExceptionInexact "exception_fp_ieee_inexact" RSRC2 + 29, 1, 0, All;
    ExceptionIntDivZero "exception_int_div_zero" RSRC2 + 30, 1, 0, All;
}

impl Field {
    /// The directive, such as `.amdhsa_kernarg_size`.
    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    /// Whether a descriptor for `target` has this field.
    pub fn exists_on(self, target: &Target) -> bool {
        match ROWS[self as usize].on {
            _ if self == Field::ReserveFlatScratch && target.generation() == Generation::Gfx6 => false,
            On::All => true,
            On::With(feature) => target.has(feature),
            On::Without(feature) => !target.has(feature),
            On::Between(first, last) => (first..=last).contains(&target.generation()),
        }
    }

    /// The largest value that fits.
    pub fn max(self, target: &Target) -> u32 {
        let is_narrow = self == Field::InstPrefSize && target.generation() == Generation::Gfx11;
        u32::MAX >> (32 - if is_narrow { 6 } else { ROWS[self as usize].width })
    }

    fn stored(target: &Target) -> impl Iterator<Item = (Field, (u16, u8))> {
        let fields = Field::ALL.iter().zip(ROWS).filter(|(field, row)| row.at != DERIVED && field.exists_on(target));
        fields.map(|(&field, row)| (field, (row.at, field.max(target).count_ones() as u8)))
    }
}

/// The value of every directive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor([u32; Field::ALL.len()]);

impl Descriptor {
    /// In bytes.
    pub const SIZE: usize = 64;
    /// Where the signed 64-bit distance from the descriptor to the code is.
    pub const ENTRY_OFFSET: usize = 16;

    /// What an `.amdhsa_kernel` block without directives means.
    pub fn new(target: &Target) -> Descriptor {
        let default = |at: usize| if Field::ALL[at].exists_on(target) { ROWS[at].default } else { 0 };
        let mut descriptor = Descriptor(std::array::from_fn(default));
        descriptor.set(Field::WavefrontSize32, target.wave_size() == 32);
        descriptor.set(Field::SplitWorkgroup, target.has(Feature::TgSplit));
        descriptor.set(Field::ReserveXnackMask, matches!(target.xnack(), Setting::Any | Setting::On));
        if target.has(Feature::CuMode) {
            descriptor.set(Field::WorkgroupProcessorMode, false);
        }
        descriptor
    }

    /// A field's value.
    pub fn get(&self, field: Field) -> u32 {
        self.0[field as usize]
    }

    /// Whether a field is other than zero.
    pub fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Changes a field.
    pub fn set(&mut self, field: Field, value: impl Into<u32>) {
        self.0[field as usize] = value.into();
    }

    /// The SGPRs that a wave is given: the numbered ones and the special ones that sit above them.
    pub fn total_sgprs(&self, target: &Target) -> u32 {
        let has_flat_scratch = self.is_set(Field::ReserveFlatScratch) || target.has(Feature::ArchitectedFlatScratch);
        let special = match target.generation() {
            _ if target.has(Feature::SgprInitBug) => return target.addressable_sgprs(),
            Generation::Gfx7 if has_flat_scratch => 4,
            Generation::Gfx8 | Generation::Gfx9 if has_flat_scratch => 6,
            Generation::Gfx8 | Generation::Gfx9 if self.is_set(Field::ReserveXnackMask) => 4,
            _ => 2 * self.get(Field::ReserveVcc),
        };
        self.get(Field::NextFreeSgpr).saturating_add(special)
    }

    fn vgpr_granule(&self, target: &Target) -> u32 {
        if target.has(Feature::Gfx90aInsts) || self.is_set(Field::WavefrontSize32) { 8 } else { 4 }
    }

    /// The 64 bytes, with a zero for the distance to the code.
    pub fn encode(&self, target: &Target) -> [u8; Descriptor::SIZE] {
        let mut words = [0u32; Descriptor::SIZE / 4];
        let mut put = |(at, width): (u16, u8), value: u32| {
            words[usize::from(at / 32)] |= (value & u32::MAX >> (32 - width)) << (at % 32);
        };
        for (field, bits) in Field::stored(target) {
            put(bits, self.get(field));
        }
        let blocks = |count: u32, granule: u32| count.saturating_sub(1) / granule;
        put(VGPR_BLOCKS, blocks(self.get(Field::NextFreeVgpr), self.vgpr_granule(target)));
        if target.generation() < Generation::Gfx10 {
            put(SGPR_BLOCKS, blocks(self.total_sgprs(target), 8));
        }
        if Field::AccumOffset.exists_on(target) {
            put(ACCUM_BLOCKS, blocks(self.get(Field::AccumOffset), 4));
        }
        std::array::from_fn(|at| words[at / 4].to_le_bytes()[at % 4])
    }

    /// Reads the 64 bytes. The register counts are whole blocks, and nothing is reserved beyond them.
    pub fn decode(bytes: &[u8; Descriptor::SIZE], target: &Target) -> Descriptor {
        let take = |(at, width): (u16, u8)| {
            u32::from_le_bytes(bytes.as_chunks().0[usize::from(at / 32)]) >> (at % 32) & u32::MAX >> (32 - width)
        };
        let mut descriptor = Descriptor([0; Field::ALL.len()]);
        for (field, bits) in Field::stored(target) {
            descriptor.set(field, take(bits));
        }
        descriptor.set(Field::NextFreeVgpr, (take(VGPR_BLOCKS) + 1) * descriptor.vgpr_granule(target));
        let sgprs = match target.generation() {
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 => target.addressable_sgprs(),
            _ => (take(SGPR_BLOCKS) + 1) * 8 - descriptor.total_sgprs(&target.with(Feature::SgprInitBug, false)),
        };
        descriptor.set(Field::NextFreeSgpr, sgprs);
        if Field::AccumOffset.exists_on(target) {
            descriptor.set(Field::AccumOffset, (take(ACCUM_BLOCKS) + 1) * 4);
        }
        descriptor
    }

    /// `COMPUTE_PGM_RSRC1` and `COMPUTE_PGM_RSRC2`, which runtimes other than HSA take as register values.
    pub fn resource_registers(&self, target: &Target) -> [u32; 2] {
        let bytes = self.encode(target);
        [RSRC1, RSRC2].map(|at| u32::from_le_bytes(bytes.as_chunks().0[usize::from(at / 32)]))
    }

    /// Appends the `.amdhsa_kernel` block as it is written for a code object version.
    pub fn print(&self, kernel: &str, target: &Target, version: u8, out: &mut String) {
        out.extend(["\t.amdhsa_kernel ", kernel, "\n"]);
        for &field in Field::ALL.iter().filter(|field| field.exists_on(target)) {
            let is_printed = match field {
                Field::UsesDynamicStack => version >= 5,
                Field::ReserveXnackMask => version <= 5 && target.xnack() != Setting::Unsupported,
                _ => true,
            };
            if is_printed {
                let _ = writeln!(out, "\t\t{} {}", field.name(), self.get(field));
            }
        }
        out.push_str("\t.end_amdhsa_kernel\n");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_survive_decoding_on_every_processor() {
        for name in Target::processors() {
            let target = Target::new(name, "").unwrap();
            for (seed, &field) in Field::ALL.iter().enumerate() {
                let mut descriptor = Descriptor::new(&target);
                descriptor.set(field, (seed as u32 * 2 + 1) & field.max(&target));
                let bytes = descriptor.encode(&target);
                assert_eq!(Descriptor::decode(&bytes, &target).encode(&target), bytes, "{name} {field:?}");
            }
        }
    }

    #[test]
    fn registers_are_counted_in_blocks() {
        let target = Target::new("gfx942", "").unwrap();
        let mut descriptor = Descriptor::new(&target);
        descriptor.set(Field::NextFreeVgpr, 32u32);
        descriptor.set(Field::NextFreeSgpr, 33u32);
        assert_eq!(descriptor.resource_registers(&target), [0x00ac_0103, 0x80]);
    }
}
