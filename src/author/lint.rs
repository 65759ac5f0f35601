//! `blueprint lint`: every problem that can be found without rendering, all at once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use serde_json::json;

use super::Subject;
use super::usage::{Comparison, IfUndefined, Origin, Usage};
use crate::formats::blueprint::{
    Blueprint, Choice, GIVEN_NAMES, Kind, Literal, NAME_VARIABLE, Variable,
};
use crate::steps::answers;
use crate::steps::catalogue::{Catalogue, Entry, Folder, Store};
use crate::steps::render::rules::{self, Matcher};
use crate::support::case;
use crate::support::error::{Error, Result};
use crate::support::layout::Layout;
use crate::template::{self, PARTIALS};

/// Returns how many blueprints were read, and their problems.
pub fn lint(folder: &Path, sources: &[String]) -> Result<(usize, Result<()>)> {
    let (catalogue, store, unreadable) = match Subject::open(folder, sources) {
        Ok(subject) => (subject.catalogue, subject.store, None),
        // One blueprint that does not parse must not hide the problems of the others.
        Err(error) if error.problems.iter().all(|problem| problem.place.is_some()) => {
            (Catalogue::open(sources)?, Store::at(folder), Some(error))
        }
        Err(error) => return Err(error),
    };
    let templates: Vec<&String> =
        catalogue.templates.iter().filter(|id| catalogue.is_in_first_source(id)).collect();
    if !templates.is_empty() && unreadable.is_none() {
        let faults = templates.iter().flat_map(|id| match catalogue.get(id) {
            Ok(entry) => entry
                .reader
                .iter()
                .flat_map(|reader| super::foreign::faults(entry, &**reader))
                .collect(),
            Err(error) => vec![error],
        });
        return Ok((templates.len(), in_order(faults.collect())));
    }
    let folders = store.blueprints().map_err(|error| unreadable.clone().unwrap_or(error))?;
    let load = |folder: &Folder| {
        let (blueprint, faults) = Blueprint::load_leniently(folder.document()?)?;
        Ok((Entry { blueprint, folder: folder.clone(), source: Some(0), reader: None }, faults))
    };
    let loaded: Vec<Result<_>> = folders.par_iter().map(load).collect();
    let own: Vec<&Entry> = loaded.iter().flatten().map(|(entry, _)| entry).collect();
    let others = catalogue.usable().filter(|other| !own.iter().any(|entry| entry.id == other.id));
    let all: Vec<&Entry> = own.iter().copied().chain(others).collect();

    let usages: Vec<Usage> = own.par_iter().map(|entry| usage_of(entry)).collect();
    let read: BTreeMap<&str, BTreeSet<&str>> = own.iter().zip(&usages).map(names_read).collect();
    let mut errors: Vec<Error> = unreadable.into_iter().collect();
    for loaded in &loaded {
        errors.extend(loaded.as_ref().map_or_else(|error| vec![error.clone()], |(_, f)| f.clone()));
    }
    let needs: Vec<Vec<&Entry>> = own.par_iter().map(|entry| needed(entry, &all)).collect();
    for ((entry, usage), needed) in own.iter().zip(&usages).zip(&needs) {
        errors.extend(requirement_faults(entry, needed, &all));
        errors.extend(usage.errors.iter().cloned());
        errors.extend(crate::support::secret::lint(entry));
        errors.extend(name_faults(entry, needed, usage));
        // A variable may be there for the blueprints that require this one.
        let users = own.iter().zip(&needs).filter(|(other, needed)| {
            other.id == entry.id || needed.iter().any(|needed| needed.id == entry.id)
        });
        let users: Vec<_> = users.map(|(user, _)| &read[user.id.as_str()]).collect();
        errors.extend(variable_faults(entry, |name| users.iter().any(|read| read.contains(name))));
    }
    Ok((folders.len(), in_order(errors)))
}

fn in_order(errors: Vec<Error>) -> Result<()> {
    let mut problems = Error::all(errors);
    if let Err(Error { problems, .. }) = &mut problems {
        problems.sort_by_key(|p| {
            (p.place.as_ref().map(|at| (at.file.clone(), at.line)), p.message.clone())
        });
        problems.dedup();
    }
    problems
}

fn names_read<'a>((entry, usage): (&&'a Entry, &'a Usage)) -> (&'a str, BTreeSet<&'a str>) {
    let names = usage.readings.iter().filter_map(|reading| reading.name.split('.').next());
    (&entry.blueprint.id, names.collect())
}

/// All that may be pulled in by a blueprint's requirements, itself included if they form a cycle.
fn needed<'a>(entry: &'a Entry, all: &[&'a Entry]) -> Vec<&'a Entry> {
    let (mut needed, mut next): (Vec<&Entry>, _) = (Vec::new(), vec![entry]);
    while let Some(needy) = next.pop() {
        for need in needy.requires.iter().filter(|need| !needy.provides.contains(need)) {
            for &provider in all.iter().filter(|other| other.offers(need)) {
                if !needed.iter().any(|known| known.id == provider.id) {
                    needed.push(provider);
                    next.push(provider);
                }
            }
        }
    }
    needed
}

fn requirement_faults(entry: &Entry, needed: &[&Entry], all: &[&Entry]) -> Vec<Error> {
    let offered = || all.iter().flat_map(|other| other.provides.iter().chain([&other.id]));
    let unmet = entry.requires.iter().filter(|need| !all.iter().any(|other| other.offers(need)));
    let mut faults: Vec<Error> = unmet
        .map(|need| {
            entry
                .fault("requires", format!("no blueprint provides `{need}`"))
                .suggest(need, offered())
        })
        .collect();
    if needed.iter().any(|needed| needed.id == entry.id) {
        let message =
            format!("the requirements of `{}` form a cycle that leads back to it", entry.id);
        faults.push(entry.fault("requires", message));
    }
    faults
}

fn usage_of(entry: &Entry) -> Usage<'_> {
    let mut usage = Usage::new(entry);
    let mut conditions: Vec<(String, &Option<String>)> = Vec::new();
    let mut fields: Vec<(String, String)> = Vec::new();
    for (index, variable) in entry.variables.iter().enumerate() {
        conditions.push((format!("variables.{index}.when"), &variable.when));
        let in_field = |(field, text)| (format!("variables.{index}.{field}"), text);
        fields.extend(templates_of(variable).into_iter().map(in_field));
    }
    for (index, hook) in entry.post_apply.iter().enumerate() {
        conditions.push((format!("postApply.{index}.when"), &hook.when));
        usage.command(&format!("postApply.{index}.run"), &hook.run, &[]);
    }
    for (index, migration) in entry.migrations.iter().enumerate() {
        conditions.push((format!("migrations.{index}.when"), &migration.when));
        let bound = [crate::formats::blueprint::BLUEPRINT_FOLDER.to_owned()];
        usage.command(&format!("migrations.{index}.run"), &migration.run, &bound);
    }
    conditions
        .extend((0..).zip(&entry.reserved).map(|(i, r)| (format!("reserved.{i}.when"), &r.when)));
    fields.extend(
        (0..).zip(&entry.next_steps).map(|(i, step)| (format!("nextSteps.{i}"), step.clone())),
    );
    for (index, moved) in entry.moved.iter().enumerate() {
        conditions.push((format!("moved.{index}.when"), &moved.when));
        for (name, path) in [("from", &moved.from), ("to", &moved.to)] {
            usage.path(&format!("moved.{index}.{name}"), path, &[]);
            fields.push((format!("moved.{index}.{name}"), path.clone()));
        }
    }
    let rules = rules::rules_of(entry);
    conditions
        .extend((0..).zip(rules.iter()).map(|(i, rule)| (format!("files.{i}.when"), &rule.when)));
    for (field, when) in conditions {
        when.iter().for_each(|when| usage.condition(&field, when));
    }
    for (field, text) in fields {
        usage.template(Origin::Field(&field), &text, &[]);
    }
    with_files(entry, usage)
}

/// The texts of a variable that may hold tags, each with its field.
fn templates_of(variable: &Variable) -> Vec<(&'static str, String)> {
    let fields = json!(variable);
    let of_field = |field| {
        crate::formats::blueprint::texts_in(&fields[field])
            .into_iter()
            .map(move |text| (field, text))
    };
    ["default", "prompt", "help", "choices", "validate"].into_iter().flat_map(of_field).collect()
}

fn with_files<'a>(entry: &'a Entry, mut usage: Usage<'a>) -> Usage<'a> {
    let rules = rules::rules_of(entry);
    let mut matcher = Matcher::new(entry);
    let mut taken: BTreeMap<String, usize> = BTreeMap::new();
    let bound = |index: usize| -> Vec<String> {
        rules[index].for_each.iter().map(|_| rules[index].item_name().to_owned()).collect()
    };
    for (index, rule) in rules.iter().enumerate() {
        let (to, field) = (rule.to.as_deref().unwrap_or("."), format!("files.{index}.to"));
        usage.template(Origin::Field(&field), to, &bound(index));
        usage.path(&field, to, &bound(index));
        if let Some(name) = &rule.name {
            let field = format!("files.{index}.name");
            usage.template(Origin::Field(&field), name, &bound(index));
            usage.path(&field, name, &bound(index));
        }
        rule.for_each
            .iter()
            .for_each(|list| usage.condition(&format!("files.{index}.forEach"), list));
        match matcher.matches(index, rule) {
            Ok((files, _)) => taken.extend(files.into_iter().map(|file| (file, index))),
            Err(error) => usage.errors.push(error),
        }
    }
    let read = |mut usage: Usage<'a>, (path, &index): (&String, &usize)| {
        usage.path(&format!("files.{index}.from"), path, &bound(index));
        if template::has_tags(path)
            && rules[index].render != Some(false)
            && rules[index].name.is_none()
        {
            let fault = entry.fault(
                &format!("files.{index}.from"),
                format!("the tag in the path `{path}` is not rendered"),
            );
            usage
                .errors
                .push(fault.help("write a variable as `__name__`, or give the rule a `name`"));
        }
        if path.ends_with('/') {
            return usage;
        }
        match entry.folder.read(path) {
            Ok(file) => {
                let text = file.text().filter(|_| rules[index].render != Some(false));
                usage.template(Origin::File(path), text.unwrap_or_default(), &bound(index));
            }
            Err(error) => usage.errors.push(error),
        }
        usage
    };
    let fresh = || Usage::new(entry);
    let mut usage = usage.joined(taken.par_iter().fold(fresh, read).reduce(fresh, Usage::joined));
    let tops = rules.iter().map(|rule| rules::top_folder(&rule.from)).chain(["files"]);
    for top in tops.filter(|top| !matches!(*top, "" | ".." | PARTIALS)).collect::<BTreeSet<_>>() {
        for path in matcher.listing(top).iter().flat_map(|listing| listing.iter()) {
            let is_left_out =
                path.ends_with('/') || rules.iter().any(|rule| rules::excludes(rule, path));
            if !taken.contains_key(path) && !usage.included.contains(path) && !is_left_out {
                let fault = entry.fault("files", format!("no rule takes `{path}`"));
                usage.errors.push(fault.help("add a rule for it, or delete it"));
            }
        }
    }
    usage
}

fn name_faults(entry: &Entry, needed: &[&Entry], usage: &Usage) -> Vec<Error> {
    let variables: Vec<&Variable> =
        needed.iter().chain([&entry]).flat_map(|e| &e.variables).collect();
    let declared = variables.iter().map(|variable| variable.name.as_str());
    let known: Vec<&str> = declared.chain(GIVEN_NAMES).chain([NAME_VARIABLE]).collect();
    let layout = serde_json::to_value(Layout::default()).unwrap_or_default();
    let layout = || layout.as_object().into_iter().flatten().map(|(field, _)| field.as_str());

    let mut faults = Vec::new();
    for reading in usage.readings.iter().filter(|one| one.if_undefined == IfUndefined::StaysInPath)
    {
        let name = reading.name.as_str();
        let is_meant = |known: &&&str| {
            strsim::damerau_levenshtein(known, name) <= name.len() / 5
                || case::same_name(known, name)
        };
        if let Some(meant) = known.iter().find(is_meant).filter(|_| !known.contains(&name)) {
            let error =
                Error::new(format!("`__{name}__` in a path is no variable, and stays as it is"));
            faults
                .push(error.help(format!("did you mean `__{meant}__`?")).at(reading.place.clone()));
        }
    }
    for reading in usage.readings.iter().filter(|one| one.if_undefined == IfUndefined::Fails) {
        let undefined =
            || Error::new(format!("`{}` is undefined", reading.name)).at(reading.place.clone());
        match reading.name.split('.').collect::<Vec<_>>()[..] {
            ["project", field, ..] if !layout().any(|known| known == field) => {
                faults.push(undefined().suggest(field, layout()));
            }
            [name, ..] if !known.contains(&name) => faults.push(undefined().suggest(name, &known)),
            _ => {}
        }
    }
    for comparison in &usage.comparisons {
        let variable = variables.iter().find(|variable| variable.name == comparison.name);
        let choices: Vec<&str> = match variable {
            Some(variable) if variable.has_templated_choices() => Vec::new(),
            Some(variable) => variable.choices.iter().map(|choice| choice.value.as_str()).collect(),
            None if comparison.name == "stack"
                && entry.kind != Kind::Base
                && is_field(comparison, entry) =>
            {
                entry.served_stacks()
            }
            None => Vec::new(),
        };
        let is_not_text =
            |choice: &&Choice| choice.value == comparison.text && !choice.typed().is_string();
        if let Some(choice) =
            variable.iter().flat_map(|variable| &variable.choices).find(is_not_text)
        {
            let message = format!(
                "the choice {} of `{}` is not text: drop the quotes",
                choice.value, comparison.name
            );
            faults.push(Error::new(message).at(comparison.place.clone()));
        }
        if !choices.is_empty()
            && !comparison.text.is_empty()
            && !choices.contains(&&*comparison.text)
        {
            let message = format!("`{}` has no choice `{}`", comparison.name, comparison.text);
            faults.push(
                Error::new(message).at(comparison.place.clone()).suggest(&comparison.text, choices),
            );
        }
    }
    faults
}

/// A shared partial may well ask about stacks that this blueprint does not serve.
fn is_field(comparison: &Comparison, entry: &Entry) -> bool {
    comparison.place.as_ref().is_some_and(|place| place.file == entry.document.name())
}

fn variable_faults(entry: &Entry, is_read: impl Fn(&str) -> bool) -> Vec<Error> {
    let mut faults = Vec::new();
    for (index, variable) in entry.variables.iter().enumerate() {
        let name = &variable.name;
        if name != NAME_VARIABLE && !is_read(name) {
            let message = format!("the variable `{name}` is unused");
            faults.push(entry.fault(&format!("variables.{index}.name"), message));
        }
        let plain = |default: &&Literal| {
            !template::has_tags(&default.to_string()) && !variable.has_templated_choices()
        };
        if let Some(Err(error)) =
            variable.default.as_ref().filter(plain).map(|d| answers::check_value(variable, d))
        {
            let place = entry.document.place(&format!("variables.{index}.default"));
            faults.push(error.context("the default will not do").at(place));
        }
    }
    faults
}
