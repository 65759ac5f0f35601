//! Reads a text file a block at a time, so that a huge one is never in memory whole.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;

const BLOCK_BYTES: u64 = 128 << 10;

/// The error for a file that is text, but not in an encoding that the tools read.
pub const UTF16: &str = "the file is in UTF-16, and only UTF-8 can be read";

pub struct TextFile {
    reader: BufReader<File>,
    block: Vec<u8>,
    line: usize,
}

impl TextFile {
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for its other end.
        anyhow::ensure!(path.is_file(), "not a regular file");
        Ok(Self {
            reader: BufReader::new(File::open(path)?),
            block: Vec::with_capacity(BLOCK_BYTES as usize),
            line: 1,
        })
    }

    /// The next block and the number of its first line.
    ///
    /// Only a very long line spans two blocks. The second then repeats `overlap` bytes of it.
    pub fn next_block(&mut self, overlap: usize) -> Result<Option<(usize, &[u8])>> {
        if self.reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.line += self.block.iter().filter(|byte| **byte == b'\n').count();
        let tail = self.block.iter().rev().take(overlap);
        let repeated = tail.take_while(|byte| **byte != b'\n').count();
        self.block.drain(..self.block.len() - repeated);
        let mut part = self.reader.by_ref().take(BLOCK_BYTES);
        if part.read_to_end(&mut self.block)? as u64 == BLOCK_BYTES {
            part.set_limit(BLOCK_BYTES);
            part.read_until(b'\n', &mut self.block)?;
        }
        let is_utf16 = matches!(self.block[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        anyhow::ensure!(!(is_utf16 && self.line == 1), UTF16);
        anyhow::ensure!(!self.block.contains(&0), "not a text file");
        Ok(Some((self.line, &self.block)))
    }
}
