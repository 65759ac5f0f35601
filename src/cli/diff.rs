//! `diff`: what the owner has changed since the last render.

use groundplan::command::{self, Edited};
use groundplan::support::error::Result;
use serde_json::json;

use super::args::Cli;
use super::{DONE, output};

pub fn run(cli: &Cli, name_only: bool) -> Result<u8> {
    let (root, edits) = command::edits_here()?;
    if cli.json {
        let as_json = |edited: &Edited| {
            let status = if edited.now.is_some() { "edited" } else { "deleted" };
            json!({ "path": edited.place, "status": status, "diff": edited.diff() })
        };
        let files: Vec<_> = edits.iter().map(as_json).collect();
        output::json(&json!({ "directory": root.to_string_lossy(), "files": files }))?;
    } else {
        let show =
            |edited: &Edited| if name_only { format!("{}\n", edited.place) } else { edited.diff() };
        output::result(&edits.iter().map(show).collect::<String>())?;
    }
    Ok(DONE)
}
