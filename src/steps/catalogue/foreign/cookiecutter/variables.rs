//! The variables of `cookiecutter.json`, and the context that they make.

use serde_json::{Map, Value, json};

use super::{Cookiecutter, hooks};
use crate::formats::blueprint::{Choice, Literal, Variable, VariableType};
use crate::steps::answers::{Answer, Answers, FACTS, Facts, Interview, Question};
use crate::support::error::{Error, Result, listed};
use crate::template::Context;
use crate::template::python::collection::{shared, shared_ordered};
use crate::template::python::print;

/// The absolute paths in the context, each with the fact that keeps it once a file has shown it.
pub const PATHS: [(&str, &str); 2] =
    [("_output_dir", "outputFolder"), ("_repo_dir", "templateFolder")];

pub fn stays_raw(name: &str) -> bool {
    name.starts_with('_') && !name.starts_with("__")
}

/// A value as Python prints it.
fn spelt(value: &Value) -> String {
    print::text(&shared(value)).unwrap_or_default()
}

/// `cookiecutter` alone, which is all that a variable sees.
fn context_of(values: &Value, facts: Facts) -> Context {
    Context::from_pairs([
        ("cookiecutter", shared_ordered(values, stays_raw)),
        (FACTS, Context::from_object(facts)),
    ])
}

impl Cookiecutter {
    /// What `show` lists, and what `--set` knows.
    pub(super) fn shown_variables(&self) -> Vec<Variable> {
        let variable = |(name, raw): (&String, &Value)| {
            let mut variable = self.shown(name, raw);
            variable.default = variable
                .default
                .filter(|default| !self.jinja.syntax.has_tags(&default.to_string()));
            variable
        };
        self.variables.iter().map(variable).collect()
    }

    fn shown(&self, name: &str, value: &Value) -> Variable {
        let prompts = &self.prompts[name];
        let prompt =
            prompts.as_str().or(prompts["__prompt__"].as_str()).filter(|prompt| !prompt.is_empty());
        let choice = |choice: &Value| {
            let value = spelt(choice);
            Choice {
                label: prompts[&value].as_str().map(without_markup),
                value,
                ..Choice::default()
            }
        };
        let (kind, default, choices) = match value {
            Value::Array(all) if !name.starts_with('_') => {
                (VariableType::Select, all.first(), all.iter().map(choice).collect())
            }
            Value::Bool(_) => (VariableType::Boolean, Some(value), Vec::new()),
            Value::Object(_) | Value::Array(_) => (VariableType::Yaml, Some(value), Vec::new()),
            _ => (VariableType::String, Some(value).filter(|value| !value.is_null()), Vec::new()),
        };
        let default = default.map(|default| match kind {
            VariableType::Yaml => Literal::Data(default.clone()),
            _ => Literal::Scalar(spelt(default)),
        });
        Variable {
            name: name.into(),
            prompt: prompt.map(without_markup),
            kind,
            default,
            choices,
            ..Variable::default()
        }
    }

    pub(super) fn ask(&self, interview: &Interview, answers: &mut Answers) -> Result<()> {
        let facts = answers.facts.clone();
        self.setting.keep_facts(&facts, &hooks::all_sources(self)?);
        if let Some(destination) =
            self.setting.destination.get().filter(|destination| !destination.left_alone.is_empty())
        {
            facts.keep(super::paths::LEFT_ALONE, Some(json!(destination.left_alone)));
        }
        let declared = self.prepared.get().unwrap_or(&self.variables);
        let (mut values, mut unrendered) = (Value::Object(Map::new()), Map::new());
        let is_asked_last =
            |(name, raw): &(&String, &Value)| raw.is_object() && !name.starts_with('_');
        let (last, first): (Vec<_>, Vec<_>) = declared.iter().partition(is_asked_last);
        let again = declared.iter().filter(|(name, raw)| raw.is_object() && name.starts_with("__"));
        let mut last: Vec<_> = last.into_iter().chain(again).collect();
        last.sort_by_key(|(name, _)| declared.keys().position(|own| own == *name));
        for (name, raw) in first.into_iter().chain(last) {
            let (value, as_written) = self.answer_one(name, raw, &values, interview, answers)?;
            values[name] = value;
            unrendered.insert(name.clone(), as_written);
        }

        let mut all: Map<_, _> =
            declared.keys().map(|name| (name.clone(), values[name].take())).collect();
        let public = declared.keys().filter(|name| !name.starts_with('_'));
        let unrendered: Value = public.map(|name| (name, unrendered[name].take())).collect();
        all.insert("_template".into(), facts.get("source").unwrap_or(".".into()));
        for ((name, fact), today) in PATHS.into_iter().zip(self.paths_today()) {
            all.insert(name.into(), facts.get(fact).unwrap_or(today.into()));
        }
        all.insert(
            "_checkout".into(),
            facts.get_or_keep("checkout", || json!(self.setting.reference)),
        );
        answers.template = Some(hooks::after_changes(self, all.into(), &unrendered, &facts)?);
        Ok(())
    }

    pub(super) fn paths_today(&self) -> [String; 2] {
        let above =
            self.setting.destination.get().and_then(|destination| destination.root.parent());
        let typed = self
            .setting
            .provenance
            .as_typed
            .clone()
            .filter(|_| self.setting.commit.is_none() && self.setting.id == super::TOOL);
        let template = if self.setting.provenance.is_under_test {
            ".".into()
        } else {
            typed.unwrap_or_else(|| self.setting.files.absolute())
        };
        [above.map_or(".".into(), |above| above.to_string_lossy().into_owned()), template]
    }

    /// The variable's value, and what `_cookiecutter` has for it.
    fn answer_one(
        &self,
        name: &str,
        raw: &Value,
        earlier: &Value,
        interview: &Interview,
        answers: &mut Answers,
    ) -> Result<(Value, Value)> {
        let is_private = name.starts_with('_');
        // What an answer draws by chance is recorded with it, so it cannot drift.
        let facts = if is_private { answers.facts.clone() } else { answers.facts.apart() };
        let context = std::cell::LazyCell::new(|| context_of(earlier, facts));
        let render = |value: &Value| {
            if stays_raw(name) {
                Ok(value.clone())
            } else {
                self.rendered(name, value, &|| &context)
            }
        };
        let named = Variable { name: name.into(), ..Variable::default() };
        let is_known =
            interview.given_for(&named).is_some() || interview.recorded.contains_key(name);
        if is_private && !is_known {
            return Ok((render(raw)?, Value::Null));
        }
        // As in cookiecutter, a default that is not needed may fail.
        let default = match render(raw) {
            Err(_) if is_known && raw.is_string() => raw.clone(),
            default => default?,
        };
        let variable = &self.shown(name, &default);
        let is_choice = variable.kind == VariableType::Select;
        let fallback = match &default {
            Value::Array(all) if is_choice => all.first().cloned().ok_or_else(|| {
                Error::new(format!("`{name}` has no choices")).at(self.document.place(name))
            }),
            _ => Ok(default.clone()),
        };
        let value = interview.answer(&Question {
            variable,
            fallback: Some(fallback.clone()),
            is_silent: is_private,
            check: &|answer| {
                checked(variable, &default, answer)
                    .map_err(|why| Error::new(format!("`{name}` {why}")))
            },
            read_given: &|given| {
                overridden(variable, raw, given).and_then(|value| render(&value)).map(Literal::Data)
            },
            read_recorded: &|recorded| Some(Literal::Data(recorded.clone())),
        })?;
        answers.recorded.insert(name.into(), value.clone());
        answers.values.insert(name.into(), value.clone());

        let mut as_written = if fallback.is_ok_and(|fallback| fallback == value) || is_choice {
            raw.clone()
        } else {
            value.clone()
        };
        if let (Value::Array(all), Value::Array(rendered), true) =
            (&mut as_written, &default, is_choice)
        {
            all[..=rendered.iter().position(|choice| *choice == value).unwrap_or(0)]
                .rotate_right(1);
        }
        Ok((value, as_written))
    }

    /// Numbers become text; booleans and null stay.
    fn rendered<'c>(
        &self,
        label: &str,
        raw: &Value,
        context: &dyn Fn() -> &'c Context,
    ) -> Result<Value> {
        let text = |label: &str, source: &str| {
            let context =
                if self.jinja.syntax.has_tags(source) { context() } else { &Context::UNDEFINED };
            let rendered = self.jinja.field(label, source, context, &self.work);
            rendered
                .map(|rendered| rendered.text)
                .map_err(|error| error.at(self.document.place(label)))
        };
        match raw {
            Value::Null | Value::Bool(_) => Ok(raw.clone()),
            Value::String(_) | Value::Number(_) => text(label, &spelt(raw)).map(Value::from),
            Value::Array(all) => (0..)
                .zip(all)
                .map(|(index, item)| self.rendered(&format!("{label}.{index}"), item, context))
                .collect(),
            Value::Object(fields) => {
                let field = |(key, field): (&String, &Value)| {
                    Ok((
                        text(label, key)?,
                        self.rendered(&format!("{label}.{key}"), field, context)?,
                    ))
                };
                fields.iter().map(field).collect()
            }
        }
    }
}

/// What takes the place of `raw`, before it is rendered. A dictionary is merged into its default.
fn overridden(variable: &Variable, raw: &Value, given: &Answer) -> Result<Value> {
    fn merged(under: &Value, over: Value) -> Value {
        let (Value::Object(under), Value::Object(over)) = (under, &over) else { return over };
        let mut all = under.clone();
        all.extend(over.iter().map(|(key, field)| {
            (key.clone(), merged(under.get(key).unwrap_or(&Value::Null), field.clone()))
        }));
        all.into()
    }
    let value = match (&given.node, &given.value) {
        (Some(node), _) => node.to_data(),
        (None, Literal::Scalar(text)) if variable.kind == VariableType::Yaml => {
            text.parse().map_err(|_| Error::new(format!("`{}` must be JSON", variable.name)))?
        }
        (None, other) => json!(other),
    };
    Ok(merged(raw, value))
}

fn checked(
    variable: &Variable,
    default: &Value,
    answer: &Literal,
) -> std::result::Result<Value, String> {
    let value = json!(answer);
    match (variable.kind, value.as_str()) {
        (VariableType::Select, _) => {
            let choices = || default.as_array().into_iter().flatten();
            let is_named = |choice: &&Value| {
                **choice == value
                    || spelt(choice) == spelt(&value)
                    || choice
                        .as_bool()
                        .is_some_and(|truth| value == if truth { "true" } else { "false" })
            };
            let refusal = || {
                format!("must be one of {}, not `{}`", listed(choices().map(spelt)), spelt(&value))
            };
            choices().find(is_named).cloned().ok_or_else(refusal)
        }
        (VariableType::Boolean, Some(text)) => match text.trim().to_lowercase().as_str() {
            "1" | "true" | "t" | "yes" | "y" | "on" => Ok(true.into()),
            "0" | "false" | "f" | "no" | "n" | "off" => Ok(false.into()),
            _ => Err(format!("must be yes or no, not `{text}`")),
        },
        (VariableType::Yaml, Some(text)) => text.parse().map_err(|_| "must be JSON".into()),
        _ => Ok(value),
    }
}

/// Prompts may hold the styles of the `rich` library, such as `[bold yellow]` and `[/]`.
fn without_markup(prompt: &str) -> String {
    let is_style = |tag: &str| {
        tag.starts_with('/')
            || (prompt.contains("[/")
                && tag.starts_with(|c: char| c.is_ascii_lowercase() || c == '#'))
    };
    let plain = |part: &str| match part.strip_suffix(']').and_then(|part| part.rsplit_once('[')) {
        Some((before, tag)) if is_style(tag) => before.to_owned(),
        _ => part.to_owned(),
    };
    prompt.split_inclusive(']').map(plain).collect()
}
