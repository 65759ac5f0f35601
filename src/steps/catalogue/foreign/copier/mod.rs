//! Copier's templates, by the rules of Copier 9.19.

mod cast;
mod commands;
mod paths;
mod posed;
mod questions;
mod scope;
mod settings;

use std::sync::OnceLock;

use minijinja::Value;
use minijinja::value::{ValueKind, merge_maps};
use settings::Settings;
pub use settings::{SETTINGS_FILES, read_answers};

use super::pattern::Patterns;
use super::{Contents, Reader, Setting, Template, extensions, template_context};
use crate::formats::blueprint::Blueprint;
use crate::formats::tree::{File, RECORD_FOLDER};
use crate::steps::answers::{Answers, Interview};
use crate::steps::catalogue::Source;
use crate::steps::render::rules::Job;
use crate::support::error::{Error, Place, Result};
use crate::support::trust::Invocation;
use crate::template::jinja::{Extension, Jinja, Syntax};
use crate::template::python::collection::{items, pairs};
use crate::template::{Context, Work};

pub const TOOL: &str = "copier";
pub const ANSWERS_FILE: &str = ".copier-answers.yml";
const VERSION: &str = "9.19.1";

struct Copier {
    setting: Setting,
    settings: Settings,
    jinja: Jinja,
    /// What `git describe` says of the template: `_commit`.
    described: Option<String>,
    /// All of the template's text, for the rare question of whether it reads a name.
    all_text: OnceLock<String>,
    /// Of names and settings. That of files is counted with the render's.
    work: Work,
}

pub(super) fn read(mut setting: Setting, source: &Source) -> Result<(Blueprint, Box<dyn Reader>)> {
    // Copier clones a repository, also one that is a folder here.
    let is_work_tree = setting.commit.is_none() && setting.files.exists(".git");
    if is_work_tree {
        setting.files = setting.files.without_ignored()?;
    }
    let described = match &setting.provenance.described_as {
        _ if setting.provenance.is_under_test => None,
        Some(described) => Some(described.clone()),
        // A repository with no commit yet has no description.
        None if is_work_tree => setting.files.git(&["describe", "--tags", "--always"]).ok(),
        None => source.describe()?,
    };
    let settings = Settings::read(&setting.files)?;
    if let Some(least) = settings.text("_min_copier_version")
        && least.parse::<pep440_rs::Version>().ok() > VERSION.parse().ok()
    {
        let message =
            format!("the template needs Copier {least}, and groundplan follows {VERSION}");
        return Err(Error::new(message).at(settings.place("_min_copier_version")));
    }
    let extensions = extensions(Extension::Copier, &settings.data("_jinja_extensions")?);
    let extensions = extensions.map_err(|error| error.at(settings.place("_jinja_extensions")))?;
    let syntax = Syntax::new(&settings.data("_envops")?, false);
    let syntax = syntax.map_err(|error| error.at(settings.place("_envops")))?;
    let files = setting.files.clone();
    let jinja = Jinja::new(syntax, &extensions, move |name| files.included(&[""], name));

    let copier = Copier {
        setting,
        settings,
        jinja,
        described,
        all_text: OnceLock::new(),
        work: Work::default(),
    };
    let top = copier.settings.text("_subdirectory").unwrap_or_default();
    let blueprint = copier.setting.blueprint("Copier", copier.variables(), &top)?;
    Ok((blueprint, Box::new(copier)))
}

impl Copier {
    /// Renders a text of the settings. `key` is the setting or the question that it belongs to.
    fn field(&self, key: &str, source: &str, context: &Context) -> Result<String> {
        let rendered = self.jinja.field(key, source, context, &self.work);
        rendered.map(|rendered| rendered.text).map_err(|error| self.at(key, error))
    }

    /// Text is rendered, also in a list. Any other value stays as it is.
    fn value(&self, key: &str, value: &Value, context: &Context) -> Result<Value> {
        match (value.as_str(), value.kind()) {
            (Some(source), _) => self.field(key, source, context).map(Value::from),
            (_, ValueKind::Seq) => {
                let items = value.try_iter().into_iter().flatten().enumerate();
                let rendered = items
                    .map(|(index, item)| self.value(&format!("{key}.{index}"), &item, context));
                rendered.collect::<Result<Vec<_>>>().map(crate::template::python::collection::list)
            }
            _ => Ok(value.clone()),
        }
    }

    fn at(&self, key: &str, error: Error) -> Error {
        error.at(self.settings.place(key))
    }

    fn suffix(&self) -> String {
        self.settings.text("_templates_suffix").unwrap_or_else(|| ".jinja".into())
    }

    fn mentions(&self, name: &str) -> bool {
        let all_text = self.all_text.get_or_init(|| {
            let templates = self.contents().into_iter().flat_map(|contents| contents.templates);
            templates.map(|template| template.source + "\n").collect()
        });
        all_text.split(|c| !crate::template::python::is_word(c)).any(|word| word == name)
    }
}

/// `context` with some names added or replaced.
fn with<const N: usize>(context: &Context, names: [(&str, Value); N]) -> Context {
    merge_maps([context.clone(), Context::from_pairs(names)])
}

impl Reader for Copier {
    fn answer(&self, interview: &Interview, answers: &mut Answers) -> Result<()> {
        self.ask(interview, answers)
    }

    fn takes_undeclared(&self, name: &str, is_from_file: bool) -> bool {
        is_from_file || self.mentions(name)
    }

    fn jobs(&self, context: &Context) -> Result<Vec<Job>> {
        paths::jobs(self, &template_context(context))
    }

    fn render(&self, job: &Job, work: &Work) -> Result<File> {
        paths::render(self, job, work)
    }

    fn hooks(&self, context: &Context) -> Result<Vec<Invocation>> {
        commands::tasks(self, context, "copy")
    }

    fn migrations(&self, context: &Context) -> Result<Vec<(String, Option<Invocation>)>> {
        commands::migrations(self, context)
    }

    fn messages(&self, context: &Context, is_update: bool) -> Result<Vec<String>> {
        let keys = if is_update {
            &["_message_before_update", "_message_after_update"][..]
        } else {
            &["_message_after_copy"]
        };
        let message = |key: &&str| {
            let source = self.settings.text(key)?;
            Some(commands::shown(self, context, |context| {
                self.field(key, &source, context).map(|text| vec![text])
            }))
        };
        Ok(keys.iter().filter_map(message).collect::<Result<Vec<_>>>()?.concat())
    }

    fn contents(&self) -> Result<Contents<'_>> {
        let (files, suffix) = (&self.setting.files, self.suffix());
        let mut templates = Vec::new();
        for (key, value) in self.settings.all().filter(|(key, _)| *key != "_envops") {
            let place = self.settings.place(key);
            let in_field = |source| Template { file: String::new(), source, place: place.clone() };
            templates.extend(texts(value).into_iter().map(in_field));
        }
        let top =
            self.settings.text("_subdirectory").filter(|top| !self.jinja.syntax.has_tags(top));
        let top = top.unwrap_or_default();
        let plain =
            self.settings.exclusions().into_iter().filter(|line| !self.jinja.syntax.has_tags(line));
        let excluded =
            Patterns::gitignore(plain.collect::<Vec<_>>().iter().flat_map(|text| text.lines()))?;
        for child in files.all_below(&top)? {
            let below = child.path[top.len()..].trim_start_matches('/');
            if excluded.picks(below.strip_suffix(&suffix).unwrap_or(below)) {
                continue;
            }
            let file = files.display(&child.path);
            let place = Some(Place::at(&file, &child.path, 1, 1));
            let in_name = |name: &str| Template {
                file: file.clone(),
                source: name.into(),
                place: place.clone(),
            };
            templates.extend(below.split('/').map(in_name));
            let text =
                child.name.ends_with(&suffix).then(|| files.text(&child.path).ok()).flatten();
            templates.extend(text.map(|source| Template { file, source, place: None }));
        }
        let names = templates.iter().filter(|template| template.place.is_some());
        let yielded = names
            .filter_map(|name| name.source.split_once("yield ")?.1.split_whitespace().next())
            .map(str::to_owned)
            .collect();
        let is_copied = matches!(top.as_str(), "" | ".")
            && files.exists(RECORD_FOLDER)
            && !excluded.picks(&format!("{RECORD_FOLDER}/a"));
        let copied = Error::new(format!(
            "Copier would copy `{RECORD_FOLDER}`, which holds the tests, into each project"
        ))
        .help("add it to `_exclude`, along with Copier's defaults that the list replaces");
        let faults = Vec::from_iter(is_copied.then(|| self.at("_exclude", copied)));
        Ok(Contents {
            jinja: &self.jinja,
            templates,
            prefix: "",
            given_names: scope::NAMES.to_vec(),
            yielded,
            faults,
        })
    }
}

fn texts(value: &Value) -> Vec<String> {
    match (value.as_str(), pairs(value)) {
        (Some(text), _) => vec![text.to_owned()],
        (_, Ok(pairs)) => {
            pairs.iter().flat_map(|(key, field)| [texts(key), texts(field)]).flatten().collect()
        }
        _ => items(value).iter().flatten().flat_map(texts).collect(),
    }
}
