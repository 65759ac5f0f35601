//! `str()` and `repr()`.

use std::fmt::{self, Write};
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Object, ObjectRepr, ValueKind};

use super::collection::{Dict, Generator, Range, View, items, pairs};
use super::{Result, invalid, unsupported};
use crate::support::limits;

/// Something that is true and unequal to all else, but that Python prints with its address.
#[derive(Debug)]
pub struct Unprintable(pub String);

impl Object for Unprintable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

pub fn text(value: &Value) -> Result<String> {
    match value.kind() {
        ValueKind::String | ValueKind::Undefined => Ok(value.to_string()),
        ValueKind::Plain if value.downcast_object_ref::<Unprintable>().is_none() => {
            Ok(value.to_string())
        }
        _ => repr(value),
    }
}

pub fn repr(value: &Value) -> Result<String> {
    let mut out = String::new();
    write_repr(&mut out, value).map(|()| out)
}

pub fn display(value: &Value, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    formatter.write_str(&repr(value).unwrap_or_else(|error| format!("<{error}>")))
}

/// A list that holds another twice, which holds another twice, is small until it is written.
pub fn check_size(out: &str) -> Result<()> {
    if out.len() > limits::PRINTED_BYTES {
        return Err(invalid("a printed value is over the limit of 16 MiB"));
    }
    Ok(())
}

fn write_repr(out: &mut String, value: &Value) -> Result<()> {
    check_size(out)?;
    if let Some(Unprintable(what)) = value.downcast_object_ref() {
        return Err(unsupported(format!("printing {what}")));
    }
    if value.downcast_object_ref::<Generator>().is_some() {
        return Err(unsupported("printing a generator; add `| list`"));
    }
    if value.downcast_object_ref::<Range>().is_some() {
        return Err(unsupported("printing a range; add `| list`"));
    }
    if value.as_object().is_some_and(|object| object.type_name().ends_with("::Namespace")) {
        return Err(unsupported("printing a namespace"));
    }
    if value.downcast_object_ref::<Dict>().is_some_and(|dict| dict.is_ordered_dict) {
        return Err(unsupported("printing an OrderedDict, whose form depends on Python's version"));
    }
    match value.kind() {
        ValueKind::String => write_string(out, value.as_str().unwrap_or_default()),
        ValueKind::Undefined => out.push_str("Undefined"),
        ValueKind::Number if !value.is_integer() => out.push_str(&float(value.clone().try_into()?)),
        ValueKind::None | ValueKind::Bool | ValueKind::Number => write!(out, "{value}")?,
        ValueKind::Seq | ValueKind::Iterable => {
            let items = items(value)?;
            let (open, close) = match value.downcast_object_ref::<View>() {
                Some(view) => (format!("{}([", view.name), "])"),
                None if value.is_tuple() => ("(".into(), if items.len() == 1 { ",)" } else { ")" }),
                None => ("[".into(), "]"),
            };
            out.push_str(&open);
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                write_repr(out, item)?;
            }
            out.push_str(close);
        }
        ValueKind::Map => {
            out.push('{');
            for (index, (key, field)) in pairs(value)?.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                write_repr(out, key)?;
                out.push_str(": ");
                write_repr(out, field)?;
            }
            out.push('}');
        }
        _ => return Err(unsupported(format!("printing `{value}` inside a list or dictionary"))),
    }
    Ok(())
}

fn write_string(out: &mut String, text: &str) {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    out.push(quote);
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' | '\\' => out.extend(c.escape_default()),
            _ if c == quote => out.extend(['\\', c]),
            _ if is_printable(c) => out.push(c),
            '\0'..='\u{ff}' => _ = write!(out, "\\x{:02x}", c as u32),
            '\u{100}'..='\u{ffff}' => _ = write!(out, "\\u{:04x}", c as u32),
            _ => _ = write!(out, "\\U{:08x}", c as u32),
        }
    }
    out.push(quote);
}

/// Rust escapes the same characters as Python does, as long as they do not start the text.
pub fn is_printable(c: char) -> bool {
    (' '..='~').contains(&c) || (!c.is_ascii() && format!("a{c}").escape_debug().count() == 2)
}

pub fn float(number: f64) -> String {
    let shortest = format!("{number:?}").to_lowercase();
    match shortest.split_once('e') {
        Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse().unwrap_or(0)),
        None => shortest,
    }
}

pub fn type_name(value: &Value) -> &'static str {
    match value.kind() {
        ValueKind::Undefined => "Undefined",
        ValueKind::None => "NoneType",
        ValueKind::Bool => "bool",
        ValueKind::Number if value.is_integer() => "int",
        ValueKind::Number => "float",
        ValueKind::String => "str",
        ValueKind::Seq if value.is_tuple() => "tuple",
        ValueKind::Seq | ValueKind::Iterable => "list",
        ValueKind::Map => "dict",
        _ => "object",
    }
}

/// `float(text)`, which like `int(text)` allows space around the number and `_` between digits.
pub fn parse_float(text: &str) -> Option<f64> {
    without_separators(text)?.parse().ok()
}

pub fn parse_integer(text: &str, base: u32) -> Option<i128> {
    let digits = without_separators(text)?.to_lowercase();
    let prefix = [(16, "0x"), (8, "0o"), (2, "0b")].into_iter().find(|(own, _)| *own == base);
    let digits = prefix.map_or(digits.clone(), |(_, prefix)| digits.replacen(prefix, "0", 1));
    (2..=36).contains(&base).then(|| i128::from_str_radix(&digits, base).ok())?
}

fn without_separators(text: &str) -> Option<String> {
    let is_digit = |c: char| c.is_ascii_hexdigit();
    let is_between_digits =
        |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(is_between_digits).then(|| text.trim().replace('_', ""))
}
