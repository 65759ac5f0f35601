//! The part of the disk that tools may see: one folder, less its hidden and git-ignored files.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ignore::{DirEntry, WalkBuilder};

const BLOCK_BYTES: u64 = 128 << 10;

pub struct Workspace<'a> {
    /// Canonical, so that a prefix test tells inside from outside.
    pub root: &'a Path,
}

impl Workspace<'_> {
    /// The real place of a visible file or folder.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let target = self.root.join(path).canonicalize().ok();
        let visible = target.filter(|target| {
            target.starts_with(self.root) && self.walk(target).any(|entry| entry.path() == target)
        });
        // One message for every cause, so that it tells nothing about files out of sight.
        visible.with_context(|| format!("{path} is missing, hidden or outside the workspace"))
    }

    /// The visible regular files at or under `place`, in order of name. Links are not followed.
    pub fn files(&self, place: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let is_file = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_file());
        self.walk(place).filter(is_file).map(DirEntry::into_path)
    }

    /// A path as the model sees and cites it.
    pub fn name(&self, path: &Path) -> String {
        let relative = path.strip_prefix(self.root).unwrap_or(path);
        let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
        parts.join("/")
    }

    /// Always starts from the root, so that a place inside an ignored folder is never reached.
    fn walk(&self, place: &Path) -> impl Iterator<Item = DirEntry> + use<> {
        let place = place.to_owned();
        // Ignore files above the workspace hold up to the top of its repository, if it is in one.
        let is_in_repository = self.root.ancestors().any(|it| it.join(".git").exists());
        WalkBuilder::new(self.root)
            .standard_filters(false)
            .git_ignore(true)
            .git_exclude(true)
            .parents(true)
            .require_git(is_in_repository)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(move |entry| {
                // The walker's own test for hidden files gives way to a `!` line in .gitignore.
                let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                !is_hidden && (entry.path().starts_with(&place) || place.starts_with(entry.path()))
            })
            .build()
            .flatten()
    }
}

/// Reads a text file a block at a time, so that a huge one is never in memory whole.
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
        anyhow::ensure!(!self.block.contains(&0), "not a text file");
        Ok(Some((self.line, &self.block)))
    }
}
