//! `project` in templates: how a project is laid out, read from its manifest.

mod javascript;
mod obstacles;
mod python;
mod rust;
mod workspace;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::formats::tree::File;
use crate::merge::manifest::{self, Format};
use crate::support::case;
use crate::support::error::{Error, IoContext, Result, listed};

pub use obstacles::Arrival;
pub use workspace::{check_cargo_membership, workspace_of};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Layout {
    /// The package's name in its manifest.
    pub name: String,
    /// The name that source imports it by.
    pub module: String,
    pub package_dir: String,
    pub package_manager: String,
    pub import_suffix: String,
    pub has_main_binary: bool,
    /// What a bare `cargo run` starts.
    pub main_binary: String,
    pub has_build_system: bool,
    pub edition: String,
    /// Whether the project was there before groundplan.
    pub existing: bool,
    /// What such a project then depended on.
    pub dependencies: Vec<String>,
    /// Those of them that it held at one version, by their normalised names.
    pub pinned: Vec<String>,
    /// The scripts that its `package.json` or `pyproject.toml` then had.
    pub scripts: Vec<String>,
    /// The numbers of the lowest version of its language that it then supported, if it said.
    pub language_version: Vec<u64>,
    /// Its members, if it is only the root of a workspace and has no code of its own.
    pub workspace_members: Vec<String>,
    /// What holds for all of its Rust library, one lint each: `no_std`, `deny(missing_docs)`.
    pub crate_attributes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
}

impl Language {
    const ALL: [Self; 3] = [Self::Rust, Self::Python, Self::JavaScript];

    pub fn of(stack: &str) -> Option<Self> {
        match stack {
            "rust" => Some(Self::Rust),
            "python" => Some(Self::Python),
            "typescript" | "node" => Some(Self::JavaScript),
            _ => None,
        }
    }

    pub fn manifest(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::JavaScript => "package.json",
        }
    }

    pub fn found_in(folder: &Path) -> Vec<Self> {
        Self::ALL.into_iter().filter(|found| folder.join(found.manifest()).is_file()).collect()
    }
}

/// A project's files: on disk, or as a base has just rendered them.
#[derive(Clone, Copy)]
pub enum Files<'a> {
    Disk(&'a Path),
    Rendered(&'a BTreeMap<&'a str, &'a File>),
}

impl Files<'_> {
    fn has(self, path: &str) -> bool {
        match self {
            Self::Disk(root) => root.join(path).is_file(),
            Self::Rendered(tree) => tree.contains_key(path),
        }
    }

    /// The names in a folder, given with its last `/`.
    fn names_in(self, folder: &str) -> Vec<String> {
        let mut names: Vec<String> = match self {
            Self::Disk(root) => {
                let entries = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
                entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
            }
            Self::Rendered(tree) => {
                let below = tree.keys().filter_map(|path| path.strip_prefix(folder));
                below.filter_map(|rest| rest.split('/').next()).map(str::to_owned).collect()
            }
        };
        names.sort_unstable();
        names.dedup();
        names
    }

    fn text(self, path: &str) -> Result<Option<String>> {
        match self {
            _ if !self.has(path) => Ok(None),
            Self::Disk(root) => {
                let file = root.join(path);
                fs::read_to_string(&file).doing("read", &file).map(Some)
            }
            Self::Rendered(tree) => Ok(tree[path].text().map(str::to_owned)),
        }
    }

    /// A JSON, TOML or YAML file as data; null if it is not there.
    fn data(self, path: &str) -> Result<Value> {
        let format = Format::of(path).unwrap_or(Format::Json);
        self.text(path)?.map_or(Ok(Value::Null), |text| format.parse(path, &text))
    }
}

impl Layout {
    /// The stack's convention, for as long as there is no manifest to read.
    pub fn usual(stack: &str, project_name: &str) -> Self {
        let (name, module) = (case::kebab(project_name), case::snake(project_name));
        let common = Self { name, module, package_dir: "src".into(), ..Self::default() };
        match Language::of(stack) {
            Some(Language::Rust) => Self {
                package_manager: "cargo".into(),
                has_main_binary: true,
                main_binary: common.name.clone(),
                edition: "2024".into(),
                ..common
            },
            Some(Language::Python) => Self {
                package_dir: format!("src/{}", common.module),
                package_manager: "uv".into(),
                has_build_system: true,
                ..common
            },
            Some(Language::JavaScript) => {
                Self { package_manager: "npm".into(), import_suffix: ".js".into(), ..common }
            }
            None => common,
        }
    }

    /// `fallback_name` names a project whose manifest does not.
    pub fn read(files: Files, stack: &str, fallback_name: &str) -> Result<Self> {
        let mut layout = Self::usual(stack, fallback_name);
        layout.existing = matches!(files, Files::Disk(_));
        let Some(language) = Language::of(stack) else { return Ok(layout) };
        let data = files.data(language.manifest())?;
        if data.is_null() {
            return Ok(layout);
        }
        match language {
            Language::Rust => rust::read(files, &data, &mut layout)?,
            Language::Python => python::read(files, &data, &mut layout),
            Language::JavaScript => javascript::read(files, &data, &mut layout)?,
        }
        if let Files::Disk(root) = files {
            let path = language.manifest();
            layout.dependencies = manifest::dependency_names(path, &data);
            layout.pinned = manifest::pinned_dependencies(path, &data);
            layout.scripts = script_names(&data);
            layout.language_version =
                manifest::language_version(path, &data, &workspace_of(&root.join(path))?);
        }
        Ok(layout)
    }

    /// Reads again the settings for which a blueprint may refuse a project, since the user may have
    /// mended them. Where files go stays as it was recorded.
    pub fn refresh_settings(&mut self, root: &Path, stack: &str) -> Result<()> {
        let now = Self::read(Files::Disk(root), stack, &self.name)?;
        self.edition = now.edition;
        self.has_build_system = now.has_build_system;
        self.language_version = now.language_version;
        self.workspace_members = now.workspace_members;
        self.crate_attributes = now.crate_attributes;
        // Those that have come since may be a blueprint's own.
        self.scripts.retain(|script| now.scripts.contains(script));
        Ok(())
    }

    /// The name without its npm scope.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or(&self.name)
    }
}

fn script_names(manifest: &Value) -> Vec<String> {
    let owners = [manifest, &manifest["project"], &manifest["tool"]["poetry"]];
    let tables = owners.into_iter().filter_map(|owner| owner["scripts"].as_object());
    tables.flat_map(|scripts| scripts.keys().cloned()).collect()
}

pub fn no_manifest(folder: &Path, language: Language) -> Error {
    let convert = python::how_to_convert(folder).filter(|_| language == Language::Python);
    Error::new(format!("{} has no {}", folder.display(), language.manifest())).help(
        convert.unwrap_or("create one with the stack's own tool, or start with `groundplan new`"),
    )
}

/// The stack of a project that groundplan did not make.
pub fn stack_of(folder: &Path) -> Result<String> {
    let found = Language::found_in(folder);
    let stack = |language: &Language| match language {
        Language::Rust => "rust",
        Language::Python => "python",
        Language::JavaScript if folder.join("tsconfig.json").is_file() => "typescript",
        Language::JavaScript => "node",
    };
    match found.as_slice() {
        [only] => Ok(stack(only).to_owned()),
        [] if python::how_to_convert(folder).is_some() => {
            Err(no_manifest(folder, Language::Python))
        }
        [] => Err(Error::new(format!("{} is not in a project", folder.display())).help(
            "run this beside a Cargo.toml, pyproject.toml or package.json, name any other stack \
             with `--stack`, or start a project with `groundplan new`",
        )),
        several => {
            let manifests = listed(several.iter().map(|language| language.manifest()));
            Err(Error::new(format!("{} holds several stacks: {manifests}", folder.display())).help(
                format!("choose with `--stack` and one of {}", listed(several.iter().map(stack))),
            ))
        }
    }
}
