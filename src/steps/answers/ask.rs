//! Asks for one variable, until the answer is valid.

use serde_json::Value;

use super::question::{Question, without_secret};
use crate::formats::blueprint::{Choice, Literal, Variable, VariableType};
use crate::support::error::{Error, Result};
use crate::support::prompter::{Offer, Prompter};

/// `stale` says why an earlier answer will not do.
pub fn ask(
    prompter: &dyn Prompter,
    question: &Question,
    mut stale: Option<Error>,
) -> Result<Value> {
    let variable = question.variable;
    let check = &|literal: &Literal| {
        (question.check)(literal).map_err(|error| without_secret(variable, literal, error))
    };
    if let Some(help) = &variable.help {
        prompter.explain(help.trim());
    }
    loop {
        for problem in stale.iter().flat_map(|error| &error.problems) {
            let help = problem.help.iter().map(|help| format!("; {help}"));
            prompter.explain(&format!("{}{}", problem.message, help.collect::<String>()));
        }
        match check(&ask_once(prompter, variable, check)?) {
            Ok(value) => return Ok(value),
            Err(error) => stale = Some(error),
        }
    }
}

fn ask_once<'a>(
    prompter: &dyn Prompter,
    variable: &'a Variable,
    check: &dyn Fn(&Literal) -> Result<Value>,
) -> Result<Literal> {
    let default = variable.default.as_ref();
    let question = match variable.question() {
        question if question == variable.name => question.to_owned(),
        question => format!("{question} ({})", variable.name),
    };
    let preset = default.and_then(|default| check(default).ok()).unwrap_or_default();
    let is_preset = |choice: &Choice| match &preset {
        Value::Array(items) => items.contains(&choice.typed()),
        single => *single == choice.typed(),
    };
    let offer = |choice: &'a Choice| Offer {
        name: &choice.value,
        title: choice.label.as_deref(),
        is_default: is_preset(choice)
            || default.is_some_and(|default| default.parts().contains(&choice.value)),
    };
    let offers: Vec<Offer> = variable.choices.iter().map(offer).collect();
    let value = |index: usize| offers[index].name.to_owned();
    Ok(match variable.kind {
        VariableType::Select if offers.is_empty() => {
            return Err(Error::new(format!("`{}` has nothing to choose from", variable.name)));
        }
        VariableType::Multiselect if offers.is_empty() => {
            return check(&Literal::List(Vec::new())).map(|_| Literal::List(Vec::new()));
        }
        VariableType::Boolean => {
            Literal::Scalar(prompter.confirm(&question, preset == true)?.to_string())
        }
        VariableType::Select => Literal::Scalar(value(prompter.choose(&question, &offers)?)),
        VariableType::Multiselect => Literal::List(
            prompter.choose_many(&question, &offers)?.into_iter().map(value).collect(),
        ),
        _ if variable.secret => match (prompter.secret(&question)?, default) {
            (text, Some(default)) if text.is_empty() => default.clone(),
            (text, _) => Literal::Scalar(text),
        },
        VariableType::String | VariableType::Number | VariableType::List | VariableType::Yaml => {
            let shown = default.map(Literal::to_string);
            // A default list's items may hold commas, so it is not read back from its text.
            let literal = |text: &str| match default {
                Some(default) if shown.as_deref() == Some(text) => default.clone(),
                _ => Literal::Scalar(text.to_owned()),
            };
            let accept = |text: &str| check(&literal(text)).map(drop);
            literal(&prompter.text(&question, shown.as_deref(), &accept)?)
        }
    })
}
