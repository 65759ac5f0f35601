//! Dependencies in `package.json`.

use nodejs_semver::Range;
use serde_json::Value;

use super::dependencies::{Dependency, Dialect};
use super::edit::{Edit, Step, steps};

pub struct Npm;

impl Dialect for Npm {
    fn sections(&self, _: &Value) -> Vec<Vec<Step>> {
        ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"]
            .map(|section| steps(&[section]))
            .into()
    }

    fn read<'a>(&self, _: &Value, path: Vec<Step>, value: &'a Value) -> Option<Dependency<'a>> {
        let Step::Key(name) = path.last()?.clone() else { return None };
        let range = Some(value.as_str()?.to_owned());
        Some(Dependency { id: name.clone(), name, path, value, range, features: Vec::new() })
    }

    fn overlap(&self, one: &str, other: &str) -> bool {
        ranges_overlap(one, other)
    }

    fn add(&self, _: &Value, wanted: &Dependency, _: Option<&Dependency>) -> Edit {
        Edit::SetDependency(wanted.path.clone(), wanted.value.clone())
    }

    fn amend(
        &self,
        present: &Dependency,
        range_of: Option<&Dependency>,
        _: &[String],
    ) -> Vec<Edit> {
        let set = |wanted: &Dependency| Edit::Set(present.path.clone(), wanted.value.clone());
        range_of.map(set).into_iter().collect()
    }
}

/// `workspace:*`, `catalog:`, `npm:other@1`, repositories and tags are opaque, and so pass.
pub fn ranges_overlap(one: &str, other: &str) -> bool {
    let parse = |range: &str| Range::parse(range).ok().filter(|_| !range.contains([':', '/']));
    parse(one).zip(parse(other)).is_none_or(|(one, other)| one.intersect(&other).is_some())
}
