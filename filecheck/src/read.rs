//! Reading the input and the check file into the form that is matched: CRLF made LF, and unless white space is
//! strict, each run of spaces and tabs made one space.
//!
//! Fresh memory costs more than any of the work here, a page fault for each 4 KB. So files pass through one small
//! buffer, and of the check file only the lines that could hold a directive are kept.

use std::io::{self, Read};

use memchr::memmem::Finder;

use crate::cursor::is_blank;
use crate::source::count_newlines;

/// The buffer's size, unless a line is longer.
const BUFFER: usize = 32 * 1024;
/// Bytes examined at once: one vector register.
const LANES: usize = 16;

pub(crate) struct Reader {
    buffer: Vec<u8>,
    strict_whitespace: bool,
}

impl Reader {
    pub fn new(strict_whitespace: bool) -> Self {
        Self { buffer: vec![0; BUFFER], strict_whitespace }
    }

    /// Reads all of a stream.
    pub fn read(&mut self, stream: &mut dyn Read) -> io::Result<Vec<u8>> {
        let (mut text, strict) = (Vec::new(), self.strict_whitespace);
        // What becomes of a byte depends on the next, so the last one waits.
        let last = self.pump(stream, |chunk| {
            canonicalise(chunk, chunk.len() - 1, strict, &mut text);
            chunk.len() - 1
        })?;
        canonicalise(last, last.len(), strict, &mut text);
        Ok(text)
    }

    /// Reads a stream, but leaves empty each line that contains none of `words`.
    pub fn sift(&mut self, stream: &mut dyn Read, words: &[&str]) -> io::Result<Vec<u8>> {
        let mut sieve = Sieve::new(words, self.strict_whitespace);
        let last = self.pump(stream, |chunk| {
            let whole_lines = memchr::memrchr(b'\n', chunk).map_or(0, |at| at + 1);
            sieve.pour(&chunk[..whole_lines]);
            whole_lines
        })?;
        sieve.pour(last);
        Ok(sieve.kept)
    }

    /// Offers each bufferful to `consume`, which says how much it took. Gives what is left at the end.
    fn pump(&mut self, stream: &mut dyn Read, mut consume: impl FnMut(&[u8]) -> usize) -> io::Result<&[u8]> {
        let mut filled = 0;
        loop {
            match stream.read(&mut self.buffer[filled..]) {
                Ok(0) => return Ok(&self.buffer[..filled]),
                Ok(length) => filled += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
            if filled == self.buffer.len() {
                let taken = consume(&self.buffer);
                self.buffer.copy_within(taken.., 0);
                filled -= taken;
                self.buffer.resize(self.buffer.len().max(2 * filled), 0);
            }
        }
    }
}

struct Sieve<'a> {
    /// Each word's searcher, and where it next occurs in the lines being poured.
    words: Vec<(Finder<'a>, usize)>,
    strict_whitespace: bool,
    kept: Vec<u8>,
}

impl<'a> Sieve<'a> {
    fn new(words: &[&'a str], strict_whitespace: bool) -> Self {
        // A line with GFX9-SDAG is found by GFX9.
        let is_needed = |word: &&&str| !words.iter().any(|other| other.len() < word.len() && word.starts_with(other));
        let words = words.iter().filter(is_needed).map(|&word| (Finder::new(word), 0)).collect();
        Self { words, strict_whitespace, kept: Vec::new() }
    }

    fn pour(&mut self, lines: &[u8]) {
        let next = |finder: &Finder<'_>, from: usize| finder.find(&lines[from..]).map_or(lines.len(), |at| from + at);
        self.words.iter_mut().for_each(|(finder, at)| *at = next(finder, 0));
        let mut done = 0;
        while done < lines.len() {
            let mut found = lines.len();
            for (finder, at) in &mut self.words {
                if *at < done {
                    *at = next(finder, done);
                }
                found = found.min(*at);
            }
            let start = lines[done..found].iter().rposition(|&byte| byte == b'\n').map_or(done, |at| done + at + 1);
            if start > done {
                self.kept.resize(self.kept.len() + count_newlines(&lines[done..start]), b'\n');
            }
            done = memchr::memchr(b'\n', &lines[found..]).map_or(lines.len(), |at| found + at + 1);
            canonicalise(&lines[start..], done - start, self.strict_whitespace, &mut self.kept);
        }
    }
}

/// Appends the canonical form of the first `length` bytes of `text`. The rest is only looked at.
fn canonicalise(text: &[u8], length: usize, strict: bool, out: &mut Vec<u8>) {
    // Written without branches, so that the lanes compile to vector instructions.
    let blank = |byte: u8| !strict & is_blank(byte);
    let is_dropped = |byte: u8, next: u8| (blank(byte) & blank(next)) | ((byte == b'\r') & (next == b'\n'));
    let respell = |byte: u8| if blank(byte) { b' ' } else { byte };
    out.reserve(length + LANES);
    let mut at = 0;
    while at < length {
        let Some(window) = text[at..].first_chunk::<{ LANES + 1 }>() else { break };
        let kept: [u8; LANES] = std::array::from_fn(|lane| respell(window[lane]));
        let dropped = std::array::from_fn(|lane| if is_dropped(window[lane], window[lane + 1]) { 0xff } else { 0 });
        let (dropped, end) = (u128::from_le_bytes(dropped), out.len());
        out.extend_from_slice(&kept);
        if dropped == 0 && length - at >= LANES {
            at += LANES;
            continue;
        }
        let before = dropped.trailing_zeros();
        out.truncate(end + (before as usize / 8).min(length - at));
        at += (before + dropped.unbounded_shr(before).trailing_ones()) as usize / 8;
    }
    let tail = (at..length).filter(|&at| !text.get(at + 1).is_some_and(|&next| is_dropped(text[at], next)));
    out.extend(tail.map(|at| respell(text[at])));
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
            let words = ["a", "KEEP", " ", "\t", "\r", "\r\n", "\n", "                   ", "0123456789abcdefgh"];
            let length = if round % 10 == 0 { 3 * BUFFER / 5 } else { round };
            let mut text: String = (0..length).map(|_| words[random.usize(..words.len())]).collect();
            if round == 20 {
                text = text.replace('\n', "");
            }
            text.push_str("KEEP");
            for strict in [false, true] {
                let expected = plainly(&text, strict);
                let mut reader = Reader::new(strict);
                assert_eq!(reader.read(&mut text.as_bytes()).unwrap(), expected.as_bytes());
                let sifted: String = expected
                    .split_inclusive('\n')
                    .map(|line| if line.contains("KEEP") { line } else { "\n" })
                    .collect();
                assert_eq!(reader.sift(&mut text.as_bytes(), &["KEEP", "KEEPER"]).unwrap(), sifted.as_bytes());
            }
        }
    }
}
