//! Loads, stores and atomics, in every kind of memory.

use isa::{Flags, Generation, Reg, Setting};

use super::address::{Locate, Resource};
use super::operand::{B32, Destination, Rest, Type};
use super::{Planner, atomic, on_wave};
use crate::check::Queue;
use crate::step::{Action, Kind, Role};
use crate::wave::lanes;

/// The part of a register that an access moves.
#[derive(Clone, Copy)]
struct Width {
    /// Each dword's worth of it in memory.
    element: Type,
    /// For the `d16` forms, where the half of the register starts.
    half: Option<u32>,
}

fn read(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn write(bytes: &mut [u8], value: u64) {
    bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
}

fn both(first: Action, second: Action) -> Action {
    Box::new(move |wave, memory| first(wave, memory).and_then(|()| second(wave, memory)))
}

impl Planner<'_> {
    /// The width that the mnemonic names, if it is a plain access.
    fn width(&self) -> Option<Width> {
        let mut width = Width { element: *self.types.first().filter(|ty| ty.bits() < 32).unwrap_or(&B32), half: None };
        for word in self.stem.split('_').skip(1) {
            match word {
                "ubyte" | "byte" => width.element = Type::Unsigned(8),
                "sbyte" => width.element = Type::Signed(8),
                "ushort" | "short" => width.element = Type::Unsigned(16),
                "sshort" => width.element = Type::Signed(16),
                "d16" => width.half = Some(0),
                "hi" => width.half = Some(16),
                _ => (word == "load" || word.starts_with("dword")).then_some(())?,
            }
        }
        Some(width)
    }

    /// Loads into the first operand.
    fn load(&mut self, locate: Locate) -> Option<Action> {
        let (Width { element, half }, to) = (self.width()?, self.output(0)?);
        self.only_half(half.map(|shift| shift != 0));
        // With error correction, registers are only ever written whole.
        let rest = if matches!(self.target.sramecc(), Setting::Any | Setting::On) { Rest::Zeroed } else { Rest::Kept };
        let size = element.bits() / 8;
        Some(Box::new(move |wave, memory| {
            for lane in lanes(wave.exec()) {
                let mut values = [0; 4];
                for (dword, value) in values.iter_mut().enumerate().take(to.size.into()) {
                    let location = locate(wave, lane, 4 * dword as u32, size)?;
                    *value = location.bytes(wave, memory, lane, size as usize, false)?.map_or(0, |bytes| read(bytes));
                }
                for (dword, &value) in values.iter().enumerate().take(to.size.into()) {
                    let reg = to.part(dword as u8, 1);
                    let place =
                        half.map_or(Destination::whole(reg), |shift| Destination { reg, shift, bits: 16, rest });
                    place.write_lane(wave, lane, element.extend(value) as u64);
                }
            }
            Ok(())
        }))
    }

    fn store(&mut self, data: usize, locate: Locate) -> Option<Action> {
        let (Width { element, half }, from) = (self.width()?, self.data(data)?);
        self.only_half((element.bits() <= 16).then_some(half == Some(16)));
        let size = element.bits() / 8;
        Some(Box::new(move |wave, memory| {
            for (lane, dword) in lanes(wave.exec()).flat_map(|lane| (0..from.size).map(move |dword| (lane, dword))) {
                let value = wave.lane(from.part(dword, 1), lane) >> half.unwrap_or(0);
                let location = locate(wave, lane, 4 * u32::from(dword), size)?;
                if let Some(bytes) = location.bytes(wave, memory, lane, size as usize, true)? {
                    write(bytes, value);
                }
            }
            Ok(())
        }))
    }

    /// An operand that is sent to memory.
    fn data(&mut self, n: usize) -> Option<Reg> {
        self.uses.kind |= Kind::STORE;
        let is_wide = self.operand(n)?.reg()?.size > 2 && self.uses.is(Kind::VMEM) && !self.has_scalar_offset();
        self.input(n, if is_wide { Role::WideData } else { Role::Data })
    }

    /// An atomic whose data operands, or the halves of its one, are in `data`.
    fn atomic(&mut self, stem: &str, to: Option<Reg>, data: &[Reg], locate: Locate) -> Option<Action> {
        let (update, size) = atomic::update(stem, self.types.first().copied())?;
        let dwords = size as u8 / 4;
        let data: Vec<_> =
            data.iter().flat_map(|reg| (0..reg.size / dwords).map(move |n| reg.part(n * dwords, dwords))).collect();
        let (data, to) = ([*data.first()?, *data.last()?], to.map(|to| self.writes(to.part(0, dwords))));
        Some(Box::new(move |wave, memory| {
            for lane in lanes(wave.exec()) {
                let (location, operands) = (locate(wave, lane, 0, size as u32)?, data.map(|reg| wave.lane(reg, lane)));
                if !location.is_aligned(size as u64) {
                    Err(format!("the address is not a multiple of {size}"))?;
                }
                let earlier = location.bytes(wave, memory, lane, size, true)?.map_or(0, |bytes| {
                    let earlier = read(bytes);
                    write(bytes, update(earlier, operands));
                    earlier
                });
                to.into_iter().for_each(|to| wave.set_lane(to, lane, earlier));
            }
            Ok(())
        }))
    }

    pub(super) fn vector_memory(&mut self) -> Option<Action> {
        let (stem, mods, is_buffer) = (self.stem.clone(), self.inst.mods, self.unit == "buffer");
        self.uses.kind |= if is_buffer { Kind::VMEM | Kind::BUFFER } else { Kind::VMEM };
        if stem.contains("inv") || stem.starts_with("wb") {
            // gfx12 counts an invalidation as a load.
            self.uses.queues.extend((self.since(Generation::Gfx12) && stem == "inv").then_some(Queue::Vector));
            return on_wave(|_| ());
        }
        let atomic = stem.strip_prefix("atomic_");
        let returns =
            stem.starts_with("load") || atomic.is_some() && (mods.flags.contains(Flags::GLC) || mods.th & 1 != 0);
        self.join_queues(returns);
        let (address, data) = if is_buffer { (1, 0) } else { (usize::from(returns), usize::from(returns) + 1) };
        let locate = if is_buffer { self.buffer_address()? } else { self.flat_address(address)? };
        match atomic {
            Some(stem) => {
                let (to, data) = (self.operand(0)?.reg().filter(|_| returns), self.data(data)?);
                self.atomic(stem, to, &[data], locate)
            }
            None if returns => self.load(locate),
            None => self.store(data, locate),
        }
    }

    fn join_queues(&mut self, returns: bool) {
        let (is_flat, is_modern) = (self.unit == "flat", self.since(Generation::Gfx10));
        let queues: &[Queue] = match (is_flat, is_modern, returns) {
            (true, false, _) => &[Queue::UnorderedVector, Queue::UnorderedLds],
            (true, true, true) => &[Queue::Vector, Queue::Lds],
            (true, true, false) => &[Queue::Lds],
            (false, true, false) => &[],
            (false, ..) => &[Queue::Vector],
        };
        self.uses.queues.extend(queues);
    }

    pub(super) fn data_share(&mut self) -> Option<Action> {
        let (stem, mods) = (self.stem.clone(), self.inst.mods);
        (!mods.flags.contains(Flags::GDS)).then_some(())?;
        self.uses.kind |= Kind::DS;
        self.uses.queues.push(Queue::Lds);
        let offset = u32::from(mods.offset as u16);
        match stem.split('_').next()? {
            "swizzle" | "permute" | "bpermute" => self.exchange(),
            "read" => self.lds_address(1, offset).and_then(|locate| self.load(locate)),
            "write" => self.lds_address(0, offset).and_then(|locate| self.store(1, locate)),
            "read2" | "read2st64" | "write2" | "write2st64" => {
                let bytes = self.types.first()?.bits() / 8;
                let scale = bytes * if stem.ends_with("st64") { 64 } else { 1 };
                let [first, second] = [offset * scale, u32::from(mods.offset1) * scale];
                if stem.starts_with("write") {
                    let (first, second) = (self.lds_address(0, first)?, self.lds_address(0, second)?);
                    return Some(both(self.store(1, first)?, self.store(2, second)?));
                }
                let places = [self.lds_address(1, first)?, self.lds_address(1, second)?];
                let locate =
                    move |wave: &_, lane, part, size| places[(part / bytes) as usize](wave, lane, part % bytes, size);
                self.load(Box::new(locate))
            }
            _ => {
                let address = usize::from(stem.ends_with("_rtn"));
                let (to, locate) =
                    (self.operand(0)?.reg().filter(|_| address == 1), self.lds_address(address, offset)?);
                let data: Vec<_> = (address + 1..self.inst.operands.len()).filter_map(|n| self.data(n)).collect();
                self.atomic(stem.trim_end_matches("_rtn"), to, &data, locate)
            }
        }
    }

    pub(super) fn scalar_load(&mut self) -> Option<Action> {
        self.uses.kind |= Kind::SMEM;
        self.uses.queues.push(Queue::Scalar);
        let (element, to, base) = (self.width()?.element, self.output(0)?, self.input(1, Role::Data)?);
        let (offset, is_constant) = (self.plain(2, Role::Data)?, self.immediate(2).is_some());
        let (fixed, each) = (i64::from(self.inst.mods.offset), element.bits() as usize / 8);
        (to != Reg::NULL).then_some(())?;
        Some(Box::new(move |wave, memory| {
            let offset =
                fixed + if is_constant { offset.uniform(wave) as i64 } else { offset.uniform(wave) as u32 as i64 };
            let mut size = each * usize::from(to.size);
            let start = if base.size == 4 {
                let resource = Resource::read(wave, base);
                let room = (resource.records * resource.stride.max(1)).saturating_sub(offset as u64);
                size = size.min(room as usize / each * each);
                resource.base
            } else {
                wave.scalar(base)
            };
            let address = start.wrapping_add_signed(offset);
            if !address.is_multiple_of(each as u64) {
                Err(format!("address {address:#x} is not a multiple of {each}"))?;
            }
            let bytes = if size == 0 { &mut [] } else { memory.global(address, size, false)? };
            let values = bytes.chunks(each).map(read).chain(std::iter::repeat(0));
            to.units().zip(values).for_each(|(unit, value)| wave.scalars[unit] = element.extend(value) as u32);
            Ok(())
        }))
    }
}
