//! Runs a grid: one work-group after another, and within a group one wave after another up to each barrier.

use std::rc::Rc;

use isa::{Inst, Reg, Target};

use crate::check::{Allocation, Violation};
use crate::execute;
use crate::launch::Setup;
use crate::memory::Memory;
use crate::step::{Kind, Role, Step};
use crate::wave::{State, Wave};
use crate::{Argument, CodeObject, Error, Launch, Result};

/// How many instructions a wave runs before the next has a turn, so that one may spin on what another will write.
const TURN: u64 = 1 << 17;

impl CodeObject {
    /// Runs a kernel. If it runs to its end, the launch's buffers hold what it left in them.
    pub fn run(&self, launch: &mut Launch) -> Result<()> {
        let mut memory = Memory::default();
        let setup = Setup::new(self, launch, &mut memory)?;
        let target = setup.kernel.target;
        let mut dispatch = Dispatch {
            object: self,
            allocation: Allocation::new(&setup.kernel.descriptor, &target),
            steps: Vec::new(),
            instructions_left: launch.instruction_limit,
            target,
            setup,
            memory,
        };
        let [width, height, depth] = launch.groups;
        for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))).take_while(|_| width > 0) {
            (0..width).try_for_each(|x| dispatch.run_group([x, y, z]))?;
        }
        let mut addresses = dispatch.setup.buffers.iter();
        for argument in &mut launch.arguments {
            if let Argument::Buffer(bytes) = argument {
                *bytes = addresses.next().map(|&address| dispatch.memory.take(address)).unwrap_or_default();
            }
        }
        Ok(())
    }
}

struct Dispatch<'a> {
    object: &'a CodeObject,
    target: Target,
    setup: Setup<'a>,
    memory: Memory,
    allocation: Allocation,
    /// The instruction at each dword of the image, once it has been reached.
    steps: Vec<Option<Rc<Step>>>,
    instructions_left: u64,
}

impl Dispatch<'_> {
    fn run_group(&mut self, group: [u32; 3]) -> Result<()> {
        let count = self.setup.waves_per_group();
        let mut waves: Vec<_> = (0..count).map(|n| self.setup.wave(group, n, self.allocation.vector_units())).collect();
        execute::require_nearest(waves[0].mode)?;
        self.memory.start_group(self.setup.lds_size, count);
        // A wave that has ended holds no barrier up.
        while let Some(passed) = waves.iter().filter(|w| w.state != State::Ended).map(|wave| wave.barriers).min() {
            for wave in &mut waves {
                if wave.state == State::Sleeping || wave.state == State::AtBarrier && wave.barriers <= passed {
                    wave.state = State::Running;
                }
                self.take_turn(wave, group)?;
                self.memory.unsettled[wave.index] =
                    if wave.state == State::Ended { 0..0 } else { wave.waits.unsettled() };
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, wave: &mut Wave, group: [u32; 3]) -> Result<()> {
        for _ in 0..TURN {
            if wave.state != State::Running {
                break;
            }
            let address = wave.pc;
            self.step(wave).map_err(|violation| self.report(violation, address, wave.index, group))?;
        }
        Ok(())
    }

    fn step(&mut self, wave: &mut Wave) -> Result<(), Violation> {
        let left = self.instructions_left.checked_sub(1);
        self.instructions_left =
            left.ok_or_else(|| Error::from("the kernel has not ended within the limit of instructions"))?;
        let address = wave.pc;
        let mut step = self.fetch(address)?;
        if step.uses.is(Kind::RELATIVE) || wave.indexes_vgprs && step.uses.is(Kind::VALU) {
            let inst = execute::resolve_relative(&step, wave);
            let mut resolved =
                self.prepare(inst.ok_or_else(|| Error::from("m0 leads beyond the registers"))?, step.size)?;
            resolved.uses.kind |= step.uses.kind;
            resolved.uses.read(Reg::M0, Role::Data);
            step = Rc::new(resolved);
        }
        wave.waits.issue(&step.uses, address, self.target.generation())?;
        wave.hazards.issue(&step, address, &self.target)?;
        wave.pc += step.size;
        Ok((step.action)(wave, &mut self.memory)?)
    }

    fn decode(&self, address: u64) -> Option<(Inst, usize)> {
        let bytes = self.object.image.get(address.wrapping_sub(self.setup.image) as usize..)?;
        isa::decode(bytes, &self.target).filter(|_| address.is_multiple_of(4))
    }

    fn fetch(&mut self, address: u64) -> Result<Rc<Step>> {
        let dword = address.wrapping_sub(self.setup.image) as usize / 4;
        if let Some(Some(step)) = self.steps.get(dword).filter(|_| address.is_multiple_of(4)) {
            return Ok(Rc::clone(step));
        }
        let (inst, size) = self.decode(address).ok_or("there is no instruction here")?;
        let step = Rc::new(self.prepare(inst, size as u64)?);
        self.steps.resize(self.steps.len().max(dword + 1), None);
        self.steps[dword] = Some(Rc::clone(&step));
        Ok(step)
    }

    fn prepare(&mut self, inst: Inst, size: u64) -> Result<Step> {
        let step = execute::prepare(inst, size, &self.target).ok_or("this instruction is not emulated")?;
        self.allocation.check(&step.uses)?;
        Ok(step)
    }

    fn report(&self, violation: Violation, address: u64, wave: usize, [x, y, z]: [u32; 3]) -> Error {
        let line = |address: u64| {
            let mut line = self.object.describe(address.wrapping_sub(self.setup.image));
            if let Some((inst, _)) = self.decode(address) {
                line.push_str(": ");
                isa::print(&inst, &self.target, &mut line);
            }
            line
        };
        let cause = violation.cause.map(|cause| format!("\n  after {}", line(cause))).unwrap_or_default();
        Error(format!(
            "{}\n  at {}{cause}\n  in wave {wave} of work-group {x},{y},{z}",
            violation.message,
            line(address)
        ))
    }
}
