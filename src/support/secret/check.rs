//! What a blueprint must not do with a secret, and which variables should be one.

use std::collections::BTreeSet;

use crate::formats::blueprint::{Variable, VariableType};
use crate::steps::catalogue::Entry;
use crate::support::case;
use crate::support::error::Error;
use crate::template::outline::{Outline, root};
use crate::template::{self, condition};

/// How the names of secrets end. A `tokenBudget` or a `passwordFile` is none.
const ENDINGS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credentials",
    "apikey",
    "api_key",
    "access_key",
    "license_key",
    "private_key",
    "secret_key",
];

pub fn has_secret_name(name: &str) -> bool {
    let words = format!("_{}", case::snake(name));
    ENDINGS.iter().any(|ending| words.strip_suffix(ending).is_some_and(|rest| rest.ends_with('_')))
}

pub fn lint(entry: &Entry) -> Vec<Error> {
    let secrets = entry.variables.iter().filter(|variable| variable.secret);
    let mut faults = misuses(entry, &secrets.map(|variable| variable.name.as_str()).collect());
    for (index, variable) in entry.variables.iter().enumerate() {
        let is_stated = || {
            let outline = entry.document.outline();
            outline
                .is_ok_and(|outline| outline.find(&format!("variables.{index}.secret")).is_some())
        };
        let is_text = variable.kind == VariableType::String;
        if is_text && !variable.secret && has_secret_name(&variable.name) && !is_stated() {
            let message =
                format!("`{}` looks like a secret, and would be committed", variable.name);
            let fault = entry.fault(&format!("variables.{index}.name"), message);
            faults.push(fault.help("add `secret: true`, or `secret: false` if it is none"));
        }
    }
    faults
}

/// The fields that would show or record one of `secrets`, or could not be worked out without it.
pub fn misuses(entry: &Entry, secrets: &BTreeSet<&str>) -> Vec<Error> {
    if secrets.is_empty() {
        return Vec::new();
    }
    let mut conditions: Vec<(String, &Option<String>)> = Vec::new();
    let mut templates: Vec<(String, &String)> = Vec::new();
    for (index, variable) in entry.variables.iter().enumerate() {
        let field = |name: &str| format!("variables.{index}.{name}");
        conditions.push((field("when"), &variable.when));
        templates.extend(shown_or_recorded(variable).map(|(name, text)| (field(name), text)));
    }
    let rules = entry.files.iter().flatten().enumerate();
    conditions.extend(rules.map(|(i, rule)| (format!("files.{i}.when"), &rule.when)));
    let hooks = entry.post_apply.iter().enumerate();
    conditions.extend(hooks.map(|(i, hook)| (format!("postApply.{i}.when"), &hook.when)));
    let moves = entry.moved.iter().enumerate();
    conditions.extend(moves.map(|(i, moved)| (format!("moved.{i}.when"), &moved.when)));

    let secret_among = |outline: Outline| {
        let read = |secret: &&str| outline.reads.keys().any(|name| root(name) == *secret);
        secrets.iter().copied().find(read)
    };
    let in_condition = |(field, when): (String, &Option<String>)| {
        let secret = secret_among(condition::outline(when.as_ref()?).ok()?)?;
        let fault = entry.fault(&field, format!("a condition reads the secret `{secret}`"));
        Some(fault.help("updates do not have the secret; ask a `boolean` question for this"))
    };
    let in_template = |(field, text): (String, &String)| {
        let secret = secret_among(template::outline("", text).ok()?)?;
        let fault = entry.fault(&field, format!("this would show or record the secret `{secret}`"));
        Some(fault.help("use the secret in the files themselves"))
    };
    let faults = conditions.into_iter().filter_map(in_condition);
    faults.chain(templates.into_iter().filter_map(in_template)).collect()
}

/// A variable that is never asked is worked out afresh by each render, and is not recorded.
fn shown_or_recorded(variable: &Variable) -> impl Iterator<Item = (&'static str, &String)> {
    let is_asked = variable.when.as_deref().is_none_or(|when| when.trim() != "false");
    let default = variable.default.iter().flat_map(|default| default.parts());
    let texts = (default.map(|part| ("default", part)))
        .chain(variable.prompt.iter().map(|prompt| ("prompt", prompt)))
        .chain(variable.help.iter().map(|help| ("help", help)))
        .chain(variable.choices.iter().map(|choice| ("choices", &choice.value)));
    texts.filter(move |_| is_asked)
}
