//! Finds the places of secrets and random values, whatever filters they pass through.
//!
//! The project is rendered with a stand-in for each, and again with one of them changed. What
//! differs is that one's place. The stand-ins decide the recorded placeholders, so they never change.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use serde_json::Value;

use super::placeholder::{self, CHANCE};
use crate::formats::tree::{Content, TreePath};
use crate::steps::answers::{Answers, Facts, Given, Questions, Values};
use crate::steps::render::{self, Layers};
use crate::steps::resolve::Selection;
use crate::support::error::{Error, Result, listed};
use crate::support::layout::Layout;

/// These two differ in length and in every character, in any case.
pub const STAND_IN: &str = "Ab1cDe2fGh3iJk4";
pub const OTHER_STAND_IN: &str = "Nz5oYp6qXr7sWt8uVw9";
/// Each way of escaping or encoding makes something else of this one.
const AWKWARD_STAND_IN: &str = "aB \"'\\/&<$%é-Cd";
/// A choice between two values comes out the same this often only once in 4,096 templates.
const OTHER_SEEDS: u64 = 12;

/// The secrets that decide a place together, perhaps with chance.
type Names<'n> = BTreeSet<&'n str>;

struct Hole<'n> {
    range: Range<usize>,
    names: Names<'n>,
}

struct Prober<'a, 'p> {
    selection: &'a Selection<'a>,
    found: Option<&'p Layout>,
    facts: &'p Facts,
    /// The answers, with a stand-in for each secret.
    fixed: Values,
}

/// The render with placeholders, and the real text of those whose secrets are `known`.
pub fn render<'a>(
    selection: &'a Selection<'a>,
    found: Option<&Layout>,
    answers: &Answers,
    secrets: &Values,
    known: &Values,
) -> Result<(Layers<'a>, HashMap<String, String>)> {
    let mut fixed = answers.recorded.clone();
    fixed.extend(secrets.keys().map(|name| (name.clone(), STAND_IN.into())));
    let prober = Prober { selection, found, facts: &answers.facts, fixed };
    let mut layers = prober.render(&Names::new(), |_| Value::Null, None)?;
    let base = texts(&layers);
    let holes = prober.holes(&base, secrets)?;

    let mut labels: Vec<Vec<String>> =
        holes.iter().map(|holes| vec![String::new(); holes.len()]).collect();
    let mut real_texts = HashMap::new();
    for names in holes.iter().flatten().map(|hole| &hole.names).collect::<BTreeSet<_>>() {
        let awkward = prober.render(names, |_| AWKWARD_STAND_IN.into(), None).ok();
        let awkward = awkward.as_ref().map(texts).unwrap_or_default();
        let is_known = names.iter().all(|name| *name == CHANCE || known.contains_key(*name));
        let facts = names.contains(CHANCE).then(|| answers.facts.clone());
        let real = is_known.then(|| prober.render(names, |name| known[name].clone(), facts));
        let real = real.transpose().map_err(|error| super::unquoted(error, known.keys()))?;
        let real = real.as_ref().map(texts);
        for (index, (file, holes)) in base.iter().zip(&holes).enumerate() {
            let samples = awkward.get(index).and_then(|other| values(file, holes, names, other));
            let reals = real.as_ref().map(|real| {
                let values = real.get(index).and_then(|other| values(file, holes, names, other));
                values.ok_or_else(|| decides(names, file.0))
            });
            let reals = reals.transpose()?;
            for (at, hole) in holes.iter().enumerate().filter(|(_, hole)| hole.names == *names) {
                let sample =
                    samples.as_ref().map_or(&file.1[hole.range.clone()], |samples| samples[&at]);
                let label = placeholder::new(names.iter().copied(), sample);
                if let Some(reals) = &reals
                    && *real_texts.entry(label.clone()).or_insert(reals[&at].to_owned())
                        != reals[&at]
                {
                    return Err(decides(names, file.0));
                }
                labels[index][at] = label;
            }
        }
    }

    let files = layers.layers.iter_mut().flat_map(|layer| &mut layer.files);
    for (((_, file, _), holes), labels) in files.zip(&holes).zip(&labels) {
        if let Some(text) = file.text().filter(|_| !holes.is_empty()) {
            let pieces = placeholder::around(text, holes.iter().map(|hole| hole.range.clone()));
            file.content = Content::Text(placeholder::joined(&pieces, labels).into());
        }
    }
    Ok((layers, real_texts))
}

impl<'a> Prober<'a, '_> {
    /// Renders with other values for `names`, and with other random values if there are `facts`.
    fn render(
        &self,
        names: &Names,
        value: impl Fn(&str) -> Value,
        facts: Option<Facts>,
    ) -> Result<Layers<'a>> {
        let mut fixed = self.fixed.clone();
        fixed.extend(
            names
                .iter()
                .filter(|name| **name != CHANCE)
                .map(|name| (name.to_string(), value(name))),
        );
        let (selection, found, given) = (self.selection, self.found, &Given::default());
        let questions = Questions { selection, found, given, recorded: &fixed, prompter: None };
        let facts = facts.unwrap_or_else(|| self.facts.with_stand_in_seed(0));
        render::render(selection, &questions.answer_with(facts, &fixed)?, found)
    }

    /// For each file, its places in order.
    fn holes<'n>(&self, base: &[Text], secrets: &'n Values) -> Result<Vec<Vec<Hole<'n>>>> {
        let mut holes: Vec<Vec<Hole>> = base.iter().map(|_| Vec::new()).collect();
        let seeds = (1..=OTHER_SEEDS).filter(|_| self.facts.used_chance());
        let by_chance = seeds.map(|seed| (CHANCE, Some(self.facts.with_stand_in_seed(seed))));
        for (name, facts) in secrets.keys().map(|name| (name.as_str(), None)).chain(by_chance) {
            let names = Names::from([name]);
            let other = self.render(&names, |_| OTHER_STAND_IN.into(), facts)?;
            for (index, (file, other)) in paired(base, &texts(&other), &names)?.enumerate() {
                let ranges = differences(file.1, other.1).ok_or_else(|| decides(&names, file.0))?;
                holes[index]
                    .extend(ranges.into_iter().map(|range| Hole { range, names: names.clone() }));
            }
        }
        let holes: Vec<Vec<Hole>> = holes.into_iter().map(united).collect();

        // Any stand-in is true, so only an empty secret shows an `if` on it.
        for names in secrets.keys().map(|name| Names::from([name.as_str()])) {
            let Ok(empty) = self.render(&names, |_| "".into(), None) else { continue };
            for ((file, other), holes) in paired(base, &texts(&empty), &names)?.zip(&holes) {
                values(file, holes, &names, other).ok_or_else(|| decides(&names, file.0))?;
            }
        }
        Ok(holes)
    }
}

type Text<'l> = (&'l TreePath, &'l str);

fn texts<'l>(layers: &'l Layers) -> Vec<Text<'l>> {
    let files = layers.layers.iter().flat_map(|layer| &layer.files);
    files.map(|(path, file, _)| (path, file.text().unwrap_or_default())).collect()
}

fn paired<'t, 'l>(
    one: &'t [Text<'l>],
    other: &'t [Text<'l>],
    names: &Names,
) -> Result<impl Iterator<Item = (&'t Text<'l>, &'t Text<'l>)> + use<'t, 'l>> {
    if !one.iter().map(|file| file.0).eq(other.iter().map(|file| file.0)) {
        let message =
            format!("{} decides the path of a file, or whether there is one", described(names));
        return Err(Error::new(message).help("it may only stand in a file's text"));
    }
    Ok(one.iter().zip(other))
}

/// What `other`, in which `names` have other values, has at each of their places.
fn values<'t>(
    file: &Text,
    holes: &[Hole],
    names: &Names,
    other: &Text<'t>,
) -> Option<BTreeMap<usize, &'t str>> {
    let changing = || holes.iter().enumerate().filter(|(_, hole)| !hole.names.is_disjoint(names));
    let pieces = placeholder::around(file.1, changing().map(|(_, hole)| hole.range.clone()));
    let values = placeholder::between(&pieces, other.1).filter(|_| file.0 == other.0)?;
    Some(changing().map(|(at, _)| at).zip(values).collect())
}

/// The part of each line that differs. `None` says that whole lines come and go.
fn differences(one: &str, other: &str) -> Option<Vec<Range<usize>>> {
    if one.matches('\n').count() != other.matches('\n').count() {
        return None;
    }
    let (mut ranges, mut offset) = (Vec::new(), 0);
    for (line, other) in one.split('\n').zip(other.split('\n')) {
        if line != other {
            let same = |(a, b): (char, char)| (a == b).then(|| a.len_utf8());
            let start: usize = line.chars().zip(other.chars()).map_while(same).sum();
            let backwards = line[start..].chars().rev().zip(other[start..].chars().rev());
            let end = line.len() - backwards.map_while(same).sum::<usize>();
            // Two hashes may start or end alike, and so may Base64, with its padding.
            let start = line[..start].trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
            let after = line[end..].trim_start_matches(|c: char| c.is_ascii_alphanumeric());
            ranges.push(offset + start..offset + line.len() - after.trim_start_matches('=').len());
        }
        offset += line.len() + 1;
    }
    Some(ranges)
}

/// Makes one of the places that overlap.
fn united(mut holes: Vec<Hole>) -> Vec<Hole> {
    holes.sort_by_key(|hole| hole.range.start);
    holes.dedup_by(|next, earlier| {
        let overlaps = next.range.start <= earlier.range.end;
        if overlaps {
            earlier.range.end = earlier.range.end.max(next.range.end);
            earlier.names.append(&mut next.names);
        }
        overlaps
    });
    holes
}

fn described(names: &Names) -> String {
    match names.iter().filter(|name| **name != CHANCE).collect::<Vec<_>>() {
        secrets if secrets.is_empty() => "a random value".to_owned(),
        secrets => format!("the secret {}", listed(secrets)),
    }
}

fn decides(names: &Names, path: &TreePath) -> Error {
    Error::new(format!(
        "{} decides more of `{path}` than its own place, as in a condition",
        described(names)
    ))
    .help("updates do not have it, so a template may only print it, with any filters")
}
