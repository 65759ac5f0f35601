//! One of Copier's questions: its default, its choices, and what it makes of an answer.

use std::cell::LazyCell;

use minijinja::Value;
use minijinja::value::ValueKind;
use serde_json::Value as Data;

use super::cast::{Type, is_true};
use super::{Copier, with};
use crate::formats::blueprint::{Choice, Literal, Variable, VariableType};
use crate::formats::yaml::Document;
use crate::steps::answers::{self, Answer, Answers, Interview, Question};
use crate::support::error::{Error, Result, listed};
use crate::template::Context;
use crate::template::python::collection::{items, list, own_copy, pairs, shared, to_data};
use crate::template::python::print::{self, Unprintable};
use crate::template::python::{message, yaml_load};

/// Printing it in a default says that there is none.
const UNSET: &str = "UNSET";

struct Offered {
    label: String,
    value: Value,
    /// Why it cannot be chosen; empty if it can.
    objection: String,
}

/// A question among the answers before it.
pub struct Posed<'a> {
    copier: &'a Copier,
    name: &'a str,
    fields: Value,
    context: Context,
    kind: Type,
}

/// A given answer as Copier reads it: text from the command, and YAML 1.1 from a file.
pub fn as_typed(given: &Answer) -> Data {
    let plain = |text: &str| to_data(&yaml_load::resolve(text)).unwrap_or_else(|_| text.into());
    given
        .node
        .as_ref()
        .map_or_else(|| serde_json::json!(given.value), |node| node.to_data_with(&plain))
}

pub fn shown_type(kind: Type, has_choices: bool, is_multiple: bool) -> VariableType {
    match kind {
        _ if has_choices && is_multiple => VariableType::Multiselect,
        _ if has_choices => VariableType::Select,
        Type::Boolean => VariableType::Boolean,
        Type::Integer | Type::Float => VariableType::Number,
        Type::Json | Type::Yaml => VariableType::Yaml,
        Type::Text | Type::Path => VariableType::String,
    }
}

impl<'a> Posed<'a> {
    pub fn new(copier: &'a Copier, name: &'a str, fields: Value, context: Context) -> Result<Self> {
        let mut posed = Self { copier, name, fields, context, kind: Type::Yaml };
        posed.kind = match posed.rendered("type")?.filter(Value::is_true) {
            Some(name) => {
                Type::named(&name.to_string()).map_err(|error| posed.at("type", error))?
            }
            None => Type::of_default(&posed.field("default").unwrap_or_default()),
        };
        Ok(posed)
    }

    fn field(&self, key: &str) -> Option<Value> {
        self.fields.get_attr(key).ok().filter(|value| !value.is_undefined())
    }

    fn render(&self, key: &str, value: &Value, context: &Context) -> Result<Value> {
        self.copier.value(&format!("{}.{key}", self.name), value, context)
    }

    fn rendered(&self, key: &str) -> Result<Option<Value>> {
        self.field(key).map(|value| self.render(key, &value, &self.context)).transpose()
    }

    pub fn holds(&self, key: &str) -> Result<bool> {
        Ok(self.rendered(key)?.is_none_or(|value| is_true(&value)))
    }

    fn at(&self, key: &str, error: Error) -> Error {
        self.copier.at(&format!("{}.{key}", self.name), error)
    }

    fn is_multiple(&self) -> bool {
        self.field("multiselect").is_some_and(|value| value.is_true())
    }

    /// Rendered, but not yet of the question's type.
    fn default(&self, context: &Context) -> Result<Option<Literal>> {
        let Some(default) = self.field("default") else { return Ok(None) };
        let context = with(context, [(UNSET, Value::from_object(Unprintable(UNSET.into())))]);
        match self.render("default", &default, &context) {
            Err(error) if error.to_string().ends_with(&format!("printing {UNSET}")) => Ok(None),
            rendered => to_data(&rendered?)
                .map(|data| Some(literal(data)))
                .map_err(|error| self.at("default", message(&error))),
        }
    }

    /// The value of a question that is not asked. It is worked out afresh by each render.
    pub fn computed(&self) -> Result<Option<Data>> {
        let parsed =
            self.default(&self.context)?.map(|default| self.parse(&default, &self.choices()?));
        parsed.transpose().map_err(|error| self.at("default", error))
    }

    /// Settles the answer and records it. `None` is a question that is neither asked nor has one.
    pub fn answer(
        &self,
        variable: &Variable,
        interview: &Interview,
        answers: &mut Answers,
    ) -> Result<Option<Data>> {
        let choices = self.choices()?;
        let check = |literal: &Literal| {
            self.parse(literal, &choices).and_then(|value| self.validated(value))
        };
        let read_given = |given: &Answer| Ok(literal(as_typed(given)));
        let read_recorded = |recorded: &Data| Some(Literal::Data(recorded.clone()));
        let mut question = Question {
            variable,
            fallback: None,
            is_silent: !self.holds("ask")?,
            check: &check,
            read_given: &read_given,
            read_recorded: &read_recorded,
        };
        // What a default draws by chance is recorded with the answer, so it cannot drift.
        let apart =
            with(&self.context, [(answers::FACTS, Value::from_object(answers.facts.apart()))]);
        let default = LazyCell::new(|| self.default(&apart));

        let is_blank = self.kind.is_structured() && interview.given.is_blank(self.name);
        let value = match interview.known_answer(&question)? {
            _ if is_blank => self.validated(Data::Null)?,
            Some(Ok(value)) => value,
            _ => {
                let default = default.clone()?;
                if default.is_none() && question.is_silent {
                    return Ok(None);
                }
                let parsed = default.as_ref().map(|default| self.parse(default, &choices));
                let shown = self.as_shown(
                    variable,
                    &choices,
                    parsed.as_ref().and_then(|parsed| parsed.as_ref().ok()),
                )?;
                let fallback = parsed
                    .map(|parsed| if variable.secret { parsed } else { self.validated(parsed?) });
                let advice = format!("give another with `--set {}=VALUE`", self.name);
                question.fallback = fallback
                    .map(|value| value.map_err(|error| self.at("default", error.help(advice))));
                interview.answer(&Question { variable: &shown, ..question })?
            }
        };
        // A secret that is left at a default which anyone can read is none, and needs no hiding.
        let is_public =
            |default: &Literal| self.parse(default, &choices).is_ok_and(|default| default == value);
        if !(variable.secret && variable.default.as_ref().is_some_and(is_public)) {
            answers.recorded.insert(self.name.to_owned(), value.clone());
        }
        answers.values.insert(self.name.to_owned(), value.clone());
        Ok(Some(value))
    }

    /// The question as a prompt shows it.
    fn as_shown(
        &self,
        variable: &Variable,
        choices: &[Offered],
        default: Option<&Data>,
    ) -> Result<Variable> {
        let choice = |offered: &Offered| {
            let value = spelt(&offered.value);
            Choice {
                label: Some(offered.label.clone()).filter(|label| *label != value),
                value,
                ..Choice::default()
            }
        };
        let default = default.map(|default| match default {
            Data::Array(chosen) if self.is_multiple() => {
                Literal::List(chosen.iter().map(|item| spelt(&shared(item))).collect())
            }
            _ if self.kind.is_structured() && choices.is_empty() => Literal::Data(default.clone()),
            _ => Literal::Scalar(spelt(&shared(default))),
        });
        let help = self.rendered("help")?.map(|help| help.to_string()).unwrap_or_default();
        let (prompt, help) =
            help.trim().split_once('\n').map_or((help.trim(), None), |_| ("", Some(help.clone())));
        Ok(Variable {
            prompt: Some(prompt.to_owned()).filter(|prompt| !prompt.is_empty()),
            help,
            kind: shown_type(self.kind, !choices.is_empty(), self.is_multiple()),
            choices: choices
                .iter()
                .filter(|offered| offered.objection.is_empty())
                .map(choice)
                .collect(),
            default,
            ..variable.clone()
        })
    }

    fn choices(&self) -> Result<Vec<Offered>> {
        let at = |error: Error| self.at("choices", error);
        let mut all = self.field("choices").unwrap_or_default();
        if all.as_str().is_some() {
            all = yaml_load::one(&self.render("choices", &all, &self.context)?.to_string())
                .map_err(|error| at(Error::new(error.to_string())))?;
        }
        let pair = |choice: Value| match (
            choice.kind(),
            choice.get_item_by_index(0),
            choice.get_item_by_index(1),
        ) {
            (ValueKind::Seq, Ok(label), Ok(value)) => (label, value, true),
            _ => (choice.clone(), choice, false),
        };
        let all: Vec<_> = match pairs(&all) {
            Ok(pairs) => pairs.into_iter().map(|(label, value)| (label, value, true)).collect(),
            Err(_) => items(&all).unwrap_or_default().into_iter().map(pair).collect(),
        };
        let offered = |(label, mut value, is_labelled): (Value, Value, bool)| {
            let render = |value: &Value| self.render("choices", value, &self.context);
            let mut objection = String::new();
            if is_labelled && value.kind() == ValueKind::Map {
                objection = render(&value.get_attr("validator").unwrap_or_default())?.to_string();
                value = value.get_attr("value").unwrap_or_default();
            }
            // A choice whose value is nothing has its label for a value.
            let label = spelt(&render(&label)?);
            let value = Some(render(&value)?)
                .filter(|value| !value.is_none())
                .unwrap_or_else(|| label.as_str().into());
            let value = self
                .kind
                .cast(&value)
                .map_err(|error| at(error.context(format!("a choice of `{}`", self.name))))?;
            Ok(Offered { label, value, objection })
        };
        all.into_iter().map(offered).collect()
    }

    fn parse(&self, answer: &Literal, choices: &[Offered]) -> Result<Data> {
        let parsed = match answer {
            _ if self.is_multiple() => {
                let chosen =
                    self.items_of(answer)?.into_iter().map(|item| self.parse_one(&item, choices));
                let chosen = chosen.collect::<Result<Vec<_>>>()?;
                Ok(list(
                    choices
                        .iter()
                        .map(|offered| offered.value.clone())
                        .filter(|value| chosen.contains(value)),
                ))
            }
            _ => self.parse_one(answer, choices),
        };
        to_data(&parsed?).map_err(|error| message(&error).context(format!("`{}`", self.name)))
    }

    fn items_of(&self, answer: &Literal) -> Result<Vec<Literal>> {
        Ok(match answer {
            Literal::List(items) => items.iter().cloned().map(Literal::Scalar).collect(),
            Literal::Data(Data::Array(items)) => items.iter().cloned().map(literal).collect(),
            Literal::Data(_) => return Err(Error::new(format!("`{}` must be a list", self.name))),
            Literal::Scalar(text) => {
                let document = Document::new("the answer", text);
                match document
                    .outline()
                    .ok()
                    .filter(|node| matches!(node.shape, crate::formats::yaml::Shape::List(_)))
                {
                    Some(node) => self.items_of(
                        &Literal::of(node).unwrap_or_else(|| Literal::Data(node.to_data())),
                    )?,
                    None => text
                        .split(',')
                        .map(str::trim)
                        .filter(|item| !item.is_empty())
                        .map(|item| Literal::Scalar(item.into()))
                        .collect(),
                }
            }
        })
    }

    fn parse_one(&self, answer: &Literal, choices: &[Offered]) -> Result<Value> {
        let refusal = |why: String| Error::new(format!("`{}` {why}", self.name));
        let cast = match answer {
            Literal::Data(data) if self.kind.is_structured() => Ok(own_copy(data)),
            other => self.kind.cast(&own_copy(&serde_json::json!(other))),
        };
        let is_named = |offered: &&Offered| {
            cast.as_ref().is_ok_and(|value| *value == offered.value)
                || *answer == Literal::Scalar(spelt(&offered.value))
        };
        match choices.iter().filter(is_named).min_by_key(|offered| !offered.objection.is_empty()) {
            Some(offered) if offered.objection.is_empty() => Ok(offered.value.clone()),
            Some(offered) => {
                Err(refusal(format!("cannot be `{answer}`: {}", offered.objection.trim())))
            }
            None if choices.is_empty() => cast.map_err(|why| refusal(why.to_string())),
            None => {
                let open = choices.iter().filter(|offered| offered.objection.is_empty());
                Err(refusal(format!(
                    "must be one of {}, not `{answer}`",
                    listed(open.map(|offered| spelt(&offered.value)))
                )))
            }
        }
    }

    fn validated(&self, value: Data) -> Result<Data> {
        let Some(validator) = self.field("validator") else { return Ok(value) };
        let context = with(&self.context, [(self.name, shared(&value))]);
        match self.render("validator", &validator, &context)?.to_string().trim() {
            "" => Ok(value),
            complaint => Err(Error::new(format!("`{}` will not do: {complaint}", self.name))),
        }
    }
}

/// Text is yet to be read as the question's type, and any other value has its type.
fn literal(data: Data) -> Literal {
    match data {
        Data::String(text) => Literal::Scalar(text),
        other => Literal::Data(other),
    }
}

fn spelt(value: &Value) -> String {
    print::text(value).unwrap_or_default()
}
