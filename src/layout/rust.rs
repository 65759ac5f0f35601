//! The layout of a cargo package.

use std::path::Path;

use serde_json::Value;

use super::{Files, Layout};
use crate::error::{Error, Result, listed};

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
    let edition = match (&package["edition"], files) {
        (Value::Object(_), Files::Disk(root)) => workspace_of(root)?["package"]["edition"].clone(),
        (own, _) => own.clone(),
    };
    layout.edition = edition.as_str().unwrap_or("2015").to_owned();

    let main = match (package["default-run"].as_str(), binaries(files, manifest, name).as_slice()) {
        (Some(chosen), _) => Some(chosen.to_owned()),
        (None, [only]) => Some(only.clone()),
        _ => None,
    };
    layout.has_main_binary = main.is_some();
    layout.main_binary = main.unwrap_or_default();
    Ok(())
}

/// The `[workspace]` table that a package belongs to, or null.
pub fn workspace_of(package: &Path) -> Result<Value> {
    for folder in package.ancestors() {
        if let Some(workspace) = Files::Disk(folder).data("Cargo.toml")?.get("workspace") {
            return Ok(workspace.clone());
        }
    }
    Ok(Value::Null)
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
