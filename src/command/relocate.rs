//! `move`: puts a generated file or folder elsewhere, or records that it has been put there.
//!
//! It renders nothing, so it works however far the blueprints have moved on. The last render is
//! reconciled with itself, under the new places.

use std::collections::HashSet;
use std::path::Path;

use super::{Edit, Outcome, locate};
use crate::formats::record::Record;
use crate::formats::tree::TreePath;
use crate::steps::plan::{Action, Change, Plan};
use crate::steps::reconcile::{self, Command, Existing, Last, Lineage, Rules};
use crate::support::disk::{self, Found};
use crate::support::error::{Error, Result};

pub fn relocate(old: &Path, new: &Path, dry_run: bool) -> Result<Outcome> {
    let project = locate::open(&Edit::Update)?;
    let root = project.root();
    if !Record::exists_in(root) {
        return Err(locate::no_project(root));
    }
    let (recorded, last) = (Record::read(root)?, Last::read(root)?);
    if !recorded.branches.is_empty() {
        return Err(
            Error::new("two branches have been merged here").help("run `groundplan update` first")
        );
    }
    let places: Vec<TreePath> =
        last.archive().paths().map(|path| recorded.moved.place(path)).collect();
    let old = in_project(root, old)?;
    let is_file = places.contains(&old) || matches!(disk::read(root, &old)?, Found::File(_));
    let new = match is_file && (new.is_dir() || new.to_string_lossy().ends_with('/')) {
        true => in_project(root, &new.join(old.file_name()))?,
        false => in_project(root, new)?,
    };
    if new.rebased(old.as_str(), old.as_str()).is_some() {
        return Err(Error::new(format!("`{old}` cannot move into itself")));
    }

    let mut record = recorded.clone().upgraded();
    let mut plan = match last.archive().kept()?.get(&old) {
        Some(base) if places.contains(&new) => {
            let mut plan = Plan::default();
            reconcile::carry_edits(
                &mut plan,
                root,
                (&old, base),
                &new,
                last.archive().has_secrets(),
            )
            .map(|()| plan)?
        }
        _ => {
            check_movable(root, &old, &new, &places)?;
            record.moved.record_move(&old, &new);
            let (render, _) = last.unpack()?;
            let existing =
                Existing { root, record: Some(&recorded), last, lineage: Lineage::default() };
            let rules = Rules { force: false, command: Command::Move };
            let mut plan = reconcile::reconcile(Some(existing), &mut record, render, rules)?;
            plan.changes.extend(owners_files(root, &old, &new, &places)?);
            plan
        }
    };
    plan.notices.splice(..0, project.notices.clone());
    let mut outcome = Outcome::from_record(root, record, plan);
    if !dry_run {
        outcome.backup = project.commit(&outcome.plan)?;
    }
    Ok(outcome)
}

/// A link at the end of the path is what moves, so it is not followed.
fn in_project(root: &Path, typed: &Path) -> Result<TreePath> {
    let absolute = match (typed.parent(), typed.file_name()) {
        (Some(folder), Some(name)) => disk::resolved(&Path::new(".").join(folder)).join(name),
        _ => disk::resolved(typed),
    };
    let outside = || Error::new(format!("`{}` is not inside the project", typed.display()));
    let inside = absolute.strip_prefix(root).map_err(|_| outside())?;
    let path = TreePath::new(&inside.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))?;
    if path.is_in_record() {
        return Err(Error::new(format!("`{path}` is inside the project's record")));
    }
    Ok(path)
}

fn check_movable(root: &Path, old: &TreePath, new: &TreePath, places: &[TreePath]) -> Result<()> {
    let moving = |place: &TreePath| place.rebased(old.as_str(), new.as_str());
    let targets: Vec<TreePath> = places.iter().filter_map(moving).collect();
    if targets.is_empty() {
        return Err(Error::new(format!("`{old}` is no generated file, and holds none"))
            .suggest(old.as_str(), places.iter().map(TreePath::as_str)));
    }
    let exists = |path: &TreePath| path.below(root).symlink_metadata().is_ok();
    if !exists(old) && !targets.iter().any(exists) {
        return Err(Error::new(format!("`{old}` is gone, and is not at `{new}` either"))
            .help("name the path that you moved it to"));
    }
    Ok(())
}

/// The owner's own files in a folder move with it.
fn owners_files(
    root: &Path,
    old: &TreePath,
    new: &TreePath,
    generated: &[TreePath],
) -> Result<Vec<Change>> {
    let generated: HashSet<&TreePath> = generated.iter().collect();
    let mut changes = Vec::new();
    for from in
        disk::files_below(root, old, &[])?.into_iter().filter(|path| !generated.contains(path))
    {
        let (Some(path), Found::File(file)) =
            (from.rebased(old.as_str(), new.as_str()), disk::read(root, &from)?)
        else {
            continue;
        };
        if disk::read(root, &path)? != Found::Nothing || generated.contains(&path) {
            return Err(Error::new(format!("`{from}` cannot move, since `{path}` is taken"))
                .help("move that away first"));
        }
        let (before, after) = (Some(file.clone()), Some(file));
        changes.push(Change { path, from: Some(from), action: Action::Merge, before, after });
    }
    Ok(changes)
}
