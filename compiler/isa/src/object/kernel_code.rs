//! `amd_kernel_code_t`: the 256 bytes before the code of a Mesa kernel, which do a descriptor's job.

use std::fmt::Write;

use super::{Descriptor, Field};
use crate::{Generation, Setting, Target};

const RSRC1: u16 = 48 * 8;
const RSRC2: u16 = 52 * 8;
const PROPERTIES: u16 = 56 * 8;

/// Each field's name, first bit and width, in the order that they are printed.
const FIELDS: &[(&str, u16, u8)] = &[
    ("amd_code_version_major", 0, 32),
    ("amd_code_version_minor", 4 * 8, 32),
    ("amd_machine_kind", 8 * 8, 16),
    ("amd_machine_version_major", 10 * 8, 16),
    ("amd_machine_version_minor", 12 * 8, 16),
    ("amd_machine_version_stepping", 14 * 8, 16),
    ("kernel_code_entry_byte_offset", 16 * 8, 64),
    ("kernel_code_prefetch_byte_size", 32 * 8, 64),
    ("granulated_workitem_vgpr_count", RSRC1, 6),
    ("granulated_wavefront_sgpr_count", RSRC1 + 6, 4),
    ("priority", RSRC1 + 10, 2),
    ("float_mode", RSRC1 + 12, 8),
    ("priv", RSRC1 + 20, 1),
    ("enable_dx10_clamp", RSRC1 + 21, 1),
    ("debug_mode", RSRC1 + 22, 1),
    ("enable_ieee_mode", RSRC1 + 23, 1),
    ("enable_wgp_mode", RSRC1 + 29, 1),
    ("enable_mem_ordered", RSRC1 + 30, 1),
    ("enable_fwd_progress", RSRC1 + 31, 1),
    ("enable_sgpr_private_segment_wave_byte_offset", RSRC2, 1),
    ("user_sgpr_count", RSRC2 + 1, 5),
    ("enable_trap_handler", RSRC2 + 6, 1),
    ("enable_sgpr_workgroup_id_x", RSRC2 + 7, 1),
    ("enable_sgpr_workgroup_id_y", RSRC2 + 8, 1),
    ("enable_sgpr_workgroup_id_z", RSRC2 + 9, 1),
    ("enable_sgpr_workgroup_info", RSRC2 + 10, 1),
    ("enable_vgpr_workitem_id", RSRC2 + 11, 2),
    ("enable_exception_msb", RSRC2 + 13, 2),
    ("granulated_lds_size", RSRC2 + 15, 9),
    ("enable_exception", RSRC2 + 24, 7),
    ("enable_sgpr_private_segment_buffer", PROPERTIES, 1),
    ("enable_sgpr_dispatch_ptr", PROPERTIES + 1, 1),
    ("enable_sgpr_queue_ptr", PROPERTIES + 2, 1),
    ("enable_sgpr_kernarg_segment_ptr", PROPERTIES + 3, 1),
    ("enable_sgpr_dispatch_id", PROPERTIES + 4, 1),
    ("enable_sgpr_flat_scratch_init", PROPERTIES + 5, 1),
    ("enable_sgpr_private_segment_size", PROPERTIES + 6, 1),
    ("enable_sgpr_grid_workgroup_count_x", PROPERTIES + 7, 1),
    ("enable_sgpr_grid_workgroup_count_y", PROPERTIES + 8, 1),
    ("enable_sgpr_grid_workgroup_count_z", PROPERTIES + 9, 1),
    ("enable_wavefront_size32", PROPERTIES + 10, 1),
    ("enable_ordered_append_gds", PROPERTIES + 16, 1),
    ("private_element_size", PROPERTIES + 17, 2),
    ("is_ptr64", PROPERTIES + 19, 1),
    ("is_dynamic_callstack", PROPERTIES + 20, 1),
    ("is_debug_enabled", PROPERTIES + 21, 1),
    ("is_xnack_enabled", PROPERTIES + 22, 1),
    ("workitem_private_segment_byte_size", 60 * 8, 32),
    ("workgroup_group_segment_byte_size", 64 * 8, 32),
    ("gds_segment_byte_size", 68 * 8, 32),
    ("kernarg_segment_byte_size", 72 * 8, 64),
    ("workgroup_fbarrier_count", 80 * 8, 32),
    ("wavefront_sgpr_count", 84 * 8, 16),
    ("workitem_vgpr_count", 86 * 8, 16),
    ("reserved_vgpr_first", 88 * 8, 16),
    ("reserved_vgpr_count", 90 * 8, 16),
    ("reserved_sgpr_first", 92 * 8, 16),
    ("reserved_sgpr_count", 94 * 8, 16),
    ("debug_wavefront_private_segment_offset_sgpr", 96 * 8, 16),
    ("debug_private_segment_buffer_sgpr", 98 * 8, 16),
    ("kernarg_segment_alignment", 100 * 8, 8),
    ("group_segment_alignment", 101 * 8, 8),
    ("private_segment_alignment", 102 * 8, 8),
    ("wavefront_size", 103 * 8, 8),
    ("call_convention", 104 * 8, 32),
    ("runtime_loader_kernel_symbol", 120 * 8, 64),
];

const UNPRINTED: &[(&str, u16, u8)] =
    &[("compute_pgm_resource_registers", RSRC1, 64), ("max_scratch_backing_memory_byte_size", 40 * 8, 64)];

/// Other names that fields are read by.
const OLDER_NAMES: &[(&str, &str)] = &[
    ("kernel_code_version_major", "amd_code_version_major"),
    ("kernel_code_version_minor", "amd_code_version_minor"),
    ("machine_kind", "amd_machine_kind"),
    ("machine_version_major", "amd_machine_version_major"),
    ("machine_version_minor", "amd_machine_version_minor"),
    ("machine_version_stepping", "amd_machine_version_stepping"),
    ("compute_pgm_rsrc1_vgprs", "granulated_workitem_vgpr_count"),
    ("compute_pgm_rsrc1_sgprs", "granulated_wavefront_sgpr_count"),
    ("compute_pgm_rsrc1_priority", "priority"),
    ("compute_pgm_rsrc1_float_mode", "float_mode"),
    ("compute_pgm_rsrc1_priv", "priv"),
    ("compute_pgm_rsrc1_dx10_clamp", "enable_dx10_clamp"),
    ("compute_pgm_rsrc1_debug_mode", "debug_mode"),
    ("compute_pgm_rsrc1_ieee_mode", "enable_ieee_mode"),
    ("compute_pgm_rsrc1_wgp_mode", "enable_wgp_mode"),
    ("compute_pgm_rsrc1_mem_ordered", "enable_mem_ordered"),
    ("compute_pgm_rsrc1_fwd_progress", "enable_fwd_progress"),
    ("compute_pgm_rsrc2_scratch_en", "enable_sgpr_private_segment_wave_byte_offset"),
    ("compute_pgm_rsrc2_user_sgpr", "user_sgpr_count"),
    ("compute_pgm_rsrc2_trap_handler", "enable_trap_handler"),
    ("compute_pgm_rsrc2_tgid_x_en", "enable_sgpr_workgroup_id_x"),
    ("compute_pgm_rsrc2_tgid_y_en", "enable_sgpr_workgroup_id_y"),
    ("compute_pgm_rsrc2_tgid_z_en", "enable_sgpr_workgroup_id_z"),
    ("compute_pgm_rsrc2_tg_size_en", "enable_sgpr_workgroup_info"),
    ("compute_pgm_rsrc2_tidig_comp_cnt", "enable_vgpr_workitem_id"),
    ("compute_pgm_rsrc2_excp_en_msb", "enable_exception_msb"),
    ("compute_pgm_rsrc2_lds_size", "granulated_lds_size"),
    ("compute_pgm_rsrc2_excp_en", "enable_exception"),
];

/// No field crosses a multiple of eight bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelCode([u64; KernelCode::SIZE / 8]);

impl KernelCode {
    /// In bytes.
    pub const SIZE: usize = 256;

    /// What an `.amd_kernel_code_t` block without fields means.
    pub fn new(target: &Target) -> KernelCode {
        let [major, minor, stepping] = target.version().map(u64::from);
        let is_rdna = u64::from(target.generation() >= Generation::Gfx10);
        let mut header = KernelCode([0; _]);
        for (name, value) in [
            ("amd_code_version_major", 1),
            ("amd_code_version_minor", 2),
            ("amd_machine_kind", 1),
            ("amd_machine_version_major", major),
            ("amd_machine_version_minor", minor),
            ("amd_machine_version_stepping", stepping),
            ("kernel_code_entry_byte_offset", 256),
            ("enable_wgp_mode", is_rdna & u64::from(!target.has(crate::Feature::CuMode))),
            ("enable_mem_ordered", is_rdna),
            ("enable_wavefront_size32", (target.wave_size() == 32).into()),
            ("kernarg_segment_alignment", 4),
            ("group_segment_alignment", 4),
            ("private_segment_alignment", 4),
            ("wavefront_size", target.wave_size().ilog2().into()),
            ("call_convention", u64::MAX),
        ] {
            header.set(name, value);
        }
        header
    }

    /// The header that says what `descriptor` does, with these values of `COMPUTE_PGM_RSRC1` and `RSRC2`.
    pub fn from_descriptor(descriptor: &Descriptor, [first, second]: [u32; 2], target: &Target) -> KernelCode {
        let mut header = KernelCode::new(target);
        header.0[usize::from(RSRC1 / 64)] = u64::from(first) | u64::from(second) << 32;
        for (name, field) in [
            ("enable_sgpr_private_segment_buffer", Field::PrivateSegmentBuffer),
            ("enable_sgpr_dispatch_ptr", Field::DispatchPtr),
            ("enable_sgpr_queue_ptr", Field::QueuePtr),
            ("enable_sgpr_kernarg_segment_ptr", Field::KernargPtr),
            ("enable_sgpr_dispatch_id", Field::DispatchId),
            ("enable_sgpr_flat_scratch_init", Field::FlatScratchInit),
            ("is_dynamic_callstack", Field::UsesDynamicStack),
            ("workitem_private_segment_byte_size", Field::PrivateSegmentSize),
            ("workgroup_group_segment_byte_size", Field::GroupSegmentSize),
            ("kernarg_segment_byte_size", Field::KernargSize),
        ] {
            header.set(name, descriptor.get(field).into());
        }
        header.set("private_element_size", 1);
        header.set("is_ptr64", 1);
        header.set("is_xnack_enabled", matches!(target.xnack(), Setting::Any | Setting::On).into());
        header
    }

    /// Gives a field the low bits of `value`, and says whether there is such a field.
    pub fn set(&mut self, name: &str, value: u64) -> bool {
        let name = OLDER_NAMES.iter().find(|(older, _)| *older == name).map_or(name, |(_, name)| name);
        let Some(&(_, at, width)) = FIELDS.iter().chain(UNPRINTED).find(|field| field.0 == name) else { return false };
        let (word, mask) = (&mut self.0[usize::from(at / 64)], u64::MAX >> (64 - width));
        *word = *word & !(mask << (at % 64)) | (value & mask) << (at % 64);
        true
    }

    /// The header as it stands before the code.
    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes())
    }

    /// Appends the `.amd_kernel_code_t` block.
    pub fn print(&self, out: &mut String) {
        out.push_str("\t.amd_kernel_code_t\n");
        for &(name, at, width) in FIELDS {
            let value = self.0[usize::from(at / 64)] >> (at % 64) & u64::MAX >> (64 - width);
            let value = if name == "call_convention" { i64::from(value as i32) } else { value as i64 };
            let _ = writeln!(out, "\t\t{name} = {value}");
        }
        out.push_str("\t.end_amd_kernel_code_t\n");
    }
}
