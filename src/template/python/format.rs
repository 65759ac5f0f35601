//! Python's two ways to format a string, on minijinja's formatter.

use std::sync::LazyLock;

use minijinja::formatting::{self, FormatStyle};
use minijinja::{State, Value};
use regex_lite::Regex;

use super::{Result, afford, arguments, print, unsupported};

static PERCENT_SPEC: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"%%|%(?:\([^)]*\))?(?<spec>[-+ #\d.]*)"));
static BRACE_SPEC: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\{\{|\{[^}:]*:(?<spec>(?:.[<>^=])?[^}]*)"));
static PERCENT_FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"%%|(?<start>%(?<name>)[-+ #\d.]*)(?:(?<repr>r)|[a-zA-Z])"));
static BRACE_FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\{\{|(?<start>\{(?<name>\w*))(?<repr>!r)?(?<end>[:}])"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// `text.format(...)` and `text % (...)`.
pub fn format(state: &State, style: FormatStyle, text: &str, given: &[Value]) -> Result {
    let (text, given) = &with_reprs(state, style, text, given)?;
    let (positional, named) = arguments::split(given)?;
    let values = positional.iter().chain(named.iter().map(|(_, value)| value));
    let texts = values.map(print::text).collect::<Result<Vec<_>>>()?;
    let longest = texts.iter().map(String::len).max().unwrap_or(0);
    afford(state, longest * text.matches(['%', '{']).count())?;
    let specs = if matches!(style, FormatStyle::Printf) { &PERCENT_SPEC } else { &BRACE_SPEC };
    let specs = specs.captures_iter(text).filter_map(|field| field.name("spec"));
    let numbers = specs.flat_map(|spec| spec.as_str().split(|c: char| !c.is_ascii_digit()));
    let widths: Vec<usize> = numbers.filter_map(|number| number.parse().ok()).collect();
    widths.iter().try_for_each(|width| afford(state, *width))?;
    // minijinja pads by bytes, and Python by characters.
    if !widths.is_empty() && texts.iter().any(|text| !text.is_ascii()) {
        return Err(unsupported("a width in a format, for text that is not ASCII; use `ljust()`"));
    }
    Ok(formatting::format(style, text, given)?.into())
}

/// Works out `%r` and `!r`, which minijinja lacks. What is left undone here, it refuses.
fn with_reprs(
    state: &State,
    style: FormatStyle,
    text: &str,
    given: &[Value],
) -> Result<(String, Vec<Value>)> {
    let (positional, named) = arguments::split(given)?;
    let fields = if matches!(style, FormatStyle::Printf) { &PERCENT_FIELD } else { &BRACE_FIELD };
    let fields = fields.captures_iter(text).filter(|field| field.name("start").is_some());
    let (mut out, mut values, mut copied, mut unnamed) = (String::new(), given.to_vec(), 0, 0);
    for field in fields {
        let (name, end) = (&field["name"], field.name("end").map_or("s", |end| end.as_str()));
        let index = if name.is_empty() { Some(unnamed) } else { name.parse().ok() };
        unnamed += usize::from(name.is_empty());
        let value = match index {
            Some(index) => positional.get(index),
            None => named.iter().find(|(own, _)| own == name).map(|(_, value)| value),
        };
        let (Some(value), Some(whole), Some(_)) = (value, field.get(0), field.name("repr")) else {
            continue;
        };
        let repr = print::repr(value)?;
        afford(state, repr.len())?;
        let plain = if name.is_empty() {
            values[unnamed - 1] = repr.into();
            format!("{}{end}", &field["start"])
        } else if end == "}" {
            // Another field may name the same argument, so that has to stay as it is.
            repr.replace('{', "{{").replace('}', "}}")
        } else {
            continue;
        };
        out.extend([&text[copied..whole.start()], &plain]);
        copied = whole.end();
    }
    Ok((out + &text[copied..], values))
}
