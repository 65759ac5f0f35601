//! MCP allows names that providers do not, so the model is shown mended ones.

use sha2::{Digest, Sha256};

use super::constants::{DIGEST_CHARS, NAME_CHARS};
use super::list::Server;

const STEM_CHARS: usize = NAME_CHARS - DIGEST_CHARS - 1;

/// `name` in the letters that every provider takes, and unlike each of its `siblings`.
pub fn legal(name: &str, siblings: &[String]) -> String {
    let plain = cleaned(name);
    let has_twin = || siblings.iter().any(|it| it != name && cleaned(it) == plain);
    match (1..=NAME_CHARS).contains(&plain.len()) && (plain == name || !has_twin()) {
        true => plain,
        false => with_digest(name),
    }
}

pub fn full(server: &Server, tool: &str) -> String {
    format!("{}__{tool}", cleaned(&server.name))
}

/// Whether `server` could offer a tool as `name`, as far as `mcp.json` tells.
pub fn may_offer(server: &Server, name: &str) -> bool {
    let Some(tools) = &server.tools else {
        return name.starts_with(&stem(&full(server, "")));
    };
    let mut names = tools.iter().map(|tool| full(server, tool));
    names.any(|it| name == legal(&it, &[]) || name == with_digest(&it))
}

fn cleaned(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
}

fn stem(name: &str) -> String {
    cleaned(name).chars().take(STEM_CHARS).collect()
}

fn with_digest(name: &str) -> String {
    let bytes = Sha256::digest(name).into_iter().take(DIGEST_CHARS / 2);
    let digest: Vec<String> = bytes.map(|byte| format!("{byte:02x}")).collect();
    format!("{}_{}", stem(name), digest.concat())
}
