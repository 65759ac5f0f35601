//! `copier.yml`, with all that it includes.

use std::cell::RefCell;
use std::path::Path;

use minijinja::Value;
use minijinja::value::ValueKind;

use super::super::files::{Files, joined};
use super::super::pattern::Patterns;
use crate::support::error::{Error, IoContext, Place, Result};
use crate::support::{limits, text};
use crate::template::python::collection::{dict, items, list, pairs, to_data};
use crate::template::python::{message, yaml_load};

pub const SETTINGS_FILES: [&str; 2] = ["copier.yml", "copier.yaml"];
/// The lists that every document adds to. For any other key, the last document counts.
const JOINED: [&str; 4] = ["_exclude", "_jinja_extensions", "_secret_questions", "_skip_if_exists"];
const USUAL_EXCLUSIONS: [&str; 8] =
    ["copier.yaml", "copier.yml", "~*", "*.py[co]", "__pycache__", ".git", ".DS_Store", ".svn"];
const MOST_FILES: usize = 200;

pub struct Settings {
    /// Those that start with `_` are settings, and the others questions.
    entries: Vec<(String, Value)>,
    /// The name and the text of each file that was read.
    files: Vec<(String, String)>,
}

impl Settings {
    pub fn read(files: &Files) -> Result<Self> {
        let name = match SETTINGS_FILES.map(|name| files.exists(name)) {
            [true, true] => {
                return Err(Error::new(format!(
                    "{} has both copier.yml and copier.yaml",
                    files.folder().display()
                )));
            }
            [is_first, _] => SETTINGS_FILES[usize::from(!is_first)],
        };
        let read = RefCell::new(Vec::new());
        let mut entries: Vec<(String, Value)> = Vec::new();
        for document in documents(files, name, &read, 0)? {
            let not_a_mapping = |_| {
                Error::new(format!(
                    "{} must be a mapping of names to questions",
                    files.display(name)
                ))
            };
            for (key, value) in pairs(&document).map_err(not_a_mapping)? {
                let key = key.to_string();
                match entries.iter_mut().find(|(own, _)| *own == key) {
                    Some((_, own)) if JOINED.contains(&key.as_str()) => {
                        *own = list([&*own, &value].into_iter().flat_map(items).flatten());
                    }
                    Some((_, own)) => *own = value,
                    None => entries.push((key, value)),
                }
            }
        }
        Ok(Self { entries, files: read.into_inner() })
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.entries.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.all().find(|(own, value)| *own == key && !value.is_none()).map(|(_, value)| value)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).map(Value::to_string)
    }

    pub fn items(&self, key: &str) -> Vec<Value> {
        self.get(key).into_iter().flat_map(items).flatten().collect()
    }

    pub fn data(&self, key: &str) -> Result<serde_json::Value> {
        let data = self.get(key).map_or(Ok(serde_json::Value::Null), to_data);
        data.map_err(|error| message(&error).at(self.place(key)))
    }

    /// Each with its fields. One that is only a default gets that as its one field.
    pub fn questions(&self) -> impl Iterator<Item = (&str, Value)> {
        self.all().filter(|(key, _)| !key.starts_with('_')).map(|(name, value)| {
            match value.kind() {
                ValueKind::Map => (name, value.clone()),
                _ => (name, dict([("default", value.clone())])),
            }
        })
    }

    pub fn exclusions(&self) -> Vec<String> {
        let is_whole_repository = self
            .text("_subdirectory")
            .is_none_or(|top| top.split('/').all(|part| matches!(part, "" | ".")));
        match self.get("_exclude") {
            None if is_whole_repository => USUAL_EXCLUSIONS.map(str::to_owned).to_vec(),
            _ => self.items("_exclude").iter().map(Value::to_string).collect(),
        }
    }

    /// Where a path such as `name.default` stands, or as much of it as can be found.
    pub fn place(&self, path: &str) -> Option<Place> {
        let is_key = |line: &str, key: &str| {
            let rest = line.trim_start_matches(['"', '\'']).strip_prefix(key);
            rest.is_some_and(|rest| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
        };
        let mut keys = path.split('.');
        let (top, field) = (keys.next()?, keys.next().unwrap_or_default());
        let in_file = |(name, text): &(String, String)| {
            let start = text.lines().position(|line| is_key(line, top))?;
            let mut inside = text
                .lines()
                .skip(start + 1)
                .take_while(|line| line.is_empty() || line.starts_with([' ', '#']));
            let below = inside
                .position(|line| is_key(line.trim_start(), field))
                .map_or(0, |index| index + 1);
            Some(Place::at(name, text, start + below + 1, 1))
        };
        let first_line = || self.files.first().map(|(name, text)| Place::at(name, text, 1, 1));
        self.files.iter().find_map(in_file).or_else(first_line)
    }
}

/// The documents of a file that are not empty, with any lists of documents flattened.
fn documents(
    files: &Files,
    path: &str,
    read: &RefCell<Vec<(String, String)>>,
    depth: usize,
) -> Result<Vec<Value>> {
    fn flattened(value: Value) -> Vec<Value> {
        match value.kind() {
            ValueKind::Seq => items(&value).into_iter().flatten().flat_map(flattened).collect(),
            _ => vec![value],
        }
    }
    let (name, source) = (files.display(path), files.text(path)?);
    let source = text::without_bom(&source);
    let size = source.len() + read.borrow().iter().map(|(_, text)| text.len()).sum::<usize>();
    if size as u64 > limits::YAML_BYTES || read.borrow().len() > MOST_FILES || depth > 8 {
        return Err(Error::new(format!(
            "with {name}, the settings are over the limit of 1 MiB, 200 files or 8 levels of `!include`"
        )));
    }
    read.borrow_mut().push((name.clone(), source.to_owned()));
    let include = |pattern: &str| {
        let paths = matching(files, "", &pattern.split('/').collect::<Vec<_>>())?;
        let included = paths.iter().map(|path| documents(files, path, read, depth + 1));
        Ok(list(included.collect::<Result<Vec<_>>>()?.concat()))
    };
    let all = yaml_load::all(&name, source, Some(&include))?;
    Ok(all.into_iter().filter(Value::is_true).flat_map(flattened).collect())
}

/// The files below `folder` that the parts of a glob name.
fn matching(files: &Files, folder: &str, parts: &[&str]) -> Result<Vec<String>> {
    let Some((part, rest)) = parts.split_first() else { return Ok(vec![folder.to_owned()]) };
    if !part.contains(['*', '?', '[']) {
        let path = joined(folder, part);
        if matches!(*part, ".." | "") {
            return Err(Error::new("an included file must be inside the template"));
        }
        return if files.exists(&path) { matching(files, &path, rest) } else { Ok(Vec::new()) };
    }
    let pattern = Patterns::fnmatch([*part].into_iter())?;
    let mut found = if *part == "**" { matching(files, folder, rest)? } else { Vec::new() };
    for child in files.children(folder)?.into_iter().filter(|child| pattern.picks(&child.name)) {
        match *part {
            "**" if child.is_folder && !child.is_link => {
                found.extend(matching(files, &child.path, parts)?)
            }
            "**" => {}
            _ if child.is_folder != rest.is_empty() => {
                found.extend(matching(files, &child.path, rest)?)
            }
            _ => {}
        }
    }
    Ok(found)
}

/// A file of answers or other data, as Copier reads it.
pub fn read_answers(path: &Path) -> Result<serde_json::Value> {
    let document = crate::formats::yaml::Document::read(path)?;
    let value = yaml_load::all(document.name(), document.text(), None)?.pop();
    to_data(&value.unwrap_or_else(|| ().into()))
        .map_err(|error| message(&error))
        .doing("read", path)
}
