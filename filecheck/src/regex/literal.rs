//! Finding fixed text.
//!
//! What a directive looks for is usually on the next line, nearer than a substring searcher takes to build. So the
//! first stretch of input is searched by the needle's first byte, and the searcher is built only for the rest.

use std::cell::OnceCell;

use memchr::memmem::Finder;

/// How much input is searched before a searcher is worth building.
const NEAR: usize = 192;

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
        let first = self.text[0];
        let fits = |&at: &usize| starts_with(&haystack[at..], self.text, self.ignore_case);
        if self.ignore_case {
            return memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), haystack).find(fits);
        }
        if let Some(finder) = self.finder.get() {
            return finder.find(haystack);
        }
        let (near, far) = haystack.split_at(haystack.len().min(NEAR));
        let found = memchr::memchr_iter(first, near).find(fits);
        if found.is_some() || far.len() < self.text.len() {
            return found;
        }
        self.finder.get_or_init(|| Box::new(Finder::new(self.text))).find(far).map(|at| NEAR + at)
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
