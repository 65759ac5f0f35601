//! Asks for one variable, until the answer is valid.

use serde_json::Value;

use crate::blueprint::{Choice, Literal, Variable, VariableType};
use crate::error::{Error, Result};
use crate::prompter::{Offer, Prompter};

/// `stale` says why an earlier answer will not do.
pub fn ask(
    prompter: &dyn Prompter,
    variable: &Variable,
    default: Option<&Literal>,
    mut stale: Option<Error>,
    check: &dyn Fn(&Literal) -> Result<Value>,
) -> Result<Value> {
    if let Some(help) = &variable.help {
        prompter.explain(help.trim());
    }
    loop {
        for problem in stale.iter().flat_map(|error| &error.problems) {
            let help = problem.help.iter().map(|help| format!("; {help}"));
            prompter.explain(&format!("{}{}", problem.message, help.collect::<String>()));
        }
        match check(&ask_once(prompter, variable, default, check)?) {
            Ok(value) => return Ok(value),
            Err(error) => stale = Some(error),
        }
    }
}

fn ask_once<'a>(
    prompter: &dyn Prompter,
    variable: &'a Variable,
    default: Option<&Literal>,
    check: &dyn Fn(&Literal) -> Result<Value>,
) -> Result<Literal> {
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
        is_default: is_preset(choice),
    };
    let offers: Vec<Offer> = variable.choices.iter().map(offer).collect();
    let value = |index: usize| offers[index].name.to_owned();
    Ok(match variable.kind {
        VariableType::Boolean => {
            Literal::Scalar(prompter.confirm(&question, preset == true)?.to_string())
        }
        VariableType::Select => Literal::Scalar(value(prompter.choose(&question, &offers)?)),
        VariableType::Multiselect => Literal::List(
            prompter.choose_many(&question, &offers)?.into_iter().map(value).collect(),
        ),
        VariableType::String | VariableType::Number | VariableType::List => {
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
