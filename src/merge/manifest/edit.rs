//! Changes to a manifest as data, and applying them without costing the user a comment.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use crate::merge::lines;
use crate::support::error::Result;

/// A document that keeps its comments and layout through edits.
pub trait Editable: Sized {
    fn parse(name: &str, text: &str) -> Result<Self>;

    fn comments(text: &str) -> BTreeSet<&str>;

    fn data(&self) -> Value;

    /// The text after the edits, of which the removals come last.
    fn edited(self, edits: &[Edit], editor: &Editor<Self>) -> Result<String>;

    fn text(&self) -> String;
}

pub struct Editor<'a, D> {
    pub path: &'a str,
    /// The new render, whose formatting a new entry takes where it can.
    pub template: D,
    pub own_comments: BTreeSet<&'a str>,
}

impl<D: Editable> Editor<'_, D> {
    /// `before` is the document's text. Returns the text afterwards.
    pub fn edit(
        &self,
        document: D,
        before: &str,
        edits: Vec<Edit>,
        notices: &mut Vec<String>,
    ) -> Result<String> {
        // Removals go last and backwards, so that no index moves while it is still needed.
        let (mut removals, mut edits): (Vec<_>, Vec<_>) =
            edits.into_iter().partition(|edit| matches!(edit, Edit::Remove(_)));
        removals.sort_by(|one, other| other.path().cmp(one.path()));
        edits.append(&mut removals);
        let reprinted = document.text();
        let after = self.apply(document, before, &edits, notices)?;
        if reprinted == before {
            return Ok(after);
        }
        // Printing alone regroups dotted keys and evens out line ends, so only the edits carry over.
        let (carried, has_markers) = lines::merge(&reprinted, before, &after);
        let data = |text: &str| D::parse(self.path, text).map(|document| document.data()).ok();
        Ok(if has_markers || data(&carried) != data(&after) { after } else { carried })
    }

    /// Applies all edits but those that would take a comment with them, found by halving.
    fn apply(
        &self,
        document: D,
        before: &str,
        edits: &[Edit],
        notices: &mut Vec<String>,
    ) -> Result<String> {
        let after = document.edited(edits, self)?;
        if self.own_comments.is_subset(&D::comments(&after)) {
            return Ok(after);
        }
        if let [edit] = edits {
            let key = dotted(edit.path());
            notices.push(format!("`{key}` stays as it is, since it has your comment"));
            return Ok(before.to_owned());
        }
        let (first, second) = edits.split_at(edits.len() / 2);
        let halfway = self.apply(D::parse(self.path, before)?, before, first, notices)?;
        self.apply(D::parse(self.path, &halfway)?, &halfway, second, notices)
    }
}

/// Missing tables and arrays on an edit's path are created.
#[derive(Debug, Clone)]
pub enum Edit {
    Set(Vec<Step>, Value),
    /// Like `Set`, but on one line, and in its place if the keys around it are sorted.
    SetDependency(Vec<Step>, Value),
    Push(Vec<Step>, Value),
    Remove(Vec<Step>),
}

impl Edit {
    pub fn path(&self) -> &[Step] {
        let (Self::Set(path, _)
        | Self::SetDependency(path, _)
        | Self::Push(path, _)
        | Self::Remove(path)) = self;
        path
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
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

pub fn steps(keys: &[&str]) -> Vec<Step> {
    keys.iter().copied().map(Step::from).collect()
}

pub fn below(path: &[Step], step: impl Into<Step>) -> Vec<Step> {
    path.iter().cloned().chain([step.into()]).collect()
}

pub fn dotted(path: &[Step]) -> String {
    path.iter().map(Step::to_string).collect::<Vec<_>>().join(".")
}

pub fn lookup<'a>(data: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(data, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.get(index),
    })
}
