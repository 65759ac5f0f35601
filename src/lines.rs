//! Merging text by lines: as a set for `append`, and three ways for everything else.

use std::collections::{BTreeSet, HashMap, HashSet};

use similar::TextMerge;

use crate::text::Style;

const OUR_MARKER: &str = "<<<<<<< yours";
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

/// Whether going from `last` to `new` only adds unseen lines, or only takes such lines away.
pub fn only_adds_or_removes(last: &str, new: &str) -> bool {
    fn lines<'a>(text: &'a str, among: &str) -> Vec<&'a str> {
        let among = line_set(among);
        text.lines().map(str::trim_end).filter(|line| among.contains(line)).collect()
    }
    lines(last, last) == lines(new, last) || lines(new, new) == lines(last, new)
}

/// Gives `current` the lines that `new` has gained over `last`, and takes away those it has lost.
///
/// `claimed` holds lines that the user had first. They are never taken away.
pub fn append(last: &str, current: &str, new: &str, claimed: &mut BTreeSet<String>) -> String {
    let [last, plain, new] = [last, current, new].map(Style::strip);
    let (in_last, in_new) = (line_set(&last), line_set(&new));
    let mut lines: Vec<Option<&str>> = plain.split_inclusive('\n').map(Some).collect();
    let keys: Vec<&str> = plain.lines().map(str::trim_end).collect();
    let present: HashSet<&str> = keys.iter().copied().collect();
    let ours =
        last.lines().map(str::trim_end).filter(|line| !line.is_empty() && !claimed.contains(*line));
    let mut places = HashMap::new();
    for (line, place) in locate(&ours.collect::<Vec<_>>(), &keys) {
        match in_new.contains(line) {
            true => _ = places.insert(line, place),
            false => lines[place] = None,
        }
    }
    claimed.retain(|line| in_new.contains(line.as_str()));
    close_gaps(&mut lines);

    // A new line goes after the line of ours that it follows in the render, or else at the end.
    let mut gained: HashMap<usize, Vec<&str>> = HashMap::new();
    let (mut place, mut follows_blank) = (lines.len(), false);
    for line in new.lines() {
        let key = line.trim_end();
        match (present.contains(key), in_last.contains(key)) {
            _ if key.is_empty() => {}
            (_, true) => place = places.get(key).map_or(place, |found| found + 1),
            (true, false) => _ = claimed.insert(key.to_owned()),
            (false, false) => {
                let here = gained.entry(place).or_default();
                here.extend(follows_blank.then_some("").into_iter().chain([line]));
            }
        }
        follows_blank = key.is_empty();
    }

    let mut text = String::with_capacity(plain.len() + new.len());
    for (place, line) in lines.into_iter().chain([None]).enumerate() {
        for added in gained.remove(&place).unwrap_or_default() {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            if !added.is_empty() || !(text.is_empty() || text.ends_with("\n\n")) {
                text.extend([added, "\n"]);
            }
        }
        text.push_str(line.unwrap_or_default());
    }
    Style::of(current).apply(text)
}

/// Finds our lines among `lines`. One that stands there twice, such as a code fence, is taken for
/// ours only next to another of ours.
fn locate<'a>(ours: &[&'a str], lines: &[&str]) -> Vec<(&'a str, usize)> {
    let filled: Vec<usize> = (0..lines.len()).filter(|at| !lines[*at].is_empty()).collect();
    let mut only: HashMap<&str, Option<usize>> = HashMap::new();
    for (rank, &at) in filled.iter().enumerate() {
        only.entry(lines[at]).and_modify(|rank| *rank = None).or_insert(Some(rank));
    }
    let mut ranks: Vec<Option<usize>> = ours.iter().map(|line| *only.get(line)?).collect();
    let forwards = (1..ours.len()).map(|index| (index, index - 1, 1));
    let backwards = (1..ours.len()).rev().map(|index| (index - 1, index, -1));
    for (index, neighbour, step) in forwards.chain(backwards) {
        let beside = ranks[neighbour].and_then(|rank| rank.checked_add_signed(step));
        let is_there = |rank: &usize| filled.get(*rank).is_some_and(|at| lines[*at] == ours[index]);
        ranks[index] = ranks[index].or(beside.filter(is_there));
    }
    ours.iter().zip(ranks).filter_map(|(line, rank)| Some((*line, filled[rank?]))).collect()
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

fn line_set(text: &str) -> HashSet<&str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}
