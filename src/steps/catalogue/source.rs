//! Where `--from` points.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Store;
use super::git::{self, Checkout, Remote, url};
use super::store::{is_copier_template, is_in_blueprint};
use crate::support::disk;
use crate::support::error::{Error, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    Folder(PathBuf),
    /// `url` is as the user gave it and may hold a password; `Display` leaves that out.
    Git {
        url: String,
        /// A tag, a branch, a commit or a version range.
        reference: Option<String>,
    },
}

#[derive(Debug)]
pub struct Source {
    pub location: Location,
    /// `None` if the files are those of a folder, as they are now.
    pub commit: Option<String>,
    pub store: Store,
}

impl Location {
    /// Reads `FOLDER` or `GIT_URL[#REF]`. Relative paths start at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let (address, reference) = text.split_once('#').unwrap_or((text, ""));
        let reference = Some(reference.to_owned()).filter(|reference| !reference.is_empty());
        // A record's `../blueprints` is shown as the folder that it names.
        let [whole, repository] = [text, address].map(|path| match base.is_absolute() {
            true => disk::resolved(&base.join(path)),
            false => base.join(path),
        });
        if whole.is_dir() && !is_bare(&repository) {
            Ok(Self::Folder(whole))
        } else if url::is_remote(address) {
            Ok(Self::Git { url: address.to_owned(), reference })
        } else if repository.is_dir() {
            Ok(Self::Git { url: repository.to_string_lossy().into_owned(), reference })
        } else {
            Err(Error::new(format!("the source {} is not a folder or a git URL", whole.display())))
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
            Self::Git { url, .. } if url::is_remote(url) => self.to_string(),
            Self::Git { url, reference: None } if is_bare(Path::new(url)) => {
                relative(Path::new(url))
            }
            Self::Git { url, reference } => {
                format!("{}#{}", relative(Path::new(url)), reference.as_deref().unwrap_or("HEAD"))
            }
        }
    }

    /// Whether it can take a `#REF`, as a folder can that is the top of a repository.
    pub fn has_refs(&self) -> bool {
        match self {
            Self::Folder(folder) => folder.join(".git").exists(),
            Self::Git { .. } => true,
        }
    }

    pub fn reference(&self) -> Option<&str> {
        match self {
            Self::Git { reference, .. } => reference.as_deref(),
            Self::Folder(_) => None,
        }
    }

    fn remote(&self) -> Remote {
        match self {
            Self::Folder(folder) => Remote::new(&disk::resolved(folder).to_string_lossy()),
            Self::Git { url, .. } => Remote::new(url),
        }
    }

    /// The commit that it stands for now. `None` for a folder that is read as it is.
    fn checkout(&self) -> Result<Option<Checkout>> {
        let remote = self.remote();
        // As Copier does, its templates follow their newest release unless a ref is named.
        let newest_release = || -> Result<Option<Checkout>> {
            let refs = remote.refs()?;
            let tag = refs.releases().pop().map(|release| format!("refs/tags/{}", release.tag));
            tag.map(|tag| remote.checkout(&tag)).transpose()
        };
        match self {
            Self::Git { reference: Some(reference), .. } => remote.checkout(reference).map(Some),
            Self::Git { reference: None, .. } => match remote.checkout("HEAD")? {
                head if is_copier_template(&head.folder) => Ok(newest_release()?.or(Some(head))),
                head => Ok(Some(head)),
            },
            Self::Folder(top) if is_copier_template(top) && self.has_refs() => newest_release(),
            Self::Folder(_) => Ok(None),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => write!(formatter, "{}", folder.display()),
            Self::Git { url, reference } => {
                formatter.write_str(&url::without_secret(url))?;
                reference.iter().try_for_each(|reference| write!(formatter, "#{reference}"))
            }
        }
    }
}

impl Source {
    /// A git source is opened at `pinned`, or else at what its reference names now.
    pub fn open(location: Location, pinned: Option<&str>) -> Result<Self> {
        let checkout = match pinned {
            Some(commit) if git::is_commit(commit) => location.remote().checkout(commit).map(Some),
            Some(other) => Err(Error::new(format!("`{other}` is not a commit"))),
            None => location.checkout(),
        };
        let checkout =
            checkout.map_err(|error| error.context(format!("cannot fetch {location}")))?;
        match (checkout, &location) {
            (Some(Checkout { folder, commit }), _) => {
                Ok(Self { location, commit: Some(commit), store: Store::at(&folder) })
            }
            (None, Location::Folder(folder)) => Self::in_folder(folder),
            (None, Location::Git { .. }) => unreachable!("a git source always has a commit"),
        }
    }

    /// A folder's files as they are now, whatever git knows of them.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        check_submodules(folder)?;
        Ok(Self {
            location: Location::Folder(folder.into()),
            commit: None,
            store: Store::at(folder),
        })
    }

    /// The URL or folder that git can be pointed at, with no ref and no password.
    pub fn address(&self) -> String {
        self.location.remote().shown()
    }

    /// What `git describe --tags --always` says of its commit.
    pub fn describe(&self) -> Result<Option<String>> {
        let described = self.commit.as_ref().map(|commit| self.location.remote().describe(commit));
        described
            .transpose()
            .map_err(|error| error.context(format!("cannot fetch {}", self.location)))
    }

    /// The release tag of one of its commits, if this command has seen its tags.
    pub fn tag_of(&self, commit: &str) -> Option<String> {
        Some(self.location.remote().known_refs()?.release_at(commit)?.tag.to_owned())
    }

    /// The newest release, if this command has seen one past the tag or range that it follows.
    pub fn newer_release(&self) -> Option<String> {
        let Location::Git { reference: Some(reference), .. } = &self.location else { return None };
        Some(self.location.remote().known_refs()?.release_beyond(reference)?.tag.to_owned())
    }
}

/// A copy of a folder of a work tree, as it was at a ref of that repository.
pub fn folder_at(folder: &Path, reference: &str) -> Result<PathBuf> {
    let folder = disk::resolved(folder);
    let top = crate::support::git::top_of(&folder);
    let top =
        top.ok_or_else(|| Error::new(format!("{} is in no git repository", folder.display())))?;
    // Only the repository itself knows names such as `HEAD~1` and `origin/main`.
    let commit = crate::support::git::commit_named(top, reference);
    let checkout =
        Remote::new(&top.to_string_lossy()).checkout(commit.as_deref().unwrap_or(reference));
    let checkout = checkout.map_err(|error| {
        error.help("a shallow clone lacks older refs; in GitHub Actions, set `fetch-depth: 0`")
    })?;
    let older = checkout.folder.join(folder.strip_prefix(top).unwrap_or(&folder));
    if !older.is_dir() {
        return Err(Error::new(format!("the repository has no {}", folder.display())));
    }
    Ok(older)
}

fn is_bare(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// A clone leaves submodules as empty folders, and a project would lack their files.
fn check_submodules(folder: &Path) -> Result<()> {
    let folder = disk::resolved(folder);
    let Some(top) = crate::support::git::top_of(&folder) else { return Ok(()) };
    for module in crate::support::git::submodules(top).iter().filter(|module| module.is_wanted) {
        let path = top.join(&module.path);
        let is_empty = path.read_dir().is_ok_and(|mut inside| inside.next().is_none());
        if is_empty && is_in_blueprint(&folder, &path) {
            return Err(Error::new(format!("the submodule {} is not checked out", path.display()))
                .help(format!(
                    "run `git submodule update --init --recursive` in {}",
                    top.display()
                )));
        }
    }
    Ok(())
}
