use std::path::Path;

use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::types::{Effect, Tool, ToolContext, ToolOutput};
use crate::agent::prompts;
use crate::agent::text::clip;
use crate::agent::text_file::{TextFile, UTF16};

/// How much of a long line is shown, and how much of that may come before the match.
const EXCERPT_CHARS: usize = 240;
const LEAD_IN_BYTES: usize = 120;

pub fn tool() -> Tool {
    let description = prompts::SEARCH_FILES_TOOL;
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
    let files = workspace.files(&workspace.root);
    let files = files.take_while(|_| !context.abandoned.is_cancelled());
    let lines = files.flat_map(|path| {
        let name = workspace.name(&path);
        let lines = match search(&path, &pattern, &context) {
            Ok(hits) => hits
                .iter()
                .map(|hit| (name.clone(), format!("{name}:{hit}")))
                .collect(),
            // It may well hold the text, so the model must not conclude that nothing does.
            Err(error) if error.to_string() == UTF16 => {
                vec![(String::new(), format!("[skipped {name}: {UTF16}]"))]
            }
            // A file that is unreadable or not text has no matches.
            Err(_) => Vec::new(),
        };
        lines.into_iter()
    });
    Ok(ToolOutput::listing(lines, context.char_limit))
}

/// `line: text` for each match, until they fill a result.
fn search(path: &Path, pattern: &Regex, context: &ToolContext) -> Result<Vec<String>> {
    let mut file = TextFile::open(path)?;
    let (mut hits, mut size, mut last_hit) = (Vec::new(), 0, 0);
    // In another case a letter can take three times the bytes.
    let longest_match = pattern.as_str().len() * 3;
    while let Some((first, block)) = file.next_block(longest_match)? {
        if !pattern.is_match(block) {
            continue;
        }
        for (number, line) in (first..).zip(block.split(|byte| *byte == b'\n')) {
            if number <= last_hit || !pattern.is_match(line) {
                continue;
            }
            // Searched again, or else a secret could be guessed a letter at a time.
            let line = context
                .secrets
                .hide(&String::from_utf8_lossy(line))
                .into_bytes();
            let Some(found) = pattern.find(&line) else {
                continue;
            };
            last_hit = number;
            let hit = format!("{number}: {}", excerpt(&line, found.start()));
            size += hit.chars().count();
            hits.push(hit);
            if size > context.char_limit {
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
