//! Variables in paths: `src/__solutionName.snake__/`.

use super::{Context, PLAIN, explain};
use crate::support::error::{Error, Result};

/// Names that languages and tools give their own meaning, even where a variable shares one.
const DUNDERS: [&str; 6] = ["init", "main", "mocks", "pycache", "snapshots", "tests"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// `__name.filter__`, or `__name__`, which is a token only if there is such a variable.
    Token {
        name: &'a str,
        filter: Option<&'a str>,
    },
}

pub fn parse(path: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let (mut text_start, mut at) = (0, 0);
    while let Some(open) = path[at..].find("__").map(|offset| at + offset) {
        at = open + 1;
        let Some((inside, _)) = path[open + 2..].split_once("__") else { break };
        let (name, filter) = inside.split_once('.').map_or((inside, None), |(n, f)| (n, Some(f)));
        if is_word(name) && filter.map_or(!DUNDERS.contains(&name), is_word) {
            pieces.extend([Piece::Text(&path[text_start..open]), Piece::Token { name, filter }]);
            at = open + inside.len() + 4;
            text_start = at;
        }
    }
    pieces.push(Piece::Text(&path[text_start..]));
    pieces.retain(|piece| *piece != Piece::Text(""));
    pieces
}

pub fn expand(path: &str, context: &Context) -> Result<String> {
    let mut expanded = String::with_capacity(path.len());
    for piece in parse(path) {
        match piece {
            Piece::Text(text) => expanded.push_str(text),
            Piece::Token { name, filter } => expanded.push_str(&value(name, filter, context)?),
        }
    }
    Ok(expanded)
}

fn value(name: &str, filter: Option<&str>, context: &Context) -> Result<String> {
    let raw = context.get_attr(name).unwrap_or_default();
    match filter {
        None if raw.is_undefined() => return Ok(format!("__{name}__")),
        Some(_) if raw.is_undefined() => return Err(explain::undefined(name, context)),
        _ => {}
    }
    let typed = raw.to_string();
    // A case filter would quietly turn these into a path that the user did not ask for.
    if typed.starts_with(['/', '\\']) || typed.split(['/', '\\']).any(|part| part == "..") {
        return Err(Error::new(format!("`{name}` is {typed:?}, which leads out of the project")));
    }
    let text = match filter {
        Some(filter) => PLAIN
            .empty_state()
            .apply_filter(filter, &[raw])
            .map_err(|_| Error::new(format!("`{filter}` is no filter that `{name}` can take")))?
            .to_string(),
        None => typed,
    };
    if text.is_empty() {
        return Err(Error::new(format!("`{name}` leaves an empty name in a path")));
    }
    Ok(text)
}

fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
