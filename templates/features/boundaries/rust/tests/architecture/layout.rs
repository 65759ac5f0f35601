//! Cargo's conventions: which module a file is, and what the crates are called.

use std::collections::HashMap;
use std::path::Path;

use toml::{Table, Value};

/// The module that holds `module`, or the folder that holds a file.
pub fn parent(module: &str) -> &str {
    module.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn is_inside(module: &str, folder: &str) -> bool {
    let rest = module.strip_prefix(folder);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn join(folder: &str, relative: &str) -> String {
    let step = |path: String, part: &str| match part {
        "" | "." => path,
        ".." => parent(&path).to_owned(),
        _ => format!("{path}/{part}"),
    };
    relative.split('/').fold(folder.to_owned(), step)
}

pub fn module_of(file: &str) -> &str {
    let stem = file.strip_suffix(".rs").unwrap_or(file);
    let folder = parent(stem);
    match &stem[folder.len()..] {
        "/mod" => folder,
        "/lib" if folder.ends_with("/src") => folder,
        "/main" if !folder.ends_with("/src") && crate_root(folder) == folder => folder,
        _ => stem,
    }
}

/// What `crate` means in a module: the library, unless it belongs to a binary or an example.
pub fn crate_root(module: &str) -> &str {
    let parts: Vec<_> = module.split('/').collect();
    let depth = match parts.iter().position(|part| *part == "src") {
        Some(src) => match parts[src + 1..] {
            ["bin", _, ..] => src + 3,
            ["main"] => src + 2,
            _ => src + 1,
        },
        None => 3,
    };
    let end = module.match_indices('/').nth(depth - 1);
    end.map_or(module, |(end, _)| &module[..end])
}

/// What the crate names stand for that are not themselves: our library and renamed dependencies.
pub fn crate_names(library: &str) -> super::Result<HashMap<String, String>> {
    let mut names = HashMap::new();
    let here = std::env::current_dir()?;
    let above = here.ancestors().skip(1);
    let mut manifests = above.filter_map(|folder| read_manifest(folder).ok());
    if let Some(workspace) = manifests.find_map(|mut manifest| manifest.remove("workspace")) {
        collect_renames(&workspace, &mut names);
    }
    let manifest = Value::Table(read_manifest(&here)?);
    collect_renames(&manifest, &mut names);
    let name_in = |table: &str| manifest.get(table)?.get("name")?.as_str();
    if let Some(name) = name_in("lib").or(name_in("package")) {
        names.insert(name.replace('-', "_"), library.to_owned());
    }
    Ok(names)
}

fn read_manifest(folder: &Path) -> super::Result<Table> {
    Ok(std::fs::read_to_string(folder.join("Cargo.toml"))?.parse()?)
}

fn collect_renames(table: &Value, names: &mut HashMap<String, String>) {
    for (key, value) in table.as_table().into_iter().flatten() {
        match value.get("package").and_then(Value::as_str) {
            Some(package) => drop(names.insert(key.replace('-', "_"), package.replace('-', "_"))),
            None => collect_renames(value, names),
        }
    }
}
