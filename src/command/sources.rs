//! A project's sources: from its record into the catalogue, and back.

use std::path::Path;

use crate::catalogue::{Catalogue, Location, Source};
use crate::error::{Error, Result};
use crate::record::{Record, RecordedSource};
use crate::resolve::Selection;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pins {
    Keep,
    Move,
}

/// The sources named now, over the recorded ones that still supply something.
pub fn catalogue(named: &[String], record: &Record, root: &Path, pins: Pins) -> Result<Catalogue> {
    let mut catalogue = Catalogue::open(named)?;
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
        catalogue.add_fallback_source(source.map_err(moved)?)?;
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
    let here = crate::disk::resolved(Path::new("."));
    match super::locate::nearest(&here, Record::exists_in) {
        Some(root) => catalogue(named, &Record::read(root)?, root, Pins::Keep),
        None => Catalogue::open(named),
    }
}

/// The sources that supply a chosen blueprint, and a notice for each of the others.
pub fn to_record(
    catalogue: &Catalogue,
    selection: &Selection,
    root: &Path,
) -> (Vec<RecordedSource>, Vec<String>) {
    let (mut recorded, mut notices) = (Vec::new(), Vec::new());
    for (index, Source { location, commit, .. }) in catalogue.sources.iter().enumerate() {
        let supplied = selection.entries.iter().filter(|entry| entry.source == Some(index));
        let supplies: Vec<String> = supplied.map(|entry| entry.id.clone()).collect();
        if supplies.is_empty() {
            notices.push(format!("no blueprint from {location} is in use; choose them by id"));
        } else {
            let from = location.seen_from(root);
            recorded.push(RecordedSource { from, commit: commit.clone(), supplies });
        }
    }
    (recorded, notices)
}
