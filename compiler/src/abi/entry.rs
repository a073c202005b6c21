//! What the hardware puts into registers before a kernel or shader starts.
//!
//! The inputs come in a fixed order and each may be left out ("Initial Kernel Execution State" in LLVM's AMDGPUUsage).
//! One is left out only if an `amdgpu-no-*` attribute says so, as in `llc`. The same [`Entry`] tells selection where
//! to read and fills in the kernel descriptor, so the two cannot disagree.

use isa::object::Os;
use isa::{Feature, Generation, Reg, Target};

use crate::ir::{self, CallingConv};

/// A value that a wave may start with, in the order of its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Where a Mesa shader finds its scratch resource.
    ImplicitBufferPtr,
    PrivateSegmentBuffer,
    DispatchPtr,
    QueuePtr,
    KernargPtr,
    DispatchId,
    FlatScratchInit,
    WorkgroupIdX,
    WorkgroupIdY,
    WorkgroupIdZ,
    /// The wave's offset in scratch memory. It is there only if the function turns out to use scratch memory.
    WaveScratchOffset,
    WorkitemIdX,
    WorkitemIdY,
    WorkitemIdZ,
}

impl Input {
    pub const WORKGROUP_IDS: [Input; 3] = [Input::WorkgroupIdX, Input::WorkgroupIdY, Input::WorkgroupIdZ];
    pub const WORKITEM_IDS: [Input; 3] = [Input::WorkitemIdX, Input::WorkitemIdY, Input::WorkitemIdZ];
}

/// Where an input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub reg: Reg,
    /// The lowest bit and the width, if the register holds other inputs too.
    pub field: Option<(u8, u8)>,
}

/// The layout of a kernel's argument segment, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Kernarg {
    pub explicit_offset: u32,
    /// Where `llvm.amdgcn.implicitarg.ptr` points.
    pub implicit_offset: u32,
    pub implicit_size: u32,
    pub size: u32,
    pub align: u32,
}

/// The state that a function starts in. A callable function has no inputs here: its caller passes them.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub os: Os,
    inputs: [Option<Location>; Input::WorkitemIdZ as usize + 1],
    /// The SGPRs that the runtime fills in. A shader's `inreg` arguments start here.
    pub user_sgprs: u16,
    /// The SGPRs and VGPRs that a shader's arguments fill, whether or not it reads them.
    pub argument_registers: (u16, u16),
    /// `SPI_PS_INPUT_ADDR`: the inputs of a pixel shader that have registers.
    pub ps_inputs_placed: u32,
    /// `SPI_PS_INPUT_ENA`: those that the hardware computes.
    pub ps_inputs_enabled: u32,
    pub kernarg: Kernarg,
}

/// The most work-items that a work-group of `function` may have.
pub fn max_work_group_size(function: &ir::Function, target: &Target) -> u32 {
    let is_graphics = function.conv.is_shader() && function.conv != CallingConv::Cs;
    match function.attributes.range("amdgpu-flat-work-group-size") {
        Some((min, Some(max))) if 1 <= min && min <= max && max <= 1024 => max,
        _ if is_graphics => target.wave_size(),
        _ => 1024,
    }
}

impl Entry {
    /// Lays out the inputs of `function` for a code object version. A shader's are complete after
    /// [`Entry::place_shader_arguments`].
    pub fn new(function: &ir::Function, target: &Target, os: Os, version: u8) -> Entry {
        let mut entry = Entry { os, ..Entry::default() };
        if function.conv == CallingConv::Kernel {
            entry.kernarg = kernarg(function, os, version);
        }
        if function.conv.is_entry() {
            entry.add_user_sgprs(function, target);
        }
        match function.conv {
            CallingConv::Kernel => {
                entry.add_system_sgprs(function, target);
                entry.add_workitem_ids(function, target);
            }
            CallingConv::C | CallingConv::Cs | CallingConv::Gfx if target.has(Feature::ArchitectedSgprs) => {
                entry.add_workgroup_ids_in_ttmps(function);
            }
            _ => {}
        }
        entry
    }

    /// Where an input is, if the function has it. A work-item id that is absent is zero or unused.
    pub fn get(&self, input: Input) -> Option<Location> {
        self.inputs[input as usize]
    }

    /// Every register that holds an input. One that holds several comes several times.
    pub fn registers(&self) -> impl Iterator<Item = Reg> {
        self.inputs.iter().flatten().map(|location| location.reg)
    }

    /// Records the first SGPR and VGPR after a shader's arguments.
    pub fn place_shader_arguments(&mut self, conv: CallingConv, next_sgpr: u16, next_vgpr: u16, target: &Target) {
        self.argument_registers = (next_sgpr, next_vgpr);
        if !target.has(Feature::ArchitectedFlatScratch) {
            // The merged stages start with eight SGPRs of fixed meaning.
            let is_merged =
                target.generation() >= Generation::Gfx9 && matches!(conv, CallingConv::Hs | CallingConv::Gs);
            self.set(Input::WaveScratchOffset, Reg::sgpr(if is_merged { 5 } else { next_sgpr }, 1), None);
        }
    }

    fn set(&mut self, input: Input, reg: Reg, field: Option<(u8, u8)>) {
        self.inputs[input as usize] = Some(Location { reg, field });
    }

    fn add_user_sgprs(&mut self, function: &ir::Function, target: &Target) {
        let is_kernel = function.conv == CallingConv::Kernel;
        let wants = |attribute| is_kernel && !function.attributes.has(attribute);
        let is_hsa_like = self.os == Os::Hsa || self.os == Os::Mesa && is_kernel;
        let is_architected = target.has(Feature::ArchitectedFlatScratch);
        let scratch_is_flat = super::scratch_is_flat(target);
        let inits_flat_scratch = target.generation() >= Generation::Gfx7
            && !is_architected
            && self.os != Os::Pal
            && (scratch_is_flat || is_hsa_like && wants("amdgpu-no-flat-scratch-init"));
        let has_kernarg = is_kernel && (!function.kernel_args.is_empty() || self.kernarg.implicit_size != 0);
        for (input, size, is_present) in [
            (Input::ImplicitBufferPtr, 2, self.os == Os::Mesa && !is_kernel),
            (Input::PrivateSegmentBuffer, 4, is_hsa_like && !scratch_is_flat),
            (Input::DispatchPtr, 2, wants("amdgpu-no-dispatch-ptr")),
            (Input::QueuePtr, 2, wants("amdgpu-no-queue-ptr")),
            (Input::KernargPtr, 2, has_kernarg),
            (Input::DispatchId, 2, wants("amdgpu-no-dispatch-id")),
            (Input::FlatScratchInit, 2, inits_flat_scratch),
        ] {
            if is_present {
                self.set(input, Reg::sgpr(self.user_sgprs, size), None);
                self.user_sgprs += u16::from(size);
            }
        }
    }

    fn add_system_sgprs(&mut self, function: &ir::Function, target: &Target) {
        if target.has(Feature::ArchitectedSgprs) {
            return self.add_workgroup_ids_in_ttmps(function);
        }
        if target.has(Feature::UserSgprInit16Bug) && target.wave_size() == 32 {
            // These processors set up SGPRs wrongly unless there are at least 16 of them.
            self.user_sgprs = self.user_sgprs.max(16 - workgroup_ids(function).count() as u16);
        }
        let offset = (!target.has(Feature::ArchitectedFlatScratch)).then_some(Input::WaveScratchOffset);
        for (input, index) in workgroup_ids(function).chain(offset).zip(self.user_sgprs..) {
            self.set(input, Reg::sgpr(index, 1), None);
        }
    }

    fn add_workgroup_ids_in_ttmps(&mut self, function: &ir::Function) {
        let has_z = !function.conv.is_entry() || workgroup_ids(function).any(|input| input == Input::WorkgroupIdZ);
        for input in workgroup_ids(function) {
            match input {
                Input::WorkgroupIdX => self.set(input, Reg::ttmp(9, 1), None),
                Input::WorkgroupIdY => self.set(input, Reg::ttmp(7, 1), has_z.then_some((0, 16))),
                _ => self.set(input, Reg::ttmp(7, 1), Some((16, 16))),
            }
        }
    }

    fn add_workitem_ids(&mut self, function: &ir::Function, target: &Target) {
        let needs = |dimension: usize, attribute| {
            let size = function.required_work_group_size.map(|size| size[dimension]);
            !function.attributes.has(attribute) && size.unwrap_or_else(|| max_work_group_size(function, target)) > 1
        };
        let count =
            if needs(2, "amdgpu-no-workitem-id-z") { 3 } else { 1 + u8::from(needs(1, "amdgpu-no-workitem-id-y")) };
        for (input, dimension) in Input::WORKITEM_IDS.into_iter().zip(0..count) {
            if target.has(Feature::PackedTid) && count > 1 {
                self.set(input, Reg::vgpr(0, 1), Some((10 * dimension, 10)));
            } else {
                self.set(input, Reg::vgpr(dimension.into(), 1), None);
            }
        }
    }
}

fn workgroup_ids(function: &ir::Function) -> impl Iterator<Item = Input> {
    let attributes = ["amdgpu-no-workgroup-id-x", "amdgpu-no-workgroup-id-y", "amdgpu-no-workgroup-id-z"];
    let is_forced = |input| input == Input::WorkgroupIdX && function.conv == CallingConv::Kernel;
    let ids = Input::WORKGROUP_IDS.into_iter().zip(attributes);
    ids.filter(move |&(input, attribute)| is_forced(input) || !function.attributes.has(attribute))
        .map(|(input, _)| input)
}

fn kernarg(function: &ir::Function, os: Os, version: u8) -> Kernarg {
    // Without a runtime in the triple, nine dwords of grid sizes come first.
    let explicit_offset = if os == Os::Unknown { 36 } else { 0 };
    let explicit_size = function.kernel_args.iter().map(|arg| arg.offset + arg.size).max().unwrap_or(0);
    let implicit_size = match function.attributes.range("amdgpu-implicitarg-num-bytes") {
        _ if function.attributes.has("amdgpu-no-implicitarg-ptr") => 0,
        _ if os == Os::Mesa => 16,
        Some((bytes, _)) => bytes,
        None if version >= 5 => 256,
        None => 56,
    };
    let implicit_align = if os == Os::Hsa { 8 } else { 4 };
    let implicit_offset = explicit_offset + explicit_size.next_multiple_of(implicit_align);
    let (end, align) = match implicit_size {
        0 => (explicit_offset + explicit_size, 4),
        _ => (implicit_offset.saturating_add(implicit_size), implicit_align),
    };
    let align = function.kernel_args.iter().map(|arg| arg.align).fold(align, u32::max);
    Kernarg { explicit_offset, implicit_offset, implicit_size, size: end.saturating_add(3) & !3, align }
}
