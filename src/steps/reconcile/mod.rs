//! Step 5: what the last render, the new render and the disk together call for.
//!
//! [`last`] finds the paths that differ, [`pairing`] which of them are one file that has moved,
//! [`verdicts`] looks each up on disk and [`file`] judges it. Here the verdicts become a plan.

mod branches;
mod file;
mod folders;
mod kept;
mod last;
mod likeness;
mod lineage;
mod masking;
mod merging;
mod pairing;
mod verdicts;

use std::path::Path;

use file::{Outcome, Verdict};
pub use kept::carry_edits;
use last::Difference;
pub use last::Last;
pub use lineage::{Lineage, Rendered, Renderer};
use verdicts::{Passage, Survey};

use crate::formats::record::{self, Record};
use crate::formats::tree::archive::{self, Claim, Claims, Owner};
use crate::formats::tree::{File, Tree, TreePath};
use crate::steps::plan::{Action, Change, Plan};
use crate::steps::render::Render;
use crate::support::disk::{self, Found};
use crate::support::error::{Error, Result};
use crate::support::layout::Arrival;
use crate::support::secret::{self, Masked};

#[derive(Debug, Clone, Copy, Default)]
pub struct Rules {
    pub force: bool,
    pub command: Command,
}

/// `add` and `remove` refuse what `update` makes a conflict of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Command {
    /// Also `new`.
    #[default]
    Add,
    Remove,
    Update,
    /// Its render is the last one, which knows no file rules.
    Move,
}

impl Command {
    fn refuses(self) -> bool {
        matches!(self, Self::Add | Self::Remove)
    }
}

/// A project on disk. One that groundplan has not worked on yet has no record and an empty render.
pub struct Existing<'a> {
    pub root: &'a Path,
    pub record: Option<&'a Record>,
    pub last: Last,
    pub lineage: Lineage<'a>,
}

/// A plan in the making, with what the record is to remember.
#[derive(Default)]
struct Draft {
    plan: Plan,
    claims: Claims,
    /// The last render of each edited file that is no longer generated, by its place on disk.
    kept: Tree,
    /// The changes that take a file of the render as it is, each with that file's path.
    as_rendered: Vec<(TreePath, Change)>,
}

/// Also brings the owner's moves in `record` up to date with the new render.
pub fn reconcile(
    existing: Option<Existing>,
    record: &mut Record,
    mut render: Rendered,
    rules: Rules,
) -> Result<Plan> {
    let (root, recorded) = existing.as_ref().map(|project| (project.root, project.record)).unzip();
    let (mut draft, mut difference) = (Draft::default(), Difference::default());
    match existing {
        Some(project) => difference = draft.follow(project, record, &render, rules)?,
        None => draft.create_all(&render)?,
    }
    let Draft { mut plan, mut claims, kept, as_rendered } = draft;
    let is_new_render = difference.stored.is_none() || difference.is_new_render;
    if is_new_render {
        plan.notices.splice(..0, render.files.notices.drain(..));
        plan.folders = render.folders.iter().map(|folder| record.moved.place(folder)).collect();
    }
    for path in &render.once {
        claims.entry(path.clone()).or_default().owner = Owner::User;
    }
    if rules.command != Command::Move {
        record_sharing(&mut claims, &render.files);
    }
    claims.retain(|_, claim| *claim != Claim::default());

    // The render's files move into the plan, so its text is taken first.
    let is_outdated = is_new_render || claims != difference.claims || kept != difference.kept;
    let text = is_outdated
        .then(|| archive::write_record(&render.files.tree, &claims, &render.origins, &kept));
    for (path, change) in as_rendered {
        plan.changes.push(Change { after: render.files.tree.remove(&path), ..change });
    }
    plan.changes.sort_by(|one, other| one.path.cmp(&other.path));
    plan.conflicts.sort_by(|one, other| one.path.cmp(&other.path));
    plan.changes.extend(text.map(|text| bookkeeping(record::RENDER_FILE, difference.stored, text)));
    keep_record(&mut plan, root, recorded.flatten(), record).map(|()| plan)
}

impl Draft {
    fn create_all(&mut self, render: &Rendered) -> Result<()> {
        for (path, file) in &render.files.tree {
            let change = Change::new(path.clone(), Action::Create, None, None);
            let Some(text) =
                file.text().filter(|text| !render.secrets.is_empty() && secret::is_in(text))
            else {
                self.as_rendered.push((path.clone(), change));
                continue;
            };
            let (text, spans) = Masked::default().unmask(path, text, &render.secrets, false)?;
            self.claims.insert(path.clone(), Claim { spans, ..Claim::default() });
            self.plan.masked.insert(path.clone(), [None, Some(file.clone())]);
            let after = Some(File { executable: file.executable, ..File::plain(text) });
            self.plan.changes.push(Change { after, ..change });
        }
        Ok(())
    }

    /// Judges every file of an existing project that may change.
    fn follow(
        &mut self,
        project: Existing,
        record: &mut Record,
        render: &Rendered,
        rules: Rules,
    ) -> Result<Difference> {
        let Existing { root, record: recorded, last, lineage } = project;
        let old_places = &recorded.map(|recorded| recorded.moved.clone()).unwrap_or_default();
        let is_in_doubt = |path: &TreePath| {
            let new = render.files.tree.get(path);
            (*old_places != record.moved && old_places.place(path) != record.moved.place(path))
                || new.and_then(File::text).is_some_and(|text| render.secrets.rewrites(text))
                || lineage.branches.iter().any(|branch| branch.get(path) != new)
        };
        let has_secrets = last.archive().has_secrets();
        let mut difference = last.compare(root, render, is_in_doubt)?;
        let changed = &std::mem::take(&mut difference.changed);
        let mut pairs = pairing::pair(changed, render, &lineage);
        record.moved = folders::carry_places(&record.moved, changed, &pairs, render)?;
        let (new_places, lineage) = (&record.moved, &lineage);
        let survey = Survey { root, changed, render, lineage, rules, old_places, new_places };

        self.claims.clone_from(&difference.claims);
        self.claims.retain(|path, _| !changed.contains_key(path));
        let is_still_kept = |path: &TreePath| {
            !changed.contains_key(path) && matches!(disk::read(root, path), Ok(Found::File(_)))
        };
        self.kept.clone_from(&difference.kept);
        self.kept.retain(|path, _| is_still_kept(path));
        let kept_before: Vec<TreePath> = self.kept.keys().cloned().collect();
        // That a kept file has been deleted is nothing to update a project for.
        difference
            .kept
            .retain(|path, _| changed.contains_key(path) || self.kept.contains_key(path));

        for (file, verdict) in survey.verdicts(&mut pairs)? {
            if verdict.is_missed {
                self.report_missed(&file.to, lineage.is_asked_for(file.path, render));
            }
            if verdict.is_passed_over && lineage.is_asked_for(file.path, render) {
                let notice = "it is yours and is never updated, so make this change in it yourself";
                self.plan.notices.push(format!("{}: {notice}", file.to));
            }
            self.enter(file, verdict);
        }
        for path in kept_before {
            let is_settled = |target: &TreePath| {
                render.files.tree.contains_key(target) && !changed.contains_key(target)
            };
            if let Some(target) = lineage.declared_targets(&path).into_iter().find(is_settled)
                && let Some(last) = self.kept.get(&path)
                && carry_edits(
                    &mut self.plan,
                    root,
                    (&path, last),
                    &new_places.place(&target),
                    has_secrets,
                )
                .is_ok()
            {
                self.kept.remove(&path);
            }
        }
        let pending = self.as_rendered.iter().map(|(_, change)| change);
        let leaving: Vec<&TreePath> = pending.filter_map(|change| change.from.as_ref()).collect();
        let places = [old_places, new_places];
        folders::report_left_behind(&mut self.plan, root, &pairs, render, places, &leaving)?;
        self.check_new_files(root, &render.files.tree, rules.command)?;
        Ok(difference)
    }

    /// A new file is of no use where the project would not build or commit it.
    fn check_new_files(&mut self, root: &Path, render: &Tree, command: Command) -> Result<()> {
        let changes =
            || self.plan.changes.iter().chain(self.as_rendered.iter().map(|(_, change)| change));
        let created = changes().filter(|change| change.action == Action::Create);
        let deleted = changes().filter(|change| change.action == Action::Delete);
        let moved = changes().filter_map(|change| change.from.as_ref());
        let deleted =
            deleted.map(|change| &change.path).chain(moved).map(TreePath::as_str).collect();
        let created = created.map(|change| &change.path).collect();
        let obstacles = Arrival { root, created, deleted, render }.obstacles()?;
        self.plan.notices.extend(obstacles.notices);
        if command.refuses() {
            return Error::all(obstacles.faults.into_iter().map(|(_, fault)| fault));
        }
        obstacles
            .faults
            .into_iter()
            .for_each(|(path, fault)| self.plan.conflict(path, fault.with_help()));
        Ok(())
    }

    fn report_missed(&mut self, place: &TreePath, is_asked_for: bool) {
        let advice = format!("if you moved it, run `groundplan move {place} NEW_PATH`");
        if is_asked_for {
            let why = format!("it is gone, so it lacks the change that you asked for; {advice}");
            self.plan.conflict(place.clone(), why);
        } else {
            let notice =
                format!("{place}: it stays deleted, though its blueprint changed it; {advice}");
            self.plan.notices.push(notice);
        }
    }

    fn enter(&mut self, file: Passage, verdict: Verdict) {
        let Passage { path, last, is_dropped, from, to } = file;
        let Verdict { outcome, before, claim, notices, conflicts, saved, shown, .. } = verdict;
        let plan = &mut self.plan;
        plan.notices.extend(notices.into_iter().map(|notice| format!("{to}: {notice}")));
        plan.saved.extend(saved.map(|file| (to.clone(), file)));
        plan.masked.extend(shown.map(|versions| (to.clone(), versions)));
        if is_dropped && !conflicts.is_empty() && matches!(outcome, Outcome::Leave) {
            self.kept.extend(last.map(|last| (to.clone(), last.file.clone())));
        }
        conflicts.into_iter().for_each(|why| plan.conflict(to.clone(), why));
        if !is_dropped {
            self.claims.insert(path.clone(), claim);
        }
        let from = Some(from).filter(|from| *from != to);
        let (action, after) = match outcome {
            Outcome::Leave if from.is_none() => return,
            Outcome::Leave => (Action::Merge, before.clone()),
            Outcome::AsRendered => {
                let action = if before.is_some() { Action::Replace } else { Action::Create };
                let change = Change { path: to, from, action, before, after: None };
                return self.as_rendered.push((path.clone(), change));
            }
            Outcome::Write(action, after) => (action, after),
        };
        if before != after || from.is_some() {
            plan.changes.push(Change { path: to, from, action, before, after });
        }
    }
}

fn bookkeeping(name: &str, before: Option<File>, text: String) -> Change {
    Change::new(TreePath::in_record(name), Action::Record, before, Some(File::plain(text)))
}

pub(crate) fn keep_record(
    plan: &mut Plan,
    root: Option<&Path>,
    old: Option<&Record>,
    new: &Record,
) -> Result<()> {
    if plan.changes.is_empty() && old.is_some_and(|old| new.says_the_same_as(old)) {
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

fn record_sharing(claims: &mut Claims, render: &Render) {
    let unshared = claims.values_mut().filter(|claim| claim.owner != Owner::Shared);
    unshared.for_each(|claim| claim.sharing = None);
    for (path, sharing) in render.shared_paths() {
        let claim = claims.entry(path.clone()).or_default();
        claim.sharing = claim.sharing_under(Some(sharing));
    }
}
