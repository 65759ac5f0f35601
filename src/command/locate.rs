//! Finds the project that a command is meant for.

use std::path::Path;

use super::Edit;
use crate::formats::blueprint::NAME_VARIABLE;
use crate::formats::record::Record;
use crate::steps::commit::Project;
use crate::support::disk;
use crate::support::error::{Error, Result};
use crate::support::layout::{self, Files, Language, Layout};

/// The nearest folder from `start` upwards that `is_root`, within one git repository.
pub fn nearest(start: &Path, is_root: impl Fn(&Path) -> bool) -> Option<&Path> {
    start.ancestors().find(|at| is_root(at) || at.join(".git").exists()).filter(|at| is_root(at))
}

pub fn open(edit: &Edit) -> Result<Project> {
    let here = disk::resolved(Path::new("."));
    let is_ours = |folder: &Path| Record::exists_in(folder) || Project::was_interrupted(folder);
    let root = match edit {
        // As with cargo, a package inside another project is a project of its own.
        Edit::Add { .. } => nearest(&here, |at| is_ours(at) || !Language::found_in(at).is_empty()),
        _ => nearest(&here, is_ours),
    };
    Project::open(root.unwrap_or(&here))
}

pub fn no_project(folder: &Path) -> Error {
    Error::new(format!("{} is not in a project that groundplan has worked on", folder.display()))
        .help("go to one or name it with `-C DIR`; `groundplan new` and `groundplan add` start one")
}

/// The record that a project would have had, with no blueprints in it.
pub fn adopt(root: &Path, stack: Option<&str>) -> Result<Record> {
    let stack = stack.map_or_else(|| layout::stack_of(root), |stack| Ok(stack.to_owned()))?;
    if let Some(language) = Language::of(&stack)
        && !root.join(language.manifest()).is_file()
    {
        return Err(layout::no_manifest(root, language));
    }
    let folder_name = root.file_name().unwrap_or_default().to_string_lossy();
    let layout = Layout::read(Files::Disk(root), &stack, &folder_name)?;
    let answers = [(NAME_VARIABLE.to_owned(), layout.short_name().into())].into();
    Ok(Record { project: Some(layout), answers, ..Record::new(&stack) })
}
