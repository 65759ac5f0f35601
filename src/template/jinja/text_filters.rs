//! Jinja's filters on text and numbers. Those of minijinja share their names but not their results.

use std::fmt::Write;

use minijinja::formatting::FormatStyle;
use minijinja::value::ValueKind;
use minijinja::{State, Value};

use crate::template::python::arguments::{as_text, bind};
use crate::template::python::collection::pairs;
use crate::template::python::format::format;
use crate::template::python::print::{self, text};
use crate::template::python::wrap::Wrapping;
use crate::template::python::{
    Operation, Result, afford, invalid, is_space, is_word, json, methods, unsupported,
};

pub const FILTERS: &[(&str, Operation)] = &[
    ("string", |_, value, _| Ok(if value.is_safe() { value.clone() } else { text(value)?.into() })),
    ("safe", |_, value, _| text(value).map(Value::from_safe_string)),
    ("lower", |state, value, given| method(state, value, "lower", given)),
    ("upper", |state, value, given| method(state, value, "upper", given)),
    ("capitalize", |state, value, given| method(state, value, "capitalize", given)),
    ("center", |state, value, given| method(state, value, "center", given)),
    ("trim", |state, value, given| method(state, value, "strip", given)),
    ("title", |_, value, _| Ok(title(&text(value)?).into())),
    ("replace", |state, value, given| {
        let [old, new, count] = bind(given, ["old", "new", "count"])?;
        method(
            state,
            value,
            "replace",
            &[text(old.value()?)?.into(), text(new.value()?)?.into(), count.or(-1)],
        )
    }),
    ("format", |state, value, given| format(state, FormatStyle::Printf, &text(value)?, given)),
    ("pprint", |_, value, _| {
        let line = Some(print::repr(value)?)
            .filter(|line| line.chars().count() <= 80 && !line.contains('{'));
        line.map(Value::from)
            .ok_or_else(|| unsupported("`pprint` of a dictionary or of a long value"))
    }),
    ("indent", indent),
    ("truncate", truncate),
    ("wordwrap", wordwrap),
    ("wordcount", |_, value, _| {
        Ok(text(value)?.split(|c| !is_word(c)).filter(|word| !word.is_empty()).count().into())
    }),
    ("escape", |_, value, _| escape_once(value)),
    ("e", |_, value, _| escape_once(value)),
    ("forceescape", |_, value, _| escape(value)),
    ("urlencode", url_encode),
    ("tojson", to_json),
    ("int", to_integer),
    ("float", |_, value, given| {
        let [default] = bind(given, ["default"])?;
        Ok(as_float(value)?.map_or_else(|| default.or(0.0), Value::from))
    }),
    ("abs", |_, value, _| minijinja::filters::abs(value.clone())),
    ("round", round),
];

fn method(state: &mut State, value: &Value, name: &str, given: &[Value]) -> Result {
    methods::call(state, &text(value)?.into(), name, given)
}

/// Unlike `str.title`, this starts a word only after a space, a hyphen or a bracket.
fn title(text: &str) -> String {
    let word = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_uppercase() + &rest.to_lowercase()
    };
    text.split_inclusive(|c| is_space(c) || "-({[<".contains(c)).map(word).collect()
}

fn indent(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let [width, first, blank] = bind(given, ["width", "first", "blank"])?;
    let source = format!("{}\n", as_text(value)?);
    let lines = methods::lines(&source, false);
    let (unit, count) = width
        .text()
        .map_or_else(|_| width.size_or(4).map(|count| (" ", count)), |own| Ok((own, 1)))?;
    afford(state, count.saturating_mul(unit.len()).saturating_mul(lines.len()))?;
    let indent = unit.repeat(count);
    let indented = |(index, line): (usize, &&str)| {
        let is_indented = if index == 0 {
            first.flag_or(false)
        } else {
            !line.is_empty() || blank.flag_or(false)
        };
        format!("{}{line}", if is_indented { indent.as_str() } else { "" })
    };
    Ok(lines.iter().enumerate().map(indented).collect::<Vec<_>>().join("\n").into())
}

fn truncate(_: &mut State, value: &Value, given: &[Value]) -> Result {
    let [length, cuts_words, end, leeway] = bind(given, ["length", "killwords", "end", "leeway"])?;
    let (source, length, end) = (text(value)?, length.size_or(255)?, end.text_or("...")?);
    let room = length
        .checked_sub(end.chars().count())
        .ok_or_else(|| invalid("the length is too short"))?;
    if source.chars().count() <= length.saturating_add(leeway.size_or(5)?) {
        return Ok(source.into());
    }
    let start: String = source.chars().take(room).collect();
    let whole_words = start.rsplit_once(' ').filter(|_| !cuts_words.flag_or(false));
    Ok(format!("{}{end}", whole_words.map_or(start.as_str(), |(words, _)| words)).into())
}

fn wordwrap(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let [width, long_words, separator, hyphens] =
        bind(given, ["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let wrapping = Wrapping {
        width: width.size_or(79)?,
        breaks_long_words: long_words.flag_or(true),
        breaks_on_hyphens: hyphens.flag_or(true),
    };
    if wrapping.width == 0 {
        return Err(invalid("the width must be above 0"));
    }
    let (source, separator) = (as_text(value)?, separator.text_or("\n")?);
    afford(state, source.len() * (8 + separator.len()))?;
    let paragraphs =
        methods::lines(source, false).into_iter().map(|line| wrapping.lines(line).join(separator));
    Ok(paragraphs.collect::<Vec<_>>().join(separator).into())
}

pub fn escape_once(value: &Value) -> Result {
    if value.is_safe() { Ok(value.clone()) } else { escape(value) }
}

fn escape(value: &Value) -> Result {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('\'', "&#39;"), ('"', "&#34;")];
    let escaped = entities.iter().fold(text(value)?, |text, (c, entity)| text.replace(*c, entity));
    Ok(Value::from_safe_string(escaped))
}

fn url_encode(_: &mut State, value: &Value, _: &[Value]) -> Result {
    let quote = |value: &Value, in_query: bool| -> Result<String> {
        let mut out = String::new();
        for byte in text(value)?.bytes() {
            match byte {
                b' ' if in_query => out.push('+'),
                b'/' if !in_query => out.push('/'),
                _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => {
                    out.push(byte.into())
                }
                _ => write!(out, "%{byte:02X}")?,
            }
        }
        Ok(out)
    };
    let fields = match value.kind() {
        ValueKind::Map => pairs(value)?,
        ValueKind::Seq | ValueKind::Iterable => methods::entries(std::slice::from_ref(value))?,
        _ => return quote(value, false).map(Value::from),
    };
    let fields = fields
        .iter()
        .map(|(key, field)| Ok(format!("{}={}", quote(key, true)?, quote(field, true)?)));
    Ok(fields.collect::<Result<Vec<_>>>()?.join("&").into())
}

fn to_json(_: &mut State, value: &Value, given: &[Value]) -> Result {
    let indent = json::Style::indent_of(&bind(given, ["indent"])?[0], None)?;
    let json = json::Style { indent, sorts_keys: true, ..Default::default() }.dump(value)?;
    let safe =
        "<>&'".chars().fold(json, |json, c| json.replace(c, &format!("\\u{:04x}", c as u32)));
    Ok(Value::from_safe_string(safe))
}

fn as_float(value: &Value) -> Result<Option<f64>> {
    Ok(match value.kind() {
        ValueKind::Undefined => return Err(minijinja::ErrorKind::UndefinedError.into()),
        ValueKind::Bool => Some(u8::from(value.is_true()).into()),
        ValueKind::Number | ValueKind::String => print::parse_float(&value.to_string()),
        _ => None,
    })
}

fn to_integer(_: &mut State, value: &Value, given: &[Value]) -> Result {
    let [default, base] = bind(given, ["default", "base"])?;
    let base = if value.as_str().is_some() { base.size_or(10)? as u32 } else { 10 };
    match (print::parse_integer(&value.to_string(), base), as_float(value)?) {
        (Some(integer), _) => Ok(integer.into()),
        (None, Some(float)) if float.abs() < 2f64.powi(127) => Ok((float as i128).into()),
        (None, Some(float)) if float.is_finite() => Err(unsupported("numbers of over 127 bits")),
        _ => Ok(default.or(0)),
    }
}

fn round(_: &mut State, value: &Value, given: &[Value]) -> Result {
    let [precision, method] = bind(given, ["precision", "method"])?;
    let number = as_float(value)?
        .filter(|_| value.is_number())
        .ok_or_else(|| invalid("`round` takes a number"))?;
    let places =
        u8::try_from(precision.integer_or(0)?).map_err(|_| unsupported("rounding to tens"))?;
    let scale = 10f64.powi(places.into());
    match method.text_or("common")? {
        "common" if value.is_integer() => Ok(value.clone()),
        "common" => {
            Ok(format!("{number:.0$}", usize::from(places)).parse().unwrap_or(number).into())
        }
        "ceil" => Ok(((number * scale).ceil() / scale + 0.0).into()),
        "floor" => Ok(((number * scale).floor() / scale + 0.0).into()),
        _ => Err(invalid("the method must be common, ceil or floor")),
    }
}
