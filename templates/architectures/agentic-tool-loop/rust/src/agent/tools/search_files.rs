use std::path::Path;

use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::types::{Effect, Tool, ToolContext, ToolOutput};
use crate::agent::text::clip;
use crate::agent::workspace::TextFile;

/// How much of a long line is shown, and how much of that may come before the match.
const EXCERPT_CHARS: usize = 240;
const LEAD_IN_BYTES: usize = 120;

pub fn tool() -> Tool {
    let description = "Finds the lines of the workspace that hold a text, in any case.";
    Tool::new("search_files", description, Effect::Read, run).cacheable()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    /// Literal text, not a pattern.
    query: String,
}

async fn run(args: Args, context: ToolContext) -> Result<ToolOutput> {
    anyhow::ensure!(!args.query.trim().is_empty(), "the query is empty");
    let mut builder = RegexBuilder::new(&regex::escape(&args.query));
    let pattern = builder.case_insensitive(true).build()?;
    let workspace = context.workspace()?;
    let files = workspace.files(workspace.root);
    let files = files.take_while(|_| !context.abandoned.is_cancelled());
    let lines = files.flat_map(|path| {
        // A file that is unreadable or not text has no matches.
        let hits = search(&path, &pattern, context.char_limit).unwrap_or_default();
        let workspace = &workspace;
        hits.into_iter().map(move |hit| {
            let name = workspace.name(&path);
            (name.clone(), format!("{name}:{hit}"))
        })
    });
    Ok(ToolOutput::listing(lines, context.char_limit))
}

/// `line: text` for each match, until they pass `limit` characters.
fn search(path: &Path, pattern: &Regex, limit: usize) -> Result<Vec<String>> {
    let mut file = TextFile::open(path)?;
    let (mut hits, mut size, mut last_hit) = (Vec::new(), 0, 0);
    // In another case a letter can take three times the bytes.
    let longest_match = pattern.as_str().len() * 3;
    while let Some((first, block)) = file.next_block(longest_match)? {
        if !pattern.is_match(block) {
            continue;
        }
        for (number, line) in (first..).zip(block.split(|byte| *byte == b'\n')) {
            let Some(found) = pattern.find(line).filter(|_| number > last_hit) else {
                continue;
            };
            last_hit = number;
            let hit = format!("{number}: {}", excerpt(line, found.start()));
            size += hit.chars().count();
            hits.push(hit);
            if size > limit {
                return Ok(hits);
            }
        }
    }
    Ok(hits)
}

fn excerpt(line: &[u8], found_at: usize) -> String {
    let is_long = line.len() > EXCERPT_CHARS;
    let skipped = found_at.saturating_sub(LEAD_IN_BYTES);
    let text = String::from_utf8_lossy(if is_long { &line[skipped..] } else { line });
    // The excerpt may start inside a character.
    let text = text.trim_start_matches(char::REPLACEMENT_CHARACTER);
    clip(text.trim(), EXCERPT_CHARS)
}
