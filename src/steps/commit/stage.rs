//! Writes the new files, and copies of those they replace, beside the project.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;

use super::journal::Pending;
use super::step::Step;
use crate::formats::tree::{Content, File};
use crate::steps::plan::Action;
use crate::support::disk::{self, Found};
use crate::support::error::{Error, IoContext, Result};

pub fn stage(
    root: &Path,
    pending: &Pending,
    changes: &[Step],
    folders: &BTreeSet<&str>,
    new_folders: &BTreeSet<&str>,
) -> Result<()> {
    for folder in folders {
        fs::create_dir(pending.new.join(folder)).doing("create", &root.join(folder))?;
    }
    let deleted = changes.iter().filter(|change| change.after.is_none());
    let deleted: HashSet<String> =
        deleted.map(|change| change.path.as_str().to_lowercase()).collect();
    changes.par_iter().enumerate().try_for_each(|(index, change)| {
        let target = change.path.below(root);
        let in_new_folder = change.path.folders().any(|folder| new_folders.contains(folder));
        if !in_new_folder
            && change.action != Action::Record
            && !is_as_planned(root, change, &deleted)?
        {
            return Err(Error::new(format!("`{}` changed while this command ran", change.path))
                .help("nothing was changed; run it again"));
        }
        let old = change.like.and_then(|like| fs::metadata(like.below(root)).ok());
        // After a power cut, a merged file must hold the user's lines in one version or the other.
        let sync = matches!(change.action, Action::Merge | Action::Conflict);
        if let Some(before) = change.before {
            keep(&target, before, &pending.old_copy(index)).doing("back up", &target)?;
        }
        if let Some(after) = change.after {
            write(&change.path.below(&pending.new), after, old.as_ref(), sync)
                .doing("write", &target)?;
        }
        Ok(())
    })
}

/// An editor may have saved the file since the plan was made, most of all during a prompt.
fn is_as_planned(root: &Path, change: &Step, deleted: &HashSet<String>) -> Result<bool> {
    match change.before {
        Some(before) => Ok(disk::holds(&change.path.below(root), before).unwrap_or(false)),
        None => Ok(!matches!(disk::read(root, change.path)?, Found::File(_))
            || deleted.contains(&change.path.as_str().to_lowercase())),
    }
}

/// A second name for the old file costs nothing, where the file system has such names.
fn keep(target: &Path, before: &File, copy: &Path) -> io::Result<()> {
    fs::hard_link(target, copy).or_else(|_| match &before.content {
        Content::Link(leads_to) => link(leads_to, copy),
        _ => fs::copy(target, copy).map(drop),
    })
}

/// `like` is the file that this one stands in for, whose permissions it takes.
fn write(path: &Path, file: &File, like: Option<&fs::Metadata>, sync: bool) -> io::Result<()> {
    if let Content::Link(target) = &file.content {
        return link(target, path);
    }
    let mut handle = create(path, file.executable, like.filter(|like| like.is_file()))?;
    handle.write_all(file.content.bytes())?;
    if sync { handle.sync_data() } else { Ok(()) }
}

#[cfg(unix)]
fn create(path: &Path, executable: bool, like: Option<&fs::Metadata>) -> io::Result<fs::File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};

    let mode = like.map_or(if executable { 0o777 } else { 0o666 }, |like| {
        match (like.mode() & 0o7777, executable) {
            (mode, executable) if (mode & 0o100 != 0) == executable => mode,
            (mode, true) => mode | (mode & 0o444) >> 2,
            (mode, false) => mode & !0o111,
        }
    });
    let handle = fs::File::options().write(true).create_new(true).mode(mode).open(path)?;
    if let Some(like) = like {
        // Only root can give a file away, and only root needs to.
        let _ = std::os::unix::fs::fchown(&handle, Some(like.uid()), Some(like.gid()));
        handle.set_permissions(fs::Permissions::from_mode(mode))?;
    }
    Ok(handle)
}

#[cfg(not(unix))]
fn create(path: &Path, _: bool, _: Option<&fs::Metadata>) -> io::Result<fs::File> {
    fs::File::create_new(path)
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(windows)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target.replace('/', "\\"), path)
}
