//! Which registers of one file are taken in each slot.
//!
//! A slot is a row of 256 bits, so one pass of ORs over a live range tests it against every register at once. Runs of
//! rows are summarised, to keep that pass short for long ranges.

use std::ops::{BitAnd, BitOr, Not, Range};

/// A set of the registers of one file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mask([u64; 4]);

impl Mask {
    /// The registers below `count`.
    pub fn below(count: usize) -> Mask {
        Mask(std::array::from_fn(|word| !u64::MAX.unbounded_shl(count.saturating_sub(64 * word) as u32)))
    }

    /// The multiples of `step`, which is 1, 2 or 4.
    pub fn multiples(step: u8) -> Mask {
        Mask([u64::MAX / ((1 << step) - 1); 4])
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

    /// The registers that lie `distance` below a member, which is less than 64.
    pub fn lowered(self, distance: u8) -> Mask {
        let above = |word: usize| self.0.get(word + 1).map_or(0, |next| next.unbounded_shl(64 - u32::from(distance)));
        Mask(std::array::from_fn(|word| self.0[word] >> distance | above(word)))
    }

    /// The registers that start `size` members in a row.
    pub fn runs(self, size: u8) -> Mask {
        (1..size).fold(self, |starts, lane| starts & self.lowered(lane))
    }
}

impl FromIterator<usize> for Mask {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Mask {
        let mut mask = Mask::default();
        indices.into_iter().for_each(|index| mask.set(index, true));
        mask
    }
}

impl BitOr for Mask {
    type Output = Mask;

    fn bitor(self, other: Mask) -> Mask {
        Mask(std::array::from_fn(|word| self.0[word] | other.0[word]))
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

pub struct Matrix {
    rows: Vec<Mask>,
    summaries: Vec<Mask>,
}

fn union(rows: &[Mask]) -> Mask {
    rows.iter().fold(Mask::default(), |all, &row| all | row)
}

impl Matrix {
    pub fn new(slots: usize) -> Self {
        let runs = slots.div_ceil(RUN);
        Matrix { rows: vec![Mask::default(); runs * RUN], summaries: vec![Mask::default(); runs] }
    }

    /// The registers that are taken in any of `slots`.
    pub fn taken(&self, slots: Range<usize>) -> Mask {
        let runs = slots.start.div_ceil(RUN)..slots.end / RUN;
        if runs.is_empty() {
            return union(&self.rows[slots]);
        }
        union(&self.rows[slots.start..runs.start * RUN])
            | union(&self.rows[runs.end * RUN..slots.end])
            | union(&self.summaries[runs])
    }

    pub fn take(&mut self, index: usize, slots: Range<usize>) {
        let (word, bit) = (index / 64 % 4, 1 << (index % 64));
        self.summaries[slots.start / RUN..slots.end.div_ceil(RUN)].iter_mut().for_each(|row| row.0[word] |= bit);
        self.rows[slots].iter_mut().for_each(|row| row.0[word] |= bit);
    }

    pub fn take_all(&mut self, registers: Mask, slot: usize) {
        self.rows[slot] = self.rows[slot] | registers;
        self.summaries[slot / RUN] = self.summaries[slot / RUN] | registers;
    }

    pub fn release(&mut self, index: usize, slots: Range<usize>) {
        self.rows[slots.clone()].iter_mut().for_each(|row| row.set(index, false));
        for run in slots.start / RUN..slots.end.div_ceil(RUN) {
            self.summaries[run] = union(&self.rows[run * RUN..][..RUN]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_as_a_plain_table_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut matrix, mut table) = (Matrix::new(100), [[false; 256]; 100]);
        let span = |random: &mut fastrand::Rng| {
            let start = random.usize(..100);
            start..random.usize(start + 1..=100)
        };
        for _ in 0..500 {
            let (index, slots, on) = (random.usize(..256), span(&mut random), random.bool());
            table[slots.clone()].iter_mut().for_each(|row| row[index] = on);
            if on {
                matrix.take(index, slots)
            } else {
                matrix.release(index, slots)
            }
            let slots = span(&mut random);
            let expected: Mask = (0..256).filter(|&index| table[slots.clone()].iter().any(|row| row[index])).collect();
            assert!(matrix.taken(slots) == expected);
        }
    }

    #[test]
    fn runs_cross_words_and_stop_at_the_end() {
        let free: Mask = [62, 63, 64, 254, 255].into_iter().collect();
        assert!(free.runs(3) == [62].into_iter().collect());
        assert_eq!((free.runs(2) & Mask::multiples(2)).last(), Some(254));
    }
}
