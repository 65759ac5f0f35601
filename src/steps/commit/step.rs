//! A plan as what happens at each path. A move is two steps: one path loses a file, one gains it.

use std::collections::BTreeMap;

use crate::formats::tree::{File, TreePath};
use crate::steps::plan::{Action, Change};

pub struct Step<'a> {
    pub path: &'a TreePath,
    pub action: Action,
    pub before: Option<&'a File>,
    pub after: Option<&'a File>,
    /// The file that `after` stands in for, whose permissions it takes.
    pub like: Option<&'a TreePath>,
}

pub fn steps<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<Step<'a>> {
    let mut steps: BTreeMap<&TreePath, Step> = BTreeMap::new();
    let idle = |path| Step { path, action: Action::Delete, before: None, after: None, like: None };
    for change in changes {
        let from = change.from.as_ref().unwrap_or(&change.path);
        if let Some(before) = &change.before {
            steps.entry(from).or_insert(idle(from)).before = Some(before);
        }
        if let Some(after) = &change.after {
            let step = steps.entry(&change.path).or_insert(idle(&change.path));
            (step.action, step.after) = (change.action, Some(after));
            step.like = change.before.as_ref().map(|_| from);
        }
    }
    steps.into_values().collect()
}
