//! The list of a commit under way, and how to undo it.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::formats::tree::{RECORD_FOLDER, TreePath};
use crate::support::disk::{self, Found};
use crate::support::error::{Error, IoContext, Result};

const PENDING: &str = ".groundplan/pending";

#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// Each path with the hashes of its file before and after.
    files: Vec<(TreePath, Option<u64>, Option<u64>)>,
    new_folders: Vec<String>,
}

impl Journal {
    pub fn of(changes: &[Step], new_folders: &BTreeSet<&str>) -> Self {
        let entry =
            |change: &Step| (change.path.clone(), change.before.map(hash), change.after.map(hash));
        let new_folders = new_folders.iter().map(|folder| (*folder).to_owned()).collect();
        Self { files: changes.iter().map(entry).collect(), new_folders }
    }
}

fn hash(file: &crate::formats::tree::File) -> u64 {
    file.content.hash() as u64
}

/// The folder in which a commit is staged.
pub struct Pending<'a> {
    root: &'a Path,
    folder: PathBuf,
    pub new: PathBuf,
}

impl<'a> Pending<'a> {
    pub fn of(root: &'a Path) -> Self {
        let folder = root.join(PENDING);
        Self { root, new: folder.join("new"), folder }
    }

    pub fn exists(&self) -> Result<bool> {
        disk::check_confined(self.root, [RECORD_FOLDER, PENDING])?;
        Ok(self.folder.exists())
    }

    pub fn old_copy(&self, index: usize) -> PathBuf {
        self.folder.join(format!("old-{index}"))
    }

    pub fn create(&self) -> Result<()> {
        fs::create_dir_all(&self.new).doing("write to", self.root)
    }

    pub fn begin(&self, journal: &Journal) -> Result<()> {
        let path = self.journal();
        fs::write(&path, serde_json::to_vec(journal).doing("write", &path)?).doing("write", &path)
    }

    pub fn finish(&self) -> Result<()> {
        fs::remove_file(self.journal()).doing("delete", &self.journal())
    }

    /// With the journal gone, whatever is left here is only litter for the next command to clear.
    pub fn clear(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }

    /// Puts the project back as it was. Can itself be cut short and run again.
    pub fn undo(&self) -> Result<Vec<String>> {
        let journal = match fs::read(self.journal()) {
            // A journal that does not parse was being written, so nothing has moved yet.
            Ok(bytes) => serde_json::from_slice::<Journal>(&bytes).ok(),
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(Error::io("read", &self.journal(), cause)),
        };
        let mut notices = Vec::new();
        if let Some(journal) = journal {
            notices.push("a command was cut short here, and has been undone".to_owned());
            self.restore(&journal, &mut notices)?;
            self.finish()?;
        }
        self.clear();
        let _ = fs::remove_dir(self.root.join(RECORD_FOLDER));
        Ok(notices)
    }

    fn restore(&self, journal: &Journal, notices: &mut Vec<String>) -> Result<()> {
        let root = self.root;
        disk::check_confined(root, disk::folders_of(journal.files.iter().map(|(path, ..)| path)))?;
        let now = |path| {
            Ok::<_, Error>(match disk::read(root, path)? {
                Found::File(file) => Some(hash(&file)),
                _ => None,
            })
        };
        for (path, _, after) in journal.files.iter().filter(|(_, before, _)| before.is_none()) {
            if now(path)? == *after {
                fs::remove_file(path.below(root)).doing("delete", &path.below(root))?;
            }
        }
        for folder in journal.new_folders.iter().rev() {
            let _ = fs::remove_dir(TreePath::new(folder)?.below(root));
        }
        for (index, (path, before, after)) in journal.files.iter().enumerate() {
            let (now, target, copy) = (now(path)?, path.below(root), self.old_copy(index));
            if now == *after && before.is_some() && fs::symlink_metadata(&copy).is_ok() {
                fs::create_dir_all(target.parent().unwrap_or(root)).doing("restore", &target)?;
                fs::rename(copy, &target).doing("restore", &target)?;
            } else if now != *before {
                notices.push(format!("{path}: left as it is, since it was edited after that"));
            }
        }
        Ok(())
    }

    fn journal(&self) -> PathBuf {
        self.folder.join("journal")
    }
}
