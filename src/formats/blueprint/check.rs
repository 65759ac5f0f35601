//! What makes a well-formed `blueprint.yaml` unusable all the same.

use std::collections::HashSet;

use crate::steps::answers::FACTS;
use serde_json::{Value, json};

use super::{Blueprint, GIVEN_NAMES, Kind, OnConflict, Variable, VariableType};
use crate::formats::yaml::{Document, Node, Shape};
use crate::support::error::Error;

/// The JSON Schema of `blueprint.yaml`.
pub fn schema() -> Value {
    let mut schema = schemars::schema_for!(Blueprint).to_value();
    for definition in schema["$defs"].as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
        if let Some(condition) = definition.pointer_mut("/properties/when/type") {
            *condition = json!(["string", "boolean", "null"]);
        }
    }
    schema
}

pub fn faults(blueprint: &Blueprint, unknown_fields: &[String]) -> Vec<Error> {
    let mut faults = Vec::new();
    if let Some(first) = unknown_fields.first() {
        let unlocated = || Error::new(format!("unknown field `{first}`"));
        faults.push(misspelt(&blueprint.document).unwrap_or_else(unlocated));
    }
    let mut fault = |field: &str, message: &str| faults.push(blueprint.fault(field, message));
    if !is_file_name(&blueprint.id) {
        fault("id", "an id is made of letters, digits, `-`, `_` and `.`");
    }
    if blueprint.stack.is_some() && blueprint.kind != Kind::Base {
        fault("stack", "only a base has a `stack`; an overlay lists its `stacks`");
    }
    let mut names = HashSet::new();
    for (index, variable) in blueprint.variables.iter().enumerate() {
        if !names.insert(&variable.name) {
            let message = format!("the variable `{}` is declared twice", variable.name);
            fault(&format!("variables.{index}.name"), &message);
        }
        if let Some((field, message)) = variable_fault(variable) {
            fault(&format!("variables.{index}.{field}"), &message);
        }
    }
    for (index, rule) in blueprint.files.iter().flatten().enumerate() {
        if rule.item.is_some() && rule.for_each.is_none() {
            fault(&format!("files.{index}.as"), "`as` goes with `forEach`");
        }
        let excluded = rule.exclude.iter().map(|glob| ("exclude", glob));
        for (field, glob) in excluded.chain([("from", &rule.from)]) {
            if let Err(cause) = fast_glob::validate(glob) {
                fault(&format!("files.{index}.{field}"), &format!("invalid glob: {cause}"));
            }
        }
        if rule.once
            && !matches!(
                rule.on_conflict,
                OnConflict::Error | OnConflict::Skip | OnConflict::Overwrite
            )
        {
            let message = "`once` goes with a whole file, not with one that is merged or appended";
            fault(&format!("files.{index}.once"), message);
        }
    }
    let mut ids = HashSet::new();
    for (index, migration) in blueprint.migrations.iter().enumerate() {
        if !is_file_name(&migration.id) || !ids.insert(&migration.id) {
            let message =
                "a migration needs an id of its own, of letters, digits, `-`, `_` and `.`";
            fault(&format!("migrations.{index}.id"), message);
        }
    }
    let mut names = HashSet::new();
    for (index, case) in blueprint.tests.iter().enumerate() {
        if !is_file_name(&case.name) || !names.insert(case.name.to_lowercase()) {
            let message = "a test needs a name of its own, of letters, digits, `-`, `_` and `.`";
            fault(&format!("tests.{index}.name"), message);
        }
    }
    faults
}

fn variable_fault(variable: &Variable) -> Option<(&'static str, String)> {
    let name = &variable.name;
    let chooses = matches!(variable.kind, VariableType::Select | VariableType::Multiselect);
    let bounds = [&variable.min, &variable.max].map(|bound| bound.as_ref()?.as_f64());
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_identifier {
        Some(("name", format!("a template cannot read `{name}`: use letters, digits and `_`")))
    } else if GIVEN_NAMES.contains(&name.as_str()) || name == FACTS {
        Some(("name", format!("every template already sees `{name}`; choose another name")))
    } else if chooses && variable.choices.is_empty() {
        Some(("type", format!("`{name}` has no `choices`")))
    } else if !chooses && !variable.choices.is_empty() {
        Some(("choices", "`choices` go with the types `select` and `multiselect`".into()))
    } else if variable.add_as.is_some() && variable.kind != VariableType::List {
        Some(("addAs", "`addAs` goes with the type `list`".into()))
    } else if matches!(bounds, [Some(min), Some(max)] if min > max) {
        Some(("min", "`min` is above `max`".into()))
    } else {
        let cause = variable.compiled_pattern()?.err()?;
        Some(("pattern", format!("invalid pattern: {cause}")))
    }
}

fn is_file_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

/// Every unknown field, each with the nearest known name.
pub fn misspelt(document: &Document) -> Option<Error> {
    let (schema, mut errors) = (schema(), Vec::new());
    unknown_fields(document, document.outline().ok()?, &schema, &schema, &mut errors);
    Error::all(errors).err()
}

fn unknown_fields(doc: &Document, node: &Node, schema: &Value, root: &Value, out: &mut Vec<Error>) {
    let reference = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
    for inner in reference.into_iter().chain(schema["anyOf"].as_array().into_iter().flatten()) {
        unknown_fields(doc, node, inner, root, out);
    }
    match (&node.shape, schema["properties"].as_object()) {
        (Shape::List(items), _) if schema["items"].is_object() => {
            items.iter().for_each(|item| unknown_fields(doc, item, &schema["items"], root, out));
        }
        (Shape::Map(fields), Some(known)) => {
            for (name, field) in fields {
                match known.get(name) {
                    Some(inner) => unknown_fields(doc, field, inner, root, out),
                    None => out.push(
                        Error::new(format!("unknown field `{name}`"))
                            .at(doc.place_of(field))
                            .suggest(name, known.keys()),
                    ),
                }
            }
        }
        _ => {}
    }
}
