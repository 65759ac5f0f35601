//! Step 3: a value for every variable: given, recorded, asked for or by default.

mod ask;
mod declared;
mod given;
mod names;
mod question;
mod value;

use std::cell::Cell;
use std::collections::BTreeMap;

use declared::Declared;
pub use given::{Answer, Given};
use minijinja::value::Serde;
pub use names::{alternative as alternative_name, check_project_name};
pub use question::{Interview, Question};
use serde_json::Value;
pub use value::{check as check_value, to_literal};

use crate::formats::blueprint::{NAME_VARIABLE, Variable};
use crate::steps::catalogue::{Entry, foreign};
use crate::steps::resolve::Selection;
use crate::support::case;
use crate::support::error::{Error, Result};
use crate::support::layout::Layout;
use crate::support::prompter::Prompter;
use crate::template::Context;
pub use crate::template::facts::{FACTS, Facts};

pub type Values = BTreeMap<String, Value>;

#[derive(Debug)]
pub struct Answers {
    /// What templates see.
    pub values: Values,
    /// What the project record keeps.
    pub recorded: Values,
    pub facts: Facts,
    /// What the files of a Copier or cookiecutter template see.
    pub template: Option<Context>,
    pub notices: Vec<String>,
}

impl Answers {
    /// Call this after the render, which may have added to the facts.
    pub fn record_facts(&mut self) {
        self.recorded.extend(self.facts.to_record().map(|facts| (FACTS.to_owned(), facts)));
    }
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
        self.answer_with(Facts::new(self.recorded.get(FACTS)), &Values::new())
    }

    /// A variable that is named in `fixed` takes that value, with no question and no check.
    pub fn answer_with(&self, facts: Facts, fixed: &Values) -> Result<Answers> {
        let name_variable = name_variable();
        let mut declared = vec![Declared { variable: &name_variable, home: None }];
        let template = self.selection.template();
        for &entry in self.selection.entries.iter().filter(|entry| entry.reader.is_none()) {
            let in_entry = |(index, variable)| Declared { variable, home: Some((entry, index)) };
            declared.extend(entry.variables.iter().enumerate().map(in_entry));
        }
        let names = self.selection.variables().map(|variable| variable.name.as_str());
        let names: Vec<&str> = [NAME_VARIABLE].into_iter().chain(names).collect();
        let Self { given, recorded, prompter, .. } = *self;
        let wants_advanced = Cell::new(None);
        let interview =
            Interview { given, recorded, fixed, prompter, names: &names, wants_advanced };
        let mut errors = given.faults(&names, |answer| {
            template.is_some_and(|(_, reader)| {
                reader.takes_undeclared(&answer.name, answer.node.is_some())
            })
        });
        // Nobody should answer ten questions only to hear of a typo in a flag.
        if prompter.is_some() || template.is_some() {
            errors.extend(declared.iter().filter_map(|one| {
                let given = interview.given_for(one.variable)?;
                Some(question::refusal(one.variable, given, one.check_alone(given).err()?))
            }));
            Error::all(std::mem::take(&mut errors))?;
        }

        let (values, recorded, notices) = Default::default();
        let (mut answers, mut failed) =
            (Answers { values, recorded, facts, template: None, notices }, Vec::new());
        for (index, one) in declared.iter().enumerate() {
            let variable = one.variable;
            if failed.contains(&&variable.name) {
                continue;
            }
            if let Err(error) = one.add_answer(self, &interview, &mut answers) {
                if prompter.is_some() {
                    return Err(error);
                }
                // A stand-in lets the later variables be checked in this same run.
                answers.values.insert(variable.name.clone(), value::stand_in(variable));
                failed.push(&variable.name);
                errors.push(error);
            }
            // A template is the base, so its questions follow the project's name.
            if let (0, Some((_, reader))) = (index, template) {
                reader.answer(&interview, &mut answers)?;
            }
        }
        Error::all(errors).map(|()| answers)
    }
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
pub fn context(selection: &Selection, answers: &Answers, layout: &Layout) -> Context {
    let values =
        answers.values.iter().map(|(name, value)| (name.as_str(), Context::from(Serde(value))));
    Context::from_pairs(values.chain([
        (foreign::CONTEXT, answers.template.clone().unwrap_or_default()),
        (FACTS, Context::from_object(answers.facts.clone())),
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
