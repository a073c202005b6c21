//! Checks the dependences between instructions that hardware does not see.
//!
//! Each register remembers the last instruction that wrote it, and when, on three clocks: wait states, vector
//! instructions and transcendental ones. A rule is then a comparison at the instruction that reads the register.

use isa::{Feature, Generation, Opcode, Reg, Setting, Target};

use super::{Violation, wait_states};
use crate::step::{Kind, Role, Step, Uses};

/// An instruction that was issued.
#[derive(Clone, Copy)]
pub struct Event {
    pub kind: Kind,
    pub opcode: Opcode,
    pub passes: u8,
    /// The first register that it wrote.
    pub result: Reg,
    /// The first half of a register that it wrote, and the one after its last.
    halves: (usize, usize),
    address: u64,
    time: Time,
}

impl Event {
    pub fn is(&self, kind: Kind) -> bool {
        self.kind.intersects(kind)
    }

    fn violation<T>(&self, message: String) -> Result<T, Violation> {
        Err(Violation { message, cause: Some(self.address) })
    }
}

/// How many of each have been issued.
#[derive(Clone, Copy, Default)]
struct Time {
    states: u64,
    vectors: u64,
    transcendentals: u64,
}

const VCC: u128 = 0b11 << Reg::VCC.unit;

pub struct Hazards {
    now: Time,
    writers: Vec<Option<Event>>,
    /// The recent instructions that go on reading a register after they are issued.
    late_readers: Vec<(Reg, Event)>,
    /// The run of memory instructions of one kind that has just been issued, with what they read and write.
    clause: (Kind, Vec<Reg>, Vec<Reg>),
    /// The time in wait states up to which all vector results are known to be written.
    vectors_written: u64,
    /// The last vector instruction but `v_nop`, if it wrote `exec`.
    wrote_exec: Option<Event>,
    /// Sets of scalar registers: those in pairs that a vector instruction has read, and of them those that the scalar
    /// and the vector unit have written without a wait since.
    cached: u128,
    scalar_written: u128,
    vector_written: u128,
}

impl Default for Hazards {
    fn default() -> Self {
        Self {
            now: Time::default(),
            writers: vec![None; Reg::UNITS],
            late_readers: Vec::new(),
            clause: Default::default(),
            vectors_written: 0,
            wrote_exec: None,
            cached: 0,
            scalar_written: 0,
            vector_written: 0,
        }
    }
}

impl Hazards {
    /// Checks the instruction at an address, and records it.
    pub fn issue(&mut self, step: &Step, address: u64, target: &Target) -> Result<(), Violation> {
        let uses = &step.uses;
        let result = uses.writes.first().copied().unwrap_or(Reg::NULL);
        let halves = uses.halves.iter().find(|used| used.1).map_or((0, 0), |used| (used.0.start, used.0.end));
        let (kind, opcode, passes) = (uses.kind, step.inst.opcode, uses.passes);
        let mut event = Event { kind, opcode, passes, result, halves, address, time: self.now };
        if target.generation() < Generation::Gfx10 {
            self.check_wait_states(uses, &event, target)?;
        } else if uses.is(Kind::VALU) {
            self.check_forwarding(uses, &event, target)?;
        }
        if target.generation() >= Generation::Gfx12 {
            self.check_scalar_cache(uses)?;
        }
        match target.xnack() {
            Setting::On => self.check_clause(uses, Kind::SMEM | Kind::VMEM)?,
            // The manuals state the rule only for scalar loads, and `llc` keeps it only in short vector clauses.
            Setting::Any => self.check_clause(uses, Kind::SMEM)?,
            _ => {}
        }
        self.now.states += 1 + u64::from(uses.idle);
        self.now.vectors += u64::from(uses.is(Kind::VALU));
        self.now.transcendentals += u64::from(uses.is(Kind::TRANSCENDENTAL));
        event.time = self.now;
        self.record(uses, event);
        Ok(())
    }

    /// Obeys `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`.
    pub fn wait(&mut self, counters: u64) {
        let is_zero = |field: u64| counters & field == 0;
        if is_zero(0xf000) {
            self.vectors_written = self.now.states;
        }
        if is_zero(0x0e00) {
            self.vector_written &= VCC;
        }
        if is_zero(0x0002) {
            self.vector_written &= !VCC;
        }
        if is_zero(0x0001) {
            self.scalar_written = 0;
        }
    }

    fn record(&mut self, uses: &Uses, event: Event) {
        for reg in uses.writes.iter().filter(|&&reg| reg != Reg::NULL) {
            self.writers[reg.units()].fill(Some(event));
        }
        self.late_readers.retain(|(_, reader)| event.time.states - reader.time.states < 16);
        let is_late = |role| role == Role::WideData || role == Role::Accumulator && uses.is(Kind::MATRIX);
        self.late_readers.extend(uses.reads.iter().filter(|read| is_late(read.1)).map(|read| (read.0, event)));
        if uses.is(Kind::VMEM | Kind::DS) {
            self.vectors_written = self.now.states;
        }
        if uses.is(Kind::VALU) && !uses.is(Kind::VECTOR_NOP) {
            self.wrote_exec = uses.writes.iter().any(|reg| reg.overlaps(Reg::EXEC)).then_some(event);
        }
    }

    fn writers(&self, reg: Reg) -> impl Iterator<Item = &Event> {
        self.writers[reg.units()].iter().flatten()
    }

    fn check_wait_states(&self, uses: &Uses, event: &Event, target: &Target) -> Result<(), Violation> {
        let require = |earlier: &Event, needed: u8, reg: Reg, verbs: [&str; 2]| {
            let passed = self.now.states - earlier.time.states;
            if passed >= needed.into() {
                return Ok(());
            }
            let [now, then] = verbs;
            earlier.violation(format!("{reg} is {now} {passed} wait states after it was {then}, but needs {needed}"))
        };
        for &(reg, role) in &uses.reads {
            for writer in self.writers(reg) {
                require(writer, wait_states::before_read(target, writer, event, reg, role), reg, ["read", "written"])?;
            }
        }
        for &reg in uses.writes.iter().filter(|reg| !reg.is_scalar()) {
            for writer in self.writers(reg) {
                require(writer, wait_states::before_overwrite(target, writer, event), reg, ["written"; 2])?;
            }
            for (_, reader) in self.late_readers.iter().filter(|late| late.0.overlaps(reg)) {
                require(reader, wait_states::after_late_read(target, reader, event), reg, ["written", "read"])?;
            }
        }
        Ok(())
    }

    /// The rules between vector instructions from gfx10 on.
    fn check_forwarding(&self, uses: &Uses, event: &Event, target: &Target) -> Result<(), Violation> {
        if let Some(writer) = self.wrote_exec
            && event.is(Kind::PERMLANE)
            && target.has(Feature::VcmpxPermlaneHazard)
        {
            return writer.violation("another vector instruction is needed after a vector write of exec".to_owned());
        }
        for &(reg, role) in uses.reads.iter().filter(|read| read.0.is_vgpr()) {
            for writer in self.writers(reg) {
                let between = self.now.vectors - writer.time.vectors;
                if writer.is(Kind::MATRIX) && event.is(Kind::MATRIX) && role != Role::Accumulator && between == 0 {
                    return writer
                        .violation(format!("{reg} is a matrix result: a v_nop is needed before it is a factor"));
                }
                if writer.is(Kind::TRANSCENDENTAL)
                    && target.has(Feature::ValuTransUseHazard)
                    && uses.halves.iter().any(|(read, is_written)| {
                        !is_written && read.start < writer.halves.1 && writer.halves.0 < read.end
                    })
                    && between <= 5
                    && self.now.transcendentals - writer.time.transcendentals <= 1
                    && writer.time.states > self.vectors_written
                {
                    return writer.violation(format!("{reg} is a transcendental result: va_vdst(0) is needed"));
                }
            }
        }
        Ok(())
    }

    /// Once a vector instruction has read either half of a pair of SGPRs, new values in the pair must be waited for
    /// (RDNA4, "Data Dependency Resolution").
    fn check_scalar_cache(&mut self, uses: &Uses) -> Result<(), Violation> {
        if uses.is(Kind::SMEM | Kind::BUFFER) {
            // These are issued only once all scalar results are written.
            (self.scalar_written, self.vector_written) = (0, 0);
        }
        if !uses.is(Kind::SALU | Kind::VALU) {
            return Ok(());
        }
        let set =
            |reg: Reg| if reg.is_sgpr() || reg.overlaps(Reg::VCC) { ((1 << reg.size) - 1) << reg.unit } else { 0 };
        for &(reg, _) in uses.reads.iter().filter(|read| set(read.0) != 0) {
            let is_vcc = set(reg) & VCC != 0;
            if uses.is(Kind::SALU) {
                // The scalar unit waits for the vector unit by itself.
                self.vector_written &= if is_vcc { !VCC } else { VCC };
            }
            let counter = match () {
                () if self.scalar_written & set(reg) != 0 => "sa_sdst",
                () if self.vector_written & set(reg) == 0 => continue,
                () if is_vcc => "va_vcc",
                () => "va_sdst",
            };
            let message = format!("{reg} is read before its new value was waited for: {counter}(0) is needed");
            return Err(Violation { message, cause: self.writers(reg).next().map(|writer| writer.address) });
        }
        if uses.is(Kind::VALU) {
            const EVEN: u128 = u128::MAX / 3;
            let read = uses.reads.iter().fold(0, |all, read| all | set(read.0));
            self.cached |= ((read | read >> 1) & EVEN) * 3;
        }
        let written =
            uses.writes.iter().filter(|_| !uses.is(Kind::CALL)).fold(0, |all, &reg| all | set(reg)) & self.cached;
        if written & VCC != 0 {
            (self.scalar_written, self.vector_written) = (self.scalar_written & !VCC, self.vector_written & !VCC);
        }
        *(if uses.is(Kind::VALU) { &mut self.vector_written } else { &mut self.scalar_written }) |= written;
        Ok(())
    }

    /// After a page fault, a run of memory instructions is replayed from its start, so none may overwrite what any reads.
    fn check_clause(&mut self, uses: &Uses, checked: Kind) -> Result<(), Violation> {
        let (kind, reads, writes) = &mut self.clause;
        let own = uses.kind & checked;
        if own != *kind || writes.is_empty() {
            *kind = own;
            reads.clear();
            writes.clear();
        }
        if own.is_empty() {
            return Ok(());
        }
        let continues = !writes.is_empty();
        reads.extend(uses.reads.iter().map(|read| read.0));
        writes.extend(&uses.writes);
        match writes.iter().find(|written| continues && reads.iter().any(|read| read.overlaps(**written))) {
            Some(reg) => Err(crate::Error(format!("{reg} is read and written in one clause, which XNACK may replay")))?,
            None => Ok(()),
        }
    }
}
