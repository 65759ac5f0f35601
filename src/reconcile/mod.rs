//! Step 5: what the last render, the new render and the disk together call for.

mod file;
mod last;

use std::collections::HashSet;
use std::path::Path;

use file::{Case, Outcome, Verdict};
use last::Difference;
pub use last::Last;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::disk::{self, Found};
use crate::error::{Error, Result};
use crate::layout;
use crate::plan::{Action, Change, Plan};
use crate::record::{self, Record};
use crate::render::Render;
use crate::tree::archive::{self, Claim, Claims, Owner};
use crate::tree::{File, RECORD_FOLDER, TreePath};

#[derive(Debug, Clone, Copy, Default)]
pub struct Rules {
    pub force: bool,
    /// Whether an edited file that is no longer rendered stops the command.
    pub removing: bool,
}

/// A project on disk. One that groundplan has not worked on yet has no record and an empty render.
pub struct Existing<'a> {
    pub root: &'a Path,
    pub record: Option<&'a Record>,
    pub last: Last,
}

pub fn reconcile(
    existing: Option<Existing>,
    record: &Record,
    mut render: Render,
    rules: Rules,
) -> Result<Plan> {
    let mut plan = Plan::default();
    let (root, recorded) = existing.as_ref().map(|project| (project.root, project.record)).unzip();
    let Difference { paths, claims: old_claims, stored } =
        existing.map(|project| project.last.compare(&render.tree)).transpose()?.unwrap_or_default();
    let is_new_render = stored.is_none() || !paths.is_empty();
    if is_new_render {
        plan.notices.append(&mut render.notices);
    }

    let (mut claims, mut as_rendered) = (old_claims.clone(), Vec::new());
    match root {
        Some(root) => {
            for (path, verdict) in verdicts(root, paths, &old_claims, &render, rules)? {
                as_rendered.extend(note(&mut plan, &mut claims, path, verdict));
            }
        }
        None => as_rendered.extend(render.tree.keys().map(|path| (path.clone(), None))),
    }
    note_sharing(&mut claims, &render);

    // The render's files move into the plan, so its text is taken first.
    let text =
        (is_new_render || claims != old_claims).then(|| archive::write(&render.tree, &claims));
    for (path, before) in as_rendered {
        let action = if before.is_some() { Action::Replace } else { Action::Create };
        let after = render.tree.remove(&path);
        plan.changes.push(Change { path, action, before, after });
    }
    plan.changes.sort_by(|one, other| one.path.cmp(&other.path));
    plan.changes.extend(text.map(|text| bookkeeping(record::RENDER_FILE, stored, text)));
    keep_record(&mut plan, root, recorded.flatten(), record).map(|()| plan)
}

fn bookkeeping(name: &str, before: Option<File>, text: String) -> Change {
    let (path, after) = (TreePath::in_record(name), Some(File::plain(text)));
    Change { path, action: Action::Record, before, after }
}

fn keep_record(
    plan: &mut Plan,
    root: Option<&Path>,
    old: Option<&Record>,
    new: &Record,
) -> Result<()> {
    // A newer groundplan that changes nothing else does not sign the record either.
    let is_same = |old: &Record| *new == Record { generator: new.generator.clone(), ..old.clone() };
    if plan.changes.is_empty() && old.is_some_and(is_same) {
        return Ok(());
    }
    let on_disk = |name: &str| {
        Ok(match root.map(|root| disk::read(root, &TreePath::in_record(name))).transpose()? {
            Some(Found::File(file)) => Some(file),
            _ => None,
        })
    };
    plan.changes.push(bookkeeping(
        record::PROJECT_FILE,
        on_disk(record::PROJECT_FILE)?,
        new.text()?,
    ));
    let (name, text) = record::GIT_ATTRIBUTES;
    if on_disk(name)?.is_none() {
        plan.changes.push(bookkeeping(name, None, text.into()));
    }
    Ok(())
}

/// Puts a verdict into the plan. Returns the path and its old file if it takes the render's file.
fn note(
    plan: &mut Plan,
    claims: &mut Claims,
    path: TreePath,
    verdict: Verdict,
) -> Option<(TreePath, Option<File>)> {
    let Verdict { outcome, before, claim, notices, saved } = verdict;
    plan.notices.extend(notices.into_iter().map(|notice| format!("{path}: {notice}")));
    plan.saved.extend(saved.map(|file| (path.clone(), file)));
    claims.insert(path.clone(), claim);
    let (action, after) = match outcome {
        Outcome::Leave => return None,
        Outcome::AsRendered => return Some((path, before)),
        Outcome::Write(action, after) => (action, after),
    };
    if action == Action::Conflict {
        plan.conflicts.push(path.clone());
    }
    if before != after {
        plan.changes.push(Change { path, action, before, after });
    }
    None
}

fn note_sharing(claims: &mut Claims, render: &Render) {
    let unshared = claims.values_mut().filter(|claim| claim.owner != Owner::Shared);
    unshared.for_each(|claim| claim.sharing = None);
    for (path, sharing) in render.shared_paths() {
        claims.entry(path.clone()).or_default().sharing = Some(sharing);
    }
    claims.retain(|_, claim| *claim != Claim::default());
}

fn verdicts(
    root: &Path,
    paths: Vec<(TreePath, Option<File>)>,
    claims: &Claims,
    render: &Render,
    rules: Rules,
) -> Result<Vec<(TreePath, Verdict)>> {
    let folders = disk::folders_of(paths.iter().map(|(path, _)| path));
    disk::check_confined(root, folders.into_iter().chain([RECORD_FOLDER]))?;
    let judge = |(path, last): (TreePath, Option<File>), deleted: &HashSet<String>| {
        let workspace = &match path.below(root).parent() {
            Some(folder) if path.file_name() == "Cargo.toml" => layout::workspace_of(folder)?,
            _ => serde_json::Value::Null,
        };
        let (last, new, policy) = (last.as_ref(), render.tree.get(&path), render.policy(&path));
        let case = Case { path: &path, last, new, policy, rules, workspace };
        let claim = claims.get(&path).cloned().unwrap_or_default();
        let verdict = case.judge(once_deleted(root, &path, deleted)?, claim)?;
        Ok((path, verdict))
    };
    let (rendered, dropped): (Vec<_>, Vec<_>) =
        paths.into_iter().partition(|(path, _)| render.tree.contains_key(path));
    let nothing = HashSet::new();
    let mut results: Vec<Result<_>> =
        dropped.into_par_iter().map(|path| judge(path, &nothing)).collect();
    let deleted = results.iter().flatten().filter(|(_, verdict)| verdict.deletes());
    let deleted: HashSet<String> = deleted.map(|(path, _)| path.as_str().to_lowercase()).collect();
    results.par_extend(rendered.into_par_iter().map(|path| judge(path, &deleted)));
    Error::gather(results)
}

/// What will be at a path after the deletions: a file may give way to a folder, or the reverse,
/// or on macOS and Windows to its own name in another case.
fn once_deleted(root: &Path, path: &TreePath, deleted: &HashSet<String>) -> Result<Found> {
    let goes = |path: &str| deleted.contains(&path.to_lowercase().replace('\\', "/"));
    let found = disk::read(root, path)?;
    let is_vacated = match &found {
        _ if deleted.is_empty() => false,
        Found::Nothing => false,
        Found::File(_) => goes(path.as_str()),
        Found::Blocked => path.folders().any(goes),
        Found::Folder => {
            let entries = WalkDir::new(path.below(root)).into_iter().flatten();
            let mut files = entries.filter(|entry| !entry.file_type().is_dir()).peekable();
            files.peek().is_some()
                && files.all(|file| {
                    file.path().strip_prefix(root).is_ok_and(|below| goes(&below.to_string_lossy()))
                })
        }
    };
    Ok(if is_vacated { Found::Nothing } else { found })
}
