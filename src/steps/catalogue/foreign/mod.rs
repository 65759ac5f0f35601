//! Reads Copier and cookiecutter templates as base blueprints.
//!
//! Each tool has its own rules for questions, paths and commands, and output must equal the tool's
//! to the byte. So the blueprint comes with a [`Reader`], which the steps ask for those three.
//! From the rendered tree onwards, nothing knows where a file came from.

mod cookiecutter;
mod copier;
mod files;
mod pattern;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use copier::{ANSWERS_FILE as COPIER_ANSWERS_FILE, read_answers as read_copier_answers};
use files::Files;
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::{Entry, Folder, Source, Store};
use crate::formats::blueprint::{self, Blueprint, OnConflict, TestCase, Variable};
use crate::formats::tree::{File, RECORD_FOLDER, TreePath};
use crate::formats::yaml::Document;
use crate::steps::answers::{Answers, Facts, Interview};
use crate::steps::render::rules::{self, Job};
use crate::support::disk;
use crate::support::error::{Error, Result};
use crate::support::trust::Invocation;
use crate::template::jinja::{Extension, Jinja};
use crate::template::{Context, Work};

/// The name under which a project's context carries that of its template.
pub const CONTEXT: &str = "_groundplan_template";
/// The fact that says which hooks the project has had: a digest of them, or [`SKIPPED`].
pub const HOOKS: &str = "hooks";
pub const SKIPPED: &str = "skipped";

/// Each `context` is the project's, which carries the template's.
pub trait Reader: Send + Sync {
    /// Settles the template's variables, and gives `answers` the template's context.
    fn answer(&self, interview: &Interview, answers: &mut Answers) -> Result<()>;

    /// Whether an answer that no question asks for may stand.
    fn takes_undeclared(&self, name: &str, is_from_file: bool) -> bool;

    fn jobs(&self, context: &Context) -> Result<Vec<Job>>;

    fn render(&self, job: &Job, work: &Work) -> Result<File>;

    /// What runs when the project is first made.
    fn hooks(&self, context: &Context) -> Result<Vec<Invocation>>;

    /// What runs before the first question. [`Reader::prepare`] runs it.
    fn first_hooks(&self) -> Result<Vec<Invocation>> {
        Ok(Vec::new())
    }

    /// `run` runs the first hooks in the folder that it is given.
    fn prepare(&self, _run: &mut dyn FnMut(&Path) -> Result<()>) -> Result<()> {
        Ok(())
    }

    /// Those that have come due since the project was made, by their names in the record.
    /// `None` is one whose condition does not hold.
    fn migrations(&self, _context: &Context) -> Result<Vec<(String, Option<Invocation>)>> {
        Ok(Vec::new())
    }

    /// What the user is to read once the project is made or updated.
    fn messages(&self, context: &Context, is_update: bool) -> Result<Vec<String>>;

    fn names_its_folder(&self) -> bool {
        false
    }

    /// The folder that the tool would make, if the template names it.
    fn folder_name(&self, _context: &Context) -> Result<Option<String>> {
        Ok(None)
    }

    /// What `lint` looks at.
    fn contents(&self) -> Result<Contents<'_>>;
}

pub struct Contents<'a> {
    pub jinja: &'a Jinja,
    pub templates: Vec<Template>,
    /// Stands before the name of a variable, as `cookiecutter.` does.
    pub prefix: &'static str,
    /// What templates see besides the variables, with that prefix where they have it.
    pub given_names: Vec<&'static str>,
    /// The names that `yield` tags in paths give to files.
    pub yielded: Vec<String>,
    pub faults: Vec<Error>,
}

/// A file's text, or its name, or a field of the settings.
pub struct Template {
    pub file: String,
    pub source: String,
    /// For all but a file's text: where it stands.
    pub place: Option<crate::support::error::Place>,
}

/// What a template is told of the project.
#[derive(Debug, Default)]
pub struct Destination {
    pub root: PathBuf,
    /// Of a new project, as the command has it.
    pub as_typed: Option<String>,
    pub skips_hooks: bool,
    /// Globs of files that the project's earlier tool never updated.
    pub left_alone: Vec<String>,
}

/// What a template is told of its source.
#[derive(Debug, Clone, Default)]
pub struct Provenance {
    /// As this command names it, with no ref. A recorded source has none.
    pub as_typed: Option<String>,
    /// Takes the place of what `git describe` says today.
    pub described_as: Option<String>,
    /// For `lint` and `test`, whose results must not depend on where the folder is or on its tags.
    pub is_under_test: bool,
}

/// All that both readers start from.
struct Setting {
    id: String,
    files: Files,
    provenance: Provenance,
    commit: Option<String>,
    reference: Option<String>,
    destination: Arc<OnceLock<Destination>>,
}

impl Setting {
    /// Brings up to date the facts that both tools have. `hooks` is the source of all the hooks.
    fn keep_facts(&self, facts: &Facts, hooks: &str) {
        if let Some(typed) = &self.provenance.as_typed {
            facts.keep("source", Some(typed.as_str().into()));
        }
        let is_skipped = match facts.get(HOOKS) {
            Some(kept) => kept == SKIPPED,
            None => self.destination.get().is_some_and(|destination| destination.skips_hooks),
        };
        let digest = match hooks {
            "" => None,
            _ if is_skipped => Some(SKIPPED.to_owned()),
            _ => Some(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(hooks.as_bytes()))),
        };
        facts.keep(HOOKS, digest.map(Value::from));
    }

    fn job(&self, source: String, path: &str, context: &Context) -> Result<Job> {
        let path =
            rules::in_project(path).map_err(|error| error.context(self.files.display(&source)))?;
        let (context, on_conflict) = (context.clone(), OnConflict::Error);
        Ok(Job {
            rule: 0,
            source,
            path,
            context,
            render: true,
            once: false,
            adapt_imports: false,
            on_conflict,
            item: None,
        })
    }

    /// `top` holds the files that land at the top of a project, and tells the stack.
    fn blueprint(&self, tool: &str, variables: Vec<Variable>, top: &str) -> Result<Blueprint> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Tests {
            tests: Vec<TestCase>,
        }
        let path = format!("{RECORD_FOLDER}/tests.yaml");
        let has_tests = self.provenance.is_under_test && self.files.exists(&path);
        let tests =
            if has_tests { self.files.text(&path)? } else { "tests: [{ name: default }]".into() };
        let document = Document::new(self.files.display(&path), &tests);
        let (Tests { tests }, unknown) = document.parse()?;
        Error::all(
            unknown
                .iter()
                .map(|path| Error::new(format!("unknown field `{path}`")).at(document.place(path))),
        )?;

        let names = self.files.children(top).unwrap_or_default();
        let has = |name: &str| names.iter().any(|child| child.name.contains(name));
        let stacks = [
            ("Cargo.toml", "rust"),
            ("pyproject.toml", "python"),
            ("tsconfig.json", "typescript"),
            ("package.json", "node"),
        ];
        let stack =
            stacks.iter().find(|(manifest, _)| has(manifest)).map_or("other", |(_, stack)| stack);
        let blueprint = Blueprint {
            id: self.id.clone(),
            description: format!("A {tool} template"),
            stack: Some(stack.into()),
            fits_any_stack: true,
            tests,
            document,
            ..Blueprint::load(Document::new("", "id: template\nkind: base"))?
        };
        Error::all(blueprint::faults(&blueprint, &[]))?;
        Ok(Blueprint { variables, ..blueprint })
    }
}

fn extensions(own: Extension, names: &Value) -> Result<Vec<Extension>> {
    let named = |name: &Value| {
        Extension::named(name.as_str().unwrap_or_default()).ok_or_else(|| {
            Error::new(format!(
                "the template needs the Python extension {}, which groundplan does not provide",
                name.to_string().replace('"', "`")
            ))
            .help("groundplan runs no Python to render; use the template's own tool")
        })
    };
    Error::gather(names.as_array().into_iter().flatten().map(named).chain([Ok(own)]))
}

/// A folder needs a job of its own only if nothing lands in it.
fn without_filled_folders(jobs: BTreeMap<TreePath, Job>) -> Vec<Job> {
    let filled: BTreeSet<String> =
        disk::folders_of(jobs.keys()).into_iter().map(str::to_owned).collect();
    jobs.into_values()
        .filter(|job| !(job.source.ends_with('/') && filled.contains(job.path.as_str())))
        .collect()
}

fn template_context(context: &Context) -> Context {
    context.get_attr(CONTEXT).unwrap_or_default()
}

/// A template that a source holds.
pub struct Found {
    pub id: String,
    pub folder: Folder,
    pub entry: Result<Entry>,
}

/// The templates of a source, the default first. None if it is a source of blueprints.
pub fn read(
    source: &Source,
    index: usize,
    provenance: &Provenance,
    destination: &Arc<OnceLock<Destination>>,
) -> Result<Vec<Found>> {
    let Store::Disk(root) = &source.store else { return Ok(Vec::new()) };
    let folders = match tool_of(root) {
        None if source.store.blueprints().is_ok() => Vec::new(),
        None => templates_below(root),
        Some(cookiecutter::TOOL) => cookiecutter::nested_templates(root)?,
        Some(_) => vec![root.to_path_buf()],
    };
    let read = |path: PathBuf| {
        let tool = tool_of(&path).unwrap_or(cookiecutter::TOOL);
        let id = if path == **root {
            tool.to_owned()
        } else {
            id_of(path.strip_prefix(root).unwrap_or(&path))
        };
        let folder = Folder::whole(&path);
        let entry = Files::new(&path, root).and_then(|files| {
            let (id, provenance, destination) =
                (id.clone(), provenance.clone(), destination.clone());
            let (commit, reference) =
                (source.commit.clone(), source.location.reference().map(str::to_owned));
            let setting = Setting { id, files, provenance, commit, reference, destination };
            let (blueprint, reader) = match tool {
                cookiecutter::TOOL => cookiecutter::read(setting)?,
                _ => copier::read(setting, source)?,
            };
            Ok(Entry {
                blueprint,
                folder: folder.clone(),
                source: Some(index),
                reader: Some(reader),
            })
        });
        Found { id, folder, entry }
    };
    Ok(folders.into_iter().map(read).collect())
}

/// Whether the source itself says which of its templates is the default.
pub fn has_default(source: &Source) -> bool {
    matches!(&source.store, Store::Disk(root) if tool_of(root).is_some())
}

/// The id of a template in a folder of its source.
pub fn id_of(folder: &Path) -> String {
    crate::support::case::kebab(&folder.to_string_lossy())
}

fn tool_of(folder: &Path) -> Option<&'static str> {
    let has = |name: &str| folder.join(name).is_file();
    match () {
        () if has(blueprint::FILE_NAME) => None,
        () if copier::SETTINGS_FILES.iter().any(|name| has(name)) => Some(copier::TOOL),
        () => has(cookiecutter::SETTINGS_FILE).then_some(cookiecutter::TOOL),
    }
}

fn templates_below(root: &Path) -> Vec<PathBuf> {
    let is_searched = |entry: &walkdir::DirEntry| {
        let is_inside_template = entry
            .path()
            .parent()
            .is_some_and(|parent| entry.depth() > 0 && tool_of(parent).is_some());
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || (entry.file_type().is_dir()
                && !name.starts_with('.')
                && name != "node_modules"
                && !is_inside_template)
    };
    let folders =
        WalkDir::new(root).max_depth(3).sort_by_file_name().into_iter().filter_entry(is_searched);
    folders
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .filter(|folder| tool_of(folder).is_some())
        .collect()
}
