//! The layout of a project with a `pyproject.toml`.

use serde_json::Value;

use super::{Files, Layout};

pub fn read(files: Files, manifest: &Value, layout: &mut Layout) {
    let tool = &manifest["tool"];
    if let Some(name) = manifest["project"]["name"].as_str().or(tool["poetry"]["name"].as_str()) {
        layout.name = name.to_owned();
    }
    let backend = manifest["build-system"]["build-backend"].as_str().unwrap_or_default();
    let uses_poetry = backend.starts_with("poetry") || tool["poetry"].is_object();
    if files.has("poetry.lock") || (uses_poetry && !files.has("uv.lock")) {
        layout.package_manager = "poetry".into();
    }
    let packaged = tool["uv"]["package"].as_bool().or(tool["poetry"]["package-mode"].as_bool());
    layout.has_build_system = packaged.unwrap_or(manifest["build-system"].is_object());

    let poetry = &tool["poetry"]["packages"][0];
    let hatch = tool["hatch"]["build"]["targets"]["wheel"]["packages"][0].as_str();
    let (hatch_parent, hatch_module) =
        hatch.map(|path| path.rsplit_once('/').unwrap_or(("", path))).unzip();
    let declared = tool["uv"]["build-backend"]["module-name"]
        .as_str()
        .or(poetry["include"].as_str())
        .or(hatch_module);
    let module = declared
        .map_or_else(|| layout.name.to_lowercase().replace(['-', '.', ' '], "_"), str::to_owned);

    let own_parent = hatch_parent
        .or(poetry["from"].as_str())
        .or(tool["setuptools"]["packages"]["find"]["where"][0].as_str())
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
    let (parent, module) = parents
        .iter()
        .find(|parent| is_package(files, parent, &module))
        .map(|parent| (*parent, module.clone()))
        .or_else(|| parents.iter().find_map(|parent| Some((*parent, only_package(files, parent)?))))
        .unwrap_or((parents[0], module));
    layout.package_dir = format!("{parent}{}", module.replace('.', "/"));
    layout.module = module;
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
