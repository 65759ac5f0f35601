use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::types::{Effect, Tool, ToolContext, ToolOutput};
use crate::agent::prompts;

pub fn tool() -> Tool {
    let description = prompts::LIST_FILES_TOOL;
    Tool::new("list_files", description, Effect::Read, run).cacheable()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    /// Only under this folder.
    path: Option<String>,
}

async fn run(args: Args, context: ToolContext) -> Result<ToolOutput> {
    let workspace = context.workspace()?;
    let folder = workspace.resolve(args.path.as_deref().unwrap_or("."))?;
    let names = workspace.files(&folder).map(|path| workspace.name(&path));
    let lines = names.map(|name| (name.clone(), name));
    Ok(ToolOutput::listing(lines, context.char_limit))
}
