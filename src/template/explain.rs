//! Turns the engine's errors into ones that say where and what to do.

use minijinja::ErrorKind;
use minijinja::value::ValueKind;

use super::Context;
use super::facts::FACTS;
use crate::support::error::{Error, Place};

pub fn in_file(
    error: &minijinja::Error,
    (name, source): (&str, &str),
    locate: &dyn Fn(&str) -> String,
    context: &Context,
) -> Error {
    let error = innermost(error);
    let source = error.template_source().unwrap_or(source);
    let file = locate(error.name().unwrap_or(name));
    let place = match error.range() {
        // The range may be that of a filter, which the undefined name stands before.
        Some(range) => {
            let name = undefined_name(error).and_then(|name| source.get(..range.end)?.rfind(name));
            Place::at_byte(file, source, name.unwrap_or(range.start))
        }
        None => Place::at(file, source, error.line().unwrap_or(1), 1),
    };
    let mut explained = Error::new(message(error));
    let escape = "put `{% raw %}` and `{% endraw %}` around it, or give its rule `render: false`";
    if place.excerpt.contains("${{") {
        explained = explained.help(format!("to keep `${{{{ }}}}` as text, {escape}"));
    } else if error.kind() == ErrorKind::SyntaxError {
        explained = explained.help(format!("if this is not meant as a tag, {escape}"));
    }
    suggest(explained, error, context).at(place)
}

pub fn in_field(error: &minijinja::Error, context: &Context) -> Error {
    let error = innermost(error);
    suggest(Error::new(message(error)), error, context)
}

pub fn undefined(name: &str, context: &Context) -> Error {
    Error::new(format!("`{name}` is undefined")).suggest(name, names(context))
}

/// An error in an included template is wrapped once for each include on the way.
pub fn innermost(error: &minijinja::Error) -> &minijinja::Error {
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref());
    cause.map_or(error, innermost)
}

fn message(error: &minijinja::Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "the template is over the limit on template work".into(),
        (ErrorKind::UndefinedError, Some(detail)) => detail.into(),
        (ErrorKind::UndefinedError, None) => "a name here is undefined".into(),
        (ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}

fn suggest(explained: Error, error: &minijinja::Error, context: &Context) -> Error {
    match undefined_name(error) {
        Some(name) => match name
            .split_once('.')
            .and_then(|(owner, field)| Some((context.get_attr(owner).ok()?, field)))
        {
            Some((owner, field)) if owner.kind() == ValueKind::Map => {
                explained.suggest(field, names(&owner))
            }
            _ => explained.suggest(name, names(context)),
        },
        None => explained,
    }
}

fn undefined_name(error: &minijinja::Error) -> Option<&str> {
    error.detail().filter(|_| error.kind() == ErrorKind::UndefinedError)?.split('`').nth(1)
}

fn names(context: &Context) -> Vec<String> {
    let names = context.try_iter().into_iter().flatten().map(|name| name.to_string());
    names.filter(|name| !name.starts_with(FACTS)).collect()
}
