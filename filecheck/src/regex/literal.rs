//! Finding fixed text.
//!
//! What a directive looks for is usually on the next line, nearer than a substring searcher takes to build. So the
//! first stretch of input is searched by the needle's first and last bytes, and the searcher is built only for the rest.

use std::cell::OnceCell;

use memchr::memmem::Finder;
use wide::u8x16;

/// How much input is searched before a searcher is worth building.
const NEAR: usize = 2048;
/// Positions examined at once: one vector register.
const LANES: usize = 16;

/// Fixed text, not empty, that may be looked for many times.
pub(super) struct Needle<'a> {
    text: &'a [u8],
    ignore_case: bool,
    finder: OnceCell<Box<Finder<'a>>>,
}

impl<'a> Needle<'a> {
    pub fn new(text: &'a [u8], ignore_case: bool) -> Self {
        Self { text, ignore_case, finder: OnceCell::new() }
    }

    pub fn find(&self, haystack: &[u8]) -> Option<usize> {
        if let Some(finder) = self.finder.get() {
            return finder.find(haystack);
        }
        let near = if self.ignore_case { haystack.len() } else { haystack.len().min(NEAR + self.text.len()) };
        let found = self.find_by_ends(&haystack[..near]);
        if found.is_some() || near == haystack.len() {
            return found;
        }
        self.finder.get_or_init(|| Box::new(Finder::new(self.text))).find(&haystack[NEAR..]).map(|at| NEAR + at)
    }

    fn find_by_ends(&self, haystack: &[u8]) -> Option<usize> {
        let fits = |&at: &usize| starts_with(&haystack[at..], self.text, self.ignore_case);
        // Setting this bit makes both cases of a letter the same.
        let fold = u8x16::splat(if self.ignore_case { 0x20 } else { 0 });
        let is = |bytes: &[u8; LANES], byte| (u8x16::from_array(*bytes) | fold).simd_eq(u8x16::splat(byte) | fold);
        let last = self.text.len() - 1;
        let (heads, tails) = (haystack.as_chunks().0, haystack.get(last..)?.as_chunks().0);
        for (index, (head, tail)) in heads.iter().zip(tails).enumerate() {
            let mut candidates = (is(head, self.text[0]) & is(tail, self.text[last])).to_bitmask();
            while candidates != 0 {
                let at = index * LANES + candidates.trailing_zeros() as usize;
                if fits(&at) {
                    return Some(at);
                }
                candidates &= candidates - 1;
            }
        }
        (tails.len() * LANES..haystack.len() - last).find(|at| haystack[*at] | 0x20 == self.text[0] | 0x20 && fits(at))
    }
}

/// Where `needle`, which is not empty, first occurs.
pub(crate) fn find_literal(haystack: &[u8], needle: &[u8], ignore_case: bool) -> Option<usize> {
    Needle::new(needle, ignore_case).find(haystack)
}

pub(super) fn starts_with(text: &[u8], literal: &[u8], ignore_case: bool) -> bool {
    text.get(..literal.len())
        .is_some_and(|head| if ignore_case { head.eq_ignore_ascii_case(literal) } else { head == literal })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_first_occurrence_at_every_distance() {
        for distance in (0..70).chain(NEAR - 40..NEAR + 40) {
            for needle in ["x", "xyz", "xyzxyzxyzxyzxyzxyzxyz!"] {
                let text = [&"-".repeat(distance), needle, &needle.repeat(distance % 3)].concat();
                assert_eq!(find_literal(text.as_bytes(), needle.as_bytes(), false), Some(distance));
                assert_eq!(find_literal(text.to_uppercase().as_bytes(), needle.as_bytes(), true), Some(distance));
                assert_eq!(find_literal(text.to_uppercase().as_bytes(), needle.as_bytes(), false), None);
            }
        }
    }
}
