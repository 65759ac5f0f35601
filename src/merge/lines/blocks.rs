//! Appending to text in which lines belong together, so that a repeated `fi` or `}` is needed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{DIVIDER, OUR_MARKER, THEIR_MARKER, close_gaps, locate};

/// The user's text while the render's changes are made to it.
struct Page<'a> {
    /// The lines without their trailing spaces, as they are compared.
    trimmed: Vec<&'a str>,
    kept: Vec<Option<&'a str>>,
    /// New lines, by the index of the line that they go before.
    inserted: BTreeMap<usize, Vec<&'a str>>,
    /// The last render's lines, and where each of them stands.
    last: Vec<&'a str>,
    places: Vec<Option<usize>>,
    claimed: &'a mut BTreeSet<String>,
    has_markers: bool,
}

pub fn append(
    last: &str,
    current: &str,
    new: &str,
    claimed: &mut BTreeSet<String>,
) -> (String, bool) {
    let [mut last, mut new] = [last, new].map(|text| without_shared_shebang(text, current));
    if !last.is_empty() {
        [last, new] = [last, new].map(|text| text.trim_start_matches('\n'));
    }
    let [last, trimmed, new_trimmed]: [Vec<&str>; 3] =
        [last, current, new].map(|text| text.lines().map(str::trim_end).collect());
    let (hunks, places) = (hunks(&last, &new_trimmed), places_of(&last, &trimmed, claimed));
    let (kept, inserted) = (current.split_inclusive('\n').map(Some).collect(), BTreeMap::new());
    let mut page = Page { trimmed, kept, inserted, last, places, claimed, has_markers: false };
    let new_lines: Vec<&str> = new.lines().collect();
    for (old, new) in hunks {
        match old.is_empty() {
            true => page.insert(old.start, &new_lines[new]),
            false => page.replace(old, &new_lines[new]),
        }
    }
    let (text, has_markers) = (page.text(), page.has_markers);
    let rendered: BTreeSet<&str> = new_trimmed.into_iter().collect();
    claimed.retain(|claim| rendered.contains(claim.strip_prefix(IN_BLOCK).unwrap_or(claim)));
    (text, has_markers)
}

/// Starts the claim on a line of a block that the user had whole. Any other claim is on a single
/// line, which the block was appended without.
const IN_BLOCK: &str = "block ";

fn without_shared_shebang<'a>(text: &'a str, current: &str) -> &'a str {
    let first = current.split_inclusive('\n').next().filter(|line| line.starts_with("#!"));
    first.and_then(|shebang| text.strip_prefix(shebang)).unwrap_or(text)
}

/// The ranges of `last` that changed, each with the range of `new` that took its place.
fn hunks(last: &[&str], new: &[&str]) -> Vec<(Range<usize>, Range<usize>)> {
    // Matching from the top first keeps a block's closing line with that block.
    let same = last.iter().zip(new).take_while(|(one, other)| one == other).count();
    let shifted = |range: Range<usize>| range.start + same..range.end + same;
    let operations = capture_diff_slices(Algorithm::Myers, &last[same..], &new[same..]);
    let changes = operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
    changes.map(|change| (shifted(change.old_range()), shifted(change.new_range()))).collect()
}

/// Where each of the last render's lines stands now. Blank lines stand nowhere.
fn places_of(last: &[&str], lines: &[&str], claimed: &BTreeSet<String>) -> Vec<Option<usize>> {
    let is_ours = |line: &&str| !line.is_empty() && !claimed.contains(*line);
    let ours: Vec<&str> = last.iter().copied().filter(is_ours).collect();
    let mut places = match find_whole(&ours, lines) {
        Some(places) => places.into_iter().map(Some).collect(),
        None => locate(&ours, lines, is_telling),
    }
    .into_iter();
    last.iter().map(|line| if is_ours(line) { places.next()? } else { None }).collect()
}

/// The places of the last run of `block` in `lines`, in which blank lines do not count.
fn find_whole(block: &[&str], lines: &[&str]) -> Option<Vec<usize>> {
    let filled: Vec<usize> = (0..lines.len()).filter(|at| !lines[*at].is_empty()).collect();
    let is_block = |run: &&[usize]| run.iter().map(|at| &lines[*at]).eq(block);
    filled.windows(block.len().max(1)).rfind(is_block).map(<[usize]>::to_vec)
}

/// Whether a line says enough to be recognised alone, as `fi`, `done` and `});` do not.
fn is_telling(line: &str) -> bool {
    line.chars().filter(|c| c.is_alphanumeric()).count() > 4
}

fn filled<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()).collect()
}

impl<'a> Page<'a> {
    /// Adds lines that the render now has before its line `at`.
    fn insert(&mut self, at: usize, lines: &[&'a str]) {
        let (block, is_at_end) = (filled(lines), at == self.last.len());
        let may_be_users =
            self.last.is_empty() || (is_at_end && block.iter().any(|l| is_telling(l)));
        let copy = find_whole(&block, &self.trimmed).filter(|_| may_be_users);
        if copy.is_some_and(|copy| copy.iter().all(|place| !self.places.contains(&Some(*place)))) {
            return self.claim(&block);
        }
        let (above, below) = self.neighbours(&(at..at));
        // The blank lines that the render has above the new ones are there already.
        let blanks = self.last[..at].iter().rev().take_while(|line| line.is_empty()).count();
        let past_blanks = |place: usize| {
            place
                + self.trimmed[place..]
                    .iter()
                    .take(blanks)
                    .take_while(|line| line.is_empty())
                    .count()
        };
        match above.map(past_blanks).or(below) {
            Some(place) => self.put(place, lines),
            None if is_at_end || block.is_empty() => self.put(self.kept.len(), lines),
            None => self.conflict(at..at, lines),
        }
    }

    /// Takes the render's lines `old` away, and puts `lines` in their place.
    fn replace(&mut self, old: Range<usize>, lines: &[&'a str]) {
        let (mut ours, block) = (filled(&self.last[old.clone()]), filled(lines));
        if !ours.is_empty()
            && ours.iter().all(|line| self.claimed.contains(&format!("{IN_BLOCK}{line}")))
        {
            if block.is_empty() {
                return;
            }
            self.claim(&block);
        }
        ours.retain(|line| !self.claimed.contains(*line));
        let places: Vec<usize> = self.places[old.clone()].iter().flatten().copied().collect();
        let (Some(&first), Some(&last)) = (places.iter().min(), places.iter().max()) else {
            let is_done = block.is_empty() || find_whole(&block, &self.trimmed).is_some();
            return match ours.is_empty() {
                true => self.insert(old.end, lines),
                false if is_done => {}
                false => self.conflict(old, lines),
            };
        };
        let is_whole = filled(&self.trimmed[first..=last]) == ours;
        // A formatter may sort lines such as `pub mod a;` in among the user's.
        let is_flat = !self.trimmed[first..=last].iter().any(|line| line.starts_with([' ', '\t']));
        let is_scattered = is_flat && places.len() == ours.len();
        if !is_whole && !is_scattered {
            return self.conflict(old, lines);
        }
        let mut span = first..last + 1;
        if is_whole {
            let count = |blank: &mut dyn Iterator<Item = (&&str, &&str)>| {
                blank.take_while(|(ours, line)| ours.is_empty() && line.is_empty()).count()
            };
            let rendered = &self.last[old];
            span.start -= count(&mut rendered.iter().zip(self.trimmed[..first].iter().rev()));
            span.end += count(&mut rendered.iter().rev().zip(&self.trimmed[last + 1..]));
            self.kept[span.clone()].fill(None);
        }
        places.iter().for_each(|place| self.kept[*place] = None);
        self.put(span.start, lines);
    }

    /// Marks what has become of the render's lines `old` against what they should be.
    fn conflict(&mut self, old: Range<usize>, lines: &[&'a str]) {
        let found = || self.places[old.clone()].iter().flatten().copied();
        let end = self.kept.len();
        // As many lines as were not found on either side are likely their edited forms.
        let places = self.places[old.clone()].iter().zip(&self.last[old.clone()]);
        let is_lost = places.filter(|(_, line)| !line.is_empty()).map(|(place, _)| place.is_none());
        let lost_above = is_lost.clone().take_while(|lost| *lost).count();
        let lost_below = is_lost.rev().take_while(|lost| *lost).count();
        let span = match (self.neighbours(&old), found().min().zip(found().max())) {
            ((Some(above), Some(below)), _) if above <= below => above..below,
            (_, Some((first, last))) => {
                first.saturating_sub(lost_above)..(last + 1 + lost_below).min(end)
            }
            ((Some(above), _), None) => above..(above + lost_below).min(end),
            ((_, Some(below)), None) => below.saturating_sub(lost_above)..below,
            _ => end..end,
        };
        self.put(span.start, &[OUR_MARKER]);
        self.put(span.end, &[&[DIVIDER], lines, &[THEIR_MARKER]].concat());
        self.has_markers = true;
    }

    /// The place just past the render's line above a range, and that of its line below.
    fn neighbours(&self, range: &Range<usize>) -> (Option<usize>, Option<usize>) {
        let is_filled = |at: &usize| !self.last[*at].is_empty();
        let above = (0..range.start).rfind(is_filled).and_then(|at| self.places[at]);
        let below = (range.end..self.last.len()).find(is_filled).and_then(|at| self.places[at]);
        (above.map(|place| place + 1), below)
    }

    fn claim(&mut self, block: &[&str]) {
        self.claimed.extend(block.iter().map(|line| format!("{IN_BLOCK}{line}")));
    }

    fn put(&mut self, place: usize, lines: &[&'a str]) {
        self.inserted.entry(place).or_default().extend(lines);
    }

    fn text(&mut self) -> String {
        if self.inserted.values().all(Vec::is_empty) {
            close_gaps(&mut self.kept);
        }
        let mut text = String::new();
        for (place, line) in self.kept.iter().chain([&None]).enumerate() {
            for (index, added) in self.inserted.get(&place).into_iter().flatten().enumerate() {
                if !text.is_empty() && !text.ends_with('\n') {
                    text.push('\n');
                }
                // An opening blank line only sets a block off from text above it.
                let is_set_off =
                    self.last.is_empty() && (text.is_empty() || text.ends_with("\n\n"));
                if !(index == 0 && added.is_empty() && is_set_off) {
                    text.extend([added, "\n"]);
                }
            }
            text.push_str(line.unwrap_or_default());
        }
        text
    }
}
