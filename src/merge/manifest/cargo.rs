//! Dependencies in `Cargo.toml`.

use serde_json::Value;

use super::dialect::{self, Dependency, Dialect, LanguageRange};
use super::edit::{Edit, Step, below, dotted, steps};
use super::ranges::Syntax;
use crate::support::error::{Error, Result};

const TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

pub struct Cargo<'a> {
    pub workspace: &'a Value,
}

impl Dialect for Cargo<'_> {
    fn syntax(&self) -> Syntax {
        Syntax::Cargo
    }

    fn language_range(&self, manifest: &Value) -> Option<LanguageRange> {
        let (table, version) = match &manifest["package"]["rust-version"] {
            Value::Object(_) => {
                let workspace = manifest.get("workspace").unwrap_or(self.workspace);
                (&["workspace", "package"][..], &workspace["package"]["rust-version"])
            }
            own => (&["package"][..], own),
        };
        let (path, range) = (below(&steps(table), "rust-version"), version.as_str()?.to_owned());
        Some(LanguageRange { language: "Rust", path, range })
    }

    fn sections(&self, manifest: &Value) -> Vec<Vec<Step>> {
        let targets = manifest["target"].as_object().into_iter().flatten();
        let per_target = targets.flat_map(|(cfg, _)| TABLES.map(|t| steps(&["target", cfg, t])));
        TABLES.map(|table| steps(&[table])).into_iter().chain(per_target).collect()
    }

    fn read<'a>(
        &self,
        manifest: &Value,
        path: Vec<Step>,
        value: &'a Value,
    ) -> Option<Dependency<'a>> {
        let Step::Key(name) = path.last()?.clone() else { return None };
        let workspace = manifest.get("workspace").unwrap_or(self.workspace);
        let inherits = value["workspace"] == true;
        let declared = if inherits { &workspace["dependencies"][&name] } else { value };
        let mut features = dialect::strings(&value["features"]);
        if inherits {
            features.extend(dialect::strings(&declared["features"]));
        }
        if declared["default-features"] != false {
            features.push("default".into());
        }
        let id = declared["package"].as_str().unwrap_or(&name).replace('_', "-");
        let range = declared.as_str().or(declared["version"].as_str()).map(str::to_owned);
        let range_from = inherits.then_some("`[workspace.dependencies]`");
        Some(Dependency { id, name, path, value, range, range_from, features })
    }

    /// Build scripts have crates of their own, and a renamed crate may be another major version.
    fn must_agree(&self, present: &Dependency, wanted: &Dependency) -> bool {
        let for_build = |entry: &Dependency| entry.section().last() == Some(&TABLES[2].into());
        let ranges = present.range.as_ref().zip(wanted.range.as_ref());
        for_build(present) == for_build(wanted)
            && (is_same_name(present, wanted)
                || ranges.is_none_or(|(a, b)| Syntax::Cargo.compare(a, b).overlaps()))
    }

    fn serves(&self, _: &Value, present: &Dependency, wanted: &Dependency) -> Result<bool> {
        let (name, section) = (&present.name, dotted(present.section()));
        if !is_same_name(present, wanted) {
            return Err(Error::new(format!("`{}` is in `{section}` as `{name}`", wanted.name))
                .help(format!("cargo allows one name for it: rename it to `{}`", wanted.name)));
        }
        let same_table = present.section() == wanted.section();
        if present.value["optional"] == true && wanted.value["optional"] != true {
            let message = format!("`{name}` is optional in `{section}`, but is always needed");
            let refusal = Error::new(message).help("take away its `optional = true`");
            return if same_table { Err(refusal) } else { Ok(false) };
        }
        Ok(same_table || (section == TABLES[0] && dotted(wanted.section()) == TABLES[1]))
    }

    fn add(&self, _: &Value, wanted: &Dependency, elsewhere: Option<&Dependency>) -> Edit {
        // Cargo insists on one source for a crate, so a second entry follows the first.
        let own_source = |other: &&Dependency| {
            ["git", "path", "workspace", "registry"]
                .iter()
                .any(|key| other.value.get(key).is_some())
        };
        let mut value = wanted.value.clone();
        if let Some(mut source) =
            elsewhere.filter(own_source).and_then(|o| o.value.as_object().cloned())
        {
            source.retain(|key, _| !matches!(key.as_str(), "features" | "optional"));
            source.extend(value.get("features").map(|list| ("features".into(), list.clone())));
            value = source.into();
        }
        Edit::SetDependency(wanted.path.clone(), value)
    }

    fn amend(&self, present: &Dependency, range: Option<&str>, more: &[String]) -> Vec<Edit> {
        // Naming `default` as a feature fails for a crate that has none.
        let (default, named): (Vec<_>, Vec<_>) = more.iter().cloned().partition(|f| f == "default");
        let mut edits = dialect::amend_entry(present, range, "features", &named);
        edits.extend(
            default
                .first()
                .map(|_| Edit::Set(below(&present.path, "default-features"), true.into())),
        );
        edits
    }
}

fn is_same_name(one: &Dependency, other: &Dependency) -> bool {
    one.name.replace('_', "-") == other.name.replace('_', "-")
}
