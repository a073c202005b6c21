//! The hash of the mnemonic table, which the build script fills and the parser reads.

/// How many slots the table has.
pub const SLOTS: usize = 8192;

/// The slot where the search for `name` starts.
pub fn slot(name: &[u8]) -> usize {
    let mix = |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (words, rest) = name.as_chunks();
    let tail = match name.last_chunk() {
        Some(&last) => u64::from_le_bytes(last),
        None => rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    let hash = words.iter().fold(name.len() as u64, |hash, &word| mix(hash, u64::from_le_bytes(word)));
    (mix(hash, tail) >> (u64::BITS - SLOTS.ilog2())) as usize
}
