//! The metadata that HSA and PAL read ("Code Object Metadata" in LLVM's AMDGPUUsage).

use std::collections::BTreeMap;

use isa::object::{Field, Os, Value};
use isa::{Feature, Generation};

use super::Unit;
use super::program::{Program, SPI_PS_INPUT_ADDR, SPI_PS_INPUT_ENA};
use crate::abi::{self, Input};
use crate::ir::{AddressSpace, CallingConv, KernelArg, ParamFlags};

/// An argument that the runtime adds: its offset among those, its size, its kind, and the attribute that disowns it.
type Hidden = (u32, u32, &'static str, &'static str);

const HIDDEN_V4: &[Hidden] = &[
    (0, 8, "hidden_global_offset_x", ""),
    (8, 8, "hidden_global_offset_y", ""),
    (16, 8, "hidden_global_offset_z", ""),
    (24, 8, "hidden_hostcall_buffer", "amdgpu-no-hostcall-ptr"),
    (32, 8, "hidden_default_queue", "amdgpu-no-default-queue"),
    (40, 8, "hidden_completion_action", "amdgpu-no-completion-action"),
    (48, 8, "hidden_multigrid_sync_arg", "amdgpu-no-multigrid-sync-arg"),
];

const HIDDEN_V5: &[Hidden] = &[
    (0, 4, "hidden_block_count_x", ""),
    (4, 4, "hidden_block_count_y", ""),
    (8, 4, "hidden_block_count_z", ""),
    (12, 2, "hidden_group_size_x", ""),
    (14, 2, "hidden_group_size_y", ""),
    (16, 2, "hidden_group_size_z", ""),
    (18, 2, "hidden_remainder_x", ""),
    (20, 2, "hidden_remainder_y", ""),
    (22, 2, "hidden_remainder_z", ""),
    (40, 8, "hidden_global_offset_x", ""),
    (48, 8, "hidden_global_offset_y", ""),
    (56, 8, "hidden_global_offset_z", ""),
    (64, 2, "hidden_grid_dims", ""),
    (80, 8, "hidden_hostcall_buffer", "amdgpu-no-hostcall-ptr"),
    (88, 8, "hidden_multigrid_sync_arg", "amdgpu-no-multigrid-sync-arg"),
    (96, 8, "hidden_heap_v1", "amdgpu-no-heap-ptr"),
    (104, 8, "hidden_default_queue", "amdgpu-no-default-queue"),
    (112, 8, "hidden_completion_action", "amdgpu-no-completion-action"),
    (120, 4, "hidden_dynamic_lds_size", ""),
    (192, 4, "hidden_private_base", ""),
    (196, 4, "hidden_shared_base", ""),
    (200, 8, "hidden_queue_ptr", ""),
];

/// The metadata of the unit's runtime, if that has any.
pub fn build(unit: &Unit<'_>) -> Option<Value> {
    match unit.triple.os {
        Os::Hsa => {
            let kernels = unit.programs.iter().filter(|program| program.is_kernel_of(Os::Hsa));
            Some(Value::map([
                ("amdhsa.kernels", Value::Array(kernels.map(|program| kernel(program, unit)).collect())),
                ("amdhsa.target", unit.target_id().into()),
                ("amdhsa.version", Value::Array(vec![1.into(), if unit.version == 4 { 1 } else { 2 }.into()])),
            ]))
        }
        Os::Pal if !unit.programs.is_empty() => Some(pipeline(&unit.programs)),
        _ => None,
    }
}

fn kernel(program: &Program, unit: &Unit<'_>) -> Value {
    let (code, is_v5) = (&program.code, unit.version >= 5);
    let (source, target) = (&code.source, &code.target);
    let arguments: Vec<_> = source.kernel_args.iter().map(argument).chain(hidden_arguments(program, unit)).collect();
    let size = source.required_work_group_size.map(|size| Value::Array(size.map(Value::from).into()));
    let has_wgps = is_v5 && target.generation() >= Generation::Gfx10;
    let is_uniform = is_v5 && source.attributes.is_true("uniform-work-group-size");
    map([
        (".agpr_count", target.has(Feature::MaiInsts).then(|| program.usage.agprs.into())),
        (".args", Some(Value::Array(arguments))),
        (".group_segment_fixed_size", Some(source.lds_size.into())),
        (".kernarg_segment_align", Some(code.abi.kernarg.align.into())),
        (".kernarg_segment_size", Some(code.abi.kernarg.size.into())),
        (".max_flat_workgroup_size", Some(abi::max_work_group_size(source, target).into())),
        (".name", Some(code.name.to_string().into())),
        (".private_segment_fixed_size", Some(program.usage.stack.into())),
        (".reqd_workgroup_size", size),
        (".sgpr_count", Some(program.total_sgprs().into())),
        (".sgpr_spill_count", Some(code.spills.0.into())),
        (".symbol", Some(format!("{}.kd", code.name).into())),
        (".uniform_work_group_size", is_uniform.then(|| 1.into())),
        (".uses_dynamic_stack", is_v5.then(|| program.usage.dynamic_stack.into())),
        (".vgpr_count", Some(program.total_vgprs().into())),
        (".vgpr_spill_count", Some(code.spills.1.into())),
        (".wavefront_size", Some(target.wave_size().into())),
        (".workgroup_processor_mode", has_wgps.then(|| program.descriptor.get(Field::WorkgroupProcessorMode).into())),
    ])
}

fn map<const N: usize>(entries: [(&'static str, Option<Value>); N]) -> Value {
    Value::map(entries.into_iter().filter_map(|(key, value)| Some((key, value?))))
}

fn argument(arg: &KernelArg) -> Value {
    let space = arg.space.filter(|_| !arg.flags.contains(ParamFlags::BYREF));
    let is_shared = space == Some(AddressSpace::LOCAL);
    let kind = if is_shared { "dynamic_shared_pointer" } else { space.map_or("by_value", |_| "global_buffer") };
    let spaces = ["generic", "global", "region", "local", "constant", "private"];
    let access = [(ParamFlags::READONLY, "read_only"), (ParamFlags::WRITEONLY, "write_only")];
    let access =
        access.into_iter().find(|&(flag, _)| space.is_some() && arg.flags.contains(flag | ParamFlags::NOALIAS));
    map([
        (".actual_access", access.map(|(_, name)| name.into())),
        (".address_space", space.and_then(|space| spaces.get(usize::from(space.0))).map(|&name| name.into())),
        (".name", (!arg.name.is_empty()).then(|| arg.name.clone().into())),
        (".offset", Some(arg.offset.into())),
        (".pointee_align", is_shared.then(|| arg.pointee_align.max(1).into())),
        (".size", Some(arg.size.into())),
        (".value_kind", Some(kind.into())),
    ])
}

fn hidden_arguments(program: &Program, unit: &Unit<'_>) -> impl Iterator<Item = Value> {
    let (code, kernarg) = (&program.code, program.code.abi.kernarg);
    let is_present = move |&&(offset, size, kind, attribute): &&Hidden| {
        offset + size <= kernarg.implicit_size
            && match kind {
                "hidden_dynamic_lds_size" => has_dynamic_lds(program, unit),
                "hidden_private_base" | "hidden_shared_base" => code.target.generation() < Generation::Gfx9,
                "hidden_queue_ptr" => code.abi.get(Input::QueuePtr).is_some(),
                _ => !code.source.attributes.has(attribute),
            }
    };
    let table = if unit.version == 4 { HIDDEN_V4 } else { HIDDEN_V5 };
    table.iter().filter(is_present).map(move |&(offset, size, kind, _)| {
        let offset = kernarg.implicit_offset + offset;
        Value::map([(".offset", offset.into()), (".size", size.into()), (".value_kind", kind.into())])
    })
}

fn has_dynamic_lds(program: &Program, unit: &Unit<'_>) -> bool {
    let is_unsized = |symbol: &crate::ir::SymbolData| matches!(&symbol.kind, crate::ir::SymbolKind::Variable(v) if v.space == AddressSpace::LOCAL && v.size == 0);
    program.code.source.kernel_args.iter().any(|arg| arg.space == Some(AddressSpace::LOCAL))
        || unit.module.symbols.values().any(is_unsized)
}

/// PAL's view: the registers and the entry point of each hardware stage, and the functions that they may call.
fn pipeline(programs: &[Program]) -> Value {
    let (mut stages, mut functions, mut registers) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
    for program in programs {
        let (code, conv) = (&program.code, program.code.source.conv);
        let vgprs = (".vgpr_count", program.descriptor.get(Field::NextFreeVgpr).into());
        let sgprs = (".sgpr_count", program.total_sgprs().max(1).into());
        if !conv.is_entry() {
            let stack = (".stack_frame_size_in_bytes", code.usage.stack.into());
            functions
                .extend((conv == CallingConv::Gfx).then(|| (code.name.to_string(), Value::map([stack, sgprs, vgprs]))));
            continue;
        }
        // Each stage's name, and the register and bit that choose wave32 for it.
        let (stage, wave32) = match conv {
            CallingConv::Ps => ("ps", Some((0x2_86d8, 15))),
            CallingConv::Vs => ("vs", Some((0x2_8b54, 23))),
            CallingConv::Gs => ("gs", Some((0x2_8b54, 22))),
            CallingConv::Hs => ("hs", Some((0x2_8b54, 21))),
            CallingConv::Es => ("es", None),
            CallingConv::Ls => ("ls", None),
            _ => ("cs", Some((0xb800, 15))),
        };
        let entry = (".entry_point", format!("_amdgpu_{stage}_main").into());
        let symbol = (".entry_point_symbol", code.name.to_string().into());
        let scratch = (".scratch_memory_size", program.usage.stack.next_multiple_of(16).into());
        stages.insert(format!(".{stage}"), Value::map([entry, symbol, scratch, sgprs, vgprs]));

        let mut set = |address: u32, bits: u32| *registers.entry(address / 4).or_insert(0) |= bits;
        program.resources().into_iter().zip([0, 4]).for_each(|(bits, at)| set(program.resource_address() + at, bits));
        wave32.filter(|_| code.target.wave_size() == 32).into_iter().for_each(|(address, bit)| set(address, 1 << bit));
        if conv == CallingConv::Ps {
            set(SPI_PS_INPUT_ENA, code.abi.ps_inputs_enabled);
            set(SPI_PS_INPUT_ADDR, code.abi.ps_inputs_placed);
        }
    }
    let pipeline = map([
        (".hardware_stages", (!stages.is_empty()).then(|| Value::map(stages))),
        (".registers", Some(Value::map(registers.into_iter().map(|(number, bits): (u32, u32)| (number, bits.into()))))),
        (".shader_functions", (!functions.is_empty()).then(|| Value::map(functions))),
    ]);
    Value::map([("amdpal.pipelines", Value::Array(vec![pipeline]))])
}
