use std::time::SystemTime;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::types::{Effect, Tool, ToolContext, ToolOutput};
use crate::agent::prompts;

pub fn tool() -> Tool {
    let description = prompts::CURRENT_TIME_TOOL;
    Tool::new("current_time", description, Effect::Read, run)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {}

async fn run(_: Args, _: ToolContext) -> Result<ToolOutput> {
    let now = humantime::format_rfc3339_seconds(SystemTime::now());
    Ok(ToolOutput::new(now.to_string()))
}
