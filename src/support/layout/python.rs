//! The layout of a project with a `pyproject.toml`.

use std::path::Path;

use serde_json::Value;

use super::{Files, Layout};
use crate::merge::manifest::strings;

/// How a project that keeps its dependencies in an older kind of file gets a `pyproject.toml`.
pub fn how_to_convert(folder: &Path) -> Option<&'static str> {
    let has = |name: &str| folder.join(name).is_file();
    if has("setup.py") || has("setup.cfg") {
        Some("give it one whose [project] table has the name, the version and the dependencies")
    } else if has("requirements.txt") {
        Some("make one with `uv init --bare && uv add -r requirements.txt`")
    } else {
        has("Pipfile")
            .then_some("make one with `uv init --bare`, and `uv add` the Pipfile's packages")
    }
}

pub fn read(files: Files, manifest: &Value, layout: &mut Layout) {
    let tool = &manifest["tool"];
    if let Some(name) = manifest["project"]["name"].as_str().or(tool["poetry"]["name"].as_str()) {
        layout.name = name.to_owned();
    }
    let backend = manifest["build-system"]["build-backend"].as_str().unwrap_or_default();
    layout.package_manager = package_manager(files, tool, backend).into();
    let switches =
        [&tool["uv"]["package"], &tool["poetry"]["package-mode"], &tool["pdm"]["distribution"]];
    let packaged = switches.into_iter().find_map(Value::as_bool);
    layout.has_build_system = packaged.unwrap_or(manifest["build-system"].is_object());

    let poetry = &tool["poetry"]["packages"][0];
    let hatch = tool["hatch"]["build"]["targets"]["wheel"]["packages"][0].as_str();
    let (hatch_parent, hatch_module) =
        hatch.map(|path| path.rsplit_once('/').unwrap_or(("", path))).unzip();
    let declared = tool["uv"]["build-backend"]["module-name"]
        .as_str()
        .or(poetry["include"].as_str())
        .or(tool["flit"]["module"]["name"].as_str())
        .or(hatch_module);
    let module = declared
        .map_or_else(|| layout.name.to_lowercase().replace(['-', '.', ' '], "_"), str::to_owned);

    let own_parent = hatch_parent
        .or(poetry["from"].as_str())
        .or(tool["setuptools"]["packages"]["find"]["where"][0].as_str())
        .or(tool["setuptools"]["package-dir"][""].as_str())
        .or(tool["pdm"]["build"]["package-dir"].as_str())
        .or(tool["uv"]["build-backend"]["module-root"].as_str())
        .map(|parent| {
            if matches!(parent, "" | ".") {
                String::new()
            } else {
                format!("{}/", parent.trim_end_matches('/'))
            }
        });
    // With no build system nothing puts `src` on the import path.
    let usual = if layout.has_build_system { ["src/", ""] } else { ["", "src/"] };
    let parents: Vec<&str> = own_parent.as_deref().into_iter().chain(usual).collect();
    // Such a module is the package, in one file. The command is refused until it is a folder.
    let is_single_module =
        |parent: &str| layout.has_build_system && files.has(&format!("{parent}{module}.py"));
    let (parent, module) = parents
        .iter()
        .find(|parent| is_package(files, parent, &module) || is_single_module(parent))
        .map(|parent| (*parent, module.clone()))
        .or_else(|| parents.iter().find_map(|parent| Some((*parent, only_package(files, parent)?))))
        .unwrap_or((parents[0], module));
    layout.package_dir = format!("{parent}{}", module.replace('.', "/"));
    layout.module = module;
    if manifest.get("project").is_none() {
        layout.workspace_members = strings(&tool["uv"]["workspace"]["members"]);
    }
}

/// A lockfile tells best. Without one, a tool's own tables do.
fn package_manager(files: Files, tool: &Value, backend: &str) -> &'static str {
    let locked =
        ["poetry", "uv", "pdm"].into_iter().find(|name| files.has(&format!("{name}.lock")));
    locked.unwrap_or(if backend.starts_with("poetry") || tool["poetry"].is_object() {
        "poetry"
    } else if tool["pdm"]["dev-dependencies"].is_object()
        || tool["pdm"]["distribution"].is_boolean()
    {
        "pdm"
    } else {
        "uv"
    })
}

fn is_package(files: Files, parent: &str, module: &str) -> bool {
    files.has(&format!("{parent}{}/__init__.py", module.replace('.', "/")))
}

fn only_package(files: Files, parent: &str) -> Option<String> {
    let mut packages = files.names_in(parent);
    packages.retain(|name| {
        !matches!(name.as_str(), "test" | "tests" | "docs" | "scripts" | "examples" | "migrations")
            && is_package(files, parent, name)
    });
    packages.pop().filter(|_| packages.is_empty())
}
