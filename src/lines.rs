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
    let places: HashMap<&str, usize> = plain.lines().map(str::trim_end).zip(0..).collect();

    for lost in in_last.difference(&in_new) {
        if let (false, Some(&place)) = (claimed.remove(*lost), places.get(lost)) {
            lines[place] = None;
        }
    }
    // A blank line that set our lines off goes with them.
    let is_blank = |line: &Option<&str>| line.is_some_and(|line| line.trim().is_empty());
    let tail = lines.iter().rev().take_while(|line| line.is_none() || is_blank(line)).count();
    let tail = lines.len() - tail;
    if lines.last() == Some(&None) {
        lines[tail..].fill(None);
    }

    // A new line goes after the line of ours that it follows in the render, or else at the end.
    let mut gained: HashMap<usize, Vec<&str>> = HashMap::new();
    let (mut place, mut follows_blank) = (lines.len(), false);
    for line in new.lines() {
        let key = line.trim_end();
        match (places.get(key), in_last.contains(key)) {
            _ if key.is_empty() => {}
            (Some(&found), true) if !claimed.contains(key) => place = found + 1,
            (Some(_), false) => _ = claimed.insert(key.to_owned()),
            (None, false) => {
                let here = gained.entry(place).or_default();
                here.extend(follows_blank.then_some("").into_iter().chain([line]));
            }
            _ => {}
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

fn line_set(text: &str) -> HashSet<&str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}
