//! The format of `blueprint.yaml`. The doc comments here are also the schema's descriptions.

mod check;
mod variable;
mod written;

use std::fmt;

pub use check::{faults, schema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use variable::{Choice, Literal, Variable, VariableType, texts_in};

use crate::formats::yaml::Document;
use crate::support::error::{Error, Result};

pub const FILE_NAME: &str = "blueprint.yaml";
/// The variable that every project has.
pub const NAME_VARIABLE: &str = "solutionName";
/// Names that every template sees and no variable may take.
pub const GIVEN_NAMES: [&str; 3] = ["stack", "capabilities", "project"];

/// The name by which a migration's command knows its blueprint's folder.
pub const BLUEPRINT_FOLDER: &str = "blueprintDir";

/// A base or an overlay.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Blueprint {
    /// What commands and other blueprints call it.
    pub id: String,
    /// Blueprints apply in the order of their kinds.
    pub kind: Kind,
    /// A title for people.
    pub name: Option<String>,
    /// Shown by `list` and `show`.
    #[serde(default)]
    pub description: String,
    /// Words for people to search by.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Ids or capabilities that must be in the project.
    #[serde(default)]
    pub requires: Vec<String>,
    /// Ids of features that come with it, but that the user may remove.
    #[serde(default)]
    pub recommends: Vec<String>,
    /// On a feature: ids or capabilities with any of which the prompt offers it already ticked.
    #[serde(default)]
    pub suggested_with: Vec<String>,
    /// Ids or capabilities that must not be in the project.
    #[serde(default)]
    pub conflicts: Vec<String>,
    /// Capabilities that it gives the project.
    #[serde(default)]
    pub provides: Vec<String>,
    /// On a base: the architectures it takes. Empty means all.
    #[serde(default)]
    pub supports_architectures: Vec<String>,
    /// On a base: its stack. The default is its id.
    pub stack: Option<String>,
    /// On an overlay: the stacks it serves. Empty means all.
    #[serde(default)]
    pub stacks: Vec<String>,
    /// Shown, and at a terminal confirmed, when it is chosen.
    pub caution: Option<String>,
    /// The questions that it asks, in order.
    #[serde(default)]
    pub variables: Vec<Variable>,
    /// Names that an answer must not take.
    #[serde(default)]
    pub reserved: Vec<Reserved>,
    /// Without this list, all of `files/` is taken.
    pub files: Option<Vec<FileRule>>,
    /// Files and folders that earlier versions rendered elsewhere. Edits follow them on update.
    #[serde(default)]
    pub moved: Vec<Moved>,
    /// Commands that run once, after it is first applied, if the user trusts them.
    #[serde(default)]
    pub post_apply: Vec<Hook>,
    /// Commands that `update` runs once in a project that was made before they were added.
    #[serde(default)]
    pub migrations: Vec<Migration>,
    /// Templates of the lines to show once it is applied. Empty ones are left out.
    #[serde(default)]
    pub next_steps: Vec<String>,
    /// Cases for `groundplan blueprint test`.
    #[serde(default)]
    pub tests: Vec<TestCase>,
    /// The stack of a Copier or cookiecutter template is a guess, which a project may overrule.
    #[serde(skip)]
    pub fits_any_stack: bool,
    #[serde(skip)]
    pub document: Document,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Serialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Base,
    Architecture,
    AgentKit,
    Feature,
}

/// Which files to take and where they land.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct FileRule {
    /// A file, a folder or a glob, from the blueprint's folder.
    pub from: String,
    /// The folder to land in; a template. The default is the project's.
    pub to: Option<String>,
    /// The part of `from` that is left off. The default is `files`.
    pub root: Option<String>,
    /// The new name of a single file; a template.
    pub name: Option<String>,
    /// Globs of the files to leave out, written like `from` or from below the root.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// The rule counts only if this holds.
    pub when: Option<String>,
    /// True creates the files and then leaves them to the project's owner.
    #[serde(default)]
    pub once: bool,
    /// What to do if an earlier blueprint, or the user, has the path.
    #[serde(default)]
    pub on_conflict: OnConflict,
    /// False copies the files as they are, with any `.tmpl` in their names.
    pub render: Option<bool>,
    /// Gives relative imports that end in `.js` the suffix that the project uses.
    #[serde(default)]
    pub adapt_imports: bool,
    /// A list variable: the files are rendered once for each item.
    pub for_each: Option<String>,
    /// The name of that item.
    #[serde(rename = "as")]
    pub item: Option<String>,
}

/// A step that brings older projects up to date, where rendering files cannot.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Migration {
    /// Projects remember it by this, so it must never change.
    pub id: String,
    /// Split by POSIX quoting and run with no shell. `blueprintDir` is the blueprint's folder.
    pub run: String,
    /// If this does not hold, it counts as done without running.
    pub when: Option<String>,
}

/// A file or folder that has moved within the project.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Moved {
    /// Its old path in the project; a template, or a path with tokens.
    pub from: String,
    /// Its new path, written the same way.
    pub to: String,
    /// The entry counts only if this holds.
    pub when: Option<String>,
}

/// What to do when the path is already taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnConflict {
    #[default]
    Error,
    Skip,
    Overwrite,
    /// Adds the text as a whole. Ignore files, env files and the like gain the lines that they lack.
    Append,
    /// Merges JSON, TOML and YAML key by key, and appends to other text.
    Merge,
    /// Like `merge`, but its values win over an earlier blueprint's.
    Override,
    /// Merges as JSON, whatever the file's name.
    MergeJson,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Hook {
    /// Split by POSIX quoting and run with no shell.
    pub run: String,
    /// It runs only if this holds.
    pub when: Option<String>,
    /// Whether the project is whole without it.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Reserved {
    /// The variable whose answer is checked.
    pub variable: String,
    /// Compared in any case style.
    pub names: Vec<String>,
    /// Ends the sentence that starts with the refused name.
    pub why: String,
    /// The names are refused only if this holds.
    pub when: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct TestCase {
    /// Also the snapshot's file name.
    pub name: String,
    /// The base to apply the blueprint on.
    pub base: Option<String>,
    /// The stack whose first base is used.
    pub stack: Option<String>,
    /// Further blueprints to apply.
    #[serde(default)]
    pub with: Vec<String>,
    /// Answers, by the names of their variables.
    #[serde(default)]
    pub answers: std::collections::BTreeMap<String, Option<Literal>>,
    /// A git ref. The project is made from that version, and then updated to this one.
    pub from: Option<String>,
    /// A command that `blueprint test --check` runs in the rendered project.
    pub check: Option<String>,
}

impl Blueprint {
    pub fn load(document: Document) -> Result<Self> {
        let (blueprint, faults) = Self::load_leniently(document)?;
        Error::all(faults).map(|()| blueprint)
    }

    /// Returns the faults that leave the rest readable beside the blueprint, for `lint`.
    pub fn load_leniently(document: Document) -> Result<(Self, Vec<Error>)> {
        let (blueprint, unknown_fields) = document
            .parse::<Self>()
            .map_err(|error| check::misspelt(&document).unwrap_or(error))?;
        let mut blueprint = Self { document, ..blueprint };
        variable::restore_spelling(&mut blueprint)?;
        let faults = check::faults(&blueprint, &unknown_fields);
        Ok((blueprint, faults))
    }

    /// An error placed at a field, named by a dotted path such as `files.2.from`.
    pub fn fault(&self, field: &str, message: impl Into<String>) -> Error {
        Error::new(message).at(self.document.place(field))
    }

    pub fn own_stack(&self) -> Option<&str> {
        (self.kind == Kind::Base).then(|| self.stack.as_deref().unwrap_or(&self.id))
    }

    /// The stacks that it is limited to, if any.
    pub fn served_stacks(&self) -> Vec<&str> {
        if self.fits_any_stack {
            return Vec::new();
        }
        self.own_stack()
            .map_or_else(|| self.stacks.iter().map(String::as_str).collect(), |own| vec![own])
    }

    pub fn serves(&self, stack: &str) -> bool {
        let served = self.served_stacks();
        served.is_empty() || served.contains(&stack)
    }

    /// Whether `name` is its id or one of its capabilities.
    pub fn offers(&self, name: &str) -> bool {
        self.id == name || self.provides.iter().any(|capability| capability == name)
    }
}

impl FileRule {
    pub fn everything() -> Self {
        Self {
            from: "files".into(),
            to: None,
            root: None,
            name: None,
            exclude: Vec::new(),
            once: false,
            when: None,
            on_conflict: OnConflict::Error,
            render: None,
            adapt_imports: false,
            for_each: None,
            item: None,
        }
    }

    pub fn item_name(&self) -> &str {
        self.item.as_deref().unwrap_or("item")
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
