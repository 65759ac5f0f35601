//! The cargo or JavaScript workspace that a package lies in.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::Files;
use crate::formats::tree::File;
use crate::merge::manifest::{Format, Workspace, strings};
use crate::support::error::{Error, Result};

/// What the manifest at this path takes from the folders above it.
pub fn workspace_of(manifest: &Path) -> Result<Workspace> {
    match (manifest.parent(), manifest.file_name().and_then(|name| name.to_str())) {
        (Some(package), Some("Cargo.toml")) => of_cargo(package),
        (Some(package), Some("package.json")) => of_javascript(package),
        _ => Ok(Workspace::default()),
    }
}

/// Cargo refuses to build a package that lies in a workspace but is not one of its members.
pub fn check_cargo_membership(package: &Path, manifest: Option<&File>) -> Result<()> {
    let manifest =
        Format::Toml.parse("Cargo.toml", manifest.and_then(File::text).unwrap_or_default());
    if !manifest.is_ok_and(|own| own.get("package").is_some() && own.get("workspace").is_none()) {
        return Ok(());
    }
    let Some((root, workspace)) = cargo_root(package)? else { return Ok(()) };
    let path = relative(package, root);
    let lists_it = |glob: &String| fast_glob::glob_match(without_dots(glob), &path);
    if strings(&workspace["members"]).iter().any(lists_it) {
        return Ok(());
    }
    let manifest = root.join("Cargo.toml");
    Err(Error::new(format!("`{path}` would lie in the workspace of {} without being a member, which cargo refuses to build", manifest.display()))
        .help(format!("add {path:?} to `members` there, or to `exclude` to keep it apart")))
}

/// The globs of the packages that a folder is the workspace of.
pub fn javascript_members(files: Files, manifest: &Value) -> Result<Vec<String>> {
    let (pnpm, own) = (files.data("pnpm-workspace.yaml")?, &manifest["workspaces"]);
    let mut members = [&pnpm["packages"], own, &own["packages"]].map(strings).concat();
    members.retain(|glob| glob != "." && !glob.starts_with('!'));
    Ok(members)
}

/// The nearest `[workspace]` table that does not exclude a package, with its folder.
fn cargo_root(package: &Path) -> Result<Option<(&Path, Value)>> {
    for folder in package.ancestors() {
        let workspace = Files::Disk(folder).data("Cargo.toml")?["workspace"].clone();
        let covers = |list: &str| {
            strings(&workspace[list]).iter().any(|path| package.starts_with(folder.join(path)))
        };
        if workspace.is_object() && (covers("members") || !covers("exclude")) {
            return Ok(Some((folder, workspace)));
        }
    }
    Ok(None)
}

fn of_cargo(package: &Path) -> Result<Workspace> {
    let Some((root, cargo)) = cargo_root(package)? else { return Ok(Workspace::default()) };
    let lock = read_lockfile(root, "Cargo.lock");
    let mut locked: HashMap<String, Vec<String>> = HashMap::new();
    for package in
        Format::Toml.parse("Cargo.lock", &lock)?["package"].as_array().into_iter().flatten()
    {
        if let (Some(name), Some(version)) = (package["name"].as_str(), package["version"].as_str())
        {
            locked.entry(name.replace('_', "-")).or_default().push(version.to_owned());
        }
    }
    Ok(Workspace { cargo, locked, ..Workspace::default() })
}

fn of_javascript(package: &Path) -> Result<Workspace> {
    let root = javascript_root(package);
    let files = Files::Disk(root);
    let manifest = files.data("package.json")?;
    let (pnpm, yarn) = (files.data("pnpm-workspace.yaml")?, files.data(".yarnrc.yml")?);
    let mut catalogs = json!({});
    for settings in [&manifest, &manifest["workspaces"], &yarn, &pnpm] {
        let named = settings["catalogs"].as_object().into_iter().flatten();
        named.for_each(|(name, catalog)| catalogs[name] = catalog.clone());
        settings
            .get("catalog")
            .into_iter()
            .for_each(|catalog| catalogs["default"] = catalog.clone());
    }
    let tables = [
        &manifest["overrides"],
        &manifest["resolutions"],
        &manifest["pnpm"]["overrides"],
        &pnpm["overrides"],
    ];
    let forced = tables.into_iter().filter_map(Value::as_object).flatten();
    let overrides =
        forced.filter_map(|(name, range)| Some((name.clone(), range.as_str()?.to_owned())));
    let (overrides, locked) = (overrides.collect(), locked_in_catalogs(root)?);
    Ok(Workspace { catalogs, overrides, locked, ..Workspace::default() })
}

/// The nearest folder that is a workspace, within one git repository, or else the package's own.
fn javascript_root(package: &Path) -> &Path {
    let is_root = |folder: &Path| {
        let files = Files::Disk(folder);
        files.has("pnpm-workspace.yaml")
            || files.data("package.json").is_ok_and(|manifest| manifest.get("workspaces").is_some())
    };
    let last = package.ancestors().find(|folder| is_root(folder) || folder.join(".git").exists());
    last.filter(|folder| is_root(folder)).unwrap_or(package)
}

/// Only that section of pnpm's lockfile is parsed, since the rest runs to megabytes.
fn locked_in_catalogs(root: &Path) -> Result<HashMap<String, Vec<String>>> {
    let lock = read_lockfile(root, "pnpm-lock.yaml");
    let lines = lock.lines().skip_while(|line| *line != "catalogs:").skip(1);
    let section: Vec<&str> = lines.take_while(|line| line.starts_with(' ')).collect();
    let catalogs = Format::Yaml.parse("pnpm-lock.yaml", &section.join("\n"))?;
    let mut locked: HashMap<String, Vec<String>> = HashMap::new();
    let catalogs = catalogs.as_object().into_iter().flat_map(|catalogs| catalogs.values());
    for (name, entry) in catalogs.filter_map(Value::as_object).flatten() {
        locked
            .entry(name.clone())
            .or_default()
            .extend(entry["version"].as_str().map(str::to_owned));
    }
    Ok(locked)
}

/// With no lockfile nothing is held back, as with an empty one.
fn read_lockfile(root: &Path, name: &str) -> String {
    fs::read_to_string(root.join(name)).unwrap_or_default()
}

fn relative(path: &Path, root: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace('\\', "/")
}

fn without_dots(glob: &str) -> &str {
    glob.trim_start_matches("./").trim_end_matches('/')
}
