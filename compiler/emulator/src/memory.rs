//! Global memory and LDS, with exact bounds.
//!
//! Each buffer is far from every other, so a stray address hits none. Each also straddles a multiple of 4 GiB, so that
//! address arithmetic that drops a carry goes wrong.

use std::ops::Range;

use crate::Result;
use crate::wave::UNDEFINED;

/// The high halves of the flat addresses of LDS and of the stack.
pub const SHARED_APERTURE: u32 = 0x1_0000;
pub const PRIVATE_APERTURE: u32 = 0x2_0000;

const SPACING: u32 = 36;
const BELOW_BOUNDARY: u64 = 256;
/// A load that cannot cross into another block of this size cannot fault, and compilers widen such loads.
const BLOCK: usize = 64;

/// Where the stacks of a work-group's wave are said to be.
pub fn scratch_address(wave: usize) -> u64 {
    0x7000_ffff_0000 + ((wave as u64) << 27)
}

struct Segment {
    name: String,
    /// The contents, then padding to a whole block.
    bytes: Vec<u8>,
    size: usize,
    writable: Range<usize>,
}

/// Which wave last stored a dword of LDS, and the number of that store among the wave's LDS instructions.
#[derive(Clone, Copy, Default)]
struct Writer {
    wave: usize,
    ticket: u64,
}

#[derive(Default)]
pub struct Memory {
    segments: Vec<Segment>,
    lds: Vec<u8>,
    writers: Vec<Writer>,
    /// For each wave, the LDS instructions that it took through a barrier and has not yet waited for.
    pub unsettled: Vec<Range<u64>>,
}

impl Memory {
    /// Where the next segment will be.
    pub fn next_address(&self) -> u64 {
        ((self.segments.len() as u64 + 1) << SPACING) - BELOW_BOUNDARY
    }

    /// Adds a segment, and gives its address.
    pub fn map(&mut self, name: String, mut bytes: Vec<u8>, writable: Range<usize>) -> u64 {
        let (address, size) = (self.next_address(), bytes.len());
        bytes.resize(size.next_multiple_of(BLOCK), UNDEFINED as u8);
        self.segments.push(Segment { name, bytes, size, writable });
        address
    }

    /// Takes back the segment at an address that [`Memory::map`] gave.
    pub fn take(&mut self, address: u64) -> Vec<u8> {
        let segment = &mut self.segments[(address >> SPACING) as usize];
        segment.bytes.truncate(segment.size);
        std::mem::take(&mut segment.bytes)
    }

    /// Global memory to read, or to write.
    pub fn global(&mut self, address: u64, size: usize, writes: bool) -> Result<&mut [u8]> {
        let nearest = address.wrapping_add(1 << (SPACING - 1)) >> SPACING;
        let Some(segment) = self.segments.get_mut((nearest as usize).wrapping_sub(1)) else {
            return Err(format!("address {address:#x} is in no buffer").into());
        };
        let start = address.wrapping_sub((nearest << SPACING) - BELOW_BOUNDARY) as i64;
        let range = within(start, size, segment.size, writes, &segment.name)?;
        if writes && !(segment.writable.start <= range.start && range.end <= segment.writable.end) {
            return Err(format!("byte {start} of {} is read-only", segment.name).into());
        }
        Ok(&mut segment.bytes[range])
    }

    /// Gives a new work-group its LDS.
    pub fn start_group(&mut self, lds_size: usize, waves: usize) {
        self.lds = vec![UNDEFINED as u8; lds_size];
        self.writers = vec![Writer::default(); lds_size.div_ceil(4)];
        self.unsettled = vec![0..0; waves];
    }

    /// LDS for a wave to read, or to write by its LDS instruction with this ticket.
    pub fn lds(&mut self, address: u32, size: usize, wave: usize, ticket: Option<u64>) -> Result<&mut [u8]> {
        let range = within(address.into(), size, self.lds.len(), true, "LDS")?;
        for writer in &mut self.writers[range.start / 4..range.end.div_ceil(4)] {
            match ticket {
                Some(ticket) => *writer = Writer { wave, ticket },
                None if writer.wave != wave && self.unsettled[writer.wave].contains(&writer.ticket) => {
                    let other = writer.wave;
                    Err(format!("wave {other} did not wait for its store to LDS byte {address} before the barrier"))?;
                }
                None => {}
            }
        }
        Ok(&mut self.lds[range])
    }
}

/// The bytes of an access, if they are within `limit`. Unless it is `exact`, an aligned one may overhang.
pub fn within(start: i64, size: usize, limit: usize, exact: bool, name: &str) -> Result<Range<usize>> {
    let first = start as usize;
    let may_overhang =
        !exact && first.is_multiple_of(size.next_power_of_two().min(16)) && first % BLOCK + size <= BLOCK;
    if first < limit && (first + size <= limit || may_overhang) {
        return Ok(first..first + size);
    }
    Err(format!("{size} bytes at offset {start} are outside {name}, which has {limit}").into())
}
