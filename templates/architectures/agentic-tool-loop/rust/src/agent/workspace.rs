//! The part of the disk that tools may see: one folder, less its secret and git-ignored files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use ignore::gitignore::Gitignore;

use super::config::{Config, Env};
use super::ignored::{Ignored, matcher};

pub struct Workspace {
    /// Canonical, so that a prefix test tells inside from outside.
    pub root: PathBuf,
    unseen_patterns: Vec<String>,
    /// The env file and the store.
    own_files: Vec<PathBuf>,
    env: Env,
    /// Made on first use, as many runs never look at a file.
    rules: OnceLock<(Gitignore, Ignored)>,
}

impl Workspace {
    pub fn new(root: &Path, config: &Config, unseen_patterns: &[impl ToString]) -> Self {
        let own_files = config
            .env
            .file_path
            .iter()
            .cloned()
            .chain(config.store.iter().map(PathBuf::from));
        Self {
            root: root.to_owned(),
            unseen_patterns: unseen_patterns.iter().map(ToString::to_string).collect(),
            own_files: own_files
                .filter_map(|path| path.canonicalize().ok())
                .collect(),
            env: config.env.clone(),
            rules: OnceLock::new(),
        }
    }

    /// The real place of a visible file or folder.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let target = self.root.join(path).canonicalize().ok();
        let visible = target.filter(|target| self.rules_above(target).is_some());
        // One message for every cause, so that it tells nothing about files out of sight.
        visible.with_context(|| format!("{path} is missing, hidden or outside the workspace"))
    }

    /// The visible regular files at or under `place`, in order of name. Links are not followed.
    pub fn files(&self, place: &Path) -> impl Iterator<Item = PathBuf> + use<'_> {
        let start = self
            .rules_above(place)
            .map(|rules| (place.to_owned(), place.is_dir(), rules));
        let mut to_visit = Vec::from_iter(start);
        std::iter::from_fn(move || {
            loop {
                let (path, is_folder, rules) = to_visit.pop()?;
                if !is_folder {
                    return Some(path);
                }
                let rules = rules.inside(&path);
                let children = self.children(&path, &rules).into_iter().rev();
                to_visit.extend(children.map(|(path, is_folder)| (path, is_folder, rules.clone())));
            }
        })
    }

    /// A path as the model sees and cites it.
    pub fn name(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.root).unwrap_or(path);
        let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
        parts.join("/")
    }

    /// The visible files and folders in `folder`, each with whether it is a folder.
    fn children(&self, folder: &Path, rules: &Ignored) -> Vec<(PathBuf, bool)> {
        let visible = |entry: fs::DirEntry| {
            let (path, kind) = (entry.path(), entry.file_type().ok()?);
            let is_shown =
                (kind.is_dir() || kind.is_file()) && self.shows(&path, kind.is_dir(), rules);
            is_shown.then_some((path, kind.is_dir()))
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut children: Vec<_> = entries.filter_map(visible).collect();
        children.sort();
        children
    }

    /// The rules of the folder that holds `place`, if every step from the root to it is visible.
    fn rules_above(&self, place: &Path) -> Option<Ignored> {
        let (mut path, mut rules) = (self.root.clone(), self.rules().1.clone());
        for part in place.strip_prefix(&self.root).ok()? {
            rules = rules.inside(&path);
            path.push(part);
            self.shows(&path, path.is_dir(), &rules).then_some(())?;
        }
        Some(rules)
    }

    fn shows(&self, path: &Path, is_folder: bool, rules: &Ignored) -> bool {
        // SQLite keeps files beside a database, under its name and an ending such as `-wal`.
        let is_own = |own: &PathBuf| {
            let ending = path
                .as_os_str()
                .as_encoded_bytes()
                .strip_prefix(own.as_os_str().as_encoded_bytes());
            matches!(ending, Some(b"" | b"-wal" | b"-shm" | b"-journal"))
        };
        !path.ends_with(".git")
            && !self.own_files.iter().any(is_own)
            && !self.rules().0.matched(path, is_folder).is_ignore()
            && !rules.covers(path, is_folder)
    }

    fn rules(&self) -> &(Gitignore, Ignored) {
        self.rules.get_or_init(|| {
            let unseen = matcher(&self.root, &self.unseen_patterns.join("\n"), true);
            (unseen, Ignored::above(&self.root, &self.env))
        })
    }
}
