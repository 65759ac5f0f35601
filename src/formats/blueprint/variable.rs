//! The questions that a blueprint asks.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Number, Value};

use super::Blueprint;
use super::written::Written;
use crate::formats::yaml::{Document, Node, Shape};
use crate::support::error::{Error, Result};
use crate::template;

/// A question, and the name by which templates read its answer.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Variable {
    /// Blueprints that declare the same name share one answer.
    pub name: String,
    /// The question; a template. The default is the name.
    pub prompt: Option<String>,
    /// Shown above the question; a template.
    pub help: Option<String>,
    /// What kind of answer it takes.
    #[serde(default, rename = "type")]
    pub kind: VariableType,
    /// May be a template over earlier answers.
    pub default: Option<Literal>,
    /// True refuses an empty answer; false lets a variable with no default go unanswered.
    pub required: Option<bool>,
    /// What a `select` or `multiselect` offers: a list, or a template that yields one as YAML.
    #[serde(default, deserialize_with = "choices_or_template")]
    #[schemars(extend("type" = ["array", "string"]))]
    pub choices: Vec<Choice>,
    /// Asked only if this holds. Otherwise it has its default.
    pub when: Option<String>,
    /// The least that a number, the length of a string or the size of a list may be.
    pub min: Option<Number>,
    /// The most that a number, the length of a string or the size of a list may be.
    pub max: Option<Number>,
    /// A regular expression that the whole answer, or each item, must match.
    pub pattern: Option<String>,
    /// A template that yields what is wrong with the answer, or nothing.
    pub validate: Option<String>,
    /// Asked only if the user wants to see more.
    #[serde(default)]
    pub advanced: bool,
    /// Asked without echo, and never recorded or shown.
    #[serde(default)]
    pub secret: bool,
    /// Its earlier name or names, whose recorded answer it takes over.
    #[serde(default, deserialize_with = "one_or_several")]
    #[schemars(extend("type" = ["array", "string"]))]
    pub renamed_from: Vec<String>,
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
    Yaml,
}

/// A value as it was written. The variable's type gives it its meaning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Literal {
    Scalar(String),
    List(Vec<String>),
    /// A value that has its types already.
    Data(Value),
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Choice {
    pub value: String,
    /// Whether it was written with no quotes, as a number or a boolean.
    #[serde(skip)]
    pub is_bare: bool,
    /// Whether `value` is a template that yields all of the choices.
    #[serde(skip)]
    pub is_list: bool,
    pub label: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LabelledChoice {
    /// What templates see.
    #[schemars(with = "Literal")]
    value: Box<Choice>,
    /// What the user sees beside it.
    label: Option<String>,
}

impl Variable {
    pub fn question(&self) -> &str {
        self.prompt.as_deref().unwrap_or(&self.name)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, VariableType::List | VariableType::Multiselect)
    }

    pub fn has_templated_choices(&self) -> bool {
        self.choices.iter().any(|choice| template::has_tags(&choice.value))
    }

    pub fn compiled_pattern(&self) -> Option<std::result::Result<regex_lite::Regex, String>> {
        let whole = format!("^(?:{})$", self.pattern.as_ref()?);
        Some(regex_lite::Regex::new(&whole).map_err(|cause| cause.to_string()))
    }
}

impl Choice {
    /// Reads the choices that a template has yielded.
    pub fn list_in(document: &Document) -> Result<Vec<Self>> {
        let choice = |item: &Node| {
            let text = |node: &Node| Literal::of(node).map(|text| text.to_string());
            let value = item.get("value").unwrap_or(item);
            let (is_bare, label) = (value.is_plain, item.get("label").and_then(text));
            Some(Self { value: text(value)?, is_bare, label, is_list: false })
        };
        let choices = match &document.outline()?.shape {
            Shape::Null => Some(Vec::new()),
            Shape::List(items) => items.iter().map(choice).collect(),
            _ => None,
        };
        choices.ok_or_else(|| Error::new("the template must yield a YAML list of choices"))
    }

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
            Self::Data(_) => &[],
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Data(data) => write!(formatter, "{data}"),
            _ => formatter.write_str(&self.parts().join(",")),
        }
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
        let path = format!("variables.{index}.default");
        match (&mut variable.default, variable.kind) {
            (Some(Literal::Scalar(text)), _) => restore(text, path)?,
            (Some(default @ Literal::Data(_)), kind) => {
                let Some(node) = document.outline()?.find(&path) else { continue };
                let flat = Literal::of(node).filter(|_| kind != VariableType::Yaml);
                *default = flat.unwrap_or_else(|| Literal::Data(node.to_data()));
            }
            _ => {}
        }
        for (choice, Choice { value, .. }) in variable.choices.iter_mut().enumerate() {
            restore(value, format!("variables.{index}.choices.{choice}"))?;
            restore(value, format!("variables.{index}.choices.{choice}.value"))?;
        }
    }
    Ok(())
}

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Ok(match deserializer.deserialize_any(Written::<Vec<Value>, Value>::VISITOR)? {
            Written::Bare(text) | Written::Text(text) => Self::Scalar(text),
            Written::List(items) => {
                let texts = items.iter().map(|item| item.as_str().map(str::to_owned));
                texts.collect::<Option<_>>().map_or(Self::Data(items.into()), Self::List)
            }
            Written::Map(fields) => Self::Data(fields),
        })
    }
}

impl<'de> Deserialize<'de> for Choice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        match deserializer.deserialize_any(Written::<IgnoredAny, LabelledChoice>::VISITOR)? {
            Written::Text(value) => Ok(Self { value, ..Self::default() }),
            Written::Bare(value) => Ok(Self { value, is_bare: true, ..Self::default() }),
            Written::Map(LabelledChoice { value, label }) => Ok(Self { label, ..*value }),
            Written::List(_) => Err(de::Error::custom("expected a value or `{value, label}`")),
        }
    }
}

fn choices_or_template<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Vec<Choice>, D::Error> {
    match deserializer.deserialize_any(Written::<Vec<Choice>, IgnoredAny>::VISITOR)? {
        Written::List(choices) => Ok(choices),
        Written::Text(value) if template::has_tags(&value) => {
            Ok(vec![Choice { value, is_list: true, ..Choice::default() }])
        }
        _ => Err(de::Error::custom("expected a list, or a template that yields one")),
    }
}

fn one_or_several<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Vec<String>, D::Error> {
    match deserializer.deserialize_any(Written::<Vec<String>, IgnoredAny>::VISITOR)? {
        Written::List(names) => Ok(names),
        Written::Text(name) => Ok(vec![name]),
        _ => Err(de::Error::custom("expected a name or a list of names")),
    }
}

impl JsonSchema for Literal {
    fn schema_name() -> Cow<'static, str> {
        "Literal".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean", "array", "object"] })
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

/// Each text in a value, however deep.
pub fn texts_in(data: &Value) -> Vec<String> {
    match data {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}
