//! Reading a project, one named path at a time. Only a folder that moves is ever walked.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::formats::tree::{File, TreePath};
use crate::support::error::{Error, IoContext, Result};

#[derive(Debug, PartialEq)]
pub enum Found {
    Nothing,
    File(File),
    Folder,
    /// One of the folders above the path is a file.
    Blocked,
}

pub fn read(root: &Path, path: &TreePath) -> Result<Found> {
    let on_disk = path.below(root);
    match fs::symlink_metadata(&on_disk) {
        Ok(metadata) if metadata.is_dir() => Ok(Found::Folder),
        Ok(metadata) => File::read(&on_disk, &metadata).map(Found::File).doing("read", &on_disk),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Found::Nothing),
        Err(cause) if cause.kind() == ErrorKind::NotADirectory => Ok(Found::Blocked),
        Err(cause) => Err(Error::io("read", &on_disk, cause)),
    }
}

/// Whether a path still has this content. A large file is not read into memory a second time.
pub fn holds(path: &Path, file: &File) -> io::Result<bool> {
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_file() {
        return Ok(File::read(path, &metadata)? == *file);
    }
    let (mut reader, mut rest) = (BufReader::new(fs::File::open(path)?), file.content.bytes());
    loop {
        let block = reader.fill_buf()?;
        let length = block.len();
        match rest.strip_prefix(block) {
            Some(after) if length > 0 => rest = after,
            after => return Ok(after.is_some_and(<[u8]>::is_empty)),
        }
        reader.consume(length);
    }
}

/// The files and links at or below a path, except under the names in `skipped`.
pub fn files_below(root: &Path, start: &TreePath, skipped: &[&str]) -> Result<Vec<TreePath>> {
    if !matches!(read(root, start)?, Found::File(_) | Found::Folder) {
        return Ok(Vec::new());
    }
    let walk = WalkDir::new(start.below(root)).follow_root_links(false).sort_by_file_name();
    let is_wanted = |entry: &DirEntry| !skipped.iter().any(|name| entry.file_name() == *name);
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_wanted) {
        let entry = entry.doing("read", &start.below(root))?;
        if !entry.file_type().is_dir() {
            let below = entry.path().strip_prefix(root).unwrap_or(entry.path());
            files.push(TreePath::new(
                &below.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            )?);
        }
    }
    Ok(files)
}

pub fn folders_of<'a>(paths: impl IntoIterator<Item = &'a TreePath>) -> BTreeSet<&'a str> {
    let mut folders = BTreeSet::new();
    for path in paths {
        path.folders().rev().all(|folder| folders.insert(folder));
    }
    folders
}

/// Refuses folders that a link leads out of the project or into `.git`. `root` is canonical.
pub fn check_confined<'a>(root: &Path, folders: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let is_inside = |real: &Path| {
        real.strip_prefix(root).is_ok_and(|inside| inside.iter().all(|part| part != ".git"))
    };
    for folder in folders {
        let on_disk = root.join(folder);
        if on_disk.is_symlink() && !on_disk.canonicalize().is_ok_and(|real| is_inside(&real)) {
            return Err(Error::new(format!("`{folder}` is a link that leads out of the project"))
                .help("groundplan writes only inside the project; make it a real folder"));
        }
    }
    Ok(())
}

/// An absolute path with links and `..` worked out, even if its last parts do not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => resolved(parent).join(name),
        (_, Some(parent), None) => resolved(parent).parent().map_or(path.clone(), Path::to_owned),
        (_, None, _) => path,
    }
}
