//! A file on disk with placeholders where its render has them, and the way back.

use std::collections::{BTreeMap, HashMap, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::placeholder::{self, Placeholder};
use super::{HIDDEN, Secrets};
use crate::formats::tree::TreePath;
use crate::support::error::Result;
use crate::support::text::Style;

const HIDDEN_LINE: &str = "<a line that may hold a secret>";
/// A shorter value is in too many words to be looked for outside its place.
const SHORTEST_SOUGHT: usize = 4;

/// The placeholders whose text has several lines, each with how many.
pub type Spans = BTreeMap<String, usize>;

#[derive(Default)]
pub struct Masked {
    pub text: String,
    /// The masked lines, each with what stood at its places.
    lines: Vec<(String, Vec<String>)>,
    /// The rendered lines with a place that the owner has rewritten, so that it cannot be found.
    rewritten: Vec<String>,
    /// Whether a secret may still be somewhere in the owner's lines.
    is_uncertain: bool,
}

impl Masked {
    /// Only the places whose text passes `accepts` are masked.
    pub fn new(
        rendered: &str,
        on_disk: &str,
        spans: &Spans,
        accepts: impl Fn(&str, &str) -> bool,
    ) -> Self {
        let (rendered, plain) = (Style::strip(rendered), Style::strip(on_disk));
        let wanted: Vec<&str> = rendered.split_inclusive('\n').collect();
        let lines: Vec<&str> = plain.split_inclusive('\n').collect();
        let diff = capture_diff_slices(Algorithm::Myers, &wanted, &lines);
        let changes: Vec<_> = diff.iter().filter(|change| change.tag() != DiffTag::Equal).collect();
        let mut free = vec![false; lines.len()];
        changes.iter().for_each(|change| free[change.new_range()].fill(true));

        // A place is first sought where it was, and then wherever the owner may have moved it.
        let mut found: BTreeMap<usize, (usize, String, Vec<String>)> = BTreeMap::new();
        let mut take = |line: &str, mut starts: std::ops::Range<usize>| {
            let span = 1 + placeholder::all(line)
                .filter_map(|p| spans.get(p.text))
                .map(|n| n.saturating_sub(1))
                .sum::<usize>();
            let (start, length, (masked, values)) = starts.find_map(|start| {
                let most = free[start..].iter().take(span).take_while(|is_free| **is_free).count();
                (1..=most).rev().find_map(|length| {
                    Some((
                        start,
                        length,
                        mask_line(line, &lines[start..start + length].concat(), &accepts)?,
                    ))
                })
            })?;
            free[start..start + length].fill(false);
            found.insert(start, (length, masked, values));
            Some(())
        };
        let (mut masked, mut elsewhere) = (Self::default(), Vec::new());
        for change in changes {
            for line in wanted[change.old_range()].iter().filter(|line| placeholder::is_in(line)) {
                // A value on a line of its own, or of several lines, could be any of those around it.
                let is_vague =
                    is_bare(line) || placeholder::all(line).any(|p| spans.contains_key(p.text));
                masked.is_uncertain |=
                    is_vague && change.old_range().len() != change.new_range().len();
                if take(line, change.new_range()).is_none() {
                    elsewhere.push((line, change.new_range()));
                }
            }
        }
        elsewhere.retain(|(line, _)| is_bare(line) || take(line, 0..lines.len()).is_none());
        masked.is_uncertain |= !elsewhere.is_empty();
        elsewhere.retain(|(_, replacement)| free[replacement.clone()].contains(&true));
        masked.rewritten = elsewhere.into_iter().map(|(line, _)| line.to_string()).collect();

        let mut next = 0;
        for (start, (length, line, values)) in found {
            masked.text += &(lines[next..start].concat() + &line);
            masked.lines.push((line, values));
            next = start + length;
        }
        masked.text = Style::of(on_disk).apply(masked.text + &lines[next..].concat());
        masked
    }

    /// Puts the real text into a merge's result. A supplied secret takes every place; any other
    /// place keeps what it had. Between conflict markers one place may well stand twice.
    pub fn unmask(
        &self,
        path: &TreePath,
        text: &str,
        secrets: &Secrets,
        has_markers: bool,
    ) -> Result<(String, Spans)> {
        let plain = Style::strip(text);
        let mut unused: Vec<&(String, Vec<String>)> = self.lines.iter().collect();
        let mut lines: Vec<(&str, Option<&[String]>)> = Vec::new();
        let mut random: HashMap<&str, &str> = HashMap::new();
        for line in plain.split_inclusive('\n') {
            let same = unused
                .iter()
                .position(|(was, _)| placeholder::is_in(line) && is_same_line(was, line));
            let values = same.map(|at| unused.remove(at).1.as_slice());
            let places = placeholder::all(line).zip(values.unwrap_or_default());
            random.extend(
                places.filter(|(p, _)| p.is_random()).map(|(p, value)| (p.text, value.as_str())),
            );
            lines.push((line, values));
        }
        let mut spare: Vec<(&str, &str)> = unused.into_iter().flat_map(places_on).collect();
        let any: HashMap<&str, &str> =
            self.lines.iter().flat_map(places_on).filter(|_| has_markers).collect();

        let (mut unmasked, mut spans) = (String::with_capacity(plain.len()), Spans::new());
        for (line, values) in lines {
            let mut texts = Vec::new();
            for (index, place) in placeholder::all(line).enumerate() {
                let old = values.map(|values| values[index].as_str()).or_else(|| {
                    let at = spare.iter().position(|(was, _)| *was == place.text);
                    at.map(|at| spare.remove(at).1)
                        .or(random.get(place.text).or(any.get(place.text)).copied())
                });
                let text = match (secrets.supplied(&place), old) {
                    (Some(new), Some(old)) if is_with_remark(old, new) => old,
                    (Some(text), _) | (None, Some(text)) => text,
                    (None, None) => secrets.texts.get(place.text).ok_or_else(|| {
                        super::missing(&format!("a new place in `{path}`"), place.secrets())
                    })?,
                };
                if text.contains('\n') {
                    spans.insert(place.text.to_owned(), text.split('\n').count());
                }
                texts.push(text);
            }
            unmasked += &placeholder::joined(&pieces(line), &texts);
        }
        Ok((Style::of(text).apply(unmasked), spans))
    }

    /// Whether a supplied secret has a place that cannot be found, and is not in `result` either.
    pub fn misses(&self, secrets: &Secrets, result: &str) -> bool {
        let mut places = self.rewritten.iter().flat_map(|line| placeholder::all(line));
        places.any(|place| secrets.supplied(&place).is_some_and(|text| !result.contains(text)))
    }

    /// Whether `result` lacks a value that may have had words of the owner's after it.
    pub fn may_lose_words(&self, result: &str) -> bool {
        let mut values = self.lines.iter().flat_map(|(_, values)| values);
        values.any(|value| {
            value.contains(char::is_whitespace) && !Style::strip(result).contains(value)
        })
    }

    pub fn is_uncertain(&self) -> bool {
        self.is_uncertain
    }

    /// A masked text as it may be shown. Only the lines of the `renders` are certain to be safe.
    pub fn shown(&self, text: &str, renders: &[&str]) -> String {
        let safe: HashSet<&str> = renders.iter().flat_map(|render| render.lines()).collect();
        let values =
            self.lines.iter().flat_map(|(_, values)| values).flat_map(|value| value.lines());
        let values: Vec<&str> = values.filter(|value| value.len() >= SHORTEST_SOUGHT).collect();
        // An earlier value is often left in a comment, as `# PASSWORD=old`.
        let labels = self.lines.iter().map(|(line, _)| pieces(line)[0].trim());
        let labels: Vec<&str> =
            labels.filter(|label| label.contains(char::is_alphanumeric)).collect();
        let show = |line: &str| {
            let bare = line.trim_end_matches(['\r', '\n']);
            let is_masked =
                || self.lines.iter().any(|(masked, _)| masked.trim_end_matches('\n') == bare);
            if safe.contains(bare) || bare.trim().is_empty() || is_masked() {
                line.to_owned()
            } else if self.is_uncertain || labels.iter().any(|label| bare.contains(label)) {
                HIDDEN_LINE.to_owned() + &line[bare.len()..]
            } else {
                values.iter().fold(line.to_owned(), |line, value| line.replace(value, HIDDEN))
            }
        };
        text.split_inclusive('\n').map(show).collect()
    }

    /// For a file whose places are not known at all.
    pub fn uncertain(self) -> Self {
        Self { is_uncertain: true, ..self }
    }
}

impl Secrets {
    /// Whether a file that the owner had first may count as having this text at this place.
    pub fn allows(&self, place: &str, text: &str) -> bool {
        placeholder::all(place).all(|place| self.supplied(&place).is_none_or(|real| real == text))
    }
}

fn pieces(line: &str) -> Vec<&str> {
    placeholder::around(line, placeholder::all(line).map(|place| place.range))
}

fn places_on((line, values): &(String, Vec<String>)) -> impl Iterator<Item = (&str, &str)> {
    placeholder::all(line).zip(values).map(|(place, value)| (place.text, value.as_str()))
}

fn is_bare(line: &str) -> bool {
    pieces(line).iter().all(|piece| piece.trim().is_empty())
}

/// A random value's id changes when a template draws another before it, so it does not count.
fn is_same_line(one: &str, other: &str) -> bool {
    let is_same =
        |(a, b): (Placeholder, Placeholder)| a.text == b.text || (a.is_random() && b.is_random());
    pieces(one.trim()) == pieces(other.trim())
        && placeholder::all(one).zip(placeholder::all(other)).all(is_same)
}

/// Whether `old` is the same secret, with a comment of the owner's after it.
fn is_with_remark(old: &str, new: &str) -> bool {
    old.strip_prefix(new)
        .is_some_and(|rest| rest.starts_with([' ', '\t']) && rest.trim_start().starts_with('#'))
}

/// The indent and a last comma may differ, as they do once a formatter or a merge has been by.
fn mask_line(
    rendered: &str,
    found: &str,
    accepts: impl Fn(&str, &str) -> bool,
) -> Option<(String, Vec<String>)> {
    let whole = rendered.trim_end_matches('\n');
    let (mut core, mut text) = (whole, found.strip_suffix('\n').unwrap_or(found));
    let around = pieces(whole);
    if !around[0].trim().is_empty() {
        (core, text) = (core.trim_start(), text.trim_start());
    }
    let indent = found.strip_suffix('\n').unwrap_or(found).len() - text.len();
    if !around[around.len() - 1].trim_end_matches(',').is_empty() {
        (core, text) = (core.trim_end_matches(','), text.trim_end_matches(','));
    }
    let values = placeholder::between(&pieces(core), text)?;
    placeholder::all(core).zip(&values).all(|(place, value)| accepts(place.text, value)).then(
        || {
            let line = [&found[..indent], core, &found[indent + text.len()..]].concat();
            (line, values.into_iter().map(str::to_owned).collect())
        },
    )
}
