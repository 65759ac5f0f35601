//! From what was typed to a value of the variable's type.

use serde_json::{Number, Value};

use crate::formats::blueprint::{Choice, Literal, Variable, VariableType};
use crate::formats::yaml::Document;
use crate::support::error::{Error, Result, listed};

pub fn check(variable: &Variable, literal: &Literal) -> Result<Value> {
    let value = match (variable.kind, literal) {
        (VariableType::Yaml, _) => structured(variable, literal),
        (_, Literal::Data(_)) => return Err(not_flat(variable)),
        (VariableType::List | VariableType::Multiselect, _) => list(variable, literal),
        (_, Literal::List(_)) => Err("takes one value, not a list".into()),
        (_, Literal::Scalar(text)) if text.trim().is_empty() && variable.required == Some(true) => {
            Err("must not be empty".into())
        }
        (_, Literal::Scalar(text)) if text.is_empty() && variable.required == Some(false) => {
            Ok(empty(variable))
        }
        (VariableType::String, Literal::Scalar(text)) => string(variable, text),
        (VariableType::Number, Literal::Scalar(text)) => number(variable, text.trim()),
        (VariableType::Boolean, Literal::Scalar(text)) => boolean(text.trim()),
        (VariableType::Select, Literal::Scalar(text)) => choice(variable, text),
    };
    value.map_err(|why: String| Error::new(format!("`{}` {why}", variable.name)))
}

/// The value of a variable that is left unanswered.
pub fn empty(variable: &Variable) -> Value {
    match variable.kind {
        VariableType::String | VariableType::Select => "".into(),
        VariableType::Number | VariableType::Yaml => Value::Null,
        VariableType::Boolean => false.into(),
        VariableType::List | VariableType::Multiselect => Value::Array(Vec::new()),
    }
}

/// A harmless value in place of a refused one, so that it causes no second error.
pub fn stand_in(variable: &Variable) -> Value {
    match variable.kind {
        VariableType::String => "unanswered".into(),
        VariableType::Number => variable.min.clone().map_or(1.into(), Value::Number),
        _ => empty(variable),
    }
}

pub fn to_literal(value: &Value) -> Option<Literal> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value {
        Value::Null => None,
        Value::Array(items) => Some(Literal::List(items.iter().map(text).collect())),
        scalar => Some(Literal::Scalar(text(scalar))),
    }
}

type Checked<T> = std::result::Result<T, String>;

fn not_flat(variable: &Variable) -> Error {
    Error::new(format!("the answer to `{}` is neither a value nor a list of values", variable.name))
        .help("put quotes around text that holds `: ` or starts with `{`")
}

fn structured(variable: &Variable, literal: &Literal) -> Checked<Value> {
    let value = match literal {
        Literal::Data(data) => data.clone(),
        Literal::List(items) => items.clone().into(),
        Literal::Scalar(text) => {
            let document = Document::new("the answer", text);
            document.outline().map_err(|cause| format!("must be YAML: {cause}"))?.to_data()
        }
    };
    if value.is_null() && variable.required == Some(true) {
        return Err("must not be empty".into());
    }
    Ok(value)
}

fn string(variable: &Variable, text: &str) -> Checked<Value> {
    if !within(variable, text.chars().count() as f64) {
        return Err(format!("must have{} characters", bounds(variable)));
    }
    matching(variable, text)
}

fn matching(variable: &Variable, text: &str) -> Checked<Value> {
    // YAML versions disagree on whether Unicode's own separators end a line.
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    if text.chars().any(|c| is_unsafe(c) && !matches!(c, '\n' | '\r' | '\t')) {
        return Err(format!("holds a control character: {text:?}"));
    }
    match (variable.compiled_pattern().transpose()?, &variable.pattern) {
        (Some(compiled), Some(pattern)) if !compiled.is_match(text) => {
            Err(format!("must match `{pattern}`, and {text:?} does not"))
        }
        _ => Ok(text.into()),
    }
}

/// A number is whole if it has bounds and neither they nor its default are written with a point.
fn number(variable: &Variable, text: &str) -> Checked<Value> {
    let limits = || variable.min.iter().chain(&variable.max);
    let whole = limits().next().is_some()
        && !limits().any(Number::is_f64)
        && !matches!(&variable.default, Some(Literal::Scalar(default))
            if default.contains('.') && default.parse::<f64>().is_ok());
    let kind = if whole { "a whole number" } else { "a number" };
    let refusal = format!("must be {kind}{}, not `{text}`", bounds(variable));
    if text.contains(',') {
        return Err(format!("{refusal}: a comma can mean two things, so group digits with `_`"));
    }
    let digits = text.replace('_', "");
    let as_float = digits.parse::<f64>().ok().filter(|float| float.abs() < 2f64.powi(53));
    let number = match (digits.parse::<i64>(), as_float) {
        (Ok(integer), _) => Some(Number::from(integer)),
        (_, Some(float)) if !whole => Number::from_f64(float),
        // `375.000` is how much of the world writes 375000.
        (_, Some(float)) if float.fract() == 0.0 && !digits.ends_with(".000") => {
            Some(Number::from(float as i64))
        }
        _ => None,
    };
    let fits = |number: &Number| number.as_f64().is_some_and(|value| within(variable, value));
    number.filter(fits).map(Value::Number).ok_or(refusal)
}

fn boolean(text: &str) -> Checked<Value> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "y" | "on" | "1" => Ok(true.into()),
        "false" | "no" | "n" | "off" | "0" => Ok(false.into()),
        _ => Err(format!("must be true or false (or yes or no), not `{text}`")),
    }
}

fn choice(variable: &Variable, text: &str) -> Checked<Value> {
    let choices = || variable.choices.iter();
    let exact = choices().find(|choice| choice.value == text);
    let loose = || choices().find(|choice| choice.value.eq_ignore_ascii_case(text.trim()));
    let refusal =
        || format!("must be one of {}, not `{text}`", listed(choices().map(|c| &c.value)));
    exact.or_else(loose).map(Choice::typed).ok_or_else(refusal)
}

fn list(variable: &Variable, literal: &Literal) -> Checked<Value> {
    let typed: Vec<&str> = match literal {
        Literal::Scalar(text) => text.split(',').map(str::trim).filter(|t| !t.is_empty()).collect(),
        _ => literal.parts().iter().map(String::as_str).collect(),
    };
    let check = if variable.kind == VariableType::List { matching } else { choice };
    let mut items = typed.iter().map(|item| check(variable, item)).collect::<Checked<Vec<_>>>()?;
    if variable.kind == VariableType::Multiselect {
        items = variable
            .choices
            .iter()
            .map(Choice::typed)
            .filter(|value| items.contains(value))
            .collect();
    }
    if items.is_empty() && variable.required == Some(true) {
        return Err("must not be empty".into());
    }
    if !within(variable, items.len() as f64) {
        return Err(format!("must have{} items", bounds(variable)));
    }
    Ok(items.into())
}

fn within(variable: &Variable, value: f64) -> bool {
    let bound = |bound: &Option<Number>| bound.as_ref().and_then(Number::as_f64);
    bound(&variable.min).is_none_or(|min| value >= min)
        && bound(&variable.max).is_none_or(|max| value <= max)
}

fn bounds(variable: &Variable) -> String {
    match (&variable.min, &variable.max) {
        (Some(min), Some(max)) => format!(" from {min} to {max}"),
        (Some(min), None) => format!(" {min} or more"),
        (None, Some(max)) => format!(" {max} or less"),
        (None, None) => String::new(),
    }
}
