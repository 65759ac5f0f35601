//! What follows from a folder's move: for the owner's own moves, and for the owner's own files.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::Rendered;
use super::last::Changed;
use super::pairing::{Pairs, follow_folders, moved_folders};
use crate::formats::record::Places;
use crate::formats::tree::TreePath;
use crate::steps::plan::Plan;
use crate::support::disk;
use crate::support::error::{Error, Result};

/// What tools keep for themselves.
const CACHES: [&str; 8] = [
    ".DS_Store",
    ".git",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".venv",
    "__pycache__",
    "node_modules",
];

/// The owner's moves, for the paths of the new render.
pub fn carry_places(
    places: &Places,
    changed: &Changed,
    pairs: &Pairs,
    render: &Rendered,
) -> Result<Places> {
    if places.is_empty() {
        return Ok(Places::default());
    }
    let (tree, folders) = (&render.files.tree, moved_folders(&pairs.files, render));
    // The owner never moved these, so a folder that holds one takes over no other folder's place.
    let arrivals: HashSet<&TreePath> = pairs.files.values().collect();
    let is_staying = |path: &&TreePath| {
        !arrivals.contains(path) && changed.get(*path).is_none_or(Option::is_some)
    };
    let occupied = disk::folders_of(tree.keys().filter(is_staying));
    let is_rendered = |path: &TreePath| tree.contains_key(path) || render.has_folder(path.as_str());
    let carried = places.revised(|from, to| {
        let from = match (pairs.files.get(from), folders.get(from.as_str())) {
            (Some(new), _) => new.clone(),
            (None, Some(folder)) if occupied.contains(folder) => return None,
            (None, Some(folder)) => TreePath::new(folder).ok()?,
            _ if changed.contains_key(from) && !is_rendered(from) => return None,
            // Even a folder that is empty for now keeps its place, as another branch may add to it.
            _ => return Some((from.clone(), to.clone())),
        };
        // A file that was only renamed within its folder goes along with that folder.
        let inside = to.folders().next_back().and_then(|folder| TreePath::new(folder).ok());
        let along = inside
            .and_then(|old| to.rebased(old.as_str(), follow_folders(&folders, &old)?.as_str()));
        Some((from, along.unwrap_or(to.clone())))
    });
    let mut taken = BTreeMap::new();
    for path in tree.keys() {
        let place = carried.place(path);
        if let Some(other) = taken.insert(place.clone(), path) {
            let message =
                format!("the generated `{other}` and `{path}` would both be at `{place}`");
            return Err(Error::new(message).help("choose another place with `groundplan move`"));
        }
    }
    Ok(carried)
}

/// Makes a conflict of each file that stays behind in a folder that has moved.
pub fn report_left_behind(
    plan: &mut Plan,
    root: &Path,
    pairs: &Pairs,
    render: &Rendered,
    [old_places, new_places]: [&Places; 2],
    leaving: &[&TreePath],
) -> Result<()> {
    let folders = moved_folders(&pairs.files, render);
    if folders.is_empty() {
        return Ok(());
    }
    let changed = plan.changes.iter().flat_map(|change| change.from.iter().chain([&change.path]));
    let conflicts = plan.conflicts.iter().map(|conflict| &conflict.path);
    let mut known: HashSet<TreePath> =
        changed.chain(conflicts).chain(leaving.iter().copied()).cloned().collect();
    known.extend(render.files.tree.keys().map(|path| new_places.place(path)));
    let mut walked = HashSet::new();
    for (from, to) in folders {
        let from = old_places.place(&TreePath::new(from)?);
        let to = TreePath::new(to).map_or(".".to_owned(), |to| new_places.place(&to).to_string());
        if from.as_str() == to || from.folders().any(|above| walked.contains(above)) {
            continue;
        }
        for path in disk::files_below(root, &from, &CACHES)? {
            if !known.contains(&path) {
                let why = format!("it is left behind, since `{from}` has moved to `{to}`");
                plan.conflict(path, why + "; move it there, or delete it");
            }
        }
        walked.insert(from.to_string());
    }
    Ok(())
}
