//! Dependencies in `pyproject.toml`: PEP 621, dependency groups and Poetry's own tables.

use std::str::FromStr;
use std::sync::LazyLock;

use pep440_rs::{Version, VersionSpecifiers};
use regex_lite::{Captures, Regex};
use serde_json::Value;
use version_ranges::Ranges;

use super::dependencies::{self, Dependency, Dialect};
use super::edit::{Edit, Step, below, steps};
use crate::error::{Error, Result};

/// Splits a PEP 508 requirement. The parts are put back as they were spelt.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^\s*(?<name>\w[\w.-]*)(?:\s*\[(?<extras>[^\]]*)\])?(?<range>[^;]*)(?<marker>;.*)?$",
    )
    .expect("the pattern is valid")
});

pub struct Python;

impl Dialect for Python {
    fn sections(&self, manifest: &Value) -> Vec<Vec<Step>> {
        let each = |table: &Value, before: &[&str], after: &[&str]| -> Vec<Vec<Step>> {
            let names = table.as_object().into_iter().flatten();
            names.map(|(name, _)| steps(&[before, &[name], after].concat())).collect()
        };
        let (project, poetry) = (&manifest["project"], &manifest["tool"]["poetry"]);
        [
            vec![steps(&["project", "dependencies"]), steps(&["tool", "poetry", "dependencies"])],
            each(&manifest["dependency-groups"], &["dependency-groups"], &[]),
            each(&poetry["group"], &["tool", "poetry", "group"], &["dependencies"]),
            each(&project["optional-dependencies"], &["project", "optional-dependencies"], &[]),
            ["uv", "poetry"].map(|tool| steps(&["tool", tool, "dev-dependencies"])).into(),
        ]
        .concat()
    }

    fn read<'a>(&self, _: &Value, path: Vec<Step>, value: &'a Value) -> Option<Dependency<'a>> {
        let (name, range, features) = match path.last()? {
            Step::Key(name) if name == "python" => return None,
            Step::Key(name) => {
                let range = value.as_str().or(value["version"].as_str()).unwrap_or_default();
                (name.clone(), range, dependencies::strings(&value["extras"]))
            }
            Step::Index(_) => {
                let parts = REQUIREMENT.captures(value.as_str()?)?;
                let extras = part(&parts, "extras").split(',').map(str::trim);
                let extras = extras.filter(|extra| !extra.is_empty()).map(str::to_owned).collect();
                let range = part(&parts, "range").trim_matches([' ', '(', ')']);
                (parts["name"].to_owned(), range, extras)
            }
        };
        let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
        let id = words.collect::<Vec<_>>().join("-").to_lowercase();
        let range = Some(range.to_owned()).filter(|r| !r.is_empty() && !r.starts_with('@'));
        Some(Dependency { id, name, path, value, range, features })
    }

    fn overlap(&self, one: &str, other: &str) -> bool {
        versions(one).zip(versions(other)).is_none_or(|(one, other)| !one.is_disjoint(&other))
    }

    /// An extra is not installed unless it is asked for.
    fn serves(&self, present: &Dependency, wanted: &Dependency) -> Result<bool> {
        let is_extra = present.path.contains(&"optional-dependencies".into());
        Ok(!is_extra || present.section() == wanted.section())
    }

    fn check_room(&self, manifest: &Value, wanted: &Dependency) -> Result<()> {
        let is_elsewhere = manifest.get("project").is_none() || is_dynamic(manifest);
        if wanted.section() == steps(&["project", "dependencies"])
            && is_elsewhere
            && !uses_poetry_tables(manifest)
        {
            return Err(Error::new(format!(
                "there is no `project.dependencies` to add {} to",
                wanted.value
            ))
            .help("give it a [project] table that has the name and lists the dependencies"));
        }
        Ok(())
    }

    fn add(&self, manifest: &Value, wanted: &Dependency, _: Option<&Dependency>) -> Edit {
        let poetry = &manifest["tool"]["poetry"];
        let in_poetry_tables = uses_poetry_tables(manifest);
        let table = match wanted.section() {
            [.., Step::Key(_)] if matches!(wanted.path.last(), Some(Step::Key(_))) => {
                return Edit::SetDependency(wanted.path.clone(), wanted.value.clone());
            }
            [Step::Key(top), Step::Key(group)]
                if top == "dependency-groups"
                    && (in_poetry_tables || poetry["group"][group].is_object()) =>
            {
                steps(&["tool", "poetry", "group", group, "dependencies"])
            }
            [_, _] if in_poetry_tables => steps(&["tool", "poetry", "dependencies"]),
            section => return Edit::Push(section.to_vec(), wanted.value.clone()),
        };
        let range = wanted.range.as_deref().unwrap_or("*");
        let entry = dependencies::entry(range, "extras", &wanted.features);
        Edit::SetDependency(below(&table, wanted.name.as_str()), entry)
    }

    fn amend(
        &self,
        present: &Dependency,
        range_of: Option<&Dependency>,
        more: &[String],
    ) -> Vec<Edit> {
        let range = range_of.and_then(|wanted| wanted.range.as_deref());
        let in_list = matches!(present.path.last(), Some(Step::Index(_)));
        let requirement = present.value.as_str().filter(|_| in_list);
        let Some(parts) = requirement.and_then(|text| REQUIREMENT.captures(text)) else {
            return dependencies::amend_entry(present, range, "extras", more);
        };
        let extras = [present.features.as_slice(), more].concat().join(",");
        let extras = if extras.is_empty() { extras } else { format!("[{extras}]") };
        let range = range.unwrap_or(part(&parts, "range"));
        let requirement = format!("{}{extras}{range}{}", present.name, part(&parts, "marker"));
        vec![Edit::Set(present.path.clone(), requirement.into())]
    }

    /// A `[project]` table with no name would break a project that has only Poetry's tables.
    fn relocate(&self, render: &mut Value, manifest: &Value) {
        if manifest.get("project").is_none()
            && manifest["tool"]["poetry"].is_object()
            && let Some(project) =
                render.as_object_mut().and_then(|top| top.shift_remove("project"))
            && let Some(scripts) = project.get("scripts")
        {
            render["tool"]["poetry"]["scripts"] = scripts.clone();
        }
    }
}

fn is_dynamic(manifest: &Value) -> bool {
    dependencies::strings(&manifest["project"]["dynamic"])
        .iter()
        .any(|field| field == "dependencies")
}

/// Poetry stops reading its own list as soon as there is a `project.dependencies`.
fn uses_poetry_tables(manifest: &Value) -> bool {
    let poetry = &manifest["tool"]["poetry"];
    poetry.is_object()
        && manifest["project"].get("dependencies").is_none()
        && (manifest.get("project").is_none()
            || is_dynamic(manifest)
            || poetry["dependencies"].is_object())
}

fn part<'a>(parts: &Captures<'a>, name: &str) -> &'a str {
    parts.name(name).map_or("", |found| found.as_str())
}

/// The versions in a PEP 440 range, or in one with Poetry's `^`, `~`, `||` and bare versions.
fn versions(range: &str) -> Option<Ranges<Version>> {
    range.split("||").try_fold(Ranges::empty(), |all, alternative| {
        let clauses = alternative.split(',').map(|clause| as_pep440(clause.trim()));
        let specifiers = clauses.collect::<Option<Vec<_>>>()?.join(",");
        Some(all.union(&VersionSpecifiers::from_str(&specifiers).ok()?.into()))
    })
}

fn as_pep440(clause: &str) -> Option<String> {
    let Some(lowest) = clause.strip_prefix(['^', '~']).filter(|rest| !rest.starts_with('=')) else {
        let is_bare = clause.starts_with(|first: char| first.is_ascii_digit());
        return Some(if is_bare { format!("=={clause}") } else { clause.to_owned() });
    };
    let version = Version::from_str(lowest.trim()).ok()?;
    let release = version.release();
    let first_nonzero = release.iter().position(|part| *part != 0).unwrap_or(usize::MAX);
    let fixed = if clause.starts_with('^') { first_nonzero } else { 1 }.min(release.len() - 1);
    Some(format!(">={version},=={}.*", Version::new(&release[..=fixed])))
}
