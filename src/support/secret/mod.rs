//! Secret answers and random values: they reach the project's files, and nothing else.
//!
//! A render has a [`placeholder`] wherever one of them stands, which [`probe`] finds by rendering
//! with stand-ins. That render is what is recorded, merged and shown. [`mask`] puts the same
//! placeholders into a file on disk, and the real text back in just before it is written.

mod check;
mod mask;
mod placeholder;
mod probe;

use std::collections::{BTreeSet, HashMap};

pub use check::{has_secret_name, lint};
pub use mask::{Masked, Spans};
use minijinja::value::{Object, ObjectRepr, merge_maps};
use placeholder::Placeholder;
pub use placeholder::{is_in, names_in};
use serde_json::Value;

use crate::formats::blueprint::Literal;
use crate::steps::answers::{self, Answers, FACTS, Facts, Given, Questions, Values};
use crate::steps::render::{self, Layers};
use crate::steps::resolve::Selection;
use crate::support::case;
use crate::support::error::{Error, Result, listed};
use crate::support::layout::Layout;
use crate::support::prompter::Prompter;
use crate::template::{self, Context};

/// What the record and all output have in place of a secret answer.
const HIDDEN: &str = "<secret>";
/// The name under which a context carries the real answers, for commands.
const REVEALED: &str = "_groundplan_secrets";

/// The real text of a render's placeholders, as far as this command knows it.
#[derive(Default)]
pub struct Secrets {
    texts: HashMap<String, String>,
    /// The secrets that the command itself names, as `--set` does and the environment does not.
    named: BTreeSet<String>,
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Whether a rendered text has a place that a supplied secret is to be written to.
    pub fn rewrites(&self, text: &str) -> bool {
        !self.is_empty() && placeholder::all(text).any(|place| self.supplied(&place).is_some())
    }

    /// Whether it has a place for a secret that the command names.
    pub fn is_named_in(&self, text: &str) -> bool {
        names_in(text).into_iter().any(|name| self.named.contains(name))
    }

    /// A random value is always at hand, but never replaces an earlier one.
    fn supplied(&self, place: &Placeholder) -> Option<&str> {
        self.texts.get(place.text).filter(|_| !place.is_random()).map(String::as_str)
    }
}

/// Answers the questions and renders. No secret and no random value is in the answers or layers.
pub fn render<'a>(
    selection: &'a Selection<'a>,
    found: Option<&Layout>,
    given: &Given,
    recorded: &Values,
    prompter: Option<&dyn Prompter>,
) -> Result<(Answers, Layers<'a>, Secrets)> {
    let variables = selection.variables();
    let all: Vec<&str> = variables.clone().map(|variable| variable.name.as_str()).collect();
    let secret: BTreeSet<&str> = variables
        .filter(|variable| variable.secret)
        .map(|variable| variable.name.as_str())
        .collect();
    Error::all(selection.entries.iter().flat_map(|entry| check::misuses(entry, &secret)))?;

    let (mut given, mut named) = (given.clone(), BTreeSet::new());
    let (mut recorded, mut unknown) = (recorded.clone(), Values::new());
    for &name in &secret {
        given.conceal();
        match (given.find(name, &all), std::env::var(variable_for(name))) {
            (Some(_), _) => _ = named.insert(name.to_owned()),
            // A CI system leaves the variable empty if it lacks the secret.
            (None, Ok(value)) if !value.is_empty() => given.set(name, Literal::Scalar(value)),
            _ if recorded.get(name).is_some_and(|answer| answer == HIDDEN) => {
                unknown.insert(name.to_owned(), probe::STAND_IN.into());
            }
            _ => {}
        }
    }
    recorded.retain(|_, answer| answer != HIDDEN);
    let facts = Facts::new(recorded.get(FACTS));
    let mut answers = Questions { selection, found, given: &given, recorded: &recorded, prompter }
        .answer_with(facts, &unknown)?;
    let answered: Values = answers
        .recorded
        .iter()
        .filter(|(name, _)| secret.contains(name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    if answered.is_empty() {
        let layers = render::render(selection, &answers, found)?;
        if !answers.facts.used_chance() {
            answers.record_facts();
            return Ok((answers, layers, Secrets::default()));
        }
    }

    let mut known = answered.clone();
    known.retain(|name, _| !unknown.contains_key(name));
    let (mut layers, texts) = probe::render(selection, found, &answers, &answered, &known)?;
    let mut revealed = Revealed { known: Values::new(), unknown: unknown.into_keys().collect() };
    for (name, value) in answered {
        // One whose condition does not hold has its default, and its answer only waits.
        if answers.values.get(&name) == Some(&value) {
            answers.values.insert(name.clone(), HIDDEN.into());
            revealed.known.extend(known.remove_entry(&name));
        }
        answers.recorded.insert(name, HIDDEN.into());
    }
    answers.record_facts();
    let context = answers::context(selection, &answers, &layers.layout);
    layers.context = template::with(&context, REVEALED, Context::from_object(revealed));
    Ok((answers, layers, Secrets { texts, named }))
}

#[derive(Debug)]
struct Revealed {
    known: Values,
    unknown: Vec<String>,
}

impl Object for Revealed {
    fn repr(self: &std::sync::Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &std::sync::Arc<Self>, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Ok(())
    }
}

/// What `render` makes with the real secrets, for a command that is about to run.
pub fn revealed<T: PartialEq>(
    context: &Context,
    render: impl Fn(&Context) -> Result<T>,
) -> Result<T> {
    let carried = context.get_attr(REVEALED).unwrap_or_default();
    let Some(Revealed { known, unknown }) = carried.downcast_object_ref() else {
        return render(context);
    };
    let with = |stand_in: &str| {
        let unknown = unknown.iter().map(|name| (name.clone(), Value::from(stand_in)));
        let secrets: Values = known.clone().into_iter().chain(unknown).collect();
        render(&merge_maps([context.clone(), minijinja::value::Serde(&secrets).into()]))
            .map_err(|error| unquoted(error, known.keys()))
    };
    let real = with(probe::STAND_IN)?;
    if real != with(probe::OTHER_STAND_IN)? {
        return Err(missing("a command", unknown.iter().map(String::as_str)));
    }
    Ok(real)
}

/// The recorded answers that only say that a secret was given. No check can be run on them.
pub fn hidden_answers(recorded: &Values) -> Values {
    let mut hidden = recorded.clone();
    hidden.retain(|_, answer| answer == HIDDEN);
    hidden
}

fn variable_for(name: &str) -> String {
    format!("GROUNDPLAN_SECRET_{}", case::upper_snake(name))
}

fn missing<'n>(what: &str, names: impl Iterator<Item = &'n str>) -> Error {
    let names: Vec<&str> = names.collect();
    let first = names.first().copied().unwrap_or_default();
    Error::new(format!("{what} needs the secret {}, which is not recorded", listed(&names))).help(
        format!(
            "give it in `{}`, in an `--answers` file or with `--set {first}=VALUE`",
            variable_for(first)
        ),
    )
}

/// The engine's complaint may quote the value, so only its place is kept.
fn unquoted<'n>(error: Error, names: impl Iterator<Item = &'n String>) -> Error {
    let place = error.problems.into_iter().find_map(|problem| problem.place);
    Error::new(format!("this cannot be rendered with the secret {}", listed(names))).at(place)
}
