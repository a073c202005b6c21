//! How to start an entry point, in the terms of each runtime: a kernel descriptor for HSA, a header for Mesa's
//! kernels, and pairs of a register's address and value for the rest.

use isa::object::{Descriptor, Field, KernelCode, Os};
use isa::{Feature, Generation};

use super::Code;
use super::usage::Usage;
use crate::abi::Input;
use crate::ir::{CallingConv, Denormals, Type};
use crate::{Diagnostic, Result};

pub const SPI_PS_INPUT_ENA: u32 = 0x2_86cc;
pub const SPI_PS_INPUT_ADDR: u32 = 0x2_86d0;

/// Before code object version 5 a kernel cannot ask the runtime for more stack, so it takes this much.
const ASSUMED_STACK: u32 = 16 << 10;

/// A function, and what it needs with its callees.
pub struct Program {
    pub code: Code,
    pub usage: Usage,
    pub descriptor: Descriptor,
}

impl Program {
    pub fn new(code: Code, mut usage: Usage, version: u8) -> Result<Program> {
        if usage.dynamic_stack && (version < 5 || code.abi.os != Os::Hsa) {
            usage.stack = usage.stack.saturating_add(ASSUMED_STACK);
        }
        let mut program = Program { descriptor: Descriptor::new(&code.target), code, usage };
        program.describe_inputs();
        program.describe_resources();
        program.describe_modes();
        program.check_limits()?;
        Ok(program)
    }

    fn describe_inputs(&mut self) {
        let abi = &self.code.abi;
        for (field, input) in [
            (Field::PrivateSegmentBuffer, Input::PrivateSegmentBuffer),
            (Field::DispatchPtr, Input::DispatchPtr),
            (Field::QueuePtr, Input::QueuePtr),
            (Field::KernargPtr, Input::KernargPtr),
            (Field::DispatchId, Input::DispatchId),
            (Field::FlatScratchInit, Input::FlatScratchInit),
            (Field::WorkgroupIdX, Input::WorkgroupIdX),
            (Field::WorkgroupIdY, Input::WorkgroupIdY),
            (Field::WorkgroupIdZ, Input::WorkgroupIdZ),
        ] {
            self.descriptor.set(field, abi.get(input).is_some());
        }
        let last_id = Input::WORKITEM_IDS.iter().rposition(|&input| abi.get(input).is_some());
        self.descriptor.set(Field::WorkitemId, last_id.unwrap_or(0) as u32);
        self.descriptor.set(Field::UserSgprCount, abi.user_sgprs);
        self.descriptor.set(Field::KernargSize, abi.kernarg.size);
    }

    fn describe_resources(&mut self) {
        let (usage, target) = (self.usage, &self.code.target);
        let (argument_sgprs, argument_vgprs) = self.code.abi.argument_registers;
        let uses_scratch = usage.stack != 0 || usage.dynamic_stack;
        let vgprs = self.total_vgprs().max(argument_vgprs.into());
        let lines = self.code.bytes.len().div_ceil(128) as u32;
        for (field, value) in [
            (Field::GroupSegmentSize, self.code.source.lds_size),
            (Field::PrivateSegmentSize, usage.stack),
            (Field::UsesDynamicStack, usage.dynamic_stack.into()),
            (Field::EnablePrivateSegment, uses_scratch.into()),
            (Field::WaveScratchOffset, uses_scratch.into()),
            (Field::NextFreeVgpr, vgprs.max(1)),
            (Field::NextFreeSgpr, usage.sgprs.max(argument_sgprs.into())),
            (Field::AccumOffset, usage.vgprs.max(1).next_multiple_of(4)),
            (Field::ReserveVcc, usage.vcc.into()),
            (Field::ReserveFlatScratch, usage.flat_scratch.into()),
            (Field::InstPrefSize, lines.min(Field::InstPrefSize.max(target))),
        ] {
            self.descriptor.set(field, value);
        }
    }

    fn describe_modes(&mut self) {
        let source = &self.code.source;
        let mode = |Denormals { inputs, outputs }| u32::from(inputs) | u32::from(outputs) << 1;
        let flag = |name, default| source.attributes.get(name).map_or(default, |value| value == "true");
        self.descriptor.set(Field::DenormMode32, mode(source.attributes.denormals(Type::F32)));
        self.descriptor.set(Field::DenormMode16And64, mode(source.attributes.denormals(Type::F64)));
        self.descriptor.set(Field::IeeeMode, flag("amdgpu-ieee", !source.conv.is_shader()));
        self.descriptor.set(Field::Dx10Clamp, flag("amdgpu-dx10-clamp", true));
        self.descriptor.set(Field::ForwardProgress, self.code.abi.os == Os::Hsa);
    }

    fn check_limits(&self) -> Result<()> {
        let target = &self.code.target;
        let vgprs = if target.has(Feature::Gfx90aInsts) { 512 } else { 256 };
        let scratch_per_wave = match target.generation() {
            Generation::Gfx12 => 0x3_ffff << 8,
            Generation::Gfx11 => 0x7fff << 8,
            _ => 0x1fff << 10,
        };
        for (what, used, limit) in [
            ("local memory", self.code.source.lds_size, target.lds_size()),
            ("scalar registers", self.usage.sgprs, target.addressable_sgprs()),
            ("vector registers", self.total_vgprs(), vgprs),
            ("stack frame size", self.usage.stack, scratch_per_wave / target.wave_size()),
        ] {
            if used > limit {
                let message = format!("{what} ({used}) exceeds limit ({limit}) in function '{}'", self.code.name);
                return Err(Diagnostic::new(self.code.source.line, message));
            }
        }
        Ok(())
    }

    pub fn total_vgprs(&self) -> u32 {
        match self.usage {
            Usage { vgprs, agprs: agprs @ 1.., .. } if self.code.target.has(Feature::Gfx90aInsts) => {
                vgprs.next_multiple_of(4) + agprs
            }
            Usage { vgprs, agprs, .. } => vgprs.max(agprs),
        }
    }

    pub fn total_sgprs(&self) -> u32 {
        self.descriptor.total_sgprs(&self.code.target)
    }

    /// Code is fetched from a multiple of 256 bytes when a wave starts.
    pub fn align(&self, stated: u32) -> u32 {
        stated.max(if self.code.source.conv.is_entry() { 256 } else { 4 }).max(self.code.align)
    }

    pub fn is_kernel_of(&self, os: Os) -> bool {
        self.code.source.conv == CallingConv::Kernel && self.code.abi.os == os
    }

    fn lds_blocks(&self) -> u32 {
        let target = &self.code.target;
        let granule = match target.generation() {
            Generation::Gfx6 => 256,
            _ if target.has(Feature::Gfx950Insts) => 2048,
            _ => 512,
        };
        self.code.source.lds_size.div_ceil(granule)
    }

    /// The address of the stage's `PGM_RSRC1` register. `PGM_RSRC2` follows it.
    pub fn resource_address(&self) -> u32 {
        match self.code.source.conv {
            CallingConv::Ps => 0xb028,
            CallingConv::Vs => 0xb128,
            CallingConv::Gs => 0xb228,
            CallingConv::Es => 0xb328,
            CallingConv::Hs => 0xb428,
            CallingConv::Ls => 0xb528,
            _ => 0xb848,
        }
    }

    fn is_compute(&self) -> bool {
        !self.code.source.conv.is_shader() || self.code.source.conv == CallingConv::Cs
    }

    /// The values of the stage's `PGM_RSRC1` and `PGM_RSRC2`.
    pub fn resources(&self) -> [u32; 2] {
        let target = &self.code.target;
        let [first, second] = self.descriptor.resource_registers(target);
        let first = first | ((self.total_sgprs().saturating_sub(1) / 8) & 0xf) << 6;
        if self.is_compute() {
            return [first, second | self.lds_blocks() << 15];
        }
        // Each graphics stage has its own places for the two modes that gfx10 added.
        let (wgp_mode, ordered) = (first >> 29 & 1, first >> 30 & 1);
        let extra_lds = self.lds_blocks().div_ceil(if target.generation() >= Generation::Gfx11 { 2 } else { 1 });
        let (modes, lds) = match self.code.source.conv {
            CallingConv::Ps => (ordered << 25, extra_lds << 8),
            CallingConv::Vs => (ordered << 27, 0),
            CallingConv::Gs => (ordered << 25 | wgp_mode << 27, 0),
            CallingConv::Hs => (ordered << 24 | wgp_mode << 26, 0),
            _ => (0, 0),
        };
        [first & 0xff_ffff | modes, second & 1 | lds]
    }

    /// The contents of `.AMDGPU.config`, where Mesa reads addresses and values in turn.
    pub fn config(&self) -> Vec<u32> {
        if matches!(self.code.abi.os, Os::Hsa | Os::Pal) {
            return Vec::new();
        }
        let (target, abi) = (&self.code.target, &self.code.abi);
        let granule = if target.generation() >= Generation::Gfx11 { 256 } else { 1024 };
        let scratch = (self.usage.stack * target.wave_size()).div_ceil(granule) << 12;
        let (address, [first, second]) = (self.resource_address(), self.resources());
        let mut words = match self.code.source.conv {
            CallingConv::C | CallingConv::Gfx => vec![address, 0, address + 4, 0, 0xb860, 0],
            CallingConv::Kernel | CallingConv::Cs => vec![address, first, address + 4, second, 0xb860, scratch],
            _ => vec![address, first & 0x3ff, 0x2_86e8, scratch],
        };
        if self.code.source.conv == CallingConv::Ps {
            words.extend([address + 4, second & !1]);
            words.extend([SPI_PS_INPUT_ENA, abi.ps_inputs_enabled, SPI_PS_INPUT_ADDR, abi.ps_inputs_placed]);
        }
        words.extend([4, self.code.spills.0, 8, self.code.spills.1]);
        words
    }

    /// The header that comes before the code of a Mesa kernel.
    pub fn header(&self) -> Option<KernelCode> {
        self.is_kernel_of(Os::Mesa).then(|| {
            let mut header = KernelCode::from_descriptor(&self.descriptor, self.resources(), &self.code.target);
            header.set("wavefront_sgpr_count", self.total_sgprs().into());
            header.set("workitem_vgpr_count", self.total_vgprs().into());
            header.set("kernarg_segment_alignment", self.code.abi.kernarg.align.max(16).ilog2().into());
            header
        })
    }
}
