//! The names that a Copier template sees. They grow with each answer.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use minijinja::Value;
use minijinja::value::{Enumerator, Object};
use serde_json::Map;

use super::read_answers;
use crate::steps::answers::{FACTS, Facts};
use crate::template::jinja::PurePath;
use crate::template::python::collection::{dict, list, own_copy, shared};
use crate::template::python::{invalid, unsupported};

pub const NAMES: [&str; 19] = [
    "_commit",
    "_src_path",
    "_copier_answers",
    "_copier_conf",
    "_copier_operation",
    "_copier_phase",
    "_copier_python",
    "_external_data",
    "_folder_name",
    "_stage",
    "_version_from",
    "_version_to",
    "_version_current",
    "_version_pep440_from",
    "_version_pep440_to",
    "_version_pep440_current",
    "UNSET",
    "now",
    "make_secret",
];

#[derive(Debug)]
pub struct Scope {
    pub facts: Facts,
    pub commit: Option<String>,
    pub conf: Conf,
    pub answers: RwLock<Known>,
}

#[derive(Debug, Default)]
pub struct Known {
    pub values: std::collections::HashMap<String, Value>,
    /// What the answers file is to hold, in Copier's order.
    pub remembered: Map<String, serde_json::Value>,
    pub answers_file: String,
    /// The paths of `_external_data`, by name.
    pub external: Vec<(String, String)>,
    pub phase: &'static str,
}

impl Scope {
    pub fn change(&self, change: impl FnOnce(&mut Known)) {
        change(&mut self.answers.write().unwrap_or_else(PoisonError::into_inner));
    }

    pub fn read<T>(&self, read: impl FnOnce(&Known) -> T) -> T {
        read(&self.answers.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn source(&self) -> serde_json::Value {
        self.facts.get("source").unwrap_or(".".into())
    }

    pub fn remembered(&self) -> serde_json::Value {
        let commit =
            self.commit.iter().map(|commit| ("_commit".to_owned(), commit.as_str().into()));
        let source = [("_src_path".to_owned(), self.source())];
        commit.chain(source).chain(self.read(|known| known.remembered.clone())).collect()
    }

    /// A file that is not there is an empty one.
    fn external_data(&self) -> Value {
        let read = |path: &str| {
            let Some(root) = &self.conf.project else { return own_copy(&Map::new().into()) };
            let on_disk = crate::support::disk::resolved(&root.join(path));
            match on_disk.starts_with(root) {
                false => {
                    unsupported(format!("`_external_data` from outside the project: {path}")).into()
                }
                true if on_disk.is_file() => read_answers(&on_disk)
                    .map_or_else(|error| invalid(error).into(), |data| own_copy(&data)),
                true => own_copy(&Map::new().into()),
            }
        };
        dict(
            self.read(|known| known.external.clone())
                .iter()
                .map(|(name, path)| (name.as_str(), read(path))),
        )
    }
}

impl Object for Scope {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str()? {
            FACTS => Some(Value::from_object(self.facts.clone())),
            "_commit" => self.commit.as_deref().map(Value::from),
            "_src_path" => Some(shared(&self.source())),
            "_copier_answers" => Some(shared(&self.remembered())),
            "_copier_conf" => {
                Some(Value::from_object(ConfView { scope: self.clone(), is_live: false }))
            }
            "_copier_phase" => Some(self.read(|known| known.phase).into()),
            "_copier_python" => Some(unsupported("`_copier_python` outside a command").into()),
            "_external_data" => Some(self.external_data()),
            "_folder_name" => self.facts.get("folder").as_ref().map(shared),
            name => self.read(|known| known.values.get(name).cloned()),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.read(|known| known.values.keys().map(Value::from).collect()))
    }
}

/// What `_copier_conf` is made from.
#[derive(Debug)]
pub struct Conf {
    pub template: String,
    pub project: Option<PathBuf>,
    pub destination: String,
    pub reference: Option<String>,
    pub commit: Option<String>,
}

#[derive(Debug)]
pub struct ConfView {
    pub scope: Arc<Scope>,
    /// A command needs today's paths. A file keeps those it first saw, so that it does not drift.
    pub is_live: bool,
}

impl Object for ConfView {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let Scope { facts, conf, .. } = &*self.scope;
        let path = |fact: &str, today: &str| {
            let kept = (!self.is_live).then(|| facts.get_or_keep(fact, || today.into()));
            Value::from_object(PurePath::new(
                kept.as_ref().and_then(|kept| kept.as_str()).unwrap_or(today),
            ))
        };
        Some(match key.as_str()? {
            "answers_file" => Value::from_object(PurePath::new(
                &self.scope.read(|known| known.answers_file.clone()),
            )),
            "src_path" => path("templateFolder", &conf.template),
            "dst_path" => path("destination", &conf.destination),
            "vcs_ref" => conf.reference.as_deref().into(),
            "vcs_ref_hash" => conf.commit.as_deref().into(),
            "sep" => std::path::MAIN_SEPARATOR_STR.into(),
            "os" => std::env::consts::OS.into(),
            "pretend" | "quiet" | "use_prereleases" | "skip_answered" => false.into(),
            "cleanup_on_error" => true.into(),
            "exclude" | "skip_if_exists" => list(Vec::<Value>::new()),
            "conflict" => "inline".into(),
            "context_lines" => 3.into(),
            other => unsupported(format!("`_copier_conf.{other}`")).into(),
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        // Its first field that tells how Copier itself was run, so that printing all is refused.
        Enumerator::Str(&["data"])
    }
}
