//! From what was typed or rendered to a value of a question's type.

use minijinja::Value;
use minijinja::value::ValueKind;

use crate::support::error::{Error, Result};
use crate::template::python::collection::own_copy;
use crate::template::python::{message, print, yaml_load};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Text,
    Path,
    Integer,
    Float,
    Boolean,
    Json,
    Yaml,
}

impl Type {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "str" => Self::Text,
            "path" => Self::Path,
            "int" => Self::Integer,
            "float" => Self::Float,
            "bool" => Self::Boolean,
            "json" => Self::Json,
            "yaml" => Self::Yaml,
            _ => return Err(Error::new(format!("Copier has no type `{name}`"))),
        })
    }

    /// Of a question that names none.
    pub fn of_default(default: &Value) -> Self {
        Self::named(print::type_name(default)).unwrap_or(Self::Yaml)
    }

    pub fn is_structured(self) -> bool {
        matches!(self, Self::Json | Self::Yaml)
    }

    pub fn cast(self, value: &Value) -> Result<Value> {
        let refusal = |wanted: &str| Error::new(format!("must be {wanted}, not `{value}`"));
        let is_scalar =
            matches!(value.kind(), ValueKind::String | ValueKind::Number | ValueKind::Bool);
        let as_number = || match value.kind() {
            ValueKind::Bool => Some(f64::from(u8::from(value.is_true()))),
            _ => print::parse_float(&value.to_string()).filter(|_| is_scalar),
        };
        match (self, value.as_str()) {
            (Self::Yaml, Some(text)) => {
                yaml_load::one(text).map_err(|cause| Error::new(format!("must be YAML: {cause}")))
            }
            (Self::Json, Some(text)) => {
                text.parse().map(|data| own_copy(&data)).map_err(|_| refusal("JSON"))
            }
            (Self::Yaml | Self::Json, None) => Ok(value.clone()),
            _ if value.is_none() => Err(Error::new("must have a value")),
            (Self::Text, _) if !is_scalar => Err(refusal("text")),
            (Self::Text | Self::Path, _) => {
                print::text(value).map(Value::from).map_err(|error| message(&error))
            }
            (Self::Boolean, _) => Ok(is_true(value).into()),
            (Self::Float, _) => as_number().map(Value::from).ok_or_else(|| refusal("a number")),
            (Self::Integer, _) if value.is_integer() => Ok(value.clone()),
            (Self::Integer, Some(text)) => print::parse_integer(text, 10)
                .map(Value::from)
                .ok_or_else(|| refusal("a whole number")),
            (Self::Integer, None) => as_number()
                .map(|number| Value::from(number as i64))
                .ok_or_else(|| refusal("a whole number")),
        }
    }
}

/// How Copier reads a condition, and an answer of the type `bool`.
pub fn is_true(value: &Value) -> bool {
    let Some(text) = value.as_str() else { return value.is_true() };
    match print::parse_float(text) {
        Some(number) => number != 0.0,
        None => !matches!(
            text.trim().to_lowercase().as_str(),
            "" | "n" | "no" | "f" | "false" | "off" | "~" | "null" | "none"
        ),
    }
}
