//! Merges JSON and TOML key by key, three ways, changing no text that it need not.
//!
//! The merge works on data and yields [`Edit`]s. A format applies them to the user's document, and
//! a dialect says what a dependency is.

mod cargo;
mod dependencies;
mod edit;
mod json;
mod keys;
mod npm;
mod python;
mod toml;

use std::collections::BTreeSet;

use dependencies::Dialect;
use edit::{Edit, Editable, Editor};
use serde_json::Value;

use crate::error::Result;
use crate::text::Style;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "json" | "jsonc" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }

    pub fn parse(self, name: &str, text: &str) -> Result<Value> {
        let text = Style::strip(text);
        Ok(match self {
            Self::Json => json::Document::parse(name, &text)?.data(),
            Self::Toml => toml::Document::parse(name, &text)?.data(),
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
    /// The `[workspace]` table that a cargo package inherits from.
    pub workspace: &'a Value,
}

#[derive(Debug, Default)]
pub struct Merged {
    pub text: String,
    pub claimed: BTreeSet<String>,
    pub notices: Vec<String>,
    /// Dependencies that only the last render needed. They stay.
    pub unneeded: Vec<String>,
}

/// Merges a later blueprint's fragment into an earlier one's manifest.
pub fn combine(format: Format, path: &str, earlier: &str, later: &str) -> Result<Merged> {
    let (claimed, workspace) = (BTreeSet::new(), &Value::Null);
    let versions = Versions { path, last: "", current: earlier, new: later, claimed, workspace };
    merge_in(format, versions, Author::Blueprint)
}

/// Merges a changed render into the user's manifest.
pub fn merge(format: Format, versions: Versions) -> Result<Merged> {
    merge_in(format, versions, Author::User)
}

/// Who wrote the current text. A user's dependency is never moved to another section.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Author {
    User,
    Blueprint,
}

fn merge_in(format: Format, versions: Versions, author: Author) -> Result<Merged> {
    match format {
        Format::Json => merge_as::<json::Document>(versions, author),
        Format::Toml => merge_as::<toml::Document>(versions, author),
    }
}

/// The names that a manifest depends on, as it spells them.
pub fn dependency_names(path: &str, data: &Value) -> Vec<String> {
    let dialect = dialect(path, &Value::Null);
    let all = dialect.iter().flat_map(|dialect| dependencies::all(dialect.as_ref(), data));
    all.map(|dependency| dependency.name).collect::<BTreeSet<_>>().into_iter().collect()
}

fn merge_as<D: Editable>(versions: Versions, author: Author) -> Result<Merged> {
    let Versions { path, last: last_text, current, new, claimed, workspace } = versions;
    let [plain, last_text] = [current, last_text].map(Style::strip);
    let document = D::parse(path, &plain)?;
    let rendered = format!("{path} (as rendered)");
    let template = D::parse(&rendered, &Style::strip(new))?;
    let (mut last, current_data) = (D::parse(&rendered, &last_text)?.data(), document.data());
    let mut new = template.data();

    let mut merge =
        Merge { author, edits: Vec::new(), result: Merged { claimed, ..Merged::default() } };
    let mut dependency_edits = Vec::new();
    if let Some(dialect) = dialect(path, workspace) {
        let dialect = dialect.as_ref();
        dependencies::merge(dialect, &last, &current_data, &new, &mut merge)
            .map_err(|error| error.context(path))?;
        dependency_edits = std::mem::take(&mut merge.edits);
        for render in [&mut last, &mut new] {
            dependencies::strip(dialect, render);
            dialect.relocate(render, &current_data);
        }
    }
    keys::merge(&mut Vec::new(), Some(&last), Some(&current_data), Some(&new), &mut merge);

    let Merge { mut edits, mut result, .. } = merge;
    edits.append(&mut dependency_edits);
    result.text = if edits.is_empty() {
        current.to_owned()
    } else {
        let own_comments = &D::comments(&plain) - &D::comments(&last_text);
        let editor = Editor { path, template, own_comments };
        Style::of(current).apply(editor.edit(document, &plain, edits, &mut result.notices)?)
    };
    Ok(result)
}

fn dialect<'a>(path: &str, workspace: &'a Value) -> Option<Box<dyn Dialect + 'a>> {
    match path.rsplit('/').next()? {
        "Cargo.toml" => Some(Box::new(cargo::Cargo { workspace })),
        "package.json" => Some(Box::new(npm::Npm)),
        "pyproject.toml" => Some(Box::new(python::Python)),
        _ => None,
    }
}

struct Merge {
    author: Author,
    edits: Vec<Edit>,
    result: Merged,
}
