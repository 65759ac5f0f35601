//! Step 6: what a command would do, as data. A dry run, a diff and a commit all read this.

use std::fmt;

use serde::Serialize;
use similar::TextDiff;

use crate::tree::{File, TreePath};

#[derive(Debug, Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// Files that the user has to settle by hand.
    pub conflicts: Vec<TreePath>,
    /// Versions that lose out, to be kept in a backup folder.
    pub saved: Vec<(TreePath, File)>,
    pub notices: Vec<String>,
}

#[derive(Debug)]
pub struct Change {
    pub path: TreePath,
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

impl Plan {
    /// The changes to the user's project, without the bookkeeping.
    pub fn visible_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.action != Action::Record)
    }

    pub fn diff(&self) -> String {
        let one =
            |change: &Change| diff(&change.path, change.before.as_ref(), change.after.as_ref());
        self.visible_changes().map(one).collect()
    }
}

/// A unified diff of one file.
pub fn diff(path: &TreePath, before: Option<&File>, after: Option<&File>) -> String {
    let name = |side: &str, file: Option<&File>| match file {
        Some(_) => format!("{side}/{path}"),
        None => "/dev/null".to_owned(),
    };
    let (old_name, new_name) = (name("a", before), name("b", after));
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
