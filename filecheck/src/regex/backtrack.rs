//! Runs a [`Program`]: the leftmost match, the longest there, and its division among captures.
//!
//! All paths from a start are explored, greedy ones first, and the first to reach the furthest end wins. That is also
//! POSIX's division, in which each element in turn is as long as the rest allows, unless an element has branches: in
//! `(a|ab)(b?)` the first path is not the longest. Those matches are divided again, element by element. With a
//! back-reference FileCheck too keeps the first path.

use std::ops::Range;

use super::clues::Clue;
use super::literal::starts_with;
use super::program::{Instruction, Program};
use super::set::ByteSet;
use super::syntax::UNBOUNDED;
use super::visited::Visited;

/// The steps that one search with back-references may take, besides [`BUDGET_PER_BYTE`].
pub(crate) const BUDGET: u64 = 50_000_000;
/// The further steps that it may take for each byte that it has ruled out as a start.
pub(crate) const BUDGET_PER_BYTE: u64 = 1000;
/// Searches shorter than this many steps are faster without a memory.
const FORGETFUL_STEPS: u64 = 1024;
const UNSET: usize = usize::MAX;

/// A search with back-references ran out of budget.
pub(crate) struct Exhausted;

/// Something to come back to.
enum Frame {
    Resume {
        pc: usize,
        at: usize,
    },
    /// Resume at each of these positions, the last first.
    Retreat {
        pc: usize,
        ends: Range<usize>,
    },
    Restore {
        slot: usize,
        value: usize,
    },
}

/// The memory of a search, kept for the next one.
#[derive(Default)]
pub(crate) struct Searcher {
    stack: Vec<Frame>,
    slots: Vec<usize>,
    /// The slots of the best path.
    best: Vec<usize>,
    visited: Visited,
}

impl Searcher {
    pub fn find(&mut self, program: &Program, text: &[u8]) -> Result<Option<Range<usize>>, Exhausted> {
        self.slots.clear();
        self.slots.resize(program.slots, UNSET);
        Search { memory: self, program, text, start: 0, steps: 0, remembers: false }.find()
    }

    /// What the last match captured in a top-level group, given its first slot.
    pub fn captured(&self, slot: usize) -> Range<usize> {
        self.best[slot]..self.best[slot + 1]
    }
}

struct Search<'a> {
    memory: &'a mut Searcher,
    program: &'a Program,
    text: &'a [u8],
    /// Where the present attempt starts.
    start: usize,
    steps: u64,
    remembers: bool,
}

impl Search<'_> {
    fn find(&mut self) -> Result<Option<Range<usize>>, Exhausted> {
        let mut from = 0;
        if let Some(clue) = Clue::leading(self.program) {
            let Some(starts) = clue.starts(self.text, 0) else { return Ok(None) };
            from = starts.end() + 1;
            if let Some(found) = self.first_of(starts)? {
                return Ok(Some(found));
            }
        }
        let clues = Clue::all(self.program);
        for clue in clues.iter().cycle() {
            let Some(starts) = clue.starts(self.text, from) else { return Ok(None) };
            from = starts.end() + 1;
            if let Some(found) = self.first_of(starts)? {
                return Ok(Some(found));
            }
        }
        // There is no literal to go by.
        self.first_of(from..=self.text.len())
    }

    fn first_of(&mut self, starts: impl Iterator<Item = usize>) -> Result<Option<Range<usize>>, Exhausted> {
        for start in starts {
            if self.program.could_match(0, self.text, start)
                && let Some(end) = self.longest(start)?
            {
                return Ok(Some(start..end));
            }
        }
        Ok(None)
    }

    /// The end of the longest match at `start`. What failed from earlier starts is not tried again.
    fn longest(&mut self, start: usize) -> Result<Option<usize>, Exhausted> {
        self.start = start;
        if self.remembers && self.memory.visited.is_behind(start) {
            self.forget();
        }
        let (mut longest, limit) = (None, self.text.len());
        self.explore(0..self.program.code.len(), start, |memory, end| {
            if longest < Some(end) {
                longest = Some(end);
                memory.best.clone_from(&memory.slots);
            }
            end == limit
        })?;
        if let Some(end) = longest.filter(|_| !self.program.branching.is_empty() && !self.program.recalls) {
            self.divide(end)?;
        }
        Ok(longest)
    }

    /// Gives each element in turn the most that still lets the rest reach `end`.
    fn divide(&mut self, end: usize) -> Result<(), Exhausted> {
        let program = self.program;
        let is_capture = |element: &Range<usize>| matches!(program.code[element.clone()], [Instruction::Save { .. }]);
        let Some(last_capture) = program.elements().filter(is_capture).last() else { return Ok(()) };
        let (mut at, mut ends) = (self.start, Vec::new());
        for element in program.elements().take_while(|element| element.start <= last_capture.start) {
            if let [Instruction::Save { slot, .. }] = program.code[element.clone()] {
                self.memory.best[slot] = at;
                continue;
            }
            self.forget();
            self.explore(element.clone(), at, |_, reached| {
                ends.push(reached);
                false
            })?;
            ends.sort_unstable();
            ends.dedup();
            while let Some(candidate) = ends.pop() {
                at = candidate;
                if ends.is_empty() || self.explore(element.end..program.code.len(), at, |_, reached| reached == end)? {
                    ends.clear();
                }
            }
        }
        Ok(())
    }

    fn forget(&mut self) {
        if self.remembers {
            self.memory.visited.reset(self.program.code.len(), self.start);
        }
    }

    /// Follows every path through `code` from `at`, until `arrive` is content with where one ends.
    fn explore(
        &mut self,
        code: Range<usize>,
        at: usize,
        mut arrive: impl FnMut(&mut Searcher, usize) -> bool,
    ) -> Result<bool, Exhausted> {
        self.memory.stack.clear();
        let mut next = Some((code.start, at));
        while let Some((pc, at)) = next {
            self.steps += 1;
            if self.steps > FORGETFUL_STEPS {
                self.economise()?;
            }
            next = if pc != code.end {
                self.step(pc, at).or_else(|| self.backtrack())
            } else if arrive(self.memory, at) {
                return Ok(true);
            } else {
                self.backtrack()
            };
        }
        Ok(false)
    }

    /// Keeps a long search from growing out of bounds.
    fn economise(&mut self) -> Result<(), Exhausted> {
        // A numbered group can change inside a loop, so no position is ever the same as before.
        if !self.remembers && !self.program.numbered {
            self.remembers = true;
            self.forget();
        }
        let is_spent = self.program.recalls && self.steps > BUDGET + BUDGET_PER_BYTE * self.start as u64;
        if is_spent { Err(Exhausted) } else { Ok(()) }
    }

    fn is_new(&mut self, pc: usize, at: usize) -> bool {
        !self.remembers || self.memory.visited.insert(pc, at, &mut self.steps)
    }

    /// Executes one instruction, and gives the next with its position.
    #[inline(always)]
    fn step(&mut self, pc: usize, at: usize) -> Option<(usize, usize)> {
        let (program, rest) = (self.program, &self.text[at..]);
        match program.code[pc] {
            Instruction::Literal(ref range) => starts_with(rest, &program.bytes[range.clone()], program.ignore_case)
                .then_some((pc + 1, at + range.len())),
            Instruction::Run { ref set, min, max } => {
                let ends = self.run(pc, at, set, min as usize, max)?;
                self.retreat(pc + 1, ends)
            }
            Instruction::Anchor(anchor) => anchor.holds(self.text, at).then_some((pc + 1, at)),
            Instruction::Save { slot, recalled } => {
                let value = std::mem::replace(&mut self.memory.slots[slot], at);
                self.memory.stack.push(Frame::Restore { slot, value });
                if recalled && self.remembers {
                    self.steps += (program.code.len() - pc) as u64 / 8;
                    self.memory.visited.forget(pc, at);
                }
                Some((pc + 1, at))
            }
            Instruction::Recall(slot) => self.recall(slot, at).map(|end| (pc + 1, end)),
            Instruction::Compare { slot, since } => {
                self.recall(slot, self.memory.slots[since]).filter(|&end| end == at).map(|_| (pc + 1, at))
            }
            Instruction::Jump(target) => Some((target, at)),
            Instruction::Loop { slot: Some(slot), .. } if self.memory.slots[slot] == at => Some((pc + 1, at)),
            Instruction::Loop { head, .. } => self.fork(pc, at, head, pc + 1),
            Instruction::Fork(target) => self.fork(pc, at, pc + 1, target),
        }
    }

    /// Where the text that a group captured ends, if it occurs again at `at`.
    fn recall(&mut self, slot: usize, at: usize) -> Option<usize> {
        let earlier = self.text.get(self.memory.slots[slot]..self.memory.slots[slot + 1])?;
        self.steps += earlier.len() as u64 / 64;
        self.text[at..].starts_with(earlier).then_some(at + earlier.len())
    }

    fn fork(&mut self, pc: usize, at: usize, first: usize, second: usize) -> Option<(usize, usize)> {
        if !self.is_new(pc, at) {
            return None;
        }
        // Only a real choice is stacked, so that a long repetition takes little memory.
        if !self.program.could_match(first, self.text, at) {
            return Some((second, at));
        }
        if self.program.could_match(second, self.text, at) {
            self.memory.stack.push(Frame::Resume { pc: second, at });
        }
        Some((first, at))
    }

    /// The positions, not tried before, where a run that starts at `at` can end.
    fn run(&mut self, pc: usize, at: usize, set: &ByteSet, min: usize, max: u32) -> Option<Range<usize>> {
        let rest = &self.text[at..];
        if max != UNBOUNDED || !self.remembers {
            let length = set.span(if max == UNBOUNDED { rest } else { &rest[..rest.len().min(max as usize)] });
            self.steps += length as u64;
            return (length >= min && self.is_new(pc, at)).then_some(at + min..at + length + 1);
        }
        if set.span(rest.get(..min)?) < min {
            return None;
        }
        // Where an earlier run has been, this one would go on the same way.
        let mut end = at + min;
        while self.is_new(pc, end) {
            end += 1;
            if !self.text.get(end - 1).is_some_and(|&byte| set.contains(byte)) {
                break;
            }
        }
        self.steps += (end - at) as u64;
        Some(at + min..end)
    }

    /// Takes the last of `ends` at which the code from `pc` has a chance, and leaves the others for later.
    fn retreat(&mut self, pc: usize, ends: Range<usize>) -> Option<(usize, usize)> {
        let at = match self.program.next_test(pc) {
            None => return Some((pc, ends.last()?)),
            Some(Instruction::Literal(range)) if !self.program.ignore_case => {
                let window = &self.text[ends.start..ends.end.min(self.text.len())];
                ends.start + window.iter().rposition(|&byte| byte == self.program.bytes[range.start])?
            }
            Some(_) => ends.clone().next_back()?,
        };
        if at > ends.start {
            self.memory.stack.push(Frame::Retreat { pc, ends: ends.start..at });
        }
        Some((pc, at))
    }

    fn backtrack(&mut self) -> Option<(usize, usize)> {
        loop {
            match self.memory.stack.pop()? {
                Frame::Resume { pc, at } => return Some((pc, at)),
                Frame::Restore { slot, value } => self.memory.slots[slot] = value,
                Frame::Retreat { pc, ends } => {
                    if let Some(next) = self.retreat(pc, ends) {
                        return Some(next);
                    }
                }
            }
        }
    }
}
