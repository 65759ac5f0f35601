//! A project's sources: from its record into the catalogue, and back.

use std::path::Path;

use serde::Serialize;

use crate::formats::record::{Record, RecordedSource};
use crate::steps::catalogue::foreign::{Destination, Provenance};
use crate::steps::catalogue::{Catalogue, Location, Source, without_secret};
use crate::steps::resolve::Selection;
use crate::support::error::{Error, Result, listed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pins {
    Keep,
    Move,
}

/// The sources named now, over the recorded ones that still supply something.
pub fn catalogue(named: &[String], record: &Record, root: &Path, pins: Pins) -> Result<Catalogue> {
    let mut catalogue = Catalogue::open(named)?;
    catalogue.enter(Destination { root: root.to_owned(), ..Destination::default() });
    for RecordedSource { from, commit, supplies } in &record.sources {
        if supplies.iter().all(|id| catalogue.has_in_source(id)) {
            continue;
        }
        let pinned = commit.as_deref().filter(|_| pins == Pins::Keep);
        let moved = |error: Error| {
            let error = error.context(format!("the project's source `{from}`"));
            error.help("if it has moved, run `groundplan update --from NEW_PLACE`")
        };
        let source = Location::parse(from, root).and_then(|at| Source::open(at, pinned));
        catalogue.add_source(source.map_err(moved)?, &Provenance::default())?;
    }
    for id in &record.blueprints {
        if catalogue.find(id)?.is_none() {
            return Err(Error::new(format!("the project's blueprint `{id}` is in none of its sources")).help(
                "name its new place with `--from`, or take it out of .groundplan/project.yaml and run `update`",
            ));
        }
    }
    Ok(catalogue)
}

/// The catalogue as a command in the current folder would see it.
pub fn catalogue_here(named: &[String]) -> Result<Catalogue> {
    let here = crate::support::disk::resolved(Path::new("."));
    match super::locate::nearest(&here, Record::exists_in) {
        Some(root) => catalogue(named, &Record::read(root)?, root, Pins::Keep),
        None => Catalogue::open(named),
    }
}

/// `update --to`: moves the one git source that is named now, or else the project's one.
pub fn catalogue_at(
    reference: &str,
    named: &[String],
    record: &Record,
    root: &Path,
) -> Result<Catalogue> {
    let (mut named, mut record) = (named.to_vec(), record.clone());
    let (base, sources): (_, Vec<&mut String>) = match named.is_empty() {
        true => (root, record.sources.iter_mut().map(|source| &mut source.from).collect()),
        false => (Path::new(""), named.iter_mut().collect()),
    };
    // A source that is gone stays in, so that the error is about that.
    let has_refs =
        |source: &&mut String| Location::parse(source, base).map_or(true, |at| at.has_refs());
    let mut sources: Vec<&mut String> = sources.into_iter().filter(has_refs).collect();
    match &mut sources[..] {
        [source] => {
            **source = format!("{}#{reference}", source.split('#').next().unwrap_or_default())
        }
        [] => {
            return Err(Error::new("there is no git source for `--to` to move")
                .help("name one with `--from GIT_URL#REF`"));
        }
        several => {
            let shown = several.iter().map(|source| without_secret(source));
            return Err(Error::new(format!("`--to` could move any of {}", listed(shown)))
                .help("name the one that you mean with `--from`"));
        }
    }
    catalogue(&named, &record, root, Pins::Move)
}

/// Where a command takes one of the project's sources.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceMove {
    /// As the record has it.
    pub source: String,
    /// For `git clone`.
    pub url: Option<String>,
    /// The commits before and after. A folder has none.
    pub from: Option<String>,
    pub to: Option<String>,
    pub from_tag: Option<String>,
    pub to_tag: Option<String>,
}

impl SourceMove {
    pub(super) fn staying(recorded: &RecordedSource) -> Self {
        let (from, to) = (recorded.commit.clone(), recorded.commit.clone());
        Self { source: recorded.from.clone(), from, to, ..Self::default() }
    }

    fn of(source: &Source, recorded: &RecordedSource, before: Option<&Record>) -> Self {
        let is_same =
            |old: &&RecordedSource| old.supplies.iter().any(|id| recorded.supplies.contains(id));
        let from = before.and_then(|old| old.sources.iter().find(is_same)?.commit.clone());
        let [from_tag, to_tag] =
            [&from, &source.commit].map(|commit| source.tag_of(commit.as_ref()?));
        let url = source.commit.as_ref().map(|_| source.address());
        Self { url, from, from_tag, to_tag, ..Self::staying(recorded) }
    }

    fn remark(&self) -> Option<String> {
        let (url, from, to) = (self.url.as_ref()?, self.from_tag.as_ref()?, self.to_tag.as_ref()?);
        (from != to).then(|| format!("{url} goes from {from} to {to}"))
    }
}

/// The sources that supply a chosen blueprint.
#[derive(Default)]
pub struct InUse {
    pub sources: Vec<RecordedSource>,
    pub moves: Vec<SourceMove>,
    /// Notices of the releases that an existing project takes, and of those that it does not.
    pub remarks: Vec<String>,
    /// A notice for each of the other sources.
    pub unused: Vec<String>,
}

impl InUse {
    pub fn of(
        catalogue: &Catalogue,
        selection: &Selection,
        root: &Path,
        before: Option<&Record>,
    ) -> Self {
        let mut in_use = Self::default();
        for (index, source) in catalogue.sources.iter().enumerate() {
            let Source { location, commit, .. } = source;
            let supplied = selection.entries.iter().filter(|entry| entry.source == Some(index));
            let supplies: Vec<String> = supplied.map(|entry| entry.id.clone()).collect();
            if supplies.is_empty() {
                in_use
                    .unused
                    .push(format!("no blueprint from {location} is in use; choose them by id"));
                continue;
            }
            let recorded =
                RecordedSource { from: location.seen_from(root), commit: commit.clone(), supplies };
            let moved = SourceMove::of(source, &recorded, before);
            let newer = before.and_then(|_| source.newer_release()).map(|tag| {
                format!("there is a newer release than {location}; `groundplan update --to {tag}` takes it")
            });
            in_use.remarks.extend(moved.remark().into_iter().chain(newer));
            in_use.sources.push(recorded);
            in_use.moves.push(moved);
        }
        in_use
    }
}
