//! A repository for one fetch. Each has its own, so commands side by side need no lock.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Remote, url};
use crate::support::disk;
use crate::support::error::{Error, IoContext, Result};
use crate::support::git;
use crate::support::progress::Task;

const DEEPEST_SUBMODULE: usize = 8;

pub struct Scratch<'a> {
    remote: &'a Remote,
    folder: tempfile::TempDir,
    _task: Task,
}

impl<'a> Scratch<'a> {
    pub fn new(remote: &'a Remote, cache: &Path) -> Result<Self> {
        let folder = tempfile::tempdir_in(cache).doing("write to", cache)?;
        let scratch = Self { remote, folder, _task: remote.task() };
        scratch.run(&["init", "--quiet", "--bare", "--template="]).map(|_| scratch)
    }

    /// A place on the cache's file system that goes away with the repository.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.remote.run(&self.path("repository"), arguments)
    }

    /// Fetches a ref or a commit, and returns the commit.
    pub fn fetch(&self, wanted: &str) -> Result<String> {
        let commit_of = |name: &str| {
            self.run(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
        };
        let url = &self.remote.url;
        let Err(refusal) =
            self.run(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", url, wanted])
        else {
            return commit_of("FETCH_HEAD");
        };
        // Not every server hands out a commit by name, and none by a short one.
        if !super::may_name_commit(wanted) {
            return Err(refusal);
        }
        self.fetch_history()?;
        commit_of(wanted)
            .map_err(|_| Error::new(format!("it has no tag, branch or commit `{wanted}`")))
    }

    pub fn fetch_history(&self) -> Result<()> {
        let branches = "+refs/heads/*:refs/remotes/source/*";
        self.run(&["fetch", "--quiet", "--tags", "--", &self.remote.url, branches]).map(drop)
    }

    /// Writes a fetched commit's files, and those of its submodules, into `files`.
    pub fn extract(&self, commit: &str, files: &Path, depth: usize) -> Result<()> {
        if depth > DEEPEST_SUBMODULE {
            return Err(Error::new("the submodules are over the limit of 8 levels"));
        }
        fs::create_dir_all(files).doing("create", files)?;
        let work_tree = format!("--work-tree={}", files.display());
        self.run(&[&work_tree, "read-tree", "-u", "--reset", commit])?;
        let listing = self.run(&["ls-tree", "-r", "-d", "-z", commit])?;
        let links = listing.split('\0').filter_map(|entry| entry.strip_prefix("160000 commit "));
        for (commit, path) in links.filter_map(|link| link.split_once('\t')) {
            self.extract_submodule(commit, files, path, depth)
                .map_err(|error| error.context(format!("its submodule `{path}`")))?;
        }
        Ok(())
    }

    fn extract_submodule(
        &self,
        commit: &str,
        files: &Path,
        path: &str,
        depth: usize,
    ) -> Result<()> {
        let declared = git::submodules(files).into_iter().find(|module| module.path == path);
        let module = declared.ok_or_else(|| Error::new("`.gitmodules` gives it no URL"))?;
        if !module.is_wanted {
            return Ok(());
        }
        if !disk::resolved(&files.join(path)).starts_with(disk::resolved(files)) {
            return Err(Error::new("a link leads it out of the repository"));
        }
        let parent = self.remote;
        let remote = match url::beside(&parent.url, &module.url) {
            Some(url) => Remote { url, is_from_user: parent.is_from_user },
            None => {
                Remote { url: module.url, is_from_user: parent.is_from_user && parent.is_local() }
            }
        };
        let scratch = Scratch::new(&remote, self.folder.path())?;
        scratch.extract(&scratch.fetch(commit)?, &files.join(path), depth + 1)
    }
}
