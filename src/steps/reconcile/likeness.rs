//! Finds where the text of a dropped file has gone, in time that grows with the text alone.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::formats::tree::{File, TreePath};

/// The share of their text that two files have in common to count as one, as in git.
const ALIKE: f64 = 0.5;
/// Two shares that are closer than this do not tell two files apart.
const MARGIN: f64 = 0.05;
/// A file counts as split up once this share of it has gone to other files than its successor.
const SPLIT: f64 = 0.15;
/// A line that more files have says nothing about which is which.
const MOST_HOLDERS: usize = 16;
/// Shorter lines, such as `else:`, turn up in any file.
const TELLING_LINE: usize = 12;

/// A file as the bytes that each of its lines takes up, by the line's hash.
pub struct Outline<'a> {
    pub path: &'a TreePath,
    lines: HashMap<u64, usize>,
    size: usize,
    hash: u64,
}

impl<'a> Outline<'a> {
    pub fn of(path: &'a TreePath, file: &File) -> Self {
        let hash = file.content.hash() as u64;
        let mut lines = HashMap::new();
        match file.text() {
            Some(text) => {
                for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                    *lines.entry(xxh3_64(line.as_bytes())).or_default() += line.len();
                }
            }
            None => _ = lines.insert(hash, 1),
        }
        Self { path, size: lines.values().sum(), lines, hash }
    }

    /// Only the lines that it has gained since `last`.
    pub fn gained_since(mut self, last: &Self) -> Self {
        self.lines.retain(|line, _| !last.lines.contains_key(line));
        self
    }

    fn likeness(&self, other: &Self) -> f64 {
        let shared =
            |(line, size): (&u64, &usize)| other.lines.get(line).map_or(0, |s| *s.min(size));
        self.lines.iter().map(shared).sum::<usize>() as f64
            / self.size.max(other.size).max(1) as f64
    }

    /// Its content as a whole and each ending of its path, which find a file of common lines.
    fn other_keys(&self) -> impl Iterator<Item = u64> {
        let path = self.path.as_str();
        let endings = self.path.folders().map(|folder| &path[folder.len() + 1..]).chain([path]);
        endings.map(|ending| !xxh3_64(ending.as_bytes())).chain([self.hash])
    }
}

/// Files, by what is in them.
pub struct Index<'a> {
    files: &'a [Outline<'a>],
    holders: HashMap<u64, Vec<usize>>,
}

/// One file that may be another's successor, or its predecessor.
#[derive(Clone, Copy)]
struct Candidate {
    index: usize,
    likeness: f64,
    /// How many parts the two paths end with alike.
    same_ending: usize,
}

pub enum Match {
    One(usize),
    /// Several fit about as well, or another dropped file fits the best one as well.
    Tie(Vec<usize>),
    None,
}

impl<'a> Index<'a> {
    pub fn new(files: &'a [Outline<'a>]) -> Self {
        let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
        for (index, file) in files.iter().enumerate() {
            for key in file.lines.keys().copied().chain(file.other_keys()) {
                let holders = holders.entry(key).or_default();
                if holders.len() <= MOST_HOLDERS {
                    holders.push(index);
                }
            }
        }
        Self { files, holders }
    }

    fn holders(&self, key: u64) -> &[usize] {
        self.holders.get(&key).filter(|all| all.len() <= MOST_HOLDERS).map_or(&[], Vec::as_slice)
    }

    /// The successor of each old file, among the files that `may_pair` with it.
    pub fn successors(
        &self,
        old: &[Outline],
        may_pair: impl Fn(usize, usize) -> bool + Sync,
    ) -> Vec<Match> {
        let candidates_of = |(at, old)| self.candidates(old, |new| may_pair(at, new));
        let candidates: Vec<Vec<Candidate>> =
            old.par_iter().enumerate().map(candidates_of).collect();
        let leaders: Vec<Vec<Candidate>> = candidates.into_iter().map(leading).collect();
        let mut suitors: HashMap<usize, Vec<Candidate>> = HashMap::new();
        for (index, leaders) in leaders.iter().enumerate() {
            for new in leaders {
                suitors.entry(new.index).or_default().push(Candidate { index, ..*new });
            }
        }
        let suitors: HashMap<usize, Vec<Candidate>> =
            suitors.into_iter().map(|(new, suitors)| (new, leading(suitors))).collect();
        let verdict = |(index, leaders): (usize, Vec<Candidate>)| match leaders[..] {
            [] => Match::None,
            [new] if matches!(suitors[&new.index][..], [only] if only.index == index) => {
                Match::One(new.index)
            }
            _ => Match::Tie(leaders.iter().map(|new| new.index).collect()),
        };
        leaders.into_iter().enumerate().map(verdict).collect()
    }

    fn candidates(&self, old: &Outline, may_pair: impl Fn(usize) -> bool) -> Vec<Candidate> {
        let lines = old.lines.iter().map(|(line, size)| (*line, *size));
        let mut votes: BTreeMap<usize, usize> = BTreeMap::new();
        for (key, weight) in lines.chain(old.other_keys().map(|key| (key, old.size))) {
            self.holders(key).iter().for_each(|new| *votes.entry(*new).or_default() += weight);
        }
        let mut votes: Vec<(usize, usize)> =
            votes.into_iter().filter(|(new, _)| may_pair(*new)).collect();
        votes.sort_by_key(|(_, weight)| std::cmp::Reverse(*weight));
        let candidate = |&(index, _): &(usize, usize)| {
            let new = &self.files[index];
            let parts = old.path.as_str().rsplit('/').zip(new.path.as_str().rsplit('/'));
            let same_ending = parts.take_while(|(one, other)| one == other).count();
            Candidate { index, likeness: old.likeness(new), same_ending }
        };
        votes.iter().take(MOST_HOLDERS).map(candidate).filter(|new| new.likeness >= ALIKE).collect()
    }

    /// The files that took over a fair part of `old`, leaving out what `successor` has kept.
    pub fn heirs(&self, old: &Outline, successor: Option<&Outline>) -> Vec<&'a TreePath> {
        let is_kept = |line: &u64| successor.is_some_and(|new| new.lines.contains_key(line));
        let (mut shares, mut total) = (BTreeMap::<usize, usize>::new(), 0);
        for (line, size) in &old.lines {
            if *size >= TELLING_LINE.min(old.size / 10) && !is_kept(line) {
                let holders: HashSet<&usize> = self.holders(*line).iter().collect();
                total += if holders.is_empty() { 0 } else { *size };
                holders.into_iter().for_each(|new| *shares.entry(*new).or_default() += size);
            }
        }
        let most = shares.values().copied().max().unwrap_or(0);
        let is_split = total as f64 >= old.size as f64 * SPLIT;
        let heirs = shares.into_iter().filter(|(_, share)| is_split && *share * 4 >= most);
        heirs.map(|(new, _)| self.files[new].path).collect()
    }
}

/// The best candidates: those nearest in text, and of them those nearest in name.
fn leading(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let best = candidates.iter().map(|one| one.likeness).fold(0.0, f64::max);
    candidates.retain(|one| one.likeness >= best - MARGIN);
    let rank = |one: &Candidate| (one.same_ending, one.likeness == 1.0);
    let best = candidates.iter().map(rank).max();
    candidates.retain(|one| Some(rank(one)) == best);
    candidates
}
