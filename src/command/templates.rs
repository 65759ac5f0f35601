//! What a command has to say and do for a Copier or cookiecutter template, beyond rendering it.

use std::path::Path;

use super::{Hooks, Options};
use crate::formats::record::{self, Record};
use crate::formats::tree::TreePath;
use crate::steps::answers::{FACTS, Given};
use crate::steps::catalogue::Entry;
use crate::steps::catalogue::foreign::{self, COPIER_ANSWERS_FILE, HOOKS, Reader, SKIPPED};
use crate::steps::plan::{Action, Plan};
use crate::steps::render::Origins;
use crate::support::error::Result;

/// Runs the hooks that come before the questions, if the user trusts them. Returns notices.
pub fn prepare(reader: &dyn Reader, options: &Options) -> Result<Vec<String>> {
    let (mut hooks, mut notices) =
        (Hooks { commands: reader.first_hooks()?, ..Hooks::default() }, Vec::new());
    hooks.obtain_trust(options, &mut notices)?;
    if options.dry_run {
        notices.extend(
            hooks
                .commands
                .iter()
                .map(|hook| format!("`{hook}` would run first, and may change the defaults")),
        );
    } else if !hooks.commands.is_empty() {
        reader.prepare(&mut |folder| hooks.run_before_files(folder, options))?;
    }
    Ok(notices)
}

/// The paths that a template renders.
pub fn paths_of(template: &Entry, origins: &Origins) -> Vec<TreePath> {
    origins
        .iter()
        .filter(|(_, origin)| origin.blueprint == template.id)
        .map(|(path, _)| path.clone())
        .collect()
}

/// A template's hooks ran once. An update after which they might have done otherwise is a conflict.
pub fn report_stale_hooks(
    template: &Entry,
    paths: &[TreePath],
    (old, new): (&Record, &Record),
    plan: &mut Plan,
) {
    let [before, now] =
        [old, new].map(|record| record.answers.get(FACTS).and_then(|facts| facts.get(HOOKS)));
    if before.or(now).is_none_or(|hooks| hooks == SKIPPED) {
        return;
    }
    let has_changed = |name: &&String| {
        old.answers.get(*name).is_some_and(|old| Some(old) != new.answers.get(*name))
    };
    let is_new =
        |name: &&String| !old.answers.contains_key(*name) && new.answers.contains_key(*name);
    let names = template.variables.iter().map(|variable| &variable.name);
    let mut changes: Vec<String> = names
        .filter(|name| has_changed(name) || is_new(name))
        .map(|name| format!("the answer to `{name}`"))
        .collect();
    changes.extend((before != now).then(|| "the hooks themselves".to_owned()));
    if !changes.is_empty() {
        let why = format!(
            "this update changes {}, and the template's hooks do not run again; do by hand what they would now do",
            changes.join(" and ")
        );
        plan.conflict(TreePath::in_record(record::PROJECT_FILE), why);
    }
    let created = plan
        .changes
        .iter()
        .filter(|change| change.action == Action::Create && paths.contains(&change.path));
    for path in created.map(|change| change.path.clone()).collect::<Vec<_>>() {
        plan.conflict(path, "it is new, and the template's hooks do not run again; delete, move or edit it as they would");
    }
}

/// Runs `migrate`. A migration may edit Copier's answers file, and those edits count as given.
pub fn with_edited_answers(
    root: &Path,
    given: &Given,
    migrate: impl FnOnce() -> Result<()>,
) -> Result<Given> {
    let file = root.join(COPIER_ANSWERS_FILE);
    let before = foreign::read_copier_answers(&file).unwrap_or_default();
    migrate()?;
    let mut edited = Given::default();
    for (name, value) in
        foreign::read_copier_answers(&file).unwrap_or_default().as_object().into_iter().flatten()
    {
        if before.get(name) != Some(value) && !name.starts_with('_') {
            edited.set(name, crate::formats::blueprint::Literal::Data(value.clone()));
        }
    }
    Ok(edited.under(given))
}
