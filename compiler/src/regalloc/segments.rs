//! A sorted list of live segments for each dword, all in one allocation.

use std::ops::{Index, IndexMut, Range};

/// The slots `start..end`, during which a dword holds one value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    /// For whoever works on the list: the place of its block in the layout at first, and then the coalescer's value.
    pub tag: u32,
    /// False for a write that nothing reads.
    pub is_needed: bool,
}

impl Segment {
    /// Whether it starts with a block, and not at a write.
    pub fn is_live_in(self) -> bool {
        self.start.is_multiple_of(2)
    }

    pub fn slots(self) -> Range<u32> {
        self.start..self.end
    }
}

/// The segments of `segments` that share a slot with `start..end`.
#[inline]
pub fn overlapping(segments: &[Segment], start: u32, end: u32) -> Range<usize> {
    let first = segments.partition_point(|segment| segment.end <= start);
    first..first + segments[first..].iter().take_while(|segment| segment.start < end).count()
}

/// Whether one of `segments` has `slot`.
#[inline]
pub fn covers(segments: &[Segment], slot: u32) -> bool {
    segments.last().is_some_and(|last| last.end > slot)
        && segments[segments.partition_point(|segment| segment.end <= slot)].start <= slot
}

/// A list's place in the arena. It has room up to the next power of two, and moves to the end when that is used up.
#[derive(Clone, Copy, Default)]
struct List {
    start: u32,
    len: u32,
}

/// Disjoint segments in rising order, by dword.
pub struct Segments {
    lists: Vec<List>,
    arena: Vec<Segment>,
}

impl Segments {
    /// Empty lists for `units` dwords, with room for about `expected` segments in all.
    pub fn new(units: usize, expected: usize) -> Self {
        Segments { lists: vec![List::default(); units], arena: Vec::with_capacity(expected) }
    }

    #[inline]
    pub fn last_mut(&mut self, unit: usize) -> Option<&mut Segment> {
        let List { start, len } = self.lists[unit];
        if len == 0 { None } else { Some(&mut self.arena[(start + len - 1) as usize]) }
    }

    #[inline]
    pub fn push(&mut self, unit: usize, segment: Segment) {
        let list = &mut self.lists[unit];
        if list.len == 0 {
            *list = List { start: self.arena.len() as u32, len: 1 };
            return self.arena.push(segment);
        }
        self.push_another(unit, segment);
    }

    fn push_another(&mut self, unit: usize, segment: Segment) {
        let list = &mut self.lists[unit];
        if list.len.is_power_of_two() {
            let (old, len) = (std::mem::replace(&mut list.start, self.arena.len() as u32) as usize, list.len as usize);
            self.arena.reserve(2 * len);
            (0..2 * len).for_each(|at| self.arena.push(self.arena[old + (at & (len - 1))]));
        }
        self.arena[(list.start + list.len) as usize] = segment;
        list.len += 1;
    }

    /// Tags all segments by their dwords.
    pub fn tag_each(&mut self, tag: impl Fn(usize) -> u32) {
        for (unit, list) in self.lists.iter().enumerate().filter(|(_, list)| list.len != 0) {
            self.arena[list.start as usize].tag = tag(unit);
            (1..list.len).for_each(|at| self.arena[(list.start + at) as usize].tag = tag(unit));
        }
    }

    /// Replaces a list.
    pub fn set(&mut self, unit: usize, segments: &[Segment]) {
        self.lists[unit] = List { start: self.arena.len() as u32, len: segments.len() as u32 };
        self.arena.extend_from_slice(segments);
        self.arena.resize(self.lists[unit].start as usize + segments.len().next_power_of_two(), Segment::default());
    }

    pub fn clear(&mut self, unit: usize) {
        self.lists[unit].len = 0;
    }

    pub fn retain(&mut self, unit: usize, mut keeps: impl FnMut(&mut Segment) -> bool) {
        let (list, mut len) = (&mut self[unit], 0);
        for at in 0..list.len() {
            if keeps(&mut list[at]) {
                list[len] = list[at];
                len += 1;
            }
        }
        self.lists[unit].len = len as u32;
    }

    /// Moves the segments of one dword to another. Those that overlap become one.
    pub fn merge(&mut self, from: usize, to: usize) {
        if self.lists[from].len > self.lists[to].len {
            self.lists.swap(from, to);
        }
        let List { start, len } = std::mem::take(&mut self.lists[from]);
        (start..start + len).for_each(|at| self.insert(to, self.arena[at as usize]));
    }

    fn insert(&mut self, unit: usize, mut segment: Segment) {
        let covered = overlapping(&self[unit], segment.start, segment.end);
        if covered.is_empty() {
            self.push(unit, segment);
        }
        let list = &mut self[unit];
        if covered.is_empty() {
            list.copy_within(covered.start..list.len() - 1, covered.start + 1);
            list[covered.start] = segment;
            return;
        }
        segment.start = segment.start.min(list[covered.start].start);
        segment.end = segment.end.max(list[covered.end - 1].end);
        list[covered.start] = segment;
        if covered.len() > 1 {
            list.copy_within(covered.end.., covered.start + 1);
            self.lists[unit].len -= covered.len() as u32 - 1;
        }
    }

    /// Gives the virtual dwords new numbers. `old` has the present ones, in the new order.
    pub fn renumber(&mut self, old: impl Iterator<Item = Range<usize>>) {
        let mut lists = Vec::with_capacity(self.lists.len());
        lists.extend_from_slice(&self.lists[..isa::Reg::UNITS]);
        old.for_each(|units| units.for_each(|unit| lists.push(self.lists[unit])));
        self.lists = lists;
    }
}

impl Index<usize> for Segments {
    type Output = [Segment];

    #[inline]
    fn index(&self, unit: usize) -> &[Segment] {
        let List { start, len } = self.lists[unit];
        &self.arena[start as usize..][..len as usize]
    }
}

impl IndexMut<usize> for Segments {
    #[inline]
    fn index_mut(&mut self, unit: usize) -> &mut [Segment] {
        let List { start, len } = self.lists[unit];
        &mut self.arena[start as usize..][..len as usize]
    }
}
