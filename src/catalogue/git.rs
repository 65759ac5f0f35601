//! Fetches a source with the user's own git. The cache holds one folder per commit.

use std::fs;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::source::without_secret;
use crate::error::{Error, IoContext, Result};
use crate::git;

/// Returns a folder with the files of the commit, and the commit.
pub fn checkout(
    url: &str,
    reference: Option<&str>,
    pinned: Option<&str>,
) -> Result<(PathBuf, String)> {
    if let Some(commit) = pinned.filter(|commit| !is_commit(commit)) {
        return Err(Error::new(format!("`{commit}` is not a commit")));
    }
    let cache = cache_folder()?;
    let wanted = pinned.or(reference).unwrap_or("HEAD");
    if is_commit(wanted) && cache.join(wanted).is_dir() {
        return Ok((cache.join(wanted), wanted.to_owned()));
    }
    // Each fetch has a repository to itself, so commands side by side need no lock.
    let scratch = tempfile::tempdir_in(&cache).doing("write to", &cache)?;
    let repository = scratch.path().join("repository");
    let run = |arguments: &[&str]| run(&repository, url, arguments);
    run(&["init", "--quiet", "--bare", "--template="])?;
    let commit = fetch(run, url, wanted)?;
    let (files, cached) = (scratch.path().join("files"), cache.join(&commit));
    if !cached.is_dir() {
        fs::create_dir(&files).doing("create", &files)?;
        let work_tree = format!("--work-tree={}", files.display());
        run(&[&work_tree, "read-tree", "-u", "--reset", &commit])?;
        // Losing the race to another command leaves the same files in place.
        if let Err(cause) = fs::rename(&files, &cached)
            && !cached.is_dir()
        {
            return Err(Error::io("create", &cached, cause));
        }
    }
    Ok((cached, commit))
}

fn fetch(run: impl Fn(&[&str]) -> Result<String>, url: &str, wanted: &str) -> Result<String> {
    let commit_of = |name: &str| {
        run(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    };
    let Err(refusal) = run(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", url, wanted])
    else {
        return commit_of("FETCH_HEAD");
    };
    // Not every server hands out a commit by name, and none by a short one.
    if !wanted.chars().all(|c| c.is_ascii_hexdigit()) {
        return Err(refusal);
    }
    run(&["fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/remotes/source/*"])?;
    commit_of(wanted).map_err(|_| refusal)
}

fn run(repository: &Path, url: &str, arguments: &[&str]) -> Result<String> {
    let mut command = git::command();
    command.arg("--git-dir").arg(repository);
    // The files must come out as they were committed, and a stalled server must not hang us.
    for setting in
        ["core.autocrlf=false", "core.eol=lf", "http.lowSpeedLimit=1", "http.lowSpeedTime=30"]
    {
        command.args(["-c", setting]);
    }
    git::output(command.args(arguments))
        .map_err(|error| Error::new(error.to_string().replace(url, &without_secret(url))))
}

fn cache_folder() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy().map(|folders| folders.cache_dir());
    let base = base.map_err(|cause| Error::new(format!("there is no cache folder: {cause}")))?;
    let cache = base.join("groundplan").join("git");
    fs::create_dir_all(&cache)
        .doing("create", &cache)
        .map_err(|error| error.help("set XDG_CACHE_HOME to a folder that you can write to"))?;
    Ok(cache)
}

fn is_commit(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.chars().all(|c| c.is_ascii_hexdigit())
}
