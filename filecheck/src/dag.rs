//! The matches of a group of `CHECK-DAG`s, which may not overlap.
//!
//! A check searches from the start of the group, and again from the end of each match that its own runs into. For a
//! thousand checks of one pattern that would be half a million searches, so the group remembers how far each pattern
//! is certain to get.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::regex::Shape;

pub(crate) struct Group {
    may_overlap: bool,
    /// The end and the start of each match.
    taken: BTreeSet<(usize, usize)>,
    /// A position that any walk of a pattern will search from.
    shortcuts: FxHashMap<Shape, usize>,
}

impl Group {
    pub fn new(may_overlap: bool) -> Self {
        Self { may_overlap, taken: BTreeSet::new(), shortcuts: FxHashMap::default() }
    }

    pub fn take(&mut self, found: Range<usize>) {
        self.taken.insert((found.end, found.start));
    }

    /// From the first match to the last.
    pub fn extent(&self) -> Range<usize> {
        let start = self.taken.iter().map(|&(_, start)| start).min().unwrap_or(0);
        start..self.taken.last().map_or(start, |&(end, _)| end)
    }

    pub fn walk(&mut self, start: usize) -> Walk<'_> {
        Walk { group: self, position: start, shape: None, certain: start, is_certain: true, has_skipped: false }
    }
}

/// One check's search for a free match.
pub(crate) struct Walk<'g> {
    group: &'g mut Group,
    position: usize,
    shape: Option<Shape>,
    /// The last position, before the present one, that later walks of this shape are sure to search from.
    certain: usize,
    is_certain: bool,
    has_skipped: bool,
}

impl Walk<'_> {
    /// Where to search next.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Moves past the first match of the group that `found` overlaps, and gives it. `shape` identifies the pattern.
    pub fn skip(&mut self, found: &Range<usize>, shape: impl FnOnce() -> Option<Shape>) -> Option<Range<usize>> {
        let next = self.group.taken.range((found.start + 1, 0)..).next();
        let Some(&(end, start)) = next.filter(|&&(_, start)| start < found.end && !self.group.may_overlap) else {
            self.group.shortcuts.extend(self.shape.take().map(|shape| (shape, self.certain)));
            return None;
        };
        if self.is_certain {
            self.certain = self.position;
        }
        // If `found` begins in free input, a later match may come to lie there and divert the walk.
        self.is_certain &= start <= found.start;
        self.position = end;
        if !std::mem::replace(&mut self.has_skipped, true) {
            self.shape = shape();
            let shortcut = self.shape.as_ref().and_then(|shape| self.group.shortcuts.get(shape));
            self.position = shortcut.map_or(end, |&shortcut| shortcut.max(end));
        }
        Some(start..end)
    }
}
