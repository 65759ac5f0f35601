//! Merging text by lines: three ways, or for `append` as blocks or as a set of lines.

mod blocks;
mod set;

use std::collections::{BTreeSet, HashMap, HashSet};

use similar::TextMerge;

use crate::support::text::Style;

const OUR_MARKER: &str = "<<<<<<< yours";
const DIVIDER: &str = "=======";
const THEIR_MARKER: &str = ">>>>>>> blueprint";

/// Applies the change from `last` to `new` to `current`. Also says whether it left markers.
pub fn merge(last: &str, current: &str, new: &str) -> (String, bool) {
    let [last, plain, new] = [last, current, new].map(Style::strip);
    let mut merge = TextMerge::from_lines(&*last, &*plain, &*new);
    merge.labels("last render", "yours", "blueprint");
    (Style::of(current).apply(merge.to_string()), merge.is_conflicted())
}

/// The number of the first line that is one of our conflict markers.
pub fn first_marker(text: &str) -> Option<usize> {
    let is_marker = |line: &str| line == OUR_MARKER || line == THEIR_MARKER;
    let may_have = text.contains(OUR_MARKER) || text.contains(THEIR_MARKER);
    may_have.then(|| text.lines().position(is_marker)).flatten().map(|index| index + 1)
}

/// Whether going from `last` to `new` only adds lines, or only takes lines away.
pub fn only_adds_or_removes(last: &str, new: &str) -> bool {
    let is_within = |part: &str, whole: &str| {
        let mut whole = whole.lines().map(str::trim_end);
        let mut part = part.lines().map(str::trim_end).filter(|line| !line.is_empty());
        part.all(|line| whole.any(|other| other == line))
    };
    is_within(last, new) || is_within(new, last)
}

/// Gives `current` the text that `new` has gained over `last`, and takes away what it has lost,
/// wherever the user's own lines stand. Also says whether it left markers.
///
/// `claimed` holds what the user had first. That is never taken away.
pub fn append(path: &str, texts: [&str; 3], claimed: &mut BTreeSet<String>) -> (String, bool) {
    let [last, current, new] = texts.map(Style::strip);
    let (text, has_markers) = match set::is_set_of_lines(path) {
        true => (set::append(&last, &current, &new, claimed), false),
        false => blocks::append(&last, &current, &new, claimed),
    };
    (Style::of(texts[1]).apply(text), has_markers)
}

/// Finds our lines among `lines`. One that stands there twice, such as a code fence, is taken for
/// ours only next to another of ours. So is one that `stands_alone` rejects.
fn locate(ours: &[&str], lines: &[&str], stands_alone: fn(&str) -> bool) -> Vec<Option<usize>> {
    let filled: Vec<usize> = (0..lines.len()).filter(|at| !lines[*at].is_empty()).collect();
    let mut only: HashMap<&str, Option<usize>> = HashMap::new();
    for (rank, &at) in filled.iter().enumerate() {
        only.entry(lines[at]).and_modify(|rank| *rank = None).or_insert(Some(rank));
    }
    let mut counts: HashMap<&str, usize> = HashMap::new();
    ours.iter().for_each(|line| *counts.entry(line).or_default() += 1);
    let rank = |line: &&str| only.get(line)?.filter(|_| counts[line] == 1 && stands_alone(line));
    let mut ranks: Vec<Option<usize>> = ours.iter().map(rank).collect();
    let mut taken: HashSet<usize> = ranks.iter().flatten().copied().collect();
    let forwards = (1..ours.len()).map(|index| (index, index - 1, 1));
    let backwards = (1..ours.len()).rev().map(|index| (index - 1, index, -1));
    for (index, neighbour, step) in forwards.chain(backwards) {
        let beside = ranks[neighbour].and_then(|rank| rank.checked_add_signed(step));
        let is_there = |rank: &usize| filled.get(*rank).is_some_and(|at| lines[*at] == ours[index]);
        ranks[index] =
            ranks[index].or_else(|| beside.filter(is_there).filter(|rank| taken.insert(*rank)));
    }
    ranks.into_iter().map(|rank| Some(filled[rank?])).collect()
}

/// Takes away each blank line that set off lines which are now gone.
fn close_gaps(lines: &mut [Option<&str>]) {
    let (mut is_gap, mut is_gone) = (true, false);
    for line in lines.iter_mut().rev() {
        match line.map(str::trim) {
            None => is_gone = true,
            Some("") if is_gap && is_gone => *line = None,
            Some(text) => (is_gap, is_gone) = (text.is_empty(), false),
        }
    }
}
