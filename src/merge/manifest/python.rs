//! Dependencies in `pyproject.toml`: PEP 621, dependency groups and Poetry's own tables.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use super::dialect::{self, Dependency, Dialect, LanguageRange};
use super::edit::{Edit, Step, below, dotted, lookup, steps};
use super::ranges::Syntax;
use crate::support::error::{Error, Result};

/// Splits a PEP 508 requirement. The parts are put back as they were spelt.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^\s*(?<name>\w[\w.-]*)(?:\s*\[(?<extras>[^\]]*)\])?(?<range>[^;]*)(?<marker>;.*)?$",
    )
    .expect("the pattern is valid")
});

pub struct Python;

impl Dialect for Python {
    fn syntax(&self) -> Syntax {
        Syntax::Python
    }

    fn language_range(&self, manifest: &Value) -> Option<LanguageRange> {
        let places =
            [&["project", "requires-python"][..], &["tool", "poetry", "dependencies", "python"]];
        places.map(steps).into_iter().find_map(|path| {
            let range = lookup(manifest, &path)?.as_str()?.to_owned();
            Some(LanguageRange { language: "Python", path, range })
        })
    }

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
            each(
                &manifest["tool"]["pdm"]["dev-dependencies"],
                &["tool", "pdm", "dev-dependencies"],
                &[],
            ),
            ["uv", "poetry"].map(|tool| steps(&["tool", tool, "dev-dependencies"])).into(),
        ]
        .concat()
    }

    fn read<'a>(
        &self,
        manifest: &Value,
        path: Vec<Step>,
        value: &'a Value,
    ) -> Option<Dependency<'a>> {
        let (name, range, features) = match path.last()? {
            Step::Key(name) if name == "python" => return None,
            Step::Key(name) => {
                let range = value.as_str().or(value["version"].as_str());
                (name.clone(), range, dialect::strings(&value["extras"]))
            }
            Step::Index(_) => {
                let parts = REQUIREMENT.captures(value.as_str()?)?;
                let extras = part(&parts, "extras").split(',').map(str::trim);
                let extras = extras.filter(|extra| !extra.is_empty()).map(str::to_owned).collect();
                let range = part(&parts, "range").trim_matches([' ', '(', ')']);
                let range = if range.is_empty() { "*" } else { range };
                (parts["name"].to_owned(), Some(range), extras)
            }
        };
        let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
        let id = words.collect::<Vec<_>>().join("-").to_lowercase();
        let has_source = manifest["tool"]["uv"]["sources"].get(&name).is_some();
        let range = range.filter(|range| !range.starts_with('@') && !has_source).map(str::to_owned);
        Some(Dependency { id, name, path, value, range, range_from: None, features })
    }

    /// Two entries with different markers are meant for different machines.
    fn must_agree(&self, present: &Dependency, wanted: &Dependency) -> bool {
        marker(present).zip(marker(wanted)).is_none_or(|(one, other)| one == other)
    }

    fn serves(&self, manifest: &Value, present: &Dependency, wanted: &Dependency) -> Result<bool> {
        let is_conditional = marker(present).is_some_and(|own| Some(own) != marker(wanted))
            || (present.value["optional"] == true && wanted.value["optional"] != true);
        if !is_conditional {
            return Ok(is_installed_with(manifest, present.section(), wanted.section()));
        }
        let in_table = matches!(present.path.last(), Some(Step::Key(_)));
        if in_table && present.section() == section_for(manifest, wanted) {
            let (name, section) = (&present.name, dotted(present.section()));
            return Err(Error::new(format!(
                "`{name}` is only sometimes installed by `{section}`, but is always needed"
            ))
            .help("take away its `optional`, `markers`, `platform` or `python`"));
        }
        Ok(false)
    }

    fn check_can_add(&self, manifest: &Value, wanted: &Dependency) -> Result<()> {
        let by_default = &manifest["tool"]["uv"]["default-groups"];
        if wanted.section() == steps(&["dependency-groups", "dev"])
            && by_default.as_array().is_some_and(|groups| !groups.contains(&"dev".into()))
        {
            return Err(Error::new(
                "uv would not install the `dev` group, which gains dependencies",
            )
            .help("add \"dev\" to `tool.uv.default-groups`"));
        }
        if section_for(manifest, wanted) != steps(&["project", "dependencies"]) {
            return Ok(());
        }
        let error = Error::new("there is no `project.dependencies` to add to");
        match manifest.get("project") {
            None => Err(error.help("give it a [project] table with the name, the version and the dependencies")),
            Some(_) if is_dynamic(manifest) => Err(error.help(
                "list the dependencies in the [project] table, and take \"dependencies\" out of `dynamic`",
            )),
            Some(_) => Ok(()),
        }
    }

    fn add(&self, manifest: &Value, wanted: &Dependency, _: Option<&Dependency>) -> Edit {
        let section = section_for(manifest, wanted);
        match wanted.path.last() {
            Some(Step::Key(_)) => Edit::SetDependency(wanted.path.clone(), wanted.value.clone()),
            _ if section == wanted.section() => Edit::Push(section, wanted.value.clone()),
            _ => {
                Edit::SetDependency(below(&section, wanted.name.as_str()), as_poetry_entry(wanted))
            }
        }
    }

    fn amend(&self, present: &Dependency, range: Option<&str>, more: &[String]) -> Vec<Edit> {
        let Some(parts) = requirement(present) else {
            return dialect::amend_entry(present, range, "extras", more);
        };
        let extras = [present.features.as_slice(), more].concat().join(",");
        let extras = if extras.is_empty() { extras } else { format!("[{extras}]") };
        let spelt = part(&parts, "range");
        let range = match (range, spelt.trim_matches([' ', '(', ')'])) {
            (None, _) => spelt.to_owned(),
            (Some("*"), _) => String::new(),
            (Some(range), "") => format!("{range}{spelt}"),
            (Some(range), old) => spelt.replacen(old, range, 1),
        };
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

fn requirement<'a>(dependency: &Dependency<'a>) -> Option<Captures<'a>> {
    let in_list = matches!(dependency.path.last(), Some(Step::Index(_)));
    REQUIREMENT.captures(dependency.value.as_str().filter(|_| in_list)?)
}

/// The condition under which it is installed, spelt so that two can be compared.
fn marker(dependency: &Dependency) -> Option<String> {
    let in_table = ["markers", "platform", "python"].map(|key| dependency.value[key].as_str());
    let spelt = match requirement(dependency) {
        Some(parts) => parts.name("marker")?.as_str(),
        None => in_table.into_iter().flatten().next()?,
    };
    Some(spelt.replace([' ', ';'], "").replace('"', "'"))
}

/// Where a blueprint's dependency goes in this manifest.
fn section_for(manifest: &Value, wanted: &Dependency) -> Vec<Step> {
    let in_poetry_tables = uses_poetry_tables(manifest);
    let has_poetry_group = |group: &str| manifest["tool"]["poetry"]["group"][group].is_object();
    match wanted.path.as_slice() {
        [Step::Key(top), Step::Key(group), Step::Index(_)]
            if top == "dependency-groups" && (in_poetry_tables || has_poetry_group(group)) =>
        {
            steps(&["tool", "poetry", "group", group, "dependencies"])
        }
        [_, _, Step::Index(_)] if in_poetry_tables => steps(&["tool", "poetry", "dependencies"]),
        _ => wanted.section().to_vec(),
    }
}

fn as_poetry_entry(wanted: &Dependency) -> Value {
    let range = wanted.range.as_deref().unwrap_or("*");
    let mut entry = dialect::entry(range, "extras", &wanted.features);
    if let Some(marker) = requirement(wanted).and_then(|parts| parts.name("marker")) {
        if !entry.is_object() {
            entry = serde_json::json!({ "version": range });
        }
        entry["markers"] = marker.as_str().trim_start_matches([';', ' ']).into();
    }
    entry
}

/// Whether installing the section `wanted` the usual way also installs `present`.
fn is_installed_with(manifest: &Value, present: &[Step], wanted: &[Step]) -> bool {
    let (present_name, wanted_name) = (dotted(present), dotted(wanted));
    let present_keys: Vec<&str> = present_name.split('.').collect();
    match (present_keys.as_slice(), wanted_name.strip_prefix("dependency-groups.")) {
        _ if present == wanted => true,
        (["project", "dependencies"], _) => true,
        (["tool", "poetry", "dependencies"], _) => {
            manifest["project"].get("dependencies").is_none()
        }
        (["dependency-groups", other], Some(group)) => {
            let mut items = manifest["dependency-groups"][group].as_array().into_iter().flatten();
            items.any(|item| item["include-group"] == *other)
        }
        (["tool", "poetry", "group", other, _], Some(_)) => {
            manifest["tool"]["poetry"]["group"][other]["optional"] != true
        }
        (["tool", _, "dev-dependencies", ..], Some(_)) => true,
        _ => false,
    }
}

fn is_dynamic(manifest: &Value) -> bool {
    dialect::strings(&manifest["project"]["dynamic"]).iter().any(|field| field == "dependencies")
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
