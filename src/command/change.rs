//! `add`, `remove` and `update`: the pipeline on a project that is already there.

use std::path::Path;

use super::sources::{self, Pins};
use super::{Inputs, Options, Outcome};
use crate::answers::{self, Given, Questions, same_item};
use crate::blueprint::{Kind, Literal, NAME_VARIABLE, Variable};
use crate::catalogue::{Catalogue, Entry};
use crate::commit::Project;
use crate::error::{Error, Result, listed};
use crate::layout::{self, Files, Language, Layout};
use crate::reconcile::{Existing, Last, Rules};
use crate::record::Record;
use crate::resolve::{self, Selection, Tie};
use crate::{disk, render};

pub enum Edit {
    /// Blueprint ids, or a list's word followed by names: `worker review`.
    Add {
        words: Vec<String>,
        stack: Option<String>,
    },
    Remove {
        words: Vec<String>,
    },
    Update,
}

pub fn change(edit: &Edit, options: &Options) -> Result<Outcome> {
    let project = open(edit)?;
    let root = project.root();
    let recorded = Record::exists_in(root).then(|| Record::read(root)).transpose()?;
    let last = recorded.as_ref().map_or(Ok(Last::default()), |_| Last::read(root))?;
    last.check_resolved(root)?;
    let record = match (&recorded, edit) {
        (Some(record), Edit::Add { stack: Some(stack), .. }) if *stack != record.stack => {
            return Err(Error::new(format!("this project's stack is `{}`", record.stack))
                .help("leave out `--stack`; another stack needs a folder of its own"));
        }
        (Some(record), _) => record.clone(),
        (None, Edit::Add { stack, .. }) => adopt(root, stack.as_deref())?,
        (None, _) => return Err(no_project(root)),
    };

    let pins = if matches!(edit, Edit::Update) { Pins::Move } else { Pins::Keep };
    let catalogue = sources::catalogue(&options.sources, &record, root, pins)?;
    for id in &record.blueprints {
        if catalogue.find(id)?.is_none() {
            return Err(Error::new(format!("the project's blueprint `{id}` is in none of its sources")).help(
                "name its new place with `--from`, or take it out of .groundplan/project.yaml and run `update`",
            ));
        }
    }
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
    let mut selection = resolve::resolve(&catalogue, &record.stack, &ids, options.prompter.into())?;
    let is_named = |id: &&String| matches!(edit, Edit::Add { words, .. } if words.contains(id));
    selection.let_go_unneeded(record.implied.iter().filter(|id| !is_named(id)));
    if let Some(prompter) = options.prompter {
        let added = selection.entries.iter().filter(|entry| !record.blueprints.contains(&entry.id));
        resolve::accept_cautions(added.copied(), prompter)?;
    }

    let rules = Rules { force: options.force, removing: matches!(edit, Edit::Remove { .. }) };
    let staged = inputs(&catalogue, &selection, &record, &given).render(options.prompter)?;
    let existing = Existing { root, record: recorded.as_ref(), last };
    let mut outcome = staged.plan(root, Some(existing), rules, options)?;
    outcome.plan.notices.splice(..0, notices);
    outcome.obtain_trust(options)?;
    if !options.dry_run {
        outcome.commit(&project)?;
        // A hook may itself run groundplan here.
        let root = root.to_owned();
        drop(project);
        outcome.run_hooks(&root, options);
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

/// The nearest folder from `start` upwards that `is_root`, within one git repository.
pub(super) fn nearest(start: &Path, is_root: impl Fn(&Path) -> bool) -> Option<&Path> {
    start.ancestors().find(|at| is_root(at) || at.join(".git").exists()).filter(|at| is_root(at))
}

fn open(edit: &Edit) -> Result<Project> {
    let here = disk::resolved(Path::new("."));
    let is_ours = |folder: &Path| Record::exists_in(folder) || Project::was_interrupted(folder);
    let root = match edit {
        // As with cargo, a package inside another project is a project of its own.
        Edit::Add { .. } => nearest(&here, |at| is_ours(at) || !Language::found_in(at).is_empty()),
        _ => nearest(&here, is_ours),
    };
    Project::open(root.unwrap_or(&here))
}

fn no_project(folder: &Path) -> Error {
    Error::new(format!("{} is not in a project that groundplan has worked on", folder.display()))
        .help("go to one or name it with `-C DIR`; `groundplan new` and `groundplan add` start one")
}

/// The record that a project would have had, with no blueprints in it.
fn adopt(root: &Path, stack: Option<&str>) -> Result<Record> {
    let stack = stack.map_or_else(|| layout::stack_of(root), |stack| Ok(stack.to_owned()))?;
    if let Some(manifest) = Language::of(&stack).map(Language::manifest)
        && !root.join(manifest).is_file()
    {
        return Err(Error::new(format!("{} has no {manifest}", root.display()))
            .help("create one with the stack's own tool, or start with `groundplan new`"));
    }
    let folder_name = root.file_name().unwrap_or_default().to_string_lossy();
    let layout = Layout::read(Files::Disk(root), &stack, &folder_name)?;
    let answers = [(NAME_VARIABLE.to_owned(), layout.short_name().into())].into();
    Ok(Record { project: Some(layout), answers, ..Record::new(&stack) })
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
    let is_unmoved = last.is(&render::combine(staged.layers.layers).map_err(blame)?.tree);
    if is_unmoved { Ok(selection) } else { Err(moved()) }
}

/// Reads `WORD NAME...`, if the first word is the `addAs` of a list and no blueprint's id.
fn list_edit<'a, 'w>(
    catalogue: &Catalogue,
    present: &Selection<'a>,
    words: &'w [String],
) -> Result<Option<(&'a Variable, &'w [String])>> {
    let Some((word, names)) = words.split_first() else { return Ok(None) };
    let is_id = catalogue.find(word)?.is_some();
    match answers::list_for(&present.entries, word) {
        Some(_) if names.is_empty() && !is_id => {
            Err(Error::new(format!("which {word}?")).help(format!("give its name after `{word}`")))
        }
        Some(list) if !names.is_empty() => Ok(Some((list, names))),
        _ if is_id => Ok(None),
        _ => match catalogue.usable().find(|entry| answers::list_for(&[entry], word).is_some()) {
            Some(entry) => {
                Err(Error::new(format!("no blueprint in this project has a {word} list"))
                    .help(format!("run `groundplan add {}` first", entry.id)))
            }
            None => Ok(None),
        },
    }
}

fn edit_list(
    present: &Selection,
    record: &Record,
    list: &Variable,
    names: &[String],
    adds: bool,
    given: &mut Given,
) -> Result<()> {
    let (found, recorded) = (record.project.as_ref(), &record.answers);
    let now = Questions { selection: present, found, given, recorded, prompter: None }.answer()?;
    let items = now.values.get(&list.name).and_then(answers::to_literal);
    let mut items = items.map(|items| items.parts().to_vec()).unwrap_or_default();
    let word = list.add_as.as_deref().unwrap_or_default();
    for name in names.iter().map(|name| name.trim()) {
        match (items.iter().position(|item| same_item(item, name)), adds) {
            (None, true) => items.push(name.to_owned()),
            (Some(index), false) => _ = items.remove(index),
            (Some(index), true) => {
                return Err(Error::new(format!("there is already a {word} `{}`", items[index])));
            }
            (None, false) => {
                return Err(
                    Error::new(format!("there is no {word} `{name}`")).suggest(name, &items)
                );
            }
        }
    }
    let is_empty = items.is_empty();
    let items = Literal::List(items);
    if is_empty && answers::check_value(list, &items).is_err() {
        return Err(Error::new(format!("the last {word} cannot be removed"))
            .help(format!("add another first with `groundplan add {word} NAME`")));
    }
    given.set(&list.name, items);
    Ok(())
}

/// Returns a notice for each that is there already.
fn add_ids(catalogue: &Catalogue, words: &[String], ids: &mut Vec<String>) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    for entry in Error::gather(words.iter().map(|id| catalogue.get(id)))? {
        if ids.contains(&entry.id) {
            notices.push(format!("`{}` is already in the project", entry.id));
        } else if entry.kind == Kind::Base {
            return Err(Error::new(format!(
                "`{}` is a base, which only a new project takes",
                entry.id
            ))
            .help(format!("run `groundplan new DIR --base {}`", entry.id)));
        } else {
            ids.push(entry.id.clone());
        }
    }
    Ok(notices)
}

fn remove_ids(present: &Selection, words: &[String], ids: &mut Vec<String>) -> Result<()> {
    if let Some(absent) = words.iter().find(|id| !present.has(id)) {
        return Err(Error::new(format!("`{absent}` is not in the project")).suggest(absent, &*ids));
    }
    let (leaving, staying): (Vec<&Entry>, Vec<&Entry>) =
        present.entries.iter().partition(|entry| words.contains(&entry.id));
    if let Some(base) = leaving.iter().find(|entry| entry.kind == Kind::Base) {
        return Err(Error::new(format!(
            "`{}` is the project's base and cannot be removed",
            base.id
        )));
    }
    if let Some((needy, need)) = resolve::first_unmet(&staying) {
        let needed =
            listed(leaving.iter().filter(|entry| entry.offers(need)).map(|entry| &entry.id));
        return Err(Error::new(format!("`{}` requires {needed}", needy.id))
            .help(format!("remove `{}` as well, or first", needy.id)));
    }
    ids.retain(|id| !words.contains(id));
    Ok(())
}
