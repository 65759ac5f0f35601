//! Filters and functions beyond minijinja's own.

use std::borrow::Cow;
use std::fmt::Display;

use minijinja::{Environment, Error, ErrorKind};

use crate::case;

pub fn register(environment: &mut Environment<'static>) {
    type Convert = fn(&str) -> String;
    let text_filters: [(&str, Convert); 7] = [
        ("kebab", case::kebab),
        ("snake", case::snake),
        ("upperSnake", case::upper_snake),
        ("camel", case::camel),
        ("pascal", case::pascal),
        ("title", case::title),
        ("quote", quote),
    ];
    for (name, convert) in text_filters {
        environment.add_filter(name, move |text: Cow<'_, str>| convert(&text));
    }
    environment.add_filter("grouped", grouped);
    environment.add_function("refuse", |why: &str| Err::<String, _>(invalid(why)));
}

pub fn invalid(why: impl Display) -> Error {
    Error::new(ErrorKind::InvalidOperation, why.to_string())
}

/// A string literal that JSON, TOML, YAML, Python and JavaScript all read the same way.
fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `375000` as `375_000`.
fn grouped(number: i64, separator: Option<&str>) -> String {
    let mut text = number.to_string();
    let first_digit = usize::from(number < 0);
    for at in (first_digit + 1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert_str(at, separator.unwrap_or("_"));
    }
    text
}
