//! Where `--from` points.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Store, git};
use crate::error::{Error, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    Folder(PathBuf),
    /// `url` is as the user gave it and may hold a password; `Display` leaves that out.
    Git {
        url: String,
        reference: Option<String>,
    },
}

#[derive(Debug)]
pub struct Source {
    pub location: Location,
    pub commit: Option<String>,
    pub store: Store,
}

impl Location {
    /// Reads `FOLDER` or `GIT_URL[#REF]`. Relative paths start at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let (address, reference) = text.split_once('#').unwrap_or((text, ""));
        let reference = Some(reference.to_owned()).filter(|reference| !reference.is_empty());
        let (whole, repository) = (base.join(text), base.join(address));
        let is_bare = repository.join("HEAD").is_file() && repository.join("objects").is_dir();
        if whole.is_dir() && !is_bare {
            // A record's `../blueprints` is shown as the folder that it names.
            Ok(Self::Folder(if base.is_absolute() { crate::disk::resolved(&whole) } else { whole }))
        } else if is_remote(address) {
            Ok(Self::Git { url: address.to_owned(), reference })
        } else if repository.is_dir() {
            Ok(Self::Git { url: repository.to_string_lossy().into_owned(), reference })
        } else {
            Err(Error::new(format!("the source {} is not a folder", whole.display()))
                .help("`--from` takes a folder of blueprints, or GIT_URL[#REF]"))
        }
    }

    /// What a record holds: no password, and a local path only as seen from the project.
    pub fn seen_from(&self, project: &Path) -> String {
        let relative = |path: &Path| {
            let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let relative = pathdiff::diff_paths(&path, project).unwrap_or(path);
            let text = relative.to_string_lossy().replace('\\', "/");
            if text.is_empty() { ".".to_owned() } else { text }
        };
        match self {
            Self::Folder(folder) => relative(folder),
            Self::Git { url, reference } if !is_remote(url) => {
                format!("{}#{}", relative(Path::new(url)), reference.as_deref().unwrap_or("HEAD"))
            }
            Self::Git { .. } => self.to_string(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => write!(formatter, "{}", folder.display()),
            Self::Git { url, reference } => {
                formatter.write_str(&without_secret(url))?;
                reference.iter().try_for_each(|reference| write!(formatter, "#{reference}"))
            }
        }
    }
}

impl Source {
    /// A git source is opened at `pinned`, or else at what its reference names now.
    pub fn open(location: Location, pinned: Option<&str>) -> Result<Self> {
        let (folder, commit) = match &location {
            Location::Folder(folder) => (folder.clone(), None),
            Location::Git { url, reference } => {
                let (folder, commit) = git::checkout(url, reference.as_deref(), pinned)
                    .map_err(|error| error.context(format!("cannot fetch {location}")))?;
                (folder, Some(commit))
            }
        };
        Ok(Self { location, commit, store: Store::at(&folder) })
    }
}

/// git's own rule: a colon before any slash, unless it follows a drive letter.
fn is_remote(address: &str) -> bool {
    address.find([':', '/']).is_some_and(|at| at > 1 && address[at..].starts_with(':'))
}

/// Over HTTP a user name alone is usually a token, so that goes too.
pub(super) fn without_secret(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    let Some((login, _)) = authority.rsplit_once('@') else { return url.to_owned() };
    let after_login = &rest[login.len() + 1..];
    if scheme.starts_with("http") {
        return format!("{scheme}://{after_login}");
    }
    format!("{scheme}://{}@{after_login}", login.split(':').next().unwrap_or(login))
}
