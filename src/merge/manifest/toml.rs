//! Edits TOML in place.

use std::collections::BTreeSet;

use serde_json::Value as Data;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Key, Table, TableLike, Value};
use toml_parser::lexer::TokenKind;

use super::edit::{Edit, Editable, Editor, Step, below};
use crate::support::error::{Error, Place, Result};

pub struct Document(DocumentMut);

impl Editable for Document {
    fn parse(name: &str, text: &str) -> Result<Self> {
        text.parse().map(Self).map_err(|error: toml_edit::TomlError| {
            let place = Place::at_byte(name, text, error.span().map_or(0, |span| span.start));
            Error::new(format!("invalid TOML: {}", error.message())).at(place)
        })
    }

    fn comments(text: &str) -> BTreeSet<&str> {
        let comments =
            toml_parser::Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
        comments.map(|comment| &text[comment.span().start()..comment.span().end()]).collect()
    }

    fn data(&self) -> Data {
        data(self.0.as_item())
    }

    fn edited(mut self, edits: &[Edit], editor: &Editor<Self>) -> Result<String> {
        edits.iter().for_each(|edit| self.apply(edit.clone(), &editor.template));
        Ok(self.text())
    }

    fn text(&self) -> String {
        self.0.to_string()
    }
}

impl Document {
    fn apply(&mut self, edit: Edit, template: &Self) {
        match edit {
            Edit::Set(path, value) => self.set(&path, &value, template, false),
            Edit::SetDependency(path, value) => self.set(&path, &value, template, true),
            Edit::Push(path, value) => self.push(&path, &value, template),
            Edit::Remove(path) => self.remove(&path),
        };
    }

    fn find(&self, path: &[Step]) -> Option<&Item> {
        path.iter().try_fold(self.0.as_item(), |item, step| match step {
            Step::Key(key) => item.get(key),
            Step::Index(index) => item.get(index),
        })
    }

    fn reach(&mut self, path: &[Step]) -> Option<&mut Item> {
        path.iter().try_fold(self.0.as_item_mut(), |item, step| match step {
            Step::Index(index) => item.get_mut(index),
            Step::Key(key) => {
                if item.get(key).is_none() {
                    let mut table = Table::new();
                    table.set_implicit(true);
                    insert(item, &Key::new(key), Item::Table(table))?;
                }
                item.get_mut(key)
            }
        })
    }

    fn set(&mut self, path: &[Step], value: &Data, template: &Self, is_entry: bool) -> Option<()> {
        let (last, parent_path) = path.split_last()?;
        let mut item = match (
            template.find(path).filter(|item| data(item) == *value && matches!(last, Step::Key(_))),
            value,
        ) {
            (Some(as_rendered), _) => as_rendered.clone(),
            (None, _) if matches!(last, Step::Index(_)) => match (inline(value), self.find(path)) {
                (Value::InlineTable(table), Some(Item::Table(_))) => {
                    Item::Table(table.into_table())
                }
                (value, _) => Item::Value(value),
            },
            (None, Data::Object(fields)) if !is_entry => {
                let set = |(key, field): (&String, _)| {
                    self.set(&below(path, key.as_str()), field, template, false)
                };
                return fields.iter().try_for_each(set);
            }
            (None, _) => Item::Value(inline(value)),
        };
        detach(&mut item);
        let rendered = template.find(parent_path).and_then(Item::as_table);
        // The spaces around a value in an inline table belong to that table.
        item.as_value_mut()
            .filter(|_| rendered.is_none())
            .into_iter()
            .for_each(|v| v.decor_mut().clear());
        if let Some(old) = self.find(path) {
            if let (Some(old), Some(new)) = (old.as_value(), item.as_value_mut()) {
                *new.decor_mut() = old.decor().clone();
            }
            *self.reach(path)? = item;
            return Some(());
        }
        let Step::Key(name) = last else { return None };
        let key = rendered.and_then(|table| table.key(name)).cloned().unwrap_or(Key::new(name));
        let parent = self.reach(parent_path)?;
        let keep_sorted = is_entry && parent.as_table().is_some_and(is_sorted);
        insert(parent, &key, item)?;
        if keep_sorted {
            parent.as_table_mut()?.sort_values();
        }
        Some(())
    }

    fn push(&mut self, path: &[Step], value: &Data, template: &Self) -> Option<()> {
        if self.find(path).is_none() {
            let (Step::Key(name), parent) = path.split_last()? else { return None };
            insert(self.reach(parent)?, &Key::new(name), Item::Value(Array::new().into()))?;
        }
        let rendered = template.find(path);
        match self.reach(path)? {
            Item::ArrayOfTables(tables) => {
                let mut table = inline(value).as_inline_table()?.clone().into_table();
                table.decor_mut().set_prefix("\n");
                tables.push(table);
            }
            other => {
                let is_tall = || rendered.is_none_or(|array| array.to_string().contains('\n'));
                push(other.as_array_mut()?, inline(value), is_tall);
            }
        }
        Some(())
    }

    fn remove(&mut self, path: &[Step]) -> Option<()> {
        let (last, parent) = path.split_last()?;
        match (last, self.reach(parent)?) {
            (Step::Key(key), parent) => _ = parent.as_table_like_mut()?.remove(key),
            (Step::Index(index), Item::ArrayOfTables(tables)) => _ = tables.remove(*index),
            (Step::Index(index), parent) => remove_item(parent.as_array_mut()?, *index),
        }
        Some(())
    }
}

fn insert(parent: &mut Item, key: &Key, item: Item) -> Option<()> {
    match parent {
        Item::Table(table) => _ = table.insert_formatted(key, item),
        Item::Value(Value::InlineTable(table)) => {
            table.insert(key.get(), item.into_value().ok()?);
            table.fmt();
        }
        _ => return None,
    }
    Some(())
}

/// Sorting reaches into dotted keys, so a table that has any is left in its order.
fn is_sorted(table: &Table) -> bool {
    table.iter().map(|(key, _)| key).is_sorted() && table.iter().all(|(_, item)| item.is_value())
}

/// Makes tables from another document follow their parents here, after a blank line.
fn detach(item: &mut Item) {
    let tables: Vec<&mut Table> = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
        _ => Vec::new(),
    };
    for table in tables {
        table.set_position(None);
        let comments = raw(table.decor().prefix()).trim_start().to_owned();
        table.decor_mut().set_prefix(format!("\n{comments}"));
        table.iter_mut().for_each(|(_, child)| detach(child));
    }
}

/// Appends in the array's own layout. An empty array takes one item a line if `is_tall`.
fn push(array: &mut Array, mut value: Value, is_tall: impl Fn() -> bool) {
    let mut after_last = raw(Some(array.trailing())).to_owned();
    let last = array.len().checked_sub(1).and_then(|last| array.get(last));
    let indent = last.and_then(|last| raw(last.decor().prefix()).rsplit_once('\n'));
    let indent = indent.map(|(_, indent)| indent.to_owned());
    if !array.trailing_comma()
        && let Some(last) = array.get_mut(array.len().wrapping_sub(1))
    {
        after_last.insert_str(0, raw(last.decor().suffix()));
        last.decor_mut().set_suffix("");
    }
    if array.is_empty() && (is_tall() || after_last.contains('\n')) {
        after_last = if after_last.contains('\n') { after_last } else { "\n".into() };
        array.set_trailing_comma(true);
    }
    // A comment after the last item stays on that item's line.
    let (prefix, trailing) = match (after_last.rsplit_once('\n'), indent) {
        (Some((comments, closing)), indent) => {
            let indent = indent.unwrap_or("    ".into());
            (format!("{comments}\n{indent}"), format!("\n{closing}"))
        }
        (None, Some(indent)) => (format!("\n{indent}"), after_last),
        (None, None) => ((if array.is_empty() { "" } else { " " }).to_owned(), after_last),
    };
    value.decor_mut().set_prefix(prefix);
    array.push_formatted(value);
    array.set_trailing(trailing);
}

fn remove_item(array: &mut Array, index: usize) {
    let removed = array.remove(index);
    if let (0, Some(first)) = (index, array.get_mut(0)) {
        first.decor_mut().set_prefix(raw(removed.decor().prefix()));
    }
}

fn raw(text: Option<&toml_edit::RawString>) -> &str {
    text.and_then(toml_edit::RawString::as_str).unwrap_or_default()
}

fn data(item: &Item) -> Data {
    match item {
        Item::None => Data::Null,
        Item::Value(value) => value_data(value),
        Item::Table(table) => table_data(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_data(table)).collect(),
    }
}

fn table_data(table: &dyn TableLike) -> Data {
    table.iter().map(|(key, item)| (key, data(item))).collect()
}

fn value_data(value: &Value) -> Data {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => (*number.value()).into(),
        Value::Boolean(boolean) => (*boolean.value()).into(),
        Value::Datetime(time) => time.value().to_string().into(),
        Value::Array(items) => items.iter().map(value_data).collect(),
        Value::InlineTable(table) => table_data(table),
    }
}

fn inline(data: &Data) -> Value {
    match data {
        Data::Null => f64::NAN.into(),
        Data::Bool(boolean) => (*boolean).into(),
        Data::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Value::from)
        }
        Data::String(text) => text.into(),
        Data::Array(items) => items.iter().map(inline).collect(),
        Data::Object(fields) => {
            fields.iter().map(|(key, value)| (key, inline(value))).collect::<InlineTable>().into()
        }
    }
}
