//! The layout of a cargo package.

use regex_lite::Regex;
use serde_json::Value;

use super::{Files, Layout, workspace_of};
use crate::support::error::{Error, Result, listed};

pub fn read(files: Files, manifest: &Value, layout: &mut Layout) -> Result<()> {
    let package = &manifest["package"];
    let Some(name) = package["name"].as_str() else {
        return if layout.existing { Err(no_package(manifest)) } else { Ok(()) };
    };
    layout.name = name.to_owned();
    layout.module = manifest["lib"]["name"].as_str().unwrap_or(name).replace('-', "_");
    if let Some((folder, _)) = manifest["lib"]["path"].as_str().and_then(|lib| lib.rsplit_once('/'))
    {
        layout.package_dir = folder.trim_start_matches("./").to_owned();
    } else if manifest["lib"]["path"].is_string() {
        layout.package_dir = ".".into();
    }
    let workspace = match files {
        Files::Disk(root) => workspace_of(&root.join("Cargo.toml"))?.cargo,
        Files::Rendered(_) => manifest["workspace"].clone(),
    };
    let inherits = |value: &Value| value["workspace"] == true;
    let edition = if inherits(&package["edition"]) { &workspace["package"] } else { package };
    layout.edition = edition["edition"].as_str().unwrap_or("2015").to_owned();
    if layout.existing {
        let lints = if inherits(&manifest["lints"]) { &workspace } else { manifest };
        let library = files.text(&format!("{}/lib.rs", layout.package_dir))?.unwrap_or_default();
        layout.crate_attributes = crate_attributes(&library, &lints["lints"]);
    }

    let main = match (package["default-run"].as_str(), binaries(files, manifest, name).as_slice()) {
        (Some(chosen), _) => Some(chosen.to_owned()),
        (None, [only]) => Some(only.clone()),
        _ => None,
    };
    layout.has_main_binary = main.is_some();
    layout.main_binary = main.unwrap_or_default();
    Ok(())
}

/// From the `#![...]` lines of `lib.rs`, and from the manifest's or the workspace's lints.
fn crate_attributes(library: &str, lints: &Value) -> Vec<String> {
    let pattern =
        Regex::new(r"(?m)^#!\[\s*(\w+)\s*(?:\(([\w\s:,]*)\))?\s*\]").expect("the pattern is valid");
    let library = Regex::new(r"//.*").expect("the pattern is valid").replace_all(library, "");
    let mut attributes = Vec::new();
    for found in pattern.captures_iter(&library) {
        let arguments = found.get(2).map(|list| list.as_str().split(',').map(str::trim));
        match arguments {
            Some(names) => attributes.extend(
                names.filter(|name| !name.is_empty()).map(|name| format!("{}({name})", &found[1])),
            ),
            None => attributes.push(found[1].to_owned()),
        }
    }
    for (name, setting) in lints["rust"].as_object().into_iter().flatten() {
        let level = setting.as_str().or(setting["level"].as_str());
        attributes.extend(level.map(|level| format!("{level}({})", name.replace('-', "_"))));
    }
    attributes
}

fn binaries(files: Files, manifest: &Value, package: &str) -> Vec<String> {
    let declared = manifest["bin"].as_array().map(Vec::as_slice).unwrap_or_default();
    let in_bin =
        files.names_in("src/bin/").into_iter().map(|entry| match entry.strip_suffix(".rs") {
            Some(name) => (name.to_owned(), format!("src/bin/{entry}")),
            None => (entry.clone(), format!("src/bin/{entry}/main.rs")),
        });
    let is_declared = |name: &str, path: &str| {
        declared.iter().any(|binary| binary["name"] == name || binary["path"] == path)
    };
    let found = in_bin.chain([(package.to_owned(), "src/main.rs".to_owned())]);
    let found = found.filter(|(name, path)| files.has(path) && !is_declared(name, path));
    let declared = declared.iter().filter_map(|binary| binary["name"].as_str());
    declared.map(str::to_owned).chain(found.map(|(name, _)| name)).collect()
}

fn no_package(manifest: &Value) -> Error {
    let members = manifest["workspace"]["members"].as_array().into_iter().flatten();
    let members = listed(members.filter_map(Value::as_str));
    let existing = if members.is_empty() { members } else { format!(" ({members})") };
    Error::new("Cargo.toml is a virtual workspace: it has no package to add to").help(format!(
        "run this in a member{existing} with `-C MEMBER`, or make one first with `cargo new NAME`"
    ))
}
