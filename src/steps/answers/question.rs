//! One question, and where its answer comes from: the command, the record, the user or a default.

use std::cell::Cell;

use serde_json::Value;

use super::given::{Answer, Given};
use super::{Values, ask};
use crate::formats::blueprint::{Literal, Variable};
use crate::support::error::{Error, Place, Result};
use crate::support::prompter::Prompter;

pub struct Question<'a> {
    /// With its prompt, help, choices and default rendered.
    pub variable: &'a Variable,
    /// The answer if nobody gives one. `None` says that somebody has to.
    pub fallback: Option<Result<Value>>,
    /// Whether the fallback is taken even at a terminal.
    pub is_silent: bool,
    pub check: &'a dyn Fn(&Literal) -> Result<Value>,
    /// How `check` is to see an answer from the command, and one from the record.
    pub read_given: &'a dyn Fn(&Answer) -> Result<Literal>,
    pub read_recorded: &'a dyn Fn(&Value) -> Option<Literal>,
}

/// The sources of answers, for all the questions of one command.
pub struct Interview<'a> {
    pub given: &'a Given,
    pub recorded: &'a Values,
    /// Values that are taken as they are, with no question and no check.
    pub fixed: &'a Values,
    pub prompter: Option<&'a dyn Prompter>,
    /// Of all the variables.
    pub names: &'a [&'a str],
    pub wants_advanced: Cell<Option<bool>>,
}

impl Interview<'_> {
    pub fn given_for(&self, variable: &Variable) -> Option<&Answer> {
        self.given.find(&variable.name, self.names)
    }

    pub fn answer(&self, question: &Question) -> Result<Value> {
        match (self.known_answer(question)?, self.prompter) {
            (Some(Ok(value)), _) => Ok(value),
            (Some(Err(stale)), Some(prompter)) => ask::ask(prompter, question, Some(stale)),
            (Some(Err(stale)), None) => {
                let name = &question.variable.name;
                Err(stale.help(format!("give another with `--set {name}=VALUE`")))
            }
            (None, Some(prompter)) => match &question.fallback {
                Some(Ok(value)) if self.passes_over(question, prompter)? => Ok(value.clone()),
                Some(Err(error)) if question.is_silent => {
                    ask::ask(prompter, question, Some(error.clone()))
                }
                _ => ask::ask(prompter, question, None),
            },
            (None, None) => {
                question.fallback.clone().unwrap_or_else(|| Err(unanswered(question.variable)))
            }
        }
    }

    /// The answer that needs no asking. A bad given one fails; a bad recorded one is the inner error.
    pub fn known_answer(&self, question: &Question) -> Result<Option<Result<Value>>> {
        let variable = question.variable;
        if let Some(fixed) = self.fixed.get(&variable.name) {
            return Ok(Some(Ok(fixed.clone())));
        }
        if let Some(given) = self.given_for(variable) {
            let value = (question.read_given)(given).and_then(|given| (question.check)(&given));
            return value.map(|value| Some(Ok(value))).map_err(|e| refusal(variable, given, e));
        }
        let recorded = self.recorded.get(&variable.name).and_then(question.read_recorded);
        Ok(recorded.map(|literal| (question.check)(&literal)))
    }

    fn passes_over(&self, question: &Question, prompter: &dyn Prompter) -> Result<bool> {
        if question.is_silent || !question.variable.advanced {
            return Ok(question.is_silent);
        }
        if self.wants_advanced.get().is_none() {
            let wanted = prompter.confirm("Show the advanced questions?", false)?;
            self.wants_advanced.set(Some(wanted));
        }
        Ok(self.wants_advanced.get() == Some(false))
    }
}

/// Places the error at the given answer, without showing a secret.
pub fn refusal(variable: &Variable, given: &Answer, error: Error) -> Error {
    if !variable.secret {
        return given.blame(error);
    }
    let mut error = given.blame(without_secret(variable, &given.value, error));
    for problem in &mut error.problems {
        problem.place = problem.place.take().map(|at| Place { excerpt: String::new(), ..at });
    }
    error
}

/// A complaint may quote the answer in any spelling, so only one that holds no part of it stays.
pub fn without_secret(variable: &Variable, answer: &Literal, error: Error) -> Error {
    let (message, answer) = (error.to_string().to_lowercase(), answer.to_string().to_lowercase());
    let mut parts = answer.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty());
    let is_quoted = parts.any(|part| message.contains(part)) || message.contains('"');
    if variable.secret && (is_quoted || message.contains(&answer)) {
        return Error::new(format!("the secret `{}` does not pass its checks", variable.name));
    }
    error
}

fn unanswered(variable: &Variable) -> Error {
    let name = &variable.name;
    let prompt = variable.prompt.iter().map(|prompt| format!(" ({prompt})")).collect::<String>();
    Error::new(format!("`{name}` has no answer{prompt}"))
        .help(format!("give one with `--set {name}=VALUE` or in an `--answers` file"))
}
