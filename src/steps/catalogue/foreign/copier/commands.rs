//! Copier's tasks and migrations.

use minijinja::Value;
use minijinja::value::ValueKind;
use pep440_rs::Version;
use serde_json::{Map, json};

use super::super::{HOOKS, SKIPPED, template_context};
use super::cast::is_true;
use super::scope::{ConfView, Scope};
use super::{Copier, with};
use crate::steps::answers::Facts;
use crate::support::error::Result;
use crate::support::secret;
use crate::support::trust::{Invocation, PYTHON, Stage};
use crate::template::Context;
use crate::template::python::collection::items;

/// The fact that holds the template's version at the last render.
const VERSION: &str = "version";
/// The fact that holds each migration that has come due, with the version that was left then.
const DUE: &str = "migrationsDue";
/// Among those, the tasks that are meant for updates alone.
const TASKS: &str = "tasks";

/// A task or a migration, in its longest form.
struct Task {
    key: &'static str,
    command: Value,
    when: Option<Value>,
    folder: Option<Value>,
}

impl Task {
    fn new(key: &'static str, written: Value) -> Self {
        let field = |name: &str| {
            written
                .get_attr(name)
                .ok()
                .filter(|value| written.kind() == ValueKind::Map && !value.is_undefined())
        };
        Self {
            key,
            when: field("when"),
            folder: field("working_directory"),
            command: field("command").unwrap_or(written.clone()),
        }
    }

    /// `None` if its condition does not hold. `names` are also its environment.
    fn invocation(
        &self,
        copier: &Copier,
        project: &Context,
        names: &[(&str, String)],
    ) -> Result<Option<Invocation>> {
        let with_names = |context: &Context| {
            names.iter().fold(context.clone(), |context, (name, value)| {
                with(&context, [(name, value.into())])
            })
        };
        let phase = if self.key == "_tasks" { "tasks" } else { "migrate" };
        let context_of =
            |context: &Context| with(&with_names(context), [("_copier_phase", phase.into())]);
        let context = context_of(&for_commands(copier, project));
        let render = |value: &Value| copier.value(self.key, value, &context);
        if !self.when.as_ref().map(render).transpose()?.is_none_or(|holds| is_true(&holds)) {
            return Ok(None);
        }
        let words = |context: &Context| {
            let word =
                |word: &Value| copier.field(self.key, &word.to_string(), &context_of(context));
            match self.command.as_str() {
                Some(_) => Ok(Invocation::in_shell(word(&self.command)?)),
                None => items(&self.command).unwrap_or_default().iter().map(word).collect(),
            }
        };
        let real = secret::revealed(project, |project| words(&for_commands(copier, project)))?;
        Ok(Some(Invocation {
            folder: self.folder.as_ref().map(render).transpose()?.map(|folder| folder.to_string()),
            environment: names
                .iter()
                .map(|(name, value)| (name[1..].to_uppercase(), value.clone()))
                .collect(),
            ..Invocation::of(&copier.setting.id, shown(copier, project, words)?, real)
        }))
    }
}

/// The template's context, with today's paths and with its secrets as `project` has them.
fn for_commands(copier: &Copier, project: &Context) -> Context {
    let mut context = template_context(project);
    if let Some(scope) = context.downcast_object::<Scope>() {
        let conf = Value::from_object(ConfView { scope, is_live: true });
        context = with(&context, [("_copier_conf", conf), ("_copier_python", PYTHON.into())]);
    }
    for variable in copier.variables().iter().filter(|variable| variable.secret) {
        let value = project.get_attr(&variable.name).ok().filter(|value| !value.is_undefined());
        context = value.map_or(context.clone(), |value| with(&context, [(&variable.name, value)]));
    }
    context
}

/// What `render` makes, with no secret in it, not even by way of a computed value.
pub fn shown(
    copier: &Copier,
    project: &Context,
    render: impl Fn(&Context) -> Result<Vec<String>>,
) -> Result<Vec<String>> {
    let mut texts = render(&for_commands(copier, project))?;
    for variable in copier.variables().iter().filter(|variable| variable.secret) {
        let [real, hidden] = [&template_context(project), project]
            .map(|context| context.get_attr(&variable.name).unwrap_or_default().to_string());
        if !real.is_empty() && !hidden.is_empty() {
            texts.iter_mut().for_each(|text| *text = text.replace(&real, &hidden));
        }
    }
    Ok(texts)
}

fn facts_of(project: &Context) -> Option<Facts> {
    template_context(project).downcast_object_ref::<Scope>().map(|scope| scope.facts.clone())
}

pub fn tasks(copier: &Copier, project: &Context, operation: &str) -> Result<Vec<Invocation>> {
    let is_skipped =
        facts_of(project).and_then(|facts| facts.get(HOOKS)).is_some_and(|hooks| hooks == SKIPPED);
    let mut all = Vec::new();
    for written in copier.settings.items("_tasks") {
        let task = Task::new("_tasks", written);
        match task.invocation(copier, project, &task_names(operation)) {
            // One that is skipped has only to be named.
            Err(_) if is_skipped => all.push(Invocation::of(
                &copier.setting.id,
                vec![task.command.to_string()],
                Vec::new(),
            )),
            invocation => all.extend(invocation?),
        }
    }
    Ok(all)
}

fn task_names(operation: &str) -> [(&'static str, String); 2] {
    [("_stage", "task".into()), ("_copier_operation", operation.into())]
}

/// `v1.2-3-gabc` is three commits after 1.2. A commit with no tag before it comes before all tags.
fn version(described: &str) -> Version {
    let after_tag = || {
        let [hash, distance, tag] = described.rsplitn(3, '-').collect::<Vec<_>>()[..] else {
            return None;
        };
        format!("{tag}.post{distance}.dev0+{}", hash.strip_prefix('g')?).parse().ok()
    };
    let is_hash = described.len() >= 7 && described.chars().all(|c| c.is_ascii_hexdigit());
    let tag = || described.parse().ok().filter(|_| !is_hash);
    after_tag().or_else(tag).unwrap_or_else(|| Version::new([0, 0, 0]))
}

/// Each migration with its name, which no later version of the template changes.
fn named_migrations(copier: &Copier, now: &str) -> Vec<(String, Option<String>, Value)> {
    let mut named: Vec<(String, Option<String>, Value)> = Vec::new();
    for written in copier.settings.items("_migrations") {
        let version = written.get_attr("version").ok().filter(|version| !version.is_undefined());
        let version = version.map(|version| version.to_string());
        let number = named.iter().filter(|(_, other, _)| *other == version).count() + 1;
        let name = version
            .as_ref()
            .map_or(format!("to-{now}-{number}"), |version| format!("{version}-{number}"));
        named.push((name, version, written));
    }
    named
}

/// A migration comes due when an update passes its version. One with no version always does.
pub fn keep_due_migrations(copier: &Copier, facts: &Facts) {
    let Some(now) = &copier.described else { return };
    let before = facts.get(VERSION);
    facts.keep(VERSION, Some(now.as_str().into()));
    let Some(before) =
        before.as_ref().and_then(|before| before.as_str()).filter(|before| before != now)
    else {
        return;
    };
    let kept = facts.get(DUE).unwrap_or_default();
    let mut due = Map::new();
    for (name, own, _) in named_migrations(copier, now) {
        let is_passed =
            own.is_none_or(|own| version(before) < version(&own) && version(&own) <= version(now));
        due.extend(
            kept.get(&name).cloned().or(is_passed.then(|| json!(before))).map(|from| (name, from)),
        );
    }
    if copier.settings.text("_tasks").is_some_and(|tasks| tasks.contains("_copier_operation")) {
        due.insert(TASKS.into(), json!(before));
    }
    facts.keep(DUE, (!due.is_empty()).then(|| due.into()));
}

pub fn migrations(copier: &Copier, project: &Context) -> Result<Vec<(String, Option<Invocation>)>> {
    let (Some(now), Some(due)) =
        (&copier.described, facts_of(project).and_then(|facts| facts.get(DUE)))
    else {
        return Ok(Vec::new());
    };
    let mut all = Vec::new();
    for (stage, stage_name) in [(Stage::BeforeFiles, "before"), (Stage::AfterFiles, "after")] {
        if stage == Stage::AfterFiles && due.get(TASKS).is_some() {
            all.extend(update_tasks(copier, project, now)?);
        }
        for (name, own, written) in named_migrations(copier, now) {
            let Some(before) = due[&name].as_str() else { continue };
            let mut names =
                vec![("_stage", stage_name.to_owned()), ("_copier_operation", "update".into())];
            let versions = [
                ("_version_from", "_version_pep440_from", Some(before)),
                ("_version_to", "_version_pep440_to", Some(now)),
                ("_version_current", "_version_pep440_current", own.as_deref()),
            ];
            for (as_written, as_pep440, described) in versions {
                names.extend(described.into_iter().flat_map(|text| {
                    [(as_written, text.to_owned()), (as_pep440, version(text).to_string())]
                }));
            }
            for (index, task) in tasks_of_stage(written, stage_name).iter().enumerate() {
                let invocation = task.invocation(copier, project, &names)?;
                all.push((
                    format!("{name}-{stage_name}-{}", index + 1),
                    invocation.map(|own| Invocation { stage, ..own }),
                ));
            }
        }
    }
    Ok(all)
}

/// A migration runs afterwards unless its condition says otherwise. An older form lists both stages.
fn tasks_of_stage(written: Value, stage: &str) -> Vec<Task> {
    let listed =
        |stage: &str| written.get_attr(stage).ok().filter(|tasks| tasks.kind() == ValueKind::Seq);
    if listed("before").or(listed("after")).is_some() {
        return listed(stage)
            .iter()
            .flat_map(items)
            .flatten()
            .map(|command| Task::new("_migrations", command))
            .collect();
    }
    Some(Task::new("_migrations", written))
        .filter(|task| task.when.is_some() || stage == "after")
        .into_iter()
        .collect()
}

/// Tasks do not run again, but one that a new project leaves out has been written for updates.
fn update_tasks(
    copier: &Copier,
    project: &Context,
    now: &str,
) -> Result<Vec<(String, Option<Invocation>)>> {
    let mut all = Vec::new();
    for (index, written) in copier.settings.items("_tasks").into_iter().enumerate() {
        let task = Task::new("_tasks", written);
        if task.invocation(copier, project, &task_names("copy"))?.is_none() {
            all.push((
                format!("to-{now}-task-{}", index + 1),
                task.invocation(copier, project, &task_names("update"))?,
            ));
        }
    }
    Ok(all)
}
