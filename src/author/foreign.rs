//! `blueprint lint` for Copier and cookiecutter templates.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::usage::{IfUndefined, Usage};
use crate::steps::catalogue::Entry;
use crate::steps::catalogue::foreign::{Contents, Reader, Template};
use crate::support::error::{Error, Place};

/// What would be refused, or would print as nothing, under some answers.
pub fn faults(entry: &Entry, reader: &dyn Reader) -> Vec<Error> {
    let contents = match reader.contents() {
        Ok(contents) => contents,
        Err(error) => return vec![error],
    };
    let read = |mut usage, template| {
        collect_usage(&contents, template, &[], &mut BTreeSet::new(), &mut usage);
        usage
    };
    let fresh = || Usage::new(entry);
    let usage = contents.templates.par_iter().fold(fresh, read).reduce(fresh, Usage::joined);

    let variables =
        entry.variables.iter().map(|variable| format!("{}{}", contents.prefix, variable.name));
    let known: Vec<String> =
        variables.chain(contents.given_names.iter().map(|name| name.to_string())).collect();
    let is_within = |name: &str, outer: &str| {
        name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let is_known = |name: &str| {
        let is_method = name.strip_prefix(contents.prefix).is_some_and(|name| {
            !contents.prefix.is_empty()
                && crate::template::python::methods::names().any(|method| is_within(name, method))
        });
        is_method
            || name.starts_with("__")
            || known.iter().any(|known| is_within(name, known) || is_within(known, name))
    };
    let undefined = usage
        .readings
        .iter()
        .filter(|reading| reading.if_undefined == IfUndefined::Fails && !is_known(&reading.name));
    let undefined = undefined.map(|reading| {
        Error::new(format!("`{}` is undefined", reading.name))
            .suggest(&reading.name, &known)
            .at(reading.place.clone())
    });
    undefined.chain(usage.errors.iter().cloned()).chain(contents.faults.iter().cloned()).collect()
}

/// `bound` holds the names that the templates which include this one have set.
fn collect_usage(
    contents: &Contents,
    template: &Template,
    bound: &[String],
    seen: &mut BTreeSet<String>,
    usage: &mut Usage,
) {
    let Template { file, source, place } = template;
    if !contents.jinja.syntax.has_tags(source) {
        return;
    }
    let place_of = |line: usize| place.clone().or_else(|| Some(Place::at(file, source, line, 1)));
    let outline = match contents.jinja.outline(file, source) {
        Ok(outline) => outline,
        Err(mut error) => {
            place.iter().for_each(|place| error.problems[0].place = Some(place.clone()));
            return usage.errors.push(error);
        }
    };
    let bound: Vec<String> = bound.iter().chain(&contents.yielded).cloned().collect();
    usage.collect_from(&outline, &bound, place_of);
    let bound: Vec<String> = outline.bound.into_iter().chain(bound).collect();
    for include in outline.includes {
        match contents.jinja.included(&include.name) {
            Ok(Some(own)) if seen.insert(include.name.clone()) => {
                collect_usage(
                    contents,
                    &Template { file: own.file, source: own.text, place: None },
                    &bound,
                    seen,
                    usage,
                );
            }
            Ok(None) if !include.may_be_missing => {
                usage.errors.push(
                    Error::new(format!("`{}` does not exist", include.name))
                        .at(place_of(include.line)),
                );
            }
            Ok(_) => {}
            Err(error) => usage.errors.push(error.at(place_of(include.line))),
        }
    }
}
