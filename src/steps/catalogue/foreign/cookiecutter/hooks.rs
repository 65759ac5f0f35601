//! cookiecutter's hooks: `pre_prompt`, `pre_gen_project` and `post_gen_project`.

use std::fs;
use std::path::Path;

use minijinja::value::merge_maps;
use serde_json::Value;

use super::super::files::Files;
use super::super::{HOOKS, SKIPPED};
use super::variables::{PATHS, stays_raw};
use super::{Cookiecutter, PROMPTS, SETTINGS_FILE, read_settings};
use crate::steps::answers::{FACTS, Facts};
use crate::support::error::{Error, IoContext, Result};
use crate::support::trust::{Invocation, PYTHON, Stage};
use crate::template::Context;
use crate::template::python::collection::{own_copy, shared_ordered, to_data};
use crate::template::python::message;

const FOLDER: &str = "hooks";
const FIRST: &str = "pre_prompt";
const AROUND_FILES: [(&str, Stage); 2] =
    [("pre_gen_project", Stage::BeforeFiles), ("post_gen_project", Stage::AfterFiles)];

/// The path and the text of each script of a hook.
pub fn scripts(reader: &Cookiecutter, hook: &str) -> Result<Vec<(String, String)>> {
    let files = &reader.setting.files;
    let mut children =
        if files.folder().join(FOLDER).is_dir() { files.children(FOLDER)? } else { Vec::new() };
    children.retain(|child| {
        child.name.rsplit_once('.').map_or(&*child.name, |(stem, _)| stem) == hook
            && !child.name.ends_with('~')
            && !child.is_folder
    });
    children
        .into_iter()
        .map(|child| files.text(&child.path).map(|text| (child.path, text)))
        .collect()
}

pub fn all_sources(reader: &Cookiecutter) -> Result<String> {
    let hooks = [FIRST, AROUND_FILES[0].0, AROUND_FILES[1].0].map(|hook| scripts(reader, hook));
    Ok(Error::gather(hooks)?
        .concat()
        .into_iter()
        .map(|(path, text)| path + &text.replace('\r', ""))
        .collect())
}

fn invocation(
    reader: &Cookiecutter,
    path: String,
    text: Option<String>,
    stage: Stage,
) -> Invocation {
    let words: Vec<String> =
        path.ends_with(".py").then(|| PYTHON.to_owned()).into_iter().chain([path]).collect();
    Invocation { stage, script: text, ..Invocation::of(&reader.setting.id, words.clone(), words) }
}

fn are_skipped(facts: &Facts) -> bool {
    facts.get(HOOKS).is_some_and(|hooks| hooks == SKIPPED)
}

/// The context of the files. A `pre_gen_project` hook's tags may have changed it, as with
/// `{{ cookiecutter.update(...) }}`. Rendering them runs nothing.
pub fn after_changes(
    reader: &Cookiecutter,
    mut values: Value,
    unrendered: &Value,
    facts: &Facts,
) -> Result<Context> {
    let context = |values: Context| {
        Context::from_pairs([
            ("cookiecutter", values),
            ("_cookiecutter", shared_ordered(unrendered, |_| true)),
            (FACTS, Context::from_object(facts.clone())),
        ])
    };
    let scripts = if are_skipped(facts) { Vec::new() } else { scripts(reader, AROUND_FILES[0].0)? };
    for (path, text) in scripts {
        let (own, file) = (own_copy(&values), reader.setting.files.display(&path));
        reader.jinja.render(&file, &path, &text, &context(own.clone()), &reader.work)?;
        values = to_data(&own).map_err(|error| message(&error).context(file))?;
    }
    Ok(context(shared_ordered(&values, stays_raw)))
}

pub fn around_files(reader: &Cookiecutter, context: &Context) -> Result<Vec<Invocation>> {
    let is_skipped = context
        .get_attr(FACTS)
        .ok()
        .and_then(|facts| facts.downcast_object::<Facts>())
        .is_some_and(|facts| are_skipped(&facts));
    let mut values = to_data(&context.get_attr("cookiecutter").unwrap_or_default())
        .map_err(|error| message(&error))?;
    // A hook runs in the project's folder, from which a relative path would lead nowhere.
    values[PATHS[1].0] = reader.setting.files.absolute().into();
    let mut all = Vec::new();
    for (hook, stage) in AROUND_FILES {
        for (path, text) in scripts(reader, hook)? {
            let context = merge_maps([
                context.clone(),
                Context::from_pairs([("cookiecutter", own_copy(&values))]),
            ]);
            let render = || {
                reader.jinja.render(
                    &reader.setting.files.display(&path),
                    &path,
                    &text,
                    &context,
                    &reader.work,
                )
            };
            let rendered = (!is_skipped).then(render).transpose()?;
            all.push(invocation(reader, path, rendered.map(|rendered| rendered.text), stage));
        }
    }
    Ok(all)
}

/// These are not rendered.
pub fn before_questions(reader: &Cookiecutter) -> Result<Vec<Invocation>> {
    let first = |(path, text)| invocation(reader, path, Some(text), Stage::BeforeFiles);
    Ok(scripts(reader, FIRST)?.into_iter().map(first).collect())
}

/// Runs `pre_prompt` in a copy of the template, and takes over the defaults that it changes.
///
/// Those are recorded as answers. Any other change would be lost to the first update.
pub fn prepare(reader: &Cookiecutter, run: &mut dyn FnMut(&Path) -> Result<()>) -> Result<()> {
    let files = &reader.setting.files;
    let scratch = tempfile::tempdir().doing("write to", &std::env::temp_dir())?;
    let copy = Files::new(scratch.path(), scratch.path())?;
    for child in files.all_below("")?.iter().filter(|child| !child.is_folder) {
        let to = scratch.path().join(&child.path);
        let file = files.read(&child.path)?;
        to.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&to, file.content.bytes()))
            .doing("write", &to)?;
        if file.executable {
            crate::support::trust::make_executable(&to)?;
        }
    }
    let contents = || {
        let files = copy
            .all_below(&reader.top)?
            .into_iter()
            .map(|child| Ok((copy.read(&child.path)?.content.hash(), child.path)));
        files.collect::<Result<Vec<_>>>()
    };
    let before = contents()?;
    run(scratch.path())?;

    let (_, mut changed) = read_settings(&copy)?;
    changed.shift_remove(PROMPTS);
    let is_default = |(name, value): (&String, &Value)| match &reader.variables[name] {
        Value::Array(_) => reader.variables[name] == *value,
        old => old == value || !name.starts_with('_'),
    };
    if contents()? != before
        || !changed.keys().eq(reader.variables.keys())
        || !changed.iter().all(is_default)
    {
        return Err(Error::new(format!("groundplan does not support a `{FIRST}` hook that changes more than the defaults in {SETTINGS_FILE}"))
            .help("use cookiecutter for this template, or pass `--skip-hooks`"));
    }
    let _ = reader.prepared.set(changed);
    Ok(())
}
