//! Puts in order a file that git merged from two branches which each changed a list.
//!
//! Git keeps both sides' lines, in any order and some of them twice, and it does not do so alike
//! in the file and in the last render. The lines that depend on the list are therefore taken from
//! the render, and all others are left as the owner has them.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, capture_diff_slices};

use crate::support::text::Style;

/// A line this much like a rendered one that is missing is the owner's version of it.
const EDITED_LINE: f64 = 0.6;
const LONGEST_REPEAT: usize = 12;

/// How often each of several renders has each line.
struct Renders<'a>(Vec<HashMap<&'a str, usize>>);

impl Renders<'_> {
    fn have(&self, line: &str) -> bool {
        self.0.iter().any(|render| render.contains_key(line))
    }

    /// Such a line names an item.
    fn differ_on(&self, line: &str) -> bool {
        self.have(line) && self.0.iter().any(|render| !render.contains_key(line))
    }

    /// Such a line comes with each item, as a closing brace may.
    fn count_differently(&self, line: &str) -> bool {
        self.0.iter().any(|render| render.get(line) != self.0[0].get(line))
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|render| render.keys().copied())
    }
}

/// Returns the text to merge from and the owner's text, both without what git's merge did.
/// `None` says that the branches render the file alike.
pub fn untangle(
    branches: &[&str],
    last: &str,
    current: &str,
    new: &str,
) -> Option<(String, String)> {
    let renders = Renders(branches.iter().chain([&new]).map(|text| counts(text)).collect());
    renders.lines().find(|line| renders.differ_on(line))?;
    // Unless something else has changed the file too, the new render is the better base.
    let in_last: HashSet<&str> = last.lines().collect();
    let is_only_the_list = in_last.iter().all(|line| renders.have(line))
        && renders.lines().all(|line| in_last.contains(line) || renders.differ_on(line));
    let base = if is_only_the_list { new } else { last };

    let (plain_base, plain) = (Style::strip(base), Style::strip(current));
    let lines = without_repeats(plain.lines().collect(), new, &renders);
    let is_owners = |line: &str| !renders.have(line) && !in_last.contains(line);
    let was_edited = |line: &str| {
        let is_like = |own: &str| {
            own.contains(line.trim()) || strsim::normalized_levenshtein(own, line) >= EDITED_LINE
        };
        !lines.contains(&line) && lines.iter().any(|own| is_owners(own) && is_like(own))
    };

    // The base as its steady lines, and the gaps around them, which hold the items' lines.
    let (mut steady, mut gaps) = (Vec::new(), vec![Vec::new()]);
    for line in plain_base.lines() {
        if !renders.differ_on(line) {
            steady.push(line);
            gaps.push(Vec::new());
        } else if !was_edited(line) {
            gaps[steady.len()].push(line);
        }
    }
    let (places, owners) = steady_lines(&lines, &renders);
    let mut kept: Vec<Option<&str>> = steady.iter().copied().map(Some).collect();
    for change in capture_diff_slices(Algorithm::Myers, &steady, &owners) {
        let (old, mut found) = (change.old_range(), change.new_range());
        let mut changed = steady[old.clone()].iter().chain(&owners[found.clone()]);
        if changed.all(|line| renders.count_differently(line)) {
            continue;
        }
        old.clone().for_each(|at| kept[at] = found.next().map(|at| owners[at]));
        for at in found {
            let (gap, before) = (&mut gaps[old.end], places[at].checked_sub(1).map(|at| lines[at]));
            let place = gap.iter().rposition(|line| Some(*line) == before).map_or(0, |at| at + 1);
            gap.insert(place, owners[at]);
        }
    }
    let untangled = gaps.into_iter().zip(kept.into_iter().chain([None]));
    let untangled: Vec<&str> =
        untangled.flat_map(|(gap, line)| gap.into_iter().chain(line)).collect();
    let end = if plain.ends_with('\n') { "\n" } else { "" };
    Some((base.to_owned(), Style::of(current).apply(untangled.join("\n") + end)))
}

/// The lines that name no item, and where they stand.
fn steady_lines<'a>(lines: &[&'a str], renders: &Renders) -> (Vec<usize>, Vec<&'a str>) {
    lines.iter().copied().enumerate().filter(|(_, line)| !renders.differ_on(line)).unzip()
}

/// Where two changes are only a few lines apart, git repeats the lines between them for each side.
fn without_repeats<'a>(mut lines: Vec<&'a str>, render: &str, renders: &Renders) -> Vec<&'a str> {
    let (_, rendered) = steady_lines(&render.lines().collect::<Vec<_>>(), renders);
    loop {
        let (places, steady) = steady_lines(&lines, renders);
        let is_repeat = |&(start, length): &(usize, usize)| {
            let Some(twice) = steady.get(start..start + 2 * length) else { return false };
            let around = places[start].saturating_sub(1)..places[start + 2 * length - 1] + 2;
            twice[..length] == twice[length..]
                && around.filter_map(|at| lines.get(at)).any(|line| renders.differ_on(line))
                && !rendered.windows(2 * length).any(|lines| lines == twice)
        };
        let mut spans =
            (1..=LONGEST_REPEAT).rev().flat_map(|n| (0..steady.len()).map(move |at| (at, n)));
        let Some((start, length)) = spans.find(is_repeat) else { return lines };
        places[start + length..start + 2 * length]
            .iter()
            .rev()
            .for_each(|at| _ = lines.remove(*at));
    }
}

fn counts(text: &str) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    text.lines().for_each(|line| *counts.entry(line).or_default() += 1);
    counts
}
