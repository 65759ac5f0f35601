//! `add`, `remove` and `update`: the pipeline on a project that is already there.

use super::edit::{Edit, add_ids, edit_list, list_edit, remove_ids};
use super::locate::{adopt, no_project, open};
use super::sources::{self, Pins};
use super::{Inputs, Options, Outcome, merged};
use crate::formats::record::Record;
use crate::steps::answers::Given;
use crate::steps::catalogue::Catalogue;
use crate::steps::commit::Project;
use crate::steps::plan::Plan;
use crate::steps::reconcile::{Command, Existing, Last, Lineage, Renderer, Rules};
use crate::steps::resolve::{self, Selection, Tie};
use crate::support::error::{Error, Result};

pub fn change(edit: &Edit, options: &Options) -> Result<Outcome> {
    change_in(open(edit)?, edit, options)
}

pub(super) fn change_in(project: Project, edit: &Edit, options: &Options) -> Result<Outcome> {
    let root = project.root();
    let recorded = Record::exists_in(root).then(|| Record::read(root)).transpose()?;
    let last = recorded.as_ref().map_or(Ok(Last::default()), |_| Last::read(root))?;
    if let Some(record) = &recorded {
        let conflicts = last.unresolved(root, &record.moved);
        if !conflicts.is_empty() {
            let plan = Plan { conflicts, notices: project.notices.clone(), ..Plan::default() };
            return Ok(Outcome::from_record(root, record.clone(), plan));
        }
    }
    let mut record = match (&recorded, edit) {
        (Some(record), Edit::Add { stack: Some(stack), .. }) if *stack != record.stack => {
            return Err(Error::new(format!("this project's stack is `{}`", record.stack))
                .help("leave out `--stack`; another stack needs a folder of its own"));
        }
        (Some(record), _) => record.clone(),
        (None, Edit::Add { stack, .. }) => adopt(root, stack.as_deref())?,
        (None, _) => return Err(no_project(root)),
    };

    let pins = if matches!(edit, Edit::Update) { Pins::Move } else { Pins::Keep };
    let catalogue = match &options.to {
        Some(reference) => sources::catalogue_at(reference, &options.sources, &record, root)?,
        None => sources::catalogue(&options.sources, &record, root, pins)?,
    };
    let (mut ids, mut given) = (record.blueprints.clone(), options.given.clone());
    let mut notices = project.notices.clone();
    if let Edit::Add { words, .. } | Edit::Remove { words } = edit {
        let present = as_recorded(&catalogue, &record, &last)?;
        let adds = matches!(edit, Edit::Add { .. });
        match list_edit(&catalogue, &present, words)? {
            Some((list, names)) => edit_list(&present, &record, list, names, adds, &mut given)?,
            None if adds => notices.extend(add_ids(&catalogue, words, &mut ids)?),
            None => remove_ids(&present, words, &mut ids)?,
        }
    }
    if let Some(layout) = record.project.as_mut().filter(|_| ids.len() > record.blueprints.len()) {
        layout.refresh_settings(root, &record.stack)?;
    }
    let (before, tie) = (&record.blueprints, options.prompter.into());
    let mut selection = resolve::resolve_change(&catalogue, &record.stack, before, &ids, tie)?;
    let is_named = |id: &&String| matches!(edit, Edit::Add { words, .. } if words.contains(id));
    selection.let_go_unneeded(record.implied.iter().filter(|id| !is_named(id)));
    if let Some(prompter) = options.prompter {
        let added = selection.entries.iter().filter(|entry| !record.blueprints.contains(&entry.id));
        resolve::accept_cautions(added.copied(), prompter)?;
    }

    let recorded_answers =
        &merged::answers(inputs(&catalogue, &selection, &record, &given), root, &record);
    let inputs =
        Inputs { recorded: recorded_answers, ..inputs(&catalogue, &selection, &record, &given) };
    let staged = inputs.render(options.prompter)?;
    let command = match edit {
        Edit::Add { .. } => Command::Add,
        Edit::Remove { .. } => Command::Remove,
        Edit::Update => Command::Update,
    };
    let unasked = || {
        let present =
            resolve::resolve(&catalogue, &record.stack, &record.blueprints, Tie::Refuse).ok()?;
        let (selection, given) = (&present, &Given::default());
        let (catalogue, found, recorded) = (&catalogue, record.project.as_ref(), recorded_answers);
        Inputs { catalogue, selection, found, recorded, given }.render(None).ok()?.combined().ok()
    };
    let asks_for_change = command != Command::Update || !given.is_empty();
    let known = ids.iter().chain(&record.blueprints).filter_map(|id| catalogue.get(id).ok());
    let unasked = asks_for_change.then_some(&unasked as Renderer);
    let lineage = Lineage::new(known.collect(), unasked, merged::renders(inputs, &record));
    let existing = Existing { root, record: recorded.as_ref(), last, lineage };
    let mut outcome =
        staged.plan(root, Some(existing), Rules { force: options.force, command }, options)?;
    outcome.plan.notices.splice(..0, notices);
    outcome.hooks.obtain_trust(options, &mut outcome.plan.notices)?;
    if !options.dry_run && outcome.hooks.has_any_before_files() {
        // Such a migration may move files or change answers, so the update starts again after it.
        drop(project);
        let Outcome { root, hooks, .. } = &mut outcome;
        let migrate = || hooks.run_before_files(root, options);
        let given = super::templates::with_edited_answers(root, &options.given, migrate)?;
        return change_in(
            Project::open(root)?,
            edit,
            &Options { given, trust: true, ..options.clone() },
        );
    }
    if !options.dry_run {
        outcome.backup = project.commit(&outcome.plan)?;
        // A hook may itself run groundplan here.
        drop(project);
        outcome.hooks.run(&outcome.root, options, &mut outcome.plan.notices);
    }
    Ok(outcome)
}

fn inputs<'a>(
    catalogue: &'a Catalogue,
    selection: &'a Selection<'a>,
    record: &'a Record,
    given: &'a Given,
) -> Inputs<'a> {
    Inputs {
        catalogue,
        selection,
        found: record.project.as_ref(),
        recorded: &record.answers,
        given,
    }
}

/// The project's present blueprints, once it is known that they still render what they did.
fn as_recorded<'a>(
    catalogue: &'a Catalogue,
    record: &Record,
    last: &Last,
) -> Result<Selection<'a>> {
    let moved = || {
        Error::new("the project's blueprints have moved since it was last rendered")
            .help("run `groundplan update` first, so that this change stands alone")
    };
    let blame = |cause: Error| {
        let mut error = moved();
        error.problems.extend(cause.problems);
        error
    };
    let selection = resolve::resolve(catalogue, &record.stack, &record.blueprints, Tie::Refuse);
    let selection = selection.map_err(blame)?;
    if selection.entries.is_empty() {
        return Ok(selection);
    }
    let nothing_given = Given::default();
    let staged =
        inputs(catalogue, &selection, record, &nothing_given).render(None).map_err(blame)?;
    let is_unmoved =
        record.branches.is_empty() && last.is(&staged.combined().map_err(blame)?.files.tree);
    if is_unmoved { Ok(selection) } else { Err(moved()) }
}
