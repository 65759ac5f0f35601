//! The questions that a blueprint asks.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Number, Value};

use super::Blueprint;
use crate::error::Result;
use crate::yaml::{Node, Shape};

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Variable {
    pub name: String,
    /// The question. The default is the name.
    pub prompt: Option<String>,
    pub help: Option<String>,
    #[serde(default, rename = "type")]
    pub kind: VariableType,
    /// May be a template over earlier answers.
    pub default: Option<Literal>,
    /// True refuses an empty answer; false lets a variable with no default go unanswered.
    pub required: Option<bool>,
    #[serde(default)]
    pub choices: Vec<Choice>,
    /// Asked only if this holds. Otherwise it has its default.
    pub when: Option<String>,
    /// Bounds a number, the length of a string or the size of a list.
    pub min: Option<Number>,
    pub max: Option<Number>,
    /// A regular expression that the whole answer, or each item, must match.
    pub pattern: Option<String>,
    /// On a list: the word in `groundplan add WORD NAME` that appends to it.
    pub add_as: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum VariableType {
    #[default]
    String,
    Number,
    Select,
    Boolean,
    Multiselect,
    List,
}

/// A value as it was written. The variable's type gives it its meaning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Literal {
    Scalar(String),
    List(Vec<String>),
}

#[derive(Debug, Clone, Serialize)]
pub struct Choice {
    pub value: String,
    /// Whether it was written with no quotes, as a number or a boolean.
    #[serde(skip)]
    is_bare: bool,
    pub label: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LabelledChoice {
    #[schemars(with = "Literal")]
    value: Box<Choice>,
    label: Option<String>,
}

impl Variable {
    pub fn question(&self) -> &str {
        self.prompt.as_deref().unwrap_or(&self.name)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, VariableType::List | VariableType::Multiselect)
    }

    pub fn compiled_pattern(&self) -> Option<std::result::Result<regex_lite::Regex, String>> {
        let whole = format!("^(?:{})$", self.pattern.as_ref()?);
        Some(regex_lite::Regex::new(&whole).map_err(|cause| cause.to_string()))
    }
}

impl Choice {
    /// What templates see. `3.10` stays text, since the number would lose its spelling.
    pub fn typed(&self) -> Value {
        let bare = self.value.parse::<Value>().ok().filter(|_| self.is_bare);
        bare.filter(|bare| bare.is_boolean() || bare.is_i64())
            .unwrap_or_else(|| self.value.as_str().into())
    }
}

impl Literal {
    pub fn of(node: &Node) -> Option<Self> {
        let scalar = |node: &Node| match &node.shape {
            Shape::Scalar(text) => Some(text.clone()),
            _ => None,
        };
        match &node.shape {
            Shape::List(items) => items.iter().map(scalar).collect::<Option<_>>().map(Self::List),
            _ => scalar(node).map(Self::Scalar),
        }
    }

    pub fn parts(&self) -> &[String] {
        match self {
            Self::Scalar(text) => std::slice::from_ref(text),
            Self::List(items) => items,
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.parts().join(","))
    }
}

/// Puts back the spelling of text that YAML took for a number, so that `3.10` is not `3.1`.
pub fn restore_spelling(blueprint: &mut Blueprint) -> Result<()> {
    let Blueprint { variables, document, .. } = blueprint;
    let restore = |text: &mut String, path: String| -> Result<()> {
        if (text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok())
            && let Some(Shape::Scalar(spelt)) = document.outline()?.find(&path).map(|n| &n.shape)
        {
            text.clone_from(spelt);
        }
        Ok(())
    };
    for (index, variable) in variables.iter_mut().enumerate() {
        if matches!(variable.kind, VariableType::Number | VariableType::Boolean) {
            continue;
        }
        if let Some(Literal::Scalar(text)) = &mut variable.default {
            restore(text, format!("variables.{index}.default"))?;
        }
        for (choice, Choice { value, .. }) in variable.choices.iter_mut().enumerate() {
            restore(value, format!("variables.{index}.choices.{choice}"))?;
            restore(value, format!("variables.{index}.choices.{choice}.value"))?;
        }
    }
    Ok(())
}

/// Any of the shapes that a default or a choice comes in. An untagged enum would lose the line.
enum Written {
    Bare(String),
    Literal(Literal),
    Labelled(LabelledChoice),
}

struct WrittenVisitor;

macro_rules! visit_as_text {
    ($($visit:ident($type:ty) $format:literal),*) => {$(
        fn $visit<E: de::Error>(self, value: $type) -> std::result::Result<Written, E> {
            Ok(Written::Bare(format!($format, value)))
        }
    )*};
}

impl<'de> Visitor<'de> for WrittenVisitor {
    type Value = Written;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("text, a number, a boolean or a list")
    }

    visit_as_text! {
         visit_bool(bool) "{}", visit_i64(i64) "{}", visit_u64(u64) "{}",
        visit_i128(i128) "{}", visit_u128(u128) "{}", visit_f64(f64) "{:?}"
    }

    fn visit_str<E: de::Error>(self, text: &str) -> std::result::Result<Written, E> {
        Ok(Written::Literal(Literal::Scalar(text.into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> std::result::Result<Written, A::Error> {
        let items = Vec::deserialize(SeqAccessDeserializer::new(items))?;
        Ok(Written::Literal(Literal::List(items)))
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> std::result::Result<Written, A::Error> {
        LabelledChoice::deserialize(MapAccessDeserializer::new(fields)).map(Written::Labelled)
    }
}

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        match deserializer.deserialize_any(WrittenVisitor)? {
            Written::Bare(text) => Ok(Self::Scalar(text)),
            Written::Literal(literal) => Ok(literal),
            Written::Labelled(_) => Err(de::Error::custom("expected a value or a list")),
        }
    }
}

impl<'de> Deserialize<'de> for Choice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        match deserializer.deserialize_any(WrittenVisitor)? {
            Written::Literal(Literal::Scalar(value)) => {
                Ok(Self { value, is_bare: false, label: None })
            }
            Written::Bare(value) => Ok(Self { value, is_bare: true, label: None }),
            Written::Labelled(LabelledChoice { value, label }) => Ok(Self { label, ..*value }),
            Written::Literal(_) => Err(de::Error::custom("expected a value or `{value, label}`")),
        }
    }
}

impl JsonSchema for Literal {
    fn schema_name() -> Cow<'static, str> {
        "Literal".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean", "array"] })
    }
}

impl JsonSchema for Choice {
    fn schema_name() -> Cow<'static, str> {
        "Choice".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let labelled = generator.subschema_for::<LabelledChoice>();
        json_schema!({ "anyOf": [{ "type": ["string", "number", "boolean"] }, labelled] })
    }
}
