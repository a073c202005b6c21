//! What a runtime sets up for a kernel: its arguments, its packet and its waves' first registers.
//!
//! The layouts are those of "Initial Kernel Execution State" in LLVM's AMDGPUUsage.

use isa::object::Field;
use isa::{Feature, Reg};

use crate::execute::Resource;
use crate::memory::{Memory, PRIVATE_APERTURE, SHARED_APERTURE, scratch_address};
use crate::wave::{Mode, Wave};
use crate::{CodeObject, Kernel, Parameter, Result};

/// The stack that a lane gets beyond its fixed part, when the kernel recurses or allocates at run time.
const DYNAMIC_STACK: usize = 16 << 10;
const LARGEST_STACK: usize = 256 << 10;
const LARGEST_ARGUMENTS: usize = 1 << 20;

/// What is passed for one parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// Global memory, which holds the kernel's results after the run.
    Buffer(Vec<u8>),
    /// The parameter's own bytes.
    Value(Vec<u8>),
    /// This many bytes of LDS.
    Lds(u32),
}

/// One run of a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Needed when the code object has several kernels.
    pub kernel: Option<String>,
    /// How many work-groups there are along each axis.
    pub groups: [u32; 3],
    /// How many work-items each has along each axis.
    pub group_size: [u32; 3],
    /// One for each parameter that is not hidden.
    pub arguments: Vec<Argument>,
    /// Bytes of LDS after the kernel's own, for an array whose size it leaves open.
    pub dynamic_lds: u32,
    /// After how many instructions of all waves the kernel is taken to hang.
    pub instruction_limit: u64,
}

impl Launch {
    /// The default of `instruction_limit`.
    pub const INSTRUCTION_LIMIT: u64 = 100_000_000;

    /// A launch of the only kernel.
    pub fn new(groups: [u32; 3], group_size: [u32; 3], arguments: Vec<Argument>) -> Self {
        Self { kernel: None, groups, group_size, arguments, dynamic_lds: 0, instruction_limit: Self::INSTRUCTION_LIMIT }
    }

    fn check_grid(&self, kernel: &Kernel) -> Result<()> {
        let items = self.group_size.iter().fold(1u32, |all, &size| all.saturating_mul(size));
        if items == 0 || items > kernel.largest_group {
            Err(format!("a group of {} has 1 to {} work-items, not {items}", kernel.name, kernel.largest_group))?;
        }
        if items > kernel.room() {
            Err(format!("the VGPRs of {} leave room for {} work-items, not {items}", kernel.name, kernel.room()))?;
        }
        if let Some(required @ [x, y, z]) = kernel.required_group
            && required != self.group_size
        {
            Err(format!("{} needs --group-size {x},{y},{z}", kernel.name))?;
        }
        if (0..3).any(|axis| self.groups[axis].checked_mul(self.group_size[axis]).is_none()) {
            Err("the grid has more than 2^32 work-items along an axis")?;
        }
        Ok(())
    }

    fn dimensions(&self) -> u64 {
        (1..3).rfind(|&axis| self.groups[axis] * self.group_size[axis] > 1).map_or(1, |axis| axis as u64 + 1)
    }
}

/// Where a launch has put things.
pub struct Setup<'a> {
    pub kernel: &'a Kernel,
    pub group_size: [u32; 3],
    /// The addresses of the code object, and of each buffer in order.
    pub image: u64,
    pub buffers: Vec<u64>,
    pub lds_size: usize,
    stack_size: usize,
    arguments: Vec<u8>,
    argument_address: u64,
    packet: u64,
    queue: u64,
}

fn put(bytes: &mut [u8], at: usize, size: usize, value: u64) {
    bytes[at..][..size].iter_mut().zip(value.to_le_bytes()).for_each(|(place, byte)| *place = byte);
}

impl<'a> Setup<'a> {
    /// Maps the code object and copies of the launch's arguments.
    pub fn new(object: &'a CodeObject, launch: &Launch, memory: &mut Memory) -> Result<Self> {
        let kernel = object.kernel(launch.kernel.as_deref())?;
        launch.check_grid(kernel)?;
        let field = |field| kernel.descriptor.get(field) as usize;
        let stack_size = field(Field::PrivateSegmentSize) + DYNAMIC_STACK * field(Field::UsesDynamicStack);
        if stack_size > LARGEST_STACK || field(Field::KernargSize) > LARGEST_ARGUMENTS {
            Err("the kernel asks for more than 256 KiB of stack or 1 MiB of arguments")?;
        }
        let (mut image, base) = (object.image.clone(), memory.next_address());
        object.pointers.iter().for_each(|&(at, offset)| put(&mut image, at, 8, base.wrapping_add(offset)));
        let mut queue = vec![0; 256];
        put(&mut queue, 0x40, 8, u64::from(SHARED_APERTURE) | u64::from(PRIVATE_APERTURE) << 32);
        let mut setup = Self {
            kernel,
            group_size: launch.group_size,
            image: memory.map("the code object".to_owned(), image, object.writable.clone()),
            queue: memory.map("the queue".to_owned(), queue, 0..0),
            buffers: Vec::new(),
            lds_size: field(Field::GroupSegmentSize) + launch.dynamic_lds as usize,
            stack_size: stack_size.next_multiple_of(4),
            // Runtimes align and pad the arguments to 16 bytes.
            arguments: vec![0; field(Field::KernargSize).next_multiple_of(16)],
            argument_address: 0,
            packet: 0,
        };
        setup.pass_arguments(launch, memory)?;
        if setup.lds_size > kernel.target.lds_size() as usize {
            Err(format!("{} bytes of LDS are more than {} has", setup.lds_size, kernel.target.name()))?;
        }
        setup.argument_address = memory.map("the kernel's arguments".to_owned(), setup.arguments.clone(), 0..0);
        setup.packet = memory.map("the dispatch packet".to_owned(), setup.packet(launch), 0..0);
        Ok(setup)
    }

    fn pass_arguments(&mut self, launch: &Launch, memory: &mut Memory) -> Result<()> {
        let (hidden, explicit): (Vec<_>, Vec<_>) = self.kernel.parameters.iter().partition(|p| p.is_hidden());
        if explicit.len() != launch.arguments.len() {
            Err(format!("{} takes {} arguments, not {}", self.kernel.name, explicit.len(), launch.arguments.len()))?;
        }
        for (n, (parameter, argument)) in explicit.into_iter().zip(&launch.arguments).enumerate() {
            let Parameter { offset, size, .. } = *parameter;
            match argument {
                Argument::Buffer(bytes) if size == 8 => {
                    self.buffers.push(memory.map(format!("argument {n}"), bytes.clone(), 0..bytes.len()));
                    put(&mut self.arguments, offset, size, self.buffers[self.buffers.len() - 1]);
                }
                Argument::Lds(bytes) if parameter.kind == "dynamic_shared_pointer" => {
                    let start = self.lds_size.next_multiple_of(parameter.pointee_align);
                    put(&mut self.arguments, offset, size, start as u64);
                    self.lds_size = start + *bytes as usize;
                }
                // A vector of three is padded to four.
                Argument::Value(bytes) if bytes.len() == size || bytes.len() * 4 == size * 3 => {
                    self.arguments[offset..][..bytes.len()].copy_from_slice(bytes);
                }
                _ => Err(format!("argument {n} does not fit its parameter, a {} of {size} bytes", parameter.kind))?,
            }
        }
        for parameter in hidden {
            let value = self.hidden_argument(&parameter.kind["hidden_".len()..], launch);
            put(&mut self.arguments, parameter.offset, parameter.size, value);
        }
        Ok(())
    }

    fn hidden_argument(&self, kind: &str, launch: &Launch) -> u64 {
        let axis = |name: &str| ["x", "y", "z"].iter().position(|&axis| kind.strip_prefix(name) == Some(axis));
        match (kind, axis("block_count_"), axis("group_size_")) {
            (_, Some(axis), _) => launch.groups[axis].into(),
            (.., Some(axis)) => launch.group_size[axis].into(),
            ("grid_dims", ..) => launch.dimensions(),
            ("dynamic_lds_size", ..) => {
                self.lds_size as u64 - u64::from(self.kernel.descriptor.get(Field::GroupSegmentSize))
            }
            ("shared_base", ..) => SHARED_APERTURE.into(),
            ("private_base", ..) => PRIVATE_APERTURE.into(),
            ("queue_ptr", ..) => self.queue,
            _ => 0,
        }
    }

    fn packet(&self, launch: &Launch) -> Vec<u8> {
        let mut packet = vec![0; 64];
        put(&mut packet, 2, 2, launch.dimensions());
        for axis in 0..3 {
            put(&mut packet, 4 + 2 * axis, 2, launch.group_size[axis].into());
            put(&mut packet, 12 + 4 * axis, 4, (launch.groups[axis] * launch.group_size[axis]).into());
        }
        put(&mut packet, 24, 4, self.stack_size as u64);
        put(&mut packet, 28, 4, self.lds_size as u64);
        put(&mut packet, 40, 8, self.argument_address);
        packet
    }

    pub fn waves_per_group(&self) -> usize {
        self.group_size.iter().product::<u32>().div_ceil(self.kernel.target.wave_size()) as usize
    }

    /// A wave of a group, as it starts.
    pub fn wave(&self, group: [u32; 3], index: usize, vector_units: usize) -> Wave {
        let Kernel { descriptor, target, entry, .. } = self.kernel;
        let has_stack = descriptor.is_set(Field::EnablePrivateSegment) || descriptor.is_set(Field::WaveScratchOffset);
        let mut wave =
            Wave::new(index, target.wave_size() as usize, vector_units, self.stack_size * usize::from(has_stack));
        wave.pc = self.image.wrapping_add(*entry);
        let [round, round_wide, denormals, denormals_wide, clamp, ieee] = [
            Field::RoundMode32,
            Field::RoundMode16And64,
            Field::DenormMode32,
            Field::DenormMode16And64,
            Field::Dx10Clamp,
            Field::IeeeMode,
        ]
        .map(|field| descriptor.get(field));
        wave.mode = Mode(round | round_wide << 2 | denormals << 4 | denormals_wide << 6 | clamp << 8 | ieee << 9);
        for (base, limit, aperture) in [
            (Reg::SHARED_BASE, Reg::SHARED_LIMIT, u64::from(SHARED_APERTURE) << 32),
            (Reg::PRIVATE_BASE, Reg::PRIVATE_LIMIT, u64::from(PRIVATE_APERTURE) << 32),
        ] {
            wave.set_scalar(base, aperture);
            wave.set_scalar(limit, aperture | 0xffff_ffff);
        }
        self.set_sgprs(&mut wave, group);
        self.set_work_items(&mut wave);
        wave
    }

    fn set_sgprs(&self, wave: &mut Wave, [x, y, z]: [u32; 3]) {
        let Kernel { descriptor, target, .. } = self.kernel;
        let user = [
            (Field::PrivateSegmentBuffer, 2, Resource::for_scratch()[0]),
            (Field::PrivateSegmentBuffer, 2, Resource::for_scratch()[1]),
            (Field::DispatchPtr, 2, self.packet),
            (Field::QueuePtr, 2, self.queue),
            (Field::KernargPtr, 2, self.argument_address),
            (Field::DispatchId, 2, 0),
            (Field::FlatScratchInit, 2, scratch_address(0)),
            (Field::PrivateSegmentSizeSgpr, 1, self.stack_size as u64),
        ];
        let enabled = user.into_iter().filter(|input| descriptor.is_set(input.0));
        let mut sgprs: Vec<_> =
            enabled.flat_map(|(_, size, value)| (0..size).map(move |n| (value >> (32 * n)) as u32)).collect();
        let [first, count] =
            [Field::KernargPreloadOffset, Field::KernargPreloadLength].map(|f| descriptor.get(f) as usize);
        sgprs.extend(
            self.arguments.as_chunks().0.iter().skip(first).take(count).map(|&bytes| u32::from_le_bytes(bytes)),
        );
        // Hardware that preloads arguments skips the code that would load them.
        wave.pc = wave.pc.wrapping_add(if count == 0 { 0 } else { 256 });
        sgprs.resize(descriptor.get(Field::UserSgprCount) as usize, crate::wave::UNDEFINED);

        let system = [
            (Field::WorkgroupIdX, x),
            (Field::WorkgroupIdY, y),
            (Field::WorkgroupIdZ, z),
            (Field::WorkgroupInfo, u32::from(wave.index == 0) << 31 | self.waves_per_group() as u32),
            (Field::WaveScratchOffset, (scratch_address(wave.index) - scratch_address(0)) as u32),
        ];
        if target.has(Feature::ArchitectedSgprs) {
            wave.set_scalar(
                Reg::ttmp(7, 1),
                (y & 0xffff | if descriptor.is_set(Field::WorkgroupIdZ) { z << 16 } else { 0 }).into(),
            );
            wave.set_scalar(Reg::ttmp(8, 2), (wave.index as u64) << 25 | u64::from(x) << 32);
        } else {
            sgprs.extend(system.into_iter().filter(|input| descriptor.is_set(input.0)).map(|input| input.1));
        }
        wave.scalars[..sgprs.len()].copy_from_slice(&sgprs);
    }

    fn set_work_items(&self, wave: &mut Wave) {
        let [width, height, depth] = self.group_size;
        let first = (wave.index * wave.size) as u32;
        let count = (width * height * depth - first).min(wave.size as u32);
        wave.set_scalar(Reg::EXEC, u64::MAX >> (64 - count));
        let axes = self.kernel.descriptor.get(Field::WorkitemId) as usize + 1;
        for (lane, item) in (first..first + count).enumerate() {
            let ids = [item % width, item / width % height, item / width / height].into_iter().take(axes).zip(0..);
            if self.kernel.target.has(Feature::PackedTid) {
                wave.set_lane(Reg::vgpr(0, 1), lane, ids.map(|(id, axis)| u64::from(id) << (10 * axis)).sum());
            } else {
                ids.for_each(|(id, axis)| wave.set_lane(Reg::vgpr(axis, 1), lane, id.into()));
            }
        }
    }
}
