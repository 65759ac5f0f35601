//! The layout of a project with a `package.json`.

use serde_json::Value;

use super::{Files, Layout, workspace};
use crate::support::case;
use crate::support::error::Result;

const LOCKFILES: [(&str, &str); 4] =
    [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];

pub fn read(files: Files, manifest: &Value, layout: &mut Layout) -> Result<()> {
    if let Some(name) = manifest["name"].as_str() {
        layout.name = name.to_owned();
        layout.module = case::snake(layout.short_name());
    }
    let declared = manifest["packageManager"].as_str().and_then(|pinned| pinned.split('@').next());
    // A member of a workspace has its lockfile some folders up.
    let has_lockfile = |top: &&str| {
        let names = LOCKFILES.iter().map(|(name, _)| *name).chain(["package-lock.json"]);
        names.into_iter().any(|name| files.has(&format!("{top}{name}")))
    };
    let top = ["", "../", "../../", "../../../"].into_iter().find(has_lockfile).unwrap_or_default();
    let in_use = |(lockfile, manager): &&(&str, &str)| {
        declared == Some(manager) || files.has(&format!("{top}{lockfile}"))
    };
    if let Some((_, manager)) = LOCKFILES.iter().find(in_use) {
        layout.package_manager = (*manager).to_owned();
    }
    if layout.existing && files.names_in("src/").is_empty() {
        layout.workspace_members = workspace::javascript_members(files, manifest)?;
    }
    layout.import_suffix = import_suffix(files, manifest)?.to_owned();
    Ok(())
}

/// Node's own ES modules need a suffix on relative imports; bundlers and CommonJS go without.
fn import_suffix(files: Files, manifest: &Value) -> Result<&'static str> {
    let root = files.data("tsconfig.json")?;
    let references = root["references"].as_array().into_iter().flatten();
    let linked = [&root["extends"]].into_iter().chain(references.map(|linked| &linked["path"]));
    let mut configs = vec![root.clone()];
    for path in linked.filter_map(Value::as_str) {
        configs.push(files.data(path.trim_start_matches("./"))?);
    }
    let option = |name: &str| configs.iter().find_map(|config| config["compilerOptions"].get(name));
    let resolution = option("moduleResolution").or(option("module")).and_then(Value::as_str);
    let is_bundled =
        resolution.is_some_and(|how| matches!(how.to_lowercase().as_str(), "bundler" | "preserve"));
    Ok(if option("rewriteRelativeImportExtensions") == Some(&Value::Bool(true)) {
        ".ts"
    } else if manifest["type"] == "module" && !is_bundled {
        ".js"
    } else {
        ""
    })
}
