use std::fs::{self, File};
use std::io::Write;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::types::{Effect, Tool, ToolContext, ToolOutput};
use crate::agent::prompts;

pub fn tool() -> Tool {
    let description = prompts::WRITE_NOTE_TOOL;
    Tool::new("write_note", description, Effect::Write, run)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    /// A file name, such as findings.md.
    name: String,
    text: String,
}

async fn run(Args { name, text }: Args, context: ToolContext) -> Result<ToolOutput> {
    let is_plain = |char: char| char.is_alphanumeric() || "-_. ".contains(char);
    anyhow::ensure!(
        name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain),
        "the name must start with a letter or digit, and hold only those, spaces and - _ ."
    );
    let folder = context.workspace()?.root.join("notes");
    anyhow::ensure!(!folder.is_symlink(), "notes/ is a symbolic link");
    fs::create_dir_all(&folder).context("cannot create notes/")?;

    let note = format!("notes/{name}");
    // Fails on anything that is already there, a link included.
    let file = File::create_new(folder.join(name));
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot create {note}"))?;
    Ok(ToolOutput::new(format!("Saved {note}")).citing([note]))
}
