//! Where commands' output goes, in bounded memory.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, Write};

use tempfile::SpooledTempFile;

const SPOOL_IN_MEMORY: usize = 32 << 20;
const MAX_SPOOL: u64 = 4 << 30;

/// The start and the end of a stream, and its length.
#[derive(Debug, Default)]
pub struct Capture {
    /// The stream's start: all of it, unless it passed the limit.
    pub head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The length of the whole stream.
    pub total: u64,
    limit: usize,
}

impl Capture {
    /// Keeps up to `limit` bytes of each end.
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.limit - self.head.len()));
        self.head.extend(head);
        self.tail.extend(&rest[rest.len().saturating_sub(self.limit)..]);
        self.tail.drain(..self.tail.len().saturating_sub(self.limit));
    }

    /// What was kept, with a note in place of what was not.
    pub fn text(&self) -> String {
        let omitted = self.total - (self.head.len() + self.tail.len()) as u64;
        let note = if omitted > 0 { format!("\n[{omitted} bytes omitted]\n") } else { String::new() };
        let (front, back) = self.tail.as_slices();
        String::from_utf8_lossy(&[&self.head, note.as_bytes(), front, back].concat()).into_owned()
    }
}

/// The whole of a stream that another command will read. A long one moves to a file.
pub struct Spool {
    file: SpooledTempFile,
    pub length: u64,
}

impl Spool {
    pub fn new() -> Self {
        Self { file: SpooledTempFile::new(SPOOL_IN_MEMORY), length: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.length += bytes.len() as u64;
        if self.length > MAX_SPOOL {
            return Err(io::Error::other(format!("over {} GiB piped to or from a built-in command", MAX_SPOOL >> 30)));
        }
        self.file.write_all(bytes)
    }

    pub fn is_long(&self) -> bool {
        self.file.is_rolled()
    }

    pub fn into_reader(mut self) -> io::Result<impl Read + Send> {
        self.file.rewind().map(|()| self.file)
    }
}

/// What one command writes. Its standard output is spooled if the next command is to read it later, else captured.
pub struct Output {
    pub spool: Option<Spool>,
    pub stdout: Capture,
    pub stderr: Capture,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Output {
    pub fn new(limit: usize, spooled: bool) -> Self {
        Self { spool: spooled.then(Spool::new), stdout: Capture::new(limit), stderr: Capture::new(limit) }
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        match (stream, &mut self.spool) {
            (Stream::Stdout, Some(spool)) => spool.push(bytes)?,
            (Stream::Stdout, None) => self.stdout.push(bytes),
            (Stream::Stderr, _) => self.stderr.push(bytes),
        }
        Ok(())
    }
}
