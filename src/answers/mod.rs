//! Step 3: a value for every variable: given, recorded, asked for or by default.

mod ask;
mod given;
mod names;
mod value;

use std::collections::BTreeMap;

pub use given::Given;
use minijinja::value::Serde;
pub use names::alternative as alternative_name;
use serde_json::Value;
pub use value::{check as check_value, to_literal};

use crate::blueprint::{Literal, NAME_VARIABLE, Variable};
use crate::case;
use crate::catalogue::Entry;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::prompter::Prompter;
use crate::resolve::Selection;
use crate::template::{self, Context, condition};

pub type Values = BTreeMap<String, Value>;

#[derive(Debug, Default)]
pub struct Answers {
    /// What templates see.
    pub values: Values,
    /// What the project record keeps.
    pub recorded: Values,
    pub notices: Vec<String>,
}

/// All that decides the answers, besides the user.
pub struct Questions<'a> {
    pub selection: &'a Selection<'a>,
    /// The layout of a project that no base made.
    pub found: Option<&'a Layout>,
    pub given: &'a Given,
    pub recorded: &'a Values,
    pub prompter: Option<&'a dyn Prompter>,
}

impl Questions<'_> {
    pub fn answer(&self) -> Result<Answers> {
        let name_variable = name_variable();
        let declared = self.selection.entries.iter().flat_map(|&entry| {
            entry
                .variables
                .iter()
                .enumerate()
                .map(move |(i, variable)| (variable, Some((entry, i))))
        });
        let variables: Vec<_> = [(&name_variable, None)].into_iter().chain(declared).collect();
        let names: Vec<&str> =
            variables.iter().map(|(variable, _)| variable.name.as_str()).collect();
        let mut errors: Vec<Error> = self.given.unknown(&names).collect();
        // Nobody should answer ten questions only to hear of a typo in a flag.
        if self.prompter.is_some() {
            let check = |variable: &Variable| {
                let answer = self.given.find(&variable.name, &names)?;
                value::check(variable, &answer.value).map_err(|error| answer.blame(error)).err()
            };
            errors.extend(variables.iter().filter_map(|(variable, _)| check(variable)));
            Error::all(std::mem::take(&mut errors))?;
        }
        let (mut answers, mut failed) = (Answers::default(), Vec::new());
        for (variable, home) in variables {
            if failed.contains(&&variable.name) {
                continue;
            }
            if let Err(error) = self.settle(variable, home, &names, &mut answers) {
                if self.prompter.is_some() {
                    return Err(error);
                }
                // A stand-in lets the later variables be checked in this same run.
                answers.values.insert(variable.name.clone(), value::stand_in(variable));
                failed.push(&variable.name);
                errors.push(error);
            }
        }
        Error::all(errors).map(|()| answers)
    }

    fn settle(
        &self,
        variable: &Variable,
        home: Option<(&Entry, usize)>,
        names: &[&str],
        answers: &mut Answers,
    ) -> Result<()> {
        let name = &variable.name;
        let at = |field: &str, error: Error| {
            error.at(home.and_then(|(e, i)| e.document.place(&format!("variables.{i}.{field}"))))
        };
        if let Some(earlier) = answers.values.get(name) {
            // A second declaration shares the answer, and may narrow what it can be.
            let shared = to_literal(earlier).map(|earlier| value::check(variable, &earlier));
            return shared.transpose().map(drop).map_err(|error| at("name", error));
        }
        let values = &answers.values;
        let lazy = std::cell::LazyCell::new(|| self.context(values));
        let default = self.default(variable, home, || &lazy).map_err(|e| at("default", e))?;
        let is_asked =
            variable.when.as_ref().map_or(Ok(true), |when| condition::holds(when, &lazy));
        let is_asked = is_asked.map_err(|error| at("when", error))?;
        let check = |literal: &Literal| {
            let value = value::check(variable, literal)?;
            names::check(variable, &value, self.selection, self.found.is_some(), || &lazy)?;
            Ok(value)
        };
        let by_default = || match &default {
            Some(default) => value::check(variable, default).map_err(|error| at("default", error)),
            None => Ok(value::empty(variable)),
        };

        let given = self.given.find(name, names);
        let recorded = self.recorded.get(name).and_then(to_literal).map(|literal| check(&literal));
        let checked_default = || {
            let value = by_default()?;
            names::check(variable, &value, self.selection, self.found.is_some(), || &lazy)?;
            Ok(value)
        };
        let has_default =
            default.is_some() || variable.required == Some(false) || is_open(variable);
        let value = match (given, recorded, self.prompter) {
            (Some(given), ..) => check(&given.value).map_err(|error| given.blame(error))?,
            (None, Some(Ok(value)), _) => value,
            _ if !is_asked => Value::Null,
            (None, stale, Some(prompter)) => {
                let silent = || (has_default && variable.add_as.is_some()).then(checked_default);
                match stale.or_else(silent) {
                    Some(Ok(value)) => value,
                    stale => ask::ask(
                        prompter,
                        variable,
                        default.as_ref(),
                        stale.and_then(Result::err),
                        &check,
                    )?,
                }
            }
            (None, Some(Err(error)), None) => {
                return Err(error.help(format!("give another with `--set {name}=VALUE`")));
            }
            (None, None, None) if has_default => checked_default()?,
            (None, None, None) => {
                let question = variable.prompt.iter().map(|prompt| format!(" ({prompt})"));
                return Err(Error::new(format!(
                    "`{name}` has no answer{}",
                    question.collect::<String>()
                ))
                .help(format!("give one with `--set {name}=VALUE` or in an `--answers` file")));
            }
        };
        // Nobody is asked for a list that `add` grows, so until it grows it follows its default.
        let kept = Some(value.clone()).filter(|kept| {
            !kept.is_null()
                && (variable.add_as.is_none() || by_default().ok().as_ref() != Some(kept))
        });
        let value = if is_asked { value } else { by_default().unwrap_or(value::empty(variable)) };
        if let (false, Some(when), Some(_)) = (is_asked, &variable.when, given) {
            answers.notices.push(format!("`{name}` has no effect, since `{when}` does not hold"));
        }
        answers.recorded.extend(kept.map(|kept| (name.clone(), kept)));
        answers.values.insert(name.clone(), value);
        Ok(())
    }

    fn default<'c>(
        &self,
        variable: &Variable,
        home: Option<(&Entry, usize)>,
        context: impl Fn() -> &'c Context,
    ) -> Result<Option<Literal>> {
        let render = |text: &String| match home {
            Some((entry, _)) if template::has_tags(text) => {
                entry.engine().field(text, context()).map(Into::into)
            }
            _ => Ok(text.clone()),
        };
        Ok(match &variable.default {
            None => None,
            Some(Literal::Scalar(text)) => Some(Literal::Scalar(match template::tags(text)[..] {
                // A lone expression may itself be a list.
                [(0, tag)] if tag == text && variable.is_list() => {
                    let value = tag.trim_matches(['{', '}']);
                    render(&format!(
                        "{{{{ ({value}) if ({value}) is string else ({value}) | join(',') }}}}"
                    ))?
                }
                _ => render(text)?,
            })),
            Some(Literal::List(items)) => {
                Some(Literal::List(items.iter().map(render).collect::<Result<_>>()?))
            }
        })
    }

    fn context(&self, values: &Values) -> Context {
        context(self.selection, values, &first_layout(self.selection, values, self.found))
    }
}

/// A list that `add` grows may start out empty.
fn is_open(variable: &Variable) -> bool {
    variable.add_as.is_some() && variable.required.is_none() && variable.min.is_none()
}

fn name_variable() -> Variable {
    Variable {
        name: NAME_VARIABLE.into(),
        prompt: Some("Project name".into()),
        required: Some(true),
        ..Variable::default()
    }
}

pub fn project_name(values: &Values) -> &str {
    values.get(NAME_VARIABLE).and_then(Value::as_str).unwrap_or_default()
}

/// The layout as it is known before a base has been rendered.
pub fn first_layout(selection: &Selection, values: &Values, found: Option<&Layout>) -> Layout {
    found.cloned().unwrap_or_else(|| Layout::usual(&selection.stack, project_name(values)))
}

/// The names that the templates of a project see.
pub fn context(selection: &Selection, values: &Values, layout: &Layout) -> Context {
    let answers = values.iter().map(|(name, value)| (name.as_str(), Context::from(Serde(value))));
    Context::from_pairs(answers.chain([
        ("stack", selection.stack.as_str().into()),
        ("capabilities", selection.capabilities().into_iter().map(Context::from).collect()),
        ("project", Serde(layout).into()),
    ]))
}

/// The list variable that `add WORD NAME` appends to.
pub fn list_for<'a>(entries: &[&'a Entry], word: &str) -> Option<&'a Variable> {
    let mut variables = entries.iter().flat_map(|entry| &entry.blueprint.variables);
    variables.find(|variable| variable.add_as.as_deref() == Some(word))
}

/// Whether two items would give files and identifiers of the same name.
pub fn same_item(one: &str, other: &str) -> bool {
    case::same_name(&case::snake(one), &case::snake(other))
}
