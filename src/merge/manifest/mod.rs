//! Merges JSON, TOML and YAML key by key, three ways, changing no text that it need not.
//!
//! The merge works on data and yields [`Edit`]s. A format applies them to the user's document, and
//! a dialect says what a dependency is.

mod cargo;
mod dependencies;
mod dialect;
mod edit;
mod json;
mod keys;
mod language;
mod npm;
mod python;
mod ranges;
mod toml;
mod yaml;

use std::collections::BTreeSet;

use dialect::Dialect;
pub use dialect::{Workspace, strings};
use edit::{Edit, Editable, Editor};
use serde_json::Value;

use crate::support::error::{Error, Result};
use crate::support::text::Style;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
    Yaml,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "json" | "jsonc" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }

    pub fn parse(self, name: &str, text: &str) -> Result<Value> {
        let text = Style::strip(text);
        Ok(match self {
            Self::Json => json::Document::parse(name, &text)?.data(),
            Self::Toml => toml::Document::parse(name, &text)?.data(),
            Self::Yaml => yaml::Document::parse(name, &text)?.data(),
        })
    }
}

/// Three versions of a manifest. An empty text stands for a version that does not exist.
pub struct Versions<'a> {
    pub path: &'a str,
    pub last: &'a str,
    /// The text to change as little as possible.
    pub current: &'a str,
    pub new: &'a str,
    /// Keys that `current` had before any render did.
    pub claimed: BTreeSet<String>,
    pub workspace: &'a Workspace,
}

/// Why two versions are merged, which decides what happens where they disagree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// A later blueprint meets an earlier one, whose values stay.
    Combine,
    /// The same, but the later one's values win.
    Override,
    /// The user adds or removes a blueprint. A clash refuses that.
    AddOrRemove,
    /// The user updates. A clash is left for them, and the rest is applied.
    Update,
}

impl Occasion {
    fn is_between_blueprints(self) -> bool {
        matches!(self, Self::Combine | Self::Override)
    }
}

#[derive(Debug, Default)]
pub struct Merged {
    pub text: String,
    pub claimed: BTreeSet<String>,
    pub notices: Vec<String>,
    /// Dependencies that only the last render needed. They stay.
    pub unneeded: Vec<String>,
    /// The needs that an update could not meet.
    pub clashes: Vec<Error>,
}

/// A merge under way.
struct Merge<'a> {
    format: Format,
    occasion: Occasion,
    workspace: &'a Workspace,
    edits: Vec<Edit>,
    result: Merged,
}

pub fn merge(format: Format, versions: Versions, occasion: Occasion) -> Result<Merged> {
    match format {
        Format::Json => merge_as::<json::Document>(format, versions, occasion),
        Format::Toml => merge_as::<toml::Document>(format, versions, occasion),
        Format::Yaml => merge_as::<yaml::Document>(format, versions, occasion),
    }
}

/// Merges texts that have no claims and no workspace, such as those of two blueprints.
pub fn merge_texts(
    format: Format,
    path: &str,
    [last, current, new]: [&str; 3],
    occasion: Occasion,
) -> Result<Merged> {
    let (claimed, workspace) = (BTreeSet::new(), &Workspace::default());
    merge(format, Versions { path, last, current, new, claimed, workspace }, occasion)
}

/// The last, current and new text merged by key, if that loses no change of either side.
pub fn merge_if_independent(format: Format, path: &str, texts: [&str; 3]) -> Option<String> {
    let [last, current, new] = texts.map(|text| format.parse(path, text).ok());
    let (last, current, new) = (last?, current?, new?);
    if !keys::are_independent(format, Some(&last), Some(&current), Some(&new)) {
        return None;
    }
    let merged = merge_texts(format, path, texts, Occasion::Update).ok()?;
    merged.notices.is_empty().then_some(merged.text)
}

/// The names that a manifest depends on, as it spells them.
pub fn dependency_names(path: &str, data: &Value) -> Vec<String> {
    let workspace = Workspace::default();
    let dialect = dialect(path, &workspace);
    let all = dialect.iter().flat_map(|dialect| dialect::all(dialect.as_ref(), data));
    all.map(|dependency| dependency.name).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The ids of the dependencies that a manifest holds at one version.
pub fn pinned_dependencies(path: &str, data: &Value) -> Vec<String> {
    let workspace = Workspace::default();
    let Some(dialect) = dialect(path, &workspace) else { return Vec::new() };
    let is_pin = |range: &str| dialect.syntax().is_one_version(range);
    let mut all = dialect::all(dialect.as_ref(), data);
    all.retain(|dependency| dependency.range.as_deref().is_some_and(is_pin));
    all.into_iter().map(|dependency| dependency.id).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The numbers of the lowest language version that a manifest supports; none if it does not say.
pub fn language_version(path: &str, data: &Value, workspace: &Workspace) -> Vec<u64> {
    let minimum = |dialect: Box<dyn Dialect + '_>| {
        Some(dialect.syntax().minimum(&dialect.language_range(data)?.range))
    };
    dialect(path, workspace).and_then(minimum).unwrap_or_default()
}

fn merge_as<D: Editable>(format: Format, versions: Versions, occasion: Occasion) -> Result<Merged> {
    let Versions { path, last, current, new, claimed, workspace } = versions;
    let [last_text, plain, new_text] = [last, current, new].map(Style::strip);
    let document = D::parse(path, &plain)?;
    let rendered = format!("{path} (as rendered)");
    let template = D::parse(&rendered, &new_text)?;
    let mut last_data = D::parse(&rendered, &last_text)?.data();
    let (current_data, mut new_data) = (document.data(), template.data());

    let result = Merged { claimed, ..Merged::default() };
    let mut merge = Merge { format, occasion, workspace, edits: Vec::new(), result };
    if let Some(dialect) = dialect(path, workspace) {
        let dialect = dialect.as_ref();
        language::merge(dialect, [&mut last_data, &mut new_data], &current_data, &mut merge);
        dependencies::merge(dialect, &last_data, &current_data, &new_data, &mut merge);
        for render in [&mut last_data, &mut new_data] {
            dialect::strip(dialect, render);
            dialect.relocate(render, &current_data);
        }
    }
    if occasion != Occasion::Update {
        Error::all(merge.result.clashes.drain(..)).map_err(|error| error.context(path))?;
    }
    let dependency_edits = std::mem::take(&mut merge.edits);
    let [last_data, new_data] = [(last, &last_data), (new, &new_data)]
        .map(|(text, data)| Some(data).filter(|data| !text.is_empty() && !data.is_null()));
    keys::merge(&Default::default(), last_data, Some(&current_data), new_data, &mut merge);

    let Merge { mut edits, mut result, .. } = merge;
    edits.extend(dependency_edits);
    result.text = if edits.is_empty() {
        current.to_owned()
    } else {
        let own_comments = match occasion {
            Occasion::Override => BTreeSet::new(),
            _ => &D::comments(&plain) - &D::comments(&last_text),
        };
        let editor = Editor { path, template, own_comments };
        Style::of(current).apply(editor.edit(document, &plain, edits, &mut result.notices)?)
    };
    Ok(result)
}

fn dialect<'a>(path: &str, workspace: &'a Workspace) -> Option<Box<dyn Dialect + 'a>> {
    match path.rsplit('/').next()? {
        "Cargo.toml" => Some(Box::new(cargo::Cargo { workspace: &workspace.cargo })),
        "package.json" => Some(Box::new(npm::Npm { workspace })),
        "pyproject.toml" => Some(Box::new(python::Python)),
        _ => None,
    }
}
