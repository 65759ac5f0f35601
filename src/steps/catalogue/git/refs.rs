//! A repository's branches and tags, and which of them a `#REF` means.

use std::collections::BTreeMap;

use nodejs_semver::Range;
use pep440_rs::Version;

use crate::support::error::{Error, Result, listed};

const TAGS: &str = "refs/tags/";

/// The commit of each ref, by its full name.
pub struct Refs(BTreeMap<String, String>);

/// A tag that is a version and no pre-release, such as `v1.2.0` or `2`.
pub struct Release<'a> {
    pub tag: &'a str,
    pub commit: &'a str,
    pub version: Version,
}

impl Refs {
    /// Reads what `git ls-remote` prints, where an annotated tag's commit follows the tag.
    pub fn parse(listing: &str) -> Self {
        let lines = listing.lines().filter_map(|line| line.split_once('\t'));
        Self(
            lines
                .map(|(commit, name)| (name.trim_end_matches("^{}").into(), commit.into()))
                .collect(),
        )
    }

    /// The full name and commit of a ref, or else of the newest release in a range.
    pub fn find(&self, reference: &str) -> Result<Option<(String, &str)>> {
        let names = ["", "refs/", TAGS, "refs/heads/"].map(|prefix| format!("{prefix}{reference}"));
        if let Some((name, commit)) = names.iter().find_map(|name| self.0.get_key_value(name)) {
            return Ok(Some((name.clone(), commit)));
        }
        if !is_range(reference) {
            return Ok(None);
        }
        let range = Range::parse(reference.replace(',', " ")).map_err(|_| {
            Error::new(format!("`{reference}` is not a version range"))
                .help("write one like `^2`, `~2.1` or `>=2.1 <4`")
        })?;
        let releases = self.releases();
        match releases.iter().rfind(|release| release.is_in(&range)) {
            Some(release) => Ok(Some((format!("{TAGS}{}", release.tag), release.commit))),
            None => Err(Error::new(format!("no tag is in the range `{reference}`")).help(
                match releases.iter().rev().take(5).map(|release| release.tag).collect::<Vec<_>>() {
                    newest if newest.is_empty() => "tag a release, such as `v1.0.0`".to_owned(),
                    newest => format!("the newest releases are {}", listed(newest)),
                },
            )),
        }
    }

    pub fn unknown(&self, reference: &str) -> Error {
        let names = self.0.keys();
        let short =
            names.filter_map(|name| name.strip_prefix(TAGS).or(name.strip_prefix("refs/heads/")));
        Error::new(format!("it has no tag, branch or commit `{reference}`"))
            .suggest(reference, short)
    }

    /// Each tag with its commit.
    pub fn tags(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, commit)| Some((name.strip_prefix(TAGS)?, &**commit)))
    }

    /// Oldest first. Of `v2` and `v2.0.0`, the longer one counts as the newer.
    pub fn releases(&self) -> Vec<Release<'_>> {
        let tags = self.tags();
        let releases = tags
            .filter_map(|(tag, commit)| Some(Release { tag, commit, version: tag.parse().ok()? }));
        let mut releases: Vec<_> = releases.filter(|release| release.version.is_stable()).collect();
        releases.sort_by(|a, b| (&a.version, a.tag.len()).cmp(&(&b.version, b.tag.len())));
        releases
    }

    pub fn release_at(&self, commit: &str) -> Option<Release<'_>> {
        self.releases().into_iter().rfind(|release| release.commit == commit)
    }

    /// The newest release, if a tag or a range holds `reference` back from it.
    pub fn release_beyond(&self, reference: &str) -> Option<Release<'_>> {
        let (name, commit) = self.find(reference).ok()??;
        let mut version: Version = name.strip_prefix(TAGS)?.parse().ok()?;
        // A moving tag such as `v1` stands for the release at its commit.
        version = self.release_at(commit).map_or(version.clone(), |at| at.version.max(version));
        self.releases().pop().filter(|newest| newest.version > version)
    }
}

impl Release<'_> {
    fn is_in(&self, range: &Range) -> bool {
        let part = |index: usize| self.version.release().get(index).copied().unwrap_or(0);
        // To PEP 440 `1.0.0-1` comes after `1.0.0`; to ranges it is a pre-release.
        !self.tag.contains('-')
            && range.satisfies(&nodejs_semver::Version::from((part(0), part(1), part(2))))
    }
}

/// A bare `2` or `v2` is a name, so that a missing tag is reported and not taken for another.
fn is_range(reference: &str) -> bool {
    reference.starts_with(['^', '~', '>', '<', '=', '*'])
        || reference.ends_with(".x")
        || reference.ends_with(".*")
}
