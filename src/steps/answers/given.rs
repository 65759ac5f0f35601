//! Answers from `--set` and `--answers`.

use std::collections::HashSet;
use std::path::Path;

use crate::formats::blueprint::Literal;
use crate::formats::yaml::{Document, Node, Shape};
use crate::support::case;
use crate::support::error::{Error, Place, Result};

/// Answers in rising precedence.
#[derive(Debug, Clone, Default)]
pub struct Given {
    answers: Vec<Answer>,
    /// Names with no value. An unknown one may be the rest of `{ budget: 375,000 }`.
    blanks: Vec<Answer>,
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub name: String,
    pub value: Literal,
    /// As it stands in an answers file.
    pub node: Option<Node>,
    place: Option<Place>,
}

impl Answer {
    pub fn blame(&self, error: Error) -> Error {
        error.at(self.place.clone())
    }
}

impl Given {
    pub fn new(file: Option<&Path>, assignments: &[String]) -> Result<Self> {
        let mut given = match file.map(Document::read).transpose()? {
            Some(document) => {
                let given = document.outline().and_then(|node| Self::from_node(&document, node));
                given.map_err(without_secret_lines)?
            }
            None => Self::default(),
        };
        for assignment in assignments {
            let Some((name, value)) = assignment.split_once('=') else {
                return Err(Error::new(format!("`--set {assignment}` has no value"))
                    .help("write it as `--set NAME=VALUE`"));
            };
            given.set(name.trim(), Literal::Scalar(value.to_owned()));
        }
        Ok(given)
    }

    /// Reads a mapping of names to values. A name with nothing after it is no answer.
    pub fn from_node(document: &Document, node: &Node) -> Result<Self> {
        let fail = |node, message: String| Error::new(message).at(document.place_of(node));
        let fields = match &node.shape {
            Shape::Null => return Ok(Self::default()),
            Shape::Map(fields) => fields,
            _ => {
                return Err(fail(node, "answers are a mapping of names to values".into())
                    .help("write one `name: value` on each line, with a space after the colon"));
            }
        };
        let answer = |name: &str, node: &Node, value| Answer {
            name: name.into(),
            value,
            node: Some(node.clone()),
            place: Some(document.place_of(node)),
        };
        let (blanks, fields): (Vec<_>, Vec<_>) =
            fields.iter().partition(|(_, node)| matches!(node.shape, Shape::Null));
        let blanks = blanks
            .iter()
            .map(|(name, node)| answer(name, node, Literal::List(Vec::new())))
            .collect();
        let mut answers: Vec<Answer> = Vec::new();
        for (name, node) in fields {
            let value = Literal::of(node).unwrap_or_else(|| Literal::Data(node.to_data()));
            answers.push(answer(name, node, value));
        }
        Ok(Self { answers, blanks })
    }

    pub fn is_empty(&self) -> bool {
        self.answers.is_empty()
    }

    /// Keeps errors from quoting the answers file, any line of which may hold a secret.
    pub fn conceal(&mut self) {
        let answers = self.answers.iter_mut().chain(&mut self.blanks);
        answers.filter_map(|answer| answer.place.as_mut()).for_each(|place| place.excerpt.clear());
    }

    pub fn set(&mut self, name: &str, value: Literal) {
        self.answers.push(Answer { name: name.to_owned(), value, node: None, place: None });
    }

    /// The answers to these variables, and the others.
    pub fn split(&self, variables: &[&str]) -> (Self, Self) {
        let is_known = |answer: &Answer| variables.iter().any(|name| same(answer, name));
        let (answers, other_answers) = self.answers.iter().cloned().partition(is_known);
        let (blanks, other_blanks) = self.blanks.iter().cloned().partition(is_known);
        (Self { answers, blanks }, Self { answers: other_answers, blanks: other_blanks })
    }

    /// The answer to `variable`, in any case style, unless that spelling is another variable's.
    pub fn find(&self, variable: &str, all: &[&str]) -> Option<&Answer> {
        self.answers.iter().rev().find(|answer| {
            answer.name == variable || (same(answer, variable) && !all.contains(&&*answer.name))
        })
    }

    /// Whether an answers file has the name with nothing after it, and no other answer overrules that.
    pub fn is_blank(&self, variable: &str) -> bool {
        self.blanks.iter().any(|blank| blank.name == variable) && self.find(variable, &[]).is_none()
    }

    /// Those of `variables` that have an answer, in the order of the answers.
    pub fn in_order<'a>(&'a self, variables: &'a [&'a str]) -> impl Iterator<Item = &'a str> {
        let variable = |answer: &Answer| {
            let exact = variables.iter().find(|name| **name == answer.name);
            exact.or_else(|| variables.iter().find(|name| same(answer, name))).copied()
        };
        let mut seen = HashSet::new();
        self.answers.iter().filter_map(variable).filter(move |name| seen.insert(*name))
    }

    pub fn undeclared<'a>(&'a self, known: &'a [&str]) -> impl Iterator<Item = &'a Answer> {
        self.answers.iter().filter(|answer| !known.iter().any(|name| same(answer, name)))
    }

    /// Only what the command line itself says.
    pub fn without_file(&self) -> Self {
        let answers = self.answers.iter().filter(|answer| answer.node.is_none()).cloned().collect();
        Self { answers, blanks: Vec::new() }
    }

    /// These answers, overruled by `others`.
    pub fn under(self, others: &Self) -> Self {
        Self {
            answers: [self.answers, others.answers.clone()].concat(),
            blanks: others.blanks.clone(),
        }
    }

    /// The names that are no variable's, unless they `may_stand`, and those that a file has twice.
    pub(super) fn faults(&self, known: &[&str], may_stand: impl Fn(&Answer) -> bool) -> Vec<Error> {
        let mut faults = Vec::new();
        for (index, answer) in self.answers.iter().chain(&self.blanks).enumerate() {
            let is_own = |answer: &Answer| known.contains(&answer.name.as_str());
            let is_twin = |earlier: &&Answer| {
                answer.node.is_some()
                    && same(earlier, &answer.name)
                    && !(is_own(earlier) && is_own(answer))
            };
            let name = &answer.name;
            if !known.iter().any(|name| same(answer, name)) {
                let error = Error::new(format!("no chosen blueprint has a variable `{name}`"));
                faults
                    .extend((!may_stand(answer)).then(|| answer.blame(error.suggest(name, known))));
            } else if let Some(twin) = self
                .answers
                .get(..index)
                .filter(|_| index < self.answers.len())
                .and_then(|all| all.iter().find(is_twin))
            {
                faults.push(
                    answer.blame(Error::new(format!(
                        "`{name}` is already answered as `{}`",
                        twin.name
                    ))),
                );
            }
        }
        faults
    }
}

/// Which variables are secret is not known yet, so their names have to tell.
fn without_secret_lines(mut error: Error) -> Error {
    for place in error.problems.iter_mut().filter_map(|problem| problem.place.as_mut()) {
        if place.excerpt.split([':', '=']).any(crate::support::secret::has_secret_name) {
            place.excerpt.clear();
        }
    }
    error
}

/// A `_` at the start is part of the name: a template may have both `version` and `_version`.
fn same(answer: &Answer, name: &str) -> bool {
    answer.name.starts_with('_') == name.starts_with('_') && case::same_name(&answer.name, name)
}
