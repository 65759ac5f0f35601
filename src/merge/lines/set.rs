//! Appending to a file in which each line stands alone, so that none is needed twice.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{close_gaps, locate};

const SETS_OF_LINES: [&str; 6] = [
    "**/{.*ignore,*.*ignore,.gitattributes}",
    "**/{.env,.env.*,*.env,*.env.*}",
    "**/*{requirements,constraints}*.{txt,in}",
    "**/requirements/*.{txt,in}",
    "**/{CODEOWNERS,MANIFEST.in}",
    "**/{.npmrc,.tool-versions}",
];

pub fn is_set_of_lines(path: &str) -> bool {
    SETS_OF_LINES.iter().any(|glob| fast_glob::glob_match(glob, path))
}

pub fn append(last: &str, current: &str, new: &str, claimed: &mut BTreeSet<String>) -> String {
    let (in_last, in_new) = (line_set(last), line_set(new));
    let mut lines: Vec<Option<&str>> = current.split_inclusive('\n').map(Some).collect();
    let keys: Vec<&str> = current.lines().map(str::trim_end).collect();
    let present: HashSet<&str> = keys.iter().copied().collect();
    let ours =
        last.lines().map(str::trim_end).filter(|line| !line.is_empty() && !claimed.contains(*line));
    let mut places = HashMap::new();
    let ours: Vec<&str> = ours.collect();
    for (&line, place) in ours.iter().zip(locate(&ours, &keys, |_| true)) {
        let Some(place) = place else { continue };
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

    let mut text = String::with_capacity(current.len() + new.len());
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
    text
}

fn line_set(text: &str) -> HashSet<&str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}
