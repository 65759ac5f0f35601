//! Embeds `templates/` as a sorted table. The embedding crates miss newly added files.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=templates");
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("templates");
    let mut paths = Vec::new();
    for entry in walkdir::WalkDir::new(&root) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let relative = entry.path().strip_prefix(&root)?;
            paths.push(relative.to_string_lossy().replace('\\', "/"));
        }
    }
    paths.sort();
    let mut table = String::from("&[\n");
    for path in paths {
        let source = format!("/templates/{path}");
        let bytes = format!("include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {source:?}))");
        writeln!(table, "    ({path:?}, {bytes}),")?;
    }
    table.push(']');
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("templates.rs"), table)?;
    Ok(())
}
