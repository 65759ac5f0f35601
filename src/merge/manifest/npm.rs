//! Dependencies in `package.json`.

use serde_json::Value;

use super::dialect::{Dependency, Dialect, LanguageRange, Workspace};
use super::edit::{Edit, Step, steps};
use super::ranges::Syntax;
use crate::support::error::{Error, Result};

pub struct Npm<'a> {
    pub workspace: &'a Workspace,
}

impl Dialect for Npm<'_> {
    fn syntax(&self) -> Syntax {
        Syntax::Npm
    }

    fn language_range(&self, manifest: &Value) -> Option<LanguageRange> {
        let range = manifest["engines"]["node"].as_str()?.to_owned();
        Some(LanguageRange { language: "Node", path: steps(&["engines", "node"]), range })
    }

    fn sections(&self, _: &Value) -> Vec<Vec<Step>> {
        ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"]
            .map(|section| steps(&[section]))
            .into()
    }

    fn read<'a>(&self, _: &Value, path: Vec<Step>, value: &'a Value) -> Option<Dependency<'a>> {
        let Step::Key(name) = path.last()?.clone() else { return None };
        let (range, range_from) = match value.as_str()?.strip_prefix("catalog:") {
            Some(catalog) => {
                let catalog = if catalog.is_empty() { "default" } else { catalog };
                (self.workspace.catalogs[catalog][&name].as_str(), Some("the workspace's catalog"))
            }
            None => (value.as_str(), None),
        };
        let (range, features) = (range.map(str::to_owned), Vec::new());
        Some(Dependency { id: name.clone(), name, path, value, range, range_from, features })
    }

    /// Yarn does not install a package's own peers.
    fn serves(&self, _: &Value, present: &Dependency, wanted: &Dependency) -> Result<bool> {
        self.check_override(wanted)?;
        Ok(present.section() == wanted.section() || present.path[0] != "peerDependencies".into())
    }

    fn check_can_add(&self, _: &Value, wanted: &Dependency) -> Result<()> {
        self.check_override(wanted)
    }

    fn add(&self, _: &Value, wanted: &Dependency, _: Option<&Dependency>) -> Edit {
        Edit::SetDependency(wanted.path.clone(), wanted.value.clone())
    }

    fn amend(&self, present: &Dependency, range: Option<&str>, _: &[String]) -> Vec<Edit> {
        range.map(|range| Edit::Set(present.path.clone(), range.into())).into_iter().collect()
    }
}

impl Npm<'_> {
    fn check_override(&self, wanted: &Dependency) -> Result<()> {
        let name = &wanted.name;
        match self.workspace.overrides.get(name).zip(wanted.range.as_ref()) {
            Some((forced, needs)) if !Syntax::Npm.compare(forced, needs).overlaps() => {
                Err(Error::new(format!(
                    "`{name}` is overridden to `{forced}`, but `{needs}` is needed"
                ))
                .help("change it under `overrides` or `resolutions`"))
            }
            _ => Ok(()),
        }
    }
}
