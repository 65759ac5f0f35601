//! A variable as `blueprint.yaml` declares it: its templates, its condition and its checks.

use std::cell::OnceCell;

use minijinja::value::Serde;
use serde_json::Value;

use super::given::Answer;
use super::question::{Interview, Question};
use super::{Answers, Questions, names, value};
use crate::formats::blueprint::{Choice, Literal, Variable, VariableType};
use crate::formats::yaml::Document;
use crate::steps::catalogue::Entry;
use crate::support::error::{Error, Result};
use crate::template::{self, Context, condition};

#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub variable: &'a Variable,
    /// Its blueprint and its place there. The project's name has neither.
    pub home: Option<(&'a Entry, usize)>,
}

/// A declared variable among the answers before it.
struct Scope<'a> {
    declared: Declared<'a>,
    questions: &'a Questions<'a>,
    answers: &'a Answers,
    /// Most variables hold no template, so this is made only on demand.
    context: OnceCell<Context>,
}

/// What becomes of one variable.
struct Answered {
    value: Value,
    to_record: Option<Value>,
    notice: Option<String>,
}

impl Declared<'_> {
    pub fn add_answer(
        self,
        questions: &Questions,
        interview: &Interview,
        answers: &mut Answers,
    ) -> Result<()> {
        let name = &self.variable.name;
        let scope = Scope { declared: self, questions, answers, context: OnceCell::new() };
        if let Some(earlier) = answers.values.get(name) {
            return scope.check_shared(earlier, interview);
        }
        let Answered { value, to_record, notice } = scope.work_out_answer(interview)?;
        answers.notices.extend(notice);
        answers.recorded.extend(to_record.map(|value| (name.clone(), value)));
        answers.values.insert(name.clone(), value);
        Ok(())
    }

    /// The checks on a given answer that need no other answer.
    pub fn check_alone(self, given: &Answer) -> Result<()> {
        if self.variable.has_templated_choices() {
            return Ok(());
        }
        value::check(self.variable, &read_given(self.variable, given)).map(drop)
    }
}

impl Scope<'_> {
    /// A second declaration shares the answer, and may narrow what it can be.
    fn check_shared(&self, earlier: &Value, interview: &Interview) -> Result<()> {
        let variable = &self.with_choices()?;
        let is_fixed = interview.fixed.contains_key(&variable.name);
        let Some(literal) = read_recorded(variable, earlier).filter(|_| !is_fixed) else {
            return Ok(());
        };
        let checked = value::check(variable, &literal).and_then(|value| self.validate(&value));
        checked.map_err(|error| self.at("name", error))
    }

    fn work_out_answer(&self, interview: &Interview) -> Result<Answered> {
        let variable = &self.rendered()?;
        let by_default = match &variable.default {
            Some(default) => value::check(variable, default).map_err(|e| self.at("default", e)),
            None => Ok(value::empty(variable)),
        };
        let unmet_condition = self.unmet_condition()?;
        let check_value = |value: Value| {
            let Questions { selection, found, .. } = self.questions;
            // A template names its package itself, so the project's name is only its folder's.
            if self.declared.home.is_some() || selection.template().is_none() {
                names::check(variable, &value, selection, found.is_some(), || self.context())?;
            }
            if unmet_condition.is_none() {
                self.validate(&value)?;
            }
            Ok(value)
        };
        let has_default =
            variable.default.is_some() || variable.required == Some(false) || is_open(variable);
        let question = Question {
            variable,
            fallback: has_default.then(|| by_default.clone().and_then(check_value)),
            is_silent: variable.add_as.is_some(),
            check: &|literal| value::check(variable, literal).and_then(check_value),
            read_given: &|given| Ok(read_given(variable, given)),
            read_recorded: &|recorded| read_recorded(variable, recorded),
        };
        // Nobody is asked for a list that `add` grows, so until it grows it follows its default.
        let is_worth_keeping = |answer: &Value| {
            !answer.is_null()
                && (variable.add_as.is_none() || by_default.as_ref().ok() != Some(answer))
        };
        let Some(when) = unmet_condition else {
            let value = interview.answer(&question)?;
            let to_record = Some(value.clone()).filter(is_worth_keeping);
            return Ok(Answered { value, to_record, notice: None });
        };
        // An answer is kept for the day on which the condition holds.
        let dormant = interview.known_answer(&question)?.and_then(Result::ok);
        let notice = format!("`{}` has no effect, since `{when}` does not hold", variable.name);
        Ok(Answered {
            to_record: dormant.filter(is_worth_keeping),
            value: by_default.clone().unwrap_or_else(|_| value::empty(variable)),
            notice: interview.given_for(variable).map(|_| notice),
        })
    }

    fn unmet_condition(&self) -> Result<Option<&str>> {
        let Some(when) = &self.declared.variable.when else { return Ok(None) };
        let holds = condition::holds(when, self.context()).map_err(|e| self.at("when", e))?;
        Ok((!holds).then_some(when))
    }

    fn validate(&self, value: &Value) -> Result<()> {
        let Variable { name, validate: Some(source), .. } = self.declared.variable else {
            return Ok(());
        };
        let context = template::with(self.context(), name, Serde(value));
        match self.render_in(source, &context).map_err(|e| self.at("validate", e))?.trim() {
            "" => Ok(()),
            complaint => Err(Error::new(format!("`{name}` will not do: {complaint}"))),
        }
    }

    fn rendered(&self) -> Result<Variable> {
        let declared = self.declared.variable;
        let text = |field: &str, source: &Option<String>| {
            let rendered = source.as_deref().map(|source| self.render(source)).transpose();
            rendered.map_err(|error| self.at(field, error))
        };
        let default = declared.default.as_ref().map(|default| self.default(default)).transpose();
        Ok(Variable {
            default: default.map_err(|error| self.at("default", error))?,
            prompt: text("prompt", &declared.prompt)?,
            help: text("help", &declared.help)?.filter(|help| !help.trim().is_empty()),
            ..self.with_choices()?
        })
    }

    fn with_choices(&self) -> Result<Variable> {
        let declared = self.declared.variable;
        let choices = declared.choices.iter().map(|choice| self.choices(choice));
        let choices = choices.collect::<Result<Vec<_>>>().map_err(|e| self.at("choices", e))?;
        Ok(Variable { choices: choices.concat(), ..declared.clone() })
    }

    /// A template may yield a whole list of choices, or leave its one choice out.
    fn choices(&self, declared: &Choice) -> Result<Vec<Choice>> {
        let mut choice = declared.clone();
        choice.value = self.render(&declared.value)?;
        if declared.is_list {
            return Choice::list_in(&Document::new("the rendered choices", &choice.value));
        }
        choice.label = declared.label.as_deref().map(|label| self.render(label)).transpose()?;
        let is_left_out = choice.value.is_empty() && !declared.value.is_empty();
        Ok(if is_left_out { Vec::new() } else { vec![choice] })
    }

    fn default(&self, declared: &Literal) -> Result<Literal> {
        Ok(match declared {
            Literal::Scalar(text) => Literal::Scalar(match template::tags(text)[..] {
                // A lone expression may itself be a list.
                [(0, tag)] if tag == text && self.declared.variable.is_list() => {
                    let value = tag.trim_matches(['{', '}']);
                    self.render(&format!(
                        "{{{{ ({value}) if ({value}) is string else ({value}) | join(',') }}}}"
                    ))?
                }
                _ => self.render(text)?,
            }),
            Literal::List(items) => {
                Literal::List(items.iter().map(|item| self.render(item)).collect::<Result<_>>()?)
            }
            Literal::Data(data) => Literal::Data(self.render_data(data)?),
        })
    }

    fn render_data(&self, data: &Value) -> Result<Value> {
        match data {
            Value::String(text) => self.render(text).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.render_data(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| Ok((key, self.render_data(field)?))).collect()
            }
            other => Ok(other.clone()),
        }
    }

    fn render(&self, source: &str) -> Result<String> {
        if !template::has_tags(source) {
            return Ok(source.to_owned());
        }
        self.render_in(source, self.context())
    }

    fn render_in(&self, source: &str, context: &Context) -> Result<String> {
        match self.declared.home {
            Some((entry, _)) => entry.engine().field(source, context).map(Into::into),
            None => Ok(source.to_owned()),
        }
    }

    fn context(&self) -> &Context {
        self.context.get_or_init(|| {
            let Questions { selection, found, .. } = self.questions;
            let layout = super::first_layout(selection, &self.answers.values, *found);
            super::context(selection, self.answers, &layout)
        })
    }

    fn at(&self, field: &str, error: Error) -> Error {
        let place = |(entry, index): (&Entry, usize)| {
            entry.document.place(&format!("variables.{index}.{field}"))
        };
        error.at(self.declared.home.and_then(place))
    }
}

fn read_given(variable: &Variable, given: &Answer) -> Literal {
    match (&given.node, variable.kind) {
        (Some(node), VariableType::Yaml) => Literal::Data(node.to_data()),
        _ => given.value.clone(),
    }
}

fn read_recorded(variable: &Variable, recorded: &Value) -> Option<Literal> {
    match variable.kind {
        VariableType::Yaml => Some(Literal::Data(recorded.clone())),
        _ => value::to_literal(recorded),
    }
}

/// A list that `add` grows may start out empty.
fn is_open(variable: &Variable) -> bool {
    variable.add_as.is_some() && variable.required.is_none() && variable.min.is_none()
}
