//! A project has one base, which may build on others.

use super::Selection;
use crate::formats::blueprint::Kind;
use crate::steps::catalogue::{Catalogue, Entry};
use crate::support::error::{Error, listed};

/// The stacks that a blueprint is limited to, if any. A base that names no stack has that of the
/// base which it requires.
pub fn stacks_of<'a>(catalogue: &'a Catalogue, entry: &'a Entry) -> Vec<&'a str> {
    let mut chain = vec![entry];
    let mut lowest = entry;
    while lowest.kind == Kind::Base && lowest.stack.is_none() {
        let mut required = lowest.requires.iter().filter_map(|id| catalogue.find(id).ok()?);
        let is_next =
            |base: &&Entry| base.kind == Kind::Base && chain.iter().all(|seen| seen.id != base.id);
        let Some(base) = required.find(is_next) else { break };
        chain.push(base);
        lowest = base;
    }
    lowest.served_stacks()
}

pub fn faults(selection: &Selection) -> Vec<Error> {
    let (bases, mut errors) = (selection.bases(), Vec::new());
    let is_built_on = |base: &Entry| {
        let others = bases.iter().filter(|other| other.id != base.id);
        others.flat_map(|other| &other.requires).any(|need| base.offers(need))
    };
    let chosen: Vec<&Entry> = bases.iter().copied().filter(|base| !is_built_on(base)).collect();
    if let [one, other, ..] = chosen.as_slice() {
        let message = format!("`{}` and `{}` are both bases", one.id, other.id);
        errors.push(Error::new(message).help("a project has one base, chosen with `--base`"));
    }
    for entry in selection.entries.iter().filter(|entry| entry.kind == Kind::Architecture) {
        for base in bases.iter().filter(|base| !supports(base, entry, &selection.entries)) {
            let message = format!("the base `{}` does not support `{}`", base.id, entry.id);
            let help = format!("it supports {}", listed(&base.supports_architectures));
            errors.push(base.fault("supportsArchitectures", message).help(help));
        }
    }
    errors
}

/// A base that supports an architecture also supports those that it is built on.
fn supports(base: &Entry, architecture: &Entry, all: &[&Entry]) -> bool {
    let builds_on_it = |other: &&Entry| {
        other.kind == Kind::Architecture
            && other.id != architecture.id
            && other.requires.iter().any(|need| architecture.offers(need))
            && base.supports_architectures.contains(&other.id)
    };
    base.supports_architectures.is_empty()
        || base.supports_architectures.contains(&architecture.id)
        || all.iter().any(builds_on_it)
}
