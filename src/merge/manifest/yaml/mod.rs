//! Edits YAML in place. New entries are copied from the render as text, with their comments.

mod snippet;
mod source;
mod splice;

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;
use source::Source;
use splice::Splicer;

use super::edit::{Edit, Editable, Editor, Step};
use crate::support::error::{Error, Result};

pub struct Document(Source);

impl Editable for Document {
    fn parse(name: &str, text: &str) -> Result<Self> {
        Source::parse(name, text).map(Self)
    }

    fn comments(text: &str) -> BTreeSet<&str> {
        let places = Source::parse("", text).map(|source| source.comments).unwrap_or_default();
        places.into_iter().map(|place| text[place].trim_end()).collect()
    }

    fn data(&self) -> Value {
        self.0.root.data.clone()
    }

    /// The result is read again, and given only if it means what the edits do.
    fn edited(self, edits: &[Edit], editor: &Editor<Self>) -> Result<String> {
        let mut expected = self.data();
        edits.iter().for_each(|edit| _ = apply(&mut expected, edit));
        let text = Splicer::new(&self.0, &editor.template.0, &editor.own_comments).apply(edits);
        let result = text.and_then(|text| Source::parse(editor.path, &text).ok());
        let is_right = |result: &Source| {
            let is_emptied =
                result.root.data.is_null() && matches!(&*in_any_order(&expected), "{}" | "[]");
            (is_emptied || in_any_order(&result.root.data) == in_any_order(&expected))
                && doubled_anchors(result) <= doubled_anchors(&self.0)
        };
        result.filter(is_right).map(|result| result.text).ok_or_else(|| {
            Error::new(format!("{}: merging by key would change what it means", editor.path))
                .help("look for an anchor that both sides define, or an alias of one that goes")
        })
    }

    fn text(&self) -> String {
        self.0.text.clone()
    }
}

/// Makes an edit to plain data.
fn apply(data: &mut Value, edit: &Edit) -> Option<()> {
    match edit {
        Edit::Set(path, value) | Edit::SetDependency(path, value) => {
            *reach(data, path)? = value.clone()
        }
        Edit::Push(path, value) => reach(data, path)?.as_array_mut()?.push(value.clone()),
        Edit::Remove(path) => match path.split_last()? {
            (Step::Key(key), parent) => _ = reach(data, parent)?.as_object_mut()?.shift_remove(key),
            (Step::Index(index), parent) => _ = reach(data, parent)?.as_array_mut()?.remove(*index),
        },
    }
    Some(())
}

/// Creates the mappings that are missing on the way.
fn reach<'a>(data: &'a mut Value, path: &[Step]) -> Option<&'a mut Value> {
    path.iter().try_fold(data, |value, step| match step {
        Step::Key(key) => (value.is_object() || value.is_null()).then(|| &mut value[key]),
        Step::Index(index) => value.get_mut(index),
    })
}

/// The data spelt without its order, since a new entry goes where the render has it.
fn in_any_order(data: &Value) -> String {
    let (mut parts, [open, close]): (Vec<String>, _) = match data {
        Value::Array(items) => (items.iter().map(in_any_order).collect(), ['[', ']']),
        Value::Object(fields) => {
            let field = |(key, value)| format!("{key:?}:{}", in_any_order(value));
            (fields.iter().map(field).collect(), ['{', '}'])
        }
        scalar => return scalar.to_string(),
    };
    parts.sort_unstable();
    format!("{open}{}{close}", parts.join(","))
}

/// A second anchor of one name would take over the first one's aliases.
fn doubled_anchors(source: &Source) -> usize {
    source.anchors.len() - source.anchors.iter().collect::<HashSet<_>>().len()
}
