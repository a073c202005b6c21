//! Which registers of one file are taken in each slot.
//!
//! Each instruction has a row with a bit for each register, so one pass of ORs over a live range tests it against 64
//! registers at once. Runs of rows are summarised, to keep that pass short for long ranges.

use std::ops::{BitAnd, Not, Range};

/// A set of the registers of one file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mask([u64; 4]);

impl Mask {
    /// The registers below `count`.
    pub fn below(count: usize) -> Mask {
        Mask(std::array::from_fn(|word| !u64::MAX.unbounded_shl(count.saturating_sub(64 * word) as u32)))
    }

    /// The members from `64 * word` on, as the bits of a number.
    pub fn word(&self, word: usize) -> u64 {
        self.0[word]
    }

    pub fn contains(self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    pub fn set(&mut self, index: usize, on: bool) {
        self.0[index / 64] = self.0[index / 64] & !(1 << (index % 64)) | u64::from(on) << (index % 64);
    }

    pub fn first(self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }

    pub fn last(self) -> Option<usize> {
        let word = self.0.iter().rposition(|&word| word != 0)?;
        Some(64 * word + self.0[word].ilog2() as usize)
    }

    pub fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }
}

impl FromIterator<usize> for Mask {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Mask {
        let mut mask = Mask::default();
        indices.into_iter().for_each(|index| mask.set(index, true));
        mask
    }
}

impl BitAnd for Mask {
    type Output = Mask;

    fn bitand(self, other: Mask) -> Mask {
        Mask(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for Mask {
    type Output = Mask;

    fn not(self) -> Mask {
        Mask(self.0.map(|word| !word))
    }
}

/// The rows that one summary covers.
const RUN: usize = 16;

/// The rows for 64 registers.
struct Plane {
    rows: Vec<u64>,
    /// For each run of rows: the registers that are taken in any of them, and those that are taken in all. The rows
    /// themselves need not show the latter.
    any: Vec<u64>,
    all: Vec<u64>,
}

#[inline]
fn union(rows: &[u64]) -> u64 {
    rows.iter().fold(0, |all, &row| all | row)
}

impl Plane {
    #[inline]
    fn taken(&self, rows: Range<usize>) -> u64 {
        let (first, last) = (rows.start / RUN, (rows.end - 1) / RUN);
        let ends = self.all[first] | self.all[last];
        if last - first < 2 {
            return ends | union(&self.rows[rows]);
        }
        ends | union(&self.rows[rows.start..(first + 1) * RUN])
            | union(&self.any[first + 1..last])
            | union(&self.rows[last * RUN..rows.end])
    }

    #[inline]
    fn take(&mut self, bits: u64, rows: Range<usize>) {
        let mark = |rows: &mut [u64]| rows.iter_mut().for_each(|row| *row |= bits);
        let (first, last) = (rows.start / RUN, (rows.end - 1) / RUN);
        self.any[first] |= bits;
        self.any[last] |= bits;
        if last - first < 2 {
            return mark(&mut self.rows[rows]);
        }
        mark(&mut self.rows[rows.start..(first + 1) * RUN]);
        mark(&mut self.any[first + 1..last]);
        mark(&mut self.all[first + 1..last]);
        mark(&mut self.rows[last * RUN..rows.end]);
    }

    fn release(&mut self, bit: u64, rows: Range<usize>) {
        for run in rows.start / RUN..rows.end.div_ceil(RUN) {
            let all = std::mem::take(&mut self.all[run]);
            for (index, row) in (run * RUN..).zip(&mut self.rows[run * RUN..][..RUN]) {
                *row = (*row | all) & !if rows.contains(&index) { bit } else { 0 };
            }
            self.any[run] = union(&self.rows[run * RUN..][..RUN]);
        }
    }
}

pub struct Matrix {
    /// Each is made when one of its registers is first taken.
    planes: [Option<Plane>; 4],
    runs: usize,
}

/// A write and the reads of the next instruction share a row: what is live in one of those slots is in both.
#[inline]
fn rows(slots: Range<u32>) -> Range<usize> {
    slots.start as usize / 2..slots.end as usize / 2
}

impl Matrix {
    pub fn new(slots: u32) -> Self {
        Matrix { planes: Default::default(), runs: (slots as usize / 2).div_ceil(RUN) }
    }

    #[inline]
    fn plane(&mut self, word: usize) -> &mut Plane {
        let zeros = |count| vec![0; count];
        self.planes[word].get_or_insert_with(|| Plane {
            rows: zeros(self.runs * RUN),
            any: zeros(self.runs),
            all: zeros(self.runs),
        })
    }

    /// Those of the 64 registers from `64 * word` on that are taken in any of `slots`.
    #[inline]
    pub fn taken_of(&self, word: usize, slots: Range<u32>) -> u64 {
        let rows = rows(slots);
        self.planes[word].as_ref().filter(|_| !rows.is_empty()).map_or(0, |plane| plane.taken(rows))
    }

    /// The registers that are taken in any of `slots`.
    pub fn taken(&self, slots: Range<u32>) -> Mask {
        Mask(std::array::from_fn(|word| self.taken_of(word, slots.clone())))
    }

    pub fn is_free(&self, index: usize, slots: Range<u32>) -> bool {
        self.taken_of(index / 64, slots) >> (index % 64) & 1 == 0
    }

    #[inline]
    pub fn take(&mut self, index: usize, slots: Range<u32>) {
        self.plane(index / 64).take(1 << (index % 64), rows(slots));
    }

    pub fn take_all(&mut self, registers: Mask, slots: Range<u32>) {
        (0..4).for_each(|word| self.plane(word).take(registers.0[word], rows(slots.clone())));
    }

    pub fn release(&mut self, index: usize, slots: Range<u32>) {
        self.plane(index / 64).release(1 << (index % 64), rows(slots));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_as_a_plain_table_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut matrix, mut table) = (Matrix::new(200), [[false; 256]; 100]);
        let span = |random: &mut fastrand::Rng| {
            let start = random.usize(..100);
            start..random.usize(start + 1..=100)
        };
        let in_slots = |rows: Range<usize>| 2 * rows.start as u32 + 1..2 * rows.end as u32 + 1;
        for _ in 0..500 {
            let (index, slots, on) = (random.usize(..256) & 0xc3, span(&mut random), random.bool());
            table[slots.clone()].iter_mut().for_each(|row| row[index] = on);
            if on {
                matrix.take(index, in_slots(slots))
            } else {
                matrix.release(index, in_slots(slots))
            }
            let slots = span(&mut random);
            let expected: Mask = (0..256).filter(|&index| table[slots.clone()].iter().any(|row| row[index])).collect();
            assert!(matrix.taken(in_slots(slots)) == expected);
        }
    }
}
