//! Step 7, the only one that writes: all of a plan, or none of it.
//!
//! New files and copies of old ones are staged under `.groundplan/pending/`. A journal then lists
//! what will move, the files move into place, and deleting the journal makes it final. Whoever finds
//! a journal, this command after an error or the next one after a crash, undoes what it lists.

mod journal;
mod lock;
mod stage;
mod step;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use journal::{Journal, Pending};
use step::Step;

use crate::formats::tree::{File, RECORD_FOLDER, TreePath};
use crate::steps::plan::{Action, Change, Plan};
use crate::support::disk::{self, Found};
use crate::support::error::{Error, IoContext, Result};

/// Shared by the commits under way, of which a fleet has several.
static WRITING: RwLock<()> = RwLock::new(());

/// Waits for the commits under way and holds off later ones. For a signal handler to exit under.
pub fn pause() -> RwLockWriteGuard<'static, ()> {
    WRITING.write().unwrap_or_else(PoisonError::into_inner)
}

fn writing() -> RwLockReadGuard<'static, ()> {
    WRITING.read().unwrap_or_else(PoisonError::into_inner)
}

/// A project folder that is whole and that no other command is working in.
pub struct Project {
    root: PathBuf,
    _lock: fs::File,
    /// What had to be done about a command that was cut short.
    pub notices: Vec<String>,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let root = folder.canonicalize().doing("open", folder)?;
        let lock = lock::acquire(&root)?;
        let _writing = writing();
        let pending = Pending::of(&root);
        let mut notices = Vec::new();
        if pending.exists()? {
            notices = pending.undo()?;
        }
        Ok(Self { root, _lock: lock, notices })
    }

    /// Whether a command was cut short in this folder.
    pub fn was_interrupted(folder: &Path) -> bool {
        Pending::of(folder).exists().unwrap_or(true)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the folder that holds the plan's saved files, if it has any.
    pub fn commit(&self, plan: &Plan) -> Result<Option<TreePath>> {
        let backup = (!plan.saved.is_empty()).then(|| free_backup_folder(&self.root));
        let backups = match &backup {
            Some(folder) => backups(folder, &plan.saved)?,
            None => Vec::new(),
        };
        let changes = step::steps(backups.iter().chain(&plan.changes));
        if changes.is_empty() {
            return Ok(None);
        }
        let _writing = writing();
        let pending = Pending::of(&self.root);
        if let Err(error) = self.write(&pending, &changes, &plan.folders) {
            return Err(match pending.undo() {
                Ok(_) => error.help("nothing was changed"),
                Err(_) => error.help("the next groundplan command here will undo what was begun"),
            });
        }
        pending.clear();
        Ok(backup)
    }

    fn write(&self, pending: &Pending, changes: &[Step], empty: &[TreePath]) -> Result<()> {
        let root = &self.root;
        let written = || changes.iter().filter(|change| change.after.is_some());
        let is_possible = |folder: &&TreePath| {
            matches!(disk::read(root, folder), Ok(Found::Nothing | Found::Folder))
        };
        let empty: Vec<&TreePath> = empty.iter().filter(is_possible).collect();
        let mut folders =
            disk::folders_of(written().map(|change| change.path).chain(empty.iter().copied()));
        folders.extend(empty.iter().map(|folder| folder.as_str()));
        pending.create()?;
        let new_folders = missing(root, &folders);
        disk::check_confined(root, folders.difference(&new_folders).copied())?;
        let (staged, journal) = rayon::join(
            || stage::stage(root, pending, changes, &folders, &new_folders),
            || Journal::of(changes, &new_folders),
        );
        staged.and_then(|()| pending.begin(&journal))?;

        let deleted = || changes.iter().filter(|change| change.after.is_none());
        for path in deleted().map(|change| change.path.below(root)) {
            fs::remove_file(&path).doing("delete", &path)?;
        }
        let emptied = disk::folders_of(deleted().map(|change| change.path));
        for folder in emptied.iter().rev().filter(|folder| !folders.contains(**folder)) {
            // This fails, as it should, for a folder that still holds something.
            let _ = fs::remove_dir(root.join(folder));
        }

        // A new folder moves in whole, so that a new project takes a handful of renames.
        let top = |path: &TreePath| -> String {
            let new_folder = path.folders().find(|folder| new_folders.contains(folder));
            new_folder.unwrap_or(path.as_str()).to_owned()
        };
        let empty = empty.into_iter().filter(|folder| new_folders.contains(folder.as_str()));
        for moved in
            written().map(|change| change.path).chain(empty).map(top).collect::<BTreeSet<_>>()
        {
            let target = root.join(&moved);
            fs::rename(pending.new.join(&moved), &target).doing("write", &target)?;
        }
        pending.finish()
    }
}

fn missing<'a>(root: &Path, folders: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
    let mut missing = BTreeSet::new();
    for &folder in folders {
        let parent = folder.rsplit_once('/').map(|(parent, _)| parent);
        if parent.is_some_and(|parent| missing.contains(parent)) || !root.join(folder).is_dir() {
            missing.insert(folder);
        }
    }
    missing
}

fn free_backup_folder(root: &Path) -> TreePath {
    let mut candidates = (1u64..).map(|number| TreePath::in_record(&format!("backup/{number}")));
    let free = candidates.find(|folder| fs::symlink_metadata(folder.below(root)).is_err());
    free.unwrap_or_else(|| TreePath::in_record("backup"))
}

/// A saved file may be one that git ignores for its secrets, so git ignores the backup too.
fn backups(folder: &TreePath, saved: &[(TreePath, File)]) -> Result<Vec<Change>> {
    let files = saved.iter().map(|(path, file)| (format!("{folder}/files/{path}"), file.clone()));
    let create = |(path, file): (String, File)| {
        let path = TreePath::new(&path)?;
        Ok(Change::new(path, Action::Record, None, Some(file)))
    };
    files.chain([(format!("{folder}/.gitignore"), File::plain("*\n"))]).map(create).collect()
}

/// Creates a folder for a new project, runs `fill`, and on failure takes the folder away again.
pub fn in_new_folder<T>(folder: &Path, fill: impl FnOnce(&Project) -> Result<T>) -> Result<T> {
    let created: Vec<&Path> = folder.ancestors().take_while(|above| !above.exists()).collect();
    let result = fs::create_dir_all(folder)
        .doing("create", folder)
        .and_then(|()| fill(&Project::open(folder)?));
    if result.is_err() {
        created.iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
    result
}

/// Refuses a folder that holds more than a `.git`.
pub fn check_empty(folder: &Path) -> Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        entries => entries.doing("use", folder)?,
    };
    let is_leftover = |entry: &fs::DirEntry| {
        entry.file_name() == RECORD_FOLDER
            && fs::read_dir(entry.path()).is_ok_and(|mut inside| inside.next().is_none())
    };
    let names =
        entries.flatten().filter(|entry| !is_leftover(entry)).map(|entry| entry.file_name());
    match names.filter(|name| name != ".git" && name != ".DS_Store").min() {
        None => Ok(()),
        Some(name) => {
            Err(Error::new(format!("{} is not empty: it holds {name:?}", folder.display()))
                .help("choose another folder, or add to the project there with `groundplan add`"))
        }
    }
}
