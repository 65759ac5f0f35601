//! The model-labelled cases in cases/: hard.json, and one file per language.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::checker::{Architecture, Fresh, package_dir};
use crate::project::Stack;

const LOOP_RULES: [&str; 6] = [
    "unregistered-tool",
    "model-sdk-outside-model",
    "cap-outside-config",
    "env-outside-config",
    "tools-are-leaves",
    "config-is-the-floor",
];

#[derive(Deserialize)]
pub struct Case {
    pub id: String,
    stack: String,
    pub arch: Architecture,
    pub rule: String,
    pub violates: bool,
    files: BTreeMap<String, String>,
}

impl Case {
    /// Each file's path and whole text. A path that starts with `+` is appended to.
    pub fn files_for(&self, project: &Fresh) -> Vec<(String, String)> {
        let whole = |(path, text): (&String, &String)| match path.strip_prefix('+') {
            Some(path) => (path.to_owned(), format!("{}\n{text}\n", project.read(path))),
            None => (path.clone(), text.clone()),
        };
        self.files.iter().map(whole).collect()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    rule: String,
    file: Option<String>,
    caught: BTreeMap<String, Files>,
    allowed: BTreeMap<String, Files>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Files {
    One(String),
    Several(BTreeMap<String, String>),
}

pub fn hard(stack: Stack) -> Vec<Case> {
    let all: Vec<Case> = serde_json::from_str(include_str!("cases/hard.json")).unwrap();
    all.into_iter().filter(|case| case.stack == language(stack).0).collect()
}

/// The language's ways to import, alias, shadow, set a number and read the environment.
pub fn from_the_grammar(stack: Stack) -> Vec<Case> {
    let (name, text) = language(stack);
    let mut cases = Vec::new();
    for group in serde_yaml::from_str::<Vec<Group>>(text).unwrap() {
        let is_loop = LOOP_RULES.contains(&group.rule.as_str());
        for (violates, listed) in [(true, group.caught), (false, group.allowed)] {
            for (id, files) in listed {
                let files = match files {
                    Files::One(text) => BTreeMap::from([(group.file.clone().unwrap(), text)]),
                    Files::Several(files) => files,
                };
                cases.push(Case {
                    id: format!("{}/{id}", group.rule),
                    stack: name.to_owned(),
                    arch: if is_loop { Architecture::Loop } else { Architecture::Team },
                    rule: group.rule.clone(),
                    violates,
                    files: files.into_iter().map(|(to, text)| (locate(stack, &to), text)).collect(),
                });
            }
        }
    }
    cases
}

fn locate(stack: Stack, path: &str) -> String {
    match path.split_at(1) {
        ("+", rest) => format!("+{}", locate(stack, rest)),
        ("/", rest) => rest.to_owned(),
        _ => format!("{}/{path}", package_dir(stack)),
    }
}

fn language(stack: Stack) -> (&'static str, &'static str) {
    match stack {
        Stack::Rust => ("rust", include_str!("cases/rust.yaml")),
        Stack::Python => ("python", include_str!("cases/python.yaml")),
        Stack::TypeScript | Stack::Node => ("typescript", include_str!("cases/typescript.yaml")),
    }
}
