//! Merges JSON and TOML key by key, three ways, changing no text that it need not.
//!
//! The merge works on data and yields [`Edit`]s. A format applies them to the user's document, and
//! a dialect says what a dependency is.

mod cargo;
mod dependencies;
mod json;
mod keys;
mod npm;
mod python;
mod toml;

use std::collections::BTreeSet;
use std::fmt;

use dependencies::Dialect;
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
    let plain = Style::strip(current);
    let document = D::parse(path, &plain)?;
    let rendered = format!("{path} (as rendered)");
    let template = D::parse(&rendered, &Style::strip(new))?;
    let (mut last, current_data) =
        (D::parse(&rendered, &Style::strip(last_text))?.data(), document.data());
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
        // Removals go last and backwards, so that no index moves while it is still needed.
        let (mut removals, mut edits): (Vec<_>, Vec<_>) =
            edits.into_iter().partition(|edit| matches!(edit, Edit::Remove(_)));
        removals.sort_by(|one, other| other.path().cmp(one.path()));
        edits.append(&mut removals);
        let own_comments = &comments::<D>(&plain) - &comments::<D>(last_text);
        let editor = Editor { path, template, own_comments };
        let text = editor.apply(document, &plain, &edits, &mut result.notices)?;
        Style::of(current).apply(text)
    };
    Ok(result)
}

struct Editor<'a, D> {
    path: &'a str,
    template: D,
    own_comments: BTreeSet<&'a str>,
}

impl<D: Editable> Editor<'_, D> {
    /// Applies all edits but those that would cost the user a comment, found by halving.
    fn apply(
        &self,
        mut document: D,
        before: &str,
        edits: &[Edit],
        notices: &mut Vec<String>,
    ) -> Result<String> {
        edits.iter().for_each(|edit| document.apply(edit.clone(), &self.template));
        let after = document.text();
        if self.own_comments.is_subset(&comments::<D>(&after)) {
            return Ok(after);
        }
        if let [edit] = edits {
            notices.push(format!(
                "`{}` stays as it is, since it has your comment",
                dotted(edit.path())
            ));
            return Ok(before.to_owned());
        }
        let (first, second) = edits.split_at(edits.len() / 2);
        let halfway = self.apply(D::parse(self.path, before)?, before, first, notices)?;
        self.apply(D::parse(self.path, &halfway)?, &halfway, second, notices)
    }
}

/// Each line's text from its last comment sign on. A sign inside a string only adds caution.
fn comments<D: Editable>(text: &str) -> BTreeSet<&str> {
    let start = |line: &str| D::COMMENT_STARTS.iter().filter_map(|sign| line.rfind(sign)).max();
    text.lines()
        .filter_map(|line| Some(line[start(line)?..].trim_end_matches([',', ' '])))
        .collect()
}

fn dialect<'a>(path: &str, workspace: &'a Value) -> Option<Box<dyn Dialect + 'a>> {
    match path.rsplit('/').next()? {
        "Cargo.toml" => Some(Box::new(cargo::Cargo { workspace })),
        "package.json" => Some(Box::new(npm::Npm)),
        "pyproject.toml" => Some(Box::new(python::Python)),
        _ => None,
    }
}

/// A document that keeps its comments and layout through edits.
trait Editable: Sized {
    const COMMENT_STARTS: &[&str];

    fn parse(name: &str, text: &str) -> Result<Self>;

    fn data(&self) -> Value;

    /// `template` is the new render, whose formatting a new entry takes where it can.
    fn apply(&mut self, edit: Edit, template: &Self);

    fn text(&self) -> String;
}

struct Merge {
    author: Author,
    edits: Vec<Edit>,
    result: Merged,
}

/// Missing tables and arrays on an edit's path are created.
#[derive(Debug, Clone)]
enum Edit {
    Set(Vec<Step>, Value),
    /// Like `Set`, but on one line, and in its place if the keys around it are sorted.
    SetDependency(Vec<Step>, Value),
    Push(Vec<Step>, Value),
    Remove(Vec<Step>),
}

impl Edit {
    fn path(&self) -> &[Step] {
        let (Self::Set(path, _)
        | Self::SetDependency(path, _)
        | Self::Push(path, _)
        | Self::Remove(path)) = self;
        path
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    Index(usize),
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => write!(formatter, "{}", key.escape_debug()),
            Self::Index(index) => write!(formatter, "{index}"),
        }
    }
}

fn steps(keys: &[&str]) -> Vec<Step> {
    keys.iter().copied().map(Step::from).collect()
}

fn below(path: &[Step], step: impl Into<Step>) -> Vec<Step> {
    path.iter().cloned().chain([step.into()]).collect()
}

fn dotted(path: &[Step]) -> String {
    path.iter().map(Step::to_string).collect::<Vec<_>>().join(".")
}

fn lookup<'a>(data: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(data, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.get(index),
    })
}
