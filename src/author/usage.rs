//! Finds the names that a blueprint's templates, conditions and paths read, in every branch.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::catalogue::Entry;
use crate::error::{Error, Place};
use crate::template::path_token::{self, Piece};
use crate::template::{self, condition};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static STRING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#));
static FILTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^|]\|\s*(\w+)"));
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^\{%[-+]?\s*(?:include|import|from|extends)\s+["']([^"']+)["']\s*(\S)"#)
});
/// Names that a tag binds, which a later branch or an included template may then read.
static BINDING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\{%[-+]?\s*(?:set|with|for)\s+(\w+(?:\s*,\s*\w+)*)|\bas\s+(\w+)"));
static GUARD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\w+)\s*(?:is\s+(?:not\s+)?(?:un)?defined|\|\s*d(?:efault)?\b)"));
static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"([\w.]+)\s*(?:[=!]==?\s*["']([^"']*)["']|in\s*[\[(]([^\])]*))|["']([^"']*)["']\s*(?:[=!]==?|(?:not\s+)?in)\s*([\w.]+)"#,
    )
});

/// A name that is read, such as `project.name`, and where.
pub struct Reading {
    pub name: String,
    pub place: Option<Place>,
    /// Whether the template copes with it being undefined.
    pub is_optional: bool,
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
        match crate::trust::split(line) {
            Ok(words) => {
                words.iter().for_each(|word| self.template(Origin::Field(field), word, bound))
            }
            Err(error) => self.errors.push(error.at(self.entry.document.place(field))),
        }
    }

    pub fn condition(&mut self, field: &str, when: &str) {
        let origin = Origin::Field(field);
        match condition::names_read(when) {
            Ok(names) => {
                self.note(origin, when, names, &[(0, when)]);
                self.expression(origin, when, 0, when);
            }
            Err(error) => self.errors.push(error.at(self.place(origin, when, 0))),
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
                self.readings.push(Reading {
                    name: name.into(),
                    place,
                    is_optional: filter.is_none(),
                });
            }
        }
    }

    fn nested(&mut self, origin: Origin, source: &str, bound: &[String], seen: &mut Vec<String>) {
        if !template::has_tags(source) {
            return;
        }
        let (Origin::File(name) | Origin::Field(name)) = origin;
        let mut names = match template::names_read(&self.entry.folder.display(name), source) {
            Ok(names) => names,
            Err(mut error) => {
                if let Origin::Field(field) = origin {
                    error.problems[0].place = self.entry.document.place(field);
                }
                return self.errors.push(error);
            }
        };
        let all_tags = template::tags(source);
        // Most tags are a bare name, and the patterns below are slow.
        let is_bare = |tag: &str| {
            tag.trim_matches(['{', '}', ' ']).chars().all(|c| c.is_alphanumeric() || c == '.')
        };
        let tags: Vec<(usize, &str)> =
            all_tags.iter().copied().filter(|(_, tag)| !is_bare(tag)).collect();
        let bindings = tags.iter().flat_map(|(_, tag)| BINDING.captures_iter(tag));
        let bindings = bindings.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
        let bindings = bindings.flat_map(|list| list.split(',')).map(|name| name.trim().to_owned());
        let bound: Vec<String> = bindings.chain(bound.iter().cloned()).collect();
        names.retain(|name| {
            !bound.iter().any(|bound| Some(bound.as_str()) == name.split('.').next())
        });
        self.note(origin, source, names, &all_tags);

        for &(offset, tag) in &tags {
            self.expression(origin, source, offset, tag);
            // Only a plain name is followed: `"a" ~ b` is not known until it runs.
            let Some(found) = INCLUDE.captures(tag).filter(|found| !"~+|".contains(&found[2]))
            else {
                continue;
            };
            let name = found[1].to_owned();
            match self.entry.folder.included(&name) {
                Ok(Some(_)) if seen.contains(&name) => {}
                Ok(Some(text)) => {
                    seen.push(name.clone());
                    self.nested(Origin::File(&name), &text, &bound, seen);
                    self.included.insert(name);
                }
                Ok(None) if tag.contains("ignore missing") => {}
                missing => {
                    let error =
                        missing.err().unwrap_or(Error::new(format!("`{name}` does not exist")));
                    self.errors.push(error.at(self.place(origin, source, offset)));
                }
            }
        }
    }

    fn note(
        &mut self,
        origin: Origin,
        source: &str,
        names: HashSet<String>,
        tags: &[(usize, &str)],
    ) {
        let guards = tags
            .iter()
            .filter(|(_, tag)| tag.contains('|') || tag.contains("defined"))
            .flat_map(|(_, tag)| GUARD.captures_iter(tag));
        let guarded: HashSet<String> = guards.map(|guard| guard[1].to_owned()).collect();
        for name in names.into_iter().collect::<BTreeSet<_>>() {
            let first = tags.iter().find_map(|(offset, tag)| Some(offset + tag.find(&name)?));
            let place = self.place(origin, source, first.unwrap_or(0));
            let is_optional = name.split('.').any(|part| guarded.contains(part));
            self.readings.push(Reading { name, place, is_optional });
        }
    }

    /// Notes the filters and comparisons of one tag or condition.
    fn expression(&mut self, origin: Origin, source: &str, offset: usize, tag: &str) {
        for filter in FILTER.captures_iter(&STRING.replace_all(tag, "''")) {
            if !template::is_filter(&filter[1]) {
                let error = Error::new(format!("unknown filter `{}`", &filter[1]));
                self.errors.push(error.at(self.place(origin, source, offset)));
            }
        }
        for found in COMPARISON.captures_iter(tag) {
            let name = found.get(1).or(found.get(5)).map_or("", |name| name.as_str());
            let listed = found.get(3).into_iter().flat_map(|list| STRING.find_iter(list.as_str()));
            let listed = listed.map(|quoted| &quoted.as_str()[1..quoted.len() - 1]);
            for text in
                found.get(2).or(found.get(4)).map(|text| text.as_str()).into_iter().chain(listed)
            {
                let place = self.place(origin, source, offset);
                self.comparisons.push(Comparison { name: name.into(), text: text.into(), place });
            }
        }
    }

    fn place(&self, origin: Origin, source: &str, offset: usize) -> Option<Place> {
        match origin {
            Origin::File(name) => {
                Some(Place::at_byte(self.entry.folder.display(name), source, offset))
            }
            Origin::Field(field) => self.entry.document.place(field),
        }
    }
}
