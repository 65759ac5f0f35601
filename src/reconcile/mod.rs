//! Step 5: what the last render, the new render and the disk together call for.

mod file;

use std::collections::HashSet;
use std::path::Path;

use file::{Case, Verdict};
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::disk::{self, Found};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::plan::{Action, Change, Plan};
use crate::record::{self, RENDER_FILE, Record};
use crate::render::Render;
use crate::tree::archive::{self, Claims, Owner};
use crate::tree::{File, RECORD_FOLDER, Tree, TreePath};
use crate::{layout, lines};

/// The last render of a project, with what in it was the user's.
#[derive(Default)]
pub struct Last {
    pub tree: Tree,
    claims: Claims,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Rules {
    pub force: bool,
    /// Whether an edited file that is no longer rendered stops the command.
    pub removing: bool,
}

impl Last {
    pub fn read(root: &Path) -> Result<Self> {
        let path = TreePath::in_record(RENDER_FILE);
        let lost = |error: Error| error.help("restore it from version control");
        let Found::File(file) = disk::read(root, &path)? else {
            return Err(lost(Error::new(format!("{path} is missing"))));
        };
        let (tree, claims) =
            archive::read(path.as_str(), file.text().unwrap_or("")).map_err(lost)?;
        Ok(Self { tree, claims })
    }

    /// Whether a render is this one, but for line ends and, on Windows, run bits.
    pub fn is(&self, tree: &Tree) -> bool {
        self.tree.keys().eq(tree.keys())
            && self.tree.values().zip(tree.values()).all(|(a, b)| a.content.same_as(&b.content))
    }

    /// Stops while conflict markers of an earlier command remain.
    pub fn check_resolved(&self, root: &Path) -> Result<()> {
        let unresolved = |(path, rendered): (&TreePath, &File)| {
            let Ok(Found::File(file)) = rendered.text().map(|_| disk::read(root, path))? else {
                return None;
            };
            let line = lines::first_marker(file.text()?)?;
            lines::first_marker(rendered.text()?).is_none().then(|| {
                Error::new(format!("`{path}` still has conflict markers"))
                    .at(file.text().map(|text| Place::at(path, text, line, 1)))
                    .help("keep the lines you want, delete the markers, and run this again")
            })
        };
        let errors: Vec<Error> = self.tree.par_iter().filter_map(unresolved).collect();
        Error::all(errors).map_err(|error| error.kind(ErrorKind::Unfinished))
    }
}

/// `root` is `None` for a project that is not on disk yet. `recorded` is its record so far.
pub fn reconcile(
    root: Option<&Path>,
    (recorded, last): (Option<&Record>, Last),
    (record, mut render): (&Record, Render),
    rules: Rules,
) -> Result<Plan> {
    let mut plan = Plan { notices: std::mem::take(&mut render.notices), ..Plan::default() };
    if recorded.is_some() && last.is(&render.tree) {
        plan.notices.clear();
    }
    let (mut claims, mut as_rendered) = (last.claims.clone(), Vec::new());
    match root {
        Some(root) => {
            for (path, verdict) in verdicts(root, &last, &render, rules)? {
                as_rendered.extend(note(&mut plan, &mut claims, path, verdict));
            }
        }
        None => as_rendered.extend(render.tree.keys().map(|path| (path.clone(), None))),
    }
    drop(last);
    claims
        .values_mut()
        .filter(|claim| claim.owner != Owner::Shared)
        .for_each(|claim| claim.sharing = None);
    for (path, sharing) in render.shared_paths() {
        claims.entry(path.clone()).or_default().sharing = Some(sharing);
    }

    // The render's files move into the plan, so its text is taken first.
    let render_text = archive::write(&render.tree, &claims);
    for (path, before) in as_rendered {
        let action = if before.is_some() { Action::Replace } else { Action::Create };
        let after = render.tree.remove(&path);
        plan.changes.push(Change { path, action, before, after });
    }
    drop(render);
    plan.changes.sort_by(|one, other| one.path.cmp(&other.path));

    // A newer groundplan that changes nothing else does not sign the record either.
    let unsigned =
        recorded.map(|old| Record { generator: old.generator.clone(), ..record.clone() });
    let keeps_record = plan.changes.is_empty() && unsigned.as_ref() == recorded;
    for (path, file) in record.files(render_text)? {
        let before = match root.map(|root| disk::read(root, &path)).transpose()? {
            Some(Found::File(before)) => Some(before),
            _ => None,
        };
        let stays = |before: &File| match path.file_name() {
            record::PROJECT_FILE => keeps_record,
            RENDER_FILE => before.content.same_as(&file.content),
            _ => true,
        };
        if !before.as_ref().is_some_and(stays) {
            plan.changes.push(Change { path, action: Action::Record, before, after: Some(file) });
        }
    }
    Ok(plan)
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
        file::Outcome::Leave => return None,
        file::Outcome::AsRendered => return Some((path, before)),
        file::Outcome::Write(action, after) => (action, after),
    };
    if action == Action::Conflict {
        plan.conflicts.push(path.clone());
    }
    if before != after {
        plan.changes.push(Change { path, action, before, after });
    }
    None
}

fn verdicts(
    root: &Path,
    last: &Last,
    render: &Render,
    rules: Rules,
) -> Result<Vec<(TreePath, Verdict)>> {
    let dropped: Vec<_> =
        last.tree.keys().filter(|path| !render.tree.contains_key(*path)).collect();
    let differs = |(path, new): &(&TreePath, &File)| {
        last.tree.get(*path).is_none_or(|last| !last.is_render(new))
    };
    let changed: Vec<_> = render.tree.iter().filter(differs).map(|(path, _)| path).collect();
    let folders = disk::folders_of(dropped.iter().chain(&changed).copied());
    disk::check_confined(root, folders.into_iter().chain([RECORD_FOLDER]))?;

    let judge = |path: &TreePath, found: Found| {
        let workspace = match path.below(root).parent() {
            Some(folder) if path.file_name() == "Cargo.toml" => layout::workspace_of(folder)?,
            _ => serde_json::Value::Null,
        };
        let (last_file, new) = (last.tree.get(path), render.tree.get(path));
        let claim = last.claims.get(path).cloned().unwrap_or_default();
        let policy = render.policy(path);
        let case = Case { path, last: last_file, new, policy, rules, workspace: &workspace };
        Ok((path.clone(), case.judge(found, claim)?))
    };
    let judged = dropped.par_iter().map(|path| judge(path, disk::read(root, path)?));
    let mut results: Vec<Result<_>> = judged.collect();
    let deleted = results.iter().flatten().filter(|(_, verdict)| verdict.deletes());
    let deleted: HashSet<String> = deleted.map(|(path, _)| path.as_str().to_lowercase()).collect();
    let judged = changed.par_iter().map(|path| judge(path, once_deleted(root, path, &deleted)?));
    results.extend(judged.collect::<Vec<_>>());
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
