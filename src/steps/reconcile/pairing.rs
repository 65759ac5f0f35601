//! Which file of the new render carries on a file of the last one under another path.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rayon::prelude::*;

use super::last::Changed;
use super::likeness::{Index, Match, Outline};
use super::{Lineage, Rendered};
use crate::formats::blueprint::OnConflict;
use crate::formats::tree::TreePath;
use crate::formats::tree::archive::{Origin, Owner, Unapplied};
use crate::support::case;

#[derive(Default)]
pub struct Pairs {
    /// From the old path to the new one.
    pub files: BTreeMap<TreePath, TreePath>,
    /// For a file with no single successor, the files that have some of its text.
    pub heirs: HashMap<TreePath, Vec<TreePath>>,
}

struct Pairing<'a> {
    changed: &'a Changed,
    render: &'a Rendered,
    lineage: &'a Lineage<'a>,
    pairs: Pairs,
    /// The paths that only the new render has, and that have no pair yet.
    free: BTreeSet<&'a TreePath>,
}

pub fn pair(changed: &Changed, render: &Rendered, lineage: &Lineage) -> Pairs {
    let free = changed.iter().filter(|(_, last)| last.is_none()).map(|(path, _)| path).collect();
    let mut pairing = Pairing { changed, render, lineage, pairs: Pairs::default(), free };
    pairing.as_declared();
    pairing.by_origin();
    pairing.by_likeness();
    pairing.pairs
}

impl<'a> Pairing<'a> {
    fn join(&mut self, old: &TreePath, new: &TreePath) {
        self.free.remove(new);
        self.pairs.heirs.remove(old);
        self.pairs.files.insert(old.clone(), new.clone());
    }

    /// The old paths with no pair yet. A file that the owner had first stays where it is.
    fn unpaired(&self) -> Vec<&'a TreePath> {
        let movable = self.changed.iter().filter(|(path, last)| {
            last.as_ref().is_some_and(|last| {
                last.claim.owner != Owner::Shared
                    && !matches!(last.claim.unapplied, Some(Unapplied::InTheWay(_)))
            }) && !self.pairs.files.contains_key(*path)
        });
        movable.map(|(path, _)| path).collect()
    }

    fn is_dropped(&self, path: &TreePath) -> bool {
        !self.render.files.tree.contains_key(path)
    }

    fn may_move(&self, old: &TreePath, new: &TreePath) -> bool {
        let is_owners =
            self.changed[old].as_ref().is_some_and(|last| last.claim.owner == Owner::User);
        let policy = self.render.files.policy(new);
        !is_owners
            || self.render.once.contains(new)
            || (policy.on_disk != OnConflict::Skip && policy.sharing.is_none())
    }

    /// A record of format 1 has no origins, but today's blueprints may still render the path.
    fn last_origin(&self, path: &TreePath) -> Option<&'a Origin> {
        let recorded = self.changed[path].as_ref()?.origin.as_ref();
        recorded.or_else(|| self.lineage.unasked()?.origins.get(path))
    }

    fn as_declared(&mut self) {
        for old in self.unpaired() {
            // A file that is named by itself may leave its path to another.
            let is_replaced = || {
                let last = self.changed[old].as_ref().map(|last| &last.file);
                self.lineage.moved.iter().any(|(from, _)| from == old)
                    && last != self.render.files.tree.get(old)
            };
            let mut targets = self.lineage.declared_targets(old).into_iter();
            let new = targets.find(|new| self.free.contains(new) && self.may_move(old, new));
            if let Some(new) = new.filter(|_| self.is_dropped(old) || is_replaced()) {
                self.join(old, &new);
            }
        }
    }

    /// A path may also pass from one template to another, as when two answers are swapped.
    fn by_origin(&mut self) {
        let origins = &self.render.origins;
        let mut by_origin: HashMap<&Origin, (Vec<&TreePath>, Vec<&TreePath>)> = HashMap::new();
        let mut arriving: Vec<&TreePath> = self.free.iter().copied().collect();
        for old in self.unpaired() {
            let is_known = self.is_dropped(old)
                || self.changed[old].as_ref().is_some_and(|last| last.origin.is_some());
            let origin = is_known.then(|| self.last_origin(old)).flatten();
            if let Some(origin) = origin.filter(|origin| origins.get(old) != Some(origin)) {
                by_origin.entry(origin).or_default().0.push(old);
                arriving.push(old);
            }
        }
        for new in arriving {
            if let Some((_, news)) = origins.get(new).and_then(|origin| by_origin.get_mut(origin)) {
                news.push(new);
            }
        }
        for (olds, news) in by_origin.into_values() {
            match (&olds[..], &news[..]) {
                ([old], [new]) if self.may_move(old, new) => self.join(old, new),
                _ => {}
            }
        }
    }

    fn by_likeness(&mut self) {
        let tree = &self.render.files.tree;
        // A template that is still there, and is only left out now, has not turned into another.
        let is_lost = |path: &&TreePath| {
            let is_left_out = |origin: &Origin| {
                self.lineage.has_template(origin) && !self.render.has_origin(origin)
            };
            self.is_dropped(path) && !self.last_origin(path).is_some_and(is_left_out)
        };
        let lost: Vec<&TreePath> = self.unpaired().into_iter().filter(is_lost).collect();
        if lost.is_empty() {
            return;
        }
        let last = |path: &'a TreePath| Some(Outline::of(path, &self.changed[path].as_ref()?.file));
        let old: Vec<Outline> = lost.par_iter().filter_map(|path| last(path)).collect();
        let gains = |(path, _): (&'a TreePath, _)| {
            let new = Outline::of(path, tree.get(path)?);
            Some(match last(path) {
                Some(last) => new.gained_since(&last),
                None => new,
            })
        };
        let new: Vec<Outline> = self.changed.par_iter().filter_map(gains).collect();
        let items: Vec<_> = old.iter().map(|old| self.last_origin(old.path)).collect();
        let (index, origins) = (Index::new(&new), &self.render.origins);
        let takers: Vec<bool> = new.iter().map(|new| self.free.contains(new.path)).collect();
        let fits =
            |at: usize, new: &TreePath| is_same_item(old[at].path, items[at], origins.get(new));
        let matches = index.successors(&old, |at, to| takers[to] && fits(at, new[to].path));

        let mut split = HashSet::new();
        let mut try_to_join = |pairing: &mut Self, old: &Outline<'a>, new: &Outline| {
            let heirs = index.heirs(old, Some(new));
            if heirs.is_empty() && pairing.may_move(old.path, new.path) {
                pairing.join(old.path, new.path);
            } else if split.insert(old.path) {
                let heirs = [new.path].into_iter().chain(heirs).cloned().collect();
                pairing.pairs.heirs.insert(old.path.clone(), heirs);
            }
        };
        for (old, found) in old.iter().zip(matches) {
            let heirs = match found {
                Match::One(to) => {
                    try_to_join(self, old, &new[to]);
                    continue;
                }
                Match::Tie(tied) => tied.into_iter().map(|to| new[to].path).collect(),
                Match::None => index.heirs(old, None),
            };
            self.pairs.heirs.insert(old.path.clone(), heirs.into_iter().cloned().collect());
        }

        // A file that is too short or too changed to be told by its text goes with its folder.
        let so_far = self.pairs.files.clone();
        let folders = moved_folders(&so_far, self.render);
        for (at, old) in old.iter().enumerate() {
            let target = follow_folders(&folders, old.path).filter(|target| {
                self.free.contains(target)
                    && !self.pairs.files.contains_key(old.path)
                    && fits(at, target)
            });
            if let Some(Ok(to)) =
                target.map(|target| new.binary_search_by(|new| new.path.cmp(&target)))
            {
                try_to_join(self, old, &new[to]);
            }
        }
    }
}

/// One worker's files are much like another's, and never become them.
fn is_same_item(old_path: &TreePath, old: Option<&Origin>, new: Option<&Origin>) -> bool {
    let item = new.and_then(|new| new.item.as_ref());
    match old {
        Some(old) => old.item.as_ref() == item,
        None => item.is_none_or(|item| {
            let words = |text: &str| format!("_{}_", case::snake(text));
            words(old_path.as_str()).contains(&words(item))
        }),
    }
}

/// The folders that are no longer rendered, each with the one that most of its files went to.
pub fn moved_folders<'p>(
    pairs: &'p BTreeMap<TreePath, TreePath>,
    render: &Rendered,
) -> BTreeMap<&'p str, &'p str> {
    let name = |folder: &'p str| folder.rsplit('/').next();
    let mut votes: BTreeMap<&str, BTreeMap<&str, usize>> = BTreeMap::new();
    for (old, new) in pairs {
        for (from, to) in old.folders().rev().zip(new.folders().rev().chain([""])) {
            *votes.entry(from).or_default().entry(to).or_default() += 1;
            if name(from) != name(to) {
                break;
            }
        }
    }
    let winner = |(from, votes): (&'p str, BTreeMap<&'p str, usize>)| {
        let (to, _) = votes.into_iter().max_by_key(|(_, count)| *count)?;
        (!render.has_folder(from)).then_some((from, to))
    };
    votes.into_iter().filter_map(winner).collect()
}

/// Where a path is once the innermost moved folder at or above it has moved.
pub fn follow_folders(folders: &BTreeMap<&str, &str>, path: &TreePath) -> Option<TreePath> {
    let mut innermost_first = [path.as_str()].into_iter().chain(path.folders().rev());
    let (from, to) = innermost_first.find_map(|folder| folders.get_key_value(folder))?;
    path.rebased(from, to)
}
