//! Copier's questions in turn: which are asked, and which answers are remembered.

use std::sync::{Arc, RwLock};

use minijinja::Value;
use minijinja::value::ValueKind;

use super::cast::Type;
use super::posed::{Posed, as_typed, shown_type};
use super::scope::{Conf, Known, Scope};
use super::{ANSWERS_FILE, Copier, commands};
use crate::formats::blueprint::{Choice, Literal, Variable};
use crate::steps::answers::{self, Answers, Interview};
use crate::support::error::Result;
use crate::template::Context;
use crate::template::python::collection::{items, pairs, shared};

/// The fact that names the given answers which no question remembers, but which templates see.
const DATA: &str = "data";
/// The fact that names the answers given to `new`. Copier puts them before the others, so that
/// even an earlier question sees them.
const FIRST: &str = "givenFirst";

impl Copier {
    /// What `show` lists, and what `--set` knows.
    pub(super) fn variables(&self) -> Vec<Variable> {
        let secrets = self.settings.items("_secret_questions");
        let variable = |(name, fields): (&str, Value)| {
            let field = |key: &str| fields.get_attr(key).unwrap_or_default();
            let plain = |value: Value| {
                Some(value.to_string())
                    .filter(|text| !value.is_undefined() && !self.jinja.syntax.has_tags(text))
            };
            let default = field("default");
            let kind =
                Type::named(&field("type").to_string()).unwrap_or(Type::of_default(&default));
            let choice =
                |choice: Value| plain(choice).map(|value| Choice { value, ..Choice::default() });
            let choices = if field("choices").kind() == ValueKind::Seq {
                items(&field("choices")).unwrap_or_default()
            } else {
                Vec::new()
            };
            Variable {
                name: name.to_owned(),
                prompt: plain(field("help")),
                kind: shown_type(kind, field("choices").is_true(), field("multiselect").is_true()),
                default: plain(default).map(Literal::Scalar),
                choices: choices.into_iter().filter_map(choice).collect(),
                secret: field("secret").is_true() || secrets.contains(&name.into()),
                ..Variable::default()
            }
        };
        self.settings.questions().map(variable).collect()
    }

    pub(super) fn ask(&self, interview: &Interview, answers: &mut Answers) -> Result<()> {
        let facts = answers.facts.clone();
        let is_new = facts.get("folder").is_none();
        let (scope, variables) = (self.scope(answers), self.variables());
        let context = Context::from_dyn_object(scope.clone());
        let names_in = |fact: &str| {
            serde_json::from_value::<Vec<String>>(facts.get(fact).unwrap_or_default())
                .unwrap_or_default()
        };
        let mut first = names_in(FIRST);
        if is_new {
            let is_asked = |name: &&str| {
                variables.iter().any(|variable| variable.name == *name && !variable.secret)
            };
            first = interview
                .given
                .in_order(interview.names)
                .filter(is_asked)
                .map(str::to_owned)
                .collect();
            facts.keep(FIRST, (!first.is_empty()).then(|| first.clone().into()));
        }
        let (kept_data, mut data) = (names_in(DATA), Vec::new());
        self.take_data(interview, &kept_data, answers, &mut data);
        scope.change(|known| {
            for variable in variables.iter().filter(|variable| first.contains(&variable.name)) {
                let given = interview.given_for(variable).map(as_typed);
                let value = given.or_else(|| interview.recorded.get(&variable.name).cloned());
                known.values.extend(value.map(|value| (variable.name.clone(), shared(&value))));
            }
            known
                .values
                .extend(data.iter().map(|name| (name.clone(), shared(&answers.recorded[name]))));
        });
        self.name_files(&scope, &context);
        if let (Some(prompter), Some(source), true) =
            (interview.prompter, self.settings.text("_message_before_copy"), is_new)
        {
            prompter.explain(self.field("_message_before_copy", &source, &context)?.trim());
        }

        for ((name, fields), variable) in self.settings.questions().zip(&variables) {
            let posed = Posed::new(self, name, fields, context.clone())?;
            let (value, is_remembered) = if posed.holds("when")? {
                (posed.answer(variable, interview, answers)?, !variable.secret)
            } else {
                let is_overridden =
                    interview.given_for(variable).is_some() || kept_data.contains(&variable.name);
                let value = if is_overridden {
                    posed.answer(variable, interview, answers)?
                } else {
                    posed.computed()?
                };
                data.extend(is_overridden.then(|| variable.name.clone()));
                (value, false)
            };
            scope.change(|known| {
                known.values.remove(name);
                known.values.extend(value.as_ref().map(|value| (name.to_owned(), shared(value))));
                known
                    .remembered
                    .extend(value.filter(|_| is_remembered).map(|value| (name.to_owned(), value)));
            });
            self.name_files(&scope, &context);
        }
        data.sort();
        facts.keep(DATA, (!data.is_empty()).then(|| data.into()));
        let answers_file = self.answers_file(&context)?;
        scope.change(|known| {
            let first = first.iter().filter_map(|name| known.remembered.shift_remove_entry(name));
            let first: Vec<_> = first.collect();
            known.remembered =
                first.into_iter().chain(std::mem::take(&mut known.remembered)).collect();
            (known.answers_file, known.phase) = (answers_file, "render");
        });
        answers.template = Some(context);
        Ok(())
    }

    fn scope(&self, answers: &Answers) -> Arc<Scope> {
        let (setting, facts) = (&self.setting, answers.facts.clone());
        let destination = setting.destination.get();
        let folder = destination.and_then(|destination| destination.root.file_name()?.to_str());
        let folder = folder.unwrap_or(answers::project_name(&answers.values));
        facts.get_or_keep("folder", || folder.into());
        setting.keep_facts(
            &facts,
            &self.settings.text("_tasks").filter(|tasks| tasks != "[]").unwrap_or_default(),
        );
        commands::keep_due_migrations(self, &facts);
        let conf = Conf {
            template: if setting.provenance.is_under_test {
                ".".into()
            } else {
                setting.files.absolute()
            },
            project: destination.map(|destination| destination.root.clone()),
            destination: destination
                .map_or(folder, |destination| destination.as_typed.as_deref().unwrap_or("."))
                .into(),
            reference: setting.reference.clone(),
            commit: setting.commit.clone(),
        };
        let answers = RwLock::new(Known { phase: "prompt", ..Known::default() });
        Arc::new(Scope { facts, commit: self.described.clone(), conf, answers })
    }

    /// Records the answers that no question asks for, if a template reads them.
    fn take_data(
        &self,
        interview: &Interview,
        kept: &[String],
        answers: &mut Answers,
        data: &mut Vec<String>,
    ) {
        let undeclared = |name: &&String| !interview.names.contains(&name.as_str());
        let mut values: answers::Values = kept
            .iter()
            .filter(undeclared)
            .filter_map(|name| Some((name.clone(), interview.recorded.get(name)?.clone())))
            .collect();
        for given in interview
            .given
            .undeclared(interview.names)
            .filter(|given| !matches!(given.name.as_str(), "_commit" | "_src_path"))
        {
            if self.mentions(&given.name) {
                values.insert(given.name.clone(), as_typed(given));
            } else {
                answers
                    .notices
                    .push(format!("the template has no use for the answer `{}`", given.name));
            }
        }
        data.extend(values.keys().cloned());
        answers.recorded.extend(values);
    }

    /// These names may hold answers. Until those are known, a name that does not render waits.
    fn name_files(&self, scope: &Scope, context: &Context) {
        let external = self.settings.get("_external_data").into_iter().flat_map(pairs).flatten();
        let path = |(name, path): (Value, Value)| {
            Some((name.to_string(), self.field("_external_data", &path.to_string(), context).ok()?))
        };
        let (external, answers_file) =
            (external.filter_map(path).collect(), self.answers_file(context).unwrap_or_default());
        scope.change(|known| (known.external, known.answers_file) = (external, answers_file));
    }

    fn answers_file(&self, context: &Context) -> Result<String> {
        self.field(
            "_answers_file",
            self.settings.text("_answers_file").as_deref().unwrap_or(ANSWERS_FILE),
            context,
        )
    }
}
