//! cookiecutter's templates, by the rules of cookiecutter 2.7.

mod binary;
mod hooks;
mod paths;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde_json::{Map, Value};

use super::files::Files;
use super::pattern::Patterns;
use super::{Contents, Reader, Setting, Template, extensions, template_context};
use crate::formats::blueprint::Blueprint;
use crate::formats::tree::File;
use crate::formats::yaml::Document;
use crate::steps::answers::{Answers, Interview};
use crate::steps::render::rules::Job;
use crate::support::error::{Error, Place, Result};
use crate::support::trust::Invocation;
use crate::template::jinja::{Extension, Jinja, Syntax};
use crate::template::{Context, Work};

pub const TOOL: &str = "cookiecutter";
pub const SETTINGS_FILE: &str = "cookiecutter.json";
const PROMPTS: &str = "__prompts__";

struct Cookiecutter {
    setting: Setting,
    document: Document,
    /// As `cookiecutter.json` has them, less the prompts.
    variables: Map<String, Value>,
    prompts: Value,
    /// The same, once a `pre_prompt` hook has changed their defaults.
    prepared: OnceLock<Map<String, Value>>,
    /// The folder that becomes the project.
    top: String,
    copied: Patterns,
    jinja: Jinja,
    /// Of names and variables. That of files is counted with the render's.
    work: Work,
    notices: Mutex<std::collections::BTreeSet<String>>,
}

pub(super) fn read(setting: Setting) -> Result<(Blueprint, Box<dyn Reader>)> {
    let (document, mut variables) = read_settings(&setting.files)?;
    let prompts = variables.shift_remove(PROMPTS).unwrap_or_default();
    let field = |key: &str| variables.get(key).unwrap_or(&Value::Null);
    let extensions = extensions(Extension::Cookiecutter, field("_extensions"));
    let extensions = extensions.map_err(|error| error.at(document.place("_extensions")))?;
    let syntax = Syntax::new(field("_jinja2_env_vars"), true);
    let syntax = syntax.map_err(|error| error.at(document.place("_jinja2_env_vars")))?;
    let copied =
        field("_copy_without_render").as_array().into_iter().flatten().filter_map(Value::as_str);
    let copied = Patterns::fnmatch(copied)
        .map_err(|error| error.at(document.place("_copy_without_render")))?;

    let top = top_folder(&setting.files, &syntax)?;
    let (files, own_top) = (setting.files.clone(), top.clone());
    let jinja =
        Jinja::new(syntax, &extensions, move |name| files.included(&[&own_top, "templates"], name));
    let (prepared, work, notices) = Default::default();
    let reader = Cookiecutter {
        setting,
        document,
        variables,
        prompts,
        prepared,
        top,
        copied,
        jinja,
        work,
        notices,
    };
    let blueprint = reader.setting.blueprint(TOOL, reader.shown_variables(), &reader.top)?;
    Ok((blueprint, Box::new(reader)))
}

fn read_settings(files: &Files) -> Result<(Document, Map<String, Value>)> {
    let document = Document::new(files.display(SETTINGS_FILE), &files.text(SETTINGS_FILE)?);
    if document.text().len() as u64 > crate::support::limits::YAML_BYTES {
        return Err(Error::new(format!("{} is over the limit of 1 MiB", document.name())));
    }
    let variables = serde_json::from_str(document.text()).map_err(|cause| {
        let place = Place::at(document.name(), document.text(), cause.line(), cause.column());
        let why = cause.to_string();
        Error::new(format!("invalid JSON: {}", why.split(" at line").next().unwrap_or(&why)))
            .at(place)
    })?;
    Ok((document, variables))
}

fn top_folder(files: &Files, syntax: &Syntax) -> Result<String> {
    let (open, close) = &syntax.variable;
    let mut tops = files.children("")?;
    tops.retain(|child| {
        child.is_folder && [TOOL, open, close].iter().all(|part| child.name.contains(part))
    });
    match &tops[..] {
        [top] => Ok(top.name.clone()),
        [] => Err(Error::new(format!(
            "{} has no folder such as `{open} cookiecutter.name {close}`",
            files.folder().display()
        ))),
        [one, other, ..] => Err(Error::new(format!(
            "cookiecutter would take either of {} and `{}`",
            files.display(&one.name),
            other.name
        ))),
    }
}

/// The folders of the templates that this one only offers a choice of, or else its own.
pub fn nested_templates(root: &Path) -> Result<Vec<PathBuf>> {
    let files = Files::new(root, root)?;
    let (document, variables) = read_settings(&files)?;
    let paths: Vec<&str> = match (variables.get("templates"), variables.get("template")) {
        (Some(Value::Object(templates)), _) => {
            templates.values().filter_map(|one| one["path"].as_str()).collect()
        }
        // The older form is `Title (path)`.
        (_, Some(Value::Array(titles))) => titles
            .iter()
            .filter_map(|title| Some(title.as_str()?.split_once('(')?.1.rsplit_once(')')?.0))
            .collect(),
        _ => Vec::new(),
    };
    let folder =
        |path: &&str| match files.exists(&format!("{path}/{SETTINGS_FILE}")) {
            true => Ok(root.join(path).components().collect()),
            false => Err(Error::new(format!("there is no template in `{path}`"))
                .at(document.place("templates"))),
        };
    if paths.is_empty() { Ok(vec![root.to_owned()]) } else { paths.iter().map(folder).collect() }
}

impl Reader for Cookiecutter {
    fn answer(&self, interview: &Interview, answers: &mut Answers) -> Result<()> {
        self.ask(interview, answers)
    }

    /// A saved context also holds what cookiecutter or cruft put there.
    fn takes_undeclared(&self, name: &str, is_from_file: bool) -> bool {
        is_from_file && name.starts_with('_')
    }

    fn jobs(&self, context: &Context) -> Result<Vec<Job>> {
        paths::jobs(self, &template_context(context))
    }

    fn render(&self, job: &Job, work: &Work) -> Result<File> {
        paths::render(self, job, work)
    }

    fn hooks(&self, context: &Context) -> Result<Vec<Invocation>> {
        hooks::around_files(self, &template_context(context))
    }

    fn first_hooks(&self) -> Result<Vec<Invocation>> {
        hooks::before_questions(self)
    }

    fn prepare(&self, run: &mut dyn FnMut(&Path) -> Result<()>) -> Result<()> {
        hooks::prepare(self, run)
    }

    fn messages(&self, _: &Context, _: bool) -> Result<Vec<String>> {
        Ok(self.notices.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect())
    }

    fn names_its_folder(&self) -> bool {
        true
    }

    fn folder_name(&self, context: &Context) -> Result<Option<String>> {
        paths::name(self, &self.top, &self.top, &template_context(context)).map(Some)
    }

    fn contents(&self) -> Result<Contents<'_>> {
        let files = &self.setting.files;
        let mut templates = Vec::new();
        for (name, value) in self.variables.iter().filter(|(name, _)| !variables::stays_raw(name)) {
            let in_field =
                |source| Template { file: String::new(), source, place: self.document.place(name) };
            templates.extend(crate::formats::blueprint::texts_in(value).into_iter().map(in_field));
        }
        let hooks = hooks::scripts(self, "pre_gen_project")?
            .into_iter()
            .chain(hooks::scripts(self, "post_gen_project")?);
        templates.extend(hooks.map(|(path, source)| Template {
            file: files.display(&path),
            source,
            place: None,
        }));
        for child in files.all_below(&self.top)? {
            let (file, below) = (files.display(&child.path), &child.path[self.top.len() + 1..]);
            let copied_folder = below
                .match_indices('/')
                .map(|(end, _)| &below[..end])
                .find(|folder| self.copied.picks(folder));
            let source = format!("{}/{}", self.top, copied_folder.unwrap_or(below));
            templates.push(Template {
                file: file.clone(),
                place: Some(Place::at(&file, &source, 1, 1)),
                source,
            });
            let text = files.text(&child.path).ok().filter(|text| {
                copied_folder.is_none()
                    && !self.copied.picks(below)
                    && !binary::is_taken_for_binary(&child.name, text)
            });
            templates.extend(text.map(|source| Template { file, source, place: None }));
        }
        let given_names = [
            "_cookiecutter",
            "cookiecutter._template",
            "cookiecutter._output_dir",
            "cookiecutter._repo_dir",
            "cookiecutter._checkout",
        ];
        Ok(Contents {
            jinja: &self.jinja,
            templates,
            prefix: "cookiecutter.",
            given_names: given_names.to_vec(),
            yielded: Vec::new(),
            faults: Vec::new(),
        })
    }
}
