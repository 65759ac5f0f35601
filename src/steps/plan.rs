//! Step 6: what a command would do, as data. A dry run, a diff and a commit all read this.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use similar::TextDiff;

use crate::formats::tree::{File, TreePath};
use crate::support::error::{Error, Place};

pub const OVERLAP: &str = "your edits and the blueprints' overlap; keep the lines you want, and \
    delete the `<<<<<<<` and `>>>>>>>` markers";

#[derive(Debug, Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// Folders to make along with the changes. Git keeps no empty one, so a missing one is no change.
    pub folders: Vec<TreePath>,
    pub conflicts: Vec<Conflict>,
    /// Versions that lose out, to be kept in a backup folder.
    pub saved: Vec<(TreePath, File)>,
    /// For each file with secrets, what a diff shows in place of `before` and `after`.
    pub masked: HashMap<TreePath, [Option<File>; 2]>,
    pub notices: Vec<String>,
}

/// Something that could not be done, and that the user has to settle by hand.
#[derive(Debug)]
pub struct Conflict {
    pub path: TreePath,
    /// What is wrong with the file, and what to do about it.
    pub why: String,
    pub place: Option<Place>,
}

#[derive(Debug)]
pub struct Change {
    pub path: TreePath,
    /// If the file moves, the path at which `before` is.
    pub from: Option<TreePath>,
    pub action: Action,
    pub before: Option<File>,
    pub after: Option<File>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Replace,
    Merge,
    Conflict,
    Delete,
    /// Groundplan's own bookkeeping.
    Record,
}

impl Conflict {
    pub fn to_error(&self) -> Error {
        Error::new(format!("{}: {}", self.path, self.why)).at(self.place.clone())
    }
}

impl Change {
    pub fn new(path: TreePath, action: Action, before: Option<File>, after: Option<File>) -> Self {
        Self { path, from: None, action, before, after }
    }

    /// The word for it in the output.
    pub fn verb(&self) -> String {
        match (&self.from, self.action) {
            (Some(_), Action::Replace | Action::Merge) => "move".to_owned(),
            (_, action) => action.to_string(),
        }
    }

    fn diff(&self, masked: Option<&[Option<File>; 2]>) -> String {
        let (before, after) = match masked {
            Some([before, after]) => (before.as_ref(), after.as_ref()),
            None => (self.before.as_ref(), self.after.as_ref()),
        };
        match &self.from {
            Some(from) if before == after => {
                format!("rename from {from}\nrename to {}\n", self.path)
            }
            from => diff_between([from.as_ref().unwrap_or(&self.path), &self.path], before, after),
        }
    }
}

impl Plan {
    pub fn conflict(&mut self, path: TreePath, why: impl Into<String>) {
        self.conflicts.push(Conflict { path, why: why.into(), place: None });
    }

    /// The changes to the user's project, without the bookkeeping.
    pub fn visible_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.action != Action::Record)
    }

    pub fn diff(&self) -> String {
        self.visible_changes().map(|change| change.diff(self.masked.get(&change.path))).collect()
    }
}

/// A unified diff of one file.
pub fn diff(path: &TreePath, before: Option<&File>, after: Option<&File>) -> String {
    diff_between([path, path], before, after)
}

fn diff_between(
    [from, path]: [&TreePath; 2],
    before: Option<&File>,
    after: Option<&File>,
) -> String {
    let name = |side: &str, path: &TreePath, file: Option<&File>| match file {
        Some(_) => format!("{side}/{path}"),
        None => "/dev/null".to_owned(),
    };
    let (old_name, new_name) = (name("a", from, before), name("b", path, after));
    let [Some(old), Some(new)] = [before, after].map(|file| file.map_or(Some(""), File::text))
    else {
        return format!("Binary files or links {old_name} and {new_name} differ\n");
    };
    let hunks = TextDiff::from_lines(old, new).unified_diff().to_string();
    let mode = match (before, after) {
        (Some(old), Some(new)) if old.executable != new.executable => {
            format!("The run bit of {path} is now {}\n", if new.executable { "on" } else { "off" })
        }
        _ => String::new(),
    };
    format!("{mode}--- {old_name}\n+++ {new_name}\n{hunks}")
}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
