//! `json.dumps`.

use std::fmt::Write;

use minijinja::Value;
use minijinja::value::ValueKind;

use super::arguments::{Argument, as_text};
use super::collection::{items, pairs};
use super::print::{self, type_name};
use super::{Result, invalid};
use crate::support::limits;

#[derive(Default)]
pub struct Style {
    /// `None` keeps all on one line.
    pub indent: Option<String>,
    pub sorts_keys: bool,
    pub keeps_unicode: bool,
    /// After an item, and after a key.
    pub separators: Option<(String, String)>,
}

impl Style {
    pub fn indent_of(indent: &Argument, default: Option<i64>) -> Result<Option<String>> {
        let indent = indent.or(default);
        match indent.as_i64() {
            _ if indent.is_none() => Ok(None),
            Some(width) => {
                Ok(Some(" ".repeat(width.clamp(0, limits::PRINTED_BYTES as i64) as usize)))
            }
            None => Ok(Some(as_text(&indent)?.to_owned())),
        }
    }

    pub fn dump(&self, value: &Value) -> Result<String> {
        let mut out = String::new();
        self.write(&mut out, value, 0).map(|()| out)
    }

    fn write(&self, out: &mut String, value: &Value, depth: usize) -> Result<()> {
        match value.kind() {
            ValueKind::String | ValueKind::Plain => self.write_string(out, &print::text(value)?),
            ValueKind::Seq | ValueKind::Iterable => {
                let entries = items(value)?.into_iter().map(|item| (None, item));
                self.write_entries(out, ['[', ']'], entries.collect(), depth)?;
            }
            ValueKind::Map => {
                let mut entries: Vec<_> =
                    pairs(value)?.into_iter().map(|(key, field)| (Some(key), field)).collect();
                if self.sorts_keys {
                    entries.sort_by(|one, other| one.0.cmp(&other.0));
                }
                self.write_entries(out, ['{', '}'], entries, depth)?;
            }
            _ => out.push_str(&scalar(value)?),
        }
        print::check_size(out)
    }

    fn write_entries(
        &self,
        out: &mut String,
        [open, close]: [char; 2],
        entries: Vec<(Option<Value>, Value)>,
        depth: usize,
    ) -> Result<()> {
        let (after_item, after_key) = match &self.separators {
            Some((after_item, after_key)) => (after_item.as_str(), after_key.as_str()),
            None => (if self.indent.is_some() { "," } else { ", " }, ": "),
        };
        let new_line = |out: &mut String, depth: usize| {
            self.indent.iter().for_each(|indent| out.extend(["\n", &indent.repeat(depth)]));
            print::check_size(out)
        };
        out.push(open);
        for (index, (key, value)) in entries.iter().enumerate() {
            out.push_str(if index > 0 { after_item } else { "" });
            new_line(out, depth + 1)?;
            if let Some(key) = key {
                self.write_string(
                    out,
                    &key.as_str().map_or_else(|| scalar(key), |key| Ok(key.into()))?,
                );
                out.push_str(after_key);
            }
            self.write(out, value, depth + 1)?;
        }
        if !entries.is_empty() {
            new_line(out, depth)?;
        }
        out.push(close);
        Ok(())
    }

    fn write_string(&self, out: &mut String, text: &str) {
        for c in serde_json::Value::from(text).to_string().chars() {
            if c <= '~' || self.keeps_unicode {
                out.push(c);
            } else {
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .for_each(|unit| _ = write!(out, "\\u{unit:04x}"));
            }
        }
    }
}

fn scalar(value: &Value) -> Result<String> {
    match value.kind() {
        ValueKind::None => Ok("null".into()),
        ValueKind::Bool => Ok(value.is_true().to_string()),
        ValueKind::Number => {
            Ok(print::repr(value)?.replace("inf", "Infinity").replace("nan", "NaN"))
        }
        _ => Err(invalid(format!("JSON cannot hold a value of the type {}", type_name(value)))),
    }
}
