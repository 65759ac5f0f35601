//! Finds the names that a blueprint's templates, conditions and paths read, in every branch.

use std::collections::BTreeSet;

use crate::steps::catalogue::Entry;
use crate::support::error::{Error, Place};
use crate::template::outline::{Outline, root};
use crate::template::path_token::{self, Piece};
use crate::template::{self, condition};

/// A name that is read, such as `project.name`, and where.
pub struct Reading {
    pub name: String,
    pub place: Option<Place>,
    pub if_undefined: IfUndefined,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfUndefined {
    Fails,
    IsHandled,
    /// `__name__` in a path, which may be meant as it stands.
    StaysInPath,
}

/// A name that is compared with a piece of text.
pub struct Comparison {
    pub name: String,
    pub text: String,
    pub place: Option<Place>,
}

pub struct Usage<'a> {
    entry: &'a Entry,
    pub readings: Vec<Reading>,
    pub comparisons: Vec<Comparison>,
    pub included: BTreeSet<String>,
    pub errors: Vec<Error>,
}

/// Where a text stands: in a file of its own, or in a field of `blueprint.yaml`.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    File(&'a str),
    Field(&'a str),
}

impl<'a> Usage<'a> {
    pub fn new(entry: &'a Entry) -> Self {
        let (readings, comparisons, errors) = (Vec::new(), Vec::new(), Vec::new());
        Self { entry, readings, comparisons, included: BTreeSet::new(), errors }
    }

    pub fn joined(mut self, other: Self) -> Self {
        self.readings.extend(other.readings);
        self.comparisons.extend(other.comparisons);
        self.included.extend(other.included);
        self.errors.extend(other.errors);
        self
    }

    /// `bound` holds the names that the rule or an including template gives it.
    pub fn template(&mut self, origin: Origin, source: &str, bound: &[String]) {
        self.nested(origin, source, bound, &mut Vec::new());
    }

    pub fn command(&mut self, field: &str, line: &str, bound: &[String]) {
        match crate::support::trust::split(line) {
            Ok(words) => {
                words.iter().for_each(|word| self.template(Origin::Field(field), word, bound))
            }
            Err(error) => self.errors.push(error.at(self.entry.document.place(field))),
        }
    }

    pub fn condition(&mut self, field: &str, when: &str) {
        let place = self.entry.document.place(field);
        match condition::outline(when) {
            Ok(outline) => self.collect_from(&outline, &[], |_| place.clone()),
            Err(error) => self.errors.push(error.at(place)),
        }
    }

    pub fn path(&mut self, field: &str, path: &str, bound: &[String]) {
        for piece in path_token::parse(path) {
            let Piece::Token { name, filter } = piece else { continue };
            let place = self.entry.document.place(field);
            if let Some(filter) = filter.filter(|filter| !template::is_filter(filter)) {
                let message = format!("the path `{path}` has the unknown filter `{filter}`");
                self.errors.push(Error::new(message).at(place.clone()));
            }
            if !bound.iter().any(|bound| bound == name) {
                let if_undefined = filter.map_or(IfUndefined::StaysInPath, |_| IfUndefined::Fails);
                self.readings.push(Reading { name: name.into(), place, if_undefined });
            }
        }
    }

    /// Collects what a template reads and compares, and all that it calls in vain.
    pub fn collect_from(
        &mut self,
        outline: &Outline,
        bound: &[String],
        place: impl Fn(usize) -> Option<Place>,
    ) {
        for (name, line) in &outline.reads {
            if outline.bound.iter().chain(bound).any(|bound| bound == root(name)) {
                continue;
            }
            let is_guarded = |guarded: &String| {
                name.strip_prefix(guarded).is_some_and(|rest| root(rest).is_empty())
            };
            let if_undefined = if outline.guarded.iter().any(is_guarded) {
                IfUndefined::IsHandled
            } else {
                IfUndefined::Fails
            };
            self.readings.push(Reading { name: name.clone(), place: place(*line), if_undefined });
        }
        for (name, text, line) in outline.comparisons.iter().cloned() {
            self.comparisons.push(Comparison { name, text, place: place(line) });
        }
        for (what, line) in &outline.unknown {
            self.errors.push(Error::new(format!("unknown {what}")).at(place(*line)));
        }
    }

    fn nested(&mut self, origin: Origin, source: &str, bound: &[String], seen: &mut Vec<String>) {
        if !template::has_tags(source) && !source.contains("#}") {
            return;
        }
        let entry = self.entry;
        let place = |line: usize| match origin {
            Origin::File(name) => Some(Place::at(entry.folder.display(name), source, line, 1)),
            Origin::Field(field) => entry.document.place(field),
        };
        let (Origin::File(name) | Origin::Field(name)) = origin;
        let outline = match template::outline(&entry.folder.display(name), source) {
            Ok(outline) => outline,
            Err(mut error) => {
                if let Origin::Field(field) = origin {
                    error.problems[0].place = entry.document.place(field);
                }
                return self.errors.push(error);
            }
        };
        self.collect_from(&outline, bound, place);
        for line in &outline.jinja_comments {
            let error = Error::new("`{# #}` is no comment here, and would land in the project");
            let help = "write `{## ##}`; if it is meant as text, put it in `{% raw %}`";
            self.errors.push(error.help(help).at(place(*line)));
        }

        let bound: Vec<String> = outline.bound.iter().chain(bound).cloned().collect();
        for include in outline.includes {
            match entry.folder.included(&include.name) {
                Ok(Some(_)) if seen.contains(&include.name) => {}
                Ok(Some(text)) => {
                    seen.push(include.name.clone());
                    self.nested(Origin::File(&include.name), &text, &bound, seen);
                    self.included.insert(include.name);
                }
                Ok(None) if include.may_be_missing => {}
                Ok(None) => self.errors.push(
                    Error::new(format!("`{}` does not exist", include.name))
                        .at(place(include.line)),
                ),
                Err(error) => self.errors.push(error.at(place(include.line))),
            }
        }
    }
}
