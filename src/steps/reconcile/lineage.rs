//! What is known about how the new render came of the last one.

use std::collections::{BTreeSet, HashSet};
use std::sync::OnceLock;

use crate::formats::tree::archive::Origin;
use crate::formats::tree::{Tree, TreePath};
use crate::steps::catalogue::Entry;
use crate::steps::render::{Origins, Render};
use crate::support::secret::Secrets;

/// A whole render, with the template that each file came from.
#[derive(Default)]
pub struct Rendered {
    pub files: Render,
    pub origins: Origins,
    /// The files that are created and then left to the owner.
    pub once: BTreeSet<TreePath>,
    /// Folders to create even if no file lands in them.
    pub folders: Vec<TreePath>,
    pub secrets: Secrets,
    in_use: OnceLock<HashSet<Origin>>,
}

impl Rendered {
    pub fn new(files: Render, origins: Origins) -> Self {
        Self { files, origins, ..Self::default() }
    }

    pub(super) fn has_origin(&self, origin: &Origin) -> bool {
        self.in_use.get_or_init(|| self.origins.values().cloned().collect()).contains(origin)
    }

    pub(super) fn has_folder(&self, folder: &str) -> bool {
        let inside = format!("{folder}/");
        let from = (std::ops::Bound::Included(inside.as_str()), std::ops::Bound::Unbounded);
        let next = self.files.tree.range::<str, _>(from).next();
        next.is_some_and(|(path, _)| path.as_str().starts_with(&inside))
    }
}

/// Makes a render, which few commands turn out to need.
pub type Renderer<'a> = &'a (dyn Fn() -> Option<Rendered> + Sync);

#[derive(Default)]
pub struct Lineage<'a> {
    /// The project's blueprints, and those that are just leaving it.
    blueprints: Vec<&'a Entry>,
    /// What the blueprints say has moved.
    pub moved: Vec<(TreePath, TreePath)>,
    /// If the command changes answers or blueprints: the render without that change.
    render_unasked: Option<Renderer<'a>>,
    unasked: OnceLock<Option<Rendered>>,
    /// After git has merged branches that changed one list: what each of them renders.
    pub(super) branches: Vec<Tree>,
}

impl<'a> Lineage<'a> {
    pub fn new(
        blueprints: Vec<&'a Entry>,
        render_unasked: Option<Renderer<'a>>,
        branches: Vec<Tree>,
    ) -> Self {
        Self { blueprints, render_unasked, branches, ..Self::default() }
    }

    pub(super) fn unasked(&self) -> Option<&Rendered> {
        self.unasked.get_or_init(self.render_unasked?).as_ref()
    }

    /// Whether the command itself, and not just a newer blueprint, changes this file.
    pub(super) fn is_asked_for(&self, path: &TreePath, render: &Rendered) -> bool {
        let is_same =
            |unasked: &Rendered| unasked.files.tree.get(path) == render.files.tree.get(path);
        self.render_unasked.is_some() && !self.unasked().is_some_and(is_same)
    }

    pub(super) fn has_template(&self, origin: &Origin) -> bool {
        let mut homes = self.blueprints.iter().filter(|entry| entry.id == origin.blueprint);
        homes.any(|entry| entry.folder.read(&origin.template).is_ok())
    }

    /// Where the `moved` entries lead from a path, the most exact first. A project may be several
    /// versions behind, so one entry can lead on to another.
    pub(super) fn declared_targets(&self, path: &TreePath) -> Vec<TreePath> {
        let mut targets = vec![path.clone()];
        let mut used = HashSet::new();
        let mut next = 0;
        while let Some(path) = targets.get(next).cloned() {
            let mut steps: Vec<(usize, TreePath)> = Vec::new();
            for (index, (from, to)) in self.moved.iter().enumerate() {
                let target = path.rebased(from.as_str(), to.as_str());
                if let Some(target) = target.filter(|_| used.insert(index)) {
                    steps.push((from.as_str().len(), target));
                }
            }
            steps.sort_by_key(|(length, _)| std::cmp::Reverse(*length));
            targets.extend(steps.into_iter().map(|(_, target)| target));
            next += 1;
        }
        targets.split_off(1)
    }
}
