//! The backtracker's memory of which instructions it has reached at which positions.

/// A bit for each position from `base` on.
#[derive(Default)]
struct Row {
    base: usize,
    words: Vec<u64>,
}

/// A row for each instruction, grown as it is used, so that its size follows the text that one attempt covers.
#[derive(Default)]
pub(super) struct Visited {
    rows: Vec<Row>,
    /// One past the furthest position that is marked, or 0.
    end: usize,
}

impl Visited {
    /// Empties the memory, for a program of `instructions` and positions from `base` on.
    pub fn reset(&mut self, instructions: usize, base: usize) {
        self.rows.resize_with(instructions, Row::default);
        self.forget(0, base);
        self.end = 0;
    }

    /// Empties the rows from `pc` on, for positions from `base` on.
    pub fn forget(&mut self, pc: usize, base: usize) {
        for row in &mut self.rows[pc..] {
            row.base = base;
            row.words.clear();
        }
    }

    /// Whether all that is marked lies before `at`.
    pub fn is_behind(&self, at: usize) -> bool {
        self.end <= at
    }

    /// Marks a position, and says whether it was new. Growth is added to `steps`.
    pub fn insert(&mut self, pc: usize, at: usize, steps: &mut u64) -> bool {
        let row = &mut self.rows[pc];
        let (word, bit) = ((at - row.base) / 64, 1 << ((at - row.base) % 64));
        if word >= row.words.len() {
            *steps += (word - row.words.len()) as u64;
            row.words.resize(word + 1, 0);
        }
        self.end = self.end.max(at + 1);
        let is_new = row.words[word] & bit == 0;
        row.words[word] |= bit;
        is_new
    }
}
