//! Sets of bytes.

/// A set of bytes, one bit each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct ByteSet([u64; 4]);

impl ByteSet {
    /// What `.` matches: all but the newline.
    pub const DOT: Self = Self([!(1 << b'\n'), !0, !0, !0]);

    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    pub fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    /// What `[^...]` matches: never a newline.
    pub fn negated(self) -> Self {
        Self(std::array::from_fn(|word| !self.0[word] & Self::DOT.0[word]))
    }

    /// The set with both cases of its letters, if case is ignored.
    pub fn folded(mut self, ignore_case: bool) -> Self {
        // The second word holds both alphabets, 32 bits apart.
        const UPPER: u64 = 0x07ff_fffe;
        if ignore_case {
            let letters = (self.0[1] | self.0[1] >> 32) & UPPER;
            self.0[1] |= letters | letters << 32;
        }
        self
    }

    /// How many leading bytes of `text` are members.
    pub fn span(&self, text: &[u8]) -> usize {
        let stop = match *self {
            Self::DOT => memchr::memchr(b'\n', text),
            _ => text.iter().position(|&byte| !self.contains(byte)),
        };
        stop.unwrap_or(text.len())
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut set = Self::default();
        bytes.into_iter().for_each(|byte| set.insert(byte));
        set
    }
}
