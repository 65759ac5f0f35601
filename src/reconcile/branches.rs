//! Puts in order a file that git merged from two branches which each changed a list.
//!
//! Git keeps both sides' lines, in any order and some of them twice, and it does not do so alike
//! in the file and in the last render. The lines that depend on the list are therefore taken from
//! the render, and all others are left as the owner has them.

use std::collections::{HashMap, HashSet};

use similar::{DiffTag, TextDiff};

use crate::text::Style;

/// A line this much like a rendered one that is missing is the owner's version of it.
const EDITED_LINE: f64 = 0.6;

/// Returns the text to merge from and the owner's text, both without what git's merge did.
/// `None` says that the branches render the file alike.
pub fn untangle(
    branches: &[&str],
    last: &str,
    current: &str,
    new: &str,
) -> Option<(String, String)> {
    let renders: Vec<HashSet<&str>> =
        branches.iter().chain([&new]).map(|text| text.lines().collect()).collect();
    let rendered: HashSet<&str> = renders.iter().flatten().copied().collect();
    let varies = |line: &&str| renders.iter().any(|render| !render.contains(line));
    let varying: HashSet<&str> = rendered.iter().copied().filter(varies).collect();
    if varying.is_empty() {
        return None;
    }
    // Unless something else has changed the file too, the new render is the better base.
    let in_last: HashSet<&str> = last.lines().collect();
    let is_only_the_list =
        in_last.is_subset(&rendered) && (&rendered - &varying).is_subset(&in_last);
    let base = if is_only_the_list { new } else { last };

    let (plain_base, plain) = (Style::strip(base), Style::strip(current));
    let is_owners = |line: &str| !rendered.contains(line) && !in_last.contains(line);
    let (in_base, in_current) = (counts(&plain_base), counts(&plain));
    let was_edited = |line: &str| {
        let is_like = |own: &str| {
            own.contains(line.trim()) || strsim::normalized_levenshtein(own, line) >= EDITED_LINE
        };
        !in_current.contains_key(line) && plain.lines().any(|own| is_owners(own) && is_like(own))
    };
    let diff = TextDiff::from_lines(&*plain_base, &*plain);
    let (base_lines, lines): (Vec<&str>, Vec<&str>) =
        (plain_base.lines().collect(), plain.lines().collect());
    let mut untangled: Vec<&str> = Vec::new();
    for change in diff.ops() {
        let (missing, found) = (&base_lines[change.old_range()], &lines[change.new_range()]);
        if change.tag() == DiffTag::Equal
            || !missing.iter().chain(found).any(|l| varying.contains(l))
        {
            untangled.extend(found);
            continue;
        }
        let has_owners = found.iter().any(|line| is_owners(line));
        untangled.extend(missing.iter().filter(|line| match varying.contains(*line) {
            true => !was_edited(line),
            false => !has_owners && in_current.get(*line) >= in_base.get(*line),
        }));
        untangled.extend(found.iter().filter(|line| has_owners && !varying.contains(*line)));
    }
    let end = if plain.ends_with('\n') { "\n" } else { "" };
    Some((base.to_owned(), Style::of(current).apply(untangled.join("\n") + end)))
}

fn counts(text: &str) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    text.lines().for_each(|line| *counts.entry(line).or_default() += 1);
    counts
}
