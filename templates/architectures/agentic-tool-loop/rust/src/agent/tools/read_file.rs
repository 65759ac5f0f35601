use std::num::NonZeroUsize;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::types::{Effect, Tool, ToolContext, ToolOutput};
use crate::agent::prompts;
use crate::agent::text_file::TextFile;

/// Room for the line that says where to read on.
const NOTE_CHARS: usize = 80;

pub fn tool() -> Tool {
    let description = prompts::READ_FILE_TOOL;
    Tool::new("read_file", description, Effect::Read, run).cacheable()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    path: String,
    start_line: Option<NonZeroUsize>,
    start_column: Option<NonZeroUsize>,
}

async fn run(args: Args, context: ToolContext) -> Result<ToolOutput> {
    let workspace = context.workspace()?;
    let path = workspace.resolve(&args.path)?;
    let start = args.start_line.map_or(1, NonZeroUsize::get);
    let skipped = args.start_column.map_or(0, |column| column.get() - 1);
    let limit = context.char_limit;

    let mut file = TextFile::open(&path)?;
    let mut bytes = Vec::new();
    // A character takes up to four bytes.
    while bytes.len() / 4 <= limit.saturating_add(skipped) && !context.abandoned.is_cancelled() {
        let Some((first, block)) = file.next_block(0)? else {
            break;
        };
        let lines = block.split_inclusive(|byte| *byte == b'\n');
        for line in lines.skip(start.saturating_sub(first)) {
            bytes.extend_from_slice(line);
        }
    }
    anyhow::ensure!(start == 1 || !bytes.is_empty(), "there is no line {start}");

    let text = context.secrets.hide(&String::from_utf8_lossy(&bytes));
    let skipped = text
        .chars()
        .take(skipped)
        .take_while(|char| *char != '\n')
        .count();
    let text = page(
        &text.chars().skip(skipped).collect::<String>(),
        start,
        skipped,
        limit,
    );
    Ok(ToolOutput::new(text).citing([workspace.name(&path), args.path]))
}

/// All of `text` if it fits, else its beginning and the place at which to go on.
fn page(text: &str, start: usize, skipped: usize, limit: usize) -> String {
    if text.chars().nth(limit).is_none() || limit <= NOTE_CHARS {
        return text.to_owned();
    }
    let shown: String = text.chars().take(limit - NOTE_CHARS).collect();
    let place = match shown.matches('\n').count() {
        0 => format!(
            "{start} and start_column {}",
            skipped + limit - NOTE_CHARS + 1
        ),
        lines => (start + lines).to_string(),
    };
    format!("{shown}\n[cut: go on with start_line {place}]")
}
