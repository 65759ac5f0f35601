//! Edits JSON, with or without comments, in place.

use std::collections::{BTreeMap, BTreeSet};

use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner};
use serde_json::Value;

use super::edit::{Edit, Editable, Editor, Step};
use crate::support::error::{Error, Place, Result};

/// JSON as `tsconfig.json` has it. The parser's defaults would also let real mistakes through.
const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Document {
    root: CstRootNode,
    /// The objects that keys were set in. Searching them for each key would be quadratic.
    indexes: BTreeMap<Vec<Step>, Index>,
}

struct Index {
    object: CstObject,
    properties: BTreeMap<String, CstObjectProp>,
    is_sorted: bool,
}

impl Index {
    fn of(object: CstObject) -> Self {
        let named = |property: CstObjectProp| Some((property.decoded_name()?, property));
        let properties: Vec<_> = object.properties().into_iter().filter_map(named).collect();
        let is_sorted = properties.is_sorted_by_key(|(name, _)| name);
        Self { object, properties: properties.into_iter().collect(), is_sorted }
    }

    fn set(&mut self, key: &str, value: CstInputValue, keep_sorted: bool) {
        let property = match self.properties.range(key.to_owned()..).next() {
            Some((name, property)) if name == key => return property.set_value(value),
            Some((_, next)) if keep_sorted && self.is_sorted => {
                self.object.insert(next.property_index(), key, value)
            }
            _ => self.object.append(key, value),
        };
        self.properties.insert(key.to_owned(), property);
    }
}

impl Editable for Document {
    fn parse(name: &str, text: &str) -> Result<Self> {
        let source = if text.trim().is_empty() { "{}\n" } else { text };
        CstRootNode::parse(source, &WITH_COMMENTS)
            .map(|root| Self { root, indexes: BTreeMap::new() })
            .map_err(|error| {
                Error::new(format!("invalid JSON: {}", error.kind())).at(Place::at_byte(
                    name,
                    text,
                    error.range().start,
                ))
            })
    }

    fn comments(text: &str) -> BTreeSet<&str> {
        let mut scanner = Scanner::new(text, &Default::default());
        let tokens = std::iter::from_fn(|| scanner.scan().ok()?);
        let comment = |token| match token {
            Token::CommentLine(text) | Token::CommentBlock(text) => Some(text),
            _ => None,
        };
        tokens.filter_map(comment).collect()
    }

    fn data(&self) -> Value {
        self.root.to_serde_value().unwrap_or_else(|| serde_json::json!({}))
    }

    fn edited(mut self, edits: &[Edit], _: &Editor<Self>) -> Result<String> {
        edits.iter().for_each(|edit| self.apply(edit.clone()));
        Ok(self.text())
    }

    fn text(&self) -> String {
        self.root.to_string()
    }
}

impl Document {
    fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Set(path, value) => self.set(&path, &value, false),
            Edit::SetDependency(path, value) => self.set(&path, &value, true),
            Edit::Push(path, value) => self
                .reach(&path)
                .and_then(|node| node.as_array())
                .map(|a| drop(a.append(input(&value)))),
            Edit::Remove(path) => self.remove(&path),
        };
    }

    fn reach(&self, path: &[Step]) -> Option<CstNode> {
        let root = self.root.value().unwrap_or_else(|| self.root.object_value_or_set().into());
        path.iter().try_fold(root, |node, step| match step {
            Step::Index(index) => node.as_array()?.elements().into_iter().nth(*index),
            Step::Key(key) => {
                let object = node.as_object()?;
                let empty = || object.append(key, CstInputValue::Object(Vec::new()));
                object.get(key).unwrap_or_else(empty).value()
            }
        })
    }

    fn set(&mut self, path: &[Step], value: &Value, keep_sorted: bool) -> Option<()> {
        let (key, parent) = match path.split_last() {
            Some((Step::Key(key), parent)) => (key, parent),
            Some((Step::Index(index), parent)) => {
                let old = self.reach(path)?;
                self.reach(parent)?.as_array()?.insert(*index, input(value));
                old.remove();
                return Some(());
            }
            None => {
                self.root.set_value(input(value));
                return Some(());
            }
        };
        if !self.indexes.contains_key(parent) {
            self.indexes.insert(parent.to_vec(), Index::of(self.reach(parent)?.as_object()?));
        }
        self.indexes.get_mut(parent)?.set(key, input(value), keep_sorted);
        Some(())
    }

    fn remove(&self, path: &[Step]) -> Option<()> {
        match path.split_last()? {
            (Step::Key(key), parent) => self.reach(parent)?.as_object()?.get(key)?.remove(),
            (Step::Index(_), _) => self.reach(path)?.remove(),
        }
        Some(())
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(boolean) => CstInputValue::Bool(*boolean),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(k, v)| (k.clone(), input(v))).collect())
        }
    }
}
