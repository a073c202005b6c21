//! A pattern as instructions for the backtracker.
//!
//! At its top level a program is a row of elements. Most are one instruction. Alternations and repetitions of more
//! than a byte take several, and are listed in `branching`. Parentheses make no element of their own, which decides
//! how a match is divided among captures.

use std::ops::Range;

use super::set::ByteSet;
use super::syntax::{Anchor, Node, Regex, UNBOUNDED};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Instruction {
    /// A range of the program's `bytes`.
    Literal(Range<usize>),
    /// Between `min` and `max` members of a set, the most first.
    Run {
        set: ByteSet,
        min: u32,
        max: u32,
    },
    Anchor(Anchor),
    /// Notes the position in a slot. If it is `recalled`, what follows depends on it.
    Save {
        slot: usize,
        recalled: bool,
    },
    /// The text between the positions in this slot and the next.
    Recall(usize),
    /// That the text since the position in the slot `since` is the text of a `Recall` of `slot`.
    Compare {
        slot: usize,
        since: usize,
    },
    /// Goes on, and failing that, to the target.
    Fork(usize),
    Jump(usize),
    /// Goes back to `head`, and failing that, on. A body that may be empty saves its start in `slot`, and is not
    /// repeated once it has been empty.
    Loop {
        head: usize,
        slot: Option<usize>,
    },
}

/// What a program matches, whatever its variables are called.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Shape(Vec<Instruction>, Vec<u8>);

/// A pattern, built piece by piece. Clearing it keeps its memory.
#[derive(Default)]
pub(crate) struct Program {
    pub(super) code: Vec<Instruction>,
    pub(super) bytes: Vec<u8>,
    pub(super) branching: Vec<Range<usize>>,
    pub(super) slots: usize,
    pub(super) ignore_case: bool,
    pub(super) recalls: bool,
    /// Whether all groups capture, because a regex refers to one by number.
    pub(super) numbered: bool,
    /// Each group's first slot, by its number less one, if it captures.
    groups: Vec<Option<usize>>,
    /// Instructions before this one may not grow, since a jump leads to just after them.
    sealed: usize,
    nested: bool,
}

impl Program {
    pub fn clear(&mut self, ignore_case: bool, numbered: bool) {
        self.code.clear();
        self.bytes.clear();
        self.branching.clear();
        self.groups.clear();
        (self.slots, self.sealed, self.recalls) = (0, 0, false);
        (self.ignore_case, self.numbered) = (ignore_case, numbered);
    }

    pub fn is_empty(&self) -> bool {
        self.code.is_empty()
    }

    pub fn shape(&self) -> Shape {
        Shape(self.code.clone(), self.bytes.clone())
    }

    pub fn literal(&mut self, text: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(text);
        match self.code[self.sealed..].last_mut() {
            _ if text.is_empty() => {}
            Some(Instruction::Literal(range)) => range.end = self.bytes.len(),
            _ => self.code.push(Instruction::Literal(start..self.bytes.len())),
        }
    }

    pub fn regex(&mut self, regex: &Regex) {
        let base = self.groups.len();
        self.groups.resize(base + regex.groups as usize, None);
        self.node(&regex.root, base);
    }

    /// Adds the next group around what `body` adds. A captured group's first slot is returned.
    pub fn group(&mut self, captures: bool, body: impl FnOnce(&mut Self)) -> Option<usize> {
        self.groups.push(None);
        self.enclose(self.groups.len() - 1, captures, body)
    }

    /// Matches again what a group matched. Groups are numbered from 1 across the whole pattern.
    pub fn recall(&mut self, group: u32) {
        self.recalls = true;
        let Some(&Some(first)) = self.groups.get(group as usize - 1) else {
            // The group was repeated zero times, so there is nothing to match.
            return self.code.push(Instruction::Run { set: ByteSet::default(), min: 1, max: 1 });
        };
        let mut body = 0..0;
        for (pc, instruction) in self.code.iter_mut().enumerate() {
            if let Instruction::Save { slot, recalled } = instruction
                && (first..first + 2).contains(slot)
            {
                *recalled = true;
                body = if *slot == first { pc + 1..pc + 1 } else { body.start..pc };
            }
        }
        if self.numbered
            || !self.code[body.clone()].iter().any(|instruction| matches!(instruction, Instruction::Anchor(_)))
        {
            return self.code.push(Instruction::Recall(first));
        }
        // In FileCheck the anchors of a definition bind its uses too, so the text must match the definition again.
        self.branch(|program| {
            let since = program.new_slot(true);
            let shift = program.code.len() - body.start;
            program.code.extend_from_within(body.clone());
            for instruction in &mut program.code[body.start + shift..] {
                if let Instruction::Fork(target) | Instruction::Jump(target) | Instruction::Loop { head: target, .. } =
                    instruction
                {
                    *target += shift;
                }
            }
            program.code.push(Instruction::Compare { slot: first, since });
        });
    }

    /// Saves the position in a slot of its own.
    fn new_slot(&mut self, recalled: bool) -> usize {
        self.code.push(Instruction::Save { slot: self.slots, recalled });
        self.slots += 1;
        self.slots - 1
    }

    /// The top-level elements, as ranges of instructions.
    pub(super) fn elements(&self) -> impl Iterator<Item = Range<usize>> {
        let (mut next, mut branching) = (0, self.branching.iter().peekable());
        std::iter::from_fn(move || {
            let element = branching.next_if(|range| range.start == next).cloned().unwrap_or(next..next + 1);
            next = element.end;
            (next <= self.code.len()).then_some(element)
        })
    }

    /// The first instruction from `pc` on that can fail.
    pub(super) fn next_test(&self, pc: usize) -> Option<&Instruction> {
        self.code[pc..].iter().find(|instruction| !matches!(instruction, Instruction::Save { .. }))
    }

    /// Whether the code from `pc` has a chance at a position, judging by one byte.
    #[inline]
    pub(super) fn could_match(&self, pc: usize, text: &[u8], at: usize) -> bool {
        match self.next_test(pc) {
            Some(Instruction::Literal(range)) => {
                text.get(at).is_some_and(|byte| byte.eq_ignore_ascii_case(&self.bytes[range.start]))
            }
            Some(Instruction::Run { set, min: 1.., .. }) => text.get(at).is_some_and(|&byte| set.contains(byte)),
            Some(Instruction::Anchor(anchor)) => anchor.holds(text, at),
            _ => true,
        }
    }

    fn enclose(&mut self, index: usize, captures: bool, body: impl FnOnce(&mut Self)) -> Option<usize> {
        if (captures || self.numbered) && self.groups[index].is_none() {
            self.groups[index] = Some(self.slots);
            self.slots += 2;
        }
        let slot = self.groups[index];
        self.code.extend(slot.map(|slot| Instruction::Save { slot, recalled: false }));
        body(self);
        self.code.extend(slot.map(|slot| Instruction::Save { slot: slot + 1, recalled: false }));
        slot
    }

    /// Adds a node of a regex that has `base` groups before it.
    fn node(&mut self, node: &Node, base: usize) {
        match node {
            Node::Byte(byte) => self.literal(&[*byte]),
            Node::Set(set) => self.code.push(Instruction::Run { set: *set, min: 1, max: 1 }),
            Node::Anchor(anchor) => self.code.push(Instruction::Anchor(*anchor)),
            Node::Recall(group) => self.recall(*group),
            Node::Group(number, body) => {
                self.enclose(base + *number as usize - 1, false, |program| program.node(body, base));
            }
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.node(node, base)),
            Node::Choice(branches) => self.choice(branches, base),
            Node::Repeat { body, min, max } => match self.one_byte(body) {
                Some(set) => self.code.push(Instruction::Run { set, min: *min, max: *max }),
                None => self.repeat(body, *min, *max, base),
            },
        }
    }

    /// The bytes that a node matches, if it always matches exactly one.
    fn one_byte(&self, node: &Node) -> Option<ByteSet> {
        match node {
            Node::Byte(byte) => Some(ByteSet::from_iter([*byte]).folded(self.ignore_case)),
            Node::Set(set) => Some(*set),
            Node::Group(_, body) if !self.numbered => self.one_byte(body),
            Node::Choice(nodes) => {
                nodes.iter().try_fold(ByteSet::default(), |set, node| Some(set.union(self.one_byte(node)?)))
            }
            _ => None,
        }
    }

    fn choice(&mut self, branches: &[Node], base: usize) {
        self.branch(|program| {
            let mut exits = Vec::with_capacity(branches.len());
            for branch in &branches[..branches.len() - 1] {
                program.skippable(|program| {
                    program.node(branch, base);
                    exits.push(program.code.len());
                    program.code.push(Instruction::Jump(0));
                });
            }
            program.node(&branches[branches.len() - 1], base);
            let end = program.code.len();
            exits.into_iter().for_each(|exit| program.code[exit] = Instruction::Jump(end));
        });
    }

    /// Writes `x{2,4}` as `x x? x? x` and `x{2,}` as `x x+`: the order that FileCheck's captures follow.
    fn repeat(&mut self, body: &Node, min: u32, max: u32, base: usize) {
        if min == 0 {
            return self.branch(|program| program.skippable(|program| program.repeat(body, 1, max, base)));
        }
        (1..min).for_each(|_| self.node(body, base));
        if max != UNBOUNDED {
            (min..max).for_each(|_| self.repeat(body, 0, 1, base));
            return self.node(body, base);
        }
        self.branch(|program| {
            let (head, slot) = (program.code.len(), body.may_be_empty().then(|| program.new_slot(false)));
            program.node(body, base);
            program.code.push(Instruction::Loop { head, slot });
        });
    }

    fn skippable(&mut self, body: impl FnOnce(&mut Self)) {
        let fork = self.code.len();
        self.code.push(Instruction::Fork(0));
        body(self);
        self.code[fork] = Instruction::Fork(self.code.len());
    }

    /// Adds code that has jumps, and lists it if it is an element.
    fn branch(&mut self, body: impl FnOnce(&mut Self)) {
        let (start, nested) = (self.code.len(), std::mem::replace(&mut self.nested, true));
        self.sealed = start;
        body(self);
        (self.sealed, self.nested) = (self.code.len(), nested);
        if !nested {
            self.branching.push(start..self.code.len());
        }
    }
}
