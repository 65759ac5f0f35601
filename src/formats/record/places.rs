//! Where the owner keeps the generated files that they have moved.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::formats::tree::TreePath;

/// From a rendered file or folder to its place on disk. The innermost entry counts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Places(BTreeMap<TreePath, TreePath>);

impl Places {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where a rendered path is on disk.
    pub fn place(&self, path: &TreePath) -> TreePath {
        let mut innermost_first = [path.as_str()].into_iter().chain(path.folders().rev());
        let entry = innermost_first.find_map(|start| self.0.get_key_value(start));
        entry
            .and_then(|(from, to)| path.rebased(from.as_str(), to.as_str()))
            .unwrap_or(path.clone())
    }

    /// Records that all which is at or below `old` on disk is now at `new`.
    pub fn record_move(&mut self, old: &TreePath, new: &TreePath) {
        let rendered_as =
            self.0.iter().filter_map(|(from, to)| old.rebased(to.as_str(), from.as_str()));
        let rendered_as: Vec<TreePath> =
            rendered_as.chain([old.clone()]).filter(|path| self.place(path) == *old).collect();
        for place in self.0.values_mut() {
            *place = place.rebased(old.as_str(), new.as_str()).unwrap_or(place.clone());
        }
        self.0.extend(rendered_as.into_iter().map(|path| (path, new.clone())));
    }

    /// Passes each entry through `follow`, and forgets those that it ends or that move nothing.
    pub fn revised(
        &self,
        follow: impl Fn(&TreePath, &TreePath) -> Option<(TreePath, TreePath)>,
    ) -> Self {
        let entries: BTreeMap<_, _> =
            self.0.iter().filter_map(|(from, to)| follow(from, to)).collect();
        let mut revised = Self::default();
        // A folder sorts before what is in it.
        for (from, to) in entries {
            if revised.place(&from) != to {
                revised.0.insert(from, to);
            }
        }
        revised
    }
}
