//! The steps from a selection of blueprints to a plan, the same for every command.

use std::path::Path;

use super::migrations::Migrations;
use super::notices::{changed_name, dropped_answers, items_without_files};
use super::sources::InUse;
use super::{Hooks, Options, Outcome, lineage, templates};
use crate::formats::record::Record;
use crate::merge::manifest::{self, Format};
use crate::steps::answers::{self, Answers, Given, Values};
use crate::steps::catalogue::{Catalogue, Entry};
use crate::steps::reconcile::{self, Command, Existing, Rendered, Rules};
use crate::steps::render::{self, Layers, Render};
use crate::steps::resolve::Selection;
use crate::support::error::{Error, Result};
use crate::support::layout::{Language, Layout};
use crate::support::prompter::Prompter;
use crate::support::secret::{self, Secrets};
use crate::support::trust;
use crate::template::Context;

/// All that a project is a function of.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub catalogue: &'a Catalogue,
    pub selection: &'a Selection<'a>,
    /// The layout of a project that no base made.
    pub found: Option<&'a Layout>,
    pub recorded: &'a Values,
    pub given: &'a Given,
}

/// A project rendered in memory.
pub struct Staged<'a> {
    inputs: Inputs<'a>,
    pub answers: Answers,
    pub layers: Layers<'a>,
    secrets: Secrets,
}

impl<'a> Inputs<'a> {
    pub fn render(self, prompter: Option<&dyn Prompter>) -> Result<Staged<'a>> {
        let Self { selection, found, recorded, given, .. } = self;
        let recorded = &with_renamed(selection, recorded);
        let (answers, layers, secrets) =
            secret::render(selection, found, given, recorded, prompter)?;
        Ok(Staged { inputs: self, answers, layers, secrets })
    }
}

impl Staged<'_> {
    pub fn combined(self) -> Result<Rendered> {
        Ok(Rendered::new(render::combine(self.layers.layers)?, self.layers.origins))
    }

    /// A new project has a `root` but is not `existing`.
    pub fn plan(
        self,
        root: &Path,
        mut existing: Option<Existing>,
        rules: Rules,
        options: &Options,
    ) -> Result<Outcome> {
        let Self { inputs: Inputs { catalogue, selection, found, .. }, answers, layers, secrets } =
            self;
        let Layers { layers, layout, context, items, origins, once, folders } = layers;
        let render = render::combine(layers)?;
        let recorded = existing.as_ref().and_then(|project| project.record);
        let template = selection.template();
        if template.is_none()
            && recorded.is_none_or(|old| {
                old.blueprints != selection.ids() || old.answers != answers.recorded
            })
        {
            check_own_name(&render, &selection.stack, &layout)?;
        }

        let is_added =
            |entry: &&Entry| recorded.is_none_or(|old| !old.blueprints.contains(&entry.id));
        let added: Vec<&Entry> = selection.entries.iter().copied().filter(is_added).collect();
        let hooks = Error::gather(added.iter().map(|entry| trust::hooks_of(entry, &context)))?;
        let migrations = Migrations::of(selection, recorded, rules.command, &context)?;
        let next_steps = next_steps(&added, &context)?;
        let cautions = added.iter().filter_map(|entry| entry.caution.as_deref());
        let cautions = cautions.filter(|_| options.prompter.is_none());

        let InUse { sources, moves, remarks, unused } =
            InUse::of(catalogue, selection, root, recorded);
        let follows_default = |name: &&String| !answers.recorded.contains_key(*name);
        let lists =
            selection.variables().filter(|list| list.add_as.is_some()).map(|list| &list.name);
        let default_lists =
            lists.filter(follows_default).filter_map(|name| answers.values.get_key_value(name));
        let mut record = Record {
            default_lists: default_lists
                .map(|(name, items)| (name.clone(), items.clone()))
                .collect(),
            moved: recorded.map(|old| old.moved.clone()).unwrap_or_default(),
            blueprints: selection.ids(),
            implied: selection.implied.clone(),
            sources,
            migrations: migrations.done,
            project: found.cloned(),
            answers: answers.recorded,
            ..Record::new(&selection.stack)
        };
        let read_by_git = trust::read_by_git(root, &render.from_sources, &render.tree);
        let mut read_by_git: Vec<_> = read_by_git.into_iter().cloned().collect();
        let mut notices = remarks;
        if let (Some(project), Some(old)) = (&mut existing, recorded) {
            project.lineage.moved = lineage::declared_moves(selection, &context)?;
            notices.extend(changed_name(old, &record, &render));
            if rules.command == Command::Update {
                notices.extend(dropped_answers(selection, old, &record));
            }
        }
        let template_paths = template.map(|(entry, _)| templates::paths_of(entry, &origins));
        let mut render = Rendered::new(render, origins);
        (render.once, render.folders) = (once, folders.into_iter().map(|(_, path)| path).collect());
        render.secrets = secrets;
        let mut plan = reconcile::reconcile(existing, &mut record, render, rules)?;
        plan.notices.extend(notices);
        if let (Some((entry, reader)), Some(paths)) = (template, template_paths) {
            if let Some(old) = recorded {
                templates::report_stale_hooks(entry, &paths, (old, &record), &mut plan);
            }
            if recorded.is_none() || moves.iter().any(|source| source.from != source.to) {
                plan.notices.extend(reader.messages(&context, recorded.is_some())?);
            }
        }
        read_by_git.retain(|path| plan.changes.iter().any(|change| change.path == *path));
        plan.notices.extend(answers.notices);
        if recorded.is_some() {
            plan.notices.extend(items_without_files(root, selection, &items, &plan, &record));
        }
        plan.notices.extend(unused.into_iter().filter(|_| !options.sources.is_empty()));
        Ok(Outcome {
            root: root.to_owned(),
            record,
            answers: answers.values,
            package: layout.name,
            plan,
            added: added.iter().map(|entry| entry.id.clone()).collect(),
            cautions: cautions.map(|caution| caution.trim().to_owned()).collect(),
            hooks: Hooks {
                commands: [hooks.concat(), migrations.due].concat(),
                read_by_git,
                ..Hooks::default()
            },
            sources: moves,
            backup: None,
            next_steps,
        })
    }
}

fn next_steps(added: &[&Entry], context: &Context) -> Result<Vec<String>> {
    let mut steps: Vec<String> = Vec::new();
    for entry in added {
        for (index, step) in entry.next_steps.iter().enumerate() {
            let step = entry.engine().field(step, context);
            let step =
                step.map_err(|e| e.at(entry.document.place(&format!("nextSteps.{index}"))))?;
            if !step.trim().is_empty() && !steps.iter().any(|known| known == step.trim()) {
                steps.push(step.trim().to_owned());
            }
        }
    }
    Ok(steps)
}

/// The recorded answers, also under the names that their variables have been given since.
fn with_renamed(selection: &Selection, recorded: &Values) -> Values {
    let mut answers = recorded.clone();
    for variable in selection.variables().filter(|variable| !recorded.contains_key(&variable.name))
    {
        let answer = variable.renamed_from.iter().find_map(|old| recorded.get(old));
        answers.extend(answer.map(|answer| (variable.name.clone(), answer.clone())));
    }
    answers
}

/// A package cannot depend on another of its own name.
fn check_own_name(render: &Render, stack: &str, layout: &Layout) -> Result<()> {
    let Some(path) = Language::of(stack).map(Language::manifest) else { return Ok(()) };
    let (Some(text), Some(format)) =
        (render.tree.get(path).and_then(|f| f.text()), Format::of(path))
    else {
        return Ok(());
    };
    let name = &layout.name;
    let dependencies = manifest::dependency_names(path, &format.parse(path, text)?);
    if !dependencies.iter().any(|other| other.replace('_', "-") == name.replace('_', "-")) {
        return Ok(());
    }
    let error = Error::new(format!("the project name `{name}` is also one of its dependencies"));
    Err(error.help(match layout.existing {
        true => format!("rename the package in {path} first"),
        false => answers::alternative_name(name, None),
    }))
}
