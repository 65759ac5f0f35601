//! Version ranges as npm, cargo and Python write them, compared as sets of versions.
//!
//! Only release numbers count: `2.0.0-beta.1` is taken for `2.0.0`.

use std::ops::Bound;
use std::str::FromStr;
use std::sync::LazyLock;

use pep440_rs::{Version, VersionSpecifiers, release_specifiers_to_ranges};
use regex_lite::Regex;
use version_ranges::Ranges;

/// The operator and the version of a clause that sets a minimum.
static MINIMUM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<operator>(?:^|>=|~=|[>^~])\s*)\d[\w.*-]*").expect("the pattern is valid")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Npm,
    Cargo,
    /// PEP 440, with Poetry's `^`, `~`, `||` and bare versions.
    Python,
}

/// How a project's range stands to the one that a blueprint needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Also said of what is no range, such as `workspace:*`, a repository or a tag.
    Meets,
    /// It meets the need, and starts higher.
    StartsHigher,
    /// It allows needed versions, but older ones too.
    StartsLower,
    AllNewer,
    AllOlder,
}

impl Standing {
    pub fn overlaps(self) -> bool {
        !matches!(self, Self::AllNewer | Self::AllOlder)
    }
}

impl Syntax {
    pub fn compare(self, has: &str, needs: &str) -> Standing {
        let (Some(has), Some(needs)) = (self.parse(has), self.parse(needs)) else {
            return Standing::Meets;
        };
        match (has.is_disjoint(&needs), lowest(&has).cmp(&lowest(&needs))) {
            (true, order) if order.is_gt() => Standing::AllNewer,
            (true, _) => Standing::AllOlder,
            (false, order) if order.is_lt() => Standing::StartsLower,
            (false, order) if order.is_gt() => Standing::StartsHigher,
            (false, _) => Standing::Meets,
        }
    }

    /// The numbers of the lowest version in a range. There are none if it has no minimum.
    pub fn minimum(self, range: &str) -> Vec<u64> {
        let versions = self.parse(range);
        versions.as_ref().and_then(lowest).map(|low| low.release().to_vec()).unwrap_or_default()
    }

    pub fn is_one_version(self, range: &str) -> bool {
        self.parse(range).is_some_and(|versions| versions.as_singleton().is_some())
    }

    /// `has` without the versions that are too old for `needs`, spelt as like `has` as it can be.
    pub fn raise(self, has: &str, needs: &str) -> String {
        self.raise_in_place(has, needs).unwrap_or_else(|| needs.to_owned())
    }

    fn raise_in_place(self, has: &str, needs: &str) -> Option<String> {
        let (allowed, needed) = (self.parse(has)?, self.parse(needs)?);
        if needed.subset_of(&allowed) {
            return None;
        }
        let both = allowed.intersection(&needed);
        let minimum = lowest(&both)?;
        let new_enough = Ranges::higher_than(minimum.clone());
        let mut alternatives = Vec::new();
        for alternative in has.split("||").map(str::trim) {
            let left = self.parse(alternative)?.intersection(&new_enough);
            let and = if self == Self::Npm { " " } else { "," };
            let spellings = [
                alternative.to_owned(),
                MINIMUM.replace(alternative, format!("${{operator}}{minimum}")).into_owned(),
                format!("^{minimum}"),
                format!("{alternative}{and}>={minimum}"),
            ];
            // Only Poetry reads a caret in a Python range.
            let is_readable =
                |text: &String| self != Self::Python || has.contains('^') || !text.contains('^');
            let is_right = |text: &String| self.parse(text).as_ref() == Some(&left);
            if !left.is_empty() {
                alternatives.push(spellings.into_iter().filter(is_readable).find(is_right)?);
            }
        }
        Some(alternatives.join(" || "))
    }

    fn parse(self, range: &str) -> Option<Ranges<Version>> {
        let pep440 = match self {
            Self::Npm => npm_as_pep440(range)?,
            Self::Cargo => npm_as_pep440(&cargo_as_npm(range))?,
            Self::Python => range.to_owned(),
        };
        pep440.split("||").try_fold(Ranges::empty(), |all, alternative| {
            let clauses = alternative.split(',').map(str::trim).filter(|clause| *clause != "*");
            let clauses = clauses.map(poetry_as_pep440).collect::<Option<Vec<_>>>()?;
            let specifiers = VersionSpecifiers::from_str(&clauses.join(",")).ok()?;
            Some(all.union(&release_specifiers_to_ranges(specifiers)))
        })
    }
}

fn lowest(versions: &Ranges<Version>) -> Option<&Version> {
    match versions.bounding_range()?.0 {
        Bound::Included(version) | Bound::Excluded(version) => Some(version),
        Bound::Unbounded => None,
    }
}

/// A parsed npm range prints as plain comparisons, such as `>=1.2.0 <2.0.0-0||3.0.0`.
fn npm_as_pep440(range: &str) -> Option<String> {
    let parsed = nodejs_semver::Range::parse(range).ok().filter(|_| !range.contains([':', '/']))?;
    let alternative = |text: &str| {
        let releases = text.split_whitespace().filter_map(|clause| clause.split(['-', '+']).next());
        releases.collect::<Vec<_>>().join(",")
    };
    Some(parsed.to_string().split("||").map(alternative).collect::<Vec<_>>().join("||"))
}

/// Cargo's ranges are npm's, but for commas and an implied caret.
fn cargo_as_npm(range: &str) -> String {
    let comparator = |part: &str| {
        let part = part.replace(' ', "");
        let is_bare = part.starts_with(|first: char| first.is_ascii_digit()) && !part.contains('*');
        if is_bare { format!("^{part}") } else { part }
    };
    range.split(',').map(comparator).collect::<Vec<_>>().join(" ")
}

fn poetry_as_pep440(clause: &str) -> Option<String> {
    let Some(lowest) = clause.strip_prefix(['^', '~']).filter(|rest| !rest.starts_with('=')) else {
        let is_bare = clause.starts_with(|first: char| first.is_ascii_digit());
        return Some(if is_bare { format!("=={clause}") } else { clause.to_owned() });
    };
    let version = Version::from_str(lowest.trim()).ok()?;
    let release = version.release();
    let first_nonzero = release.iter().position(|part| *part != 0).unwrap_or(usize::MAX);
    let fixed = if clause.starts_with('^') { first_nonzero } else { 1 }.min(release.len() - 1);
    Some(format!(">={version},=={}.*", Version::new(&release[..=fixed])))
}
