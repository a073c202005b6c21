//! Reading the input and the check file into the form that is matched: CRLF made LF, and unless white space is
//! strict, each run of spaces and tabs made one space.
//!
//! Fresh memory costs more than any of the work here, a page fault for each 4 KB. So files pass through one small
//! buffer, and of the check file only the lines that could hold a directive are kept.

use std::io::{self, Read};

use memchr::memmem::Finder;
use wide::u8x16;

use crate::directive::starts_with_word;
use crate::source::count_newlines;

/// The buffer's size at first.
const SMALL_BUFFER: usize = 8 << 10;
/// Its size once as much has been read, unless a line is longer.
const BUFFER: usize = 64 << 10;
/// Bytes examined at once: one vector register.
const LANES: usize = 16;

pub(crate) struct Reader {
    buffer: Vec<u8>,
    strict_whitespace: bool,
    /// Whether the last stream began with the byte-order mark of UTF-16.
    pub was_utf16: bool,
}

impl Reader {
    pub fn new(strict_whitespace: bool) -> Self {
        Self { buffer: vec![0; SMALL_BUFFER], strict_whitespace, was_utf16: false }
    }

    /// Reads all of a stream.
    pub fn read(&mut self, stream: &mut dyn Read) -> io::Result<Vec<u8>> {
        let (mut text, strict) = (Vec::new(), self.strict_whitespace);
        // What becomes of a byte depends on the next, so the last one waits.
        let last = self.pump(stream, |chunk| {
            canonicalise(chunk, chunk.len() - 1, strict, &mut text)?;
            Ok(chunk.len() - 1)
        })?;
        canonicalise(last, last.len(), strict, &mut text)?;
        Ok(text)
    }

    /// Reads a stream, but leaves empty each line that has none of `words`, or only with letters or digits after it.
    pub fn sift(&mut self, stream: &mut dyn Read, words: &[&str]) -> io::Result<Vec<u8>> {
        let mut sieve = Sieve::new(words, self.strict_whitespace);
        let last = self.pump(stream, |chunk| {
            let whole_lines = memchr::memrchr(b'\n', chunk).map_or(0, |at| at + 1);
            sieve.pour(&chunk[..whole_lines])?;
            Ok(whole_lines)
        })?;
        sieve.pour(last)?;
        Ok(sieve.kept)
    }

    /// Offers each bufferful to `consume`, which says how much it took. Gives what is left at the end.
    fn pump(
        &mut self,
        stream: &mut dyn Read,
        mut consume: impl FnMut(&[u8]) -> io::Result<usize>,
    ) -> io::Result<&[u8]> {
        let (mut filled, mut passed) = (0, 0);
        loop {
            match stream.read(&mut self.buffer[filled..]) {
                Ok(0) => return Ok(&self.buffer[..filled]),
                Ok(length) => filled += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
            if passed == 0 {
                self.was_utf16 = matches!(self.buffer[..filled], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
            }
            if filled == self.buffer.len() {
                let taken = consume(&self.buffer)?;
                self.buffer.copy_within(taken.., 0);
                filled -= taken;
                passed += taken;
                let wanted = if passed > BUFFER { BUFFER } else { SMALL_BUFFER };
                let more = wanted.max(2 * filled).saturating_sub(self.buffer.len());
                pad(&mut self.buffer, more, 0)?;
            }
        }
    }
}

struct Sieve<'a> {
    words: &'a [&'a str],
    /// A searcher for each word that starts with no other, and where it next leads in the lines being poured.
    stems: Vec<(Finder<'a>, usize)>,
    strict_whitespace: bool,
    kept: Vec<u8>,
}

impl<'a> Sieve<'a> {
    fn new(words: &'a [&'a str], strict_whitespace: bool) -> Self {
        // A line with GFX9-SDAG is found by GFX9.
        let is_needed = |word: &&&str| !words.iter().any(|other| other.len() < word.len() && word.starts_with(other));
        let stems = words.iter().filter(is_needed).map(|&word| (Finder::new(word), 0)).collect();
        Self { words, stems, strict_whitespace, kept: Vec::new() }
    }

    fn pour(&mut self, lines: &[u8]) -> io::Result<()> {
        let is_whole = |word: &str, at: usize| {
            lines.get(at + word.len()).is_some_and(|next| !next.is_ascii_alphanumeric())
                && starts_with_word(&lines[at..], word)
        };
        let next = |finder: &Finder<'_>, mut from: usize| {
            while let Some(at) = finder.find(&lines[from..]) {
                if self.words.iter().any(|word| is_whole(word, from + at)) {
                    return from + at;
                }
                from += at + 1;
            }
            lines.len()
        };
        self.stems.iter_mut().for_each(|(finder, at)| *at = next(finder, 0));
        let mut done = 0;
        while done < lines.len() {
            let mut found = lines.len();
            for (finder, at) in &mut self.stems {
                if *at < done {
                    *at = next(finder, done);
                }
                found = found.min(*at);
            }
            let start = lines[done..found].iter().rposition(|&byte| byte == b'\n').map_or(done, |at| done + at + 1);
            if start > done {
                pad(&mut self.kept, count_newlines(&lines[done..start]), b'\n')?;
            }
            done = memchr::memchr(b'\n', &lines[found..]).map_or(lines.len(), |at| found + at + 1);
            canonicalise(&lines[start..], done - start, self.strict_whitespace, &mut self.kept)?;
        }
        Ok(())
    }
}

/// A stream may be endless, so here a lack of memory is an error like any other.
fn pad(bytes: &mut Vec<u8>, count: usize, byte: u8) -> io::Result<()> {
    bytes.try_reserve(count)?;
    bytes.resize(bytes.len() + count, byte);
    Ok(())
}

/// Appends the canonical form of the first `length` bytes of `text`. The rest is only looked at.
fn canonicalise(text: &[u8], length: usize, strict: bool, out: &mut Vec<u8>) -> io::Result<()> {
    out.try_reserve(length + LANES)?;
    let mut at = 0;
    while at < length {
        let (kept, dropped) = match text[at..].first_chunk() {
            Some(window) => examine(window, strict),
            None => examine(&std::array::from_fn(|lane| text.get(at + lane).copied().unwrap_or(0)), strict),
        };
        let end = out.len();
        out.extend_from_slice(&kept);
        if dropped == 0 && length - at >= LANES {
            at += LANES;
            continue;
        }
        let before = (dropped.trailing_zeros() as usize).min(LANES);
        out.truncate(end + before.min(length - at));
        at += before + (dropped >> before).trailing_ones() as usize;
    }
    Ok(())
}

/// The first [`LANES`] bytes with tabs made spaces, and a bit for each of them that is to be dropped.
#[inline(always)]
fn examine(window: &[u8; LANES + 1], strict: bool) -> ([u8; LANES], u32) {
    let ([these @ .., _], [_, following @ ..]) = (*window, *window);
    let (these, following) = (u8x16::from_array(these), u8x16::from_array(following));
    let is = |bytes: u8x16, byte| bytes.simd_eq(u8x16::splat(byte));
    let is_blank = |bytes| if strict { u8x16::splat(0) } else { is(bytes, b' ') | is(bytes, b'\t') };
    let dropped = (is_blank(these) & is_blank(following)) | (is(these, b'\r') & is(following, b'\n'));
    let kept = (these & !is_blank(these)) | (u8x16::splat(b' ') & is_blank(these));
    (kept.to_array(), dropped.to_bitmask())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plainly(text: &str, strict: bool) -> String {
        let mut text = text.replace("\r\n", "\n");
        while !strict && (text.contains('\t') || text.contains("  ")) {
            text = text.replace('\t', " ").replace("  ", " ");
        }
        text
    }

    #[test]
    fn lanes_and_buffers_leave_no_seams() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..60 {
            let words =
                ["a", "KEEP:", "KEEPS", " ", "\t", "\r", "\r\n", "\n", "                   ", "0123456789abcdefgh"];
            let length = if round % 10 == 0 { 3 * BUFFER / 5 } else { round };
            let mut text: String = (0..length).map(|_| words[random.usize(..words.len())]).collect();
            if round == 20 {
                text = text.replace('\n', "");
            }
            text.push_str("KEEPER:");
            for strict in [false, true] {
                let expected = plainly(&text, strict);
                let mut reader = Reader::new(strict);
                assert_eq!(reader.read(&mut text.as_bytes()).unwrap(), expected.as_bytes());
                let sifted: String =
                    expected.split_inclusive('\n').map(|line| if line.contains(':') { line } else { "\n" }).collect();
                assert_eq!(reader.sift(&mut text.as_bytes(), &["KEEP", "KEEPER"]).unwrap(), sifted.as_bytes());
            }
        }
    }
}
