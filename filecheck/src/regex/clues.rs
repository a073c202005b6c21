//! Where a match could start, judging by the literals that every match contains.
//!
//! Which of a pattern's literals is rare in this input cannot be known beforehand. So they take turns: after each
//! false lead the next literal is asked, and the rarest one makes the long leaps.

use std::ops::RangeInclusive;

use super::literal::Needle;
use super::program::{Instruction, Program};
use super::set::ByteSet;
use super::syntax::UNBOUNDED;

/// What a match can have between its start and one of its literals.
#[derive(Clone, Copy, Default)]
struct Lead {
    bytes: ByteSet,
    min: usize,
    max: usize,
}

pub(super) struct Clue<'a> {
    needle: Needle<'a>,
    lead: Lead,
}

impl<'a> Clue<'a> {
    /// The literal that the program starts with: the one clue that costs nothing to work out.
    pub fn leading(program: &'a Program) -> Option<Self> {
        let Some(Instruction::Literal(range)) = program.next_test(0) else { return None };
        Some(Self { needle: Needle::new(&program.bytes[range.clone()], program.ignore_case), lead: Lead::default() })
    }

    /// A clue for each top-level literal, the longest first.
    pub fn all(program: &'a Program) -> Vec<Self> {
        let (mut clues, mut lead, mut longest) = (Vec::new(), Lead::default(), (0, 0));
        for element in program.elements() {
            let code = &program.code[element];
            let (min, max) = match code {
                [Instruction::Literal(range)] => {
                    longest = longest.max((range.len(), clues.len()));
                    clues.push(Self { needle: Needle::new(&program.bytes[range.clone()], program.ignore_case), lead });
                    (range.len(), range.len())
                }
                [Instruction::Run { min, max: UNBOUNDED, .. }] => (*min as usize, usize::MAX),
                [Instruction::Run { min, max, .. }] => (*min as usize, *max as usize),
                [Instruction::Anchor(_) | Instruction::Save { .. }] => (0, 0),
                _ => (0, usize::MAX),
            };
            let bytes = code.iter().fold(lead.bytes, |bytes, instruction| bytes.union(consumed(program, instruction)));
            lead = Lead { bytes, min: lead.min + min, max: lead.max.saturating_add(max) };
        }
        clues.rotate_left(longest.1);
        clues
    }

    /// The first stretch of positions, from `from` on, where a match could start.
    pub fn starts(&self, text: &[u8], from: usize) -> Option<RangeInclusive<usize>> {
        let earliest = from + self.lead.min;
        let found = earliest + self.needle.find(text.get(earliest..)?)?;
        let before = &text[from.max(found.saturating_sub(self.lead.max))..found];
        let reach = before.iter().rev().take_while(|&&byte| self.lead.bytes.contains(byte)).count();
        Some(found - reach..=found - self.lead.min)
    }
}

/// The bytes that an instruction can consume and no earlier one could.
fn consumed(program: &Program, instruction: &Instruction) -> ByteSet {
    match instruction {
        Instruction::Literal(range) => {
            ByteSet::from_iter(program.bytes[range.clone()].iter().copied()).folded(program.ignore_case)
        }
        Instruction::Run { set, .. } => *set,
        _ => ByteSet::default(),
    }
}
