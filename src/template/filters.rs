//! Filters and functions beyond minijinja's own.

use std::borrow::Cow;
use std::sync::LazyLock;

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, Value};

use super::jinja::{add_filters, ansible};
use super::python::{invalid, methods};
use crate::support::{case, limits};

/// minijinja's own filters. Only through an environment are they bounded by fuel.
static ORIGINALS: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_fuel(Some(limits::TEMPLATE_FUEL));
    environment
});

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
    // Even in strict mode these would turn an undefined name into `null` or nothing.
    for name in ["chain", "e", "escape", "indent", "join", "pprint", "tojson", "zip"] {
        environment.add_filter(name, move |arguments: Rest<ValueOrKwargs>| {
            let arguments = arguments.into_values();
            arguments.iter().try_for_each(defined)?;
            ORIGINALS.empty_state().apply_filter(name, &arguments)
        });
    }
    add_filters(environment, ansible::REGEX_YAML_AND_DATES);
    environment.set_unknown_method_callback(methods::call);
    environment.add_filter("grouped", grouped);
    environment.add_function("refuse", |why: &str| Err::<String, _>(invalid(why)));
}

/// Refuses an undefined value, also as an item of a list or a map.
pub fn defined(value: &Value) -> Result<(), Error> {
    let is_missing = |item: Value| match value.kind() {
        ValueKind::Map => value.get_item(&item).is_ok_and(|field| field.is_undefined()),
        _ => item.is_undefined(),
    };
    let is_container = matches!(value.kind(), ValueKind::Seq | ValueKind::Map);
    if value.is_undefined() || (is_container && value.try_iter()?.any(is_missing)) {
        return Err(ErrorKind::UndefinedError.into());
    }
    Ok(())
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
