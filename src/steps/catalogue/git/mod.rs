//! Fetches a source with the user's own git. The cache holds one folder per commit.
//!
//! A command asks each repository for its refs once, and fetches each commit that it lacks once,
//! however many projects it works on.

mod refs;
mod scratch;
pub mod url;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use etcetera::BaseStrategy;
pub use refs::Refs;
use scratch::Scratch;

use crate::support::error::{Error, IoContext, Result};
use crate::support::progress::Task;
use crate::support::{disk, git};

static LISTED: Memo<Arc<Refs>> = Memo::new();
static FETCHED: Memo<Checkout> = Memo::new();
static DESCRIBED: Memo<String> = Memo::new();

pub struct Remote {
    url: String,
    /// False for a URL that a repository named. git keeps those off this machine's own folders.
    is_from_user: bool,
}

#[derive(Clone)]
pub struct Checkout {
    pub folder: PathBuf,
    pub commit: String,
}

impl Remote {
    pub fn new(address: &str) -> Self {
        let url = match url::is_remote(address) {
            true => url::in_full(address),
            false => disk::resolved(Path::new(address)).to_string_lossy().into_owned(),
        };
        Self { url, is_from_user: true }
    }

    /// What others can give to git: in full, and with no password.
    pub fn shown(&self) -> String {
        url::without_secret(&self.url)
    }

    pub fn refs(&self) -> Result<Arc<Refs>> {
        LISTED.get_or_make(&self.url, || {
            let _task = self.task();
            // With a repository that is not there, git reads no settings of the current folder's.
            let listing =
                self.run(&cache_folder()?.join("none"), &["ls-remote", "--", &self.url])?;
            Ok(Arc::new(Refs::parse(&listing)))
        })
    }

    /// The refs, if this command has had to ask for them.
    pub fn known_refs(&self) -> Option<Arc<Refs>> {
        LISTED.get(&self.url)
    }

    /// The files of a commit, a ref, or the newest release in a range.
    pub fn checkout(&self, reference: &str) -> Result<Checkout> {
        if is_commit(reference) {
            return self.fetch(reference, reference);
        }
        let refs = self.refs()?;
        match refs.find(reference)? {
            Some((name, commit)) => self.fetch(&name, commit),
            None if may_name_commit(reference) => self.fetch(reference, reference),
            None => Err(refs.unknown(reference)),
        }
    }

    fn fetch(&self, name: &str, commit: &str) -> Result<Checkout> {
        FETCHED.get_or_make(&format!("{}#{commit}", self.url), || {
            let cache = cache_folder()?;
            if is_commit(commit) && cache.join(commit).is_dir() {
                return Ok(Checkout { folder: cache.join(commit), commit: commit.to_owned() });
            }
            let scratch = Scratch::new(self, &cache)?;
            let commit = scratch.fetch(name)?;
            let (files, folder) = (scratch.path("files"), cache.join(&commit));
            if !folder.is_dir() {
                scratch.extract(&commit, &files, 0)?;
                // Losing the race to another command leaves the same files in place.
                if let Err(cause) = fs::rename(&files, &folder)
                    && !folder.is_dir()
                {
                    return Err(Error::io("create", &folder, cause));
                }
            }
            Ok(Checkout { folder, commit })
        })
    }

    /// What `git describe --tags --always` says of a commit.
    ///
    /// That takes the whole history, so the answer is kept until the repository's tags change.
    pub fn describe(&self, commit: &str) -> Result<String> {
        DESCRIBED.get_or_make(&format!("{}#{commit}", self.url), || {
            let cache = cache_folder()?;
            let kept_in = cache.join(format!("{commit}.{:x}", hash(&self.shown())));
            let kept = fs::read_to_string(&kept_in).unwrap_or_default();
            let kept = kept.split_once(' ');
            if let (Some((_, name)), None) = (kept, self.known_refs()) {
                return Ok(name.to_owned());
            }
            let refs = self.refs()?;
            let tags: String = refs.tags().flat_map(|(tag, at)| [tag, " ", at]).collect();
            let tags = format!("{:x}", hash(&tags));
            let here: Vec<_> = refs.tags().filter(|(_, at)| *at == commit).collect();
            let name = match (kept, &here[..]) {
                (Some((then, name)), _) if then == tags => return Ok(name.to_owned()),
                (_, [(tag, _)]) => (*tag).to_owned(),
                _ => self.describe_from_history(&cache, commit)?,
            };
            let draft = tempfile::NamedTempFile::new_in(&cache).doing("write to", &cache)?;
            fs::write(&draft, format!("{tags} {name}")).doing("write", &kept_in)?;
            draft.persist(&kept_in).doing("write", &kept_in).map(|_| name)
        })
    }

    fn describe_from_history(&self, cache: &Path, commit: &str) -> Result<String> {
        let scratch = Scratch::new(self, cache)?;
        scratch.fetch_history()?;
        let describe = || scratch.run(&["describe", "--tags", "--always", &format!("{commit}^0")]);
        // A commit on no branch, such as a pull request's, has to be asked for.
        describe().or_else(|_| {
            scratch.run(&["fetch", "--quiet", "--", &self.url, commit]).and_then(|_| describe())
        })
    }

    fn is_local(&self) -> bool {
        !url::is_remote(&self.url) || self.url.starts_with("file://")
    }

    fn task(&self) -> Task {
        Task::begin(format!("fetching {}", self.shown()))
    }

    fn run(&self, repository: &Path, arguments: &[&str]) -> Result<String> {
        let mut command = git::command();
        command.arg("--git-dir").arg(repository);
        // The files must come out as they were committed, and a stalled server must not hang us.
        for setting in
            ["core.autocrlf=false", "core.eol=lf", "http.lowSpeedLimit=1", "http.lowSpeedTime=30"]
        {
            command.args(["-c", setting]);
        }
        // Nothing may go on working in a repository that is about to be deleted.
        command.args(["-c", "maintenance.auto=false"]);
        if !self.is_from_user {
            command.env("GIT_PROTOCOL_FROM_USER", "0");
        }
        git::output(command.args(arguments))
            .map_err(|error| Error::new(error.to_string().replace(&self.url, &self.shown())))
    }
}

/// Results by key, each worked out once. A thread that wants one that is under way waits for it.
struct Memo<T>(Mutex<BTreeMap<String, Arc<OnceLock<Result<T>>>>>);

impl<T: Clone> Memo<T> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn slot(&self, key: &str) -> Arc<OnceLock<Result<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key.into()).or_default().clone()
    }

    fn get_or_make(&self, key: &str, make: impl FnOnce() -> Result<T>) -> Result<T> {
        self.slot(key).get_or_init(make).clone()
    }

    fn get(&self, key: &str) -> Option<T> {
        self.slot(key).get()?.clone().ok()
    }
}

fn cache_folder() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy().map(|folders| folders.cache_dir());
    let base = base.map_err(|cause| Error::new(format!("there is no cache folder: {cause}")))?;
    let cache = base.join("groundplan").join("commits");
    fs::create_dir_all(&cache)
        .doing("create", &cache)
        .map_err(|error| error.help("set XDG_CACHE_HOME to a folder that you can write to"))?;
    Ok(cache)
}

fn hash(text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes())
}

pub fn is_commit(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// A short commit, alone or as `git describe` ends: `v1.2-3-gabc1234`.
fn may_name_commit(text: &str) -> bool {
    let short = text.rsplit_once("-g").map_or(text, |(_, short)| short);
    short.len() >= 4 && short.chars().all(|c| c.is_ascii_hexdigit())
}
