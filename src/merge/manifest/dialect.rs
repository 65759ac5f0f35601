//! What a dependency is, and what each package manager's manifest has to say about one.

use std::collections::HashMap;

use serde_json::Value;

use super::edit::{Edit, Step, below, lookup};
use super::ranges::Syntax;
use crate::support::error::Result;

/// What a manifest takes from the workspace around it.
#[derive(Debug, Default)]
pub struct Workspace {
    /// Cargo's `[workspace]` table.
    pub cargo: Value,
    /// The ranges behind `catalog:NAME`, by catalog and package. The unnamed one is `default`.
    pub catalogs: Value,
    /// The ranges that are forced on npm packages, whatever a manifest asks for.
    pub overrides: HashMap<String, String>,
    /// The versions in the lockfile, by package.
    pub locked: HashMap<String, Vec<String>>,
}

#[derive(Debug, Clone)]
pub struct Dependency<'a> {
    /// The same for every spelling of its name.
    pub id: String,
    pub name: String,
    /// Its section, then its key or index.
    pub path: Vec<Step>,
    pub value: &'a Value,
    /// `None` where it comes from a path or a repository.
    pub range: Option<String>,
    /// Where the range is written, if that is not in the entry itself.
    pub range_from: Option<&'static str>,
    /// Features or extras.
    pub features: Vec<String>,
}

impl Dependency<'_> {
    pub fn section(&self) -> &[Step] {
        &self.path[..self.path.len() - 1]
    }
}

/// The versions of its language that a manifest says it supports.
pub struct LanguageRange {
    pub language: &'static str,
    pub path: Vec<Step>,
    pub range: String,
}

pub trait Dialect {
    fn syntax(&self) -> Syntax;

    fn language_range(&self, manifest: &Value) -> Option<LanguageRange>;

    /// The tables and arrays that may hold dependencies.
    fn sections(&self, manifest: &Value) -> Vec<Vec<Step>>;

    fn read<'a>(
        &self,
        manifest: &Value,
        path: Vec<Step>,
        value: &'a Value,
    ) -> Option<Dependency<'a>>;

    /// Whether `present` is installed wherever `wanted` would be. Fails if it is not, and a second
    /// entry cannot stand beside it.
    fn serves(
        &self,
        _manifest: &Value,
        _present: &Dependency,
        _wanted: &Dependency,
    ) -> Result<bool> {
        Ok(true)
    }

    /// Whether two entries of one package have to agree on a version.
    fn must_agree(&self, _present: &Dependency, _wanted: &Dependency) -> bool {
        true
    }

    /// Refuses a manifest of the user's in which `wanted` would have no effect.
    fn check_can_add(&self, _manifest: &Value, _wanted: &Dependency) -> Result<()> {
        Ok(())
    }

    /// Adds `wanted`. `elsewhere` is the same package in a place that does not serve.
    fn add(&self, manifest: &Value, wanted: &Dependency, elsewhere: Option<&Dependency>) -> Edit;

    /// Gives `present` another range, if there is one, and further features.
    fn amend(&self, present: &Dependency, range: Option<&str>, features: &[String]) -> Vec<Edit>;

    /// Moves a render's other keys to where this manifest keeps them.
    fn relocate(&self, _render: &mut Value, _manifest: &Value) {}
}

pub fn all<'a>(dialect: &dyn Dialect, manifest: &'a Value) -> Vec<Dependency<'a>> {
    let mut found = Vec::new();
    for section in dialect.sections(manifest) {
        let entries: Vec<(Step, &Value)> = match lookup(manifest, &section) {
            Some(Value::Object(table)) => {
                table.iter().map(|(k, v)| (k.as_str().into(), v)).collect()
            }
            Some(Value::Array(items)) => (0..).map(Step::Index).zip(items).collect(),
            _ => Vec::new(),
        };
        let read = |(step, value)| dialect.read(manifest, below(&section, step), value);
        found.extend(entries.into_iter().filter_map(read));
    }
    found
}

/// Takes the dependencies out of a render, and with them the tables that they leave empty.
pub fn strip(dialect: &dyn Dialect, render: &mut Value) {
    let paths: Vec<Vec<Step>> = all(dialect, render).into_iter().map(|found| found.path).collect();
    paths.iter().rev().for_each(|path| remove(render, path));
}

/// Also takes away the tables and arrays that this leaves empty.
pub fn remove(parent: &mut Value, path: &[Step]) {
    let is_empty = |value: &Value| {
        value.as_object().is_some_and(|o| o.is_empty())
            || value.as_array().is_some_and(Vec::is_empty)
    };
    match (parent, path) {
        (Value::Array(items), [Step::Index(index)]) => _ = items.remove(*index),
        (Value::Object(table), [Step::Key(key), rest @ ..]) => {
            let Some(child) = table.get_mut(key) else { return };
            remove(child, rest);
            if rest.is_empty() || is_empty(child) {
                table.shift_remove(key);
            }
        }
        _ => {}
    }
}

pub fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Amends an entry that is either `"1.2"` or `{ version = "1.2", LIST = [...] }`.
pub fn amend_entry(
    present: &Dependency,
    range: Option<&str>,
    list: &str,
    more: &[String],
) -> Vec<Edit> {
    let path = &present.path;
    let Some(own_range) = present.value.as_str() else {
        let version = range.map(|range| Edit::Set(below(path, "version"), range.into()));
        if present.value.get(list).is_none() && !more.is_empty() {
            return version
                .into_iter()
                .chain([Edit::Set(below(path, list), more.into())])
                .collect();
        }
        let pushes = more.iter().map(|item| Edit::Push(below(path, list), item.as_str().into()));
        return version.into_iter().chain(pushes).collect();
    };
    vec![Edit::SetDependency(path.clone(), entry(range.unwrap_or(own_range), list, more))]
}

pub fn entry(range: &str, list: &str, items: &[String]) -> Value {
    if items.is_empty() {
        range.into()
    } else {
        serde_json::json!({ "version": range, list: items })
    }
}
