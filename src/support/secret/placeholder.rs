//! What stands in a render for a secret or a random value: `groundplan-hidden-NAMES-ID`.
//!
//! It is plain text to JSON, TOML and YAML. The id tells apart the forms that filters give one
//! secret, and is worked out from stand-ins alone.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;
use xxhash_rust::xxh3::xxh3_64;

const PREFIX: &str = "groundplan-hidden-";
/// Stands among the names for chance. No variable's name starts with a digit.
pub const CHANCE: &str = "0random";

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("{PREFIX}([A-Za-z0-9_.]+)-[0-9a-f]{{8}}")).expect("the pattern is valid")
});

pub struct Placeholder<'a> {
    pub text: &'a str,
    pub range: Range<usize>,
    names: &'a str,
}

impl<'a> Placeholder<'a> {
    pub fn secrets(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.names.split('.').filter(|name| *name != CHANCE)
    }

    pub fn is_random(&self) -> bool {
        self.names == CHANCE
    }
}

pub fn new<'n>(names: impl Iterator<Item = &'n str>, sample: &str) -> String {
    let names = names.collect::<Vec<_>>().join(".");
    format!("{PREFIX}{names}-{:08x}", xxh3_64(sample.as_bytes()) as u32)
}

pub fn is_in(text: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), PREFIX.as_bytes()).is_some()
}

/// The secrets that a text has places for.
pub fn names_in(text: &str) -> BTreeSet<&str> {
    all(text).flat_map(|place| place.secrets()).collect()
}

pub fn all(text: &str) -> impl Iterator<Item = Placeholder<'_>> {
    PATTERN.captures_iter(if is_in(text) { text } else { "" }).filter_map(|found| {
        let (whole, names) = (found.get(0)?, found.get(1)?.as_str());
        Some(Placeholder { text: whole.as_str(), range: whole.range(), names })
    })
}

/// The pieces of `text` around the `holes`, which are in order: one more than there are holes.
pub fn around(text: &str, holes: impl Iterator<Item = Range<usize>>) -> Vec<&str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for hole in holes {
        pieces.push(&text[start..hole.start]);
        start = hole.end;
    }
    pieces.push(&text[start..]);
    pieces
}

/// What `text` has between the `pieces`, if it is made of them.
pub fn between<'t>(pieces: &[&str], text: &'t str) -> Option<Vec<&'t str>> {
    let [first, middle @ .., last] = pieces else { return (pieces == [text]).then(Vec::new) };
    let mut rest = text.strip_prefix(first)?.strip_suffix(last)?;
    let mut values = Vec::new();
    for piece in middle {
        let (value, after) = rest.split_once(piece)?;
        values.push(value);
        rest = after;
    }
    values.push(rest);
    Some(values)
}

/// The reverse of [`between`].
pub fn joined(pieces: &[&str], values: &[impl AsRef<str>]) -> String {
    let values = values.iter().map(AsRef::as_ref).chain([""]);
    pieces.iter().zip(values).flat_map(|(piece, value)| [*piece, value]).collect()
}
